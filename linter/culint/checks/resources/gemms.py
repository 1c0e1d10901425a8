"""CUTLASS GEMMs whose tiles and stages alone need more shared memory than a GPU has, where CUTLASS is not in sight."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from culint.checks.launches.cutlass_kernels import may_be_adapter, started_object
from culint.checks.launches.tracing import Kernel, Route
from culint.checks.resources import fallbacks
from culint.checks.resources.open_sizes import MAX_TEMPLATES_ASKED
from culint.checks.resources.refusals import Fault, Refusal
from culint.checks.resources.screening.assumptions import SIZE, argument_of
from culint.checks.resources.screening.candidates import least_opt_in
from culint.checks.resources.screening.estimates import Estimator, estimator_of
from culint.checks.resources.screening.ranges import most
from culint.checks.resources.screening.scopes import Argument
from culint.cuda.configs import union
from culint.cuda.limits import gpus_where
from culint.cuda.truth import surely
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.parse import syntax as s
from culint.parse.cxx.mentions import CALL
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import Value
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.cute_layouts import number, parts
from culint.symbols.function import Function
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Alias, Symbol

_TILE, _STAGE_COUNT = "GemmShape", "StageCount"
# Those that keep whole tiles of A and B in shared memory, with their stage count after their three shapes.
_ADAPTERS = ("Gemm", "GemmUniversal", "GemmGrouped", "GemmBatched", "GemmArray")
_DENSE = (*_ADAPTERS, *(f"Default{each}" for each in _ADAPTERS))
# Those that launch a kernel which they are given.
_WRAPPING_ADAPTERS = ("GemmUniversalAdapter", "GemmUniversalBase", "GemmGrouped", "BaseGrouped")
_BUILDER = "CollectiveBuilder"
_FIRST_TILE, _MOST_ELEMENT_BYTES = 6, 8
_BITS = dict.fromkeys(("int4b_t", "uint4b_t", "float_e2m1_t"), 4)
_STARTING_METHODS = ("initialize", "run")


class _Gemm(NamedTuple):
    name: str
    arguments: tuple[t.Argument, ...]
    stages_at: int
    bytes: int


def gemm_refusals(project: Project, files: int) -> list[Route]:
    if any(not each.is_model for each in lookup_of(project).declared(_TILE)):
        return []
    found = (each.user for word in (_TILE, _STAGE_COUNT) for each in references_of(project).of_word(word, files))
    near = union(lookup_of(project).compiled_with(unit) for unit in _with_large_gemms(project, files))
    holders = [each for each in dict.fromkeys(found if near else ()) if near & each.unit.bit]
    return _GemmTracer(project, holders).refusals() if holders else []


def _with_large_gemms(project: Project, files: int) -> set[Unit]:
    """The files that spell out a GEMM whose text does not show that it fits."""
    estimator, found = estimator_of(project), set[Unit]()
    seen = union(map(project.includes.closure, project.units_in(files)))
    for name in (*_DENSE, _BUILDER):
        for user in dict.fromkeys(each.user for each in references_of(project).of_word(name, seen)):
            if name not in _ADAPTERS and not _may_be_started(user.unit):
                continue
            scope = estimator.scopes.of(user)
            for use in scope.text.uses(name) if user.unit not in found else ():
                given = [Argument(each, scope) for each in use.explicit]
                if _most_bytes(estimator, name, given) > least_opt_in(user.unit):
                    found.add(user.unit)
    return found


def _may_be_started(unit: Unit) -> bool:
    """Attention kernels take only types from a builder, and have launchers of their own."""
    project = unit.project
    files = lookup_of(project).compiled_with(unit)
    return any(project.mentioning_among(word, files) for word in _WRAPPING_ADAPTERS)


def _most_bytes(estimator: Estimator, name: str, given: list[Argument]) -> float:
    """Its tile is the first of three shapes, with its stage count third after them."""
    if name == _BUILDER:
        return inf if len(given) > 11 and estimator.of(given[11], argument_of(_STAGE_COUNT, 0)) else 0
    for tile, stages in zip(given[_FIRST_TILE:], given[_FIRST_TILE + 5 :], strict=False):
        if m := most(estimator.of(tile, argument_of(_TILE, 0))):
            n, k = (most(estimator.of(tile, argument_of(_TILE, axis))) for axis in (1, 2))
            count = most(estimator.of(stages))
            return count and (m + n) * k * count * (most(estimator.of(given[0], SIZE)) or _MOST_ELEMENT_BYTES)
    return 0


class _GemmTracer(fallbacks.RefusalTracer):
    """A GEMM counts as launched where an object of its adapter is initialised, run or called."""

    def __init__(self, project: Project, holders: list[Symbol]) -> None:
        super().__init__(project)
        self._semantics, self._holders = self.analysis.semantics, holders

    def refusals(self) -> list[Route]:
        self.run_first(each for each in self._holders if isinstance(each, Function) and each.has_body)
        routes = self.routes(each for each in self._holders if not isinstance(each, Function))
        return [each for each in routes if each.kernel.facts]

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        return not (route.kernel.facts or (is_generic and len(route.event.calls) < MAX_TEMPLATES_ASKED))

    def wants(self, frame: Frame, node: s.Node) -> bool:
        mentioned = frame.code.mentioned_in(node)
        return CALL in mentioned and (
            not mentioned.isdisjoint(_STARTING_METHODS) or any(may_be_adapter(each) for each in mentioned)
        )

    def launch(self, frame: Frame, call: Call, kernel: Value, configuration: Call | None) -> None:
        pass

    def call(self, frame: Frame, call: Call) -> Value | None:
        adapter = started_object(frame, call, _STARTING_METHODS)
        if adapter is None or not isinstance(frame.symbol, Function):
            return None
        if type(adapter) is t.ClassType and not adapter.symbol.is_model:
            return None
        gemm = max(filter(None, map(self._gemm, t.nested(adapter))), key=lambda each: each.bytes, default=None)
        if gemm is None:
            if t.UNBOUND in t.nested(adapter):
                self.note_launch(frame, call, Kernel(frame.symbol, ""))
            return None
        refusing = gpus_where(lambda gpu: gemm.bytes > gpu.shared_opt_in)
        is_everywhere = refusing == gpus_where(lambda _: True)
        refusal = Refusal(Fault.GEMM_OVER_GPU, gemm.bytes, places=self._stage_counts(gemm), is_on_any_gpu=is_everywhere)
        entry, frame.state = frame.state, frame.state.within(surely(refusing))
        self.note_launch(frame, call, Kernel(frame.symbol, gemm.name, refusal))
        frame.state = entry
        return fallbacks.status_after(frame, refusing, is_read=not call.is_statement) if refusing else None

    def _gemm(self, type_: t.Argument) -> _Gemm | None:
        name, arguments = parts(type_)
        if name == _BUILDER and len(arguments) > 11 and parts(arguments[11])[0] == _STAGE_COUNT:
            # On sm_100 two blocks may share a tile.
            blocks = 2 if parts(arguments[0])[0].startswith("Sm10") else 1
            is_dense = parts(arguments[1])[0] == "OpClassTensorOp"
            stages_at, stages = 11, parts(arguments[11])[1][:1] if is_dense else ()
            elements, tile = (arguments[2], arguments[5]), arguments[9]
        elif name in _DENSE and (shapes := [i for i, each in enumerate(arguments) if parts(each)[0] == _TILE]):
            layouts = [index for index, each in enumerate(arguments) if "Major" in parts(each)[0]]
            stages_at, blocks = shapes[-1] + 3, 1
            if len(shapes) != 3 or len(layouts) < 2:
                return None
            stages, tile = arguments[stages_at : stages_at + 1], arguments[shapes[0]]
            elements = arguments[layouts[0] - 1], arguments[layouts[1] - 1]
        else:
            return None
        numbers = [each for each in map(number, (*parts(tile)[1], *stages)) if each is not None]
        if len(numbers) != 4:
            return None
        (m, n, k, count), (a, b) = numbers, map(self._bits, elements)
        return _Gemm(name, arguments, stages_at, (m * a + n * b) * k * count // 8 // blocks)

    def _bits(self, element: t.Argument) -> int:
        return _BITS.get(parts(element)[0]) or 8 * getattr(self._semantics.layouts.of(element), "size", 0)

    def _stage_counts(self, gemm: _Gemm) -> tuple[Span, ...]:
        """Where it may be written. A type does not remember that."""
        semantics, found = self._semantics, list[Span]()
        for holder in self._holders:
            for node in (each for tree in _trees(holder) if gemm.name in holder.words for each in s.walk(tree)):
                if type(node) is s.Name and node.name == gemm.name and len(node.arguments or ()) == len(gemm.arguments):
                    written = (node.arguments or ())[gemm.stages_at]
                    if not isinstance(written, s.Number) or written.value == gemm.arguments[gemm.stages_at]:
                        found.append(semantics.codes.span(written))
        return tuple(found[:1] * (len(found) == 1))


def _trees(symbol: Symbol) -> Iterator[s.Node]:
    if isinstance(symbol, Alias):
        yield from (node for node, _ in symbol.targets)
    elif isinstance(symbol, Function):
        yield from (body.tree for body in symbol.bodies() or ())
