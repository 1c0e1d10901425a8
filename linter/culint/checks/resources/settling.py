"""How far up a refusal is followed: for as long as a caller could change its verdict, within a limit."""

from culint.checks.launches.tracing import Route, is_test
from culint.checks.resources.refusals import Fault, Refusal
from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import possibly
from culint.interpret.events import Event
from culint.preprocess.loading import loading_of
from culint.symbols.bindings import is_registry
from culint.symbols.function import Function
from culint.symbols.references import references_of

# On the way to a refusal, its launcher included. Wrappers do not count.
MAX_LONG_FUNCTIONS = 3


def is_checked(event: Event) -> bool:
    """Whether a test of the GPU lets it through."""
    return bool(event.by_configuration) or any(
        each.arm is None
        and varies_by_target(each.true, EVERY_GPU)
        and not (each.true & event.reach and each.false & event.reach)
        for each in event.decisions
    )


def is_far(route: Route) -> bool:
    """Whether it has come through so many long functions that their callers are not run."""
    functions = (route.outermost, *(callee for _, callee in route.event.calls))
    return sum(not each.is_short for each in functions) >= MAX_LONG_FUNCTIONS


def _is_whole_story(route: Route) -> bool:
    """Whether a function names the kernel itself, and gives its callers no status to act on."""
    function = route.outermost
    return (
        isinstance(function, Function) and function.returns_nothing and route.kernel.definition.name in function.words
    )


def is_refusal_settled(route: Route, is_generic: bool) -> bool:
    refusal, event, outermost = route.kernel.facts, route.event, route.outermost
    assert isinstance(refusal, Refusal)
    if refusal.is_on_any_gpu and not (is_generic or event.is_gated) and _is_whole_story(route):
        return True
    # A helper's test of the GPU decides on the option. Callers choose among kernels that all go through it.
    if refusal.fault is Fault.WAIT_COMPILED_OUT and event.inner and is_checked(event):
        return not outermost.is_short or route.kernel.definition.name in outermost.words or not has_callers(route)
    if not possibly(event.reach) & loading_of(route.unit.build).gpus or is_far(route):
        return True
    return bool(references_of(outermost.unit.project).users(outermost)) and not has_callers(route)


def has_callers(route: Route) -> bool:
    """In the product. Tests and the blocks that hand functions to Python check nothing on its behalf."""
    home = route.outermost.unit
    users = references_of(home.project).users(route.outermost)
    return any((each.unit is home or not is_test(each.unit)) and not is_registry(each) for each in users)
