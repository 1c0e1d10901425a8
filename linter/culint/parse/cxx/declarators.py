"""Lowering names, types and declarations."""

from culint.parse import syntax as s
from culint.parse.cxx.binder import Binder, Lowering, Tree
from culint.parse.cxx.plain import CALL_OPERATOR, DECLTYPE, SHARED_STORAGE
from culint.parse.lexical import WORD

_NAMES = frozenset(("identifier", "field_identifier", "type_identifier", "namespace_identifier", "primitive_type"))
_QUALIFIERS = ("type_qualifier", "storage_class_specifier")
_RESPELLED = {CALL_OPERATOR: "operator()", DECLTYPE: "decltype", SHARED_STORAGE: "__shared__"}
_TYPEDEF, _CONSTEXPR = frozenset(("typedef",)), frozenset(("constexpr",))


def name(binder: Binder, node: Tree, is_member: bool = False) -> s.Name:
    """`is_member` if it follows `.` or `::`, where no local is meant."""
    kind, (start, end) = node.type, binder.span(node)
    if kind in _NAMES:
        word = binder.text(node)
        word = _RESPELLED.get(word, word)
        local = None if is_member else binder.find(word)
        binder.mention(start, local or word)
        return s.Name(start, end, word, None, None, local)
    if kind.startswith("template_") and (named := node.child_by_field_name("name")):
        result = name(binder, named, is_member)
        if result.local and _is_variable(result.local) and (listed := node.child_by_field_name("arguments")):
            binder.corrections[listed.start_byte] = "<="  # `a < b || c > (d)`
        result.arguments, result.end = binder.listed(node, "arguments"), end
        return result
    if kind in ("qualified_identifier", "nested_namespace_specifier") and node.named_child_count:
        return _qualified(binder, node, is_member)
    if kind in ("dependent_name", "dependent_type") and node.named_child_count:
        return name(binder, node.named_children[-1], is_member)
    word = binder.text(node).replace(" ", "") if kind in ("operator_name", "destructor_name", "this") else ""
    binder.mention(start, word)
    return s.Name(start, end, word)


def _qualified(binder: Binder, node: Tree, is_member: bool) -> s.Name:
    start, parts = binder.span(node)[0], node.named_children
    result = s.Name(start, start, "") if len(parts) == 1 and binder.text(node).startswith("::") else None
    for part in parts:
        inner = outermost = name(binder, part, is_member or result is not None)
        while outermost.scope:
            outermost = outermost.scope
        outermost.scope, result = result, inner
    assert result is not None
    result.start = start
    return result


def _is_variable(local: s.Local) -> bool:
    return bool(local.declarations) and "typedef" not in local.declarations[0].qualifiers


def _sized(binder: Binder, node: Tree) -> s.Node:
    words = binder.text(node).split()
    size = "long " * words.count("long") + "short " * ("short" in words)
    base = next((word for word in ("char", "double", "__int128") if word in words), "" if size else "int")
    sign = "unsigned " if "unsigned" in words else "signed " if base == "char" else ""
    return s.Name(*binder.span(node), (sign + size + base).strip())


def _specified(binder: Binder, node: Tree) -> tuple[s.Node, frozenset[str], s.Node | None]:
    """The type before the declarators, the qualifiers that are no part of it, and the alignment."""
    type_, words, alignment = binder.field(node, "type"), [], None
    for child in node.children:
        if child.type in _QUALIFIERS:
            word = binder.text(child)
            if word.startswith("alignas") and (inner := child.named_children[0].named_children):
                alignment = binder.lower(inner[0])
            else:
                words.append(_RESPELLED.get(word, word))
    if "const" in words:
        type_ = s.ConstOf(type_.start, type_.end, type_)
    return type_, frozenset(words), alignment


