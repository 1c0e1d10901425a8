"""Measure precision on projects that culint has never been run on, with no settings.

`new` records a round in rounds/, with the findings to label. `again` runs a recorded round's projects, and prints what
is reported now, with the labels. `figures` prints the table of all rounds.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.corpus.compare import REPOSITORY, checkout_of
from tools.corpus.count import CheckError, check
from tools.corpus.download import DownloadError, download
from tools.corpus.projects import Repository
from tools.first_contact import records
from tools.first_contact.records import Finding, Round, Run

_PATIENCE = 900


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.first_contact", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    new, again = commands.add_parser("new"), commands.add_parser("again")
    commands.add_parser("figures")
    for command in (new, again):
        command.add_argument("folder", type=Path, help="holds each project as OWNER+NAME; absent ones are downloaded")
    new.add_argument("projects", nargs="+", metavar="OWNER/NAME@COMMIT")
    again.add_argument("round", type=int)
    again.add_argument("repos", nargs="*", default=[], metavar="OWNER/NAME", help="by default, all")
    arguments = parser.parse_args(words)
    rounds = records.stored(records.FOLDER)
    try:
        if arguments.command == "figures":
            print(records.figures(rounds), end="")
        elif arguments.command == "new":
            if not all("@" in each for each in arguments.projects):
                parser.error("a project is OWNER/NAME@COMMIT")
            runs = [Run(*each.split("@", 1)) for each in arguments.projects]
            if used := {run.repo for run in runs} & {run.repo for each in rounds.values() for run in each.runs}:
                parser.error(f"{min(used)} was in an earlier round")
            _record(runs, arguments.folder, max(rounds, default=0) + 1)
        elif arguments.round in rounds:
            _repeat(rounds[arguments.round], arguments.folder, arguments.repos)
        else:
            parser.error(f"there is no round {arguments.round}")
    except (DownloadError, CheckError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _record(runs: list[Run], folder: Path, number: int) -> None:
    """Of the last commit, so that the record names what was measured."""
    head = subprocess.run(["git", "rev-parse", "--short", "HEAD"], cwd=REPOSITORY, capture_output=True, text=True)
    with checkout_of(head.stdout.strip()) as checkout:
        findings = [each for run in runs for each in _run(run, folder, checkout, {})]
    record = Round(head.stdout.strip(), runs, records.to_read(findings, number))
    records.store(record, records.FOLDER / f"{number}.json")


def _repeat(record: Round, folder: Path, repos: Sequence[str]) -> None:
    labels = {each.key: each.label for each in record.read}
    for run in record.runs:
        if not repos or run.repo in repos:
            now = {each.key for each in _run(Run(run.repo, run.commit), folder, REPOSITORY, labels)}
            for each in record.read:
                if each.repo == run.repo and each.key not in now:
                    print(f"{each.place}: [{each.label}] gone: {each.rule}")


def _run(run: Run, folder: Path, checkout: Path, labels: Mapping[tuple[str, str, str], str]) -> list[Finding]:
    """Fills in the run, and prints its findings."""
    project = Repository(name=run.repo.replace("/", "+"), url=f"https://github.com/{run.repo}", commit=run.commit)
    if not (folder / project.name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        download(project, folder)
    start = _cpu_seconds()
    try:
        report, _ = check(folder / project.name, (), checkout, _PATIENCE)
    except CheckError as error:
        report, run.failure = {"findings": [], "coverage": {}}, _in_short(str(error))
    severities = Counter(each["severity"] for each in report["findings"])
    run.errors, run.warnings = severities["error"], severities["warning"]
    run.coverage, run.cpu_seconds = report["coverage"], round(_cpu_seconds() - start)
    print(f"## {run.repo}: {run.cpu_seconds} s, {run.failure or run.coverage}")
    findings = []
    for each in report["findings"]:
        finding = Finding(run.repo, f"{each['path']}:{each['line']}", each["rule"], each["severity"])
        findings.append(finding)
        label = labels.get(finding.key) or "unread"
        print(f"{finding.place}: [{label}] {finding.severity}[{finding.rule}]: {each['message']}")
        for other in each["related"][:6]:
            print(f"    {other['path']}:{other['line']}: {other['message']}")
    sys.stdout.flush()
    return findings


def _in_short(failure: str) -> str:
    """Lines of progress come before the cause."""
    first, *rest = failure.splitlines()
    return f"{first.partition(':')[0]}: {rest[-1]}" if rest else first


def _cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
