"""Reading variables, fields and elements. A pointer stands for what it points to."""

from collections.abc import Callable, Hashable

from culint.cuda.predefined import PREDEFINED
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER
from culint.interpret.deferring import aside, is_telling
from culint.interpret.enumerators import enumerator
from culint.interpret.frame import EVALUATORS, Frame, handles
from culint.interpret.objects import UNSET, Record, resolved
from culint.parse import syntax as s
from culint.parse.cxx.mentions import THIS
from culint.preprocess.presence import predefined_value
from culint.preprocess.values import ANY, OPAQUE, OPAQUE_VALUE, Value, collected, constant, is_unknown, merged
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.environment import Environment, Lazy
from culint.symbols.names import LocalVariable
from culint.symbols.symbol import Enumerator, Symbol, Variable

# The slot for the globals that a function has written, as the fields of one object.
GLOBALS = "globals"
NO_GLOBALS = constant(Record({}))
_PAIR = {"first": 0, "second": 1}


@handles(EVALUATORS, s.Name)
def _name(frame: Frame, node: s.Name) -> Value:
    local = node.local
    if local is not None and "typedef" not in local.declarations[0].qualifiers:
        value = read_local(frame, *frame.environment.home(local))
        if frame.run.guessed and frame.environment.slot(local) in frame.run.guessed:
            frame.run.guesses += 1
        index = frame.environment.pack_index
        return value if index is None or "pack" not in local.declarations[0].qualifiers else component(value, index)
    if node.name == "this":
        return this(frame)
    if node.name in PREDEFINED:
        return collected((key, frame.placed(where)) for key, where in predefined_value(node.name).items())
    return _denoted(frame, node, node, frame.semantics.meaning(node, frame.environment), lambda: this(frame))


@handles(EVALUATORS, s.Member)
def _member(frame: Frame, node: s.Member) -> Value:
    whole = frame.value(node.owner)
    name = node.member.name
    if all(type(key) is Record and UNSET not in key.fields.get(name, (UNSET,)) for key in whole):
        return _field(frame, node, name, t.UNKNOWN, whole)
    found = frame.semantics.expressions.member(node, frame.environment)
    if isinstance(found, t.External | t.Unresolved):
        return _field(frame, node, name, found, whole)
    return _denoted(frame, node, node.member, found, lambda: whole)


@handles(EVALUATORS, s.Index)
def _index(frame: Frame, node: s.Index) -> Value:
    whole = frame.value(node.owner)
    is_listed = frame.listener.hears_expressions or any(type(key) is Record for key in whole)
    if is_listed or frame.must_run(node.index):
        return element_of(frame, whole, frame.value(node.index))
    return frame.policy.element(frame, whole, node.index)


def this(frame: Frame) -> Value:
    return resolved(frame.state.variables.get(THIS, frame.policy.data))


def read_local(frame: Frame, home: Environment, local: s.Local) -> Value:
    value = frame.state.variables.get(local)
    if value is not None:
        return resolved(value)
    if local in home.bound or "parameter" in local.declarations[0].qualifiers:
        return tag_value(frame, frame.semantics.expressions.of_local(LocalVariable(local, home))) or frame.policy.data
    # A constant expression is evaluated apart from its function, so a constant that it names has not been declared.
    key = (id(frame.analysis), local)
    if key not in home.cache:
        home.cache[key] = frozenset(OPAQUE_VALUE.items())  # what a cycle sees
        parts = [(_constant_local(frame, home, each), frame.placed(each.where & ALWAYS)) for each in local.declarations]
        home.cache[key] = frozenset((parts[0][0] if len(parts) == 1 else merged(*parts)).items())
    return dict(home.cache[key])  # type: ignore[call-overload,no-any-return]


def _constant_local(frame: Frame, home: Environment, declaration: s.Declaration) -> Value:
    def declared(its: Frame) -> Value:
        its.execute_now(declaration)
        return resolved(its.state.variables.get(declaration.locals[0], OPAQUE_VALUE))

    if not is_constant(declaration) or len(declaration.locals) > 1:
        return tag_value(frame, frame.semantics.expressions.of_declaration(declaration, home)) or OPAQUE_VALUE
    return aside(frame, home, frame.semantics.codes.of(declaration), {}, declared)


def is_constant(declaration: s.Declaration) -> bool:
    type_ = declaration.type
    while isinstance(type_, s.ArrayOf | s.ReferenceTo):
        type_ = type_.element if isinstance(type_, s.ArrayOf) else type_.target
    return "constexpr" in declaration.qualifiers or isinstance(type_, s.ConstOf)


def tag_value(frame: Frame, type_: t.Argument) -> Value | None:
    """An object of a class such as `integral_constant` is its `value`."""
    type_ = t.plain(type_)
    found = frame.semantics.classes.member(type_, "value") if type(type_) is t.ClassType else None
    symbol = found.symbols[0] if type(found) is Found else None
    if type(symbol) is not Variable or symbol.is_field or type(found) is not Found:
        return None
    return frame.analysis.initial_value(frame, symbol, found.owner, ())


