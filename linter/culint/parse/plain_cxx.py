"""Rewriting CUDA's additions to C++, and macros that nobody has seen, so that a C++ parser reads them."""

from culint.parse import asm
from culint.parse.tokens import Token, closing, is_word

# `kernel<<<grid, block>>>(x)` becomes `kernel(LAUNCH, grid, block)(x)`, and an asm statement `ASM(index)`.
LAUNCH = "__culint_launch"
ASM = "__culint_asm"
# The parser reads `Base::operator()(x);` as a declaration.
CALL_OPERATOR = "__culint_call_operator"

_DROPPED = frozenset(
    ("__shared__", "__device__", "__host__", "__global__", "__constant__", "__managed__", "__grid_constant__")
) | {"__restrict__", "__restrict", "__forceinline__", "__noinline__", "__extension__", "register"}
_DROPPED_WITH_ARGUMENTS = frozenset(("__align__", "alignas", "_Pragma", "__pragma", "__attribute__", "__declspec"))
_NOTABLE = _DROPPED | _DROPPED_WITH_ARGUMENTS | asm.KEYWORDS | {"operator"}
_STATEMENT_ENDS = (";", "{", "}")
_STATEMENT_KEYWORDS = frozenset(("for", "while", "do", "if", "switch", "return", "case", "default", "}"))


def as_plain_cxx(tokens: list[Token]) -> tuple[list[Token], list[asm.AsmStatement]]:
    plain: list[Token] = []
    statements: list[asm.AsmStatement] = []
    inserted: dict[int, str] = {}
    index = 0
    while index < len(tokens):
        token = tokens[index]
        text = token[0]
        if text in _NOTABLE:
            if text in asm.KEYWORDS and (found := asm.read_statement(tokens, index)):
                plain += ((part, *token[1:]) for part in (ASM, "(", str(len(statements)), ")"))
                statements.append(found[0])
                index = found[1]
            elif text == "operator":
                is_called = [each[0] for each in tokens[index + 1 : index + 4]] == ["(", ")", "("]
                plain.append((CALL_OPERATOR, *token[1:]) if is_called else token)
                index += 2 * is_called
            elif text in _DROPPED_WITH_ARGUMENTS and _text_at(tokens, index + 1) == "(":
                index = closing(tokens, index + 1)
        elif text[0] == "<" and text.count("<") == 3 and (end := _end_of_configuration(tokens, index)):
            plain += ((part, *token[1:]) for part in ("(", LAUNCH, ","))
            plain += (*tokens[index + 1 : end[0]], (")", *tokens[end[1]][1:]))
            index = end[1]
        elif text == ">=" and _is_in_first_template_argument(tokens, index):
            # The parser would take its `>` for the end of the arguments.
            plain[-1:] = (("(", *plain[-1][1:]), plain[-1], token, tokens[index + 1], (")", *tokens[index + 1][1:]))
            index += 1
        else:
            plain.append(token)
            if text.isupper() and len(text) > 3 and len(plain) > 1 and plain[-2][0] in _STATEMENT_ENDS:
                last = closing(tokens, index + 1) if _text_at(tokens, index + 1) == "(" else index
                following = _text_at(tokens, last + 1)
                if following in _STATEMENT_KEYWORDS or (last > index and is_word(following)):
                    inserted[last] = ";"
            if index in inserted:
                plain.append((inserted.pop(index), *token[1:]))
        index += 1
    return plain, statements


def _text_at(tokens: list[Token], index: int) -> str:
    return tokens[index][0] if index < len(tokens) else ""


def _is_in_first_template_argument(tokens: list[Token], index: int) -> bool:
    """As the `>=` of `conditional_t<Arch >= 90, A, B>` is."""
    if (
        index < 3
        or tokens[index - 2][0] != "<"
        or not (is_word(tokens[index - 3][0]) and is_word(tokens[index - 1][0]))
    ):
        return False
    return _text_at(tokens, index + 2) in (",", ">", "&&", "||", "?")


def _end_of_configuration(tokens: list[Token], opener: int) -> tuple[int, int] | None:
    """The first and last token of the `>>>` that closes a launch, which formatters may have split."""
    for index in range(opener + 1, len(tokens) - 1):
        text = tokens[index][0]
        if text == ";":
            break
        if text in (">>>", ">") and tokens[index + 1][0] == "(" and (text == ">>>" or tokens[index - 1][0] == ">>"):
            return index - (text == ">"), index
    return None


def ends_statement(tokens: list[Token]) -> bool:
    """Whether a statement can start after these tokens. A macro's use may be a statement without a semicolon."""
    index = len(tokens) - 1
    if index < 0 or tokens[index][0] in (*_STATEMENT_ENDS, ":"):
        return True
    depth = 0
    while index > 0 and (depth or tokens[index][0] == ")"):
        depth += (tokens[index][0] == ")") - (tokens[index][0] == "(")
        index -= 1
    return tokens[index][0].isupper() and (index == 0 or tokens[index - 1][0] in _STATEMENT_ENDS)


def as_assignments(initialisers: list[Token]) -> list[Token]:
    """A constructor's member initialisers as a block of assignments."""
    statements: list[Token] = []
    index = 1
    while index < len(initialisers):
        if initialisers[index][0] in "({" and is_word(initialisers[index - 1][0]):
            name, end = initialisers[index - 1], closing(initialisers, index)
            statements += (name, ("=", *name[1:]), *initialisers[index : end + 1], (";", *initialisers[end][1:]))
            index = end
        index += 1
    at = initialisers[0][1] if initialisers else 0
    return [("{", at, None), *statements, ("}", at, None)]
