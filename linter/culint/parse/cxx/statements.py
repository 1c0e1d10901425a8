"""Lowering statements."""

import re
from collections.abc import Iterable

from culint.parse import syntax as s
from culint.parse.cxx import mentions
from culint.parse.cxx.binder import Binder, FirstCopy, Lowering, Tree
from culint.parse.cxx.declarators import one_declaration
from culint.parse.cxx.expressions import last_child
from culint.parse.markers import ARM, FIRST_COPY, LATER_COPY

_CONTROL_WORDS = re.compile(r"\b(?:if|else|return|switch|case|throw|for|while|__culint\w+)\b")
_MARKED = re.compile(rf"[({{] ({ARM}|{FIRST_COPY}|{LATER_COPY}) \( (\d+) ")


def _statements(binder: Binder, nodes: Iterable[Tree]) -> tuple[s.Node, ...]:
    statements: list[s.Node] = []
    for node in nodes:
        kind = node.type
        if kind == "case_statement":
            label = node.child_by_field_name("value")
            statements.append(s.Case(*binder.span(label or node.children[0]), label and binder.lower(label)))
            statements += _statements(binder, node.named_children[label is not None :])
        elif kind == "function_definition" and (body := node.child_by_field_name("body")):  # an unseen loop macro
            statements.append(s.Loop(*binder.span(node), binder.nothing(node), binder.lower(body), None, False))
        elif kind != "expression_statement" or node.named_child_count:
            lowered = binder.lower(node)
            is_alone = type(lowered) is s.Block and len(lowered.statements) == 1
            statements += lowered.statements if is_alone and type(lowered) is s.Block else (lowered,)
    return tuple(statements)


def _block(binder: Binder, node: Tree) -> s.Node:
    if marked := _MARKED.match(binder.source, node.start_byte):
        return (_first_copy if marked[1] == FIRST_COPY else _later_copy)(binder, node, int(marked[2]))
    with binder.scope():
        return s.Block(*binder.span(node), _statements(binder, node.named_children))


def _first_copy(binder: Binder, node: Tree, number: int) -> s.Node:
    names, writes = binder.mentions.names.entries, binder.mentions.writes.entries
    before = len(names), len(writes), len(binder.jumps)
    with binder.scope(is_deeper=True):
        body = s.Block(*binder.span(node), _statements(binder, node.named_children[1:]))
    binder.copies[number] = FirstCopy(
        body,
        binder.depth + 1,
        {each for _, each in names[before[0] :] if isinstance(each, str) or each.depth <= binder.depth},
        {local for _, local in writes[before[1] :] if local.depth <= binder.depth},
        {keyword for _, keyword in binder.jumps[before[2] :]},
    )
    return s.Shared(*binder.span(node), body, binder.depth + 1, {})


def _later_copy(binder: Binder, node: Tree, number: int) -> s.Node:
    first, (start, end) = binder.copies.get(number), binder.span(node)
    if first is None:
        return binder.unparsed(node)
    outer = (each for each in first.names if isinstance(each, s.Local))
    rebound = {local: here for local in outer if (here := binder.find(local.name) or local) is not local}
    for each in first.names:
        binder.mention(start, each if isinstance(each, str) else rebound.get(each, each))
    binder.mentions.writes.entries += ((start, rebound.get(local, local)) for local in first.writes)
    for keyword in first.jumps:
        binder.jump(start, keyword)
    return s.Shared(start, end, first.body, first.depth, rebound)


def _condition(binder: Binder, node: Tree) -> s.Node:
    if node.has_error and any(child.is_error for child in node.named_children):
        return binder.unparsed(node)
    initializer, value = binder.optional(node, "initializer"), binder.field(node, "value")
    return value if initializer is None else s.Binary(initializer.start, value.end, ",", initializer, value)


def _if(binder: Binder, node: Tree) -> s.Node:
    clause = node.child_by_field_name("condition")
    if clause and (marked := _MARKED.match(binder.source, clause.start_byte)):
        return _directive(binder, node, int(marked[2]))
    with binder.scope():
        condition, then = binder.field(node, "condition"), binder.field(node, "consequence")
        is_constexpr = node.children[1].type == "constexpr"
        return s.If(*binder.span(node), condition, then, binder.optional(node, "alternative"), is_constexpr)


