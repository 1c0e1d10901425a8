"""A condition with the meaning of each operand, and the place where it stands."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Literal, NamedTuple

from msgspec import Struct

from culint.checks.conditions.measures import Axis, Measure, measure_of, number_of
from culint.checks.conditions.shapes import AND, NOT, Range, Shape, spelling_of
from culint.cuda.configs import Configs
from culint.cuda.scales import MAJOR, MINOR, Scale
from culint.cuda.truth import FALSE, TRUE, UNDECIDED, Truth, possibly
from culint.parse.conditions import parse_condition
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import spell
from culint.preprocess.unit import Unit
from culint.preprocess.values import MIRRORED, Value
from culint.source.spans import Span

_LONGEST_QUOTE = 100


def quoted(code: str) -> str:
    readable = code.encode("latin-1", "replace").decode("utf-8", "replace")
    return f"`{readable}`" if len(readable) <= _LONGEST_QUOTE else f"`{readable[: _LONGEST_QUOTE - 4]} ...`"


class Threshold(NamedTuple):
    """A comparison read as `subject symbol number`, whichever way round it is written."""

    subject: Range
    symbol: str
    number: int
    number_range: Range
    scale: Scale
    measure: Measure | None  # None for a library's version

    @property
    def is_major(self) -> bool:
        return self.scale.packing == MAJOR

    @property
    def is_minor(self) -> bool:
        return self.scale.packing == MINOR

    @property
    def is_mistaken(self) -> bool:
        """Whether its number is one of another scale."""
        return bool(self.scale.readings(self.number) or self.scale.on_other_axis(self.number))

    @property
    def direction(self) -> int:
        """1 for a lower bound, -1 for an upper bound and 0 for an equality."""
        return (self.symbol[0] == ">") - (self.symbol[0] == "<")


class Term(Struct, eq=False):
    shape: Shape
    truth: Truth = UNDECIDED
    # Set if it is a test of that alone, with nothing unknown in it.
    axis: Axis | None = None
    parts: tuple["Term", ...] = ()
    threshold: Threshold | None = None
    # The predefined macros that a leaf reads, and whether it only asks if one of them is defined.
    reads: frozenset[str] = frozenset()
    is_presence: bool = False

    @property
    def operator(self) -> str:
        return self.shape.operator

    def walk(self, above: tuple["Term", ...] = ()) -> Iterator[tuple["Term", ...]]:
        """The path from the root to each term."""
        path = (*above, self)
        yield path
        for part in self.parts:
            yield from part.walk(path)

    def leaves(self) -> list["Term"]:
        return [leaf for part in self.parts for leaf in part.leaves()] if self.parts else [self]

    def thresholds(self) -> list[Threshold]:
        return [leaf.threshold for leaf in self.leaves() if leaf.threshold]

    def truth_from(self, of_leaf: Callable[["Term"], Truth]) -> Truth:
        return joined(self.operator, [part.truth_from(of_leaf) for part in self.parts]) if self.parts else of_leaf(self)

    def result_in(self, configs: Configs) -> bool | None:
        return result_in(self.truth, configs)


def joined(operator: str, truths: Sequence[Truth]) -> Truth:
    if operator == NOT:
        return truths[0].negated()
    return reduce(Truth.both, truths, TRUE) if operator == AND else reduce(Truth.either, truths, FALSE)


def result_in(truth: Truth, configs: Configs) -> bool | None:
    """The one result that a condition has throughout a set, or None."""
    can_hold, can_fail = bool(truth.true & configs), bool(truth.false & configs)
    return can_hold if can_hold != can_fail else None


def built(shape: Shape, leaf: Callable[[Shape], Term]) -> Term:
    if not shape.parts:
        return leaf(shape)
    parts = tuple(built(part, leaf) for part in shape.parts)
    axes = {part.axis for part in parts}
    truth = joined(shape.operator, [part.truth for part in parts])
    return Term(shape, truth, axes.pop() if len(axes) == 1 else None, parts)


def threshold_of(shape: Shape, left: Value, right: Value, domain: Configs, library: Scale | None) -> Threshold | None:
    """`library` is the scale of a side that is a library's version macro."""
    if shape.sides is None:
        return None
    left_range, symbol, right_range, _ = shape.sides
    if number_of(right, domain) is None:
        left, left_range, symbol, right, right_range = right, right_range, MIRRORED[symbol], left, left_range
    number, measure = number_of(right, domain), measure_of(left, domain)
    scale = measure.axis.scale(measure.packing) if measure else library
    return (
        None if number is None or scale is None else Threshold(left_range, symbol, number, right_range, scale, measure)
    )


