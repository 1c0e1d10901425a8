"""Call expressions: finding out what is called."""

from collections.abc import Callable, Hashable
from functools import partial

from culint.cuda import idioms
from culint.cuda.configs import varies_by_target
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered, disputed, freely, possibly, surely
from culint.interpret import intrinsics
from culint.interpret.call import Call, name_of
from culint.interpret.closures import call_closure
from culint.interpret.deferring import value_or_later
from culint.interpret.events import decisions_around
from culint.interpret.frame import EVALUATORS, EXECUTORS, Frame, handles
from culint.interpret.invocation import dispatched, forget_outputs, invoke, is_of_cute, is_wanted, should_follow
from culint.interpret.joining import alternatives, each_of
from culint.interpret.objects import Closure, Record, callables_in, one_result, resolved
from culint.interpret.places import tag_value
from culint.interpret.state import Obstacle, State, doubted
from culint.parse import syntax as s
from culint.parse.cxx.mentions import THIS
from culint.preprocess.values import ANY_VALUE, Value, constant
from culint.symbols import types as t
from culint.symbols.environment import Instance, Lazy
from culint.symbols.function import INSTANTIATE, Function, Space
from culint.symbols.overloads import Choice

_MOST_CHOICES = 12  # overloads of a device function that unknown types leave open
_THIS_NAME = s.Name(0, 0, "this")


@handles(EXECUTORS, s.Call)
def _call_statement(frame: Frame, node: s.Call) -> None:
    if frame.listener.hears_expressions:
        frame.listener.expression(frame, node)
    _call(frame, node, is_statement=True)


@handles(EVALUATORS, s.Call)
def _call(frame: Frame, node: s.Call, is_statement: bool = False) -> Value:
    call = Call(frame, node, node.arguments, name_of(node.callee), is_statement)
    known = frame.listener.call(frame, call) or intrinsics.stated(frame, call)
    if known:
        return known
    if isinstance(node.callee, s.Member):
        call.receiver = node.callee.owner
        call.this = (
            frame.value(call.receiver)
            if frame.must_run(call.receiver) or frame.listener.hears_expressions
            else value_or_later(frame, call.receiver)
        )
    guesses = frame.run.guesses
    meaning = frame.semantics.expressions.callee(node, frame.environment)
    result = intrinsics.measure_of_layout(frame, call, meaning) or _call_each_meant(frame, call, meaning)
    if call.receiver and result == ANY_VALUE:  # what a method gives is data, whatever constants it is given
        frame.run.guesses = guesses
    return result


def _call_each_meant(frame: Frame, call: Call, meaning: t.Argument) -> Value:
    if type(meaning) is not t.Varying:
        return _call_meant(frame, call, meaning)
    return each_of(
        frame, [(frame.placed(where), partial(_call_meant, frame, call, each)) for each, where in meaning.options]
    )


def _call_meant(frame: Frame, call: Call, meaning: t.Argument) -> Value:
    if type(meaning) is t.Overloads:
        return call_overloads(frame, call, meaning)
    if type(meaning) is t.External and not (call.receiver and _holds_code(frame, call)):
        return call_unseen(frame, call)
    if isinstance(meaning, t.Type) and not isinstance(meaning, t.Unresolved | t.External):
        return construct(frame, meaning, call)
    callee = call.callee
    target = (
        frame.value(callee)
        if not isinstance(callee, s.Member) or type(meaning) is not t.Unresolved or _holds_code(frame, call)
        else ANY_VALUE
    )
    if any(isinstance(key, Closure | t.Overloads) for key in target):
        call.receiver = call.this = None
        return call_value(frame, call, target)
    operators = t.for_each(
        frame.type_of(callee), lambda each: frame.semantics.expressions.methods(each, "operator()") or t.UNKNOWN
    )
    if all(type(each) is t.Overloads for each, _ in t.options(operators)):
        call.receiver, call.this = callee, target
        return _call_each_meant(frame, call, operators)
    if type(meaning) is t.Unresolved:
        frame.run.has_guessed |= frame.may_vary(callee)
        frame.miss(call.name, f"it could not be told what `{call.name}` means here", callee)
    if frame.leads(callee) and (type(meaning) is t.Unresolved or _is_open_class(frame, frame.type_of(callee))):
        frame.miss_all(callee, is_launch=_may_start_an_object(call))
    return call_unseen(frame, call, is_named=type(meaning) is t.Unresolved)


