"""What functions that ask about the GPU keep in globals and fields. A field is the same in all objects."""

import re
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from culint.cuda.configs import EVERY_GPU
from culint.cuda.idioms import sounds_like_capability
from culint.cuda.truth import POSSIBLE_LAYER, disputed, possibly, surely
from culint.interpret.analysis import Analysis, semantics_of
from culint.interpret.events import Decision, Summary
from culint.interpret.frame import Frame
from culint.interpret.objects import Record, frozen, only_key
from culint.interpret.policies.host import HostPolicy
from culint.interpret.policies.reader_search import search
from culint.interpret.policies.readers import Readers, is_example_or_test
from culint.interpret.policies.taint import is_assigned, taint_of
from culint.interpret.policies.writes import (
    Write,
    Writes,
    can_hold_a_mode,
    can_hold_an_answer,
    defined,
    is_bool,
    stores_of,
)
from culint.preprocess.values import ANY, OPAQUE_VALUE, Value, collected, extent, merged
from culint.source.readers import Address, Reader
from culint.source.reads import remembered
from culint.symbols.function import Function
from culint.symbols.symbol import Class, Symbol, Variable

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_DECISIONS_SHOWN = 3
_OTHER_WRITERS, _USERS = 2, 40
_RUNS, _STEPS = 100, 2000  # below and in a function that may keep an answer
_WHOLES = 24  # classes around a flag's own, in which to look for one that is made by the GPU
_MAKERS = 6  # with more functions that make an object, its fields are not the same in all


Left: TypeAlias = tuple[Value, tuple[Decision, ...]]


