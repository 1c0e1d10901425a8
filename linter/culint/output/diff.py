"""Fixes as a patch that `git apply` and `patch -p1` accept."""

import io
from collections.abc import Iterator
from difflib import diff_bytes, unified_diff

from culint.engine.paths import relative
from culint.output.terminal import Paint, printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def patch_lines(path: str, before: bytes, after: bytes) -> Iterator[bytes]:
    name = relative(path).encode()
    name += b"\t" * (b" " in name)
    old, new = (io.BytesIO(data).readlines() for data in (before, after))
    for line in diff_bytes(unified_diff, old, new, b"a/" + name, b"b/" + name):
        if line.endswith(b"\n"):
            yield line
        else:
            yield from (line + b"\n", b"\\ No newline at end of file\n")


def for_terminal(line: bytes, paint: Paint) -> str:
    text = line.decode("utf-8", "replace").rstrip("\r\n").expandtabs(4)
    return (paint(text, _COLOURS[text[0]]) if text[:1] in _COLOURS else printable(text)) + "\n"
