"""Names that are not local: macros of nvcc's, functions, constants, enumerators and types."""

import re
from collections.abc import Hashable
from functools import lru_cache
from itertools import islice
from string import digits

from culint.cuda import idioms
from culint.cuda.predefined import PREDEFINED
from culint.cuda.scalar_types import canonical_type
from culint.cuda.truth import Layered
from culint.interpret.flow.expressions import Expressions, component
from culint.interpret.flow.specialisations import instance_of
from culint.interpret.flow.things import Frozen, FunctionRef, Type, frozen, is_code, only_key
from culint.interpret.flow.world import World
from culint.parse import syntax as s
from culint.parse.outline import Record
from culint.preprocess.presence import predefined_value
from culint.preprocess.unit import Unit
from culint.preprocess.values import OPAQUE_VALUE, Enumerator, Value, collected, constant
from culint.symbols.declarations import Declared, base_getter
from culint.symbols.definition import Definition

_SAME_TYPE = ("is_same", "is_same_v", "same_as")
_CHOSEN_TYPE = ("conditional_t", "conditional")
_NAMESPACE_ALIAS = re.compile(r"namespace\s++(\w++)\s*+=")
MAX_TYPE_PARTS = 200
_SHALLOW = 4  # calls, in which a type cannot have grown past that
_MOST_BASES = 4
_MOST_ALIASES = 4  # each defined in terms of the next
_WRAPPER_BYTES = 1500
_MOST_SPECIALISATIONS = 12


