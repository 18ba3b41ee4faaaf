"""Each folder of src/ includes only those that docs/architecture.md lists above it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_folders_use_only_those_above():
    rows = re.findall(r"^\| (`\w+/`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    level = {folder: n for n, row in enumerate(rows) for folder in re.findall(r"\w+", row)}
    for path in ROOT.glob("src/*/**/*.[ch]"):
        folder = path.relative_to(ROOT / "src").parts[0]
        for used in set(re.findall(r'#include "(\w+)/', path.read_text())) - {folder}:
            assert folder != "cli" and level[used] < level[folder], f"{path} uses {used}/"
