"""The project as the rules see it. Everything is worked out on first use."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from culint.buildfiles.model import Build
from culint.cuda.configs import union
from culint.parse.summary import Summary
from culint.preprocess.carry_over import CarryOver
from culint.preprocess.graphs import set_bits
from culint.preprocess.includes import Includes
from culint.preprocess.memory_bounds import BODY_TOKENS, TEXT_BYTES, Held
from culint.preprocess.presence import Presence
from culint.preprocess.targets import Targets
from culint.preprocess.unit import Unit
from culint.preprocess.word_index import WordIndex
from culint.source.files import Files, UnreadableError
from culint.source.options import Options
from culint.source.readers import Reader
from culint.source.reads import Anywhere, Memo, note
from culint.source.spans import Span
from culint.source.unknowns import Kind, Undecided, Unknown

if TYPE_CHECKING:
    from culint.parse.python_scan import Script

Result = TypeVar("Result")


class Project:
    """`summaries` covers every source file, for context. `checked` are the paths whose findings are wanted."""

    def __init__(
        self,
        root: str,
        summaries: Mapping[str, Summary],
        files: Files,
        options_for: Callable[[str], Options],
        build: Build,
        checked: Sequence[str],
        checked_elsewhere: Collection[str] = (),
        is_whole_tree: bool = False,
        carry_over: CarryOver | None = None,
        scripts: Sequence[str] = (),
        scan_scripts: "Callable[[Files, list[str]], dict[str, Script]] | None" = None,
    ) -> None:
        self.root = root
        self.files = files
        self.options_for = options_for
        self.build = build
        self.scripts = scripts  # the paths of the Python files
        self.scan_scripts = scan_scripts  # through the cache
        self.checked_paths = checked
        # What the other tasks of the run check, perhaps with the above, and whether that makes the whole project.
        self.checked_elsewhere = checked_elsewhere
        self.is_whole_tree = is_whole_tree
        self.units = [Unit(self, path, summaries[path], index) for index, path in enumerate(sorted(summaries))]
        self.by_path = {unit.path: unit for unit in self.units}
        self.decided: set[tuple[Kind, Span]] = set()
        self.undecided: set[Undecided] = set()
        # Called now and then, to show progress. It may raise, to end a check that nobody waits for.
        self.heartbeat: Callable[[], None] = lambda: None
        # Given a search for the readers of the GPU, gives its result. The engine may have kept that.
        self.kept_readers: Callable[[Project, Callable[[], list[Reader]]], list[Reader]] = lambda _, search: search()
        self.failures: dict[str, str] = {}
        self.limits_hit: set[str] = set()
        self.earlier_limits: frozenset[str] = frozenset()
        self._analyses: dict[Callable[[Project], Any], Any] = {}
        self._lasting: Memo[Callable[[Project], Any], Any] = Memo()
        self.carry_over = carry_over or CarryOver()
        self.held_texts, self.held_bodies = Held(TEXT_BYTES), Held(BODY_TOKENS)
        self._words = WordIndex(self.units, self.carry_over)

    def turn_to(self, checked: Sequence[str], elsewhere: Collection[str]) -> None:
        """Check other files from here on. What is `shared` starts afresh, and what is `lasting` stays."""
        if elsewhere is not self.checked_elsewhere:
            vars(self).pop("files_elsewhere", None)
        self.checked_paths, self.checked_elsewhere = checked, elsewhere
        vars(self).pop("checked", None)
        self._analyses, self.failures, self.decided, self.undecided = {}, {}, set(), set()
        self.earlier_limits = frozenset(self.limits_hit)

    @cached_property
    def checked(self) -> list[Unit]:
        return [self.by_path[path] for path in self.checked_paths if path in self.by_path]

    @cached_property
    def files_elsewhere(self) -> int:
        return union(self.by_path[path].bit for path in self.checked_elsewhere if path in self.by_path)

    @cached_property
    def template_libraries(self) -> int:
        return union(unit.bit for unit in self.units if unit.is_in_template_library)

    def unchecked_among(self, files: int) -> list[Unit]:
        """Those of some files that this run must look at itself, if a finding in them could touch a checked file."""
        if self.is_whole_tree:
            return []
        return self.units_in(files & ~self.files_elsewhere & ~union(unit.bit for unit in self.checked))

    @property
    def checked_and_includers(self) -> list[Unit]:
        """For a rule whose findings have locations in the headers that a file includes."""
        headers = () if self.is_whole_tree else (unit for unit in self.checked if unit.is_header)
        return [*self.checked, *self.unchecked_among(union(map(self.includes.ancestors, headers)))]

    @cached_property
    def includes(self) -> Includes:
        return Includes(self)

    @cached_property
    def presence(self) -> Presence:
        return Presence(self)

    @cached_property
    def targets(self) -> Targets:
        return Targets(self)

    @cached_property
    def build_files(self) -> list[tuple[str, str]]:
        """Paths and texts. These need no notes, since a change to any repeats everything."""
        found = []
        for path in self.build.inputs:
            with suppress(UnreadableError):  # The build also depends on files being absent.
                found.append((path, self.files.unnoted(path).text))
        return found

    @cached_property
    def build_texts(self) -> list[str]:
        return [text for _, text in self.build_files]

    def unit(self, path: str) -> Unit:
        return self.by_path[path]

    def units_in(self, bits: int) -> list[Unit]:
        return [self.units[index] for index in set_bits(bits)]

    def mentioning(self, word: str) -> list[Unit]:
        """The files that hold a word, if only in a comment."""
        note(Anywhere(word))
        return self._words.holders(word)

    def mentioning_among(self, word: str, files: int) -> list[Unit]:
        note(f" {word} ")
        note(files)
        return self._words.holders_among(word, files)

    def decide(self, kind: Kind, span: Span) -> None:
        """Count a thing as proven, whether right or wrong."""
        self.decided.add((kind, span))
        note((kind, span))

    def leave_undecided(self, kind: Kind, span: Span, unknown: Unknown) -> None:
        """Record why a thing got no verdict. This outranks `decide` for the same thing."""
        record = Undecided(kind, span, unknown)
        self.undecided.add(record)
        note(record)

    def shared(self, analysis: Callable[["Project"], Result]) -> Result:
        """Run an analysis once for the checked files, however many rules ask for it."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        result: Result = self._analyses[analysis]
        return result

    def lasting(self, analysis: Callable[["Project"], Result]) -> Result:
        """As `shared`, but kept when the engine moves on to other checked files.

        So it must not depend on `checked` or use what is `shared`. What it works out later from code or words, as
        opposed to directives, it must keep in a `Memo`.
        """
        result: Result = self._lasting.get(analysis, analysis, self)
        return result

    def each(self, units: Iterable[Unit], analyse: Callable[[Unit], Iterable[Result]]) -> Iterator[Result]:
        """Analyse files one by one, so that a failure on one does not hide the others' results."""
        for unit in units:
            yield from self.attempt(unit, analyse, unit)

    def attempt(self, unit: Unit, analyse: Callable[..., Iterable[Result]], *arguments: object) -> list[Result]:
        try:
            return list(analyse(*arguments))
        except RecursionError:
            self.limits_hit.add(f"{self.relative(unit.path)}: code is nested too deeply to be followed in full")
        except Exception as error:
            self.failures.setdefault(unit.path, f"{type(error).__name__}: {error}")
        return []

    def relative(self, path: str) -> str:
        return path.removeprefix(self.root).lstrip("/\\")
