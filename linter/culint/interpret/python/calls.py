"""Python's calls: finding what is called, and going on from its summary."""

import ast
import re
from collections.abc import Callable, Hashable
from functools import partial
from types import SimpleNamespace
from typing import Any

from culint.cuda import idioms
from culint.cuda.truth import Layered, possibly
from culint.interpret.frame import handles
from culint.interpret.invocation import absorb
from culint.interpret.joining import alternatives
from culint.interpret.objects import UNSET, Literal, listed, one_result, only_key, resolved
from culint.interpret.python import library, names
from culint.interpret.python.decorators import decorated
from culint.interpret.python.expressions import OF_A_TENSOR, items_of, owner_of
from culint.interpret.python.frame import EXPRESSIONS, PythonFrame
from culint.interpret.python.methods import as_written, of_any_class, plain_method
from culint.interpret.python.objects import (
    ANY_ARGUMENTS,
    NONE,
    Arguments,
    External,
    Function,
    Instance,
    Library,
    Native,
    Super,
    derived_from,
    tells_gpus_apart,
    without_overrides,
)
from culint.interpret.state import Obstacle, doubted
from culint.preprocess.values import ANY, ANY_VALUE, OPAQUE_VALUE, Value, constant, is_unknown
from culint.symbols.bindings import sources_in
from culint.symbols.python_definitions import Definition, last_name, place_of

# Below so many calls that are made for their effect alone, only those are run whose names lead to a question.
DEEPEST_REFUSAL = 3
_NEVER_REFUSES = re.compile(r"print|debug|info|warn|error|exception|log|critical")
_CHECKS = re.compile(r"(?i)check|require|assert|ensure")


@handles(EXPRESSIONS, ast.Call)
def call_written(frame: PythonFrame, tree: ast.Call, is_statement: bool = False) -> Value:
    name, leads, here = last_name(tree.func), frame.leads_to_followed(tree), frame.module.path
    is_passed_over = is_statement and not leads and _is_too_deep(frame, name, here) and not _CHECKS.search(name)
    if not leads and (is_passed_over or name in OF_A_TENSOR or (is_statement and _NEVER_REFUSES.match(name))):
        return ANY_VALUE
    if name == "super" and frame.definition.owner and isinstance(tree.func, ast.Name):
        return constant(Super(frame.definition.owner, frame.receiver))
    if name == "getattr" and len(tree.args) > 1:
        return _computed_attribute(frame, tree)
    is_imported = not leads and _is_imported(frame, tree.func)
    if is_imported and _is_idle(frame, name, here, _arguments(frame, tree), is_statement):
        return ANY_VALUE
    if not isinstance(tree.func, ast.Attribute):
        callee = frame.evaluate(tree.func)
        return call(frame, tree, callee, _arguments(frame, tree), is_statement)
    if place_of(tree.func) in frame.state.variables:
        return call(frame, tree, frame.evaluate(tree.func), _arguments(frame, tree), is_statement)
    owner, arguments = owner_of(frame, tree.func), _arguments(frame, tree)
    if (result := plain_method(frame, tree, tree.func, owner, arguments)) is not None:
        return result
    callee = names.attribute(frame, tree.func, owner, name)
    frame.python.note_meaning(name, callee)
    if name == "apply" and any(isinstance(key, Definition) for key in owner) and all(map(is_unknown, callee)):
        return _each_of(frame, owner, partial(_apply, frame, tree, arguments))
    if all(map(is_unknown, callee)) and not is_statement and (result := of_any_class(frame, tree, name, arguments)):
        return result
    if all(map(is_unknown, callee)):
        return _unseen(frame, tree, name, arguments, is_statement, owner)
    return call(frame, tree, callee, arguments, is_statement)


def _is_too_deep(frame: PythonFrame, name: str, path: str) -> bool:
    python = frame.python
    is_deep = python.probe_depth >= DEEPEST_REFUSAL
    return is_deep and not (python.follows_refusals and python.askers.may_lead_to_asking(name, path))


def _is_imported(frame: PythonFrame, callee: ast.expr) -> bool:
    """Whether it is a name from another of the project's modules, or a member of one."""
    root = callee.value if isinstance(callee, ast.Attribute) else callee
    if not isinstance(root, ast.Name):
        return False
    writers = frame.definition.writers.get(root.id) or frame.module.top.writers.get(root.id, [])
    last = writers[-1] if len(writers) == 1 else None
    if not isinstance(last, ast.ImportFrom):
        return False
    return bool(frame.python.code.files.find(frame.module.path, last.module or "", last.level))


