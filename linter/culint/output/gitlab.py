"""GitLab's code quality report."""

from culint.engine.report import Report
from culint.output.fingerprints import with_fingerprints
from culint.output.json import as_json
from culint.output.places import as_prose, label_place
from culint.output.terminal import Paint

_SEVERITIES = {"error": "major", "warning": "minor"}


def render(report: Report, paint: Paint) -> str:
    issues = []
    for diagnostic, fingerprint in with_fingerprints(report):
        place = label_place(diagnostic.finding.primary.span, report.files)
        issues.append(
            {
                "check_name": diagnostic.rule,
                "description": as_prose(diagnostic, report.files),
                "severity": _SEVERITIES[diagnostic.severity],
                "fingerprint": fingerprint,
                "location": {"path": place.path, "lines": {"begin": place.line, "end": place.end_line}},
            }
        )
    return as_json(issues)
