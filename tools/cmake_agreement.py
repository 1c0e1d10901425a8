"""Compare culint's reading of a CMake project with the commands that CMake generates for it.

This configures the project, which runs its CMake code: give it only a copy of a project that you trust.
Further arguments go to CMake. Those of the form -DNAME=VALUE are handed to culint's reading too.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from culint.buildfiles.cmake.reader import read_cmake
from culint.buildfiles.cmake.scripts import is_cmake
from culint.buildfiles.collector import Collector
from culint.buildfiles.compile_commands import read_compile_commands
from culint.buildfiles.invocations import Given, Invocation
from culint.buildfiles.model import Build, FileBuild
from culint.buildfiles.tree import Tree
from culint.cuda.configs import OF_TOOLKIT
from culint.cuda.toolkits import Version
from culint.source.files import Files
from culint.source.options import Options

WRONG = ("lacks a target", "has a wrong macro", "is not listed")


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.cmake_agreement", description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--cmake", default="cmake")
    parser.add_argument("--nvcc", default="nvcc")
    arguments, given = parser.parse_known_args(words)
    project = arguments.project.resolve()
    banner = subprocess.run([arguments.nvcc, "--version"], capture_output=True, text=True, check=True).stdout
    toolkit = Version.parse(re.findall(r"release ([\d.]+)", banner)[0])
    paths = [str(path) for path in project.rglob("*") if path.is_file() and ".git" not in path.parts]
    ours = _reading(project, paths, toolkit, given)
    with tempfile.TemporaryDirectory() as out:
        offline = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON"]
        command = [arguments.cmake, "-S", project, "-B", out, *offline, *given]
        done = subprocess.run(
            command, env=os.environ | {"CUDACXX": arguments.nvcc}, capture_output=True, text=True, check=False
        )
        if not Path(out, "compile_commands.json").is_file():
            print(f"CMake failed:\n{done.stderr[-1500:]}", file=sys.stderr)
            return 2
        collector = _collector(project, paths, toolkit)
        read_compile_commands(os.path.join(out, "compile_commands.json"), collector)
    verdicts = list(compare(ours, collector.finish(), toolkit))
    if not verdicts:
        print("CMake compiles no CUDA source with these arguments.", file=sys.stderr)
        return 2
    for verdict, count in Counter(verdict for _, verdict, _ in verdicts).most_common():
        path, _, detail = next(each for each in verdicts if each[1] == verdict)
        print(f"{count:>5} {verdict}, such as {os.path.relpath(path, project)} {detail}")
    return int(any(verdict in WRONG for _, verdict, _ in verdicts))


def compare(ours: Build, real: Build, toolkit: Version) -> Iterator[tuple[str, str, str]]:
    """A verdict on each source that nvcc compiles. culint takes all settings of the options, and CMake only one."""
    for path in sorted(real.units_of_file):
        theirs, read = ([way for way in build.of_file(path) if way.is_cuda] for build in (real, ours))
        if not theirs:
            continue
        wanted, found = _images(theirs, toolkit), _images(read, toolkit)
        defined = {define for way in theirs for define in way.defines}
        surely = set.intersection(*(set(way.defines) for way in read)) if read else set()
        if not read:
            yield path, "is not listed" if not ours.of_unlisted(path).is_compiled else "is not known to be listed", ""
        elif surely - defined:
            yield path, "has a wrong macro", str(sorted(surely - defined))
        elif not found:
            yield path, "has unknown targets", next((way.obstacle.reason for way in read if way.obstacle), "")
        elif wanted - found:
            yield path, "lacks a target", str(sorted(wanted - found))
        else:
            yield (
                path,
                "has more targets" if found - wanted else "has the same targets",
                " ".join(sorted(found - wanted)),
            )


def _images(ways: Sequence[FileBuild], toolkit: Version) -> set[str]:
    return {str(image) for way in ways for image, asked in way.images or () if asked & OF_TOOLKIT[toolkit]}


def _collector(project: Path, paths: Sequence[str], toolkit: Version) -> Collector:
    return Collector(Tree(str(project), paths, Files()), lambda _: Options(min_cuda=toolkit, max_cuda=toolkit))


def _reading(project: Path, paths: Sequence[str], toolkit: Version, given: Sequence[str]) -> Build:
    collector = _collector(project, paths, toolkit)
    cache = tuple(Given(*word[2:].partition("=")[::2]) for word in given if word.startswith("-D") and "=" in word)
    collector.add_invocation(Invocation(str(project), cache=cache))
    read_cmake(list(filter(is_cmake, paths)), collector)
    return collector.finish()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
