"""Lowering expressions."""

import re

from culint.parse import syntax as s
from culint.parse.cxx import mentions, plain
from culint.parse.cxx.binder import Binder, Lowering, Tree
from culint.parse.cxx.declarators import name, parameters
from culint.parse.literals import SPELLED_OPERATORS, character_value, integer_value, real_value, unescaped

_CASTS = frozenset(("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"))
_STRING_CONTENTS = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)


def last_child(binder: Binder, node: Tree) -> s.Node:
    children = node.named_children
    if node.has_error and any(child.is_error for child in children):
        return binder.unparsed(node)
    return binder.lower(children[-1]) if children else binder.nothing(node)


def _operator(binder: Binder, node: Tree) -> str:
    operator = node.child_by_field_name("operator")
    if operator is None:
        return ""
    return "<" if operator.start_byte in binder.corrected else SPELLED_OPERATORS.get(operator.type, operator.type)


def _number(binder: Binder, node: Tree) -> s.Node:
    text = binder.text(node).replace(" ", "").lower()
    if (value := integer_value(text)) is not None:
        suffix = text[len(text.rstrip("ulz")) :]
        size = "long long" if "ll" in suffix else "long" if "l" in suffix or abs(value) >> 32 else "int"
        return s.Number(*binder.span(node), int(value), "unsigned " * ("u" in suffix) + size)
    real = real_value(text)
    if real is None:
        return binder.nothing(node)
    return s.Real(*binder.span(node), real, "float" if text.endswith("f") else "double")


def _character(binder: Binder, node: Tree) -> s.Node:
    value = character_value(binder.text(node))
    return binder.nothing(node) if value is None else s.Number(*binder.span(node), value, "char")


def _text(binder: Binder, node: Tree) -> s.Node:
    return s.Text(*binder.span(node), unescaped("".join(_STRING_CONTENTS.findall(binder.text(node)))))


def _binary(binder: Binder, node: Tree) -> s.Node:
    operator = _operator(binder, node) or ","
    right = node.child_by_field_name("right") if operator[0] == ">" else None
    if right and binder.text(right).lstrip("( ").startswith(plain.LAUNCH):
        return binder.unparsed(node)  # Among too many nested template arguments, the grammar takes a `<` for "less".
    return s.Binary(*binder.span(node), operator, binder.field(node, "left"), binder.field(node, "right"))


def _unary(binder: Binder, node: Tree) -> s.Node:
    result = s.Unary(*binder.span(node), _operator(binder, node), binder.field(node, "argument"))
    if result.operator == "&":
        binder.write(result.operand)
    return result


def _choice(binder: Binder, node: Tree) -> s.Node:
    condition = binder.field(node, "condition")
    if_true = binder.optional(node, "consequence") or condition
    return s.Choice(*binder.span(node), condition, if_true, binder.field(node, "alternative"))


def _assignment(binder: Binder, node: Tree) -> s.Node:
    span, operator = binder.span(node), _operator(binder, node)
    if node.type == "update_expression":
        result = s.Assign(*span, operator[:1] + "=", binder.field(node, "argument"), s.Number(*span, 1))
    else:
        result = s.Assign(*span, operator, binder.field(node, "left"), binder.field(node, "right"))
    binder.write(result.target)
    return result


def _call(binder: Binder, node: Tree) -> s.Node:
    span, callee, arguments = binder.span(node), binder.field(node, "function"), binder.listed(node, "arguments")
    if isinstance(callee, s.Name) and arguments:
        if callee.name in _CASTS and callee.arguments:
            return s.Cast(*span, callee.arguments[0], arguments[0])
        if callee.name == plain.ASM and isinstance(index := arguments[0], s.Number):
            return _assembly(binder, span, index.value, arguments[1:])
    if isinstance(callee, s.Call) and callee.arguments and getattr(callee.arguments[0], "name", "") == plain.LAUNCH:
        binder.mention(span[0], mentions.LAUNCH)
        return s.Launch(*span, callee.callee, callee.arguments[1:], arguments)
    binder.mention(span[0], mentions.CALL)
    for passed in (*arguments, callee.owner) if isinstance(callee, s.Member) else arguments:
        if isinstance(passed, s.Name | s.Member | s.Index):
            binder.write(passed)
    return s.Call(*span, callee, arguments)


def _assembly(binder: Binder, span: tuple[int, int], index: int, operands: tuple[s.Node, ...]) -> s.Node:
    if index >= len(binder.context.asm_statements):
        return s.Other(*span, operands)
    binder.mention(span[0], mentions.ASSEMBLY)
    assembly = s.Assembly(*span, binder.context.asm_statements[index], operands)
    for output in assembly.outputs:
        binder.write(output)
    return assembly


