"""How well an argument fits a parameter."""

from enum import IntEnum
from typing import TYPE_CHECKING

from culint.cuda.builtin_types import promoted
from culint.cuda.layouts import toolkit_type
from culint.symbols import types as t
from culint.symbols.matching import Deduced, Verdict, matches, same

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

_NULL = t.Builtin("nullptr_t")


class Rank(IntEnum):
    """Better ones come first. Each step to a base class adds to a conversion's."""

    EXACT = 0
    MORE_CONST = 1
    PROMOTION = 2
    TO_BASE = 3
    TO_FURTHER_BASE = 4
    CONVERSION = 5
    USER_DEFINED = 6
    ELLIPSIS = 7
    NONE = 8


def deduce(semantics: "Semantics", pattern: t.Argument, actual: t.Argument, deduced: Deduced) -> Verdict:
    """Match a parameter's type with an argument's, as a call does."""
    actual = t.plain(actual) if type(pattern) is t.Reference else t.decayed(actual)
    pattern = t.decayed(pattern) if type(pattern) is t.Array else t.plain(pattern)
    while type(pattern) is t.Pointer and type(actual) is t.Pointer:
        has_const = type(pattern.target) is t.Const
        pattern, actual = t.plain(pattern.target), t.plain(actual.target) if has_const else actual.target
    if type(pattern) is not t.ClassType or type(actual) is not t.ClassType or pattern.symbol is actual.symbol:
        return matches(pattern, actual, deduced)
    verdicts = [matches(pattern, base, deduced) for base in semantics.classes.with_bases(actual)]
    return True in verdicts or (None if None in verdicts else False)


def rank_of(semantics: "Semantics", actual: t.Argument, wanted: t.Argument) -> Rank | None:
    """None if it cannot be told."""
    is_bound_in_place = type(wanted) is t.Reference and type(wanted.target) is not t.Const
    keeps_array = type(wanted) is t.Reference and type(t.plain(wanted)) is t.Array
    actual, wanted = (t.plain(each) if keeps_array else t.decayed(each) for each in (actual, wanted))
    if wanted is t.INVALID:
        return Rank.NONE
    if type(actual) is t.Pointer and type(wanted) is t.Pointer:
        return _of_pointers(semantics, actual.target, wanted.target)
    verdict = same(actual, wanted)
    if verdict is not False:
        return Rank.EXACT if verdict else None
    if (to_base := _to_base(semantics, actual, wanted)) is not Rank.NONE:
        return to_base
    if _is_number(actual) and type(wanted) is t.Builtin and not is_bound_in_place:
        name = actual.name if type(actual) is t.Builtin else "int"
        is_promoted = wanted.name == ("double" if name == "float" else promoted(name))
        return Rank.PROMOTION if is_promoted else Rank.CONVERSION
    if (actual == _NULL and type(wanted) is t.Pointer) or (type(actual) is t.Pointer and wanted == t.BOOL):
        return Rank.CONVERSION
    if is_bound_in_place:
        return Rank.NONE
    return _user_defined(semantics, actual, wanted)


def _is_number(type_: t.Argument) -> bool:
    return (type(type_) is t.Builtin and type_ != _NULL) or (type(type_) is t.EnumType and not type_.symbol.is_scoped)


def _of_pointers(semantics: "Semantics", actual: t.Argument, wanted: t.Argument) -> Rank | None:
    had_const, has_const = type(actual) is t.Const, type(wanted) is t.Const
    actual, wanted = t.plain(actual), t.plain(wanted)
    if had_const and not has_const and type(wanted) is not t.Unresolved:
        return Rank.NONE
    verdict = same(actual, wanted)
    if verdict is not False:
        return verdict and (Rank.EXACT if had_const == has_const else Rank.MORE_CONST)
    return Rank.CONVERSION if wanted == t.VOID else _to_base(semantics, actual, wanted)


def _to_base(semantics: "Semantics", actual: t.Argument, wanted: t.Argument) -> Rank | None:
    if type(actual) is not t.ClassType or type(wanted) is not t.ClassType:
        return Rank.NONE
    verdicts = [same(base, wanted) for base in semantics.classes.with_bases(actual)]
    if True in verdicts:
        return Rank.TO_BASE if verdicts.index(True) == 1 else Rank.TO_FURTHER_BASE
    return None if None in verdicts else Rank.NONE


def _user_defined(semantics: "Semantics", actual: t.Argument, wanted: t.Argument) -> Rank | None:
    """Whether a constructor or a conversion function may serve. Which of them does is not worked out."""
    for one, other in ((actual, wanted), (wanted, actual)):
        if type(one) is t.External and toolkit_type(one.name) and type(other) in (t.Pointer, t.EnumType):
            return Rank.NONE
        if type(one) in (t.External, t.LocalType) or (type(one) is t.ClassType and one.symbol.is_model):
            return Rank.USER_DEFINED if _is_number(other) or type(other) is t.External else None
    if type(wanted) is t.ClassType and semantics.classes.constructors(wanted):
        return Rank.USER_DEFINED
    records = (
        each
        for base in semantics.classes.with_bases(actual)
        if type(base) is t.ClassType
        for each in semantics.classes.definitions(base)
    )
    may_convert = any("operator" in each.record.words for each in records)
    if may_convert:
        return Rank.USER_DEFINED
    return Rank.CONVERSION if type(wanted) is t.Pointer and actual == t.INT else Rank.NONE  # a literal 0
