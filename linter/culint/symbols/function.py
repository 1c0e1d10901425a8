"""A function: where it runs, its signature and its code."""

from enum import Flag, auto
from functools import cached_property

from culint.cuda.configs import NVCC
from culint.cuda.truth import ALWAYS, Layered, possibly, surely
from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.parse.heads import ATTRIBUTES, parts_of
from culint.parse.items import MacroKind
from culint.parse.tokens import Token, closing, is_word
from culint.symbols.code import Code
from culint.symbols.declaration_tokens import without_unseen_macros
from culint.symbols.regions import looks_like_macro
from culint.symbols.symbol import Symbol, Written

# The calls in the body of an explicit instantiation, and of a constructor's member initialisers.
INSTANTIATE = "__culint_instantiate"
INITIALISE = "__culint_initialise"

_SPECIFIERS = frozenset(
    """static inline virtual explicit constexpr consteval friend extern __global__ __device__ __host__ __forceinline__
    __noinline__ __inline__ __inline __always_inline __forceinline __culint_outranks""".split()  # noqa: SIM905
)


class Space(Flag):
    """Where a function runs."""

    HOST = auto()
    DEVICE = auto()
    KERNEL = auto()
    UNSURE = auto()  # an unseen macro stands among its specifiers


class Function(Symbol):
    """A definition, or a prototype if it has no body."""

    def _end_of_head(self) -> int:
        return self.item.body_start if self.has_body else self.item.end

    @cached_property
    def space(self) -> Space:
        words = self.specifiers
        if "__global__" in words or "__launch_bounds__" in words:
            return Space.KERNEL
        if "__device__" in words:
            return Space.DEVICE | Space.HOST if "__host__" in words else Space.DEVICE
        parts = parts_of(self.region.declarations, self.head.start, self.head.qualifier_start)
        before = [part.text for part in parts if part.text.isidentifier() and part.text not in _SPECIFIERS]
        before = before if self.owner and self.name.lstrip("~") == self.owner.name else before[:-1]
        is_unsure = any(looks_like_macro(word) and self.region.kind_of(word) is MacroKind.NONE for word in before)
        return Space.HOST | Space.DEVICE | Space.UNSURE if is_unsure else Space.HOST

    @property
    def is_kernel(self) -> bool:
        return self.space is Space.KERNEL

    @property
    def is_specialisation(self) -> bool:
        templates = self.head.templates
        return bool(templates) and not self.region.declarations[slice(*templates[-1])].strip()

    @cached_property
    def is_virtual(self) -> bool:
        after = self.region.declarations[self.head.rest : self._end_of_head()].split()
        return "virtual" in self.specifiers or "override" in after or "final" in after

    @cached_property
    def never_returns(self) -> bool:
        words = self.region.words(self.item.start, self._end_of_head())
        return not words.isdisjoint(("noreturn", "__noreturn__", "_Noreturn"))

    @cached_property
    def parameters(self) -> tuple[s.Declaration, ...]:
        for written in self.variants[:1]:
            if written.head.parameters and written.code[slice(*written.head.parameters)].strip():
                listed = written.piece(written.head.parameters, parser.PARAMETERS).items
                return tuple(each for each in listed if isinstance(each, s.Declaration))
        return ()

    @cached_property
    def result(self) -> s.Node | None:
        """Its return type. None for a constructor, or if that cannot be read."""
        for written in self.variants[:1]:
            if tokens := _result_of(written):
                named = without_unseen_macros([*tokens, ("result", *tokens[-1][1:])])
                for declared in Code(self.unit, written.where, named, parser.PARAMETERS).items:
                    return declared.type if isinstance(declared, s.Declaration) else None
        return None

    @cached_property
    def returns_nothing(self) -> bool:
        words = self.type_words if self.type_words.isdisjoint(("enable_if", "enable_if_t")) else self.specifiers
        return "void" in words and "*" not in self.region.declarations[self.head.start : self.offset]

    def bodies(self, passes: Layered = ALWAYS) -> list[Code] | None:
        """The variants of its body that some passes compile. None if they are past a limit."""
        self.region.note_expanded(self.item)
        every = self._every_body
        if every is None:
            return self._bodies_within(passes & self.presence) if passes != ALWAYS else None
        return [code for code in every if possibly(code.where & passes & self.presence)]

    @cached_property
    def _every_body(self) -> list[Code] | None:
        is_for_nvcc = Space.HOST not in self.space
        return self._read_bodies(surely(NVCC) if is_for_nvcc else ALWAYS)

    def _bodies_within(self, passes: Layered) -> list[Code] | None:
        known = vars(self).setdefault("_narrower_bodies", {})
        if passes not in known:
            known[passes] = self._read_bodies(passes)
        found: list[Code] | None = known[passes]
        return found

    def _read_bodies(self, within: Layered) -> list[Code] | None:
        item = self.item
        variants = self.region.variants(item.body_start, item.body_end, within, is_body=True) if self.has_body else None
        if variants is None:
            return None
        first = self._member_initialisers()
        return [
            Code(self.unit, where, [*tokens[:1], *first, *tokens[1:]], parser.BODY, self.parameters)
            for where, tokens in variants
        ]

    def _member_initialisers(self) -> list[Token]:
        """A constructor's `: a(x), b{y}` as the statements `INITIALISE(a, {x}); INITIALISE(b, {y});`."""
        statements: list[Token] = []
        for written in (
            self.variants[:1] if ":" in self.region.declarations[self.head.rest : self.item.body_start] else ()
        ):
            colon = next(
                (p for p in parts_of(written.code, written.head.rest, len(written.code)) if p.text == ":"), None
            )
            tokens = written.tokens(colon.end, len(written.code)) if colon else []
            start = index = 0
            while index < len(tokens):
                if tokens[index][0] in ("(", "{"):
                    end, place = closing(tokens, index), tokens[index][1:]
                    statements += _put(place, INITIALISE, "(") + tokens[start:index] + _put(place, ",", "{")
                    statements += tokens[index + 1 : end] + _put(place, "}", ")", ";")
                    start, index = end + 2, end + 1
                index += 1
        return statements