class Group(NamedTuple):
    """Some operands of one `&&` or `||`, taken together, or any one term. `above` is the path down to their parent."""

    above: tuple[Term, ...]
    operands: tuple[Term, ...]

    @property
    def truth(self) -> Truth:
        return self.truth_from(lambda leaf: leaf.truth)

    def truth_from(self, of_leaf: Callable[[Term], Truth]) -> Truth:
        truths = [operand.truth_from(of_leaf) for operand in self.operands]
        return truths[0] if len(truths) == 1 else joined(self.above[-1].operator, truths)

    def leaves(self) -> list[Term]:
        return [leaf for operand in self.operands for leaf in operand.leaves()]


def deciding(group: Group, of_leaf: Callable[[Term], Truth], within: Configs) -> Configs:
    """Where the other operands let a group decide the whole condition."""
    skipped = {*group.above, *group.operands}
    for term in group.above:
        for part in term.parts:
            if part not in skipped:
                truth = part.truth_from(of_leaf)
                within &= possibly(truth.true if term.operator == AND else truth.false)
    return within


class Site(Struct, eq=False):
    """`directive` is an `#if` or `#elif`; `code` is C++ read with macros alone; `host` is C++ that was interpreted."""

    kind: Literal["directive", "define", "code", "host"]
    unit: Unit
    start: int  # of `text` in the file
    text: str
    root: Term
    # The configurations, or for `host` the toolkits and GPUs, that there are; and those that get to this condition.
    domain: Configs
    reach: Configs
    # The arm whose condition this is, or else the innermost one around it.
    arm: int
    # The `if` whose `else` this condition opens.
    after: "Site | None" = None

    def span(self, range_: Range) -> Span:
        return self.unit.span(self.start + range_[0], self.start + range_[1])

    def span_of(self, terms: Sequence[Term]) -> Span:
        if len(terms) == 1:
            return self.span(terms[0].shape.inner)
        return self.span((min(term.shape.outer for term in terms)[0], max(term.shape.outer for term in terms)[1]))

    def spelling(self, range_: Range) -> str:
        return spelling_of(self.text, range_)

    def quoted(self, group: Group) -> str:
        if len(group.operands) == 1:
            return quoted(self.spelling(group.operands[0].shape.inner))
        return quoted(f" {group.above[-1].operator} ".join(self.spelling(term.shape.outer) for term in group.operands))

    def truth_of_leaf(self, leaf: Term) -> Truth:
        """Operands that name no version or target are evaluated only here, when a finding may depend on them."""
        if leaf.truth is not UNDECIDED or self.kind != "directive":
            return leaf.truth
        return self.unit.project.presence.evaluate(self.unit, self.start, self.spelling(leaf.shape.inner)).truth

    def is_as_it_looks(self) -> bool:
        """A macro that expands to `a || b`, with no brackets, is not the one operand that it seems to be."""
        if self.kind != "directive" or not self.root.parts:
            return True
        evaluate = self.unit.project.presence.evaluate
        bare = (leaf.shape.inner for leaf in self.root.leaves() if leaf.shape.inner == leaf.shape.outer)
        atoms = (atom for range_ in bare for atom in parse_condition(self.spelling(range_)).atoms)
        return all(evaluate(self.unit, self.start, spell(atom.tokens)).is_one_operand for atom in atoms)

    def on_the_way(self) -> list[tuple[int, bool]]:
        """The arms whose conditions are tested before this one is, each with the result that leads here."""
        passed = arms_passed(self.unit, self.arm)
        return passed[1:] if self.kind == "directive" and self.unit.summary.arms[self.arm].keyword != "else" else passed


def arms_passed(unit: Unit, innermost: int) -> list[tuple[int, bool]]:
    """The arms whose conditions lead into an arm, innermost first, each with the result that does."""
    arms, passed = unit.summary.arms, []
    for index in unit.arms_around(innermost):
        if arms[index].keyword != "else":
            passed.append((index, True))
        while (index := arms[index].previous) != TOP_LEVEL:
            passed.append((index, False))
    return passed
