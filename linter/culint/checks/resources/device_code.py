"""What a kernel's code holds on each target, through its callees: `__shared__` variables and dependency waits."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from culint.checks.resources.accesses import Access, Accesses
from culint.cuda.truth import ALWAYS
from culint.interpret.call import Call
from culint.interpret.events import Event
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.parse import syntax as s
from culint.parse.cxx.mentions import ASSEMBLY
from culint.preprocess.values import ANY_VALUE, Value
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.environment import Environment
from culint.symbols.function import Function
from culint.symbols.symbol import Variable

SHARED = "__shared__"
WAIT_FUNCTION, WAIT_INSTRUCTION = "cudaGridDependencySynchronize", "griddepcontrol.wait"
WAIT = "waits for the kernel before it"
# CUB's block-wide classes have storage of their own, unless they are given some.
_CUB_COLLECTIVE = re.compile(r"Block(?:Reduce|Scan|Load|Store|RadixSort|Exchange|Histogram|Discontinuity|MergeSort)")


class SharedVariable(NamedTuple):
    name: str
    span: Span
    layout: t.Argument  # a Layout, UNKNOWN, or a Varying of those
    alignment: t.Argument  # what its declaration asks for
    is_dynamic: bool = False
    instance: Hashable = None  # each instance of a template has its own
    holder: Function | None = None


class Use(NamedTuple):
    variable: SharedVariable
    access: Access


class Read(NamedTuple):
    """Among a summary's marks: a template's argument that it depends on."""

    key: Hashable


class DeviceCode(Listener):
    def __init__(self) -> None:
        self.words: set[str] = set()

    def leave(self, frame: Frame) -> None:
        frame.marks |= {Read(key): ALWAYS for key in frame.environment.reads}


class Waits(DeviceCode):
    """Notes `WAIT`."""

    def __init__(self) -> None:
        self.words = {WAIT_FUNCTION}

    def wants(self, frame: Frame, node: s.Node) -> bool:
        return ASSEMBLY in frame.code.mentioned_in(node)

    def call(self, frame: Frame, call: Call) -> Value | None:
        if call.name != WAIT_FUNCTION:
            return None
        frame.note(WAIT, frame.span(call.callee))
        return ANY_VALUE

    def assembly(self, frame: Frame, node: s.Assembly) -> None:
        if WAIT_INSTRUCTION in node.statement.template:
            frame.note(WAIT, frame.span(node))


class SharedVariables(DeviceCode):
    """Notes a `Use` of each variable. `words` must come to hold the names of those outside any function."""

    hears_expressions = True

    def enter(self, frame: Frame) -> None:
        if frame.symbol and not frame.symbol.words.isdisjoint((SHARED, *self.words)):
            nodes = list(s.walk(frame.code.tree))
            declared = (each for each in nodes if type(each) is s.Declaration and SHARED in each.qualifiers)
            frame.varying.update(local for each in declared for local in each.locals)  # so that their uses run
            frame.notes[Accesses] = Accesses(nodes)
            for node in nodes:
                is_opaque = type(node) is s.Unparsed and SHARED in node.text
                if is_opaque or (type(node) is s.Name and _has_own_storage(frame, node)):
                    span = frame.span(node)
                    frame.note(Use(SharedVariable("", span, t.UNKNOWN, 1), Access.READ | Access.WRITE), span)

    def expression(self, frame: Frame, node: s.Node) -> None:
        if type(node) is s.Name and (node.local or node.name in self.words):
            accesses = frame.run.notes.get(Accesses) or Accesses([])
            for variable, where in _variables(frame, node):
                where &= ALWAYS if variable.is_dynamic else accesses.kept(frame, node)
                entry, frame.state = frame.state, frame.state.within(frame.placed(where & ALWAYS))
                frame.note(Use(variable, accesses.kind(node)), variable.span)
                frame.state = entry

    def kind(self, symbol: object, event: Event) -> Hashable:
        return event.what.variable if type(event.what) is Use else event.what


def _variables(frame: Frame, name: s.Name) -> Iterator[tuple[SharedVariable, int]]:
    if name.local:
        home, local = frame.environment.home(name.local)
        for declaration in local.declarations:
            if SHARED in declaration.qualifiers:
                yield _described(frame, declaration, home, _instance_of(home.root)), declaration.where
        return
    for found, where in t.options(frame.semantics.meaning(name, frame.environment)):
        for symbol in found.symbols if type(found) is Found else ():
            if type(symbol) is Variable and SHARED in symbol.specifiers:
                environment = frame.semantics.names.environment_of(symbol, None)
                for declaration, its in symbol.declarations:
                    yield _described(frame, declaration, environment, None), where & its & symbol.presence


def _described(frame: Frame, node: s.Declaration, environment: Environment, instance: Hashable) -> SharedVariable:
    span = frame.span(node)
    if "extern" in node.qualifiers:
        return SharedVariable(node.name, span, t.UNKNOWN, 1, is_dynamic=True)
    layout, alignment = frame.semantics.layouts.of_declared(node, environment)
    return SharedVariable(node.name, span, layout, alignment, False, instance, environment.root.function)


def _instance_of(environment: Environment) -> Hashable:
    """A lambda that names a variable may run in another function."""
    function = environment.function
    if function is None or function.is_kernel or not function.is_template:
        return None
    return environment.owner, *(environment.read(key) for key in environment.bound if isinstance(key, str))


def _has_own_storage(frame: Frame, name: s.Name) -> bool:
    return bool(_CUB_COLLECTIVE.fullmatch(name.name) and frame.symbol and "TempStorage" not in frame.symbol.words)
