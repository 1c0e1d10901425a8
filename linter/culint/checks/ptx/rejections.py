"""From suspect asm statements up to the kernels that hold them, and down again with the interpreter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.launches.routes import Route, follow_launches
from culint.checks.ptx.emission import InstantiationTracer, OfferedPtxFinder, PtxFinder
from culint.checks.ptx.statements import Use, rough_acceptance
from culint.checks.scope import compiled_with_checked
from culint.cuda.configs import (
    DEVICE,
    FUTURE,
    GRID,
    OF_TARGET,
    Configs,
    targets_in,
    union,
    varies_by_target,
    whole_rows,
)
from culint.cuda.truth import ALWAYS, Layered, by_default, possibly, surely
from culint.diagnostics.shortfall import shortfall
from culint.interpret.flow.interpreter import definition_decisions
from culint.interpret.flow.things import FunctionRef
from culint.interpret.flow.world import Event, World
from culint.interpret.kernels import Kernel
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of
from culint.symbols.mentions import Mention, mentions_of

INSTRUCTIONS = Kind("instructions", ("missing-arch-guard", "missing-ptx-isa-guard"))
_MAYBE_GUARDED = Unknown(
    "a target or toolkit that rejects it may get here, depending on a macro or template argument that is not known",
    "state the macro with `defines` or `undefines`",
)

_TARGET_TEST = re.compile(r"NV_PROVIDES_SM_\d+")
_CALL_DEPTH = 8
_LAUNCHER_DEPTH = 6
# A functor that this many aliases and classes carry is picked by template machinery that is not followed.
_MOST_ALIASES = 12
_NOT_EMITTED_UNLESS_USED = frozenset(("static", "inline", "__inline__", "__forceinline__", "constexpr"))


class Rejection(NamedTuple):
    use: Use
    failing: Configs
    event: Event
    root: Definition  # the kernel that holds it, or the function whose own guard admits it
    unit: Unit  # the file whose targets count


class _Emitted(NamedTuple):
    kernel: Kernel
    unit: Unit
    where: Layered


class Rejections:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._functions = functions_of(project)
        self._mentions = mentions_of(project)
        # For each function, the passes in which it may hold something that they reject.
        self._needs: dict[Definition, Configs] = {}
        for definition, need in project.each(compiled_with_checked(project), self._suspects):
            self._needs[definition] = self._needs.get(definition, 0) | need
        self._outermost: dict[Definition, set[Definition]] = {}
        holders = list(self._needs)
        reached, names = self._mentions.climb(holders, self._inherits, _CALL_DEPTH)
        self._world = World(project, names)
        self.found: list[Rejection] = []
        self._doubtful: set[Span] = set()
        for emitted in self._emitted(reached):
            self.found += project.attempt(emitted.unit, self._in_kernel, emitted)
        for holder in holders:
            self.found += project.attempt(holder.unit, self._under_own_guard, holder)
        for span in self._doubtful - {rejection.use.span for rejection in self.found}:
            project.leave_undecided(INSTRUCTIONS, span, _MAYBE_GUARDED)

    def _suspects(self, unit: Unit) -> Iterator[tuple[Definition, Configs]]:
        if not (unit.mentions("asm") or unit.mentions("__asm__") or unit.mentions("__asm")) or not unit.build.is_cuda:
            return
        if unit.build.images is None and not (arms_testing_target(unit) or unit.mentions("NV_IF_TARGET")):
            return
        for at, accepted in rough_acceptance(unit):
            if not DEVICE & ~accepted:
                continue
            macro = unit.define_at(at)
            mentions = self._mentions.of_word(macro.name, unit).mentions if macro else [Mention(unit, at, None)]
            for user, offset, _ in mentions:
                if (need := self._need(user, offset, accepted)) and user.code[offset] != " ":
                    yield from ((definition, need) for definition in self._functions.at(user, offset))

    def _need(self, unit: Unit, offset: int, accepted: Configs) -> Configs:
        live = self._project.presence.at(unit, offset)
        need = shortfall(unit, surely(possibly(live)), accepted | GRID & ~DEVICE)
        if unit.build.images is None and (
            guards := _TARGET_TEST.findall(unit.source.text, max(0, offset - 1000), offset)
        ):
            in_code = self._project.presence.evaluate(unit, offset, guards[-1]).truth.true
            need |= shortfall(unit, surely(possibly(live & in_code)), accepted | GRID & ~DEVICE)
        return need

    def _inherits(self, callee: Definition, user: Definition) -> bool:
        if callee.is_kernel or user.space is Space.HOST:
            return False
        presence = self._project.presence
        sites = (mention for mention in self._mentions.of(callee).mentions if mention.user is user)
        need = self._needs[callee] & union(possibly(presence.at(site.unit, site.offset)) for site in sites)
        need &= possibly(self._project.targets.possible(user.unit))
        if need:
            self._needs[user] = self._needs.get(user, 0) | need
        return bool(need)

    def _emitted(self, reached: list[Definition]) -> Iterator[_Emitted]:
        templates = []
        for definition in reached:
            if definition.is_functor_entry or (definition.is_kernel and definition.function.is_template):
                templates += self._project.attempt(definition.unit, self._if_suspect, definition)
            elif definition.is_kernel or _is_linked_separately(definition):
                yield _Emitted(Kernel(FunctionRef((definition,))), definition.unit, ALWAYS)
        for definition in templates:
            yield from (
                _Emitted(Kernel(FunctionRef((definition,))), *place) for place in self._instantiations(definition)
            )
        if templates:
            routes = follow_launches(self._project, templates, _is_instantiated, InstantiationTracer, _LAUNCHER_DEPTH)
            yield from (emitted for route in routes for emitted in self._emitted_by(route))

    def _if_suspect(self, template: Definition) -> Iterator[Definition]:
        """A template whose instantiations are worth finding: some of them may hold what their targets reject."""
        if (
            template.unit.build.images is None
            or template.is_of_specialisation
            or len(self._mentions.of(template).names) > _MOST_ALIASES
        ):
            return
        outcome = PtxFinder.outcome(self._world, template, {})
        reaches = ((possibly(event.reach), event.what) for event in (outcome.events if outcome else ()))
        if any(isinstance(use, Use) and reach & self._needs[template] & ~use.accepted for reach, use in reaches):
            yield template

    def _emitted_by(self, route: Route) -> Iterator[_Emitted]:
        toolkits = surely(whole_rows(by_default(route.event.reach)))
        outermost, unit = route.outermost, route.unit
        is_library = outermost.unit.is_header and not self._project.targets.is_included_by_source(outermost.unit)
        if _is_instantiated(route) or is_library:
            yield _Emitted(route.kernel, unit, toolkits)
        else:
            yield from (
                _Emitted(route.kernel, other, toolkits & where) for other, where in self._instantiations(outermost)
            )

    def _instantiations(self, template: Definition) -> Iterator[tuple[Unit, Layered]]:
        """The places of its explicit instantiations."""
        for unit, offset, user in self._mentions.of(template).mentions:
            before = unit.code[unit.outline.statement_around(offset)[0] : offset].split() if user is None else []
            if before[:1] == ["template"] and before[1:] and not before[1].startswith("<"):
                yield unit, self._project.presence.at(unit, offset)

    def _in_kernel(self, emitted: _Emitted) -> Iterator[Rejection]:
        for definition, bound in emitted.kernel.bodies():
            outcome = PtxFinder.outcome(self._world, definition, bound, emitted.kernel.function.owner)
            for event in outcome.events if outcome else ():
                yield from self._judged(event, emitted.where & definition.presence, definition, emitted.unit)

    def _judged(self, event: Event, where: Layered, root: Definition, unit: Unit) -> Iterator[Rejection]:
        use = event.what
        assert isinstance(use, Use)
        live, accepted = event.reach & where, use.accepted | GRID & ~DEVICE
        if failing := shortfall(unit, live, accepted):
            yield Rejection(use, failing, event, root, unit)
        elif shortfall(unit, surely(possibly(live)), accepted):
            self._doubtful.add(use.span)

    def _under_own_guard(self, holder: Definition) -> Iterator[Rejection]:
        """A function's own guard says where it may be used, unless its callers say otherwise.

        A kernel may pick its targets in ways that are not followed, but hardly its toolkits.
        """
        tops = self._outermost_users(holder)
        is_offered = bool(tops) and holder.unit.is_header and not any(top.is_kernel for top in tops)
        if holder.is_kernel or not (is_offered or any(top.is_kernel and top.function.is_template for top in tops)):
            return
        outcome = OfferedPtxFinder.outcome(self._world, holder, {})
        for event in outcome.events if outcome else ():
            if not event.calls and varies_by_target(possibly(event.reach & holder.presence), DEVICE):
                for rejection in self._judged(event, holder.presence, holder, holder.unit):
                    old_toolkits = (
                        rejection.failing & ~on_lacking_targets(rejection) & union(map(self._needs.__getitem__, tops))
                    )
                    if is_offered or old_toolkits:
                        yield rejection if is_offered else rejection._replace(failing=old_toolkits)

    def _outermost_users(self, definition: Definition) -> set[Definition]:
        """The kernels and the functions that nothing calls, which reach it through no guard that is enough."""
        if definition not in self._outermost:
            self._outermost[definition] = set()  # what recursion sees
            users = [] if definition.is_kernel else self._mentions.users(definition)
            above = (self._outermost_users(user) for user in users if user in self._needs)
            self._outermost[definition] = set[Definition]().union(*above) if users else {definition}
        return self._outermost[definition]


def on_lacking_targets(rejection: Rejection) -> Configs:
    """Where a newer toolkit would not help, as the newest one for the target rejects it too."""
    columns = (OF_TARGET[target] & DEVICE & ~FUTURE for target in targets_in(rejection.failing))
    return rejection.failing & union(c for c in columns if not rejection.use.accepted >> c.bit_length() - 1 & 1)


def _is_instantiated(route: Route) -> bool:
    return not route.outermost.function.is_template


def _is_linked_separately(definition: Definition) -> bool:
    function = definition.function
    has_linkage = (
        not function.is_template
        and function.owner is None
        and definition.specifiers.isdisjoint(_NOT_EMITTED_UNLESS_USED)
    )
    return has_linkage and definition.unit.build.separable and Space.DEVICE in definition.space


def guard_span(rejection: Rejection) -> tuple[Span, int | None] | None:
    """The innermost guard that lets the failing passes through while it stops others."""
    event = rejection.event
    functions = [rejection.root, *(callee for _, callee in event.calls)]
    around = [d for each in functions for d in definition_decisions(each, possibly(each.presence) & DEVICE, DEVICE)]
    reach = possibly(event.reach & rejection.root.presence)
    for decision in reversed([*around, *event.decisions]):
        if any(
            side & ~other and not side & reach
            for side, other in ((decision.true, decision.false), (decision.false, decision.true))
        ):
            return decision.span, decision.arm
    return None


def rejections_of(project: Project) -> list[Rejection]:
    return project.shared(Rejections).found
