"""Declarations, and the expressions that are no calls."""

from functools import partial, reduce

from culint.cuda.builtin_types import REAL
from culint.cuda.truth import ALWAYS, Layered
from culint.interpret.assigning import bind, store
from culint.interpret.branching import branch, operation, truth
from culint.interpret.call import Call, name_of
from culint.interpret.calls import construct, launch
from culint.interpret.frame import EVALUATORS, EXECUTORS, Frame, handles
from culint.interpret.loops import after_counting
from culint.interpret.objects import Closure, Literal, one_result
from culint.interpret.places import tag_value
from culint.parse import syntax as s
from culint.preprocess.values import (
    ANY_VALUE,
    OPAQUE_VALUE,
    Value,
    binary,
    collected,
    constant,
    from_truth,
    truth_of,
    unary,
)
from culint.symbols import types as t
from culint.symbols.auto import is_deduced


@handles(EVALUATORS, s.Number, s.Real)
def _number(frame: Frame, node: s.Number | s.Real) -> Value:
    return {node.value: ALWAYS}


@handles(EVALUATORS, s.Text)
def _text(frame: Frame, node: s.Text) -> Value:
    return {Literal(node.value): ALWAYS}


@handles(EVALUATORS, s.Binary)
def _binary(frame: Frame, node: s.Binary) -> Value:
    if node.operator in ("&&", "||") and frame.prunes:
        return from_truth(truth(frame, node))
    left, right = frame.value(node.left), frame.value(node.right)
    if node.operator in ("&&", "||"):
        one, other = truth_of(left), truth_of(right)
        return from_truth(one.both(other) if node.operator == "&&" else one.either(other))
    return right if node.operator == "," else operation(frame, node, left, right)


@handles(EVALUATORS, s.Unary)
def _unary(frame: Frame, node: s.Unary) -> Value:
    if node.operator == "!":
        return from_truth(truth(frame, node))
    return unary(node.operator, frame.value(node.operand))


@handles(EVALUATORS, s.Choice)
def _choice(frame: Frame, node: s.Choice) -> Value:
    parts: list[tuple[Value, Layered]] = []
    sides: list[Layered] = []

    def evaluate(side: s.Node) -> None:
        parts.append((frame.value(side), frame.state.path))

    branch(frame, node.condition, partial(evaluate, node.if_true), partial(evaluate, node.if_false), taken=sides)
    return one_result([(value, where & side) for (value, where), side in zip(parts, sides, strict=True)])


@handles(EVALUATORS, s.Assign)
def _assign(frame: Frame, node: s.Assign) -> Value:
    guesses, value = frame.run.guesses, frame.value(node.value)
    if frame.run.guesses != guesses and (root := s.root_of(node.target)) and root.local:
        frame.run.guessed.add(frame.environment.slot(root.local))
    if node.operator != "=":
        before = frame.value(node.target)
        if frame.loop_depth and node.operator not in ("&=", "|=") and not frame.varies(value):
            value = after_counting(frame, before, node.operator)
        else:
            value = binary(node.operator[:-1], before, value)
    elif frame.listener.hears_expressions:
        frame.value(node.target)
    store(frame, node.target, value)
    return value


@handles(EVALUATORS, s.Cast)
def _cast(frame: Frame, node: s.Cast) -> Value:
    return converted(frame.value(node.operand), node.type)


def converted(value: Value, type_: s.Node | None) -> Value:
    type_ = type_.target if isinstance(type_, s.ConstOf) else type_
    name = type_.name if isinstance(type_, s.Name) else ""
    if name == "bool" and not value.keys() <= {0, 1} and any(isinstance(key, int | float) for key in value):
        return from_truth(truth_of(value))
    if name in REAL:
        return collected((float(key) if isinstance(key, int) else key, where) for key, where in value.items())
    if name == "int" and any(type(key) is float for key in value):
        return collected((int(key) if type(key) is float else key, where) for key, where in value.items())
    return value


@handles(EVALUATORS, s.Braces)
def _braces(frame: Frame, node: s.Braces) -> Value:
    if node.type:
        return construct(frame, frame.semantics.argument(node.type, frame.environment), Call(frame, node, node.items))
    return Call(frame, node, node.items).aggregate()


@handles(EVALUATORS, s.Launch)
def _launch(frame: Frame, node: s.Launch) -> Value:
    configuration, call = Call(frame, node, node.configuration), Call(frame, node, node.arguments, name_of(node.kernel))
    kernel = frame.value(node.kernel)
    configuration.evaluate_telling()
    call.evaluate_telling()
    if not any(type(key) is t.Overloads for key in kernel) and frame.leads(node.kernel):
        frame.miss_all(node.kernel, is_launch=True)
    launch(frame, call, kernel, configuration)
    return ANY_VALUE


@handles(EVALUATORS, s.New)
def _new(frame: Frame, node: s.New) -> Value:
    return construct(frame, frame.semantics.argument(node.type, frame.environment), Call(frame, node, node.arguments))


@handles(EVALUATORS, s.Designated)
def _designated(frame: Frame, node: s.Designated) -> Value:
    return frame.value(node.value)


@handles(EVALUATORS, s.Function)
def _lambda(frame: Frame, node: s.Function) -> Value:
    value = constant(Closure(node, frame))
    frame.policy.named(frame, node, value)
    return value


