"""From suspect asm statements up to the kernels that hold them, and down again with the interpreter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.ptx.instructions import InKernel, Instructions, held_by
from culint.checks.ptx.outermost import MAX_USERS, OutermostUsers
from culint.checks.ptx.statements import Use, rough_acceptance
from culint.checks.scope import compiled_with_checked
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda import idioms, surface
from culint.cuda.configs import DEVICE, FUTURE, GRID, OF_TARGET, Configs, targets_in, union, varies_by_target
from culint.cuda.truth import Layered, possibly, surely
from culint.diagnostics.shortfall import shortfall
from culint.interpret.analysis import Analysis
from culint.interpret.climbing import Climb
from culint.interpret.events import Event, Summary, decisions_around
from culint.interpret.policies.emission import EmissionPolicy
from culint.interpret.request import Request
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import ANY
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown
from culint.symbols.code import codes_of
from culint.symbols.function import Function, Instantiation, Space
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

INSTRUCTIONS = Kind("instructions", ("missing-arch-guard", "missing-ptx-isa-guard"))
_MAYBE_GUARDED = Unknown(
    "a target or toolkit that rejects it may get here, depending on a macro or template argument that is not known",
    "state the macro with `defines` or `undefines`",
)

MAX_STEPS = 60_000  # for all instructions together
_TARGET_TEST = re.compile(r"NV_PROVIDES_SM_\d+")
_COUNT_TYPES = ("size_t", "int", "unsigned int", "uint32_t")


class Rejection(NamedTuple):
    held: InKernel
    failing: Configs
    statement: Span
    unit: Unit  # the file whose targets count
    is_reached: bool = True  # by a kernel that the build compiles

    @property
    def use(self) -> Use:
        return self.held.use


class Rejections:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._index, self._references = index_of(project), references_of(project)
        # For each function, the passes in which it may hold something that they reject.
        self._needs: dict[Symbol, Configs] = {}
        for function, need in project.each(compiled_with_checked(project), self._suspects):
            self._needs[function] = self._needs.get(function, 0) | need
        self.found: list[Rejection] = []
        self._doubtful: dict[Span, Unknown] = {}
        self._users = OutermostUsers(project)
        if self._needs:
            self._judge_all()

    def _judge_all(self) -> None:
        project, listener = self._project, Instructions(self._needs)
        self._analysis = Analysis(project, _BoundedPolicy(), listener)
        climb = Climb(self._analysis, _can_inherit)
        climb.max_steps = MAX_STEPS
        climb.start_at(self._needs)
        emitted = [*listener.emitted, *listener.doubtful]
        for summary, unknown in climb.outermost():
            top = summary.symbol
            if unknown and self._analysis.steps > MAX_STEPS:
                for event in summary.events:
                    self._doubtful.setdefault(held_by(top, event).use.span, unknown)
            if project.targets.is_offered(top.unit):  # a library's launcher
                emitted += ((top, each) for each in summary.events if isinstance(each.what, InKernel) and each.calls)
                if isinstance(top, Function) and top.is_kernel and not top.is_in_template_library:
                    self._leave_to_unseen_code(top, summary.events)
        for top, event in emitted:
            self.found += self._judged(held_by(top, event), event, event.reach & top.presence, top.unit)
        for holder in self._needs:
            self.found += project.attempt(holder.unit, self._under_own_guard, holder)
        rejected = {rejection.use.span for rejection in self.found}
        for span, unknown in self._doubtful.items():
            if span not in rejected:
                project.leave_undecided(INSTRUCTIONS, span, unknown)

    def _leave_to_unseen_code(self, kernel: Symbol, events: list[Event]) -> None:
        """Whoever instantiates a header's kernel, as at run time, picks its arguments and its target."""
        reason = f"nothing in sight instantiates `{kernel.name}`, so it is not known for which targets that is done"
        for held in (held_by(kernel, each) for each in events if kernel.is_template):
            if shortfall(kernel.unit, surely(possibly(held.reach)), held.use.accepted | GRID & ~DEVICE):
                self._doubtful.setdefault(held.use.span, Unknown(reason, span=kernel.span))

    def _suspects(self, unit: Unit) -> Iterator[tuple[Function, Configs]]:
        for name, accepted in surface.entries("emitted").items():
            for each in self._references.of_word(name, unit.bit) if unit.build.is_cuda else ():
                if isinstance(each.user, Function) and (need := self._need(unit, each.offset, accepted)):
                    yield from [(each.user, need)] * self._project.lasting(Surroundings).means_the_toolkits(unit, name)
        if not (unit.mentions("asm") or unit.mentions("__asm__") or unit.mentions("__asm")) or not unit.build.is_cuda:
            return
        if unit.build.images is None and not (arms_testing_target(unit) or unit.mentions("NV_IF_TARGET")):
            return
        for at, accepted in rough_acceptance(unit):
            if not DEVICE & ~accepted:
                continue
            if macro := unit.define_at(at):
                uses = self._references.of_word(macro.name, self._with_users(unit))
                places = [(each.user.unit, each.offset) for each in uses]
            else:
                places = [(unit, at)]
            for user, offset in places:
                if (need := self._need(user, offset, accepted)) and user.code[offset] != " ":
                    yield from ((each, need) for each in self._references.functions_at(user, offset))

    def _with_users(self, unit: Unit) -> int:
        """The files that include one, and the parts of their functions that stand in files of their own."""
        project, above = self._project, self._project.includes.ancestors(unit)
        beside = project.units_in(lookup_of(project).compiled_with(unit) & ~above)
        return above | union(each.bit for each in beside if not each.summary.is_guarded)

    def _need(self, unit: Unit, offset: int, accepted: Configs) -> Configs:
        live = self._project.presence.at(unit, offset)
        need = shortfall(unit, surely(possibly(live)), accepted | GRID & ~DEVICE)
        if unit.build.images is None and (
            guards := _TARGET_TEST.findall(unit.source.text, max(0, offset - 1000), offset)
        ):
            in_code = self._project.presence.evaluate(unit, offset, guards[-1]).truth.true
            need |= shortfall(unit, surely(possibly(live & in_code)), accepted | GRID & ~DEVICE)
        return need

    def _judged(self, held: InKernel, event: Event, live: Layered, unit: Unit) -> Iterator[Rejection]:
        accepted = held.use.accepted | GRID & ~DEVICE
        if failing := shortfall(unit, live, accepted):
            yield Rejection(held, failing, event.span, unit)
        elif shortfall(unit, surely(possibly(live)), accepted):
            obstacle, unknown = event.obstacle, _MAYBE_GUARDED
            if obstacle and (span := codes_of(self._project).span(obstacle.node)).path in self._project.by_path:
                unknown = Unknown(obstacle.reason, obstacle.help, span)
            self._doubtful.setdefault(held.use.span, unknown)

    def _under_own_guard(self, holder: Function) -> Iterator[Rejection]:
        """A function's own guard says where it may be used, unless its callers say otherwise.

        A kernel may pick its targets in ways that are not followed, but hardly its toolkits.
        """
        if holder.is_kernel or not self._has_own_guard(holder):
            return
        offered = ((held_by(holder, event), event) for event in self._offered(holder) if not event.calls)
        guarded = [(held, event) for held, event in offered if varies_by_target(possibly(held.reach), DEVICE)]
        if not guarded:
            return
        users = self._users.above(holder, self._needs[holder])
        if users.is_past_limit and not users.has_open_kernel:
            reason = f"more functions lead to `{holder.name}` than the limit of {MAX_USERS}"
            open_ = (each for held, event in guarded for each in self._judged(held, event, held.reach, holder.unit))
            self._doubtful.update((each.use.span, Unknown(reason)) for each in list(open_))
        is_offered = bool(users.passes) and holder.unit.is_header and not users.has_kernel
        for held, event in guarded if is_offered or users.has_open_kernel else ():
            for rejection in self._judged(held, event, held.reach, holder.unit):
                if is_offered:
                    yield rejection._replace(is_reached=not self._project.targets.is_included_by_source(holder.unit))
                elif old_toolkits := rejection.failing & ~on_lacking_targets(rejection) & users.passes:
                    yield rejection._replace(failing=old_toolkits)

    def _has_own_guard(self, holder: Function) -> bool:
        summary = self._analysis.generic(holder)
        events = summary.events if isinstance(summary, Summary) else ()
        return any(varies_by_target(possibly(each.reach & holder.presence), DEVICE) for each in events)

    def _offered(self, holder: Function) -> list[Event]:
        """A library's template may be given any size or count, though not any flag or type."""
        instance = self._analysis.semantics.overloads.generic(holder)
        for parameter in holder.template_parameters:
            if getattr(parameter.type, "name", "") in _COUNT_TYPES and not idioms.sounds_like_capability(
                parameter.name
            ):
                instance.bound[parameter.name] = ANY
        summary = Analysis(self._project, _OfferedPolicy(), Instructions(self._needs)).summary(Request(instance))
        return summary.events if isinstance(summary, Summary) else []


