"""What one file does to one macro, directive by directive. Each step is worked out once, from the one before."""

from bisect import bisect_right
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from culint.cuda.truth import ALWAYS
from culint.parse.summary import TOP_LEVEL, Define
from culint.preprocess.graphs import set_bits
from culint.preprocess.macro_states import INHERITED, UNKNOWN, State
from culint.preprocess.unit import Unit

if TYPE_CHECKING:
    from culint.preprocess.macros import Macros

# A macro's name, or a file that stands for all the macros which it alone defines.
Subject: TypeAlias = str | Unit

# Guarded headers that define one macro, and that an `#include` reaches after they may have been read.
MAX_DOUBTFUL_HEADERS = 4


class _Progress(NamedTuple):
    """The state at a place, with the files that define the macro and have been read by then."""

    state: State
    surely_read: int
    possibly_read: int
    # The effect of the last `#include` and the definers that it reaches, if a second such one would change nothing.
    only_effect: tuple[State, int] | None


class _Block:
    """The top level or one arm. A step is a `#define`, an included file, or the first arm of a chain that has steps."""

    __slots__ = ("ends", "is_busy", "progress", "steps")

    def __init__(self) -> None:
        self.steps: list[Define | Unit | int] = []
        self.ends: list[int] = []
        self.progress: list[_Progress] = []  # before each step, as far as is known
        self.is_busy = False


