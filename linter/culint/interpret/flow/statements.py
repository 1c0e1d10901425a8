"""Statements and control flow."""

import re

from culint.cuda.truth import Layered, possibly, surely
from culint.interpret.flow.branching import Branching, arm_tested_by, doubted, place_of
from culint.interpret.flow.state import State, joined
from culint.parse import syntax as s
from culint.parse.lexical import WORD
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Data, Value, binary, constant, truth_of

MAX_UNROLLED = 24

_MAY_LEAVE = re.compile(r"\b(?:return|throw|if|goto)\b|CHECK|ASSERT")


class _Switch:
    def __init__(self, node: s.Switch, subject: Value, entry: State, labels: dict[int, Value]) -> None:
        self.node = node
        self.subject = subject
        self.entry = entry
        self.labels = labels
        self.has_default = False


class Statements(Branching):
    returned: list[tuple[Value, State]]
    missed: set[str]
    breaks: list[State]
    continues: list[State]
    switch: _Switch | None = None
    loop_depth = 0
    skipped_value = ANY_VALUE
    loops_repeated = 2  # how many levels of loops get a second pass, to carry values round

    def declare(self, node: s.Declare) -> None:
        raise NotImplementedError

    def can_skip(self, node: s.Node) -> bool:
        return False

    def skip(self, node: s.Node) -> None:
        raise NotImplementedError

    def discard(self, node: s.Node) -> None:
        """Evaluate an expression that is a statement."""
        self.value(node)

    def unparsed(self, node: s.Unparsed) -> None:
        self.missed.update(WORD.findall(node.text))
        if _MAY_LEAVE.search(node.text):
            self.doubt(self.universe)

    def throw(self, node: s.Node) -> None:
        self.aborted |= possibly(self.state.path)
        self.stop()

    def execute(self, node: s.Node | None) -> None:
        if node is None or not (self.state.path or self.switch):
            return
        if self.can_skip(node):
            self.skip(node)
            return
        if isinstance(node, s.Block):
            self._block(node)
        elif isinstance(node, s.Case):
            self._enter_case(node)
        elif isinstance(node, s.If):
            self._if(node)
        elif not self.state.path:
            return
        elif isinstance(node, s.Declare):
            self.declare(node)
        elif isinstance(node, s.Return):
            value = ANY_VALUE if node.value is None else self.value(node.value)
            self.returned.append((value, self.state))
            self.stop()
        elif isinstance(node, s.Loop):
            self._loop(node)
        elif isinstance(node, s.Switch):
            self._switch(node)
        elif isinstance(node, s.Jump):
            self._jump(node)
        elif isinstance(node, s.Try):
            self.execute(node.body)
        else:
            self.discard(node)

    def _block(self, node: s.Block) -> None:
        variables = self.state.variables
        declared = (each.names[0] for each in node.statements if isinstance(each, s.Declare))
        shadowed = {name: variables[name] for name in declared if name in variables}
        self._each(node)
        if self.state.path:
            self.state.variables.update(shadowed)

    def _each(self, node: s.Node | None) -> None:
        for statement in node.statements if isinstance(node, s.Block) else (node,):
            self.execute(statement)

    def _if(self, node: s.If) -> None:
        arm = arm_tested_by(node.condition)
        if arm is None:
            if self.state.path:
                self.choose(node)
        elif self.switch is None:
            self.branch(node.condition, lambda: self._each(node.then), lambda: self._each(node.otherwise))
        else:
            self._directive_in_switch(node, arm, self.switch)

    def choose(self, node: s.If) -> None:
        """Run an `if` that is no directive."""
        then, otherwise = node.then, node.otherwise
        self.branch(node.condition, lambda: self.execute(then), lambda: self.execute(otherwise), node.is_constexpr)

    def _directive_in_switch(self, node: s.If, arm: int, switch: _Switch) -> None:
        """An `#if` may hold case labels, which are entered even if nothing falls into it."""
        truth, entry, outer = self.arm_truth(arm), self.state, switch.entry
        self.observe(node.condition, truth)
        ends = []
        for side, where in ((node.then, truth.true), (node.otherwise, truth.false)):
            switch.entry, self.state = outer.within(where), entry.within(where)
            self._each(side)
            ends.append(self.state)
        switch.entry, self.state = outer, joined(*ends)

    def go_elsewhere(self) -> None:
        self.doubt(self.universe)

    def _jump(self, node: s.Jump) -> None:
        if node.keyword == "throw":
            self.throw(node)
        elif node.keyword == "goto":
            self.go_elsewhere()
        else:
            (self.breaks if node.keyword == "break" else self.continues).append(self.state)
            self.jumped |= possibly(self.state.path)
            self.state = State(0, {})

    def _switch(self, node: s.Switch) -> None:
        subject = self.value(node.subject)
        entry, outer = self.state, (self.switch, self.breaks, self.exited, self.jumped)
        switch = self.switch = _Switch(node, subject, entry, {id(label): self.value(label) for label in node.labels})
        self.breaks, self.state, self.exited, continues = [], State(0, {}), 0, len(self.continues)
        self._each(node.body)
        ends = [*self.breaks, self.state, *(() if switch.has_default else (self._unmatched(switch),))]
        self.jumped = possibly(joined(*self.continues[continues:]).path)
        self.rejoin(entry, ends)
        self.switch, self.breaks = outer[:2]
        self.exited |= outer[2]
        self.jumped |= outer[3]

    def _enter_case(self, node: s.Case) -> None:
        switch = self.switch
        if switch is None:
            return
        if node.label is None:
            switch.has_default = True
            entered = self._unmatched(switch)
        else:
            label = switch.labels.get(id(node.label), OPAQUE_VALUE)
            falling, self.state = self.state, switch.entry
            truth = truth_of(
                self.operation(
                    s.Binary(node.start, node.end, "==", switch.node.subject, node.label), switch.subject, label
                )
            )
            self.observe(switch.node.subject, truth)
            entered = self._selected(switch, truth.true, truth.false)
            self.narrow(entered, switch.node.subject, switch.subject, "==", label)
            self.state = falling
        self.state = joined(self.state, entered)

    def _unmatched(self, switch: _Switch) -> State:
        rest = switch.entry.within(switch.entry.path)
        subject, matched = switch.subject, 0
        probe = s.Name(0, 0, "switch subject")
        for label in switch.labels.values():
            truth = truth_of(binary("==", subject, label))
            rest.path &= truth.false
            matched |= truth.true
            rest.variables[probe.name] = subject
            self.narrow(rest, probe, subject, "!=", label)
            subject = rest.variables.pop(probe.name)
        return self._selected(switch, rest.path, matched)

    def _selected(self, switch: _Switch, taken: Layered, not_taken: Layered) -> State:
        state = switch.entry.within(taken)
        if either_way := possibly(state.path & not_taken):
            state.path = doubted(state.path, either_way & state.wary)
            state.is_gated, state.by_configuration = True, False
        return state

    def _loop(self, node: s.Loop) -> None:
        """The body is taken to run at least once where it can, so a check inside a loop over devices counts."""
        outer = (self.switch, self.breaks, self.continues, self.jumped, self.exited)
        self.switch, self.breaks, self.exited = None, [], 0
        repeats = not (isinstance(node.condition, s.Number) and not node.condition.value)
        self.loop_depth += repeats
        entry, skipped = self.state, State(0, {})
        self._forget_counters(node.step)
        items = self._items_of(node)
        for item in items:
            if self.state.path and node.each:
                self.state.variables.update(self.destructured(node.each, item))
                self.continues = []
                self.execute(node.body)
                self.state = joined(self.state, *self.continues)
        for _ in range(0 if items else 1 + (repeats and self.loop_depth <= self.loops_repeated)):
            before = dict(self.state.variables)
            if node.condition is not None and not node.runs_once_first:
                self.state, never = self.split(node.condition)
                skipped = joined(skipped, never.within(~surely(possibly(self.state.path))))
            self.continues = []
            self.execute(node.body)
            self.state = joined(self.state, *self.continues)
            self._forget_counters(node.step)
            if all(
                self.state.variables.get(name, value) == value
                for name, value in before.items()
                if value is not self.skipped_value
            ):
                break
        self.jumped = 0
        self.rejoin(entry, [self.state, skipped, *self.breaks])
        self.loop_depth -= repeats
        self.switch, self.breaks, self.continues, self.jumped = outer[:4]
        self.exited |= outer[4]

    def _items_of(self, node: s.Loop) -> list[Value]:
        """What a range-based loop runs through, if that is a short list that is written out."""
        if self.loop_depth > 1 or node.each is None or not isinstance(element := node.each.value, s.Index):
            return []
        listed = self.value(element.owner) if isinstance(element.owner, s.Name | s.Braces) else ANY_VALUE
        items = next(iter(listed)) if len(listed) == 1 else None
        return [constant(item) for item in items] if type(items) is tuple and len(items) <= MAX_UNROLLED else []

    def destructured(self, node: s.Declare, value: Value) -> dict[str, Value]:
        raise NotImplementedError

    def _forget_counters(self, step: s.Node | None) -> None:
        if isinstance(step, s.Binary):
            self._forget_counters(step.left)
            self._forget_counters(step.right)
        elif isinstance(step, s.Assign) and (place := place_of(step.target)) and self.state.path:
            self.state.variables[place] = self.after_counting(self.state.variables.get(place, ANY_VALUE), step.operator)

    def after_counting(self, before: Value, operator: str) -> Value:
        """A variable that a loop changes any number of times. One that shrinks keeps the bound that the GPU set."""
        if not self.varies(before):
            return ANY_VALUE
        if operator in ("/=", ">>=", "-="):
            return binary("min", before, ANY_VALUE)
        return ANY_VALUE if any(type(key) is Data for key in before) else OPAQUE_VALUE
