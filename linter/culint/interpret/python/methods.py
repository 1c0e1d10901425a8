"""Calls of the methods of built-in types, and of objects whose class is not known."""

import ast
from functools import partial

from culint.cuda.configs import EVERY_GPU
from culint.cuda.truth import possibly
from culint.interpret.objects import Literal, Record, listed, one_result, resolved
from culint.interpret.python import library
from culint.interpret.python.expressions import item
from culint.interpret.python.frame import PythonFrame
from culint.interpret.python.objects import (
    DICT,
    NONE,
    NONE_VALUE,
    PROPERTIES,
    Arguments,
    Function,
    Instance,
    derived_from,
    lifted,
    tells_gpus_apart,
)
from culint.preprocess.values import OPAQUE, Value, constant
from culint.symbols.python_definitions import Definition, place_of

# How many methods of one name are tried for an object of unknown class.
_MOST_NAMESAKES = 8


def plain_method(
    frame: PythonFrame, tree: ast.Call, callee: ast.Attribute, owner: Value, arguments: Arguments
) -> Value | None:
    """One of a string, a list or a dictionary."""
    given, name = arguments.positional, callee.attr
    if any(type(key) is Literal for key in owner) and all(type(key) is Literal or key is NONE for key in owner):
        return library.text_method({key: where for key, where in owner.items() if key is not NONE}, name, arguments)
    if not all(key is PROPERTIES or (type(key) is Record and key.type in (None, DICT)) for key in owner):
        return None
    if name == "get" and given:
        return item(frame, tree, owner, resolved(given[0]), resolved(given[1]) if given[1:] else NONE_VALUE)
    if name == "values" and all(type(key) is Record and key.type is DICT for key in owner):
        return one_result(
            [(listed([*key.fields.values()]), where) for key, where in owner.items() if type(key) is Record]
        )
    place, values = place_of(callee.value), [*map(resolved, given)]
    if place and place in frame.module.facts(tree).writes:
        rows = [(key.items, where) for key, where in owner.items() if type(key) is Record]
        is_known = name == "append" and values and all(items is not None for items, _ in rows)
        longer = ((listed([*(items or ()), *values[:1]]), where) for items, where in rows)
        frame.state.variables[place] = one_result([*longer]) if is_known else derived_from(owner, *values)
    for value in (owner, *values):
        frame.python.note_escape(frame, tree, value)
    return derived_from(owner, *values)


def of_any_class(frame: PythonFrame, tree: ast.Call, name: str, arguments: Arguments) -> Value | None:
    """A method of an object whose class is not known has a value if all of that name that ask the GPU agree on it."""
    code = frame.python.code
    paths = dict.fromkeys(frame.python.askers.named(name))
    if len(paths) > _MOST_NAMESAKES:
        return frame.not_known(f"many methods are called `{name}`, and some test the GPU", tree)
    modules = filter(None, map(code.module, paths))
    methods = [each for module in modules for each in module.top.functions() if each.name == name and each.owner]
    results = [
        frame.aside({}, partial(_as_any_object, tree, each, arguments))
        for each in methods
        if not (each.is_stub or frame.python.is_running(each) or library.is_for_other_gpus(each))
    ]
    answers = ({key: where for key, where in each.items() if key is not NONE} for each in results)
    telling = [each for each in answers if tells_gpus_apart(each) and OPAQUE not in each]
    if telling and all(_agree(each, telling[0]) for each in telling):
        return telling[0]
    if telling or any(OPAQUE in each for each in results):
        return frame.not_known(f"it could not be told whose `{name}` this is", tree)
    return None


def _agree(one: Value, other: Value) -> bool:
    plain = [lifted(lambda known: known, each) for each in (one, other)]
    first, second = ({key: possibly(where) & EVERY_GPU for key, where in each.items()} for each in plain)
    return one == other or (OPAQUE not in first and first == second)


def _as_any_object(tree: ast.Call, method: Definition, arguments: Arguments, frame: PythonFrame) -> Value:
    return frame.python.call(frame, tree, constant(as_written(method)), arguments)


def as_written(function: Definition) -> Function:
    """A function as a value. A method is given any object of its class."""
    is_bound = function.owner and "staticmethod" not in function.decorator_names
    return Function(function, Instance(function.owner) if function.owner and is_bound else None)
