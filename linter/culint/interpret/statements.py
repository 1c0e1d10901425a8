"""Statements and control flow."""

from functools import partial

from culint.cuda.truth import ALWAYS, Layered, possibly, surely
from culint.interpret import data_checks, deferring
from culint.interpret.branching import arm_truth, branch, narrow, narrowed_value, note_decision, observe, operation
from culint.interpret.frame import EXECUTORS, Frame, handles
from culint.interpret.joining import rejoin
from culint.interpret.objects import Deferred
from culint.interpret.state import Obstacle, State, doubted, joined
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, COMPARISONS, OPAQUE_VALUE, Value, binary, truth_of


class OpenSwitch:
    def __init__(self, node: s.Switch, subject: Value, entry: State, labels: dict[int, Value]) -> None:
        self.node = node
        self.subject = subject
        self.entry = entry
        self.labels = labels
        self.has_default = False


class TooManyStepsError(Exception):
    pass


@handles(EXECUTORS, s.Node)
def _statement(frame: Frame, node: s.Node) -> None:
    kind = type(node)
    if not frame.state.path and kind not in (s.Case, s.Block, s.Directive):
        return
    frame.run.steps += 1
    if frame.run.steps > frame.analysis.most_steps:
        raise TooManyStepsError
    if kind is not s.Case and not (frame.switch and kind in (s.Block, s.Directive)) and deferring.can_wait(frame, node):
        deferring.put_off(frame, node)
    else:
        frame.execute_now(node)


@handles(EXECUTORS, s.Block)
def _block(frame: Frame, node: s.Block) -> None:
    for statement in node.statements:
        frame.execute(statement)


@handles(EXECUTORS, s.StaticAssert)
def _static_assertion(frame: Frame, node: s.StaticAssert) -> None:
    if frame.listener.hears_expressions:
        frame.value(node.condition)


@handles(EXECUTORS, s.Try)
def _try(frame: Frame, node: s.Try) -> None:
    for part in (node.body,) if frame.prunes else (node.body, *node.handlers):
        frame.execute(part)


@handles(EXECUTORS, s.If)
def _if(frame: Frame, node: s.If) -> None:
    is_check = node.otherwise is None and not node.is_constexpr and data_checks.always_stops(node.then)
    if is_check and not frame.must_run(node.then) and data_checks.passes_over(frame, node.condition):
        return
    then, otherwise = partial(frame.execute, node.then), partial(frame.execute, node.otherwise)
    switch, frame.switch = frame.switch, None
    branch(frame, node.condition, then, otherwise, node.is_constexpr and not data_checks.refuses_types(frame, node))
    frame.switch = switch


@handles(EXECUTORS, s.Directive)
def _directive(frame: Frame, node: s.Directive) -> None:
    switch = frame.switch
    if switch is None:
        branch(frame, node, partial(frame.execute, node.then), partial(frame.execute, node.otherwise))
        return
    # An `#if` may hold case labels, which are entered even if nothing falls into it.
    truth, entry, outer = arm_truth(frame, node), frame.state, switch.entry
    observe(frame, node, truth)
    ends = []
    for side, where in ((node.then, truth.true), (node.otherwise, truth.false)):
        switch.entry, frame.state = outer.within(where), entry.within(where)
        frame.execute(side)
        ends.append(frame.state)
    switch.entry, frame.state = outer, joined(*ends)


@handles(EXECUTORS, s.Return)
def _return(frame: Frame, node: s.Return) -> None:
    if type(node.value) is s.Call and _returns_nothing(frame):
        frame.execute(node.value)  # Nobody reads its result, but it may never come back.
        value: Value | Deferred = ANY_VALUE
    else:
        value = ANY_VALUE if node.value is None else deferring.value_or_later(frame, node.value)
    if type(node.value) is s.Binary and node.value.operator in COMPARISONS and isinstance(value, dict):
        note_decision(frame, node.value, truth_of(value))  # the threshold of a helper that its callers test
    frame.returned.append((value, frame.state if frame.prunes else frame.state.within(ALWAYS)))
    if frame.prunes:
        frame.leave()


def _returns_nothing(frame: Frame) -> bool:
    function = frame.environment.function  # a lambda has none
    return function is not None and function.returns_nothing


@handles(EXECUTORS, s.Jump)
def jump(frame: Frame, node: s.Jump) -> None:
    if node.keyword == "throw":
        frame.stop(node)
    elif not frame.prunes:
        return
    elif node.keyword == "goto":
        frame.policy.go_to(frame, node)
    else:
        (frame.breaks if node.keyword == "break" else frame.continues).append(frame.state)
        frame.jumped |= possibly(frame.state.path)
        frame.state = State(0, {})


@handles(EXECUTORS, s.Switch)
def _switch(frame: Frame, node: s.Switch) -> None:
    guesses, subject = frame.run.guesses, frame.value(node.subject)
    frame.run.has_guessed |= frame.run.guesses != guesses
    entry, outer = frame.state, (frame.switch, frame.breaks, frame.exited, frame.jumped, frame.is_controlled)
    labels = {id(label): frame.value(label) for label in node.labels}
    if not frame.prunes:
        frame.switch = None
        frame.execute(node.body)
        frame.switch = outer[0]
        return
    switch = frame.switch = OpenSwitch(node, subject, entry, labels)
    frame.is_controlled |= frame.varies(subject)
    frame.breaks, frame.state, frame.exited, continues = [], State(0, {}), 0, len(frame.continues)
    frame.execute(node.body)
    ends = [*frame.breaks, frame.state, *(() if switch.has_default else (_unmatched(frame, switch),))]
    frame.jumped = possibly(joined(*frame.continues[continues:]).path)
    rejoin(frame, entry, ends)
    frame.switch, frame.breaks, frame.is_controlled = outer[0], outer[1], outer[4]
    frame.exited |= outer[2]
    frame.jumped |= outer[3]


@handles(EXECUTORS, s.Case)
def _case(frame: Frame, node: s.Case) -> None:
    switch = frame.switch
    if switch is None:
        return
    if node.label is None:
        switch.has_default = True
        entered = _unmatched(frame, switch)
    else:
        label, subject = switch.labels.get(id(node.label), OPAQUE_VALUE), switch.node.subject
        falling, frame.state = frame.state, switch.entry
        truth = truth_of(
            operation(frame, s.Binary(node.start, node.end, "==", subject, node.label), switch.subject, label)
        )
        observe(frame, subject, truth)
        entered = _selected(frame, switch, truth.true, truth.false)
        narrow(frame, entered, subject, switch.subject, "==", label)
        frame.state = falling
    frame.state = joined(frame.state, entered)


def _unmatched(frame: Frame, switch: OpenSwitch) -> State:
    subject, rest, matched = switch.subject, switch.entry.path, 0
    for label in switch.labels.values():
        truth = truth_of(binary("==", subject, label))
        rest &= truth.false
        matched |= truth.true
        subject = narrowed_value(subject, "!=", label)
    return _selected(frame, switch, rest, matched)


def _selected(frame: Frame, switch: OpenSwitch, taken: Layered, not_taken: Layered) -> State:
    state = switch.entry.within(taken)
    if either_way := possibly(state.path & not_taken):
        state.path = doubted(state.path, either_way & state.partly_refused)
        state.is_gated, state.by_configuration = True, False
    elif state.path != switch.entry.path:
        state.by_configuration = True
    if state.path != switch.entry.path & surely(possibly(state.path)):
        reason = f"the value of `{frame.code.spelling(switch.node.subject)[:60]}` is not known"
        state.obstacle = state.obstacle or frame.run.unseen or Obstacle(reason, switch.node.subject)
    return state
