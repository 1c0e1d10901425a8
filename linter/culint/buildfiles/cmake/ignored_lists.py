"""Lists that a CMake project spells out and never uses."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from culint.buildfiles.cmake.environment import FIND_CUDA_VERSIONS, TOOLKIT_VERSIONS
from culint.buildfiles.cmake.syntax import Statement, walk
from culint.buildfiles.cmake.variables import UNSET, Variable
from culint.buildfiles.cmake.worlds import Guard
from culint.buildfiles.model import IgnoredList
from culint.buildfiles.spellings import names_arch_list, parse_listed
from culint.cuda.archlists import split_list
from culint.cuda.toolkits import TARGETS
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.buildfiles.cmake.interpreter import Interpreter

COMPILER_VERSION = "CMAKE_CUDA_COMPILER_VERSION"

_LIST = "CMAKE_CUDA_ARCHITECTURES"
_SET_BY = {
    COMPILER_VERSION: "`project(... CUDA)` or `enable_language(CUDA)`",
    **dict.fromkeys(TOOLKIT_VERSIONS, "`find_package(CUDAToolkit)`"),
    **dict.fromkeys(FIND_CUDA_VERSIONS, "`find_package(CUDA)`"),
}
# For each variable that a tool reads: why a list that is left in it at the end does nothing, and the remedy.
_NEVER_READ = {
    _LIST: (
        "a target takes the variable when it is created, and none is created after this",
        "set it before `project`",
    ),
    "TORCH_CUDA_ARCH_LIST": ("`find_package(Torch)` has already read the variable", "set it before that command"),
    "CUDA_NVCC_FLAGS": (
        "only FindCUDA's commands, such as `cuda_add_library`, read `CUDA_NVCC_FLAGS`",
        f"list the targets in `{_LIST}`",
    ),
}
_TARGET_FLAG = re.compile(r"\b(?:sm|compute)_\d\d")


class _Dead(NamedTuple):
    """Arms that a condition would have let in, had a variable been as its author thought."""

    arms: list[Statement]
    test: Statement
    name: str


class IgnoredLists:
    def __init__(self, run: "Interpreter") -> None:
        self._run = run
        # A variable that the current condition has read, and that is set when it seems not to be or the reverse.
        self.surprise: str | None = None
        self.torch: Statement | None = None
        # The command that made CMake give the list nvcc's default, its project, and the variable as it left it.
        self.enabling: Statement | None = None
        self._enabling_project: Statement | None = None
        self._default: Variable | None = None
        self._not_yet_set: dict[str, Variable] = {}
        self._dead: list[_Dead] = []
        self._unread: dict[str, list[Statement]] = {}
        self._guards: dict[Statement, Guard] = {}
        self._found: list[IgnoredList] = []
        run.watchers.update(dict.fromkeys(_NEVER_READ, self._note_read))

    def start_from_nothing(self) -> None:
        """For the top of a project, where no toolkit has been looked for yet."""
        run = self._run
        for name in _SET_BY:
            self._not_yet_set[name], run.built_in[name] = run.built_in[name], UNSET
            run.watchers[name] = self._note_early_read

    def now_set(self, names: Iterable[str]) -> None:
        for name in self._not_yet_set.keys() & set(names):
            self._run.built_in[name] = self._not_yet_set.pop(name)
            del self._run.watchers[name]

    def note_out_of_sight(self, *, may_compile: bool = True) -> None:
        """Code that is not followed may look for the toolkit, and may make targets."""
        self.now_set(_SET_BY)
        if may_compile:
            self._unread.clear()

    def note_default(self) -> None:
        run = self._run
        self.enabling, self._enabling_project = run.statement, self._project()
        self._default = run.cache.variables[_LIST]

    def note_torch(self, guard: Guard) -> None:
        self.torch = self._run.statement
        reason = f"`find_package(Torch)` turns `{_LIST}` off"
        remedy = "set `TORCH_CUDA_ARCH_LIST` instead"
        alive = self._run.project.alive
        # Under an option, PyTorch leaves the list to the builds without it.
        lost = (
            each
            for each in self._unread.pop(_LIST, [])
            if not self._run.without(self._run.both(self._guards[each], alive), guard)
        )
        self._report(lost, reason, remedy, self.torch, "replaces the list")

    def note_assignment(self, name: str, guard: Guard, *, is_cached: bool) -> None:
        # What is put in the cache is there from the start when CMake runs again.
        if name in _NEVER_READ and not is_cached and _list_in(self._run.statement):
            self._unread.setdefault(name, []).append(self._run.statement)
            self._guards[self._run.statement] = guard

    def note_cached_already(self, name: str) -> None:
        if name == _LIST and self._holds_default():
            remedy = "move it above that command"
            self._report([self._run.statement], f"`{_LIST}` is in the cache already", remedy, *self._cause())

    def note_properties(self, names: list[str]) -> None:
        """Those that one command sets. It takes one value for each, so the rest of a list are read as names."""
        if any(name == "CUDA_ARCHITECTURES" and _is_target(after) for name, after in pairwise(names)):
            reason = "the property takes its first entry alone"
            self._report([self._run.statement], reason, "put the list in quotes", None, "")

    def note_condition(self, statement: Statement, arm: Statement, taken: Guard, waiting: Guard) -> None:
        run, name = self._run, self.surprise or ""
        if name == _LIST:
            default = run.cache.variables.pop(_LIST)
            expected = run.conditions.holds(arm, waiting)
            run.cache.variables[_LIST] = default
        else:
            run.scripts.early_tests.add(arm)
            run.built_in.update(self._not_yet_set)
            expected = run.conditions.holds(arm, waiting)
            run.built_in.update(dict.fromkeys(self._not_yet_set, UNSET))
        arms = [statement, *statement.arms]
        if expected and not taken:
            self._dead.append(_Dead([arm], arm, name))
        elif taken == waiting != expected:
            self._dead.append(_Dead(arms[arms.index(arm) + 1 :], arm, name))

    def _note_early_read(self, name: str) -> None:
        if name not in self._run.scope.variables and name not in self._run.cache.variables:
            self.surprise = name

    def _note_read(self, name: str) -> None:
        statement = self._run.statement
        if statement.name not in ("set", "list", "string") or name not in (w.literal for w in statement.words[:2]):
            self._unread.pop(name, None)
        if name == _LIST and statement.name in ("if", "elseif"):
            self._run.open_names.setdefault(name, statement)
            self.surprise = name if self._holds_default() else self.surprise

    def _project(self) -> Statement | None:
        """The `project` command of the directory that is running, or of the nearest one above it."""
        scope, projects = self._run.scope, {d.scope: d.project for d in self._run.project.directories}
        while scope.parent and not projects.get(scope):
            scope = scope.parent
        return projects.get(scope)

    def _holds_default(self) -> bool:
        """A project inside another does use its own default when it is built alone."""
        run = self._run
        if run.cache.variables.get(_LIST, UNSET) is not self._default or run.scope.variables.get(_LIST, UNSET)[1]:
            return False
        later = (call for call in walk(run.statement.script.body) if call.start > run.statement.start)
        return self._project() is self._enabling_project and not any(call.name == "project" for call in later)

    def _cause(self) -> tuple[Statement | None, str]:
        return self.enabling, "sets it to nvcc's default"

    def _report(
        self, statements: Iterable[Statement], reason: str, remedy: str, cause: Statement | None, label: str
    ) -> None:
        if spans := list(filter(None, map(_list_in, statements))):
            place = cause.span if cause else None
            self._found.append(IgnoredList(spans[0], reason, remedy, place, label, tuple(spans[1:])))

    def found(self, *, compiles_cuda: bool) -> Iterator[IgnoredList]:
        for arms, test, name in self._dead:
            lost = [call for arm in arms if arm not in self._run.entered for call in walk(arm.body)]
            if name == _LIST:
                remedy = "set the default above that command"
                self._report(lost, f"enabling CUDA has defined `{_LIST}` already", remedy, *self._cause())
            else:
                remedy = f"test the version after {_SET_BY[name]}, which sets it"
                self._report(lost, f"`{name}` is tested before anything sets it", remedy, test, "sees an empty version")
        for name, statements in self._unread.items():
            if compiles_cuda and (self.torch or name != "TORCH_CUDA_ARCH_LIST"):
                self._report(statements, *_NEVER_READ[name], None, "")
        return iter(self._found)


def _list_in(statement: Statement) -> Span | None:
    """The targets that a command adds to a list or to flags."""
    words = statement.words if statement.name not in ("if", "elseif", "foreach", "message") else []
    if not words or (statement.name == "list" and words[0].literal not in ("APPEND", "PREPEND", "INSERT")):
        return None
    text = statement.script.text
    spelled = [word for word in words if _TARGET_FLAG.search(text, word.start, word.end)]
    named = next((at for at, word in enumerate(words) if word.literal and names_arch_list(word.literal)), None)
    if not spelled and named is not None:
        is_standard = words[named].literal in (_LIST, "CUDA_ARCHITECTURES")
        for word in words[named + 1 :]:
            if word.literal in ("CACHE", "PARENT_SCOPE"):
                break
            is_special = word.literal in (None, "native", "all", "all-major") and f"{{{_LIST}}}" not in statement.source
            if (is_standard and is_special) or any(map(_is_target, split_list(word.literal or ""))):
                spelled.append(word)
    return Span(statement.script.path, spelled[0].start, spelled[-1].end) if spelled else None


def _is_target(entry: str) -> bool:
    return any(image.target in TARGETS for image in parse_listed(entry) or ())
