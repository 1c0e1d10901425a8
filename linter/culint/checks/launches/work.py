"""Running device code to find where it stores something that outlives the kernel, and where it traps."""

from collections.abc import Hashable, Sequence

from msgspec import Struct

from culint.checks.launches.omissions import MAY_MULTIPLY, omission
from culint.cuda import idioms
from culint.cuda.configs import DEVICE, Configs, union, varies_by_target
from culint.cuda.truth import ALWAYS, Layered, Truth, freely, possibly
from culint.interpret.analysis import RECURSION
from culint.interpret.call import Call
from culint.interpret.events import Summary
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.policies.device import DevicePolicy
from culint.interpret.policy import may_only_refuse
from culint.interpret.state import State
from culint.parse import syntax as s
from culint.parse.cxx.mentions import ASSEMBLY, CALL, THIS
from culint.parse.ptx import instructions
from culint.preprocess.values import ANY, ANY_VALUE, OPAQUE_VALUE, VERDICT, VERDICT_VALUE, Value, is_unknown
from culint.source.unknowns import Unknown
from culint.symbols.classes import Found
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

# An event, and the marks: a result that outlives the kernel, and the side of a guard that does less than the other.
# A mark that is a parameter's position, or THIS, stands for a write to what the caller has passed.
TRAP, WORK, HOLE = "trap", "work", "hole"
_PENDING = "declarations that may do work"
# For so long, work that hangs on no flag is looked for. Without any, a template is judged instance by instance.
_STEPS_FOR_SURE_WORK = 120


class Unfollowed(Struct, frozen=True):
    """A mark: a call that a limit keeps from being run, and that may do work."""

    unknown: Unknown


class WorkPolicy(DevicePolicy):
    # The host may pair a flag with its own check, so a test of one is not free. A bound on an index is.
    data = VERDICT_VALUE
    loops_repeated = 1
    widens = widens_whatever_is_given = is_sure_for_any_arguments = True

    def operation(self, frame: Frame, operator: str, left: Value, right: Value) -> Value:
        keys = {*left, *right}
        is_flag_test = operator in ("==", "!=") and VERDICT in keys and ANY not in keys
        return OPAQUE_VALUE if is_flag_test else super().operation(frame, operator, left, right)

    def element(self, frame: Frame, whole: Value, index: s.Node) -> Value:
        """What each block or thread loads for itself is no flag of the host's."""
        return ANY_VALUE if VERDICT in whole and ANY in frame.value(index) else whole

    def result_of(self, frame: Frame, call: Call, summary: Summary) -> Value:
        if not (_may_be_a_constant_of_the_target(summary) and _are_constants(call)):
            return summary.result
        frame.varying_reads += 1
        return OPAQUE_VALUE


def _needs_work(frame: Frame) -> bool:
    if frame.is_result_read and frame.symbol and "constexpr" in frame.symbol.specifiers:
        return False
    done = frame.marks.get(WORK, 0)
    is_thorough = frame.is_controlled and frame.run.steps < _STEPS_FOR_SURE_WORK
    return bool(possibly(frame.state.path) & ~(freely(done) if is_thorough else possibly(done)))


