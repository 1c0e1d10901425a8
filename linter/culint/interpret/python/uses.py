"""What becomes of a binding, and of the Python that leads to it, in the functions that are run."""

import ast
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from culint.interpret.events import Event
from culint.interpret.listener import Listener
from culint.interpret.objects import Frozen, frozen, resolved
from culint.interpret.python import library, natives
from culint.interpret.python.analysis import PythonAnalysis
from culint.interpret.python.expressions import OF_A_TENSOR
from culint.interpret.python.frame import PythonFrame
from culint.interpret.python.objects import Arguments, Function, Instance, Native, all_parts, tells_gpus_apart
from culint.interpret.state import Obstacle, doubted
from culint.preprocess.values import Value, is_unknown
from culint.source.unknowns import Unknown
from culint.symbols.bindings import Binding
from culint.symbols.python_definitions import Definition

if TYPE_CHECKING:
    from culint.preprocess.project import Project

STATE_IT = "state the check with `// culint: assume[sm >= N]` on the function that Python calls"


# The arguments that the GPU decides, by position.
Flags: TypeAlias = tuple[tuple[int, Frozen], ...]


def why_not_rerun(name: str) -> str:
    return f"`{name}` is given something that may depend on the GPU, and branches on its arguments"


def _flags(frame: PythonFrame, tree: ast.AST, arguments: Arguments) -> Flags | None:
    """None unless each argument that may depend on the GPU is a known number in a known position."""
    flags, written = list[tuple[int, Frozen]](), getattr(tree, "args", [])
    for index, value in enumerate(map(resolved, arguments.positional)):
        words = (word for each in written[index : index + 1] for word in frame.module.facts(each).words - OF_A_TENSOR)
        is_telling = tells_gpus_apart(value)
        if is_telling and all(isinstance(key, int) for key in value):
            flags.append((index, frozen(value)))
        elif is_telling or any(map(library.may_be_check, words)):
            return None
    return None if any(tells_gpus_apart(resolved(each)) for each in arguments.named.values()) else tuple(flags)


class _Settling(Listener):
    def __init__(self, is_settled: Callable[[Event], bool], settled: list[Event]) -> None:
        self._is_settled, self._settled = is_settled, settled

    def open_events(self, symbol: Any, events: list[Event], is_generic: bool) -> list[Event]:
        remaining = list[Event]()
        for event in events:
            (self._settled if self._is_settled(event) else remaining).append(event)
        return remaining


class Uses(PythonAnalysis):
    """An event is a call of the binding, with its `Flags`. `is_gated` if its C++ branches on data before a launch."""

    def __init__(
        self, project: "Project", binding: Binding, is_gated: bool, is_settled: Callable[[Event], bool]
    ) -> None:
        self.settled: list[Event] = []
        super().__init__(project, _Settling(is_settled, self.settled))
        self.project, self.binding, self._is_gated = project, binding, is_gated
        self.native_names.add(binding.name)
        self.used: set[Hashable] = set()
        self.lost: dict[Hashable, Unknown] = {}  # what may be called in a way that is not followed
        self.meanings: dict[tuple[Definition | None, str], set[Hashable]] = {}  # of a followed name, in a user
        self.holders: list[tuple[Definition, str]] = []  # the fields and globals that were given followed code

    def may_be_native(self, owner: Hashable) -> bool:
        return natives.may_be_extension(owner)

    def call_native(self, frame: PythonFrame, tree: ast.AST, callee: Native, arguments: Arguments) -> None:
        is_meant = natives.is_meant(self.project, self.binding, callee.owner)
        if is_meant is False or frame.run is not frame:
            return
        self.used.add(self.binding)
        node, entry = frame.node(getattr(tree, "func", tree)), frame.state
        frame.state = entry.on(doubted(entry.path, entry.partly_refused if self._is_gated else 0))
        frame.state.is_gated |= self._is_gated
        reason, flags = "", None
        if is_meant is None:
            reason = f"it could not be told whose `{callee.name}` this is"
        elif self._is_gated and (flags := _flags(frame, tree, arguments)) is None:
            reason = why_not_rerun(callee.name)
        if reason:
            frame.state.path = doubted(entry.path, frame.universe)
            frame.state.obstacle = Obstacle(reason, node, STATE_IT)
        frame.note(flags or (), frame.span(node))
        frame.state = entry

    def _things_in(self, value: Value) -> Iterator[Hashable]:
        for key in (key for part in all_parts(value) for key in part):
            if not isinstance(key, Native):
                yield key.definition if isinstance(key, Function) else key.of if isinstance(key, Instance) else key
            elif natives.is_meant(self.project, self.binding, key.owner) is not False:
                yield self.binding

    def note_meaning(self, name: str, value: Value, is_certain: bool = False) -> None:
        if name in self.followed:
            meant = (each for each in self._things_in(value) if not (is_certain and is_unknown(each)))
            self.meanings.setdefault((self.top, name), set()).update(meant)

    def note_use(self, definition: Definition) -> None:
        self.used.add(definition)

    def note_escape(self, frame: PythonFrame, tree: ast.AST, value: Value) -> None:
        for thing in self._things_in(value) if self.holds_followed(value) else ():
            while isinstance(thing, Definition) and thing not in self.symbols and thing.parent and not thing.owner:
                thing = thing.parent
            if thing not in (*self.operators.values(), *self.backwards.values()):
                name = getattr(thing, "name", "")
                reason = f"{frame.quoted(tree)} is given `{name}`, and what calls it is not followed"
                self.lost.setdefault(thing, Unknown(reason, STATE_IT, frame.module.span(tree)))

    def note_holder(self, frame: PythonFrame, tree: ast.AST, place: str, value: Value) -> None:
        scope, (whose, _, name) = frame.definition, place.rpartition(".")
        if whose == "self" and scope.owner:
            self.holders.append((scope.owner, name))
        elif whose:
            self.note_escape(frame, tree, value)
        elif scope.is_class or (
            name in scope.module.top.writers and (not scope.parent or scope in scope.module.global_setters)
        ):
            self.holders.append((scope if scope.is_class else scope.module.top, name))
