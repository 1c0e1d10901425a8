"""Python's expressions, but for calls."""

import ast
from collections.abc import Hashable
from functools import partial

from culint.cuda.truth import Truth
from culint.interpret.branching import operation, truth
from culint.interpret.frame import handles
from culint.interpret.loops import MAX_UNROLLED
from culint.interpret.objects import Deferred, Record, listed, only_key, resolved
from culint.interpret.python import library, names
from culint.interpret.python.frame import EXPRESSIONS, SYMBOLS, PythonFrame, compared
from culint.interpret.python.objects import (
    ARITHMETIC,
    DICT,
    NONE,
    NONE_VALUE,
    PROPERTIES,
    UNSET_VALUE,
    Captured,
    Function,
    all_parts,
    derived_from,
    key_of,
    lifted,
    tells_gpus_apart,
    truth_in_python,
    without_overrides,
)
from culint.parse import syntax as s
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    OPAQUE_VALUE,
    VERDICT,
    Value,
    collected,
    constant,
    from_truth,
    is_unknown,
    merged,
)
from culint.symbols.python_definitions import place_of

# What describes a tensor is data, wherever the tensor comes from.
OF_A_TENSOR = frozenset(
    "shape dtype ndim is_cuda requires_grad size numel dim stride is_contiguous data_ptr element_size cpu".split()  # noqa: SIM905
)


@handles(EXPRESSIONS, ast.expr)
def _other(frame: PythonFrame, tree: ast.expr) -> Value:
    return derived_from(*(frame.evaluate(each) for each in ast.iter_child_nodes(tree) if isinstance(each, ast.expr)))


@handles(EXPRESSIONS, ast.Constant)
def _constant(frame: PythonFrame, tree: ast.Constant) -> Value:
    return constant(key_of(tree.value))


@handles(EXPRESSIONS, ast.Await)
def _await(frame: PythonFrame, tree: ast.Await) -> Value:
    return frame.evaluate(tree.value)


@handles(EXPRESSIONS, ast.Name)
def _name(frame: PythonFrame, tree: ast.Name) -> Value:
    value = frame.here(names.variable(frame, tree, tree.id))
    frame.python.note_meaning(tree.id, value, is_certain=True)
    return _unless_other_gpus(frame, tree, tree.id, value)


@handles(EXPRESSIONS, ast.Attribute)
def _attribute(frame: PythonFrame, tree: ast.Attribute) -> Value:
    if tree.attr in OF_A_TENSOR and not frame.leads_to_followed(tree):
        return ANY_VALUE
    stored = frame.state.variables.get(place_of(tree))
    if stored is None or resolved(stored) == UNSET_VALUE:
        stored = names.attribute(frame, tree, owner_of(frame, tree), tree.attr)
    frame.python.note_meaning(tree.attr, resolved(stored))
    return _unless_other_gpus(frame, tree, tree.attr, frame.here(resolved(stored)))


def owner_of(frame: PythonFrame, tree: ast.Attribute) -> Value:
    """Any function may be the one that gives a native module, so all are followed for its sake."""
    is_wanted = tree.attr in frame.python.native_names
    frame.python.eagerness += is_wanted
    try:
        return frame.evaluate(tree.value)
    finally:
        frame.python.eagerness -= is_wanted


def _unless_other_gpus(frame: PythonFrame, tree: ast.AST, name: str, value: Value) -> Value:
    """Data that is named for a GPU, such as `is_rocm`, is not free to be anything."""
    is_undecided = ANY in value or (value.keys() == {0, 1} and value[0] & value[1] and not tells_gpus_apart(value))
    if is_undecided and library.may_be_check(name) and not tells_gpus_apart(value):
        return frame.not_known(f"it is not known where `{name}` gets its value", tree)
    return value


@handles(EXPRESSIONS, ast.NamedExpr)
def _named(frame: PythonFrame, tree: ast.NamedExpr) -> Value:
    assign(frame, tree.target, value := frame.evaluate(tree.value))
    return value


@handles(EXPRESSIONS, ast.Lambda)
def closure(frame: PythonFrame, tree: ast.AST) -> Value:
    scope = frame.definition
    is_nested = scope.parent is not None and not scope.is_class
    captured = Captured(dict(frame.state.variables)) if is_nested else None
    return constant(Function(frame.module.definition(tree, scope), None, captured))


@handles(EXPRESSIONS, ast.Tuple, ast.List, ast.Set)
def _sequence(frame: PythonFrame, tree: ast.Tuple | ast.List | ast.Set) -> Value:
    if any(isinstance(each, ast.Starred) for each in tree.elts) or len(tree.elts) > MAX_UNROLLED:
        return _other(frame, tree)
    return listed([frame.evaluate(each) for each in tree.elts])


