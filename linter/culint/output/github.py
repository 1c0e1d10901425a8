"""GitHub's workflow annotations."""

from culint.engine.paths import relative
from culint.engine.report import Report
from culint.output.places import as_prose, in_repository, label_place
from culint.output.terminal import Paint, printable


def render(report: Report, paint: Paint) -> str:
    """Errors come first, since GitHub shows only the first few annotations of a step."""
    outcome = report.outcome
    lines = [
        _command("error", {"title": "culint failed"}, f"{path and relative(path)} {what}".strip())
        for path, what in outcome.failures
    ]
    for diagnostic in sorted(report.merged, key=lambda diagnostic: diagnostic.severity != "error"):
        span = diagnostic.finding.primary.span
        place = label_place(span, report.files)
        properties = {"file": in_repository(span.path), "line": place.line, "endLine": place.end_line}
        if place.line == place.end_line:
            properties |= {"col": place.column, "endColumn": place.end_column}
        properties["title"] = f"culint ({diagnostic.rule})"
        lines.append(_command(diagnostic.severity, properties, f"{place}: {as_prose(diagnostic, report.files)}"))
    for path, why in sorted(outcome.skipped.items()):
        properties = {"file": in_repository(path), "title": "culint skipped this file"}
        lines.append(_command("notice", properties, f"{relative(path)}: {why}"))
    return "".join(lines)


def _command(level: str, properties: dict[str, object], message: str) -> str:
    spelled = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for name, value in properties.items()
    )
    return f"::{level} {spelled}::{_escaped(message)}\n"


def _escaped(text: str) -> str:
    return "%0A".join(map(printable, text.replace("%", "%25").replace("\r", "%0D").split("\n")))