class WorkFinder(Listener):
    def __init__(self) -> None:
        # For the name of each followed function, whether all that bear it are free functions that never trap.
        self._only_work: dict[str, bool] = {}
        self._working: set[Symbol] = set()  # those that were seen to store a result

    def can_do_without(self, frame: Frame, node: s.Node) -> bool:
        """Once there is work, a helper that may have none changes nothing."""
        mentioned = frame.code.mentioned_in(node)
        if _needs_work(frame) or frame.may_vary(node) or not mentioned.isdisjoint(frame.leading):
            return False
        return type(node) is not s.Declaration and all(map(self._only_work.get, frame.analysis.followed & mentioned))

    def _note_what_it_does(self, frame: Frame) -> None:
        symbol = frame.symbol
        if isinstance(symbol, Function) and self._only_work.get(symbol.name, True):
            is_plain = not frame.events and not frame.environment.scope.owner and "constexpr" not in symbol.specifiers
            if not is_plain and symbol.name in self._only_work:
                frame.analysis.follow_anew(symbol)
            self._only_work[symbol.name] = is_plain

    def enter(self, frame: Frame) -> None:
        """An `#if` that cuts a chain of tests on a type makes several bodies. Any may lack the branch of some type."""
        symbol = frame.symbol
        if frame.state.by_configuration and symbol and not symbol.words.isdisjoint(idioms.TYPE_TESTS):
            frame.marks[HOLE] = frame.marks.get(HOLE, 0) | frame.state.path

    def wants(self, frame: Frame, node: s.Node) -> bool:
        if type(node) is s.Declaration:
            return False
        return _needs_work(frame) or (ASSEMBLY in frame.code.mentioned_in(node) and _has_trap(frame, node))

    def put_off(self, frame: Frame, node: s.Node) -> None:
        """Most initialisers only compute, so they are looked into last."""
        if not _needs_work(frame):
            frame.activity += type(node) is not s.Declaration
        elif (
            not frame.code.mentioned_in(node).isdisjoint((CALL, ASSEMBLY))
            or frame.code.mentions.writes.within(node)[1:]
        ):
            frame.notes.setdefault(_PENDING, []).append(
                (node, frame.code, frame.environment, frame.state.within(ALWAYS))
            )

    def leave(self, frame: Frame) -> None:
        end, stopped = frame.state, (frame.exited, frame.aborted, len(frame.returned))
        while frame.notes.get(_PENDING):
            node, frame.code, frame.environment, frame.state = frame.notes[_PENDING].pop()
            if _needs_work(frame):
                frame.execute_now(node)
        frame.state, frame.exited, frame.aborted, frame.environment = (
            end,
            stopped[0],
            stopped[1],
            frame.environment.root,
        )
        del frame.returned[stopped[2] :]
        self._note_what_it_does(frame)

    def follows(self, frame: Frame, call: Call, function: Function) -> bool | None:
        is_known_to_work = function in self._working and frame.analysis.spent[function] >= _STEPS_FOR_SURE_WORK
        if _needs_work(frame) and not is_known_to_work:
            return True
        may_trap = call.is_statement and frame.may_be_refusing and may_only_refuse(function)
        return may_trap or None

    def call(self, frame: Frame, call: Call) -> Value | None:
        """A trap that is left to the first thread ends every launch."""
        is_first = call.name in idioms.FIRST_THREAD and not call.is_statement and frame.is_controlled
        return {1: ALWAYS} if is_first and _guards_only_calls(frame, call.node) else None

    def test(self, frame: Frame, node: s.Node, truth: Truth) -> None:
        frame.varying_reads += bool(truth.true & truth.false & frame.state.path) and _asks_a_guarded_trait(frame, node)
        if type(node) is not s.Directive or not varies_by_target(possibly(truth.true), possibly(frame.state.path)):
            return
        is_short = frame.symbol is not None and frame.symbol.is_short
        if (is_short or not frame.code.mentioned_in(node).isdisjoint(MAY_MULTIPLY)) and (
            found := omission(frame.code.tree, node, is_short)
        ):
            entry, frame.state = frame.state, frame.state.within(truth.true if found[1] else truth.false)
            frame.state.by_configuration = True
            frame.note(found[0], frame.span(node))
            frame.state = entry

    def branched(self, frame: Frame, sides: list[tuple[State, State, bool]]) -> None:
        """Note where the target picks the side that does less: whether that is all there is depends on the rest."""
        ranks = [(is_active, bool(end.path), end.path == start.path) for start, end, is_active in sides]
        for (start, _, _), rank in zip(sides, ranks, strict=True):
            if rank < max(ranks):
                frame.marks[HOLE] = frame.marks.get(HOLE, 0) | start.path

    def write(self, frame: Frame, target: s.Node, value: Value) -> None:
        _mark_write(frame, target, 0, ALWAYS)

    def returned(self, frame: Frame, call: Call, summary: Summary) -> None:
        parameters = summary.symbol.parameters if isinstance(summary.symbol, Function) else ()
        self._working.update([summary.symbol] * (WORK in summary.marks))
        for key, where in summary.marks.items():
            if key is HOLE:
                frame.marks[HOLE] = frame.marks.get(HOLE, 0) | where & frame.state.path
            elif type(key) is Unfollowed:
                frame.mark(key, where)
            elif key is THIS and call.receiver is None:
                continue  # a constructor's
            elif key is THIS and call.receiver:
                _mark_write(frame, call.receiver, int(getattr(call.callee, "is_arrow", False)), where)
            elif isinstance(key, int) and key < len(call) and "pack" not in parameters[key].qualifiers:
                _mark_write(frame, call.nodes[key], int(not isinstance(parameters[key].type, s.ReferenceTo)), where)
            else:
                frame.mark(WORK, where)

    def unfollowed(self, frame: Frame, call: Call, is_resolved: bool) -> None:
        is_question = not call.is_statement and len(call) == 1 and any(map(frame.varies_by_target, call.telling))
        if not (is_question or idioms.NOT_WORK.fullmatch(call.name)):
            frame.mark(WORK)

    def past_a_limit(self, frame: Frame, call: Call, reason: str, functions: Sequence[Function]) -> None:
        if reason is not RECURSION:
            frame.mark(Unfollowed(Unknown(reason, span=frame.span(call.callee))))
            frame.mark(HOLE, 0 if frame.analysis.symbols.isdisjoint(functions) else ALWAYS)

    def assembly(self, frame: Frame, node: s.Assembly) -> None:
        template = node.statement.template
        names = [instruction.name for instruction in instructions(template)]
        if names and names[0] in idioms.PTX_THAT_TRAPS:
            frame.stop(node)
        elif names and all(map(idioms.PTX_LOAD.match, names)):
            return  # what it loads counts where it is stored
        elif template.strip() and not (names and all(name.startswith(idioms.PTX_THAT_IS_NOT_WORK) for name in names)):
            frame.mark(WORK)

    def stop(self, frame: Frame, node: s.Node) -> None:
        frame.note(TRAP, frame.span(node))

    def unparsed(self, frame: Frame, node: s.Node) -> None:
        frame.mark(WORK)

    def is_open(self, summary: Summary) -> bool:
        """Whether the target may leave it with nothing to do, make it trap, or change what it returns."""
        if isinstance(summary.symbol, Function) and summary.symbol.is_kernel:
            return False
        present = possibly(summary.symbol.presence) & DEVICE
        if any(event.by_configuration for event in summary.events) or _may_be_a_constant_of_the_target(summary):
            return True
        done, is_data = effects_of(summary), not summary.result.keys().isdisjoint((ANY, VERDICT))
        if varies_by_target(present, DEVICE):  # it stands in for another body, and may be a stub
            gives_data = is_data and not getattr(summary.symbol, "returns_nothing", False)
            if summary.events or not (gives_data or present == freely(done) & present):
                return True
        is_idle = bool(done and possibly(summary.marks.get(HOLE, 0)) & ~freely(done))
        is_idle |= varies_by_target(freely(done), present)
        is_idle |= varies_by_target(possibly(done), present) or bool(past_a_limit(summary)[0])
        results = () if is_data else summary.result.values()
        return is_idle or any(varies_by_target(possibly(where), present) for where in results)


