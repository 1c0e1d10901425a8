"""The project's CMake files, each parsed once, and what can be told about them without running them."""

import os
import re
from collections.abc import Mapping
from functools import cached_property

from culint.buildfiles.cmake.syntax import CMakeSyntaxError, Script, Statement, walk
from culint.buildfiles.collector import Collector
from culint.buildfiles.tree import CUDA_SUFFIXES
from culint.buildfiles.unknowns import ABOUT_ARCHS
from culint.source.files import UnreadableError

MAX_SCRIPT_BYTES = 2 << 20
VERSION_VARIABLE = re.compile(r"CUDA(?:Toolkit|_COMPILER)?_VERSION")

# Commands that only compute variables.
_COMPUTING = frozenset(
    """if elseif else foreach while break continue return set unset list string math message separate_arguments
    cmake_parse_arguments get_filename_component cmake_path file get_property get_target_property""".split()  # noqa: SIM905
)
_ABOUT_CUDA = re.compile(r"cuda|nvcc|gencode|\.cu\b")
_SETS_UP_COMPILATION = re.compile(r"add_library|add_executable|compile_options|compile_flags|cuda_flags", re.IGNORECASE)
_ONLY_OUTPUT = re.compile(r'\w+\s*\(\s*("|(STATUS|WARNING|DEBUG|VERBOSE|WRITE|APPEND|GENERATE|MAKE_DIRECTORY|COPY)\b)')
_COMPARED_WITH_CUDA = re.compile(r"""(?:STREQUAL|MATCHES)\s+"?\^?(cuda|CUDA)(?!\w)""")
_LAST_NAME = re.compile(r"""\b(\w+)\}?"?\s+$""")
_CASE_CHANGE = re.compile(r"""TO(?:UPPER|LOWER)\s+"?\$\{(\w+)\}"?\s+(\w+)""")
_ASKS_THE_PROJECT = re.compile(r"(?i)^(get_|file|cmake_path)|\b(TARGET|COMMAND|PARSE_ARGV)\b")
_MATTERS_OUTSIDE = re.compile(r"PARENT_SCOPE|PROPAGATE|CUDA\w*_VERSION")
_MAY_AFFECT_COMPILATION = re.compile(r"ARCH|SRC|SOURCE|FLAG|OPT|DEF|INC|DIR|VER|CUDA|GPU|NVCC|SM|CAP", re.IGNORECASE)


def is_cmake(path: str) -> bool:
    return path.endswith((".cmake", os.sep + "CMakeLists.txt"))


