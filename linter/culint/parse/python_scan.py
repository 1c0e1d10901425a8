"""What is kept of each Python file, so that a name can be followed without reading them all."""

import re

from msgspec import Struct

from culint.parse.lexical import words_of
from culint.parse.python_answers import answers_in, assigned_in
from culint.parse.python_words import may_ask_the_gpu, without_prose
from culint.source.files import Files, UnreadableError

_HEAD = re.compile(r"[ \t]*+(?:async +)?(?:def|class) +(\w+)")
_PIECES = re.compile(r"\n(?=[ \t]*+(?:async +)?(?:def|class) )")
_DEFINED = (re.compile(r"def +(\w+)"), re.compile(r"class +(\w+)"))
_GLOBALS = (re.compile(r"global +([\w, ]+)"), re.compile(r"\n(\w++)(?::[^=\n]++)? *="))
_BUILT_NAME = re.compile(r"""getattr\([^\n]*["'](\w+_)(?:[{%]|["'] ?\+)""")


class Asker(Struct, array_like=True, gc=False):
    """A function whose own text may ask about the GPU, with the statements that follow it. Or a file's first ones."""

    name: str
    code: str  # `without_prose`
    assigned: list[str]
    shared: list[str]  # the globals in which it may leave an answer


class Script(Struct, array_like=True, gc=False):
    words: str = ""  # the distinct ones, with a space on each side
    defined: list[str] = []  # its functions and classes at any depth, namesakes too
    askers: list[Asker] = []
    built_names: list[tuple[str, int, int]] = []  # the first part of each that is put together for `getattr`, and where


def scan_script(files: Files, path: str) -> Script:
    """One that cannot be read has nothing in it."""
    try:
        text = files.read_without_keeping(path).text
    except UnreadableError:
        return Script()
    is_asking = may_ask_the_gpu(text) and not path.endswith(("/setup.py", "\\setup.py"))  # that runs at build time
    pieces = _PIECES.split(without_prose(text)) if is_asking else ()
    return Script(
        " ".join(("", *words_of(text), "")),
        [name for pattern in _DEFINED for name in pattern.findall(text)],
        [_asker(piece) for piece in pieces if may_ask_the_gpu(piece)],
        [(each[1], *each.span()) for each in _BUILT_NAME.finditer(text)],
    )


def _asker(code: str) -> Asker:
    written = words_of(" ".join(each for pattern in _GLOBALS for each in pattern.findall(code)))
    shared = answers_in(code, may_ask_the_gpu) & written if written else ()
    return Asker(head[1] if (head := _HEAD.match(code)) else "", code, sorted({*assigned_in(code)}), sorted(shared))
