"""Capabilities that are kept in members and globals. A member goes by its name, whichever object it is in."""

from typing import NamedTuple

from culint.cuda.configs import EVERY_GPU
from culint.cuda.truth import (
    POSSIBLE_LAYER,
    possibly,
    surely,
)
from culint.interpret.flow.branching import Decision
from culint.interpret.flow.calls import Calls
from culint.interpret.flow.things import Frozen
from culint.interpret.flow.world import World
from culint.preprocess.includes import nearness
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import (
    OPAQUE,
    Value,
    collected,
)
from culint.symbols.definition import Definition


class Write(NamedTuple):
    """A value that depends on the GPU, put where other functions can read it."""

    name: str
    value: Frozen


class _Stored(NamedTuple):
    value: Value
    decisions: tuple[Decision, ...]


class Stores:
    """`recorder` is an interpreter that notes each `Write`."""

    def __init__(self, project: Project, recorder: type[Calls]) -> None:
        self._recorder = recorder
        self._world = World(project, set())
        self._for_reader: dict[tuple[str, Unit], _Stored | None] = {}
        self._found: dict[tuple[str, tuple[Definition, ...]], _Stored | None] = {}

    def of(self, name: str, writers: list[Definition], reader: Unit) -> _Stored | None:
        if (name, reader) not in self._for_reader:
            self._for_reader[name, reader] = self._nearest(name, writers, reader)
        return self._for_reader[name, reader]

    def _nearest(self, name: str, writers: list[Definition], reader: Unit) -> _Stored | None:
        closest = max(nearness(reader, writer.unit) for writer in writers)
        related = tuple(writer for writer in writers if nearness(reader, writer.unit) >= closest - 1)
        if (name, related) not in self._found:
            self._found[name, related] = None  # a copy from the same member says nothing
            self._found[name, related] = self._gather(name, related)
        return self._found[name, related]

    def _gather(self, name: str, writers: tuple[Definition, ...]) -> _Stored | None:
        outcomes = (self._recorder.outcome(self._world, writer, {}) for writer in writers)
        writes = [
            e
            for outcome in outcomes
            if outcome
            for e in outcome.events
            if isinstance(e.what, Write) and e.what.name == name
        ]
        if not writes:
            return None
        value = collected(
            (key, where & surely(possibly(e.reach)))
            for e in writes
            if isinstance(e.what, Write)
            for key, where in e.what.value
        )
        seen = disputed = 0
        for where in value.values():
            disputed |= seen & possibly(where)
            seen |= possibly(where)
        unsure = surely(disputed | EVERY_GPU & ~seen)
        value = collected(
            (*((key, where & (POSSIBLE_LAYER | ~unsure)) for key, where in value.items()), (OPAQUE, unsure))
        )
        return _Stored(value, writes[0].decisions[-3:])
