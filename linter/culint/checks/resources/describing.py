"""A kernel's needs against each GPU's limits."""

from typing import NamedTuple

from culint.checks.resources.compiled import kernels_of
from culint.checks.resources.usage import Usage
from culint.cuda.configs import OF_TARGET
from culint.cuda.limits import GpuLimits, gpu_limits
from culint.cuda.toolkits import Target
from culint.diagnostics.wording import listed
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.symbols.function import Function


class OnGpu(NamedTuple):
    """The instance of a kernel that has the most static shared memory on one GPU."""

    gpu: Target
    instance: str
    static_shared: int
    is_exact: bool  # or else it is a lower bound
    limits: GpuLimits

    def __str__(self) -> str:
        size = f"{'at least ' * (not self.is_exact)}{self.static_shared:,} bytes"
        allowed = f"{self.limits.shared:,} allowed, {self.limits.shared_opt_in:,} with an opt-in"
        return f"{size} of static shared memory; {allowed}"


def resources_of(project: Project, kernel: Function) -> list[OnGpu]:
    """For each GPU that its file is built for and whose limits are known. Empty if it has no static shared memory."""
    largest: dict[Target, OnGpu] = {}
    for compiled in kernels_of(project).instances(kernel, _shared):
        loading = loading_of(compiled.unit.build)
        for static, passes in compiled.usage.shared.items():
            for gpu, limits in gpu_limits().items():
                if loading.on_gpus(passes) & OF_TARGET[gpu] and static.size != 0:
                    new = OnGpu(gpu, compiled.name, static.at_least, static.size is not None, limits)
                    largest[gpu] = max(largest.get(gpu, new), new, key=lambda each: each.static_shared)
    return [largest[gpu] for gpu in sorted(largest)]


def against_each_gpu(project: Project, kernel: Function) -> list[str]:
    """A line for the GPUs that have the same limits and load the same size."""
    alike: dict[str, list[str]] = {}
    for each in project.attempt(kernel.unit, resources_of, project, kernel):
        alike.setdefault(f"`{each.instance}` has {each}", []).append(str(each.gpu.capability))
    return [f"on {listed(gpus, cut_short=False)}, {text}" for text, gpus in alike.items()]


def _shared(usage: Usage) -> object:
    return usage.shared