@handles(EXPRESSIONS, ast.Dict)
def _dictionary(frame: PythonFrame, tree: ast.Dict) -> Value:
    keys = [each and only_key(frame.evaluate(each)) for each in tree.keys[:MAX_UNROLLED]]
    if len(keys) < len(tree.keys) or any(each is None or is_unknown(each) for each in keys):
        return _other(frame, tree) if len(keys) == len(tree.keys) else ANY_VALUE
    return constant(Record(dict(zip(keys, map(frame.evaluate, tree.values), strict=True)), DICT, is_new=bool(keys)))


@handles(EXPRESSIONS, ast.ListComp, ast.GeneratorExp, ast.SetComp)
def _comprehension(frame: PythonFrame, tree: ast.ListComp) -> Value:
    """One item stands for all where their number is not known, as in a list of each device's capability."""
    loop, outer = tree.generators[0], dict(frame.state.variables)
    source = frame.evaluate(loop.iter)
    items, results = items_of(source), list[Value]()
    for item in items or [derived_from(source)]:
        assign(frame, loop.target, item)
        for inner in tree.generators[1:]:
            assign(frame, inner.target, derived_from(frame.evaluate(inner.iter)))
        results += (frame.evaluate(each) for inner in tree.generators for each in inner.ifs)
        results.append(frame.evaluate(tree.elt))
    frame.state.variables = outer
    is_plain = len(tree.generators) == 1 and not loop.ifs
    if is_plain and (items or (tells_gpus_apart(results[0]) and not tells_gpus_apart(source))):
        return listed(results)
    return derived_from(*results)


def items_of(value: Value) -> list[Value] | None:
    """Those of a sequence, if it has as many everywhere."""
    rows = [
        (key.items if type(key) is Record and key.type is not DICT else None, where) for key, where in value.items()
    ]
    if len({None if items is None else len(items) for items, _ in rows}) != 1 or rows[0][0] is None:
        return None
    return [merged(*((items[index], where) for items, where in rows if items)) for index in range(len(rows[0][0]))]


@handles(EXPRESSIONS, ast.JoinedStr)
def _formatted(frame: PythonFrame, tree: ast.JoinedStr) -> Value:
    parts = [frame.evaluate(each.value if isinstance(each, ast.FormattedValue) else each) for each in tree.values]
    if any(getattr(each, "format_spec", None) for each in tree.values):
        return derived_from(*parts)
    return lifted(lambda *known: "".join(map(str, known)), *parts)


@handles(EXPRESSIONS, ast.BinOp)
def _arithmetic(frame: PythonFrame, tree: ast.BinOp) -> Value:
    sides = [without_overrides(frame.evaluate(each)) for each in (tree.left, tree.right)]
    return lifted(ARITHMETIC[type(tree.op)], *sides) if type(tree.op) in ARITHMETIC else derived_from(*sides)


@handles(EXPRESSIONS, ast.UnaryOp)
def _unary(frame: PythonFrame, tree: ast.UnaryOp) -> Value:
    if isinstance(tree.op, ast.Not):
        return _test(frame, tree)
    operand = frame.evaluate(tree.operand)
    return lifted(lambda number: -number, operand) if isinstance(tree.op, ast.USub) else derived_from(operand)


@handles(EXPRESSIONS, ast.Compare)
def _test(frame: PythonFrame, tree: ast.expr) -> Value:
    return from_truth(truth(frame, frame.condition(tree))) or OPAQUE_VALUE


@handles(EXPRESSIONS, ast.cmpop)
def _identity_or_membership(frame: PythonFrame, tree: ast.Compare) -> Value:
    left, right, operator = frame.evaluate(tree.left), frame.evaluate(tree.comparators[0]), tree.ops[0]
    if len(tree.ops) > 1 or type(operator) in SYMBOLS:
        return derived_from(left, right, *map(frame.evaluate, tree.comparators[1:]))
    if isinstance(operator, ast.Is | ast.IsNot):
        found = truth_in_python(compared("==", _present(left) if NONE in right else left, right))
    elif (items := items_of(right)) is not None:
        found, node = Truth(0, -1), frame.node(tree)
        for item in items:
            equal = operation(frame, s.Binary(node.start, node.end, "==", node, node), left, item)
            found = found.either(truth_in_python(equal))
    else:
        found = truth_in_python(lifted(lambda item, whole: item in whole, without_overrides(left), right))
    return from_truth(found.negated() if isinstance(operator, ast.IsNot | ast.NotIn) else found)


def _present(value: Value) -> Value:
    """Whether an object of unseen origin is there at all is a matter of data."""
    return collected((ANY if key is VERDICT else key, where) for key, where in value.items())


