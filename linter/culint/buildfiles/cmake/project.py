"""What running the CMake files builds up: directories, targets, properties, and the worlds that fail to configure."""

from typing import NamedTuple

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake.syntax import Statement
from culint.buildfiles.cmake.values import Origins, Value
from culint.buildfiles.cmake.variables import Scope, Variables
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.cuda.toolkits import Version
from culint.source.spans import Span


class Properties(dict[str, Value]):
    """Values that matter only in the worlds where their owner `exists`, so that those need not be spelled out."""

    exists: Guard = ALWAYS


class Directory:
    def __init__(self, path: str, scope: Scope, inherited: Properties) -> None:
        self.path = path
        self.scope = scope
        self.properties = Properties(inherited)
        self.sources: dict[str, Properties] = {}
        # Its `project` command.
        self.project: Statement | None = None


class BuildTarget:
    def __init__(self, declaration: Statement, directory: Directory, guard: Guard) -> None:
        self.declaration = declaration
        self.directory = directory
        self.guard = guard
        self.properties = Properties()
        # Whether it stands for a command line that the project writes out.
        self.is_custom = False


class Replacement(NamedTuple):
    """A property of flags that was set while it already held some."""

    properties: Properties
    name: str
    old: Value
    new: Value
    guard: Guard
    span: Span
    in_helper: bool


class _Bound(NamedTuple):
    """A test that sends older toolkits another way, and the statement that it governs."""

    test: Span
    end: int


class Project:
    directory: Directory

    def __init__(self, run: Variables) -> None:
        self._run = run
        self.directories: list[Directory] = []
        self.targets: dict[str, BuildTarget] = {}
        self.global_properties = Properties()
        self.replacements: list[Replacement] = []
        # Properties that the project read back, by identity and name. Setting such a one again is an edit, not a slip.
        self.read_back: set[tuple[int, str]] = set()
        # The worlds on Linux that configure. Windows is followed only to see which files MSVC gets.
        self.alive: Guard = run.negate(run.windows)
        # The worlds in which an unknown architecture was compared, so that what follows may be derived from it.
        self.guessing: Guard = NEVER
        # Whether a file that the project includes or adds is absent.
        self.incomplete = False
        # Whether something that was not followed may compile sources of its own.
        self.may_compile_more = False
        # Folders that are left out on Windows, each with the command that shows it.
        self.not_for_windows: dict[str, Span] = {}
        self._bounds: dict[Version, dict[Statement, _Bound]] = {}
        self._stops: list[Span] = []

    def stop(self, guard: Guard) -> None:
        """Configuration fails in these worlds. Only failures that depend on the toolkit are worth their cost.

        If no world survived, the fault would be in our reading.
        """
        run = self._run
        guard = run.absolute(guard)
        if run.windows and not run.without(run.windows, guard) and run.without(self.alive, guard):
            self.not_for_windows[self.directories[0].path] = run.statement.span
        if run.varies_by_toolkit(guard) and (surviving := run.without(self.alive, guard)) != NEVER:
            self.alive = surviving
            self._stops.append(run.statement.span)

    def note_split(self, statement: Statement, arm: Statement, taken: Guard, skipped: Guard) -> None:
        one, other = self._run.toolkits(taken), self._run.toolkits(skipped)
        later = max(one, other, key=lambda toolkits: toolkits & -toolkits)
        if one & -one != other & -other and (oldest := toolkit_sets.oldest(later)):
            bounds = self._bounds.setdefault(oldest, {})
            if arm not in bounds:
                bounds[arm] = _Bound(arm.span, (statement, *statement.arms)[-1].end_of_body)

    def floor_origin(self, oldest: Version | None, mentions: Origins = ()) -> Span | None:
        """The test that keeps older toolkits out: one around a file's mention, or else around a fatal error."""
        bounds = list(self._bounds.get(oldest, {}).values()) if oldest else []
        for place in (*mentions, *self._stops) if bounds else ():
            for bound in bounds:
                if bound.test.path == place.path and bound.test.start <= place.start < bound.end:
                    return bound.test
        return bounds[0].test if bounds else None

    def declare(self, name: str, guard: Guard) -> BuildTarget:
        run = self._run
        target = self.targets.setdefault(name, BuildTarget(run.statement, self.directory, NEVER))
        properties = target.properties
        properties.update({key: run.only(value, properties.exists) for key, value in properties.items()})
        target.guard = properties.exists = run.either(target.guard, run.absolute(guard))
        return target

    def _relative(self, properties: Properties, guard: Guard) -> Guard:
        guard = self._run.absolute(guard)
        return ALWAYS if guard == properties.exists else guard

    def append(self, properties: Properties, name: str, value: Value, guard: Guard) -> None:
        old = properties.get(name, ())
        self._run.spend((len(old) >> 5) + len(value))
        properties[name] = old + self._run.only(value, self._relative(properties, guard))

    def assign(self, properties: Properties, name: str, value: Value, guard: Guard) -> None:
        self._run.spend(len(value))
        properties[name] = self._run.choose(self._relative(properties, guard), value, properties.get(name, ()))
