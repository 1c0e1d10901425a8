"""What a name or an attribute means: a variable, a module's global, an import, or a member of a class."""

import ast
import builtins
from collections.abc import Hashable
from functools import partial

from culint.cuda.truth import ALWAYS
from culint.interpret.objects import UNSET, Literal, Record, one_result, only_key, resolved
from culint.interpret.policies.capability import PARTS
from culint.interpret.python import library
from culint.interpret.python.frame import PythonFrame
from culint.interpret.python.objects import (
    ANY_ARGUMENTS,
    DICT,
    NONE,
    PROPERTIES,
    UNSET_VALUE,
    Arguments,
    External,
    Function,
    Instance,
    Library,
    Native,
    Package,
    Super,
    derived_from,
    tells_gpus_apart,
    text,
)
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Value,
    collected,
    constant,
    merged,
)
from culint.symbols.python_definitions import SCOPES, Definition, Module, last_name

_PROPERTIES = frozenset(("property", "cached_property"))


def variable(frame: PythonFrame, tree: ast.AST, name: str) -> Value:
    variables = frame.state.variables
    if name in variables:
        return resolved(variables[name])
    for scope in (frame.definition,) * frame.definition.is_class:
        if name in scope.writers:
            return bound_in(frame, scope, name)
    if found := in_module(frame, frame.module, name):
        return found
    if hasattr(builtins, name) and not name.startswith("__"):
        return constant(External(name))
    return of_unseen_origin(frame, tree, name)


def of_unseen_origin(frame: PythonFrame, tree: ast.AST, name: str) -> Value:
    is_told = name != "device" and frame.python.askers.may_hold_answer(name)  # a tensor's, which only names a GPU
    value = OPAQUE_VALUE if library.may_be_check(name) else VERDICT_VALUE if is_told else ANY_VALUE
    if value is ANY_VALUE:
        return value
    return frame.not_known(f"it is not known where `{name}` gets its value", tree, value)


def bound_in(frame: PythonFrame, scope: Definition, name: str) -> Value:
    """Of a module's or a class's body, only the statements that set the name are run."""

    def run(its: PythonFrame) -> Value:
        its.state.variables[name] = UNSET_VALUE
        its.run_all(scope.writers[name])
        return resolved(its.state.variables.get(name, UNSET_VALUE))

    plain = (each for each in scope.writers[name] if not isinstance(each, SCOPES))
    words = {name}.union(*(scope.module.facts(each).words for each in plain))
    return frame.python.once(frame, (scope, name), scope, words, run)


def in_module(frame: PythonFrame, module: Module, name: str) -> Value | None:
    setters = [each for each in module.global_setters if name in _globals_of(each) and name in each.facts.writes]
    if setters or name in module.top.writers:
        first = bound_in(frame, module.top, name) if name in module.top.writers else UNSET_VALUE
        others = (each for each in setters if each is not frame.definition)
        return _one_of([first, *(left_by(frame, Function(each), ANY_ARGUMENTS, name) for each in others)])
    for statement in module.top.writers.get("*", ()):
        source = _source(frame, module, statement) if isinstance(statement, ast.ImportFrom) else None
        inner = frame.python.code.module(source.path) if isinstance(source, Package) else None
        if inner:
            found = frame.python.once(frame, (inner, name), inner.top, {name}, partial(_through_star, inner, name))
            if found not in (UNSET_VALUE, OPAQUE_VALUE):
                return found
        elif isinstance(source, External) and name in frame.python.native_names:
            return constant(Native(name, source))
    return None


def _through_star(module: Module, name: str, frame: PythonFrame) -> Value:
    return in_module(frame, module, name) or UNSET_VALUE


def _globals_of(function: Definition) -> list[str]:
    return [name for each in function.body if isinstance(each, ast.Global) for name in each.names]


def left_by(frame: PythonFrame, function: Function, arguments: Arguments, place: str) -> Value:
    """What a function leaves in a global, or in a field of its object."""
    key, definition = (function, arguments, place), function.definition
    return frame.python.once(frame, key, definition, definition.facts.words, lambda its: its.python.left_by(its, *key))


