"""What a compiler's command line says about targets, macros and headers."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from string import ascii_lowercase, digits
from typing import NamedTuple

from culint.buildfiles.model import FileBuild
from culint.buildfiles.toolkit_sets import Toolkits, between
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK, hides_archs
from culint.cuda.images import Image, cubin, ptx
from culint.cuda.toolkits import GPUS, TARGETS, TOOLKITS, Target, Version, can_compile

_KINDS = {
    **dict.fromkeys(("-gencode", "--generate-code"), "gencode"),
    **dict.fromkeys(("-arch", "--gpu-architecture"), "arch"),
    **dict.fromkeys(("-code", "--gpu-code"), "code"),
    **dict.fromkeys(("--cuda-gpu-arch", "--offload-arch"), "clang-arch"),
    **dict.fromkeys(("--no-cuda-gpu-arch", "--no-offload-arch"), "clang-no-arch"),
    "--cuda-include-ptx": "clang-ptx",
    "--no-cuda-include-ptx": "clang-no-ptx",
    **dict.fromkeys(("-D", "--define-macro"), "define"),
    **dict.fromkeys(("-U", "--undefine-macro"), "undefine"),
    **dict.fromkeys(("-I", "--include-path", "-isystem", "--system-include", "-iquote"), "include-dir"),
    **dict.fromkeys(("-include", "--pre-include"), "forced-include"),
    **dict.fromkeys(("-rdc", "--relocatable-device-code"), "rdc"),
    **dict.fromkeys(("-x", "--x"), "language"),
    **dict.fromkeys(("-optf", "--options-file"), "options-file"),
    **dict.fromkeys(("-Xcompiler", "--compiler-options"), "host"),
    **dict.fromkeys(("-Xptxas", "--ptxas-options"), "ptxas"),
    **dict.fromkeys(("-Werror", "--Werror"), "fatal"),
    **dict.fromkeys(("-t", "--threads", "-ccbin", "--compiler-bindir", "-Xcudafe", "-Xfatbin", "-o"), "other"),
    "-Xlinker": "other",
}
# Flags without a value. With one of the last kind, nvcc runs one device pass and embeds nothing.
_SWITCHES = {
    **dict.fromkeys(("-dc", "--device-c", "-fgpu-rdc"), ("rdc", "true")),
    **dict.fromkeys(("-Wno-vla", "-Wno-vla-extension", "-Wno-vla-cxx-extension", "-Wno-error=vla"), ("vla", "allowed")),
    **dict.fromkeys(("-ptx", "--ptx", "-cubin", "--cubin", "-optix-ir", "--optix-ir"), ("one-pass", "true")),
}
_LISTS_IN_NVCC = ("define", "undefine", "include-dir", "forced-include")
_MEMBER = re.compile(r"""(?:\\.|"[^"]*"|[^,])+""")
_JOINED = re.compile(r"(-[DUI]|-isystem|-include(?=[/.]))=?(.+)", re.DOTALL)
_TARGET = re.compile(r"\b(sm|compute|lto)_(\d{2,4}[a-z]?)\b")
_MALFORMED = re.compile(r"\b(?:sm|compute)_(?:\d+\.\d*[af]?|\d+[af]?(?:\+PTX|-real|-virtual))")
_FATAL_IN_PTXAS = re.compile(r"all-warnings|-Werror|warning-as-error")
_BARE_NUMBER = re.compile(r"\d+(\.\d)?[af]?")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")


class Flag(NamedTuple):
    kind: str
    value: str
    # Which word holds the value.
    position: int


def split_words(line: str) -> list[str]:
    return [re.sub(r"""(?<!\\)["']""", "", word).replace('\\"', '"') for word in _WORD.findall(line)]


def read_flags(words: Sequence[str], *, is_nvcc: bool = False) -> list[Flag]:
    """nvcc splits the values of -D and -I at commas, which other compilers do not."""
    flags = []
    waiting = ""
    for position, word in enumerate(words):
        kind, value = _classify(word)
        if waiting in ("other", "host", "ptxas") or (waiting and not word.startswith("-")):
            kind, value = waiting, word
        waiting = kind if value is None else ""
        if value is None or kind == "other":
            continue
        if kind in ("ptxas", "fatal"):
            flags += [Flag("fatal", "ptxas", position)] if _FATAL_IN_PTXAS.search(value) else []
        elif kind == "host":
            # The host compiler preprocesses every pass.
            inner = read_flags(split_words(value.strip("\"'").replace(",", " ")))
            flags += [Flag(flag.kind, flag.value, position) for flag in inner if flag.kind in (*_LISTS_IN_NVCC, "vla")]
        elif is_nvcc and "," in value and kind in _LISTS_IN_NVCC:
            flags += [Flag(kind, member.replace("\\,", ","), position) for member in _MEMBER.findall(value)]
        else:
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
    if word in _SWITCHES:
        return _SWITCHES[word]
    if word.startswith("@") and MARK not in word:
        return "options-file", word[1:]
    if name == "arch" or (hides_archs(word) and not word.startswith("-")):
        return "gencode", word
    return "other", word


