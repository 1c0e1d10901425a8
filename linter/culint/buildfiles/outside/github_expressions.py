"""The `${{ }}` expressions of GitHub Actions. What only a real run knows is None."""

import json
import re
from collections.abc import Callable
from typing import Any

from culint.buildfiles.text import excerpt, joined, traced
from culint.buildfiles.tree import Tree
from culint.buildfiles.unknowns import MARK, unknown

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}(?!\})", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*'|[A-Za-z_][\w-]*|\d[\d.]*|&&|\|\||[=!<>]=|\S")
_DOTTED = re.compile(r" *([a-z]+)\.([A-Za-z_][\w-]*) *")
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))

# From a context's name, such as `matrix`, to its value: data, or a function from a name to its value.
Contexts = Callable[[str], Any]


def substituted(value: Any, contexts: Contexts, tree: Tree) -> Any:
    """A string that is one expression becomes its value, which may be a list or a mapping."""
    if isinstance(value, list):
        return [substituted(item, contexts, tree) for item in value]
    if isinstance(value, dict):
        return {key: substituted(item, contexts, tree) for key, item in value.items()}
    if not isinstance(value, str) or "${{" not in value:
        return value
    pieces, at = [], 0
    for match in _EXPRESSION.finditer(value):
        result = _evaluated(value, match.span(1), contexts, tree)
        if isinstance(result, list | dict) and match[0] == value.strip():
            return result
        pieces += [
            traced(value[at : match.start()], value),
            unknown(match[1].strip()) if result is None else _text(result),
        ]
        at = match.end()
    return joined([piece for piece in (*pieces, traced(value[at:], value)) if piece] or [""])


def condition(value: Any, contexts: Contexts, tree: Tree) -> bool | None:
    if not isinstance(value, str):
        return True
    match = _EXPRESSION.fullmatch(value.strip())
    start = value.index("${{") + 3 if match else 0
    return _truth(_evaluated(value, (start, start + len(match[1]) if match else len(value)), contexts, tree))


def _evaluated(whole: str, span: tuple[int, int], contexts: Contexts, tree: Tree) -> Any:
    if dotted := _DOTTED.fullmatch(whole, *span):
        return _member(contexts(dotted[1]), dotted[2])
    return _Parser(whole, span, contexts, tree).result()


def _member(value: Any, key: Any) -> Any:
    if not isinstance(key, str):
        return None
    if isinstance(value, list):
        return value[int(key)] if key.isdecimal() and int(key[:9]) < len(value) else None
    return value(key) if callable(value) else value.get(key, "") if isinstance(value, dict) else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else str(value).lower() if isinstance(value, bool) else MARK


def _truth(value: Any) -> bool | None:
    """YAML's `false` and 0 arrive as strings."""
    return (
        None if value is None or (isinstance(value, str) and MARK in value) else value not in ("", "false", "0", False)
    )


class _Parser:
    def __init__(self, whole: str, span: tuple[int, int], contexts: Contexts, tree: Tree) -> None:
        self._whole, self._contexts, self._tree = whole, contexts, tree
        self._tokens = list(_TOKEN.finditer(whole, *span))[::-1]

    def result(self) -> Any:
        try:
            return self._binary(0)
        except (IndexError, RecursionError):
            return None

    def _accept(self, *texts: str) -> str:
        return self._tokens.pop()[0] if self._tokens and self._tokens[-1][0] in texts else ""

    def _binary(self, level: int) -> Any:
        if level == len(_LEVELS):
            return self._unary()
        start = self._tokens[-1].start()
        left = self._binary(level + 1)
        while sign := self._accept(*_LEVELS[level]):
            if left is None and sign == "&&" and self._is_at_list() and (decide := self._contexts(" decide")):
                # `test && 'a' || 'b'`: both ways are tried.
                left = decide(self._whole[start : self._tokens[-1].start()].strip(" &"))
            left = _combined(left, sign, self._binary(level + 1))
        return left

    def _is_at_list(self) -> bool:
        return bool(re.match(r"'\d+\.?\d[\w+-]*[ ;]\d", self._tokens[-1][0]))

    def _unary(self) -> Any:
        if self._accept("!"):
            return None if (holds := _truth(self._unary())) is None else not holds
        value = self._primary()
        while opener := self._accept(".", "["):
            key = self._tokens.pop()[0] if opener == "." else self._binary(0)
            self._accept("]") if opener == "[" else None
            value = _member(value, key)
        return value

    def _primary(self) -> Any:
        token = self._tokens.pop()
        text = token[0]
        if text == "(":
            value = self._binary(0)
            self._accept(")")
            return value
        if text[0] == "'" or text[0].isdigit():
            quote = text[0] == "'"
            return excerpt(self._whole, token.start() + quote, token.end() - quote, self._tree)
        if not self._accept("("):
            return (
                {"true": True, "false": False, "null": ""}[text]
                if text in ("true", "false", "null")
                else self._contexts(text)
            )
        arguments = []
        while not self._accept(")"):
            arguments.append(self._binary(0))
            self._accept(",")
        return _called(text.lower(), arguments)


def _combined(left: Any, sign: str, right: Any) -> Any:
    if sign in ("&&", "||"):
        if _truth(left) is None:
            return right if _truth(right) == (sign == "||") and isinstance(right, bool) else None
        return left if _truth(left) == (sign == "||") else right
    if left is None or right is None or MARK in _text(left) + _text(right):
        return None
    first, second = _text(left).lower(), _text(right).lower()
    if sign in ("==", "!="):
        return (first == second) == (sign == "==")
    try:
        order = (float(first) > float(second)) - (float(first) < float(second))
    except ValueError:
        order = (first > second) - (first < second)
    return "<=>"[order + 1] in sign


def _called(name: str, arguments: list[Any]) -> Any:
    if name in ("success", "always"):
        return True
    if name == "case":
        while len(arguments) > 2 and _truth(arguments[0]) is False:
            del arguments[:2]
        return arguments[0] if len(arguments) == 1 else arguments[1] if _truth(arguments[0]) else None
    if any(argument is None or (isinstance(argument, str) and MARK in argument) for argument in arguments):
        return None
    match name, arguments:
        case "contains", [list(items), item]:
            return item in items
        case "contains" | "startswith" | "endswith", [str(text), str(part)]:
            return getattr(text.lower(), "__contains__" if name == "contains" else name)(part.lower())
        case "format", [str(template), *values]:
            parts = re.split(r"\{(\d)\}", template)
            return joined(
                _text(values[int(part)]) if at % 2 else traced(part, template) for at, part in enumerate(parts)
            )
        case "join", [list(items), *separator]:
            return joined([_text(item) for item in items] or [""], _text([*separator, ","][0]))
        case "fromjson", [str(text)]:
            try:
                return _from_json(json.loads(text, parse_int=str, parse_float=str), text)
            except ValueError:
                return None
    return None


def _from_json(value: Any, text: str) -> Any:
    if isinstance(value, dict):
        return {key: _from_json(item, text) for key, item in value.items()}
    return [_from_json(item, text) for item in value] if isinstance(value, list) else traced(value, text)
