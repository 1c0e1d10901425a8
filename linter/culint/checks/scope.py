"""The files that may hold the other side of a finding in the files being checked."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, union, varies_by_target
from culint.cuda.truth import possibly
from culint.interpret.analysis import Analysis
from culint.interpret.events import Summary
from culint.interpret.listener import Listener
from culint.interpret.objects import with_parts
from culint.interpret.policies.readers import is_example_or_test
from culint.interpret.policies.stores import host_policy
from culint.parse.lexical import any_word
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.reads import remembered
from culint.source.unknowns import GUARDED_KERNELS, Kind, Unknown
from culint.symbols.bindings import is_registry
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.symbol import Symbol

# A finding shows the launch and the two calls nearest to it. Only a check of the GPU is shown from further up.
_CALLS_SHOWN = 3
_CALLS_BELOW_A_FAR_CHECK = 2  # such a function is often the top of a whole program
# A word that nothing in sight declares may name a function all the same, unless more unchecked source files have it.
_FILES_OF_A_COMMON_NAME = 12
BELOW_FAR_CHECKS = Kind("checks far above their launches", GUARDED_KERNELS.rules)
_DEFINED = re.compile(
    any_word("void cudaError_t int bool") + r"\s++(?:__launch_bounds__\s*+\([^;{]*?\)\s*+)?(\w++)\s*+[(<]"
)


def compiled_with_checked(project: Project) -> list[Unit]:
    """The checked files, and those that they include or that include them, unless another process checks those."""
    return project.units_in(project.shared(_compiled_with_checked))


def _compiled_with_checked(project: Project) -> int:
    includes, checked = project.includes, union(unit.bit for unit in project.checked)
    if project.is_whole_tree:
        return checked
    related = union(includes.closure(unit) | includes.ancestors(unit) for unit in project.checked)
    return checked | related & ~project.files_elsewhere


def launched_from_checked(project: Project) -> list[Unit]:
    """The files whose kernels the checked files may define, guard, launch or check the GPU for."""
    return project.units_in(project.shared(_launched_from_checked))


def homes_around_checked(project: Project, own: Collection[str]) -> Iterator[str]:
    """The files in whose tasks a run on all of `own` looks at those kernels: theirs, or their first includer's."""
    for unit in launched_from_checked(project):
        if unit.path in own:
            yield unit.path
        elif unit.is_header and not unit.is_in_template_library:
            includers = project.units_in(project.includes.ancestors(unit))
            yield from islice((each.path for each in includers if each.path in own), 1)


def _launched_from_checked(project: Project) -> int:
    includes, elsewhere, unchecked = project.includes, project.files_elsewhere, project.lasting(_Unchecked)
    files = project.shared(_compiled_with_checked)
    # A template library that is not checked picks its own kernels for each GPU.
    included = union(map(includes.closure, project.checked)) & ~(elsewhere | files | project.template_libraries)
    if project.is_whole_tree:
        included = union(unit.bit for unit in project.units_in(included) if _is_first_includer(unit, files, elsewhere))
    files |= included
    outside = unchecked.sources & ~(files | elsewhere)
    if not unchecked.may_be_launched(outside):
        return files
    below = union(includes.closure(unit) for unit in _Below(project, outside).files() if not unit.bit & elsewhere)
    return files | below & ~(elsewhere | project.template_libraries)


def _is_first_includer(header: Unit, checked: int, elsewhere: int) -> bool:
    """Of the tasks whose files include a header that none of them checks, one looks at it."""
    includers = header.project.includes.ancestors(header) & (checked | elsewhere)
    return bool(includers & -includers & checked)


