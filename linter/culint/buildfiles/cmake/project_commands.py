"""Commands that enter other files, find packages, or end the configuration."""

import os
import re
from functools import partial

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake import cuda_language
from culint.buildfiles.cmake.environment import FIND_CUDA_VERSIONS, TOOLKIT_VERSIONS
from culint.buildfiles.cmake.file_commands import full_path
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.paths import as_path, as_text
from culint.buildfiles.cmake.plain import Call, value_after
from culint.buildfiles.cmake.project import Directory, Properties
from culint.buildfiles.cmake.values import Argument, from_text, to_text
from culint.buildfiles.cmake.variables import UNSET
from culint.buildfiles.cmake.worlds import ALWAYS, Guard
from culint.buildfiles.nvcc_flags import read_flags, requested_images
from culint.buildfiles.runs import nvcc_answer
from culint.buildfiles.spellings import parse_listed
from culint.buildfiles.unknowns import ABOUT_ARCHS, unknown
from culint.cuda.toolkits import TOOLKITS, Version

_BINARY_DIR = unknown("BINARY_DIR")
# CMake's own modules and packages that have nothing to do with CUDA.
_STANDARD_MODULE = re.compile(r"Check\w+|CMake\w+|CTest|CPack|FetchContent|ExternalProject|GNUInstallDirs|GoogleTest")
_STANDARD_PACKAGE = re.compile(r"Python\w*|Threads|OpenMP|Git|PkgConfig|Doxygen|ZLIB|OpenGL")
_STANDARD_COMMAND = re.compile(r"check_\w+|cmake_(?!language)\w+|get_\w+|gtest_\w+|pkg_\w+|site_name")
_VERSION_RANGE = re.compile(r"(\d{1,4}(?:\.\d{1,4})*)(?:\.\.\.(<?)(\d{1,4}(?:\.\d{1,4})*))?")


def enter_directory(run: Interpreter, path: str, guard: Guard) -> None:
    """Run a CMakeLists.txt, or a script that stands alone, in a directory scope of its own."""
    project, folder = run.project, os.path.dirname(path)
    run.scripts.visited.add(path)
    if (script := run.scripts.load(path)) is None:
        project.incomplete = True
        return
    parent = project.directory if project.directories else None
    outer = run.scope
    guard = run.open_scope(guard)
    project.directory = Directory(folder, run.scope, parent.properties if parent else Properties())
    project.directories.append(project.directory)
    binary = f"{_BINARY_DIR}/{as_text(os.path.relpath(folder, project.directories[0].path))}"
    for prefix in ("CMAKE_CURRENT",) if parent else ("CMAKE_CURRENT", "CMAKE", "PROJECT"):
        run.set(f"{prefix}_SOURCE_DIR", from_text(as_text(folder)), guard)
        run.set(f"{prefix}_BINARY_DIR", from_text(binary), guard)
    run.run_file(script, guard)
    run.scope = outer
    project.directory = parent or project.directory


def add_subdirectory(call: Call, words: list[str]) -> None:
    folder = as_path(full_path(call, words[0]))
    path = os.path.join(folder, "CMakeLists.txt")
    if path not in call.run.tree.paths:
        call.run.project.incomplete = True
        call.run.ignored.note_out_of_sight()
    elif call.run.scripts.has_cuda(folder):
        enter_directory(call.run, path, call.guard)
    elif call.run.windows and not call.run.both(call.run.absolute(call.guard), call.run.windows):
        call.run.project.not_for_windows[folder] = call.run.statement.span


def include(call: Call, words: list[str]) -> None:
    run = call.run
    candidates = [full_path(call, words[0])]
    if not words[0].endswith(".cmake"):
        folders = run.get_own("CMAKE_MODULE_PATH", call.guard)
        candidates += [full_path(call, f"{words[0]}.cmake", folder) for folder, _, _ in folders]
    path = next((path for path in map(as_path, candidates) if path in run.tree.paths), None)
    script = run.scripts.load(path) if path else None
    if path and script:
        run.scripts.visited.add(path)
        policy = run.scope.variables.get(cuda_language.POLICY, UNSET)
        run.run_file(script, call.guard)
        if "NO_POLICY_SCOPE" not in words:
            run.scope.variables[cuda_language.POLICY] = policy
    elif not _STANDARD_MODULE.fullmatch(words[0]):
        run.project.incomplete |= "." in words[0]
        run.ignored.note_out_of_sight()


def project(call: Call, words: list[str]) -> None:
    run = call.run
    directory = run.project.directory
    is_top = directory is run.project.directories[0]
    directory.project = run.statement
    call.give("PROJECT_NAME", words[0])
    if is_top:
        call.give("CMAKE_PROJECT_NAME", words[0])
    call.give("PROJECT_IS_TOP_LEVEL", "ON" if is_top else "OFF")
    call.give("PROJECT_SOURCE_DIR", as_text(directory.path))
    call.give("PROJECT_VERSION", value_after(words, "VERSION") or "")
    run.set(f"{words[0]}_SOURCE_DIR", from_text(as_text(directory.path)), call.guard, run.cache)
    described = (value_after(words, key) for key in ("VERSION", "DESCRIPTION", "HOMEPAGE_URL"))
    cuda_language.enable_language(call, list(set(words[1:]).difference(described)))


