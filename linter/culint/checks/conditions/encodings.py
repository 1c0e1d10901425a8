"""Numbers that are written in another scale than the quantity they are compared with."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.conditions.judging import sites_beside
from culint.checks.conditions.measures import Axis
from culint.checks.conditions.shapes import Range
from culint.checks.conditions.terms import Site, Term, Threshold, quoted, result_in
from culint.cuda import surface
from culint.cuda.configs import DEVICE, HOST, Configs, union
from culint.cuda.scales import ARCH_PACKING, CAPABILITY_PACKINGS, MAJOR, VERSION_PACKINGS, Scale
from culint.cuda.toolkits import Version
from culint.cuda.truth import Truth, possibly
from culint.diagnostics.findings import Edit, Finding, Fix, Label, arch_names, toolkit_names
from culint.preprocess.unit import Unit
from culint.preprocess.values import COMPARISONS
from culint.source.paths import is_within

_DECIMAL = re.compile(r"[1-9][\d']*(?=[uUlL]*$)")
_CALL_WITH_ONE_NUMBER = re.compile(r"(\w+)\s*\(\s*([1-9]\d{0,8})\s*\)")
_ARCH_TEST = re.compile(r"(?:__CUDA_ARCH__|_PTX_ARCH)[\s)]*[<>=!]+[\s(]*(\d{3,4})\b")
_CALLED = re.compile(r"\b(\w++)\s*+[(<]")
_KEPLER, _MAXWELL, _VOLTA = Version(3, 0), Version(5, 0), Version(7, 0)


class _Mistake(NamedTuple):
    subject: str
    written: Range
    number: int
    scale: Scale
    readings: list[tuple[Version, int]]  # empty if only the other axis has such a number
    result: bool  # what the test gives on the first release or GPU that it gets wrong
    where: str
    failing: Configs = 0


def wrong_capabilities(site: Site) -> Iterator[Finding]:
    for leaf, mistake in _mistakes(site, Axis.GPU):
        if not (mistake.scale.as_first_generation(mistake.number) and _may_date_from_then(site, mistake.scale)):
            yield _finding(site, leaf, mistake)


def _may_date_from_then(site: Site, scale: Scale) -> bool:
    """Whether a number that is right for capability 1.x may mean that, to judge by the other GPUs that its file tests.

    `__CUDA_ARCH__ >= 120` is a common slip today, whereas `major * 10 + minor >= 12` is an old test of features.
    """
    if _selects_only_old_intrinsics(site):
        return True
    tests = (test for other in sites_beside(site) for test in other.root.thresholds() if not test.scale.product)
    named = [
        test.scale.packing.decode(test.number)[0]
        for test in tests
        if test.number > 0 and not test.is_minor and not test.scale.readings(test.number)
    ]
    is_old = any(version < _KEPLER for version in named)
    if is_old or any(version >= _VOLTA for version in named):
        return is_old
    tests_kepler = any(version < _MAXWELL for version in named)
    return tests_kepler or scale.packing != ARCH_PACKING or _stands_among_old_tests(site.unit)


def _selects_only_old_intrinsics(site: Site) -> bool:
    """Whether all that an `#if` guards are calls such as `__umulhi`, for which no new GPU is needed."""
    if site.kind != "directive":
        return False
    arm = site.unit.summary.arms[site.arm]
    called = set(_CALLED.findall(site.unit.code, arm.body_start, arm.body_end))
    return bool(called) and called <= surface.owners("prototypes") - surface.varying("prototypes")


def _stands_among_old_tests(unit: Unit) -> bool:
    """Whether the nearest folder with datable tests has some for Fermi or Kepler, and none as new as Volta."""
    project, folder = unit.project, unit.path
    dated = {
        each.path: [number for number in map(int, _ARCH_TEST.findall(each.source.text)) if number >= 130]
        for each in (*project.mentioning("__CUDA_ARCH__"), *project.mentioning("CUB_PTX_ARCH"))
    }
    while is_within(folder := os.path.dirname(folder), project.root) and folder != os.path.dirname(folder):
        numbers = [number for path, some in dated.items() if is_within(path, folder) for number in some]
        if any(not 500 <= number < 700 for number in numbers):
            return max(numbers) < 700
    return False


def wrong_versions(site: Site) -> Iterator[Finding]:
    return (_finding(site, leaf, mistake) for leaf, mistake in _mistakes(site, Axis.TOOLKIT))


def _mistakes(site: Site, axis: Axis) -> Iterator[tuple[Term, _Mistake]]:
    for leaf in site.root.leaves():
        if test := leaf.threshold:
            mistake = (
                _in_comparison(site, test) if (test.measure.axis if test.measure else Axis.TOOLKIT) is axis else None
            )
        else:
            mistake = _in_argument(site, leaf, axis) if leaf.axis is axis and site.kind != "host" else None
        if mistake:
            yield leaf, mistake


def _in_comparison(site: Site, test: Threshold) -> _Mistake | None:
    scale, compare = test.scale, COMPARISONS[test.symbol]
    releases = list(test.measure.axis.versions) if test.measure else list(scale.releases)
    if readings := scale.readings(test.number):
        right = scale.encode(readings[0][0]) + readings[0][1]
        wrong = [v for v in releases if compare(scale.encode(v), test.number) != compare(scale.encode(v), right)]
    else:
        wrong = releases if scale.on_other_axis(test.number) else []
    if not wrong:
        return None
    failing = union(test.measure.axis.versions[version] for version in wrong) if test.measure else 0
    span_of_releases = " to ".join(map(str, dict.fromkeys((wrong[0], wrong[-1]))))
    where = test.measure.axis.describe(failing) if test.measure else f"{scale.product} {span_of_releases}"
    result = compare(scale.encode(wrong[0]), test.number)
    return _Mistake(
        site.spelling(test.subject), test.number_range, test.number, scale, readings, result, where, failing
    )


def _in_argument(site: Site, leaf: Term, axis: Axis) -> _Mistake | None:
    """A macro's scale is the one in which it changes its result at the release or GPU that it is given."""
    call = _CALL_WITH_ONE_NUMBER.fullmatch(site.text, *leaf.shape.inner)
    domain = DEVICE if axis is Axis.GPU else HOST
    scales = [axis.scale(packing) for packing in (CAPABILITY_PACKINGS if axis is Axis.GPU else VERSION_PACKINGS)]
    if not call:
        return None
    readings = (scale.packing.decode(int(call[2])) for scale in scales)
    if any(not rest and _changes_at(leaf.truth, version, axis, domain) for version, rest in readings):
        return None
    for scale in scales:
        if meant := scale.readings(int(call[2])):
            reading = meant[0]
            right = scale.encode(reading[0])
            truth = site.unit.project.presence.evaluate(site.unit, site.start, f"{call[1]}({right})").truth
            failing = possibly(truth.true ^ leaf.truth.true) & domain
            if failing and _changes_at(truth, reading[0], axis, domain):
                result = bool(leaf.truth.true & failing)
                return _Mistake(
                    call[1], call.span(2), int(call[2]), scale, meant, result, axis.describe(failing), failing
                )
    return None


