"""A line for each finding, as compilers write them."""

from culint.engine.report import Report
from culint.output.places import place_of
from culint.output.terminal import SEVERITY_COLOURS, Paint, printable


def render(report: Report, paint: Paint) -> str:
    return "".join(
        paint(f"{place_of(diagnostic.finding.primary.span, report.files).at_line_start()}: ", "bold")
        + paint(f"{diagnostic.severity}[{diagnostic.rule}]", SEVERITY_COLOURS[diagnostic.severity])
        + f": {printable(diagnostic.message)}\n"
        for diagnostic in report.merged
    )
