"""Asking one ptxas release which of many statements it accepts."""

import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from culint.cuda.toolkits import Target, Version
from tools.nvidia_packages import unpack

REGISTER_TYPES = {"r": "b32", "rd": "b64", "h": "b16", "b": "b8", "rq": "b128", "p": "pred", "f": "f32", "fd": "f64"}

_REGISTER = re.compile(rf"%({'|'.join(REGISTER_TYPES)})(\d+)\b")
_ERROR = re.compile(r"probes.ptx, line (\d+); (?:error|fatal) *: (.*)")
_ERROR_IN_EXPANSION = re.compile(r">, line \d+; (?:error|fatal)")
_HEADER_LINES = 3
_BATCH = 4000
# Finding one of these takes a bisection, so from then on each is assembled alone.
_failed_without_a_line: set[str] = set()


def declarations(statement: str) -> str:
    """`.reg` directives for the registers of a probe, which are named `%r1`, `%rd2` and so on."""
    counts: dict[str, int] = {}
    for kind, number in _REGISTER.findall(statement):
        counts[kind] = max(counts.get(kind, 0), int(number) + 1)
    return "".join(f".reg .{REGISTER_TYPES[kind]} %{kind}<{count}>; " for kind, count in counts.items())


class Ptxas:
    def __init__(self, toolkit: Version) -> None:
        self._program = unpack("nvcc", toolkit) / "bin" / "ptxas"
        self._bodies: dict[str, str] = {}
        # A syntax error hides the rest of the file, so what caused one is never sent again.
        self._unreadable: set[str] = set()
        self._readable_words: set[str] = set()

    @cached_property
    def targets(self) -> set[Target]:
        usage = subprocess.run([self._program, "--help"], capture_output=True, text=True, check=True).stdout
        return set(map(Target.parse, re.findall(r"'(sm_\d+[af]?)'", usage)))

    def assembles(self, statement: str, isa: Version, target: Target) -> bool:
        """The slow and certain answer: one statement, through code generation."""
        return self._run([statement], isa, target, ending="").returncode == 0

    def accepted(self, statements: Iterable[str], isa: Version, target: Target) -> set[str]:
        """The statements that pass every check before code generation."""
        parsed = self._parsed(statements, isa, target)
        batches = [[text] for text in parsed if text in _failed_without_a_line]
        batches.append([text for text in parsed if text not in _failed_without_a_line])
        return {text for batch in batches for text in self._expanded(batch, isa, target)}

    def _expanded(self, statements: list[str], isa: Version, target: Target) -> list[str]:
        """Some errors come only once a whole file has parsed. Code is generated for one empty kernel."""
        if not statements:
            return []
        result = self._run(statements, isa, target, ".entry empty() { ret; }", "--entry=empty")
        if result.returncode == 0:
            return statements
        errors = _errors_by_index(result.stderr)
        left = [statement for index, statement in enumerate(statements) if index not in errors]
        if len(left) < len(statements):
            return self._expanded(left, isa, target)
        if half := len(left) // 2:
            return self._expanded(left[:half], isa, target) + self._expanded(left[half:], isa, target)
        _failed_without_a_line.update(left)
        return []

    def _parsed(self, statements: Iterable[str], isa: Version, target: Target) -> list[str]:
        accepted: list[str] = []
        pending = list(statements)
        size = _BATCH
        while pending := [statement for statement in pending if statement not in self._unreadable]:
            batch = pending[:size]
            errors = self._errors(batch, isa, target)
            if len(batch) not in errors and not any("Parsing error" in error for error in errors.values()):
                # It stopped without saying where, so close in on the statement.
                size, pending = (size // 2, pending) if len(batch) > 1 else (_BATCH, pending[1:])
                continue
            last = max(errors)
            accepted.extend(statement for index, statement in enumerate(batch[:last]) if index not in errors)
            if last < len(batch):
                self._note_syntax_error(batch[last], pending, isa, target)
            size, pending = min(2 * size, _BATCH), pending[min(last + 1, len(batch)) :]
        return accepted

    def _note_syntax_error(self, statement: str, pending: Sequence[str], isa: Version, target: Target) -> None:
        self._unreadable.add(statement)
        for word in set(_modifiers(statement)) - self._readable_words:
            if word.isidentifier() or 1 in self._errors([f"ld.{word}.u32 %r1, [%rd1];"], isa, target):
                self._readable_words.add(word)
            else:
                self._unreadable.update(other for other in pending if word in other and word in _modifiers(other))

    def _errors(self, statements: Sequence[str], isa: Version, target: Target) -> dict[int, str]:
        """Messages by index. A last line that is always wrong shows that all were read, and saves code generation."""
        output = self._run(statements, isa, target, ending="?").stderr
        if _ERROR_IN_EXPANSION.search(output):
            return {}  # The line is one of ptxas's own macros, and does not tell which statement failed.
        errors = _errors_by_index(output)
        if min(errors, default=0) < 0:
            raise RuntimeError(f"{self._program} refuses {target} with ISA {isa}: {output[:300]}")
        return errors

    def _run(
        self, statements: Sequence[str], isa: Version, target: Target, ending: str, *options: str
    ) -> subprocess.CompletedProcess[str]:
        for statement in statements:
            if statement not in self._bodies:
                self._bodies[statement] = declarations(statement) + statement
        kernels = (f".entry k{number}() {{ {self._bodies[text]} }}" for number, text in enumerate(statements))
        chip = max(target, min(self.targets))  # PTX for a removed target still assembles for a later chip.
        with tempfile.TemporaryDirectory() as scratch:
            lines = [f".version {isa}", f".target {target}", ".address_size 64", *kernels, ending]
            Path(scratch, "probes.ptx").write_text("\n".join(lines))
            command = [str(self._program), "-w", f"-arch={chip}", *options, "probes.ptx"]
            return subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace", check=False)


def _errors_by_index(output: str) -> dict[int, str]:
    return {int(line) - _HEADER_LINES - 1: message for line, message in _ERROR.findall(output)}


def _modifiers(statement: str) -> list[str]:
    return statement.rstrip(";").partition(" ")[0].split(".")[1:]
