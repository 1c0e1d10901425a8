"""The tokens of a declaration, made ready for the parser."""

from collections.abc import Iterator

from culint.parse.heads import ATTRIBUTES
from culint.parse.tokens import Token, closing, is_word
from culint.symbols.regions import looks_like_macro

_NO_TYPE = frozenset(("const", "volatile", "typename", "struct", "class", "static", "inline", "constexpr", "extern"))


def without_unseen_macros(tokens: list[Token]) -> list[Token]:
    """A declaration without the macros that stand for attributes: a type and a name are all that it can have."""
    if not any(looks_like_macro(token[0]) for token in tokens):
        return tokens
    telling = [index for index, token in enumerate(tokens) if token[0] not in _NO_TYPE]
    texts = ["", *(tokens[index][0] for index in telling), "", ""]
    dropped = {
        index
        for index, before, text, after, last in zip(telling, texts, texts[1:], texts[2:], texts[3:], strict=False)
        if looks_like_macro(text)
        and is_word(after)
        and after not in ATTRIBUTES
        and (before in ("*", "&", ">") or is_word(last) or last in ("*", "&", "::", "<") or _is_type_word(before))
    }
    return [token for index, token in enumerate(tokens) if index not in dropped]


def _is_type_word(text: str) -> bool:
    return is_word(text) and not text.startswith("__") and text != "typedef" and not looks_like_macro(text)


def enum_entries(tokens: list[Token]) -> Iterator[list[Token]]:
    start = index = 0
    while index <= len(tokens):
        text = tokens[index][0] if index < len(tokens) else ","
        if text in ("(", "{"):
            index = closing(tokens, index)
        elif text == "," and (index == len(tokens) or not _is_in_angles(tokens[start:index])):
            yield from [tokens[start:index]] * (index > start)
            start = index + 1
        index += 1


def _is_in_angles(entry: list[Token]) -> bool:
    texts = [token[0] for token in entry]
    return texts.count("<") > texts.count(">") + 2 * texts.count(">>") and "?" not in texts
