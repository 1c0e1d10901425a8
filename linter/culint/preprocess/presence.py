"""The configurations in which each line exists, and the value of any preprocessor expression."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.configs import union
from culint.cuda.macro_names import sounds_like_hardware, turns_cuda_on, turns_off
from culint.cuda.predefined import values_of
from culint.cuda.truth import (
    ALWAYS,
    DEFAULT_LAYER,
    FREE_LAYER,
    POSSIBLE_LAYER,
    Layered,
    Truth,
    surely,
    true_in,
)
from culint.parse import syntax as s
from culint.parse.conditions import MAX_CONDITION_TOKENS, Atom, Condition, condition_of, is_one_operand, parse_condition
from culint.parse.expansion import ExpansionLimitError, Macro
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import spell, tokenize_directive
from culint.preprocess.evaluator import Evaluator
from culint.preprocess.forking import expansions
from culint.preprocess.macros import Bodiless, Macros, State
from culint.preprocess.unit import SPLICED, Unit
from culint.preprocess.values import (
    ANY,
    MAX_ALTERNATIVES,
    OPAQUE,
    OPAQUE_VALUE,
    Data,
    Value,
    collected,
    constant,
    extent,
    from_truth,
    merged,
    truth_of,
)

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_SWITCH: Value = {ANY: POSSIBLE_LAYER | FREE_LAYER, 0: DEFAULT_LAYER}
# Any build may ask to do without a feature, but leaving it in is not sure to be allowed on every target.
_OPT_OUT: Value = {1: POSSIBLE_LAYER | FREE_LAYER, 0: POSSIBLE_LAYER}
_SWITCHED_ON: Value = {1: ALWAYS, 0: POSSIBLE_LAYER}
_CPLUSPLUS: Value = constant(Data(low=201103))
_SWITCH_TEST = re.compile(r"\s*defined[\s(]*(\w+)[\s)]*")
_SWITCHES_OF_A_CHOICE = 3
_MOST_REMEMBERED = 8
_DEEP = 24


class Evaluation(NamedTuple):
    value: Value
    truth: Truth
    reads: dict[str, State]  # every macro that was looked at, through any depth of expansion
    is_one_operand: bool
    # The files that define those macros. Wherever all of them are surely included, the result is the same.
    definers: int | None
    limit: str = ""  # the one that left it unknown


class _Atoms(Evaluator):
    def __init__(self, condition: Condition, value_of: Callable[[Atom], Value]) -> None:
        self._condition = condition
        self._value_of = value_of
        self.limit = ""

    def operand(self, node: s.Node) -> Value:
        return self._value_of(self._condition.atom(node)) if isinstance(node, s.Text) else OPAQUE_VALUE

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        value = super().operation(node, left, right)
        if len(left) * len(right) > MAX_ALTERNATIVES and list(value) == [OPAQUE] and OPAQUE not in (*left, *right):
            self.limit = f"an expression has more values than the limit of {MAX_ALTERNATIVES}"
        return value

    def result(self) -> Value:
        if self._condition.is_too_long:
            self.limit = f"a condition has more tokens than the limit of {MAX_CONDITION_TOKENS:,}"
        return self.value(self._condition.tree) if self._condition.tree else OPAQUE_VALUE


class Presence:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self.macros = Macros(project)
        self._evaluations: dict[str, list[Evaluation]] = {}
        self._of_arm: dict[tuple[Unit, int], Layered] = {}
        self._conditions: dict[tuple[Unit, int], Evaluation] = {}
        self._depth = 0

    def at(self, unit: Unit, offset: int) -> Layered:
        """Where the file's own conditionals keep an offset. `Targets` knows where the file itself is compiled."""
        if offset < SPLICED:
            return self.of_arm(unit, unit.arm_at(offset))
        return self.at(unit, self._project.includes.inclusion_at(offset).directive) & self.at(*unit.locate(offset))

    def of_arm(self, unit: Unit, index: int) -> Layered:
        if index == TOP_LEVEL:
            return ALWAYS
        if (unit, index) not in self._of_arm:
            tested = self.tested(unit, index)
            self._of_arm[unit, index] = tested and tested & self.condition(unit, index).true
        return self._of_arm[unit, index]

    def tested(self, unit: Unit, index: int) -> Layered:
        """Where the preprocessor gets as far as an arm's condition."""
        arms = unit.summary.arms
        where = self.of_arm(unit, arms[index].parent)
        while where and (index := arms[index].previous) != TOP_LEVEL:
            where &= self.condition(unit, index).false
        return where

    def condition(self, unit: Unit, index: int) -> Truth:
        """An arm's own condition, whatever surrounds it."""
        return self.evaluate_arm(unit, index).truth

    def evaluate_arm(self, unit: Unit, index: int) -> Evaluation:
        if evaluation := self._conditions.get((unit, index)):
            return evaluation
        holder, own_index = unit.locate(index)
        arm = holder.summary.arms[own_index]
        self._depth += 1
        try:
            # Conditions that each depend on the one before are taken from the top, which needs no recursion.
            for earlier in range(index - own_index, index) if self._depth == _DEEP else ():
                self.evaluate_arm(unit, earlier)
            evaluation = self.evaluate(unit, arm.start + index - own_index, arm.expression.strip())
        finally:
            self._depth -= 1
        if evaluation.truth.true & evaluation.truth.false and self._is_one_of_a_choice(holder, own_index):
            truth = Truth(evaluation.truth.true & POSSIBLE_LAYER, evaluation.truth.false & POSSIBLE_LAYER)
            evaluation = evaluation._replace(truth=truth)
        self._conditions[unit, index] = evaluation
        return evaluation

    def _is_one_of_a_choice(self, unit: Unit, index: int) -> bool:
        """Whether a build picks one switch of the arm's chain. Then its `#else` is no default."""
        arms = unit.summary.arms
        if arms[index].following == TOP_LEVEL or (tested := _SWITCH_TEST.fullmatch(arms[index].expression)) is None:
            return False
        if tested[1] not in self.macros.flag_names:
            return False
        while arms[index].following != TOP_LEVEL:
            index = arms[index].following
        tests = (_SWITCH_TEST.fullmatch(arms[each].expression) for each in unit.chain_up_to(index))
        named = sum(test[1] in self.macros.flag_names for test in tests if test)
        return arms[index].keyword == "else" and named >= _SWITCHES_OF_A_CHOICE

    def evaluate(self, unit: Unit, offset: int, text: str) -> Evaluation:
        """The value that `#if text` would have at an offset."""
        if unit is self.macros.library:
            return self._compute(unit, offset, text)
        remembered = self._evaluations.setdefault(text, [])
        if remembered:
            lacking, lookup = ~self._included_before(unit, offset), self.macros.lookup
            for earlier in remembered:
                if earlier.definers is not None and not earlier.definers & lacking:
                    return earlier
            for earlier in remembered:
                if all(lookup(unit, name, offset) is state for name, state in earlier.reads.items()):
                    return earlier
        evaluation = self._compute(unit, offset, text)
        remembered[:] = [evaluation, *remembered[:_MOST_REMEMBERED]]
        return evaluation

    def _compute(self, unit: Unit, offset: int, text: str) -> Evaluation:
        reads: dict[str, State] = {}

        def lookup(name: str, _: int = 0) -> State:
            if name not in reads:
                reads[name] = self.macros.lookup(unit, name, offset)
            return reads[name]

        def result(value: Value, one_operand: bool, limit: str = "") -> Evaluation:
            return Evaluation(value, truth_of(value), reads, one_operand, self._definers(unit, offset, reads), limit)

        condition = parse_condition(text)
        # Atoms are evaluated apart where that is sound: they recur, and their alternatives do not multiply.
        if condition.tree is not None and not (isinstance(condition.tree, s.Text) and text[0] != "("):
            parts = {id(atom): self.evaluate(unit, offset, spell(atom.tokens)) for atom in condition.atoms}
            if all(part.is_one_operand for part in parts.values()):
                for part in parts.values():
                    reads.update(part.reads)
                atoms = _Atoms(condition, lambda atom: parts[id(atom)].value)
                return result(atoms.result(), False, max([atoms.limit, *(part.limit for part in parts.values())]))
        try:
            ways = expansions(tokenize_directive(text), ALWAYS, self.macros.names, lookup, in_condition=True)
        except ExpansionLimitError as error:
            self._project.limits_hit.add(f"{self._project.relative(unit.path)}: {error}")
            return result(OPAQUE_VALUE, True, str(error))
        readings = [
            _Atoms(condition_of(tokens), lambda atom: _unexpanded_value(atom, lookup(atom.name), self._may_protect))
            for _, tokens in ways
        ]
        value = merged(*((atoms.result(), where) for atoms, (where, _) in zip(readings, ways, strict=True)))
        return result(value, all(is_one_operand(tokens) for _, tokens in ways), max(each.limit for each in readings))

    def _included_before(self, unit: Unit, offset: int) -> int:
        return self._project.includes.surely_before(unit, unit.own_offset(offset))

    def _definers(self, unit: Unit, offset: int, reads: dict[str, State]) -> int | None:
        if unit is self.macros.library or not self.macros.flag_names.isdisjoint(reads):
            return None
        definers = 0
        for name in reads:
            files = self.macros.definers.get(name, 0)
            if files.bit_count() > 1:  # the order in which they are read matters
                return None
            definers |= files
        return None if definers & ~self._included_before(unit, offset) else definers

    def _may_protect(self, name: str) -> bool:
        """Only a build turns a feature off, and it cannot do so without naming the switch."""
        if not sounds_like_hardware(name):
            return False
        return not turns_off(name) or name in self._project.build.protective_opt_outs


