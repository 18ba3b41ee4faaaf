"""scripts/check-abi.py passes what ABI.md allows, and fails on each deliberate break."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "scripts/check-abi.py"
FILES = {
    "include/toy.h": """
        #include <stddef.h>
        #define GPUTOPO_API
        enum { GPUTOPO_NEAR = 1, GPUTOPO_FAR = 2 };
        typedef struct gputopo_handle gputopo_handle;
        typedef struct gputopo_info { size_t size; int first; int second; } gputopo_info;
        GPUTOPO_API int gputopo_get(gputopo_handle *handle, gputopo_info *out);
        GPUTOPO_API int gputopo_count(void);
    """,
    "toy.c": """
        #include "include/toy.h"
        struct gputopo_handle { int secret; };
        int gputopo_get(gputopo_handle *handle, gputopo_info *out) { return handle && out; }
        int gputopo_count(void) { return 1; }
        int gputopo_later(void) { return 2; }
    """,
    "toy.map": "GPUTOPO_1.0 { global: gputopo_get; gputopo_count; local: *; };",
}
DECLARE_LATER = ("#define GPUTOPO_API", "#define GPUTOPO_API\nGPUTOPO_API int gputopo_later(void);")

pytestmark = pytest.mark.skipif(not shutil.which("abidiff"), reason="abigail-tools is missing")


def check(folder, baseline, edits, *options, debug="-g"):
    (folder / "include").mkdir()
    for name, text in FILES.items():
        for old, new in edits:
            text = text.replace(old, new)
        (folder / name).write_text(text)
    flags = [debug, "-shared", "-fPIC", "-Wl,--version-script=toy.map,-soname,toy.so"]
    subprocess.run(["gcc", *flags, "toy.c", "-o", "toy.so"], cwd=folder, check=True)
    command = [sys.executable, CHECK, folder / "toy.so", folder / "include", baseline, *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    assert check(folder, folder, [], "--record").returncode == 0
    return folder


@pytest.mark.parametrize(
    "edits",
    [
        [("int second;", "int second; double third;")],
        [("GPUTOPO_FAR = 2", "GPUTOPO_FAR = 2, GPUTOPO_FURTHER = 3")],
        [("int secret;", "double other; int secret;")],
        [DECLARE_LATER, ("*; };", "*; }; GPUTOPO_1.1 { global: gputopo_later; } GPUTOPO_1.0;")],
    ],
)
def test_growth_passes(tmp_path, baseline, edits):
    done = check(tmp_path, baseline, edits)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([("int first; int second;", "int second; int first;")], "no longer starts with"),
        ([("int second;", "float second; double third;")], "abidiff"),
        ([("GPUTOPO_FAR = 2", "GPUTOPO_FAR = 3")], "GPUTOPO_FAR was 2"),
        ([("gputopo_count(void)", "gputopo_count(int flags)")], "abidiff"),
        ([("gputopo_count;", "")], "not exported"),
        ([("gputopo_count;", ""), ("GPUTOPO_API int gputopo_count(void);", "")], "abidiff"),
        ([("gputopo_count;", "gputopo_count; gputopo_later;")], "in no header"),
        ([DECLARE_LATER, ("gputopo_count;", "gputopo_count; gputopo_later;")], "new version node"),
    ],
)
def test_a_break_fails(tmp_path, baseline, edits, cause):
    done = check(tmp_path, baseline, edits)
    assert done.returncode == 1
    assert cause in done.stderr


def test_a_build_without_debug_information_fails(tmp_path, baseline):
    assert "no debug information" in check(tmp_path, baseline, [], debug="-g0").stderr
