"""The compiles other than nvcc's, in which a version macro is undefined and so a version test still has work to do."""

import re
from collections.abc import Callable, Container, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.provision import HEADERS_OF, Provision, may_be_cuda
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group, Site, Term, deciding
from culint.cuda.configs import HOST, OF_TOOLKIT, PLAIN_CXX, Configs
from culint.cuda.predefined import TOOLKIT_MACROS
from culint.cuda.toolkits import OLDEST_TOOLKIT
from culint.cuda.truth import FALSE, TRUE, UNDECIDED, Truth, possibly
from culint.parse.lexical import WORD
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import COMPARISONS

_FROM_HEADERS = TOOLKIT_MACROS.intersection(HEADERS_OF)
_FROM_COMPILER = TOOLKIT_MACROS - _FROM_HEADERS
_TESTED_NAME = re.compile(r"(?:defined\b[\s(]*)?(\w+)[\s)]*")
_EXPECTS_HOST_COMPILER = re.compile(r"defined[\s(]*(?:__CUDACC__|__NVCC__|__CUDACC_VER_M)")


class Platform(NamedTuple):
    switch: re.Pattern[str]  # the macros that are on there
    lacks: frozenset[str]
    # The folder of its headers. Such a platform builds whole sources, so their headers are built for it too.
    headers: str = ""


_PLATFORMS = (
    Platform(re.compile(r"(?:\w*_)?(?:HIP|ROCM|HIPCC|HIPBLAS|HIP_PLATFORM_(?:AMD|HCC))_*"), TOOLKIT_MACROS, "hip/"),
    Platform(re.compile(r"(?:\w*_)?MUSA(?:CC)?_*"), TOOLKIT_MACROS, "musa"),
    Platform(re.compile(r"__CUDACC_RTC__"), _FROM_HEADERS),
    Platform(re.compile(r"__CUDA__"), _FROM_COMPILER),
)
_WITHOUT_HEADER = Platform(re.compile(r"(?!)"), _FROM_HEADERS)


def names_a_platform(text: str) -> bool:
    words = set(WORD.findall(text))
    return any(any(map(each.switch.fullmatch, words)) or (each.headers and each.headers in text) for each in _PLATFORMS)


class OtherCompiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sites = project.shared(Sites)
        self._platforms: dict[Unit, list[Platform]] = {}

    def need(self, site: Site, group: Group, result: bool, rows: Configs, doomed: Container[Term]) -> bool:
        """Whether some other compile gets to these operands, and has the opposite of their `result` under nvcc.

        `doomed` are the leaves that may be removed at the same time, and so cannot be relied on to shield them.
        """
        for of_leaf, within in self._compiles(site, rows):
            for index, is_taken in site.on_the_way():
                passed = self._sites.of_arm(site.unit, index)
                truth = passed.root.truth_from(partial(of_leaf, passed))
                within &= possibly(truth.true if is_taken else truth.false)
            here = {leaf: of_leaf(site, leaf) for leaf in site.root.leaves()}
            lasting = here | {leaf: UNDECIDED for leaf in here if leaf in doomed}
            truth = group.truth_from(here.__getitem__)
            if deciding(group, lasting.__getitem__, within) & (truth.negated() if result else truth).certain:
                return True
        return False

    def platforms_of(self, unit: Unit) -> list[Platform]:
        if unit not in self._platforms:
            ruled_out = {name for name, body in unit.options.defines if body is None}
            tested = {word for arm in unit.summary.arms for word in WORD.findall(arm.condition)}
            self._platforms[unit] = [
                platform
                for platform in _PLATFORMS
                if not any(map(platform.switch.fullmatch, ruled_out))
                and (any(map(platform.switch.fullmatch, tested)) or self._shares_a_source(unit, platform))
            ]
        return self._platforms[unit]

    def _compiles(self, site: Site, rows: Configs) -> Iterator[tuple[Callable[[Site, Term], Truth], Configs]]:
        unit = site.unit
        if self._is_read_without_nvcc(unit):
            yield Site.truth_of_leaf, PLAIN_CXX & rows
            asked = {name for leaf in site.root.leaves() if leaf.is_presence for name in leaf.reads & _FROM_HEADERS}
            if not all(self._project.shared(Provision).is_sure(unit, site.start, name) for name in asked):
                yield self._truth_on(_WITHOUT_HEADER), HOST
        for platform in self.platforms_of(unit):
            yield self._truth_on(platform), HOST

    def _truth_on(self, platform: Platform) -> Callable[[Site, Term], Truth]:
        def of_leaf(site: Site, leaf: Term) -> Truth:
            if leaf.axis is Axis.TOOLKIT and leaf.reads & platform.lacks:
                return _truth_if_undefined(leaf)
            if leaf.axis is Axis.GPU and platform.headers and self._leaves_arch_undefined:
                return leaf.truth
            if tested := _TESTED_NAME.fullmatch(site.spelling(leaf.shape.inner)):
                for other in _PLATFORMS:
                    if other.switch.fullmatch(tested[1]):
                        return TRUE if other is platform else FALSE
            return UNDECIDED

        return of_leaf

    @cached_property
    def _leaves_arch_undefined(self) -> bool:
        return "__CUDA_ARCH__" not in self._project.presence.macros.definers

    def _is_read_without_nvcc(self, unit: Unit) -> bool:
        project = self._project
        if project.targets.possible(unit) & PLAIN_CXX:
            return unit.is_header or not may_be_cuda(unit)
        if not unit.is_header:
            return False
        if any(_EXPECTS_HOST_COMPILER.search(arm.expression) for arm in unit.summary.arms if "__" in arm.condition):
            return unit.suffix != ".cuh" or unit.mentions("__CUDACC__")
        is_library = not project.targets.is_included_by_source(unit)
        return is_library and not (unit.suffix == ".cuh" or unit.mentions("__device__") or unit.mentions("__global__"))

    def _shares_a_source(self, unit: Unit, platform: Platform) -> bool:
        porting = self._porting.get(platform.headers, 0)
        includes = self._project.includes
        return bool(porting and (includes.closure(unit) | includes.ancestors(unit)) & porting)

    @cached_property
    def _porting(self) -> dict[str, int]:
        """The files that include each platform's own headers."""
        prefixes = tuple(platform.headers for platform in _PLATFORMS if platform.headers)
        porting = dict.fromkeys(prefixes, 0)
        for unit in self._project.units:
            for include in unit.summary.includes:
                if include.name.startswith(prefixes):
                    porting[next(filter(include.name.startswith, prefixes))] |= unit.bit
        return porting


def _truth_if_undefined(leaf: Term) -> Truth:
    """Through a macro, 0 acts as the oldest release does, unless the test is of a release outside those modelled."""
    if leaf.threshold:
        return TRUE if COMPARISONS[leaf.threshold.symbol](0, leaf.threshold.number) else FALSE
    if leaf.is_presence:
        return FALSE
    if leaf.result_in(HOST) is not None:
        return UNDECIDED
    return TRUE if leaf.result_in(HOST & OF_TOOLKIT[OLDEST_TOOLKIT]) else FALSE
