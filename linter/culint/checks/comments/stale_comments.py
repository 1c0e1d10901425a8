"""Comments that tie code to toolkits which are all older than the oldest supported one."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from culint.checks.build.build_checks import stated_floor
from culint.cuda.configs import NVCC, OF_TOOLKIT, PLAIN_CXX, Configs, toolkit_range
from culint.cuda.toolkits import TOOLKITS, Version
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label, toolkit_names
from culint.parse.lexical import comments, hash_comments
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.files import SourceFile, UnreadableError
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.parse.version_claims import Claim

_AFTER_A_HASH = re.compile(r"#[^\n\d]*+\d[^\n]*+")
_RELEASE = r"(?<![\d.])([789]|1\d)(?:\.(\d+)|\b)"
_TESTS_TOOLKIT = r"(?i)\b(?:(?:else|el)?if|define|static_assert)\b.*(?:(?:cuda|nvcc|ctk)\w*_ver|_(?:ctk|cudacc)_)"
# How many lines a condition may stand below a comment that explains it; further if both name the same release.
_REACH = 2
_SAME_RELEASE_REACH = 8
_BUILD_BLOCK_LINES = 30


def stale_comments(project: Project) -> Iterator[Finding]:
    yield from project.each((unit for unit in project.checked if unit.summary.version_comments), _in_source)
    for path in project.checked_paths:
        if path not in project.by_path:
            yield from _in_build_file(project, path)


def _in_source(unit: Unit) -> Iterator[Finding]:
    oldest = unit.build.stated_min
    if oldest is None:
        return
    source = unit.source
    leads = [at for at in unit.summary.version_comments if _names_release_up_to(oldest, source.text[at - 1 : at + 5])]
    if not leads:
        return
    is_about_cuda = unit.suffix in (".cu", ".cuh") or "cuda" in unit.words.lower()
    for start, end in _blocks(source.text, comments(source.text), leads[-1]):
        if any(start <= at < end for at in leads):
            claim = _claim(source.text[start:end], is_about_cuda, oldest)
            if claim and _marks_live_code(unit, start, end, claim.needless_from, oldest):
                yield _finding(source, start, claim, oldest, unit.build.stated_min_origin)


def _in_build_file(project: Project, path: str) -> Iterator[Finding]:
    oldest, origin = stated_floor(project, path)
    if oldest is None or path.endswith(".json"):
        return
    try:
        source = project.files[path]
    except UnreadableError:  # the engine lists it as skipped
        return
    if not any(_names_release_up_to(oldest, line) for line in _AFTER_A_HASH.findall(source.text)):
        return
    is_about_cuda = "cuda" in source.text.lower()
    for start, end in _blocks(source.text, hash_comments(source.text), len(source.text)):
        comment = source.text[start:end]
        claim = _claim(comment, is_about_cuda, oldest) if _names_release_up_to(oldest, comment) else None
        if not claim or _is_beside_toolkit_test(source, start, end):
            continue
        line = source.line_of(start)
        if not any(
            test.span.path == path
            and test.settled_from == _first_toolkit(claim.needless_from)
            and -_REACH <= line - source.line_of(test.span.start) <= _BUILD_BLOCK_LINES
            for test in project.build.toolkit_tests
        ):
            yield _finding(source, start, claim, oldest, origin)


def _names_release_up_to(oldest: Version, text: str) -> bool:
    return any((int(major), int(minor or 0)) <= oldest for major, minor in re.findall(_RELEASE, text))


def _claim(comment: str, is_about_cuda: bool, oldest: Version) -> "Claim | None":
    from culint.parse.version_claims import claim_of

    claim = claim_of(comment, is_about_cuda)
    return claim if claim and claim.needless_from <= oldest else None


def _blocks(text: str, spans: Iterable[tuple[int, int]], up_to: int) -> Iterator[tuple[int, int]]:
    """Comments, joined where they follow each other line by line."""
    first = last = -1
    for start, end in spans:
        if last < 0 or text.count("\n", last, start) != 1 or text[last:start].strip():
            if last >= 0:
                yield first, last
            if start > up_to:
                return
            first = start
        last = end
    if last >= 0:
        yield first, last


def _marks_live_code(unit: Unit, start: int, end: int, needless_from: Version, oldest: Version) -> bool:
    """False where a test of the toolkit says what the comment says: that test is judged by itself."""
    source, release = unit.source, _first_toolkit(needless_from)
    if not possibly(unit.project.presence.at(unit, start)) & toolkit_range(oldest, None):
        return False
    first, last = source.line_of(start), source.line_of(end)
    around = unit.arms_around(unit.arm_at(start))
    for index, arm in enumerate(unit.summary.arms):
        below, above = source.line_of(arm.start) - last, first - source.line_of(arm.body_start)
        is_adjacent = 0 <= below <= _REACH or 0 <= above <= 1 or source.line_of(arm.chain_end) == first
        if is_adjacent or index in around or 0 <= below <= _SAME_RELEASE_REACH:
            changes = _toolkits_that_change(unit, index)
            if release in changes or _spells(arm.condition, release):
                return False
            if is_adjacent and any(toolkit <= oldest for toolkit in changes):
                return False
    return not _is_beside_toolkit_test(source, start, end, r"(?!\s*#\s*(?:el)?if)")


def _spells(condition: str, release: Version) -> bool:
    """For tests that do not vary under nvcc, such as NVRTC's."""
    major, minor = release
    return bool(re.search(rf"\b(?:{major}\s*,\s*{minor}|{major * 1000 + minor * 10})\b", condition))


