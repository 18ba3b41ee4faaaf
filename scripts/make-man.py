#!/usr/bin/env python3
"""Print the man page, made from the command's own help.

scripts/make-man.py build/gputopo > docs/gputopo.1
"""

import re
import subprocess
import sys

INTRODUCTION = """\
.TH GPUTOPO 1 "" "gputopo 1" "User Commands"
.SH NAME
gputopo \\- how accelerators are connected, and how fast data moves between them
.SH SYNOPSIS
.B gputopo
.RI [ COMMAND "] [" OPTION ...]
.SH DESCRIPTION
Describes this machine, or the one that \\fB\\-i\\fR names: a snapshot, hwloc or NCCL XML,
the output of \\fBlspci \\-vvv\\fR, a matrix such as \\fBnvidia\\-smi topo \\-m\\fR prints,
a saved sysfs tree, a cluster file or a built-in system. The format is told from the content.
.PP
Rates are GB/s (10^9 bytes) in one direction, and times are microseconds. What was inferred or left
out goes to standard error as a note, and under "notes" in JSON, where unknown values are null.
Options cannot be abbreviated."""

ENDING = """\
.SH EXIT STATUS
0 if it was done; 1 if \\fBcheck\\fR found a fault; 2 if it could not be done, with the cause on
standard error and nothing on standard output.
.SH SEE ALSO
.BR lstopo (1),
.BR lspci (8),
.BR nvidia\\-smi (1)"""


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def help_text(*words: str) -> str:
    command = [sys.argv[1], *words, "--help"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def section(text: str, heading: str) -> str:
    found = re.search(rf"^{heading}:\n((?: .*\n)*)", text, re.M)
    return found[1] if found else ""


def entries(lines: str) -> list[tuple[str, str]]:
    """Help puts a name and its value in the first 28 columns, or on a line of their own."""
    return re.findall(r"^  (\S+(?: \S+)?)(?:\s{2,}|(?<=^.{27}) )(.+)", lines, re.M)


def print_options(lines: str) -> None:
    for option, meaning in entries(lines):
        print(f".TP\n.B {roff(option)}\n{roff(meaning)}")


def main() -> None:
    overview = help_text()
    print(INTRODUCTION, ".SH COMMON OPTIONS", sep="\n")
    print_options(section(overview, "Common options"))
    print(".SH COMMANDS")
    for name, summary in entries(section(overview, "Commands")):
        text = help_text(name)
        usage = text.splitlines()[0].removeprefix("Usage: gputopo ").replace(" [OPTION...]", "")
        print(f".SS {roff(usage)}\n{roff(summary[0].upper() + summary[1:])}.")
        print_options(section(text, "Options"))
        print(
            ".PP\n.EX",
            *(roff(line.strip()) for line in section(text, "Examples").splitlines()),
            ".EE",
            sep="\n",
        )
    print(ENDING)


if __name__ == "__main__":
    main()
