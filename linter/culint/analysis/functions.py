"""The project's functions: what kind each is, and which of them a name means."""

import re
from enum import Flag, auto
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from culint.analysis.bodies import Code, is_known_by_name
from culint.analysis.includes import nearness
from culint.analysis.truth import ALWAYS, Layered, possibly
from culint.analysis.unit import Unit
from culint.analysis.variants import Variant, token_variants
from culint.parse import syntax as s
from culint.parse.expansion import ExpansionLimitError, Macro
from culint.parse.lexical import WORD, blank_all_but_code, occurrences, words_of
from culint.parse.lowering import parse_parameters
from culint.parse.outline import Function, Outline, end_of_brackets
from culint.parse.plain_cxx import as_assignments, as_plain_cxx
from culint.parse.tokens import Rendering, spell, tokenize_directive
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.analysis.project import Project

_MACRO_USE = re.compile(r"\b[A-Z_][A-Z0-9_]{2,}(?=\s*\()")
FUNCTOR_METHODS = ("operator()", "invoke")
_WRITES_FUNCTION = re.compile(r"\b(?:void|cudaError_t|bool|int|auto)\b[^;{}=]*+\{")
_MACRO_LEVELS = 2
# A name in more files than this is not linked to one definition.
_MOST_HOLDERS = 300
_KERNEL_WORDS = frozenset(("__global__", "cudaLaunchKernelEx", "cudaLaunchKernel", "<<<"))


class Space(Flag):
    """Where a function runs."""

    HOST = auto()
    DEVICE = auto()
    KERNEL = auto()
    UNSURE = auto()  # an unseen macro stands among its specifiers


class Definition:
    """A function with a body. One that a macro writes has that macro's use as its range, and brings its own tokens."""

    def __init__(self, unit: Unit, function: Function, made: list[Variant] | None = None) -> None:
        self.unit = unit
        self.function = function
        self.name = function.name
        self._made = made
        self._code: dict[Layered, list[Code] | None] = {}

    def __repr__(self) -> str:
        return f"{self.name}@{self.unit}:{self.unit.source.line_of(self.function.name_start)}"

    @property
    def span(self) -> Span:
        start = self.function.name_start
        word = WORD.match(self.unit.source.text, start)
        return self.unit.span(start, word.end() if word else start + 1)

    @cached_property
    def presence(self) -> Layered:
        return self.unit.project.presence.at(self.unit, self.function.name_start)

    @cached_property
    def specifiers(self) -> frozenset[str]:
        """The words before its name, and all that the macros among them may expand to."""
        return functions_of(self.unit.project).through_macros(
            self.unit, self.function.name_start, self.function.specifiers
        )

    @cached_property
    def space(self) -> Space:
        words = self.specifiers
        if "__global__" in words:
            return Space.KERNEL
        if "__device__" in words:
            return Space.DEVICE | Space.HOST if "__host__" in words else Space.DEVICE
        macros = self.unit.project.presence.macros
        unseen = any(word.isupper() and len(word) > 3 and word not in macros.names for word in words)
        return Space.HOST | Space.DEVICE | Space.UNSURE if unseen else Space.HOST

    @property
    def is_kernel(self) -> bool:
        return self.space is Space.KERNEL

    @property
    def is_functor_entry(self) -> bool:
        """Whether it is the method through which a generic kernel runs a class."""
        owner = self.function.owner
        is_plain_policy = owner is not None and owner.template_parameters is None and owner.owner is None
        is_named = self.name in FUNCTOR_METHODS or (is_plain_policy and self.name in ("run", "Run", "call", "apply"))
        return is_named and self.space is Space.DEVICE and self.class_name is not None

    @property
    def is_of_specialisation(self) -> bool:
        owner = self.function.owner
        return owner is not None and owner.after_name.lstrip().startswith("<")

    @property
    def class_name(self) -> str | None:
        """The class of a method, whether it is defined inside the class or outside."""
        function = self.function
        if function.owner:
            return function.owner.name
        return function.scope[-1] if function.specifiers.rstrip().endswith("::") and function.scope else None

    @property
    def is_made(self) -> bool:
        """Whether a macro writes it, so that its `text` has no macros left."""
        return self._made is not None

    @property
    def is_file_local(self) -> bool:
        return self.function.owner is None and "static" in self.specifiers

    @cached_property
    def text(self) -> str:
        """Its body, without comments and literals."""
        if self._made:
            return " ".join(spell(tokens) for _, tokens in self._made)
        return self.unit.outline.code[self.function.parameters_end : self.function.end]

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.text)

    @cached_property
    def parameters(self) -> s.Parameters:
        return self._parsed_list(self.function.parameters, of_template=False)

    @cached_property
    def template_parameters(self) -> s.Parameters:
        return self._parsed_list(self.function.template_parameters or "", of_template=True)

    def _parsed_list(self, text: str, of_template: bool) -> s.Parameters:
        if not text.strip():
            return ()
        plain, _ = as_plain_cxx([(word, 0, None) for word in _without_attribute_macros(text)])
        return parse_parameters(spell(plain), of_template)

    def code(self, within: Layered = ALWAYS) -> list[Code] | None:
        """Its body in these configurations. None if that is past a limit."""
        if within not in self._code:
            variants = self.variants(within)
            self._code[within] = None if variants is None else [Code(self.unit, *variant) for variant in variants]
        return self._code[within]

    def member_initialisers(self) -> list[Code]:
        """A constructor's `: a(x), b{y}` as the statements `a = (x); b = {y};`."""
        function = self.function
        if self.name != self.class_name or ":" not in self.text[: function.body_start - function.parameters_end]:
            return []
        start = self.unit.outline.code.index(":", function.parameters_end) + 1
        variants = expanded(self.unit, start, function.body_start, ALWAYS) or []
        return [Code(self.unit, where, as_assignments(tokens)) for where, tokens in variants[:1]]

    def variants(self, within: Layered) -> list[Variant] | None:
        return self._made or expanded(self.unit, self.function.body_start, self.function.end, within)


