"""What a command line means for the build, whether a shell script, a Makefile or Python runs it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from culint.buildfiles import toolkit_sets
from culint.buildfiles.compilations import by_nvcc
from culint.buildfiles.invocations import Given, Invocation, Role
from culint.buildfiles.nvcc_flags import split_words
from culint.buildfiles.runs import Run
from culint.buildfiles.spellings import names_arch_list
from culint.buildfiles.text import origins_of, text_of, traced
from culint.buildfiles.toolkit_names import toolkit_in
from culint.buildfiles.tree import COMPILED_SUFFIXES, Tree, absolute
from culint.buildfiles.unknowns import MARK, TooDynamicError
from culint.cuda.toolkits import TARGETS, Version
from culint.source.paths import is_within
from culint.source.spans import Span

# The environment variables that can bear on what is compiled, and for which GPUs.
_BEARS_ON_BUILD = re.compile(
    r"(?i)cuda|gpu|nvcc|arch|gencode|capab|compute|sms?\b|cmake|backend|device|force|build|_mode$|^(use|with|enable)_"
)
BUILD_TOOLS = re.compile(r"cmake3?|ccmake|g?make|pip[\d.]*|python[\d.]*|uv|poetry|cargo|maturin|cibuildwheel|nvcc")

PROJECT_FILES = ("CMakeLists.txt", "setup.py", "pyproject.toml", "Makefile", "Cargo.toml")
_NAMING_THE_TOOLKIT = ("CMAKE_CUDA_COMPILER", "CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR")
_DEFINITION = re.compile(r"(?:-D|(?:\S*=|-C)?(?:skbuild\.)?cmake\.define\.)(\w+)(?::[A-Za-z]+)?=(.*)", re.DOTALL)
_LACKS_A_PART = re.compile(r"\A[ ;]\S|\S[ ;]\Z")  # more spaces only align a table
_NESTED_ARGUMENTS = re.compile(r"(?:\S*=|-C)?(?:cmake\.args|--cmake[-_]args|--(?:build|global)-option)=(.*)", re.DOTALL)


class Command(NamedTuple):
    words: Sequence[str]
    # Absolute; it need not be in the project.
    folder: str
    environment: Mapping[str, str]
    site: Span | None = None
    toolkit: tuple[Version, Span] | None = None
    # False if it is one of several ways in which the script may go.
    is_certain: bool = True


@lru_cache(maxsize=4096)
def bears_on_build(name: str) -> bool:
    return bool(_BEARS_ON_BUILD.search(name))


def program_of(word: str) -> str:
    name = os.path.basename(word).removesuffix(".exe")
    if MARK in name:
        # An unset `$NVCC` or `sys.executable`: the variable's name is all that there is to go by.
        guess = re.search("nvcc|cmake|python|pip|make", name.lower())
        return guess[0] if guess else ""
    return name


def note_command(run: Run, command: Command, foreign: Sequence[str] = ()) -> bool:
    """Whether it builds anything. `foreign` are the folders into which other projects were fetched."""
    program, arguments = program_of(command.words[0]), command.words[1:]
    if program == "nvcc":
        return _note_nvcc(run, command)
    cache = list(_definitions(arguments))
    source = _source_folder(program, arguments)
    if source is None and not any(given.images() or given.name in _NAMING_THE_TOOLKIT for given in cache):
        return False
    folder = absolute(command.folder, source or ".")
    if any(folder.startswith(other[:-1]) if other.endswith("*") else is_within(folder, other) for other in foreign):
        return True
    folder, environment = project_at(run, folder), dict(command.environment)
    if program in ("make", "gmake"):
        environment |= {
            word.partition("=")[0]: traced(word.partition("=")[2], word) for word in arguments if "=" in word
        }
    elif not program.startswith("cmake"):
        cache[:0] = (*_forwarded(run.tree, folder, environment), *_definitions_in_environment(environment))
    known = set(run.started)
    start(run, command._replace(folder=folder, environment=environment), cache)
    run.builds += 1
    run.repeats = run.repeats + 1 if known.issuperset(run.started) else 0
    if run.repeats > run.most_repeats:
        raise TooDynamicError("it builds again and again in the same way")
    return True


def start(run: Run, command: Command, cache: Sequence[Given] = ()) -> None:
    """Note a run of the build in the command's folder, if it says anything of targets or toolkits."""
    environment = tuple(
        Given(name, str(value), origins_of(value))
        for name, value in sorted(command.environment.items())
        if bears_on_build(name) and MARK not in value
    )
    cache = [*_never_set(run, command.folder, environment), *cache]
    known = tuple({given.name: given for given in cache if MARK not in given.value}.values())
    found = Invocation(command.folder, environment, known)
    targets = {image.target for given in found.lists() for image in given.images()}
    has_flags = any(re.search(r"\b(sm|compute)_\d\d", given.value) for given in (*environment, *known))
    version, origin = command.toolkit or (None, None)
    toolkits = toolkit_sets.between(version, version)
    if origin:
        run.started.append(Invocation(command.folder, toolkits=toolkits, toolkit_origin=origin, role=Role.TESTS))
    if not targets and not has_flags:
        if environment and command.words:
            run.switched.append(Invocation(command.folder, environment, (), toolkits, origin))
        return
    if not command.is_certain and any(_LACKS_A_PART.search(given.value) for given in found.lists()):
        # Its first part is added on a path that was not taken together with this one.
        return
    able = toolkits & run.collector.in_range(command.folder + os.sep)
    for target in targets.intersection(TARGETS):
        able &= toolkit_sets.that_compile(target)
    if origin and not able and not command.is_certain:
        # Which of several lists goes with this toolkit is not known, but it is not this one.
        return
    # A list whose toolkit is not stated is used with those that can compile it.
    toolkits = able if able and not origin else toolkits
    role = Role.TESTS if len({target.plain for target in targets}) == 1 else Role.SHIPS
    run.started.append(Invocation(command.folder, environment, known, toolkits, origin, role))