class Stores:
    """The readers say which functions write a variable. What those leave in it is worked out when it is read."""

    def __init__(self, readers: Readers, has_limits: bool = True) -> None:
        self._project, self._readers, self._has_limits = readers.project, readers, has_limits
        self._policy = HostPolicy(readers, follows_refusals=False)
        self._running: set[Address] = set()
        self._given: set[Variable] = set()  # the fields that were seen to be given an answer by a setter's caller
        self._given_names: set[str] = set()

    def confirmed(self, writers: dict[Function, set[str]]) -> dict[Variable, list[Function]]:
        """Run functions that may write some names. Gives the variables that depend on the GPU, with their writers."""
        listener, attempt = Writes(self._readers), self._project.attempt
        analysis = Analysis(self._project, self._policy, listener)
        rare = {each: set(filter(self._may_be_for_answers, names)) for each, names in writers.items()}
        found = (
            (each, attempt(each.unit, stores_of, analysis.semantics, each, names))
            for each, names in rare.items()
            if names
        )
        kept_in = {each: [*filter(self._is_for_answers, variables)] for each, variables in found}
        listener.names.update(each.name for variables in kept_in.values() for each in variables)
        stored: dict[Variable, list[Function]] = {}
        for function in filter(kept_in.get, kept_in):
            for variable in self._run(analysis, function):
                stored.setdefault(variable, []).append(function)
        return stored

    @cached_property
    def _without_limits(self) -> "Stores":
        return Stores(self._readers, has_limits=False)

    @remembered
    def writer_past_the_limits(self, variable: Variable) -> str | None:
        """The name of a function that sets a variable by the GPU, though the limits have it taken for data."""
        variable, stores = defined(semantics_of(self._project), variable), self._without_limits
        if not can_hold_a_mode(semantics_of(self._project), variable):
            return None
        known = self._readers.of(variable).writers
        for each in self._readers.may_write(variable.name):
            if not isinstance(each, Function) or each.address in known:
                continue
            left = stores._left_by(each, frozenset([variable.name])).get(variable)
            if left and _may_choose(left[0]):
                return each.name
        if not variable.is_field or not variable.owner or self._left_by_setters(variable):
            return None
        if any(_may_choose(value) for value, _ in stores._left_by_setters(variable)):
            return variable.owner.name
        maker = None if self._hands_down(variable) else stores._hands_down(variable)
        return maker.name if maker else None

    def _may_be_for_answers(self, name: str) -> bool:
        return not self._has_limits or sounds_like_capability(name) or len(self._project.mentioning(name)) <= _USERS

    @remembered
    def _is_for_answers(self, variable: Variable) -> bool:
        """A field that many functions set without asking the GPU holds data, even if one sets it by the GPU."""
        if not self._has_limits:
            return True
        if not self._may_be_for_answers(variable.name):
            return False
        references = self._readers.references.to(variable) if variable.is_field else ()
        writers = {each.user for each in references if is_assigned(each) and not self._readers.of(each.user).told}
        is_common = len({each.user for each in references}) > _USERS and not sounds_like_capability(variable.name)
        is_flag = not writers and is_bool(semantics_of(self._project), variable)
        return is_flag or (len(writers) <= _OTHER_WRITERS and not is_common)

    def _run(self, analysis: Analysis, function: Function) -> dict[Variable, Left]:
        analysis.most_runs, analysis.most_steps, left = _RUNS, _STEPS, dict[Variable, Left]()
        self._running.add(function.address)
        try:
            summaries = self._project.attempt(function.unit, lambda: [analysis.generic(function)])
        finally:
            self._running.discard(function.address)
        for event in (event for each in summaries if isinstance(each, Summary) for event in each.events):
            assert isinstance(event.what, Write)
            where, variable = surely(possibly(event.reach)), event.what.variable
            if self._is_for_answers(variable):
                before, decisions = left.get(variable, ({}, ()))
                value = merged((before, ~where), (dict(event.what.value), where))
                left[variable] = value, event.decisions[-_DECISIONS_SHOWN:] or decisions
        return left

    @remembered
    def _left_by(self, function: Function, names: frozenset[str]) -> dict[Variable, Left]:
        listener = Writes(self._readers)
        listener.names.update(names)
        return self._run(Analysis(self._project, self._policy, listener), function)

    @remembered
    def _left_by_setters(self, field: Variable) -> list[Left]:
        """A constructor or another method may keep what a reader gives it."""
        semantics, record, readers = semantics_of(self._project), field.owner, self._readers
        if record is None or not self._may_be_for_answers(field.name) or not can_hold_an_answer(semantics, field):
            return []
        members, left = semantics.index.members_in_order(record), list[Left]()
        methods = (each for each in members if isinstance(each, Function) and self._may_be_given_an_answer(each))
        setters = (each for method in methods for each in semantics.lookup.definitions(method))
        named = (record if each.name == record.name else each for each in setters if _keeps(each, field))
        for setter in dict.fromkeys(each for each in named if self._is_for_answers(field)):
            users = [each for each in readers.references.users(setter) if not is_example_or_test(each.unit)]
            names = frozenset((setter.name, *(each.name for each in members if isinstance(each, Variable))))
            is_few = len(users) <= _MAKERS or not self._has_limits
            for user in users if is_few or all(readers.of(each).told for each in users) else ():
                sources = readers.of(user).told
                if sources and isinstance(user, Function) and setter.name in taint_of(user, sources).informed:
                    left += filter(None, [self._left_by(user, names).get(field)])
        return left

    @remembered
    def _hands_down(self, flag: Variable) -> Function | None:
        """A function that asks about the GPU and makes an object, a part of which keeps a flag that it is made with."""
        record, index = flag.owner, semantics_of(self._project).index
        if record is None or not is_bool(semantics_of(self._project), flag):
            return None
        is_kept = any(each.name == record.name and _keeps(each, flag) for each in index.members_in_order(record))
        return self._maker_of_a_whole(record) if is_kept else None

    @remembered
    def _maker_of_a_whole(self, part: Class) -> Function | None:
        lookup, records = semantics_of(self._project).lookup, [part]
        for record in islice(records, _WHOLES if self._has_limits else None):
            for user in self._readers.references.users(record):
                whole = lookup.class_of(user)
                if record is not part and isinstance(user, Function) and not is_example_or_test(user.unit):
                    sources = self._readers.of(user).told
                    if sources and _makes(user, record):
                        return user
                if whole and whole not in records and (isinstance(user, Variable) or user.name == whole.name):
                    records.append(whole)
        return None

    @remembered
    def _may_be_given_an_answer(self, method: Function) -> bool:
        is_named = method.name.isidentifier() and any(
            map(self._readers.has_told, self._project.mentioning(method.name))
        )
        return is_named and bool(method.parameters)

    def _writers_of(self, variable: Variable) -> list[Address]:
        """While a function is run to see what it keeps, that is not known yet."""
        return [each for each in self._readers.of(variable).writers if each not in self._running]

    def is_stored(self, symbol: Variable) -> bool:
        return bool(self._writers_of(symbol)) or symbol in self._given

    def has_name(self, name: str) -> bool:
        return name in self._given_names or any(each.writers for each in self._readers.named(name))

    def _left_in(self, frame: Frame, symbol: Variable) -> list[Left]:
        readers, left = self._readers, list[Left]()
        if self.has_name(symbol.name):
            variable = defined(frame.semantics, symbol)
            writers = (
                each for address in self._writers_of(variable) for each in readers.references.at_address(address)
            )
            found = (
                self._left_by(each, readers.kept_by(each.address)) for each in writers if isinstance(each, Function)
            )
            left += (each[variable] for each in found if variable in each)
        if (
            symbol.is_field
            and not isinstance(frame.analysis.listener, Writes)
            and (given := self._left_by_setters(symbol))
        ):
            self._given.add(symbol)
            self._given_names.add(symbol.name)
            left += given
        return left

    def value_of(self, frame: Frame, symbol: Variable, first: Value | None) -> Value | None:
        """Where nothing is written a flag keeps its `first` value, and anything else is unknown."""
        if not (writes := {frozen(each[0]): each for each in self._left_in(frame, symbol)}):
            if isinstance(frame.analysis.listener, Writes) or not (maker := self._hands_down(symbol)):
                return None
            self._given.add(symbol)
            reason = f"`{maker.name}` asks about the GPU, and constructors may hand its answer down to `{symbol.name}`"
            return frame.unknown(OPAQUE_VALUE, reason, frame.code.tree)
        value = merged(*((each, surely(EVERY_GPU)) for each, _ in writes.values()))
        frame.decisions += next(iter(writes.values()))[1]
        is_record = all(type(key) is Record for key in value)
        unsure = 0 if is_record and len(value) == 1 else surely(disputed(value.values()))
        unwritten = surely(EVERY_GPU & ~extent(value))
        rest = first if first and only_key(first) in (0, 1) else OPAQUE_VALUE
        sure = collected((key, where & (POSSIBLE_LAYER | ~unsure)) for key, where in value.items())
        frame.unknown(OPAQUE_VALUE, f"it is not known on which GPUs `{symbol.name}` is set", frame.code.tree)
        return merged((sure, -1), (OPAQUE_VALUE, unsure), (rest, unwritten))


