"""The size and alignment of the toolkit's value types: vectors, halves, FP8 and so on. They hold in every release."""

import os
from functools import cache
from typing import NamedTuple

import msgspec

from culint.cuda.toolkits import DATA_FOLDER


class Layout(NamedTuple):
    size: int
    alignment: int


class _Table(msgspec.Struct):
    types: dict[str, Layout]
    aliases: dict[str, str]


@cache
def _table() -> _Table:
    with open(os.path.join(DATA_FOLDER, "layouts.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=_Table)


def toolkit_type(name: str) -> str | None:
    """The one name of a type of the toolkit: `__half` for `half`. None for any other name."""
    table = _table()
    return table.aliases.get(name) or (name if name in table.types else None)


def spellings_of(name: str) -> list[str]:
    return [name, *(alias for alias, meaning in _table().aliases.items() if meaning == name)]


def layout_of(name: str) -> Layout | None:
    return _table().types.get(toolkit_type(name) or "")
