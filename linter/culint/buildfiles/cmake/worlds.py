"""Sets of worlds. A world is one toolkit with one answer to each question that the build files leave open.

A set is a decision diagram over those questions whose leaves are sets of toolkits. A leaf is its own non-negative
number, so the common case, where no question matters, is plain bit arithmetic.
"""

from collections.abc import Callable, Hashable
from typing import TypeAlias

from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.unknowns import TooDynamicError

Guard: TypeAlias = int

ALWAYS: Guard = EVERY_TOOLKIT
NEVER: Guard = 0

MAX_COMBINATIONS = 100_000


class AllowanceSpentError(Exception):
    """The code that is running has combined more sets than it was allowed to."""


class TooManyOptionsError(TooDynamicError):
    pass


class Worlds:
    def __init__(self) -> None:
        # Whether every option is taken at its default.
        self.only_defaults = False
        # Whether the worlds of other options than the defaults were given up for a text that names targets or sources.
        self.lost_targets = self.lost_sources = False
        self.allowance = 2 * MAX_COMBINATIONS
        # A question, and the sets for "no" and "yes". Node n has the guard ~n. Later questions stand nearer the root.
        self._nodes: list[tuple[int, Guard, Guard]] = []
        self._guards: dict[tuple[int, Guard, Guard], Guard] = {}
        self._questions: dict[Hashable, int] = {}
        self._opaque: set[int] = set()
        self._both: dict[tuple[Guard, Guard], Guard] = {}
        self._negated: dict[Guard, Guard] = {}
        self._toolkits: dict[Guard, Toolkits] = {}
        self._regardless: dict[Guard, Guard] = {}

    def question(self, key: Hashable, *, opaque: bool = False) -> Guard:
        """The worlds that answer yes. The user chooses the answer, unless it is opaque: then the toolkit might."""
        if self.only_defaults and not opaque:
            return NEVER
        number = self._questions.setdefault(key, len(self._questions))
        if opaque:
            self._opaque.add(number)
        return self._node(number, NEVER, ALWAYS)

    def both(self, a: Guard, b: Guard) -> Guard:
        if a >= 0 and b >= 0:
            return a & b
        if a in (b, ALWAYS) or not b:
            return b
        if b == ALWAYS or not a:
            return a
        result = self._both.get((a, b))
        if result is None:
            self.allowance -= 1
            if len(self._both) > MAX_COMBINATIONS:
                raise TooManyOptionsError(f"its options combine in more than the limit of {MAX_COMBINATIONS:,} ways")
            if self.allowance < 0:
                raise AllowanceSpentError
            left, right = (self._nodes[~g] if g < 0 else (-1, g, g) for g in (a, b))
            top = max(left[0], right[0])
            _, a_no, a_yes = left if left[0] == top else (top, a, a)
            _, b_no, b_yes = right if right[0] == top else (top, b, b)
            result = self._both[a, b] = self._node(top, self.both(a_no, b_no), self.both(a_yes, b_yes))
        return result

    def negate(self, guard: Guard) -> Guard:
        if guard >= 0:
            return guard ^ ALWAYS
        if guard not in self._negated:
            question, no, yes = self._nodes[~guard]
            self._negated[guard] = self._node(question, self.negate(no), self.negate(yes))
        return self._negated[guard]

    def without(self, a: Guard, b: Guard) -> Guard:
        if a >= 0 and b >= 0:
            return a & ~b
        return NEVER if a == b else self.both(a, self.negate(b)) if b else a

    def either(self, a: Guard, b: Guard) -> Guard:
        if a >= 0 and b >= 0:
            return a | b
        return self.negate(self.without(self.negate(a), b)) if a and b else a or b

    def toolkits(self, guard: Guard) -> Toolkits:
        """The toolkits of any of these worlds."""
        if guard >= 0:
            return guard
        if guard not in self._toolkits:
            _, no, yes = self._nodes[~guard]
            self._toolkits[guard] = self.toolkits(no) | self.toolkits(yes)
        return self._toolkits[guard]

    def varies_by_toolkit(self, guard: Guard) -> bool:
        seen, waiting = set(), [guard]
        while waiting:
            guard = waiting.pop()
            if guard < 0 and guard not in seen:
                seen.add(guard)
                waiting += self._nodes[~guard][1:]
            elif NEVER < guard < ALWAYS:
                return True
        return False

    def regardless(self, guard: Guard) -> Guard:
        """The worlds that stay in the set however the opaque questions are answered."""
        if guard >= 0:
            return guard
        if guard not in self._regardless:
            question, no, yes = self._nodes[~guard]
            no, yes = self.regardless(no), self.regardless(yes)
            self._regardless[guard] = self.both(no, yes) if question in self._opaque else self._node(question, no, yes)
        return self._regardless[guard]

    def with_defaults(self, among: Guard) -> Callable[[Guard], Toolkits]:
        """Reduces sets to their toolkits by answering "no", the default, wherever `among` allows it."""
        agreed = set()
        while among < 0:
            question, no, yes = self._nodes[~among]
            among = no or yes
            if not no:
                agreed.add(question)

        def reduce(guard: Guard) -> Toolkits:
            while guard < 0:
                question, no, yes = self._nodes[~guard]
                guard = yes if question in agreed else no
            return guard

        return reduce

    def _node(self, question: int, no: Guard, yes: Guard) -> Guard:
        if no == yes:
            return no
        node = (question, no, yes)
        if node not in self._guards:
            self._guards[node] = ~len(self._nodes)
            self._nodes.append(node)
        return self._guards[node]
