"""A function with a body: where it runs, its parameters and its code."""

import re
from enum import Flag, auto
from functools import cached_property, lru_cache

from culint.cuda.truth import ALWAYS, Layered
from culint.parse import syntax as s
from culint.parse.expansion import ExpansionLimitError
from culint.parse.lexical import WORD, words_of
from culint.parse.lowering import parse_parameters
from culint.parse.outline import Function
from culint.parse.plain_cxx import as_assignments, as_plain_cxx
from culint.parse.tokens import spell, tokenize_directive
from culint.preprocess.dependence import through_macros
from culint.preprocess.unit import Unit
from culint.preprocess.variants import Variant, token_variants
from culint.source.spans import Span
from culint.symbols.bodies import Code, is_known_by_name

FUNCTOR_METHODS = ("operator()", "invoke")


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
        return through_macros(self.unit, self.function.name_start, self.function.specifiers)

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
        return _parsed_list(self.function.parameters, of_template=False)

    @cached_property
    def template_parameters(self) -> s.Parameters:
        return _parsed_list(self.function.template_parameters or "", of_template=True)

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


@lru_cache(maxsize=4096)
def _parsed_list(text: str, of_template: bool) -> s.Parameters:
    if not text.strip():
        return ()
    plain, _ = as_plain_cxx([(word, 0, None) for word in _without_attribute_macros(text)])
    return parse_parameters(spell(plain), of_template)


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
