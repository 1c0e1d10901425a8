"""The instructions of asm statements, where they are spelled, and where they are accepted."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from culint.cuda import surface
from culint.cuda.configs import DEVICE, GRID, Configs
from culint.cuda.ptx import accepted_by
from culint.cuda.ptx_forms import Form
from culint.parse.asm import KEYWORDS, AsmStatement
from culint.parse.lexical import COMMENT, CONTINUATION, STRING, occurrences
from culint.parse.literals import unescaped
from culint.parse.ptx import instructions
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_OPENING = re.compile(rf"\w++(?:[\s\\]|{COMMENT}|\w++)*+\(")
_PLAIN_TEMPLATE = re.compile(rf"(?:\s++|{STRING}|{COMMENT}|{CONTINUATION})*+(?=[:)])")
_LITERAL = re.compile(f"{COMMENT}|({STRING})")


class Use(NamedTuple):
    """An instruction that some device pass rejects."""

    name: str
    form: Form
    accepted: Configs
    span: Span


def limited_instructions(unit: Unit, statement: AsmStatement) -> Iterator[Use]:
    seen: set[Form] = set()
    for instruction in instructions(statement.template, statement.constraints):
        accepted = accepted_by(instruction.form)
        if accepted is None or not DEVICE & ~accepted or instruction.form in seen:
            continue
        seen.add(instruction.form)
        (text, at, origin), within = statement.locate(instruction.offset)
        holder, at = unit.locate(at)
        path, start = origin if origin and origin[0] in unit.project.by_path else (holder.path, at)
        length = max(1, min(len(instruction.name), len(text) - within - 1))
        yield Use(instruction.name, instruction.form, accepted, Span(path, start + within, start + within + length))


def wrapped_instruction(function: str, span: Span) -> Use:
    """One of the toolkit's functions that is declared for every target, and holds an instruction that some reject."""
    [instruction] = instructions("vote.any.pred p, p;" if function.startswith("__") else "griddepcontrol.wait;")
    return Use(function, instruction.form, surface.having("emitted", "", function), span)


def rough_acceptance(unit: Unit) -> Iterator[tuple[int, Configs]]:
    """The offset of each asm statement, and passes that surely accept it: none, if it takes macros to tell."""
    text = unit.source.text
    for keyword in filter(unit.mentions, KEYWORDS):
        for at in occurrences(keyword, text):
            if opening := _OPENING.match(text, at):
                template = _PLAIN_TEMPLATE.match(text, opening.end())
                yield at, _accepting(template[0]) if template else 0


@lru_cache(maxsize=4096)
def _accepting(literals: str) -> Configs:
    template = "".join(unescaped(literal[1:-1]) for literal in _LITERAL.findall(literals))
    accepted = 0 if "st.bulk" in template else GRID  # only its operands' constraints tell
    for instruction in instructions(template):
        limit = accepted_by(instruction.form)
        accepted &= GRID if limit is None else limit
    return accepted
