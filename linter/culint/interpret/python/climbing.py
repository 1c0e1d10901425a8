"""From native functions up through their Python callers, for as long as a caller could change the verdict."""

import ast
import re
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from culint.cuda.truth import ALWAYS, freely
from culint.interpret.events import Event, Summary
from culint.interpret.listener import Listener
from culint.interpret.objects import resolved
from culint.interpret.python import library, names
from culint.interpret.python.analysis import PythonAnalysis
from culint.interpret.python.frame import PythonFrame, span_of
from culint.interpret.python.objects import (
    Arguments,
    External,
    Function,
    Instance,
    Library,
    Native,
    all_parts,
    tells_gpus_apart,
)
from culint.interpret.state import Obstacle, doubted
from culint.preprocess.values import Value, is_unknown
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols.bindings import Binding, bindings_of, lists
from culint.symbols.python import SCOPES, Definition, Module, last_name

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Past this many files that have a function's name, or this many callers above a native one, the rest is unknown.
MAX_FILES = 24
MAX_LEVELS = 4

STATE_IT = "state the check with `// culint: assume[sm >= N]` on the function that Python calls"
_NO_EXTENSIONS = frozenset(("torch", "numpy", "cupy", "triton", "scipy", "jax", *sys.stdlib_module_names))
_OPERATOR = re.compile(r"\w+::(\w+)")
_REGISTERS = re.compile(r"regist|impl|dispatch|backend")


class Caller(NamedTuple):
    """A way from Python to a native function. `unknown` if a check further out may have been missed."""

    event: Event
    unknown: Unknown | None = None
    is_exported: bool = False  # whether `__all__` offers its outermost function or class to the project's users


class _Settling(Listener):
    def __init__(self, is_settled: Callable[[Event], bool]) -> None:
        self._is_settled = is_settled
        self.settled: list[Event] = []

    def open_events(self, symbol: Any, events: list[Event], is_generic: bool) -> list[Event]:
        remaining = list[Event]()
        for event in events:
            (self.settled if self._is_settled(event) else remaining).append(event)
        return remaining


