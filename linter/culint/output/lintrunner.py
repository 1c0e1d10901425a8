"""lintrunner's protocol: a JSON object on each line."""

import json
from contextlib import suppress

from culint.engine.report import Report
from culint.output.places import as_prose, place_of
from culint.output.terminal import Paint, printable

CODE = "CULINT"


def render(report: Report, paint: Paint) -> str:
    messages = []
    rewrites = dict(report.rewrites)
    for diagnostic in report.merged:
        span = diagnostic.finding.primary.span
        place = place_of(span, report.files)
        message = _message(span.path, diagnostic.severity, diagnostic.rule, as_prose(diagnostic, report.files))
        message |= {"line": place.line, "char": place.column}
        # lintrunner takes one replacement for a file, so the first fixable finding carries them all.
        if diagnostic.finding.fix and span.path in rewrites:
            message |= _replacement(report.files[span.path].data, rewrites.pop(span.path))
        messages.append(message)
    for path, after in rewrites.items():
        message = _message(path, "warning", "fix", "the fix for a finding in another file also changes this one")
        messages.append(message | _replacement(report.files[path].data, after))
    messages += [_message(path, "error", "skipped-file", why) for path, why in sorted(report.outcome.skipped.items())]
    messages += [_message(path or None, "error", "internal-failure", what) for path, what in report.outcome.failures]
    return "".join(json.dumps(message) + "\n" for message in messages)


def _message(path: str | None, severity: str, name: str, description: str) -> dict[str, object]:
    return {
        "path": path,
        "line": None,
        "char": None,
        "code": CODE,
        "severity": severity,
        "name": name,
        "description": "\n".join(map(printable, description.split("\n"))),
        "original": None,
        "replacement": None,
    }


def _replacement(before: bytes, after: bytes) -> dict[str, object]:
    """Nothing for a file that is not UTF-8, whose other bytes JSON could not carry."""
    with suppress(UnicodeDecodeError):
        return {"original": before.decode(), "replacement": after.decode()}
    return {}
