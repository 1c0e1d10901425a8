"""Rewriting an `if` statement or a `?:` whose condition has a known result. What has an unusual form is left alone."""

import re
from bisect import bisect_left
from collections.abc import Callable
from operator import itemgetter

from culint.checks.conditions.editing import Editor
from culint.cuda.truth import ALWAYS
from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.parse.lexical import blank_all_but_code
from culint.parse.tokens import Token, closing, tokenize_code
from culint.symbols.code import Code
from culint.symbols.index import index_of

_INDENT = re.compile(r"(?m)^[ \t]*+(?=[^\s#])")
_WITH_HEAD = ("if", "for", "while", "switch")
_NO_SCOPE_NEEDED = (
    s.Call,
    s.Assign,
    s.Unary,
    s.Binary,
    s.Block,
    s.If,
    s.Loop,
    s.Switch,
    s.Return,
    s.Jump,
    s.Cast,
    s.Launch,
    s.Assembly,
    s.RangeLoop,
)


class IfStatement:
    """Positions are those of tokens, and each range includes its last one."""

    def __init__(self, editor: Editor, tokens: list[Token], keyword: int) -> None:
        self._editor, self._tokens, self._keyword = editor, tokens, keyword
        first = self._after_head(keyword)
        self._then = first, self._end_of_statement(first)
        has_else = self._text(self._then[1] + 1) == "else"
        self._otherwise = (self._then[1] + 2, self._end_of_statement(self._then[1] + 2)) if has_else else None
        self._last = (self._otherwise or self._then)[1]

    @staticmethod
    def with_condition(editor: Editor, start: int, end: int) -> "IfStatement | None":
        """The one whose whole condition is a range."""
        index = index_of(editor.unit.project)
        written = (each for each in index.functions_at(editor.unit, start) if each.region is index.region(editor.unit))
        item = next((each.item for each in written), None)
        tokens = tokenize_code(editor.text, item.body_start, item.body_end) if item else []
        first = bisect_left(tokens, start, key=itemgetter(1))
        keyword = first - 2 - (first > 2 and tokens[first - 2][0] == "constexpr")
        if keyword < 1 or tokens[keyword][0] != "if" or tokens[first - 1][0] != "(":
            return None
        closer = closing(tokens, first - 1)
        if tokens[closer - 1][1] >= end:
            return None
        statement = IfStatement(editor, tokens, keyword)
        return statement if statement._is_plain() else None

    def settle(self, result: bool, is_obsolete: Callable[[str], bool]) -> None:
        editor, kept = self._editor, self._then if result else self._otherwise
        before, start, end = self._text(self._keyword - 1), self._start(self._keyword), self._end(self._last)
        is_in_block = before in (";", "{", "}")
        if is_in_block:
            editor.delete_comment_above(
                start, lambda text: is_obsolete(text) or (not kept and editor.is_paragraph_end(end))
            )
        if not kept and before == "else" and self._text(self._last + 1) != "else":
            editor.replace(self._end(self._keyword - 2), end, b"")
        elif not kept and is_in_block:
            editor.delete(start, end)
        elif not kept:
            editor.replace(start, end, b"{}")
        else:
            is_opened = is_in_block and self._text(kept[0]) == "{" and self._can_do_without_braces(*kept)
            self._keep_only(*kept, is_opened, is_obsolete)
            if is_in_block:
                self._delete_what_is_never_reached(*kept)

    def _keep_only(self, first: int, last: int, is_opened: bool, is_obsolete: Callable[[str], bool]) -> None:
        editor, start, end = self._editor, self._start(self._keyword), self._end(self._last)
        if is_opened:
            inside_start, inside_end = self._end(first), self._start(last)
            editor.delete(start, inside_start)
            editor.delete(inside_end, end)
            editor.delete_comment_below(inside_start, is_obsolete)
        else:
            inside_start, inside_end = self._start(first), self._end(last)
            editor.replace(start, inside_start, b"")
            editor.replace(inside_end, end, b"")
        lines = list(_INDENT.finditer(editor.text, editor.line_end(inside_start + (not is_opened)), inside_end))
        # The line with the closing brace, or the statement's first line, ends up where the `if` was.
        opener = self._start(first + 1) if is_opened else inside_start
        step = self._indent(opener) - self._indent(start)
        if not any("\n" in token[0] for token in self._tokens[first:last]):  # a raw string's lines must stay
            for line in lines:
                editor.narrow(*line.span(), step)

    def _can_do_without_braces(self, first: int, last: int) -> bool:
        """Not if it declares something that would live longer, or clash."""
        is_whole_block = self._text(self._keyword - 1) == "{" and self._text(self._last + 1) == "}"
        return is_whole_block or all(map(_declares_nothing, self._statements(first, last)))

    def _delete_what_is_never_reached(self, first: int, last: int) -> None:
        statements = self._statements(first, last)
        end = self._last + 1
        while end < len(self._tokens) - 1 and self._text(end) != "}":
            end = self._end_of_statement(end) + 1
        rest = self._last + 1, end - 1
        if statements and isinstance(statements[-1], s.Return) and rest[0] <= rest[1] and self._has_no_way_in(*rest):
            self._editor.delete(self._editor.line_end(self._end(self._last)), self._end(rest[1]))

    def _statements(self, first: int, last: int) -> tuple[s.Node, ...]:
        inside = self._tokens[first + 1 : last] if self._text(first) == "{" else self._tokens[first : last + 1]
        return Code(self._editor.unit, ALWAYS, inside, parser.STATEMENTS).items if inside else ()

    def _is_plain(self) -> bool:
        """A statement that a macro ends, with no semicolon, would take the next one with it."""
        for first, last in filter(None, (self._then, self._otherwise)):
            if self._text(last) not in ";}" or (self._text(first) != "{" and self._may_end_early(first, last)):
                return False
        return self._last < len(self._tokens) - 1 and self._has_no_way_in(self._keyword, self._last)

    def _may_end_early(self, first: int, last: int) -> bool:
        statements = self._statements(first, last)
        return len(statements) != 1 or not _declares_nothing(statements[0])

    def _has_no_way_in(self, first: int, last: int) -> bool:
        """Whether it starts a line of its own accord: with no label, and no directive but `#pragma`, in it."""
        start, end = self._end(first - 1), self._end(last)
        if re.search(r"(?m)^\s*#\s*(?!pragma)\w", self._editor.text[start:end]):
            return False
        code = blank_all_but_code(self._editor.text[start:end])
        return not re.search(r"(?:^|[;{}])\s*(?:case\b|\w+\s*:(?!:))", code) or "switch" in code

    def _after_head(self, keyword: int) -> int:
        opener = keyword + 1 + (self._text(keyword + 1) == "constexpr")
        return closing(self._tokens, opener) + 1 if self._text(opener) == "(" else len(self._tokens)

    def _end_of_statement(self, index: int) -> int:
        text = self._text(index)
        if text in _WITH_HEAD:
            last = self._end_of_statement(self._after_head(index))
            return self._end_of_statement(last + 2) if text == "if" and self._text(last + 1) == "else" else last
        if text == "{":
            return closing(self._tokens, index)
        while index < len(self._tokens) - 1 and self._text(index) != ";" and self._text(index + 1) != "}":
            is_opener = self._text(index) in ("(", "[", "{")
            index = closing(self._tokens, index) if is_opener and self._text(index + 1) else index
            index += self._text(index + 1) != "}"
        return min(index, len(self._tokens) - 1)

    def _text(self, index: int) -> str:
        return self._tokens[index][0] if 0 <= index < len(self._tokens) else ""

    def _start(self, index: int) -> int:
        return self._tokens[index][1]

    def _end(self, index: int) -> int:
        return self._tokens[index][1] + len(self._tokens[index][0])

    def _indent(self, offset: int) -> int:
        line = self._editor.text[self._editor.line_start(offset) : offset]
        return len(line) - len(line.lstrip())


