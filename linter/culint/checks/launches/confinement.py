"""The kernels that are named only where no failing GPU gets, so that it does not matter how they are launched."""

from collections.abc import Mapping

from culint.checks.launches.tracing import Kernel, LaunchTracer, Route
from culint.cuda.configs import Configs
from culint.cuda.truth import possibly
from culint.interpret.call import Call
from culint.interpret.events import Summary
from culint.interpret.frame import Frame
from culint.interpret.objects import Closure
from culint.parse import syntax as s
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.values import ANY_VALUE, Value, is_unknown
from culint.source.unknowns import Unknown
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol


class _Naming(LaunchTracer):
    """Naming a kernel stands for its launch. A lambda that is only given kernels is not run."""

    follows_python = False
    tries_without_arguments = True

    def __init__(self, project: Project, failing: Mapping[Function, Configs]) -> None:
        super().__init__(project)
        self._failing = failing
        self._named: dict[str, list[Function]] = {}
        for kernel in failing:
            self._named.setdefault(kernel.name, []).append(kernel)

    def _note_kernels(self, frame: Frame, node: s.Node) -> None:
        for name in sorted(each for each in frame.code.mentioned_in(node) if isinstance(each, str)):
            for kernel in self._named.get(name, ()):
                frame.note(Kernel(kernel, kernel.name, None, kernel.unit), frame.span(node))

    def call(self, frame: Frame, call: Call) -> Value | None:
        followed = self.analysis.followed & frame.code.mentioned_in(call.node)
        if not call.is_statement or not followed <= self._named.keys() or not self._is_idle_lambda(frame, call.callee):
            return None
        self._note_kernels(frame, call.node)
        return ANY_VALUE

    def _is_idle_lambda(self, frame: Frame, callee: s.Node) -> bool:
        """Whether it is a parameter, or a lambda that names nothing of interest itself."""
        if not (isinstance(callee, s.Name) and callee.local):
            return False
        held = (key for key in frame.value(callee) if not is_unknown(key))
        followed = self.analysis.followed
        return all(type(key) is Closure and followed.isdisjoint(key.code.mentioned_in(key.node)) for key in held)

    def named(self, frame: Frame, node: s.Node) -> None:
        self._note_kernels(frame, node)

    def launch(self, frame: Frame, call: Call, kernel: Value, configuration: Call | None) -> None:
        self._note_kernels(frame, call.callee)

    def write(self, frame: Frame, target: s.Node, value: Value) -> None:
        """It does not matter where a kernel is kept."""

    def is_open(self, summary: Summary) -> bool:
        return bool(summary.events)

    def obstacle(self, symbol: Symbol) -> Unknown | None:
        return self._climb.obstacle(symbol, is_naming_enough=True)

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        loadings = map(loading_of, self.project.targets.of(route.unit))
        passes = self._failing[route.kernel.definition]
        return not any(possibly(route.event.reach) & each.on_gpus(passes) for each in loadings)


def confined(project: Project, failing: Mapping[Function, Configs]) -> set[Function]:
    """`failing` gives the passes in which each kernel may fail."""
    tracer = _Naming(project, failing)
    routes = tracer.routes(failing)
    still_open = {each.kernel.definition for each in routes if not tracer.is_settled(each, False)}
    named = {each.kernel.definition for each in routes}
    return {each for each in named - still_open if tracer.obstacle(each) is None}
