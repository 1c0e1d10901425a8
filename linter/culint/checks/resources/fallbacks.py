"""Whether the host does something else on the GPUs that refuse, in which case the refusal is no fault."""

from msgspec import Struct, structs

from culint.checks.launches.tracing import Kernel, LaunchTracer
from culint.checks.resources.refusals import Fault, Refusal
from culint.cuda import idioms
from culint.cuda.configs import Configs, union
from culint.cuda.truth import ALWAYS, possibly, surely
from culint.interpret.call import Call, name_of
from culint.interpret.events import Event, Summary
from culint.interpret.frame import Frame
from culint.interpret.state import doubted
from culint.parse import syntax as s
from culint.preprocess.values import Value, collected
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

_ERROR = 1


class Refusals(Struct):
    """In a frame's notes: the GPUs that have refused something, and what has become of them."""

    refusing: Configs = 0
    accepting: Configs = 0
    is_read: bool = False  # whether the status has been handed to the code
    handled: Configs = 0
    stopped: Configs = 0


def status_after(frame: Frame, refusing: Configs, *, is_read: bool) -> Value:
    """The `cudaError_t` of a call that these GPUs refuse."""
    known = frame.run.notes.setdefault(Refusals, Refusals())
    known.refusing |= refusing
    known.accepting = possibly(frame.state.path) & ~known.refusing
    known.is_read |= is_read
    return collected(((_ERROR, surely(refusing)), (0, ALWAYS & ~surely(refusing))))


def refusing_so_far(frame: Frame) -> Configs:
    known: Refusals | None = frame.run.notes.get(Refusals)
    return known.refusing if known else 0


def note_handled(frame: Frame) -> None:
    """The code asks the toolkit whether the launch would fit."""
    if known := frame.run.notes.get(Refusals):
        known.handled |= possibly(frame.state.path) & known.refusing


class RefusalTracer(LaunchTracer):
    """The facts of its kernels are a `Refusal`. Their events reach only the GPUs that refuse and have no fallback."""

    reads_data_checks = True

    def preferred(self, callee: Symbol, users: list[Symbol]) -> list[Symbol]:
        return super().preferred(callee, [each for each in users if not each.is_in_template_library])

    def statement(self, frame: Frame, node: s.Node) -> None:
        known: Refusals | None = frame.run.notes.get(Refusals)
        if known and known.is_read and not possibly(frame.state.path) & known.accepting and _goes_on(frame, node):
            known.handled |= possibly(frame.state.path) & known.refusing

    def put_off(self, frame: Frame, node: s.Node) -> None:
        self.statement(frame, node)

    def stop(self, frame: Frame, node: s.Node) -> None:
        known: Refusals | None = frame.run.notes.get(Refusals)
        if known and not possibly(frame.state.path) & known.accepting:
            known.stopped |= possibly(frame.state.path)

    def returned(self, frame: Frame, call: Call, summary: Summary) -> None:
        refusing = union(possibly(event.reach) for event in summary.events if _is_refusal(event))
        if refusing & frame.state.path and not call.is_statement and len(summary.result) > 1:
            status_after(frame, refusing, is_read=True)

    def leave(self, frame: Frame) -> None:
        known: Refusals | None = frame.notes.get(Refusals)
        handled = known.handled & ~known.stopped if known else 0
        if frame.symbol and "catch" in frame.symbol.words:
            handled = frame.universe
        for key, event in frame.events.items() if handled else ():
            if _is_refusal(event):
                frame.events[key] = structs.replace(event, reach=doubted(event.reach, handled))


def _is_refusal(event: Event) -> bool:
    facts = event.what.facts if isinstance(event.what, Kernel) else None
    return isinstance(facts, Refusal) and facts.fault is not Fault.WAIT_COMPILED_OUT


def _goes_on(frame: Frame, node: s.Node | None) -> bool:
    """Whether a statement may be part of a fallback, as opposed to reporting the error or passing it on."""
    if isinstance(node, s.Return):
        function = frame.symbol
        is_verdict = isinstance(function, Function) and "bool" in function.type_words
        return is_verdict or _goes_on(frame, node.value)
    if isinstance(node, s.Call):
        name = name_of(node.callee)
        is_report = idioms.COMPLAINT.fullmatch(name) or idioms.SOUNDS_LIKE_CHECK.search(name) or name in idioms.WAYS_OUT
        return not is_report or name.startswith("cudaLaunch")
    if isinstance(node, s.Block):
        return (
            not frame.must_run(node)
            and not frame.code.mentions.leaves(node)
            and any(_goes_on(frame, each) for each in node.statements)
        )
    return isinstance(node, s.Launch | s.Assign | s.Loop) or (isinstance(node, s.Jump) and node.keyword == "continue")
