"""Which further runs of a project the stated lists call for, and what each of them is handed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from culint.buildfiles.cmake.arch_lists import STANDARD_LISTS
from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.environment import assumed_switch
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.results import Compiled
from culint.buildfiles.cmake.values import Origins, Value, from_text
from culint.buildfiles.cmake.worlds import ALWAYS
from culint.buildfiles.invocations import FROM_SETTINGS, Given, Invocation, Role
from culint.buildfiles.spellings import names_arch_list, parse_listed, refusal_by_cmake
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits, that_compile
from culint.buildfiles.unknowns import unknown
from culint.cuda.archlists import split_list
from culint.cuda.images import Image, cubin
from culint.cuda.toolkits import Target

MOST_RUNS = 6

_LIST, _TORCH_LIST = STANDARD_LISTS
_TORCH_IN_ENVIRONMENT = f"ENV{{{_TORCH_LIST}}}"
_CMAKE_LISTS = (_LIST, "ENV{CUDAARCHS}")
_COPIED_TO_LIST = re.compile(rf"\(\s*{_LIST}\s+\"?\$(?:ENV)?\{{(\w+)\}}")

# Variables by their names in the cache, where the environment's are ENV{NAME}.
_Variables = dict[str, Given]


class Handover(NamedTuple):
    """Invocations that differ only in their lists are pooled into one run, each list under its own toolkits."""

    role: Role
    toolkits: Toolkits
    values: dict[str, Value]
    unchanged_options: frozenset[str] = frozenset()
    # What `archs` asks for under any toolkit.
    archs: frozenset[Image] = frozenset()
    # Whether its toolkits are only those that could compile its lists, since none is stated.
    assumes_toolkits: bool = False

    def as_meant(self, compiled: list[Compiled]) -> list[Compiled]:
        """Undo what came only of spelling `archs` for the project's variable."""
        following = [done for done in compiled if done.targets.settings.follows_archs]
        widest = max((len(_gpus(done.targets.images)) for done in following), default=0)
        if _LIST in self.values:
            # CMake adds PTX to each plain number.
            with_ptx = {image.target.plain for image in self.archs if image.real is None}
            for targets in (done.targets for done in following):
                given = (r for r in targets.requests if FROM_SETTINGS in r.origins and r.text.rstrip("af").isdigit())
                for image in (request.image for request in given):
                    if image and image.real is None and image.target.plain not in with_ptx:
                        targets.images.pop(image, None)
        elif _TORCH_IN_ENVIRONMENT not in self.values and widest <= 1 < len(_gpus(self.archs)):
            # The variable takes one target at a time. With none known, its files take `archs` whole.
            for done in following:
                done.targets.images.clear()
        return compiled

    def give_to(self, run: Interpreter) -> None:
        run.unchanged_options = self.unchanged_options
        for name, value in self.values.items():
            run.cache.variables[name] = (run.narrow(value, self.toolkits), ALWAYS)
            if self.role == Role.SETTINGS and (bare := name.removeprefix("ENV{").removesuffix("}")) in STANDARD_LISTS:
                run.arch_lists.replacements[bare] = run.cache.variables[name][0]


def _gpus(images: Iterable[Image]) -> set[Target]:
    return {image.target.plain for image in images}


