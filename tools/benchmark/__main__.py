"""Time culint beside ast-grep and cpplint on the projects that `python -m tools.corpus download` fetches.

It rewrites the projects' culint caches. Files are edited only in temporary copies.
"""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from culint.engine.cache import CACHE_FOLDER
from culint.engine.workers import worker_count
from tools.benchmark import rows
from tools.benchmark.timing import BenchmarkError, program, run
from tools.corpus.projects import Project, pinned, projects_in
from tools.markdown import table

_PARTS = ("trees", "hook", "scaling", "commands")
_SMALL, _LARGE = "bitsandbytes", "vllm"
_EDITED = "csrc/cache_kernels.cu"


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a folder for each project")
    parser.add_argument("--only", action="append", choices=_PARTS, help="measure this part; may be repeated")
    arguments = parser.parse_args(words)
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its byte code
    try:
        with tempfile.TemporaryDirectory() as scratch:
            print(_report(arguments.folder.resolve(), Path(scratch), arguments.only or _PARTS), end="")
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


def _report(corpus: Path, scratch: Path, parts: Sequence[str]) -> str:
    for part, peer in (("trees", "ast-grep"), ("hook", "cpplint")):
        if part in parts:
            program(peer)
    copied = (_SMALL, _LARGE) if "commands" in parts else (_LARGE,) if "hook" in parts else ()
    copies = {name: _copy(name, corpus, scratch) for name in copied}
    run(["culint", "rule"], scratch)  # writes the byte code
    measured = []
    for row in _rows(corpus, scratch, copies, parts):
        print(*filter(None, row), sep="; ", file=sys.stderr)
        measured.append(row)
    sections = [
        f"Cores: {worker_count()}. {platform.system()} {platform.machine()}, Python {platform.python_version()}\n"
    ]
    if measured:
        sections.append(table(["Work", "culint", "Compared with", "Result", "Target", "Met"], measured))
    if "commands" in parts:
        small, large = (rows.commands(copy) for copy in copies.values())
        sections.append(table(["Command", *copies], ([command, small[command], large[command]] for command in small)))
    return "\n".join(sections)


def _rows(corpus: Path, scratch: Path, copies: dict[str, Path], parts: Sequence[str]) -> Iterator[rows.Row]:
    if "hook" in parts:
        yield from rows.one_file(copies[_LARGE], _EDITED)
    if "scaling" in parts:
        yield from rows.scaling(scratch / "generated")
    for project in projects_in(corpus) if "trees" in parts else ():
        yield from rows.whole_tree(project.name, _root_of(project, corpus))


def _root_of(project: Project, corpus: Path) -> Path:
    if not (root := project.root_in(corpus)).is_dir():
        raise BenchmarkError(f"{root} is missing; run python -m tools.corpus download {corpus}")
    return root


def _copy(name: str, corpus: Path, scratch: Path) -> Path:
    left_out = shutil.ignore_patterns(CACHE_FOLDER)
    return Path(shutil.copytree(_root_of(pinned()[name], corpus), scratch / name, symlinks=True, ignore=left_out))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
