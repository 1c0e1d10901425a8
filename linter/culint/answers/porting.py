"""What to look at when a GPU is added: lists, kernels, tests, tables and limits."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from culint.answers.arch_tables import arch_tables
from culint.answers.gpu_tests import GpuTest, gpu_tests
from culint.answers.records import KernelStates, State
from culint.answers.story import quote
from culint.buildfiles.kinds import Kind, kind_of
from culint.buildfiles.model import StatedList
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group
from culint.cuda.configs import OF_TARGET, of_targets
from culint.cuda.images import TEGRA
from culint.cuda.limits import GpuLimits, gpu_limits
from culint.cuda.toolkits import Target
from culint.diagnostics.wording import describe_gpus, listed
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span

Topic: TypeAlias = Literal["lists", "kernels", "tests", "tables", "limits"]

_LIMITS: dict[str, Callable[[GpuLimits], int]] = {
    "bytes of shared memory for a block, with an opt-in": lambda gpu: gpu.shared_opt_in,
    "bytes of shared memory on an SM": lambda gpu: gpu.shared_per_sm,
    "threads on an SM": lambda gpu: gpu.threads_per_sm,
    "blocks on an SM": lambda gpu: gpu.blocks_per_sm,
    "registers for a block": lambda gpu: gpu.registers,
    "blocks in a cluster": lambda gpu: gpu.cluster,
}


class Item(NamedTuple):
    target: Target
    topic: Topic
    text: str
    span: Span | None = None


class Port:
    """`today` is the project as it is, and `ported` with the target in its project-wide list, as for `kernels`."""

    def __init__(
        self,
        today: Project,
        ported: Project,
        target: Target,
        setting: Span | None,
        scripts: list[str],
        kernels: list[KernelStates],
    ) -> None:
        self._scripts, self._kernel_states = scripts, kernels
        self._today, self._ported, self._setting = today, ported, setting
        self._target, self._gpu = target, target.plain
        self._sources = [
            unit for unit in today.checked if not unit.is_header and unit.build.is_cuda and unit.build.images
        ]
        builds = {unit.build for unit in self._sources or today.checked}
        self._built = sorted({image.target.plain for each in builds for image in each.compiled_images} - {self._gpu})
        older = [gpu for gpu in self._built if gpu < self._gpu]
        # The GPU that the project knows and that is most like the new one.
        self._nearest = max(older, key=lambda gpu: (gpu not in TEGRA, gpu), default=min(self._built, default=None))

    @cached_property
    def _recent(self) -> set[Target]:
        """The GPUs whose special treatment the new one may need: of its own generation, or else of the last two.

        A test for an older one has passed newer GPUs by before, and so is meant for that one alone.
        """
        older = [gpu for gpu in self._built if gpu < self._gpu]
        majors = sorted({gpu.capability.major for gpu in older if gpu not in TEGRA})
        wanted = majors[-1:] if self._gpu.capability.major in majors else majors[-2:]
        return {gpu for gpu in older if gpu.capability.major >= min(wanted, default=0)}

    def checklist(self) -> list[Item]:
        topics: dict[Topic, Iterator[tuple[str, Span | None]]] = {
            "lists": self._lists(),
            "kernels": self._kernels(),
            "tests": self._tests(),
            "tables": self._tables(),
            "limits": self._limits(),
        }
        return [Item(self._target, topic, *item) for topic, items in topics.items() for item in dict.fromkeys(items)]

    def _lists(self) -> Iterator[tuple[str, Span | None]]:
        lacking = (unit for unit in self._sources if self._target not in _targets(unit))
        lists = Counter((self._place_of_list(unit), self._loaded(unit), self._is_left_out(unit)) for unit in lacking)
        for (span, loaded, is_own), count in sorted(lists.items(), key=lambda item: (item[0][2], -item[1])):
            files = f"{count:,} file{'s' * (count > 1)}"
            whose = f"a list of its own, for {files}" if is_own else f"the project's list, for {files}"
            yield f"{whose}; from it {self._gpu.capability} loads {loaded}", span or self._setting
        told = {(span.path, self._line_of(span)) for span, _, _ in lists if span}
        yield from self._stated_lists(told) if lists else ()

    def _stated_lists(self, told: set[tuple[str, int]]) -> Iterator[tuple[str, Span | None]]:
        """CMake builds up a variable in steps, which together are one list."""
        lists: dict[tuple[str, str | Span], list[StatedList]] = {}
        for stated in self._today.build.stated_lists:
            path = stated.span.path
            lists.setdefault((path, stated.name if kind_of(path) is Kind.CMAKE else stated.span), []).append(stated)
        spellings = (str(self._gpu.capability), str(self._gpu.number))
        for (path, _), steps in lists.items():
            is_told = any((path, self._line_of(each.span)) in told for each in steps)
            if not is_told and not any(word in each.value for each in steps for word in spellings):
                last = steps[-1]
                yield f"`{last.value}`" if last.name in last.value else f"`{last.name}` is `{last.value}`", last.span

    def _line_of(self, span: Span) -> int:
        return self._today.files[span.path].line_of(span.start)

    def _place_of_list(self, unit: Unit) -> Span | None:
        """Its entry for the newest GPU, beside which the new one would go."""
        newest = max(_targets(unit), default=None)
        return unit.build.listing_of(OF_TARGET[newest]) if newest else unit.build.images_origin

    def _loaded(self, unit: Unit) -> str:
        return str(loading_of(unit.build).image_of.get(self._gpu) or "nothing")

    def _is_left_out(self, unit: Unit) -> bool:
        return self._target not in {image.target for image, _ in self._ported.unit(unit.path).build.images or ()}

    def _kernels(self) -> Iterator[tuple[str, Span | None]]:
        """What the nearest GPU runs comes first. Kernels that lack a binary for one reason are one item."""
        alike: dict[tuple[bool, State, str, Span | None], list[KernelStates]] = {}
        for kernel in self._kernel_states:
            fact, nearest = kernel.on(self._gpu), kernel.on(self._nearest or self._gpu)
            is_kept_out = fact.state is State.NOT_LAUNCHED and nearest.state is State.WORKS
            if (fact.state.is_problem and not fact.is_assumed) or is_kept_out:
                is_as_before = bool(self._nearest) and fact.state is nearest.state
                apart = None if is_as_before or fact.state is State.NO_BINARY else kernel.span
                alike.setdefault((is_as_before, fact.state, fact.reason, apart), []).append(kernel)
        for (is_as_before, state, reason, _), kernels in sorted(alike.items(), key=lambda item: item[0][0]):
            names = listed([*dict.fromkeys(f"`{each.name}`" for each in kernels)])
            note = f", as on {self._nearest.capability}" if is_as_before and self._nearest else ""
            yield f"{names}: {state}{note} ({reason})", kernels[0].span

    def _tests(self) -> Iterator[tuple[str, Span | None]]:
        """Those that single out the nearest GPU come first. A flag is listed where it is set, not where it is used."""
        written = (
            test
            for test in gpu_tests(self._ported)
            if test.site.kind == "directive" or any(leaf.shape.sides for leaf in test.group.leaves())
        )
        for test in sorted(
            written, key=lambda each: each.result_on(self._nearest or self._gpu) is each.result_on_oldest
        ):
            plain = test.result_on_oldest
            singled_out = [gpu for gpu in self._built if gpu < self._gpu and test.result_on(gpu) is (not plain)]
            if (
                self._recent.intersection(singled_out)
                and test.result_on(self._gpu) is plain
                and not self._is_taken_in_chain(test)
            ):
                names = describe_gpus(of_targets(singled_out))
                yield f"{quote(self._ported, test.span)} singles out {names}, but not {self._gpu.capability}", test.span

    def _is_taken_in_chain(self, test: GpuTest) -> bool:
        """Whether another branch of its `#if` or `else if` chain is meant for the new GPU."""
        sites, site = self._ported.shared(Sites), test.site
        later = (
            each.site for each in gpu_tests(self._ported) if site.kind == "host" and site in sites.before(each.site)
        )
        others = (GpuTest(each, Group((), (each.root,))) for each in (*sites.before(site), *sites.later(site), *later))
        return any(each.result_on(self._gpu) and not each.result_on_oldest for each in others)

    def _tables(self) -> Iterator[tuple[str, Span | None]]:
        for table in arch_tables(self._ported, self._scripts):
            if not table.has_entry_for(self._gpu):
                majors = [f"{gpu.capability.major}.x" for gpu in sorted(table.gpus)]
                names = listed(majors) if table.is_by_major else describe_gpus(of_targets(table.gpus))
                yield f"{table.what} has entries for {names}, but none for {self._gpu.capability}", table.span

    def _limits(self) -> Iterator[tuple[str, Span | None]]:
        known = gpu_limits()
        if self._gpu not in known or self._nearest not in known:
            return
        assert self._nearest
        for what, limit in _LIMITS.items():
            now, before = limit(known[self._gpu]), limit(known[self._nearest])
            is_lowest = all(now < limit(known[gpu]) for gpu in self._built if gpu in known)
            if now < before:
                note = ", and fewer than on any GPU that is built for" * is_lowest
                yield f"{now:,} {what}, down from {before:,} on {self._nearest.capability}{note}", None


def _targets(unit: Unit) -> set[Target]:
    return {image.target for image in unit.build.compiled_images}
