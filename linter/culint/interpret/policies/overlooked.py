"""The checks of the GPU that the limits on the search for readers leave out.

They are looked for only where a launch is about to be reported, so that a limit gives an unknown and no false alarm.
"""

from collections.abc import Set
from functools import cache

from culint.cuda.configs import EVERY_GPU, Configs, union, varies_by_target
from culint.cuda.truth import possibly
from culint.interpret.analysis import Analysis
from culint.interpret.events import Event
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.policies.stores import host_policy
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols.bindings import is_registry
from culint.symbols.naming import naming_of
from culint.symbols.regions import FileRegion
from culint.symbols.symbol import Symbol, Variable

_STATE_IT = "state the check with `// culint: assume[sm >= ...]` above the launcher"


class _Stops(Listener):
    reads_data_checks = False

    def stop(self, frame: Frame, node: s.Node) -> None:
        if frame.state.by_configuration:
            frame.note("refusal", frame.span(node))


class Overlooked:
    def __init__(self, project: Project) -> None:
        policy = host_policy(project)
        self._project, self._readers = project, policy.readers
        self._analysis, self._naming = Analysis(project, policy, _Stops()), naming_of(project)
        self._suspects = cache(self._suspects_before)

    def check_before(self, outermost: Symbol, event: Event, at_risk: Configs) -> tuple[Configs, Unknown | None]:
        """Which of some GPUs such a check may keep from an event, and the first reason."""
        on_the_way = [outermost, *(callee for _, callee in event.calls)]
        sites = [*(site for site, _ in event.calls), event.inner or event.span]
        doubted, unknown = 0, None
        for symbol in (each for call in zip(on_the_way, sites, strict=True) for each in self._suspects(*call)):
            gpus, why = (0, "") if symbol in on_the_way else self._refusal(symbol, event.is_gated)
            if gpus & at_risk:
                doubted, unknown = doubted | gpus & at_risk, unknown or Unknown(why, _STATE_IT, symbol.span)
            if doubted == at_risk:
                break
        return doubted, unknown

    def _suspects_before(self, caller: Symbol, site: Span) -> list[Symbol]:
        """A block that registers functions calls none of them."""
        if caller.is_model or is_registry(caller):
            return []
        reached = self._naming.reached(self._naming.named_in(caller, _words_before(caller, site)))
        known = ((each, self._readers.of(each)) for each in reached)
        return [each for each, it in known if isinstance(each, Variable) or (it.sources and not it.is_named)]

    def _refusal(self, symbol: Symbol, is_gated: bool) -> tuple[Configs, str]:
        """A refusal for some data, or a field, protects only a launch that data decides on."""
        if isinstance(symbol, Variable):
            writer = self._readers.stores.writer_past_the_limits(symbol) if is_gated else None
            reason = f"may set `{symbol.name}` by the GPU, but that is past the limit on the users of a field"
            return (EVERY_GPU, f"`{writer}` {reason}") if writer else (0, "")
        found = self._project.attempt(symbol.unit, lambda each: [self._analysis.generic(each)], symbol)
        if not found or isinstance(found[0], str):
            return EVERY_GPU, f"`{symbol.name}` may check the GPU, but could not be run"
        stops = (possibly(each.reach) for each in found[0].events)
        stopped = union(gpus for gpus in stops if varies_by_target(gpus, EVERY_GPU))
        refused = EVERY_GPU & ~possibly(found[0].returns) | stopped * is_gated
        return refused, f"`{symbol.name}` may turn GPUs away, but is past the limit on the length or uses of a check"


def _words_before(function: Symbol, site: Span) -> Set[str]:
    region, item = function.region, function.item
    is_inside = type(region) is FileRegion and site.path == function.unit.path and item.start <= site.start < item.end
    return region.words(item.start, site.start) if is_inside else function.words


def overlooked_in(project: Project) -> Overlooked:
    return project.shared(Overlooked)
