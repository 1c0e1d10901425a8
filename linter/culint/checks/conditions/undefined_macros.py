"""Version macros that an `#if` compares where they are undefined, and so count as 0."""

import re
from collections.abc import Iterator

from culint.checks.conditions.other_compiles import OtherCompiles
from culint.checks.conditions.provision import HEADERS_OF, Provision, may_be_cuda
from culint.checks.conditions.terms import Group, Site, Term, deciding
from culint.cuda.configs import NVCC, PLAIN_CXX
from culint.cuda.predefined import TOOLKIT_MACROS
from culint.diagnostics.findings import Edit, Finding, Fix, Label
from culint.parse.lexical import WORD, blank_all_but_code
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.unit import Unit

_FROM_NVCC = TOOLKIT_MACROS.difference(HEADERS_OF)
_INCLUDES = re.compile(r"\s*+(?:#\s*+include\b.*+\s*+)++")


def undefined_macros(site: Site) -> Iterator[Finding]:
    if site.kind != "directive":
        return
    seen: set[str] = set()
    for *above, leaf in site.root.walk():
        for macro in () if leaf.parts or leaf.is_presence else sorted(_compared_in(site, leaf) - seen):
            source = _source_lacking(site, leaf, macro)
            passes = NVCC if source and source.build.is_cuda else PLAIN_CXX
            if source and deciding(Group(tuple(above), (leaf,)), site.truth_of_leaf, site.reach & passes):
                seen.add(macro)
                yield _finding(site, leaf, macro, source)
                if macro in _FROM_NVCC:
                    return


def _compared_in(site: Site, leaf: Term) -> set[str]:
    words = WORD.findall(site.spelling(leaf.shape.inner))
    return set() if "defined" in words else {*(leaf.reads & TOOLKIT_MACROS), *HEADERS_OF.keys() & words}


def _source_lacking(site: Site, leaf: Term, macro: str) -> Unit | None:
    unit, project = site.unit, site.unit.project
    if macro in HEADERS_OF:
        source = project.shared(Provision).source_lacking(unit, site.start, macro)
        # Outside CUDA code, and for a library, `defined` says that the macro's absence is expected.
        may_be_optional = source and (macro != "CUDA_VERSION" or not source.build.is_cuda)
        is_spelled = macro in site.spelling(leaf.shape.inner)
        is_expected = may_be_optional and (not is_spelled or _is_asked_about(unit, macro))
        return None if is_expected or (source and not may_be_cuda(source) and _only_includes(site)) else source
    macros = project.presence.macros
    if unit.is_header or may_be_cuda(unit) or macro not in site.spelling(leaf.shape.inner):
        return None
    is_supplied = macro in macros.flag_names or macros.definers.get(macro, 0) & project.includes.closure(unit)
    return None if is_supplied or _is_asked_about(unit, "__CUDACC_VER") or _may_go_to_nvcc(unit) else unit


def _may_go_to_nvcc(unit: Unit) -> bool:
    """A build that runs nvcc itself may give it C++ files too, and it defines its version for those."""
    build = unit.project.build
    beside = (each for each in unit.project.units if each.build.is_cuda and each.folder == unit.folder)
    return not build.of_file(unit.path) and any(build.of_file(each.path) for each in beside)


def _only_includes(site: Site) -> bool:
    """A test that only adds headers to a file that nvcc compiles too: plain C++ is better off without them."""
    unit, arm = site.unit, site.unit.summary.arms[site.arm]
    sources = unit.project.units_in(unit.project.includes.ancestors(unit) & unit.project.includes.sources)
    lines = unit.source.text[arm.body_start : arm.body_end]
    is_shared = arm.following == TOP_LEVEL and any(map(may_be_cuda, sources))
    return is_shared and bool(_INCLUDES.fullmatch(lines))


def _is_asked_about(unit: Unit, prefix: str) -> bool:
    asking = re.compile(rf"defined[\s(]*{prefix}")
    return any(asking.search(arm.expression) for arm in unit.summary.arms)


def _finding(site: Site, leaf: Term, macro: str, source: Unit) -> Finding:
    label = Label(site.span_of([leaf]), f"`{macro}` counts as 0")
    if macro in _FROM_NVCC:
        return Finding(
            f"`{macro}` is undefined in a file that nvcc does not compile, so this test sees 0 with every toolkit",
            label,
            help="include <cuda.h> and test `CUDA_VERSION`",
        )
    header = HEADERS_OF[macro][0]
    when = "" if source is site.unit else f" when {source.project.relative(source.path)} is compiled"
    return Finding(
        f"<{header}> has not been included{when}, so `{macro}` is undefined and this test sees 0 with every release",
        label,
        help=f"include <{header}> first",
        fix=_including(site, header),
        cause=site.unit.span(len(macro), len(macro)),
    )


def _including(site: Site, header: str) -> Fix | None:
    """Before the file's first include or this condition, where a guard cannot hide it and no brace is open."""
    unit = site.unit
    if unit.project.shared(OtherCompiles).platforms_of(unit):
        return None
    text = unit.source.text
    outermost = unit.summary.arms[min(index for index, _ in (*site.on_the_way(), (site.arm, True)))].start
    at = min([outermost, *(include.start for include in unit.summary.includes if include.arm == TOP_LEVEL)])
    if "{" in blank_all_but_code(text[:at]):
        at = 0
    line_end = "\r\n" if "\r\n" in text else "\n"
    start = max(text.rfind("\n", 0, at) + 1, unit.source.line_starts[0])
    start = at if text[start:at].strip() else start
    return Fix(f"include <{header}>", (Edit(unit.span(start, start), f"#include <{header}>{line_end}".encode()),))
