"""A PTX instruction reduced to what decides where it is valid, and the words in which the table states that."""

import re
from typing import NamedTuple

_TYPE = re.compile(
    r"(?:[bsuf]|bf|tf)(?P<bits>\d+)(?:x(?P<lanes>\d+))?(?:_p\d+)?|u?e\dm\d(?:p4)?(?:x\d)?|s2f6x2|ti16|pred",
)
_SPACES = frozenset(("global", "shared", "shared::cta", "shared::cluster"))
_VECTOR_LENGTHS = {"v2": 2, "v4": 4, "v8": 8}
# Elsewhere an operand's kind follows from the modifiers, and a rule about it would be a coincidence.
_TELLING_OPERANDS = {
    "cp": ("pred",),
    "mbarrier": ("sink", "pair"),
    "tcgen05": ("pred",),
}


class Form(NamedTuple):
    """`cp.async.ca.shared.global [%0], [%1], 4` is `Form("cp", ("async", "ca", ...), ("address", "address", ""))`.

    A special register is a form with no modifiers whose opcode is its name, such as `%laneid`.
    """

    opcode: str
    modifiers: tuple[str, ...] = ()
    # Each is "address", "vector", "pair", "sink", a register's type ("pred", "b32") or "". None if a macro hides some.
    operands: tuple[str, ...] | None = None
    # False if a macro may hide more modifiers.
    complete: bool = True


def is_type(modifier: str) -> bool:
    return _TYPE.fullmatch(modifier) is not None


def features(form: Form) -> frozenset[str]:
    """All that is known of a form: its modifiers, and words such as `f16@2`, `bits=256`, `operands=4`, `op4=pred`.

    Modifiers may come in any order, except that types, and state spaces, are told apart by their order (`@2`).
    """
    found = set(form.modifiers)
    types = [match for match in map(_TYPE.fullmatch, form.modifiers) if match]
    if form.complete:
        for ordered in ([match[0] for match in types], [word for word in form.modifiers if word in _SPACES]):
            if len(ordered) > 1:
                found.update(f"{word}@{position}" for position, word in enumerate(ordered, 1))
    if len(types) == 1 and types[0]["bits"]:
        element_bits = int(types[0]["bits"][:4]) * int((types[0]["lanes"] or "1")[:4])
        found.update(f"bits={_VECTOR_LENGTHS[word] * element_bits}" for word in found & _VECTOR_LENGTHS.keys())
    if form.operands is not None:
        found.add(f"operands={len(form.operands)}")
        telling = ("b32",) if form.opcode == "st" and "bulk" in found else _TELLING_OPERANDS.get(form.opcode, ())
        found.update(
            f"op{position}={kind}"
            for position, kind in enumerate(form.operands, 1)
            if kind in telling and (kind != "b32" or position == 2)
        )
    return frozenset(found)
