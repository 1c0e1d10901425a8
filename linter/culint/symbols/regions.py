"""Text that holds declarations: a file, what a macro writes there, or the model of absent libraries."""

from bisect import bisect_left
from functools import cached_property
from operator import attrgetter

from culint.cuda.truth import ALWAYS, Layered
from culint.parse.expansion import ExpansionLimitError
from culint.parse.items import MAX_NAMESPACE_DEPTH, Item, Items, MacroKind, Namespace
from culint.parse.lexical import blank_all_but_code, words_of
from culint.parse.tokens import Rendering, Token, spell, tokenize_code
from culint.preprocess.dependence import through_macros
from culint.preprocess.unit import Unit
from culint.preprocess.variants import Variant, token_variants
from culint.source.reads import Excerpt, note, only_within
from culint.symbols.macro_names import macro_names_of

# Libraries define these away for compilers that predate C++11.
_KEYWORDS = frozenset(("constexpr", "noexcept", "nullptr", "static_assert", "override", "final"))
_START = attrgetter("start")


class Region:
    """This one has no macros or directives. `code` has its comments and literals blanked."""

    is_model = False

    def __init__(self, unit: Unit, around: Namespace = Namespace()) -> None:  # noqa: B008
        self.unit = unit
        self._around = around

    @property
    def code(self) -> str:
        return self.unit.code

    @property
    def declarations(self) -> str:
        """`code`, for a reader that stays within the symbols that it has, and out of functions' bodies."""
        return self.unit.symbols_code

    def code_for(self, item: Item) -> str:
        """`code`, for a reader that stays within one item."""
        self.note_read(item.start, item.end)
        return self.declarations

    def note_read(self, start: int, end: int, only_names: bool = False) -> None:
        """Say that a result depends on a range, bodies included."""
        note(Excerpt(self.unit.path, start, end, only_names))

    def note_expanded(self, item: Item, only_names: bool = False) -> None:
        """Say that a result depends on an item, and on the files that are included inside it."""
        self.note_read(item.start, item.end, only_names)
        for each in self.included_in(item):
            note(each.path)

    def included_in(self, item: Item) -> list[Unit]:
        """The files that are part of an item. Only a file's own region has `#include`s, or a file's offsets."""
        return []

    @property
    def items(self) -> list[Item]:
        note(self.unit.outline)
        return self.unnoted_items

    @cached_property
    def unnoted_items(self) -> list[Item]:
        """For a reader that picks among them by a name."""
        return self.items_in(0, len(self.declarations), self._around)

    @property
    def is_cut_into_items(self) -> bool:
        return "unnoted_items" in vars(self)

    def items_in(self, start: int, end: int, around: Namespace) -> list[Item]:
        items = Items(self.declarations, start, end, around, self)
        if items.is_too_deep:
            self.note_limit(f"namespaces are nested past the limit of {MAX_NAMESPACE_DEPTH} levels")
        return items.all

    def note_limit(self, cause: str) -> None:
        project = self.unit.project
        project.limits_hit.add(f"{project.relative(self.unit.path)}: {cause}")

    def variants(self, start: int, end: int, within: Layered = ALWAYS, is_body: bool = False) -> list[Variant] | None:
        """A range as tokens, with its `#if`s and macros applied. None if that is past a limit."""
        return [(ALWAYS, tokenize_code(self.unit.source.text, start, end))]

    def offset_in_file(self, offset: int) -> int:
        return offset

    def presence(self, offset: int) -> Layered:
        return ALWAYS

    def words(self, start: int, end: int) -> frozenset[str]:
        """All that a range may hold once its macros are expanded."""
        return words_of(self.code[start:end])

    def kind_of(self, word: str) -> MacroKind:
        return MacroKind.NONE

    def is_pragma(self, word: str) -> bool:
        return False

    def may_be_macro(self, word: str) -> bool:
        return looks_like_macro(word) or self.kind_of(word) is not MacroKind.NONE

    def expansion(self, start: int, end: int) -> str:
        variants = self.variants(start, end)
        return blank_all_but_code(max((spell(tokens) for _, tokens in variants or ()), key=len, default=""))


class ModelRegion(Region):
    is_model = True


class FileRegion(Region):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self._macros = macro_names_of(unit.project)

    def included_in(self, item: Item) -> list[Unit]:
        return self.unit.project.includes.in_range(self.unit, item.start, item.end)

    def variants(self, start: int, end: int, within: Layered = ALWAYS, is_body: bool = False) -> list[Variant] | None:
        options = self.unit.options
        kept = _KEYWORDS.union(options.check_macros, options.trap_macros)
        try:
            with only_within(self.unit.path, start, end):
                return token_variants(
                    self.unit, start, end, within, kept.__contains__, shares_copies=True, is_body=is_body
                )
        except ExpansionLimitError as error:
            self.note_limit(str(error))
            return None

    def presence(self, offset: int) -> Layered:
        return self.unit.project.presence.at(self.unit, offset)

    def words(self, start: int, end: int) -> frozenset[str]:
        self.note_read(start, end, only_names=True)
        # A macro that the range itself defines is not known at its start.
        defines = self.unit.summary.defines
        own = defines[bisect_left(defines, start, key=_START) : bisect_left(defines, end, key=_START)]
        text = " ".join([self.declarations[start:end], *(each.body or "" for each in own)])
        included = self.unit.project.includes.in_range(self.unit, start, end)
        return through_macros(self.unit, start, " ".join([text, *(each.code for each in included)]))

    def kind_of(self, word: str) -> MacroKind:
        return self._macros.kind_of(word)

    def is_pragma(self, word: str) -> bool:
        return self._macros.is_pragma(word)


class Expansion(Region):
    """Tokens that have been through the preprocessor, written out."""

    def __init__(self, unit: Unit, around: Namespace, where: Layered, tokens: list[Token]) -> None:
        super().__init__(unit, around)
        self.where = where
        self._rendering = Rendering(tokens, 0)
        self._code = blank_all_but_code(self._rendering.text)

    @property
    def code(self) -> str:
        return self._code

    declarations = code

    @property
    def items(self) -> list[Item]:
        return self.unnoted_items

    def note_read(self, start: int, end: int, only_names: bool = False) -> None:
        """An edit of what a macro was given counts as one of the file's declarations."""
        note(Excerpt(self.unit.path))

    def tokens(self, start: int, end: int) -> list[Token]:
        return self._rendering.tokens_of(start, end)

    def variants(self, start: int, end: int, within: Layered = ALWAYS, is_body: bool = False) -> list[Variant]:
        return [(self.where, self.tokens(start, end))]

    def offset_in_file(self, offset: int) -> int:
        return self._rendering.token_at(offset)[1]

    def presence(self, offset: int) -> Layered:
        return self.where


def looks_like_macro(word: str) -> bool:
    """It only helps to read past a macro that is defined nowhere in sight."""
    return len(word) > 2 and word.isupper()