def _unexpanded_value(atom: Atom, state: State, may_protect: Callable[[str], bool]) -> Value:
    """The value of a `defined` test, or of a name that expansion has left."""
    name = atom.name
    if name == "__culint_cplusplus":
        return _CPLUSPLUS
    unknown: Value = _SWITCH
    if may_protect(name):
        unknown = _SWITCHED_ON if turns_cuda_on(name) else _OPT_OUT if turns_off(name) else {OPAQUE: POSSIBLE_LAYER}
    if len(atom.tokens) > 1 and not atom.is_defined_test:
        return {OPAQUE: POSSIBLE_LAYER}
    parts: list[tuple[Value, Layered]] = []
    for meaning, where in state.items():
        if meaning is Bodiless.PREDEFINED:
            value = predefined_value(name)
        elif meaning is Bodiless.UNKNOWN:
            value = unknown
        else:
            value = constant(int(isinstance(meaning, Macro) and atom.is_defined_test))
        if meaning is Bodiless.PREDEFINED and atom.is_defined_test:
            value = from_truth(true_in(union(values_of(name).values())))
        elif atom.is_defined_test:
            value = from_truth(truth_of(value))
        parts.append((value, where))
    return merged(*parts)


@cache
def predefined_value(name: str) -> Value:
    """A macro of nvcc's, counting as 0 where it is undefined."""
    value = collected((number, surely(configs)) for number, configs in values_of(name).items())
    return collected((*value.items(), (0, ALWAYS & ~extent(value))))
