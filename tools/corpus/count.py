"""Counting what `culint check` finds in a project, and what it leaves undecided."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tools.markdown import table

_UNDECIDED = re.compile(r"^Left undecided: (.*)\.$", re.MULTILINE)
_ONE_KIND = re.compile(r"([\d,]+ of [\d,]+) (.+?)(?=, [\d,]+ of |$)")


class CheckError(Exception):
    pass


class Tally(NamedTuple):
    files: int
    findings: Counter[str]
    undecided: dict[str, str]  # such as "2 of 40", by what is counted


def count(root: Path, flags: Sequence[str]) -> Tally:
    """Writes nothing into the project. Raises CheckError."""
    if not root.is_dir():
        raise CheckError(f"{root} is missing")
    # -P keeps the project's own Python files off the import path.
    command = [sys.executable, "-P", "-m", "culint", "check", "--no-cache", "--output-format=json", *flags]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        raise CheckError(f"culint ended with status {done.returncode}: {done.stderr.strip()}")
    report = json.loads(done.stdout)
    undecided = {kind: share for line in _UNDECIDED.findall(done.stderr) for share, kind in _ONE_KIND.findall(line)}
    return Tally(report["files"], Counter(finding["rule"] for finding in report["findings"]), undecided)


def side_by_side(tallies: dict[str, Tally]) -> str:
    """A column for each run."""
    runs = tallies.values()
    rules = sorted({rule for run in runs for rule in run.findings})
    kinds = sorted({kind for run in runs for kind in run.undecided})
    rows: list[Sequence[object]] = [("Files checked", *(run.files for run in runs))]
    rows += [(f"`{rule}`", *(run.findings[rule] for run in runs)) for rule in rules]
    rows.append(("All findings", *(run.findings.total() for run in runs)))
    rows += [(f"Undecided {kind}", *(run.undecided.get(kind, 0) for run in runs)) for kind in kinds]
    return table(["", *tallies], rows)
