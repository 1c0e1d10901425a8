"""What all the interpreters of one analysis share."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from culint.cuda.configs import Configs
from culint.cuda.truth import Layered
from culint.interpret.flow.branching import Decision
from culint.interpret.flow.contexts import Contexts
from culint.interpret.flow.state import State
from culint.preprocess.values import Value
from culint.source.spans import Span
from culint.symbols.declarations import declarations_of
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

MAX_CALL_DEPTH = 40
# For one function that is run from the top, with all that it calls.
MAX_STEPS = 20_000


class Event(Struct):
    """Something of note that a function does, itself or through the functions that it calls."""

    what: Hashable
    span: Span
    reach: Layered
    is_gated: bool
    by_configuration: bool | None
    decisions: tuple[Decision, ...]  # those met on the way
    calls: tuple[tuple[Span, Definition], ...] = ()  # from the outside in: each call, and what it calls
    inner: Span | None = None  # where it really happens, if `span` is a call that stands for it

    def seen_from(
        self, caller: State, path: Layered, decisions: list[Decision], call: tuple[Span, Definition]
    ) -> "Event":
        return structs.replace(
            self,
            reach=self.reach & path,
            is_gated=self.is_gated or caller.is_gated,
            by_configuration=caller.by_configuration if self.by_configuration is None else self.by_configuration,
            decisions=(*decisions, *self.decisions),
            calls=(call, *self.calls),
        )


class Outcome(Struct):
    """What a call does in every configuration, whatever path the caller is on."""

    result: Value
    returns: Layered
    wary: Configs
    worked: Layered
    outputs: dict[str, Value]  # the last values of parameters that are pointers or references
    events: list[Event]
    decisions: list[Decision]
    missed: set[str]  # followed names whose calls could not be resolved


class World:
    def __init__(self, project: "Project", followed: set[str]) -> None:
        self.project = project
        self.functions = functions_of(project)
        self.declarations = declarations_of(project)
        # The functions, classes and aliases that lead to what the analysis looks for.
        self.followed = followed
        self.outcomes: dict[object, Outcome | None] = {}
        self.slices: dict[tuple[type, int, frozenset[str]], set[int]] = {}
        self.contexts: dict[object, Contexts] = defaultdict(Contexts)
        self.depth = self.getter_depth = 0
        self.steps_left = MAX_STEPS

    def open_events(self, definition: Definition, events: list[Event]) -> list[Event]:
        """Those of a function's events that its callers still have to account for."""
        return events

    def open_kinds(self, definition: Definition, events: list[Event]) -> dict[Hashable, list[Event]]:
        """The events that may yet give a finding, grouped so that each can stand for the others of its group."""
        return {}

    @contextmanager
    def call(self, is_fresh: bool) -> Iterator[bool]:
        """Go one call deeper, if the limits allow. A fresh call does not draw on its caller's allowance."""
        callers_steps = self.steps_left
        if is_fresh or not self.depth:
            self.steps_left = MAX_STEPS
        is_allowed = self.steps_left > 0 and self.depth < MAX_CALL_DEPTH
        if not is_allowed:
            limits = f"{MAX_STEPS:,} statements or {MAX_CALL_DEPTH} levels"
            self.project.limits_hit.add(
                f"some calls were not followed: they pass the limit of {limits} from one function"
            )
        self.depth += 1
        try:
            yield is_allowed
        finally:
            self.depth -= 1
            if is_fresh:
                self.steps_left = callers_steps
