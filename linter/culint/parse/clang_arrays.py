"""The third depth of reading: libclang's word on whether an array's bound is constant, from one file alone."""

from functools import lru_cache
from typing import Any

from clang import cindex

_SOURCE, _PRELUDE = "/source.cpp", "/prelude.h"
_BASIC_TYPES = "typedef __SIZE_TYPE__ size_t; typedef __PTRDIFF_TYPE__ ptrdiff_t;" + "".join(
    f"typedef __INT{n}_TYPE__ int{n}_t; typedef __UINT{n}_TYPE__ uint{n}_t;" for n in (8, 16, 32, 64)
)
_ATTRIBUTES = ("__global__", "__device__", "__host__", "__shared__", "__constant__", "__launch_bounds__(...)")
_ARGUMENTS = (
    *("-xc++", "-std=c++20", "-nostdinc", "-ferror-limit=0", "-Wvla", "-fno-spell-checking", "-include", _PRELUDE),
    *(f"-D{attribute}=" for attribute in _ATTRIBUTES),
    "-D__forceinline__=inline",
)


def why_variable(text: str, offset: int) -> list[tuple[int, int, str]] | None:
    """The compiler's notes on the array that is named at an offset. None unless it surely has a variable length.

    With no headers there are errors, and after one a constant can look
    like a variable, so the verdict counts only if no error touches anything that the bound refers to.
    """
    unit = _parse(text)
    place = cindex.SourceLocation.from_offset(unit, unit.get_file(_SOURCE), offset)
    array = cindex.Cursor.from_location(unit, place)
    if array is None or array.type.kind != cindex.TypeKind.VARIABLEARRAY:
        return None
    errors = [each.location.offset for each in unit.diagnostics if each.severity >= cindex.Diagnostic.Error]
    if any(start <= error <= end for start, end in _extents_behind(array) for error in errors):
        return None
    notes = (
        note
        for warning in unit.diagnostics
        if "variable length" in warning.spelling and offset <= warning.location.offset < array.extent.end.offset
        for note in warning.children
        if note.location.file and note.location.file.name == _SOURCE
    )
    return list(dict.fromkeys((note.location.offset, note.location.offset + 1, note.spelling) for note in notes))[:3]


@lru_cache(maxsize=1)
def _parse(text: str) -> Any:
    # One byte a character keeps the offsets.
    source = text.encode("ascii", "replace")
    prelude = f"{_BASIC_TYPES} namespace std {{ {_BASIC_TYPES} }}"
    return cindex.Index.create().parse(_SOURCE, _ARGUMENTS, [(_SOURCE, source), (_PRELUDE, prelude)])


def _extents_behind(array: Any) -> set[tuple[int, int]]:
    """The array's bound, and every declaration of the file that it leads to."""
    extents = {(array.location.offset, array.extent.end.offset)}
    pending = [child for child in array.get_children() if child.location.offset > array.location.offset]
    while pending:
        cursor = pending.pop()
        pending += cursor.get_children()
        target = cursor.referenced
        if target is not None and target.location.file and target.location.file.name == _SOURCE:
            target = target.get_definition() or target
            extent = (target.extent.start.offset, target.extent.end.offset)
            if extent not in extents:
                extents.add(extent)
                pending.append(target)
    return extents
