"""Entering a function, and going on from its summary."""

from collections.abc import Callable, Hashable, Set
from functools import partial

from msgspec import structs

from culint.cuda.builtin_types import builtin_named
from culint.cuda.truth import POSSIBLE_LAYER, disputed, freely
from culint.interpret.assigning import update
from culint.interpret.call import Call
from culint.interpret.deferring import is_telling, without_constants
from culint.interpret.events import Summary
from culint.interpret.frame import ANY_KERNEL, Frame
from culint.interpret.objects import Closure, Deferred, Record, callables_in, listed, resolved
from culint.interpret.places import this
from culint.interpret.request import OMITTED, UNKNOWN_OUTPUT, Request
from culint.parse import syntax as s
from culint.parse.cxx.mentions import THIS
from culint.preprocess.values import Value
from culint.symbols import types as t
from culint.symbols.environment import Instance, Lazy
from culint.symbols.function import Function
from culint.symbols.overloads import Choice
from culint.symbols.templates import is_pack

MAX_OVERRIDES = 16  # of more, only those that lead to followed code are run


def leading_parameters(frame: Frame, instance: Instance) -> frozenset[str]:
    """The template's parameters, and the members of its class, through which followed code may be reached."""
    analysis = frame.analysis
    if not analysis.symbols:
        return frozenset()
    names = set(analysis.leading_members(instance.owner))
    for name, argument in instance.bound.items():
        if type(argument) is Lazy:
            codes = frame.semantics.codes
            if not any(codes.of(node) is not frame.code or frame.leads(node) for node in argument.origin):
                continue
            is_written, argument = argument.is_written, argument.get()
            if isinstance(name, str) and argument is t.UNKNOWN and is_written and not _is_number(instance, name):
                names.add(name)  # it may be followed code
        if isinstance(name, str) and analysis.leads(argument):
            names.add(name)
    return frozenset(names)


def _is_number(instance: Instance, name: str) -> bool:
    declared = (each.type for each in instance.function.template_parameters if each.name == name)
    return any(isinstance(each, s.Name) and builtin_named(each.name) for each in declared)


def dispatched(frame: Frame, call: Call, overloads: t.Overloads) -> list[Choice]:
    """A virtual call goes to the override in the object's own class, or else to any."""
    semantics, first = frame.semantics, overloads.functions[0]
    is_qualified = getattr(getattr(call.callee, "member", call.callee), "scope", None) is not None
    if not first.is_virtual or is_qualified or overloads.owner is None:
        found = semantics.overloads.choose(overloads, call.types)
        found = [each for each in found if frame.policy.can_call(each.instance.function)] or found
        # Where unknown types leave several open, one of them that calls its own name means another.
        others = [each for each in found if each.instance.function is not frame.symbol]
        return others if disputed(each.where for each in found) and frame.policy.widens else found
    whole = resolved(call.this) if call.this is not None else this(frame)
    choices: list[Choice] = []
    for key, where in whole.items():
        made = key.type if type(key) is Record else None
        own = semantics.expressions.methods(made, first.name)
        meant = [own] if own else frame.analysis.overrides(overloads)
        if len(meant) > MAX_OVERRIDES:
            meant = [meant[0], *(each for each in meant[1:] if not frame.analysis.symbols.isdisjoint(each.functions))]
        for each in meant:
            # Whether an object of a derived class is ever made may be the check.
            is_guess = not own and each is not overloads and not frame.analysis.symbols.isdisjoint(each.functions)
            within = where & POSSIBLE_LAYER if is_guess else where
            choices += (Choice(one, its & within) for one, its in semantics.overloads.choose(each, call.types))
    return [each for each in choices if each.instance.function.has_body]


def should_follow(frame: Frame, call: Call, instance: Instance) -> bool:
    function = instance.function
    if not function.has_body:
        return False
    if function in frame.analysis.symbols:
        return True
    if is_of_cute(function):
        return is_wanted(frame, call, function)
    if any(map(frame.holds_followed, call.telling)):
        return True
    if isinstance(call.this, dict) and frame.holds_followed(call.this):
        return True
    is_cutlass_method = instance.owner and function.is_in_template_library and function.path[:1] == ("cutlass",)
    if not is_cutlass_method and not leading_parameters(frame, instance).isdisjoint(function.words):
        return True
    return is_wanted(frame, call, function)