def _declared(binder: Binder, type_: s.Node, declarator: "Tree | None") -> tuple[s.Node, list[Tree], bool]:
    """The whole type, the names that are declared, and whether that is a pack."""
    is_pack = False
    while declarator is not None:
        kind, span = declarator.type, binder.span(declarator)
        if kind in _NAMES or kind == "qualified_identifier":
            return type_, [declarator], is_pack
        if kind == "structured_binding_declarator":
            return type_, declarator.named_children, is_pack
        inner = declarator.child_by_field_name("declarator")
        if kind.endswith("pointer_declarator"):
            type_ = s.PointerTo(*span, type_)
        elif kind.endswith("array_declarator"):
            type_ = s.ArrayOf(*span, type_, binder.optional(declarator, "size"))
        elif kind.endswith("function_declarator"):
            # As a template's argument, `f(N)` may be a type or a call: only lookup can tell.
            with binder.scope():
                taken = parameters(binder, declarator.child_by_field_name("parameters"))
            type_ = s.Call(type_.start, span[1], type_, tuple(each.type for each in taken if each.type))
        else:
            type_ = s.ReferenceTo(*span, type_) if kind.endswith("reference_declarator") else type_
            is_pack |= kind == "variadic_declarator"
            inner = inner or next(iter(declarator.named_children[: 1 if kind[0] == "a" else None][-1:]), None)
        declarator = inner
    return type_, [], is_pack


def type_descriptor(binder: Binder, node: Tree) -> s.Node:
    if node.child_count == 1:
        return binder.lower(node.children[0])
    return _declared(binder, _specified(binder, node)[0], node.child_by_field_name("declarator"))[0]


def declare(
    binder: Binder, span: tuple[int, int], names: list[str], type_: s.Node | None, qualifiers: frozenset[str]
) -> s.Declaration:
    locals_ = tuple([binder.declare(each) for each in names or [""]])
    declaration = s.Declaration(*span, locals_, type_, None, qualifiers, binder.where)
    for local in locals_:
        local.declarations.append(declaration)
        binder.mentions.writes.entries.append((span[0], local))
    return declaration


def one_declaration(binder: Binder, node: Tree, extra: str) -> s.Declaration:
    """A parameter, or the variable of a range-based loop."""
    type_, qualifiers, _ = _specified(binder, node)
    declarator = node.child_by_field_name("declarator")
    type_, names, is_pack = _declared(binder, type_, declarator)
    qualifiers |= {extra, "pack"} if is_pack or node.type.startswith("variadic") else {extra}
    span = binder.span(node)[0], binder.span(declarator or node)[1]
    return declare(binder, span, [*map(binder.text, names)], type_, qualifiers)


def parameter(binder: Binder, node: Tree) -> s.Declaration:
    if "type_parameter" in node.type or node.type == "template_template_parameter_declaration":
        own = node.named_children[-1] if node.type.startswith("template") else node
        qualifiers = frozenset(("typedef", "parameter", *("pack",) * ("variadic" in own.type)))
        words, default = WORD.findall(binder.text(own).partition("=")[0])[1:2], binder.optional(own, "default_type")
        declared = declare(binder, binder.span(node), words, None, qualifiers)
    else:
        default = binder.optional(node, "default_value")
        declared = one_declaration(binder, node, "parameter")
    declared.value = default
    return declared


def parameters(binder: Binder, listed: "Tree | None") -> tuple[s.Declaration, ...]:
    nodes = listed.named_children if listed else ()
    declared = [parameter(binder, node) for node in nodes if not node.is_error and binder.text(node) != "void"]
    if listed and any(child.type == "..." for child in listed.children):
        declared.append(declare(binder, binder.span(listed), [], None, frozenset(("parameter", "pack"))))
    return tuple(declared)


def _declaration(binder: Binder, node: Tree) -> s.Node:
    if any(child.is_error for child in node.named_children):
        return binder.unparsed(node)
    base, qualifiers, alignment = _specified(binder, node)
    qualifiers |= _TYPEDEF if node.type == "type_definition" else set()
    start = binder.span(node)[0]
    declared: list[s.Node] = [base] if isinstance(base, s.Block) else []
    for declarator in node.children_by_field_name("declarator"):
        holder = declarator if declarator.type == "init_declarator" else node
        named = declarator.child_by_field_name("declarator") if holder is declarator else declarator
        if node.type == "declaration" and named is declarator and _is_construction(binder, declarator):
            continue
        type_, names, _ = _declared(binder, base, named)
        if isinstance(type_, s.Call) and "typedef" not in qualifiers:
            continue  # a function's prototype
        end = binder.span(declarator if node.child_by_field_name("value") is None else node)[1]
        declaration = declare(binder, (start, end), [*map(binder.text, names)], type_, qualifiers)
        declaration.value = binder.optional(holder, "value") or binder.optional(holder, "default_value")
        declaration.alignment, start = alignment, end
        if declaration.value and isinstance(type_, s.ReferenceTo) and "const" not in qualifiers:
            binder.write(declaration.value)
        declared.append(declaration)
    return declared[0] if len(declared) == 1 else s.Block(*binder.span(node), tuple(declared))


