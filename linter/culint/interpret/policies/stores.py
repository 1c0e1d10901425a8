"""What functions that ask about the GPU keep in globals and fields. A field is the same in all objects."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import POSSIBLE_LAYER, disputed, freely, possibly, surely
from culint.interpret.analysis import Analysis
from culint.interpret.events import Decision, Event, Summary
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.objects import Frozen, Record, frozen, kept, only_key
from culint.interpret.policies.gpu_queries import ASKED_FOR_FEATURE
from culint.interpret.policies.host import HostPolicy
from culint.interpret.policies.readers import Readers
from culint.parse import syntax as s
from culint.preprocess.values import OPAQUE, OPAQUE_VALUE, Value, collected, extent, is_unknown, merged
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.function import INITIALISE, Function
from culint.symbols.symbol import Symbol, Variable

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_DECISIONS_SHOWN = 3


class Write(NamedTuple):
    variable: Variable
    value: Frozen
    is_telling: bool  # whether it depends on the GPU


class _Writes(Listener):
    def __init__(self, readers: Readers) -> None:
        self._readers = readers

    def wants(self, frame: Frame, node: s.Node) -> bool:
        mentioned = frame.code.mentioned_in(node)
        is_told = frame.varying or frame.is_controlled or frame.decisions or type(node) is s.Assign
        return bool(is_told) and (INITIALISE in mentioned or not self._readers.written.isdisjoint(mentioned))

    def write(self, frame: Frame, target: s.Node, value: Value) -> None:
        path = frame.state.path
        is_chosen = varies_by_target(possibly(path), EVERY_GPU) and not any(map(is_unknown, value))
        is_asked = ASKED_FOR_FEATURE in frame.notes and (
            OPAQUE in value or frame.is_guessing or (possibly(path) & ~freely(path))
        )
        is_telling = frame.varies_by_target(value) or is_chosen or bool(is_asked)
        if (is_telling or only_key(value) in (0, 1)) and (variable := _variable_of(frame, target)):
            frame.note(
                Write(variable, frozen(OPAQUE_VALUE if is_asked else kept(value)), is_telling), frame.span(target)
            )

    def output(self, frame: Frame, target: s.Node, value: Value) -> None:
        self.write(frame, target, value)

    def open_events(self, symbol: Symbol, events: list[Event], is_generic: bool) -> list[Event]:
        told = {each.what.variable for each in events if isinstance(each.what, Write) and each.what.is_telling}
        return [each for each in events if isinstance(each.what, Write) and each.what.variable in told]


def _variable_of(frame: Frame, target: s.Node) -> Variable | None:
    while isinstance(target, s.Index | s.Unary | s.Cast):
        target = target.owner if isinstance(target, s.Index) else target.operand
    if isinstance(target, s.Member):
        found = frame.semantics.expressions.member(target, frame.environment)
    else:
        found = frame.semantics.meaning(target, frame.environment) if isinstance(target, s.Name) else t.UNKNOWN
    symbol = found.symbols[0] if type(found) is Found else None
    return _defined(frame, symbol) if isinstance(symbol, Variable) and not symbol.is_model else None


def _defined(frame: Frame, symbol: Variable) -> Variable:
    """An `extern` and its definition are one variable."""
    found = symbol if symbol.is_field else next(iter(frame.semantics.lookup.definitions(symbol)), symbol)
    return found if isinstance(found, Variable) else symbol


class Stores:
    def __init__(self, project: "Project", readers: Readers) -> None:
        self._project = project
        self._readers = readers
        # For each variable, what each function that writes it leaves there.
        self._written: dict[Variable, dict[Hashable, tuple[Value, tuple[Decision, ...]]]] = {}
        self._names: set[str] = set()
        self._asked: set[Variable] = set()
        self._analysis = self._new_analysis()

    def _new_analysis(self) -> Analysis:
        return Analysis(self._project, HostPolicy(self._readers), _Writes(self._readers))

    def confirmed(self, functions: list[Function]) -> list[Variable]:
        """Run some functions. Gives the variables that are now first known to depend on the GPU."""
        self._analysis, known = self._new_analysis(), set(self._written)
        for function in functions:
            self._project.attempt(function.unit, self._run, function)
        return [each for each in self._written if each not in known]

    def _run(self, function: Function) -> list[None]:
        summary, left = self._analysis.generic(function), dict[Variable, tuple[Value, tuple[Decision, ...]]]()
        for event in summary.events if isinstance(summary, Summary) else ():
            assert isinstance(event.what, Write)
            where, variable = surely(possibly(event.reach)), event.what.variable
            before, decisions = left.get(variable, ({}, ()))
            left[variable] = merged((before, ~where), (dict(event.what.value), where)), event.decisions or decisions
        for variable, (value, decisions) in left.items():
            self._written.setdefault(variable, {})[frozen(value)] = value, decisions[-_DECISIONS_SHOWN:]
            self._names.add(variable.name)
        return []

    def _ask_setters(self, frame: Frame, field: Variable) -> None:
        """A constructor or another method may keep what a reader gives it."""
        self._asked.add(field)
        semantics = frame.semantics
        methods = (
            (each for each in semantics.index.members_in_order(field.owner) if isinstance(each, Function))
            if field.owner
            else ()
        )
        setters = [
            each
            for method in methods
            if method.parameters
            for each in semantics.lookup.definitions(method)
            if field.name in each.words
        ]
        references = self._readers.references
        named = (field.owner if field.owner and each.name == field.owner.name else each for each in setters)
        users = [user for each in dict.fromkeys(named) for user in references.users(each) if user in self._readers.told]
        self._readers.written.add(field.name)
        for user in dict.fromkeys(users):
            if isinstance(user, Function):
                self._project.attempt(user.unit, self._run, user)

    def is_stored(self, symbol: Variable) -> bool:
        return symbol in self._written

    def has_name(self, name: str) -> bool:
        return name in self._names

    def value_of(self, frame: Frame, symbol: Variable, first: Value | None) -> Value | None:
        """Where nothing is written a flag keeps its `first` value, and anything else is unknown."""
        if symbol.is_field and symbol not in self._asked and not isinstance(frame.analysis.listener, _Writes):
            self._ask_setters(frame, symbol)
        if symbol.name not in self._names or not (writes := self._written.get(_defined(frame, symbol))):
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


def _readers(project: "Project") -> Readers:
    return Readers(project, lambda readers: Stores(project, readers))


def host_policy(project: "Project") -> HostPolicy:
    return HostPolicy(project.lasting(_readers))