def is_of_cute(function: Function) -> bool:
    """CuTe starts no kernel, and a lambda that it is given is run anyway."""
    return function.is_in_template_library and function.path[:1] == ("cute",)


def is_wanted(frame: Frame, call: Call, function: Function) -> bool:
    is_algebra = function.is_in_template_library and function.is_template and "asm" not in function.words
    if is_algebra and not frame.policy.is_source(frame, function.words):
        return False  # layouts and tiles take long to work out, and decide nothing about the target
    verdict = frame.listener.follows(frame, call, function)
    return frame.policy.follows(frame, call, function) if verdict is None else verdict


def request_for(frame: Frame, call: Call, instance: Instance) -> Request:
    function = instance.function
    parameters = function.parameters
    telling: dict[Hashable, Value] = {}
    given, addresses = call.nodes, list[int]()
    for index, parameter in enumerate(parameters[: len(given)]):
        nodes = given[index:] if is_pack(parameter) else given[index : index + 1]
        if type(parameter.type) is s.PointerTo and frame.is_address(nodes[0]):
            addresses.append(index)
        if any(map(frame.must_run, nodes)):
            telling[index] = _argument(frame, call, parameters, index) or {}
    if isinstance(call.this, dict):
        telling[THIS] = call.this
    leading = {key for key, value in telling.items() if frame.holds_followed(value)}
    varying = frozenset(key for key, value in telling.items() if frame.varies(value))
    argument = partial(_argument, frame, call, parameters)
    is_result_read = not (call.is_statement or function.returns_nothing)
    is_probed = call.is_statement and frame.may_be_refusing
    if frame.policy.widens and not function.is_short and not function.is_model:
        is_bystander = not is_result_read and function not in frame.analysis.symbols
        argument = partial(_of_long_function, function, argument, leading | varying, is_bystander)
        is_probed = False
    # What both sides of an unknown test do is sure only if each is really run.
    caller = set() if frame.is_guessing else frame.run.families, frame.state.path
    every_leading = leading_parameters(frame, instance) | leading
    return Request(instance, argument, every_leading, varying, is_probed, is_result_read, caller, frozenset(addresses))


def _of_long_function(
    function: Function,
    argument: Callable[[Hashable], Value | None],
    telling: Set[Hashable],
    is_bystander: bool,
    key: Hashable,
) -> Value | None:
    """It is told no objects that are mere data, so that one run serves most callers."""
    if key in telling:
        return argument(key)
    declared = function.parameters[key].type if isinstance(key, int) else None
    if is_bystander or declared is None or isinstance(declared, s.PointerTo | s.ReferenceTo):
        return None
    value = argument(key)
    return None if value and any(type(each) is Record and not each.items for each in value) else value


def _argument(frame: Frame, call: Call, parameters: tuple[s.Declaration, ...], key: Hashable) -> Value | None:
    if not isinstance(key, int):
        value = None if call.this is None else resolved(call.this)
    elif not call.are_known:
        value = None
    elif is_pack(parameters[key]):
        value = listed([frame.here(call.value(index)) for index in range(key, len(call))])
    elif key >= len(call):
        return OMITTED
    else:
        value = call.value(key)
        frame.run.has_guessed |= key in call.guessed
    return value and frame.policy.passed(frame.here(value))


def invoke(frame: Frame, call: Call, instance: Instance) -> Value:
    function = instance.function
    summary = frame.analysis.summary(request_for(frame, call, instance))
    if isinstance(summary, str):
        frame.miss(function.name, summary, call.callee)
        frame.listener.past_a_limit(frame, call, summary, [function])
        return frame.policy.failed_to_follow(frame, call, summary, function)
    absorb(frame, call, summary)
    _take_outputs(frame, call, summary)
    if summary.obstacle:
        frame.run.unseen = summary.obstacle
    return frame.policy.result_of(frame, call, summary)


