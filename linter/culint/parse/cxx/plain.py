"""Rewriting CUDA's additions to C++, macros that nobody has seen, and what the grammar lacks, so that it is parsed."""

from collections.abc import Callable

from culint.parse import asm
from culint.parse.tokens import Token, closing, is_word

# `kernel<<<grid, block>>>(x)` becomes `kernel(LAUNCH, grid, block)(x)`, and an asm statement `ASM(index, operands)`.
LAUNCH = "__culint_launch"
ASM = "__culint_asm"
# The parser reads `Base::operator()(x);` as a declaration, and takes `decltype(x)` in few places.
CALL_OPERATOR = "__culint_call_operator"
DECLTYPE = "__culint_decltype"
# A storage class that the parser knows and that code no longer uses.
SHARED_STORAGE = "register"

_DROPPED = frozenset(
    """__device__ __host__ __global__ __constant__ __managed__ __grid_constant__ __restrict__ __restrict restrict
    __forceinline__ __noinline__ __extension__ register volatile __volatile__ __stdcall __cdecl CUDAAPI
    CUDARTAPI CUDA_CB CUDART_CB""".split()  # noqa: SIM905
)
_ATTRIBUTES = frozenset(("__align__", "alignas", "_Pragma", "__pragma", "__attribute__", "__declspec"))
_MANY_TEMPLATES = 3
_BETWEEN_NAMES = ("<", ">", ">>", ">>>", ",", "::", "*")
_STATEMENT_ENDS = (";", "{", "}")
_STATEMENT_KEYWORDS = frozenset(("for", "while", "do", "if", "switch", "return", "case", "default", "}"))


