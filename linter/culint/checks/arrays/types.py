"""As much of an expression's type as its declarations show."""

import re
from typing import NamedTuple

from culint.checks.arrays.names import Class, Names, Scope, Variable
from culint.parse import syntax as s
from culint.preprocess.project import Project

NUMBER_TYPE = re.compile(
    r"(?:(?:const|unsigned|signed|long|short|int|char|bool|float|double)\s*)++"
    r"|(?:std::)?(?:u?int(?:_fast|_least)?(?:\d+|ptr|max)_t|s?size_t|ptrdiff_t|off_t|size_type)"
    r"|u_?int|ulong|ushort|[iu](?:8|16|32|64)"
)
_CONTAINERS = frozenset(
    ("vector", "string", "basic_string", "string_view", "deque", "list", "map", "set", "unordered_map", "unordered_set",
     "initializer_list", "valarray", "span", "device_vector", "host_vector", "ArrayRef", "IntArrayRef", "TensorList",
     "SmallVector", "Tensor", "TensorBase", "TensorView")
)  # fmt: skip
_CONTAINER_OWNERS = frozenset(("std", "thrust", "at", "c10", "torch", "stable", "ffi"))
_SMART_POINTERS = ("unique_ptr", "shared_ptr", "intrusive_ptr")
_MOST_STEPS = 40


class Object(NamedTuple):
    """Something that is not `constexpr`, and its type."""

    type: s.Name
    scope: Scope
    is_pointer: bool
    variable: Variable | None


class Types:
    def __init__(self, project: Project) -> None:
        self._names = project.shared(Names)

    def variables(self, name: s.Name, scope: Scope) -> list[Variable] | None:
        if name.scope or name.arguments is not None:
            return None
        if name.name in scope.locals:
            return list(scope.locals[name.name]) or None
        return self._names.outside_function(scope, name.name)

    def object_of(self, node: s.Node, scope: Scope, depth: int = 0) -> Object | None:
        if isinstance(node, s.Index) or (isinstance(node, s.Unary) and node.operator == "*"):
            whole = self.object_of(node.owner if isinstance(node, s.Index) else node.operand, scope, depth)
            return whole._replace(is_pointer=False) if whole and whole.is_pointer else None
        variables = None
        if isinstance(node, s.Name) and node.name == "this":
            owners = scope.classes or ()
            return Object(s.Name(0, 0, owners[0].record.name), scope, True, None) if owners else None
        if isinstance(node, s.Name):
            variables = self.variables(node, scope)
        elif isinstance(node, s.Member) and (owner := self.object_of(node.owner, scope, depth)):
            variables = self.members(owner, node.member.name)
        if not variables or len(variables) > 1 or "constexpr" in variables[0].declared.qualifiers:
            return None
        variable = variables[0]
        type_, value = variable.declared.type, variable.declared.value
        if is_auto(type_):
            return self.object_of(value, variable.scope, depth + 1) if value and depth < _MOST_STEPS else None
        if isinstance(type_, s.Name) and type_.name in _SMART_POINTERS and type_.arguments:
            type_ = type_.arguments[0]
        if not isinstance(type_, s.Name) or variable.is_function or type_.name in variable.scope.locals:
            return None
        return Object(type_, variable.scope, variable.declared.is_pointer, variable)

    def classes(self, owner: Object) -> list[Class]:
        qualifier = owner.type.scope
        classes = self._names.classes(owner.scope, owner.type.name)
        return [each for each in classes if not qualifier or qualifier.name in each.record.scope]

    def members(self, owner: Object, name: str) -> list[Variable] | None:
        found = [self._names.members(each, name) for each in self.classes(owner)]
        return [member for members in found for member in members or ()] if all(found) else None

    def is_container(self, found: Object) -> bool:
        type_ = found.type
        if type_.name not in _CONTAINERS or type_.name in found.scope.template_words:
            return False
        if (type_.name == "span" and len(type_.arguments or ()) != 1) or (type_.name[0] == "T" and type_.arguments):
            return False
        if type_.scope:
            return type_.scope.name in _CONTAINER_OWNERS
        # CuTe's `Tensor t = ...` deduces a type whose size is a constant.
        is_deduced = type_.arguments is None and bool(found.variable and found.variable.declared.value)
        return not (is_deduced and type_.name[0] == "T") and not self.classes(found)

    def is_number(self, type_: s.Node | None, scope: Scope) -> bool:
        if not isinstance(type_, s.Name) or type_.arguments is not None or type_.name in ("", *scope.template_words):
            return False
        return type_.name not in scope.locals and self._names_number(type_.name, scope, 0)

    def _names_number(self, text: str, scope: Scope, depth: int) -> bool:
        if NUMBER_TYPE.fullmatch(text):
            return True
        aliased = self._names.aliased(scope, text.rpartition("::")[2]) if depth < 4 else []
        aliased = [other for other in aliased if other.rpartition("::")[2] != text.rpartition("::")[2]]
        return bool(aliased) and all(self._names_number(other, scope, depth + 1) for other in aliased)


def is_auto(type_: s.Node | None) -> bool:
    return isinstance(type_, s.Other) and type_.end - type_.start == len("auto")
