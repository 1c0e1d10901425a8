"""The calls that mean the same under every policy: what the settings name, and what the model is built from."""

from collections.abc import Callable
from functools import partial, reduce

from culint.cuda import idioms
from culint.cuda.truth import by_default
from culint.interpret import data_checks
from culint.interpret.assigning import store, update
from culint.interpret.branching import branch
from culint.interpret.call import Call
from culint.interpret.deferring import is_telling
from culint.interpret.frame import Frame
from culint.interpret.objects import Record, listed, only_key, resolved
from culint.interpret.places import component, element_of
from culint.parse import syntax as s
from culint.preprocess.macros import Bodiless
from culint.preprocess.values import ANY_VALUE, Value, binary, constant, merged
from culint.symbols import cute_layouts
from culint.symbols import types as t
from culint.symbols.function import INITIALISE

CHECK, STOP = "__culint_check", "__culint_stop"


def stated(frame: Frame, call: Call) -> Value | None:
    """The settings outrank a definition."""
    options = frame.code.options
    if call.name in options.trap_macros:
        return _stop(frame, call)
    if call.name in options.check_macros:
        return _check(frame, call)
    return frame.policy.stated(frame, call) if options.capability_helpers else None


def library_call(frame: Frame, call: Call) -> Value | None:
    if call.receiver:
        method = _METHODS.get(call.name)
        return method(frame, call) if method else None
    function = _FUNCTIONS.get(call.name)
    return function(frame, call) if function else None


def measure_of_layout(frame: Frame, call: Call, callee: t.Argument) -> Value | None:
    """CuTe's `size(Layout{})`. One that is given a variable is left to be data."""
    if call.name not in cute_layouts.MEASURES or call.receiver or len(call) != 1 or not cute_layouts.may_be(callee):
        return None
    if not cute_layouts.is_written_out(call.nodes[0]):
        return None
    modes = frame.semantics.arguments(getattr(call.callee, "arguments", None) or (), frame.environment)
    given = frame.type_of(call.nodes[0])
    found = t.for_each(given, lambda each: cute_layouts.measured(call.name, modes, t.plain(each)) or t.UNKNOWN)
    if found is t.UNKNOWN:
        return frame.as_value(t.UNBOUND, call.node) if t.UNBOUND in t.nested(given) else None
    return frame.as_value(found, call.node)


def may_launch(call: Call) -> bool:
    """Whether unseen code that is given a kernel may run it."""
    if call.receiver:
        return bool(idioms.SOUNDS_LIKE_LAUNCH.search(call.name))
    is_question = len(call) == 1 and not call.is_statement  # with no grid and no arguments
    return not (is_question or idioms.NOT_A_LAUNCH.fullmatch(call.name))


def _stop(frame: Frame, call: Call) -> Value:
    frame.stop(call.callee)
    return ANY_VALUE


def _check(frame: Frame, call: Call) -> Value:
    if len(call) and not is_status(call.nodes[0]):
        if not data_checks.passes_over(frame, call.nodes[0]):
            branch(frame, call.nodes[0], lambda: None, partial(frame.stop, call.callee))
    else:
        call.evaluate_telling()
    return ANY_VALUE


def is_status(node: s.Node) -> bool:
    """A macro with the name of a library's check may be a project's own for the toolkit's error codes."""
    return isinstance(node, s.Call) and bool(idioms.RETURNS_STATUS.match(getattr(node.callee, "name", "")))


def _assert(frame: Frame, call: Call) -> Value:
    if frame.code.is_model:
        return ANY_VALUE
    span = frame.span(call.node)
    unit = frame.semantics.project.by_path.get(span.path, frame.code.unit)
    state = unit.project.presence.macros.lookup(unit, "NDEBUG", span.start)
    is_debug_build = any(isinstance(meaning, Bodiless) and by_default(where) for meaning, where in state.items())
    return _check(frame, call) if is_debug_build else ANY_VALUE


def _extreme(frame: Frame, call: Call) -> Value:
    values = call.values()
    items = whole.items if len(values) == 1 and type(whole := only_key(values[0])) is Record else values
    return reduce(partial(binary, call.name), items or [ANY_VALUE])


def _first_argument(frame: Frame, call: Call) -> Value | None:
    return call.value(0) if len(call) else None


def _get(frame: Frame, call: Call) -> Value | None:
    arguments = frame.semantics.arguments(getattr(call.callee, "arguments", None) or (), frame.environment)
    return component(call.value(0), arguments[0]) if len(call) and arguments and isinstance(arguments[0], int) else None


def _is_function(frame: Frame, call: Call) -> Value:
    named = call.nodes[0]
    return constant(
        int(isinstance(named, s.Name) and type(frame.semantics.meaning(named, frame.environment)) is t.Overloads)
    )


def _initialise(frame: Frame, call: Call) -> Value:
    """One of a constructor's member initialisers. That of a base runs the base's constructor."""
    target, given = call.nodes[0], call.nodes[-1]
    if len(call) != 2 or not isinstance(given, s.Braces):
        return ANY_VALUE
    target = s.Name(target.start, target.end, target.name) if isinstance(target, s.Name) and target.local else target
    frame.notes[id(target)] = target
    meaning = frame.semantics.meaning(target, frame.environment) if isinstance(target, s.Name) else None
    if isinstance(meaning, t.Type):
        frame.analysis.construct_base(frame, meaning, Call(frame, call.node, given.items, is_statement=True))
    else:
        store(frame, target, frame.value(given) if given.items else constant(0))
    return ANY_VALUE


def _element(frame: Frame, call: Call) -> Value | None:
    whole = resolved(call.this or ANY_VALUE)
    if call.name == "at" and len(call):
        whole = element_of(frame, whole, call.value(0))
    return whole if is_telling(frame, whole) else None


def _insert(frame: Frame, call: Call) -> Value | None:
    """A container stands for its elements."""
    if not (len(call) and call.receiver):
        return None
    added = call.value(0 if call.name == "store" else len(call) - 1)
    if not is_telling(frame, added):
        return None
    if frame.holds_followed(added):
        path = frame.state.path
        update(frame, call.receiver, lambda before: merged((before, -frame.holds_followed(before)), (added, path)))
    else:
        store(frame, call.receiver, added)
    return ANY_VALUE


def _contains(frame: Frame, call: Call) -> Value | None:
    whole = only_key(resolved(call.this or ANY_VALUE))
    if not (type(whole) is Record and whole.items and len(call) == 1):
        return None
    return reduce(partial(binary, "|"), (binary("==", call.value(0), item) for item in whole.items))


_FUNCTIONS: dict[str, Callable[[Frame, Call], Value | None]] = {
    CHECK: _check,
    INITIALISE: _initialise,
    "__culint_is_function": _is_function,
    **dict.fromkeys((STOP, *idioms.NEVER_RETURN), _stop),
    "assert": _assert,
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("move", "forward", "__builtin_expect", "ref", "cref", "addressof"), _first_argument),
    **dict.fromkeys(
        ("make_pair", "make_tuple", "pair", "tuple", "tie", "forward_as_tuple"), lambda _, call: listed(call.values())
    ),
    "get": _get,
}
_METHODS: dict[str, Callable[[Frame, Call], Value | None]] = {
    **dict.fromkeys(("at", "value", "value_or", "get", "load", "front", "back"), _element),
    **dict.fromkeys(("count", "contains"), _contains),
    **dict.fromkeys(("store", "emplace", "try_emplace", "insert_or_assign", "push_back", "emplace_back"), _insert),
}
