"""What a run of a function leaves for its callers."""

from collections.abc import Hashable, Set
from typing import NamedTuple

from msgspec import Struct

from culint.cuda.configs import EVERY_GPU, Configs, of_targets, varies_by_target
from culint.cuda.toolkits import GPUS
from culint.cuda.truth import Layered, possibly
from culint.interpret.state import Obstacle
from culint.parse.cxx.mentions import Mention
from culint.preprocess.values import Value
from culint.source.reads import Reads
from culint.source.spans import Span
from culint.symbols.symbol import Symbol

OLDEST_GPU = of_targets(GPUS[:1])


class Decision(NamedTuple):
    """A test whose result depends on the configuration."""

    span: Span
    true: Configs
    false: Configs
    arm: int | None = None  # its index, if it is an `#if`
    launches: bool = False  # whether a kernel is launched on its true side


class Event(Struct):
    """Something that a listener has noted in a function, or in the functions that it calls."""

    what: Hashable
    span: Span
    reach: Layered
    is_gated: bool
    by_configuration: bool | None
    decisions: tuple[Decision, ...]  # those met on the way
    obstacle: Obstacle | None = None
    calls: tuple[tuple[Span, Symbol], ...] = ()  # from the outside in: each call, and what it calls
    inner: Span | None = None  # where it really happens, if `span` is a call that stands for it

    @property
    def sets_a_lowest_gpu(self) -> bool:
        """Such a check says which GPUs the code takes. An `else` for all the rest does not."""
        return varies_by_target(possibly(self.reach), EVERY_GPU) and not self.reach & OLDEST_GPU


class Summary(Struct, eq=False):
    """What a call does in every configuration, whatever path the caller is on."""

    symbol: Symbol
    result: Value
    returns: Layered
    partly_refused: Configs
    obstacle: Obstacle | None
    # The last values of what the caller has passed by pointer or reference: by position, or THIS.
    outputs: dict[Hashable, Value]
    events: list[Event]
    marks: dict[Hashable, Layered]  # where things of the listener's own have happened
    decisions: list[Decision]
    # The followed symbols that it was seen to use, and the followed names whose uses could not be resolved.
    used: set[Symbol]
    missed: dict[str, Obstacle]
    is_generic: bool  # whether it read a template's parameter that had no argument
    read: tuple[Hashable, ...]  # the parameters that it read
    callees: "list[Summary]"
    followed: int  # how many names were followed when it was last known to hold
    reads: Reads | None = None
    was_led: bool = False  # whether its arguments led to followed code, which its own words do not show
    has_guessed: bool = False  # whether it went on without a constant, a type or a callee that it needed
    is_stale: bool = False
    passed_over: list[Set[Mention]] = []  # the names in what was put off, and those of the calls that were not run

    @property
    def may_refuse(self) -> bool:
        return bool(self.partly_refused) or varies_by_target(possibly(self.returns), EVERY_GPU)

    def may_have_passed_over(self, name: str) -> bool:
        """Whether a new run could see more of a name that it holds. It could not if it ran each call of it."""
        called = (each.symbol for each in self.callees if each.symbol.name == name and each.symbol.has_body)
        is_run = any(name not in (*each.head.qualifier, getattr(each.owner, "name", "")) for each in called)
        return not is_run or any(name in each for each in self.passed_over)


def decisions_around(symbol: Symbol, here: Configs, universe: Configs) -> list[Decision]:
    """The `#if` around a symbol that exists only `here`."""
    if symbol.is_model or not varies_by_target(here, universe):
        return []
    unit, presence = symbol.unit, symbol.unit.project.presence
    for arm in unit.arms_around(unit.arm_at(symbol.span.start)):
        if presence.of_arm(unit, arm) != presence.of_arm(unit, unit.summary.arms[arm].parent):
            return [Decision(unit.directive_span(arm), here, universe & ~here, arm)]
    return []
