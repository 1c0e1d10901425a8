"""Judges conditions on versions, whichever language they were written in."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

from culint.buildfiles.collector import Collector
from culint.buildfiles.model import SplitComparison, ToolkitTest
from culint.cuda.toolkits import FUTURE_TOOLKIT, GPUS, TOOLKITS, Version
from culint.source.spans import Span


class Comparison(NamedTuple):
    """A version, or one part of it, against a constant."""

    span: Span
    subject: str
    kind: Literal["toolkit", "gpu", "either"]
    part: Literal["whole", "major", "minor"]
    # None where the result depends on the release's update number.
    holds: Callable[[Version], bool | None]


class Logic(NamedTuple):
    """`and`, `or` or `not`. With no operands it is some other condition."""

    span: Span
    operator: str = ""
    operands: "tuple[Test, ...]" = ()


Test: TypeAlias = Comparison | Logic

_ANCIENT = [Version(major, minor) for major in range(1, TOOLKITS[0].major) for minor in (0, 5)]
_EVERY_RELEASE = [*_ANCIENT, *TOOLKITS, FUTURE_TOOLKIT, Version(FUTURE_TOOLKIT.major, 9), Version(99, 0)]


def comparisons(test: Test) -> Iterator[Comparison]:
    if isinstance(test, Comparison):
        yield test
    else:
        for operand in test.operands:
            yield from comparisons(operand)


def _holds(test: Test, subject: str | None, version: Version, others: bool | None = None) -> bool | None:
    """A subject of None means every comparison of the toolkit. Anything else takes the value `others`."""
    if isinstance(test, Comparison):
        return (
            test.holds(version) if subject == test.subject or (subject is None and test.kind == "toolkit") else others
        )
    if test.operator == "not":
        inner = _holds(test.operands[0], subject, version, None if others is None else not others)
        return None if inner is None else not inner
    if not test.operands:
        return others
    decisive = test.operator == "or"
    # Other conditions step aside when asked to: true beside `and`, false beside `or`.
    results = [_holds(operand, subject, version, None if others is None else not decisive) for operand in test.operands]
    if others is not None and not any(leaf.subject == subject for leaf in comparisons(test)):
        return others
    return decisive if decisive in results else None if None in results else not decisive


def note_settled(test: Test, collector: Collector) -> None:
    """Record each test of the toolkit whose result stops changing. Major and minor together are one test."""
    leaves = [leaf for leaf in comparisons(test) if leaf.kind == "toolkit"]
    if not leaves:
        return
    results = [_holds(test, None, version) for version in _EVERY_RELEASE]
    is_whole = isinstance(test, Comparison) or _only_toolkit(test)
    if is_whole and results[-1] is not None and len(set(results)) > 1:
        changes = max(at for at, result in enumerate(results) if result != results[-1])
        collector.toolkit_tests.append(ToolkitTest(test.span, _EVERY_RELEASE[changes + 1], results[-1]))
    if isinstance(test, Logic):
        for operand in test.operands:
            parts = {leaf.part for leaf in comparisons(operand)}
            if parts == {"whole"} or parts >= {"major", "minor"} or all(leaf.part != "minor" for leaf in leaves):
                note_settled(operand, collector)


def _only_toolkit(test: Test) -> bool:
    if isinstance(test, Comparison):
        return test.kind == "toolkit"
    return bool(test.operands) and all(map(_only_toolkit, test.operands))


def note_split(test: Test, enclosing: Sequence[Test], collector: Collector, remedy: str) -> None:
    """Record a test of the minor version that applies to several major versions, and so flips back and forth."""
    whole = Logic(test.span, "and", (*enclosing, test))
    for minor in comparisons(test):
        majors = [leaf for leaf in comparisons(whole) if leaf.subject == minor.subject and leaf.part == "major"]
        if minor.part != "minor" or not majors:
            continue
        real = [gpu.capability for gpu in GPUS] if minor.kind == "gpu" else list(TOOLKITS)
        for versions in (real, [Version(*pair) for pair in product(range(1, FUTURE_TOOLKIT.major + 2), range(10))]):
            if example := _flip(whole, minor.subject, versions):
                older, newer = map(str, example)
                holds = bool(_holds(whole, minor.subject, example[0], True))
                collector.split_comparisons.append(
                    SplitComparison(minor.span, older, newer, holds, remedy, majors[0].span)
                )
                return


def _flip(test: Test, subject: str, versions: Sequence[Version]) -> tuple[Version, Version] | None:
    """Two versions that show a minor bound of one major being applied again to the next."""

    def pattern(major: int) -> list[bool | None]:
        return [_holds(test, subject, Version(major, minor), True) for minor in range(10)]

    for major in range(versions[0].major, versions[-1].major):
        here = pattern(major)
        if here[0] != here[-1] and here == pattern(major + 1) and here.count(here[-1]) == 10 - here.index(here[-1]):
            older = [v for v in versions if v.major == major and here[v.minor] == here[-1]]
            newer = [v for v in versions if v.major > major and _holds(test, subject, v, True) == here[0]]
            if older and newer:
                return older[0], newer[0]
    return None
