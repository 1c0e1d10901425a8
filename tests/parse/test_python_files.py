"""Positions in Python files, and where imports lead."""

import pytest

from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.files import SourceFile, UnreadableError

PATHS = """setup.py helpers.py tools/run.py tools/local.py src/pkg/__init__.py src/pkg/json.py src/pkg/ops/__init__.py
src/pkg/ops/norm.py src/pkg/bare/deep.py loose/part.py""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("importer", "name", "level", "expected"),
    [
        ("setup.py", "helpers", 0, "helpers.py"),
        ("tools/run.py", "local", 0, "tools/local.py"),
        ("tools/run.py", "helpers", 0, "helpers.py"),
        ("setup.py", "pkg.ops", 0, "src/pkg/ops/__init__.py"),
        ("setup.py", "pkg.bare", 0, "src/pkg/bare"),
        ("setup.py", "loose.part", 0, "loose/part.py"),
        ("src/pkg/ops/norm.py", "json", 2, "src/pkg/json.py"),
        ("src/pkg/ops/norm.py", "", 1, "src/pkg/ops/__init__.py"),
        ("src/pkg/__init__.py", "json", 0, None),
        ("setup.py", "torch.utils", 0, None),
    ],
)
def test_imports(importer, name, level, expected):
    files = PythonFiles("/p", [f"/p/{path}" for path in PATHS], None)
    assert files.find(f"/p/{importer}", name, level) == (expected and f"/p/{expected}")


@pytest.mark.parametrize("head", [b"", b"\xef\xbb\xbf", b"# caf\xe9\r\n", "x = 'é'; ".encode()])
def test_spans_count_bytes(head):
    data = head + b"y = f(1)\r\n"
    file = PythonFile(SourceFile("/p/a.py", data))
    span = file.span(file.tree.body[-1].value)
    assert data[span.start : span.end] == b"f(1)"


def test_definitions_under_conditions():
    text = b"try:\n  def a(): pass\nexcept E:\n  class B:\n    def inner(): pass\nif x:\n  def c(): pass\n"
    assert [node.name for node in PythonFile(SourceFile("/p/a.py", text)).definitions] == ["a", "B", "c"]


def test_bad_syntax_names_its_line():
    with pytest.raises(UnreadableError, match="line 2"):
        PythonFile(SourceFile("/p/a.py", b"x = 1\ndef ("))
