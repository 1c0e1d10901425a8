"""What a template's parameters stand for in one instance, and which of them have been read."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from culint.parse import syntax as s
from culint.symbols.symbol import Scope
from culint.symbols.types import UNKNOWN, Argument, ClassType

if TYPE_CHECKING:
    from culint.symbols.function import Function

OWNER = "the class"


class Lazy:
    """An argument that is worked out when it is first read, so that one which is never read makes no difference."""

    __slots__ = ("_compute", "_value", "is_written", "origin")

    def __init__(
        self, compute: Callable[[], Argument], origin: "tuple[s.Node, ...]" = (), is_written: bool = True
    ) -> None:
        self.is_written = is_written  # as opposed to deduced or defaulted
        self._compute: Callable[[], Argument] | None = compute
        self._value: Argument = UNKNOWN
        self.origin = origin  # the syntax that it comes from

    def get(self) -> Argument:
        if compute := self._compute:
            self._compute = None
            self._value = compute()
        return self._value

    @property
    def is_known(self) -> bool:
        return self._compute is None


def forced(argument: "Argument | Lazy") -> Argument:
    return argument.get() if type(argument) is Lazy else argument


class Environment:
    """A function's, a class's or a template's. A lambda and a shared block have one of their own inside that."""

    __slots__ = (
        "_owner", "bound", "cache", "depth", "function", "is_lambda", "pack_index", "parent", "passed", "reads",
        "rebound", "root", "scope", "usings",
    )  # fmt: skip

    def __init__(
        self, scope: Scope, owner: ClassType | None = None, bound: "dict[Hashable, Argument | Lazy] | None" = None
    ) -> None:
        self.scope = scope
        self._owner = owner
        # By name for a template's parameters, and by local for the types of a generic lambda's.
        self.bound = bound or {}
        self.reads: dict[Hashable, Argument] = {}
        self.cache: dict[Hashable, Argument] = {}
        self.usings: tuple[tuple[str, ...], ...] = ()
        self.function: Function | None = None
        self.root = self
        self.parent: Environment | None = None
        self.depth = 0
        self.is_lambda = False
        self.rebound: dict[s.Local, s.Local] = {}
        self.passed: set[s.Local] = set()  # the outer locals that have been read from inside
        self.pack_index: int | None = None

    def inner(self, depth: int) -> "Environment":
        inner = Environment(self.scope)
        inner.root, inner.parent, inner.depth, inner.pack_index = self.root, self, depth, self.pack_index
        return inner

    def for_item(self, index: int) -> "Environment":
        """That of one round of a pack's expansion."""
        inner = self.inner(self.depth + 1)
        inner.pack_index = index
        return inner

    @property
    def owner(self) -> ClassType | None:
        root = self.root
        root.reads[OWNER] = root._owner
        return root._owner

    def read(self, name: str) -> Argument | None:
        root = self.root
        if name not in root.bound:
            return None
        value = root.reads[name] = forced(root.bound[name])
        return value

    def slot(self, local: s.Local) -> s.Local:
        """As `home`, for a local that is not thereby read."""
        environment = self
        while environment.parent and environment.depth > local.depth:
            local, environment = environment.rebound.get(local, local), environment.parent
        return local

    def home(self, local: s.Local) -> "tuple[Environment, s.Local]":
        """The local that a name means here, and the environment in which it is declared."""
        environment = self
        while environment.parent and environment.depth > local.depth:
            environment.passed.add(local)
            local, environment = environment.rebound.get(local, local), environment.parent
        return environment, local


class Instance(NamedTuple):
    """A function with its template's arguments and its class."""

    function: "Function"
    scope: Scope
    owner: ClassType | None
    bound: "dict[Hashable, Argument | Lazy]"
    prototypes: "tuple[Function, ...]" = ()  # they may hold its default arguments

    def environment(self) -> Environment:
        environment = Environment(self.scope, self.owner, self.bound)
        environment.function = self.function
        return environment

    def answer(self, key: Hashable) -> Argument:
        return self.owner if key is OWNER else forced(self.bound[key])