class Names(Expressions):
    world: World
    definition: Definition
    owner: Type | None  # the class of the method being run, with its template arguments

    def placed(self, where: Layered, unit: Unit) -> Layered:
        """Where code runs that exists in these passes."""
        raise NotImplementedError

    def unknown_name(self, node: s.Name, declared: list[Declared]) -> Value:
        raise NotImplementedError

    def invoke(self, function: FunctionRef, node: s.Node, arguments: list[Value]) -> Value:
        raise NotImplementedError

    def left_unchosen(self, node: s.Name) -> None:
        """Called where an unknown condition picks between types that are being followed."""

    def is_followed(self, name: str) -> bool:
        return name in self.world.followed

    def template_arguments(self, node: s.Name) -> tuple[Frozen, ...]:
        values = []
        for argument in node.arguments or ():
            is_plain_name = isinstance(argument, s.Name) and argument.name not in self.state.variables
            values += [self._type_or_value(argument)] if is_plain_name else self.each_value((argument,))
        if self.world.depth > _SHALLOW:
            values = [OPAQUE_VALUE if any(map(_is_huge, value)) else value for value in values]
        return tuple(frozen(self.here(value)) for value in values)

    def _type_or_value(self, node: s.Node) -> Value:
        assert isinstance(node, s.Name)
        return self._known_name(node) or self._other_type(node)

    def _other_type(self, node: s.Name) -> Value:
        """One that is not followed itself. A small functor around one that is may hold its guard."""
        type_ = Type(node.name, self.template_arguments(node))
        if type_.carries_code and (found := self.defined(type_)).definition:
            unit, record = found.definition
            body = unit.code[record.body_start : record.end] if record.end - record.body_start < _WRAPPER_BYTES else ""
            return constant(found if "operator" in body or "invoke" in body else type_)
        return constant(type_)

    def defined(self, type_: Type) -> Type:
        """A type with its definition, if that can be told."""
        if type_.definition or not type_.name or canonical_type(type_.name):
            return type_
        records = self.world.declarations.records(self.definition.unit, type_.name)
        outermost = [(unit, record) for unit, record in records if record.owner is None]
        return (len(outermost) <= _MOST_SPECIALISATIONS and instance_of(type_, outermost)) or type_

    def nonlocal_name(self, node: s.Name) -> Value:
        if known := self._known_name(node):
            return known
        if node.arguments is not None:
            template = None if node.scope else only_key(self.state.variables.get(node.name, {}))
            if isinstance(template, Type) and template.definition and not template.arguments:
                return constant(Type(template.name, self.template_arguments(node), template.definition))
            return self._other_type(node)
        if (fields := self.state.variables.get("this")) and type(some := next(iter(fields))) is tuple:
            position = self.field_position(s.Member(node.start, node.end, node, node), len(some))
            if position is not None:
                return component(fields, position)
        return self.unknown_name(node, self._declared(node, self.scope_type(node)))

    def _known_name(self, node: s.Name) -> Value | None:
        name, unit = node.name, self.definition.unit
        if name in PREDEFINED:
            return collected((key, self.placed(where, unit)) for key, where in predefined_value(name).items())
        if scalar := canonical_type(name):
            return constant(Type(scalar))
        if name == "value" and node.scope and (held := self._constant_held_by(node.scope)):
            return held
        if trait := self._trait(node.scope if name in ("value", "type") and node.scope else node):
            return trait
        scope = self.scope_type(node)
        if name in self.world.followed:
            if overloads := self.overloads(node, scope):
                return constant(FunctionRef(overloads, self.template_arguments(node), scope or self.owner))
            if not self._declared(node, scope) and (class_ := self._class_named(node, scope)):
                return constant(class_)
        return self._declared_value(node, scope)

    def _class_named(self, node: s.Name, scope: Type | None) -> Type | None:
        around = scope or self.owner
        if around and around.definition:
            unit, outer = around.definition
            for record in unit.outline.records:
                if record.name == node.name and record.owner in outer.enclosing():
                    return Type(node.name, self.template_arguments(node) or around.arguments, (unit, record))
        found = self.defined(Type(node.name, self.template_arguments(node)))
        return found if found.definition else None

    def field_position(self, node: s.Member, size: int) -> int | None:
        layouts = self.world.declarations.layouts_with(self.definition.unit, node.member.name)
        positions = {fields.index(node.member.name) for fields in layouts if len(fields) == size}
        return positions.pop() if len(positions) == 1 else super().field_position(node, size)

    def _constant_held_by(self, scope: s.Name) -> Value | None:
        """`Tag::value` and `decltype(tag)::value`, where the tag is an `integral_constant`."""
        named = scope.arguments[0] if scope.name == "decltype" and scope.arguments else scope
        held = self.state.variables.get(named.name) if isinstance(named, s.Name) else None
        return held if held and all(isinstance(key, int) for key in held) else None

    def _trait(self, node: s.Name) -> Value | None:
        if node.name in idioms.BOOLEAN_TAGS:
            return constant(idioms.BOOLEAN_TAGS[node.name])
        if node.name in idioms.CONSTANT_TYPES and (given := self.template_arguments(node)):
            return dict(given[-1]) if all(isinstance(key, int) for key, _ in given[-1]) else None
        if node.name not in _SAME_TYPE + _CHOSEN_TYPE:
            return None
        arguments = [dict(argument) for argument in self.template_arguments(node)]
        keys = [only_key(argument) for argument in arguments]
        if node.name in _CHOSEN_TYPE and len(keys) == 3:
            if not isinstance(keys[0], int) and any(map(is_code, keys[1:])):
                self.left_unchosen(node)
            return arguments[1 if keys[0] else 2] if isinstance(keys[0], int) else OPAQUE_VALUE
        if len(keys) == 2 and (same := _are_same_class(node, *keys)) is not None:
            return constant(int(same))
        names = [key.name for key in keys if isinstance(key, Type) and canonical_type(key.name)]
        return constant(int(names[0] == names[1])) if len(names) == 2 else OPAQUE_VALUE

    def scope_type(self, node: s.Name) -> Type | None:
        """The class before `::`, if it is one that is being followed."""
        scope = node.scope
        if scope is None:
            return None
        is_wanted = node.name in self.world.followed
        if not (
            scope.name in self.state.variables or scope.name in self.world.followed or (is_wanted and scope.arguments)
        ):
            return None
        key = only_key(self.value(scope))
        if not isinstance(key, Type):
            return None
        return self.defined(key) if is_wanted or (not key.definition and key.carries_code) else key

    def overloads(self, node: s.Name, scope: Type | None = None) -> tuple[Definition, ...]:
        """The functions that a name means here."""
        if scope and scope.definition:
            return self.methods(scope, node.name)[0]
        if node.scope and node.scope.name in self.state.variables:
            return ()
        visible = self.world.functions.visible(self.definition.unit, node.name)
        free = [each for each in visible if not each.class_name]
        if node.scope and node.scope.name:
            named = [each for each in visible if each.function.scope[-1:] == (node.scope.name,)]
            is_macro = node.scope.name.isupper() or bool(visible and not named and self._is_alias(node.scope.name))
            # A namespace that a macro names is expanded in a body, but not around a definition.
            return tuple(named or (each for each in free if is_macro or "".join(each.function.scope[-1:]).isupper()))
        own = [each for each in visible if each.class_name and each.class_name == self.definition.class_name]
        around = self.definition.function.scope
        enclosing = [each for each in free if each.function.scope == around[: len(each.function.scope)]]
        return tuple(own or enclosing or free)

    def _is_alias(self, namespace: str) -> bool:
        project = self.world.project
        if namespace == "std":
            return False
        holders = project.mentioning_among(namespace, project.includes.closure(self.definition.unit))
        return any(namespace in _namespace_aliases(unit.source.text) for unit in holders)

    def methods(self, type_: Type, name: str) -> tuple[tuple[Definition, ...], Type]:
        """A class's methods of one name, or those of its first base that has some; and the class that has them."""
        for _ in range(_MOST_BASES):
            if type_.definition is None:
                break
            unit, record = type_.definition
            found = [each for each in self.world.functions.named_in(unit, name) if each.function.owner is record]
            if not found and name.isidentifier() and name in unit.code[record.body_start : record.end]:
                found = [each for each in self.world.functions.visible(unit, name) if each.class_name == record.name]
            base = None if found else self._first_base(type_, unit, record)
            if base is None:
                return tuple(found), type_
            type_ = base
        return (), type_

    def _first_base(self, type_: Type, unit: Unit, record: Record) -> Type | None:
        getter = base_getter(unit, record)
        key = getter and only_key(self.invoke(FunctionRef((getter,), (), type_), s.Other(0, 0), []))
        return key if isinstance(key, Type) else None

    def _declared(self, node: s.Name, scope: Type | None) -> list[Declared]:
        if scope and scope.definition:
            unit, record = scope.definition
            return [each for each in self.world.declarations.in_file(unit, node.name) if _class_of(each) is record]
        if not node.name or (
            node.scope and (node.scope.name in self.state.variables or node.scope.name in ("std", ""))
        ):
            return []
        visible = self.world.declarations.visible(self.definition.unit, node.name)
        if node.scope:
            named = [each for each in visible if each.owner and each.owner.name == node.scope.name]
            return named or [each for each in visible if _class_of(each) is None and node.scope.name.islower()]
        around = self.definition.function.scope
        own = [each for each in visible if (owner := _class_of(each)) and owner.name in around]
        return own or [each for each in visible if _class_of(each) is None]

    def _declared_value(self, node: s.Name, scope: Type | None) -> Value | None:
        declared = self._declared(node, scope) or self._member_of_tag(node, scope)
        if not declared or any(each.kind == "variable" for each in declared):
            return None
        getters = tuple(each.getter for each in declared if each.getter)
        if not getters:
            return constant(_enumerator(node.name, declared))
        if node.scope and declared[0].kind == "constant" and declared[0].owner and not (scope and scope.definition):
            named = scope or Type(node.scope.name, self.template_arguments(node.scope))
            if (found := self.defined(named) if named.arguments else named).definition:
                own = tuple(each.getter for each in declared if each.getter and each.owner is found.definition[1])
                getters, scope = (own, found) if own else (getters, scope)
        if declared[0].kind == "alias" and self.world.getter_depth > _MOST_ALIASES:
            return None
        is_intricate = declared[0].kind == "alias" and any("<" in getter.text for getter in getters)
        if is_intricate and node.name not in self.world.followed and not (scope and scope.definition):
            return None
        self.world.getter_depth += 1
        try:
            return self.invoke(FunctionRef(getters, self.template_arguments(node), scope or self.owner), node, [])
        finally:
            self.world.getter_depth -= 1

    def _member_of_tag(self, node: s.Name, scope: Type | None) -> list[Declared]:
        """`Tag::kName`, where a template parameter is bound to a class that is not followed."""
        if scope is None or scope.definition or not node.name:
            return []
        visible = self.world.declarations.visible(self.definition.unit, node.name)
        return [each for each in visible if each.kind == "constant" and each.owner and each.owner.name == scope.name]