def _is_idle(frame: PythonFrame, name: str, path: str, arguments: Arguments, is_statement: bool) -> bool:
    """Whether a function of the project neither asks about the GPU nor is told, so that it gives only data."""
    python = frame.python
    if python.eagerness or library.may_be_check(name) or not python.askers.is_idle(name, path):
        return False
    if is_statement and not _CHECKS.search(name):
        return True
    given = [*map(resolved, (*arguments.positional, *arguments.named.values()))]
    return derived_from(*given) is ANY_VALUE and not any(map(python.holds_followed, given))


def _arguments(frame: PythonFrame, tree: ast.Call) -> Arguments:
    values = frame.later(
        [
            *(getattr(each, "value", each) if type(each) is ast.Starred else each for each in tree.args),
            *(each.value for each in tree.keywords),
        ]
    )
    named = {each.arg: value for each, value in zip(tree.keywords, values[len(tree.args) :], strict=True) if each.arg}
    found = Arguments((), named, len(named) < len(tree.keywords))
    for written, value in zip(tree.args, values, strict=False):
        items = items_of(resolved(value)) if type(written) is ast.Starred else [value]
        if items is None:
            found.is_open = True
            break
        found.positional += items
    return found


def _computed_attribute(frame: PythonFrame, tree: ast.Call) -> Value:
    owner, name = frame.evaluate(tree.args[0]), frame.evaluate(tree.args[1])
    if not all(type(key) is Literal for key in name):
        return derived_from(owner, name)
    found = [(names.attribute(frame, tree, owner, str(key)), where) for key, where in name.items()]
    for key, (value, _) in zip(name, found, strict=True):
        frame.python.note_meaning(str(key), value)
    return one_result(found)


def _apply(frame: PythonFrame, tree: ast.Call, arguments: Arguments, record: Hashable) -> Value:
    """That of `torch.autograd.Function`."""
    if not isinstance(record, Definition):
        return ANY_VALUE
    frame.python.note_use(record)
    given = Arguments([ANY_VALUE, *arguments.positional], arguments.named, arguments.is_open)
    forward, backward = (names.member(frame, tree, record, name) for name in ("forward", "backward"))
    result = call(frame, tree, forward, given)
    _call_backward(frame, tree, backward)
    return result


def _call_backward(frame: PythonFrame, tree: ast.AST, backward: Value) -> None:
    """It runs where the forward pass has."""
    if frame.python.holds_followed(backward):
        entry = frame.state.on(frame.state.path)
        call(frame, tree, backward, ANY_ARGUMENTS, is_statement=True)
        frame.state = entry


def call(frame: PythonFrame, tree: ast.AST, callee: Value, arguments: Arguments, is_statement: bool = False) -> Value:
    return _each_of(frame, callee, lambda key: _call_one(frame, tree, key, arguments, is_statement))


def _each_of(frame: PythonFrame, callee: Value, call_one: Callable[[Hashable], Value]) -> Value:
    options = frame.here(without_overrides(callee))
    if len(options) == 1 and not frame.state.path & ~next(iter(options.values())):
        return call_one(next(iter(options)))
    entry, results = frame.state, list[tuple[Value, Layered]]()

    def run(key: Hashable, path: Layered) -> None:
        results.append((call_one(key), path))

    sides = [(entry.within(where), partial(run, key, entry.path & where)) for key, where in options.items()]
    is_chosen = frame.varies_by_target(options)
    for state, _ in sides if is_chosen else ():
        state.by_configuration = True
    alternatives(frame, entry, sides, is_chosen)
    return one_result(results)


def _call_one(frame: PythonFrame, tree: ast.AST, key: Hashable, arguments: Arguments, is_statement: bool) -> Value:
    name = last_name(getattr(tree, "func", tree))
    if key is NONE or key is UNSET:
        return ANY_VALUE
    if isinstance(key, Function):
        value = _call_function(frame, tree, key, arguments, is_statement)
        if backward := frame.python.backwards.get(key.definition):
            _call_backward(frame, tree, constant(Function(backward)))
        return value
    if isinstance(key, Definition):
        return _construct(frame, tree, key, arguments)
    if isinstance(key, Native):
        frame.python.call_native(frame, tree, key, arguments)
        return OPAQUE_VALUE if library.may_be_check(key.name) or "support" in key.name else ANY_VALUE
    if isinstance(key, Instance):
        for method in (names.member(frame, tree, key, each) for each in ("__call__", "forward")):
            if isinstance(only_key(method), Function):
                return call(frame, tree, method, arguments, is_statement)
    if isinstance(key, External):
        if key.path == "importlib.import_module" and arguments.positional:
            written = only_key(resolved(arguments.positional[0]))
            is_plain = type(written) is Literal and not written.startswith(".")
            return constant(names.module_named(frame, frame.module, str(written), 0) if is_plain else Library())
        if (result := library.call(frame, tree, key, arguments)) is not None:
            return result
        name = key.path.rpartition(".")[2]
        if key.is_own and "support" in name:
            return frame.not_known(f"`{name}` is answered by an extension", tree)
    return _unseen(frame, tree, name, arguments, is_statement, constant(key))


