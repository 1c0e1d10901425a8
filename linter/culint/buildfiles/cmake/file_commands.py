"""Commands on paths and files. Globs see the project's sources; nothing is read, written or run."""

import os
import posixpath

from culint.buildfiles.cmake.paths import anchored, as_path, as_text, relative
from culint.buildfiles.cmake.plain import Call, value_after
from culint.buildfiles.tree import MOST_WILDCARDS
from culint.buildfiles.unknowns import MARK

_GLOB_OPTIONS = ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS")
_READING = ("READ", "STRINGS", "MD5", "SHA1", "SHA256", "SHA512", "TIMESTAMP", "SIZE", "READ_SYMLINK")


def full_path(call: Call, path: str, base: str | None = None) -> str:
    return anchored(anchored(as_text(call.run.project.directory.path), base or ""), path)


def file_command(call: Call, words: list[str]) -> None:
    operation, *rest = words
    if operation in ("GLOB", "GLOB_RECURSE"):
        _glob(call, rest[0], rest[1:], recurse=operation == "GLOB_RECURSE")
    elif operation in ("TO_CMAKE_PATH", "TO_NATIVE_PATH"):
        call.give(rest[1], rest[0])
    elif operation == "REAL_PATH":
        call.give(rest[1], full_path(call, rest[0], value_after(rest, "BASE_DIRECTORY")))
    elif operation == "RELATIVE_PATH" and MARK not in rest[1] + rest[2]:
        call.give(rest[0], relative(rest[2], rest[1]).removesuffix("."))
    elif operation == "RELATIVE_PATH":
        call.give_unknown(rest[0])
    elif operation in _READING:
        call.give_unknown(rest[1])


def _glob(call: Call, output: str, words: list[str], *, recurse: bool) -> None:
    base = value_after(words, "RELATIVE")
    for keyword in ("RELATIVE", "LIST_DIRECTORIES"):
        if keyword in words:
            del words[words.index(keyword) : words.index(keyword) + 2]
    found: set[str] = set()
    call.run.entered.add(call.run.statement)
    for pattern in words:
        call.run.project.may_compile_more |= MARK in pattern or pattern.count("*") > MOST_WILDCARDS - 2
        if pattern not in _GLOB_OPTIONS and MARK not in pattern:
            folder, name = os.path.split(as_path(full_path(call, pattern)))
            found.update(call.run.tree.glob(os.path.join(folder, "**" if recurse else "", name)))
            if name == "*" and not recurse:
                found.update(map(os.path.dirname, call.run.tree.glob(os.path.join(folder, "*", "CMakeLists.txt"))))
    call.run.spend(len(found) + 100)
    paths = sorted(map(as_text, found))
    call.give(output, ";".join(relative(path, base) if base else path for path in paths))


def aux_source_directory(call: Call, words: list[str]) -> None:
    _glob(call, words[1], [f"{words[0]}/*.{suffix}" for suffix in ("c", "cc", "cpp", "cu")], recurse=False)


def _component(path: str, name: str) -> str:
    folder, file = posixpath.split(path)
    stem, dot, extension = file.partition(".")
    last_stem, last_extension = os.path.splitext(file)
    return {
        **dict.fromkeys(("DIRECTORY", "PATH", "PARENT_PATH"), folder),
        **dict.fromkeys(("NAME", "FILENAME"), file),
        **dict.fromkeys(("NAME_WE", "STEM"), stem),
        **dict.fromkeys(("EXT", "EXTENSION"), dot + extension),
        **dict.fromkeys(("NAME_WLE", "STEM LAST_ONLY"), last_stem),
        **dict.fromkeys(("LAST_EXT", "EXTENSION LAST_ONLY"), last_extension),
    }[name]


def get_filename_component(call: Call, words: list[str]) -> None:
    output, path, component, *rest = words
    if component in ("ABSOLUTE", "REALPATH"):
        call.give(output, full_path(call, path, value_after(rest, "BASE_DIR")))
    elif MARK in os.path.basename(path) or component == "PROGRAM":
        call.give_unknown(output)
    else:
        call.give(output, _component(path, component))


def cmake_path(call: Call, words: list[str]) -> None:
    operation, name, *rest = words
    output = value_after(rest, "OUTPUT_VARIABLE")
    inputs = [word for word in (rest[:-2] if output else rest) if word != "NORMALIZE"]
    for part, (path,), origins in call.run.each_form([(call.run.get_own(name, call.guard), call.guard)], call.guard):
        here = Call(call.run, part, origins + call.origins)
        if operation == "SET":
            here.give(name, posixpath.normpath(inputs[0]) if "NORMALIZE" in rest else inputs[0])
        elif operation == "APPEND":
            here.give(output or name, posixpath.join(path, *inputs))
        elif operation == "ABSOLUTE_PATH":
            here.give(output or name, full_path(here, path, value_after(rest, "BASE_DIRECTORY")))
        elif operation == "GET":
            here.give_unknown(rest[-1])
            if MARK not in path:
                here.give(rest[-1], _component(path, " ".join(rest[:-1])))
        else:
            here.give_unknown(output or (rest[-1] if operation.startswith(("IS_", "HAS_", "COMPARE")) else name))
