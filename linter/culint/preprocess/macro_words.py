"""The words that a piece of code may hold once its macros are expanded, found without expanding them."""

from culint.parse.expansion import Macro
from culint.parse.lexical import words_of
from culint.preprocess.unit import Unit


def through_macros(unit: Unit, offset: int, text: str) -> frozenset[str]:
    """The words of a text, and the tokens of every macro that it may lead to."""
    macros = unit.project.presence.macros
    words = set(words_of(text))
    pending = list(words & macros.names)
    while pending:
        for meaning in macros.lookup(unit, pending.pop(), offset):
            if isinstance(meaning, Macro):
                new = meaning.spellings - words
                words |= new
                pending += new & macros.names
    return frozenset(words)
