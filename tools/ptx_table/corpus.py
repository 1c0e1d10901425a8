"""The inline PTX of real source trees, as statements that ptxas can assemble one by one."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from culint.cuda.ptx_forms import Form
from culint.parse.ptx import UNKNOWN, Instruction, instructions
from tools.ptx_table.ptxas import REGISTER_TYPES

_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".inl", ".inc", ".cpp", ".cc")
_LITERAL = r'R"(?P<mark>\w*)\((?P<raw>.*?)\)(?P=mark)"|"(?P<plain>(?:[^"\\\n]|\\.)*+)"'
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_ASM = re.compile(r"\b_{0,2}asm_{0,2}\s*(?:_{0,2}volatile_{0,2}\s*)?\(")
_PIECE = re.compile(rf"{_LITERAL}|{_COMMENT}|(?<=\n)[ \t]*#[^\n]*|[\s\\]|(?P<macro>#?\w+(?:\([^()]*\))?)", re.DOTALL)
_CONSTRAINT = re.compile(rf'{_COMMENT}|"[=+&]*(\w)"\s*\(|(;)', re.DOTALL)
_REGISTER_OF_CONSTRAINT = {"r": "r", "l": "rd", "h": "h", "q": "rq", "f": "f", "d": "fd"}
_REGISTER_OF_TYPE = {kind: name for name, kind in REGISTER_TYPES.items()}
# Which value an `"n"` operand may take depends on the instruction, so several are tried.
_IMMEDIATES = ("1", "0", "16", "64", "128")


def survey(folders: Iterable[str]) -> tuple[Counter[Form], dict[Form, set[str]]]:
    """How often each form occurs, and statements of that form to try."""
    uses: Counter[Form] = Counter()
    spellings: dict[Form, set[str]] = {}
    for template, constraints in _asm_statements(folders):
        for instruction in instructions(template, constraints):
            uses[instruction.form] += 1
            if instruction.form.complete and len(tried := spellings.setdefault(instruction.form, set())) < 10:
                tried.update(_standalone(instruction, template, constraints, number) for number in _IMMEDIATES)
    return uses, spellings


def _asm_statements(folders: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    for parent, _, names in (step for folder in folders for step in os.walk(folder)):
        for path in (Path(parent, name) for name in names if name.endswith(_SUFFIXES)):
            text = path.read_text(errors="replace") if path.is_file() else ""
            if "asm" in text:
                yield from (_read_asm(text, start.end()) for start in _ASM.finditer(text))


def _read_asm(text: str, position: int) -> tuple[str, list[str]]:
    template = ""
    while piece := _PIECE.match(text, position):
        plain = re.sub(r"\\[nt]", "\n", (piece["plain"] or "").replace("\\\n", ""))
        template += UNKNOWN if piece["macro"] else piece["raw"] or plain
        position = piece.end()
    constraints: list[str] = []
    for match in _CONSTRAINT.finditer(text, position):
        if match[2]:
            break
        constraints += filter(None, [match[1]])
    return template, constraints


def _standalone(instruction: Instruction, template: str, constraints: list[str], immediate: str) -> str:
    if instruction.name.startswith("%"):
        wide = instruction.name.endswith(("64", "timer", "gridid", "exec"))
        destination = "pred %p1" if "is_" in instruction.name else "u64 %rd1" if wide else "u32 %r1"
        return (
            f"mov.{destination}, {instruction.name}{'.x' * instruction.name.endswith(('tid', 'ctaid', 'clusterid'))};"
        )
    declared = {
        name.lstrip("%"): kind if kind == "pred" else re.sub(r"\D+", "b", kind, count=1)
        for kind, names in re.findall(r"\.reg\s*\.(\w+)([^;]*)", template)
        for name in re.findall(r"%*[A-Za-z_]\w*", names)
    }
    numbers = count(1)

    def register(match: re.Match[str]) -> str:
        name = match[1]
        if match[0][0] == "%" and name.isdigit() and int(name) < len(constraints):
            kind = _REGISTER_OF_CONSTRAINT.get(constraints[int(name)])
            return f"%{kind}{next(numbers)}" if kind else immediate
        kind = _REGISTER_OF_TYPE.get(declared.get(name) or declared.get(name.rstrip("0123456789"), ""))
        return f"%{kind}{next(numbers)}" if kind else match[0].replace("%%", "%")

    statement = re.sub(_COMMENT, " ", template[instruction.offset :]).partition(";")[0]
    operands = " ".join(re.sub(r"^[\w:]+(\s*\.[\w:]+)*", "", statement).split())
    if operands.count("{") != operands.count("}"):
        operands = operands.rstrip("} ")
    return instruction.name + " " + re.sub(r"%*(\w+)", register, operands) + ";"
