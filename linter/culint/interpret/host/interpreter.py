"""Host code: what holds when a function is entered, which calls are followed, and what it leaves behind."""

from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, union, varies_by_target
from culint.cuda.truth import (
    ALWAYS,
    freely,
    possibly,
)
from culint.interpret.flow.branching import Decision, place_of
from culint.interpret.flow.calls import are_known, callables_in, is_small
from culint.interpret.flow.state import State
from culint.interpret.flow.things import frozen
from culint.interpret.flow.world import Outcome
from culint.interpret.host.capability import (
    ASSUMPTION,
    stated_truth,
)
from culint.interpret.host.readers import readers_of
from culint.interpret.host.stores import Stores, Write
from culint.interpret.host.unknowns import FINE_GRAINED, Unknowns
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    Value,
    extent,
    is_unknown,
)
from culint.symbols.definition import Definition

_FEW_STATEMENTS = 6


class HostInterpreter(Unknowns):
    keeps_stored_values = True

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
        stores = self.world.project.shared(_stores)
        found = stores.of(name, writers, self.definition.unit)
        if found is None:
            return None
        self.decisions += found.decisions
        return found.value

    def _finished(self, fell_through: State) -> Outcome:
        """Where a helper returns the capability or else what a cache holds, the cache holds the same."""
        outcome = super()._finished(fell_through)
        known = {key: where for key, where in outcome.result.items() if not is_unknown(key) or key is OPAQUE}
        may_be_cached = len(known) >= FINE_GRAINED or (len(known) > 1 and "static" in self.definition.words)
        if may_be_cached and _is_one_for_each_gpu(known):
            outcome.result = known
        elif self._is_chosen_by_types(outcome.result):
            outcome.result = ANY_VALUE
        return outcome

    def _is_chosen_by_types(self, result: Value) -> bool:
        """A template that picks between results at compile time, and knows nothing of the GPU, returns data."""
        definition = self.definition
        is_data = result.keys() <= {ANY, 0, 1} and (ANY in result or len(result) > 1)
        if not is_data or freely(extent(result)) or self.decisions:
            return False
        deduced = {name for each in definition.template_parameters for name in each.names}
        takes_any_type = any(getattr(each.type, "name", "") in deduced for each in definition.parameters)
        is_generic = takes_any_type and "constexpr" in definition.words
        return is_generic and not readers_of(self.world.project).are_in(definition.words)

    def go_elsewhere(self) -> None:
        """A `goto` is taken to leave the function, as it does on the way to cleaning up."""
        self.returned.append((OPAQUE_VALUE, self.state))
        self.stop()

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


def _may_refuse(definition: Definition) -> bool:
    """Whether it may be a helper that never returns."""
    return definition.text.count(";") <= _FEW_STATEMENTS and any(
        word in idioms.NEVER_RETURN or idioms.SOUNDS_LIKE_CHECK.search(word) for word in definition.words
    )


class _WriteRecorder(HostInterpreter):
    is_recording_writes = True

    def is_source(self, words: frozenset[str]) -> bool:
        return readers_of(self.world.project).are_in(words)


def _stores(project: Project) -> Stores:
    return Stores(project, _WriteRecorder)


def _is_one_for_each_gpu(value: Value) -> bool:
    """Whether the alternatives that vary share the GPUs out, as a capability's do."""
    varying = [
        possibly(where) for key, where in value.items() if key is not OPAQUE and varies_by_target(where, EVERY_GPU)
    ]
    covered = union(varying)
    return bool(varying) and sum(varying) == covered and covered | possibly(value.get(OPAQUE, 0)) == EVERY_GPU