def _asks_a_guarded_trait(frame: Frame, test: s.Node) -> bool:
    """Such as `Traits<T>::exists`, where some targets lack the specialisation for some `T`."""
    if type(test) is s.Directive or not frame.leads(test):
        return False
    return all(type(each) in (s.Name, s.Unary, s.Binary) for each in s.walk(test))


def _may_be_a_constant_of_the_target(summary: Summary) -> bool:
    """Its result is not known, and each arm of an `#if` may work out another."""
    is_tested = any(varies_by_target(each.true, DEVICE) for each in summary.decisions)
    return is_tested and "constexpr" in summary.symbol.specifiers and any(map(is_unknown, summary.result))


def _are_constants(call: Call) -> bool:
    return not call.is_statement and not any(ANY in each or VERDICT in each for each in call.values())


def effects_of(summary: Summary) -> Layered:
    """Where it has an effect that its caller may see."""
    return union(where for key, where in summary.marks.items() if key is not HOLE)


def past_a_limit(summary: Summary) -> tuple[Configs, Unknown | None]:
    """Where a guard leaves it no work but what a call that was not run may do."""
    calls = {key.unknown: where for key, where in summary.marks.items() if type(key) is Unfollowed}
    seen = union(where for key, where in summary.marks.items() if key is not HOLE and type(key) is not Unfollowed)
    in_doubt = possibly(union(calls.values()) & summary.marks.get(HOLE, 0) & ~seen)
    return in_doubt, next((unknown for unknown, where in calls.items() if where & in_doubt), None)


