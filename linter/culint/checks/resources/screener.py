"""A first run of the launches that their text leaves in doubt."""

from collections.abc import Iterable, Iterator, Mapping

from culint.checks.launches.tracing import Route
from culint.checks.resources.refusals import LAUNCHES, Refusal
from culint.checks.resources.tracer import ResourceTracer
from culint.interpret.policies.stores import screening_policy
from culint.preprocess.project import Project
from culint.source.unknowns import Unknown
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

# In the first run: statements in all, and users of one function.
MAX_STEPS_SCREENED, MAX_USERS_SCREENED = 20_000, 8


class Screener(ResourceTracer):
    """Finds what is over a limit, but not which GPUs get there. That is slow to work out, and seldom needed."""

    def __init__(self, project: Project, users: Mapping[Function, list[Symbol]]) -> None:
        """Of each kernel, only these `users` are run."""
        super().__init__(project, screening_policy(project))
        self._users = users
        self._climb.max_steps = MAX_STEPS_SCREENED

    def preferred(self, callee: Symbol, users: list[Symbol]) -> list[Symbol]:
        if isinstance(callee, Function) and callee in self._users:
            return [each for each in users if each in self._users[callee]]
        users = super().preferred(callee, users)
        if len(users) > MAX_USERS_SCREENED:
            reason = f"`{callee.name}` has more callers that may give the sizes than the limit of {MAX_USERS_SCREENED}"
            self.project.leave_undecided(LAUNCHES, callee.span, Unknown(reason))
        return users[:MAX_USERS_SCREENED]

    def not_reached(self, kernels: Iterable[Function]) -> Iterator[tuple[Function, Unknown]]:
        if self.analysis.steps > MAX_STEPS_SCREENED:
            yield from ((each, unknown) for each in kernels if (unknown := self.obstacle(each)))

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        return type(route.kernel.facts) is Refusal or super().is_settled(route, is_generic)
