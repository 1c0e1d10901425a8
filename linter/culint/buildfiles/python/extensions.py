"""What setuptools and PyTorch do with the extensions that a script declares."""

import ast
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from culint.buildfiles.bearing import shows_only_posix
from culint.buildfiles.build_commands import Command, note_command, start
from culint.buildfiles.compilations import Compilation, by_host_compiler, by_nvcc
from culint.buildfiles.python.machine import Assumptions, Machine
from culint.buildfiles.python.torch_lists import LIST_NAME, TorchLists
from culint.buildfiles.python.values import (
    MISUSE,
    UNKNOWN,
    Class,
    Context,
    Function,
    Instance,
    Maybe,
    RaisedError,
    Unknown,
    as_word,
    is_known,
    present,
)
from culint.buildfiles.runs import Run
from culint.buildfiles.tree import COMPILED_SUFFIXES, absolute
from culint.buildfiles.unknowns import MARK
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.paths import is_within
from culint.source.spans import Span

# PyTorch adds these to every nvcc command line.
_TORCH_FLAGS = [
    f"-D__CUDA_NO_{name}__"
    for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
]
_EXTENSION = Class("Extension", [Unknown("setuptools.extension")])
_LOAD_PARAMETERS = ("name", "sources", "extra_cflags", "extra_cuda_cflags")
_CHANGES_TARGETS = re.compile(r"gencode|arch=|ARCH_LIST")
_BUILDS = re.compile(r"(?i)cmake|nvcc|make\b|gencode|ARCH_LIST")


class _Declared(NamedTuple):
    site: Span | None
    extension: Instance
    is_torch: bool
    context: Context


