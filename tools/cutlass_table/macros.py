"""CUTLASS's feature macros as `#if` groups, for the measured part of library_macros.h."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement

from culint.cuda.configs import (
    DEVICE,
    HOST,
    NVCC,
    OF_TARGET,
    OF_TOOLKIT,
    Configs,
    of_targets,
    of_toolkits,
    targets_in,
    toolkits_in,
)
from culint.cuda.predefined import values_of
from culint.diagnostics.wording import describe_targets, describe_toolkits
from tools.cutlass_table.headers import Headers

_BEGIN = "// Written by tools/cutlass_table, down to the next comment.\n"
_WIDTH = 120


def with_measured_macros(library: str, headers: Headers) -> str:
    """Only macros that vary are modelled, and only those for which being defined and being true are the same."""
    groups = defaultdict(list)
    for name, configs in sorted(headers.defined.items()):
        if configs != NVCC and configs == headers.true[name]:
            groups[configs].append(name)
    text = "".join(
        f"{_directive(configs, headers)}\n" + "".join(f"#define {name} 1\n" for name in names) + "#endif\n"
        for configs, names in groups.items()
    )
    before, _, rest = library.partition(_BEGIN)
    return before + _BEGIN + text + rest[rest.index("\n//") :]


def _directive(configs: Configs, headers: Headers) -> str:
    """A feature of several targets may be one of their newest relative's too, in a later CUTLASS."""
    terms = _cover(configs)
    if len({target.number for target in targets_in(configs)}) > 1:
        families = (target for target in headers.may_gain(configs) if target.suffix == "f")
        terms += [f"CUDA_ARCH_FAMILY({target.number}0) && __culint_unknown()" for target in families]
    lines = ["#if"]
    for term in terms:
        spelled = f"({term})" if "&&" in term and terms[1:] else term
        if len(lines[-1]) + len(spelled) > _WIDTH - 6:
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += f" {spelled}" + " ||" * (term != terms[-1])
    return "\n".join(lines)


def _cover(configs: Configs) -> list[str]:
    """Few terms, each a test of the target and a range of toolkits, whose union is the set."""
    terms = [term for test, columns in _target_tests().items() for term in _terms(test, columns, configs)]
    chosen, left = [], configs
    while left:
        text, covered = max(terms, key=lambda term: ((term[1] & left).bit_count(), -len(term[0])))
        if not covered & left:
            raise ValueError(f"no test selects {describe_targets(left)} with {describe_toolkits(left)}")
        chosen.append((covered & -covered, text))
        left &= ~covered
    return [text for _, text in sorted(chosen)]


def _terms(test: str, columns: Configs, configs: Configs) -> Iterator[tuple[str, Configs]]:
    toolkits = toolkits_in(columns)
    inside = [toolkit for toolkit in toolkits if not columns & OF_TOOLKIT[toolkit] & ~configs]
    if inside and inside == toolkits[toolkits.index(inside[0]) :][: len(inside)]:
        bounds = [f"__culint_cuda{tuple(inside[0])}"] if inside[0] != toolkits[0] else []
        if inside[-1] != toolkits[-1]:
            bounds.append(f"!__culint_cuda{tuple(toolkits[toolkits.index(inside[-1]) + 1])}")
        yield " && ".join(filter(None, [*bounds, test])), columns & of_toolkits(inside)


@cache
def _target_tests() -> dict[str, Configs]:
    numbers = sorted({target.number for target in OF_TARGET})
    tests = {"": NVCC, "!defined(__CUDA_ARCH__)": HOST}
    for low, high in combinations_with_replacement(numbers, 2):
        test = f"__CUDA_ARCH__ {'==' if low == high else '>='} {low}0"
        test += f" && __CUDA_ARCH__ <= {high}0" if low != high != numbers[-1] else ""
        tests[test] = DEVICE & of_targets(target for target in OF_TARGET if low <= target.number <= high)
    families = values_of("__CUDA_ARCH_FAMILY_SPECIFIC__")
    tests |= {f"CUDA_ARCH_FAMILY({value})": configs for value, configs in families.items()}
    specific = (target for target in OF_TARGET if target.suffix == "a")
    return tests | {f"__CUDA_ARCH_FEAT_SM{target.number}_ALL": DEVICE & OF_TARGET[target] for target in specific}
