"""What a compiler's command line says about targets, macros and headers."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_lowercase, digits
from typing import NamedTuple

from culint.buildfiles.model import FileBuild
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK, hides_archs
from culint.cuda.images import Image, cubin, ptx
from culint.cuda.toolkits import Target

_KINDS = {
    **dict.fromkeys(("-gencode", "--generate-code"), "gencode"),
    **dict.fromkeys(("-arch", "--gpu-architecture"), "arch"),
    **dict.fromkeys(("-code", "--gpu-code"), "code"),
    **dict.fromkeys(("--cuda-gpu-arch", "--offload-arch"), "clang-arch"),
    **dict.fromkeys(("-D", "--define-macro"), "define"),
    **dict.fromkeys(("-U", "--undefine-macro"), "undefine"),
    **dict.fromkeys(("-I", "--include-path", "-isystem", "--system-include", "-iquote"), "include-dir"),
    **dict.fromkeys(("-include", "--pre-include"), "forced-include"),
    **dict.fromkeys(("-rdc", "--relocatable-device-code"), "rdc"),
    **dict.fromkeys(("-x", "--x"), "language"),
    **dict.fromkeys(("-optf", "--options-file"), "options-file"),
    **dict.fromkeys(("-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options", "-Xlinker"), "other"),
    **dict.fromkeys(("-t", "--threads", "-ccbin", "--compiler-bindir", "-Xcudafe", "-Xfatbin", "-o"), "other"),
}
_JOINED = re.compile(r"(-[DUI]|-isystem|-include(?=[/.]))=?(.+)", re.DOTALL)
_TARGET = re.compile(r"\b(sm|compute|lto)_(\d{2,4}[a-z]?)\b")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")


class Flag(NamedTuple):
    kind: str
    value: str
    # Which word holds the value.
    position: int


def split_words(line: str) -> list[str]:
    return [re.sub(r"""(?<!\\)["']""", "", word).replace('\\"', '"') for word in _WORD.findall(line)]


def read_flags(words: Sequence[str]) -> list[Flag]:
    flags = []
    waiting = ""
    for position, word in enumerate(words):
        kind, value = _classify(word)
        if waiting == "other" or (waiting and not word.startswith("-")):
            kind, value = waiting, word
        waiting = kind if value is None else ""
        if value is not None and kind != "other":
            flags.append(Flag(kind, value, position))
    return flags


@lru_cache(maxsize=4096)
def _classify(word: str) -> tuple[str, str | None]:
    """A word's kind and its value, which is None if the next word holds it."""
    name, equals, value = word.partition("=")
    if name in _KINDS:
        return _KINDS[name], value if equals else None
    if joined := _JOINED.fullmatch(word):
        return _KINDS[joined[1]], joined[2]
    if word in ("-dc", "--device-c", "-fgpu-rdc"):
        return "rdc", "true"
    if name == "arch" or (hides_archs(word) and not word.startswith("-")):
        return "gencode", word
    return "other", word


def or_unknown(images: Sequence[Image] | None) -> Sequence[Image | None]:
    return images or (None,)


def requested_images(flags: Sequence[Flag]) -> Iterator[tuple[Flag, list[Image] | None]]:
    """What each flag asks for; None if only the build knows, as with `native`."""
    codes = ",".join(flag.value for flag in flags if flag.kind == "code")
    for flag in flags:
        if flag.kind == "gencode":
            virtual, _, code = flag.value.partition("code=")
            yield flag, _pair(virtual, code)
        elif flag.kind == "arch":
            yield flag, _pair(flag.value, codes) if codes else _shorthand(flag.value)
        elif flag.kind == "clang-arch" and not flag.value.startswith("gfx"):
            yield flag, _pair(flag.value, flag.value)


def _targets(text: str) -> list[tuple[str, Target]]:
    found = [] if MARK in text else _TARGET.findall(text)
    return [(kind, Target(int(name.rstrip(ascii_lowercase)), name.lstrip(digits))) for kind, name in found]


def _pair(virtual: str, codes: str) -> list[Image] | None:
    named, results = _targets(virtual), _targets(codes)
    if len(named) != 1 or not results:
        return None
    seen = named[0][1]
    # A cubin made from family PTX is a family cubin, however `code` spells it.
    return [
        ptx(seen) if kind == "compute" else Image(seen, seen if real == seen.plain else real) for kind, real in results
    ]


def _shorthand(value: str) -> list[Image] | None:
    """A lone `-arch` embeds PTX too, and for a suffixed target the plain PTX as well."""
    if len(named := _targets(value)) != 1:
        return None
    kind, target = named[0]
    return list(dict.fromkeys([*([] if kind == "compute" else [cubin(target)]), ptx(target), ptx(target.plain)]))


def _definition(value: str) -> tuple[str, str] | None:
    """The name and body that `-D` gives, if both are known."""
    name, equals, body = value.partition("=")
    return (name, body if equals else "1") if name.isidentifier() and MARK not in body else None


def _paths_of(flags: Sequence[Flag], kind: str, folder: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(absolute(folder, f.value) for f in flags if f.kind == kind and MARK not in f.value))


def _definitions(flags: Sequence[Flag]) -> tuple[tuple[str, str], ...]:
    defined: dict[str, str] = {}
    for flag in flags:
        if flag.kind in ("define", "undefine"):
            defined.pop(flag.value.partition("=")[0], None)
        if flag.kind == "define" and (pair := _definition(flag.value)):
            defined[pair[0]] = pair[1]
    return tuple(defined.items())


def without_overridden(flags: Sequence[Flag]) -> list[Flag]:
    """nvcc obeys only the last `-arch`."""
    last = next((flag for flag in reversed(flags) if flag.kind == "arch"), None)
    return [flag for flag in flags if flag.kind != "arch" or flag is last]


def settings_from(flags: Sequence[Flag], folder: str) -> FileBuild:
    """Everything but the targets."""
    return FileBuild(
        defines=_definitions(flags),
        include_dirs=_paths_of(flags, "include-dir", folder),
        forced_includes=_paths_of(flags, "forced-include", folder),
        separable=any(flag.kind == "rdc" and flag.value == "true" for flag in flags),
    )
