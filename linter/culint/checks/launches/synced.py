"""Conditions that users have tied together with `// culint: sync[NAME]`, and the GPUs that each admits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from culint.cuda.configs import DEVICE, Configs, targets_in, varies_by_target
from culint.cuda.truth import Truth, possibly
from culint.interpret.analysis import Analysis
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.policies.stores import host_policy
from culint.parse import syntax as s
from culint.parse.lexical import comments
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import Value, binary, truth_of
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown
from culint.symbols.function import Function, Space
from culint.symbols.references import references_of

SYNC_MARKS = Kind("sync marks", ("sync-mismatch",))
_NOTHING_MARKED = Unknown(
    "the marked line holds no `#if` and no test of the GPU that is understood",
    "put the mark on the condition's line or just above it, and name any helper in `capability-helpers`",
)

_MARK = re.compile(r"culint:\s*sync\[\s*([^\]\s]+)\s*\]")

_MOST_CALLERS = 100


class Synced(NamedTuple):
    """Sets of (toolkit, GPU) pairs. A test that data has a say in can be both true and false."""

    span: Span
    true: Configs
    false: Configs
    is_directive: bool = False

    def sides(self) -> list[Configs]:
        """Those of its two sides that tell GPUs apart."""
        either = self.true | self.false
        return [side for side in (self.true, self.false) if side != either or not self.true & self.false]


class _Marked(NamedTuple):
    unit: Unit
    start: int  # the line that the mark is on, or the next one if it stands alone
    end: int


class _Watcher(Listener):
    def __init__(self, marked: _Marked) -> None:
        self._marked = marked
        self.tests: dict[Span, tuple[Configs, Configs]] = {}

    def wants(self, frame: Frame, node: s.Node) -> bool:
        return self._is_marked(frame.span(node))

    def _is_marked(self, span: Span) -> bool:
        marked = self._marked
        return span.path == marked.unit.path and span.start < marked.end and marked.start < span.end

    def test(self, frame: Frame, node: s.Node, truth: Truth) -> None:
        span, here = frame.span(node), possibly(frame.state.path)
        true, false = truth.true & here, truth.false & here
        if self._is_marked(span) and (varies_by_target(true, true | false) or varies_by_target(false, true | false)):
            was_true, was_false = self.tests.get(span, (0, 0))
            self.tests[span] = (was_true | true, was_false | false)

    def comparison(self, frame: Frame, node: s.Binary, left: Value, right: Value) -> None:
        self.test(frame, node, truth_of(binary(node.operator, left, right)))


class Disagreement(NamedTuple):
    name: str
    first: Synced
    other: Synced
    differing: Configs
    compared: Configs


def disagreements(project: Project) -> Iterator[Disagreement]:
    """Each condition against the first of its name, an `#if` if there is one. Its exact opposite agrees with it."""
    for name, group in _groups(project).items():
        first, *others = sorted(group, key=lambda each: (not each.is_directive, each.span))
        for other in others:
            built = (
                loading_of(project.unit(first.span.path).build).gpus
                & loading_of(project.unit(other.span.path).build).gpus
            )
            compared = built & (first.true | first.false) & (other.true | other.false)
            readings = ((mine ^ theirs) & compared for mine in first.sides() for theirs in other.sides())
            if differing := min(readings, key=lambda configs: len(targets_in(configs))):
                yield Disagreement(name, first, other, differing, compared)


def _groups(project: Project) -> dict[str, list[Synced]]:
    groups: dict[str, list[Synced]] = defaultdict(list)
    holders = (unit for unit in project.mentioning("culint") if unit.mentions("sync"))
    for name, synced in project.each(holders, _in_file):
        groups[name].append(synced)
    return groups


def _in_file(unit: Unit) -> Iterator[tuple[str, Synced]]:
    source = unit.source
    for start, end in comments(source.text):
        for mark in _MARK.finditer(source.text, start, end):
            line = source.line_of(start)
            if not source.text[source.line_starts[line - 1] : start].strip():
                line = source.line_of(end - 1) + 1
            bounds = [*source.line_starts, len(source.text), len(source.text)]
            marked = _Marked(unit, bounds[line - 1], bounds[line])
            if synced := _directive(marked) or _host_test(marked):
                yield mark[1], synced
            else:
                unit.project.leave_undecided(SYNC_MARKS, unit.span(*mark.span()), _NOTHING_MARKED)


def _directive(marked: _Marked) -> Synced | None:
    unit = marked.unit
    for index, arm in enumerate(unit.summary.arms):
        if arm.start < marked.end and marked.start <= arm.body_start and arm.keyword != "else":
            true, loading = unit.project.presence.condition(unit, index), loading_of(unit.build)
            surely_false, surely_true = (loading.on_gpus(DEVICE & ~possibly(side)) for side in true)
            return Synced(unit.directive_span(index), surely_true, surely_false, is_directive=True)
    return None


def _host_test(marked: _Marked) -> Synced | None:
    """The widest test of the GPU on the line. A helper's test of its parameter takes its callers' arguments."""
    project = marked.unit.project
    around = references_of(project).functions_at(marked.unit, marked.end - 1)
    functions, policy = [each for each in around if Space.HOST in each.space], host_policy(project)
    watcher = _Watcher(marked)
    analysis = Analysis(project, policy, watcher)
    while functions and len(analysis.symbols) < _MOST_CALLERS:
        analysis.follow(functions)
        for function in functions:
            analysis.generic(function)
        if watcher.tests:
            span = max(watcher.tests, key=lambda each: each.end - each.start)
            return Synced(span, *watcher.tests[span])
        users = dict.fromkeys(use.user for each in functions for use in policy.readers.uses(each))
        functions = [each for each in users if isinstance(each, Function) and each not in analysis.symbols]
    return None