def handovers(
    invocations: Sequence[Invocation], bare: Interpreter, compiled: Sequence[Compiled], in_range: Toolkits
) -> list[Handover]:
    """`bare` is the run with nothing given, which shows what the project reads and what it builds anyway."""
    cuda = [done for done in compiled if done.settings.is_cuda]
    stated = [(invocation, _read_by(bare, invocation, cuda)) for invocation in invocations]
    stated = [(invocation, variables) for invocation, variables in stated if not _turns_cuda_off(variables)]
    switches = frozenset(name for _, variables in stated for name in variables)
    groups: dict[tuple[Role, frozenset[tuple[str, str]]], list[tuple[Invocation, _Variables]]] = {}
    built = _built_anyway(cuda)
    for invocation, variables in stated:
        if any(_adds_something(name, given, invocation, built, bare) for name, given in variables.items()):
            others = frozenset((name, "" if _can_pool(given) else given.value) for name, given in variables.items())
            groups.setdefault((invocation.role, others), []).append((invocation, variables))
    pooled = [_pool(role, members, switches, in_range) for (role, _), members in groups.items()]
    ranks = (Role.SETTINGS, Role.SHIPS, Role.TESTS)
    pooled.sort(key=lambda each: (ranks.index(each.role), -sum(map(len, each.values.values()))))
    # Runs are few, so those that set the same variables as an earlier one wait for the others.
    seen: Counter[frozenset[str]] = Counter()
    turns: list[tuple[int, int, int, Handover]] = []
    for handover in filter(lambda each: each.toolkits, pooled):
        seen[frozenset(handover.values)] += 1
        turns.append((ranks.index(handover.role), seen[frozenset(handover.values)], len(turns), handover))
    return [handover for *_, handover in sorted(turns)]


def _turns_cuda_off(variables: _Variables) -> bool:
    return any(assumed_switch(name) and is_false(given.value) for name, given in variables.items())


def _read_by(bare: Interpreter, invocation: Invocation, cuda: Sequence[Compiled]) -> _Variables:
    given = {f"ENV{{{each.name}}}": each for each in invocation.environment}
    given |= {each.name: each for each in invocation.cache}
    always = (*_CMAKE_LISTS, "CMAKE_CUDA_FLAGS", *([_TORCH_LIST] if bare.ignored.torch else []))
    variables = {
        name: each
        for name, each in given.items()
        if name in always or (name in bare.open_names and not name.startswith("CMAKE_"))
    }
    if invocation.role == Role.SETTINGS:
        # `archs` is for every setting of the options, not only for those of one script that passes it on.
        variables = {name: each for name, each in variables.items() if each.images()}
    if invocation.archs and not variables:
        for name, like in _ways_in(bare, cuda):
            if spelled := invocation.archs_as(name.removeprefix("ENV{").removesuffix("}"), like):
                variables[name] = spelled
    return variables


def _ways_in(bare: Interpreter, cuda: Sequence[Compiled]) -> Iterator[tuple[str, str]]:
    """The variables through which the project takes its list, each with its default."""
    if takes_torch_list := _TORCH_IN_ENVIRONMENT in bare.open_names:
        yield _TORCH_IN_ENVIRONMENT, ""
    widest = max(cuda, key=lambda done: len(done.targets.images), default=None)
    origins = {origin for request in (widest.targets.requests if widest else ()) for origin in request.origins}
    # A variable with no default counts if it is what keeps most sources' targets unknown.
    unread = [done for done in cuda if not done.targets.is_whole]
    is_most = not takes_torch_list and 2 * sum(len(done.sources) for done in unread) >= sum(
        len(done.sources) for done in cuda
    )
    hidden = {request.text for done in unread if is_most for request in done.targets.requests if request.image is None}
    copied = {name for script in bare.scripts_run for name in _COPIED_TO_LIST.findall(script.text)}
    for name in filter(names_arch_list, bare.open_names):
        default = bare.arch_lists.settable.get(name, ())
        is_source = any(origin in origins for item in default for origin in item[2] if origin.path)
        is_source |= name in bare.cache.variables and not origins and _has_all_of(widest, default)
        is_source |= name.removeprefix("ENV{").removesuffix("}") in copied
        is_standard = name.removeprefix("ENV{").removesuffix("}") in STANDARD_LISTS
        # CMake's own variables, such as CMAKE_CUDA_ARCHITECTURES_NATIVE, are not for users to set.
        if (
            not is_standard
            and not name.startswith("CMAKE_CUDA_ARCHITECTURES")
            and (is_source or any(unknown(name)[:31] in text for text in hidden))
        ):
            yield name, ";".join(item[0] for item in default)
            return
    is_used = _LIST in bare.open_names or _LIST in bare.arch_lists.statements.values()
    if not takes_torch_list and (is_used or any(done.targets.is_left_open for done in cuda)):
        yield _LIST, ""


