"""The fix that adds an `#include`."""

from collections.abc import Sequence

from culint.cuda import surface
from culint.cuda.includes import CCCL_FOLDERS
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Edit, Fix
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.unit import Unit


def adding(unit: Unit, header: str, uses: Sequence[int]) -> Fix:
    """After the last include that every use comes under and after, or else ahead of the code.

    A build that leaves the uses out may have no toolkit, so the toolkit's header is safe only under their own guard.
    Nor is one that some toolkit or target of the file refuses.
    """
    text, code = unit.source.text, unit.code
    first = min(uses)
    around = [arm for arm in unit.arms_around(unit.arm_at(first)) if max(uses) < unit.summary.arms[arm].body_end]
    ends = [
        text.find("\n", include.end) + 1
        for include in unit.summary.includes
        if include.end < first and include.arm in (*around, TOP_LEVEL)
    ]
    opening = text.rfind("\n", 0, len(code) - len(code.lstrip())) + 1
    places = [at for at in (opening, *ends) if _is_free(unit, at) and unit.arm_at(at) in (*around, TOP_LEVEL)]
    at = max([*(at for at in places if at in ends or not ends), unit.source.line_starts[0]])
    is_the_toolkits = header.startswith((*CCCL_FOLDERS, "cuda_"))
    is_safe = not is_the_toolkits or unit.path.endswith(".cu") or unit.arm_at(at) == (*around, TOP_LEVEL)[0]
    is_safe &= not possibly(unit.project.targets.supported(unit)) & ~surface.having("headers", "", header)
    line_end = "\r\n" if "\r\n" in text else "\n"
    edit = Edit(unit.span(at, at), f"#include <{header}>{line_end}".encode())
    return Fix(f"include <{header}>", (edit,), safe=is_safe)


def _is_free(unit: Unit, line_start: int) -> bool:
    """Whether a line starts outside every brace and block comment."""
    text, code = unit.source.text, unit.code
    is_in_comment = text.rfind("/*", 0, line_start) > text.rfind("*/", 0, line_start)
    return not is_in_comment and code.count("{", 0, line_start) == code.count("}", 0, line_start)
