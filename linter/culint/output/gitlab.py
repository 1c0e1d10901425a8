"""GitLab's code quality report."""

from culint.engine.report import Report
from culint.output.fingerprints import fingerprint_of, with_fingerprints
from culint.output.json import as_json
from culint.output.places import as_prose, in_repository, label_place
from culint.output.terminal import Paint

_SEVERITIES = {"error": "major", "warning": "minor"}


def render(report: Report, paint: Paint) -> str:
    issues = []
    for diagnostic, fingerprint in with_fingerprints(report):
        span, text = diagnostic.finding.primary.span, as_prose(diagnostic, report.files)
        place, severity = label_place(span, report.files), _SEVERITIES[diagnostic.severity]
        issues.append(_issue(diagnostic.rule, text, severity, fingerprint, span.path, place.line, place.end_line))
    for path, why in sorted(report.outcome.skipped.items()):
        fingerprint = fingerprint_of(in_repository(path), "skipped-file")
        issues.append(_issue("skipped-file", f"not checked: {why}", "info", fingerprint, path, 1, 1))
    return as_json(issues)


def _issue(name: str, text: str, severity: str, fingerprint: str, path: str, begin: int, end: int) -> dict[str, object]:
    return {
        "check_name": name,
        "description": text,
        "severity": severity,
        "fingerprint": fingerprint,
        "location": {"path": in_repository(path), "lines": {"begin": begin, "end": end}},
    }
