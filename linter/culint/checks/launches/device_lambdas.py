"""`__device__` lambdas that host code writes. Each is the body of the generic kernel that it is given to."""

from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.launches.behaviour import Behaviour, behaviour_of
from culint.cuda import idioms
from culint.interpret import bodies
from culint.interpret.analysis import Analysis
from culint.interpret.call import Call, name_of
from culint.interpret.frame import Frame
from culint.interpret.policies.host import HostPolicy
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.environment import Environment
from culint.symbols.function import Function, Space
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Symbol


class GuardedLambda(NamedTuple):
    statement: s.Call | s.Launch
    behaviour: Behaviour

    @property
    def receiver(self) -> str:
        """The name of what it is given to."""
        node = self.statement
        return name_of(node.kernel if isinstance(node, s.Launch) else node.callee)


def may_hold_device_lambda(symbol: Symbol) -> bool:
    return isinstance(symbol, Function) and symbol.space is Space.HOST and "__device__" in symbol.words


def guarded_lambdas(analysis: Analysis, function: Function) -> Iterator[GuardedLambda]:
    """Those that are the only lambda of a call, hold no other, and return nothing: the kernel would store a result."""
    codes = function.bodies() or []
    for node in s.walk(codes[0].tree) if len(codes) == 1 else ():
        if not isinstance(node, s.Call | s.Launch):
            continue
        given = [each for each in node.arguments if isinstance(each, s.Function)]
        if len(given) != 1 or any(map(_rules_out, s.walk(given[0].body))):
            continue
        behaviour = behaviour_of([(function, bodies.run_lambda(analysis, function, codes[0], given[0]))])
        if behaviour.is_guarded:
            yield GuardedLambda(node, behaviour)


def _rules_out(node: s.Node) -> bool:
    return isinstance(node, s.Function | s.Launch) or (isinstance(node, s.Return) and node.value is not None)


def only_runs_it(frame: Frame, call: Call) -> bool:
    """Whether what is called starts a kernel that has no other work, and makes no check of its own."""
    semantics = frame.semantics
    functions = _meant(semantics, call.callee, frame.environment)
    if all(each.is_in_template_library for each in functions):
        return call.name in idioms.RUNS_A_FUNCTOR and call.receiver is None and isinstance(call.callee, s.Name)
    assert isinstance(frame.policy, HostPolicy)
    readers = frame.policy.readers
    return all(
        _is_shell(each) if each.is_kernel else not readers.of(each).may_refuse and _starts_a_shell(semantics, each)
        for each in functions
    )


def _meant(semantics: Semantics, name: s.Node, environment: Environment) -> list[Function]:
    meaning = semantics.meaning(name, environment) if isinstance(name, s.Name) else None
    return [*semantics.overloads.linked(meaning.functions)] if type(meaning) is t.Overloads else []


def _nodes(function: Function) -> list[s.Node]:
    return [node for code in function.bodies() or () for node in s.walk(code.tree)]


def _is_shell(kernel: Function) -> bool:
    """It calls a parameter, and does nothing else but count."""
    nodes = _nodes(kernel)
    calls = [each for each in nodes if isinstance(each, s.Call)]
    targets = [each.target for each in nodes if isinstance(each, s.Assign)]
    is_local = all(getattr(each, "local", None) for each in (*targets, *(call.callee for call in calls)))
    return len(calls) == 1 and is_local and not any(isinstance(each, s.Assembly | s.Unparsed) for each in nodes)


def _starts_a_shell(semantics: Semantics, helper: Function) -> bool:
    nodes, environment = _nodes(helper), semantics.overloads.generic(helper).environment()
    launches = [each for each in nodes if isinstance(each, s.Launch)]
    conditions = (each.condition for each in nodes if isinstance(each, s.If))
    if len(launches) != 1 or any(isinstance(part, s.Call) for each in conditions for part in s.walk(each)):
        return False
    kernels = _meant(semantics, launches[0].kernel, environment)
    return bool(kernels) and all(map(_is_shell, kernels))