def _denoted(frame: Frame, node: s.Node, name: s.Name, meaning: t.Argument, whole: Callable[[], Value]) -> Value:
    if type(meaning) is t.Varying:
        return merged(
            *((_denoted(frame, node, name, each, whole), frame.placed(where)) for each, where in meaning.options)
        )
    if type(meaning) is LocalVariable:
        is_field = isinstance(node, s.Member)
        return (
            _field(frame, node, name.name, meaning, whole())
            if is_field
            else read_local(frame, meaning.home, meaning.local)
        )
    if type(meaning) is not Found:
        if type(meaning) is t.Overloads:
            for argument in meaning.explicit or ():
                if type(argument) is Lazy and any(map(frame.leads, argument.origin)):
                    argument.get()  # whoever is given the function can then tell that it leads on
            frame.policy.named(frame, node, constant(meaning))
            frame.listener.named(frame, node)
        elif type(meaning) is t.Unresolved or type(meaning) is t.External:
            frame.miss(name.name, f"it could not be told what `{name.name}` means here", node)
        return frame.as_value(meaning, node)
    parts = [(_of_symbol(frame, node, name, meaning, each, whole), each.presence) for each in meaning.symbols]
    if all(value == parts[0][0] for value, _ in parts):
        return parts[0][0]
    placed = [
        (value, frame.policy.placed(where, each.unit))
        for (value, where), each in zip(parts, meaning.symbols, strict=True)
    ]
    return merged(*placed) if len({each.unit for each in meaning.symbols}) == 1 else OPAQUE_VALUE


def _of_symbol(
    frame: Frame, node: s.Node, name: s.Name, found: Found, symbol: Symbol, whole: Callable[[], Value]
) -> Value:
    analysis = frame.analysis
    if isinstance(symbol, Enumerator):
        return frame.as_value(enumerator(frame.semantics, symbol, found.owner), node)
    if not isinstance(symbol, Variable):
        return OPAQUE_VALUE
    if symbol.is_field:
        return _field(frame, node, symbol.name, found, whole())
    keeps_first_value = symbol in analysis.symbols and not frame.policy.is_stored(symbol)
    if any(is_constant(each) for each, _ in symbol.declarations) or keeps_first_value:
        arguments = frame.semantics.arguments(name.arguments or (), frame.environment)
        if (value := analysis.initial_value(frame, symbol, found.owner, arguments, node)) is not None:
            return value
    written = next(iter(resolved(frame.state.variables.get(GLOBALS, NO_GLOBALS))), None)
    value = written.fields.get(symbol) if type(written) is Record else None
    return or_else(value, lambda: frame.policy.variable(frame, node, symbol, found.owner))


def or_else(value: Value | None, otherwise: Callable[[], Value]) -> Value:
    if value is None:
        return otherwise()
    if UNSET not in value:
        return value
    return merged(
        ({key: where for key, where in value.items() if key is not UNSET}, ALWAYS), (otherwise(), value[UNSET])
    )


def _field(frame: Frame, node: s.Node, name: str, found: t.Argument, whole: Value) -> Value:
    parts = [(_field_of(frame, node, name, found, key), where) for key, where in whole.items()]
    return parts[0][0] if all(value == parts[0][0] for value, _ in parts) and parts else merged(*parts)


def _field_of(frame: Frame, node: s.Node, name: str, found: t.Argument, whole: Hashable) -> Value:
    symbol = found.symbols[0] if type(found) is Found else None
    if type(whole) is not Record:
        return (
            constant(whole)
            if isinstance(whole, int) and name == "value"
            else frame.policy.field(frame, node, name, found, whole)
        )
    value = whole.fields.get(name)
    if value is None and 0 in whole.fields:
        position = (
            _position(frame, symbol, found)
            if type(found) is not t.External and found is not t.UNKNOWN
            else _PAIR.get(name)
        )
        value = (
            whole.fields.get(position)
            if position is not None
            else OPAQUE_VALUE
            if is_telling(frame, constant(whole))
            else None
        )

    def unset() -> Value:
        assert type(whole) is Record
        if whole.is_new and isinstance(symbol, Variable) and type(found) is Found:
            default = frame.analysis.initial_value(frame, symbol, found.owner, ())
            if default is not None:
                return default
        return frame.policy.field(frame, node, name, found, whole.rest)

    return or_else(value, unset)


def _position(frame: Frame, symbol: Symbol | None, found: t.Argument) -> int | None:
    if isinstance(symbol, Variable) and symbol.owner and not symbol.owner.bases:
        return frame.semantics.classes.fields(symbol.owner).index(symbol)
    return None


def component(value: Value, index: int) -> Value:
    """One part of a pair, a tuple or a struct."""
    parts = []
    for key, where in value.items():
        items = [*key.fields.values()] if type(key) is Record and (key.is_new or key.items) else []
        part = (
            key.fields.get(index)
            if type(key) is Record and 0 in key.fields
            else items[index]
            if index < len(items)
            else None
        )
        parts.append((part or constant(key if is_unknown(key) else OPAQUE), where))
    return parts[0][0] if len(parts) == 1 else merged(*parts)


def element_of(frame: Frame, whole: Value, index: Value) -> Value:
    """What is not a list that is written out stands for each of its elements."""
    parts = []
    for key, where in whole.items():
        if type(key) is not Record or not any(type(name) is int for name in key.fields):
            parts.append((constant(_any_element(key)), where))
            continue
        for position, its in index.items():
            if isinstance(position, int):
                parts.append((or_else(key.fields.get(position), lambda: constant(key.rest)), where & its))  # noqa: B023
                continue
            # A table's row is tested and then used, and nothing ties the two together if its index is not known.
            for item in (*key.fields.values(), *[constant(key.rest)] * (not key.is_new)):
                is_row = any(type(each) is Record for each in item)
                parts.append(
                    (or_else(item, lambda: constant(ANY)), where & its & (POSSIBLE_LAYER if is_row else ALWAYS))
                )
    return merged(*parts) or OPAQUE_VALUE


def _any_element(whole: Hashable) -> Hashable:
    """An object of which nothing is known, not even its class, says no more of what it holds."""
    return whole.rest if type(whole) is Record and not whole.fields and whole.type is None else whole
