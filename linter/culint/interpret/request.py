"""A question about one function: what it does with these arguments."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from culint.cuda.truth import ALWAYS, Layered
from culint.preprocess.values import Value
from culint.symbols.environment import Instance

OMITTED: Value = {"the default argument": ALWAYS}
# Among a summary's outputs: it may have been changed, to nothing of interest.
UNKNOWN_OUTPUT: Value = {"changed": ALWAYS}


class Request(NamedTuple):
    instance: Instance
    # The value for a parameter's position, or for THIS. None if nothing is known about it.
    argument: Callable[[Hashable], Value | None] = lambda _: None
    # The names and positions that lead to followed code, and the positions whose values depend on the configuration.
    leading: frozenset[Hashable] = frozenset()
    varying: frozenset[Hashable] = frozenset()
    is_probed: bool = False
    is_result_read: bool = True
    # What the caller has really run so far, and the path that it is on.
    caller: tuple[set[Hashable], Layered] | None = None
    addresses: frozenset[int] = frozenset()  # the positions that are given one, which is never null
