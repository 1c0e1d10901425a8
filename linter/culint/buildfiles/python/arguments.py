"""The arguments to try for a builder that no script calls: the keys of the tables in which it looks them up."""

import ast
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import structs

from culint.buildfiles.compilations import Compilation
from culint.buildfiles.python.values import Function, Parameter, present
from culint.buildfiles.tree import Tree

_TARGET = re.compile(r"(?:sm_?|compute_)\d{2,3}[af]?|\d{1,2}\.?\d[af]")
_MOST_SOURCES_OF_A_ROW = 8
_DEEPEST = 6


class Arguments(NamedTuple):
    values: Mapping[str, Any] = {}
    # The sources in the row of a table that they pick, and in the rows that differ from it in nothing else of note.
    sources: Sequence[str] = ()
    sources_alike: Sequence[str] = ()


def open_parameters(entry: Any, arguments: Arguments) -> dict[str, Parameter]:
    """Those that have neither a default nor a value yet."""
    if not isinstance(entry, Function):
        return {}
    declared = entry.node.args
    required = declared.args[: len(declared.args) - len(declared.defaults)]
    required += [each for each, default in zip(declared.kwonlyargs, declared.kw_defaults, strict=True) if not default]
    return {
        each.arg: Parameter(choices=dict.fromkeys(_literals(each.annotation, entry)))
        for each in required
        if each.arg not in arguments.values
    }


def _literals(annotation: ast.expr | None, function: Function) -> Sequence[Any]:
    if isinstance(annotation, ast.Name):
        named = function.closure[-1].get(annotation.id)
        return named if type(named) is tuple else ()
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value).endswith("Literal"):
        return [node.value for node in ast.walk(annotation.slice) if isinstance(node, ast.Constant)]
    return ()


def further_arguments(
    arguments: Arguments, parameters: Mapping[str, Parameter], *, lacks_sources: bool
) -> list[Arguments]:
    """With each value of one more parameter. One that picks neither targets nor sources is tried last, if at all."""
    fallback: list[Arguments] = []
    for name, parameter in parameters.items():
        rows = {value: list(_texts([value, row], _DEEPEST)) for value, row in parameter.choices.items()}
        alike: dict[object, list[tuple[Any, list[str]]]] = {}
        for value, texts in rows.items():
            sources = [text for text in texts if text.endswith(".cu")]
            is_row = 0 < len(sources) <= _MOST_SOURCES_OF_A_ROW and not arguments.sources
            key = frozenset(filter(_bears_on_flags, texts)) if is_row else (value,)
            alike.setdefault(key, []).append((value, sources if is_row else []))
        further = [
            Arguments(
                {**arguments.values, name: value},
                sources or arguments.sources,
                [source for _, more in others for source in more] or arguments.sources_alike,
            )
            for (value, sources), *others in alike.values()
        ]
        if any(text.endswith(".cu") or _names_target(text) for texts in rows.values() for text in texts):
            return further
        fallback = fallback or further
    return fallback if lacks_sources else []


def _texts(value: Any, depth: int) -> Iterator[str]:
    value = present(value)
    if isinstance(value, str):
        yield value
    elif depth:
        parts = getattr(value, "attributes", None) or value
        parts = [*parts, *parts.values()] if isinstance(parts, dict) else parts
        for part in parts if isinstance(parts, list | tuple | set) else ():
            yield from _texts(part, depth - 1)


def _names_target(text: str) -> bool:
    return "arch=" in text or bool(_TARGET.fullmatch(text))


def _bears_on_flags(text: str) -> bool:
    return (text[:1] == "-" and not text.startswith("-D")) or _names_target(text)


def for_rows_alike(found: Compilation, arguments: Arguments, tree: Tree) -> list[Compilation]:
    """The same call for the rows that were not followed, without the macros, which may be those of one row."""
    compiled = set(map(os.path.basename, found.sources))
    if not arguments.sources_alike or not compiled.issuperset(map(os.path.basename, arguments.sources)):
        return []
    sources = (tree.ending_in(path) or tree.ending_in(os.path.basename(path)) for path in arguments.sources_alike)
    return [found._replace(sources=tuple(filter(None, sources)), settings=structs.replace(found.settings, defines=()))]
