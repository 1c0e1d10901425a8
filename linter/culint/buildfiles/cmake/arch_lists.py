"""Watches lists of architectures as they are assigned, and as they pass through functions that intersect them.

A function counts as an intersection if it behaves as one when it is tried on two sample lists.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.buildfiles.cmake.scripts import VERSION_VARIABLE, only_computes, reaches
from culint.buildfiles.cmake.syntax import Statement
from culint.buildfiles.cmake.values import Argument, Item, Origins, Value, from_text, to_text
from culint.buildfiles.cmake.variables import UNSET, Scope
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.spellings import is_mostly_real, names_arch_list, parse_listed, spell_like
from culint.buildfiles.toolkit_sets import that_compile
from culint.buildfiles.unknowns import hides_archs
from culint.cuda.archlists import split_list
from culint.cuda.toolkits import Target
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.buildfiles.cmake.interpreter import Interpreter

STANDARD_LISTS = ("CMAKE_CUDA_ARCHITECTURES", "TORCH_CUDA_ARCH_LIST")

_SAMPLES = ("7.5;8.0;9.0", "8.0;9.0;12.0")
_COMMON_TO_SAMPLES = {80, 90}


class Intersection(NamedTuple):
    first: Value
    second: Value
    result: Value
    guard: Guard
    call: Span
    # Whether the function looks at the toolkit's version, and so may keep an entry for later ones on purpose.
    picks_by_toolkit: bool


class _Signature(NamedTuple):
    """Which arguments of an intersection are which, and whether the lists are passed by their variables' names."""

    output: int
    lists: tuple[int, int]
    by_name: bool


def target_of(entry: str) -> Target | None:
    images = parse_listed(entry)
    return images[0].target if images else None


def _is_arch_list(value: Value) -> bool:
    return any(item[0] for item in value) and all(parse_listed(t) or not t or hides_archs(t) for t, _, _ in value)


