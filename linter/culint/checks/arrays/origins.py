"""Proving that an expression is a run-time value, by following it back to where that value comes from.

Member access and calls prove nothing by themselves: `tile.size()` is a constant if `size` is static. Nor does a
parameter whose type is unknown, because a class such as `cute::Int<4>` converts to a constant.
"""

from typing import NamedTuple

from culint.checks.arrays.objects import MAX_STEPS, Declared, Objects, is_number
from culint.diagnostics.findings import Label
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.auto import is_deduced
from culint.symbols.environment import Environment, Instance
from culint.symbols.function import Function, Space
from culint.symbols.semantics import Semantics

# What the libraries that are usually absent declare.
_PURE = frozenset(("min", "max", "abs", "clamp", "ceil", "floor", "round", "sqrt", "log2", "pow", "gcd", "lcm"))
_READS_MEMORY = frozenset(("strlen", "strnlen", "wcslen"))
_NEVER_CONSTANT = frozenset(
    ("atoi", "atol", "strtol", "strtoul", "stoi", "stol", "stoul", "rand", "snprintf", "sysconf", "getpagesize",
     "hardware_concurrency", "get_num_threads", "omp_get_max_threads", "omp_get_num_threads", "omp_get_num_procs")
)  # fmt: skip
_BUILT_IN = frozenset(("threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"))
_PLAIN_STRUCTS = frozenset(("dim3", "cudaDeviceProp", "cudaFuncAttributes"))
_MEASURES = frozenset(("size", "length", "capacity", "numel", "dim", "ndim", "ndimension", "stride", "sizes", "at"))


class Origin(NamedTuple):
    """The way from a bound back to a run-time value."""

    steps: tuple[Label, ...]
    subject: str  # the run-time value itself, in words
    variable: Declared | None = None  # the same, if it is a variable


