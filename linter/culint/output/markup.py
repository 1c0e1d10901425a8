"""Users' text inside Markdown."""

import re
from collections.abc import Iterable, Sequence

from culint.output.terminal import printable


def code_span(text: str) -> str:
    """It stays one table cell, whatever it holds."""
    text = printable(text).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def prose(statement: str) -> str:
    """Source text stands in code spans. Should it hold a backtick and so end its span, the rest stays text too."""
    return re.sub(r"(`[^`]+`(?!`))|([\\`*<\[&])", lambda match: match[1] or "\\" + match[2], statement)


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in (heading, ["---"] * len(heading), *rows))