@handles(EXPRESSIONS, ast.BoolOp)
def _logical(frame: PythonFrame, tree: ast.BoolOp) -> Value:
    if all(isinstance(each, ast.Compare | ast.UnaryOp | ast.BoolOp) for each in tree.values):
        return _test(frame, tree)

    def from_operand(index: int) -> Value:
        value = frame.evaluate(tree.values[index])
        if index == len(tree.values) - 1:
            return value
        test, rest = frame.node(tree.values[index], lambda: value), partial(from_operand, index + 1)
        if isinstance(tree.op, ast.And):
            return frame.choose(test, rest, lambda: constant(0))
        kept = {key: where for key, where in value.items() if truth_in_python({key: where}).true}
        return frame.choose(test, lambda: kept, rest)

    return from_operand(0)


@handles(EXPRESSIONS, ast.IfExp)
def _choice(frame: PythonFrame, tree: ast.IfExp) -> Value:
    sides = (partial(frame.evaluate, each) for each in (tree.body, tree.orelse))
    return frame.choose(frame.condition(tree.test), *sides)


@handles(EXPRESSIONS, ast.Subscript)
def _subscript(frame: PythonFrame, tree: ast.Subscript) -> Value:
    whole, index = frame.evaluate(tree.value), tree.slice
    if isinstance(index, ast.Slice):
        bounds = (frame.evaluate(each) if each else NONE_VALUE for each in (index.lower, index.upper, index.step))
        return lifted(lambda sequence, *given: sequence[slice(*given)], whole, *bounds)
    return item(frame, tree, whole, frame.evaluate(index), None)


def item(frame: PythonFrame, tree: ast.AST, whole: Value, index: Value, default: Value | None) -> Value:
    def one(key: Hashable, position: Hashable) -> Value:
        if key is PROPERTIES:
            return library.property_named(frame, tree, position if isinstance(position, str) else "")
        if type(key) is not Record or not key.is_new:
            is_plain = isinstance(key, str) and isinstance(position, int)
            return (
                lifted(str.__getitem__, constant(key), constant(position)) if is_plain else derived_from(whole, index)
            )
        if is_unknown(position):
            if tells_gpus_apart(constant(key)) and len(key.fields) == 1:
                return next(iter(key.fields.values()))
            is_data = derived_from(constant(key), index) is ANY_VALUE
            if is_data and frame.python.holds_followed(constant(key)):  # a table of code, of which data picks one
                return merged(*((each, -1) for each in (*key.fields.values(), *filter(None, [default]))))
            if frame.python.holds_followed(constant(key)):
                frame.python.note_escape(frame, tree, constant(key))
            return ANY_VALUE if is_data else OPAQUE_VALUE
        if isinstance(position, int) and position < 0 and key.type is not DICT:
            position += len(key.fields)
        return key.fields.get(position) or default or {}  # a missing key raises

    usable = {key: where for key, where in whole.items() if key is not NONE} or ANY_VALUE
    pairs = ((key, position, where & its) for key, where in usable.items() for position, its in _keys(index).items())
    return merged(*((one(key, position), both) for key, position, both in pairs if both)) or OPAQUE_VALUE


def _keys(index: Value) -> Value:
    """A tuple whose items vary, such as the capability, as one plain tuple for each case."""
    index = without_overrides(index)
    return lifted(lambda known: known, index) if any(len(part) > 1 for part in [*all_parts(index)][1:]) else index


def assign(frame: PythonFrame, target: ast.expr, value: Value | Deferred) -> None:
    variables, python = frame.state.variables, frame.python
    if isinstance(target, ast.Tuple | ast.List):
        whole = without_overrides(resolved(value))
        items = items_of({key: where for key, where in whole.items() if key is not NONE} or whole)
        is_plain = items and len(items) == len(target.elts)
        for index, each in enumerate(target.elts):
            is_before_rest = (
                items and index < len(items) and not any(type(e) is ast.Starred for e in target.elts[: index + 1])
            )
            assign(frame, each, items[index] if items and (is_plain or is_before_rest) else derived_from(whole))
        return
    if isinstance(target, ast.Starred):
        assign(frame, target.value, value)
        return
    is_leading = isinstance(value, dict) and python.holds_followed(value)
    if place := place_of(target):
        variables[place] = value
        if is_leading:
            frame.leading_names.add(place.rpartition(".")[2])
            python.note_holder(frame, target, place, resolved(value))
    elif isinstance(target, ast.Subscript) and (place := place_of(target.value)):
        # A cache gives back what was put in it, under whatever key.
        is_kept = is_leading or tells_gpus_apart(resolved(value))
        kept = constant(Record({ANY: resolved(value)}, DICT, is_new=True))
        is_by_data = is_kept and all(map(is_unknown, frame.evaluate(target.slice)))
        variables[place] = kept if is_by_data and not is_leading else derived_from(resolved(value))
    if is_leading and not place_of(target):
        python.note_escape(frame, target, resolved(value))
