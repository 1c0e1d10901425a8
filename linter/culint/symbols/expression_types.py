"""The types of expressions, without a reference or `const` at the top."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from culint.cuda.builtin_types import promoted
from culint.cuda.truth import disputed
from culint.parse import syntax as s
from culint.preprocess.values import COMPARISONS
from culint.symbols import cute_layouts, library_types
from culint.symbols import types as t
from culint.symbols.auto import is_deduced, lambda_environment
from culint.symbols.classes import Found
from culint.symbols.environment import Environment, Instance, Lazy, forced
from culint.symbols.function import Function
from culint.symbols.names import LocalVariable, item_of, path_of
from culint.symbols.symbol import Enumerator, Symbol, Variable

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

_TRUTHS = frozenset((*COMPARISONS, "&&", "||", "!"))
_TEXT = t.Pointer(t.Const(t.Builtin("char")))

_MAX_DEDUCED = 4  # `auto` results, each of which is that of the next


class ExpressionTypes:
    def __init__(self, semantics: "Semantics") -> None:
        self._semantics = semantics
        self._deducing: list[str] = []
        self._names = semantics.names

    def type_of(self, node: s.Node, environment: Environment) -> t.Argument:
        key = -id(node)
        found = environment.cache.get(key)
        if found is None:
            environment.cache[key] = t.UNKNOWN  # what a cycle sees
            found = environment.cache[key] = t.plain(self._semantics.step(self._type_of, node, environment))
        return found

    def lazy_types(self, nodes: Sequence[s.Node], environment: Environment) -> list[Lazy]:
        return [Lazy(partial(self.type_of, *each), (each[0],)) for each in self._names.spread(nodes, environment)]

    def declared_type(self, node: s.Node, environment: Environment) -> t.Argument:
        """What `decltype` gives."""
        return (
            self._type_of(node, environment) if isinstance(node, s.Name | s.Call) else self.type_of(node, environment)
        )

    def measured(self, node: s.Node, environment: Environment) -> t.Argument:
        """The type that the operand of `sizeof` is, or has."""
        inner = node
        while isinstance(inner, s.ArrayOf | s.PointerTo | s.ReferenceTo | s.ConstOf):
            inner = inner.element if isinstance(inner, s.ArrayOf) else inner.target
        named = self._names.meaning(inner, environment) if isinstance(inner, s.Name) else None
        if named is not None and all(isinstance(each, t.Type) for each, _ in t.options(named)):
            return self._names.argument(node, environment)
        if isinstance(node, s.ArrayOf):  # an element, which the parser took for a type
            return t.for_each(t.plain(self.measured(node.element, environment)), partial(self.pointee, "operator[]"))
        return self.type_of(node, environment)

    def _type_of(self, node: s.Node, environment: Environment) -> t.Argument:
        if isinstance(node, s.Name):
            if node.name == "this":
                return t.Pointer(environment.owner) if environment.owner else t.UNKNOWN
            return t.for_each(self._names.meaning(node, environment), partial(self._of_named, node, environment))
        if isinstance(node, s.Member):
            return t.for_each(self.member(node, environment), partial(self._of_named, node.member, environment))
        if isinstance(node, s.Number | s.Real):
            return t.Builtin(node.type)
        if isinstance(node, s.Call):
            callee = self.callee(node, environment)
            if (
                isinstance(node.callee, s.Name)
                and node.callee.name in cute_layouts.MAKERS
                and cute_layouts.may_be(callee)
            ):
                modes = self._names.arguments(node.callee.arguments or (), environment)
                given = [t.plain(self.type_of(each, environment)) for each in node.arguments]
                return cute_layouts.made_by(node.callee.name, modes, given)
            return t.for_each(callee, partial(self._of_call, node, environment))
        if isinstance(node, s.Index):
            return t.for_each(self.type_of(node.owner, environment), partial(self.pointee, "operator[]"))
        if isinstance(node, s.Unary):
            return self._of_unary(node, environment)
        if isinstance(node, s.Binary):
            return self._of_binary(node, environment)
        if isinstance(node, s.Choice):
            one, other = self.type_of(node.if_true, environment), self.type_of(node.if_false, environment)
            return one if one == other else _arithmetic("?", one, other)
        if isinstance(node, s.Cast | s.Braces):
            return self._names.argument(node.type, environment) if node.type else t.UNKNOWN
        if isinstance(node, s.New):
            return t.wrapped(t.Pointer, self._names.argument(node.type, environment))
        if isinstance(node, s.Assign):
            return self.type_of(node.target, environment)
        if isinstance(node, s.Function):
            return t.LocalType(node, environment)
        return t.SIZE if isinstance(node, s.Measure) else _TEXT if isinstance(node, s.Text) else t.UNKNOWN

    def _of_named(self, name: s.Name, environment: Environment, meaning: t.Argument) -> t.Argument:
        if type(meaning) is LocalVariable:
            found = self.of_local(meaning)
            index = environment.pack_index
            return item_of(found, index) if type(found) is t.Pack and index is not None else found
        if type(meaning) is Found:
            arguments = self._names.arguments(name.arguments or (), environment)
            return t.one_of((self.of_symbol(each, meaning.owner, arguments), each.presence) for each in meaning.symbols)
        if type(meaning) is t.External:
            return library_types.of_name(meaning)
        return self._of_constant(name, environment) if isinstance(meaning, int) else t.UNKNOWN

    def _of_constant(self, name: s.Name, environment: Environment) -> t.Argument:
        """A template's parameter."""
        around = (environment.root.function, *(environment.scope.owner.enclosing() if environment.scope.owner else ()))
        for parameter in (each for symbol in around if symbol for each in symbol.template_parameters):
            if parameter.name == name.name and parameter.type:
                return self._names.argument(parameter.type, environment)
        return t.UNKNOWN

    def of_local(self, variable: LocalVariable) -> t.Argument:
        local, home = variable.local, variable.home
        if local in home.bound:
            return forced(home.bound[local])
        if local not in home.cache:
            home.cache[local] = t.UNKNOWN  # what a cycle sees
            home.cache[local] = t.one_of((self.of_declaration(each, home), each.where) for each in local.declarations)
        return home.cache[local]

    def of_declaration(self, declaration: s.Declaration, environment: Environment) -> t.Argument:
        node = declaration.type
        if node is None or len(declaration.locals) > 1:
            return t.UNKNOWN
        if "pack" in declaration.qualifiers:
            length = self._names.pack_length(node, environment)
            items = (self._names.argument(node, environment.for_item(index)) for index in range(length or 0))
            return t.UNKNOWN if length is None else t.Pack(tuple(items))
        if not is_deduced(node):
            found = self._names.argument(node, environment)
            return t.UNKNOWN if type(found) is t.Template else t.for_each(found, partial(_sized, declaration))
        value = declaration.value
        value = value.items[0] if isinstance(value, s.Braces) and not value.type and len(value.items) == 1 else value
        if value is None or "parameter" in declaration.qualifiers:
            return t.UNBOUND
        found = self.type_of(value, environment)
        return found if isinstance(node, s.ReferenceTo) else t.decayed(found)

    def of_symbol(
        self, symbol: Symbol, owner: t.ClassType | None, arguments: tuple[t.Argument, ...] = ()
    ) -> t.Argument:
        holder = self._semantics.classes.holder(owner, symbol) if owner else None
        if isinstance(symbol, Enumerator):
            return t.EnumType(symbol.enum, holder)
        return self._semantics.once((t.Type, symbol, holder, arguments), self._of_variable, symbol, holder, arguments)

    def _of_variable(self, symbol: Symbol, holder: t.ClassType | None, arguments: tuple[t.Argument, ...]) -> t.Argument:
        environment = self._names.environment_of(symbol, holder, arguments)
        declarations = symbol.declarations if isinstance(symbol, Variable) else ()
        return t.one_of((self.of_declaration(each, environment), where) for each, where in declarations)

    def member(self, node: s.Member, environment: Environment) -> t.Argument:
        """What `owner.member` means, as `Names.meaning` gives it."""
        found = environment.cache.get(id(node))
        if found is None:
            owner = self.type_of(node.owner, environment)
            owner = t.for_each(owner, self._behind_arrow) if node.is_arrow else owner
            found = environment.cache[id(node)] = t.for_each(owner, partial(self._member, node.member, environment))
        return found

    def _behind_arrow(self, type_: t.Argument) -> t.Argument:
        if type(type_) is t.ClassType:
            type_ = t.plain(self._of_operator(type_, "operator->"))
        return t.plain(type_.target) if isinstance(type_, t.Pointer | t.Array) else t.UNKNOWN

    def _member(self, name: s.Name, environment: Environment, owner: t.Argument) -> t.Argument:
        if name.scope:
            return self._names.meaning(name, environment)
        if type(owner) is t.LocalType and isinstance(owner.node, s.RecordOf):
            fields = (each for each in owner.node.fields if each.name == name.name)
            return next((LocalVariable(each.locals[0], owner.environment) for each in fields), t.UNKNOWN)
        if type(owner) is t.ClassType:
            found = self._semantics.classes.member(owner, name.name)
        else:
            found = t.External(name.name, owner=owner) if type(owner) is t.External else t.UNKNOWN
        return self._names.named(t.UNKNOWN if found is t.INVALID else found, name, environment)

    def pointee(self, operator: str, type_: t.Argument) -> t.Argument:
        if isinstance(type_, t.Pointer | t.Array):
            return type_.target
        if type(type_) is t.ClassType:
            return self._of_operator(type_, operator)
        return library_types.of_operator(operator.removeprefix("operator"), [type_])

    def _of_operator(self, type_: t.ClassType, name: str) -> t.Argument:
        found = self.methods(type_, name)
        return self._agreed(found, None) if found else t.UNKNOWN

    def methods(self, type_: t.Argument, name: str) -> t.Overloads | None:
        found = self._semantics.classes.member(type_, name) if type(type_) is t.ClassType else None
        functions = tuple(each for each in found.symbols if isinstance(each, Function)) if type(found) is Found else ()
        return t.Overloads(functions, found.owner) if functions and type(found) is Found else None

    def _of_unary(self, node: s.Unary, environment: Environment) -> t.Argument:
        if node.operator == "!":
            return t.BOOL
        operand = self.type_of(node.operand, environment)
        if node.operator == "&":
            return t.wrapped(t.Pointer, operand)
        if node.operator == "*":
            return t.for_each(operand, partial(self.pointee, "operator*"))
        return t.for_each(operand, lambda each: _arithmetic(node.operator, each))

    def _of_binary(self, node: s.Binary, environment: Environment) -> t.Argument:
        if node.operator in _TRUTHS:
            return t.BOOL
        right = self.type_of(node.right, environment)
        if node.operator == ",":
            return right
        ways = t.combinations((t.decayed(self.type_of(node.left, environment)), t.decayed(right)))
        return t.one_of((_arithmetic(node.operator, *way), where) for way, where in ways)

    def callee(self, node: s.Call, environment: Environment) -> t.Argument:
        """`Overloads`, a type that is constructed, an `External`, or what else `Names.meaning` gives."""
        callee = node.callee
        if isinstance(callee, s.Member):
            return self.member(callee, environment)
        if not isinstance(callee, s.Name):
            return t.UNKNOWN
        found = self._names.meaning(callee, environment)
        is_free = (type(found) is t.Overloads and found.owner is None) or (
            type(found) is t.External and not found.owner
        )
        if not is_free or callee.local or callee.name in environment.root.bound:
            return found
        if id(node) not in environment.cache:
            environment.cache[id(node)] = self._with_associated(node, callee, found, environment)
        return environment.cache[id(node)]

    def _with_associated(self, node: s.Call, name: s.Name, found: t.Argument, environment: Environment) -> t.Argument:
        """Add the functions of the arguments' namespaces; failing all, those that it may be linked to."""
        lookup, own = self._semantics.lookup, found.functions if type(found) is t.Overloads else ()
        more: list[Symbol] = []
        if name.scope is None and (elsewhere := lookup.in_other_namespaces(environment.scope.unit, name.name, own)):
            types = (part for each in self.lazy_types(node.arguments, environment) for part in t.nested(each.get()))
            paths = {each.symbol.scope.namespace for each in types if isinstance(each, t.ClassType | t.EnumType)}
            more = [each for each in elsewhere if each.path in paths]
        if not own and not more and not library_types.is_known(name.name):
            more += lookup.undeclared(environment.scope, path_of(name)[:-1], name.name)
        return self._names.named(Found((*own, *more)), name, environment) if more else found

    def _of_call(self, node: s.Call, environment: Environment, callee: t.Argument) -> t.Argument:
        types = self.lazy_types(node.arguments, environment)
        if type(callee) is t.Overloads:
            return self._agreed(callee, types)
        if type(callee) is t.External:
            return library_types.of_call(callee, types)
        if isinstance(callee, t.Type) and type(callee) not in (t.Unresolved, t.Template):
            return callee
        called = self.type_of(node.callee, environment)
        called = called.target if type(called) is t.Pointer else called
        if type(called) is t.LocalType and isinstance(called.node, s.Function):
            inside = lambda_environment(called.node, called.environment, types)
            return self._returned(called.node.result, [called.node.body], inside)
        found = self.methods(called, "operator()")
        return self._agreed(found, types) if found else called.target if type(called) is t.FunctionType else t.UNKNOWN

    def _agreed(self, overloads: t.Overloads, types: Sequence[Lazy] | None) -> t.Argument:
        results = [(self.result_of(each), where) for each, where in self._semantics.overloads.choose(overloads, types)]
        if len({t.plain(each) for each, _ in results}) == 1:
            return results[0][0]
        # An accessor and its `const` twin. The object's own constness is not known here.
        pointed = {t.plain(each.target) if type(each) is t.Pointer else None for each, _ in results}
        if len(pointed) == 1 and overloads.owner and (target := pointed.pop()) is not None:
            return t.Pointer(target)
        return t.UNKNOWN if disputed(where for _, where in results) else t.one_of(results)

    def result_of(self, instance: Instance) -> t.Argument:
        """Deducing it through recursion would try every overload at every level."""
        name, is_deducing = instance.function.name, "auto" in instance.function.specifiers
        is_deep = name in self._deducing or len(self._deducing) >= _MAX_DEDUCED
        if is_deducing and (is_deep or instance.function.is_in_template_library):
            return t.UNKNOWN
        self._deducing += [name] * is_deducing
        try:
            return self._result_of(instance)
        finally:
            del self._deducing[len(self._deducing) - is_deducing :]

    def _result_of(self, instance: Instance) -> t.Argument:
        function = instance.function
        if function.result is None:
            return t.UNKNOWN
        bodies = [each.tree for each in function.bodies() or ()] if is_deduced(function.result) else []
        return self._returned(function.result, bodies, instance.environment())

    def _returned(self, declared: s.Node | None, bodies: list[s.Node], environment: Environment) -> t.Argument:
        if declared and not is_deduced(declared):
            return self._names.argument(declared, environment)
        found = {self.type_of(each, environment) for body in bodies for each in self._results(body, environment)}
        return found.pop() if len(found) == 1 else t.UNKNOWN

    def _results(self, node: s.Node, environment: Environment) -> list[s.Node]:
        """The expressions that a body returns, but for those that `if constexpr` discards."""
        if isinstance(node, s.Return):
            return [node.value] if node.value else []
        inner: Sequence[s.Node | None] = (
            [] if isinstance(node, s.Function | s.Declaration | s.Call) else [*s.children(node)]
        )
        if isinstance(node, s.If) and node.is_constexpr:
            taken = self._semantics.constant(node.condition, environment)
            inner = [node.then if taken else node.otherwise] if isinstance(taken, int) else inner
        return [each for child in inner if child for each in self._results(child, environment)]


def _sized(declaration: s.Declaration, type_: t.Argument) -> t.Argument:
    """An array takes its length from its initialiser."""
    is_open = type(type_) is t.Array and isinstance(declaration.type, s.ArrayOf) and declaration.type.bound is None
    if is_open and type(type_) is t.Array and isinstance(declaration.value, s.Braces):
        return t.Array(type_.target, len(declaration.value.items))
    return type_


def _arithmetic(operator: str, *operands: t.Argument) -> t.Argument:
    pointers = [each for each in operands if type(each) is t.Pointer]
    if pointers:
        return t.Builtin("long") if len(pointers) > 1 and operator == "-" else pointers[0]
    if all(isinstance(each, t.Builtin | t.EnumType) for each in operands):
        counted = operands[:1] if operator in ("<<", ">>") else operands
        return t.Builtin(promoted(*(each.name for each in counted if type(each) is t.Builtin), "int"))
    return library_types.of_operator(operator, operands)
