"""Proving that an expression is a run-time value, by following it back to where that value comes from.

Member access and calls prove nothing by themselves: `tile.size()` is a constant if `size` is static. Nor does a
parameter whose type is unknown, because a class such as `cute::Int<4>` converts to a constant.
"""

import re
from typing import NamedTuple

from culint.analysis.arrays.names import Class, Names, Scope, Variable
from culint.analysis.findings import Label
from culint.analysis.functions import Definition, Space, functions_of
from culint.analysis.project import Project
from culint.parse import syntax as s

_NUMBER_TYPE = re.compile(
    r"(?:(?:std::|const|unsigned|signed|long|short|int|char|bool|float|double)\s*)*+"
    r"(?:u?int(?:_fast|_least)?(?:\d+|ptr|max)_t|s?size_t|ptrdiff_t|u_?int|ulong|ushort|off_t|size_type|[iu](?:8|16|32|64))?"
)
_PURE = frozenset(("min", "max", "abs", "clamp", "ceil", "floor", "round", "sqrt", "log2", "pow", "gcd", "lcm"))
_READS_MEMORY = frozenset(("strlen", "strnlen", "wcslen"))
_NEVER_CONSTANT = frozenset(
    ("atoi", "atol", "strtol", "strtoul", "stoi", "stol", "stoul", "rand", "snprintf", "sysconf", "getpagesize",
     "hardware_concurrency", "get_num_threads", "omp_get_max_threads", "omp_get_num_threads", "omp_get_num_procs")
)  # fmt: skip
_BUILT_IN = frozenset(("threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"))
_PLAIN_STRUCTS = frozenset(("dim3", "cudaDeviceProp", "cudaFuncAttributes"))
_CONTAINERS = frozenset(
    ("vector", "string", "basic_string", "string_view", "deque", "list", "map", "set", "unordered_map", "unordered_set",
     "initializer_list", "valarray", "span", "device_vector", "host_vector", "ArrayRef", "IntArrayRef", "TensorList",
     "SmallVector", "Tensor", "TensorBase", "TensorView")
)  # fmt: skip
_CONTAINER_OWNERS = frozenset(("std", "thrust", "at", "c10", "torch", "stable", "ffi"))
_MEASURES = frozenset(("size", "length", "capacity", "numel", "dim", "ndim", "ndimension", "stride", "sizes", "at"))
_SMART_POINTERS = ("unique_ptr", "shared_ptr", "intrusive_ptr")
_MOST_STEPS = 40


class Origin(NamedTuple):
    """The way from a bound back to a run-time value."""

    steps: tuple[Label, ...]
    subject: str  # the run-time value itself, in words
    variable: Variable | None = None  # the same, if it is a variable


class _Object(NamedTuple):
    """Something that is not `constexpr`, and its type."""

    type: s.Name
    scope: Scope
    is_pointer: bool
    variable: Variable | None


