"""The instructions in the template of an asm statement."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from culint.cuda.ptx_forms import Form

UNKNOWN = "\x00"

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
# Every part is optional and possessive, so a match never fails or backtracks.
_STATEMENT = re.compile(
    r"""
    (?: [\s{};]++
      | [\w$%=\0]++ \s*+ :(?!:)             # a label
      | @ \s*+ !?+ \s*+ [\w$%\0]*+          # a predicate
      | \0++ (?=[\s{};@])                   # a macro that stands alone
      | \.(?:loc|file)\b [^\n;]*+           # directives that end with their line
    )*+
    (?P<name> [\w\0] (?: [\w.\0]++ | :(?::|(?=\d)) | %\d++(?!\s*+,) | \s++(?=\.[A-Za-z]) )*+ )?+
    (?P<operands> [^;]*+ )
    """,
    re.VERBOSE | re.ASCII,
)
_DECLARATION = re.compile(r"\.reg\s*+\.(\w++)([^;]*+)")
# ptxas takes a declaration of this type exactly where it takes a move of it.
_WIDE_DECLARATION = re.compile(r"\.(?:reg|shared|local|param)\s*+(?:\.align\s++\d++\s*+)?(\.b128)\b")
_WIDE_MOVE = Form("mov", ("b128",))
_DECLARED_NAME = re.compile(r"([\w$]++)(\s*+<)?")
# Brackets hide their commas. The inner ones of `[map, {x, y}]` go with the outer.
_GROUP = re.compile(r"\[[^\]]*+\]?|\{[^}]*+\}?|\([^)]*+\)?")
_SPECIAL_REGISTER = re.compile(r"%%?+([a-z][a-z_]\w++)(?!\0)")
_KIND_OF_GROUP = {"[": "address", "{": "vector", "_": "sink"}
_KIND_OF_CONSTRAINT = {"h": "b16", "r": "b32", "l": "b64", "q": "b128", "f": "b32", "d": "b64"}
# Any other PTX instruction has a modifier or is valid everywhere, which keeps CPU and AMD mnemonics out.
_BARE_OPCODES = frozenset(("trap", "exit", "brkpt"))


class Instruction(NamedTuple):
    """An instruction or a special register, at an offset in the template."""

    offset: int
    name: str
    form: Form


def instructions(template: str, constraints: Sequence[str] = ()) -> list[Instruction]:
    """Read a template whose escapes are decoded and whose unknown pieces are `UNKNOWN`.

    `constraints` are those of the operands, outputs first (`"=r"`, `"l"`). Only `st.bulk` is judged by them.
    """
    if "/" in template or '"' in template:
        template = _COMMENT_OR_STRING.sub(lambda match: " " * len(match[0]), template)
    registers = _declared_registers(template) if ".reg" in template else {}
    for number, constraint in enumerate(constraints):
        registers[str(number)] = _KIND_OF_CONSTRAINT.get(constraint[-1:], "")
    found = []
    for statement in _STATEMENT.finditer(template):
        spelled, operands = statement.groups()
        head = spelled and _read_name(spelled)
        if not head:
            continue
        name, opcode, modifiers, complete = head
        # A macro in the name, or before the operands, may hold modifiers and operands alike.
        hidden = UNKNOWN in spelled or UNKNOWN in operands
        complete = complete and not operands.lstrip().startswith(UNKNOWN)
        kinds = None if hidden else _operand_kinds(operands, registers)
        if not kinds and statement.end() == len(template):
            kinds = None  # The operands may follow in another asm statement.
        found.append(Instruction(statement.start("name"), name, Form(opcode, modifiers, kinds, complete)))
        for register in _SPECIAL_REGISTER.finditer(template, *statement.span("operands")):
            if not _declared_kind(register[1], registers):
                name = "%" + register[1]
                found.append(Instruction(register.start(), name, Form(name)))
    wide = _WIDE_DECLARATION.search(template) if "b128" in template else None
    if wide and not any("b128" in each.form.modifiers for each in found):
        found.insert(0, Instruction(wide.start(1), wide[1], _WIDE_MOVE))
    return found


@lru_cache(maxsize=1 << 12)
def _read_name(spelled: str) -> tuple[str, str, tuple[str, ...], bool] | None:
    """The name to show, the opcode, the modifiers that are known in full, and whether that is all of them."""
    name = "".join(spelled.split())
    opcode, *words = name.split(".")
    if not opcode.isidentifier() or not (words or opcode in _BARE_OPCODES):
        return None
    modifiers = tuple(word for word in words if word and UNKNOWN not in word and "%" not in word)
    return name.replace(UNKNOWN, "*"), opcode, modifiers, len(modifiers) == len(words)


def _declared_registers(template: str) -> dict[str, str]:
    """Types by name, without any `%`. `p<4>` declares a family, keyed `p<`. A name declared two ways has no type."""
    registers: dict[str, str] = {}
    for kind, names in _DECLARATION.findall(template):
        for name, family in _DECLARED_NAME.findall(names):
            if not name.isdigit():
                key, plain = name + family[-1:], "b" + kind[1:] if kind[0] in "suf" else kind
                registers[key] = plain if registers.get(key, plain) == plain else "register"
    return registers


def _declared_kind(name: str, registers: dict[str, str]) -> str:
    return registers.get(name) or registers.get(name.rstrip("0123456789") + "<", "")


def _operand_kinds(operands: str, registers: dict[str, str]) -> tuple[str, ...]:
    if "[" in operands or "{" in operands or "(" in operands:
        operands = _GROUP.sub(lambda group: group[0][0], operands)
    operands = operands.partition("}")[0].strip()
    return tuple([_kind(operand.strip(), registers) for operand in operands.split(",")]) if operands else ()


def _kind(operand: str, registers: dict[str, str]) -> str:
    if "|" in operand:
        return "pair"
    if len(operand) <= 2 and operand.isdigit():
        return operand
    return _KIND_OF_GROUP.get(operand) or (_declared_kind(operand.lstrip("!%"), registers) if registers else "")
