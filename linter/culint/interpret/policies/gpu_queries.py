"""The calls and fields through which host code asks about the GPU and the build."""

from collections.abc import Callable
from operator import attrgetter

from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU
from culint.cuda.limits import by_gpu
from culint.cuda.truth import surely
from culint.interpret.assigning import store
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.interpret.objects import callables_in, only_key
from culint.interpret.policies.capability import ARCH_LIST, PARTS, arch_lists, ptx_version
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, OPAQUE, OPAQUE_VALUE, Value, binary, collected, constant, extent
from culint.symbols import types as t

# In a frame's notes: it has asked the GPU about something whose value culint does not know.
ASKED_FOR_FEATURE = "asked for a feature"

_SUCCESS = constant(0)


class Limit(int):
    """One of a GPU's limits, as opposed to a number that the host has chosen."""


def property_named(frame: Frame, node: s.Node, name: str) -> Value:
    """A field of `cudaDeviceProp`, or an attribute by its enumerator."""
    name = idioms.ATTRIBUTES.get(name, name)
    if name in PARTS:
        return PARTS[name]
    if field := idioms.LIMITS.get(name):
        numbers = by_gpu(attrgetter(field))
        is_flag = field == "cluster"
        known = collected(
            (int(number > 0) if is_flag else Limit(number), surely(gpus)) for number, gpus in numbers.items()
        )
        return collected((*known.items(), (OPAQUE, surely(EVERY_GPU) & ~extent(known))))
    if name and not idioms.TELLS_GPUS_APART.search(name):
        return ANY_VALUE
    frame.run.notes[ASKED_FOR_FEATURE] = True
    return frame.unknown(OPAQUE_VALUE, f"it is not known on which GPUs `{name or 'this attribute'}` holds", node)


def _fill_properties(frame: Frame, call: Call) -> Value:
    return _SUCCESS  # its fields are known by their type


def _get_attribute(frame: Frame, call: Call) -> Value | None:
    if len(call) < 2:
        return None
    attribute = only_key(call.value(1))
    store(frame, call.nodes[0], property_named(frame, call.node, attribute if isinstance(attribute, str) else ""))
    return _SUCCESS


def _get_capability(frame: Frame, call: Call) -> Value:
    for node, part in zip(call.nodes, PARTS.values(), strict=False):
        store(frame, node, part)
    return _SUCCESS


def _get_function_attributes(frame: Frame, call: Call) -> Value | None:
    if len(call) < 2:
        return None
    unit, target = frame.code.unit, call.nodes[0]
    homes = [each.unit for key, _ in callables_in(call.value(1)) if type(key) is t.Overloads for each in key.functions]
    is_built_here = homes and not unit.is_header and all(home is unit or home.is_header for home in homes)
    store(frame, target, OPAQUE_VALUE)
    field = s.Member(target.start, target.end, target, s.Name(target.start, target.end, "ptxVersion"))
    frame.notes[id(field)] = field
    store(frame, field, ptx_version(unit.build) if is_built_here else OPAQUE_VALUE)
    return _SUCCESS


def _get_ptx_version(frame: Frame, call: Call) -> Value | None:
    """CUB stores ten times the `ptxVersion` of the file's own code."""
    unit = frame.code.unit
    for node in call.nodes[:1]:
        store(frame, node, OPAQUE_VALUE if unit.is_header else binary("*", ptx_version(unit.build), constant(10)))
    return _SUCCESS


QUERIES: dict[str, Callable[[Frame, Call], Value | None]] = {
    **dict.fromkeys(idioms.PROPERTIES_FILLERS, _fill_properties),
    **dict.fromkeys(idioms.ATTRIBUTE_GETTERS, _get_attribute),
    idioms.CAPABILITY_GETTER: _get_capability,
    idioms.FUNCTION_ATTRIBUTES: _get_function_attributes,
    **dict.fromkeys(idioms.CUB_PTX_VERSION, _get_ptx_version),
}


def arch_list(frame: Frame, node: s.Node) -> list[Value] | None:
    """`__CUDA_ARCH_LIST__`. A toolkit whose list is shorter than another's repeats its last entry."""
    if not isinstance(node, s.Name) or node.name != ARCH_LIST or frame.code.unit.build.images is None:
        return None
    lists = arch_lists(frame.code.unit.build)
    # A toolkit with no list does not build the file. An unknown there would make every comparison unknown.
    longest = max(lists, key=len)
    return [
        collected(((numbers or longest)[: index + 1][-1], surely(rows)) for numbers, rows in lists.items())
        for index in range(len(longest))
    ]