def _without_attribute_macros(parameters: str) -> list[str]:
    text = re.sub(r"\b[A-Z_]*(?:RESTRICT|GRID_CONST|PARAM_MODIFIER|UNUSED)[A-Z_]*\b", " ", parameters)
    return [token[0] for token in tokenize_directive(text)]


def expanded(unit: Unit, start: int, end: int, within: Layered) -> list[Variant] | None:
    """A range with its `#if`s and macros applied. None, and a notice, if that is past a limit."""
    try:
        return token_variants(unit, start, end, within, lambda name: is_known_by_name(unit.options, name))
    except ExpansionLimitError as error:
        unit.project.limits_hit.add(f"{unit.project.relative(unit.path)}: {error}")
        return None


class Functions:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._of_function: dict[Function, Definition] = {}
        self._macro_heads: dict[Unit, bool] = {}
        self._made: dict[Unit, list[Definition]] = {}
        self._named: dict[tuple[Unit, str], list[Definition]] = {}
        self._visible: dict[tuple[Unit, str], list[Definition]] = {}
        self._macro_words: dict[Macro, frozenset[str]] = {}

    def of(self, unit: Unit, function: Function) -> Definition:
        if function not in self._of_function:
            self._of_function[function] = Definition(
                unit, self._with_expanded_head(unit, self._own_head(unit, function))
            )
        return self._of_function[function]

    def in_file(self, unit: Unit) -> list[Definition]:
        return [*(self.of(unit, function) for function in unit.outline.functions), *self.made_by_macros(unit)]

    def at(self, unit: Unit, offset: int) -> list[Definition]:
        """The function around an offset, or those that the macro used there writes."""
        if written := self._written_at(unit, offset):
            return [written]
        return [made for made in self.made_by_macros(unit) if made.function.start <= offset < made.function.end]

    def _written_at(self, unit: Unit, offset: int) -> Definition | None:
        function = unit.outline.function_at(offset)
        definition = function and self.of(unit, function)
        return definition if definition and offset >= definition.function.start else None

    def named_in(self, unit: Unit, name: str) -> list[Definition]:
        if (unit, name) not in self._named:
            outline = unit.outline
            around = (
                (outline.function_at(at) for at in occurrences(name, unit.code)) if self._has_macro_heads(unit) else ()
            )
            written = [*outline.by_name.get(name, ()), *(each for each in around if each and each.name.isupper())]
            found = [*(self.of(unit, function) for function in dict.fromkeys(written)), *self.made_by_macros(unit)]
            self._named[unit, name] = [each for each in found if each.name == name and possibly(each.presence)]
        return self._named[unit, name]

    def _has_macro_heads(self, unit: Unit) -> bool:
        if unit not in self._macro_heads:
            self._macro_heads[unit] = any(
                name.isupper() and not name.startswith("TEST") for name in unit.outline.by_name
            )
        return self._macro_heads[unit]

    def visible(self, unit: Unit, name: str) -> list[Definition]:
        """The functions that a name may mean in a file: those that it includes, else the nearest that it can link to."""
        if (unit, name) not in self._visible:
            closure = self._project.includes.closure(unit)
            found = self.included(unit, name)
            if all(each.class_name for each in found):
                holders = self._project.mentioning(name)
                found += self._elsewhere(unit, name, [other for other in holders if not closure >> other.index & 1])
            self._visible[unit, name] = found
        return self._visible[unit, name]

    def included(self, unit: Unit, name: str) -> list[Definition]:
        word = name if name.isidentifier() else "operator"
        holders = self._project.mentioning_among(word, self._project.includes.closure(unit))
        return [each for other in holders or [unit] for each in self._defined_in(other, name)]

    def _defined_in(self, unit: Unit, name: str) -> list[Definition]:
        if (unit, name) not in self._named and unit.mentions(name) and not _may_define(unit, name):
            self._named[unit, name] = []
        return self.named_in(unit, name)

    def _elsewhere(self, unit: Unit, name: str, holders: list[Unit]) -> list[Definition]:
        includes = self._project.includes
        ancestors = includes.ancestors(unit)
        by_nearness: dict[int, list[Unit]] = {}
        for other in holders if len(holders) <= _MOST_HOLDERS else ():
            if not other.is_header or (unit.is_header and includes.ancestors(other) & ancestors):
                by_nearness.setdefault(nearness(unit, other), []).append(other)
        for _, others in sorted(by_nearness.items(), reverse=True):
            found = [each for other in others for each in self._defined_in(other, name)]
            linked = [each for each in found if not each.is_file_local or includes.ancestors(each.unit) & ancestors]
            if linked:
                return linked
        return []

    def through_macros(self, unit: Unit, offset: int, text: str) -> frozenset[str]:
        """The words of a text, and of every macro that it may lead to."""
        macros = self._project.presence.macros
        words = set(words_of(text))
        pending = list(words & macros.names)
        while pending:
            for meaning in macros.lookup(unit, pending.pop(), offset):
                if isinstance(meaning, Macro):
                    if meaning not in self._macro_words:
                        self._macro_words[meaning] = frozenset(token[0] for token in meaning.tokens)
                    new = self._macro_words[meaning] - words
                    words |= new
                    pending += new & macros.names
        return frozenset(words)

    def _own_head(self, unit: Unit, function: Function) -> Function:
        """Without the macros before it that write whole declarations, and so need no semicolon."""
        code, start = unit.outline.code, function.start
        for use in _MACRO_USE.finditer(code, start, function.name_start):
            is_defined = use[0] in self._project.presence.macros.definers
            if is_defined and not self.through_macros(unit, use.start(), use[0]).isdisjoint("{;"):
                start = min(end_of_brackets(code, code.index("(", use.end())), function.name_start)
        if start == function.start:
            return function
        own = function.specifiers[max(0, len(function.specifiers) - (function.name_start - start)) :]
        return structs.replace(function, start=start, specifiers=own)

    def _with_expanded_head(self, unit: Unit, function: Function) -> Function:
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
            found = (_MACRO_USE.match(unit.code, at) for at in sorted(uses) if not self._written_at(unit, at))
            self._made[unit] = [made for use in found if use for made in self._made_by(unit, use)]
        return self._made[unit]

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
        words = self.through_macros(unit, use.start(), use[0])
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


def _may_define(unit: Unit, name: str) -> bool:
    """A look at the raw text that spares outlining the many files that only call a function."""
    text = unit.source.text
    for at in occurrences(name, text):
        before = text[max(0, at - 200) : at].rstrip()
        if not before.endswith((";", "{", "=", ".", "->", ",", "!", "&&", "||", "return", "?")):
            return True
    return False


def functions_of(project: "Project") -> Functions:
    return project.shared(Functions)
