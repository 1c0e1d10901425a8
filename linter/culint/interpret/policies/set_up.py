"""What has run before a function starts, and may have turned GPUs away: a constructor, or a test's fixture."""

from collections.abc import Iterator

from culint.cuda import idioms
from culint.cuda.truth import ALWAYS
from culint.interpret.events import Summary
from culint.interpret.frame import Frame
from culint.interpret.policies.readers import Readers
from culint.symbols import types as t
from culint.symbols.function import Function
from culint.symbols.symbol import Class


def survive_set_up(frame: Frame, function: Function, readers: Readers) -> None:
    record, semantics = frame.environment.scope.owner, frame.semantics
    is_constructed = record and record.name != function.name and record.name in readers.names
    own = semantics.index.members(record, function.name) if record and is_constructed else []
    if record and is_constructed and not any("static" in each.specifiers for each in own):
        _survive(frame, record, record.name, readers)
    for fixture in _fixtures(frame, function):
        for name in (fixture.name, *idioms.SETTING_UP_A_TEST):
            _survive(frame, fixture, name, readers)


def _fixtures(frame: Frame, test: Function) -> Iterator[Class]:
    """With their bases. Without GoogleTest in sight, a test's fixture looks like its first parameter."""
    record, semantics = frame.environment.scope.owner, frame.semantics
    named: t.Argument = None
    if record and test.name == idioms.BODY_OF_A_TEST:
        named = semantics.classes.generic(record)
    elif test.name in idioms.TESTS_WITH_FIXTURE and test.parameters and test.parameters[0].type:
        named = semantics.argument(test.parameters[0].type, frame.environment)
    if type(named) is t.Template and type(named.symbols[0]) is Class:
        named = semantics.classes.generic(named.symbols[0])
    return (each.symbol for each in semantics.classes.with_bases(named) if type(each) is t.ClassType)


def _survive(frame: Frame, record: Class, name: str, readers: Readers) -> None:
    """Go on only where one of the methods of a name returns."""
    semantics, accepted = frame.semantics, 0
    declared = tuple(each for each in semantics.index.members(record, name) if isinstance(each, Function))
    for method in semantics.overloads.linked(declared) if declared else ():
        summary = frame.analysis.generic(method) if readers.of(method).may_refuse else None
        if isinstance(summary, Summary):
            accepted |= summary.returns
            frame.decisions += summary.decisions
            frame.state.obstacle = frame.state.obstacle or summary.obstacle
    frame.state.path &= accepted or ALWAYS
