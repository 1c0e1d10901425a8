"""The syntax of one expression, type or declaration, with no macro expanded."""

import re
from collections.abc import Iterator
from functools import lru_cache

from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.parse.cxx.binder import Context
from culint.parse.outline import BRACKETED

_ATTRIBUTES = re.compile(rf"\b(?:__align__|alignas|__attribute__)\s*+{BRACKETED}|\b__(?:shared|device)__")
_SPECIFIERS = re.compile(r"\b(?:typename|const|volatile|struct(?!\s*+\{))\b")


@lru_cache(maxsize=8192)
def parsed(code: str) -> s.Node:
    if code.isidentifier() and code not in ("true", "false", "nullptr"):
        return s.Name(0, 0, code)
    if code.isdecimal() and len(code) < 10:
        return s.Number(0, 0, int(code))
    node = parser.parse_expression(code := _SPECIFIERS.sub("", code))
    return parser.parse(code, parser.TYPE, Context()).tree if isinstance(node, s.Unparsed) else node


@lru_cache(maxsize=2048)
def declared_types(declaration: str) -> list[s.Node | None]:
    tree = parser.parse(_ATTRIBUTES.sub("", declaration) + ";", parser.STATEMENTS, Context()).tree
    return list(_types_in(tree)) or [None]


def _types_in(node: s.Node) -> Iterator[s.Node | None]:
    if isinstance(node, s.Block):
        yield from (type_ for each in node.statements for type_ in _types_in(each))
    else:
        yield node.type if isinstance(node, s.Declaration) else None
