"""Answers as plain data, which can be cached and passed between processes. Reading them needs no analysis."""

from enum import StrEnum
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from culint.cuda.toolkits import Target
from culint.source.spans import Span

Topic: TypeAlias = Literal[
    "kernel", "list", "image", "python", "entry", "check", "call", "launch", "guard", "branch", "resources", "unknown"
]


class State(StrEnum):
    """Where launches differ, the first of these stands for them."""

    TRAPS = "traps"
    EMPTY = "empty"
    REFUSED = "refused"
    UNKNOWN = "unknown"
    WORKS = "works"
    NO_BINARY = "no binary"
    NOT_LAUNCHED = "not launched"
    NOT_BUILT = "not built"
    NO_TARGETS = "no targets"

    @property
    def fails(self) -> bool:
        return self in (State.TRAPS, State.EMPTY, State.REFUSED, State.NO_BINARY)

    @property
    def is_problem(self) -> bool:
        return self.fails or self is State.UNKNOWN


class Step(NamedTuple):
    topic: Topic
    text: str
    span: Span | None = None


class Story(NamedTuple):
    name: str
    gpu: Target
    state: State
    reason: str
    steps: tuple[Step, ...]
    help: str


class Outlook(NamedTuple):
    """GPUs on which a kernel does one thing, for one reason."""

    gpus: tuple[Target, ...]
    state: State
    reason: str


class Fact(NamedTuple):
    """What a kernel does on one GPU."""

    gpu: Target
    state: State
    reason: str
    is_launched: bool
    is_checked: bool
    is_assumed: bool

    @property
    def cell(self) -> State:
        return State.NO_TARGETS if self.is_assumed else self.state


class Instances(NamedTuple):
    """Those of a kernel's instances that behave alike."""

    name: str
    facts: tuple[Fact, ...]
    stories: tuple[Story, ...] = ()


class KernelStates(Struct, frozen=True, array_like=True, tag=True):
    """Facts are given for each GPU that was asked about, in order."""

    span: Span
    scope: tuple[str, ...]
    name: str
    whole: tuple[Fact, ...]
    instances: tuple[Instances, ...]
    # The GPUs that load something of its project.
    gpus: tuple[Target, ...]

    def on(self, gpu: Target) -> Fact:
        return next(each for each in self.whole if each.gpu == gpu)


class Explanation(Struct, frozen=True, array_like=True, tag=True):
    span: Span
    name: str
    outlooks: tuple[Outlook, ...]
    stories: tuple[Story, ...]


Answer: TypeAlias = KernelStates | Explanation


def spans_in(answer: Answer) -> set[Span]:
    told = answer.stories if isinstance(answer, Explanation) else (s for each in answer.instances for s in each.stories)
    return {answer.span, *(step.span for story in told for step in story.steps if step.span)}
