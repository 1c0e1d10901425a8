"""The second depth of reading: tree-sitter's parse of one body or expression, reduced to `syntax`."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from culint.parse import syntax as s
from culint.parse.literals import SPELLED_OPERATORS, character_value, integer_value
from culint.parse.plain_cxx import CALL_OPERATOR

if TYPE_CHECKING:
    import tree_sitter

Tree: TypeAlias = "tree_sitter.Node"

# What stands before a body or an expression to make it a translation unit. Offsets in the result count it.
_BEFORE_BODY = "void f()"
_BEFORE_EXPRESSION = "void f(){return "
BODY_OFFSET, EXPRESSION_OFFSET = len(_BEFORE_BODY), len(_BEFORE_EXPRESSION)

_CASTS = frozenset(("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"))
_NAMES = frozenset(("identifier", "field_identifier", "type_identifier", "namespace_identifier", "primitive_type"))
_QUALIFIERS = ("type_qualifier", "storage_class_specifier")
_CONTROL_WORDS = re.compile(r"\b(?:if|else|return|switch|case|throw|for|while|__culint\w+)\b")


@cache
def _parser() -> "tree_sitter.Parser":
    from culint.parse.grammars import parser_of

    return parser_of("tree_sitter_cpp")


def _parse(text: str) -> Tree:
    return _parser().parse(text.encode("latin-1", "replace")).root_node


def parse_body(text: str) -> s.Block:
    """Parse `{ statements }`."""
    root = _parse(_BEFORE_BODY + text)
    body = root.named_children[0].child_by_field_name("body") if root.named_child_count == 1 else None
    if body is None:
        return s.Block(0, 0, (s.Unparsed(BODY_OFFSET, BODY_OFFSET + len(text), text),))
    return _block(body)


def parse_expression(text: str) -> s.Node | None:
    """None if the text is not one expression."""
    root = _parse(f"{_BEFORE_EXPRESSION}{text};}}")
    body = None if root.has_error else root.named_children[0].child_by_field_name("body")
    if body is None or body.named_child_count != 1 or not body.named_children[0].named_child_count:
        return None
    return _lower(body.named_children[0].named_children[0])


def parse_parameters(text: str, of_template: bool) -> s.Parameters:
    """Parse the text between a function's round brackets, or a template's angle brackets."""
    declaration = _parse(f"template<{text}> void f();" if of_template else f"void f({text});").named_children[0]
    holder = declaration if of_template else declaration.child_by_field_name("declarator")
    return _parameters(holder.child_by_field_name("parameters") if holder else None)


def _text(node: Tree) -> str:
    return (node.text or b"").decode("latin-1")


def _lower(node: Tree) -> s.Node:
    kind = node.type
    if kind in _NAMES:
        name = _text(node)
        return s.Name(node.start_byte, node.end_byte, "operator()" if name == CALL_OPERATOR else name)
    return _LOWERINGS.get(kind, _other)(node)


def _all(nodes: Iterable[Tree]) -> tuple[s.Node, ...]:
    return tuple(map(_lower, nodes))


def _optional(node: Tree, field: str) -> s.Node | None:
    child = node.child_by_field_name(field)
    return None if child is None else _lower(child)


def _field(node: Tree, field: str) -> s.Node:
    return _optional(node, field) or _nothing(node)


def _span(node: Tree) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _nothing(node: Tree) -> s.Node:
    return s.Other(*_span(node))


def _other(node: Tree) -> s.Node:
    return s.Other(*_span(node), _all(node.named_children))


def _last_child(node: Tree) -> s.Node:
    children = node.named_children
    if any(child.is_error for child in children):
        return s.Unparsed(*_span(node), _text(node))
    return _lower(children[-1]) if children else _nothing(node)


def _operator(node: Tree) -> str:
    operator = node.child_by_field_name("operator")
    spelling = operator.type if operator else ""
    return SPELLED_OPERATORS.get(spelling, spelling)


def _literal(read: Callable[[str], int | None]) -> Callable[[Tree], s.Node]:
    return lambda node: _nothing(node) if (value := read(_text(node))) is None else s.Number(*_span(node), value)


def _as_name(node: s.Node | None, fallback: Tree) -> s.Name:
    return node if isinstance(node, s.Name) else s.Name(*_span(fallback), "")


def _template_name(node: Tree) -> s.Node:
    arguments = node.child_by_field_name("arguments")
    name = _as_name(_optional(node, "name"), node).name
    return s.Name(*_span(node), name, None, _all(arguments.named_children) if arguments else ())


def _decltype(node: Tree) -> s.Node:
    """Only as a scope is it of use: `decltype(tag)::value`."""
    is_scope = node.next_sibling is not None and node.next_sibling.type == "::"
    return s.Name(*_span(node), "decltype", None, _all(node.named_children)) if is_scope else _nothing(node)


def _size_of(node: Tree) -> s.Node:
    operand = re.fullmatch(r"sizeof \( (\w+) \)", _text(node))
    return s.SizeOf(*_span(node), (), operand and s.Name(*_span(node), operand[1]))


def _qualified_name(node: Tree) -> s.Node:
    scope, name = _optional(node, "scope"), _as_name(_optional(node, "name"), node)
    outermost = name
    while outermost.scope:
        outermost = outermost.scope
    outermost.scope = None if scope is None else _as_name(scope, node)
    name.start = node.start_byte
    return name


def _call(node: Tree) -> s.Node:
    callee, listed = _field(node, "function"), node.child_by_field_name("arguments")
    arguments = _all(listed.named_children) if listed else ()
    if isinstance(callee, s.Name) and callee.name in _CASTS and callee.arguments and arguments:
        return s.Cast(*_span(node), callee.arguments[0], arguments[0])
    return s.Call(*_span(node), callee, arguments)


def _cast(node: Tree) -> s.Node:
    type_, value = _field(node, "type"), _field(node, "value")
    # `(cc) * 10` and `(cc) - 1`, which macros make all the time, are read as casts.
    if isinstance(value, s.Unary) and value.operator in "*-+" and isinstance(type_, s.Name) and not type_.arguments:
        descriptor = node.child_by_field_name("type")
        if descriptor and descriptor.named_child_count == 1 and descriptor.named_children[0].type == "type_identifier":
            return s.Binary(*_span(node), value.operator, type_, value.operand)
    return s.Cast(*_span(node), type_, value)


def _update(node: Tree) -> s.Node:
    return s.Assign(*_span(node), _operator(node)[:1] + "=", _field(node, "argument"), s.Number(*_span(node), 1))


def _braces(node: Tree) -> s.Node:
    items = node.child_by_field_name("value") if node.type == "compound_literal_expression" else node
    return s.Braces(*_span(node), _optional(node, "type"), _all(items.named_children) if items else ())


def _lambda(node: Tree) -> s.Node:
    declarator, body = node.child_by_field_name("declarator"), node.child_by_field_name("body")
    parameters = _parameters(declarator.child_by_field_name("parameters") if declarator else None)
    return s.Lambda(*_span(node), parameters, _block(body)) if body else _nothing(node)


def _parameters(listed: "Tree | None") -> s.Parameters:
    declared = []
    for node in listed.named_children if listed else ():
        if "type_parameter" in node.type or node.type == "template_template_parameter_declaration":
            names = re.findall(r"\w+", _text(node).partition("=")[0])[-1:]
            default = _optional(node, "default_type")
            declared.append(s.Declare(*_span(node), tuple(names), None, default, is_pack="variadic" in node.type))
        elif not node.is_error and _text(node) != "void":
            declared.append(_declare(node, node.child_by_field_name("declarator"), _optional(node, "default_value")))
    return tuple(declared)


def _declare(declaration: Tree, declarator: "Tree | None", value: s.Node | None) -> s.Declare:
    result = s.Declare(*_span(declarator or declaration), ("",), _optional(declaration, "type"), value)
    result.qualifiers = tuple(_text(child) for child in declaration.children if child.type in _QUALIFIERS)
    while declarator is not None:
        kind = declarator.type
        if kind in _NAMES or kind == "structured_binding_declarator":
            result.names = tuple(map(_text, declarator.named_children or [declarator]))
            break
        if kind == "init_declarator":
            result.value = _optional(declarator, "value")
        elif kind == "array_declarator" and (bound := _optional(declarator, "size")):
            result.bounds = (bound, *result.bounds)
        elif kind == "function_declarator" and result.value is None and declaration.type == "declaration":
            # `Type object(a, b);` is read as the declaration of a function.
            arguments = _parameters(declarator.child_by_field_name("parameters"))
            result.value = s.Braces(*_span(declarator), None, tuple(a.type or _nothing(declarator) for a in arguments))
        result.is_reference |= kind.endswith("reference_declarator")
        result.is_pointer |= kind in ("pointer_declarator", "array_declarator")
        result.is_pack |= kind == "variadic_declarator"
        declarator = declarator.child_by_field_name("declarator") or next(iter(declarator.named_children[-1:]), None)
    return result


def _declaration(node: Tree) -> s.Node:
    declared = [_declare(node, child, _optional(node, "value")) for child in node.children_by_field_name("declarator")]
    return declared[0] if len(declared) == 1 else s.Other(*_span(node), tuple(declared))


def _alias(node: Tree) -> s.Node:
    name = _optional(node, "name") or _optional(node, "declarator")
    return s.Alias(*_span(node), _as_name(name, node).name, _field(node, "type"))


def _statements(nodes: Iterable[Tree]) -> tuple[s.Node, ...]:
    statements: list[s.Node] = []
    for node in nodes:
        if node.type == "case_statement":
            label = node.child_by_field_name("value")
            statements.append(s.Case(*_span(label or node), None if label is None else _lower(label)))
            statements += _statements(node.named_children[label is not None :])
        elif node.type == "function_definition" and (body := node.child_by_field_name("body")):
            statements.append(s.Loop(*_span(node), _nothing(node), _block(body), None, False))  # an unseen loop macro
        else:
            statements.append(_lower(node))
    return tuple(statements)


def _block(node: Tree) -> s.Block:
    return s.Block(*_span(node), _statements(node.named_children))


def _condition(node: Tree) -> s.Node:
    value, initializer = _field(node, "value"), _optional(node, "initializer")
    if any(child.is_error for child in node.named_children):
        return s.Unparsed(*_span(node), _text(node))
    return value if initializer is None else s.Binary(value.start, value.end, ",", initializer, value)


def _if(node: Tree) -> s.Node:
    is_constexpr = node.children[1].type == "constexpr"
    then, otherwise = _field(node, "consequence"), _optional(node, "alternative")
    return s.If(*_span(node), _field(node, "condition"), then, otherwise, is_constexpr)


def _labels(node: s.Node | None) -> list[s.Node]:
    if isinstance(node, s.Case):
        return [node.label] if node.label else []
    if isinstance(node, s.If):
        return _labels(node.then) + _labels(node.otherwise)
    return [label for part in node.statements for label in _labels(part)] if isinstance(node, s.Block) else []


def _switch(node: Tree) -> s.Node:
    body = _field(node, "body")
    return s.Switch(*_span(node), _field(node, "condition"), body, tuple(_labels(body)))


def _loop(node: Tree) -> s.Node:
    condition, start = _optional(node, "condition"), _optional(node, "initializer")
    if node.type == "for_range_loop":
        condition = _nothing(node)
        start = _declare(
            node, node.child_by_field_name("declarator"), s.Index(*_span(node), _field(node, "right"), condition)
        )
    loop = s.Loop(*_span(node), condition, _field(node, "body"), _optional(node, "update"), node.type == "do_statement")
    loop.each = start if node.type == "for_range_loop" and isinstance(start, s.Declare) else None
    return loop if start is None else s.Block(*_span(node), (start, loop))


def _try(node: Tree) -> s.Node:
    handlers = (_field(child, "body") for child in node.named_children if child.type == "catch_clause")
    return s.Try(*_span(node), _field(node, "body"), tuple(handlers))


def _error(node: Tree) -> s.Node:
    text = _text(node)
    return s.Unparsed(*_span(node), text) if "(" in text or _CONTROL_WORDS.search(text) else _nothing(node)


def _unary(node: Tree) -> s.Node:
    return s.Unary(*_span(node), _operator(node), _field(node, "argument"))


def _jump(node: Tree) -> s.Node:
    return s.Jump(*_span(node), node.type.partition("_")[0])


_LOWERINGS: dict[str, Callable[[Tree], s.Node]] = {
    "number_literal": _literal(integer_value),
    "char_literal": _literal(character_value),
    "true": lambda n: s.Number(*_span(n), 1),
    **dict.fromkeys(("false", "null"), lambda n: s.Number(*_span(n), 0)),
    **dict.fromkeys(
        ("string_literal", "concatenated_string", "raw_string_literal"), lambda n: s.Text(*_span(n), _text(n)[1:-1])
    ),
    **dict.fromkeys(
        ("this", "sized_type_specifier", "operator_name"), lambda n: s.Name(*_span(n), _text(n).replace(" ", ""))
    ),
    **dict.fromkeys(("template_function", "template_type", "template_method"), _template_name),
    "decltype": _decltype,
    "sizeof_expression": _size_of,
    "qualified_identifier": _qualified_name,
    "type_descriptor": lambda n: _field(n, "type"),
    "struct_specifier": lambda n: _field(n, "name"),
    **dict.fromkeys(("unary_expression", "pointer_expression"), _unary),
    "binary_expression": lambda n: s.Binary(*_span(n), _operator(n), _field(n, "left"), _field(n, "right")),
    "comma_expression": lambda n: s.Binary(*_span(n), ",", _field(n, "left"), _field(n, "right")),
    "conditional_expression": lambda n: s.Choice(
        *_span(n), _field(n, "condition"), _field(n, "consequence"), _field(n, "alternative")
    ),
    "assignment_expression": lambda n: s.Assign(*_span(n), _operator(n), _field(n, "left"), _field(n, "right")),
    "update_expression": _update,
    "call_expression": _call,
    "field_expression": lambda n: s.Member(*_span(n), _field(n, "argument"), _as_name(_optional(n, "field"), n)),
    "subscript_expression": lambda n: s.Index(*_span(n), _field(n, "argument"), _field(n, "indices")),
    "parameter_pack_expansion": lambda n: s.Unary(*_span(n), "...", _field(n, "pattern")),
    "cast_expression": _cast,
    **dict.fromkeys(("initializer_list", "argument_list", "compound_literal_expression"), _braces),
    "lambda_expression": _lambda,
    **dict.fromkeys(("alignof_expression", "static_assert_declaration"), _nothing),
    **dict.fromkeys(("using_declaration", "namespace_alias_definition", "attribute_declaration"), _nothing),
    **dict.fromkeys(("parenthesized_expression", "expression_statement", "else_clause", "init_statement"), _last_child),
    **dict.fromkeys(("dependent_name", "dependent_type", "subscript_argument_list", "initializer_pair"), _last_child),
    **dict.fromkeys(("labeled_statement", "attributed_statement"), _last_child),
    "declaration": _declaration,
    **dict.fromkeys(("alias_declaration", "type_definition"), _alias),
    "compound_statement": _block,
    "case_statement": lambda n: s.Block(*_span(n), _statements([n])),
    "condition_clause": _condition,
    "if_statement": _if,
    "switch_statement": _switch,
    **dict.fromkeys(("for_statement", "for_range_loop", "while_statement", "do_statement"), _loop),
    "try_statement": _try,
    "return_statement": lambda n: s.Return(*_span(n), _last_child(n) if n.named_child_count else None),
    **dict.fromkeys(("break_statement", "continue_statement", "goto_statement", "throw_statement"), _jump),
    "ERROR": _error,
}
