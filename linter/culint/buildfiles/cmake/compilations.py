"""Works out, from targets and properties, the command line of each source in each world."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.generator_expressions import Setup, resolved
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.paths import anchored, as_text
from culint.buildfiles.cmake.project import BuildTarget, Directory, Properties
from culint.buildfiles.cmake.values import Item, Value, from_text
from culint.buildfiles.cmake.variables import UNSET
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.nvcc_flags import split_words
from culint.buildfiles.tree import COMPILED_SUFFIXES
from culint.buildfiles.unknowns import MARK

_NO_PROPERTIES = Properties()
_NEVER_CUDA = (".h", ".hpp", ".cuh", ".c", ".cc", ".cpp", ".o", ".rc", ".def")
_FLAG_KEYS = ("COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES", "COMPILE_FLAGS", "COMPILE_OPTIONS")


class Compilation(NamedTuple):
    """Sources of one target that are compiled alike."""

    directory: Directory
    target: BuildTarget | None
    sources: list[Item]
    guard: Guard
    is_cuda: bool
    # The flags of the whole target, and those of these sources alone.
    shared: Value
    own: Value
    architectures: Value
    separable: bool
    # Whether a generator expression leaves the sources out on Windows.
    only_elsewhere: bool = False


def words_of(key: str, value: Value, language: str, configuration: str = "RELEASE") -> Value:
    """A property as words of a command line."""
    items = [item for item in resolved(value, Setup(language, configuration)) if item[0]]
    if key == "COMPILE_DEFINITIONS":
        return tuple([("-D" + text.removeprefix("-D"), guard, origins) for text, guard, origins in items])
    if key == "INCLUDE_DIRECTORIES":
        return tuple([("-I" + text, guard, origins) for text, guard, origins in items])
    words: list[Item] = []
    for item in items:
        text, guard, origins = item
        if " " in text and not (key == "COMPILE_OPTIONS" and text.startswith(("-D", "-I"))):
            words += [(word, guard, origins) for word in split_words(text.removeprefix("SHELL:"))]
        else:
            words.append(item)
    return tuple(words)


def _is_on(properties: Properties, name: str) -> bool:
    return any(not is_false(text) and MARK not in text for text, _, _ in properties.get(name, ()))


class Compilations:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self._usage: dict[tuple[BuildTarget, str], Value] = {}
        self._words: dict[tuple[str, Value, str], Value] = {}

    def of_target(self, target: BuildTarget) -> Iterator[Compilation]:
        run, properties = self._run, target.properties
        guards: dict[str, Item] = {}
        folder, listed = as_text(target.directory.path), properties.get("SOURCES", ())
        on_windows = {item[0] for item in resolved(listed, Setup("CUDA", on_windows=True))}
        elsewhere = set()
        for text, exists, origins in resolved(listed, Setup("CUDA")):
            path = anchored(folder, text) if text and not text.startswith("/") else text
            run.project.may_compile_more |= MARK in path and not path.endswith(_NEVER_CUDA)
            if text not in on_windows:
                elsewhere.add(path)
            if path.endswith(COMPILED_SUFFIXES) or "LANGUAGE" in target.directory.sources.get(path, ()):
                guards[path] = (path, run.either(exists, guards[path][1] if path in guards else NEVER), origins)
        groups: dict[tuple[Guard, bool, tuple[Value, ...], bool], list[Item]] = {}
        for source in guards.values():
            own = target.directory.sources.get(source[0], _NO_PROPERTIES)
            languages = {item[0] for item in own.get("LANGUAGE", ())}
            is_cuda = "CUDA" in languages if languages else source[0].endswith(".cu")
            values = tuple([own.get(name, ()) for name in _FLAG_KEYS])
            key = (run.both(source[1], target.guard), is_cuda, values, source[0] in elsewhere)
            groups.setdefault(key, []).append(source)
        if not groups and properties.get("SOURCES") == () and not properties.get("INTERFACE_INCLUDE_DIRECTORIES"):
            # Its sources are generated or out of sight, but its list can still be checked.
            groups[target.guard, True, (), False] = []
        separable = _is_on(properties, "CUDA_SEPARABLE_COMPILATION")
        archs = tuple(item for item in resolved(properties.get("CUDA_ARCHITECTURES", ()), Setup("CUDA")) if item[0])
        shared: dict[bool, Value] = {}
        for (guard, is_cuda, values, left_out), sources in groups.items():
            language = "CUDA" if is_cuda else "CXX"
            if is_cuda not in shared:
                shared[is_cuda] = self._shared_flags(target, language)
            flags = self._flags(dict(zip(_FLAG_KEYS, values, strict=False)), language)
            if is_cuda and any(_is_on(properties, f"CUDA_{kind}_COMPILATION") for kind in ("PTX", "CUBIN", "OPTIX")):
                flags += from_text("-ptx")
            yield Compilation(
                target.directory, target, sources, guard, is_cuda, shared[is_cuda], flags, archs, separable, left_out
            )

    def of_directory(self, directory: Directory, language: str = "CUDA") -> Compilation:
        """What a source would get if it were added at the directory's end."""
        flags = self._directory_flags(directory, language)
        flags += self._as_words("COMPILE_OPTIONS", directory.properties.get("COMPILE_OPTIONS", ()), language)
        flags += self._as_words("", self._variable(directory, "CUDA_NVCC_FLAGS"), language)
        listed = self._variable(directory, "CMAKE_CUDA_ARCHITECTURES")
        return Compilation(directory, None, [], directory.scope.context, language == "CUDA", flags, (), listed, False)

    def _variable(self, directory: Directory, name: str) -> Value:
        value, defined = directory.scope.variables.get(name, UNSET)
        return self._run.choose(defined, value, self._run.cache.variables.get(name, UNSET)[0])

    def _as_words(self, key: str, value: Value, language: str) -> Value:
        if not value:
            return ()
        words = self._words.get((key, value, language))
        if words is None:
            whole = self._with_whole_expressions(value)
            if any("$<CONFIG" in item[0] for item in value):
                words = self._run.by_configuration(lambda name: words_of(key, whole, language, name))
            else:
                words = words_of(key, whole, language)
            self._words[key, value, language] = words
        return words

    def _with_whole_expressions(self, value: Value) -> Value:
        """An expression for targets that spans items is written out once for each form that options give it."""
        spanning = [at for at, item in enumerate(value) if item[0].count("$<") != item[0].count(">")]
        inside = value[spanning[0] : spanning[-1] + 1] if spanning else ()
        if len({item[1] for item in inside}) < 2 or not any("arch=" in item[0] for item in inside):
            return value
        forms = [item for part, items in self._run.variants(inside, ALWAYS) for item in self._run.only(items, part)]
        return (*value[: spanning[0]], *forms, *value[spanning[-1] + 1 :])

    def _flags(
        self, properties: Mapping[str, Value], language: str, keys: tuple[str, ...] = _FLAG_KEYS, prefix: str = ""
    ) -> Value:
        words: Value = ()
        for key in keys:
            words += self._as_words(key, properties.get(prefix + key, ()), language)
        return words

    def _directory_flags(self, directory: Directory, language: str) -> Value:
        variable = self._as_words("", self._variable(directory, f"CMAKE_{language}_FLAGS"), language)
        variable += self._run.by_configuration(
            lambda name: self._as_words("", self._variable(directory, f"CMAKE_{language}_FLAGS_{name}"), language)
        )
        return variable + self._flags(directory.properties, language, _FLAG_KEYS[:-1])

    def _shared_flags(self, target: BuildTarget, language: str) -> Value:
        own = self._flags(
            target.properties, language, (*_FLAG_KEYS, "NVCC_FLAGS") if language == "CUDA" else _FLAG_KEYS
        )
        if target.is_custom:
            return own
        return self._directory_flags(target.directory, language) + own + self._linked(target, "", language)

    def _linked(self, target: BuildTarget, prefix: str, language: str) -> Value:
        """The usage requirements of the libraries that a target links, directly or not."""
        run = self._run
        words: list[Item] = []
        for name, exists, _ in resolved(target.properties.get(f"{prefix}LINK_LIBRARIES", ()), Setup(language)):
            if library := run.project.targets.get(name):
                if (library, language) not in self._usage:
                    self._usage[library, language] = ()
                    own = self._flags(library.properties, language, prefix="INTERFACE_")
                    self._usage[library, language] = own + self._linked(library, "INTERFACE_", language)
                words += run.only(self._usage[library, language], exists)
        run.spend(len(words) >> 2)
        return tuple(dict.fromkeys(words)) if prefix else tuple(words)
