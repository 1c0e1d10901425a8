"""Time culint beside ast-grep and cpplint on the projects that `python -m tools.corpus download` fetches.

It works on temporary copies, one at a time, and writes nothing into the corpus.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from culint.engine.workers import worker_count
from tools.benchmark import rows
from tools.benchmark.copies import Copy
from tools.benchmark.timing import BenchmarkError, program, run
from tools.corpus.projects import projects_in
from tools.markdown import table

_PARTS = ("trees", "hook", "scaling", "commands")
_FOR_THE_HOOK = ("bitsandbytes", "cutlass", "llama-cpp-python", "TransformerEngine", "vllm")
_FOR_COMMANDS = ("bitsandbytes", "vllm")


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a folder for each project")
    parser.add_argument("names", nargs="*", metavar="project", help="measure every part on these, and no others")
    parser.add_argument("--only", action="append", choices=_PARTS, help="measure this part; may be repeated")
    parser.add_argument("--files", type=int, default=30, help="how many of a project's files the hook is timed on")
    arguments = parser.parse_args(words)
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    if absent := [name for name in arguments.names if not (arguments.folder / name).is_dir()]:
        parser.error(f"there is no project {absent[0]}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its byte code
    try:
        print(_report(arguments), end="")
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


def _report(arguments: argparse.Namespace) -> str:
    parts = arguments.only or _PARTS
    for part, peer in (("trees", "ast-grep"), ("hook", "cpplint")):
        if part in parts:
            program(peer)
    run(["culint", "rule"], arguments.folder)  # writes the byte code
    measured: list[rows.Row] = []
    commands: dict[str, dict[str, str]] = {}
    for row in _rows(arguments, parts, commands):
        print(*filter(None, row), sep="; ", file=sys.stderr)
        measured.append(row)
    measured.sort(key=lambda row: row.work.partition(":")[0].partition(",")[0])
    sections = [
        f"Cores: {worker_count()}. {platform.system()} {platform.machine()}, Python {platform.python_version()}\n",
        table(["Work", "culint", "Compared with", "Result", "Target", "Met"], measured),
    ]
    if times := list(commands.values()):
        sections.append(table(["Command", *commands], ([name, *(each[name] for each in times)] for name in times[0])))
    return "\n".join(sections)


def _rows(
    arguments: argparse.Namespace, parts: Sequence[str], commands: dict[str, dict[str, str]]
) -> Iterator[rows.Row]:
    corpus, names, cold_speeds = arguments.folder.resolve(), arguments.names, list[float]()
    projects = projects_in(corpus)
    usual = {"trees": [each.name for each in projects], "hook": _FOR_THE_HOOK, "commands": _FOR_COMMANDS}
    for project in projects:
        if wanted := [part for part in usual if part in parts and project.name in (names or usual[part])]:
            with tempfile.TemporaryDirectory() as scratch:
                copy = Copy(project, corpus, Path(scratch))
                if "trees" in wanted:
                    yield from rows.whole_tree(copy, cold_speeds)
                if "hook" in wanted:
                    yield from rows.one_file(copy, arguments.files)
                if "commands" in wanted:
                    yield from rows.answers(copy)
                    commands[project.name] = rows.commands(copy)
    if cold_speeds:
        yield rows.mean_from_cold(cold_speeds)
    if "scaling" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from rows.scaling(Path(scratch, "generated"))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
