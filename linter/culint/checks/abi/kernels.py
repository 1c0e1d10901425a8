"""Kernels that the host pass and a device pass declare, or instantiate, differently."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from culint.checks.abi.host_code import host_function_at
from culint.checks.abi.splits import Split, built, disagreeing, only_on_device, only_on_host
from culint.cuda.configs import DEVICE, HOST, Configs, union
from culint.cuda.truth import Layered, freely, possibly
from culint.diagnostics.findings import Label
from culint.parse.lexical import occurrences
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of

_KERNEL = re.compile(r"_(?:_global__|GLOBAL\b)")
_LAUNCHED = re.compile(r"(?<!\w)(\w++)\s*+(<[^;{}]*>)?\s*<<\s*<")


class KernelFault(NamedTuple):
    effect: Literal["parameters", "device-only", "host-only"]
    name: str
    failing: Configs
    related: tuple[Label, ...]


def kernel_faults(split: Split) -> Iterator[KernelFault]:
    unit = split.unit
    start, end = split.range
    text = unit.source.text
    if _KERNEL.search(text, start, end):
        yield from _in_definitions(split)
    elif text.find(";", start, end) < 0 and _KERNEL.search(text, text.rfind(";", 0, start) + 1, start):
        yield from _in_parameters(split)
    elif unit.summary.has_chevrons and text.find("<<", start, end) >= 0 and _LAUNCHED.search(text, start, end):
        yield from _in_launches(split)


def _parameter_types(text: str) -> str:
    parameters = (
        re.sub(r"=.*|\b(?:const|__restrict__|__grid_constant__)\b", "", each, flags=re.DOTALL)
        for each in text.split(",")
    )
    return "".join(
        "".join(re.sub(r"(?<=[\w*&>])(?:\s+|(?<=[*&>]))\w+\s*$", "", each.strip()).split()) + ","
        for each in parameters
        if each.strip()
    )


def _in_parameters(split: Split) -> Iterator[KernelFault]:
    unit, presence = split.unit, split.unit.project.presence
    function = unit.outline.function_at(split.range[0])
    if function is None or not function.name_start < split.range[0] < function.parameters_end:
        return
    last = split.arms[-1]
    ways = [(_parameter_types(split.code_of(arm)), presence.of_arm(unit, arm)) for arm in split.arms]
    failing = disagreeing([*ways, ("", presence.tested(unit, last) & presence.condition(unit, last).false)])
    kernel = functions_of(unit.project).of(unit, function)
    if kernel.is_kernel and failing & built(unit):
        yield KernelFault("parameters", kernel.name, failing & built(unit), (Label(kernel.span, "this kernel"),))


def _in_definitions(split: Split) -> Iterator[KernelFault]:
    unit = split.unit
    start, end = split.range
    if not any(only_on_device(unit.project.presence.of_arm(unit, arm)) for arm in split.arms):
        return
    functions = functions_of(unit.project)
    inside = [functions.of(unit, each) for each in unit.outline.functions if start < each.name_start < end]
    for name in dict.fromkeys(each.name for each in inside if each.is_kernel):
        versions = functions.named_in(unit, name)
        on_device = [each for each in versions if each in inside and only_on_device(each.presence) & built(unit)]
        on_host = [each for each in versions if possibly(each.presence) & HOST]
        if on_device and on_host:
            yield from _in_twins(on_device, on_host)
        elif on_device and (launch := _launch_on_host(on_device[0])):
            failing = union(only_on_device(each.presence) for each in on_device) & built(unit)
            yield KernelFault("device-only", name, failing, (Label(on_device[0].span, "only for the device"), launch))


def _in_twins(on_device: list[Definition], on_host: list[Definition]) -> Iterator[KernelFault]:
    """A stub for old targets is never launched, so its parameters do not matter."""
    known = {_parameter_types(each.function.parameters) for each in on_host}
    for each in on_device:
        does_work = re.search(
            r"[\w\])]\s*[-+*]?=(?!=)|\w\s*(?:<[^;]*>)?\((?!\s*(?:false|0|\)))",
            re.sub(r"\b(?:printf|assert)\b[^;]*", "", each.text),
        )
        failing = only_on_device(each.presence) & only_on_host(union(other.presence for other in on_host))
        if does_work and _parameter_types(each.function.parameters) not in known and failing & built(each.unit):
            related = (
                Label(each.span, "what the device pass compiles"),
                Label(on_host[0].span, "what the host launches"),
            )
            yield KernelFault("parameters", each.name, failing & built(each.unit), related)


def _launch_on_host(kernel: Definition) -> Label | None:
    """A launch that the host pass reads, unless that pass may have a declaration of the kernel."""
    launch = None
    for unit, at, where in _mentions(kernel.unit, kernel.name):
        if possibly(where) & HOST:
            if unit.outline.function_at(at) is None or not host_function_at(unit, at):
                return None
            if freely(where) & HOST and _LAUNCHED.match(unit.outline.code, at):
                launch = launch or Label(unit.span(at, at + len(kernel.name)), "the host pass launches it here")
    return launch


def _mentions(home: Unit, name: str) -> Iterator[tuple[Unit, int, Layered]]:
    project = home.project
    related = project.includes.ancestors(home) | project.includes.closure(home)
    for unit in project.mentioning(name):
        for at in occurrences(name, unit.outline.code) if related >> unit.index & 1 else ():
            yield unit, at, project.presence.at(unit, at)


def _in_launches(split: Split) -> Iterator[KernelFault]:
    """A template kernel that only the host pass instantiates has no code on any GPU."""
    unit, code = split.unit, split.unit.outline.code
    for launch in _LAUNCHED.finditer(code, *split.range):
        where, name = unit.project.presence.at(unit, launch.start()), launch[1]
        if possibly(where) & DEVICE or not (failing := only_on_host(where) & built(unit)):
            continue
        kernels = functions_of(unit.project).visible(unit, name)
        own = {each.span for each in kernels}
        is_named_elsewhere = any(
            possibly(where) & DEVICE and other.span(at, at + len(name)) not in own
            for other, at, where in _mentions(unit, name)
        )
        if kernels and all(each.is_kernel and each.function.is_template for each in kernels) and not is_named_elsewhere:
            yield KernelFault("host-only", name, failing, (Label(unit.span(*launch.span(1)), "instantiated here"),))
