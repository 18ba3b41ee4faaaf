"""The `gputopo` fixture, which runs the built command."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("GPUTOPO_BUILD", Path(__file__).parents[2] / "build")).resolve()


class Command:
    build = BUILD
    path = Path(os.environ.get("GPUTOPO", BUILD / "gputopo"))
    has_libpci = os.environ.get("GPUTOPO_HAS_LIBPCI", "true") == "true"

    def run(self, *args, stdin="", env=None):
        """The finished process, whatever its status. `stdin` is text or bytes."""
        done = subprocess.run(
            [self.path, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={**os.environ, **(env or {})},
            capture_output=True,
            timeout=60,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        return done

    def text(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *args, **options):
        return json.loads(self.text(*args, "--fmt", "json", **options))

    def refusal(self, *args, **options):
        """The message of a run that must fail as the manual says: status 2 and no output."""
        done = self.run(*args, **options)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def gputopo():
    return Command()
