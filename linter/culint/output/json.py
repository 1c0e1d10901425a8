"""culint's own JSON format."""

import json

from culint.diagnostics.findings import Fix
from culint.engine.paths import relative
from culint.engine.report import Diagnostic, Report
from culint.output.places import label_place, place_of
from culint.output.terminal import Paint
from culint.source.files import Files

FORMAT_VERSION = 1


def as_json(value: object) -> str:
    """In ASCII, so that it is the same in any encoding and harmless in a terminal."""
    return json.dumps(value, indent=2) + "\n"


def render(report: Report, paint: Paint) -> str:
    outcome = report.outcome
    return as_json(
        {
            "version": FORMAT_VERSION,
            "findings": [_finding(diagnostic, report.files) for diagnostic in report.merged],
            "files": len(outcome.checked),
            "skipped": [{"path": relative(path), "reason": why} for path, why in sorted(outcome.skipped.items())],
        }
    )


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
