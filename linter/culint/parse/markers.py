"""The calls that preprocessing leaves among a body's tokens, for the parser."""

# A chain whose arms are whole statements becomes `if (ARM(index)) {...} else ...`.
ARM = "__culint_arm"
# Statements that a macro repeats become `{ FIRST_COPY(number); ... }` once, and `{ LATER_COPY(number); }` after that.
FIRST_COPY = "__culint_first_copy"
LATER_COPY = "__culint_later_copy"
