"""Call expressions: the library's functions that are known by name, and finding the project's own."""

from collections.abc import Hashable, Iterator
from functools import reduce

from culint.cuda import idioms
from culint.cuda.scalar_types import canonical_type
from culint.cuda.truth import Layered, by_default, possibly
from culint.interpret.flow.branching import place_of
from culint.interpret.flow.expressions import component
from culint.interpret.flow.interpreter import Interpreter
from culint.interpret.flow.overloads import Arguments
from culint.interpret.flow.things import Closure, FunctionRef, Type, is_code, only_key
from culint.parse import syntax as s
from culint.preprocess.macros import Bodiless
from culint.preprocess.values import ANY_VALUE, Value, binary, constant, is_unknown, merged
from culint.symbols.definition import Definition
from culint.symbols.mentions import ENTRY_METHODS

_PASS_THROUGH = frozenset(("move", "forward", "__builtin_expect", "ref", "cref", "addressof", "likely", "unlikely"))
_AGGREGATES = frozenset(("make_pair", "make_tuple", "pair", "tuple", "tie", "forward_as_tuple"))
_ELEMENT_METHODS = frozenset(("at", "value", "value_or", "get", "load", "front"))
_STORING_METHODS = frozenset(("store", "emplace", "try_emplace", "insert_or_assign", "push_back", "emplace_back"))
_SMALL_FUNCTION_BYTES = 2500


