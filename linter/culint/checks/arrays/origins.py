"""Proving that an expression is a run-time value, by following it back to where that value comes from.

Member access and calls prove nothing by themselves: `tile.size()` is a constant if `size` is static. Nor does a
parameter whose type is unknown, because a class such as `cute::Int<4>` converts to a constant.
"""

from typing import NamedTuple

from culint.checks.arrays.names import Scope, Variable
from culint.checks.arrays.types import NUMBER_TYPE, Types, is_auto
from culint.diagnostics.findings import Label
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of

_PURE = frozenset(("min", "max", "abs", "clamp", "ceil", "floor", "round", "sqrt", "log2", "pow", "gcd", "lcm"))
_READS_MEMORY = frozenset(("strlen", "strnlen", "wcslen"))
_NEVER_CONSTANT = frozenset(
    ("atoi", "atol", "strtol", "strtoul", "stoi", "stol", "stoul", "rand", "snprintf", "sysconf", "getpagesize",
     "hardware_concurrency", "get_num_threads", "omp_get_max_threads", "omp_get_num_threads", "omp_get_num_procs")
)  # fmt: skip
_BUILT_IN = frozenset(("threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"))
_PLAIN_STRUCTS = frozenset(("dim3", "cudaDeviceProp", "cudaFuncAttributes"))
_MEASURES = frozenset(("size", "length", "capacity", "numel", "dim", "ndim", "ndimension", "stride", "sizes", "at"))
_MOST_STEPS = 40


class Origin(NamedTuple):
    """The way from a bound back to a run-time value."""

    steps: tuple[Label, ...]
    subject: str  # the run-time value itself, in words
    variable: Variable | None = None  # the same, if it is a variable


class Origins:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._types = Types(project)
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
        if (
            isinstance(node, s.Braces)
            and len(node.items) == 1
            and (not node.type or self._types.is_number(node.type, scope))
        ):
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

    def _of_name(self, node: s.Name, scope: Scope) -> Origin | None:
        variables = self._types.variables(node, scope)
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
        is_number = self._types.is_number(declared.type, variable.scope)
        if not (is_number or is_auto(declared.type)):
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
            return self._of_call(owner, scope) if _is_sizes(owner) else None
        found = self._types.object_of(owner, scope)
        if not found or not found.variable:
            return None
        declared, variable = found.variable.declared, found.variable
        is_fixed = "const" in declared.qualifiers and variable.kind != "parameter" and declared.value is not None
        held = found.type if found.is_pointer else next(iter(found.type.arguments or ()), None)
        is_readable = self._types.is_container(found) or (found.is_pointer and not is_fixed)
        if not is_readable or not (self._types.is_number(held, found.scope) or found.type.name == "IntArrayRef"):
            return None
        step = Label(variable.span, f"`{variable.name}` is a {variable.kind}")
        return Origin((step,), f"an element of `{variable.name}`")

    def _of_field(self, node: s.Member, scope: Scope) -> Origin | None:
        if isinstance(node.owner, s.Name) and node.owner.name in _BUILT_IN:
            return self._of_name(node.owner, scope)
        owner = self._types.object_of(node.owner, scope)
        if owner and owner.type.name in _PLAIN_STRUCTS:
            return _at(node, scope, f"the field `{node.member.name}`", "is read at run time")
        return self._of_all(self._types.members(owner, node.member.name)) if owner else None

    def _of_call(self, node: s.Call, scope: Scope) -> Origin | None:
        callee = node.callee
        if isinstance(callee, s.Member):
            return self._of_method(node, callee, scope)
        if not isinstance(callee, s.Name) or callee.name in scope.locals or callee.name in scope.template_words:
            return None
        name, arguments = callee.name, [self.of(argument, scope) for argument in node.arguments]
        is_library = callee.scope is None or callee.scope.name in ("std", "at", "thread")
        objects = [found for argument in node.arguments if (found := self._types.object_of(argument, scope))]
        if (is_library and name in _PURE) or NUMBER_TYPE.fullmatch(name):
            return next(filter(None, arguments), None)
        is_measured = (
            name in _READS_MEMORY and any(not each.variable or not each.variable.declared.bounds for each in objects)
        ) or (name in ("size", "ssize") and any(map(self._types.is_container, objects)))
        if is_library and (name in _NEVER_CONSTANT or is_measured):
            return _at(node, scope, f"a call of `{name}`", "is made at run time")
        if callee.scope and callee.scope.name in scope.template_words:
            return None
        definitions = [
            each
            for each in functions_of(self._project).visible(scope.unit, name)
            if not callee.scope or callee.scope.name in each.function.scope
        ]
        prototypes = self._types.variables(callee, scope)
        if not callee.scope and prototypes is None:
            return None
        return self._of_function(name, definitions, prototypes or [], arguments, bool(objects), scope)

    def _of_method(self, node: s.Call, callee: s.Member, scope: Scope) -> Origin | None:
        owner, name = self._types.object_of(callee.owner, scope), callee.member.name
        if owner is None:
            is_of_shape = name in _MEASURES and _is_sizes(callee.owner)
            return self.of(callee.owner, scope) if is_of_shape else None
        if self._types.is_container(owner):
            subject = f"`{owner.variable.name}.{name}()`" if owner.variable else f"`{name}()`"
            return _at(node, scope, subject, "is known only at run time") if name in _MEASURES else None
        functions = functions_of(self._project)
        definitions = [
            functions.of(unit, function)
            for unit, record in self._types.classes(owner)
            for function in unit.outline.by_name.get(name, ())
            if function.owner is record
        ]
        arguments = [self.of(argument, scope) for argument in node.arguments]
        return self._of_function(name, definitions, self._types.members(owner, name) or [], arguments, True, scope)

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
                and self._types.is_number(each.declared.type, each.scope)
                for each in prototypes
            ),
        ]
        if ordinary and all(ordinary):
            return Origin((Label(spans[0], f"`{name}` is not `constexpr`"),), f"a call of `{name}`")
        for position, origin in enumerate(arguments):
            if origin and definitions and all(_copies(each, position) for each in definitions):
                return origin
        is_open = any(ordinary) or any(arguments) or takes_object
        self.is_for_compiler |= is_open and bool(spans) and all(span.path == scope.unit.path for span in spans)
        return None


def _copies(definition: Definition, position: int) -> bool:
    parameters = definition.parameters
    return position < len(parameters) and not parameters[position].is_reference


def _at(node: s.Node, scope: Scope, subject: str, why: str) -> Origin:
    return Origin((Label(scope.code.span(node), f"this {why}"),) if scope.code else (), subject)


def _is_sizes(node: s.Node) -> bool:
    """`tensor.sizes()`"""
    return isinstance(node, s.Call) and isinstance(node.callee, s.Member) and node.callee.member.name == "sizes"


def _is_defined_in(scope: Scope, type_: s.Node | None) -> bool:
    return isinstance(type_, s.Name) and any(record.name == type_.name for record in scope.unit.outline.records)


def _is_ordinary(definition: Definition) -> bool:
    """Whether it surely is not `constexpr`, and returns a plain number."""
    words = definition.specifiers
    if Space.UNSURE in definition.space or not words.isdisjoint(("constexpr", "consteval")):
        return False
    if any(word.isupper() and "CONSTEXPR" in word for word in words):
        return False
    return any(word != "const" and NUMBER_TYPE.fullmatch(word) for word in words) and "<" not in words