def _may_start_an_object(call: Call) -> bool:
    return bool(idioms.SOUNDS_LIKE_LAUNCH.search(call.name) or getattr(call.callee, "local", None))


def _is_open_class(frame: Frame, type_: t.Argument) -> bool:
    """Whether what is not known of a type may give it a call operator, as that of a specialisation."""
    parts = list(t.nested(type_))
    is_undecided = type(type_) is t.ClassType and t.UNBOUND in parts and not frame.semantics.classes.definitions(type_)
    return is_undecided or t.UNKNOWN in parts


def _holds_code(frame: Frame, call: Call) -> bool:
    """Whether a member that is called is a field which has been given a function."""
    whole = call.this if isinstance(call.this, dict) else {}
    return any(type(key) is Record and call.name in key.fields for key in whole)


def call_value(frame: Frame, call: Call, target: Value) -> Value:
    def call_one(key: Hashable) -> Value:
        if type(key) is Closure:
            return call_closure(frame, call, key)
        return (
            call_overloads(frame, call, key) if type(key) is t.Overloads else call_unseen(frame, call, is_named=False)
        )

    if len(target) == 1 and ALWAYS in target.values():
        return call_one(*target)
    return each_of(frame, [(where, partial(call_one, key)) for key, where in target.items()])


def call_unseen(frame: Frame, call: Call, is_named: bool = True) -> Value:
    if call.name == INSTANTIATE:
        return _instantiate(frame, call)
    known = is_named and (intrinsics.library_call(frame, call) or frame.policy.library_call(frame, call))
    if known:
        return known
    call.evaluate_telling()
    if not frame.state.path:
        return ANY_VALUE
    frame.listener.unfollowed(frame, call, False)
    call_back(frame, call)
    result = frame.policy.unfollowed(frame, call, False)
    forget_outputs(frame, call, None)
    return result


def _instantiate(frame: Frame, call: Call) -> Value:
    """The body of an explicit instantiation. That of a class runs each of its methods that is followed."""
    semantics, environment, symbol = frame.semantics, frame.environment, frame.symbol
    assert isinstance(call.callee, s.Name) and isinstance(symbol, Function)
    later = Call(frame, call.node, None, symbol.name, True)
    for named in call.callee.arguments or ():
        meaning = semantics.meaning(named, environment) if isinstance(named, s.Name) else t.UNKNOWN
        if type(meaning) is t.Overloads:
            declared = (each.type for each in symbol.parameters if each.type)
            later.types = [Lazy(partial(semantics.argument, each, environment), (each,)) for each in declared]
            _hand_over_function(frame, later, meaning)
        for definition in semantics.classes.definitions(meaning) if type(meaning) is t.ClassType else ():
            members = semantics.index.members_in_order(definition.record)
            for name in dict.fromkeys(each.name for each in members if each.name in frame.analysis.followed):
                if methods := semantics.expressions.methods(meaning, name):
                    _hand_over_function(frame, later, methods)
    return ANY_VALUE


def call_back(frame: Frame, call: Call) -> None:
    """Lambdas and functions that are handed to unseen code, such as a dispatch macro, are taken to be called."""
    for index, node in enumerate(call.nodes):
        if frame.must_run(node):
            for key, where in callables_in(call.value(index)):
                action = partial(_hand_over, frame, call, key, index)
                each_of(frame, [(where, action), (~surely(possibly(where)), lambda: ANY_VALUE)])