class Instantiation(Function):
    """An explicit instantiation, as a function that hands the instance to unseen code. Its name is the template's."""

    @cached_property
    def space(self) -> Space:
        return Space.HOST

    @property
    def has_body(self) -> bool:
        return True

    def _end_of_head(self) -> int:
        return self.item.end

    def _read_bodies(self, within: Layered) -> list[Code]:
        bodies = []
        for written in self.variants[:1]:
            head = written.head
            end = head.parameters[0] - 1 if head.parameters else head.rest
            if named := written.tokens(head.qualifier_start, end):
                place = named[0][1:]
                tokens = _put(place, "{", INSTANTIATE, "<") + named + _put(place, ">", "(", ")", ";", "}")
                bodies.append(Code(self.unit, ALWAYS, tokens, parser.BODY))
        return bodies


def _put(place: tuple[int, tuple[str, int] | None], *texts: str) -> list[Token]:
    return [(text, *place) for text in texts]


def _result_of(written: Written) -> list[Token]:
    code, head = written.code, written.head
    for part in parts_of(code, head.rest, len(code)):
        if part.text == "->":
            return [token for token in written.tokens(part.end, len(code)) if token[0] not in ("override", "final")]
        if part.text in (":", "="):
            break
    tokens, kept, index = written.tokens(head.start, head.qualifier_start), list[Token](), 0
    while index < len(tokens):
        text = tokens[index][0]
        is_called = index + 1 < len(tokens) and tokens[index + 1][0] == "("
        if is_called and (text in ATTRIBUTES or (looks_like_macro(text) and not kept)):
            index = closing(tokens, index + 1)
        elif text not in _SPECIFIERS and (is_word(text) or text[0] != '"'):
            kept.append(tokens[index])
        index += 1
    return kept
