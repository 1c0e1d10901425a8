"""Why code exists only in some configurations, for messages."""

from collections.abc import Iterator

from culint.cuda.configs import NVCC
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Label
from culint.parse.expansion import Macro
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.unit import Unit

_MOST_MACROS_SHOWN = 2


def macro_labels(unit: Unit, arm: int) -> Iterator[Label]:
    """The conditions elsewhere that decide the macros which an arm's chain tests."""
    presence, shown = unit.project.presence, 0
    while unit.summary.arms[arm].keyword == "else":
        arm = unit.summary.arms[arm].previous
    for name, state in presence.evaluate_arm(unit, arm).reads.items():
        for meaning, where in state.items():
            definer = presence.macros.unit_of(meaning) if isinstance(meaning, Macro) else None
            if definer is None or not isinstance(meaning, Macro) or shown == _MOST_MACROS_SHOWN:
                continue
            define = meaning.define
            if define.arm != TOP_LEVEL and NVCC & ~possibly(where) and NVCC & where:
                yield Label(definer.directive_span(define.arm), f"decides `{name}`")
            elif (define.body or "").strip().isdigit() or "__CUDA" in (define.body or ""):
                yield Label(definer.span(define.start, define.body_start + len(define.body or "")), f"defines `{name}`")
            else:
                continue
            shown += 1
            break
