"""Applying fixes: in memory until none is left, then to the disk in one step."""

import gc
import os
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

from msgspec import Struct, field, structs

from culint.buildfiles.read import is_build_file
from culint.diagnostics.findings import Edit, Fix
from culint.engine.check import Memory, Request, check
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.report import Diagnostic, Part, Report
from culint.engine.writing import leads_outside, prepared
from culint.parse.scan import scan
from culint.source.files import Files, SourceFile, UnreadableError

MAX_PASSES = 100
_PASSES_BETWEEN_COLLECTIONS = 3


class Settled(Struct):
    report: Report  # what remains after the fixes
    before: dict[str, bytes] = field(default_factory=dict)
    after: dict[str, bytes] = field(default_factory=dict)
    applied: int = 0
    notices: list[str] = field(default_factory=list)


def settle(request: Request, report: Report, memory: Memory, *, in_every_project: bool = True) -> Settled:
    """Start from the request's report. Only checked files are changed, and nothing is written.

    Without `in_every_project`, only the files of projects whose settings ask for fixes are.
    """
    settled = Settled(report)
    checked = frozenset(report.outcome.checked)
    owners = {
        path: part for part in report.parts if in_every_project or part.settings.fix for path in part.outcome.checked
    }
    looked_at, passes = checked, 0
    while True:
        fixable = [found for found in settled.report.each if _is_wanted(found.finding.fix, owners)]
        fixable = [found for found in fixable if _stays_inside(found.finding.fix, owners, settled)]
        if fixable and passes == MAX_PASSES:
            settled.notices.append(f"fixes had not settled after the limit of {MAX_PASSES} passes")
            fixable = []
        changed = _one_pass(fixable, settled)
        if not changed and looked_at == checked:
            break
        passes += bool(changed)
        if passes % _PASSES_BETWEEN_COLLECTIONS == 0:
            gc.collect()  # the command runs with the collector off, and each pass leaves a whole analysis behind
        # Most further fixes are in the files just changed. The last look is at everything.
        looked_at = frozenset(changed) or checked
        only = None if looked_at == checked else looked_at
        settled.report = check(
            structs.replace(request, buffers={**request.buffers, **settled.after}, only=only), memory
        )
    settled.after = {path: data for path, data in sorted(settled.after.items()) if data != settled.before[path]}
    settled.report.outcome = structs.replace(
        settled.report.outcome, notices=[*dict.fromkeys(settled.notices), *settled.report.outcome.notices]
    )
    return settled


def _is_wanted(fix: Fix | None, owners: Mapping[str, Part]) -> bool:
    return fix is not None and all(
        (owner := owners.get(edit.span.path)) and (fix.safe or owner.settings.unsafe_fixes) for edit in fix.edits
    )


def _stays_inside(fix: Fix | None, owners: Mapping[str, Part], settled: Settled) -> bool:
    for path in {edit.span.path for edit in fix.edits} if fix else ():
        if leads_outside(path, owners[path].workspace.root):
            settled.notices.append(f"{relative(path)}: not fixed, as it is a link that leads out of the repository")
            return False
    return True


def _one_pass(fixable: Sequence[Diagnostic], settled: Settled) -> dict[str, bytes]:
    files = settled.report.files
    for path, digest in {(found.finding.primary.span.path, found.file_digest) for found in fixable}:
        if digest and digest != _digest_of(files[path]):
            raise _changed_meanwhile(path)
    fixes = {found.finding.fix: found for found in fixable if found.finding.fix}
    chosen = _without_overlaps(fixes)
    changed = _applied(chosen, files)
    if not _are_sound(changed):
        sound = [fix for fix in fixes if _are_sound(_applied([fix], files))]
        for fix in fixes.keys() - sound:
            span = fixes[fix].finding.primary.span
            where = f"{relative(span.path)}:{files[span.path].line_of(span.start)}"
            settled.notices.append(f"{where}: the fix for {fixes[fix].rule} was left out, as it would unbalance #if")
        chosen = _without_overlaps(sound)
        if not _are_sound(_applied(chosen, files)):
            chosen = chosen[:1]
        changed = _applied(chosen, files)
    for path in changed:
        settled.before.setdefault(path, files[path].data)
    settled.after |= changed
    settled.applied += len(chosen) if changed else 0
    return changed


def _without_overlaps(fixes: Iterable[Fix]) -> list[Fix]:
    """A fix that overlaps an earlier one waits for the next pass."""
    taken: dict[str, list[tuple[int, int]]] = {}

    def is_free(edit: Edit) -> bool:
        span, ranges = edit.span, taken.get(edit.span.path, [])
        after = bisect_left(ranges, (span.start,))
        clear_before = after == 0 or ranges[after - 1][1] <= span.start
        return clear_before and (after == len(ranges) or ranges[after][0] >= max(span.end, span.start + 1))

    chosen = []
    for fix in fixes:
        if all(map(is_free, fix.edits)):
            chosen.append(fix)
            for edit in fix.edits:
                insort(taken.setdefault(edit.span.path, []), (edit.span.start, edit.span.end))
    return chosen


def _applied(fixes: Iterable[Fix], files: Files) -> dict[str, bytes]:
    by_path: dict[str, list[Edit]] = {}
    for fix in fixes:
        for edit in fix.edits:
            by_path.setdefault(edit.span.path, []).append(edit)
    changed = {}
    for path, edits in by_path.items():
        data, position = files[path].data, 0
        parts: list[bytes] = []
        for edit in sorted(edits, key=lambda edit: edit.span):
            # A byte-order mark reads as leading spaces, which an edit of the first line may take in.
            start = max(edit.span.start, files[path].line_starts[0])
            parts += data[position:start], edit.replacement
            position = max(position, start, edit.span.end)
        if (result := b"".join((*parts, data[position:]))) != data:
            changed[path] = result
    return changed


def _digest_of(source: SourceFile) -> int | None:
    try:
        return scan(source).digest
    except UnreadableError:
        return None


def _are_sound(contents: Mapping[str, bytes]) -> bool:
    return all(is_build_file(path) or _digest_of(SourceFile(path, data)) is not None for path, data in contents.items())


def _changed_meanwhile(path: str) -> UsageError:
    return UsageError(f"{relative(path)} changed while it was being checked, so no fix was written; run again")


def write(settled: Settled) -> None:
    """Every file is prepared and compared with what was read before any is replaced. Raises UsageError."""
    path = ""
    try:
        with ExitStack() as stack:
            ready = {}
            for path, data in settled.after.items():
                if os.path.exists(path) and not os.access(path, os.W_OK):
                    raise UsageError(f"{relative(path)} is read-only, so no fix was written")
                ready[path] = stack.enter_context(prepared(path, data))
            for path in ready:
                if Files()[path].data != settled.before[path]:
                    raise _changed_meanwhile(path)
            for path in ready:
                ready[path]()
    except UnreadableError as error:
        raise _changed_meanwhile(path) from error
    except OSError as error:
        raise UsageError(f"cannot write {relative(path)}: {error.strerror}") from error
