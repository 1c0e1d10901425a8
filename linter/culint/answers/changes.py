"""What an edit does to one GPU."""

from typing import Literal, NamedTuple

from culint.cuda.toolkits import Target

ABSENT, COMPILED, NOT_COMPILED = "absent", "compiled", "not compiled"


class Change(NamedTuple):
    """Its place is in the working tree, unless it is gone from there."""

    gpu: Target
    path: str
    line: int
    kind: Literal["kernel", "code", "test"]
    subject: str  # a kernel's name, or code in backticks
    before: str
    after: str
    is_loss: bool
    reason: str = ""
    kernel: str | None = None  # itself, or the one that the code is in
    is_assumed: bool = False  # whether its file's targets are not known
    function: str | None = None  # the one that the code is in, if that is no kernel
    # For a branch of an `#if`, the line on which its chain starts.
    chain: int = 0
