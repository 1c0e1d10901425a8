"""Holding what a launch or an opt-in asks for against the GPUs' limits and the kernel's own."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct, structs

from culint.checks.resources.configuration import (
    CLUSTER,
    DEPENDENT,
    Configuration,
    Extent,
    Number,
    extent,
    field,
    numbers,
)
from culint.checks.resources.usage import Attribute, StaticShared, Usage
from culint.cuda.configs import DEVICE, OF_TARGET, Configs, of_targets, union
from culint.cuda.limits import GpuLimits, by_gpu, gpus_where
from culint.cuda.toolkits import TARGETS
from culint.cuda.truth import by_default, possibly
from culint.interpret.frame import Frame
from culint.preprocess.loading import Loading
from culint.preprocess.values import OPAQUE_VALUE, Value, constant
from culint.source.spans import Span
from culint.source.unknowns import Kind

LAUNCHES = Kind("launches over a limit", ("shared-memory-limit", "launch-bounds-limit", "unsupported-launch-feature"))


class Fault(Enum):
    OPT_IN_OVER_GPU = auto()
    SHARED_OVER_GPU = auto()
    SHARED_OVER_OPT_IN = auto()
    SHARED_WITHOUT_OPT_IN = auto()  # holds only if no opt-in turns up anywhere
    GEMM_OVER_GPU = auto()
    BLOCK_OVER_GPU = auto()
    BLOCK_OVER_BOUNDS = auto()
    SIDE_OVER_GPU = auto()
    CLUSTER_NOT_PORTABLE = auto()  # holds only if no leave for it turns up anywhere
    GRID_NOT_OF_CLUSTERS = auto()
    NO_CLUSTERS = auto()
    WAIT_COMPILED_OUT = auto()


class Refusal(Struct, frozen=True):
    fault: Fault
    asked: int = 0
    allowed: int = 0  # unless it depends on the GPU
    what: str = ""  # as in `block's z`
    static: StaticShared = StaticShared()
    places: tuple[Span, ...] = ()  # the opt-in, the attribute or the waits
    is_on_any_gpu: bool = False


class Refused(NamedTuple):
    refusal: Refusal
    gpus: Configs
    is_chosen: bool = False  # by run-time data


class Limits:
    """One launch or opt-in of one instance of a kernel."""

    def __init__(self, frame: Frame, usage: Usage, loading: Loading) -> None:
        self._frame, self._usage, self._loading = frame, usage, loading

    def _over(self, number: Number, asked: int, limit: Callable[[GpuLimits], int], refusal: Refusal) -> Refused:
        gpus = gpus_where(lambda each: asked > limit(each))
        everywhere = gpus == gpus_where(lambda _: True)
        return Refused(structs.replace(refusal, is_on_any_gpu=everywhere), gpus & number.gpus, number.is_chosen)

    def _with_static(self, dynamic: Value, limit: Callable[[GpuLimits], int]) -> Iterator[tuple[Number, StaticShared]]:
        """Each dynamic size, with the static memory of the code that those GPUs load if that could tip it over."""
        stubs = self._loading.on_gpus(DEVICE & ~self._usage.dynamic_passes)
        for number in (each._replace(gpus=each.gpus & ~stubs) for each in numbers(self._frame, dynamic) if each.value):
            left = number.gpus
            limits = (value for value, gpus in by_gpu(limit).items() if gpus & left & self._loading.gpus)
            room = min((each - number.value for each in limits if each >= number.value), default=None)
            is_relevant = room is not None and self._usage.may_exceed(room)
            for static, passes in self._usage.shared.items() if is_relevant else ():
                if static.at_least and (gpus := number.gpus & self._loading.on_gpus(passes)):
                    yield number._replace(gpus=gpus), static
                    left &= ~gpus
            yield number._replace(gpus=left), StaticShared()

    def of_opt_in(self, size: Value, fault: Fault = Fault.OPT_IN_OVER_GPU) -> Iterator[Refused]:
        for number, static in self._with_static(size, lambda gpu: gpu.shared_opt_in):
            total = number.value + static.at_least
            yield self._over(number, total, lambda gpu: gpu.shared_opt_in, Refusal(fault, number.value, static=static))

    def of_default(self, size: Value) -> Iterator[Refused]:
        """A kernel whose static memory alone is over the default has been given the GPU's whole allowance."""
        for number, static in self._with_static(size, lambda gpu: gpu.shared):
            fitting = number.gpus & gpus_where(lambda gpu: static.at_least <= gpu.shared)  # noqa: B023
            refusal = Refusal(Fault.SHARED_WITHOUT_OPT_IN, number.value, static=static)
            total = number.value + static.at_least
            yield self._over(number._replace(gpus=fitting), total, lambda gpu: gpu.shared, refusal)

    def of_opted_in(self, size: Value, opted: Value, place: Span) -> Iterator[Refused]:
        for asked in numbers(self._frame, size):
            for allowed in numbers(self._frame, opted):
                if asked.value > allowed.value and not (asked.is_chosen or allowed.is_chosen):
                    is_same = len(size) == len(opted) == 1
                    refusal = Refusal(
                        Fault.SHARED_OVER_OPT_IN, asked.value, allowed.value, "", StaticShared(), (place,), is_same
                    )
                    yield Refused(refusal, asked.gpus & allowed.gpus)

    def of_shape(self, launch: Configuration) -> Iterator[Refused]:
        for threads in numbers(self._frame, launch.block.at_least):
            too_many = self._over(
                threads, threads.value, lambda gpu: gpu.threads, Refusal(Fault.BLOCK_OVER_GPU, threads.value)
            )
            yield too_many
            for bounds in () if too_many.gpus or threads.is_chosen or threads.value == 1 else self._usage.bounds:
                if 0 < (most := bounds.argument(0) or 0) < threads.value:
                    refusal = self._of_kernel(Refusal(Fault.BLOCK_OVER_BOUNDS, threads.value, most), bounds)
                    yield Refused(refusal, threads.gpus & self._loading.on_gpus(bounds.passes))
        yield from self._of_side("block", 2, launch.block)
        for axis in range(3):
            yield from self._of_side("grid", axis, launch.grid)

    def _of_kernel(self, refusal: Refusal, attribute: Attribute) -> Refusal:
        everywhere = self._loading.on_gpus(attribute.passes) == self._loading.gpus
        return structs.replace(refusal, places=(attribute.span,), is_on_any_gpu=everywhere)

    def _of_side(self, name: str, axis: int, sides: Extent) -> Iterator[Refused]:
        def limit(gpu: GpuLimits) -> int:
            return (gpu.block if name == "block" else gpu.grid)[axis]

        for side in numbers(self._frame, sides[axis]):
            yield self._over(
                side, side.value, limit, Refusal(Fault.SIDE_OVER_GPU, side.value, what=f"{name} {'xyz'[axis]}")
            )

    def of_clusters(self, launch: Configuration) -> Iterator[Refused]:
        for name, value, gpus in launch.options:
            if name == CLUSTER:
                yield from self._of_cluster(extent(field(value, "clusterDim")), launch.grid, gpus, ())
        for attribute in self._usage.cluster:
            sides = [OPAQUE_VALUE if each is None else constant(each) for each in attribute.arguments]
            shape = Extent(*[*sides, constant(1), constant(1), constant(1)][:3])
            yield from self._of_cluster(shape, launch.grid, self._loading.on_gpus(attribute.passes), (attribute.span,))

    def _of_cluster(self, shape: Extent, grid: Extent, gpus: Configs, places: tuple[Span, ...]) -> Iterator[Refused]:
        capable = gpus & gpus_where(lambda gpu: gpu.cluster > 0)
        for blocks in numbers(self._frame, shape.at_least):
            if blocks.value > 1 and not blocks.is_chosen:
                lacking = gpus & blocks.gpus & gpus_where(lambda gpu: not gpu.cluster)
                yield Refused(Refusal(Fault.NO_CLUSTERS, blocks.value, places=places), lacking)
                refusal = Refusal(Fault.CLUSTER_NOT_PORTABLE, blocks.value, places=places)
                yield self._over(
                    blocks._replace(gpus=blocks.gpus & capable), blocks.value, lambda gpu: gpu.cluster, refusal
                )
        for axis, side, length in zip("xyz", shape, grid, strict=True):
            for one in numbers(self._frame, side):
                for whole in numbers(self._frame, length):
                    if one.value > 0 and whole.value % one.value and not (one.is_chosen or whole.is_chosen):
                        refusal = Refusal(
                            Fault.GRID_NOT_OF_CLUSTERS, whole.value, one.value, axis, StaticShared(), places, True
                        )
                        yield Refused(refusal, capable & one.gpus & whole.gpus)

    def of_dependent_launch(self, launch: Configuration) -> Iterator[Refused]:
        """It came with clusters, in compute capability 9.0. An older GPU ignores the option."""
        for name, value, gpus in launch.options:
            allowed = field(value, "programmaticStreamSerializationAllowed") if name == DEPENDENT else {}
            gpus &= union(each.gpus for each in numbers(self._frame, allowed) if each.value and not each.is_chosen)
            if not (at_risk := gpus & running_older_code(self._loading)):
                continue
            waits = self._usage.waits
            if sure := tuple(dict.fromkeys(each.span for each in waits if by_default(each.reach))):
                without_wait = DEVICE & ~union(possibly(each.reach) for each in waits)
                yield Refused(
                    Refusal(Fault.WAIT_COMPILED_OUT, places=sure), at_risk & self._loading.on_gpus(without_wait)
                )


def running_older_code(loading: Loading) -> Configs:
    """The GPUs that have dependent launch, and that load code for one which has not."""
    lacking = gpus_where(lambda gpu: not gpu.cluster)
    older_code = DEVICE & of_targets(target for target in TARGETS if lacking & OF_TARGET[target.plain])
    return loading.on_gpus(older_code) & gpus_where(lambda gpu: gpu.cluster > 0)
