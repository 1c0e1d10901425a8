"""A PTX instruction reduced to what decides where it is valid, and the words in which the table states that."""

import re
from functools import lru_cache
from typing import NamedTuple

_TYPE = re.compile(
    r"(?:[bsuf]|bf|tf)(?P<bits>\d+)(?:x(?P<lanes>\d+))?(?:_p\d+)?|u?e\dm\d(?:p4)?(?:x\d)?|s2f6x2|ti16|pred",
)
_as_type = lru_cache(maxsize=1 << 10)(_TYPE.fullmatch)
_SPACES = frozenset(("global", "shared", "shared::cta", "shared::cluster"))
_VECTOR_LENGTHS = {"v2": 2, "v4": 4, "v8": 8}
_ENUMERATED_FIELDS = frozenset(("elemtype", "swizzle_mode"))
_TELLING_OPERANDS = {
    "cp": ("pred",),
    "mbarrier": ("sink", "pair"),
    "tcgen05": ("pred",),
    "tex": ("pair",),
}


class Form(NamedTuple):
    """`cp.async.ca.shared.global [%0], [%1], 4` is `Form("cp", ("async", "ca", ...), ("address", "address", ""))`.

    A special register is a form with no modifiers whose opcode is its name, such as `%laneid`.
    """

    opcode: str
    modifiers: tuple[str, ...] = ()
    # Each is "address", "vector", "pair", "sink", a register's type ("pred", "b32"), a small number or "".
    # None if a macro hides some.
    operands: tuple[str, ...] | None = None
    # False if a macro may hide more modifiers.
    complete: bool = True


def is_type(modifier: str) -> bool:
    return _as_type(modifier) is not None


def features(form: Form) -> frozenset[str]:
    """All that is known of a form: its modifiers, and words such as `f16@2`, `bits=256`, `operands=4`, `op4=pred`.

    Modifiers may come in any order, except that types, and state spaces, are told apart by their order (`@2`).
    """
    found = set(form.modifiers)
    types = [match for match in map(_as_type, form.modifiers) if match]
    if form.complete:
        for ordered in ([match[0] for match in types], [word for word in form.modifiers if word in _SPACES]):
            if len(ordered) > 1:
                found.update(f"{word}@{position}" for position, word in enumerate(ordered, 1))
    if len(types) == 1 and types[0]["bits"]:
        element_bits = int(types[0]["bits"][:4]) * int((types[0]["lanes"] or "1")[:4])
        found.update(f"bits={_VECTOR_LENGTHS[word] * element_bits}" for word in found & _VECTOR_LENGTHS.keys())
    if form.operands is not None:
        found.add(f"operands={len(form.operands)}")
        found.update(
            f"op{position}={kind}"
            for position, kind in enumerate(form.operands, 1)
            if kind and _is_telling(form, position, kind)
        )
    return frozenset(found)


def _is_telling(form: Form, position: int, kind: str) -> bool:
    """Most operands follow from the modifiers, and a rule about one of those would be a coincidence."""
    if form.opcode == "st":
        return (position, kind) == (2, "b32") and "bulk" in form.modifiers
    if form.opcode == "tensormap":
        return kind.isdigit() and not _ENUMERATED_FIELDS.isdisjoint(form.modifiers)
    return kind in _TELLING_OPERANDS.get(form.opcode, ())
