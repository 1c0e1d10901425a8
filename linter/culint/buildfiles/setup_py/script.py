"""A parsed setup.py, with byte positions for its nodes."""

import ast
import re
import sys
import warnings
from typing import Any

from culint.buildfiles.setup_py.values import Text
from culint.source.files import SourceFile
from culint.source.spans import Span


class Script:
    """Raises SyntaxError."""

    def __init__(self, source: SourceFile) -> None:
        self.path = source.path
        self._source = source
        self._constants: dict[ast.Constant, Any] = {}
        # One letter for each byte outside ASCII keeps every offset, whatever the encoding.
        text = re.sub(r"[^\0-\x7f]", "_", source.text[source.line_starts[0] :])
        with warnings.catch_warnings(action="ignore"):
            self.module = ast.parse(text)

    def span(self, node: ast.expr | ast.stmt) -> Span:
        starts = self._source.line_starts
        first, last = (starts[min(line, len(starts)) - 1] for line in (node.lineno, node.end_lineno or node.lineno))
        return Span(self.path, first + node.col_offset, last + (node.end_col_offset or 0))

    def source(self, node: ast.expr | ast.stmt) -> str:
        span = self.span(node)
        return self._source.text[span.start : span.end]

    def constant(self, node: ast.Constant) -> Any:
        if not isinstance(node.value, str):
            return node.value
        if node not in self._constants:
            self._constants[node] = Text.traced(node.value, self.span(node))
        return self._constants[node]

    def is_own_module(self, dotted_name: str) -> bool:
        """Whether an imported name is the project's, rather than Python's or a build tool's."""
        top, dot, _ = dotted_name.partition(".")
        return bool(dot) and top not in sys.stdlib_module_names and top not in ("torch", "setuptools", "packaging")
