"""Each way to install, tried outside the checkout on what is committed. Needs a package index."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
QUICK_BUILD = "--config-settings=setup-args=-Doptimization=0"


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("git", "clone", "-q", ROOT, folder / "clone")
    return folder


@pytest.fixture(scope="module")
def prefix(work):
    """Installed from a `meson dist` archive."""
    run("meson", "setup", "-Dtests=disabled", work / "dist", work / "clone")
    run("meson", "dist", "--no-tests", "--formats", "gztar", "-C", work / "dist")
    (archive,) = (work / "dist/meson-dist").glob("*.tar.gz")
    run("tar", "xf", archive, cwd=work)
    source = work / archive.name.removesuffix(".tar.gz")
    options = ["--libdir=lib", "-Dstatic=true", "-Dtests=disabled", "-Doptimization=0"]
    run("meson", "setup", f"--prefix={work}/prefix", *options, work / "build", source)
    run("meson", "install", "-C", work / "build")
    shutil.rmtree(work / "build")
    return work / "prefix"


@pytest.fixture
def project(tmp_path, prefix, monkeypatch):
    shutil.copytree(ROOT / "tests/install/project", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/pairs.c", tmp_path)
    run(prefix / "bin/gputopo", "export", "-i", "dgx-2", "-o", tmp_path / "dgx-2.json")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_programs_work(folder):
    lines = run(folder / "pairs", "dgx-2.json").splitlines()
    assert len(lines) == 16 * 15 // 2
    assert lines[0].startswith(f"0-1  NV6  2 hops  NUMA 0  mask 0x{0xFFFFFF << 48 | 0xFFFFFF:032x}")
    assert lines[0].endswith("GB/s")
    assert run(folder / "consumer") == "NV12\n"


def test_pkg_config(project):
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "gputopo"))
    run("gcc", "-std=c99", *WARNINGS, "pairs.c", *flags, "-o", "pairs")
    run("g++", "-std=c++11", *WARNINGS, "consumer.cpp", *flags, "-o", "consumer")
    assert_programs_work(project)


def test_the_static_library(project):
    flags = run("pkg-config", "--static", "--cflags", "--libs", "gputopo").replace(
        "-lgputopo", "-l:libgputopo.a"
    )
    run("g++", "consumer.cpp", *shlex.split(flags), "-o", "consumer")
    assert run("./consumer", LD_LIBRARY_PATH="") == "NV12\n"


def test_cmake(project, prefix):
    run("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    assert_programs_work(project / "out")


def test_meson(project):
    run("meson", "setup", "out")
    run("ninja", "-C", "out")
    assert_programs_work(project / "out")


def test_what_else_is_installed(project, prefix):
    assert "[libgputopo.so.1]" in run("readelf", "-d", prefix / "lib/gputopo.so")
    assert "NV12" in run(sys.executable, ROOT / "examples/bare_ctypes.py")
    assert (prefix / "share/man/man1/gputopo.1").is_file()
    assert (prefix / "share/bash-completion/completions/gputopo").is_file()
    for header in (prefix / "include/gputopo").iterdir():
        run("gcc", "-std=c99", *WARNINGS, "-fsyntax-only", f"-I{prefix}/include", "-xc", header)


@pytest.fixture(scope="module")
def distributions(work):
    run(sys.executable, "-m", "venv", work / "builder")
    run(work / "builder/bin/pip", "install", "-q", "build")
    run(
        work / "builder/bin/python",
        "-m",
        "build",
        "-Csetup-args=-Doptimization=0",
        "-o",
        work / "out",
        work / "clone",
    )
    return {
        "wheel": next(work.glob("out/*.whl")),
        "sdist": next(work.glob("out/*.tar.gz")),
        "git": f"git+file://{work}/clone",
    }


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_pip(tmp_path, distributions, kind):
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "-q", "--no-cache-dir", QUICK_BUILD, distributions[kind])
    program = "import gputopo; print(gputopo.open('dgx-a100').path('GPU0', 'GPU1'))"
    assert run(tmp_path / "bin/python", "-c", program, cwd=tmp_path) == "NV12\n"
    assert "NV12" in run(tmp_path / "bin/gputopo", "-i", "dgx-a100", cwd=tmp_path)
    assert list(tmp_path.glob("lib/*/site-packages/gputopo/py.typed"))
