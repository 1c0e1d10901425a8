"""How host code is run for the sizes of its launches."""

import re
from collections.abc import Hashable

from culint.checks.resources.configuration import is_known
from culint.cuda import idioms
from culint.interpret.assigning import store
from culint.interpret.budgets import MAX_STEPS_FOR_ARGUMENTS
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.interpret.objects import only_key
from culint.interpret.policies.host import HostPolicy
from culint.parse import syntax as s
from culint.preprocess.values import OPAQUE_VALUE, Value
from culint.symbols import types as t
from culint.symbols.function import Function

_SHAPE_LIMIT = re.compile(r"max_?(?:threads|block_?dim|grid)", re.IGNORECASE)


class SizesPolicy(HostPolicy):
    """The limits on a launch's shape are data to other rules, and may be the protection here."""

    # Each of a launcher's instances has its own size.
    steps_for_arguments = 3 * MAX_STEPS_FOR_ARGUMENTS

    def follows(self, frame: Frame, call: Call, function: Function) -> bool:
        """A struct of a launch's sizes may hold data too. A long table gives no one size for data."""
        if function.is_short and function.owner and function.name == function.owner.name and _holds_sizes(function):
            return True
        is_table = "constexpr" in function.specifiers and not function.is_short
        return (not is_table or all(map(is_known, call.values()))) and super().follows(frame, call, function)

    def field(self, frame: Frame, node: s.Node, name: str, found: t.Argument, whole: Hashable) -> Value:
        return OPAQUE_VALUE if _SHAPE_LIMIT.search(name) else super().field(frame, node, name, found, whole)

    def library_call(self, frame: Frame, call: Call) -> Value | None:
        known = super().library_call(frame, call)
        if (
            call.name in idioms.ATTRIBUTE_GETTERS
            and len(call) > 1
            and _SHAPE_LIMIT.search(str(only_key(call.value(1))))
        ):
            store(frame, call.nodes[0], OPAQUE_VALUE)
        return known


def _holds_sizes(constructor: Function) -> bool:
    return constructor.owner is not None and not constructor.owner.words.isdisjoint(("dim3", "cudaLaunchConfig_t"))
