"""Running a function's body, or a variable's initialiser, and summing up what it did."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

from culint.cuda.configs import varies_by_target
from culint.cuda.truth import freely, possibly, surely
from culint.interpret import closures, combinations, expressions, loops, statements
from culint.interpret.deferring import aside
from culint.interpret.events import Decision, Summary
from culint.interpret.frame import Frame
from culint.interpret.joining import alternatives
from culint.interpret.objects import Deferred, frozen, kept, one_result, resolved
from culint.interpret.places import GLOBALS, NO_GLOBALS, tag_value
from culint.interpret.request import OMITTED, UNKNOWN_OUTPUT, Request
from culint.interpret.state import Obstacle, State, joined
from culint.parse import syntax as s
from culint.parse.cxx.mentions import THIS
from culint.preprocess.values import ANY_VALUE, Value, is_unknown
from culint.symbols import types as t
from culint.symbols.auto import lambda_environment
from culint.symbols.code import Code
from culint.symbols.environment import Environment
from culint.symbols.function import Function
from culint.symbols.symbol import Variable

if TYPE_CHECKING:
    from culint.interpret.analysis import Analysis

# Importing these registers what they evaluate and execute.
_HANDLERS = (closures, expressions, loops, statements)
_MOST_DECISIONS = 200


def run(analysis: "Analysis", request: Request, environment: Environment, followed: int) -> Summary | str:
    symbol: Function | Variable = request.instance.function
    if isinstance(symbol, Variable):
        nodes = [(node, analysis.semantics.codes.of(node)) for node, _ in symbol.declarations]
        codes = [code for _, code in nodes]
    else:
        codes = symbol.bodies(analysis.policy.passes(symbol.unit)) or []
        nodes = []
    if not codes:
        return f"the body of `{symbol.name}` could not be read: it is past a limit on macros, or is not compiled here"
    frame = Frame(analysis, symbol, environment, codes[0])
    frame.is_probed, frame.is_result_read = request.is_probed, request.is_result_read
    initial = _bind(frame, request, symbol.parameters if isinstance(symbol, Function) else ())
    actions = [partial(_initialise, frame, *each) for each in nodes] or [
        partial(_run_body, frame, each) for each in codes
    ]
    try:
        _run_variants(frame, codes, actions)
    except statements.TooManyStepsError:
        return f"`{symbol.name}` is past the limit of {analysis.most_steps:,} statements"
    finally:
        analysis.steps += frame.steps
        analysis.spent[symbol] += frame.steps
    frame.listener.leave(frame)
    summary = _summary(frame, initial, followed)
    # What was put off refers to the frame, and the garbage collector is off.
    frame.state, frame.returned, frame.notes, frame.breaks = State(0, {}), [], {}, []
    return summary


def run_lambda(analysis: "Analysis", function: Function, code: Code, node: s.Function) -> Summary | str:
    """A lambda by itself, with nothing known of its arguments or of what it captures."""
    environment = analysis.semantics.overloads.generic(function).environment()
    analysis.semantics.enter(environment, code)
    frame = Frame(analysis, function, lambda_environment(node, environment, ()), code)
    frame.is_result_read, frame.state.variables[GLOBALS] = False, NO_GLOBALS
    try:
        frame.execute_now(node.body)
    except statements.TooManyStepsError:
        return f"a lambda in `{function.name}` is past the limit of {analysis.most_steps:,} statements"
    frame.listener.leave(frame)
    return _summary(frame, {}, 0)


def _bind(frame: Frame, request: Request, parameters: tuple[s.Declaration, ...]) -> dict[Hashable, Deferred]:
    variables, initial = frame.state.variables, dict[Hashable, Deferred]()
    variables[GLOBALS] = NO_GLOBALS
    slots: list[tuple[Hashable, s.Local]] = [(index, each.locals[0]) for index, each in enumerate(parameters)]
    for key, local in (*slots, *[(THIS, THIS)] * bool(frame.environment.scope.owner)):
        variables[local] = initial[key] = Deferred(partial(_parameter, frame, frame.environment, request, key))
        frame.varying.update((local,) * (key in request.varying))
        frame.leading.update((local,) * (key in request.leading))
    frame.addresses = {parameters[index].locals[0] for index in request.addresses}
    names = {each for each in request.leading if isinstance(each, str)}
    frame.leading |= names
    for parameter in parameters if frame.analysis.symbols else ():
        mentioned = frame.semantics.codes.of(parameter).mentioned_in(parameter)
        if not (mentioned.isdisjoint(names) and mentioned.isdisjoint(frame.analysis.followed)):
            frame.leading.update(parameter.locals)
    if frame.environment.scope.owner:
        for marked, keys in ((frame.varying, request.varying), (frame.leading, request.leading)):
            marked.update(_fields_of(resolved(variables[THIS])) if THIS in keys else ())
    return initial


def _fields_of(whole: Value) -> list[str]:
    return ["this", *(name for key in whole for name in getattr(key, "fields", ()) if isinstance(name, str))]


def _parameter(frame: Frame, environment: Environment, request: Request, key: Hashable) -> Value:
    value = request.argument(key)
    environment.reads[key] = frozen(value) if value else None
    if not isinstance(key, int):
        return value or frame.policy.data
    instance = request.instance
    declaration = instance.function.parameters[key]
    if value is OMITTED:
        others = (each.parameters[key] for each in instance.prototypes)
        default = next((each.value for each in (declaration, *others) if each.value), None)
        codes = frame.semantics.codes
        value = aside(frame, environment, codes.of(default), {}, lambda its: its.value(default)) if default else None
    if not value and isinstance(declaration.type, s.Name) and declaration.type.name in instance.bound:
        value = tag_value(frame, frame.semantics.argument(declaration.type, environment))
    return value or frame.policy.unknown_parameter(frame, declaration)


def _run_variants(frame: Frame, codes: list[Code], actions: list[partial[None]]) -> None:
    entry, unit = frame.state, codes[0].unit
    starts = [entry.within(frame.policy.placed(code.where, unit)) for code in codes]
    if len(codes) == 1:
        frame.state = entry.on(surely(possibly(starts[0].path)))
        actions[0]()
        return
    assert frame.symbol
    is_chosen = False
    for start, code in zip(starts, codes, strict=True):
        here = possibly(start.path)
        if varies_by_target(here, frame.universe):
            start.by_configuration = is_chosen = True
            frame.decisions.append(Decision(frame.symbol.span, here, frame.universe & ~here))
        if here & ~freely(start.path):
            start.obstacle = Obstacle(f"`{frame.symbol.name}` depends on a macro whose value is not known", code.tree)
    outer = frame.is_controlled
    alternatives(
        frame,
        entry,
        [(start, partial(_uncontrolled, frame, outer, action)) for start, action in zip(starts, actions, strict=True)],
        is_chosen,
    )


def _uncontrolled(frame: Frame, outer: bool, action: partial[None]) -> None:
    frame.is_controlled = outer
    action()


def _run_body(frame: Frame, code: Code) -> None:
    frame.code = code
    frame.semantics.enter(frame.environment, code)
    combinations.relate(frame)
    frame.policy.enter(frame)
    frame.listener.enter(frame)
    frame.execute_now(code.tree)


def _initialise(frame: Frame, declaration: s.Declaration, code: Code) -> None:
    frame.code = code
    frame.returned.append((expressions.initial_value(frame, declaration), frame.state))
    frame.leave()


def _summary(frame: Frame, initial: dict[Hashable, Deferred], followed: int) -> Summary:
    symbol = frame.symbol
    assert symbol
    ends = [(value, state) for value, state in (*frame.returned, (ANY_VALUE, frame.state)) if state.path]
    end = joined(*(state for _, state in ends))
    is_void = isinstance(symbol, Function) and symbol.returns_nothing
    guesses = frame.guesses
    wanted = [(resolved(value), state.path) for value, state in ends] if not is_void and frame.is_result_read else []
    result = kept(frame.policy.finish(frame, one_result(wanted))) if wanted else frame.policy.data
    returns = end.path | surely(possibly(end.path) & ~frame.aborted)
    outputs = _outputs(frame, end, initial)
    read = (part for each in frame.environment.reads.values() if isinstance(each, t.Type) for part in t.nested(each))
    is_generic = any(each is t.UNBOUND or (type(each) is t.ClassType and each.arguments is None) for each in read)
    given = (key for value in (result, *outputs.values()) if value is not UNKNOWN_OUTPUT for key in value)
    gives_a_guess = frame.guesses != guesses or (frame.guesses > 0 and not all(map(is_unknown, given)))
    return Summary(
        symbol,
        result,
        returns,
        frame.aborted & returns if varies_by_target(frame.aborted, possibly(returns)) else 0,
        end.obstacle or frame.unseen,
        outputs,
        frame.listener.open_events(symbol, [*frame.events.values()], is_generic),
        frame.marks,
        list(dict.fromkeys(frame.decisions))[-_MOST_DECISIONS:],
        frame.used,
        frame.missed,
        is_generic,
        tuple(frame.environment.reads),
        list(dict.fromkeys(frame.callees)),
        followed,
        has_guessed=frame.has_guessed or (is_generic and gives_a_guess),
        passed_over=frame.passed_over,
    )


def _outputs(frame: Frame, end: State, initial: dict[Hashable, Deferred]) -> dict[Hashable, Value]:
    symbol, outputs = frame.symbol, dict[Hashable, Value]()
    for key, first in initial.items():
        declared = symbol.parameters[key] if isinstance(symbol, Function) and isinstance(key, int) else None
        local = declared.locals[0] if declared else THIS
        last = end.variables.get(local, first)
        if last is first or not (declared is None or _can_be_written(declared.type)):
            continue
        is_worked_out = (
            local in frame.varying or local in frame.leading or (declared is None and _is_constructor(frame))
        )
        outputs[key] = kept(resolved(last)) if is_worked_out else UNKNOWN_OUTPUT
    return outputs


def _is_constructor(frame: Frame) -> bool:
    record = frame.environment.scope.owner
    return record is not None and frame.symbol is not None and record.name == frame.symbol.name


def _can_be_written(type_: s.Node | None) -> bool:
    target = type_.element if isinstance(type_, s.ArrayOf) else getattr(type_, "target", None)
    return isinstance(type_, s.PointerTo | s.ReferenceTo | s.ArrayOf) and not isinstance(target, s.ConstOf)