def message(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    for text, exists, _ in arguments[0][0] if arguments else ():
        if text in ("FATAL_ERROR", "SEND_ERROR"):
            run.project.stop(run.both(guard, run.both(exists, arguments[0][1])))


def find_package(call: Call, words: list[str]) -> None:
    run, package = call.run, words[0]
    if package in ("CUDA", "Torch"):
        run.ignored.now_set(FIND_CUDA_VERSIONS)
        for name, value in FIND_CUDA_VERSIONS.items():
            run.set(name, value, call.guard)
    if package in ("CUDA", "CUDAToolkit"):
        # It replaces a default that the project has set.
        call.give(f"{package}_FOUND", "TRUE")
    if package == "Torch":
        cuda_language.find_torch(call)
    if package == "CUDAToolkit":
        run.ignored.now_set(TOOLKIT_VERSIONS)
    elif package != "CUDA" and not _STANDARD_PACKAGE.fullmatch(package):
        run.ignored.note_out_of_sight(may_compile=False)
    if package in ("CUDA", "CUDAToolkit") and words[1:] and (wanted := _VERSION_RANGE.fullmatch(words[1])):
        # Without REQUIRED an older toolkit is not found, which leaves CUDA out just the same.
        oldest = Version.parse(wanted[1])
        newest = oldest if "EXACT" in words and "." in wanted[1] else Version.parse(wanted[3]) if wanted[3] else None
        excluded = toolkit_sets.between(newest, newest) if wanted[2] and newest in TOOLKITS else 0
        run.require_toolkit(toolkit_sets.between(oldest, newest) & ~excluded, call.guard)


def declare_content(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    for name in (to_text(value).lower() for value, _ in arguments[:1]):
        run.set(f"{name}_SOURCE_DIR", from_text(unknown(f"{name}_SOURCE_DIR")), guard, run.cache)


def find_something(call: Call, words: list[str]) -> None:
    call.give(words[0], unknown(words[0]))


def run_something(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    """`execute_process` and its kin: only the build would know their results."""
    words = [to_text(value) for value, _ in arguments]
    outputs = [name for keyword, name in zip(words, words[1:], strict=False) if keyword.endswith("_VARIABLE")]  # noqa: RUF007
    for name in outputs + words[: {"try_compile": 1, "try_run": 2}.get(run.statement.name, 0)]:
        run.set_unknown(name, guard)
    asked = next((word for word in words if word.startswith("--list-gpu-")), None)
    if asked is None and any(word.endswith("nvcc") for word in words):
        asked = next((word for word in words if word in ("--version", "-V")), None)
    if asked and words.count("COMMAND") == 1 and (output := value_after(words, "OUTPUT_VARIABLE")):
        _give_answer_of_nvcc(run, output, asked, guard, is_stripped="OUTPUT_STRIP_TRAILING_WHITESPACE" in words)
    if "RESULT_VARIABLE" in words and words.count("COMMAND") == 1 and any("sm_" in word for word in words):
        for part, plain, _ in run.each_form(arguments, guard):
            _give_status_of_nvcc(run, plain, part)


def _give_status_of_nvcc(run: Interpreter, words: list[str], guard: Guard) -> None:
    """A build that tries a target on the compiler learns whether the toolkit has it."""
    status = value_after(words, "RESULT_VARIABLE")
    targets = {image.target for _, images in requested_images(read_flags(words)) for image in images or ()}
    if status and len(targets) == 1 and any(word.endswith("nvcc") for word in words):
        taking, origins = toolkit_sets.that_compile(targets.pop()), (run.statement.span,)
        run.set(status, (("0", taking, origins), ("1", ALWAYS & ~taking, origins)), guard)


def _give_answer_of_nvcc(run: Interpreter, name: str, flag: str, guard: Guard, *, is_stripped: bool) -> None:
    forms: dict[str, Guard] = {}
    for toolkit in TOOLKITS:
        if answer := nvcc_answer([flag], partial(Version, *toolkit)):
            text = answer.rstrip() if is_stripped else answer
            forms[text] = forms.get(text, 0) | toolkit_sets.between(toolkit, toolkit)
    if forms:
        run.set(name, tuple((text, toolkits, (run.statement.span,)) for text, toolkits in forms.items()), guard)


def unknown_command(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    """A command from a module that is not in sight may set any variable that it is given."""
    about_archs = ABOUT_ARCHS.search(run.statement.name)
    if not _STANDARD_COMMAND.fullmatch(run.statement.name):
        run.ignored.note_out_of_sight()
    for name in (to_text(value) for value, _ in arguments):
        run.project.may_compile_more |= ".cu" in name or run.statement.name == "cmake_language"
        if target := run.project.targets.get(name):
            if about_archs:
                run.project.assign(target.properties, "CUDA_ARCHITECTURES", run.fresh_unknown("ARCHS"), guard)
        elif name.isidentifier() and "_" in name and (about_archs or not run.get_own(name, guard)):
            run.set_unknown(name, guard, unknown(run.statement.name) if about_archs else "")
    given = run.cache.variables.get("CMAKE_CUDA_ARCHITECTURES", UNSET)[0]
    # What sets up the list is taken to keep one that whoever builds has spelled out.
    if about_archs and "init" in run.statement.name and not (given and all(parse_listed(item[0]) for item in given)):
        run.set_unknown("CMAKE_CUDA_ARCHITECTURES", guard)