class _BoundedPolicy(EmissionPolicy):
    widens = True


class _OfferedPolicy(EmissionPolicy):
    trusts_constants = True


def _can_inherit(callee: Symbol, user: Symbol) -> bool:
    """With no targets known, only a function's own guard can be judged."""
    if not user.unit.build.is_cuda or user.unit.build.images is None:
        return False
    if callee.is_in_template_library and callee.owner and callee.owner.name not in user.words:
        return False  # only a library's type algebra leads from here to there
    is_device_code = isinstance(callee, Function) and Space.DEVICE in callee.space and not _may_launch(callee)
    is_host_code = isinstance(user, Function) and user.space is Space.HOST and not isinstance(user, Instantiation)
    return not (is_device_code and is_host_code) or _may_launch(user) or "constexpr" in user.specifiers


def _may_launch(function: Symbol) -> bool:
    """Whether it may hand device code to a kernel."""
    if function.unit.summary.has_chevrons or function.unit.mentions("cudaLaunchKernelEx"):
        return True
    return isinstance(function, Function) and function.space is Space.HOST and "__device__" in function.words


def on_lacking_targets(rejection: Rejection) -> Configs:
    """Where a newer toolkit would not help, as the newest one for the target rejects it too."""
    columns = (OF_TARGET[target] & DEVICE & ~FUTURE for target in targets_in(rejection.failing))
    return rejection.failing & union(c for c in columns if not rejection.use.accepted >> c.bit_length() - 1 & 1)


def guard_span(rejection: Rejection) -> tuple[Span, int | None] | None:
    """The innermost guard that lets the failing passes through while it stops others."""
    held = rejection.held
    functions = [held.root, *(callee for _, callee in held.calls)]
    around = [d for each in functions for d in decisions_around(each, possibly(each.presence) & DEVICE, DEVICE)]
    for decision in reversed([*around, *held.decisions]):
        sides = ((decision.true, decision.false), (decision.false, decision.true))
        if any(side & ~other and not side & held.reach for side, other in sides):
            return decision.span, decision.arm
    return None


def rejections_of(project: Project) -> list[Rejection]:
    return project.shared(Rejections).found