def _never_set(run: Run, folder: str, environment: Sequence[Given]) -> list[Given]:
    """The lists that CMake uses but takes from nowhere. A submodule that is absent reads them from the environment."""
    path, lists = os.path.join(folder, "CMakeLists.txt"), [given for given in environment if given.images()]
    text = text_of(path, run.tree) if lists and path in run.tree.paths else ""
    used = (given for given in lists if f"${{{given.name}}}" in text)
    return [given for given in used if not re.search(rf"(ENV\{{|(?i:set)\(\s*){re.escape(given.name)}\b", text)]


def project_at(run: Run, folder: str) -> str:
    """The project that a folder stands for: itself, a copy of it in a container, or else the script's own."""
    tree = run.tree
    parts = folder.split(os.sep)
    is_real = MARK not in folder and is_within(folder, tree.root)
    # A copy lies in some folder of its own, so `/app` is not the project's `app`.
    for candidate in [folder] if is_real else (os.path.join(tree.root, *parts[at:]) for at in range(2, len(parts))):
        if any(os.path.join(candidate, name) in tree.paths for name in PROJECT_FILES):
            return candidate
    return run.folder


def nearest_project(path: str, tree: Tree) -> str:
    folder = os.path.dirname(path)
    while len(folder) > len(tree.root) and not any(os.path.join(folder, name) in tree.paths for name in PROJECT_FILES):
        folder = os.path.dirname(folder)
    return folder


def _source_folder(program: str, arguments: Sequence[str]) -> str | None:
    """What a command builds, or None if it is no build."""
    if program.startswith("python") and "-m" in arguments[:-1]:
        at = arguments.index("-m")
        program, arguments = arguments[at + 1], arguments[at + 2 :]
    operands = [word for word in arguments if not word.startswith("-") and "=" not in word]
    if program in ("cmake", "cmake3", "ccmake"):
        if not arguments or arguments[0] in ("--build", "--install", "--version", "-E", "-P"):
            return None
        paths = [word for before, word in zip(["", *arguments], arguments, strict=False) if before not in ("-B", "-G")]
        return _option(arguments, "-S") or next((word for word in paths if word in operands and _is_path(word)), ".")
    if program in ("make", "gmake"):
        return _option(arguments, "-C") or (_option(arguments, "--directory") or ".").removeprefix("=")
    if program.startswith("python"):
        return os.path.dirname(operands[0]) or "." if operands and operands[0].endswith("setup.py") else None
    if program.startswith("pip") or (program == "uv" and operands[:1] == ["pip"]):
        skipped = ("-r", "-c", "-w", "-f", "-i", "--wheel-dir", "--index-url", "--extra-index-url", "--find-links")
        named = [word for before, word in zip(["", *arguments], arguments, strict=False) if before not in skipped]
        local = (word for word in named if word in operands and _is_path(word) and not re.search(r"://|\.whl", word))
        # An unknown word beside the names of packages is one of them, or an option.
        is_alone = len([word for word in named if word in operands and word not in ("pip", "install", "wheel")]) == 1
        paths = [word for word in local if word[0] != MARK or "/" in word or is_alone]
        return paths[0].partition("[")[0] if paths and {"install", "wheel"}.intersection(operands) else None
    if program in ("build", "cibuildwheel"):
        return "."
    builds = {"build", "sync", "install", "develop", "test"}.intersection(operands[:1])
    return "." if program in ("uv", "poetry", "cargo", "maturin") and builds else None


