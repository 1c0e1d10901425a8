"""What a name or a member is declared as, and whether it is surely an object of run time."""

from typing import NamedTuple

from culint.parse import syntax as s
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.environment import Environment
from culint.symbols.names import LocalVariable
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Variable

# Of libraries that are usually absent.
_NUMBER_TYPES = frozenset(("off_t", "size_type", "uint", "u_int", "ulong", "ushort", "intmax_t", "uintmax_t"))
_CONTAINERS = frozenset(
    ("vector", "string", "basic_string", "string_view", "deque", "list", "map", "set", "unordered_map", "unordered_set",
     "initializer_list", "valarray", "span", "device_vector", "host_vector", "ArrayRef", "IntArrayRef", "TensorList",
     "SmallVector", "Tensor", "TensorBase", "TensorView")
)  # fmt: skip
_CONTAINER_OWNERS = frozenset(("std", "thrust", "at", "c10", "torch", "stable", "ffi"))
MAX_STEPS = 40


class Declared(NamedTuple):
    kind: str  # parameter, local variable, data member or global variable
    declaration: s.Declaration
    environment: Environment
    span: Span
    is_own_value: bool  # whatever its initialiser is, as a parameter's or a field's

    @property
    def name(self) -> str:
        return self.declaration.name.rpartition(" ")[2]


class Objects:
    def __init__(self, semantics: Semantics) -> None:
        self._semantics = semantics

    def declared(self, node: s.Node, environment: Environment) -> list[Declared]:
        """All that a name or a member may mean. Nothing if that may be anything but a variable."""
        semantics = self._semantics
        if isinstance(node, s.Name):
            meaning = semantics.meaning(node, environment)
            if type(meaning) is Found and not meaning.owner and self._may_be_unseen_member(node, environment):
                return []
        else:
            meaning = semantics.expressions.member(node, environment) if isinstance(node, s.Member) else None
        found = [self._declared_as(each) for each, _ in t.options(meaning)]
        return [each for some in found for each in some] if all(found) else []

    def _declared_as(self, meaning: t.Argument) -> list[Declared]:
        semantics, found = self._semantics, list[Declared]()
        if type(meaning) is LocalVariable:
            for each in meaning.local.declarations:
                is_parameter = "parameter" in each.qualifiers
                kind = "parameter" if is_parameter else "local variable"
                is_own_value = is_parameter or "element" in each.qualifiers
                found.append(Declared(kind, each, meaning.home, semantics.codes.span(each), is_own_value))
        for symbol in meaning.symbols if type(meaning) is Found else ():
            if not isinstance(symbol, Variable) or not symbol.declarations or symbol.head.templates:
                return []
            holder = semantics.classes.holder(meaning.owner, symbol) if type(meaning) is Found else None
            inside = semantics.names.environment_of(symbol, holder)
            kind = "data member" if symbol.owner else "global variable"
            found += (Declared(kind, each, inside, symbol.span, symbol.is_field) for each, _ in symbol.declarations)
        return found

    def _may_be_unseen_member(self, name: s.Name, environment: Environment) -> bool:
        """In a method whose class, or a base of it, is out of sight."""
        function, owner = environment.root.function, environment.owner
        if name.scope or function is None:
            return False
        if owner is None:
            return bool(function.head.qualifier)
        return self._semantics.classes.member(owner, name.name) is not t.INVALID

    def type_of(self, declared: Declared) -> t.Argument:
        return self._semantics.expressions.of_declaration(declared.declaration, declared.environment)

    def is_of_run_time(self, node: s.Node, environment: Environment, depth: int = 0) -> bool:
        """Whether no constant expression can read from an object: it is neither `constexpr` nor a temporary."""
        if isinstance(node, s.Index) or (isinstance(node, s.Unary) and node.operator == "*"):
            return self.is_of_run_time(node.owner if isinstance(node, s.Index) else node.operand, environment, depth)
        if isinstance(node, s.Name) and node.name == "this":
            return True
        if isinstance(node, s.Call) and isinstance(node.callee, s.Member):
            callee = self._semantics.expressions.callee(node, environment)
            is_ordinary = type(callee) is t.Overloads and not any("constexpr" in f.specifiers for f in callee.functions)
            return is_ordinary and self.is_of_run_time(node.callee.owner, environment, depth)
        found = self.declared(node, environment)
        if isinstance(node, s.Member) and found and found[0].is_own_value:
            return self.is_of_run_time(node.owner, environment, depth)
        return bool(found) and depth < MAX_STEPS and all(self._holds_run_time_object(each, depth) for each in found)

    def _holds_run_time_object(self, declared: Declared, depth: int) -> bool:
        declaration = declared.declaration
        if "constexpr" in declaration.qualifiers:
            return False
        if isinstance(declaration.type, s.ReferenceTo) and not declared.is_own_value:
            return bool(declaration.value and self.is_of_run_time(declaration.value, declared.environment, depth + 1))
        return True

    def is_container(self, node: s.Node, environment: Environment) -> bool:
        """Whether it is one of a library's whose size is no part of its type, or points to one."""
        type_ = self._semantics.type_of(node, environment)
        type_ = t.plain(type_.target) if type(type_) is t.Pointer else type_
        if type(type_) is t.ClassType:
            return type_.symbol.is_model and type_.symbol.name in _CONTAINERS
        if type(type_) is not t.External or type_.name not in _CONTAINERS or type_.owner:
            return False
        arguments = type_.arguments or ()
        if (type_.name == "span" and len(arguments) != 1) or (type_.name[0] == "T" and arguments):
            return False
        if type_.qualifier:
            return type_.qualifier[-1] in _CONTAINER_OWNERS
        # CuTe's `Tensor t = ...` deduces a type whose size is a constant.
        return type_.name[0] != "T" or not any(each.declaration.value for each in self.declared(node, environment))


def is_number(type_: t.Argument) -> bool:
    return all(
        (type(each) is t.Builtin and each != t.VOID)
        or type(each) is t.EnumType
        or (type(each) is t.External and each.name in _NUMBER_TYPES)
        for each, _ in t.options(t.plain(type_))
    )
