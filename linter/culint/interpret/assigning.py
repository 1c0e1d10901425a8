"""Writing variables, fields and elements."""

from collections.abc import Callable, Hashable

from culint.cuda.truth import ALWAYS
from culint.interpret import combinations
from culint.interpret.deferring import is_telling
from culint.interpret.frame import Frame
from culint.interpret.objects import Record, resolved
from culint.interpret.places import GLOBALS, NO_GLOBALS, component, element_of, or_else, this
from culint.parse import syntax as s
from culint.parse.cxx.mentions import THIS
from culint.preprocess.values import ANY, OPAQUE, OPAQUE_VALUE, Value, collected, constant, is_unknown
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.symbol import Variable


def bind(frame: Frame, declaration: s.Declaration, value: Value) -> None:
    if len(declaration.locals) == 1:
        _set_local(frame, declaration.locals[0], value)
        return

    def parts(whole: Value) -> dict[s.Local, Value]:
        return {local: component(whole, index) for index, local in enumerate(declaration.locals)}

    for local, part in parts(value).items():
        _keep(frame, local, part)
    if frame.related:
        combinations.assign(frame, [(parts(constant(key)), where) for key, where in value.items()])


def _set_local(frame: Frame, local: s.Local, value: Value) -> None:
    _keep(frame, local, value)
    if local in frame.related:
        combinations.assign(frame, [({local: value}, ALWAYS)])


def _keep(frame: Frame, local: s.Local, value: Value) -> None:
    if frame.state.path:
        is_chosen = frame.is_controlled and local in frame.state.variables
        frame.state.variables[local] = value
        if is_chosen or OPAQUE in value or frame.varies(value):
            frame.varying.add(local)
        if frame.holds_followed(value):
            frame.leading.add(local)


def store(frame: Frame, target: s.Node, value: Value) -> None:
    frame.listener.write(frame, target, value)
    if type(target) is s.Name and target.local:
        frame.state.variables.pop(frame.environment.slot(target.local), None)  # so that it is not worked out in vain
    update(frame, target, lambda _: value)


def update(frame: Frame, target: s.Node, change: Callable[[Value], Value]) -> None:
    """Give a place a new value, from the one that this function has given it."""
    if not frame.state.path:
        return
    if isinstance(target, s.Name):
        _update_name(frame, target, change)
    elif isinstance(target, s.Member):
        update(frame, target.owner, lambda whole: _with_field(whole, target.member.name, change))
    elif isinstance(target, s.Index) and isinstance(target.index, s.Number):
        position = target.index.value
        update(frame, target.owner, lambda whole: _with_field(whole, position, change))
    elif isinstance(target, s.Index):
        update(frame, target.owner, lambda whole: _with_any_element(frame, whole, change))
    elif isinstance(target, s.Cast) or (isinstance(target, s.Unary) and target.operator in ("*", "&")):
        update(frame, target.operand, change)
    elif isinstance(target, s.Call) and getattr(target.callee, "name", "") == "tie":
        whole = change(OPAQUE_VALUE)
        for index, part in enumerate(target.arguments):
            store(frame, part, component(whole, index))


def _update_name(frame: Frame, name: s.Name, change: Callable[[Value], Value]) -> None:
    variables = frame.state.variables
    if name.local:
        local = frame.environment.slot(name.local)
        _set_local(frame, local, change(resolved(variables.get(local, frame.policy.data))))
        if local is THIS:  # as a lambda's capture
            return
        declared = local.declarations[0]
        is_alias = isinstance(declared.type, s.ReferenceTo) and "parameter" not in declared.qualifiers
        if is_alias and declared.value and (root := s.root_of(declared.value)) and root.local is not local:
            update(frame, declared.value, lambda _: resolved(variables[local]))
        return
    found = t.UNKNOWN if name.name == "this" else frame.semantics.meaning(name, frame.environment)
    symbol = found.symbols[0] if type(found) is Found else None
    if name.name == "this":
        _set_local(frame, THIS, change(this(frame)))
    elif type(symbol) is Variable and not symbol.is_field:
        written = resolved(variables.get(GLOBALS, NO_GLOBALS))
        changed = _with_field(written, symbol, change)
        variables[GLOBALS] = changed if frame.is_controlled or frame.varies(changed) else written
        frame.varying.add(name.name)
    elif frame.environment.scope.owner:
        _set_local(frame, THIS, _with_field(this(frame), name.name, change))
        frame.varying.add(name.name)


def _with_field(whole: Value, name: Hashable, change: Callable[[Value], Value]) -> Value:
    def changed(key: Hashable) -> Record:
        if isinstance(key, int) and name in ("x", "y", "z"):  # a `dim3` that was made from one number
            key = Record({0: constant(key)}, is_new=True)
        record = key if type(key) is Record else Record({}, None, key if is_unknown(key) else ANY)
        before = record.fields.get(name, constant(record.rest))
        return record.with_fields({**record.fields, name: change(or_else(before, lambda: constant(record.rest)))})

    return collected((changed(key), where) for key, where in whole.items())


def _with_any_element(frame: Frame, whole: Value, change: Callable[[Value], Value]) -> Value:
    """What the configuration has decided for one element, as for one device, is taken to hold for all."""
    value = change(element_of(frame, whole, constant(ANY)))
    is_record = all(type(key) is Record for key in value)
    return value if is_telling(frame, value) or frame.is_controlled or is_record else frame.policy.data