class Builder(Machine):
    def __init__(self, run: Run, files: PythonFiles, file: PythonFile, assumptions: Assumptions, lists: TorchLists):
        super().__init__(run, files, file, assumptions)
        self._lists = lists
        self._declared: list[_Declared] = []
        self._added_flags: list[Any] = []
        # A function that may change targets while building, in a way that could not be followed.
        self.unseen: Function | None = None

    def call_outside(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        last = name.removesuffix(".__init__").rpartition(".")[2]
        if last in ("CUDAExtension", "CppExtension", "Extension", "Pybind11Extension"):
            made = arguments.pop(0) if name.endswith("__init__") else Instance(_EXTENSION)
            given = dict(zip(("name", "sources"), arguments, strict=False)) | keywords
            made.attributes |= {key: [] for key in ("extra_compile_args", "include_dirs", "define_macros")} | given
            self._declared.append(_Declared(self.site, made, last in ("CUDAExtension", "CppExtension"), self.context))
            return made
        if name.endswith("cpp_extension.load"):
            given = dict(zip(_LOAD_PARAMETERS, arguments, strict=False)) | keywords
            flags = {"cxx": given.get("extra_cflags") or [], "nvcc": given.get("extra_cuda_cflags") or []}
            given |= {"extra_compile_args": given.get("", flags), "include_dirs": given.get("extra_include_paths")}
            self._compile(_Declared(self.site, Instance(_EXTENSION, given), True, self.context))
            return UNKNOWN
        if last == "setup" and "." in name:
            self._setup(keywords)
            return UNKNOWN
        return super().call_outside(name, arguments, keywords)

    def begin(self, run: Run, file: PythonFile) -> None:
        """Start another run with the modules that earlier ones have loaded."""
        self.run, self.file, self._declared = run, file, []
        self.environment.reset(run, file.path)

    def finish(self) -> None:
        """Build the extensions, as they are now: a script may change one after declaring it."""
        declared, self._declared = self._declared, []
        for each in declared:
            self.context = each.context
            self._compile(each)
        self.context = frozenset()

    def note_environment(self) -> None:
        """A script that compiles nothing in sight may still set the list for what does."""
        exported = {name: value for name, value in dict.items(self.environment) if is_known([name, value])}
        if not self.run.invocation and all(isinstance(text, str) for pair in exported.items() for text in pair):
            start(self.run, Command((), self.run.folder, exported))

    def _setup(self, keywords: dict[str, Any]) -> None:
        if "cmake_args" in keywords:
            words = ["cmake", *(as_word(present(word)) for word in self.items(keywords["cmake_args"]))]
            note_command(
                self.run, Command(words, absolute(self.run.folder, as_word(keywords.get("cmake_source_dir", "."))), {})
            )
        classifiers = [text for text in self.items(keywords.get("classifiers", [])) if isinstance(text, str)]
        if shows_only_posix(classifiers):
            self.run.collector.not_for_windows.setdefault(self.run.folder, self.site)
        commands = keywords.get("cmdclass")
        extensions = [present(each) for each in self.items(keywords.get("ext_modules") or [])]
        for name, command in commands.items() if isinstance(commands, dict) else ():
            if isinstance(command, Class) and re.match("build|develop|install|cmake", str(name)):
                self._run_command(command, extensions)

    def _run_command(self, command: Class, extensions: list[Any]) -> None:
        """What setuptools would call. Its own methods, between these, are not followed."""
        own = (each for each in command.lineage if isinstance(each, Class))
        methods = [value for each in own for value in each.attributes.values() if isinstance(value, Function)]
        instance = Instance(command, {"extensions": extensions, "inplace": False})
        calls: list[tuple[str, list[Any]]] = [
            (name, []) for name in ("initialize_options", "finalize_options", "run", "build_extensions")
        ]
        calls += [("build_extension", [extension]) for extension in extensions]
        if any(_BUILDS.search(method.file.text) for method in methods):
            before = set(self.called)
            for name, arguments in calls:
                with suppress(RaisedError, *MISUSE):
                    method = self.attribute(instance, name)
                    if getattr(getattr(method, "callee", None), "node", None) not in before or arguments:
                        self.apply(method, list(arguments), {})
                    before.update(self.called)
        self._added_flags = self._added_flags or self._global_flags(methods)
        for method in methods:
            for node in ast.walk(method.node):
                is_unseen = isinstance(node, ast.FunctionDef) and node not in self.called
                if is_unseen and _CHANGES_TARGETS.search(method.file.source(node)):  # type: ignore[arg-type]
                    self.unseen = method

    def _global_flags(self, functions: list[Function]) -> list[Any]:
        """A plain extension's compiler is patched in ways that cannot be followed. Does the patch name target flags?"""
        found: dict[int, list[Any]] = {}
        functions = list(functions)
        for function in functions:
            names = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
            for value in map(function.closure[-1].get, sorted(names)):
                if isinstance(value, Function) and value not in functions:
                    functions.append(value)
                elif isinstance(value, list) and any(re.search("arch=|sm_", as_word(present(item))) for item in value):
                    found[id(value)] = value
        return next(iter(found.values())) if len(found) == 1 else []

    def _compile(self, declared: _Declared) -> None:
        given, folder = declared.extension.attributes, self.run.folder
        named = given.get("sources", UNKNOWN)
        named = [present(source) for source in ([named] if isinstance(named, str) else self.items(named))]
        sources = [self._find(source) for source in named if isinstance(source, str) and MARK not in source]
        extra = given.get("") or given.get("extra_compile_args") or []
        nvcc, cxx = (
            (extra.get("nvcc", []), extra.get("cxx", extra.get("gcc", [])))
            if isinstance(extra, dict)
            else (extra, extra)
        )
        common = self._common_flags(given)
        cuda = [path for path in sources if path.endswith(".cu")]
        host = [path for path in sources if path.endswith(COMPILED_SUFFIXES) and not path.endswith(".cu")]
        if host and (declared.is_torch or cuda):
            flags = [flag for flag in self.items(cxx) if isinstance(flag, str)]
            self.run.compilations.append(by_host_compiler(declared.site, host, common + flags, folder))
        has_unnamed = not is_known(named) or not named
        if not cuda and not (
            has_unnamed and (declared.is_torch or isinstance(extra, dict)) and (nvcc or declared.is_torch)
        ):
            return
        items = [*common, *_TORCH_FLAGS * declared.is_torch, *self.items(nvcc)]
        if not declared.is_torch and not any("arch" in as_word(present(item)) for item in items[len(common) :]):
            items += self.items(self._added_flags)
        words = [as_word(present(item)) for item in items]
        doubtful = {at for at, item in enumerate(items) if isinstance(item, Maybe)}
        found = by_nvcc(self.run, declared.site, cuda, words, folder, doubtful)
        if self.asked_for_gpu and any(request.image is None for request in found.requests):
            found = found.because("it is compiled for the GPUs of the machine that builds")
        if declared.is_torch:
            own = [(word, at not in doubtful) for at, word in enumerate(words)][len(common) :]
            listed = dict.get(self.environment, LIST_NAME) or self.run.getenv(LIST_NAME)
            found = self._lists.apply(found, own, listed, is_read=LIST_NAME in self.environment.read_after_setting)
        if declared.is_torch and self.ninja_writer is not None:
            self._write_ninja(found, words, doubtful)
        elif self.unseen:
            self.run.compilations.append(self._changed_by(self.unseen, found))
        else:
            self.run.compilations.append(found)

    def _common_flags(self, given: dict[str, Any]) -> list[str]:
        folders = [present(item) for item in self.items(given.get("include_dirs") or [])]
        flags = [f"-I{self._find(folder)}" for folder in folders if isinstance(folder, str) and MARK not in folder]
        for macro in self.items(given.get("define_macros") or []):
            if type(macro) is tuple and len(macro) == 2 and is_known(macro):
                flags.append(f"-D{macro[0]}" if macro[1] is None else f"-D{macro[0]}={macro[1]}")
        return flags

    def _find(self, path: str) -> str:
        """A module that is not a setup script does not say which folder it is run from."""
        tree, first = self.run.tree, absolute(self.run.folder, path)
        folder = os.path.dirname(self.file.path)
        while not tree.exists(first) and is_within(folder, tree.root) and folder != os.path.dirname(folder):
            if tree.exists(absolute(folder, path)):
                return absolute(folder, path)
            folder = os.path.dirname(folder)
        return first

    def _write_ninja(self, found: Compilation, words: list[str], doubtful: set[int]) -> None:
        """Call the script's writer as PyTorch would, so that the ninja file says how each source is compiled."""
        writer, before = self.ninja_writer, len(self.run.compilations)
        if isinstance(writer, Function) and found.images and not any("arch" in words[at] for at in doubtful):
            flags = [word for at, word in enumerate(words) if at not in doubtful]
            flags += [] if any("arch" in word for word in flags) else self._lists.flags_for(found)
            given: dict[str, Any] = dict.fromkeys(("cuda_dlink_post_cflags", "ldflags", "library_target"))
            given |= {name: [] for name in ("cflags", "post_cflags", "cuda_cflags")}
            given |= {"sources": list(found.sources), "objects": [f"{path}.o" for path in found.sources]}
            given |= {"cuda_post_cflags": flags, "with_cuda": True, "with_sycl": False}
            with suppress(RaisedError):
                self.apply(writer, [], given)
        if len(self.run.compilations) == before:
            is_harmless = isinstance(writer, Function) and not _CHANGES_TARGETS.search(writer.file.text)
            self.run.compilations.append(found if is_harmless else self._changed_by(writer, found))

    def _changed_by(self, function: Any, found: Compilation) -> Compilation:
        if not isinstance(function, Function):
            return found.in_doubt("PyTorch's ninja writer is replaced")
        self.unseen = function
        name = getattr(function.node, "name", "lambda")
        return found.in_doubt(f"`{name}` changes the targets while building", function.file.span(function.node))
