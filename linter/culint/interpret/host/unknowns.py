"""Which unknowns of host code are run-time data, and which could be a check of the GPU."""

import re
from collections.abc import Hashable, Sequence

from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target
from culint.cuda.truth import (
    DEFAULT_LAYER,
    FREE_LAYER,
    Layered,
    Truth,
    by_default,
    possibly,
    surely,
)
from culint.interpret.flow.branching import place_of
from culint.interpret.flow.calls import are_known, callee_name
from culint.interpret.flow.state import State
from culint.interpret.flow.things import FunctionRef, only_key
from culint.interpret.flow.world import Event
from culint.interpret.host.capability import (
    PARTS,
    PROPERTIES,
    PROPERTIES_VALUE,
)
from culint.interpret.host.queries import DeviceQueries
from culint.interpret.host.readers import readers_of
from culint.parse import syntax as s
from culint.parse.lexical import WORD
from culint.preprocess.values import (
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Data,
    Value,
    constant,
    extent,
    is_unknown,
    merged,
    truth_of,
)
from culint.symbols.declarations import Declared
from culint.symbols.definition import Definition

_ONE_RETURN = re.compile(r"\s*return\b[^;]*;\s*")
_PROPERTY_HOLDERS = ("prop", "dev", "gpu", "info", "cap", "cc")
_FAR_CALLS = 2
FINE_GRAINED = 6  # a value with this many alternatives is a capability, not a choice made by one


class Unknowns(DeviceQueries):
    def stored(self, name: str) -> Value | None:
        raise NotImplementedError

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

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        for one, other in ((left, right), (right, left)):
            if (
                len(one) >= FINE_GRAINED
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

    def unparsed(self, node: s.Unparsed) -> None:
        if _ONE_RETURN.fullmatch(node.text):  # what it returns is not known, but that it does is
            self.missed.update(WORD.findall(node.text))
            self.returned.append((OPAQUE_VALUE, self.state))
            self.stop()
            return
        super().unparsed(node)
        for word in WORD.findall(node.text):
            if self.reads_capability(self.state.variables.get(word, ANY_VALUE)) or word in PARTS:
                self.doubt(self.universe)


def _written_to(node: s.Node) -> s.Call | None:
    """The call in `CHECK(x) << "why"`."""
    while isinstance(node, s.Binary) and node.operator == "<<":
        node = node.left
        if isinstance(node, s.Call):
            return node
    return None