def _one_of(values: list[Value]) -> Value:
    """What is set in several places. A placeholder gives way to the answer that is kept there later."""
    values = [each for each in values if each != UNSET_VALUE] or [UNSET_VALUE]
    if len(values) == 1:
        return values[0]
    values = [each for each in values if only_key(each) is not NONE] or values
    telling = [each for each in values if tells_gpus_apart(each) or OPAQUE in each]
    if len(telling) > 1 and any(each != telling[0] for each in telling):
        return OPAQUE_VALUE
    return one_result([(each, ALWAYS) for each in telling or values])


def imported(frame: PythonFrame, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> Value:
    if isinstance(statement, ast.ImportFrom):
        source = _source(frame, frame.module, statement)
        if isinstance(source, Package) and source.path == frame.module.path:  # a package's own `from . import x`
            return _submodule(frame, source, alias.name)
        return member(frame, statement, source, alias.name)
    return constant(module_named(frame, frame.module, alias.name if alias.asname else alias.name.partition(".")[0], 0))


def _source(frame: PythonFrame, module: Module, statement: ast.ImportFrom) -> Hashable:
    return module_named(frame, module, statement.module or "", statement.level)


def module_named(frame: PythonFrame, importer: Module, name: str, level: int) -> Hashable:
    files = frame.python.code.files
    if found := files.find(importer.path, name, level):
        return Package(found)
    return External(name, bool(level or files.find(importer.path, name.partition(".")[0])))


def _submodule(frame: PythonFrame, package: Package, name: str) -> Value:
    found = frame.python.code.files.submodule(package.path, name)
    return constant(Package(found) if found else External(name, is_own=True))


def lineage(frame: PythonFrame, record: Definition) -> list[Definition]:
    """A class and those of its bases that are in sight, in the order in which members are looked up."""
    known = frame.python.lineages
    if record not in known:
        known[record] = [record]
        assert isinstance(record.node, ast.ClassDef)
        outside = PythonFrame(frame.python, record.module.top)
        written = (each.value if isinstance(each, ast.Subscript) else each for each in record.node.bases)
        bases = [key for each in written for key in outside.evaluate(each) if isinstance(key, Definition)]
        found = [record, *(each for base in bases for each in lineage(frame, base))]
        known[record] = [*dict.fromkeys(found[::-1])][::-1]
    return known[record]


def base_names(frame: PythonFrame, record: Definition) -> set[str]:
    return {last_name(base) for each in lineage(frame, record) for base in getattr(each.node, "bases", ())}


def field_names(frame: PythonFrame, record: Definition) -> list[str]:
    """Those of a named tuple or a data class."""
    statements = (each for base in reversed(lineage(frame, record)) for each in base.body)
    return [*dict.fromkeys(last_name(each.target) for each in statements if isinstance(each, ast.AnnAssign))]


def attribute(frame: PythonFrame, tree: ast.AST, owner: Value, name: str) -> Value:
    # Taking an attribute of None raises, so that alternative gives nothing.
    usable = {key: where for key, where in owner.items() if key is not NONE and key is not UNSET} or ANY_VALUE
    return merged(*((member(frame, tree, key, name), where) for key, where in usable.items())) or OPAQUE_VALUE


def member(frame: PythonFrame, tree: ast.AST, owner: Hashable, name: str) -> Value:
    python = frame.python
    if library.UNMISTAKABLE.fullmatch(name):
        return constant(External(name))
    if isinstance(owner, Package):
        module = python.code.module(owner.path)
        if module is None and owner.path in python.code.files.paths:
            return frame.not_known(f"the file that defines `{name}` could not be read", tree)
        found = module and in_module(frame, module, name)
        if found == UNSET_VALUE:
            return of_unseen_origin(frame, tree, name)
        return found or _submodule(frame, owner, name)
    if isinstance(owner, Native):
        return constant(owner)  # an overload, such as `default`
    if isinstance(owner, External | Library) and name in python.native_names and python.may_be_native(owner):
        return constant(Native(name, owner))
    if isinstance(owner, External):
        registered = python.operators.get(name) if owner.path.startswith("torch.ops.") else None
        return constant(Function(registered)) if registered else library.attribute(owner, name)
    if owner is PROPERTIES:
        return library.property_named(frame, tree, name)
    if type(owner) is Record and owner.type is not DICT:
        names = field_names(frame, owner.type) if isinstance(owner.type, Definition) else [*PARTS]
        if found := owner.fields.get(names.index(name) if name in names and owner.items else name):
            return found
    if type(owner) is Literal and name == "value":
        return constant(owner)
    if found := _of_class(frame, tree, owner, name):
        return found
    if name in python.native_names and not isinstance(owner, int | float | str | Record):
        return constant(Native(name, None))
    if owner is OPAQUE or (type(owner) is Record and tells_gpus_apart(constant(owner))):
        return OPAQUE_VALUE
    found = of_unseen_origin(frame, tree, name)
    return derived_from(found, VERDICT_VALUE) if owner is VERDICT and name == "value" else found


def class_of(owner: Hashable) -> Definition | None:
    found = owner.of if isinstance(owner, Instance) else owner.type if type(owner) is Record else owner
    return found if isinstance(found, Definition) else None


def _of_class(frame: PythonFrame, tree: ast.AST, owner: Hashable, name: str) -> Value | None:
    receiver = owner.receiver if isinstance(owner, Super) else owner
    record = class_of(receiver) or (owner.after if isinstance(owner, Super) else None)
    if record is None:
        return None
    classes = lineage(frame, record)
    if isinstance(owner, Super):
        classes = classes[classes.index(owner.after) + 1 :] if owner.after in classes else []
    elif isinstance(owner, Instance) and (stored := _field(frame, tree, owner, name)):
        return stored
    holder = next((each for each in classes if name in each.writers), None)
    if holder is None:
        return None
    found = bound_in(frame, holder, name)
    if any(each.endswith("Enum") for each in base_names(frame, holder)) and not any(
        type(key) in (Literal, Function) for key in found
    ):
        return text(f"{holder.name}.{name}")
    is_any_object = isinstance(receiver, Instance) and receiver.arguments is None
    if is_any_object and isinstance(method := only_key(found), Function):
        if method.definition.is_stub:
            return None
    elif found == UNSET_VALUE or (is_any_object and "dataclass" in holder.decorator_names):
        return None
    return merged(*((_bound(frame, tree, key, receiver), where) for key, where in found.items()))


def _bound(frame: PythonFrame, tree: ast.AST, key: Hashable, receiver: Hashable) -> Value:
    if not isinstance(key, Function) or "staticmethod" in key.definition.decorator_names:
        return constant(key)
    decorators = key.definition.decorator_names
    if isinstance(receiver, Definition) and "classmethod" not in decorators:
        return constant(key)
    method = Function(key.definition, receiver)
    if _PROPERTIES.isdisjoint(decorators):
        return constant(method)
    return frame.python.call(frame, tree, constant(method), Arguments())


def _field(frame: PythonFrame, tree: ast.AST, owner: Instance, name: str) -> Value | None:
    classes, place = lineage(frame, owner.of), f"self.{name}"
    constructor = next((each.constructor for each in classes if each.constructor), None)
    given = owner.arguments
    if given and constructor is None and name in (names := field_names(frame, owner.of)):
        found = {**dict(zip(names, given.positional, strict=False)), **given.named}.get(name)
        return None if found is None else resolved(found)
    setters = [each for record in classes for each in record.setters(place)]
    python = frame.python
    is_wanted = given or name in python.followed or python.eagerness or python.askers.may_hold_answer(name)
    answers = (python.askers.answers_in(each.code, each.module.path) for each in setters)
    if not (setters and (is_wanted or any(name in each for each in answers))):
        return of_unseen_origin(frame, tree, name) if setters else None
    values = [
        left_by(frame, Function(each, owner), given if given and each is constructor else ANY_ARGUMENTS, place)
        for each in setters
    ]
    found = _one_of(values)
    is_told = python.askers.may_hold_answer(name) or library.may_be_check(name)
    if ANY in found and is_told and not (given and setters == [constructor]) and python.code.makes(owner.of.name):
        origin = only_key(of_unseen_origin(frame, tree, name))
        return collected((origin if key == ANY else key, where) for key, where in found.items())
    return None if found == UNSET_VALUE else found
