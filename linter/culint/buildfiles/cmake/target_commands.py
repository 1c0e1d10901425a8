"""Commands that create build targets and set properties."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby

from culint.buildfiles.cmake.interpreter import Handler, Interpreter
from culint.buildfiles.cmake.paths import anchored, as_text
from culint.buildfiles.cmake.plain import Call
from culint.buildfiles.cmake.project import Properties, Replacement
from culint.buildfiles.cmake.values import Argument, Value, from_text, to_text
from culint.buildfiles.cmake.worlds import NEVER, Guard
from culint.buildfiles.unknowns import MARK

_FLAG_PROPERTIES = ("COMPILE_FLAGS", "COMPILE_OPTIONS")
_PATH_PROPERTIES = ("SOURCES", "INCLUDE_DIRECTORIES")
_VISIBILITY = {"PRIVATE": ("",), "PUBLIC": ("", "INTERFACE_"), "INTERFACE": ("INTERFACE_",)}
_IGNORED = ("SYSTEM", "BEFORE", "AFTER")
RUNS_NVCC = re.compile(r"(?i)nvcc|CUDA_COMPILER")
_OF_A_NAMED_RELEASE = re.compile(rf"{MARK}[^/]*(?i:cuda_?\d+_nvcc|nvcc_?\d)")
_IS_NVCC = re.compile(rf"(.*/)?nvcc(\.exe)?|{MARK}[^/]*(?i:nvcc)(?![^/]*FLAGS)[^/]*")
_CUSTOM_KEYWORD = re.compile(
    "COMMAND|COMMENT|DEPENDS|MAIN_DEPENDENCY|IMPLICIT_DEPENDS|DEPFILE|BYPRODUCTS|OUTPUT|SOURCES|WORKING_DIRECTORY|VERBATIM"
    "|COMMAND_EXPAND_LISTS|&&"
)


def _named(run: Interpreter, arguments: list[Argument], guard: Guard) -> Iterator[tuple[str, Guard]]:
    for value, passed in arguments:
        for text, exists, _ in value:
            if inside := run.both(guard, run.both(passed, exists)):
                yield text, inside


def _anchored(run: Interpreter, value: Value) -> Value:
    """Paths relative to the current directory, made absolute."""
    folder = as_text(run.project.directory.path)
    return tuple([(t if t.startswith("$<") else anchored(folder, t), g, o) for t, g, o in value if t])


def add_target(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    project = run.project
    words = [to_text(value) for value, _ in arguments[1:3]]
    for name, inside in _named(run, arguments[:1], guard):
        if words[:1] == ["ALIAS"]:
            if words[-1] in project.targets:
                project.targets[name] = project.targets[words[-1]]
            continue
        target = project.declare(name, inside)
        initial = {
            "SOURCES": _anchored(
                run, tuple(item for item in run.flatten(arguments[1:]) if "." in item[0] or MARK in item[0])
            ),
            "COMPILE_OPTIONS": project.directory.properties.get("COMPILE_OPTIONS", ()),
            "CUDA_SEPARABLE_COMPILATION": run.get_own("CMAKE_CUDA_SEPARABLE_COMPILATION", inside),
        }
        if run.statement.name.startswith("cuda_"):
            # FindCUDA's own commands call nvcc with these flags, and know nothing of CMake's list.
            options = run.flatten(arguments[1:])
            given = next((at for at, item in enumerate(options) if item[0] == "OPTIONS"), len(options))
            initial.update(CUDA_ARCHITECTURES=(), NVCC_FLAGS=_flags_of_find_cuda(run, inside) + options[given:])
        else:
            initial.update(CUDA_ARCHITECTURES=run.get_own("CMAKE_CUDA_ARCHITECTURES", inside))
        for key, value in initial.items():
            project.assign(target.properties, key, value, inside)


def add_custom_command(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    """Each call of nvcc that names a target stands as a build target, which gets no flags but its own."""
    if not RUNS_NVCC.search(run.statement.source):
        return
    for is_keyword, items in groupby(run.flatten(arguments), lambda item: bool(_CUSTOM_KEYWORD.fullmatch(item[0]))):
        words = tuple(items)
        compilers = [] if is_keyword else [at for at, item in enumerate(words) if _IS_NVCC.fullmatch(item[0])]
        # Where the compiler is that of a second toolkit, its targets say nothing about the first.
        others = (words[at][1] for at in compilers if _OF_A_NAMED_RELEASE.search(words[at][0]))
        inside = run.without(guard, reduce(run.either, others, NEVER))
        words = words[compilers[0] + 1 :] if compilers else ()
        sources = _anchored(run, tuple(item for item in words if item[0].endswith(".cu")))
        flags = tuple(item for item in words if not item[0].endswith(".cu"))
        if inside and sources and any(re.search(r"\b(sm|compute)_", item[0]) for item in flags):
            # A loop may compile one source several times, for a target each time.
            target = run.project.declare(f" nvcc {run.statement.span} {[item[0] for item in words]}", inside)
            target.is_custom = True
            run.project.assign(target.properties, "SOURCES", sources, inside)
            run.project.assign(target.properties, "NVCC_FLAGS", flags, inside)


def _flags_of_find_cuda(run: Interpreter, guard: Guard) -> Value:
    common = run.get_own("CUDA_NVCC_FLAGS", guard)
    return common + run.by_configuration(lambda name: run.get_own(f"CUDA_NVCC_FLAGS_{name}", guard))


def adds_to_target(key: str) -> Handler:
    """`target_compile_options` and the like."""

    def handle(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
        for name, inside in _named(run, arguments[:1], guard):
            target = run.project.targets.get(name)
            groups: list[tuple[str, list[Argument]]] = [("PUBLIC", [])]
            for argument in arguments[1:] if target else ():
                word = argument[0][0][0] if argument[0] else ""
                if word in _VISIBILITY:
                    groups.append((word, []))
                elif word not in _IGNORED:
                    groups[-1][1].append(argument)
            for visibility, group in groups:
                if target and group:
                    value = _anchored(run, run.flatten(group)) if key in _PATH_PROPERTIES else run.flatten(group)
                    for prefix in _VISIBILITY[visibility]:
                        run.project.append(target.properties, prefix + key, value, inside)

    return handle


def adds_to_directory(key: str) -> Handler:
    """`add_compile_options` and the like."""

    def handle(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
        value = tuple(item for item in run.flatten(arguments) if item[0] not in _IGNORED)
        value = _anchored(run, value) if key in _PATH_PROPERTIES else value
        run.project.append(run.project.directory.properties, key, value, guard)

    return handle


def remove_definitions(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    properties = run.project.directory.properties
    for removed, inside in _named(run, arguments, guard):
        properties["COMPILE_FLAGS"] = tuple(
            (text, left, origins)
            for text, exists, origins in properties.get("COMPILE_FLAGS", ())
            if (left := run.without(exists, run.absolute(inside)) if text == removed else exists)
        )


def _holders(run: Interpreter, kind: str, names: list[Argument], guard: Guard) -> Iterator[tuple[Properties, Guard]]:
    project = run.project
    if kind in ("GLOBAL", "DIRECTORY"):
        yield project.global_properties if kind == "GLOBAL" else project.directory.properties, guard
    elif kind == "TARGET":
        for name, inside in _named(run, names, guard):
            if name in project.targets:
                yield project.targets[name].properties, inside
    elif kind == "SOURCE":
        words = [to_text(value[:1]) for value, _ in names]
        end = next((at for at, word in enumerate(words) if word in ("DIRECTORY", "TARGET_DIRECTORY")), len(words))
        folder = as_text(project.directory.path)
        owners = [project.targets[word].directory for word in words[end:] if word in project.targets]
        owners += [
            d for d in project.directories for word in words[end + 1 :] if anchored(folder, word) == as_text(d.path)
        ]
        for name, inside in _named(run, names[:end], guard):
            for directory in owners or [project.directory]:
                yield (
                    directory.sources.setdefault(anchored(folder, name), Properties()),
                    inside,
                )


def _replace(run: Interpreter, properties: Properties, key: str, value: Value, guard: Guard) -> None:
    project = run.project
    if key in _FLAG_PROPERTIES and (old := properties.get(key)) and (id(properties), key) not in project.read_back:
        span, in_helper = run.statement.span, run.scope.is_function
        project.replacements.append(Replacement(properties, key, old, value, run.absolute(guard), span, in_helper))
    project.assign(properties, key, value, guard)


def sets_properties(kind: str) -> Handler:
    """`set_target_properties` and `set_source_files_properties`."""

    def handle(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
        words = [to_text(value[:1]) for value, _ in arguments]
        at = words.index("PROPERTIES") if "PROPERTIES" in words else len(words)
        settings, rest = [], arguments[at + 1 :]
        while rest:
            run.spend(len(rest))
            key, rest = run.take_first(rest, guard)
            value, rest = run.take_first(rest, guard)
            settings += [(name, exists, value) for name, exists, _ in key]
        run.ignored.note_properties([name for name, exists, _ in settings if exists == guard])
        for properties, inside in _holders(run, kind, arguments[:at], guard):
            for name, exists, value in settings:
                _replace(run, properties, name, value, run.both(inside, exists))

    return handle


def set_property(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    words = [to_text(value[:1]) for value, _ in arguments]
    if "PROPERTY" not in words[:-1]:
        return
    at = words.index("PROPERTY")
    mode = words[at - 1] if words[at - 1] in ("APPEND", "APPEND_STRING") else ""
    key, value = words[at + 1], run.flatten(arguments[at + 2 :])
    for properties, inside in _holders(run, words[0], arguments[1 : at - bool(mode)], guard):
        if mode == "APPEND":
            run.project.append(properties, key, value, inside)
        elif mode:
            joined = run.join([run.narrow(properties.get(key, ()), inside), run.narrow(value, inside)], inside)
            run.project.assign(properties, key, joined, inside)
        else:
            _replace(run, properties, key, value, inside)


def get_property(call: Call, words: list[str]) -> None:
    at = words.index("PROPERTY")
    if words[at + 2 :]:
        call.give_unknown(words[0])
    else:
        _get(call, words[0], words[1], words[2:at], words[at + 1], ())


def get_target_property(call: Call, words: list[str]) -> None:
    _get(call, words[0], "TARGET", words[1:2], words[2], from_text(f"{words[0]}-NOTFOUND"))


def get_source_file_property(call: Call, words: list[str]) -> None:
    _get(call, words[0], "SOURCE", words[1:-1], words[-1], from_text("NOTFOUND"))


def _get(call: Call, output: str, kind: str, names: list[str], key: str, absent: Value) -> None:
    run, guard, _ = call
    call.give_unknown(output)
    for properties, inside in _holders(run, kind, [(from_text(name), guard) for name in names], guard):
        run.project.read_back.add((id(properties), key))
        if key in properties or kind == "GLOBAL" or key.removeprefix("INTERFACE_").startswith(("COMPILE_", "CUDA_")):
            run.set(output, run.narrow(properties.get(key, ()), inside) or absent, inside)
