"""A quick search for the kernels that may do nothing, or trap, on some targets. The interpreter has the last word."""

from culint.cuda.configs import union
from culint.interpret.device.guards import Guards, is_short
from culint.interpret.device.traps import Traps
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, Space
from culint.symbols.mentions import Mentions

_CALL_DEPTH = 6


class GuardedCode:
    """The functions whose effect may depend on the target, and the names by which kernels reach them."""

    def __init__(self, project: Project, units: list[Unit]) -> None:
        homes = {unit for unit in units if _may_hold_entry(unit)}
        compiled = union(map(project.includes.closure, homes))
        mentions = Mentions(project, compiled, through_types=False)
        self._traps = Traps(project)
        self._guards = guards = Guards(project, mentions, self._traps)
        found = dict.fromkeys(project.each(project.units_in(compiled), guards.in_file))
        seeds = [each for each in found if each.space is not Space.HOST and guards.may_be_reached(each)]
        self._trapping = guards.trapping | set(filter(self._traps.are_in, seeds))
        # Those that may be left with nothing to do, as opposed to a trap.
        self.hollow = set(seeds)
        self.seeds = set(seeds)
        # With no targets known, only a guard in the kernel itself can contradict a check.
        inherited = [each for each in seeds if each.unit.build.images is not None or "constexpr" in each.specifiers]
        reached, names = mentions.climb(inherited, self._may_inherit, _CALL_DEPTH)
        reached = list(dict.fromkeys((*seeds, *reached)))
        self.names = names | guards.names | self._traps.helpers | {each.name for each in seeds}
        entries = [each for each in reached if each.unit in homes and (each.is_kernel or each.is_functor_entry)]
        # Which partial specialisation of a class a launch picks is not worked out.
        self.specialised = [each for each in entries if each.is_of_specialisation and each in self.seeds]
        self.entries = [
            each for each in entries if not each.is_of_specialisation and (each.is_kernel or each in self.seeds)
        ]

    def _may_inherit(self, callee: Definition, user: Definition) -> bool:
        if callee.is_kernel or (user.space is Space.HOST and "constexpr" not in user.specifiers):
            return False
        if user.unit.build.images is None and callee not in self.seeds:
            return False
        if callee in self.hollow and (is_short(user) or "constexpr" in callee.specifiers):
            self.hollow.add(user)
        if callee in self._trapping:
            self._trapping.add(user)
            return True
        if "constexpr" in callee.specifiers or ("bool" in callee.specifiers and callee in self.seeds):
            self._trapping.update(filter(self._traps.are_in, [user]))
            return self._guards.may_be_emptied(user)
        return "void" in callee.specifiers and is_short(user)


def _may_hold_entry(unit: Unit) -> bool:
    """A kernel, or a functor with a guard of its own."""
    has_functor = any(map(unit.mentions, ("operator", "invoke"))) and bool(arms_testing_target(unit))
    return (unit.may_hold_kernel or unit.summary.has_chevrons or has_functor) and unit.build.is_cuda
