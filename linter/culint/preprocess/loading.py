"""From the passes that were compiled to the GPUs that run them."""

from functools import cache

from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, Configs, move_column, toolkits_in, union, whole_rows
from culint.cuda.images import Image, loaded_by
from culint.cuda.toolkits import GPUS, TARGETS, Target
from culint.preprocess.unit_build import UnitBuild


class Loading:
    """Which image each GPU loads from one build. With unknown targets, each is taken to be built for in every way."""

    def __init__(self, build: UnitBuild) -> None:
        self.is_known = build.images is not None
        self.image_of: dict[Target, Image] = {}
        # For each GPU, the passes whose code it may run.
        self._passes: dict[Target, list[tuple[Target, Configs]]] = {}
        self._on_gpus: dict[Configs, Configs] = {}
        for gpu in GPUS:
            self._passes[gpu] = self._loaded(gpu, build) if self.is_known else _every_variant(gpu, build)
        self.gpus: Configs = self.on_gpus(DEVICE)

    def _loaded(self, gpu: Target, build: UnitBuild) -> list[tuple[Target, Configs]]:
        """Only toolkits that can build the image that the full list gives this GPU, or its like, are paired with it."""
        compiled = build.compiled_images
        best = loaded_by(gpu, compiled)
        if best is None:
            return []
        self.image_of[gpu] = best
        passes, taken = [], 0
        alike = {image: rows for image, rows in compiled.items() if image.target.number == best.target.number}
        while image := loaded_by(gpu, alike):
            rows = alike.pop(image) & ~taken
            passes.append((image.virtual, rows & OF_TARGET[image.virtual]))
            taken |= rows
        return passes

    def on_gpus(self, passes: Configs) -> Configs:
        """The (toolkit, GPU) pairs that can only run code from these passes."""
        if passes not in self._on_gpus:
            self._on_gpus[passes] = self._running_only(passes)
        return self._on_gpus[passes]

    def _running_only(self, passes: Configs) -> Configs:
        inside = outside = 0
        for gpu, loaded in self._passes.items():
            for target, where in loaded:
                inside |= move_column(where & passes, target, gpu)
                outside |= move_column(where & ~passes, target, gpu)
        return inside & ~outside

    def passes_of(self, gpus: Configs) -> Configs:
        return union(
            where & move_column(gpus, gpu, target) for gpu, loaded in self._passes.items() for target, where in loaded
        )


def _every_variant(gpu: Target, build: UnitBuild) -> list[tuple[Target, Configs]]:
    rows = whole_rows(DEVICE & OF_TARGET[gpu]) & build.supported_toolkits
    if build.min_cuda is None:
        rows = union(OF_TOOLKIT[toolkit] for toolkit in toolkits_in(rows)[-1:])
    return [(target, rows & DEVICE & OF_TARGET[target]) for target in TARGETS if target.number == gpu.number]


@cache
def loading_of(build: UnitBuild) -> Loading:
    return Loading(build)