class Scripts:
    def __init__(self, collector: Collector) -> None:
        self.collector = collector
        self.visited: set[str] = set()
        # The steps of all runs so far.
        self.work = 0
        # Tests of a version that is not set yet. They are wrong, not stale.
        self.early_tests: set[Statement] = set()
        self._parsed: dict[str, Script | None] = {}
        self._about_cuda: dict[str, bool] = {}
        self._idle: dict[Statement, list[str] | None] = {}
        self._dispensable: dict[Statement, bool] = {}
        self._effective: dict[int, list[Statement]] = {}
        self._counts: dict[Statement, bool] = {}
        self._matches_read: dict[Script | Statement, list[tuple[str, int | None]]] = {}
        self._memorable: dict[Statement, bool] = {}

    def text(self, path: str) -> str:
        try:
            return self.collector.tree.read(path).text
        except UnreadableError as error:
            self.collector.notice(path, f"not read: {error}")
            return ""

    def load(self, path: str) -> Script | None:
        """None, with a notice, if the file is broken."""
        if path not in self._parsed:
            self._parsed[path] = None
            text = self.text(path)
            try:
                if len(text) > MAX_SCRIPT_BYTES:
                    self.collector.notice(path, f"not read: larger than the limit of {MAX_SCRIPT_BYTES >> 20} MiB")
                else:
                    self._parsed[path] = Script(self.collector.tree.read(path))
            except CMakeSyntaxError as error:
                # A template for configure_file is not meant to be valid yet.
                if not re.search(r"(?m)^[ \t]*@\w+@", text):
                    self.collector.notice(path, "not read: this is not valid CMake", error.offset)
            except UnreadableError:
                pass
        return self._parsed[path]

    def mentions_cuda(self, path: str) -> bool:
        if path not in self._about_cuda:
            self._about_cuda[path] = _ABOUT_CUDA.search(self.text(path).lower()) is not None
        return self._about_cuda[path]

    def has_cuda(self, folder: str) -> bool:
        paths = self.collector.tree.under(folder)
        return any(path.endswith(CUDA_SUFFIXES) for path in paths) or any(
            self.mentions_cuda(path) for path in paths if is_cmake(path)
        )

    @cached_property
    def paths(self) -> list[str]:
        return sorted(filter(is_cmake, self.collector.tree.paths))

    @cached_property
    def cuda_choices(self) -> dict[str, str]:
        """Settings that pick the back end, known by being compared with "cuda", each with that word's spelling."""
        choices: dict[str, str] = {}
        for text in (self.text(path) for path in self.paths if self.mentions_cuda(path)):
            for match in _COMPARED_WITH_CUDA.finditer(text):
                if name := _LAST_NAME.search(text, max(0, match.start() - 80), match.start()):
                    choices.setdefault(name[1], match[1])
                    choices.update((source, match[1]) for source, copy in _CASE_CHANGE.findall(text) if copy == name[1])
        return choices

    def starts_project(self, path: str) -> bool:
        return is_cmake(path) and re.search(r"(?im)^[ \t]*project[ \t]*\(", self.text(path)) is not None

    def matches_read(self, code: Script | Statement) -> list[tuple[str, int | None]]:
        """The variables CMAKE_MATCH_* that some code may read, each with its group. The count has none."""
        if code not in self._matches_read:
            named = set(
                re.findall(r"CMAKE_MATCH_(\w*)", code.text if isinstance(code, Script) else code.source_of_body)
            )
            every = ((str(group), group) for group in range(10))
            self._matches_read[code] = [
                (f"CMAKE_MATCH_{end}", group) for end, group in (*every, ("COUNT", None)) if named & {end, ""}
            ]
        return self._matches_read[code]

    def can_be_remembered(self, definition: Statement, defined: Mapping[str, Statement]) -> bool:
        """Whether a function's result depends on nothing but variables."""
        if definition not in self._memorable:
            computes = definition.name == "function" and only_computes(definition, defined)
            self._memorable[definition] = computes and not reaches(definition, defined, _ASKS_THE_PROJECT)
        return self._memorable[definition]

    def counts_arguments(self, definition: Statement) -> bool:
        if definition not in self._counts:
            self._counts[definition] = re.search(r"ARGC|ARGV[\d$]", definition.source_of_body) is not None
        return self._counts[definition]

    def effective(
        self, body: list[Statement], known: Mapping[str, object], defined: Mapping[str, Statement]
    ) -> list[Statement]:
        """A body without the statements that only print, install or write files, nor the tests around those."""

        def matters(statement: Statement) -> bool:
            if statement.name in ("if", "foreach"):
                arms = (statement, *statement.arms)
                return any("MATCHES" in arm.source or any(map(matters, arm.body)) for arm in arms)
            if statement.name in ("message", "file"):
                return not _ONLY_OUTPUT.match(statement.source)
            return statement.name in defined or known.get(statement.name, True) is not None

        if body and id(body) not in self._effective:
            self._effective[id(body)] = list(filter(matters, body))
        return self._effective[id(body)] if body else body

    def is_dispensable(self, definition: Statement) -> bool:
        """Whether a function that is cut short cannot leave a file with half of its targets."""
        if definition not in self._dispensable:
            source = definition.source_of_body
            self._dispensable[definition] = not (ABOUT_ARCHS.search(source) or _SETS_UP_COMPILATION.search(source))
        return self._dispensable[definition]

    def idle_writes(
        self, definition: Statement, defined: Mapping[str, Statement], known: Mapping[str, object]
    ) -> list[str] | None:
        """If a function returns nothing, sets up no compilation and checks no toolkit, it need not be run.

        Gives the cache variables that it would write, which become unknown; None if it must run.
        """
        if definition not in self._idle:
            self._idle[definition] = None
            source = definition.source_of_body
            if definition.name == "macro" or _MATTERS_OUTSIDE.search(source):
                return None
            written: list[str] = []
            for call in walk(definition.body):
                if call.name in defined:
                    if (inner := self.idle_writes(defined[call.name], defined, known)) is None:
                        return None
                    written += inner
                elif call.name in ("set", "unset") and re.search(r"\sCACHE\b|\(\s*ENV", call.source):
                    if not (name := call.words[0].literal) or _MAY_AFFECT_COMPILATION.search(name):
                        return None
                    written.append(name)
                elif call.name not in _COMPUTING and known.get(call.name, True) is not None:
                    is_generated = call.name == "include" and "configure_file" in source and "BINARY_DIR" in source
                    if not is_generated:
                        return None
            self._idle[definition] = list(dict.fromkeys(written))
        return self._idle[definition]


def only_computes(definition: Statement, defined: Mapping[str, Statement], depth: int = 0) -> bool:
    """Whether trying a function or macro out can change nothing but variables."""
    return depth < 4 and all(
        call.name in _COMPUTING or (call.name in defined and only_computes(defined[call.name], defined, depth + 1))
        for call in walk(definition.body)
    )


def reaches(definition: Statement, defined: Mapping[str, Statement], sought: re.Pattern[str]) -> bool:
    """Whether a command of a function or of its callees holds a text. For one that only computes, and so is shallow."""
    return any(
        sought.search(call.source) or (call.name in defined and reaches(defined[call.name], defined, sought))
        for call in walk(definition.body)
    )
