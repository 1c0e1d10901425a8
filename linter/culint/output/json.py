"""culint's own JSON format."""

import json

from culint.diagnostics.findings import Fix
from culint.engine.paths import relative
from culint.engine.report import Diagnostic, Outcome, Report
from culint.output.places import label_place, place_of
from culint.output.terminal import Paint
from culint.output.undecided import reason_of
from culint.source.files import Files
from culint.source.unknowns import GUARDED_KERNELS, Undecided

FORMAT_VERSION = 1


def as_json(value: object) -> str:
    """In ASCII, so that it is the same in any encoding and harmless in a terminal."""
    return json.dumps(value, indent=2) + "\n"


def render(report: Report, paint: Paint) -> str:
    return as_json(document(report))


def document(report: Report) -> dict[str, object]:
    outcome = report.outcome
    return {
        "version": FORMAT_VERSION,
        "findings": [_finding(diagnostic, report.files) for diagnostic in report.merged],
        "files": len(outcome.checked),
        "skipped": [{"path": relative(path), "reason": why} for path, why in sorted(outcome.skipped.items())],
        "undecided": [_undecided(record, report) for record in outcome.undecided],
        "coverage": _coverage(outcome),
    }


def _undecided(record: Undecided, report: Report) -> dict[str, object]:
    place = place_of(record.span, report.files)
    return {
        "path": place.path,
        "line": place.line,
        "kind": record.kind.name,
        "reason": reason_of(record, report),
        "help": record.unknown.help or None,
    }


def _coverage(outcome: Outcome) -> dict[str, int]:
    decided = outcome.decided.get(GUARDED_KERNELS.name, 0)
    return {
        "cuda_files": outcome.cuda_files,
        "with_targets": outcome.cuda_files - outcome.without_targets,
        "guarded_kernels": decided + sum(record.kind == GUARDED_KERNELS for record in outcome.undecided),
        "decided_kernels": decided,
    }


def _finding(diagnostic: Diagnostic, files: Files) -> dict[str, object]:
    finding = diagnostic.finding
    return {
        "rule": diagnostic.rule,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        **label_place(finding.primary.span, files)._asdict(),
        "archs": finding.archs,
        "toolkits": finding.toolkits,
        "related": [
            {**label_place(label.span, files)._asdict(), "message": label.text} for label in diagnostic.related
        ],
        "fix": finding.fix and _fix(finding.fix, files),
        "help": finding.help or None,
        "count": diagnostic.count,
    }


def _fix(fix: Fix, files: Files) -> dict[str, object]:
    edits = [
        {**place_of(edit.span, files)._asdict(), "replacement": edit.replacement.decode("utf-8", "replace")}
        for edit in fix.edits
    ]
    return {"title": fix.title, "safe": fix.safe, "edits": edits}