def _toolkits_that_change(unit: Unit, index: int) -> list[Version]:
    """The toolkits at which an arm's condition, or an earlier one of its chain, gives a new result."""
    changed = []
    for arm in unit.chain_up_to(index):
        for outcome in map(possibly, unit.project.presence.condition(unit, arm)):
            changed += [new for old, new in pairwise(TOOLKITS) if _differs(outcome, old, new)]
    return changed


def _differs(configs: Configs, old: Version, new: Version) -> bool:
    """Whether a set treats two toolkits differently in a pass that both have."""
    shift = OF_TOOLKIT[new].bit_length() - OF_TOOLKIT[old].bit_length()
    passes = NVCC | PLAIN_CXX
    return bool((configs ^ configs >> shift) & passes & passes >> shift & OF_TOOLKIT[old])


def _first_toolkit(bound: Version) -> Version:
    return next((toolkit for toolkit in TOOLKITS if toolkit >= bound), bound)


def _is_beside_toolkit_test(source: SourceFile, start: int, end: int, unless: str = "") -> bool:
    """For the conditions that are not directives: on the comment's line, the one before, or the next line of code."""
    text = source.text
    before = text[source.line_starts[max(0, source.line_of(start) - 2)] : start]
    after = re.match(r"\s*(.*(?:[\\(,&|]\r?\n.*|\n\s*(?:AND|OR|and|or|&&|\|\|).*)*)", text[end : end + 1000])
    statements = [*before.split("\n"), after[1].replace("\n", " ") if after else ""]
    return any(re.match(unless, statement) and re.search(_TESTS_TOOLKIT, statement) for statement in statements)


def _finding(source: SourceFile, offset: int, claim: "Claim", oldest: Version, origin: Span | None) -> Finding:
    gone = toolkit_range(None, claim.needless_from) & ~toolkit_range(claim.needless_from, None)
    first = _first_toolkit(claim.needless_from)
    start, end = offset + claim.start, offset + claim.end
    matches = list(re.compile(_RELEASE).finditer(source.text, start, end))
    numbers = [match.span() for match in [match for match in matches if match[2]] or matches]
    if numbers and (line := source.line_of(numbers[0][0])) > source.line_of(start) + _REACH:
        start = source.line_starts[line - 1]
    later = [Span(source.path, *number) for number in numbers if source.line_of(number[0]) > source.line_of(start)]
    related = [*map(Label, later[:2]), *([Label(origin, f"requires CUDA {oldest}")] if origin else [])]
    return Finding(
        f"this comment ties code to CUDA before {first}, and the oldest supported toolkit is {oldest}",
        Label(Span(source.path, start, end), f"not a concern from CUDA {first}"),
        related=tuple(related),
        help="remove the workaround with its comment, or make the comment say why it is still needed",
        toolkits=toolkit_names(gone),
    )
