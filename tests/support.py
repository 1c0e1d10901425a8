"""Running culint from tests, in this process.

result = lint({"a.cu": "..."}, "--select", "vla")   # or lint("...") for one file, example.cu
assert result.places == [("vla", "a.cu", 3)]
assert result.findings[0]["archs"] == ["sm_75"]
"""

import io
import json
import re
import shlex
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from culint.cli.main import main

REPOSITORY = Path(__file__).parent.parent
# The command line for tests that need a process of its own.
CULINT = [sys.executable, "-m", "culint"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return self.json["findings"]

    @property
    def places(self):
        """The rule, path and line of each finding."""
        return [(finding["rule"], finding["path"], finding["line"]) for finding in self.findings]

    @property
    def lines(self):
        return [finding["line"] for finding in self.findings]


def write(folder, files):
    """Write texts or bytes, exactly as given, by relative path."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def culint(folder, *words, stdin=b""):
    """Run any culint command in a folder."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2))
    with (
        chdir(folder),
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
    ):
        status = main([str(word) for word in words])
    return Result(status, *(stream.buffer.getvalue().decode("utf-8", "surrogateescape") for stream in (out, err)))


def lint_folder(folder, *flags):
    """`culint check` with JSON output and no cache. A usage error or an internal failure fails the test."""
    result = culint(folder, "check", "--no-cache", "--output-format", "json", *flags)
    assert result.status in (0, 1), result.err
    return result


def lint(files, *flags):
    """`lint_folder` on a new project of these files. Flags may include paths to check."""
    with tempfile.TemporaryDirectory() as folder:
        write(folder, _named(files))
        return lint_folder(folder, *flags)


def fixed(files, *flags):
    """The files after `--fix --unsafe-fixes`, in the form in which they were given."""
    with tempfile.TemporaryDirectory() as folder:
        write(folder, _named(files))
        lint_folder(folder, "--fix", "--unsafe-fixes", *flags)
        after = {name: Path(folder, name).read_bytes() for name in _named(files)}
    after = {name: data.decode() if isinstance(_named(files)[name], str) else data for name, data in after.items()}
    return after if isinstance(files, dict) else after["example.cu"]


def flags_in(text):
    """What a first line of `// flags: ...` or `# flags: ...` holds."""
    match = re.match(r"\ufeff?(?://|#) flags:(.*)", text)
    return shlex.split(match[1]) if match else []


def _named(files):
    return files if isinstance(files, dict) else {"example.cu": files}