class Origins:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.shared(Names)
        self._depth = 0
        # Whether it met something that a compiler could decide from this file alone.
        self.is_for_compiler = False

    def of(self, node: s.Node | None, scope: Scope) -> Origin | None:
        self._depth += 1
        try:
            return self._of(node, scope) if node and self._depth < _MOST_STEPS else None
        finally:
            self._depth -= 1

    def _of(self, node: s.Node, scope: Scope) -> Origin | None:
        if isinstance(node, s.Binary) and node.operator in ("&&", "||"):
            return self.of(node.left, scope) or self._unless_skipped(self.of(node.right, scope))
        if isinstance(node, s.Binary):
            return self.of(node.left, scope) or self.of(node.right, scope)
        if isinstance(node, s.Choice):
            yes, no = self.of(node.if_true, scope), self.of(node.if_false, scope)
            return self.of(node.condition, scope) or (yes and no and yes) or self._unless_skipped(yes or no)
        if isinstance(node, s.Unary) and node.operator == "*":
            return self._of_element(node.operand, scope)
        if isinstance(node, s.Cast) or (isinstance(node, s.Unary) and node.operator in "+-!~"):
            return self.of(node.operand, scope)
        if isinstance(node, s.Braces) and len(node.items) == 1 and (not node.type or self._is_number(node.type, scope)):
            return self.of(node.items[0], scope)
        if isinstance(node, s.Index):
            return self._of_element(node.owner, scope) or self.of(node.index, scope)
        if isinstance(node, s.Name):
            return self._of_name(node, scope)
        if isinstance(node, s.Member):
            return self._of_field(node, scope)
        return self._of_call(node, scope) if isinstance(node, s.Call) else None

    def _unless_skipped(self, origin: Origin | None) -> Origin | None:
        """An operand that a constant condition may leave unevaluated."""
        self.is_for_compiler |= origin is not None
        return None

    def _variables(self, name: s.Name, scope: Scope) -> list[Variable] | None:
        if name.scope or name.arguments is not None:
            return None
        if name.name in scope.locals:
            return list(scope.locals[name.name]) or None
        return self._names.outside_function(scope, name.name)

    def _of_name(self, node: s.Name, scope: Scope) -> Origin | None:
        variables = self._variables(node, scope)
        if node.name in _BUILT_IN and not variables and not node.scope and node.name not in scope.template_words:
            return _at(node, scope, f"`{node.name}`", "is a variable, not a constant")
        return self._of_all(variables)

    def _of_all(self, variables: list[Variable] | None) -> Origin | None:
        origins = [self._of_variable(variable) for variable in variables or ()]
        return origins[0] if origins and all(origins) else None

    def _of_variable(self, variable: Variable) -> Origin | None:
        declared, name, kind = variable.declared, variable.name, variable.kind
        if "constexpr" in declared.qualifiers or variable.is_function or declared.is_pointer or len(declared.names) > 1:
            return None
        is_own_value = kind == "parameter" or (kind == "data member" and "static" not in declared.qualifiers)
        is_variable = is_own_value or not ({"const"} & {*declared.qualifiers} or declared.is_reference)
        is_number = self._is_number(declared.type, variable.scope)
        if not (is_number or _is_auto(declared.type)):
            self.is_for_compiler |= _is_defined_in(variable.scope, declared.type)
            return None
        source = None if is_own_value else self.of(declared.value, variable.scope)
        if source:
            step = Label(variable.span, f"`{name}` is computed from {source.subject}")
            return source._replace(steps=(step, *source.steps))
        if is_variable and (is_number or (isinstance(declared.value, s.Number) and not is_own_value)):
            why = f"`{name}` is a {kind}" if is_own_value else f"`{name}` is not `constexpr`"
            return Origin((Label(variable.span, why),), f"the {kind} `{name}`", variable)
        return None

    def _of_element(self, owner: s.Node, scope: Scope) -> Origin | None:
        if isinstance(owner, s.Call):
            return self._of_call(owner, scope)
        found = self._object(owner, scope)
        if not found or not found.variable:
            return None
        declared, variable = found.variable.declared, found.variable
        is_fixed = "const" in declared.qualifiers and variable.kind != "parameter" and declared.value is not None
        held = found.type if found.is_pointer else next(iter(found.type.arguments or ()), None)
        if self._is_container(found) or (found.is_pointer and not is_fixed):
            is_number = self._is_number(held, found.scope) or found.type.name == "IntArrayRef"
            subject = f"an element of `{variable.name}`"
            return (
                Origin((Label(variable.span, f"`{variable.name}` is a {variable.kind}"),), subject)
                if is_number
                else None
            )
        return None

    def _of_field(self, node: s.Member, scope: Scope) -> Origin | None:
        if isinstance(node.owner, s.Name) and node.owner.name in _BUILT_IN:
            return self._of_name(node.owner, scope)
        owner = self._object(node.owner, scope)
        if owner and owner.type.name in _PLAIN_STRUCTS:
            return _at(node, scope, f"the field `{node.member.name}`", "is read at run time")
        return self._of_all(self._members(owner, node.member.name)) if owner else None

    def _of_call(self, node: s.Call, scope: Scope) -> Origin | None:
        callee = node.callee
        if isinstance(callee, s.Member):
            return self._of_method(node, callee, scope)
        if not isinstance(callee, s.Name) or callee.name in scope.locals or callee.name in scope.template_words:
            return None
        name, arguments = callee.name, [self.of(argument, scope) for argument in node.arguments]
        is_library = callee.scope is None or callee.scope.name in ("std", "at", "thread")
        objects = [found for argument in node.arguments if (found := self._object(argument, scope))]
        if (is_library and name in _PURE) or _NUMBER_TYPE.fullmatch(name):
            return next(filter(None, arguments), None)
        is_measured = (
            name in _READS_MEMORY and any(not each.variable or not each.variable.declared.bounds for each in objects)
        ) or (name in ("size", "ssize") and any(map(self._is_container, objects)))
        if is_library and (name in _NEVER_CONSTANT or is_measured):
            return _at(node, scope, f"a call of `{name}`", "is made at run time")
        if callee.scope and callee.scope.name in scope.template_words:
            return None
        definitions = [
            each
            for each in functions_of(self._project).visible(scope.unit, name)
            if not callee.scope or callee.scope.name in each.function.scope
        ]
        prototypes = self._variables(callee, scope)
        if not callee.scope and prototypes is None:
            return None
        return self._of_function(name, definitions, prototypes or [], arguments, bool(objects), scope)

    def _of_method(self, node: s.Call, callee: s.Member, scope: Scope) -> Origin | None:
        owner, name = self._object(callee.owner, scope), callee.member.name
        if owner is None:
            is_measure = name in _MEASURES and isinstance(callee.owner, s.Call)
            return (
                self._of_call(callee.owner, scope)
                if is_measure and isinstance(callee.owner, s.Call) and _is_sizes(callee.owner)
                else None
            )
        if self._is_container(owner):
            subject = f"`{owner.variable.name}.{name}()`" if owner.variable else f"`{name}()`"
            return _at(node, scope, subject, "is known only at run time") if name in _MEASURES else None
        functions = functions_of(self._project)
        definitions = [
            functions.of(unit, function)
            for unit, record in self._classes(owner)
            for function in unit.outline.by_name.get(name, ())
            if function.owner is record
        ]
        arguments = [self.of(argument, scope) for argument in node.arguments]
        return self._of_function(name, definitions, self._members(owner, name) or [], arguments, True, scope)

    def _of_function(
        self,
        name: str,
        definitions: list[Definition],
        prototypes: list[Variable],
        arguments: list[Origin | None],
        takes_object: bool,
        scope: Scope,
    ) -> Origin | None:
        """A call is a run-time value if no overload is `constexpr`, or if each copies a run-time argument."""
        spans = [*(each.span for each in definitions), *(each.span for each in prototypes)]
        ordinary = [
            *(_is_ordinary(each) for each in definitions),
            *(
                each.is_function
                and not {"constexpr", "consteval"} & {*each.declared.qualifiers}
                and self._is_number(each.declared.type, each.scope)
                for each in prototypes
            ),
        ]
        if ordinary and all(ordinary):
            return Origin((Label(spans[0], f"`{name}` is not `constexpr`"),), f"a call of `{name}`")
        for position, origin in enumerate(arguments):
            if origin and definitions and all(self._copies(each, position, scope) for each in definitions):
                return origin
        is_open = any(ordinary) or any(arguments) or takes_object
        self.is_for_compiler |= is_open and bool(spans) and all(span.path == scope.unit.path for span in spans)
        return None

    def _copies(self, definition: Definition, position: int, scope: Scope) -> bool:
        parameters = definition.parameters
        return position < len(parameters) and not parameters[position].is_reference

    def _object(self, node: s.Node, scope: Scope, depth: int = 0) -> _Object | None:
        if isinstance(node, s.Index) or (isinstance(node, s.Unary) and node.operator == "*"):
            whole = self._object(node.owner if isinstance(node, s.Index) else node.operand, scope, depth)
            return whole._replace(is_pointer=False) if whole and whole.is_pointer else None
        variables = None
        if isinstance(node, s.Name) and node.name == "this":
            owners = scope.classes or ()
            return _Object(s.Name(0, 0, owners[0].record.name), scope, True, None) if owners else None
        if isinstance(node, s.Name):
            variables = self._variables(node, scope)
        elif isinstance(node, s.Member) and (owner := self._object(node.owner, scope, depth)):
            variables = self._members(owner, node.member.name)
        if not variables or len(variables) > 1 or "constexpr" in variables[0].declared.qualifiers:
            return None
        variable = variables[0]
        type_, value = variable.declared.type, variable.declared.value
        if _is_auto(type_):
            return self._object(value, variable.scope, depth + 1) if value and depth < _MOST_STEPS else None
        if isinstance(type_, s.Name) and type_.name in _SMART_POINTERS and type_.arguments:
            type_ = type_.arguments[0]
        if not isinstance(type_, s.Name) or variable.is_function or type_.name in variable.scope.locals:
            return None
        return _Object(type_, variable.scope, variable.declared.is_pointer, variable)

    def _classes(self, owner: _Object) -> list[Class]:
        qualifier = owner.type.scope
        classes = self._names.classes(owner.scope, owner.type.name)
        return [each for each in classes if not qualifier or qualifier.name in each.record.scope]

    def _members(self, owner: _Object, name: str) -> list[Variable] | None:
        found = [self._names.members(each, name) for each in self._classes(owner)]
        return [member for members in found for member in members or ()] if all(found) else None

    def _is_container(self, found: _Object) -> bool:
        type_ = found.type
        if type_.name not in _CONTAINERS or type_.name in found.scope.template_words:
            return False
        if (type_.name == "span" and len(type_.arguments or ()) != 1) or (type_.name[0] == "T" and type_.arguments):
            return False
        if type_.scope:
            return type_.scope.name in _CONTAINER_OWNERS
        # CuTe's `Tensor t = ...` deduces a type whose size is a constant.
        is_deduced = type_.arguments is None and bool(found.variable and found.variable.declared.value)
        return not (is_deduced and type_.name[0] == "T") and not self._classes(found)

    def _is_number(self, type_: s.Node | None, scope: Scope) -> bool:
        if not isinstance(type_, s.Name) or type_.arguments is not None or type_.name in ("", *scope.template_words):
            return False
        return type_.name not in scope.locals and self._names_number(type_.name, scope, 0)

    def _names_number(self, text: str, scope: Scope, depth: int) -> bool:
        if _NUMBER_TYPE.fullmatch(text):
            return True
        aliased = self._names.aliased(scope, text.rpartition("::")[2]) if depth < 4 else []
        aliased = [other for other in aliased if other.rpartition("::")[2] != text.rpartition("::")[2]]
        return bool(aliased) and all(self._names_number(other, scope, depth + 1) for other in aliased)


def _at(node: s.Node, scope: Scope, subject: str, why: str) -> Origin:
    return Origin((Label(scope.code.span(node), f"this {why}"),) if scope.code else (), subject)


def _is_auto(type_: s.Node | None) -> bool:
    return isinstance(type_, s.Other) and type_.end - type_.start == len("auto")


def _is_sizes(call: s.Call) -> bool:
    return isinstance(call.callee, s.Member) and call.callee.member.name == "sizes"


def _is_defined_in(scope: Scope, type_: s.Node | None) -> bool:
    return isinstance(type_, s.Name) and any(record.name == type_.name for record in scope.unit.outline.records)


def _is_ordinary(definition: Definition) -> bool:
    """Whether it surely is not `constexpr`, and returns a plain number."""
    words = definition.specifiers
    if Space.UNSURE in definition.space or not words.isdisjoint(("constexpr", "consteval")):
        return False
    if any(word.isupper() and "CONSTEXPR" in word for word in words):
        return False
    return any(word != "const" and _NUMBER_TYPE.fullmatch(word) for word in words) and "<" not in words
