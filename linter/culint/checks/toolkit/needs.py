"""What a token asks of the toolkit: a name, an overload, an operator, a field or a WMMA fragment."""

import re
from functools import cached_property
from typing import Literal, NamedTuple

from culint.checks.toolkit.branches import Reading
from culint.checks.toolkit.expression_types import Types, arguments_of, group_end, named_type
from culint.checks.toolkit.vocabulary import USUAL_ALIASES, global_words, member_words
from culint.cuda import surface
from culint.cuda.configs import GRID, Configs
from culint.cuda.surface_types import ANY, HALVES
from culint.cuda.truth import possibly
from culint.parse.lexical import occurrences
from culint.parse.tokens import tokenize_code
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_NAMESPACE_STATEMENT = re.compile(r"namespace\s+(?:(\w+)\s*=\s*)?(?:::)?([\w:]+)\s*;")
# Thrust's and libcu++'s names are too like the standard library's to be known without their namespace.
_SEARCHED_UNQUALIFIED = ("cub", "cooperative_groups", "nvcuda::wmma")
_BEFORE_AN_EXPRESSION = frozenset({"(", ",", ";", "{", "}", "=", "?", ":", "return", "else", "&&", "||", "+=", "-="})
_OPERATORS = frozenset({"+", "-", "*", "/", "+=", "-=", "*=", "/=", "==", "!=", "<", ">", "<=", ">="})
_CONDITIONAL_MACRO = re.compile(r"(?:^|_)(?:IF|ONLY|SINCE|WHEN|UNLESS)(?:_|$)")


class Need(NamedTuple):
    """`checked` is the stage at which the compiler notices a lack."""

    label: str
    accepted: Configs
    name: str = ""  # as a project's own declaration would spell it
    namespace: str = ""
    arguments: tuple[str, ...] | None = None  # the types, if it is called and their number is known
    checked: Literal["parsed", "instantiated", "emitted"] = "instantiated"
    definition: Span | None = None  # of a project's function


class FileScope:
    """The namespace aliases, using-directives and variables of a file."""

    def __init__(self, unit: Unit, words: frozenset[str]) -> None:
        self.words = words
        self._unit = unit
        self._types: dict[str, str] = {}

    @cached_property
    def _statements(self) -> list[tuple[str | None, str]]:
        found = _NAMESPACE_STATEMENT.finditer(self._unit.outline.code)
        presence = self._unit.project.presence
        return [(match[1], match[2]) for match in found if possibly(presence.at(self._unit, match.start()))]

    def resolved(self, qualifier: str) -> str:
        first, colons, rest = qualifier.partition("::")
        first = next((full for alias, full in self._statements if alias == first), first)
        first, colons, rest = (first + colons + rest).partition("::")
        return USUAL_ALIASES.get(first, first) + colons + rest

    @cached_property
    def opened(self) -> list[str]:
        used = (self.resolved(name) for alias, name in self._statements if not alias)
        return [namespace for namespace in used if namespace in _SEARCHED_UNQUALIFIED]

    def type_of(self, name: str) -> str:
        """The type of a member or a global, if all of the file's declarations of that name agree."""
        if name not in self._types:
            outline, found = self._unit.outline, set()
            for offset in occurrences(name, outline.code) if name.isidentifier() else ():
                if not outline.function_at(offset):
                    tokens = tokenize_code(outline.code, *outline.statement_around(offset))
                    words = [";", *(token[0] for token in tokens), ";"]
                    if name in words and "(" not in words[: words.index(name)]:
                        found.add(Types(words, lambda _: ANY).of_variable(name, len(words)))
            self._types[name] = found.pop() if len(found) == 1 else ANY
        return self._types[name]


