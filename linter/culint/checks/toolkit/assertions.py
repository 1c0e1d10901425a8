"""A `static_assert` that the target decides, and that fails on one which the project builds for."""

from collections.abc import Iterator

from culint.checks.scope import compiled_with_checked
from culint.checks.toolkit.needs import Need, Wanted
from culint.checks.toolkit.places import Places
from culint.checks.toolkit.surroundings import Surroundings
from culint.checks.toolkit.tracing import Tracer
from culint.cuda.configs import DEVICE, GRID, Configs, of_targets, union, varies_by_target
from culint.cuda.toolkits import TARGETS
from culint.cuda.truth import DEFAULT_LAYER, by_default, possibly, surely
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.wording import describe_targets
from culint.interpret.analysis import semantics_of
from culint.parse import syntax as s
from culint.parse.cxx.mentions import STATIC_ASSERT
from culint.parse.lexical import occurrences, words_of
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.dependence import arms_testing_target, dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.compilation import Focus, Place

_OLDEST_TARGETS = DEVICE & of_targets(TARGETS[:1])


def failed_assertions(project: Project) -> Iterator[Finding]:
    return project.each((unit for unit in compiled_with_checked(project) if unit.mentions("static_assert")), _in_file)


def _in_file(unit: Unit) -> Iterator[Finding]:
    project, offsets = unit.project, _decided_by_target(unit)
    if not offsets:
        return
    semantics, surroundings = semantics_of(project), project.lasting(Surroundings)

    def needs(place: Place) -> Iterator[Wanted]:
        if isinstance(place.node, s.StaticAssert) and (function := place.environment.root.function):
            values = t.options(semantics.constant(place.node.condition, place.environment))
            yield from [Wanted(place.node, None)] * any(type(value) is t.Unresolved for value, _ in values)
            false = union(by_default(where) for value, where in values if isinstance(value, int) and not value)
            # One that fails on every target shows a misread instance, unless its own guard picks the targets.
            if varies_by_target(false & possibly(place.where), DEVICE & possibly(function.presence)):
                yield Wanted(place.node, Need("", GRID & ~(false & DEVICE)))

    tracer = Tracer(semantics, lambda _: (Focus({STATIC_ASSERT}, surely(DEVICE) & DEFAULT_LAYER), needs))
    for function in dict.fromkeys(each for offset in offsets for each in semantics.index.functions_at(unit, offset)):
        failures: dict[Span, tuple[Configs, Span | None]] = {}
        for use, root, site in tracer.reached_in(function):
            if failing := surroundings.shortfall(root, use.where, use.need.accepted):
                earlier, first = failures.get(span := semantics.codes.span(use.node), (0, site))
                failures[span] = earlier | failing, first
        for span, (failing, site) in failures.items():
            yield Finding(
                f"this `static_assert` fails for {describe_targets(failing)}",
                Label(span, "stops the build"),
                (Label(site, "instantiated from here"),) if site else (),
                "keep those targets away from it with a guard, or take them off the list",
                arch_names(failing),
                toolkit_names(failing),
            )


def _decided_by_target(unit: Unit) -> list[int]:
    """Those that read a macro which depends on the target, or for whose sake an `#if` tests it."""
    testing, on_target = set(arms_testing_target(unit)), dependence_of(unit.project).on_target
    text, found = unit.source.text, []
    for offset in occurrences("static_assert", text):
        is_decided = not on_target.isdisjoint(words_of(text[offset : text.find(";", offset)]))
        if (index := unit.arm_at(offset)) != TOP_LEVEL and not testing.isdisjoint(unit.chain_up_to(index)):
            is_decided |= _refuses_targets(unit, index)
        if is_decided and unit.project.shared(Places).are_any_doubtful(unit, [offset], GRID & ~DEVICE):
            found.append(offset)
    return found


def _refuses_targets(unit: Unit, index: int) -> bool:
    """An arm that has code for later targets holds a kernel's body, whose assertions are about its arguments."""
    arm = unit.summary.arms[index]
    code = unit.code[arm.body_start : arm.body_end]
    passes = possibly(unit.project.presence.of_arm(unit, index))
    return bool(passes & _OLDEST_TARGETS) or code.count(";") == code.count("static_assert")
