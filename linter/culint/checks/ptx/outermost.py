"""The kernels, and the functions that nothing calls, which name their way to a function past no sufficient guard."""

from typing import NamedTuple

from culint.cuda.configs import Configs
from culint.cuda.truth import possibly
from culint.preprocess.project import Project
from culint.symbols.function import Function, Space
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

MAX_USERS = 200


class Users(NamedTuple):
    passes: Configs = 0  # in which one of them gets to the function
    has_kernel: bool = False
    has_open_kernel: bool = False  # a template, which may be given any arguments
    is_past_limit: bool = False

    def __or__(self, other: "Users") -> "Users":
        return Users(
            self.passes | other.passes, self.has_kernel | other.has_kernel, self.has_open_kernel | other.has_open_kernel
        )


class OutermostUsers:
    def __init__(self, project: Project) -> None:
        self._project, self._references, self._lookup = project, references_of(project), lookup_of(project)

    def above(self, function: Function, passes: Configs) -> Users:
        found, seen, pending = Users(), {function: passes}, [(function, passes)]
        for symbol, here in pending:
            if len(seen) > MAX_USERS:
                return found._replace(has_kernel=True, is_past_limit=True)
            callers = [] if symbol.is_kernel else self._callers(symbol)
            if not callers:
                found |= Users(here, symbol.is_kernel, symbol.is_kernel and symbol.is_template)
            for user, offset in callers:
                built = self._project.presence.at(user.unit, offset) & self._project.targets.possible(user.unit)
                if user.space is not Space.HOST and (new := here & possibly(built) & ~seen.get(user, 0)):
                    seen[user] = seen.get(user, 0) | new
                    pending.append((user, new))
        return found

    def _callers(self, function: Function) -> list[tuple[Function, int]]:
        """A library's methods share a few names, such as `fma`, so there it is the class that counts."""
        goes_by_class = function.is_in_template_library or not function.name.isidentifier()
        named: Symbol = (self._lookup.class_of(function) if goes_by_class else None) or function
        return [
            (user, offset)
            for user, offset, _ in self._references.to(named)
            if isinstance(user, Function) and user.has_body and user is not function
        ]