def absorb(frame: Frame, call: Call, summary: Summary) -> None:
    state, callee = frame.state, summary.symbol
    frame.callees.append(summary)
    frame.run.missed |= summary.missed
    frame.run.has_guessed |= summary.has_guessed
    if summary.missed and isinstance(callee, Function) and callee.is_kernel:
        frame.run.missed.setdefault(ANY_KERNEL, next(iter(summary.missed.values())))
    for event in summary.events if frame.run is frame else ():
        site = frame.span(call.callee)
        seen = structs.replace(
            event,
            reach=event.reach & frame.policy.through_call(frame, event),
            is_gated=event.is_gated or state.is_gated,
            by_configuration=state.by_configuration if event.by_configuration is None else event.by_configuration,
            decisions=(*frame.decisions, *event.decisions),
            obstacle=event.obstacle or state.obstacle,
        )
        if callee.is_model and event.span.path == callee.unit.path:
            seen.span, seen.inner = site, None
        elif not callee.is_model:
            seen.calls = ((site, callee), *event.calls)
        frame.add(frame.listener.seen_by_caller(frame, call, seen))
    frame.decisions += summary.decisions
    frame.listener.returned(frame, call, summary)
    if frame.prunes:
        # A check on data alone says nothing about the configuration, wherever it is called from.
        stopped = (frame.universe & ~freely(summary.returns) | summary.partly_refused) & state.path
        frame.exited |= stopped
        frame.aborted |= stopped
        if freely(state.path) & summary.returns & ~freely(summary.returns):
            state.obstacle = state.obstacle or summary.obstacle
        state.path &= summary.returns
        state.partly_refused |= summary.partly_refused


def _take_outputs(frame: Frame, call: Call, summary: Summary) -> None:
    for key, value in summary.outputs.items():
        if value is UNKNOWN_OUTPUT:
            if (
                place := call.receiver
                if key is THIS
                else call.nodes[key]
                if isinstance(key, int) and key < len(call)
                else None
            ):
                _forget(frame, place, keeps_numbers=key is THIS)
        elif key is THIS:
            call.this = value
            if call.receiver:
                update(frame, call.receiver, lambda _, value=value: value)  # type: ignore[misc]
        elif isinstance(key, int) and key < len(call):
            target = call.nodes[key]
            if is_telling(frame, value):
                frame.listener.output(frame, target, value)
            update(frame, target, lambda _, value=value: value)  # type: ignore[misc]
    for value in call.telling:
        for closure, _ in callables_in(value):
            if type(closure) is Closure and closure.creator is frame:
                for slot, changed in closure.written.items():
                    update(frame, s.Name(0, 0, slot.name, local=slot), lambda _, changed=changed: changed)  # type: ignore[misc]


def forget_outputs(frame: Frame, call: Call, function: Function | None) -> None:
    """A function that is not run may write through `&x`, through a reference, and to its object."""
    parameters = function.parameters if function else ()
    for index, node in enumerate(call.nodes):
        is_address = isinstance(node, s.Unary) and node.operator == "&"
        declared = parameters[index].type if index < len(parameters) else None
        if is_address or (isinstance(declared, s.ReferenceTo) and not isinstance(declared.target, s.ConstOf)):
            _forget(frame, node)
    if call.receiver:
        _forget(frame, call.receiver, keeps_numbers=True)
    elif call.this is not None:
        call.this = without_constants(frame, resolved(call.this))


def _forget(frame: Frame, place: s.Node, keeps_numbers: bool = False) -> None:
    root = s.root_of(place)
    slot = root and (frame.environment.slot(root.local) if root.local else THIS if root.name == "this" else None)
    if slot is None or slot not in frame.state.variables:
        return
    if type(frame.state.variables[slot]) is Deferred and slot not in frame.varying and not keeps_numbers:
        frame.state.variables[slot] = frame.policy.unknown_output(place)
        return

    def changed(value: Value) -> Value:
        if any(type(key) is Record for key in value):
            return without_constants(frame, value)
        is_kept = keeps_numbers or (is_telling(frame, value) and not all(isinstance(key, int) for key in value))
        return value if is_kept else frame.policy.unknown_output(place)

    update(frame, place, changed)