def _cast(binder: Binder, node: Tree) -> s.Node:
    span, type_, value = binder.span(node), binder.field(node, "type"), binder.field(node, "value")
    descriptor = node.child_by_field_name("type")
    # `(cc) * 10` and `(cc) - 1`, which macros make all the time, are read as casts.
    if isinstance(value, s.Unary) and value.operator in ("*", "-", "+", "&") and isinstance(type_, s.Name):
        is_variable = type_.local is not None and "typedef" not in type_.local.declarations[0].qualifiers
        is_word = descriptor is not None and descriptor.named_children[0].type == "type_identifier"
        if is_variable or (is_word and not type_.local and value.operator != "&" and not _is_place(value.operand)):
            return s.Binary(*span, value.operator, type_, value.operand)
    return s.Cast(*span, type_, value)


def _is_place(node: s.Node) -> bool:
    return isinstance(node, s.Name) and node.local is not None and type(node.local.declarations[0].type) is s.PointerTo


def _member(binder: Binder, node: Tree) -> s.Node:
    field = node.child_by_field_name("field")
    if field is None:
        return binder.unparsed(node)
    owner = binder.field(node, "argument")
    return s.Member(*binder.span(node), owner, name(binder, field, is_member=True), _operator(binder, node) == "->")


def _braces(binder: Binder, node: Tree) -> s.Node:
    if node.type == "compound_literal_expression":
        return s.Braces(*binder.span(node), binder.optional(node, "type"), binder.listed(node, "value"))
    return s.Braces(*binder.span(node), None, binder.each(node.named_children))


def _designated(binder: Binder, node: Tree) -> s.Node:
    return s.Designated(
        *binder.span(node), binder.text(node.named_children[0]).strip(". "), binder.field(node, "value")
    )


def _measure(binder: Binder, node: Tree) -> s.Node:
    operator = node.children[0].type.strip("_").lower() + "..." * (node.children[1].type == "...")
    return s.Measure(*binder.span(node), operator, last_child(binder, node))


def _fold(binder: Binder, node: Tree) -> s.Node:
    return s.Fold(*binder.span(node), _operator(binder, node), binder.each(node.named_children))


def _lambda(binder: Binder, node: Tree) -> s.Node:
    span, body, declarator = binder.span(node), node.child_by_field_name("body"), node.child_by_field_name("declarator")
    if body is None:
        return binder.unparsed(node)
    with binder.scope(span[0], "return", "break", "continue", is_deeper=True):
        parameters(binder, node.child_by_field_name("template_parameters"))
        taken = parameters(binder, declarator.child_by_field_name("parameters") if declarator else None)
        last = declarator.named_children[-1] if declarator and declarator.named_child_count else None
        result = last_child(binder, last) if last and last.type == "trailing_return_type" else None
        return s.Function(*span, taken, binder.lower(body), binder.depth, result)


def _constant(value: int, type_: str) -> Lowering:
    return lambda binder, node: s.Number(*binder.span(node), value, type_)


LOWERINGS: dict[str, Lowering] = {
    "number_literal": _number,
    "char_literal": _character,
    "true": _constant(1, "bool"),
    "false": _constant(0, "bool"),
    "null": _constant(0, "nullptr_t"),
    **dict.fromkeys(("string_literal", "concatenated_string", "raw_string_literal"), _text),
    **dict.fromkeys(("unary_expression", "pointer_expression"), _unary),
    **dict.fromkeys(("binary_expression", "comma_expression"), _binary),
    "conditional_expression": _choice,
    **dict.fromkeys(("assignment_expression", "update_expression"), _assignment),
    "call_expression": _call,
    "cast_expression": _cast,
    "field_expression": _member,
    "subscript_expression": lambda b, n: s.Index(*b.span(n), b.field(n, "argument"), b.field(n, "indices")),
    "parameter_pack_expansion": lambda b, n: s.Unary(*b.span(n), "...", b.field(n, "pattern")),
    "new_expression": lambda b, n: s.New(*b.span(n), b.field(n, "type"), b.listed(n, "arguments")),
    **dict.fromkeys(("initializer_list", "argument_list", "compound_literal_expression"), _braces),
    "initializer_pair": _designated,
    **dict.fromkeys(("sizeof_expression", "alignof_expression"), _measure),
    "fold_expression": _fold,
    "lambda_expression": _lambda,
    **dict.fromkeys(("parenthesized_expression", "subscript_argument_list"), last_child),
}
