"""The local arrays of a file whose bounds are provably run-time values."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.arrays.names import Names, Scope, Variable, scope_in
from culint.checks.arrays.origins import Origin, Origins
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Label
from culint.parse import syntax as s
from culint.parse.lexical import occurrences
from culint.parse.tokens import spell
from culint.preprocess.unit import Unit
from culint.preprocess.variants import ARM
from culint.source.spans import Span
from culint.symbols.bodies import Code
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of

_MSVC_TEST = r"\bdefined\s*\(\s*(?:{0})\s*\)|\bdefined\s+(?:{0})\b|\b(?:{0})\b"
_ON_MSVC = {"_MSC_VER|_WIN32|_WIN64|WIN32|__STDC_NO_VLA__": "1930", "__GNUC__|__linux__": "0"}


class Vla(NamedTuple):
    name: str
    span: Span
    origin: Origin
    is_on_device: bool
    could_be_constant: bool  # its bound is a variable that starts as a number and never changes
    has_limit: bool  # its bound is the smaller of two values, or one of two constants


def vlas_in(unit: Unit) -> Iterator[Vla]:
    functions = functions_of(unit.project)
    around = (unit.outline.function_at(at) for at in unit.summary.array_bounds if _is_worth_parsing(unit, at))
    for function in dict.fromkeys(filter(None, around)):
        definition = functions.of(unit, function)
        found: dict[Span, Vla] = {}
        for code in definition.code() or []:
            for declared, scope in _arrays(code.tree, _scope_of(definition, code)):
                if vla := _judge(definition, code, declared, scope):
                    found.setdefault(vla.span, vla)
        yield from found.values()


def _is_worth_parsing(unit: Unit, at: int) -> bool:
    return unit.outline.code[at] == "[" and bool(possibly(unit.project.presence.at(unit, at)))


def _scope_of(definition: Definition, code: Code) -> Scope:
    unit, function = definition.unit, definition.function
    scope = scope_in(unit, function.owner, function.scope)
    if definition.class_name and not function.owner:
        classes = unit.project.shared(Names).classes(scope, definition.class_name)
        if len(classes) == 1:
            scope = scope_in(*classes[0], function.scope)._replace(unit=unit)
        else:
            scope = scope._replace(classes=None)
    declared = {name for each in definition.template_parameters for name in each.names}
    declared.update(re.findall(r"(\w+)\s*(?:[,=>]|$)", unit.outline.code[function.start : function.name_start]))
    scope = scope._replace(template_words=frozenset(_without_types(scope.template_words | declared)), code=code)
    parameters = {}
    for parameter in definition.parameters:
        name = parameter.names[0]
        if name:
            at = max(occurrences(name, unit.outline.code, function.name_start, function.parameters_end), default=None)
            span = definition.span if at is None else unit.span(at, at + len(name))
            parameters[name] = (Variable("parameter", name, parameter, scope._replace(code=None), span),)
    # A parameter that did not parse still hides members and globals.
    hidden = dict.fromkeys(re.findall(r"[\w*&>]\s*\b(\w+)\s*(?:[,=]|$)", function.parameters), ())
    return scope._replace(locals={**hidden, **parameters})


def _without_types(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if not re.fullmatch(r"u?int(?:\d+_t)?|size_t|long|unsigned|bool", word))


def _arrays(node: s.Node, scope: Scope) -> Iterator[tuple[s.Declare, Scope]]:
    found: list[tuple[s.Declare, Scope]] = []
    _walk(node, scope, found)
    return iter(found)


def _walk(node: s.Node, scope: Scope, found: list[tuple[s.Declare, Scope]]) -> Scope:
    """Collect the arrays under a node, and give the scope that follows it."""
    if isinstance(node, s.Declare):
        if node.bounds and not {"static", "extern", "constexpr"} & {*node.qualifiers}:
            found.append((node, scope))
        if node.value:
            _walk(node.value, scope, found)
        return _declaring(node, "local variable", scope)
    if isinstance(node, s.Alias | s.Unparsed):
        hidden = [node.name] if isinstance(node, s.Alias) else re.findall(r"\w\s+(\w+)\s*[={]", node.text)
        return scope._replace(locals={**scope.locals, **dict.fromkeys(hidden, ())})
    if isinstance(node, s.If) and _is_directive(node):
        return _after_directives(node, scope, found)
    inner = scope
    if isinstance(node, s.Lambda):
        for parameter in node.parameters:
            inner = _declaring(parameter, "parameter", inner)
        _walk(node.body, inner, found)
        return scope
    for field in node.__struct_fields__[2:]:
        value = getattr(node, field)
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, s.Node):
                inner = _walk(child, inner, found)
    return inner if isinstance(node, s.Other | s.Binary) else scope


def _is_directive(node: s.If) -> bool:
    test = node.condition
    return isinstance(test, s.Call) and isinstance(test.callee, s.Name) and test.callee.name == ARM


def _after_directives(chain: s.If, scope: Scope, found: list[tuple[s.Declare, Scope]]) -> Scope:
    """What the arms of an `#if` declare stays in scope after it."""
    declared: dict[str, tuple[Variable, ...]] = {}
    arm: s.Node | None = chain
    while isinstance(arm, s.If):
        inner = scope
        for statement in arm.then.statements if isinstance(arm.then, s.Block) else ():
            inner = _walk(statement, inner, found)
        for name, variables in inner.locals.items():
            if variables is not scope.locals.get(name):
                declared[name] = declared.get(name, ()) + variables
        arm = arm.otherwise
    return scope._replace(locals={**scope.locals, **declared})


def _declaring(declared: s.Declare, kind: str, scope: Scope) -> Scope:
    assert scope.code
    span = scope.code.span(declared)
    named = {name: (Variable(kind, name, declared, scope, span),) for name in declared.names}
    return scope._replace(locals={**scope.locals, **named})


def _judge(definition: Definition, code: Code, declared: s.Declare, scope: Scope) -> Vla | None:
    unit, name = definition.unit, declared.names[0]
    whole, last = code.span(declared), code.span(declared.bounds[-1])
    start = next(occurrences(name, unit.source.text, whole.start, whole.end), whole.start)
    span = unit.span(start, min(whole.end, unit.source.text.find("]", last.end) + 1 or whole.end))
    if not code.is_from_macro(declared) and not any(start <= at < whole.end for at in unit.summary.array_bounds):
        return None
    origins = Origins(unit.project)
    bound, origin = next(((b, o) for b in declared.bounds if (o := origins.of(b, scope))), (declared.bounds[0], None))
    if origin is None and origins.is_for_compiler:
        origin = _ask_compiler(unit, start)
    is_on_device = definition.space is not Space.HOST and Space.UNSURE not in definition.space
    if origin is None or (not is_on_device and _is_kept_from_msvc(unit, start)):
        return None
    if origin.variable and _may_be_constant(origin.variable.name, code, declared):
        return None
    is_settled = origin.variable is not None and _never_changes(origin.variable, definition)
    return Vla(name, span, origin, is_on_device, is_settled and _reads_one_name(bound), _has_limit(bound, scope))


def _may_be_constant(name: str, code: Code, array: s.Declare) -> bool:
    """Whether a constant of that name is in scope. The tree lacks local enums, and what a syntax error swallows."""
    before = spell(code.rendering.tokens_of(0, array.start))
    while (shorter := re.sub(r"(?<!enum )\{[^{}]*\}", ";", before)) != before:
        before = shorter
    return bool(re.search(rf"\b(?:constexpr\b[^;(){{}}]*|enum [^;}}]*)\b{re.escape(name)} [=,;}}]", before))


def _ask_compiler(unit: Unit, offset: int) -> Origin | None:
    from culint.parse.clang_arrays import why_variable

    blanked = [(include.start, include.end) for include in unit.summary.includes]
    blanked += [(error.start, error.end) for error in unit.summary.errors]
    notes = why_variable(unit.source.text, blanked, offset)
    if notes is None:
        return None
    return Origin(tuple(Label(unit.span(start, end), text) for start, end, text in notes), "a run-time value")


def _is_kept_from_msvc(unit: Unit, offset: int) -> bool:
    """Whether an `#if` around it already gives that compiler other code."""
    arms, presence = unit.summary.arms, unit.project.presence
    for taken in unit.arms_around(unit.arm_at(offset)):
        for index in unit.chain_up_to(taken):
            text = arms[index].expression
            for names, value in _ON_MSVC.items():
                text = re.sub(_MSVC_TEST.format(names), value, text)
            truth = presence.evaluate(unit, arms[index].start, text.strip()).truth
            if text != arms[index].expression and not possibly(truth.true if index == taken else truth.false):
                return True
    return False


def _never_changes(variable: Variable, definition: Definition) -> bool:
    if variable.kind != "local variable" or not isinstance(variable.declared.value, s.Number):
        return False
    name = re.escape(variable.name)
    changes = rf"\b{name}\s*(?:[-+*/%|&^]?=(?!=)|<<=|>>=|\+\+|--)|(?:\+\+|--|&|>>)\s*{name}\b"
    return len(re.findall(changes, definition.text)) <= 1


def _reads_one_name(bound: s.Node) -> bool:
    if isinstance(bound, s.Binary):
        numbers = [side for side in (bound.left, bound.right) if isinstance(side, s.Number)]
        return bool(numbers) and _reads_one_name(bound.right if numbers[0] is bound.left else bound.left)
    return isinstance(bound, s.Name)


def _has_limit(bound: s.Node | None, scope: Scope) -> bool:
    if isinstance(bound, s.Name) and (variables := scope.locals.get(bound.name)):
        return variables[0].kind != "parameter" and _has_limit(variables[0].declared.value, variables[0].scope)
    origins = Origins(scope.unit.project)
    if isinstance(bound, s.Call) and isinstance(bound.callee, s.Name) and bound.callee.name == "min":
        return any(_looks_constant(each) and not origins.of(each, scope) for each in bound.arguments)
    sides = (bound.if_true, bound.if_false) if isinstance(bound, s.Choice) else ()
    return bool(sides) and all(_looks_constant(each) and not origins.of(each, scope) for each in sides)


def _looks_constant(node: s.Node) -> bool:
    return isinstance(node, s.Number | s.Name)
