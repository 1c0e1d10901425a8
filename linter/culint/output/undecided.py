"""What got no verdict, and why."""

from collections.abc import Iterator

from culint.engine.report import Report
from culint.output.places import place_of
from culint.output.terminal import Paint, printable
from culint.source.unknowns import Undecided


def reason_of(record: Undecided, report: Report) -> str:
    """With the obstacle's place, if that is another line."""
    unknown = record.unknown
    here, there = (place_of(span, report.files) for span in (record.span, unknown.span or record.span))
    return unknown.reason if here[:2] == there[:2] else f"{unknown.reason} ({there.path}:{there.line})"


def undecided_lines(report: Report, paint: Paint) -> Iterator[str]:
    for record in report.outcome.undecided:
        yield (
            paint(f"{place_of(record.span, report.files).at_line_start()}: ", "bold")
            + paint(f"undecided[{record.kind.name}]", "cyan")
            + printable(f": {reason_of(record, report)}")
        )
        if record.unknown.help:
            yield f"  {paint('help', 'cyan')}: {printable(record.unknown.help)}"
