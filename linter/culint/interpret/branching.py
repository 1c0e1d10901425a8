"""Conditions: splitting the state in two."""

from itertools import product

from msgspec import structs

from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered, Truth, freely, possibly, surely
from culint.interpret import combinations
from culint.interpret.events import Decision
from culint.interpret.frame import Frame
from culint.interpret.joining import Action, alternatives
from culint.interpret.objects import Record
from culint.interpret.state import Obstacle, State, blame, doubted, joined
from culint.parse import syntax as s
from culint.preprocess.values import (
    COMPARISONS,
    MIRRORED,
    NEGATED,
    Data,
    Value,
    binary,
    collected,
    constant,
    from_truth,
    is_unknown,
    merged,
    narrowed,
    truth_of,
)

_FEW_VALUES = 8
_ADDRESS = constant(Data(low=1))
_PARTLY_REFUSED = "a check turns some GPUs away for some data only, and this branch may be on the same data"
_COMBINATIONS = "it is not known which values of the tested variables occur together"


def observe(frame: Frame, node: s.Node, truth: Truth) -> None:
    frame.listener.test(frame, node, truth)
    frame.varying_reads += note_decision(frame, node, truth)


def note_decision(frame: Frame, node: s.Node, truth: Truth) -> bool:
    """Whether the configuration has a say in a test."""
    here = possibly(frame.state.path)
    true, false = truth.true & here, truth.false & here
    if decides := bool(true != false and true and false):
        if isinstance(node, s.Directive) and (written := frame.code.arm(node)):
            unit, arm = written
            frame.decisions.append(Decision(unit.directive_span(arm), true, false, arm))
        elif not frame.code.is_model:
            frame.decisions.append(Decision(frame.code.span(node), true, false))
    return decides


def arm_truth(frame: Frame, node: s.Directive) -> Truth:
    return frame.policy.arm_truth(Truth(frame.placed(node.true), frame.placed(node.false)))


def operation(frame: Frame, node: s.Binary, left: Value, right: Value) -> Value:
    if node.operator in COMPARISONS:
        frame.listener.comparison(frame, node, left, right)
        # Data whose bounds an earlier test left unequal is still data, unless the result shows otherwise.
        frame.varying_reads += any(frame.varies(side) and not all(map(is_unknown, side)) for side in (left, right))
        if (ordered := _compared_in_order(node.operator, left, right)) is not None:
            return ordered
    return frame.policy.operation(frame, node.operator, left, right)


def _compared_in_order(operator: str, left: Value, right: Value) -> Value | None:
    """Pairs, tuples and other lists that are written out."""
    if not all(type(key) is Record and key.items for side in (left, right) for key in side):
        return None
    parts = []
    for (one, where), (other, its) in product(left.items(), right.items()):
        assert type(one) is Record and type(other) is Record
        result = truth_of(binary(operator, constant(len(one.fields)), constant(len(other.fields))))
        for mine, theirs in reversed([*zip(one.items or (), other.items or (), strict=False)]):
            equal = truth_of(binary("==", mine, theirs))
            result = equal.both(result).either(equal.negated().both(truth_of(binary(operator, mine, theirs))))
        parts.append((from_truth(result), where & its))
    return merged(*parts)


def truth(frame: Frame, node: s.Node) -> Truth:
    before = frame.state.path
    true, false = split(frame, node)
    sides = Truth(true.path, false.path)
    entry, frame.state = frame.state, joined(true, false)
    frame.state.path |= before & surely(possibly(frame.state.path) & ~frame.exited)
    frame.state.obstacle = entry.obstacle
    # A result that is the same all along the path is a plain constant, whatever the path.
    return Truth(*(ALWAYS if side == before else side for side in sides))


def split(frame: Frame, node: s.Node) -> tuple[State, State]:
    """The states in which a condition is true and false."""
    if type(node) is s.Unary and node.operator == "!":
        true, false = split(frame, node.operand)
        return false, true
    entry = frame.state
    if not entry.path:
        return entry, entry.on(0)
    if type(node) is s.Binary and node.operator == ",":
        frame.execute(node.left)
        return split(frame, node.right)
    if not (type(node) is s.Binary and node.operator in ("&&", "||")):
        return _split_on_one_test(frame, node)
    true, false = split(frame, node.left)
    is_and = node.operator == "&&"
    open_, decided = (true, false) if is_and else (false, true)
    # The right side can settle the result whatever an unknown on the left is.
    frame.state = structs.replace(open_, path=entry.path & surely(possibly(open_.path)))
    true, false = split(frame, node.right)
    (true if is_and else false).path &= open_.path
    true, false = (true, joined(decided, false)) if is_and else (joined(decided, true), false)
    _settle(entry.path, true, false)
    frame.state = entry
    observe(frame, node, Truth(true.path, false.path))
    return true, false