def _may_choose(value: Value) -> bool:
    """A mode or a flag, as opposed to a size that data has a part in."""
    return ANY not in value


def _keeps(setter: Symbol, field: Variable) -> bool:
    """Whether a short method, or a constructor, may put an argument in a field."""
    if not isinstance(setter, Function) or field.name not in setter.words or not field.owner:
        return False
    given = {each.name for each in setter.parameters}
    return (setter.is_short or setter.name == field.owner.name) and field.name in taint_of(setter, given).written


def _makes(function: Function, record: Class) -> bool:
    """Whether it names a class before arguments, as a call of a constructor does."""
    call = re.compile(rf"\b{record.name} (?:> |\w++ )?[({{] \w")
    trees = ((code.tree, code) for code in function.bodies() or ())
    bodies = (code.rendering.tokens_of(tree.start, tree.end) for tree, code in trees)
    return any(call.search(" ".join(token[0] for token in tokens)) for tokens in bodies)


def _found(project: "Project") -> list[Reader]:
    readers = Readers(project, Stores, search=search)
    search(readers, readers.files)
    return readers.found


def _readers(project: "Project") -> Readers:
    return Readers(project, Stores, project.kept_readers(project, lambda: _found(project)), search)


def host_policy(project: "Project", follows_refusals: bool = True) -> HostPolicy:
    return HostPolicy(project.lasting(_readers), follows_refusals)


def screening_policy(project: "Project") -> HostPolicy:
    """For a quick first run, in which only the queries themselves tell something about the GPU."""
    return HostPolicy(Readers(project, Stores))