class History:
    """`already_read` are the guarded headers that define the macro, and that were read before this file was."""

    def __init__(self, macros: "Macros", unit: Unit, name: Subject, already_read: int) -> None:
        self._macros = macros
        self._unit = unit
        self._name = name
        self._definers = name.bit if isinstance(name, Unit) else macros.definers.get(name, 0)
        # With one definer in reach, a second reading of it is the same as the first.
        self._is_alone = (
            unit is macros.library or (self._definers & unit.project.includes.closure(unit)).bit_count() == 1
        )
        self._top = _Block()
        self._top.progress.append(_Progress(INHERITED, already_read, already_read, None))
        self._blocks = {TOP_LEVEL: self._top}
        for start, arm, step in self._directives(already_read):
            self._add(arm, step, start + 1)
        # From here on, nothing in the file changes the macro.
        self.end = self._top.ends[-1] if self._top.ends else 0

    def at(self, offset: int) -> State:
        """The effect of the file up to an offset, given that the arms around the offset are taken."""
        if offset >= self.end:
            return self.whole()
        arm = self._unit.arm_at(offset) if len(self._blocks) > 1 else TOP_LEVEL
        while arm not in self._blocks:
            arm = self._unit.summary.arms[arm].parent
        return self._progress(arm, bisect_right(self._blocks[arm].ends, offset)).state

    def whole(self) -> State:
        return self._progress(TOP_LEVEL, len(self._top.steps)).state

    def _directives(self, already_read: int) -> list[tuple[int, int, Define | Unit]]:
        unit, includes = self._unit, self._unit.project.includes
        found: list[tuple[int, int, Define | Unit]] = []
        if isinstance(self._name, str) and (unit is self._macros.library or self._definers & unit.bit & ~already_read):
            found += ((each.start, each.arm, each) for each in self._macros.defines_in(unit).get(self._name, ()))
        unread = 0 if unit is self._macros.library else self._definers & ~already_read & ~unit.bit
        for include, header in includes.of(unit) if unread else ():
            if includes.closure(header) & unread:
                found.append((include.start, include.arm, header))
                if include.arm == TOP_LEVEL and not (unread := unread & ~includes.done_with(header)):
                    break
        return sorted(found, key=lambda each: each[0])

    def _add(self, arm: int, step: Define | Unit | int, end: int) -> None:
        if arm not in self._blocks:
            self._blocks[arm] = _Block()
            it = self._unit.summary.arms[arm]
            outer = self._blocks.get(it.parent)
            if not outer or outer.ends[-1:] != [it.chain_end] or type(outer.steps[-1]) is not int:
                self._add(it.parent, self._unit.chain_up_to(arm)[-1], it.chain_end)
        self._blocks[arm].steps.append(step)
        self._blocks[arm].ends.append(end)

    def _progress(self, arm: int, count: int) -> _Progress:
        """After the first `count` steps of a block."""
        block = self._blocks[arm]
        known = block.progress
        if not known:
            it = self._unit.summary.arms[arm]
            before = self._progress(it.parent, bisect_right(self._blocks[it.parent].ends, it.start))
            known[:1] = [before]
        if count >= len(known) and not block.is_busy:  # a file that includes itself again sees what is done so far
            block.is_busy = True
            try:
                while count >= len(known):
                    after = self._after(block.steps[len(known) - 1], known[-1])
                    known.append(known[-1] if after == known[-1] else after)  # each set of files may take a kilobyte
            finally:
                block.is_busy = False
        return known[min(count, len(known) - 1)]

    def _after(self, step: Define | Unit | int, before: _Progress) -> _Progress:
        if isinstance(step, int):
            return self._after_chain(step, before)
        if isinstance(step, Unit):
            return self._after_include(step, before)
        return _Progress(self._macros.defined_by(self._unit, step), before.surely_read, before.possibly_read, None)

    def _after_include(self, header: Unit, before: _Progress) -> _Progress:
        macros, includes = self._macros, self._unit.project.includes
        reached = includes.closure(header) & self._definers
        skipped = reached & before.surely_read
        if skipped == reached:
            return before
        effect = macros.exported(header, self._name, skipped)
        possibly_read = before.possibly_read | reached & includes.guarded
        # Reading a header again is the same as skipping it, unless another file has had its say since.
        is_repeat = self._is_alone or before.only_effect == (effect, reached)
        doubtful = 0 if is_repeat else reached & before.possibly_read & ~skipped
        if doubtful.bit_count() > MAX_DOUBTFUL_HEADERS:
            effects = [effect, UNKNOWN]
        else:
            effects = [
                effect,
                *(macros.exported(header, self._name, skipped | some) for some in _subsets(doubtful)[1:]),
            ]
        return _Progress(
            macros.states.agreed([(macros.states.after(before.state, each), ALWAYS) for each in effects]),
            before.surely_read | reached & includes.done_with(header),
            possibly_read,
            (effect, reached) if is_repeat or not reached & before.possibly_read & ~skipped else None,
        )

    def _after_chain(self, index: int, before: _Progress) -> _Progress:
        arms, presence = self._unit.summary.arms, self._unit.project.presence
        outcomes, untaken, remaining = [], ALWAYS, index
        last = index
        while remaining != TOP_LEVEL:
            last, remaining = remaining if remaining in self._blocks else last, arms[remaining].following
        while untaken and TOP_LEVEL != index <= last:
            truth = presence.condition(self._unit, index)
            if taken := untaken & truth.true:
                block = self._blocks.get(index)
                outcomes.append((self._progress(index, len(block.steps)) if block else before, taken))
            untaken &= truth.false
            index = arms[index].following
        if untaken:
            outcomes.append((before, untaken))
        surely_read, possibly_read = -1, 0
        for progress, _ in outcomes:
            surely_read &= progress.surely_read
            possibly_read |= progress.possibly_read
        state = self._macros.states.merged((progress.state, where) for progress, where in outcomes)
        # An arm that has read nothing gains the effect of the next `#include`, whatever that is.
        effects = [each.only_effect for each, _ in outcomes if each.possibly_read & ~surely_read]
        only_effect = effects[0] if effects and all(each == effects[0] for each in effects) else None
        return _Progress(state, surely_read, possibly_read, only_effect)


def _subsets(bits: int) -> list[int]:
    subsets = [0]
    for index in set_bits(bits):
        subsets += [subset | 1 << index for subset in subsets]
    return subsets
