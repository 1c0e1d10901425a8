"""What a mention of an array does with it. The compiler drops one that is never read."""

from collections.abc import Iterator
from enum import Flag, auto
from typing import NamedTuple

from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered
from culint.interpret.analysis import Analysis
from culint.interpret.events import Summary
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.policies.emission import EmissionPolicy
from culint.interpret.request import Request
from culint.parse import syntax as s
from culint.parse.lexical import words_of
from culint.preprocess.project import Project
from culint.symbols.compilation import Place, functions_used
from culint.symbols.environment import Instance
from culint.symbols.function import Function
from culint.symbols.templates import is_pack


class Access(Flag):
    """What is handed on may be both."""

    READ = auto()
    WRITE = auto()


class _Handed(NamedTuple):
    call: s.Call
    position: int


class Accesses:
    """Those of one body's names."""

    def __init__(self, nodes: list[s.Node]) -> None:
        self._kinds = dict(_plain_accesses(nodes))
        calls = (each for each in nodes if type(each) is s.Call)
        self._handed = {
            id(name): _Handed(call, position)
            for call in calls
            for position, argument in enumerate(call.arguments)
            if (name := s.root_of(argument)) and type(argument) is not s.Index
        }

    def kind(self, name: s.Name) -> Access:
        return self._kinds.get(id(name), Access.READ | Access.WRITE)

    def kept(self, frame: Frame, name: s.Name) -> Layered:
        """An argument surely counts only where its function is seen to use the parameter."""
        if not (handed := self._handed.get(id(name))):
            return ALWAYS
        callee = Place(handed.call.callee, frame.environment, ALWAYS, handed.call)
        parameters, kept = frame.semantics.project.shared(_Parameters), 0
        choices = functions_used(frame.semantics, callee)
        for instance, _ in choices:
            kept |= parameters.used(instance, handed.position)
        return kept if choices else ALWAYS


class _Parameters(Listener):
    """Marks the name of each parameter where it is used."""

    hears_expressions = True

    def __init__(self, project: Project) -> None:
        self._analysis = Analysis(project, EmissionPolicy(), self)
        self._running: set[Function] = set()

    def used(self, instance: Instance, position: int) -> Layered:
        function = instance.function
        parameters = function.parameters
        if function.is_model or function.is_in_template_library or not function.has_body:
            return ALWAYS
        if position >= len(parameters) or any(map(is_pack, parameters)):
            return ALWAYS
        if function in self._running:
            return POSSIBLE_LAYER
        self._running.add(function)
        try:
            summary = self._analysis.summary(Request(instance, is_result_read=False))
        finally:
            self._running.discard(function)
        if not isinstance(summary, Summary):
            return POSSIBLE_LAYER
        return summary.marks.get((function, parameters[position].name), 0) | POSSIBLE_LAYER

    def enter(self, frame: Frame) -> None:
        nodes = list(s.walk(frame.code.tree))
        frame.notes[Accesses] = Accesses(nodes)
        frame.varying.update(each.local for each in nodes if type(each) is s.Name and each.local and _is_given(each))
        for node in nodes:  # Code that may not be run here counts as a use.
            inside = s.walk(node) if type(node) in (s.Function, s.Assembly) else ()
            names = (
                words_of(node.text) if type(node) is s.Unparsed else {it.name for it in inside if type(it) is s.Name}
            )
            for name in names:
                frame.mark((frame.symbol, name))

    def expression(self, frame: Frame, node: s.Node) -> None:
        key = frame.symbol, getattr(node, "name", "")
        if type(node) is s.Name and _is_given(node) and frame.run.marks.get(key, 0) != ALWAYS:
            accesses = frame.run.notes.get(Accesses)
            frame.mark(key, accesses.kept(frame, node) if accesses else ALWAYS)


def _is_given(name: s.Name) -> bool:
    return name.local is not None and "parameter" in name.local.declarations[0].qualifiers


def _plain_accesses(nodes: list[s.Node]) -> Iterator[tuple[int, Access]]:
    """The names, by id, that are only stored to or only loaded from."""
    for node in nodes:
        if type(node) is s.Assign and node.operator == "=":
            place = node.target
            while isinstance(place, s.Index | s.Member) and not getattr(place, "is_arrow", False):
                place = place.owner
            yield id(place), Access.WRITE
        values = (node.value,) if type(node) is s.Assign else (node.left, node.right) if type(node) is s.Binary else ()
        yield from ((id(name), Access.READ) for each in values if (name := _array_of_element(each)))


def _array_of_element(node: s.Node) -> s.Name | None:
    """The local array whose element an expression is. A row would decay to a pointer."""
    indices = 0
    while type(node) is s.Index:
        node, indices = node.owner, indices + 1
    if not (indices and type(node) is s.Name and node.local):
        return None
    declared = node.local.declarations[0].type
    while type(declared) is s.ArrayOf:
        declared, indices = declared.element, indices - 1
    return node if not indices else None
