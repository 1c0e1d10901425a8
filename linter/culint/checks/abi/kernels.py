"""Kernels that the host pass and a device pass declare, or instantiate, differently."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from culint.checks.abi.host_code import is_host_only, is_idle
from culint.checks.abi.splits import Split, built, disagreeing, only_on_device, only_on_host
from culint.cuda.configs import DEVICE, HOST, Configs, union
from culint.cuda.truth import Layered, freely, possibly
from culint.diagnostics.findings import Label
from culint.interpret.analysis import semantics_of
from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.parse.lexical import occurrences
from culint.preprocess.dependence import through_macros
from culint.source.reads import Excerpt, note
from culint.symbols import types as t
from culint.symbols.function import Function
from culint.symbols.references import Reference, references_of
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Written
from culint.symbols.walking import walk_function

_STUB_CALLS = ("printf", "assert", "__assert_fail", "__trap", "__brkpt")


class KernelFault(NamedTuple):
    effect: Literal["parameters", "device-only", "host-only"]
    name: str
    failing: Configs
    related: tuple[Label, ...]


def kernel_faults(split: Split) -> Iterator[KernelFault]:
    unit, (start, end) = split.unit, split.range
    text = unit.declarations_code
    note(Excerpt(unit.path, max(0, text.rfind(";", 0, start)), end))
    has_statements = text.find(";", start, end) >= 0
    # Without one, it can only stand in a head, which starts after the statement before.
    first = start if has_statements else text.rfind(";", 0, start) + 1
    if "__global__" in through_macros(unit, start, text[first:end]):
        semantics = semantics_of(unit.project)
        yield from (*_in_definitions(semantics, split), *_in_parameters(semantics, split))
    elif unit.summary.has_chevrons and text.find("<<", start, end) >= 0:
        yield from _in_launches(semantics_of(unit.project), split)


def _parameter_types(semantics: Semantics, kernel: Function, written: Written) -> tuple[object, ...]:
    """What a type stands for where that is known, and else how it is spelled."""
    environment, range_ = semantics.overloads.generic(kernel).environment(), written.head.parameters
    types = []
    for each in (
        written.piece(range_, parser.PARAMETERS).items if range_ and written.code[slice(*range_)].strip() else ()
    ):
        if isinstance(each, s.Declaration) and each.type:
            type_ = t.decayed(semantics.argument(each.type, environment))
            is_known = not any(type(part) in (t.Unresolved, t.Varying) for part in t.nested(type_))
            types.append(
                type_ if is_known else [part.name for part in s.walk(each.type) if isinstance(part, s.Name)][-1:]
            )
    return tuple(tuple(each) if isinstance(each, list) else each for each in types)


def _in_parameters(semantics: Semantics, split: Split) -> Iterator[KernelFault]:
    unit, start = split.unit, split.range[0]
    for kernel in semantics.index.at(semantics.index.region(unit), start):
        listed = kernel.head.parameters
        if isinstance(kernel, Function) and kernel.is_kernel and listed and listed[0] <= start < listed[1]:
            ways = [
                (_parameter_types(semantics, kernel, each), each.where & kernel.presence) for each in kernel.variants
            ]
            if failing := disagreeing(ways) & built(unit):
                yield KernelFault("parameters", kernel.name, failing, (Label(kernel.span, "this kernel"),))


def _in_definitions(semantics: Semantics, split: Split) -> Iterator[KernelFault]:
    unit, (start, end) = split.unit, split.range
    if not any(only_on_device(unit.project.presence.of_arm(unit, arm)) for arm in split.arms):
        return
    index = semantics.index
    items = (item for item in index.region(unit).items if start < item.start < end)
    symbols = (each for item in items for each in index.symbols_of(index.region(unit), item, None))
    inside = [each for each in symbols if isinstance(each, Function) and each.is_kernel and each.has_body]
    for first in {(each.path, each.name): each for each in reversed(inside)}.values():
        versions = [each for each in semantics.declarations_of(first) if isinstance(each, Function)]
        on_device = [each for each in versions if each in inside and only_on_device(each.presence) & built(unit)]
        on_host = [each for each in versions if possibly(each.presence) & HOST]
        if on_device and on_host:
            yield from _in_twins(semantics, on_device, on_host)
        elif on_device and (launch := _launch_on_host(semantics, on_device[0])):
            failing = union(only_on_device(each.presence) for each in on_device) & built(unit)
            related = (Label(on_device[0].span, "only for the device"), launch)
            yield KernelFault("device-only", first.name, failing, related)


def _in_twins(semantics: Semantics, on_device: list[Function], on_host: list[Function]) -> Iterator[KernelFault]:
    """A stub for old targets is never launched, so its parameters do not matter."""
    known = {_parameter_types(semantics, each, written) for each in on_host for written in each.variants}
    for each in on_device:
        failing = only_on_device(each.presence) & only_on_host(union(other.presence for other in on_host))
        is_other = known.isdisjoint(_parameter_types(semantics, each, written) for written in each.variants)
        if is_other and failing & built(each.unit) and not _is_stub(each):
            related = (
                Label(each.span, "what the device pass compiles"),
                Label(on_host[0].span, "what the host launches"),
            )
            yield KernelFault("parameters", each.name, failing & built(each.unit), related)


def _is_stub(kernel: Function) -> bool:
    nodes = (node for code in kernel.bodies() or () for node in s.walk(code.tree))
    return not any(
        isinstance(node, s.Assign | s.Call) and not is_idle(node) and not _only_complains(node) for node in nodes
    )


def _only_complains(node: s.Node) -> bool:
    if not isinstance(node, s.Call):
        return False
    is_literal = all(isinstance(each, s.Number | s.Text) for each in node.arguments)
    return is_literal or (isinstance(node.callee, s.Name) and node.callee.name in _STUB_CALLS)


def _presence(reference: Reference, word: str) -> Layered:
    user, project = reference.user, reference.user.unit.project
    included = user.region.included_in(user.item) if reference.position is None else []
    places = [(each, at) for each in included for at in occurrences(word, each.code)] or [(user.unit, reference.offset)]
    return user.presence & union(project.presence.at(*place) for place in places)


def _launches_in(semantics: Semantics, function: Function) -> Iterator[tuple[s.Name, t.Overloads]]:
    for node, environment in walk_function(semantics, function):
        name = node.kernel if isinstance(node, s.Launch) else None
        if isinstance(name, s.Name) and type(kernels := semantics.meaning(name, environment)) is t.Overloads:
            yield name, kernels


def _launch_on_host(semantics: Semantics, kernel: Function) -> Label | None:
    """A launch that the host pass reads, unless that pass may have a declaration of the kernel."""
    presence = kernel.unit.project.presence
    on_host = (
        each for each in references_of(kernel.unit.project).to(kernel) if possibly(_presence(each, kernel.name)) & HOST
    )
    for user in dict.fromkeys(each.user for each in on_host):
        for name, kernels in _launches_in(semantics, user) if isinstance(user, Function) and is_host_only(user) else ():
            span = semantics.codes.span(name)
            is_declared = any(possibly(each.presence) & HOST for each in kernels.functions)
            where = user.presence & presence.at(kernel.unit.project.unit(span.path), span.start)
            if kernel in kernels.functions and not is_declared and freely(where) & HOST:
                return Label(span, "the host pass launches it here")
    return None


def _in_launches(semantics: Semantics, split: Split) -> Iterator[KernelFault]:
    """A template kernel that only the host pass instantiates has no code on any GPU."""
    unit, (start, end), index = split.unit, split.range, semantics.index
    references, region = references_of(unit.project), index.region(unit)
    if not any(only_on_host(unit.project.presence.of_arm(unit, arm)) for arm in split.arms):
        return
    items = (item for item in region.items if start < item.start < end)
    inside = index.with_members([each for item in items for each in index.symbols_of(region, item, None)])
    for function in (*references.functions_at(unit, start), *inside):
        for name, kernels in _launches_in(semantics, function) if isinstance(function, Function) else ():
            span = semantics.codes.span(name)
            where = unit.project.presence.at(unit, span.start)
            if span.path != unit.path or not start < span.start < end or possibly(where) & DEVICE:
                continue
            are_templates = all(each.is_kernel and each.is_template for each in kernels.functions)
            uses = (use for each in kernels.functions for use in references.to(each))
            failing = only_on_host(where) & built(unit)
            if failing and are_templates and not any(possibly(_presence(use, name.name)) & DEVICE for use in uses):
                yield KernelFault("host-only", name.name, failing, (Label(span, "instantiated here"),))
