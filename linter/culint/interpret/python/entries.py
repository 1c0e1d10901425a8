"""The ways into a Python function other than a call by its name."""

import ast
import re

from culint.interpret.python import library, names
from culint.interpret.python.analysis import PythonAnalysis
from culint.interpret.python.frame import PythonFrame
from culint.symbols.python_definitions import Definition, last_name

_OPERATOR = re.compile(r"\w+::(\w+)")
_REGISTERS = re.compile(r"regist|impl|dispatch|backend")


def operator_names(function: Definition) -> list[str]:
    """Those under which a decorator, or a call that is given the function, may register it with PyTorch."""
    module = function.module
    given = [
        each for each in module.top.body if isinstance(each, ast.Expr) and function.name in module.facts(each).words
    ]
    texts = [each.value for part in function.decorators for each in ast.walk(part) if isinstance(each, ast.Constant)]
    found = [match[1] for each in texts if isinstance(each, str) and (match := _OPERATOR.fullmatch(each))]
    for call in (each.value for each in given if isinstance(each.value, ast.Call)):
        arguments = [*call.args, *(each.value for each in call.keywords)]
        if re.search("custom_op|^impl$", last_name(call.func)) and function.name in map(last_name, arguments):
            written = (each.value for each in arguments[:1] if isinstance(each, ast.Constant))
            found += (each.rpartition(":")[2] for each in written if isinstance(each, str))
    return found


def forward_pass(function: Definition) -> Definition | None:
    """The operator whose `register_autograd` is given a function."""
    top = function.module.top
    for call in (each.value for each in top.body if isinstance(each, ast.Expr)):
        if (
            isinstance(call, ast.Call)
            and isinstance(call.func, ast.Attribute)
            and call.func.attr == "register_autograd"
        ) and function.name in map(last_name, call.args[:1]):
            return next((each for each in top.members if each.name == last_name(call.func.value)), None)
    return None


def aliases_in_class(method: Definition) -> list[str]:
    """As in `forward = run`."""
    statements = (each for each in (method.owner.body if method.owner else ()) if isinstance(each, ast.Assign))
    given = (each for each in statements if isinstance(each.value, ast.Name) and each.value.id == method.name)
    return [last_name(target) for each in given for target in each.targets]


def why_not_public(function: Definition) -> str | None:
    """Why a function that nothing calls may still not be one that the project's users call."""
    name = function.name
    if any(map(_REGISTERS.search, function.decorator_names)):
        return f"`{name}` is registered by a decorator, and no call of it could be followed"
    if name.startswith("_") and not name.endswith("__"):
        return f"`{name}` is private, and no call of it could be followed"
    return None


def why_dispatched(analysis: PythonAnalysis, method: Definition, owner: Definition) -> str | None:
    """Why a method that nothing calls may be reached through a dispatcher."""
    name, classes = method.name, names.lineage(PythonFrame(analysis, owner), owner)
    is_hidden = owner.name.startswith("_") or owner.decorator_names - {"dataclass"}
    if is_hidden or any(name in each.writers for each in classes[1:]):
        return f"`{owner.name}` may be chosen at run time, in a way that is not followed"
    return why_asked_first(analysis, method, owner)


def why_asked_first(analysis: PythonAnalysis, method: Definition, owner: Definition) -> str | None:
    """A class may have a member, such as `min_capability`, that a dispatcher reads before it calls a method."""
    name, classes = method.name, names.lineage(PythonFrame(analysis, owner), owner)
    for gate in (each for record in classes for each in record.writers):
        is_asked = library.may_be_check(gate) or any(
            each.module.path in analysis.askers.named(gate) for each in classes
        )
        if is_asked and gate not in (name, "__init__") and gate not in method.facts.words:
            return f"callers may ask `{owner.name}.{gate}` first, which is not followed"
    return None
