"""A builder that compiles for the GPUs at hand is given all of them, to see which it keeps."""

from culint.buildfiles.compilations import Compilation
from culint.cuda.toolkits import GPUS, TOOLKITS, Version, can_compile

EVERY_GPU = tuple(gpu.capability for gpu in GPUS if can_compile(TOOLKITS[-1], gpu))
# No list that a project writes has 8.8 beside the other two.
_UNFILTERED = {Version(8, 0), Version(8, 8), Version(12, 0)}


def unless_for_any_gpu(found: Compilation) -> Compilation:
    """What is built for just some GPUs is meant for those, but all of them are no list."""
    if {request.image.target.capability for request in found.requests if request.image} >= _UNFILTERED:
        return found._replace(requests=()).in_doubt("it is compiled for the GPUs of the machine that runs it")
    return found
