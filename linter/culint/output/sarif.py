"""SARIF 2.1.0."""

import re
from urllib.parse import quote

from culint import __version__
from culint.diagnostics.findings import Fix, Label
from culint.engine.catalogue import load_rule
from culint.engine.report import Diagnostic, Outcome, Report
from culint.output.fingerprints import with_fingerprints
from culint.output.json import as_json
from culint.output.places import Place, in_repository, label_place, place_of
from culint.output.rule_text import description_of, page, summary_of
from culint.output.terminal import Paint
from culint.source.files import Files

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub's code scanning keeps no more than these.
_MOST_RELATED = 100
_LONGEST_DESCRIPTION = 1024


def render(report: Report, paint: Paint) -> str:
    rules = sorted({diagnostic.rule for diagnostic in report.merged})
    results = [
        {"ruleIndex": rules.index(diagnostic.rule), "partialFingerprints": {"culint/v1": fingerprint}}
        | _result(diagnostic, report.files)
        for diagnostic, fingerprint in with_fingerprints(report)
    ]
    invocation = {
        "executionSuccessful": not report.is_incomplete,
        "toolExecutionNotifications": _notifications(report.outcome),
    }
    run = {
        "tool": {"driver": {"name": "culint", "version": __version__, "rules": [_rule(name) for name in rules]}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> dict[str, object]:
    rule = load_rule(name)
    return {
        "id": name,
        "shortDescription": {"text": summary_of(rule)},
        "fullDescription": {"text": description_of(rule)[:_LONGEST_DESCRIPTION]},
        "help": {"text": page(rule), "markdown": page(rule)},
        "defaultConfiguration": {"level": rule.severity, "enabled": rule.on_by_default},
    }


def _result(diagnostic: Diagnostic, files: Files) -> dict[str, object]:
    finding = diagnostic.finding
    related = diagnostic.related[:_MOST_RELATED]
    result: dict[str, object] = {
        "ruleId": diagnostic.rule,
        "level": diagnostic.severity,
        "message": _message(diagnostic.message + (f"\nhelp: {finding.help}" if finding.help else "")),
        "locations": [_location(finding.primary, files)],
        "relatedLocations": [{"id": number} | _location(label, files) for number, label in enumerate(related, 1)],
        "properties": {"archs": finding.archs, "toolkits": finding.toolkits, "count": diagnostic.count},
    }
    if finding.related:
        # Viewers show a code flow in place, and related locations only where a message links to them.
        steps = [{"location": _location(label, files)} for label in (*finding.related, finding.primary)]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    if finding.fix and finding.fix.edits:
        result["fixes"] = [_fix(finding.fix, files)]
    return result


def _message(text: str) -> dict[str, str]:
    """Source text such as `table[i](0)` must not be taken for a link."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}


def _artifact(path: str) -> dict[str, str]:
    return {"uri": quote(in_repository(path))}


def _region(place: Place) -> dict[str, int]:
    return {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }


def _location(label: Label, files: Files) -> dict[str, object]:
    physical = {"artifactLocation": _artifact(label.span.path), "region": _region(label_place(label.span, files))}
    return {"physicalLocation": physical, **({"message": _message(label.text)} if label.text else {})}


def _fix(fix: Fix, files: Files) -> dict[str, object]:
    by_path: dict[str, list[object]] = {}
    for edit in fix.edits:
        by_path.setdefault(edit.span.path, []).append(
            {
                "deletedRegion": _region(place_of(edit.span, files)),
                "insertedContent": {"text": edit.replacement.decode("utf-8", "replace")},
            }
        )
    return {
        "description": _message(fix.title),
        "artifactChanges": [
            {"artifactLocation": _artifact(path), "replacements": each} for path, each in by_path.items()
        ],
        "properties": {"safe": fix.safe},
    }


def _notifications(outcome: Outcome) -> list[dict[str, object]]:
    entries = [
        *(("error", path, f"culint failed: {what}") for path, what in outcome.failures),
        *(("warning", path, f"skipped: {why}") for path, why in sorted(outcome.skipped.items())),
        *(("note", "", notice) for notice in outcome.notices),
    ]
    return [
        {
            "level": level,
            "message": _message(text),
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(path)}}] if path else [],
        }
        for level, path, text in entries
    ]
