"""Where host and device must agree: a kernel's signature, its launch, and a decision of the host's."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from culint.checks.abi.difference import Difference, Kind, distinct, in_macros
from culint.checks.abi.differences import Differences, may_differ
from culint.checks.abi.host_code import conditions_in, runs_on_host_alone
from culint.checks.abi.splits import built
from culint.cuda.configs import HOST, Configs, whole_rows
from culint.cuda.truth import Layered, freely
from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.environment import Environment
from culint.symbols.function import Function, Space
from culint.symbols.semantics import Semantics
from culint.symbols.walking import walk_function

Role = Literal["signature", "argument", "instantiation", "configuration", "decision"]

# The positions of the grid, the block and the shared memory among the arguments.
_LAUNCHERS: dict[str, tuple[int, ...]] = dict.fromkeys(("cudaLaunchKernel", "cudaLaunchCooperativeKernel"), (1, 2, 4))
_CONFIGURATION_FIELDS = ("gridDim", "blockDim", "dynamicSmemBytes")


class Use(NamedTuple):
    role: Role
    difference: Difference
    span: Span
    function: str
    failing: Configs


class Uses:
    def __init__(self, semantics: Semantics, differences: Differences) -> None:
        self._semantics = semantics
        self._differences = differences

    def in_function(self, function: Function, with_decisions: bool) -> Iterator[Use]:
        if function.is_kernel:
            yield from self._in_signature(function)
        elif (
            Space.HOST in function.space
            and Space.UNSURE not in function.space
            and (with_decisions or _may_launch(function))
        ):
            yield from self._in_body(function)

    def _in_body(self, function: Function) -> Iterator[Use]:
        semantics, uses = self._semantics, list[Use]()
        values: dict[Span, list[tuple[t.Argument, Layered]]] = defaultdict(list)
        for node, environment in walk_function(semantics, function):
            for role, part in self._roles(node, environment):
                uses += (found := list(self._placed(role, function, part, self._of_role(role, part, environment))))
                if found and role == "configuration":
                    values[found[0].span].append(
                        (semantics.constant(part, environment), semantics.codes.of(part).where)
                    )
            for condition in conditions_in(node):
                uses += self._in_decision(function, condition, environment)
        for use in uses:
            # Each meaning of the macros has a variant of the body, so only now can they be seen to cancel out.
            options = values.get(use.span, [])
            are_numbers = len(options) > 1 and all(isinstance(value, int) for value, _ in options)
            if failing := use.failing & (may_differ(t.one_of(options)) if are_numbers else -1):
                yield use._replace(failing=failing)

    def _in_signature(self, kernel: Function) -> Iterator[Use]:
        environment = self._semantics.overloads.generic(kernel).environment()
        lists = (
            each.piece(each.head.parameters, parser.PARAMETERS) for each in kernel.variants if each.head.parameters
        )
        for parameter in (each for listed in lists for each in listed.items if isinstance(each, s.Declaration)):
            type_ = parameter.type
            type_ = s.PointerTo(type_.start, type_.start, type_.element) if isinstance(type_, s.ArrayOf) else type_
            named = (
                next((each for each in s.walk(type_) if isinstance(each, s.Name)), parameter) if type_ else parameter
            )
            code = self._semantics.codes.of(parameter)
            found = [
                *in_macros(code.unit, code.rendering.tokens_of(named.start, named.end)),
                *self._differences.of_type(type_, environment),
            ]
            yield from self._placed(
                "signature", kernel, named, [each for each in found if each.kind is not Kind.LAYOUT]
            )
            yield from self._placed("argument", kernel, named, [each for each in found if each.kind is Kind.LAYOUT])

    def _roles(self, node: s.Node, environment: Environment) -> Iterator[tuple[Role, s.Node]]:
        if isinstance(node, s.Launch):
            yield "instantiation", node.kernel
            yield from (("configuration", each) for each in node.configuration[:3])
        elif isinstance(node, s.Call) and isinstance(node.callee, s.Name):
            name, arguments = node.callee.name, node.arguments
            positions = _LAUNCHERS.get(name, ())
            if name == "cudaFuncSetAttribute" and any(_is_shared_memory_size(each) for each in arguments[1:2]):
                positions = (2,)
            yield from (("configuration", arguments[index]) for index in positions if index < len(arguments))
        elif isinstance(node, s.Assign) and self._is_configuration_field(node.target, environment):
            yield "configuration", node.value

    def _is_configuration_field(self, target: s.Node, environment: Environment) -> bool:
        if not isinstance(target, s.Member):
            return False
        if target.member.name not in _CONFIGURATION_FIELDS:
            return self._is_configuration_field(target.owner, environment)
        owner = self._semantics.type_of(target.owner, environment)
        owner = t.plain(owner.target) if type(owner) is t.Pointer else owner
        return type(owner) is not t.ClassType or owner.symbol.is_model

    def _of_role(self, role: Role, node: s.Node, environment: Environment) -> list[Difference]:
        if role == "instantiation" and isinstance(node, s.Name) and not node.local:
            return self._differences.of_arguments(node, environment)
        return self._differences.of_value(node, environment)

    def _in_decision(self, function: Function, condition: s.Node, environment: Environment) -> Iterator[Use]:
        """On a constant or a function's result. Macros are judged where they stand, and locals are left alone."""
        for part in s.walk(condition):
            if isinstance(part, s.Name) and not part.local and not self._semantics.codes.of(part).is_from_macro(part):
                found = [each for each in self._differences.of_name(part, environment) if each.kind is Kind.VALUE]
                span = self._semantics.codes.span(part)
                if found and runs_on_host_alone(function, function.unit.project.unit(span.path), span.start):
                    yield from self._placed("decision", function, part, found)

    def _placed(self, role: Role, function: Function, node: s.Node, found: list[Difference]) -> Iterator[Use]:
        if not found:
            return
        span, project = self._semantics.codes.span(node), function.unit.project
        # Only code that both passes read can disagree with itself.
        where = freely(function.presence & project.presence.at(project.unit(span.path), span.start))
        for each in distinct(found, where & whole_rows(where & HOST) & built(function.unit)):
            yield Use(role, each, span, function.name, each.failing)


def _may_launch(function: Function) -> bool:
    words = function.words
    is_written = (
        bool(function.region.included_in(function.item))
        or "<<" in function.region.code_for(function.item)[function.item.body_start : function.item.body_end]
    )
    return is_written or not words.isdisjoint(("<<<", "cudaFuncSetAttribute", *_LAUNCHERS, *_CONFIGURATION_FIELDS))


def _is_shared_memory_size(node: s.Node) -> bool:
    return isinstance(node, s.Name) and node.name == "cudaFuncAttributeMaxDynamicSharedMemorySize"
