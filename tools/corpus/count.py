"""Counting what `culint check` finds in a project, and what it leaves undecided."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tools.markdown import table

_UNDECIDED = re.compile(r"^Left undecided: (.*)\.$", re.MULTILINE)
_ONE_KIND = re.compile(r"([\d,]+ of [\d,]+) (.+?)(?=, [\d,]+ of |$)")


class CheckError(Exception):
    pass


class Tally(NamedTuple):
    files: int
    findings: Counter[str]
    undecided: dict[str, str]  # such as "2 of 40", by what is counted


def check(
    root: Path, flags: Sequence[str], checkout: Path | None = None, patience: int | None = None
) -> tuple[dict[str, Any], str]:
    """The JSON report and the notes, from the installed culint or a checkout of it. Raises CheckError.

    It writes nothing into the project.
    """
    if not root.is_dir():
        raise CheckError(f"{root} is missing")
    # -P keeps the project's own Python files off the import path.
    command = [sys.executable, "-P", "-m", "culint", "check", "--no-cache", "--output-format=json", *flags]
    path = {"PYTHONPATH": os.pathsep.join(str(checkout / each) for each in ("linter", "rules"))} if checkout else {}
    try:
        done = subprocess.run(
            command, cwd=root, capture_output=True, text=True, env=os.environ | path, timeout=patience
        )
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"culint did not end in {patience} s") from error
    if done.returncode not in (0, 1) or not done.stdout:
        raise CheckError(f"culint ended with status {done.returncode}: {done.stderr.strip()}")
    return json.loads(done.stdout), done.stderr


def count(root: Path, flags: Sequence[str]) -> Tally:
    report, notes = check(root, flags)
    undecided = {kind: share for line in _UNDECIDED.findall(notes) for share, kind in _ONE_KIND.findall(line)}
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
