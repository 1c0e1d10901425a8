"""The local arrays of a file whose bounds are provably run-time values."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.arrays.candidates import Candidates
from culint.checks.arrays.objects import Declared, Objects
from culint.checks.arrays.origins import Origin, Origins
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Label
from culint.interpret.analysis import semantics_of
from culint.parse import syntax as s
from culint.parse.cxx.mentions import UNPARSED
from culint.parse.lexical import WORD
from culint.parse.summary import ErrorDirective, Include
from culint.preprocess.dependence import through_macros
from culint.preprocess.unit import Unit
from culint.preprocess.variants import span_of
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.code import Code
from culint.symbols.environment import Environment
from culint.symbols.function import Function, Space
from culint.symbols.names import LocalVariable
from culint.symbols.references import references_of
from culint.symbols.semantics import Semantics
from culint.symbols.walking import walk_function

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
    project, found = unit.project, dict[Span, Vla]()
    if not (places := list(project.lasting(Candidates).places(unit))):
        return
    semantics = semantics_of(project)
    around = (function for at in places for function in references_of(project).functions_at(unit, at))
    for function in dict.fromkeys(around):
        for node, environment in walk_function(semantics, function):
            if isinstance(node, s.Declaration) and (vla := _judge(semantics, function, node, environment)):
                found.setdefault(vla.span, vla)
    yield from found.values()


def _bounds(semantics: Semantics, declaration: s.Declaration, environment: Environment) -> list[s.Node]:
    """None if it only looks like a declaration, as `sink & items[k];` and `scale * items[k];` do."""
    node, bounds = declaration.type, []
    while isinstance(node, s.ArrayOf | s.PointerTo | s.ConstOf):
        if isinstance(node, s.ArrayOf) and node.bound:
            bounds.append(node.bound)
        node = node.element if isinstance(node, s.ArrayOf) else node.target
    if not bounds or isinstance(node, s.ReferenceTo):
        return []
    named = semantics.meaning(node, environment) if isinstance(node, s.Name) else None
    return [] if any(isinstance(each, Found | LocalVariable) for each, _ in t.options(named)) else bounds


def _judge(
    semantics: Semantics, function: Function, declaration: s.Declaration, environment: Environment
) -> Vla | None:
    if not declaration.qualifiers.isdisjoint(("static", "extern", "constexpr", "parameter", "__shared__")):
        return None
    if not (bounds := _bounds(semantics, declaration, environment)):
        return None
    code, origins = semantics.codes.of(declaration), Origins(semantics)
    span = _span_of(code, declaration, bounds)
    unit = function.unit.project.unit(span.path)
    bound, origin = next(((b, o) for b in bounds if (o := origins.of(b, environment))), (bounds[0], None))
    if origin is None and origins.is_for_compiler:
        origin = _ask_compiler(function.unit, unit, span.start)
    is_on_device = function.space is not Space.HOST and Space.UNSURE not in function.space
    if origin is None:
        return None
    if not is_on_device and (_is_kept_from_msvc(unit, span.start) or _is_written_for_others(unit, span.start)):
        return None
    if _may_be_hidden(code, bound, declaration):
        return None
    is_settled = origin.variable is not None and _never_changes(origin.variable, code) and _reads_one_name(bound)
    return Vla(declaration.name, span, origin, is_on_device, is_settled, _has_limit(semantics, bound, environment))


def _span_of(code: Code, declaration: s.Declaration, bounds: list[s.Node]) -> Span:
    """From its name to its last bracket."""
    tokens = code.rendering.tokens_of(declaration.start, max(bound.end for bound in bounds) + len(" ]"))
    before = code.rendering.tokens_of(declaration.start, min(bound.start for bound in bounds))
    first = max((index for index, token in enumerate(before) if token[0] == declaration.name), default=0)
    return span_of(code.unit, tokens[first:])


def _may_be_hidden(code: Code, bound: s.Node, array: s.Declaration) -> bool:
    """Whether a statement that could not be parsed may declare a constant with one of the bound's names."""
    if UNPARSED not in code.mentioned_in(code.tree):
        return False
    names = {each.name for each in s.walk(bound) if isinstance(each, s.Name)}
    earlier = (each.text.split() for each in s.walk(code.tree) if type(each) is s.Unparsed and each.start < array.start)
    return any({"constexpr", "const", "enum"} & {*words} and names & {*words} for words in earlier)


def _ask_compiler(root: Unit, unit: Unit, offset: int) -> Origin | None:
    """`unit` is the function's own file, or one that its body includes."""
    from culint.parse.clang_arrays import why_variable

    text = root.source.text
    directives: list[Include | ErrorDirective] = [*root.summary.includes, *root.summary.errors]
    for each in directives:
        text = text[: each.start] + " " * (each.end - each.start) + text[each.end :]
    at = next((include.start for include, header in root.project.includes.of(root) if header is unit), len(text))
    inside = "" if unit is root else f"{unit.source.text}\n"
    notes = why_variable(text[:at] + inside + text[at:], offset + at * bool(inside))
    if notes is None:
        return None

    def span(start: int, end: int) -> Span:
        if at <= start < at + len(inside):
            return unit.span(start - at, end - at)
        return root.span(*(each - len(inside) * (start > at) for each in (start, end)))

    return Origin(tuple(Label(span(start, end), note) for start, end, note in notes), "a run-time value")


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


def _is_written_for_others(unit: Unit, offset: int) -> bool:
    """Whether a macro writes the brackets, and has another definition for MSVC."""
    project, word = unit.project, WORD.match(unit.source.text, offset)
    macros = project.presence.macros
    names = {word[0], *through_macros(unit, offset, word[0])} if word and word[0] in macros.names else set()
    return any(
        "[" in (define.body or "") and _is_kept_from_msvc(definer, define.start)
        for name in sorted(names)
        for definer in project.units_in(macros.definers.get(name, 0))
        for define in macros.defines_in(definer)[name]
    )


def _never_changes(variable: Declared, code: Code) -> bool:
    declaration = variable.declaration
    if variable.kind != "local variable" or not isinstance(declaration.value, s.Number):
        return False
    return code.mentions.writes.within(code.tree).count(declaration.locals[0]) == 1


def _reads_one_name(bound: s.Node) -> bool:
    if isinstance(bound, s.Binary):
        numbers = [side for side in (bound.left, bound.right) if isinstance(side, s.Number)]
        return bool(numbers) and _reads_one_name(bound.right if numbers[0] is bound.left else bound.left)
    return isinstance(bound, s.Name)


def _has_limit(semantics: Semantics, bound: s.Node | None, environment: Environment) -> bool:
    if isinstance(bound, s.Name) and bound.local and (variables := Objects(semantics).declared(bound, environment)):
        first = variables[0]
        is_earlier = not first.is_own_value and first.declaration.end <= bound.start
        return is_earlier and _has_limit(semantics, first.declaration.value, first.environment)

    def is_constant(node: s.Node) -> bool:
        return isinstance(node, s.Number | s.Name) and not Origins(semantics).of(node, environment)

    if isinstance(bound, s.Call) and isinstance(bound.callee, s.Name) and bound.callee.name == "min":
        return any(map(is_constant, bound.arguments))
    return isinstance(bound, s.Choice) and is_constant(bound.if_true) and is_constant(bound.if_false)
