"""The registers that a probe's modifiers call for."""

import re
from collections.abc import Sequence
from itertools import count
from math import ceil

from culint.cuda.ptx_forms import is_type

_REGISTER_OF_BITS = {8: "%b", 16: "%h", 32: "%r", 64: "%rd", 128: "%rq"}
_REGISTERS_PER_REPEAT = {"16x128b": 2, "16x256b": 4}


def with_registers(operands: str, words: Sequence[str]) -> str:
    """Fill in `$1`, `$v`, `$A` and the like, spell out `%r*4` as a vector, and number the registers."""
    operands = re.sub(r"\$(\w)", lambda match: _placeholder(match[1], words), operands)
    operands = re.sub(r"(%\w+)\*(\d+)", lambda match: "{" + ", ".join([match[1]] * int(match[2])) + "}", operands)
    numbers = count(1)
    return re.sub(r"%(rd|rq|r|h|b|p|fd|f)\b", lambda match: f"{match[0]}{next(numbers)}", operands)


def _placeholder(letter: str, words: Sequence[str]) -> str:
    types = [word for word in words if is_type(word)]
    if letter.isdigit():
        return _register(types[min(int(letter), len(types)) - 1])
    if letter == "v":
        length = _number(r"v(\d)", words)
        return _register(types[0]) + (f"*{length}" if length else "")
    if letter == "x":
        per_repeat = 2 if "m16n16" in words else max(_REGISTERS_PER_REPEAT.get(word, 1) for word in words)
        return f"%r*{_number(r'x([0-9]+)', words) * per_repeat}"
    if letter == "c":
        return f"%r*{5 if any(word.endswith(('gather4', 'scatter4')) for word in words) else _number('(.)d', words)}"
    if letter == "o":
        return f"%h*{2 if any('::w' in word for word in words) else _number('(.)d', words) - 2}"
    if letter == "t":
        rank = _number("(.)d", words)
        sizes = f"%h*{rank}, " * any("global_dim" in word for word in words)
        return sizes + f"%r*{rank - 1}, %h, " * ("override::global_dim_stride" in words) + f"%r*{rank}"
    return _sparse_vectors(types, words) if letter == "s" else _fragment(letter, types, words)


def _sparse_vectors(types: Sequence[str], words: Sequence[str]) -> str:
    """The dense values, the indices and the values kept, in the order of `spcompress` or `spdecompress`."""
    kept, among = _number(r"sp::(\d+):.*", words), _number(r"sp::.*:(\d+)", words)
    element_bits, index_bits = map(_bits, types)
    groups = _number(r"x(\d+)", words) * (16 // element_bits if words[0] == "spcompress" else 1)
    dense, indices, values = (
        f"%r*{ceil(groups * bits / 32)}" for bits in (among * element_bits, kept * index_bits, kept * element_bits)
    )
    return ", ".join((indices, values, dense) if words[0] == "spcompress" else (dense, indices, values))


def _number(pattern: str, words: Sequence[str]) -> int:
    return next((int(match[1]) for word in words if (match := re.fullmatch(pattern, word))), 0)


def _bits(type_name: str) -> int:
    """The size of a type in a register, where six-bit numbers take eight."""
    element, _, lanes = type_name.partition("x")
    if element[0] == "e" or element.startswith(("ue", "s2f")):
        return (4 if element == "e2m1" else 8) * int(lanes or 1)
    return int(element.lstrip("bsufti")) * int(lanes or 1)


def _register(type_name: str) -> str:
    return "%p" if type_name == "pred" else _REGISTER_OF_BITS.get(_bits(type_name), "%r")


def _fragment(letter: str, types: Sequence[str], words: Sequence[str]) -> str:
    """One thread's share of matrix A, B, C or D. `F` is the one that `wmma.load` or `wmma.store` names."""
    m, n, k = (_number(pattern, words) for pattern in (r"m(\d+)n.*k.*", r"m\d+n(\d+)k.*", r"m\d+n.*k(\d+)"))
    if letter == "F":
        letter, types = words[2].upper(), [types[0]] * 4
    elif len(types) == 2:
        types = [types[0], "f16", "f16", types[1]]
    element = types["DABC".index(letter)]
    if letter == "A" and any(word.partition("::")[0] == "sp" for word in words):
        k //= 2
    elements = {"A": m * k, "B": n * k}.get(letter, m * n) // (128 if words[0] == "wgmma" else 32)
    if words[0] == "wmma" and letter in "AB" and element == "f16":
        elements = 16
    if "m8n8k4" in words and types[1] == "f16":
        elements *= 4  # A warp computes four such products at once.
    bits = 8 if letter in "AB" and any(word.endswith("f8f6f4") for word in words) else _bits(element)
    register = {"f64": "%fd", "f32": "%f"}.get(element, "%r")
    return f"{register}*{elements if bits == 64 else max(1, elements * bits // 32)}"
