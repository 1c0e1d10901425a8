"""Download the real projects on which culint is measured, count its findings in them, print those that came and went
between two revisions, or compare the roads to a finding:
each file named alone must get exactly the whole tree's findings that touch it.

PIP_INDEX_URL names another package index.
"""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from culint.engine.errors import UsageError
from tools.corpus.compare import compared
from tools.corpus.count import CheckError, count, side_by_side
from tools.corpus.download import DownloadError, download
from tools.corpus.projects import Archive, Project, Repository, pinned, projects_in
from tools.corpus.roads import Roads


def main(words: Sequence[str]) -> int:
    """One project's failure does not stop the others, and makes the status 1."""
    parser = argparse.ArgumentParser(prog="python -m tools.corpus", description=__doc__)
    parser.add_argument("command", choices=("download", "count", "compare", "roads"))
    parser.add_argument("folder", type=Path, help="holds a folder for each project")
    parser.add_argument("names", nargs="*", default=[], metavar="project", help="by default, all")
    parser.add_argument(
        "--files", type=int, default=40, help="how many files with findings `roads` names (default: 40)"
    )
    parser.add_argument("--before", default="HEAD", help="the revision that `compare` starts from (default: HEAD)")
    parser.add_argument("--after", help="the revision that it ends with (default: the working tree)")
    arguments = parser.parse_args(words)
    corpus, is_download = arguments.folder, arguments.command == "download"
    if not corpus.is_dir() and (corpus.exists() or not is_download):
        parser.error(f"{corpus} is not a folder")
    known = dict(pinned()) if is_download else {project.name: project for project in projects_in(corpus)}
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"there is no project {unknown[0]}; there are: {', '.join(known)}")
    if not known:
        parser.error(f"{corpus} holds no project; `download` fetches them")
    status = 0
    for name in arguments.names or known:
        try:
            if arguments.command == "roads":
                status |= not _roads_agree(known[name], corpus, arguments.files)
            elif arguments.command == "compare":
                print(compared(known[name], corpus, arguments.before, arguments.after), flush=True)
            else:
                text = _downloaded(pinned()[name], corpus) if is_download else _counted(known[name], corpus)
                print(text, flush=True)
        except (DownloadError, CheckError, UsageError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 1
    return status


def _downloaded(project: Archive | Repository, corpus: Path) -> str:
    if (corpus / project.name).exists():
        return f"{project.name}: already there"
    corpus.mkdir(parents=True, exist_ok=True)
    download(project, corpus)
    return f"{project.name}: downloaded"


def _counted(project: Project, corpus: Path) -> str:
    tallies = {"No configuration": count(project.root_in(corpus), ())}
    if project.flags:
        tallies[f"`{shlex.join(project.flags)}`"] = count(project.root_in(corpus), project.flags)
    return f"## {project.name}\n\n{side_by_side(tallies)}"


def _roads_agree(project: Project, corpus: Path, most: int) -> bool:
    roads = Roads(project.root_in(corpus).resolve(), project.flags)
    paths = roads.sample(most)
    disagreements = list(roads.named_alone(paths))
    agreeing = len(paths) - len({each.named for each in disagreements})
    print(f"{project.name}: {agreeing} of {len(paths)} files agree", *disagreements, sep="\n  ", flush=True)
    return not disagreements


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