@lru_cache(maxsize=1024)
def _namespace_aliases(text: str) -> frozenset[str]:
    return frozenset(_NAMESPACE_ALIAS.findall(text))


def _are_same_class(trait: s.Name, one: Hashable, other: Hashable) -> bool | None:
    """`is_same<T, library::Name>`. Different names may be aliases, unless they are numbered tags or one is optional."""
    scopes = [each.scope for each in trait.arguments or () if isinstance(each, s.Name) and each.scope]
    if not (isinstance(one, Type) and isinstance(other, Type) and any(scope.name.islower() for scope in scopes)):
        return None
    if one.name == other.name:
        return None if one.arguments or other.arguments else True
    stems = {each.name.rstrip(digits) for each in (one, other)}
    return False if len(stems) == 1 or "optional" in stems else None


def _is_huge(key: Hashable) -> bool:
    """A recursive template can double a type at each call."""
    return isinstance(key, Type) and any(islice(key.nested(), MAX_TYPE_PARTS, None))


def _enumerator(name: str, declared: list[Declared]) -> str:
    if len(declared) > 1 or declared[0].ordinal is None:
        return name
    counted = Enumerator(name)
    counted.number = declared[0].ordinal
    return counted


def _class_of(declared: Declared) -> Record | None:
    owner = declared.owner
    return owner.owner if owner and owner.keyword == "enum" else owner
