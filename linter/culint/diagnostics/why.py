"""Why code exists only in some configurations, for messages."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from culint.cuda.configs import NVCC
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label
from culint.parse.conditions import parse_condition
from culint.parse.expansion import Macro
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import spell
from culint.preprocess.unit import Unit

if TYPE_CHECKING:
    from culint.preprocess.project import Project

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


class MissingBrackets(NamedTuple):
    label: Label
    advice: str


def missing_brackets(unit: Unit, arm: int) -> MissingBrackets | None:
    """A macro whose body, for lack of brackets, is torn apart by the operators of a condition that leads to an arm."""
    unit, arm = unit.locate(arm)
    presence = unit.project.presence
    for index in (each for around in unit.arms_around(arm) for each in unit.chain_up_to(around)):
        start, text = unit.summary.arms[index].start, unit.summary.arms[index].expression.strip()
        for atom in parse_condition(text).atoms:
            evaluation = presence.evaluate(unit, start, spell(atom.tokens))
            macros = [each for each in evaluation.reads.get(atom.name, ()) if isinstance(each, Macro)]
            if evaluation.is_one_operand or not macros or not (definer := presence.macros.unit_of(macros[0])):
                continue
            first, last = atom.tokens[0][1], atom.tokens[-1][1] + len(atom.tokens[-1][0])
            meant = presence.evaluate(unit, start, f"{text[:first]}({text[first:last]}){text[last:]}")
            if meant.truth != presence.condition(unit, index):
                define = macros[0].define
                body = " ".join((define.body or "").split())
                reading = " ".join(f"{text[:first]}{body}{text[last:]}".split())
                span = definer.span(define.start, define.body_start + len(define.body or ""))
                return MissingBrackets(
                    Label(span, f"`{atom.name}` has no brackets, so the guard reads `{reading}`"),
                    f"put brackets around the body of `{atom.name}`: without them the guard reads `{reading}`",
                )
    return None


def with_missing_brackets(finding: Finding, project: "Project") -> Finding:
    """Names such a macro as the cause, if one spoils a guard at any of a finding's places."""
    for label in (finding.primary, *finding.related) if finding.archs or finding.toolkits else ():
        unit = project.by_path.get(label.span.path)
        arms = unit.summary.arms if unit else []
        index = bisect_left(arms, label.span.start, key=lambda arm: arm.start)
        is_directive = index < len(arms) and arms[index].start == label.span.start
        if unit and (found := missing_brackets(unit, index if is_directive else unit.arm_at(label.span.start))):
            related = (*(each for each in finding.related if each.span != found.label.span), found.label)
            return structs.replace(finding, related=related, help=found.advice)
    return finding
