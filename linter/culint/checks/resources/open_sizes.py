"""A launch's sizes that are not known where it stands, and which callers are asked for them."""

from collections.abc import Iterable
from enum import Enum, auto

from culint.checks.resources.configuration import Configuration, extent, from_structure, is_known
from culint.checks.resources.screening.estimates import MAX_CALLERS_ASKED
from culint.checks.resources.screening.sites import CONFIGURED_LAUNCHERS
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.parse import syntax as s
from culint.preprocess.values import OPAQUE_VALUE, Value, constant

# How many levels of callers are asked for a dynamic size that only the arguments of templates give.
MAX_TEMPLATES_ASKED = 3


class Open(Enum):
    """A launch with a size that is not known, by the callers that are asked for it."""

    NEAR_CALLERS = auto()
    NEAR_TEMPLATES = auto()
    FAR_TEMPLATES = auto()

    def is_given_up(self, callers_asked: int, is_generic: bool) -> bool:
        most = MAX_TEMPLATES_ASKED if self is Open.FAR_TEMPLATES else MAX_CALLERS_ASKED
        return callers_asked >= most or not (is_generic or self is Open.NEAR_CALLERS)


def read_launch(frame: Frame, given: Call) -> tuple[Configuration, Open | None]:
    """The grid is read last: it nearly always comes from parameters, and is no reason to ask callers."""
    roots = (s.root_of(node) for node in given.nodes[1:2] or given.nodes)
    is_passed_on = any(root and root.local and "parameter" in root.local.declarations[0].qualifiers for root in roots)
    if given.name in CONFIGURED_LAUNCHERS:
        launch = from_structure(frame, given.value(0))
        return launch, open_size(frame, launch.shared) or (Open.NEAR_CALLERS if is_passed_on else None)
    shared = frame.here(given.value(2)) if len(given) > 2 else constant(0)
    still_open = open_size(frame, shared)
    block = extent(given.value(1) if len(given) > 1 else OPAQUE_VALUE)
    if not (still_open or block.is_known):
        still_open = Open.NEAR_CALLERS if is_passed_on else None if _has_read_data(frame) else Open.NEAR_TEMPLATES
    return Configuration(extent(given.value(0)), block, shared), still_open


def open_size(frame: Frame, size: Value) -> Open | None:
    return None if is_known(size) else Open.NEAR_CALLERS if _has_read_data(frame) else Open.FAR_TEMPLATES


def is_run_time_data(nodes: Iterable[s.Node]) -> bool:
    """Whether sizes come from a call like `current_device()`, which no caller can make known."""
    pending, seen = list(nodes), set[s.Local]()
    for tree in pending:
        for node in s.walk(tree):
            callee = node.callee if type(node) is s.Call and not node.arguments else None
            if type(callee) is s.Name and not (callee.scope or callee.arguments or callee.local):
                return True
            if type(node) is s.Name and node.local and node.local not in seen:
                seen.add(node.local)
                declared = (each for each in node.local.declarations if "constexpr" not in each.qualifiers)
                pending += (each.value for each in declared if each.value)
    return False


def _has_read_data(frame: Frame) -> bool:
    return any(isinstance(key, int) and value is None for key, value in frame.environment.root.reads.items())
