"""The tests of the GPU or the target in the checked files, and the way that each GPU goes at them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from culint.checks.conditions.describing import decided_parts
from culint.checks.conditions.host_sites import host_sites
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group, Site, Term, result_in
from culint.cuda.configs import DEVICE, EVERY_GPU, OF_TARGET, Configs, targets_in, varies_by_target
from culint.cuda.toolkits import Target
from culint.cuda.truth import possibly
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.source.spans import Span


class GpuTest(NamedTuple):
    """A condition, or those operands of one `&&` or `||` in which nothing is unknown."""

    site: Site
    group: Group

    @property
    def span(self) -> Span:
        return self.site.span_of(self.group.operands)

    @property
    def holds(self) -> Configs:
        return possibly(self.group.truth.true) & self.domain

    @property
    def domain(self) -> Configs:
        return self.site.domain & (EVERY_GPU if self.site.kind == "host" else DEVICE)

    def configs_of(self, gpu: Target) -> Configs:
        """The host sees the GPU itself, and device code the image that it loads."""
        build = self.site.unit.build
        if self.site.kind == "host":
            return OF_TARGET[gpu] & self.domain & build.supported_toolkits
        return loading_of(build).passes_of(OF_TARGET[gpu]) if build.is_cuda else 0

    def result_on(self, gpu: Target) -> bool | None:
        return result_in(self.group.truth, self.configs_of(gpu))

    @property
    def result_on_oldest(self) -> bool:
        """That for GPUs which it makes nothing of."""
        return bool(self.holds & OF_TARGET[targets_in(self.domain)[0]])


def gpu_tests(project: Project) -> list[GpuTest]:
    return project.shared(_gpu_tests)


def _gpu_tests(project: Project) -> list[GpuTest]:
    return tests_at(project, (*project.shared(Sites).all, *project.shared(host_sites)))


def tests_at(project: Project, every_site: Iterable[Site]) -> list[GpuTest]:
    checked = set(project.checked)
    sites = (site for site in every_site if site.unit in checked)
    tests = (GpuTest(site, group) for site in sites for group in _known((), (site.root,)))
    # A helper's condition has a site for each caller.
    distinct = {(each.span, each.holds): each for each in tests if varies_by_target(each.holds, each.domain)}
    return [distinct[key] for key in sorted(distinct)]


def _known(above: tuple[Term, ...], parts: tuple[Term, ...]) -> Iterator[Group]:
    """`major == 8` and `minor == 6` stay one test, whatever stands beside them."""
    known = tuple(part for part in parts if [*decided_parts(part)] == [part])
    if known:
        yield Group(above, known)
    for part in parts:
        yield from _known((*above, part), part.parts) if part not in known else ()
