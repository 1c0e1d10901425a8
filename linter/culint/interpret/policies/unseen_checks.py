"""Checks whose code is not in sight: those that a comment states, and calls that may be one."""

from culint.cuda import idioms
from culint.cuda.truth import (
    possibly,
)
from culint.interpret.call import Call
from culint.interpret.events import Decision
from culint.interpret.frame import Frame
from culint.interpret.intrinsics import is_status
from culint.interpret.policies.capability import ASSUMPTION, stated_truth
from culint.preprocess.values import (
    OPAQUE,
    truth_of,
)
from culint.symbols.function import Function

NAME_THE_CHECK = "name it in `check-macros` or `trap-macros`, or add its header's folder to `include-dirs`"


def assume(frame: Frame, function: Function) -> None:
    unit, region = function.unit, function.region
    if not (unit.mentions("assume") and unit.mentions("culint")):
        return
    start, end = region.offset_in_file(function.item.start), region.offset_in_file(function.item.end - 1)
    above = max(unit.code.rfind(";", 0, start), unit.code.rfind("}", 0, start)) + 1
    for assumption in ASSUMPTION.finditer(unit.source.text, above, end):
        truth = stated_truth(assumption[1])
        frame.decisions.append(Decision(unit.span(*assumption.span()), possibly(truth.true), possibly(truth.false)))
        frame.state.path &= truth.true


def doubt_unseen_check(frame: Frame, call: Call, is_informed: bool, is_suspect: bool) -> None:
    name, is_chosen = call.name, bool(frame.state.by_configuration) or frame.is_probed
    if len(call) and (is_status(call.nodes[0]) or (idioms.CHECKS_A_STATUS.search(name) and not is_informed)):
        return
    sounds_like_check = idioms.SOUNDS_LIKE_CHECK.search(name)
    is_assertion = sounds_like_check and len(call) and "ERROR" not in name and "_IF" not in name
    doubted = 0
    if is_assertion and (is_informed or is_chosen) and call.value(0).keys() <= {0, 1, OPAQUE}:
        truth = truth_of(call.value(0))
        doubted = possibly(truth.false if is_informed else truth.false & ~truth.true)
    elif is_informed or is_suspect or (sounds_like_check and (is_chosen or (name.isupper() and not len(call)))):
        doubted = frame.universe
    frame.doubt(doubted, f"`{name}` is defined nowhere in sight, and may be a check", call.callee, NAME_THE_CHECK)
