"""The needs of a function, and of each instance that the build makes of a template."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from culint.checks.toolkit.needs import Need, Wanted
from culint.cuda.configs import GRID
from culint.cuda.truth import POSSIBLE_LAYER, Layered, possibly
from culint.interpret.analysis import semantics_of
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.compilation import Compilation, Focus, Place
from culint.symbols.environment import Instance
from culint.symbols.instantiations import Instances, Instantiations
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Symbol

# Between code that is no template and one which needs something only with certain arguments.
MAX_LONG_TEMPLATES = 2

_CONDITIONAL_WORDS = frozenset(("IF", "ONLY", "SINCE", "WHEN", "UNLESS"))

Needs: TypeAlias = Callable[[Place], Iterable[Wanted]]


class Use(NamedTuple):
    """`through` is the call that hands a half to the template in which `node` stands."""

    node: s.Node
    need: Need
    where: Layered
    through: s.Node | None = None


class Walked(NamedTuple):
    uses: list[Use]
    reads: dict[Hashable, t.Argument]
    is_past_limit: bool
    is_dependent: bool  # other arguments of its template could give other uses


class Reached(NamedTuple):
    """A use that the build of `root` compiles, starting from `site` if it is in a template."""

    use: Use
    root: Unit
    site: Span | None = None


class Tracer:
    """`reader` tells what to look at in a symbol, and what that needs."""

    def __init__(self, semantics: Semantics, reader: Callable[[Symbol], tuple[Focus, Needs]]) -> None:
        self._semantics, self._reader = semantics, reader

    def walk(self, symbol: Symbol, instance: Instance | None = None) -> Walked:
        return self._walk(symbol, instance, *self._reader(symbol))

    def reached_in(self, symbol: Symbol) -> Iterator[Reached]:
        """The uses in a symbol, or in each of its instances."""
        walked = self.walk(symbol)
        if not symbol.is_template:
            return (Reached(use, symbol.unit) for use in walked.uses)
        is_open = walked.uses or walked.is_dependent
        return self.in_instances(symbol, self.instances_of(symbol, walked) if is_open else Instances())

    def instances_of(self, symbol: Symbol, generic: Walked) -> Instances:
        if symbol.is_in_template_library and not generic.uses:
            return Instances(is_complete=False)
        search = _instantiations if generic.uses else _near_instantiations
        return self._semantics.project.lasting(search).of(symbol, frozenset(generic.reads))

    def in_instances(self, symbol: Symbol, instances: Instances) -> Iterator[Reached]:
        walks: list[Walked] = []
        for each in instances.found:
            walked = next((earlier for earlier in walks if holds_for(earlier, each.instance)), None)
            if walked is None:
                walks.append(walked := self.walk(symbol, each.instance))
            for use in walked.uses:
                yield Reached(use._replace(where=use.where & each.where), each.root, each.site)

    def _walk(self, symbol: Symbol, instance: Instance | None, focus: Focus, needs: Needs) -> Walked:
        compilation = Compilation(self._semantics, symbol, instance, focus)
        uses: dict[Hashable, Use] = {}
        doubtful_until, is_dependent = 0, False
        for place in compilation:
            node = place.node
            if type(node) is s.Call and _may_leave_out_its_arguments(node):
                doubtful_until = max(doubtful_until, node.end)
            for used, need, where, through in needs(place):
                where &= place.where & POSSIBLE_LAYER if node.start < doubtful_until else place.where
                if need is None:
                    is_dependent = True
                elif need.accepted | need.provided != GRID and possibly(where):
                    earlier = uses.get(key := (id(used), need), Use(used, need, where, through))
                    uses[key] = earlier._replace(where=earlier.where | where)
        reads = compilation.reads
        return Walked(list(uses.values()), reads, compilation.is_past_limit, is_dependent and bool(reads))


def holds_for(walked: Walked, instance: Instance) -> bool:
    """Whether an instance has the arguments that a walk of another one read."""
    return all(instance.answer(key) == value for key, value in walked.reads.items())


def _instantiations(project: Project) -> Instantiations:
    return Instantiations(semantics_of(project))


def _near_instantiations(project: Project) -> Instantiations:
    return Instantiations(semantics_of(project), MAX_LONG_TEMPLATES)


def _may_leave_out_its_arguments(call: s.Call) -> bool:
    """A macro that is not in sight, and whose name suggests a condition."""
    name = call.callee.name if isinstance(call.callee, s.Name) else ""
    return name.isupper() and not _CONDITIONAL_WORDS.isdisjoint(name.split("_"))