class ArchLists:
    def __init__(self, run: "Interpreter") -> None:
        self._run = run
        self.intersections: list[Intersection] = []
        # The commands that give targets without spelling them.
        self.implying: set[Span] = set()
        # Entries that are written in a list, whether or not they reach the compiler.
        self.written: list[Item] = []
        # The defaults of cache variables that hold a list.
        self.defaults: list[Item] = []
        # Capabilities of a supported list that stands in for the user's. The user picks those that the toolkit has.
        self.offered: set[Target] = set()
        # The commands that spell out a list, each with its variable.
        self.statements: dict[Statement, str] = {}
        # The project's own variables through which a list can be given, with their defaults.
        self.settable: dict[str, Value] = {}
        # `archs`, as the value of each standard variable.
        self.replacements: dict[str, Value] = {}
        # The worlds in which CUDA is enabled, and the list as CMake then checks it.
        self.enabled: Guard = NEVER
        self.validated: list[Item] = []
        self._folds: dict[Span, list[Item]] = {}
        self._is_spelled_out = False
        self._project_wide: str | None = None
        self._signatures: dict[Statement, _Signature | None] = {}

    def note_assignment(self, name: str, guard: Guard, cache: Scope | None = None) -> None:
        run = self._run
        if name in run.watchers:
            run.ignored.note_assignment(name, guard, is_cached=cache is not None)
        if not names_arch_list(name):
            return
        literals = [item for word in run.statement.words[1:] if word.literal for item in word.parts[0]]
        words = [(word, guard, item[2]) for item in literals for word in split_list(item[0])]
        entries = [word for word in words if parse_listed(word[0])]
        if entries and is_mostly_real(filter(None, (target_of(entry[0]) for entry in entries))):
            self.written += words
            self.statements[run.statement] = name
            if not run.scope.is_function:
                self._add_what_if(name, entries[0][0], len(entries), guard, cache)
                self._yield_to_archs(name, guard, cache)
        if (cache or (entries and name in run.open_names)) and name not in STANDARD_LISTS:
            value = (cache or run.scope).variables.get(name, UNSET)[0]
            self.settable[name] = value
        if cache and _is_arch_list(value := run.narrow(cache.variables.get(name, UNSET)[0], guard)):
            self.defaults += run.only(value, run.absolute(guard))

    def _yield_to_archs(self, name: str, guard: Guard, cache: Scope | None) -> None:
        """`archs` replaces a list that the top directory spells out before it has any CUDA target."""
        run, project = self._run, self._run.project
        if name not in self.replacements or project.directory is not project.directories[0]:
            return
        self._is_spelled_out |= run.statement.name == "set" and f"${{{name}}}" not in run.statement.source
        sources = (item[0] for target in project.targets.values() for item in target.properties.get("SOURCES", ()))
        if self._is_spelled_out and not any(source.endswith(".cu") for source in sources):
            run.set(name, self.replacements[name], guard, cache)

    def _add_what_if(self, name: str, sibling: str, count: int, guard: Guard, cache: Scope | None) -> None:
        """The project-wide list is CMake's or PyTorch's own, or else the first of several entries to be set."""
        run = self._run
        standard = name in STANDARD_LISTS
        self._project_wide = self._project_wide or (name if standard or count > 1 else None)
        if name == self._project_wide or (standard and count > 1):
            for entry, target in spell_like(sibling, run.collector.options_for(run.statement.script.path).added_archs):
                others = tuple(item for item in run.get(name, guard) if item[0] != entry)
                if inside := run.both(guard, that_compile(target)):
                    run.set(name, (*others, (entry, ALWAYS, ())), inside, cache)

    def call(self, statement: Statement, definition: Statement, arguments: list[Argument], guard: Guard) -> Guard:
        run = self._run
        signature = self._signature(definition, arguments, guard) if 3 <= len(arguments) <= 4 else None
        if signature is None or len(arguments) <= max(signature.output, *signature.lists):
            return run.invoke(definition, arguments, guard)
        first, second = (self._list_in(arguments[at], signature.by_name, guard) for at in signature.lists)
        if any(hides_archs(item[0]) for item in first + second):
            first, second = self._stand_in(first, second), self._stand_in(second, first)
            arguments = self._with_lists(arguments, signature, (self._folded(first), self._folded(second)), guard)
        elif not signature.by_name:
            arguments = [
                (self._folded(value), passed) if at in signature.lists else (value, passed)
                for at, (value, passed) in enumerate(arguments)
            ]
        reached = run.invoke(definition, arguments, guard)
        if _is_arch_list(first) and _is_arch_list(second):
            result = run.get(to_text(arguments[signature.output][0]), guard)
            picks = reaches(definition, run.definitions, VERSION_VARIABLE)
            self.intersections.append(Intersection(first, second, result, run.absolute(guard), statement.span, picks))
            self.written += first + second
        return reached

    def _folded(self, value: Value) -> Value:
        """The rungs of a table repeat most entries. As one item each, they are worked on only once.

        An origin with no path then stands for the entries that were folded, until `unfolded` brings them back.
        """
        run = self._run
        slots: list[tuple[str, Guard, list[Item]]] = []
        for item in value:
            after = max((at + 1 for at, slot in enumerate(slots) if run.both(slot[1], item[1])), default=0)
            same = next((at for at in range(after, len(slots)) if slots[at][0] == item[0]), None)
            if same is None:
                slots.insert(after, (item[0], item[1], [item]))
            else:
                slots[same] = (item[0], run.either(slots[same][1], item[1]), [*slots[same][2], item])
        folded = []
        for text, guard, items in slots:
            if len(items) > 1:
                self._folds[origin := Span("", len(self._folds), -1)] = items
            folded.append((text, guard, (origin,)) if len(items) > 1 else items[0])
        return tuple(folded)

    def unfolded(self, guard: Guard, origins: Origins) -> Iterator[tuple[Guard, Origins]]:
        """The literals that a text comes from, in each part of the worlds in which it exists."""
        at = next((at for at, origin in enumerate(origins) if origin in self._folds), None) if self._folds else None
        if at is None:
            yield guard, origins
            return
        for _, exists, inner in self._folds[origins[at]]:
            if inside := self._run.both(guard, exists):
                yield from self.unfolded(inside, (*origins[:at], *inner, *origins[at + 1 :]))
                guard = self._run.without(guard, inside)
        if guard:
            yield from self.unfolded(guard, origins[:at] + origins[at + 1 :])

    def _list_in(self, argument: Argument, by_name: bool, guard: Guard) -> Value:
        run = self._run
        return run.get(to_text(argument[0]), guard) if by_name else run.narrow(run.only(*argument), guard)

    def _stand_in(self, value: Value, other: Value) -> Value:
        """The user may ask for anything, so the other list stands in for what only the user knows."""
        items: list[Item] = []
        for item in value:
            if hides_archs(item[0]):
                items += self._run.only(other, item[1])
                self.offered.update(target.plain for entry, _, _ in other if (target := target_of(entry)))
            else:
                items.append(item)
        return tuple(items)

    def _with_lists(
        self, arguments: list[Argument], signature: _Signature, lists: tuple[Value, Value], guard: Guard
    ) -> list[Argument]:
        changed = list(arguments)
        for at, value in zip(signature.lists, lists, strict=True):
            if signature.by_name:
                self._run.set(f"list {at}", value, guard)
            changed[at] = (from_text(f"list {at}") if signature.by_name else value, ALWAYS)
        return changed

    def _signature(self, definition: Statement, arguments: list[Argument], guard: Guard) -> _Signature | None:
        if definition in self._signatures:
            return self._signatures[definition]
        names = [at for at, (value, _) in enumerate(arguments) if len(value) == 1 and value[0][0].isidentifier()]
        given = [at for at, (value, _) in enumerate(arguments) if _is_arch_list(value)]
        candidates = [_Signature(at, (given[0], given[1]), False) for at in names] if len(given) == 2 else []
        if len(names) == len(arguments) == 3:
            held = {at for at in names if _is_arch_list(self._list_in(arguments[at], True, guard))}
            candidates += [s for s in (_Signature(0, (1, 2), True), _Signature(2, (0, 1), True)) if held >= {*s.lists}]
        if not candidates:
            return None
        self._signatures[definition] = None
        if only_computes(definition, self._run.definitions):
            behaving = (found for found in candidates if self._intersects(definition, arguments, found, guard))
            self._signatures[definition] = next(behaving, None)
        return self._signatures[definition]

    def _intersects(
        self, definition: Statement, arguments: list[Argument], signature: _Signature, guard: Guard
    ) -> bool:
        run = self._run
        real = [item[0] for at in signature.lists for item in self._list_in(arguments[at], signature.by_name, guard)]
        first, second = (from_text(s if any("." in text for text in real) else s.replace(".", "")) for s in _SAMPLES)
        before = run.scope, run.cache, run.project.alive
        run.scope, run.cache = Scope(run.scope, guard), Scope(run.cache, ALWAYS)
        trial = self._with_lists(arguments, signature, (first, second), guard)
        trial[signature.output] = (from_text("trial_result"), ALWAYS)
        run.invoke(definition, trial, guard)
        result = [target_of(item[0]) for item in run.get_own("trial_result", guard)]
        run.scope, run.cache, run.project.alive = before
        return {target.number for target in result if target} == _COMMON_TO_SAMPLES
