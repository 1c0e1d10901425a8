"""The writes by which a function keeps something about the GPU in a global or a field."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import freely, possibly
from culint.interpret.call import Call
from culint.interpret.events import Event
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.objects import Frozen, frozen, kept, only_key
from culint.interpret.policies.gpu_queries import ASKED_FOR_FEATURE
from culint.interpret.policies.readers import Readers
from culint.parse import syntax as s
from culint.preprocess.values import OPAQUE, OPAQUE_VALUE, Value, is_unknown
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.environment import Environment
from culint.symbols.function import INITIALISE, Function
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Symbol, Variable
from culint.symbols.walking import walk_function


class Write(NamedTuple):
    variable: Variable
    value: Frozen
    is_telling: bool  # whether it depends on the GPU


class Writes(Listener):
    reads_data_checks = False

    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        self.names: set[str] = set()  # of the variables that are looked for, and of their setters

    def wants(self, frame: Frame, node: s.Node) -> bool:
        mentioned = frame.code.mentioned_in(node)
        is_told = frame.varying or frame.is_controlled or frame.decisions or type(node) is s.Assign
        return bool(is_told) and (INITIALISE in mentioned or not self.names.isdisjoint(mentioned))

    def follows(self, frame: Frame, call: Call, function: Function) -> bool | None:
        """What another function refuses has no bearing on what this one keeps."""
        is_wanted = self._readers.of(function).answers or function.is_model or function.is_short
        return None if is_wanted or (function.name in self.names and call.telling) else False

    def write(self, frame: Frame, target: s.Node, value: Value) -> None:
        path = frame.state.path
        is_chosen = varies_by_target(possibly(path), EVERY_GPU) and not any(map(is_unknown, value))
        is_guessed = frame.is_guessing or possibly(path) & ~freely(path)
        is_asked = ASKED_FOR_FEATURE in frame.notes and (
            OPAQUE in value or (is_guessed and _is_a_flag(frame, target, value))
        )
        is_telling = frame.varies_by_target(value) or is_chosen or bool(is_asked)
        if not is_telling and only_key(value) not in (0, 1):
            return
        variable = variable_of(frame.semantics, target, frame.environment)
        if variable and variable.name in self.names and can_hold_an_answer(frame.semantics, variable):
            frame.note(
                Write(variable, frozen(OPAQUE_VALUE if is_asked else kept(value)), is_telling), frame.span(target)
            )

    def output(self, frame: Frame, target: s.Node, value: Value) -> None:
        self.write(frame, target, value)

    def open_events(self, symbol: Symbol, events: list[Event], is_generic: bool) -> list[Event]:
        told = {each.what.variable for each in events if isinstance(each.what, Write) and each.what.is_telling}
        return [each for each in events if isinstance(each.what, Write) and each.what.variable in told]


def _is_a_flag(frame: Frame, target: s.Node, value: Value) -> bool:
    """A constant, or a pointer, which is one by being set at all. What the GPU decides is an answer in itself."""
    is_constant = not (any(map(is_unknown, value)) or frame.varies_by_target(value))
    return is_constant or type(frame.type_of(target)) is t.Pointer


def stores_of(semantics: Semantics, function: Function, names: Set[str]) -> Iterator[Variable]:
    """The globals and fields that a function means by some names, if they can hold an answer."""
    for node, environment in walk_function(semantics, function):
        name = node.member if isinstance(node, s.Member) else node
        if isinstance(name, s.Name) and name.name in names and not name.local:
            variable = variable_of(semantics, node, environment)
            if variable and can_hold_an_answer(semantics, variable):
                yield variable


def can_hold_an_answer(semantics: Semantics, variable: Variable) -> bool:
    """A pointer to memory says nothing about the GPU, even if what it points to was allocated for some only."""
    type_ = _type_of(semantics, variable)
    return not (type(type_) is t.Pointer and t.plain(type_.target) == t.VOID)


def can_hold_a_mode(semantics: Semantics, variable: Variable) -> bool:
    return isinstance(_type_of(semantics, variable), t.Builtin | t.EnumType)


def is_bool(semantics: Semantics, variable: Variable) -> bool:
    return "bool" in variable.specifiers or _type_of(semantics, variable) == t.BOOL


def _type_of(semantics: Semantics, variable: Variable) -> t.Argument:
    owner = semantics.classes.generic(semantics.lookup.class_of(variable))
    return t.plain(semantics.expressions.of_symbol(variable, owner, ()))


def variable_of(semantics: Semantics, target: s.Node, environment: Environment) -> Variable | None:
    while isinstance(target, s.Index | s.Unary | s.Cast):
        target = target.owner if isinstance(target, s.Index) else target.operand
    if isinstance(target, s.Member):
        found = semantics.expressions.member(target, environment)
    else:
        found = semantics.meaning(target, environment) if isinstance(target, s.Name) else t.UNKNOWN
    symbol = found.symbols[0] if type(found) is Found else None
    return defined(semantics, symbol) if isinstance(symbol, Variable) and not symbol.is_model else None


def defined(semantics: Semantics, symbol: Variable) -> Variable:
    """An `extern` and its definition are one variable."""
    found = symbol if symbol.is_field else next(iter(semantics.lookup.definitions(symbol)), symbol)
    return found if isinstance(found, Variable) else symbol
