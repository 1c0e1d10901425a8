"""CUTLASS's headers, with the configurations in which each of their lines exists.

GCC preprocesses them once for every configuration. To make that quick it is given their directives alone, with a
numbered marker in each branch.
"""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from culint.cuda.configs import DEVICE, HOST, NVCC, OF_TARGET, OF_TOOLKIT, Configs, targets_in
from culint.cuda.ptx import accepted_by
from culint.cuda.toolkits import TARGETS, Target, Version
from culint.parse.lexical import COMMENT, STRING
from culint.parse.literals import unescaped
from culint.parse.ptx import instructions
from tools.surface_table.preprocess import predefined

_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*)", re.DOTALL)
_COMMENT_OR_STRING = re.compile(f"{COMMENT}|{STRING}")
_TRAP = re.compile(r"CUTE_INVALID_CONTROL_PATH|CUTLASS_NOT_IMPLEMENTED|\bassert\((0|false)\b|\bbrkpt\b")
_FEATURE_MACRO = re.compile(r"#define (CUT(?:E|LASS)_\w+_(?:ENABLED|SUPPORTED|ACTIVATED))\b")
_SWITCHES = ("CUTE_SM90_EXTENDED_MMA_SHAPES_ENABLED",)


@dataclass(eq=False)
class Branch:
    """One branch of an `#if`, or a whole file."""

    parent: "Branch | None" = None
    alternatives: list["Branch"] = field(default_factory=list)
    present: Configs = 0
    traps: bool = False


class Header:
    def __init__(self, path: Path, branches: list[Branch]) -> None:
        """Adds its branches to the list, whose indices are the markers."""
        self.text = _COMMENT_OR_STRING.sub(_without_comment, path.read_text("latin-1"))
        self.lines = self.text.split("\n")
        self.branch_of: list[Branch] = []
        self.directives: list[str] = []
        branch = Branch(present=NVCC)
        for line in self._joined_lines():
            keyword, rest = match.groups() if (match := _DIRECTIVE.match(line)) else ("", "")
            if keyword in ("define", "undef", "endif") or rest.startswith(("once", '"', "<cut")):
                self.directives += [line] if keyword not in ("error", "warning") else []
            if keyword.startswith(("if", "el")):
                branch = Branch(branch) if keyword[0] == "i" else Branch(branch.parent, branch.alternatives)
                branch.alternatives.append(branch)
                self.directives += [line, f"@{len(branches)}"]
                branches.append(branch)
            elif keyword == "endif" and branch.parent:
                branch = branch.parent
            branch.traps |= not keyword and bool(_TRAP.search(line))
            self.branch_of.append(branch)

    def _joined_lines(self) -> Iterator[str]:
        """A line that continues another is left empty."""
        for line in re.split(r"(?<!\\)\n", self.text):
            yield line.replace("\\\n", " ")
            yield from [""] * line.count("\n")

    def traps_at(self, index: int) -> bool:
        return bool(_TRAP.search(self.lines[index]))

    def accepted_at(self, index: int) -> Configs | None:
        """Where ptxas accepts the PTX on a line. None if it has none, or only what every target has."""
        accepted = DEVICE
        for literal in re.findall(STRING, self.lines[index].partition("static_assert")[0]):
            for instruction in instructions(unescaped(literal[1:-1])):
                accepted &= accepted_by(instruction.form) or DEVICE
        return None if accepted == DEVICE else accepted


class Headers:
    """The include folder of a checkout."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._branches: list[Branch] = []
        paths = sorted(path for path in folder.rglob("*") if path.suffix in (".h", ".hpp", ".inl"))
        self.by_name = {path.relative_to(folder).as_posix(): Header(path, self._branches) for path in paths}
        # For each feature macro, where it is defined, and where it is also not 0.
        self.defined: defaultdict[str, Configs] = defaultdict(int)
        self.true: defaultdict[str, Configs] = defaultdict(int)

    @cached_property
    def _feature_macros(self) -> list[str]:
        texts = (re.sub(r"#\s*define\s+", "#define ", header.text) for header in self.by_name.values())
        return sorted({name for text in texts for name in _FEATURE_MACRO.findall(text)} - set(_SWITCHES))

    def may_gain(self, configs: Configs) -> list[Target]:
        """The targets that this CUTLASS has never heard of, where a set holds others of their generation."""
        known = {int(number) for number in re.findall(r"_SM(\d+)_", self.by_name["cutlass/arch/config.h"].text)}
        majors = {target.capability.major for target in targets_in(configs)}
        unheard = (target for target in TARGETS if target.number > min(known) and target.number not in known)
        return [target for target in unheard if target.capability.major in majors and not configs & OF_TARGET[target]]

    def preprocess(self, names: Iterable[str]) -> None:
        """Fill in the branches of these headers and of those that they include."""
        main = [f'#include "{name}"' for name in ("cutlass/cutlass.h", "cute/arch/config.hpp", *names)]
        for name in self._feature_macros:
            # `0 - NAME - 1` is 1 for an empty macro, and -1 only for one that is 0.
            main += [f"#ifdef {name}", f'"defined {name}"', f"#if 0 - {name} - 1 != -1", f'"true {name}"']
            main += ["#endif", "#endif"]
        with tempfile.TemporaryDirectory() as scratch:
            for name, header in self.by_name.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_text("\n".join(self._own_includes(name, header)) + "\n", "latin-1")
            for toolkit, target, cell in _cells():
                self._record(_run(scratch, "\n".join(main), toolkit, target), cell)

    def _own_includes(self, name: str, header: Header) -> Iterator[str]:
        for line in header.directives:
            included = re.match(r'\s*#\s*include\s*["<]([^">]+)', line)
            if (
                not included
                or included[1] in self.by_name
                or (self.folder / name).with_name(Path(included[1]).name).exists()
            ):
                yield line

    def _record(self, output: str, cell: Configs) -> None:
        for marker in re.findall(r"@(\d+)", output):
            self._branches[int(marker)].present |= cell
        for state, name in re.findall(r'"(defined|true) (\w+)"', output):
            (self.defined if state == "defined" else self.true)[name] |= cell


def _cells() -> Iterator[tuple[Version, Target | None, Configs]]:
    for toolkit, row in OF_TOOLKIT.items():
        yield toolkit, None, row & HOST
        yield from ((toolkit, target, row & column) for target, column in OF_TARGET.items() if row & column & DEVICE)


def _run(folder: str, source: str, toolkit: Version, target: Target | None) -> str:
    version = toolkit.major * 1000 + toolkit.minor * 10
    macros = [*predefined(toolkit, target), *_SWITCHES, f"CUDA_VERSION={version}", f"CUDART_VERSION={version}"]
    command = [
        "gcc",
        "-E",
        "-P",
        "-w",
        "-x",
        "c++",
        "-std=c++17",
        f"-I{folder}",
        *(f"-D{each}" for each in macros),
        "-",
    ]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, encoding="latin-1", check=True).stdout


def _without_comment(match: re.Match[str]) -> str:
    return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")
