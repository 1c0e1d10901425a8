"""The types of simple expressions, from casts, literals and the declarations in sight. Anything else is ANY."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from culint.cuda import surface
from culint.cuda.surface_types import ANY, HALVES, QUALIFIERS, is_number, plain_type

NOT_TYPES = frozenset(
    {"return", "else", "case", "new", "delete", "throw", "do", "goto", "sizeof", "and", "or", "not", "using"}
)
_OPENERS = {"(": ")", "[": "]", "{": "}"}
_CLOSERS = {closer: opener for opener, closer in _OPENERS.items()}
_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_AFTER_A_DECLARED_NAME = ("=", ";", ",", ")", "[", "{", "(", ":")
_DECORATES = QUALIFIERS | {"*"}
_CONVERSION = re.compile(r"(?:__\w+(?:2|_as_)|make_)(half2?|bfloat162?|float[24]?)(?:_r[nzdu])?")
_KEEPS_ITS_TYPE = re.compile(r"__h(?:add|sub|mul|fma|neg|abs|max|min)2?(?:_rn|_sat)?")
_RETURNS = dict.fromkeys(("getCurrentDeviceProperties", "getDeviceProperties"), "cudaDeviceProp*")  # PyTorch's
_INTEGER_MACROS = ("cudaCpuDeviceId", "CU_DEVICE_CPU")
_MAX_DEPTH = 40


def group_end(words: Sequence[str], opener: int) -> int:
    """The index after the bracket that closes the one at `opener`, `<` included."""
    opening = words[opener]
    closer, depth = _OPENERS.get(opening, ">"), 0
    for index in range(opener, len(words)):
        word = words[index]
        depth += (word == opening) - (word.count(">") if opening == "<" and not word.strip(">") else word == closer)
        if depth <= 0:
            return index + 1
    return len(words)


def arguments_of(words: Sequence[str], opener: int) -> list[tuple[int, int]] | None:
    """The ranges of a call's arguments. None if a template's commas or a pack leave their number unknown."""
    end = group_end(words, opener) - 1
    ranges, start, index, angles = [], opener + 1, opener + 1, 0
    while index < end:
        word = words[index]
        if word == "...":
            return None
        if word == "," and not angles:
            ranges.append((start, index))
            start = index + 1
        elif word == "<":
            angles += 1
        elif not word.strip(">"):
            angles = max(0, angles - len(word))
        index = group_end(words, index) if word in _OPENERS else index + 1
    if angles:
        return None
    return [*ranges, (start, end)] if ranges or start < end else []


def named_type(words: Sequence[str]) -> str:
    """As `plain_type`, and also the toolkit's structs whose fields come and go."""
    kept = [word for word in words if word not in QUALIFIERS]
    kept = kept[1:] if kept[:1] == ["::"] else kept
    if kept and kept[0] in surface.owners("fields"):
        return kept[0] + "*" * kept.count("*")
    return "stream*" if kept == ["cudaStream_t"] else plain_type(kept)


