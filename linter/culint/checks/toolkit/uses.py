"""Every use of a name in a configuration that lacks it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.checks.toolkit.branches import Reading
from culint.checks.toolkit.callees import Callees
from culint.checks.toolkit.instantiation import Instantiation
from culint.checks.toolkit.needs import FileScope, Need, Needs
from culint.checks.toolkit.overrides import Overrides
from culint.checks.toolkit.places import COUNTED_AS, Places, count
from culint.checks.toolkit.vocabulary import operator_risks, risky_words
from culint.cuda import surface
from culint.cuda.configs import DEVICE, GRID, NVCC, Configs, union, varies_by_target, whole_columns, whole_rows
from culint.cuda.truth import ALWAYS, Layered, by_default, possibly, surely
from culint.diagnostics.shortfall import shortfall
from culint.parse.expansion import ExpansionLimitError
from culint.parse.lexical import WORD
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import Token
from culint.preprocess.unit import Unit
from culint.preprocess.variants import token_variants
from culint.source.spans import Span
from culint.source.unknowns import Unknown

if TYPE_CHECKING:
    from culint.preprocess.project import Project


_CCCL_HEADERS = ("cub/", "thrust/", "cuda/")
_OTHER_PLATFORM_PATH = re.compile(r"(?<![a-z])(?:rocm|hip|amd|musa|gfx\d+)(?![a-z])", re.IGNORECASE)
_CCCL_NAMESPACES = frozenset({"cub", "thrust", "cuda"})
_CCCL_LABEL = re.compile(r"(?:cub|thrust|cuda)(?:::|$)|CUB_|THRUST_|Cub")


class Lack(NamedTuple):
    unit: Unit
    span: Span
    need: Need
    failing: Configs
    spelled: Span | None = None  # in the macro that `span` expands


class _Use(NamedTuple):
    token: Token
    need: Need
    in_generated_template: bool


def lacks(project: "Project") -> list[Lack]:
    return list(project.each(project.checked, _Finder(project).lacks_in))


def _beyond_any_argument(need: Need, failing: Configs) -> Configs:
    """Where the toolkit lacks a name altogether, on a target for which another toolkit has it."""
    failing &= ~whole_rows(need.accepted)
    is_for_some_targets = whole_rows(need.accepted) & DEVICE & ~need.accepted
    return failing & DEVICE & whole_columns(need.accepted) if is_for_some_targets else failing


def _region_around(unit: Unit, offset: int) -> tuple[int, int]:
    if function := unit.outline.function_at(offset):
        return function.start, function.end
    start, end = unit.outline.statement_around(offset)
    return offset - len(unit.outline.code[start:offset].lstrip()), end


class _Finder:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._presence = project.presence
        self._overrides = Overrides(project)
        self._instantiation = Instantiation(project, self._overrides)
        self._callees = Callees(project, self._overrides)
        self._places = Places(project)

    def lacks_in(self, unit: Unit) -> list[Lack]:
        # HIP code is often kept in `.cu` files, and has intrinsics of the same names as some that CUDA has removed.
        if _OTHER_PLATFORM_PATH.search(self._project.relative(unit.path)):
            return []
        found = [*self._headers(unit), *self._names(unit)]
        return [] if found and self._overrides.is_built_with_hip(unit) else found

    def _names(self, unit: Unit) -> Iterator[Lack]:
        words = frozenset(unit.words.split())
        if not words.isdisjoint(_CCCL_NAMESPACES) and self._overrides.has_own_cccl(unit):
            words -= _CCCL_NAMESPACES
        offsets = list(self._places.of_toolkit_names(unit, words))
        callees = set()
        for name, safe in self._callees.risky(unit, words).items():
            if (calls := self._places.of_word(unit, name, safe)) and self._callees.is_guarded(unit, name, calls):
                callees.add(name)
                offsets += calls
        scope = FileScope(unit, words)
        for start, end in sorted({_region_around(unit, offset) for offset in offsets}):
            try:
                readings = [Reading(unit, tokens, where) for where, tokens in token_variants(unit, start, end, ALWAYS)]
            except ExpansionLimitError:
                too_long = Unknown("its macros expand to more than the limit")
                self._project.leave_undecided(COUNTED_AS, unit.span(start, end), too_long)
            else:
                yield from self._lacks_in_region(unit, start, readings, scope, callees)

    def _headers(self, unit: Unit) -> Iterator[Lack]:
        headers = surface.entries("headers")
        for include in unit.summary.includes:
            if include.name not in headers or self._project.includes.resolve(unit, include):
                continue
            if include.name.startswith(_CCCL_HEADERS) and self._overrides.has_own_cccl(unit):
                continue
            need = Need(f"`<{include.name}>`", headers[include.name], checked="parsed")
            span = unit.span(include.start, include.end)
            live = self._presence.of_arm(unit, include.arm)
            count(unit, span, live, need.accepted)
            if failing := self._shortfall(unit, live, need.accepted):
                yield Lack(unit, span, need, failing)

    def _lacks_in_region(
        self, unit: Unit, start: int, readings: list[Reading], scope: FileScope, callees: set[str]
    ) -> Iterator[Lack]:
        found = [dict(self._uses(reading, scope, callees)) for reading in readings]
        function = unit.outline.function_at(start)
        for use in dict.fromkeys(use for uses in found for use in uses):
            word, offset, spelled = use.token
            if function is None and unit.outline.function_at(offset):
                continue  # A macro's use with no semicolon runs into the next function, which is a region of its own.
            pairs = list(zip(readings, found, strict=True))
            chosen = union(by_default(reading.where & uses[use]) for reading, uses in pairs if use in uses)
            avoided = union(possibly(reading.where) & ~by_default(uses.get(use, 0)) for reading, uses in pairs)
            live = self._presence.at(unit, offset) & surely(chosen | GRID & ~avoided)
            written = WORD.match(unit.source.text, offset)
            span = unit.span(offset, written.end() if written else offset + len(word))
            need = use.need
            if not self._shortfall(unit, live, need.accepted) or self._is_not_the_toolkits(unit, need):
                continue
            provided = self._overrides.provided(unit, need.name, need.namespace, need.arguments) if need.name else 0
            failing = self._shortfall(unit, live, need.accepted | provided)
            if failing := failing and self._noticed(unit, use, by_default(live), failing):
                in_macro = spelled and spelled[0] in self._project.by_path
                origin = Span(spelled[0], spelled[1], spelled[1] + len(word)) if spelled and in_macro else None
                yield Lack(unit, span, need, failing, origin)

    def _uses(self, reading: Reading, scope: FileScope, callees: set[str]) -> Iterator[tuple[_Use, Layered]]:
        words, needs = reading.words, Needs(reading, scope)
        present = frozenset(words)
        possible = possibly(self._project.targets.possible(reading.unit))
        risky = {word for word, safe in risky_words(present, present | scope.words).items() if possible & ~safe}
        found = needs.of_operators() if any(possible & ~safe for safe in operator_risks(present).values()) else []
        for index, word in enumerate(words):
            if word in risky:
                found += ((index, need) for need in needs.of_word(index))
            if word in callees and (need := self._call(reading, needs, index)):
                found.append((index, need))
        templates = (index for index, word in enumerate(words[:-2]) if word == "template" and words[index + 1] == "<")
        generated = [index for index in templates if reading.tokens[index][2] and words[index + 2] != ">"]
        for index, need in found:
            if need.accepted != GRID:
                yield _Use(reading.tokens[index], need, any(at < index for at in generated)), reading.kept_in(index)

    def _call(self, reading: Reading, needs: Needs, index: int) -> Need | None:
        words = reading.words
        if words[index - 1] in (".", "->") or words[index + 1 : index + 2] not in (["("], ["<"], ["<<<"]):
            return None
        qualifier, _ = needs.qualifier(index)
        if qualifier is None or needs.is_local(index):
            return None
        return self._callees.need(reading.unit, words[index], qualifier)

    def _shortfall(self, unit: Unit, live: Layered, accepted: Configs) -> Configs:
        """Configurations that an `#error` elsewhere in the translation unit turns away are not meant to work."""
        failing, targets = shortfall(unit, live, accepted), self._project.targets
        for other in self._project.units_in(self._overrides.family(unit)) if failing else ():
            if other.summary.errors:
                refused, read = targets.refused(other), by_default(targets.possible(other))
                # An error that would stop every configuration hangs on something else, such as the C++ dialect.
                failing &= ~(refused & read) if NVCC & ~refused else GRID
        return failing

    def _is_not_the_toolkits(self, unit: Unit, need: Need) -> bool:
        if not _CCCL_LABEL.match(need.namespace or need.label.strip("`")) or need.definition:
            return False
        # Many projects and libraries have a namespace called `cuda`.
        is_ambiguous = need.namespace == "cuda" and not self._overrides.includes_any(unit, _CCCL_HEADERS)
        return is_ambiguous or self._overrides.has_own_cccl(unit)

    def _noticed(self, unit: Unit, use: _Use, live: Configs, failing: Configs) -> Configs:
        """The part of `failing` in which the compiler looks at a use: templates wait until they are instantiated."""
        need, offset, instantiation = use.need, use.token[1], self._instantiation
        if need.checked == "parsed":
            return failing
        if use.in_generated_template:
            return _beyond_any_argument(need, failing) if need.arguments is None else 0
        if need.checked == "emitted":
            return failing & instantiation.at(unit, offset, "emitted")
        noticed = failing & instantiation.at(unit, offset, "surely")
        if noticed == failing:
            return failing
        # A guard that is wrong is wrong whoever instantiates it.
        doubtful = failing if self._has_own_arch_guard(unit, offset, live) else _beyond_any_argument(need, failing)
        if doubtful and self._project.targets.is_included_by_source(unit):
            doubtful &= instantiation.at(unit, offset, "perhaps")
        return noticed | doubtful

    def _has_own_arch_guard(self, unit: Unit, offset: int, live: Configs) -> bool:
        function, arm = unit.outline.function_at(offset), unit.arm_at(offset)
        if function is None or arm == TOP_LEVEL or unit.summary.arms[arm].start < function.start:
            return False
        return varies_by_target(live, DEVICE & by_default(self._presence.at(unit, function.start)))
