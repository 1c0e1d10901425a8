"""The values of a Rust build script, and their methods."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from tree_sitter import Node

from culint.buildfiles.spellings import OTHER_BACK_END
from culint.buildfiles.text import joined, split, traced
from culint.buildfiles.unknowns import MARK, check_count
from culint.source.spans import Span

# The `Err` or `None` of a variable that is not set.
NOT_SET = object()
_TRANSPARENT = frozenset(
    "to_string to_owned into as_str as_ref clone iter into_iter collect unwrap expect ok to_vec copied cloned "  # noqa: SIM905
    "display to_str trim parse as_slice to_path_buf".split()
)


class Doubtful(str):
    """A file's name that may not be in its list."""


class Closure(Struct):
    node: Node
    text: str
    scope: dict[str, Any]


class Builder(Struct):
    """An object of a crate, with the calls made on it, each with whether it is certain."""

    kind: str
    site: Span | None
    # The arms of undecided conditions in which it was made. They cast no doubt on its own calls.
    made_in: tuple[int, ...]
    calls: list[tuple[str, list[Any], bool]] = []
    # The number in CUDA_COMPUTE_CAP, if that is set.
    capability: int | None = None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else traced(str(value), value) if isinstance(value, int) else MARK


def call_method(
    owner: Any, name: str, arguments: list[Any], doubts: tuple[int, ...], apply: Callable[[Any, list[Any]], Any]
) -> Any:
    first = arguments[0] if arguments else None
    if isinstance(owner, Builder):
        owner.calls.append(
            (
                name,
                [list(each) if isinstance(each, list) else each for each in arguments],
                owner.made_in[: len(doubts)] == doubts,
            )
        )
        return owner.capability if name == "get_compute_cap" else None if name.startswith("get_") else owner
    if owner is None or name in _TRANSPARENT:
        return (
            traced(int(owner), owner) if name == "parse" and isinstance(owner, str) and owner[:9].isdecimal() else owner
        )
    if name in ("unwrap_or", "unwrap_or_else", "unwrap_or_default", "is_ok", "is_some", "is_err", "is_none"):
        if name.startswith("is_"):
            return (owner is NOT_SET) == (name in ("is_err", "is_none"))
        return owner if owner is not NOT_SET else apply(first, [None]) if name.endswith("else") else first or ""
    if isinstance(owner, list) and name in ("push", "extend", "extend_from_slice"):
        added = first if name != "push" and isinstance(first, list) else [first]
        check_count(len(owner) + len(added))
        owner += map(_in_doubt, added) if doubts else added
    elif name in ("map", "and_then", "for_each"):
        results = [
            apply(first, [item]) for item in (owner if isinstance(owner, list) else [owner]) if item is not NOT_SET
        ]
        return results if isinstance(owner, list) else results[0] if results else owner
    elif name == "join" and isinstance(first, str):
        return joined(map(as_text, owner), first) if isinstance(owner, list) else joined([as_text(owner), "/", first])
    elif isinstance(owner, str) and MARK not in owner and all(isinstance(each, str) and each for each in arguments):
        if name in ("split", "split_whitespace"):
            return split(owner, first)
        return (
            traced(owner.replace(*arguments), owner)
            if name == "replace" and len(arguments) == 2 and len(owner) < 999
            else None
        )
    return None


def _in_doubt(item: Any) -> Any:
    """A flag that names no target is taken as passed."""
    if as_text(item).endswith(".cu"):
        return Doubtful(item)
    return item if re.fullmatch(r"-(?!.*(arch|code)).*", as_text(item)) else None


def configured(condition: str) -> bool | None:
    """On Linux, with the features for CUDA on and those for other back ends off."""
    groups: list[tuple[str, list[bool | None]]] = [("all", [])]
    for opener, closer, atom in re.findall(r"(\w*)\(|(\))|(\w[^(),]*)", condition.removeprefix("#[")):
        if atom:
            is_off = OTHER_BACK_END.search(atom) or re.search("windows|macos|msvc", atom)
            groups[-1][1].append(False if is_off else True if re.search("(?i)cuda|gpu|linux|unix", atom) else None)
        elif not closer:
            groups.append((opener, []))
        elif len(groups) > 1:
            kind, parts = groups.pop()
            decisive = kind == "any"
            holds = decisive if decisive in parts else None if None in parts else not decisive
            groups[-1][1].append(not holds if kind == "not" and holds is not None else holds)
    return next(iter(groups[0][1]), None)
