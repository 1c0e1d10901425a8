"""Whether a kernel works, does nothing or traps, on each target."""

from typing import NamedTuple

from culint.cuda import idioms
from culint.cuda.configs import DEVICE, Configs, union, varies_by_target
from culint.cuda.truth import by_default, freely, possibly
from culint.interpret.device.interpreter import DeviceInterpreter
from culint.interpret.flow.branching import Action, Decision
from culint.interpret.flow.calls import callee_name
from culint.interpret.flow.interpreter import definition_decisions
from culint.interpret.flow.state import State
from culint.interpret.flow.world import Event, Outcome, World
from culint.interpret.kernels import Kernel
from culint.parse import syntax as s
from culint.parse.asm import AsmStatement
from culint.parse.plain_cxx import ASM
from culint.parse.ptx import instructions
from culint.preprocess.values import ANY, OPAQUE_VALUE, VERDICT, VERDICT_VALUE, Value
from culint.preprocess.variants import ARM
from culint.symbols.bodies import Code, is_known_by_name
from culint.symbols.definition import Definition

_TRAP, _HOLE = "trap", "hole"
_SHORT_ARM_BYTES = 200


class Behaviour(NamedTuple):
    """Disjoint sets of device passes. In the rest, the kernel works."""

    empty: Configs = 0
    traps: Configs = 0
    absent: Configs = 0
    unknown: Configs = 0
    decisions: tuple[Decision, ...] = ()
    trap_events: tuple[Event, ...] = ()

    @property
    def fails(self) -> Configs:
        return self.empty | self.traps | self.absent

    @property
    def is_guarded(self) -> bool:
        return bool(self.fails | self.unknown)


class _WorkFinder(DeviceInterpreter):
    # The host may pair a flag with its own check, so a test of one is not free. A bound on an index is.
    argument = VERDICT_VALUE
    counts_all_events = False
    loops_repeated = 1

    def is_wanted(self, words: frozenset[str]) -> bool:
        options = self.definition.unit.options
        if ASM in words:
            return any(
                name in statement.template for statement in self.code.asm_statements for name in idioms.PTX_THAT_TRAPS
            )
        return ARM in words or any(is_known_by_name(options, word) or word in idioms.BARE_TRAPS for word in words)

    def can_skip(self, node: s.Node) -> bool:
        if not super().can_skip(node) or self._needs_work():
            return False
        # Whether a short arm of a guard does anything may decide it for another instantiation.
        is_open = possibly(self.state.path) & ~freely(self.worked)
        return not (is_open and self.state.by_configuration and node.end - node.start < _SHORT_ARM_BYTES)

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        result = super().operation(node, left, right)
        is_flag_test = node.operator in ("==", "!=") and VERDICT in {*left, *right} and ANY not in {*left, *right}
        return OPAQUE_VALUE if is_flag_test else result

    # Counts statements that do something, whether or not they are run.
    activity = 0

    def work(self) -> None:
        self.activity += 1
        super().work()

    def skip(self, node: s.Node) -> None:
        self.activity += not isinstance(node, s.Declare | s.Alias)
        super().skip(node)

    def absorb(self, outcome: Outcome, node: s.Node, definition: Definition) -> None:
        self.activity += bool(outcome.worked & self.state.path)
        if varies_by_target(possibly(self.state.path & ~outcome.worked), DEVICE) and "void" in definition.specifiers:
            entry, self.state = self.state, self.state.within(~outcome.worked)
            self.note(_HOLE, self.definition.span)
            self.state = entry
        super().absorb(outcome, node, definition)

    def branch(self, condition: s.Node, if_true: Action, if_false: Action, is_compile_time: bool = False) -> None:
        """Note where the target picks the side that does less: whether that is all there is depends on the rest."""
        sides: list[tuple[tuple[bool, bool, bool], State]] = []

        def measured(action: Action) -> None:
            start, before = self.state.within(self.state.path), self.activity
            action()
            sides.append(((self.activity > before, bool(self.state.path), self.state.path == start.path), start))

        reads = self.varying_reads
        super().branch(condition, lambda: measured(if_true), lambda: measured(if_false), is_compile_time)
        if self.varying_reads != reads and len(sides) == 2 and sides[0][0] != sides[1][0]:
            after, self.state = self.state, min(sides, key=lambda side: side[0])[1]
            self.note(_HOLE, self.definition.span)
            self.state = after

    def choose(self, node: s.If) -> None:
        """A trap that is left to the first thread ends every launch."""
        body = node.then.statements if isinstance(node.then, s.Block) else (node.then,)
        is_first = isinstance(node.condition, s.Call) and callee_name(node.condition) in idioms.FIRST_THREAD
        if is_first and node.otherwise is None and all(isinstance(each, s.Call) for each in body):
            self.execute(node.then)
        else:
            super().choose(node)

    def _note_variant(self, code: Code) -> None:
        super()._note_variant(code)
        self.note(_HOLE, self.definition.span)

    @classmethod
    def is_notable(cls, event: Event) -> bool:
        return event.what == _TRAP and event.by_configuration is not False

    def throw(self, node: s.Node) -> None:
        self.note(_TRAP, self.code.span(node.callee if isinstance(node, s.Call) else node))
        super().throw(node)

    def wrote(self, target: s.Node, value: Value) -> None:
        owner, subscripts = target.owner if isinstance(target, s.Member) else target, 0
        while isinstance(owner, s.Index):
            owner, subscripts = owner.owner, subscripts + 1
        declared = self.types.get(owner.name) if isinstance(owner, s.Name) else None
        if declared is None or declared.is_reference:
            self.work()
        elif subscripts or declared.is_pointer:
            is_own_array = 0 < subscripts == len(declared.bounds) and declared not in self.definition.parameters
            if not is_own_array or isinstance(target, s.Member):
                self.work()

    def discard(self, node: s.Node) -> None:
        if self.is_bare_trap(node):
            self.throw(node)
        elif isinstance(node, s.Name) and node.name not in self.state.variables:
            self.work()  # a macro that nobody has seen
        super().discard(node)

    def unparsed(self, node: s.Unparsed) -> None:
        self.work()

    def assembly(self, statement: AsmStatement, node: s.Call) -> None:
        names = [instruction.name for instruction in instructions(statement.template)]
        if names and names[0] in idioms.PTX_THAT_TRAPS:
            self.throw(node)
        elif statement.template.strip() and not (
            names and all(n.startswith(idioms.PTX_THAT_IS_NOT_WORK) for n in names)
        ):
            self.work()

    def _needs_work(self) -> bool:
        return bool(possibly(self.state.path & ~self.worked))

    def is_worth_resolving(self, name: str, arguments: list[Value], is_statement: bool, is_method: bool) -> bool:
        may_be_idle = self._needs_work() and not is_method and not idioms.NOT_WORK.fullmatch(name)
        return may_be_idle or super().is_worth_resolving(name, arguments, is_statement, is_method)

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        return super().is_worth_following(overloads, arguments, is_statement) and self.world.depth < 6

    def unfollowed_call(self, node: s.Call, arguments: list[Value], is_resolved: bool, is_statement: bool) -> Value:
        if not idioms.NOT_WORK.fullmatch(callee_name(node)):
            self.work()
        return super().unfollowed_call(node, arguments, is_resolved, is_statement)

    def hand_over(self, key: object, node: s.Call) -> None:
        """What unseen code does with a function is not known, and has counted as work."""


