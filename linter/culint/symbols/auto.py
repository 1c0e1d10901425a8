"""Declarations with `auto`, and the parameters of generic lambdas."""

from collections.abc import Sequence

from culint.parse import syntax as s
from culint.symbols.environment import Environment, Lazy


def lambda_environment(node: s.Function, around: Environment, types: Sequence[Lazy]) -> Environment:
    environment = around.inner(node.depth)
    environment.is_lambda = True
    for parameter, type_ in zip(node.parameters, types, strict=False):
        if parameter.type and is_deduced(parameter.type) and "pack" not in parameter.qualifiers:
            environment.bound[parameter.locals[0]] = type_
        elif isinstance(parameter.type, s.Name) and (named := parameter.type.local) and named.depth == node.depth:
            environment.bound[named] = type_
    return environment


def is_deduced(node: s.Node) -> bool:
    while isinstance(node, s.PointerTo | s.ReferenceTo | s.ConstOf):
        node = node.target
    return isinstance(node, s.Name) and node.name == "auto"
