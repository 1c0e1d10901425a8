"""Parsing one piece of C++ at a time: a body, an expression, a type or a list."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from culint.parse import syntax as s
from culint.parse.cxx import declarators, expressions, statements
from culint.parse.cxx.binder import Binder, Context, Tree
from culint.parse.cxx.mentions import Mentions

if TYPE_CHECKING:
    import tree_sitter

_LOWERINGS = declarators.LOWERINGS | expressions.LOWERINGS | statements.LOWERINGS
_READINGS = 3


class Form(NamedTuple):
    """What stands around a piece to make it a translation unit, and how the piece is found in that."""

    before: str
    after: str
    lower: Callable[[Binder, Tree], s.Node | None]


class Parsed(NamedTuple):
    tree: s.Node
    mentions: Mentions
    usings: tuple[s.Name, ...]


@cache
def _parser() -> "tree_sitter.Parser":
    from culint.parse.grammars import parser_of

    return parser_of("tree_sitter_cpp")


def parse(text: str, form: Form, context: Context) -> Parsed:
    """What cannot be read becomes `Unparsed`."""
    if form is PARAMETERS:  # The grammar knows no braces as a default, unless they follow a type.
        text = text.replace("= {", "=_{")
    source, corrected = form.before + text + form.after, dict[int, str]()
    for _ in range(_READINGS):
        root = _parser().parse(source.encode("latin-1", "replace")).root_node
        binder = Binder(source, context.offset - len(form.before), context, _LOWERINGS)
        binder.corrected = corrected
        tree = form.lower(binder, root.named_children[0]) if root.named_child_count == 1 else None
        if not binder.corrections:
            break
        corrected = corrected | binder.corrections
        characters = list(source)
        for offset, replacement in binder.corrections.items():
            characters[offset : offset + len(replacement)] = replacement
        source = "".join(characters)
    if tree is None:
        tree = binder.unparsed(root)
        tree.start, tree.end = min(tree.start, context.offset), context.offset + len(text) + 1
    binder.mentions.close()
    return Parsed(tree, binder.mentions, tuple(binder.usings))


def parse_expression(text: str) -> s.Node:
    return parse(text, EXPRESSION, Context()).tree


def _body(binder: Binder, function: Tree) -> s.Node | None:
    return binder.optional(function, "body")


def _only_statement(function: Tree) -> "Tree | None":
    body = None if function.has_error else function.child_by_field_name("body")
    return body.named_children[0] if body and body.named_child_count == 1 else None


def _expression(binder: Binder, function: Tree) -> s.Node | None:
    statement = _only_statement(function)
    return binder.lower(statement.named_children[0]) if statement and statement.named_child_count else None


def _arguments(binder: Binder, alias: Tree) -> s.Node | None:
    named = None if alias.has_error else binder.optional(alias, "type")
    return s.Other(named.start, named.end, named.arguments or ()) if isinstance(named, s.Name) else None


def _parameters(binder: Binder, declaration: Tree) -> s.Node | None:
    holder = declaration.child_by_field_name("declarator") or declaration
    listed = holder.child_by_field_name("parameters")
    return listed and s.Block(*binder.span(listed), declarators.parameters(binder, listed))


def _template_parameters(binder: Binder, declaration: Tree) -> s.Node | None:
    """They are bound by name in an environment, so they stay out of the scopes."""
    listed, declared = declaration.child_by_field_name("parameters"), list[s.Node]()
    for node in listed.named_children if listed else ():
        with binder.scope():
            declared += () if node.is_error else (declarators.parameter(binder, node),)
    return listed and s.Block(*binder.span(listed), tuple(declared))


BODY = Form("void f()", "", _body)
STATEMENTS = Form("void f(){", "}", _body)
EXPRESSION = Form("void f(){return ", ";}", _expression)
TYPE = Form("using t = ", ";", lambda binder, alias: None if alias.has_error else binder.optional(alias, "type"))
# These give an `Other` and a `Block`, whose parts are the items.
TEMPLATE_ARGUMENTS = Form("using t = t<", " >;", _arguments)
PARAMETERS = Form("void f(", ");", _parameters)
TEMPLATE_PARAMETERS = Form("template<", " > void f();", _template_parameters)