def behaviour_of(world: World, kernel: Kernel, may_be_hollow: bool) -> Behaviour:
    """A kernel that does the same on every target, even if that is nothing, is not guarded."""
    worked = present = holes = 0
    traps: list[Event] = []
    decisions: list[Decision] = []
    for definition, bound in kernel.bodies():
        where = possibly(definition.presence) & DEVICE
        outcome = _WorkFinder.outcome(world, definition, bound, kernel.function.owner) if where else None
        if where and outcome is None:
            return Behaviour(unknown=DEVICE)
        if outcome:
            present |= where
            holes |= where if len(kernel.function.overloads) > 1 else 0
            worked |= outcome.worked & definition.presence
            traps += (event for event in outcome.events if event.what == _TRAP)
            holes |= union(possibly(event.reach) for event in outcome.events if event.what == _HOLE)
            decisions += (*definition_decisions(definition, where, DEVICE), *outcome.decisions)
    idle = present & ~possibly(worked)
    chosen = [trap for trap in traps if trap.by_configuration]
    trapping = union(by_default(trap.reach) for trap in chosen) | idle & union(possibly(trap.reach) for trap in traps)
    trapping &= present
    if not decisions or not present & ~idle & ~trapping:
        may_vary = chosen or (may_be_hollow and holes & ~freely(worked))
        return Behaviour(unknown=DEVICE if may_vary and kernel.is_generic and present & ~trapping else 0)
    unsure = union(possibly(trap.reach) for trap in chosen) | (
        holes & ~freely(worked) if may_be_hollow and kernel.is_generic else 0
    )
    absent = DEVICE & ~present if varies_by_target(present, DEVICE) else 0
    unknown = unsure & present & ~idle & ~trapping
    return Behaviour(idle & ~trapping, trapping, absent, unknown, tuple(dict.fromkeys(decisions)), tuple(chosen))
