"""What functions that ask about the GPU keep in globals and fields. A field is the same in all objects."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from culint.cuda.configs import EVERY_GPU
from culint.cuda.idioms import sounds_like_capability
from culint.cuda.truth import POSSIBLE_LAYER, disputed, possibly, surely
from culint.interpret.analysis import Analysis
from culint.interpret.events import Decision, Summary
from culint.interpret.frame import Frame
from culint.interpret.objects import Record, frozen, only_key
from culint.interpret.policies.host import HostPolicy
from culint.interpret.policies.readers import NoReaders, Readers, is_example_or_test
from culint.interpret.policies.taint import is_assigned, taint_of
from culint.interpret.policies.writes import Write, Writes, can_hold_an_answer, defined, stores_of
from culint.preprocess.values import OPAQUE_VALUE, Value, collected, extent, merged
from culint.source.reads import Reads, note
from culint.symbols.function import Function
from culint.symbols.symbol import Class, Symbol, Variable

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_DECISIONS_SHOWN = 3
_OTHER_WRITERS, _USERS = 2, 40
_RUNS = 100  # below a function that may keep an answer
_MAKERS = 6  # with more functions that make an object, its fields are not the same in all


class Stores:
    def __init__(self, project: "Project", readers: Readers) -> None:
        self._project = project
        self._readers = readers
        # For each variable, what each function that writes it leaves there.
        self._written: dict[Variable, dict[Hashable, tuple[Value, tuple[Decision, ...]]]] = {}
        self._names: set[str] = set()
        self._kinds: dict[Variable, bool] = {}
        self._asked: set[Hashable] = set()
        # What is learnt later changes the answers for all who ask, so it counts with what was read at first.
        self._later_reads = Reads()
        note(self._later_reads)
        self._listener, self._policy = Writes(readers), HostPolicy(readers, follows_refusals=False)
        self._analysis = Analysis(project, self._policy, self._listener)

    def confirmed(self, writers: dict[Function, set[str]]) -> list[Variable]:
        """Run functions that may write some names. Gives the variables that are newly known to depend on the GPU."""
        self._analysis, known = Analysis(self._project, self._policy, self._listener), set(self._written)
        semantics, attempt = self._analysis.semantics, self._project.attempt
        rare = {each: set(filter(self._may_be_for_answers, names)) for each, names in writers.items()}
        found = ((each, attempt(each.unit, stores_of, semantics, each, names)) for each, names in rare.items() if names)
        kept_in = {each: [*filter(self._is_for_answers, variables)] for each, variables in found}
        self._listener.names.update(each.name for variables in kept_in.values() for each in variables)
        for function in filter(kept_in.get, kept_in):
            attempt(function.unit, self._run, function)
        return [each for each in self._written if each not in known]

    def _may_be_for_answers(self, name: str) -> bool:
        return sounds_like_capability(name) or len(self._project.mentioning(name)) <= _USERS

    def _is_for_answers(self, variable: Variable) -> bool:
        """A field that many functions set without asking the GPU holds data, even if one sets it by the GPU."""
        if not self._may_be_for_answers(variable.name):
            return False
        if variable not in self._kinds:
            references = self._readers.references.to(variable) if variable.is_field else ()
            writers = {each.user for each in references if is_assigned(each) and each.user not in self._readers.told}
            is_common = len({each.user for each in references}) > _USERS and not sounds_like_capability(variable.name)
            self._kinds[variable] = len(writers) <= _OTHER_WRITERS and not is_common
        return self._kinds[variable]

    def _run(self, function: Function) -> list[None]:
        self._analysis.most_runs = _RUNS
        summary, left = self._analysis.generic(function), dict[Variable, tuple[Value, tuple[Decision, ...]]]()
        for event in summary.events if isinstance(summary, Summary) else ():
            assert isinstance(event.what, Write)
            where, variable = surely(possibly(event.reach)), event.what.variable
            if not self._is_for_answers(variable):
                continue
            before, decisions = left.get(variable, ({}, ()))
            left[variable] = merged((before, ~where), (dict(event.what.value), where)), event.decisions or decisions
        for variable, (value, decisions) in left.items():
            self._written.setdefault(variable, {})[frozen(value)] = value, decisions[-_DECISIONS_SHOWN:]
            self._names.add(variable.name)
        return []

    @cached_property
    def _words_of_told(self) -> frozenset[str]:
        return frozenset[str]().union(*(each.words for each in self._readers.told))

    def _ask_setters(self, frame: Frame, field: Variable) -> None:
        """A constructor or another method may keep what a reader gives it."""
        self._asked.add(field)
        semantics, record = frame.semantics, field.owner
        if record is None or not self._may_be_for_answers(field.name) or not can_hold_an_answer(semantics, field):
            return
        methods = (
            each
            for each in semantics.index.members_in_order(record)
            if isinstance(each, Function) and each.name in self._words_of_told and each.parameters
        )
        setters = (each for method in methods for each in semantics.lookup.definitions(method))
        named = (record if each.name == record.name else each for each in setters if _keeps(each, field))
        for setter in dict.fromkeys(each for each in named if self._is_for_answers(field)):
            users = [each for each in self._readers.references.users(setter) if not is_example_or_test(each.unit)]
            for user in users if len(users) <= _MAKERS else ():
                sources = self._readers.told.get(user)
                if sources and isinstance(user, Function) and setter.name in taint_of(user, sources).informed:
                    self._ask_user(user, setter, record)

    def _ask_user(self, user: Function, setter: Symbol, record: Class) -> None:
        """One run tells of every field that the setter has."""
        if (user, setter) not in self._asked:
            self._asked.add((user, setter))
            members = self._analysis.semantics.index.members_in_order(record)
            self._listener.names = {setter.name, *(each.name for each in members if isinstance(each, Variable))}
            self._analysis = Analysis(self._project, self._policy, self._listener)
            self._project.attempt(user.unit, self._run, user)

    def is_stored(self, symbol: Variable) -> bool:
        return symbol in self._written

    def has_name(self, name: str) -> bool:
        return name in self._names

    def value_of(self, frame: Frame, symbol: Variable, first: Value | None) -> Value | None:
        """Where nothing is written a flag keeps its `first` value, and anything else is unknown."""
        if symbol.is_field and symbol not in self._asked and not isinstance(frame.analysis.listener, Writes):
            with Reads() as reads:
                self._ask_setters(frame, symbol)
            self._later_reads.notes.add(reads)
        if symbol.name not in self._names or not (writes := self._written.get(defined(frame.semantics, symbol))):
            return None
        value = merged(*((each, surely(EVERY_GPU)) for each, _ in writes.values()))
        frame.decisions += next(iter(writes.values()))[1]
        is_record = all(type(key) is Record for key in value)
        unsure = 0 if is_record and len(value) == 1 else surely(disputed(value.values()))
        unwritten = surely(EVERY_GPU & ~extent(value))
        rest = first if first and only_key(first) in (0, 1) else OPAQUE_VALUE
        sure = collected((key, where & (POSSIBLE_LAYER | ~unsure)) for key, where in value.items())
        frame.unknown(OPAQUE_VALUE, f"it is not known on which GPUs `{symbol.name}` is set", frame.code.tree)
        return merged((sure, -1), (OPAQUE_VALUE, unsure), (rest, unwritten))


def _keeps(setter: Symbol, field: Variable) -> bool:
    """Whether a short method, or a constructor, may put an argument in a field."""
    if not isinstance(setter, Function) or field.name not in setter.words or not field.owner:
        return False
    given = {each.name for each in setter.parameters}
    return (setter.is_short or setter.name == field.owner.name) and field.name in taint_of(setter, given).written


def _readers(project: "Project") -> Readers:
    return Readers(project, lambda readers: Stores(project, readers))


def host_policy(project: "Project", follows_refusals: bool = True) -> HostPolicy:
    return HostPolicy(project.lasting(_readers), follows_refusals)


def screening_policy(project: "Project") -> HostPolicy:
    return HostPolicy(NoReaders(project, lambda readers: Stores(project, readers)))