class _Unchecked:
    """What is known of the source files that a run does not check."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.sources = union(unit.bit for unit in project.units if not unit.is_header)

    @remembered
    def may_be_launched(self, outside: int) -> bool:
        units = self._project.units_in(outside)
        return any(unit.build.is_cuda and (unit.may_hold_kernel or arms_testing_target(unit)) for unit in units)

    @remembered
    def naming(self, outside: int) -> list[Unit]:
        """The files that may name a kernel or a launcher of theirs."""
        project = self._project
        linked = (unit for unit in project.units_in(outside) if not is_example_or_test(unit))
        units = (unit for unit in linked if unit.may_hold_kernel and _tests_target(unit))
        defined = (_DEFINED.findall(unit.source.text) for unit in units)
        names = {name for each in defined if "main" not in each for name in each}  # nothing links to a program
        inside = (1 << len(project.units)) - 1 & ~outside & ~self._project.template_libraries
        holders = {unit for name in sorted(names) for unit in project.mentioning_among(name, inside)}
        return sorted(holders, key=lambda unit: unit.index)

    @remembered
    def including(self, outside: int) -> int:
        return union(map(self._project.includes.ancestors, self.naming(outside)))

    @remembered
    def callees(self, caller: Symbol, outside: int) -> list[Symbol]:
        """Those of template libraries are left out, as they lead to no source file."""
        return [each for word in sorted(caller.words) for each in self._meant(word, caller.unit, outside)]

    @remembered
    def _meant(self, word: str, user: Unit, outside: int) -> list[Symbol]:
        return [*self._functions(word, user, outside)] if word.isidentifier() and word[:2] != "__" else []

    def _functions(self, word: str, user: Unit, outside: int) -> Iterator[Symbol]:
        lookup, index = lookup_of(self._project), index_of(self._project)
        declared = [each for each in lookup.in_sight(user, word) if type(each) is Function]
        sources = self._project.mentioning_among(word, outside)
        yield from (each for each in declared if each.has_body)
        if len(sources) > _FILES_OF_A_COMMON_NAME and not declared:
            return
        yield from (each for prototype in declared if not prototype.has_body for each in lookup.definitions(prototype))
        for unit in () if declared else sources:
            if unit.may_hold_kernel or f"::{word}" in unit.source.text:
                found = index.named(unit, word, word)
                yield from (each for each in found if type(each) is Function and each.has_body and not each.is_private)


def _tests_target(unit: Unit) -> bool:
    """Itself, or in a file that may be a part of one of its functions."""
    parts = (unit.project.includes.resolve(unit, each) for each in unit.summary.includes)
    return any(map(arms_testing_target, (unit, *(each for each in parts if each and not each.summary.is_guarded))))


class _Below:
    """The source files that the checked files' functions are linked to, at any depth."""

    def __init__(self, project: Project, outside: int) -> None:
        self._project = project
        self._index = index_of(project)
        self._outside = outside

    def files(self) -> set[Unit]:
        project = self._project
        naming = project.lasting(_Unchecked).naming(self._outside) if project.is_whole_tree else []
        calling = project.lasting(_Unchecked).including(self._outside) if project.is_whole_tree else -1
        homes = [unit for unit in project.checked if calling >> unit.index & 1]
        own = [each for unit in homes for each in self._index.in_file(unit) if _is_host_code(each)]
        # No call is followed into a method, which may be that of a template's parameter.
        seen = union(map(project.includes.closure, homes)) if naming else 0
        declared = (each for unit in naming if seen >> unit.index & 1 for each in self._index.in_file(unit))
        own += (each for each in declared if each.owner and _is_host_code(each))
        found = self._reached(own, None if project.is_whole_tree else _CALLS_SHOWN)
        if not project.is_whole_tree and any(
            unit.mentions("assume") or self._may_check(unit) for unit in project.checked
        ):
            near, far = self._behind_checks(own)
            found |= self._reached(near, None) | self._reached(far, _CALLS_BELOW_A_FAR_CHECK)
            for each in far:
                reason = f"launches over {_CALLS_BELOW_A_FAR_CHECK} calls below `{each.name}` are past the limit"
                project.leave_undecided(BELOW_FAR_CHECKS, each.span, Unknown(reason, "check the whole tree"))
        return {each.unit for each in found}

    def _behind_checks(self, own: list[Symbol]) -> tuple[list[Symbol], list[Symbol]]:
        """The functions below which a launch may show a test of the GPU that one of these makes.

        Those in the second list hear of it through a long function, or two short ones, in other files.
        """
        project = self._project
        policy = host_policy(project)
        readers, analysis = policy.readers, Analysis(project, policy, Listener())

        def tells_its_callers(function: Symbol) -> bool:
            known = readers.of(function)
            if (known.answers and (function.is_short or function in own)) or not isinstance(function, Function):
                return True
            if not (known.answers or known.may_refuse) or is_registry(function):
                return False
            found = project.attempt(function.unit, lambda: [analysis.generic(function)])
            return not found or isinstance(found[0], str) or _tells(found[0], in_part=function in own)

        checks = [each for each in own if readers.may_check(each) or each.unit.mentions("assume")]
        stored = {name for each in checks for name in readers.kept_by(each.address)}
        told = (each.address for each in readers.found if stored & each.told)
        checks += (user for address in told for user in readers.references.at_address(address) if user not in checks)
        relays: dict[Symbol, int] = {}
        for each in checks:
            users = readers.references.users(each) if tells_its_callers(each) else ()
            checks += (new := [user for user in users if readers.may_check(user) and user not in checks])
            if each not in own:
                relays |= dict.fromkeys(new, relays.get(each, 0) + 1 + (not each.is_short))
        found = [each for each in checks if each in own or not is_registry(each)]
        return [each for each in found if relays.get(each, 0) <= 1], [each for each in found if relays.get(each, 0) > 1]

    def _may_check(self, unit: Unit) -> bool:
        words = unit.words.split()
        if idioms.CAPABILITY_WORDS.isdisjoint(words) and not any(map(idioms.sounds_like_capability, words)):
            return False
        readers = host_policy(self._project).readers
        readers.cover(unit)
        return not readers.names.isdisjoint(words)

    def _reached(self, starts: list[Symbol], depth: int | None) -> set[Symbol]:
        callees, seen, wave = self._project.lasting(_Unchecked).callees, set(starts), starts
        while wave and depth != 0:
            called = dict.fromkeys(each for caller in wave for each in callees(caller, self._outside))
            wave = [each for each in called if each not in seen]
            seen.update(wave)
            wave, depth = [each for each in wave if _is_host_code(each)], depth and depth - 1
        return seen


def _tells(summary: Summary, in_part: bool) -> bool:
    """Whether it gives an answer or refuses some GPUs; with `in_part`, if only for some data."""
    values = (part for each in (summary.result, *summary.outputs.values()) for part in with_parts(each))
    sets = (summary.returns, *(where for value in values for where in value.values()))
    is_told = any(varies_by_target(possibly(each), EVERY_GPU) for each in sets)
    return is_told or (in_part and bool(summary.partly_refused))


def _is_host_code(symbol: Symbol) -> bool:
    return isinstance(symbol, Function) and symbol.has_body and Space.HOST in symbol.space
