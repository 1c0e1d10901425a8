"""Which suspect instructions survive into the PTX of a function, and of the kernels above it."""

from collections.abc import Container, Hashable
from typing import NamedTuple

from msgspec import structs

from culint.checks.ptx.statements import Use, limited_instructions, wrapped_instruction
from culint.cuda import surface
from culint.cuda.configs import GRID, Configs, union
from culint.cuda.truth import Layered, by_default, possibly
from culint.interpret.call import Call
from culint.interpret.events import Decision, Event, Summary
from culint.interpret.frame import ANY_KERNEL, Frame
from culint.interpret.listener import Listener
from culint.parse import syntax as s
from culint.parse.cxx.mentions import ASSEMBLY
from culint.source.spans import Span
from culint.symbols.function import Function, Space
from culint.symbols.symbol import Symbol

_NOT_EMITTED_UNLESS_USED = frozenset(("static", "inline", "__inline__", "__forceinline__", "constexpr"))


class InKernel(NamedTuple):
    """An instruction as the device code that holds it sees it."""

    use: Use
    root: Symbol  # the kernel, or the function whose own guard admits it
    calls: tuple[tuple[Span, Symbol], ...]
    decisions: tuple[Decision, ...]
    reach: Layered


def held_by(symbol: Symbol, event: Event) -> InKernel:
    if isinstance(event.what, InKernel):
        return event.what
    assert isinstance(event.what, Use)
    return InKernel(event.what, symbol, event.calls, event.decisions, event.reach & symbol.presence)


class Instructions(Listener):
    """Notes a `Use` for each suspect instruction that survives into the PTX. Above a kernel it is an `InKernel`."""

    def __init__(self, holders: Container[Symbol]) -> None:
        self.words = frozenset((ASSEMBLY, *surface.entries("emitted")))
        self._holders = holders
        self.emitted: list[tuple[Symbol, Event]] = []
        self.doubtful: list[tuple[Symbol, Event]] = []
        self._launchers = {ANY_KERNEL}
        # By the name of a followed function, the passes that may reject what it holds.
        self._rejecting: dict[str, Configs] = {}

    def can_do_without(self, frame: Frame, node: s.Node) -> bool:
        """Calls under a guard that is enough for all that they lead to."""
        mentioned = frame.code.mentioned_in(node)
        if not (mentioned.isdisjoint(self.words) and mentioned.isdisjoint(frame.leading)) or frame.may_vary(node):
            return False
        here = possibly(frame.state.path)
        return not any(self._rejecting.get(str(name), GRID) & here for name in frame.analysis.followed & mentioned)

    def leave(self, frame: Frame) -> None:
        symbol = frame.symbol
        if not isinstance(symbol, Function):
            return
        before = self._rejecting.get(symbol.name)
        rejecting = union(possibly(each.reach) & ~held_by(symbol, each).use.accepted for each in frame.events.values())
        built = GRID if symbol.is_model else possibly(symbol.unit.project.targets.possible(symbol.unit))
        is_open = frame.missed or frame.leading or frame.environment.scope.owner or not frame.prunes or symbol.is_kernel
        self._rejecting[symbol.name] = (before or 0) | (GRID if is_open else rejecting & built)
        if before is not None and before != self._rejecting[symbol.name]:
            frame.analysis.follow_anew(symbol)

    def assembly(self, frame: Frame, node: s.Assembly) -> None:
        if frame.symbol in self._holders or frame.code.unit is not getattr(frame.symbol, "unit", None):
            for use in limited_instructions(frame.code.unit, node.statement):
                if possibly(frame.state.path) & ~use.accepted:
                    frame.note(use, frame.span(node))

    def call(self, frame: Frame, call: Call) -> None:
        if call.name in self.words and frame.symbol in self._holders:
            frame.note(wrapped_instruction(call.name, frame.span(call.callee)), frame.span(call.node))

    def open_events(self, symbol: Symbol, events: list[Event], is_generic: bool) -> list[Event]:
        possible = -1 if symbol.is_model or symbol.is_template else symbol.unit.project.targets.possible(symbol.unit)
        events = [
            each
            for each in events
            if possibly(each.reach & symbol.presence & possible) & ~held_by(symbol, each).use.accepted
        ]
        if not isinstance(symbol, Function):
            return events
        if not is_generic and symbol in self._holders:  # no caller can make sure what an unknown macro leaves open
            self.doubtful += ((symbol, each) for each in events if not _is_sure(symbol, each))
            events = [each for each in events if _is_sure(symbol, each)]
        if symbol.is_kernel or _is_linked_separately(symbol):
            events = [_in_kernel(symbol, each) for each in events]
        if symbol.is_template:
            return events
        self.emitted += ((symbol, each) for each in events if isinstance(each.what, InKernel))
        return [each for each in events if not isinstance(each.what, InKernel) and symbol.space is not Space.HOST]

    def kind(self, symbol: Symbol, event: Event) -> Hashable:
        return held_by(symbol, event).use

    def is_open(self, summary: Summary) -> bool:
        """A template may need its caller's types to tell what it calls. Host code matters only for what it launches."""
        symbol = summary.symbol
        if symbol.is_in_template_library:
            return any(_is_sure(symbol, each) for each in summary.events)
        is_host_code = isinstance(symbol, Function) and symbol.space is Space.HOST
        missed = self._launchers.intersection(summary.missed) if is_host_code else summary.missed
        is_open = bool(summary.events or (summary.is_generic and missed))
        self._launchers.update([symbol.name] * (is_open and (is_host_code or getattr(symbol, "is_kernel", False))))
        return is_open


def _is_sure(symbol: Symbol, event: Event) -> bool:
    return bool(by_default(event.reach & symbol.presence) & ~held_by(symbol, event).use.accepted)


def _in_kernel(kernel: Function, event: Event) -> Event:
    held = held_by(kernel, event)
    if kernel.is_model and held.calls:  # a library's shell goes by the functor that it runs
        held = held._replace(root=held.calls[0][1], calls=held.calls[1:])
    return structs.replace(event, what=held, reach=held.reach, decisions=(), calls=())


def _is_linked_separately(function: Function) -> bool:
    if function.is_model or function.is_template or function.owner or Space.DEVICE not in function.space:
        return False
    return function.unit.build.separable and function.specifiers.isdisjoint(_NOT_EMITTED_UNLESS_USED)
