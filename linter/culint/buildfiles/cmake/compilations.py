"""Works out, from targets and properties, the command line of each source in each world."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.generator_expressions import resolved
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project import BuildTarget, Directory, Properties
from culint.buildfiles.cmake.values import Item, Value
from culint.buildfiles.cmake.variables import UNSET
from culint.buildfiles.cmake.worlds import NEVER, Guard
from culint.buildfiles.nvcc_flags import split_words
from culint.buildfiles.tree import COMPILED_SUFFIXES
from culint.buildfiles.unknowns import MARK

_NO_PROPERTIES = Properties()
_FLAG_KEYS = ("COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES", "COMPILE_FLAGS", "COMPILE_OPTIONS")


class Compilation(NamedTuple):
    """Sources of one target that are compiled alike."""

    directory: Directory
    sources: list[Item]
    guard: Guard
    is_cuda: bool
    # The flags of the whole target, and those of these sources alone.
    shared: Value
    own: Value
    architectures: Value
    separable: bool


def words_of(key: str, value: Value, language: str) -> Value:
    """A property as words of a command line."""
    items = [item for item in resolved(value, language) if item[0]]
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


class Compilations:
    def __init__(self, run: Interpreter) -> None:
        self._run = run
        self._usage: dict[tuple[BuildTarget, str], Value] = {}
        self._words: dict[tuple[str, Value, str], Value] = {}

    def of_target(self, target: BuildTarget) -> Iterator[Compilation]:
        run, properties = self._run, target.properties
        guards: dict[str, Item] = {}
        for path, exists, origins in resolved(properties.get("SOURCES", ()), "CUDA"):
            if path.endswith(COMPILED_SUFFIXES) or "LANGUAGE" in target.directory.sources.get(path, ()):
                guards[path] = (path, run.either(exists, guards[path][1] if path in guards else NEVER), origins)
        groups: dict[tuple[Guard, bool, tuple[Value, ...]], list[Item]] = {}
        for source in guards.values():
            own = target.directory.sources.get(source[0], _NO_PROPERTIES)
            languages = {item[0] for item in own.get("LANGUAGE", ())}
            is_cuda = "CUDA" in languages if languages else source[0].endswith(".cu")
            key = (run.both(source[1], target.guard), is_cuda, tuple([own.get(name, ()) for name in _FLAG_KEYS]))
            groups.setdefault(key, []).append(source)
        if not groups and properties.get("SOURCES") == () and not properties.get("INTERFACE_INCLUDE_DIRECTORIES"):
            # Its sources are generated or out of sight, but its list can still be checked.
            groups[target.guard, True, ()] = []
        separable = any(
            not is_false(t) and MARK not in t for t, _, _ in properties.get("CUDA_SEPARABLE_COMPILATION", ())
        )
        shared: dict[bool, Value] = {}
        for (guard, is_cuda, values), sources in groups.items():
            language = "CUDA" if is_cuda else "CXX"
            if is_cuda not in shared:
                shared[is_cuda] = self._shared_flags(target, language)
            flags = self._flags(dict(zip(_FLAG_KEYS, values, strict=False)), language)
            listed = properties.get("CUDA_ARCHITECTURES", ())
            yield Compilation(target.directory, sources, guard, is_cuda, shared[is_cuda], flags, listed, separable)

    def of_directory(self, directory: Directory) -> Compilation:
        """What a CUDA source would get if it were added at the directory's end."""
        flags = self._directory_flags(directory, "CUDA")
        flags += self._as_words("COMPILE_OPTIONS", directory.properties.get("COMPILE_OPTIONS", ()), "CUDA")
        flags += self._as_words("", self._variable(directory, "CUDA_NVCC_FLAGS"), "CUDA")
        listed = self._variable(directory, "CMAKE_CUDA_ARCHITECTURES")
        return Compilation(directory, [], directory.scope.context, True, flags, (), listed, False)

    def _variable(self, directory: Directory, name: str) -> Value:
        value, defined = directory.scope.variables.get(name, UNSET)
        return self._run.choose(defined, value, self._run.cache.variables.get(name, UNSET)[0])

    def _as_words(self, key: str, value: Value, language: str) -> Value:
        if not value:
            return ()
        words = self._words.get((key, value, language))
        if words is None:
            words = self._words[key, value, language] = words_of(key, value, language)
        return words

    def _flags(
        self, properties: Mapping[str, Value], language: str, keys: tuple[str, ...] = _FLAG_KEYS, prefix: str = ""
    ) -> Value:
        words: Value = ()
        for key in keys:
            words += self._as_words(key, properties.get(prefix + key, ()), language)
        return words

    def _directory_flags(self, directory: Directory, language: str) -> Value:
        variable = self._as_words("", self._variable(directory, f"CMAKE_{language}_FLAGS"), language)
        return variable + self._flags(directory.properties, language, _FLAG_KEYS[:-1])

    def _shared_flags(self, target: BuildTarget, language: str) -> Value:
        own = self._flags(
            target.properties, language, (*_FLAG_KEYS, "NVCC_FLAGS") if language == "CUDA" else _FLAG_KEYS
        )
        return self._directory_flags(target.directory, language) + own + self._linked(target, "", language)

    def _linked(self, target: BuildTarget, prefix: str, language: str) -> Value:
        """The usage requirements of the libraries that a target links, directly or not."""
        run = self._run
        words: list[Item] = []
        for name, exists, _ in resolved(target.properties.get(f"{prefix}LINK_LIBRARIES", ()), language):
            if library := run.project.targets.get(name):
                if (library, language) not in self._usage:
                    self._usage[library, language] = ()
                    own = self._flags(library.properties, language, prefix="INTERFACE_")
                    self._usage[library, language] = own + self._linked(library, "INTERFACE_", language)
                words += run.only(self._usage[library, language], exists)
        run.spend(len(words) >> 2)
        return tuple(dict.fromkeys(words)) if prefix else tuple(words)