@handles(EVALUATORS, s.Measure)
def _measure(frame: Frame, node: s.Measure) -> Value:
    semantics, environment = frame.semantics, frame.environment
    if node.operator == "sizeof...":
        length = semantics.names.pack_length(node.operand, environment)
        return frame.unbound() if length is None else constant(length)
    layout = semantics.layouts.of(semantics.expressions.measured(node.operand, environment))
    field = "size" if node.operator == "sizeof" else "alignment"
    return frame.as_value(t.for_each(layout, lambda each: getattr(each, field, t.UNKNOWN)), node)


@handles(EVALUATORS, s.Fold)
def _fold(frame: Frame, node: s.Fold) -> Value:
    lengths = [frame.semantics.names.pack_length(each, frame.environment) for each in node.operands]
    spread = [
        each if length is None else s.Unary(each.start, each.end, "...", each)
        for each, length in zip(node.operands, lengths, strict=True)
    ]
    values = Call(frame, node, spread).values()
    if all(length is None for length in lengths):
        return frame.unbound()
    if node.operator in ("&&", "||"):
        truths = map(truth_of, values or [constant(int(node.operator == "&&"))])
        return from_truth(
            reduce(lambda one, other: one.both(other) if node.operator == "&&" else one.either(other), truths)
        )
    return reduce(partial(binary, node.operator), values) if values and node.operator != "," else ANY_VALUE


@handles(EVALUATORS, s.Assembly)
def _assembly(frame: Frame, node: s.Assembly) -> Value:
    for operand in node.operands:
        if frame.listener.hears_expressions or frame.leads(operand):
            frame.value(operand)
    frame.listener.assembly(frame, node)
    for output in node.outputs:
        store(frame, output, ANY_VALUE)
    return ANY_VALUE


@handles(EVALUATORS, s.Unparsed)
def _unparsed(frame: Frame, node: s.Unparsed) -> Value:
    for mention in frame.code.mentioned_in(node):
        if isinstance(mention, str):
            frame.miss(mention, "this code could not be parsed", node)
    frame.listener.unparsed(frame, node)
    return frame.policy.unparsed(frame, node)


@handles(EVALUATORS, s.Other)
def _other(frame: Frame, node: s.Other) -> Value:
    for part in node.parts:
        frame.value(part)
    return frame.policy.data


@handles(EVALUATORS, s.PointerTo, s.ReferenceTo, s.ConstOf, s.ArrayOf, s.RecordOf)
def _type(frame: Frame, node: s.Node) -> Value:
    return OPAQUE_VALUE


@handles(
    EVALUATORS,
    s.Block,
    s.Shared,
    s.If,
    s.Directive,
    s.Switch,
    s.Loop,
    s.RangeLoop,
    s.Try,
    s.Return,
    s.Jump,
    s.StaticAssert,
    s.Case,
)
def _statement_as_value(frame: Frame, node: s.Node) -> Value:
    frame.execute(node)
    return frame.policy.data


@handles(EXECUTORS, s.Name)
def _lone_name(frame: Frame, node: s.Name) -> None:
    if node.name in frame.code.options.trap_macros:
        frame.stop(node)
    elif type(frame.semantics.meaning(node, frame.environment)) is t.External:
        frame.listener.unparsed(frame, node)
        frame.policy.statement_of_a_name(frame, node)
    else:
        frame.value(node)


@handles(EVALUATORS, s.Declaration)
def _declaration(frame: Frame, node: s.Declaration) -> Value:
    """A static starts with its first value: the call that fills a cache stands for all."""
    if node.type and frame.leads(node):
        frame.leading.update(node.locals if _holds_type(frame, node) else ())
    if "typedef" in node.qualifiers:
        frame.varying.update(node.locals if frame.may_vary(node) else ())
        return OPAQUE_VALUE
    guesses, value = frame.run.guesses, initial_value(frame, node)
    if frame.run.guesses != guesses:
        frame.run.guessed.update(node.locals)
    bind(frame, node, value)
    return value


def _holds_type(frame: Frame, node: s.Declaration) -> bool:
    if "typedef" in node.qualifiers:
        return True
    type_ = t.plain(frame.semantics.expressions.of_declaration(node, frame.environment))
    return frame.analysis.leads(type_) or (type_ is t.UNKNOWN and node.type is not None and frame.leads(node.type))


def initial_value(frame: Frame, node: s.Declaration) -> Value:
    given, type_ = node.value, node.type
    type_ = type_.target if isinstance(type_, s.ConstOf) else type_
    is_listed = isinstance(given, s.Braces) and given.type is None
    if given is not None and not is_listed:
        return converted(frame.value(given), type_)
    items = given.items if isinstance(given, s.Braces) else ()
    if isinstance(type_, s.Name) and not is_deduced(type_):
        made = frame.semantics.argument(type_, frame.environment)
        if is_listed or any(type(each) is t.ClassType for each, _ in t.options(made)):
            return tag_value(frame, made) or construct(frame, made, Call(frame, node, items, type_.name))
    elif is_listed:
        is_array = isinstance(type_, s.ArrayOf)
        return Call(frame, node, items).aggregate(is_list=is_array) if items or is_array else constant(0)
    return frame.policy.uninitialised(frame, node)