def _is_construction(binder: Binder, declarator: Tree) -> bool:
    """`Type object(a, b);` is read as the declaration of a function, so it is read again with braces."""
    named, listed = declarator.child_by_field_name("declarator"), declarator.child_by_field_name("parameters")
    if declarator.type != "function_declarator" or not (named and named.type == "identifier"):
        return False
    if not (listed and listed.named_child_count):
        return False
    types = (child.child_by_field_name("type") for child in listed.named_children)
    if any(each and each.type in ("primitive_type", "sized_type_specifier") for each in types):
        return False
    binder.corrections |= {listed.start_byte: "{", listed.end_byte - 1: "}"}
    return True


def _alias(binder: Binder, node: Tree) -> s.Node:
    named, *rest = node.named_children
    if not rest:
        return binder.nothing(node)
    target = name(binder, rest[-1]) if node.type.startswith("namespace") else binder.lower(rest[-1])
    return declare(binder, binder.span(node), [binder.text(named)], target, _TYPEDEF)


def _using(binder: Binder, node: Tree) -> s.Node:
    if not node.named_child_count:
        return binder.nothing(node)
    used = name(binder, node.named_children[-1])
    if node.children[1].type == "namespace":
        binder.usings.append(used)
        return binder.nothing(node)
    return declare(binder, binder.span(node), [used.name], used, _TYPEDEF)


def _record(binder: Binder, node: Tree) -> s.Node:
    named, body = node.child_by_field_name("name"), node.child_by_field_name("body")
    if body is None:
        return binder.field(node, "name")
    with binder.scope():
        members = binder.each(child for child in body.named_children if child.type == "field_declaration")
    parts = [part for each in members for part in (each.statements if isinstance(each, s.Block) else (each,))]
    fields = tuple(each for each in parts if isinstance(each, s.Declaration))
    # Bases, bit fields and attributes would change its layout.
    is_plain = node.named_child_count == 1 + bool(named) and len(fields) == len(parts) and _has_plain_fields(body)
    record = (
        s.RecordOf(*binder.span(node), node.type == "union_specifier", fields) if is_plain else binder.nothing(node)
    )
    if named:
        declare(binder, binder.span(node), [binder.text(named)], record, _TYPEDEF)
    return record


def _has_plain_fields(body: Tree) -> bool:
    return all(
        member.child_by_field_name("declarator") and member.named_children[-1].type != "bitfield_clause"
        for member in body.named_children
        if member.type == "field_declaration"
    )


def _enum(binder: Binder, node: Tree) -> s.Node:
    """Its enumerators become constants, each one more than the last."""
    named, body = node.child_by_field_name("name"), node.child_by_field_name("body")
    if body is None:
        return binder.field(node, "name")
    start, end = binder.span(node)
    integer, declared = s.Name(start, start, "int"), list[s.Declaration]()
    if named:
        declare(binder, (start, start), [binder.text(named)], integer, _TYPEDEF)
    for each in body.named_children:
        span = binder.span(each)
        last = s.Name(*span, declared[-1].name, None, None, declared[-1].locals[0]) if declared else s.Number(*span, -1)
        value = binder.optional(each, "value") or s.Binary(*span, "+", last, s.Number(*span, 1))
        declared.append(declare(binder, span, WORD.findall(binder.text(each))[:1], integer, _CONSTEXPR))
        declared[-1].value = value
    return s.Block(start, end, tuple(declared))


LOWERINGS: dict[str, Lowering] = {
    **dict.fromkeys(_NAMES, name),
    **dict.fromkeys(("template_function", "template_type", "template_method", "qualified_identifier"), name),
    **dict.fromkeys(("dependent_name", "dependent_type", "operator_name", "destructor_name", "this"), name),
    "sized_type_specifier": _sized,
    "placeholder_type_specifier": lambda binder, node: s.Name(*binder.span(node), "auto"),
    "type_descriptor": type_descriptor,
    **dict.fromkeys(("declaration", "field_declaration", "type_definition"), _declaration),
    **dict.fromkeys(("alias_declaration", "namespace_alias_definition"), _alias),
    "using_declaration": _using,
    **dict.fromkeys(("struct_specifier", "class_specifier", "union_specifier"), _record),
    "enum_specifier": _enum,
}