class PlainCxx:
    """`tokens` are what the parser gets."""

    def __init__(self, written: list[Token]) -> None:
        self.tokens: list[Token] = []
        self.asm_statements: list[asm.AsmStatement] = []
        self._written = written
        self._after: dict[int, str] = {}  # what is to be put after the token with some index
        self._rewrite(0, len(written))

    def _rewrite(self, index: int, end: int) -> None:
        written, plain, after = self._written, self.tokens, self._after
        while index < end:
            token = written[index]
            text = token[0]
            if (text in _REWRITES and (last := _REWRITES[text](self, index)) is not None) or (
                text[0] == "<" and text.count("<") == 3 and (last := self._launch(index)) is not None
            ):
                index = last
            else:
                plain.append(token)
                if text.isupper() and len(plain) > 1 and plain[-2][0] in _STATEMENT_ENDS:
                    self._end_unseen_macro(index)
            if index in after:
                plain.append((after.pop(index), *written[index][1:]))
            index += 1

    def _put(self, like: int, *texts: str) -> None:
        self.tokens += ((text, *self._written[like][1:]) for text in texts)

    def _text(self, index: int) -> str:
        return self._written[index][0] if 0 <= index < len(self._written) else ""

    def _end_unseen_macro(self, index: int) -> None:
        """A macro's use may be a statement without a semicolon."""
        last = closing(self._written, index + 1) if self._text(index + 1) == "(" else index
        following = self._text(last + 1)
        if following in _STATEMENT_KEYWORDS or (last > index and is_word(following)):
            self._after[last] = ";"

    # Each of these returns the index of the last token that it has dealt with, or None to leave the token as it is.

    def _drop(self, index: int) -> int:
        return index

    def _typename(self, index: int) -> int:
        """It is kept only where it declares a template's parameter."""
        if self._text(index + 1) in ("...", "=", ",", ">", "") or self._text(index + 2) in ("=", ",", ">", ""):
            self._put(index, "class")
        return index

    def _shared(self, index: int) -> int:
        self._put(index, SHARED_STORAGE)
        return index

    def _attribute(self, index: int) -> int | None:
        if self._text(index + 1) != "(":
            return None
        end = closing(self._written, index + 1)
        opener = index + 1 if "align" in self._text(index) else index + 4 if "align" in self._text(index + 3) else None
        if opener and self._text(opener) == "(" and is_word(self._text(end + 1)):
            self._put(index, "alignas")
            self._rewrite(opener, closing(self._written, opener) + 1)
        return end

    def _bracket(self, index: int) -> int | None:
        """`[[likely]]`"""
        is_attribute = self._text(index + 1) == "[" and is_word(self._text(index + 2))
        return closing(self._written, index) if is_attribute else None

    def _decltype(self, index: int) -> int | None:
        if self._text(index + 1) != "(":
            return None
        if self._text(index + 2) == "auto":
            self._put(index, "auto")
            return closing(self._written, index + 1)
        self._put(index, DECLTYPE, "<")
        self._after[closing(self._written, index + 1)] = ">"
        return index

    def _operator(self, index: int) -> int | None:
        if [self._text(index + step) for step in (1, 2, 3)] != ["(", ")", "("]:
            return None
        self._put(index, CALL_OPERATOR)
        return index + 2

    def _designator(self, index: int) -> None:
        """`{.name{1}}`"""
        if self._text(index + 2) == "{" and self._text(index - 1) in ("{", ","):
            self._after[index + 1] = "="

    def _at_least(self, index: int) -> int | None:
        """The parser would take the `>` of `conditional_t<Arch >= 90, A, B>` for the end of the arguments."""
        if not (self._text(index - 2) == "<" and is_word(self._text(index - 3)) and is_word(self._text(index - 1))):
            return None
        if self._text(index + 2) not in (",", ">", "&&", "||", "?") or not self.tokens:
            return None
        self.tokens.pop()
        self._put(index - 1, "(")
        self.tokens += self._written[index - 1 : index + 2]
        self._put(index + 1, ")")
        return index + 1

    def _assembly(self, index: int) -> int | None:
        found = asm.read_statement(self._written, index)
        if found is None:
            return None
        statement, end = found
        self._put(index, ASM, "(", str(len(self.asm_statements)))
        self.asm_statements.append(statement)
        position = index + 1
        while position < end and self._text(position) not in (":", "::"):
            position += 1
        while position < end:
            if self._text(position)[0] == '"' and self._text(position + 1) == "(":
                self._put(index, ",")
                opener, position = position + 1, closing(self._written, position + 1)
                self._rewrite(opener, position + 1)
            position += 1
        self._put(index, ")")
        return end

    def _launch(self, opener: int) -> int | None:
        """Formatters may have split the closing `>>>`."""
        for index in range(opener + 1, len(self._written) - 1):
            text = self._text(index)
            if text == ";":
                break
            if text in (">>>", ">") and self._text(index + 1) == "(" and (text != ">" or self._text(index - 1) == ">>"):
                _mark_nested_templates(self.tokens)
                self._put(opener, "(", LAUNCH, ",")
                self._rewrite(opener + 1, index - (text == ">"))
                self._put(index, ")")
                return index
        return None


def _mark_nested_templates(tokens: list[Token]) -> None:
    """In the template arguments at the end. With many that may be types or values, the grammar loses the way."""
    depth, starts = 0, list[int]()
    for at in reversed(range(1, len(tokens))):
        text = tokens[at][0]
        depth += text.count(">") - text.count("<")
        if depth <= 0 or not (text[0].isalnum() or text[0] == "_" or text in _BETWEEN_NAMES):
            break
        if text == "<":
            start = at - 1
            while start > 2 and tokens[start - 1][0] == "::" and is_word(tokens[start - 2][0]):
                start -= 2
            starts += [start] * (tokens[start - 1][0] in ("<", ","))
    for start in starts if depth == 0 and len(starts) >= _MANY_TEMPLATES else ():
        tokens.insert(start, ("typename", *tokens[start][1:]))


_REWRITES: dict[str, Callable[[PlainCxx, int], int | None]] = {
    **dict.fromkeys(_DROPPED, PlainCxx._drop),
    **dict.fromkeys(_ATTRIBUTES, PlainCxx._attribute),
    **dict.fromkeys(asm.KEYWORDS, PlainCxx._assembly),
    **dict.fromkeys(("decltype", "__typeof__", "__decltype"), PlainCxx._decltype),
    "__shared__": PlainCxx._shared,
    "typename": PlainCxx._typename,
    "operator": PlainCxx._operator,
    "[": PlainCxx._bracket,
    ".": PlainCxx._designator,
    ">=": PlainCxx._at_least,
}
