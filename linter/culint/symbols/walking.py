"""Every node of a function as it is written, with the environment in which its names are looked up."""

from collections.abc import Iterator

from culint.parse import syntax as s
from culint.symbols.environment import Environment
from culint.symbols.function import Function
from culint.symbols.semantics import Semantics

Placed = tuple[s.Node, Environment]


def walk_function(semantics: Semantics, function: Function) -> Iterator[Placed]:
    """Each variant of its body in turn, with its template's parameters unknown. Nothing, if it is past a limit."""
    for code in function.bodies() or ():
        environment = semantics.overloads.generic(function).environment()
        semantics.enter(environment, code)
        yield from walk(code.tree, environment)


def walk(root: s.Node, environment: Environment, enters_lambdas: bool = True) -> Iterator[Placed]:
    """Parents first. Of the statements that a macro repeats, the first copy stands for all."""
    pending, seen = [(root, environment)], set()
    while pending:
        node, environment = placed = pending.pop()
        yield placed
        if isinstance(node, s.Shared | s.Function):
            if id(node.body) in seen or (isinstance(node, s.Function) and not enters_lambdas):
                continue
            seen.add(id(node.body))
            environment = environment.inner(node.depth)
            environment.is_lambda = isinstance(node, s.Function)
            environment.rebound = node.rebound if isinstance(node, s.Shared) else {}
        pending += reversed([(child, environment) for child in s.children(node)])