def _is_path(word: str) -> bool:
    return word.startswith((".", MARK)) or "/" in word or os.sep in word


def _option(arguments: Sequence[str], name: str) -> str | None:
    for word, following in zip(arguments, [*arguments[1:], None], strict=False):
        if word.startswith(name):
            return word[len(name) :] or following
    return None


def _definitions(arguments: Sequence[str]) -> Iterator[Given]:
    """The cache entries in the arguments of CMake, or of a tool that passes them on."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before.startswith("--") and word.lstrip().startswith("-") and " -D" in word:
            yield from definitions_in(word)  # a wrapper takes all of CMake's arguments as one
        elif match := _DEFINITION.fullmatch(f"-D{word}" if before == "-D" else word):
            yield Given(match[1], match[2].strip("\"'").replace("\\;", ";"), origins_of(word))
        elif match := _NESTED_ARGUMENTS.fullmatch(word):
            yield from definitions_in(traced(match[1], word))


def definitions_in(text: str) -> Iterator[Given]:
    """Of arguments that are separated by spaces or, as scikit-build-core has them, by semicolons."""
    return _definitions(traced(split_words(re.sub(r";(?=-D)", " ", text)), text))


def _definitions_in_environment(environment: Mapping[str, str]) -> Iterator[Given]:
    for name, value in environment.items():
        if name == "SKBUILD_CMAKE_DEFINE":
            yield from definitions_in(traced(re.sub(r"(^|;)(?=\w+=)", " -D", value), value))
        elif re.search("CMAKE|SKBUILD", name) and "-D" in value:
            yield from definitions_in(value)


def _forwarded(tree: Tree, folder: str, environment: Mapping[str, str]) -> Iterator[Given]:
    """The cache entries that scikit-build-core takes from variables, as `NAME = {env = "VARIABLE"}` tells it to."""
    path = os.path.join(folder, "pyproject.toml")
    if path in tree.paths and any(names_arch_list(name) for name in environment):
        for name, variable in _taken_from_variables(text_of(path, tree)):
            if variable in environment:
                yield Given(name, str(environment[variable]), origins_of(environment[variable]))


@lru_cache(maxsize=8)
def _taken_from_variables(pyproject: str) -> list[tuple[str, str]]:
    import tomllib

    try:
        table = tomllib.loads(pyproject)["tool"]["scikit-build"]["cmake"]["define"]
        return [
            (name, str(value["env"])) for name, value in table.items() if isinstance(value, dict) and "env" in value
        ]
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return []


def states_list(name: str, value: str) -> bool:
    return bool(
        (names_arch_list(name) and Given(name, value).images())
        or any(given.images() for given in _definitions_in_environment({name: value}))
    )


def _note_nvcc(run: Run, command: Command) -> bool:
    words = command.words[1:]
    named = [word for word in words if word.endswith(COMPILED_SUFFIXES) and not word.startswith("-")]
    as_cuda = re.search(r"(^| )(-x|--x)[ =]?cu\b", " ".join(words))
    sources = [
        path
        for word in named
        if as_cuda or word.endswith(".cu")
        # A script does not say from which folder it is meant to be run.
        for path in run.tree.glob(absolute(command.folder, word)) or run.tree.glob(absolute(run.folder, word))
    ]
    if sources:
        outputs = {at + 1 for at, word in enumerate(words) if word == "-o"}
        flags = [word for at, word in enumerate(words) if at in outputs or word not in named]
        version = toolkit_in(command.words[0])
        found = by_nvcc(run, command.site, sources, flags, command.folder)
        run.compilations.append(found._replace(toolkits=toolkit_sets.between(version, version)))
    return bool(sources)