def _guards_only_calls(frame: Frame, condition: s.Node) -> bool:
    for node in s.walk(frame.code.tree):
        if isinstance(node, s.If) and node.condition is condition:
            body = node.then.statements if isinstance(node.then, s.Block) else (node.then,)
            return node.otherwise is None and all(isinstance(each, s.Call) for each in body)
    return False


def _has_trap(frame: Frame, node: s.Node) -> bool:
    templates = (each.template for each in frame.code.asm_statements)
    return any(name in template for template in templates for name in idioms.PTX_THAT_TRAPS)


def _mark_write(frame: Frame, target: s.Node, depth: int, where: int) -> None:
    """`depth` counts the pointers and subscripts that the write goes through."""
    key = _written(frame, target, depth)
    if key is not None:
        frame.mark(key, where)


def _written(frame: Frame, target: s.Node, depth: int) -> Hashable | None:
    """WORK, what the caller has passed, or None for memory that does not outlive the kernel."""
    if isinstance(target, s.Index):
        return _written(frame, target.owner, depth + 1)
    if isinstance(target, s.Unary) and target.operator in ("*", "&"):
        return _written(frame, target.operand, depth + (1 if target.operator == "*" else -1))
    if isinstance(target, s.Cast | s.Binary):
        return _written(frame, target.operand if isinstance(target, s.Cast) else target.left, depth)
    if isinstance(target, s.Member):  # a field that is subscripted may be a pointer to anything
        return WORK if depth > 0 else _written(frame, target.owner, int(target.is_arrow))
    if not isinstance(target, s.Name):
        return WORK if depth > 0 or isinstance(target, s.Call | s.Choice) else None
    if target.local:
        return _written_local(frame, frame.environment.slot(target.local), depth)
    found = frame.semantics.meaning(target, frame.environment)
    symbol = found.symbols[0] if type(found) is Found else None
    if target.name == "this" or (getattr(symbol, "is_field", False) and depth <= 0):
        return THIS
    return None if symbol and "__shared__" in symbol.specifiers else WORK


def _written_local(frame: Frame, local: s.Local, depth: int) -> Hashable | None:
    declaration = local.declarations[0]
    type_, function, bounds = declaration.type, frame.symbol, 0
    is_reference = isinstance(type_, s.ReferenceTo)
    while isinstance(type_, s.ArrayOf):
        type_, bounds = type_.element, bounds + 1
    if "parameter" in declaration.qualifiers:
        if not is_reference and depth <= 0:
            return None
        is_direct = depth <= max(bounds, isinstance(type_, s.PointerTo)) and isinstance(function, Function)
        if (
            is_direct
            and isinstance(function, Function)
            and not function.is_kernel
            and declaration in function.parameters
        ):
            return function.parameters.index(declaration)
        return WORK
    if depth <= bounds and not is_reference:
        return None
    value = declaration.value
    is_alias = is_reference or (depth == 1 and isinstance(type_, s.PointerTo))
    is_fixed = frame.code.mentions.writes.within(frame.code.tree).count(local) <= 1 + depth
    if is_alias and value and is_fixed and (root := s.root_of(value)) and root.local is not local:
        return _written(frame, value, depth)
    return WORK
