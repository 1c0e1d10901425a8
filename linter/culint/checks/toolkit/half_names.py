"""The words through which code can come by a half or a bfloat16: their spellings, aliases, classes and functions."""

import re
from collections.abc import Iterator
from functools import cache

from culint.cuda import overloads, surface
from culint.cuda.configs import Configs
from culint.cuda.layouts import spellings_of
from culint.cuda.prototypes import HALVES, prototypes
from culint.preprocess.project import Project
from culint.source.reads import remembered
from culint.symbols.function import Function
from culint.symbols.index import index_of
from culint.symbols.macro_names import macro_names_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Class, Variable

MAX_NAMES = 400

_POINTER = re.compile(r"\w++(?:\s++const)?\s*+[*>]")


def complete_in(half: str) -> Configs:
    """The configurations that have all of a type's operators and conversions."""
    return overloads.of_operator("+=", (half, half)).accepted


def incomplete_halves(compiled: Configs) -> frozenset[str]:
    return frozenset(half for half in HALVES if compiled & ~complete_in(half))


def converts_in_part(half: str) -> bool:
    """A half has its constructors on every target."""
    return half.startswith("__nv_bfloat16")


def relatives_of(half: str) -> frozenset[str]:
    return frozenset(each for each in HALVES if each.removesuffix("2") == half.removesuffix("2"))


@cache
def _making(half: str) -> list[str]:
    """The toolkit's functions that make one from other types."""
    functions = (
        name
        for name in sorted(surface.owners("prototypes"))
        if name.isidentifier() and ("half" in name or "bfloat" in name)
    )
    return [name for name in functions if {each.result for each, _ in prototypes(name)} == {half}]


class HalfNames:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._references, self._macros, self._index = references_of(project), macro_names_of(project), index_of(project)

    @remembered
    def leading_to(self, half: str, files: int) -> frozenset[str]:
        """Only types lead further. The name of a variable or a function is often that of many others."""
        types, values = spellings_of(half), set(_making(half))
        for name in types:
            for each, is_type in self._declared_with(name, files, converts_in_part(half)):
                if not is_type:
                    values.add(each)
                elif each not in types and len(types) < MAX_NAMES:
                    types.append(each)
        if len(types) >= MAX_NAMES:
            self._project.limits_hit.add(f"more aliases and classes lead to `{half}` than the limit of {MAX_NAMES}")
        holding = [macro for name in (*types, *sorted(values)) for macro, _ in self._macros.holding(name)]
        return frozenset((*types, *values, *self._macros.with_users(holding)))

    def _declared_with(self, word: str, files: int, converts: bool) -> Iterator[tuple[str, bool]]:
        """Names, and whether each is a type's."""
        for user, _, position in self._references.of_word(word, files):
            if not isinstance(user, Function):
                if user.is_in_template_library and (user.owner or type(user) is Class):
                    continue  # Its classes wrap a half, and guard what they do with it.
                outermost = [user, *(user.owner.enclosing() if user.owner else ())][-1]
                # `typedef struct { ... } name;` declares more than one.
                declared = self._index.symbols_of(outermost.region, outermost.item, None) if user.owner else [user]
                yield from ((each.name, not isinstance(each, Variable)) for each in declared if each.name)
            elif position is not None and user.name.isidentifier():
                # An argument is converted to a parameter that is no pointer.
                is_by_value = position < user.head.rest and not _POINTER.match(user.region.declarations, position)
                yield from [(user.name, False)] * (position < user.offset or (converts and is_by_value))
