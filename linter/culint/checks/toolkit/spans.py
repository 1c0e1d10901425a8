"""Where to point at a use: at its name or operator, and into the macro that spells it."""

from culint.parse import syntax as s
from culint.parse.tokens import Token
from culint.preprocess.unit import Unit
from culint.preprocess.variants import span_of
from culint.source.spans import Span
from culint.symbols.code import Codes


def place_of(unit: Unit, token: Token) -> tuple[Span, Span | None]:
    word, _, spelled = token
    in_macro = Span(spelled[0], spelled[1], spelled[1] + len(word)) if spelled else None
    return span_of(unit, [token]), in_macro if in_macro and in_macro.path in unit.project.by_path else None


def place_of_node(codes: Codes, node: s.Node) -> tuple[Span, Span | None]:
    code, start, word = codes.of(node), node.start, ""
    if isinstance(node, s.Member):
        return place_of_node(codes, node.member)
    if isinstance(node, s.Name):
        start, word = node.scope.end if node.scope else start, node.name
    elif isinstance(node, s.Binary | s.Assign):
        start, word = (node.left if isinstance(node, s.Binary) else node.target).end, node.operator
    token = next((each for each in code.rendering.tokens_of(start, node.end) if each[0] == word), None)
    return place_of(code.unit, token) if token else (code.span(node), code.in_macro(node.start))