def _hand_over(frame: Frame, call: Call, key: Closure | t.Overloads, index: int) -> Value:
    later = Call(frame, call.node, None, call.name, True)
    if isinstance(key, Closure):  # one that is given to a method is kept for later, so it checks nothing here
        return call_closure(frame, later, key) if key.carries or call.receiver is None else ANY_VALUE
    if not frame.analysis.leads(key):
        return ANY_VALUE
    if any(each.is_kernel for each in key.functions):
        if intrinsics.may_launch(call):
            launch(
                frame, call.without(index + 1) if call.name in idioms.TYPED_LAUNCHERS else later, constant(key), None
            )
        return ANY_VALUE
    return _hand_over_function(frame, later, key)


def _hand_over_function(frame: Frame, later: Call, key: t.Overloads) -> Value:
    """It runs some other time, so what it refuses does not stop the code that registers it."""
    state, decisions, stopped = frame.state, len(frame.decisions), (frame.exited, frame.aborted)
    frame.state = state.within(ALWAYS)
    call_overloads(frame, later, key)
    frame.state, (frame.exited, frame.aborted) = state, stopped
    del frame.decisions[decisions:]
    return ANY_VALUE


def launch(frame: Frame, call: Call, kernel: Value, configuration: Call | None) -> None:
    if frame.state.path:
        frame.listener.launch(frame, call, kernel, configuration)
        frame.policy.launch(frame, call, kernel)


def construct(frame: Frame, type_: t.Argument, call: Call) -> Value:
    type_ = t.plain(type_)
    if type(type_) is t.Varying:
        return each_of(
            frame, [(frame.placed(where), partial(construct, frame, each, call)) for each, where in type_.options]
        )
    if type(type_) is not t.ClassType:
        call.evaluate_telling()
        is_scalar = isinstance(type_, t.Builtin | t.Pointer | t.EnumType)
        return call.aggregate() if len(call) else constant(0) if is_scalar else frame.policy.data
    if not len(call) and (tag := tag_value(frame, type_)):
        return tag
    classes = frame.semantics.classes
    constructors = classes.constructors(type_)
    if len(call) == 1 and call.types and call.types[0].get() == type_:
        return call.value(0)
    if constructors is None:
        made = call.aggregate(None if type_.symbol.is_model else type_)
    else:
        call.this, call.name = constant(Record({}, type_, is_new=True)), type_.symbol.name
        call_overloads(frame, call, constructors)
        made = resolved(call.this)
    name = "~" + type_.symbol.name
    if name in frame.analysis.followed and (destructor := frame.semantics.expressions.methods(type_, name)):
        end = Call(frame, call.node, (), name, True)
        end.this = made
        call_overloads(frame, end, destructor)
    return made


def call_overloads(frame: Frame, call: Call, overloads: t.Overloads) -> Value:
    functions = overloads.functions
    if all(each.is_kernel for each in functions):  # a macro that nobody has seen must have added the chevrons
        launch(frame, call, constant(overloads), None)
        return ANY_VALUE
    if all(each.never_returns for each in functions):
        frame.stop(call.callee)
        return ANY_VALUE
    call.evaluate_telling()
    if not frame.state.path:
        return ANY_VALUE
    if (
        call.this is None
        and overloads.owner
        and frame.environment.scope.owner
        and "static" not in functions[0].specifiers
    ):
        call.this, call.receiver = frame.state.variables.get(THIS), _THIS_NAME
    is_algebra = all(map(is_of_cute, functions)) and call.name not in frame.analysis.followed
    if len(functions) > 1 and (is_algebra or not (frame.leads(call.node) or frame.analysis.leads(overloads))):
        # Choosing among overloads takes the arguments' types, which is in vain if none of them would be run.
        defined = [each for each in frame.semantics.overloads.linked(functions) if each.has_body]
        has_code = not is_algebra and any(map(frame.holds_followed, call.telling))
        if defined and not has_code and not any(each.never_returns or is_wanted(frame, call, each) for each in defined):
            return _unfollowed(frame, call, defined[0])
    choices = dispatched(frame, call, overloads)
    if not any(each.instance.function.has_body for each in choices):
        for function in functions:
            frame.miss(function.name, f"it could not be told which `{function.name}` is called", call.callee)
        return call_unseen(frame, call)
    if len(choices) == 1 and choices[0].where == ALWAYS:
        return _enter(frame, call, choices[0].instance)
    return _call_choices(frame, call, choices)


