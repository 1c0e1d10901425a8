"""A call's arguments. Each is evaluated when it is first read."""

from collections.abc import Sequence
from functools import cached_property, partial

from culint.interpret.frame import Frame
from culint.interpret.objects import Deferred, Record
from culint.parse import syntax as s
from culint.preprocess.values import Value, constant
from culint.symbols import types as t
from culint.symbols.environment import Environment, Lazy

# A longer list that names nothing of interest is data.
MAX_ITEMS = 256


class Call:
    """`nodes` is None if the arguments are not known, as when unseen code calls what it has been given."""

    guessed: tuple[int, ...] = ()  # the arguments that come from a constant which is not known

    def __init__(
        self, frame: Frame, node: s.Node, nodes: Sequence[s.Node] | None, name: str = "", is_statement: bool = False
    ) -> None:
        self.frame = frame
        self.node = node
        self.name = name
        self.is_statement = is_statement
        self.are_known = nodes is not None
        self.arguments = [*frame.semantics.names.spread(nodes or (), frame.environment)]
        self.receiver: s.Node | None = None  # the object that a method is called on, if it is written
        self.this: Value | Deferred | None = None
        self._values: dict[int, Value] = {}
        if self.arguments and (spread := frame.policy.spread(frame, self.arguments[-1][0])):
            self._values = dict(enumerate(spread, len(self.arguments) - 1))
            self.arguments += self.arguments[-1:] * (len(spread) - 1)

    def __len__(self) -> int:
        return len(self.arguments)

    @property
    def callee(self) -> s.Node:
        """What stands for the call in a message."""
        node = self.node
        return node.callee if isinstance(node, s.Call) else node.kernel if isinstance(node, s.Launch) else node

    @property
    def nodes(self) -> list[s.Node]:
        return [node for node, _ in self.arguments]

    @cached_property
    def types(self) -> list[Lazy] | None:
        type_of = self.frame.semantics.type_of
        return [Lazy(partial(type_of, *each), (each[0],)) for each in self.arguments] if self.are_known else None

    def value(self, index: int) -> Value:
        if index not in self._values:
            guesses, self._values[index] = self.frame.run.guesses, self._evaluate(*self.arguments[index])
            if self.frame.run.guesses != guesses:
                self.guessed += (index,)
        return self._values[index]

    def give(self, index: int, value: Value) -> None:
        self._values[index] = value

    def _evaluate(self, node: s.Node, environment: Environment) -> Value:
        frame = self.frame
        outer, frame.environment = frame.environment, environment
        try:
            return frame.value(node)
        finally:
            frame.environment = outer

    def values(self) -> list[Value]:
        return [self.value(index) for index in range(len(self))]

    def evaluate_telling(self) -> None:
        """Evaluate the arguments that may bear on the analysis, so that their own calls are not missed."""
        frame = self.frame
        for index, (node, _) in enumerate(self.arguments):
            if frame.listener.hears_expressions or frame.must_run(node):
                self.value(index)

    @property
    def telling(self) -> list[Value]:
        """The values that have been evaluated so far."""
        return [*self._values.values()]

    def aggregate(self, type_: t.Argument = None, is_list: bool = False) -> Value:
        """The object that the arguments make as a list in braces."""
        nodes = self.nodes
        if len(nodes) == 1 and not (is_list or type_ or isinstance(nodes[0], s.Designated | s.Braces)):
            return self.value(0)
        if len(nodes) > MAX_ITEMS and not any(map(self.frame.must_run, nodes)):
            return self.frame.policy.data
        keys = [node.name if isinstance(node, s.Designated) else index for index, node in enumerate(nodes)]
        return constant(Record(dict(zip(keys, self.values(), strict=True)), type_, is_new=True))

    def without(self, count: int) -> "Call":
        """The same call without its first arguments."""
        rest = Call(self.frame, self.node, (), self.name, self.is_statement)
        rest.arguments = self.arguments[count:]
        rest._values = {index - count: value for index, value in self._values.items() if index >= count}
        return rest


def name_of(callee: s.Node) -> str:
    return callee.name if isinstance(callee, s.Name) else callee.member.name if isinstance(callee, s.Member) else ""