def _split_on_one_test(frame: Frame, node: s.Node) -> tuple[State, State]:
    frame.run.unseen = None
    if type(node) is s.Directive:
        result, comparisons = arm_truth(frame, node), []
    elif type(node) is s.Binary and node.operator in COMPARISONS:
        if frame.listener.hears_expressions:
            frame.listener.expression(frame, node)
        left, right = _as_tested(frame, node.left), _as_tested(frame, node.right)
        result = truth_of(operation(frame, node, left, right))
        comparisons = [(node.left, left, node.operator, right), (node.right, right, MIRRORED[node.operator], left)]
    else:
        value = _as_tested(frame, node)
        result, comparisons = frame.policy.test(value), [(node, value, "!=", constant(0))]
    observe(frame, node, result)
    true, false = frame.state.within(result.true), frame.state.within(result.false)
    if freely(frame.state.path) & ~freely(true.path | false.path):
        blame(frame.run.unseen or _unknown_condition(frame, node), true, false)
    for subject, value, symbol, bound in comparisons:
        narrow(frame, true, subject, value, symbol, bound)
        narrow(frame, false, subject, value, NEGATED[symbol], bound)
        if frame.related and combinations.narrow(frame, true, subject, symbol, bound):
            combinations.narrow(frame, false, subject, NEGATED[symbol], bound)
            continue
        if frame.varying_reads and len(bound) == 1 and frame.policy.doubts_combinations and _is_one_of_several(value):
            _doubt_combinations(frame.code.spelling(subject), true, false, node)
    return true, false


def _as_tested(frame: Frame, node: s.Node) -> Value:
    value = frame.value(node)
    return _ADDRESS if frame.run.addresses and frame.is_address(node) else value


def _unknown_condition(frame: Frame, node: s.Node) -> Obstacle:
    if isinstance(node, s.Directive):
        return Obstacle(
            "an `#if` tests a macro whose value is not known", node, "state it with `defines` or `undefines`"
        )
    return Obstacle(f"`{frame.code.spelling(node)[:60]}` may test the GPU, and its value is not known", node)


def narrow(frame: Frame, state: State, subject: s.Node, value: Value, symbol: str, bound: Value) -> None:
    """Remember that `subject SYMBOL bound` holds."""
    if (
        state.path
        and value is not _ADDRESS
        and type(subject) is s.Name
        and subject.local
        and frame.environment.pack_index is None
    ):
        left = narrowed_value(value, symbol, bound)
        if left is not value:
            state.variables[frame.environment.home(subject.local)[1]] = left


def narrowed_value(value: Value, symbol: str, bound: Value) -> Value:
    # For a capability, the path already says which of its values are left.
    if not all(isinstance(key, int) for key in bound) or (len(value) > _FEW_VALUES and not any(map(is_unknown, value))):
        return value
    left = (
        (narrowed(key, symbol, number), where & bound_where)
        for key, where in value.items()
        for number, bound_where in bound.items()
        if isinstance(number, int)
    )
    return collected(pair for pair in left if pair[0] is not None)


def branch(
    frame: Frame,
    condition: s.Node,
    if_true: Action,
    if_false: Action,
    is_compile_time: bool = False,
    taken: list[Layered] | None = None,
) -> None:
    """`taken` is given the path of each side that is run."""
    taken = [] if taken is None else taken
    is_directive = type(condition) is s.Directive
    if not (frame.prunes or is_compile_time or is_directive):
        frame.value(condition)
        taken += [frame.state.path] * 2 * bool(frame.state.path)
        alternatives(frame, frame.state, [(frame.state.within(ALWAYS), action) for action in (if_true, if_false)])
        return
    entry, reads, guesses = frame.state, frame.varying_reads, frame.run.guesses
    true, false = split(frame, condition)
    frame.run.has_guessed |= frame.run.guesses != guesses and not is_compile_time  # which leaves no side sure
    _settle(entry.path, true, false)
    either_way = 0 if is_directive else possibly(true.path & false.path)
    is_chosen = frame.varying_reads != reads
    for side in (true, false):
        if either_way:
            side.is_gated, side.by_configuration = True, False
            if (
                unsure := either_way
                & freely(side.path)
                & (frame.universe if is_compile_time and not frame.policy.trusts_constants else side.partly_refused)
            ):
                side.path = doubted(side.path, unsure)
                reason = "a template's argument is not known" if is_compile_time else _PARTLY_REFUSED
                blame(Obstacle(reason, condition), side)
        if is_chosen:
            side.by_configuration = True
    taken += (side.path for side in (true, false) if side.path)
    sides = [(true, if_true), (false, if_false)]
    going_on = alternatives(frame, entry, sides, is_chosen, doubts_partial_exits=is_directive)
    if is_compile_time and not is_chosen and going_on & ~frame.state.path:
        # Whatever a template's argument is, only some data is turned away.
        frame.state.path |= going_on
        frame.state.obstacle = entry.obstacle


def _is_one_of_several(value: Value) -> bool:
    """Whether a value is a number from a known list, and not a flag."""
    return len(value) > 1 and all(isinstance(key, int) for key in value) and not value.keys() <= {0, 1}


def _doubt_combinations(place: str, true: State, false: State, node: s.Node) -> None:
    """Each variable's numbers are kept apart, so it is not known which go together, as in a tile's width and height."""
    if either_way := possibly(true.path & false.path):
        for side in (true, false):
            if side.chosen - {place}:
                side.path = doubted(side.path, either_way)
                blame(Obstacle(_COMBINATIONS, node), side)
            side.chosen |= {place}


def _settle(before: Layered, true: State, false: State) -> None:
    """Where only one side is possible, no unknown has a say."""
    only_true, only_false = true.path & ~false.path & POSSIBLE_LAYER, false.path & ~true.path & POSSIBLE_LAYER
    true.path |= before & surely(only_true)
    false.path |= before & surely(only_false)