def _call_choices(frame: Frame, call: Call, choices: list[Choice]) -> Value:
    policy, entry = frame.policy, frame.state
    is_dynamic = choices[0].instance.function.is_virtual
    placed = [(each, where if is_dynamic else policy.placed(where, each.function.unit)) for each, where in choices]
    placed = [(each, where) for each, where in placed if where & entry.path]
    functions = [each.function for each, _ in placed]
    if policy.widens_whatever_is_given and len(placed) > _MOST_CHOICES:
        reason = f"more overloads of `{call.name}` may be meant than the limit of {_MOST_CHOICES}"
        frame.listener.past_a_limit(frame, call, reason, functions)
        return _passed_over(frame, call, functions[0])
    if not any(should_follow(frame, call, each) for each, _ in placed) and not any(
        each.never_returns for each in functions
    ):
        return _unfollowed(frame, call, functions[0] if functions else None)
    unsure = disputed(where for _, where in placed)
    frame.run.has_guessed |= bool(unsure)
    seen, results, sides = 0, list[tuple[Value, Layered]](), list[tuple[State, Callable[[], object]]]()

    going_on = ALWAYS  # where every override can return: one whose result is wanted is not there to check

    def run(action: Callable[[], Value], where: Layered) -> None:
        nonlocal going_on
        elsewhere = ~surely(possibly(frame.state.path))
        results.append((action(), frame.state.path & where))
        going_on &= frame.state.path | elsewhere

    for instance, where in placed:
        start = entry.within(where)
        seen |= possibly(where)
        guessed = unsure | possibly(where) & ~freely(where)
        if doubt := guessed if is_dynamic else unsure & policy.unsure_of_overload(frame, functions):
            start.path = doubted(start.path, doubt)
            start.obstacle = start.obstacle or Obstacle(
                f"it could not be told which `{call.name}` is called", call.callee
            )
        if len(placed) > 1 and varies_by_target(possibly(where), frame.universe):
            start.by_configuration = True
            frame.decisions += decisions_around(instance.function, possibly(where), frame.universe)
        sides.append((start, partial(run, partial(_enter, frame, call, instance), start.path)))
    absent = entry.within(surely(frame.universe & ~seen))
    # An object is made only where its class exists, so the other side must not forget what the constructor set.
    is_made = call.receiver is None and call.this is not None
    unseen = Call(frame, call.node, None, call.name) if is_made else call
    sides.append((absent, partial(run, partial(call_unseen, frame, unseen), ALWAYS)))
    alternatives(
        frame, entry, sides, is_chosen=any(start.by_configuration and not entry.by_configuration for start, _ in sides)
    )
    if is_dynamic and not call.is_statement:
        frame.state.path |= entry.path & surely(freely(going_on))
    if unsure and any(value != results[0][0] for value, _ in results):
        return one_result([(value, where & POSSIBLE_LAYER) for value, where in results])
    return one_result(results)


def _enter(frame: Frame, call: Call, instance: Instance) -> Value:
    function = instance.function
    if not function.has_body:
        return call_unseen(frame, call)
    if any(each.never_returns for each in (function, *instance.prototypes)):
        frame.stop(call.callee)
        return ANY_VALUE
    return invoke(frame, call, instance) if should_follow(frame, call, instance) else _unfollowed(frame, call, function)


def _unfollowed(frame: Frame, call: Call, function: Function | None) -> Value:
    frame.listener.unfollowed(frame, call, True)
    return _passed_over(frame, call, function)


def _passed_over(frame: Frame, call: Call, function: Function | None) -> Value:
    frame.run.passed_over.append({call.name})
    if function is None or Space.HOST in function.space:
        call_back(frame, call)
    result = frame.policy.unfollowed(frame, call, True)
    forget_outputs(frame, call, function)
    return result
