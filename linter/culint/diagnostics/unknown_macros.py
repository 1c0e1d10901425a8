"""Naming the macros that keep a line's presence from being known."""

from culint.preprocess.macro_states import MAX_MEANINGS, Bodiless, is_disputed, is_past_limit
from culint.preprocess.unit import Unit
from culint.source.unknowns import Unknown


def unknown_condition(unit: Unit, offset: int) -> Unknown:
    """The innermost `#if` around an offset that reads a macro whose value is not known."""
    for enclosing in unit.arms_around(unit.arm_at(offset)):
        for index in unit.chain_up_to(enclosing):
            if unit.summary.arms[index].keyword == "else":
                continue
            evaluation, span = unit.project.presence.evaluate_arm(unit, index), unit.directive_span(index)
            reads = evaluation.reads
            if evaluation.limit:
                return Unknown(f"whether it is compiled is not known, as {evaluation.limit}", span=span)
            for name, state in sorted(reads.items()):
                if is_past_limit(state):
                    return Unknown(f"`{name}` has more definitions than the limit of {MAX_MEANINGS}", span=span)
                if is_disputed(state):
                    reason = f"whether it is compiled depends on `{name}`, which includers may define differently"
                    return Unknown(reason, span=span)
            if names := sorted(name for name, state in reads.items() if Bodiless.UNKNOWN in state):
                return Unknown(
                    f"whether it is compiled depends on {', '.join(f'`{name}`' for name in names)}, "
                    "which a flag or an absent header may define",
                    f"state `{names[0]}` with `defines` or `undefines`, or add its header's folder to `include-dirs`",
                    span,
                )
    return Unknown("whether it is compiled depends on a condition that is not understood")
