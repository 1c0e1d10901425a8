"""Steps without which a result is wrong, and which an `#if` leaves out with nothing in their place."""

import re
from collections.abc import Iterator

from culint.cuda.configs import DEVICE, Configs
from culint.interpret.call import name_of
from culint.parse import syntax as s
from culint.parse.cxx.mentions import ASSEMBLY
from culint.parse.ptx import instructions

MULTIPLICATION, ATOMIC = "its matrix multiplication", "its atomic update"
COMPUTATION = "a result that a helper should compute"
MAY_MULTIPLY = (ASSEMBLY, "mma_sync", "bmma_sync")

_MULTIPLIES = re.compile(r"mma\.|wgmma\.mma_async|wmma\.mma|tcgen05\.mma|b?mma_sync$")
_ATOMIC = re.compile(r"atomic(?:Add|Sub|Min|Max|CAS|Exch|And|Or|Xor)(?:_block|_system)?$|(?:atom|red)\.")
_EFFECTS = (s.Call, s.Assign, s.Assembly)


def omission(body: s.Node, node: s.Directive, is_short: bool) -> tuple[str, bool] | None:
    """What is left out, and whether that is where the condition holds."""
    if _has_effect(node.then) == _has_effect(node.otherwise):
        return None
    is_idle_if_true = not _has_effect(node.then)
    arm = node.otherwise if is_idle_if_true else node.then
    arm = arm.then if type(arm) is s.Directive and not arm.false else arm  # an `#else`
    assert arm
    names = [name for each in _unconditional(arm) for name in _names(each)]
    what = MULTIPLICATION if any(map(_MULTIPLIES.match, names)) else ATOMIC if any(map(_ATOMIC.match, names)) else ""
    if is_short and _count_of_effects(body) == _count_of_effects(arm):
        what = what or (COMPUTATION if _computes_an_output(arm) else "")
        return (what, is_idle_if_true) if what else None
    # Beside other work, an atomic may be a mere counter.
    true, false = node.true & DEVICE, node.false & DEVICE
    busy, idle = (false, true) if is_idle_if_true else (true, false)
    stands = what is MULTIPLICATION and not _leaves(node) and not _has_fallback(body, busy, idle)
    return (what, is_idle_if_true) if stands else None


def _computes_an_output(arm: s.Node) -> bool:
    """It first of all sets one parameter from others. What changes a value in place may be an optional refinement."""
    nodes = [*_unconditional(arm)]
    if any(type(each) is s.Assembly for each in nodes):
        return False
    for each in nodes:
        if type(each) is s.Assign and (output := _parameters_in(s.root_of(each.target))):
            inputs = _parameters_in(each.value)
            is_reference = all(type(local.declarations[0].type) is s.ReferenceTo for local in output)
            return is_reference and each.operator == "=" and bool(inputs) and output.isdisjoint(inputs)
    return False


def _parameters_in(node: s.Node | None) -> set[s.Local]:
    named = (each.local for each in (s.walk(node) if node else ()) if type(each) is s.Name and each.local)
    return {local for local in named if "parameter" in local.declarations[0].qualifiers}


def _unconditional(node: s.Node) -> Iterator[s.Node]:
    """An inner `#if` is judged by itself."""
    inner = {id(part) for each in s.walk(node) if type(each) is s.Directive for part in s.walk(each)}
    return (each for each in s.walk(node) if id(each) not in inner)


def _names(node: s.Node) -> list[str]:
    if type(node) is s.Assembly:
        return [each.name for each in instructions(node.statement.template)]
    return [name_of(node.callee)] if type(node) is s.Call else []


def _count_of_effects(node: s.Node) -> int:
    return sum(isinstance(each, _EFFECTS) for each in s.walk(node))


def _has_effect(node: s.Node | None) -> bool:
    return node is not None and any(isinstance(each, _EFFECTS) for each in s.walk(node))


def _leaves(node: s.Node) -> bool:
    return any(isinstance(each, s.Return | s.Jump) for each in s.walk(node))


def _has_fallback(body: s.Node, busy: Configs, idle: Configs) -> bool:
    """Whether some other code is there for the targets that lack the step, and not for those that have it."""
    for each in s.walk(body):
        for arm, where in ((each.then, each.true), (each.otherwise, each.false)) if type(each) is s.Directive else ():
            if where & idle and not where & busy and _has_effect(arm):
                return True
    return False
