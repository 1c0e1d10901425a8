"""Findings in build files, for rules that report the same faults in sources."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from culint.buildfiles.model import FileBuild, Floor, ToolkitTest
from culint.buildfiles.toolkit_sets import Toolkits, as_configs, members
from culint.cuda.toolkits import Version
from culint.diagnostics.findings import Finding, Fix, Label
from culint.diagnostics.wording import describe_toolkits
from culint.source.files import SourceFile
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.checks.build.stale_cmake import Removal
    from culint.preprocess.project import Project


def in_words(toolkits: Toolkits) -> str:
    return describe_toolkits(as_configs(toolkits))


def names_of(toolkits: Toolkits) -> tuple[str, ...]:
    return tuple(map(str, members(toolkits)))


def labelled(*labels: tuple[Span | None, str]) -> tuple[Label, ...]:
    """Labels for those of the places that are known."""
    return tuple(Label(span, text) for span, text in labels if span)


def split_comparisons(project: "Project") -> Iterator[Finding]:
    for split in project.build.split_comparisons:
        verdicts = ("holds", "fails") if split.holds_for_older else ("fails", "holds")
        cause = "compares the minor version apart from the major" if split.major_test else "pads the version with zeros"
        yield Finding(
            f"this test {verdicts[0]} for {split.older} but {verdicts[1]} for {split.newer}",
            Label(split.span, cause),
            labelled((split.major_test, "lets several major versions through")),
            help=split.remedy,
        )


def stated_floor(project: "Project", path: str) -> Floor:
    """The minimum of a build file's project."""
    return _raised(project, path, project.build.stated_floor(path, FileBuild()))


def _raised(project: "Project", path: str, floor: Floor) -> Floor:
    setting = project.options_for(path).min_cuda
    return (setting, None) if setting and (floor[0] is None or floor[0] <= setting) else floor


def stale_conditions(project: "Project") -> Iterator[Finding]:
    """Version tests that every supported toolkit answers alike."""
    for path, tests in groupby(project.build.toolkit_tests, lambda test: test.span.path):
        floor, origin = _raised(project, path, project.build.enforced_floor(path))
        places = (path,) if project.is_whole_tree or origin is None else (path, origin.path)
        is_own = any(each in project.checked_paths for each in places)
        stale = list(_settled(project, tests, floor, origin)) if floor and is_own else []
        removals = _removals(project.files[path], stale, floor) if stale else {}
        for test in stale:
            result = "true" if test.result else "false"
            table, edits = removals.get(test.span, (None, ()))
            yield Finding(
                f"this test is always {result}, as the oldest supported toolkit is CUDA {floor}",
                Label(test.span, f"{result} from CUDA {test.settled_from} on"),
                labelled((origin, f"requires CUDA {floor}")),
                help="remove the test, and the branch for older toolkits",
                fix=Fix("remove the test", edits) if edits else None,
                cause=table,
            )


def _settled(
    project: "Project", tests: Iterable[ToolkitTest], floor: Version, origin: Span | None
) -> Iterator[ToolkitTest]:
    """Of nested tests only the widest counts. One that is wrong is to be mended, not removed."""
    wrong = [span for split in project.build.split_comparisons for span in (split.span, split.major_test) if span]
    widest: Span | None = None
    for test in tests:
        is_covered = contains(origin, test.span) or contains(widest, test.span)
        if test.settled_from <= floor and not is_covered and not any(map(test.span.overlaps, wrong)):
            widest = test.span
            yield test


def _removals(source: SourceFile, stale: list[ToolkitTest], floor: Version | None) -> "dict[Span, Removal]":
    from culint.buildfiles.cmake.scripts import is_cmake
    from culint.buildfiles.cmake.syntax import Script
    from culint.checks.build.stale_cmake import removals
    from culint.checks.conditions.removal import explains_old_test

    settled = {test.span: test.result for test in stale}
    return removals(Script(source), settled, explains_old_test(floor)) if is_cmake(source.path) else {}


def contains(outer: Span | None, inner: Span) -> bool:
    return outer is not None and outer.path == inner.path and outer.start <= inner.start and inner.end <= outer.end