class Types:
    """`words` are the tokens of one function, head included. `outer` gives the type of a name declared outside it."""

    def __init__(self, words: Sequence[str], outer: Callable[[str], str]) -> None:
        self._words = words
        self._outer = outer
        self._depth = 0
        self._declared: dict[str, list[int]] = {}

    def of_expression(self, start: int, end: int) -> str:
        found, index = self.operand(start)
        if index == end:
            return found
        # Pointer arithmetic keeps the pointer's type, unless it is the difference of two pointers.
        if index < end and found.endswith("*") and self._words[index] == "+":
            return ANY if {"?", "==", "!=", "<", ">", "&&", "||"}.intersection(self._words[index:end]) else found
        return ANY

    def of_postfix_ending_at(self, end: int) -> str:
        """The type of what stands before the `.` or `->` at an index."""
        words, start, depth = self._words, end, 0
        while start and (depth or words[start - 1] in (")", "]", ".", "->", "::") or not _is_whole(words, start, end)):
            start -= 1
            depth += (words[start] in (")", "]")) - (words[start] in ("(", "["))
            if not depth and words[start] == "(" and words[start - 1] in (")", *NOT_TYPES):
                break
            if not depth and words[start].isidentifier() and words[start - 1] not in (".", "->", "::"):
                break
        found, index = self._postfix(start, end)
        return found if index == end else ANY

    def operand(self, index: int) -> tuple[str, int]:
        """The type of the unary expression at an index, and where it ends."""
        if index >= len(self._words) or self._depth > _MAX_DEPTH:
            return ANY, len(self._words)
        self._depth += 1
        found = self._unary(index)
        self._depth -= 1
        return found

    def _unary(self, index: int) -> tuple[str, int]:
        words = self._words
        word = words[index]
        if word in ("&", "*", "-", "+", "!", "~"):
            inner, end = self.operand(index + 1)
            if word == "&":
                return (ANY if inner == ANY else f"{inner}*"), end
            return (_pointee(inner) if word == "*" else inner if is_number(inner) else ANY), end
        if word == "(":
            end = group_end(words, index)
            if (cast := self._type(words[index + 1 : end - 1], index)) != ANY:
                return cast, self.operand(end)[1]
        return self._postfix(index, len(words))

    def _postfix(self, index: int, end: int) -> tuple[str, int]:
        words = self._words
        found, index = self._primary(index)
        while index < end and words[index] in ("[", "(", ".", "->"):
            if words[index] in _OPENERS:
                found, index = _pointee(found) if words[index] == "[" else ANY, group_end(words, index)
            else:
                found, index = self._member(found, words[index + 1] if index + 1 < len(words) else ""), index + 2
        return found, index

    def _primary(self, index: int) -> tuple[str, int]:
        words = self._words
        word = words[index]
        if word == "(":
            end = group_end(words, index)
            return self.of_expression(index + 1, end - 1), end
        if word[0].isdigit() or word in _INTEGER_MACROS:
            return ("float" if "." in word else "int"), index + 1
        start = index
        while index + 2 < len(words) and "::" in words[index : index + 2]:
            index += 1
        word, following = words[index], "".join(words[index + 1 : index + 2])
        if word in _CASTS and following == "<":
            end = group_end(words, index + 1)
            cast = self._type(words[index + 2 : end - 1], index) if words[end - 1] == ">" else ANY
            return cast, group_end(words, end) if end < len(words) else end
        if following in ("(", "{") and (made := self._call(index)) != ANY:
            return made, group_end(words, index + 1)
        return (self.of_variable(word, index) if start == index and word.isidentifier() else ANY), index + 1

    def _call(self, index: int) -> str:
        name = self._words[index]
        if conversion := _CONVERSION.fullmatch(name):
            return plain_type([conversion[1].replace("bfloat", "nv_bfloat")])
        if _KEEPS_ITS_TYPE.fullmatch(name) and (arguments := arguments_of(self._words, index + 1)):
            first = self.of_expression(*arguments[0])
            return first if first in HALVES else ANY
        return _RETURNS.get(name) or named_type([name])

    def _member(self, owner: str, name: str) -> str:
        if owner in ("__half2", "__nv_bfloat162") and name in ("x", "y"):
            return owner[:-1]
        # The owner's class is not known, so only a type as telling as one of the toolkit's structs is believed.
        declared = self._outer(name)
        return declared if declared.rstrip("*") in surface.owners("fields") else ANY

    def _type(self, words: Sequence[str], at: int) -> str:
        """The type that these words spell, following an alias made in the function. ANY if they spell none."""
        names = [word for word in words if word not in _DECORATES and word != "::"]
        if not names or not all(name.isidentifier() for name in names):
            return ANY
        if (found := named_type(words)) != ANY or len(names) > 1:
            return found
        for index in reversed(self._positions[names[0]]):
            if (
                self._words[index - 1] == "using"
                and index < at <= self._block_ends[index]
                and ";" in self._words[index:at]
            ):
                aliased = self._type(self._words[index + 2 : self._words.index(";", index)], index)
                return ANY if aliased == ANY else aliased + "*" * words.count("*")
        return ANY

    def of_variable(self, name: str, at: int) -> str:
        declared = self.declaration_of(name, at)
        return self._outer(name) if declared is None else self.of_declared(declared)

    def declaration_of(self, name: str, at: int) -> int | None:
        """The index of the nearest earlier declaration of a name whose block is still open."""
        if name not in self._declared:
            self._declared[name] = [
                index for index in self._positions.get(name, ()) if index and self._type_before(index)
            ]
        visible = (index for index in reversed(self._declared[name]) if index < at <= self._block_ends[index])
        return next(visible, None)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for index, word in enumerate(self._words):
            positions.setdefault(word, []).append(index)
        return positions

    @cached_property
    def _block_ends(self) -> list[int]:
        """For each token, the index of the brace that closes the block around it."""
        ends, closers = [], [len(self._words)]
        for index in reversed(range(len(self._words))):
            if self._words[index] == "}":
                closers.append(index)
            elif self._words[index] == "{" and len(closers) > 1:
                closers.pop()
            ends.append(closers[-1])
        return ends[::-1]

    def _type_before(self, index: int) -> Sequence[str]:
        """The words of the type, stars included, if the name at this index is being declared."""
        words = self._words
        if "".join(words[index + 1 : index + 2]) not in (*_AFTER_A_DECLARED_NAME, "]"):
            return ()
        end = index
        while end and words[end - 1] in _DECORATES:
            end -= 1
        before = words[end - 1] if end else ""
        if before == "," and (first := self._first_declared(end - 1)) is not None:
            return [word for word in self._type_before(first) if word != "*"] + list(words[end:index])
        if before in (">", ">>") or (before == "[" and words[end - 2] in ("auto", "&", "&&")):
            return (ANY,)
        if not before.isidentifier() or before in NOT_TYPES:
            return ()
        if end < index and self._is_variable(before, end - 1):
            return ()  # `a * b` or `a && b`
        start = end - 1
        while start and (words[start - 1] == "::" or words[start] == "::" or is_number(words[start - 1])):
            if words[start] == "::" and not words[start - 1].isidentifier():
                break
            start -= 1
        return words[start:index]

    def _is_variable(self, name: str, at: int) -> bool:
        words = self._words
        return (words[at - 1] not in ("(", ",", ";", "{", "}", "::") and not words[at - 1].isidentifier()) or any(
            index < at and is_number(words[index - 1]) for index in self._positions[name]
        )

    def _first_declared(self, comma: int) -> int | None:
        """The index of `a` in `half a = 0, b`, given the comma."""
        words, depth, start = self._words, 0, comma
        while start and (depth or words[start - 1] not in (";", "{", "}", "(", "[")):
            start -= 1
            depth += (words[start] in _CLOSERS) - (words[start] in _OPENERS)
        if start and words[start - 1] in ("(", "[") and words[start - 2] != "for":
            return None
        first = next((index for index in range(start, comma + 1) if words[index] in _AFTER_A_DECLARED_NAME), start) - 1
        return first if first > start and words[first - 1] != "," and self._type_before(first) else None

    def of_declared(self, index: int) -> str:
        """The type of the name that is declared at this index."""
        words, spelled = self._words, self._type_before(index)
        if "auto" in spelled and words[index + 1] == "=":
            found, end = self.operand(index + 2)
            return found if end < len(words) and words[end] in (";", "+" if found.endswith("*") else ";") else ANY
        found, index = self._type(spelled, index), index + 1
        while found != ANY and index < len(words) and words[index] == "[":
            found, index = f"{found}*", group_end(words, index)
        return found


def _is_whole(words: Sequence[str], start: int, end: int) -> bool:
    """Whether nothing before `start` belongs to the postfix expression that follows."""
    return not words[start - 1].isidentifier() or (start < end and words[start].isidentifier())


def _pointee(pointer: str) -> str:
    return pointer[:-1] if pointer.endswith("*") else ANY