class Needs:
    def __init__(self, reading: Reading, scope: FileScope) -> None:
        self._words = [*reading.words, "", ""]  # so that looking ahead, or back from the start, finds nothing
        self._scope = scope
        self._types = Types(reading.words, scope.type_of)

    def of_word(self, index: int) -> list[Need]:
        words = self._words
        word = words[index]
        if words[index - 1] in (".", "->"):
            return self._field(index)
        qualifier, start = self.qualifier(index)
        if qualifier is None:
            return []
        needs = self._global(index) if not qualifier and word in global_words() else self._member(index, qualifier)
        if needs and ((not qualifier and self.is_local(index)) or self._may_be_dropped(start, index)):
            return []
        return needs

    def _member(self, index: int, qualifier: str) -> list[Need]:
        word = self._words[index]
        for namespace in [self._scope.resolved(qualifier)] if qualifier else self._scope.opened:
            accepted = surface.having("names", namespace, word)
            label = f"`{qualifier or namespace}::{word}`"
            if (namespace, word) == ("nvcuda::wmma", "fragment") and (shape := self._fragment(index)):
                accepted &= surface.having("fragments", "", shape)
                label = f"the WMMA fragment `{shape}`"
            if accepted != GRID:
                return [Need(label, accepted, word, namespace if qualifier else "")]
        return []

    def qualifier(self, index: int) -> tuple[str | None, int]:
        """The namespaces written before a name, and where they start. None if the qualifier is a template."""
        words, start = self._words, index
        while words[start - 1] == "::" and words[start - 2].isidentifier() and words[start - 2] not in _KEYWORDS:
            start -= 2
        if words[start - 1] == "::" and words[start - 2] in (">", ">>"):
            return None, start
        return "".join(words[start : max(start, index - 1)]), start

    def is_local(self, index: int) -> bool:
        word = self._words[index]
        return not word.startswith("__") and self._types.declaration_of(word, index + 1) is not None

    def _may_be_dropped(self, start: int, index: int) -> bool:
        """Whether a macro that is not in sight takes the name, and may paste it or leave it out."""
        words, depth = self._words, 0
        is_whole_argument = words[start - 1] in ("(", ",") and words[index + 1] in (",", ")")
        for at in range(start - 1, 0, -1):
            depth += (words[at] == ")") - (words[at] == "(")
            if depth < 0:
                if words[at - 1].isupper() and (is_whole_argument or _CONDITIONAL_MACRO.search(words[at - 1])):
                    return True
                depth, is_whole_argument = 0, False
            elif words[at] in (";", "{", "}"):
                break
        return False

    def _global(self, index: int) -> list[Need]:
        word, following = self._words[index : index + 2]
        if word.isalpha() and word.islower() and following != ("<" if word in ("texture", "surface") else "("):
            return []
        accepted, label = surface.having("names", "", word), f"`{word}`"
        arguments = self.arguments(index)
        if arguments is not None and word in surface.owners("overloads"):
            viable = surface.accepting(word, arguments)
            if viable and accepted & ~viable:
                accepted, label = accepted & viable, _call_label(word, arguments)
        if word in surface.entries("attributes") or word == "__launch_bounds__":
            return [Need(label, accepted & surface.having("attributes", "", word), checked="parsed")]
        needs = [Need(label, accepted, word, "", arguments)]
        if word in surface.entries("emitted"):
            needs.append(Need(label, surface.having("emitted", "", word), word, checked="emitted"))
        return [need for need in needs if need.accepted != GRID]

    def arguments(self, index: int) -> tuple[str, ...] | None:
        ranges = arguments_of(self._words, index + 1) if self._words[index + 1] == "(" else None
        # An argument in capitals may be a macro that stands for several.
        if ranges is None or any(self._words[start].isupper() and self._words[start + 1] == "(" for start, _ in ranges):
            return None
        return tuple(self._types.of_expression(*range_) for range_ in ranges)

    def _field(self, index: int) -> list[Need]:
        word = self._words[index]
        if word not in member_words(""):
            return []
        struct = self._types.of_postfix_ending_at(index - 1).removesuffix("*")
        accepted = surface.having("fields", struct, word)
        return [] if accepted == GRID else [Need(f"`{struct}::{word}`", accepted)]

    def _fragment(self, index: int) -> str | None:
        """`matrix_a 16x16x16 __half`. A shape that is not spelled in numbers is taken to be the commonest."""
        if self._words[index + 1] != "<":
            return None
        listed = " ".join(self._words[index + 2 : group_end(self._words, index + 1) - 1]).split(",")
        if len(listed) < 5:
            return None
        role, m, n, k, element = (part.rpartition("::")[2].strip() for part in listed[:5])
        element = named_type([element]) if named_type([element]) in HALVES else element.replace(" ", "")
        element = {"int8_t": "signedchar", "uint8_t": "unsignedchar"}.get(element, element)
        fragments = surface.entries("fragments")
        alike = (shape for shape in sorted(fragments) if shape.startswith(role) and shape.endswith(f" {element}"))
        exact = f"{role} {m}x{n}x{k} {element}"
        return exact if exact in fragments else None if f"{m}{n}{k}".isdigit() else next(alike, None)

    def of_operators(self) -> list[tuple[int, Need]]:
        """Arithmetic on two halves of one type, with the index of each operator."""
        words, found = self._words, []
        for index in range(1, len(words) - 2):
            if words[index - 1] not in _BEFORE_AN_EXPRESSION or not self._operator_is_near(index):
                continue
            left, end = self._types.operand(index)
            if left not in HALVES or words[end] not in _OPERATORS or self._types.operand(end + 1)[0] != left:
                continue
            name = f"operator{words[end]}"
            # Without its operators, a scalar bfloat16 converts to float, which serves for all but assignments.
            if left != "__nv_bfloat16" or words[end] in ("+=", "-=", "*=", "/="):
                accepted = surface.having("overloads", name, f"{left}, {left}")
                found.append((end, Need(f"`{words[end]}` on `{left}`", accepted, name, "", (left, left))))
        return found

    def _operator_is_near(self, index: int) -> bool:
        following = self._words[index + 1]
        return self._words[index] in ("(", "*") or following in _OPERATORS or following in ("[", "(", ".", "<")


_KEYWORDS = frozenset(
    {"return", "using", "typename", "const", "case", "else", "struct", "typedef", "static", "constexpr"}
)


def _call_label(name: str, arguments: tuple[str, ...]) -> str:
    telling = next((type_ for type_ in arguments if type_.rstrip("*") in HALVES), None)
    if not telling and name.startswith("atomic") and arguments[0] != ANY:
        telling = arguments[0]
    return f"`{name}` on `{telling.rstrip('*')}`" if telling else f"`{name}` with these arguments"