def takes_a_value(word: str) -> bool:
    """From the next word."""
    return word in _KINDS


def or_unknown(images: Sequence[Image] | None) -> Sequence[Image | None]:
    return images or (None,)


def requested_images(
    flags: Sequence[Flag], toolkit: Version | None = None
) -> Iterator[tuple[Flag, list[Image] | None]]:
    """What each flag asks for; None if only the build knows, as with `native`, or with `all` and no `toolkit`."""
    codes = ",".join(flag.value for flag in flags if flag.kind == "code")
    for flag in flags:
        if flag.kind == "gencode":
            yield flag, _pair(*_halves(flag.value))
        elif flag.kind == "arch" and toolkit and (every := every_target(flag.value)):
            yield flag, [image for image, toolkits in every.items() if toolkits & between(toolkit, toolkit)]
        elif flag.kind == "arch":
            is_one_pass = any(other.kind == "one-pass" for other in flags)
            yield flag, _pair(flag.value, codes) if codes else _shorthand(flag.value, is_one_pass)
        elif flag.kind == "clang-arch":
            for name in flag.value.split(","):
                if not name.startswith("gfx") and _last_word(flags, name, "clang-arch", "clang-no-arch"):
                    with_ptx = _last_word(flags, name, "clang-ptx", "clang-no-ptx")
                    yield flag, _pair(name, f"{name},{name.replace('sm', 'compute')}" if with_ptx else name)


def _last_word(flags: Sequence[Flag], name: str, yes: str, no: str) -> bool:
    """Clang obeys the last of two opposite flags that names a target."""
    naming = [flag.kind for flag in flags if flag.kind in (yes, no) and {name, "all"} & {*flag.value.split(",")}]
    return naming[-1:] == [yes]


@cache
def every_target(name: str) -> dict[Image, Toolkits]:
    """What `all` or `all-major` stands for under each toolkit. Empty for any other name."""
    images: dict[Image, Toolkits] = {}
    for toolkit in TOOLKITS if name in ("all", "all-major") else ():
        gpus = [gpu for gpu in GPUS if can_compile(toolkit, gpu)]
        majors = [gpu for gpu in gpus if gpu.capability.minor == 0 or gpu == gpus[0]]
        for image in (*map(cubin, gpus if name == "all" else majors), ptx(majors[-1])):
            images[image] = images.get(image, 0) | between(toolkit, toolkit)
    return images


def default_target(toolkit: Version) -> Target:
    """What nvcc compiles for when no flag says."""
    return Target(75 if toolkit.major >= 13 else 52 if toolkit.major >= 11 else 30)


def refusal(flag: Flag) -> tuple[str, str] | None:
    """Why nvcc or ptxas stops at a flag whatever the toolkit, and the remedy. Unknown numbers are not judged."""
    if MARK in flag.value or flag.kind not in ("gencode", "arch"):
        return None
    if malformed := _MALFORMED.search(flag.value) or (flag.kind == "arch" and _BARE_NUMBER.fullmatch(flag.value)):
        return f"nvcc has no architecture `{malformed[0]}`", "write it like `sm_80` or `compute_120a`, without a point"
    virtual, codes = _halves(flag.value)
    if flag.kind == "arch" or len(named := _targets(virtual)) != 1 or named[0][1] not in TARGETS:
        return None
    (kind, seen), name = named[0], str(named[0][1])[3:]
    if kind == "sm":
        return f"`arch=` takes a virtual architecture, not `sm_{name}`", f"write `arch=compute_{name}`"
    for result, made in _targets(codes):
        if made in TARGETS and not (made == seen if result == "compute" else _can_assemble(seen, made)):
            code = f"{result}_{str(made)[3:]}"
            return f"nvcc cannot make `{code}` from `compute_{name}`", "give `arch=` and `code=` the same target"
    return None


def _can_assemble(virtual: Target, real: Target) -> bool:
    if virtual.suffix == "a":
        return real == virtual
    is_family = real.capability.major == virtual.capability.major
    return real.number >= virtual.number and (is_family or "f" not in (virtual.suffix, real.suffix))


def _halves(value: str) -> tuple[str, str]:
    """The `arch=` and the `code=` of a -gencode, which may come in either order."""
    before, _, after = value.partition("code=")
    codes, _, virtual = after.partition("arch=")
    return before + virtual, codes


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


def _shorthand(value: str, is_one_pass: bool) -> list[Image] | None:
    """A lone `-arch` embeds PTX too, and for a suffixed target the plain PTX as well."""
    if len(named := _targets(value)) != 1:
        return None
    kind, target = named[0]
    images = [*([] if kind == "compute" else [cubin(target)]), ptx(target)]
    return images if is_one_pass or not target.suffix else [*images, ptx(target.plain)]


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
        rules_out_msvc=any(flag.kind == "vla" for flag in flags),
        has_fatal_warnings=any(flag.kind == "fatal" for flag in flags),
    )
