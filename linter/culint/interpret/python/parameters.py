"""Giving a Python function its arguments."""

import ast
from collections.abc import Hashable
from functools import partial

from culint.interpret.objects import Deferred, frozen, resolved
from culint.interpret.python import library
from culint.interpret.python.frame import PythonFrame
from culint.interpret.python.objects import (
    UNSET_VALUE,
    Arguments,
    Function,
)
from culint.preprocess.values import ANY_VALUE, Value, constant
from culint.symbols.python_definitions import Definition


def bind(frame: PythonFrame, function: Function, arguments: Arguments, reads: dict[str, Hashable]) -> None:
    definition, variables, given = function.definition, frame.state.variables, by_name(function, arguments)
    frame.receiver = function.receiver
    if function.captured:
        variables.update(function.captured.variables)
    if definition.parent:
        shared = {
            name for each in definition.body if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names
        }
        own = (name for name in definition.writers if "." not in name and name not in shared)
        variables.update(
            (name, UNSET_VALUE) for name in own if name not in definition.module.top.writers and name not in variables
        )
    for parameter, default in _parameters(definition):
        variables[parameter.arg] = Deferred(partial(_parameter, frame, parameter, default, given, reads))
        value = given.get(parameter.arg)
        if isinstance(value, dict) and frame.python.holds_followed(value):
            variables[parameter.arg] = resolved(variables[parameter.arg])
    for name, value in variables.items():
        if isinstance(name, str) and isinstance(value, dict) and frame.python.holds_followed(value):
            frame.leading_names.add(name)


def _parameters(definition: Definition) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each with its default, those that can be given by position first."""
    written: ast.arguments | None = getattr(definition.node, "args", None)
    if written is None:
        return []
    positional = [*written.posonlyargs, *written.args]
    defaults = [None] * (len(positional) - len(written.defaults)) + list(written.defaults)
    rest = [(each, None) for each in (written.vararg, written.kwarg) if each]
    return [*zip(positional, defaults, strict=True), *zip(written.kwonlyargs, written.kw_defaults, strict=True), *rest]


def by_name(function: Function, arguments: Arguments) -> dict[str, Value | Deferred]:
    """By the parameters' names. The name `*` says that the others may have been given too."""
    written: ast.arguments | None = getattr(function.definition.node, "args", None)
    positional = [each.arg for each in (*written.posonlyargs, *written.args)] if written else []
    values = [*([] if function.receiver is None else [constant(function.receiver)]), *arguments.positional]
    given = {**dict(zip(positional, values, strict=False)), **arguments.named}
    return {**given, "*": ANY_VALUE} if arguments.is_open else given


def _parameter(
    frame: PythonFrame,
    parameter: ast.arg,
    default: ast.expr | None,
    given: dict[str, Value | Deferred],
    reads: dict[str, Hashable],
) -> Value:
    name = parameter.arg
    for each in (name, "*"):
        reads[each] = frozen(resolved(given.get(each) or UNSET_VALUE))
    if name in given:
        return resolved(given[name])
    if default and "*" not in given:
        return frame.aside({}, lambda its: its.evaluate(default))
    if library.may_be_check(name) and not (isinstance(default, ast.Constant) and default.value is None):
        return frame.not_known(f"it is not known where `{name}` gets its value", frame.definition.node)
    return ANY_VALUE
