"""Where the PTX instructions on a line are accepted, in words."""

from collections.abc import Iterator

from culint.cuda.configs import DEVICE
from culint.cuda.ptx import accepted_by
from culint.cuda.truth import ALWAYS, Layered, possibly
from culint.diagnostics.wording import in_words, one_by_one
from culint.parse.asm import KEYWORDS, AsmStatement, read_statement
from culint.parse.expansion import ExpansionLimitError
from culint.parse.lexical import occurrences
from culint.parse.outline import end_of_brackets
from culint.parse.ptx import Instruction, instructions
from culint.parse.tokens import Token, tokenize_directive
from culint.preprocess.unit import Unit
from culint.preprocess.variants import token_variants

_MOST_SHOWN = 8


def describe_instructions(unit: Unit, start: int, end: int, live: Layered) -> list[str]:
    """Those spelled in a range; failing that, all of the statement that the range is part of."""
    found = [
        (instruction, _offset_of(instruction, statement))
        for statement in _statements(unit, start, end, live)
        for instruction in instructions(statement.template, statement.constraints)
    ]
    here = [each for each, offset in found if start <= offset < end] or [each for each, _ in found]
    limited = [each for each in here if DEVICE & ~(accepted_by(each.form) or DEVICE)]
    sentences = list(dict.fromkeys(_describe(unit, each, live) for each in limited or here))
    rest = len(sentences) - _MOST_SHOWN
    return sentences[:_MOST_SHOWN] + [f"and {rest} more instructions"] * (rest > 0)


def _describe(unit: Unit, instruction: Instruction, live: Layered) -> str:
    accepted = accepted_by(instruction.form)
    if accepted is None:
        return f"`{instruction.name}` is not in culint's table of instructions"
    sentence = f"`{instruction.name}` is accepted on {in_words(accepted, DEVICE, unit.build.min_cuda)}"
    built = possibly(unit.project.targets.supported(unit) & live) & DEVICE
    # Whether that is a fault depends on the callers, which is for the rules to say.
    return sentence + (f", so not on this file's {one_by_one(~accepted, built)}" if built & ~accepted else "")


def _offset_of(instruction: Instruction, statement: AsmStatement) -> int:
    (_, at, origin), within = statement.locate(instruction.offset)
    return at if origin else at + within


def _statements(unit: Unit, start: int, end: int, live: Layered) -> Iterator[AsmStatement]:
    for tokens in _token_lists(unit, start, end, live):
        for index, token in enumerate(tokens):
            if token[0] in KEYWORDS and (read := read_statement(tokens, index)):
                statement, closer = read
                if token[1] < end and tokens[min(closer, len(tokens) - 1)][1] >= start:
                    yield statement


def _token_lists(unit: Unit, start: int, end: int, live: Layered) -> list[list[Token]]:
    if define := unit.define_overlapping(start, end):
        return [tokenize_directive(define.body or "", define.body_start)]
    code = unit.code
    first, last = start, end
    for keyword in filter(unit.mentions, KEYWORDS):
        for at in occurrences(keyword, code, 0, end):
            if (opener := code.find("(", at)) >= 0 and (closer := end_of_brackets(code, opener)) > start:
                first, last = min(first, at), max(last, closer)
    if not code[first:last].strip():
        return []
    try:
        return [tokens for _, tokens in token_variants(unit, first, last, live if possibly(live) else ALWAYS)]
    except ExpansionLimitError:
        return []