def _declares_nothing(statement: s.Node) -> bool:
    """A block may stand for `int a, b;`."""
    is_list = isinstance(statement, s.Block) and any(each.start == statement.start for each in statement.statements)
    return isinstance(statement, _NO_SCOPE_NEEDED) and not is_list


def settle_choice(editor: Editor, start: int, end: int, result: bool) -> bool:
    """Leave one side of `condition ? a : b`, if a range is such a condition."""
    tokens = tokenize_code(editor.text, end, editor.text.find(";", end) + 1)
    if not tokens or tokens[0][0] != "?":
        return False
    colon, index = 0, 1
    while index < len(tokens) and tokens[index][0] not in (")", "]", "}", ",", ";"):
        text = tokens[index][0]
        if text in ("?", "<", ">", "="):  # it takes a parser to find where such a side ends
            return False
        colon = index if text == ":" else colon
        index = closing(tokens, index) + 1 if text in ("(", "[", "{") else index + 1
    if not 1 < colon < index - 1 or "#" in editor.text[start : tokens[index - 1][1]]:
        return False
    first, last = (1, colon - 1) if result else (colon + 1, index - 1)
    editor.replace(start, tokens[first][1], b"")
    editor.replace(tokens[last][1] + len(tokens[last][0]), tokens[index - 1][1] + len(tokens[index - 1][0]), b"")
    return True