def _has_all_of(done: Compiled | None, default: Value) -> bool:
    """For a default that is made from CMake's own list of all targets, and so is spelled nowhere."""
    listed = {image.target for item in default for image in parse_listed(item[0]) or ()}
    return bool(done and listed and listed == {image.target for image in done.targets.images})


def _built_anyway(cuda: Sequence[Compiled]) -> dict[Image, Toolkits]:
    built: dict[Image, Toolkits] = {}
    if not any(done.sources and (done.targets.has_default or not done.targets.is_whole) for done in cuda):
        for images in {id(done.targets): done.targets.images for done in cuda}.values():
            built.update({image: built.get(image, 0) | toolkits for image, toolkits in images.items()})
    return built


def _adds_something(
    name: str, given: Given, invocation: Invocation, built: dict[Image, Toolkits], bare: Interpreter
) -> bool:
    if invocation.role == Role.SETTINGS:
        return True
    if bare.arch_lists.offered and given.images():
        # The project narrows any list to one of its own, which has been followed whole.
        return False
    if name in _CMAKE_LISTS and any(map(refusal_by_cmake, given.value.split(";"))):
        return True
    if not given.images():
        return names_arch_list(given.name) or "compute_" in given.value or "sm_" in given.value
    # A test machine's PTX is not worth a run.
    wanted = [cubin(image.target) if invocation.role == Role.TESTS else image for image in given.images()]
    return any(_toolkits_for(str(image), invocation) & ~built.get(image, 0) for image in wanted)


def _toolkits_for(entry: str, invocation: Invocation) -> Toolkits:
    """Where no toolkit is named, each entry is taken to go with those that have it."""
    images = parse_listed(entry)
    is_named = invocation.toolkit_origin or (invocation.role != Role.SETTINGS and invocation.toolkits != EVERY_TOOLKIT)
    return invocation.toolkits & (EVERY_TOOLKIT if is_named or not images else that_compile(images[0].target))


def _can_pool(given: Given) -> bool:
    """A variable that takes one target, or a list that is not CMake's kind, must be given as it stands."""
    if given.name == _TORCH_LIST or not given.images():
        return bool(given.images())
    is_list = ";" in given.value or given.name in (_LIST, "CUDAARCHS") or given.name.upper().endswith(("S", "LIST"))
    return is_list and split_list(given.value) == given.value.split(";")


def _pool(
    role: Role, members: Sequence[tuple[Invocation, _Variables]], switches: frozenset[str], in_range: Toolkits
) -> Handover:
    toolkits = reduce(or_, (invocation.toolkits for invocation, _ in members)) & in_range
    values: dict[str, Value] = {}
    for name, given in members[0][1].items():
        if not _can_pool(given):
            values[name] = from_text(given.value, given.origins)
            continue
        entries: dict[tuple[str, Origins], Toolkits] = {}
        taken: dict[str, Toolkits] = {}
        for invocation, variables in members:
            for entry in split_list(variables[name].value):
                if new := _toolkits_for(entry, invocation) & ~taken.get(entry, 0):
                    key = (entry, variables[name].origins)
                    entries[key], taken[entry] = entries.get(key, 0) | new, taken.get(entry, 0) | new
        items = [(entry, guard, origins) for (entry, origins), guard in entries.items()]
        if len(members) > 1:
            items.sort(key=lambda item: [image.target for image in parse_listed(item[0]) or ()][:1])
        values[name] = tuple(items)
        toolkits &= reduce(or_, taken.values(), 0)
    archs = frozenset(image for invocation, _ in members for image in invocation.archs)
    unchanged = frozenset() if role == Role.SETTINGS else switches.difference(values)
    is_assumed = not any(invocation.toolkit_origin for invocation, _ in members)
    return Handover(role, toolkits, values, unchanged, archs, is_assumed)