class Origins:
    def __init__(self, semantics: Semantics) -> None:
        self._semantics = semantics
        self._objects = Objects(semantics)
        self._depth = 0
        # The bodies of `constexpr` methods that are being read, whose parameters may well be constants.
        self._callees: list[Environment] = []
        # Whether it met something that a compiler could decide from this file alone.
        self.is_for_compiler = False

    def of(self, node: s.Node | None, environment: Environment) -> Origin | None:
        self._depth += 1
        try:
            return self._of(node, environment) if node and self._depth < MAX_STEPS else None
        finally:
            self._depth -= 1

    def _of(self, node: s.Node, environment: Environment) -> Origin | None:
        if isinstance(node, s.Binary) and node.operator in ("&&", "||"):
            if_true, if_false = (node.right, None) if node.operator == "&&" else (None, node.right)
            return self._of_choice(node.left, if_true, if_false, environment)
        if isinstance(node, s.Binary):
            return self.of(node.left, environment) or self.of(node.right, environment)
        if isinstance(node, s.Choice):
            return self._of_choice(node.condition, node.if_true, node.if_false, environment)
        if isinstance(node, s.Unary) and node.operator == "*":
            return self._of_element(node, node.operand, environment)
        if isinstance(node, s.Cast) or (isinstance(node, s.Unary) and node.operator in "+-!~"):
            return self.of(node.operand, environment)
        if isinstance(node, s.Braces) and len(node.items) == 1:
            is_plain = not node.type or is_number(self._semantics.argument(node.type, environment))
            return self.of(node.items[0], environment) if is_plain else None
        if isinstance(node, s.Index):
            return self._of_element(node, node.owner, environment) or self.of(node.index, environment)
        if isinstance(node, s.Name):
            return self._of_name(node, environment)
        if isinstance(node, s.Member):
            return self._of_field(node, environment)
        return self._of_call(node, environment) if isinstance(node, s.Call) else None

    def _of_choice(
        self, condition: s.Node, if_true: s.Node | None, if_false: s.Node | None, environment: Environment
    ) -> Origin | None:
        """A constant condition leaves one side unevaluated."""
        if origin := self.of(condition, environment):
            return origin
        yes, no = self.of(if_true, environment), self.of(if_false, environment)
        taken = self._semantics.constant(condition, environment) if bool(yes) != bool(no) else True
        return (yes if taken else no) if isinstance(taken, int) else None

    def _of_name(self, node: s.Name, environment: Environment) -> Origin | None:
        meaning = self._semantics.meaning(node, environment)
        if type(meaning) is t.External and meaning.name in _BUILT_IN and not node.scope:
            return self._at(node, f"`{node.name}`", "is a variable, not a constant")
        return self._of_all(self._objects.declared(node, environment))

    def _of_all(self, variables: list[Declared]) -> Origin | None:
        origins = [self._of_variable(variable) for variable in variables]
        return origins[0] if origins and all(origins) else None

    def _of_variable(self, variable: Declared) -> Origin | None:
        declaration, name, kind = variable.declaration, variable.name, variable.kind
        if "constexpr" in declaration.qualifiers or len(declaration.locals) > 1 or declaration.type is None:
            return None
        if variable.environment.root in self._callees and kind != "data member":
            self.is_for_compiler = True
            return None
        type_ = self._objects.type_of(variable)
        if not (is_number(type_) or is_deduced(declaration.type)):
            self.is_for_compiler |= type(t.plain(type_)) is t.ClassType
            return None
        if not variable.is_own_value and (source := self.of(declaration.value, variable.environment)):
            step = Label(variable.span, f"`{name}` is computed from {source.subject}")
            return source._replace(steps=(step, *source.steps))
        is_fixed = type(type_) in (t.Const, t.Reference) or isinstance(declaration.type, s.ConstOf | s.ReferenceTo)
        if is_number(type_) and (variable.is_own_value or not is_fixed):
            why = f"`{name}` is a {kind}" if variable.is_own_value else f"`{name}` is not `constexpr`"
            return Origin((Label(variable.span, why),), f"the {kind} `{name}`", variable)
        return None

    def _of_element(self, node: s.Node, owner: s.Node, environment: Environment) -> Origin | None:
        objects = self._objects
        if isinstance(owner, s.Call):
            return self._of_call(owner, environment) if _is_sizes(owner) else None
        variable = next(iter(objects.declared(owner, environment)), None)
        if variable is None or not objects.is_of_run_time(owner, environment):
            return None
        whole = self._semantics.type_of(owner, environment)
        if isinstance(whole, t.Pointer | t.Array):
            is_fixed = type(whole.target) is t.Const and not variable.is_own_value and variable.declaration.value
            holds_numbers = is_number(whole.target) and not is_fixed
        else:
            held = is_number(self._semantics.type_of(node, environment)) or t.spelled(whole) == "IntArrayRef"
            holds_numbers = objects.is_container(owner, environment) and (held or any(map(is_number, t.parts(whole))))
        step = Label(variable.span, f"`{variable.name}` is a {variable.kind}")
        return Origin((step,), f"an element of `{variable.name}`") if holds_numbers else None

    def _of_field(self, node: s.Member, environment: Environment) -> Origin | None:
        if isinstance(node.owner, s.Name) and node.owner.name in _BUILT_IN:
            return self._of_name(node.owner, environment)
        variables = self._objects.declared(node, environment)
        is_static = bool(variables) and variables[0].kind == "data member" and not variables[0].is_own_value
        if not (is_static or self._objects.is_of_run_time(node.owner, environment)):
            return None
        owner = self._semantics.type_of(node.owner, environment)
        if t.spelled(t.plain(owner.target) if type(owner) is t.Pointer else owner) in _PLAIN_STRUCTS:
            return self._at(node, f"the field `{node.member.name}`", "is read at run time")
        return self._of_all(variables)

    def _of_call(self, node: s.Call, environment: Environment) -> Origin | None:
        semantics, callee = self._semantics, node.callee
        if isinstance(callee, s.Member) and (measure := self._of_measure(node, callee, environment)):
            return measure
        meaning = semantics.expressions.callee(node, environment)
        if type(meaning) is t.Overloads and not meaning.functions[0].is_model:
            is_on_object = isinstance(callee, s.Member) or not all(map(_needs_no_object, meaning.functions))
            if not (is_on_object or node.arguments or any(map(_is_ordinary, meaning.functions))):
                return None
            chosen = semantics.overloads.choose(meaning, semantics.expressions.lazy_types(node.arguments, environment))
            origins = [self._of_function(each.instance, node, environment) for each in chosen]
            self.is_for_compiler |= any(origins)
            return origins[0] if origins and all(origins) else None
        if not isinstance(callee, s.Name) or not isinstance(meaning, t.Overloads | t.External | t.Builtin | t.EnumType):
            return None
        name, is_library = callee.name, callee.scope is None or callee.scope.name in ("std", "at", "thread")
        if (is_library and name in _PURE) or is_number(meaning):
            return next(filter(None, (self.of(argument, environment) for argument in node.arguments)), None)
        objects = [each for each in node.arguments if self._objects.is_of_run_time(each, environment)]
        is_measured = (
            name in _READS_MEMORY and any(type(semantics.type_of(each, environment)) is t.Pointer for each in objects)
        ) or (name in ("size", "ssize") and any(self._objects.is_container(each, environment) for each in objects))
        is_variable = is_library and (name in _NEVER_CONSTANT or is_measured)
        return self._at(node, f"a call of `{name}`", "is made at run time") if is_variable else None

    def _of_measure(self, node: s.Call, callee: s.Member, environment: Environment) -> Origin | None:
        name, owner = callee.member.name, callee.owner
        if name not in _MEASURES:
            return None
        if _is_sizes(owner):
            return self.of(owner, environment)
        if not (self._objects.is_of_run_time(owner, environment) and self._objects.is_container(owner, environment)):
            return None
        return self._at(node, f"`{self._semantics.codes.of(node).spelling(callee)}()`", "is known only at run time")

    def _of_function(self, instance: Instance, call: s.Call, environment: Environment) -> Origin | None:
        """A call is a run-time value if its function is not `constexpr`, or reads a run-time argument or object."""
        function = instance.function
        if all(map(_is_ordinary, (function, *instance.prototypes))):
            if not is_number(self._semantics.expressions.result_of(instance)):
                return None
            name = function.name
            return Origin((Label(function.span, f"`{name}` is not `constexpr`"),), f"a call of `{name}`")
        for parameter, argument in zip(function.parameters, call.arguments, strict=False):
            if origin := self.of(argument, environment):
                if not isinstance(parameter.type, s.ReferenceTo):
                    return origin
                self.is_for_compiler = True
        callee = call.callee
        is_on_object = not isinstance(callee, s.Member) or self._objects.is_of_run_time(callee.owner, environment)
        return self._of_result(instance) if instance.owner and is_on_object else None

    def _of_result(self, instance: Instance) -> Origin | None:
        """That of a `constexpr` method that starts by returning."""
        origins = []
        for code in instance.function.bodies() or ():
            first, inside = next(iter(code.items), None), instance.environment()
            self._semantics.enter(inside, code)
            self._callees.append(inside)
            origins.append(self.of(first.value, inside) if isinstance(first, s.Return) else None)
            self._callees.pop()
            self.is_for_compiler |= not isinstance(first, s.Return)
        return origins[0] if origins and all(origins) else None

    def _at(self, node: s.Node, subject: str, why: str) -> Origin:
        return Origin((Label(self._semantics.codes.span(node), f"this {why}"),), subject)


def _is_sizes(node: s.Node) -> bool:
    """`tensor.sizes()`"""
    return isinstance(node, s.Call) and isinstance(node.callee, s.Member) and node.callee.member.name == "sizes"


def _needs_no_object(function: Function) -> bool:
    return "static" in function.specifiers or not (function.owner or function.head.qualifier)


def _is_ordinary(function: Function) -> bool:
    """Whether it surely is not `constexpr`."""
    return Space.UNSURE not in function.space and function.specifiers.isdisjoint(("constexpr", "consteval"))