class Calls(Interpreter):
    keeps_stored_values = False  # whether `store` and its like are those of the standard library

    def special_call(self, name: str, node: s.Call, is_statement: bool) -> Value | None:
        """A call that the host or the device gives a meaning of its own."""
        return None

    def is_worth_resolving(self, name: str, arguments: list[Value], is_statement: bool, is_method: bool) -> bool:
        raise NotImplementedError

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        raise NotImplementedError

    def unfollowed_call(self, node: s.Call, arguments: list[Value], is_resolved: bool, is_statement: bool) -> Value:
        raise NotImplementedError

    def call(self, node: s.Call, is_statement: bool = False) -> Value:
        callee = node.callee
        name = callee_name(node)
        is_variable = isinstance(callee, s.Name) and name in self.state.variables and not callee.scope
        if not is_variable and (known := self.special_call(name, node, is_statement) or self._library_call(name, node)):
            return known
        if is_variable and isinstance(callee, s.Name) and callee.arguments and not self.holds_callable(callee.name):
            return self.not_followed(node)  # `a < b || c > (d)`, read as a template
        values = self.each_value(node.arguments)
        if not self.state.path:
            return ANY_VALUE
        receiver, informing = None, []
        if isinstance(callee, s.Name) and not is_variable:
            target = self._named_function(callee, values, is_statement)
        elif isinstance(callee, s.Member):
            owner = self.value(callee.owner)
            if self.varies(owner):
                receiver, informing = owner if all(type(key) is tuple for key in owner) else None, [owner]
            elif name in ("count", "contains") and len(values) == 1 and type(listed := only_key(owner)) is tuple:
                matches = (binary("==", values[0], constant(item)) for item in listed)
                return reduce(lambda a, b: binary("|", a, b), matches)
            target = self._method(callee, owner, [*values, *informing], is_statement)
        else:
            target = self._callable(callee)
        if isinstance(target, bool):
            self.missed.add(name)
            return self.unfollowed_call(node, [*values, *informing], target, is_statement)
        return self.call_value(target, node, values, is_statement, receiver)

    def declare(self, node: s.Declare) -> None:
        """An object of a class that is being followed runs its constructor, and in the end its destructor."""
        super().declare(node)
        spelled = node.type
        is_object = not (node.is_pointer or node.is_reference) and isinstance(node.value, s.Braces | None)
        if not (is_object and isinstance(spelled, s.Name) and self.is_followed(spelled.name)):
            return
        type_ = self.defined(Type(spelled.name, self.template_arguments(spelled)))
        items = node.value.items if isinstance(node.value, s.Braces) else ()
        for name, nodes in ((spelled.name, items), ("~" + spelled.name, ())):
            overloads, owner = self.methods(type_, name)
            if overloads and self.state.path:
                self.call_function(FunctionRef(overloads, (), owner), node, Arguments(self.each_value(nodes)))

    def holds_callable(self, name: str) -> bool:
        return any(isinstance(key, Closure | Type) for key in self.state.variables[name])

    def call_value(
        self, target: Value, node: s.Call, values: list[Value], is_statement: bool, receiver: Value | None = None
    ) -> Value:
        entry = self.state
        results: list[tuple[Value, Layered]] = []

        def call_one(key: Hashable) -> None:
            if isinstance(key, Closure):
                result = self.call_closure(key, node, values)
            elif isinstance(key, FunctionRef):
                arguments = self.arguments_of(key, node.arguments, values)
                result = self.call_function(key, node, arguments._replace(receiver=receiver))
            else:
                result = self.unfollowed_call(node, values, True, is_statement)
            results.append((result, self.state.path))

        self.alternatives(
            entry, *((entry.within(where), lambda key=key: call_one(key)) for key, where in target.items())
        )
        return results[0][0] if len(results) == 1 else merged(*results)

    def arguments_of(self, function: FunctionRef, nodes: tuple[s.Node, ...], values: list[Value]) -> Arguments:
        """Types are worked out only where they can choose an overload or bind a template parameter."""
        overloads = function.overloads
        types_matter = len(overloads) > 1 or len(function.arguments) < len(overloads[0].template_parameters)
        return Arguments(values, [self.type_of(node) for node in nodes] if types_matter else ())

    def _named_function(self, callee: s.Name, values: list[Value], is_statement: bool) -> Value | bool:
        """What to call, or else whether the name is at least known to be the project's."""
        is_followed = callee.name in self.world.followed or self.passes_followed_type(callee)
        is_followed |= callee.name in ENTRY_METHODS and callee.scope is not None and self.is_followed(callee.scope.name)
        is_standard = callee.scope is not None and callee.scope.name == "std"
        if is_standard or not (is_followed or self.is_worth_resolving(callee.name, values, is_statement, False)):
            return is_standard
        scope = self.scope_type(callee)
        overloads, owner = (
            self.methods(scope, callee.name) if scope and scope.definition else (self.overloads(callee), self.owner)
        )
        if overloads and (is_followed or self.is_worth_following(overloads, values, is_statement)):
            return constant(FunctionRef(overloads, self.template_arguments(callee), owner))
        if not overloads and is_followed:
            held = self.value(callee)
            if any(isinstance(key, FunctionRef) for key in held):
                return held
        return bool(overloads)

    def passes_followed_type(self, node: s.Name) -> bool:
        if not node.arguments or not self.world.followed:
            return False
        return any(is_code(key) for argument in self.template_arguments(node) for key, _ in argument)

    def _method(self, callee: s.Member, object_: Value, values: list[Value], is_statement: bool) -> Value | bool:
        name = callee.member.name
        if isinstance(callee.owner, s.Name) and callee.owner.name == "this":
            return self._named_function(callee.member, values, is_statement)
        if place_of(callee) in self.state.variables:
            return self.value(callee)
        owner = only_key(object_)
        type_ = owner if isinstance(owner, Type) else self.type_of(callee.owner)
        is_followed = name in self.world.followed or bool(name in ENTRY_METHODS and type_ and type_.definition)
        if not (is_followed or self.is_worth_resolving(name, values, is_statement, True)):
            return False
        type_ = self.defined(type_) if type_ and type_.arguments and is_followed else type_
        if type_ and type_.definition:
            overloads, type_ = self.methods(type_, name)
        else:
            visible = [each for each in self.world.functions.visible(self.definition.unit, name) if each.class_name]
            classes = {each.class_name for each in visible}
            wanted = type_.name if type_ else self._declared_class(callee.owner, classes)
            overloads = tuple(each for each in visible if each.class_name == wanted)
        if overloads and (is_followed or self.is_worth_following(overloads, values, is_statement)):
            return constant(FunctionRef(overloads, self.template_arguments(callee.member), type_))
        return bool(overloads)

    def _declared_class(self, owner: s.Node, classes: set[str | None]) -> str | None:
        declared = self.types.get(owner.name) if isinstance(owner, s.Name) else None
        if declared and isinstance(declared.type, s.Name) and declared.type.name in classes:
            return declared.type.name
        return next(iter(classes)) if len(classes) == 1 else None

    def _callable(self, callee: s.Node) -> Value | bool:
        target = self.value(callee)
        key = only_key(target)
        if any(isinstance(each, Closure | FunctionRef) for each in target):
            return target
        type_ = self.type_of(callee) if isinstance(callee, s.Name) and callee.name in self.types else None
        type_ = type_ or (key if isinstance(key, Type) and not isinstance(callee, s.Name) else None)
        overloads, owner = self.methods(type_, "operator()") if type_ else ((), None)
        return constant(FunctionRef(overloads, (), owner)) if overloads else isinstance(key, Type)

    def _library_call(self, name: str, node: s.Call) -> Value | None:
        arguments, options = node.arguments, self.definition.unit.options
        if isinstance(node.callee, s.Member):
            is_storing = name in _STORING_METHODS and bool(arguments) and self.keeps_stored_values
            if is_storing and self.varies(stored := self.value(arguments[0 if name == "store" else -1])):
                self.store(node.callee.owner, stored)
                return ANY_VALUE
            # The owner is evaluated again if this is no element, which doubles the work at each link of a chain.
            is_chained = isinstance(link := node.callee.owner, s.Call) and callee_name(link) in _ELEMENT_METHODS
            owner = self.value(link) if name in _ELEMENT_METHODS and not is_chained else ANY_VALUE
            return owner if self.varies(owner) else None
        if name in idioms.NEVER_RETURN or name in options.trap_macros:
            self.throw(node)
            return ANY_VALUE
        if not arguments:
            return self.value(node.callee) if name in idioms.CONSTANT_TYPES or name in idioms.BOOLEAN_TAGS else None
        if name in idioms.CHECKS or name in options.check_macros or name in idioms.DEBUG_CHECKS:
            if name not in idioms.DEBUG_CHECKS or not self._is_release_build(node):
                self.check(arguments[0], node)
            return ANY_VALUE
        if len(arguments) > 1 and (comparing := idioms.COMPARING_CHECK.fullmatch(name)):
            self.check(s.Binary(node.start, node.end, idioms.COMPARISON_OF[comparing[1]], *arguments[:2]), node)
            return ANY_VALUE
        if name in ("min", "max"):
            listed = arguments[0].items if isinstance(arguments[0], s.Braces) else arguments
            return reduce(lambda a, b: binary(name, a, b), self.each_value(listed) or [ANY_VALUE])
        if name in _PASS_THROUGH or canonical_type(name) or name == "size_t":
            return self.value(arguments[0])
        if name in _AGGREGATES:
            return self.aggregate(self.each_value(arguments))
        if (
            name == "get"
            and isinstance(node.callee, s.Name)
            and isinstance(index := (node.callee.arguments or (None,))[0], s.Number)
        ):
            return component(self.value(arguments[0]), index.value)
        return None

    def is_bare_trap(self, node: s.Node) -> bool:
        traps = self.definition.unit.options.trap_macros
        return isinstance(node, s.Name) and (node.name in idioms.BARE_TRAPS or node.name in traps)

    def check(self, condition: s.Node, node: s.Node) -> None:
        self.branch(condition, lambda: None, lambda: self.throw(node))

    def _is_release_build(self, node: s.Node) -> bool:
        macros = self.world.project.presence.macros
        state = macros.lookup(self.definition.unit, "NDEBUG", self.code.span(node).start)
        return not any(isinstance(meaning, Bodiless) and by_default(where) for meaning, where in state.items())

    def call_back(self, node: s.Call, arguments: list[Value]) -> None:
        """Lambdas and functions that are handed to unseen code, such as a dispatch macro, are taken to be called."""
        for key, where in callables_in(arguments):
            entry = self.state

            def call(key: Closure | FunctionRef = key) -> None:
                self.hand_over(key, node)

            self.alternatives(entry, (entry.within(where), call), (entry.within(~where), lambda: None))

    def hand_over(self, key: Closure | FunctionRef, node: s.Call) -> None:
        if isinstance(key, Closure):
            self.call_closure(key, node, None)
            return
        # It runs some other time, so what it refuses does not stop the code that registers it.
        state, decisions, stopped = self.state, list(self.decisions), (self.exited, self.aborted)
        self.state = state.within(state.path)
        self.call_function(key, node, Arguments())
        self.state, self.decisions, (self.exited, self.aborted) = state, decisions, stopped

    def forget_outputs(self, node: s.Call) -> None:
        """An unseen function may write through `&x`."""
        for argument in node.arguments:
            place = place_of(argument) if isinstance(argument, s.Unary) and argument.operator == "&" else None
            if place and all(isinstance(key, int) for key in self.state.variables.get(place, ANY_VALUE)):
                self.state.variables[place] = self.unknown_output(place)

    def unknown_output(self, place: str) -> Value:
        return ANY_VALUE


def callee_name(node: s.Call) -> str:
    callee = node.callee
    return callee.name if isinstance(callee, s.Name) else callee.member.name if isinstance(callee, s.Member) else ""


def callables_in(values: list[Value]) -> Iterator[tuple[Closure | FunctionRef, Layered]]:
    for value in values:
        for key, where in value.items():
            for item in key if type(key) is tuple else (key,):
                if isinstance(item, Closure | FunctionRef) and possibly(where):
                    yield item, where


def is_small(overloads: tuple[Definition, ...]) -> bool:
    return len(overloads) < 8 and all(
        each.function.end - each.function.body_start < _SMALL_FUNCTION_BYTES for each in overloads
    )


def are_known(values: list[Value]) -> bool:
    return not any(is_unknown(key) for value in values for key in value)
