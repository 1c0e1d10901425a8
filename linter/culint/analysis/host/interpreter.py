"""Host code, run on every pair of toolkit and GPU: where capabilities come from, and which unknowns to distrust."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from culint.analysis.declarations import Declared
from culint.analysis.flow.branching import Decision, place_of
from culint.analysis.flow.calls import Calls, are_known, callables_in, callee_name, is_small
from culint.analysis.flow.expressions import packed
from culint.analysis.flow.state import State
from culint.analysis.flow.things import Frozen, FunctionRef, frozen, only_key
from culint.analysis.flow.world import Event, Outcome, World
from culint.analysis.functions import Definition
from culint.analysis.host.capability import (
    ARCH_LIST,
    ASSUMPTION,
    PARTS,
    PROPERTIES,
    PROPERTIES_VALUE,
    arch_lists,
    ptx_version,
    stated_truth,
    stated_value,
)
from culint.analysis.host.readers import readers_of
from culint.analysis.includes import nearness
from culint.analysis.project import Project
from culint.analysis.truth import (
    ALWAYS,
    DEFAULT_LAYER,
    FREE_LAYER,
    POSSIBLE_LAYER,
    Layered,
    Truth,
    by_default,
    possibly,
    surely,
)
from culint.analysis.unit import Unit
from culint.analysis.values import (
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Data,
    Value,
    binary,
    collected,
    constant,
    extent,
    is_unknown,
    merged,
    truth_of,
)
from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, Configs, on_every_gpu, varies_by_target
from culint.parse import syntax as s
from culint.parse.lexical import WORD

_PROPERTY_HOLDERS = ("prop", "dev", "gpu", "info", "cap", "cc")
_ATTRIBUTE_PREFIXES = ("cudaDevAttr", "CU_DEVICE_ATTRIBUTE_")
_FAR_CALLS = 2
_FEW_STATEMENTS = 6
_FINE_GRAINED = 6  # a value with this many alternatives is a capability, not a choice made by one
_GPU_COLUMNS = surely(EVERY_GPU)


class Write(NamedTuple):
    """A value that depends on the GPU, put where other functions can read it."""

    name: str
    value: Frozen


class HostInterpreter(Calls):
    universe = EVERY_GPU
    keeps_stored_values = True

    def passes(self) -> Layered:
        return surely(self.definition.unit.build.host_pass)

    def placed(self, where: Layered, unit: Unit) -> Layered:
        return _GPU_COLUMNS if where == ALWAYS else on_every_gpu(where, surely(unit.build.host_pass))

    def arm_truth(self, index: int) -> Truth:
        """A switch may turn code on, but is not trusted to take a check away."""
        truth = super().arm_truth(index)
        return Truth(truth.true, truth.false & ~FREE_LAYER | surely(by_default(truth.false)))

    def test(self, value: Value) -> Truth:
        """On the host, the default layer is lenient: in it an unseen predicate with a harmless name is data."""
        return Truth(*(side | value.get(VERDICT, 0) & DEFAULT_LAYER for side in truth_of(value)))

    def through_call(self, event: Event) -> Layered:
        """An unseen predicate protects a launch only from close by, and only if nothing closer has tested the GPU."""
        path = super().through_call(event)
        is_far = len(event.calls) >= _FAR_CALLS or varies_by_target(possibly(event.reach), EVERY_GPU)
        return path | surely(by_default(path)) if is_far else path

    def enter(self) -> None:
        self._assume()
        self._survive_construction()
        for initialiser in self.definition.member_initialisers():
            self.code, body = initialiser, self.code
            self.execute(initialiser.tree)
            self.code = body

    def _survive_construction(self) -> None:
        """A method runs only on the GPUs that its class's constructors accept."""
        definition, class_name = self.definition, self.definition.class_name
        readers = readers_of(self.world.project)
        if class_name not in readers.names or class_name == definition.name or "static" in definition.specifiers:
            return
        constructors = [each for each in readers.definitions if each.name == each.class_name == class_name]
        accepted = 0
        for each in constructors:
            if outcome := self.outcome(self.world, each, {}):
                accepted |= outcome.returns
                self.decisions += outcome.decisions
        self.state.path &= accepted or ALWAYS

    def _assume(self) -> None:
        unit, function = self.definition.unit, self.definition.function
        if not unit.mentions("assume"):
            return
        code = unit.outline.code
        above = max(code.rfind(";", 0, function.start), code.rfind("}", 0, function.start)) + 1
        for assumption in ASSUMPTION.finditer(unit.source.text, above, function.end):
            truth = stated_truth(assumption[1])
            self.decisions.append(Decision(unit.span(*assumption.span()), possibly(truth.true), possibly(truth.false)))
            self.state.path &= truth.true

    def reads_capability(self, value: Value) -> bool:
        here = possibly(self.state.path)
        return PROPERTIES in value or (
            len(value) > 1 and any(varies_by_target(where & here, here) for where in value.values())
        )

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        for one, other in ((left, right), (right, left)):
            if (
                len(one) >= _FINE_GRAINED
                and any(map(is_unknown, other))
                and are_known([one])
                and self.reads_capability(one)
            ):
                return OPAQUE_VALUE  # a capability against a threshold that is not in sight
        return super().operation(node, left, right)

    def unknown_parameter(self, parameter: s.Declare, is_of_template: bool) -> Value:
        if isinstance(parameter.type, s.Name) and parameter.type.name in idioms.PROPERTIES_TYPES:
            return PROPERTIES_VALUE
        return OPAQUE_VALUE if idioms.sounds_like_capability(parameter.names[0]) else ANY_VALUE

    def uninitialised(self, node: s.Declare) -> Value:
        return self.unknown_parameter(node, False)

    def unknown_output(self, place: str) -> Value:
        return OPAQUE_VALUE if idioms.sounds_like_capability(place.rpartition(".")[2]) else ANY_VALUE

    def unknown_name(self, node: s.Name, declared: list[Declared]) -> Value:
        getters = tuple(each.getter for each in declared if each.getter)
        if stored := self.stored(node.name):
            first = self.invoke(FunctionRef(getters), node, []) if getters and OPAQUE in stored else OPAQUE_VALUE
            if only_key(first) not in (0, 1):
                return stored
            written = {key: where for key, where in stored.items() if key is not OPAQUE}
            unwritten = surely(EVERY_GPU & ~extent(written))  # there a flag keeps its first value
            return merged((stored, ~unwritten), (first, unwritten))
        if getters and self.reads_capability(first := self.invoke(FunctionRef(getters), node, [])):
            return first
        if not declared and idioms.SUCCESS.fullmatch(node.name):
            return constant(0)
        if not declared and idioms.FAILURE.fullmatch(node.name):
            return constant(Data(low=1))
        return OPAQUE_VALUE if idioms.sounds_like_capability(node.name) else VERDICT_VALUE

    def member_of(self, owner: Hashable, node: s.Member) -> Value:
        name = node.member.name
        if isinstance(owner, int) and name == "value":
            return constant(owner)  # of an `integral_constant`
        if owner is PROPERTIES:
            return PARTS.get(name) or (OPAQUE_VALUE if idioms.TELLS_GPUS_APART.search(name) else ANY_VALUE)
        if stored := self.stored(name):
            return stored
        holder = place_of(node.owner) or (callee_name(node.owner) if isinstance(node.owner, s.Call) else "")
        if name in PARTS and (
            any(word in holder.lower() for word in _PROPERTY_HOLDERS)
            or readers_of(self.world.project).holds_properties(holder.rpartition(".")[2], self.definition.unit)
        ):
            return PARTS[name]
        is_suspect = owner is OPAQUE or (type(owner) is tuple and not are_known([dict.fromkeys(owner, 0)]))
        if is_suspect or idioms.sounds_like_capability(name):
            return OPAQUE_VALUE
        return VERDICT_VALUE if idioms.SOUNDS_LIKE_SWITCH.search(name) else ANY_VALUE

    def wrote(self, target: s.Node, value: Value) -> None:
        place = place_of(target)
        is_local = isinstance(target, s.Name) and target.name in self.types
        path = possibly(self.state.path)
        if place and not is_local and self.is_recording_writes:
            depends = self.reads_capability(value) or (varies_by_target(path, self.universe) and are_known([value]))
            if depends:
                self.note(Write(place.rpartition(".")[2], frozen(value)), self.code.span(target))

    is_recording_writes = False

    def stored(self, name: str) -> Value | None:
        """What functions that read the capability keep in members or globals of this name."""
        writers = readers_of(self.world.project).writers.get(name)
        if not writers:
            return None
        stores = self.world.project.shared(_Stores)
        found = stores.of(name, writers, self.definition.unit)
        if found is None:
            return None
        self.decisions += found.decisions
        return found.value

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

    def _finished(self, fell_through: State) -> Outcome:
        """Where a helper returns the capability or else what a cache holds, the cache holds the same."""
        outcome = super()._finished(fell_through)
        known = {key: where for key, where in outcome.result.items() if not is_unknown(key) or key is OPAQUE}
        may_be_cached = len(known) >= _FINE_GRAINED or (len(known) > 1 and "static" in self.definition.words)
        if (
            may_be_cached
            and possibly(extent(known)) == EVERY_GPU
            and any(varies_by_target(where, EVERY_GPU) for where in known.values())
        ):
            outcome.result = known
        return outcome

    def go_elsewhere(self) -> None:
        """A `goto` is taken to leave the function, as it does on the way to cleaning up."""
        self.returned.append((OPAQUE_VALUE, self.state))
        self.stop()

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

    def discard(self, node: s.Node) -> None:
        if (stream := _written_to(node)) and idioms.STREAMED_CHECK.fullmatch(callee_name(stream)) and stream.arguments:
            self.check(stream.arguments[0], stream)
        elif self.is_bare_trap(node) or (
            stream and any(getattr(each, "name", "") == "FATAL" for each in stream.arguments)
        ):
            self.throw(node)
        elif isinstance(node, s.Name) and node.name not in self.state.variables:  # a macro that nobody has seen
            self._doubt_unseen_check(node.name, [], [], idioms.sounds_like_capability(node.name))
        else:
            super().discard(node)

    def carries_something(self, arguments: list[Value]) -> bool:
        return any(map(self.reads_capability, arguments)) or any(True for _ in callables_in(arguments))

    def is_worth_resolving(self, name: str, arguments: list[Value], is_statement: bool, is_method: bool) -> bool:
        if name in readers_of(self.world.project).names or self.carries_something(arguments):
            return True
        if is_statement and self.varying_path() and not idioms.NEVER_A_CHECK.fullmatch(name):
            return True  # it may be the refusal
        return idioms.sounds_like_capability(name) or not (is_statement or is_method or name.isupper())

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        readers = readers_of(self.world.project)
        if self.carries_something(arguments) or any(map(readers.may_read, overloads)):
            return True
        if is_statement:
            return self.varying_path() and is_small(overloads) and all(map(_may_refuse, overloads))
        return is_small(overloads) and are_known(arguments)

    def unsure_of_overload(self, state: State, overloads: Sequence[Definition]) -> Configs:
        """Overloads of one function are chosen by the data's type, which may be any."""
        is_one_family = len({each.function.scope for each in overloads}) == 1
        return state.wary if is_one_family else self.universe

    def unfollowed_call(self, node: s.Call, arguments: list[Value], is_resolved: bool, is_statement: bool) -> Value:
        name = callee_name(node)
        self.call_back(node, arguments)
        self.forget_outputs(node)
        if is_resolved:
            return ANY_VALUE
        informed = [value for value in arguments if self.reads_capability(value)]
        is_suspect = idioms.sounds_like_capability(name) and not name.startswith("cu")
        if is_statement and not idioms.NEVER_A_CHECK.fullmatch(name) and not isinstance(node.callee, s.Member):
            self._doubt_unseen_check(name, arguments, informed, is_suspect)
        if (
            informed
            or is_suspect
            or any(OPAQUE in value for value in arguments if idioms.SOUNDS_LIKE_CHECK.search(name))
        ):
            return OPAQUE_VALUE
        is_about_data = bool(arguments and idioms.DESCRIBES_DATA.fullmatch(name)) or isinstance(node.callee, s.Member)
        return ANY_VALUE if is_about_data or name.startswith("cu") else VERDICT_VALUE

    def not_followed(self, node: s.Node) -> Value:
        """Recursion hides no check that the outer call does not show."""
        return (
            super().not_followed(node)
            if self.world.steps_left <= 0 or (isinstance(node, s.Call) and callee_name(node) != self.definition.name)
            else OPAQUE_VALUE
        )

    def _doubt_unseen_check(self, name: str, arguments: list[Value], informed: list[Value], is_suspect: bool) -> None:
        sounds_like_check = idioms.SOUNDS_LIKE_CHECK.search(name)
        if (
            sounds_like_check
            and arguments
            and arguments[0].keys() <= {0, 1, OPAQUE}
            and "ERROR" not in name
            and "_IF" not in name
        ):
            truth = truth_of(arguments[0])
            self.doubt(
                possibly(truth.false) if informed else possibly(truth.false & ~truth.true) if self.varying_path() else 0
            )
        elif (
            informed
            or is_suspect
            or (sounds_like_check and self.varying_path())
            or (name.isupper() and sounds_like_check and not arguments)
        ):
            self.doubt(self.universe)

    def varying_path(self) -> bool:
        """Whether this is the whole of a branch that only some GPUs take, where an unseen call may be the refusal."""
        return bool(self.state.by_configuration)

    def unparsed(self, node: s.Unparsed) -> None:
        super().unparsed(node)
        for word in WORD.findall(node.text):
            if self.reads_capability(self.state.variables.get(word, ANY_VALUE)) or word in PARTS:
                self.doubt(self.universe)


