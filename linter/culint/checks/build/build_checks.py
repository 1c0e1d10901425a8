"""Findings in build files, for rules that report the same faults in sources."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from culint.buildfiles.model import FileBuild, Floor
from culint.buildfiles.toolkit_sets import Toolkits, as_configs, members
from culint.diagnostics.findings import Finding, Label
from culint.diagnostics.wording import describe_toolkits
from culint.source.spans import Span

if TYPE_CHECKING:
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
    """Version tests that every supported toolkit answers alike. Of nested ones, only the widest is reported."""
    reported: Span | None = None
    for test in project.build.toolkit_tests:
        span = test.span
        floor, origin = _raised(project, span.path, project.build.enforced_floor(span.path))
        if floor is None or floor < test.settled_from or contains(origin, span) or contains(reported, span):
            continue
        reported = span
        result = "true" if test.result else "false"
        yield Finding(
            f"this test is always {result}, as the oldest supported toolkit is CUDA {floor}",
            Label(span, f"{result} from CUDA {test.settled_from} on"),
            labelled((origin, f"requires CUDA {floor}")),
            help="remove the test, and the branch for older toolkits",
        )


def contains(outer: Span | None, inner: Span) -> bool:
    return outer is not None and outer.path == inner.path and outer.start <= inner.start and inner.end <= outer.end
