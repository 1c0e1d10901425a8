"""A Python file's syntax, with byte positions for its nodes. Nothing is imported or run."""

import ast
import re
import warnings
from functools import cached_property

from culint.source.files import SourceFile, UnreadableError
from culint.source.spans import Span

MAX_BYTES = 1 << 20

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class PythonFile:
    """Raises UnreadableError, also for syntax that is newer than the Python which runs culint."""

    def __init__(self, source: SourceFile) -> None:
        self.path = source.path
        self.text = source.text
        if len(self.text) > MAX_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_BYTES >> 20} MiB")
        self._line_starts = source.line_starts
        # One letter for each byte outside ASCII keeps every offset, whatever the encoding.
        code = self.text[self._line_starts[0] :]
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(code if code.isascii() else re.sub(r"[^\0-\x7f]", "_", code))
        except SyntaxError as error:
            raise UnreadableError(f"this is not valid Python (line {error.lineno})") from error
        except (RecursionError, MemoryError) as error:
            raise UnreadableError("it nests too deeply") from error

    def span(self, node: ast.expr | ast.stmt) -> Span:
        starts = self._line_starts
        first = starts[min(node.lineno, len(starts)) - 1]
        last = starts[min(node.end_lineno or node.lineno, len(starts)) - 1]
        return Span(self.path, first + node.col_offset, last + (node.end_col_offset or 0))

    def source(self, node: ast.expr | ast.stmt) -> str:
        span = self.span(node)
        return self.text[span.start : span.end]

    @cached_property
    def definitions(self) -> list[Definition]:
        """The functions and classes at the top level, also under `if`, `try` and `with`, in order."""
        found: list[Definition] = []
        waiting: list[ast.AST] = list(reversed(self.tree.body))
        while waiting:
            node = waiting.pop()
            if isinstance(node, Definition):
                found.append(node)
            elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
                waiting += reversed(list(ast.iter_child_nodes(node)))
        return found
