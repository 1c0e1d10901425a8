"""Host code, run on every pair of toolkit and GPU: the calls that ask about the device and the build."""

from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, on_every_gpu, varies_by_target
from culint.cuda.truth import (
    ALWAYS,
    Layered,
    possibly,
    surely,
)
from culint.interpret.flow.branching import place_of
from culint.interpret.flow.calls import Calls, callables_in
from culint.interpret.flow.expressions import packed
from culint.interpret.flow.things import only_key
from culint.interpret.host.capability import (
    ARCH_LIST,
    PARTS,
    PROPERTIES,
    PROPERTIES_VALUE,
    arch_lists,
    ptx_version,
    stated_value,
)
from culint.interpret.host.readers import readers_of
from culint.parse import syntax as s
from culint.preprocess.unit import Unit
from culint.preprocess.values import (
    ANY_VALUE,
    OPAQUE_VALUE,
    Value,
    binary,
    constant,
    merged,
)

_ATTRIBUTE_PREFIXES = ("cudaDevAttr", "CU_DEVICE_ATTRIBUTE_")
_GPU_COLUMNS = surely(EVERY_GPU)


class DeviceQueries(Calls):
    universe = EVERY_GPU

    def passes(self) -> Layered:
        return surely(self.definition.unit.build.host_pass)

    def placed(self, where: Layered, unit: Unit) -> Layered:
        return _GPU_COLUMNS if where == ALWAYS else on_every_gpu(where, surely(unit.build.host_pass))

    def reads_capability(self, value: Value) -> bool:
        here = possibly(self.state.path)
        return PROPERTIES in value or (
            len(value) > 1 and any(varies_by_target(where & here, here) for where in value.values())
        )

    def special_call(self, name: str, node: s.Call, is_statement: bool) -> Value | None:
        arguments = node.arguments
        if stated := dict(self.definition.unit.options.capability_helpers).get(name):
            return stated_value(stated)
        if name in idioms.PROPERTIES_GETTERS:
            return PROPERTIES_VALUE
        if self.varying_path() and readers_of(self.world.project).never_returns(name, self.definition.unit):
            self.throw(node)
        elif name in idioms.PROPERTIES_FILLERS and arguments:
            self.store(arguments[0], PROPERTIES_VALUE)
        elif name in idioms.ATTRIBUTE_GETTERS and len(arguments) > 1:
            attribute = str(only_key(self.value(arguments[1])))
            is_suspect = not attribute.startswith(_ATTRIBUTE_PREFIXES) or idioms.TELLS_GPUS_APART.search(attribute)
            other = OPAQUE_VALUE if is_suspect else ANY_VALUE
            self.store(_pointee(arguments[0]), PARTS.get(idioms.ATTRIBUTES.get(attribute, ""), other))
        elif name == idioms.CAPABILITY_GETTER and len(arguments) > 1:
            self.store(_pointee(arguments[0]), PARTS["major"])
            self.store(_pointee(arguments[1]), PARTS["minor"])
        elif name == idioms.FUNCTION_ATTRIBUTES and arguments:
            self.store(_pointee(arguments[0]), OPAQUE_VALUE)
            if len(arguments) > 1 and (place := place_of(arguments[0])) and self._is_built_here(arguments[1]):
                self.state.variables[f"{place}.ptxVersion"] = ptx_version(self.definition.unit.build)
        elif name in idioms.CUB_PTX_VERSION and arguments:
            unit = self.definition.unit
            version = OPAQUE_VALUE if unit.is_header else binary("*", ptx_version(unit.build), constant(10))
            self.store(arguments[0], version)
        else:
            return None
        return {0: ALWAYS}

    def _is_built_here(self, kernel: s.Node) -> bool:
        """Whether a kernel surely has the targets of this file."""
        unit = self.definition.unit
        homes = [each.unit for key, _ in callables_in([self.value(kernel)]) for each in getattr(key, "overloads", ())]
        return bool(homes) and not unit.is_header and all(home is unit or home.is_header for home in homes)

    def nonlocal_name(self, node: s.Name) -> Value:
        if node.name.startswith(_ATTRIBUTE_PREFIXES):
            return {node.name: ALWAYS}
        if node.name in ("cudaSuccess", "CUDA_SUCCESS"):
            return {0: ALWAYS}
        return OPAQUE_VALUE if node.name in (ARCH_LIST, "__CUDA_ARCH_LIST__") else super().nonlocal_name(node)

    def value(self, node: s.Node) -> Value:
        """An expression that spreads `__CUDA_ARCH_LIST__` is evaluated once for each list that the toolkits give."""
        items = node.arguments if isinstance(node, s.Call) else node.items if isinstance(node, s.Braces) else ()
        if not items or not isinstance(last := items[-1], s.Name) or last.name != ARCH_LIST:
            return super().value(node)
        build = self.definition.unit.build
        if build.images is None or ARCH_LIST in self.state.variables:
            return super().value(node)
        entry, parts = self.state, []
        for numbers, toolkits in arch_lists(build).items():
            self.state = entry.within(surely(toolkits))
            self.state.variables[ARCH_LIST] = packed([constant(number) for number in numbers])
            parts.append((super().value(node) if numbers and self.state.path else OPAQUE_VALUE, surely(toolkits)))
        self.state = entry
        return merged(*parts)

    def varying_path(self) -> bool:
        """Whether this is the whole of a branch that only some GPUs take, where an unseen call may be the refusal."""
        return bool(self.state.by_configuration)


def _pointee(node: s.Node) -> s.Node:
    return node.operand if isinstance(node, s.Unary) and node.operator == "&" else node