def _may_refuse(definition: Definition) -> bool:
    """Whether it may be a helper that never returns."""
    return definition.text.count(";") <= _FEW_STATEMENTS and any(
        word in idioms.NEVER_RETURN or idioms.SOUNDS_LIKE_CHECK.search(word) for word in definition.words
    )


def _written_to(node: s.Node) -> s.Call | None:
    """The call in `CHECK(x) << "why"`."""
    while isinstance(node, s.Binary) and node.operator == "<<":
        node = node.left
        if isinstance(node, s.Call):
            return node
    return None


def _pointee(node: s.Node) -> s.Node:
    return node.operand if isinstance(node, s.Unary) and node.operator == "&" else node


class _WriteRecorder(HostInterpreter):
    is_recording_writes = True

    def is_source(self, words: frozenset[str]) -> bool:
        return readers_of(self.world.project).are_in(words)


class _Stored(NamedTuple):
    value: Value
    decisions: tuple[Decision, ...]


class _Stores:
    def __init__(self, project: Project) -> None:
        self._world = World(project, set())
        self._for_reader: dict[tuple[str, Unit], _Stored | None] = {}
        self._found: dict[tuple[str, tuple[Definition, ...]], _Stored | None] = {}

    def of(self, name: str, writers: list[Definition], reader: Unit) -> _Stored | None:
        if (name, reader) not in self._for_reader:
            self._for_reader[name, reader] = self._nearest(name, writers, reader)
        return self._for_reader[name, reader]

    def _nearest(self, name: str, writers: list[Definition], reader: Unit) -> _Stored | None:
        closest = max(nearness(reader, writer.unit) for writer in writers)
        related = tuple(writer for writer in writers if nearness(reader, writer.unit) >= closest - 1)
        if (name, related) not in self._found:
            self._found[name, related] = None  # a copy from the same member says nothing
            self._found[name, related] = self._gather(name, related)
        return self._found[name, related]

    def _gather(self, name: str, writers: tuple[Definition, ...]) -> _Stored | None:
        outcomes = (_WriteRecorder.outcome(self._world, writer, {}) for writer in writers)
        writes = [
            e
            for outcome in outcomes
            if outcome
            for e in outcome.events
            if isinstance(e.what, Write) and e.what.name == name
        ]
        if not writes:
            return None
        value = collected(
            (key, where & surely(possibly(e.reach)))
            for e in writes
            if isinstance(e.what, Write)
            for key, where in e.what.value
        )
        seen = disputed = 0
        for where in value.values():
            disputed |= seen & possibly(where)
            seen |= possibly(where)
        unsure = surely(disputed | EVERY_GPU & ~seen)
        value = collected(
            (*((key, where & (POSSIBLE_LAYER | ~unsure)) for key, where in value.items()), (OPAQUE, unsure))
        )
        return _Stored(value, writes[0].decisions[-3:])