class PythonClimb(PythonAnalysis):
    """Each event is of a `Binding`. `gated` are those whose C++ branches on data before it launches."""

    def __init__(self, project: "Project", gated: Mapping[Binding, bool], is_settled: Callable[[Event], bool]) -> None:
        self._settling = _Settling(is_settled)
        super().__init__(project, self._settling)
        self._bindings, self._gated = bindings_of(project), gated
        self._results: dict[Definition, Summary | str] = {}
        # For each followed thing: who may use it, under which name.
        self._users: dict[Hashable, list[tuple[Definition, str]]] = {}
        self._used: set[Hashable] = set()
        self._lost: dict[Hashable, Unknown] = {}
        self._meanings: dict[tuple[Definition | None, str], set[Hashable]] = {}
        self._holders: list[tuple[Definition, str]] = []

    def callers(self) -> Iterator[Caller]:
        """A binding that no Python names has none."""
        self.native_names.update(each.name for each in self._gated)
        self._climb([user for each in self._gated for user in self._follow(each, each.name)])
        if uncalled := [each for each in self._open_results() if self._goes_with_its_object(each)]:
            for method in uncalled:
                assert method.owner
                self.uncalled.setdefault(method.owner, []).append(method)
            self._climb([user for each in uncalled for user in self._makers(each.owner)], MAX_LEVELS - 1)
        yield from map(Caller, self._settling.settled)
        for binding in self._gated:
            if unknown := self._obstacle(binding) or self._built_name(binding):
                yield Caller(Event(binding, unknown.span or Span("", 0, 0), ALWAYS, False, None, ()), unknown)
        for definition, summary in self._open_results().items():
            unknown = self._obstacle(definition)
            if definition not in self._used:
                unknown = unknown or self._why_no_entry(definition)
            if unknown or definition not in self._used:
                top = definition.owner or definition
                yield from (Caller(each, unknown, top.name in top.module.exported) for each in summary.events)
            elif (owner := definition.owner) and definition in self.uncalled.get(owner, ()):
                is_exported = owner.name in owner.module.exported
                if owner in self._lost or is_exported:
                    unknown = self._lost.get(
                        owner, Unknown(f"`{owner.name}` may be made elsewhere", STATE_IT, owner.span)
                    )
                    yield from (Caller(each, unknown, is_exported) for each in summary.events)

    def _open_results(self) -> dict[Definition, Summary]:
        return {key: each for key, each in self._results.items() if isinstance(each, Summary) and each.events}

    def _goes_with_its_object(self, method: Definition) -> bool:
        return (
            bool(method.owner)
            and method not in self._used
            and method not in self.uncalled.get(method.owner or method, ())
        )

    def _makers(self, record: Definition | None) -> list[Definition]:
        """The functions that name a class, or one that derives from it."""
        classes = [record]
        for each in classes:
            classes += {user: None for user, _ in self._users.get(each, ()) if user.is_class and user not in classes}
        return [user for each in classes for user, _ in self._users.get(each, ()) if not user.is_class]

    def _climb(self, users: list[Definition], first_level: int = 0) -> None:
        for level in range(first_level, MAX_LEVELS + 1):
            self.forget()
            opened = [user for user in dict.fromkeys(users) if not user.is_class and self._run(user)]
            holders, self._holders = self._holders, []
            users = [user for scope, name in holders for user in self._follow((scope, name), name, scope)]
            for each in (each for each in opened if each not in self._users):
                if level == MAX_LEVELS and each.parent:
                    self._lost[each] = Unknown(
                        f"`{each.name}` has callers past the limit of {MAX_LEVELS} levels", STATE_IT, each.span
                    )
                elif level and each.parent and (unknown := self._dead_end(each)):
                    self._lost[each] = unknown
                elif each.parent:
                    users += self._follow(each, each.name, each.owner)
                    users += self._follow(each.owner, each.owner.name) if each.owner else []
                    for name in self._operator_names(each):
                        self.operators[name] = each
                        users += self._follow(each, name, is_alias=True)

    def _dead_end(self, function: Definition) -> Unknown | None:
        """Above a test that is not understood, callers can make no finding."""
        result = self._results[function]
        events = result.events if isinstance(result, Summary) else []
        return obstacle_of(events[0]) if events and not any(freely(each.reach) for each in events) else None

    def _run(self, user: Definition) -> bool:
        """Whether its own users have to be looked at."""
        was_used = user in self._used
        result = self._results[user] = self.generic(user)
        if not was_used:
            self._used.discard(user)
        if isinstance(result, str):
            return False
        return bool(result.events) or self.holds_followed(result.result)

    def _operator_names(self, function: Definition) -> list[str]:
        """Those under which a decorator, or a call that is given the function, may register it with PyTorch."""
        module = function.module
        given = [
            each for each in module.top.body if isinstance(each, ast.Expr) and function.name in module.facts(each).words
        ]
        texts = [
            each.value for part in function.decorators for each in ast.walk(part) if isinstance(each, ast.Constant)
        ]
        found = [match[1] for each in texts if isinstance(each, str) and (match := _OPERATOR.fullmatch(each))]
        for call in (each.value for each in given if isinstance(each.value, ast.Call)):
            arguments = [*call.args, *(each.value for each in call.keywords)]
            if re.search("custom_op|^impl$", last_name(call.func)) and function.name in map(last_name, arguments):
                written = (each.value for each in arguments[:1] if isinstance(each, ast.Constant))
                found += (each.rpartition(":")[2] for each in written if isinstance(each, str))
        return found

    def _follow(
        self, thing: Hashable, name: str, scope: Definition | None = None, is_alias: bool = False
    ) -> list[Definition]:
        """Gives what there is to run. A member of a class is looked for only in the files that name the class."""
        if thing in self._users and (not is_alias or name in self.followed):
            return []
        self.symbols.add(thing)
        self.followed.add(name)
        users = self._users.setdefault(thing, [])
        paths = self.code.holding(name) if name.strip("_") and not name.startswith("__") else []
        if scope and scope.is_class:
            paths = sorted({*paths} & {*self.code.holding(scope.name)})
        if len(paths) > MAX_FILES:
            span = thing.span if isinstance(thing, Definition) else None
            self._lost[thing] = Unknown(
                f"`{name}` is named in more Python files than the limit of {MAX_FILES}", STATE_IT, span
            )
            return []
        found = list[Definition]()
        for path in paths:
            if (module := self.code.module(path)) is None:
                self._lost[thing] = Unknown(
                    f"a Python file that names `{name}` could not be read", "", Span(path, 0, 0)
                )
                continue
            for word in (name, *_aliases(module, name)):
                self.followed.add(word)
                own = [each for each in _users_in(module, word) if each is not thing]
                users += ((each, word) for each in own)
                found += own
                found += (user for each in own if each.is_class for user in self._follow(each, each.name))
                if word != name and module.top.writers.get(word):
                    found += self._follow(thing, word, is_alias=True) if path.endswith("__init__.py") else []
        return found

    def may_be_native(self, owner: Hashable) -> bool:
        if not isinstance(owner, External) or owner.is_own:
            return True
        return owner.path.startswith("torch.ops.") or owner.path.partition(".")[0] not in _NO_EXTENSIONS

    def _is_meant(self, binding: Binding, owner: Hashable) -> bool | None:
        """None if the function of that name may be another."""
        modules = {binding.module} - {""} or self._bindings.modules_of(binding.unit)
        if isinstance(owner, External) and modules & {*owner.path.split(".")}:
            return True
        if isinstance(owner, Library) and lists(owner.sources, binding.unit.path):
            return True
        if self._bindings.is_ambiguous(binding):
            is_another = (isinstance(owner, External) and modules) or (isinstance(owner, Library) and owner.sources)
            return False if is_another else None
        if isinstance(owner, External):
            return True if owner.is_own or owner.path.startswith("torch.ops.") or not modules else None
        if owner is None:  # an object of unknown class, which could have a Python method of that name
            method = re.compile(rf"def {binding.name}\(\s*(?:self|cls)\b")
            has_namesake = any(method.search(self.code.texts[path]) for path in self.code.holding(binding.name))
            return None if has_namesake or "_" not in binding.name.strip("_") else True
        return True

    def call_native(self, frame: PythonFrame, tree: ast.AST, callee: Native, arguments: Arguments) -> None:
        node = frame.node(getattr(tree, "func", tree))
        for binding, is_gated in self._gated.items():
            is_meant = binding.name == callee.name and self._is_meant(binding, callee.owner)
            if is_meant is False or frame.run is not frame:
                continue
            self._used.add(binding)
            entry = frame.state
            frame.state = entry.on(doubted(entry.path, entry.partly_refused if is_gated else 0))
            frame.state.is_gated |= is_gated
            given = (resolved(each) for each in (*arguments.positional, *arguments.named.values()))
            written = (word for each in getattr(tree, "args", ()) for word in frame.module.facts(each).words)
            reason = ""
            if is_meant is None:
                reason = f"it could not be told whose `{callee.name}` this is"
            elif is_gated and (any(map(library.may_be_check, written)) or any(map(tells_gpus_apart, given))):
                reason = f"`{callee.name}` is given something that may depend on the GPU, and branches on its arguments"
            if reason:
                frame.state.path, frame.state.obstacle = (
                    doubted(entry.path, frame.universe),
                    Obstacle(reason, node, STATE_IT),
                )
            frame.note(binding, frame.span(node))
            frame.state = entry

    def is_given_by_others(self, record: Definition) -> bool:
        makes = re.compile(rf"(?<!class )\b{record.name}\(")
        return any(makes.search(self.code.texts[path]) for path in self.code.holding(record.name))

    def _things_in(self, value: Value) -> Iterator[Hashable]:
        for key in (key for part in all_parts(value) for key in part):
            if isinstance(key, Native):
                named = (each for each in self._gated if each.name == key.name)
                yield from (each for each in named if self._is_meant(each, key.owner) is not False)
            else:
                yield key.definition if isinstance(key, Function) else key.of if isinstance(key, Instance) else key

    def note_meaning(self, name: str, value: Value, is_certain: bool = False) -> None:
        if name in self.followed:
            meant = (each for each in self._things_in(value) if not (is_certain and is_unknown(each)))
            self._meanings.setdefault((self.top, name), set()).update(meant)

    def note_use(self, definition: Definition) -> None:
        self._used.add(definition)

    def note_escape(self, frame: PythonFrame, tree: ast.AST, value: Value) -> None:
        for thing in self._things_in(value) if self.holds_followed(value) else ():
            while isinstance(thing, Definition) and thing not in self.symbols and thing.parent and not thing.owner:
                thing = thing.parent
            if thing not in self.operators.values():
                reason = (
                    f"{frame.quoted(tree)} is given `{getattr(thing, 'name', '')}`, and what calls it is not followed"
                )
                self._lost.setdefault(thing, Unknown(reason, STATE_IT, frame.module.span(tree)))

    def note_holder(self, frame: PythonFrame, tree: ast.AST, place: str, value: Value) -> None:
        scope, (whose, _, name) = frame.definition, place.rpartition(".")
        if whose == "self" and scope.owner:
            self._holders.append((scope.owner, name))
        elif whose:
            self.note_escape(frame, tree, value)
        elif scope.is_class or (
            name in scope.module.top.writers and (not scope.parent or scope in scope.module.global_setters)
        ):
            self._holders.append((scope if scope.is_class else scope.module.top, name))

    def _obstacle(self, thing: Hashable) -> Unknown | None:
        """Why it may be used in a way that was not followed."""
        if thing in self._lost:
            return self._lost[thing]
        for user, name in self._users.get(thing, ()):
            result = self._results.get(user)
            if isinstance(result, str):
                return Unknown(result, STATE_IT, user.span)
            meant = self._meanings.get((user, name))
            if thing not in self._used and (meant is None or thing in meant or any(map(is_unknown, meant))):
                where = f"`{user.name}`" if user.name else "a module"
                return Unknown(
                    f"{where} names `{name}`, but no call of it could be followed", STATE_IT, _mention(user, name)
                )
        return None

    def _why_no_entry(self, function: Definition) -> Unknown | None:
        """Why a function that nothing calls may still not be one that the project's users call."""
        owner, name = function.owner, function.name
        if not function.parent:
            return None
        if any(map(_REGISTERS.search, function.decorator_names)):
            return Unknown(
                f"`{name}` is registered by a decorator, and no call of it could be followed", STATE_IT, function.span
            )
        if name.startswith("_") and not name.endswith("__"):
            return Unknown(f"`{name}` is private, and no call of it could be followed", STATE_IT, function.span)
        if owner is None:
            return None
        if self._makers(owner) and function not in self.uncalled.get(owner, ()):
            return Unknown(f"no call of `{owner.name}.{name}` could be followed", STATE_IT, function.span)
        if unknown := self._obstacle(owner):
            return unknown
        classes = names.lineage(PythonFrame(self, owner), owner)
        if (
            owner.name.startswith("_")
            or owner.decorator_names - {"dataclass"}
            or any(name in each.writers for each in classes[1:])
        ):
            return Unknown(
                f"`{owner.name}` may be chosen at run time, in a way that is not followed", STATE_IT, owner.span
            )
        for gate in (each for record in classes for each in record.writers):
            is_asked = library.may_be_check(gate) or any(
                record.module.path in self.askers.named(gate) for record in classes
            )
            if is_asked and gate not in (name, "__init__") and gate not in function.facts.words:
                return Unknown(
                    f"callers may ask `{owner.name}.{gate}` first, which is not followed", STATE_IT, owner.span
                )
        return None

    def _built_name(self, binding: Binding) -> Unknown | None:
        """As in `getattr(lib, f"gemm_{dtype}")`."""
        if self._users.get(binding):
            return None
        for start in (binding.name[: found.end()] for found in re.finditer(r"(?<=\w\w\w)_", binding.name)):
            built = re.compile(rf"""getattr\([^\n]*["']{start}(?:[{{%]|["'] ?\+)""")
            for path, text in self.code.texts.items():
                if start in text and (found := built.search(text)):
                    return Unknown(
                        "the name of the function is put together at run time", STATE_IT, Span(path, *found.span())
                    )
        return None


def obstacle_of(event: Event) -> Unknown | None:
    found = event.obstacle
    return Unknown(found.reason, found.help or STATE_IT, span_of(found.node)) if found else None


def _aliases(module: Module, name: str) -> list[str]:
    return re.findall(rf"\b{name} as (\w+)", module.file.text)


def _users_in(module: Module, word: str) -> Iterator[Definition]:
    """Functions, classes that have it among their bases or attributes, and the module's own statements."""
    yield from (each for each in module.holding(word) if word in each.facts.words)
    for scope in (module.top, *(each for each in module.top.members if each.is_class)):
        own: list[ast.AST] = [each for each in scope.body if not isinstance(each, SCOPES)]
        own = [each for each in own if each not in scope.writers.get("__all__", ())] + getattr(scope.node, "bases", [])
        if any(word in module.facts(each).words for each in own):
            yield scope


def _mention(user: Definition, word: str) -> Span:
    text, whole = user.module.file.text, user.module.span(user.node)
    start = max(text.find(word, whole.start), whole.start)
    return Span(whole.path, start, start + len(word))
