"""Functions whose heads, or whole definitions, are written by macros."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from culint.cuda.truth import ALWAYS
from culint.parse.lexical import blank_all_but_code, occurrences, words_of
from culint.parse.outline import Function, Outline, end_of_brackets
from culint.parse.tokens import Rendering, spell
from culint.preprocess.dependence import through_macros
from culint.preprocess.unit import Unit
from culint.preprocess.variants import Variant

if TYPE_CHECKING:
    from culint.preprocess.project import Project
from culint.symbols.definition import Definition, expanded

_MACRO_USE = re.compile(r"\b[A-Z_][A-Z0-9_]{2,}(?=\s*\()")
_WRITES_FUNCTION = re.compile(r"\b(?:void|cudaError_t|bool|int|auto)\b[^;{}=]*+\{")
_MACRO_LEVELS = 2
_KERNEL_WORDS = frozenset(("__global__", "cudaLaunchKernelEx", "cudaLaunchKernel", "<<<"))


class MacroFunctions:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._made: dict[Unit, list[Definition]] = {}

    def own_head(self, unit: Unit, function: Function) -> Function:
        """Without the macros before it that write whole declarations, and so need no semicolon."""
        code, start = unit.outline.code, function.start
        for use in _MACRO_USE.finditer(code, start, function.name_start):
            is_defined = use[0] in self._project.presence.macros.definers
            if is_defined and not through_macros(unit, use.start(), use[0]).isdisjoint("{;"):
                start = min(end_of_brackets(code, code.index("(", use.end())), function.name_start)
        if start == function.start:
            return function
        own = function.specifiers[max(0, len(function.specifiers) - (function.name_start - start)) :]
        return structs.replace(function, start=start, specifiers=own)

    def with_expanded_head(self, unit: Unit, function: Function) -> Function:
        """`DEFINE_KERNEL(name, int n) { ... }`: the real name and signature are in the macro."""
        if not function.name.isupper() or function.name not in self._project.presence.macros.definers:
            return function
        for _, tokens in (expanded(unit, function.start, function.body_start, ALWAYS) or [])[:1]:
            for real in Outline(blank_all_but_code(spell(tokens)) + "{}").functions[-1:]:
                return _placed(real, function)
        return function

    def made_by_macros(self, unit: Unit) -> list[Definition]:
        """The kernels and launchers that macros write outside any function."""
        if unit not in self._made:
            uses = (at for name in self._makers if unit.mentions(name) for at in occurrences(name, unit.code))
            found = (_MACRO_USE.match(unit.code, at) for at in sorted(uses) if not self._is_in_function(unit, at))
            self._made[unit] = [made for use in found if use for made in self._made_by(unit, use)]
        return self._made[unit]

    def _is_in_function(self, unit: Unit, offset: int) -> bool:
        function = unit.outline.function_at(offset)
        return function is not None and offset >= self.own_head(unit, function).start

    @cached_property
    def _makers(self) -> set[str]:
        """The macros that may write a whole kernel or launcher, by name alone."""
        bodies = [
            (d.name, d.body) for unit in self._project.units for d in unit.summary.defines if d.body and "(" in d.body
        ]
        writers = [(name, body) for name, body in bodies if _WRITES_FUNCTION.search(body)]
        launching = {name for name, body in bodies if any(word in body for word in _KERNEL_WORDS)}
        found = {name for name, body in writers if name in launching or not launching.isdisjoint(words_of(body))}
        for _ in range(_MACRO_LEVELS if found else 0):
            pattern = re.compile("|".join(map(re.escape, found)))
            found |= {name for name, body in bodies if "{" not in body and pattern.search(body)}
        return found

    def _made_by(self, unit: Unit, use: re.Match[str]) -> list[Definition]:
        words = through_macros(unit, use.start(), use[0])
        if "{" not in words or words.isdisjoint(_KERNEL_WORDS):
            return []
        code = unit.outline.code
        end = end_of_brackets(code, code.index("(", use.end()))
        place = Function("", (), None, use.start(), use.start(), use.end(), end, "", None, "", use.end(), None)
        bodies: dict[tuple[str, str], tuple[Function, list[Variant]]] = {}
        for where, tokens in expanded(unit, use.start(), end, ALWAYS) or []:
            rendering = Rendering(tokens, 0)
            for function in Outline(blank_all_but_code(rendering.text)).functions:
                _, variants = bodies.setdefault((function.name, function.parameters), (function, []))
                variants.append((where, rendering.tokens_of(function.body_start, function.end)))
        return [Definition(unit, _placed(function, place), variants) for function, variants in bodies.values()]


def _placed(function: Function, place: Function) -> Function:
    offsets = {field: getattr(place, field) for field in ("start", "name_start", "parameters_end", "body_start", "end")}
    return structs.replace(function, scope=place.scope + function.scope, owner=function.owner or place.owner, **offsets)