def _directive(binder: Binder, node: Tree, arm: int) -> s.Node:
    """Its arms are no scopes."""
    span, outer, (true, false) = binder.span(node), binder.where, binder.context.arm_truth(arm)
    body, alternative = node.child_by_field_name("consequence"), node.child_by_field_name("alternative")
    binder.mention(span[0], mentions.DIRECTIVE)
    binder.where = outer & true
    then = s.Block(*binder.span(body or node), _statements(binder, body.named_children if body else ()))
    binder.where = outer & false
    otherwise = alternative and binder.lower(alternative)
    binder.where = outer
    return s.Directive(*span, arm, true, false, then, otherwise)


def _labels(node: s.Node | None) -> list[s.Node]:
    if isinstance(node, s.Case):
        return [node.label] if node.label else []
    if isinstance(node, s.Directive):
        return _labels(node.then) + _labels(node.otherwise)
    return [label for part in node.statements for label in _labels(part)] if isinstance(node, s.Block) else []


def _switch(binder: Binder, node: Tree) -> s.Node:
    span = binder.span(node)
    with binder.scope(span[0], "break"):
        subject, body = binder.field(node, "condition"), binder.field(node, "body")
    return s.Switch(*span, subject, body, tuple(_labels(body)))


def _loop(binder: Binder, node: Tree) -> s.Node:
    span, jumps = binder.span(node), len(binder.jumps)
    with binder.scope(span[0], "break", "continue"):
        start = binder.optional(node, "initializer")
        if node.type == "for_range_loop":
            listed = binder.field(node, "right")
            each = one_declaration(binder, node, "element")
            each.value = s.Index(listed.start, listed.end, listed, binder.nothing(node))
            loop: s.Node = s.RangeLoop(*span, each, listed, binder.field(node, "body"))
        else:
            condition, step = binder.optional(node, "condition"), binder.optional(node, "update")
            loop = s.Loop(*span, condition, binder.field(node, "body"), step, node.type == "do_statement")
            is_wrapper = loop.runs_once_first and isinstance(condition, s.Number) and not condition.value
            if is_wrapper and not any(keyword in ("break", "continue") for _, keyword in binder.jumps[jumps:]):
                loop = loop.body  # a macro's `do { ... } while (0)`
    return loop if start is None else s.Block(*span, (start, loop))


def _try(binder: Binder, node: Tree) -> s.Node:
    body = binder.field(node, "body")
    handlers = (binder.field(child, "body") for child in node.named_children if child.type == "catch_clause")
    return s.Try(*binder.span(node), body, tuple(handlers))


def _return(binder: Binder, node: Tree) -> s.Node:
    binder.jump(binder.span(node)[0], "return")
    return s.Return(*binder.span(node), last_child(binder, node) if node.named_child_count else None)


def _jump(binder: Binder, node: Tree) -> s.Node:
    jump = s.Jump(*binder.span(node), node.type.partition("_")[0])
    binder.jump(jump.start, jump.keyword)
    return jump


def _static_assert(binder: Binder, node: Tree) -> s.Node:
    binder.mention(binder.span(node)[0], mentions.STATIC_ASSERT)
    return s.StaticAssert(*binder.span(node), binder.field(node, "condition"))


def _error(binder: Binder, node: Tree) -> s.Node:
    text = binder.text(node)
    return binder.unparsed(node) if "(" in text or _CONTROL_WORDS.search(text) else binder.nothing(node)


LOWERINGS: dict[str, Lowering] = {
    "compound_statement": _block,
    "case_statement": lambda binder, node: s.Block(*binder.span(node), _statements(binder, [node])),
    "condition_clause": _condition,
    "if_statement": _if,
    "switch_statement": _switch,
    **dict.fromkeys(("for_statement", "for_range_loop", "while_statement", "do_statement"), _loop),
    "try_statement": _try,
    "return_statement": _return,
    **dict.fromkeys(("break_statement", "continue_statement", "goto_statement", "throw_statement"), _jump),
    **dict.fromkeys(("expression_statement", "else_clause", "init_statement"), last_child),
    **dict.fromkeys(("labeled_statement", "attributed_statement"), last_child),
    "static_assert_declaration": _static_assert,
    "ERROR": _error,
}