def _changes_at(truth: Truth, version: Version, axis: Axis, domain: Configs) -> bool:
    versions = list(axis.versions)
    if version not in versions:
        return False
    index = versions.index(version)
    return result_in(truth, union(axis.versions[v] for v in versions[max(0, index - 1) : index + 2]) & domain) is None


def _finding(site: Site, leaf: Term, mistake: _Mistake) -> Finding:
    scale, written = mistake.scale, quoted(site.spelling(mistake.written))
    product, result = scale.product or "compute capability", str(mistake.result).lower()
    numbers = {version: scale.encode(version) + rest for version, rest in mistake.readings}
    ways = [
        f"write {number} for {product} {version}"
        if scale.packing != MAJOR or not version.minor
        else "compare the minor as well as the major"
        for version, number in numbers.items()
    ]
    other, other_name = scale.on_other_axis(mistake.number), "compute capability" if scale.product else "CUDA"
    if other:
        ways.append(f"test `{'__CUDA_ARCH__' if scale.product else 'CUDART_VERSION'}` for {other_name} {other}")
    if early := scale.as_first_generation(mistake.number):
        ways.append(f"remove the test if it is for compute capability {early}")
    fix = None
    if numbers:
        meant, right = next(iter(numbers.items()))
        message = f"{product} {meant} is {right} to {quoted(mistake.subject)}, not {written}"
        message += f", so this test is {result} on {mistake.where}"
        digits, start = _DECIMAL.match(site.spelling(mistake.written)), site.start + mistake.written[0]
        if digits and len(ways) == 1 and ways[0].startswith("write"):  # with two readings, a fix would be a guess
            fix = Fix(f"write {right}", (Edit(site.unit.span(start, start + digits.end()), b"%d" % right),))
    else:
        kind = "toolkit" if scale.product else "GPU"
        message = f"{written} numbers {other_name} {other}, but {quoted(mistake.subject)} numbers the {kind}"
        message += f", so this test is {result} on every {kind}"
    return Finding(
        message,
        Label(site.span_of([leaf]), "compares numbers of different scales"),
        help=", or ".join(dict.fromkeys(ways)),
        archs=() if scale.product else arch_names(mistake.failing & site.domain),
        toolkits=toolkit_names(mistake.failing) if scale.product else (),
        fix=fix,
    )
