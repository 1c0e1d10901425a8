"""Macro expansion as a preprocessor does it, for one choice of definitions."""

from collections.abc import Callable, Set
from functools import cached_property
from operator import itemgetter

from culint.parse.copies import Copies
from culint.parse.summary import Define
from culint.parse.tokens import Token, closing, is_word, spell, tokenize_directive

MAX_EXPANDED_TOKENS = 400_000
MAX_ARGUMENT_DEPTH = 100

_END_OF_MACRO = ""
_IN_ARGUMENTS = frozenset(("(", ")", ",", _END_OF_MACRO))
_OPERATORS = frozenset(("#", "##", "__VA_OPT__"))
_TEXT = itemgetter(0)


class ExpansionLimitError(Exception):
    pass


class _Unexpandable(str):
    """A macro's name met inside its own expansion, which is never expanded again."""


class Macro:
    def __init__(self, define: Define, path: str) -> None:
        self.define = define
        self.path = path

    @cached_property
    def tokens(self) -> list[Token]:
        """A macro that stands for a `#pragma` has none."""
        tokens = tokenize_directive(self.define.body or "", self.define.body_start)
        is_pragma = [token[0] for token in tokens[:2]] == ["#", "pragma"] and "pragma" not in self.parameters
        return [] if is_pragma else tokens

    @cached_property
    def spellings(self) -> frozenset[str]:
        return frozenset(token[0] for token in self.tokens)

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal for definitions that expand alike."""
        return self.define.parameters is None, *self.parameters, self.is_variadic, spell(self.tokens)

    @cached_property
    def parameters(self) -> list[str]:
        names = (name.strip() for name in (self.define.parameters or "").split(","))
        return [name.removesuffix("...").strip() or "__VA_ARGS__" for name in names if name]

    @cached_property
    def repeated(self) -> frozenset[str]:
        """The parameters that stand more than once in its body."""
        texts = [token[0] for token in self.tokens]
        return frozenset(name for name in self.parameters if texts.count(name) > 1)

    @cached_property
    def is_variadic(self) -> bool:
        return "..." in (self.define.parameters or "")


class Expander:
    """`find` gives the macro that a name means at an offset, if any; it is asked only about `names`."""

    def __init__(
        self,
        names: Set[str],
        find: Callable[[str, int], Macro | None],
        in_condition: bool,
        copies: Copies | None = None,
    ) -> None:
        self._names = names
        self._find = find
        self._in_condition = in_condition
        self._copies = copies
        self._active: dict[str, None] = {}  # innermost last
        self._budget = MAX_EXPANDED_TOKENS
        self._depth = 0

    def expand(self, tokens: list[Token]) -> list[Token]:
        """Raises ExpansionLimitError."""
        names, active = self._names, self._active
        if names.isdisjoint(map(_TEXT, tokens)):
            return tokens
        output: list[Token] = []
        pending = tokens[::-1]
        while pending:
            token = pending.pop()
            text = token[0]
            if text not in names:
                if text == _END_OF_MACRO:
                    active.popitem()
                else:
                    output.append(token)
            elif type(text) is _Unexpandable or (self._in_condition and _is_operand_of_defined(output)):
                output.append(token)
            elif text in active:
                output.append((_Unexpandable(text), token[1], token[2]))
            elif not self._replace(token, pending):
                output.append(token)
        return output

    def _replace(self, use: Token, pending: list[Token]) -> bool:
        macro = self._find(use[0], use[1])
        if macro is None:
            return False
        arguments: dict[str, list[Token]] = {}
        if macro.define.parameters is not None:
            following = next((token[0] for token in reversed(pending) if token[0] != _END_OF_MACRO), None)
            if following != "(":
                return False
            arguments = self._take_arguments(macro, pending)
        if arguments or "##" in macro.spellings:
            replacement = self._substitute(macro, macro.tokens, arguments, use[1])
        else:
            replacement = [(text, use[1], (macro.path, spelled_at)) for text, spelled_at, _ in macro.tokens]
        self._spend(len(replacement) + 1)
        self._active[use[0]] = None
        pending.append((_END_OF_MACRO, 0, None))
        pending += reversed(replacement)
        return True

    def _spend(self, tokens: int) -> None:
        self._budget -= tokens
        if self._budget < 0:
            raise ExpansionLimitError(f"a macro expands past the limit of {MAX_EXPANDED_TOKENS:,} tokens")

    def _take_arguments(self, macro: Macro, pending: list[Token]) -> dict[str, list[Token]]:
        arguments: list[list[Token]] = [[]]
        last = len(macro.parameters) if macro.is_variadic else 0
        depth = 0
        while pending:
            token = pending.pop()
            text = token[0]
            if text not in _IN_ARGUMENTS:
                arguments[-1].append(token)
            elif text == _END_OF_MACRO:
                self._active.popitem()
            elif text == "(" and not depth:
                depth = 1
            elif text == ")" and depth == 1:
                break
            elif text == "," and depth == 1 and len(arguments) != last:
                arguments.append([])
            else:
                depth += (text == "(") - (text == ")")
                arguments[-1].append(token)
        return {name: arguments[i] if i < len(arguments) else [] for i, name in enumerate(macro.parameters)}

    def _substitute(self, macro: Macro, body: list[Token], arguments: dict[str, list[Token]], at: int) -> list[Token]:
        result: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        piece: list[Token]
        pasting = left_is_empty = False
        index = 0
        while index < len(body):
            text, spelled_at, _ = body[index]
            index += 1
            if not pasting and text not in arguments and text not in _OPERATORS:
                result.append((text, at, (macro.path, spelled_at)))
                left_is_empty = False
                continue
            following = body[index][0] if index < len(body) else ""
            if text == "##":
                pasting = True
                continue
            if text == "#" and following in arguments:
                piece = [(_stringified(arguments[following]), at, (macro.path, spelled_at))]
                index += 1
            elif text == "__VA_OPT__" and following == "(" and macro.is_variadic:
                end = closing(body, index)
                wanted = self._expand_argument(arguments[macro.parameters[-1]])
                piece = self._substitute(macro, body[index + 1 : end], arguments, at) if wanted else []
                index = end + 1
            elif text not in arguments:
                piece = [(text, at, (macro.path, spelled_at))]
            elif pasting or following == "##":
                piece = arguments[text]
            else:
                if text not in expanded:
                    expanded[text] = self._expand_argument(arguments[text])
                    piece = expanded[text]
                    if self._copies and text in macro.repeated:
                        piece, expanded[text] = self._copies.shared(piece)
                else:
                    piece = expanded[text]
                self._spend(len(piece))
            if not pasting or left_is_empty or not result:
                result += piece
            elif result[-1][0] == "," and macro.is_variadic and text == macro.parameters[-1]:
                result[-1:] = [result[-1], *piece] if piece else []
            elif piece:
                self._spend(len(piece[0][0]) // 16)
                result[-1:] = [(result[-1][0] + piece[0][0], *result[-1][1:]), *piece[1:]]
            left_is_empty = not piece and (left_is_empty or not pasting)
            pasting = False
        return result

    def _expand_argument(self, tokens: list[Token]) -> list[Token]:
        self._depth += 1
        if self._depth > MAX_ARGUMENT_DEPTH:
            raise ExpansionLimitError(f"macro arguments are nested past the limit of {MAX_ARGUMENT_DEPTH} levels")
        expanded = self.expand(tokens)
        self._depth -= 1
        return expanded


def _is_operand_of_defined(before: list[Token]) -> bool:
    if not before:
        return False
    return before[-1][0] == "defined" or (before[-1][0] == "(" and len(before) > 1 and before[-2][0] == "defined")


def _stringified(tokens: list[Token]) -> str:
    text = ""
    for lexeme, _, _ in tokens:
        text += " " * (is_word(text[-1:]) and is_word(lexeme)) + lexeme
    if len(text) > MAX_EXPANDED_TOKENS:
        raise ExpansionLimitError(f"a macro expands past the limit of {MAX_EXPANDED_TOKENS:,} tokens")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
