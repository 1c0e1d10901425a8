"""One run of a script that culint follows, and how runs cover all toolkits and all stated settings."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.collector import Collector
from culint.buildfiles.compilations import Compilation
from culint.buildfiles.invocations import FROM_SETTINGS, Invocation, Role
from culint.buildfiles.spellings import is_switch, names_arch_list
from culint.buildfiles.text import Text
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.toolkits import GPUS, Target, Version, can_compile
from culint.source.paths import is_within
from culint.source.spans import Span

MAX_STEPS = 200_000
MAX_STEPS_OF_ALL = 3_000_000
MAX_INVOCATIONS = 24
_PASTED_LIST = re.compile(r"(?:sm|compute)_\d+[af]?[;,]\d")
# A version after an equals sign or in a pattern of `case`, however it is spelled.
_SINGLED_OUT = re.compile(
    r"""(?m)(?:[=!]=|-eq| = | in |\||^|\),)[ \t"'(\[*]*(?:\w*\(")?(?:cu)?(1[0-4])[., ]{0,2}(\d)(?!\d)"""
)


class Run:
    """The machine that a script sees: Linux, one toolkit, and only those settings that `invocation` gives."""

    def __init__(self, collector: Collector, folder: str, toolkit: Version, invocation: Invocation | None) -> None:
        self.collector = collector
        self.tree = collector.tree
        self.folder = folder
        self.invocation = invocation
        self.role = invocation.role if invocation else None
        self._toolkit = toolkit
        # All for which the script does what it does in this run.
        self.toolkits: Toolkits = 0
        self.asked_for_toolkit = False
        self.variables_read: set[str] = set()
        # The scripts that it has followed.
        self.texts: set[str] = set()
        self.steps = 0
        self._counted = 0
        self.max_steps = self.most_repeats = MAX_STEPS
        self.failed = False
        # The test that made it fail.
        self.refusal: Span | None = None
        self.compilations: list[Compilation] = []
        # The other builds that it starts.
        self.started: list[Invocation] = []
        # How many it has started, and how many of the latest in a row said nothing new.
        self.builds = self.repeats = 0
        # Those that it starts with variables but no list. One of the variables may choose a list.
        self.switched: list[Invocation] = []

    @property
    def machine(self) -> object:
        """Equal for runs in which a script does the same."""
        return self.folder, self._toolkit, self.invocation

    def toolkit(self) -> Version:
        self.asked_for_toolkit = True
        return self._toolkit

    def getenv(self, name: str, like: str = "") -> str | None:
        self.variables_read.add(name)
        given = self.invocation.getenv(name, like) if self.invocation else None
        return Text.traced(given.value, given.origins) if given else None

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > self.max_steps:
            raise TooDynamicError(f"it takes more than the limit of {self.max_steps:,} steps, so it may never end")
        if self.steps > self._counted + 256:
            self.collector.steps += self.steps - self._counted
            self._counted = self.steps
            if self.collector.steps > MAX_STEPS_OF_ALL:
                raise TooDynamicError(f"the project's scripts take more than the limit of {MAX_STEPS_OF_ALL:,} steps")

    @property
    def has_targets(self) -> bool:
        return any(found.certain_images for found in self.compilations) or any(found.lists() for found in self.started)

    def outcome(self) -> object:
        compiled = [(found.sources, found.certain_images) for found in self.compilations]
        return self.failed, compiled, [found.lists() for found in self.started]


def nvcc_answer(arguments: Collection[str], toolkit: Callable[[], Version]) -> str | None:
    """What nvcc prints when asked about itself."""
    if "-V" in arguments or "--version" in arguments:
        version = toolkit()
        return (
            "nvcc: NVIDIA (R) Cuda compiler driver\nCopyright (c) NVIDIA Corporation\nBuilt on some day\n"
            f"Cuda compilation tools, release {version}, V{version}.999\nBuild cuda_{version}.r{version}/compiler.0_0\n"
        )
    for flags, kind in ((("--list-gpu-arch", "-arch-ls"), "compute"), (("--list-gpu-code", "-code-ls"), "sm")):
        if any(flag in arguments for flag in flags):
            return "".join(f"{kind}_{gpu.number}\n" for gpu in GPUS if can_compile(toolkit(), gpu))
    return None


def for_each_toolkit(attempt: Callable[[Version], Run], among: Toolkits, *, finds_floor: bool = False) -> list[Run]:
    """Newest first. One run stands for all if it never asks which toolkit it has.

    Otherwise it is run for the ends of each major version, for the versions that it tests for equality, and then
    wherever its outcome changes. Unless it is read for its oldest toolkit, that is not done if it gives no targets.
    """
    toolkits = toolkit_sets.members(among)
    runs = {len(toolkits) - 1: attempt(toolkits[-1])}
    newest = runs[len(toolkits) - 1]

    def try_all(wanted: Iterable[int]) -> None:
        runs.update({at: attempt(toolkits[at]) for at in dict.fromkeys(wanted) if at not in runs})

    majors = [list(same) for _, same in groupby(range(len(toolkits)), lambda at: max(toolkits[at].major, 10))]
    if newest.asked_for_toolkit:
        named = {(int(major), int(minor)) for text in newest.texts for major, minor in _SINGLED_OUT.findall(text)}
        try_all([*(at for at, each in enumerate(toolkits) if each in named), *(same[-1] for same in majors[-2:])])
    if not newest.asked_for_toolkit or not (finds_floor or any(run.has_targets for run in runs.values())):
        newest.toolkits = among
        return [newest]
    has_targets = any(run.has_targets for run in runs.values())
    wanted = [at for same in majors for at in (same[0], same[-1])] if has_targets else [0]
    while wanted:
        try_all(wanted)
        gaps = [(low, high) for low, high in pairwise(sorted(runs)) if high > low + 1]
        wanted = [(low + high) // 2 for low, high in gaps if runs[low].outcome() != runs[high].outcome()]
    for low, high in pairwise([-1, *sorted(runs)]):
        runs[high].toolkits = among & toolkit_sets.between(toolkits[low + 1], toolkits[high])
    return [runs[at] for at in sorted(runs, reverse=True)]


Follow = Callable[[Invocation | None, Toolkits], list[Run]]


def for_each_invocation(follow: Follow, collector: Collector, folder: str) -> Iterator[list[Run]]:
    """The runs with nothing given, and then those for each stated list that the script would read."""
    plain = follow(None, EVERY_TOOLKIT)
    yield plain
    read = {name for run in plain for name in run.variables_read}
    collector.variables_read |= read
    alike: dict[object, list[Invocation]] = {}
    for invocation in collector.invocations_for(folder):
        lists = [
            given for given in invocation.environment if given.images() or re.search(r"(sm|compute)_\d", given.value)
        ]
        is_used = any(given.name in read for given in lists) or (lists and any(run.builds for run in plain))
        if is_used or invocation.role == Role.SETTINGS:
            others = [(given.name, given.value) for given in invocation.environment if given.name in read]
            key = (*lists, *others, invocation.role, invocation.archs, invocation.toolkit_origin is None)
            alike.setdefault(key, []).append(invocation)
    if not alike and not any(run.has_targets for run in plain):
        for invocation in collector.switched_invocations:
            others = [(given.name, given.value) for given in invocation.environment if given.name in read]
            is_open = any(found.settings.is_cuda for run in plain for found in run.compilations)
            if (
                others
                and (is_open or any(is_switch(name) for name, _ in others))
                and is_within(folder, invocation.folder)
            ):
                alike.setdefault((*others, invocation.toolkit_origin is None), []).append(invocation)
    ranked = sorted(alike.values(), key=lambda same: (same[0].role != Role.SETTINGS, same[0].role != Role.SHIPS))
    for same in ranked[:MAX_INVOCATIONS]:
        toolkits = 0
        for invocation in same:
            toolkits |= invocation.toolkits
        if toolkits:
            invocation = min(same, key=lambda each: each.toolkits & -each.toolkits)
            runs = follow(invocation, toolkits)
            is_cut_short = bool(invocation.archs) and _may_take_one_gpu(runs, plain)
            yield from (is_cut_short and list(_for_each_gpu(follow, invocation, toolkits))) or [runs]


def _may_take_one_gpu(runs: Sequence[Run], plain: Sequence[Run]) -> bool:
    """Whether a script that was given `archs` pasted it into a flag as one GPU, as `-arch=sm_$(ARCH)` does."""
    if _gpus_from_settings(runs):
        return any(_PASTED_LIST.search(flag) for found in runs[0].compilations for flag in found.flags)
    given, bare = ([found for found in each[0].compilations if found.settings.is_cuda] for each in (runs, plain))
    is_garbled = len(given) < len(bare) or not all(found.images for found in given)
    return is_garbled and any(map(names_arch_list, runs[0].variables_read))


def _gpus_from_settings(runs: Iterable[Run]) -> set[Target]:
    requests = (request for run in runs for found in run.compilations for request in found.requests)
    return {request.image.target.plain for request in requests if request.image and FROM_SETTINGS in request.origins}


def _for_each_gpu(follow: Follow, given: Invocation, among: Toolkits) -> Iterator[list[Run]]:
    """A build whose variable holds one GPU is run once for each of `archs`, as its users would."""
    gpus = dict.fromkeys(image.target.plain for image in given.archs)
    for gpu in gpus if len(gpus) > 1 else ():
        runs = follow(structs.replace(given, archs=tuple(i for i in given.archs if i.target.plain == gpu)), among)
        if gpu in _gpus_from_settings(run for run in runs if not run.failed):
            yield runs