def _unseen(
    frame: PythonFrame, tree: ast.AST, name: str, arguments: Arguments, is_statement: bool, origin: Value
) -> Value:
    given = [*arguments.positional, *arguments.named.values()]
    for value in given:
        if isinstance(value, dict):
            frame.python.note_escape(frame, tree, value)
    if not is_statement:
        if "load" in name.lower().split("_") and not library.may_be_check(name):
            return constant(
                Library(sources_in(tree) | frozenset().union(*(getattr(key, "sources", ()) for key in origin)))
            )
        return library.unseen_result(frame, tree, name, [origin, *map(resolved, given)])
    is_check = _CHECKS.search(name) and (
        frame.python.askers.named(name) or any(tells_gpus_apart(resolved(each)) for each in given)
    )
    if is_check or idioms.sounds_like_capability(name):
        frame.doubt(frame.universe, f"`{name}` could not be followed, and may be a check", frame.node(tree))
    return ANY_VALUE


def _construct(frame: PythonFrame, tree: ast.AST, record: Definition, arguments: Arguments) -> Value:
    python = frame.python
    if "NamedTuple" in names.base_names(frame, record) and not arguments.is_open:
        fields = names.field_names(frame, record)
        given = {**dict(zip(fields, arguments.positional, strict=False)), **arguments.named}
        return listed([resolved(given.get(name, ANY_VALUE)) for name in fields], record)
    made = Instance(record, arguments)
    classes = names.lineage(frame, record)
    if not any(each in python.symbols for each in classes):
        return constant(made)
    call(frame, tree, names.member(frame, tree, made, "__init__"), arguments, is_statement=True)
    # Whatever holds the object may call its methods, after a check of its own.
    for method in (method for each in classes for method in python.uncalled.get(each, ())):
        entry, exits = frame.state, (frame.exited, frame.aborted)
        frame.state = entry.on(doubted(entry.path, frame.universe))
        reason = f"no call of `{method.name}` could be followed from where this `{record.name}` is made"
        frame.state.obstacle = Obstacle(reason, frame.node(tree))
        _call_function(frame, tree, Function(method, as_written(method).receiver and made), ANY_ARGUMENTS, True)
        frame.state, (frame.exited, frame.aborted) = entry, exits
    return constant(made)


def _call_function(
    frame: PythonFrame, tree: ast.AST, function: Function, arguments: Arguments, is_statement: bool
) -> Value:
    python, definition = frame.python, function.definition
    if not function.is_bare and definition.decorators and (wrapped := decorated(frame, tree, function)):
        if function.receiver is not None:
            arguments = Arguments(
                [constant(function.receiver), *arguments.positional], arguments.named, arguments.is_open
            )
        python.note_use(definition)
        return call(frame, tree, wrapped, arguments, is_statement)
    given = (each for each in (*arguments.positional, *arguments.named.values()) if isinstance(each, dict))
    is_leading = python.holds_followed(constant(function)) or any(map(python.holds_followed, given))
    is_probe = is_statement and not is_leading
    is_plain = len(definition.body) > 1 and not (function.captured or function.is_bare or definition is python.top)
    is_plain = is_plain and (function.receiver is None or (is_statement and definition.name != "__init__"))
    if (
        is_plain
        and not is_leading
        and _is_idle(frame, definition.name, definition.module.path, arguments, is_statement)
    ):
        return ANY_VALUE
    if is_probe and _is_too_deep(frame, definition.name, definition.module.path) and definition is not python.top:
        return _unseen(frame, tree, definition.name, arguments, True, ANY_VALUE)
    python.note_use(definition)
    python.probe_depth += is_probe
    try:
        summary = python.summary(function, arguments, is_result_read=not is_statement)
    finally:
        python.probe_depth -= is_probe
    if isinstance(summary, str):
        if definition is not frame.definition and not python.is_running(definition):
            frame.doubt(frame.universe, summary, frame.node(tree))
            python.note_escape(frame, tree, constant(function))
        return frame.not_known(summary, tree)
    site: Any = SimpleNamespace(callee=frame.node(getattr(tree, "func", tree)))
    absorb(frame, site, summary)
    frame.run.unseen = summary.obstacle or frame.run.unseen
    result = summary.result
    if result == constant(Library()) and (sources := sources_in(tree)):
        return constant(Library(sources))
    is_data = ANY in result or (result.keys() == {0, 1} and possibly(result[0] & result[1]))
    if is_data and library.may_be_check(definition.name) and not tells_gpus_apart(result):
        return frame.not_known(f"it is not known on which GPUs `{definition.name}` holds", tree)
    return result
