"""Which files may hold device code, and what that code may lead to, by names alone."""

from collections.abc import Iterable

from culint.cuda import idioms
from culint.preprocess.dependence import arms_testing_target, dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.reads import note, remembered
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Class, Symbol

_SPECIFIERS = frozenset(("__device__", "__global__", "__launch_bounds__"))
# Parts of the names of macros that libraries, which may be out of sight, have for these.
_PARTS_OF_MACROS = ("DEVICE", "_INLINE_FUNC", "_LAMBDA ")
_UNNAMED = ""


def may_run_on_device(function: Function) -> bool:
    return function.space is not Space.HOST or "constexpr" in function.specifiers


def is_called_by_name(function: Function) -> bool:
    """Operators, constructors, destructors and the ends of a range run where their names do not stand."""
    classes = (*function.head.qualifier[-1:], function.owner and function.owner.name)
    return function.name.isidentifier() and function.name not in ("begin", "end", *classes)


def may_be_called_generically(method: Function) -> bool:
    """Whether device code that does not name its class may call it, as a kernel calls the functor that it is given."""
    references, lookup = references_of(method.unit.project), lookup_of(method.unit.project)
    record = lookup.class_of(method)
    if not is_called_by_name(method) or method.name in idioms.RUN_BY_CUTLASS or not record:
        return True
    if references.leading_to(record) is None:
        return True
    naming = (each.user for each in references.of_word(method.name, lookup.compiled_with(method.unit)))
    templates = {each for each in naming if isinstance(each, Function) and each.is_template and may_run_on_device(each)}
    return not templates <= {method, *references.users(method)}


class DeviceCode:
    def __init__(self, project: Project) -> None:
        self._index = index_of(project)
        self._markers = dependence_of(project).with_users(_SPECIFIERS)
        for word in self._markers:
            note(f" {word} ")  # once for all the files that they are looked for in

    @remembered
    def may_be_in(self, unit: Unit) -> bool:
        if unit.suffix == ".cuh" or unit.may_hold_kernel or arms_testing_target(unit):
            return True
        return any(map(unit.has_in_words, _PARTS_OF_MACROS)) or not self._markers.isdisjoint(unit.summary.words.split())

    @remembered
    def _by_name(self, unit: Unit) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for each in self._index.in_file(unit) if self.may_be_in(unit) else ():
            if isinstance(each, Function):
                if may_run_on_device(each):
                    found.setdefault(each.name if is_called_by_name(each) else _UNNAMED, []).append(each)
            elif type(each) is not Class:
                found.setdefault(each.name, []).append(each)
        return found

    def names_reached(self, starts: Iterable[Unit], others: Iterable[Unit]) -> set[str]:
        """The words of some files, and those of all the device code in others that they lead to."""
        declared: dict[str, list[Symbol]] = {}
        for unit in others:
            for name, symbols in self._by_name(unit).items():
                declared.setdefault(name, []).extend(symbols)
        names = {_UNNAMED}.union(*(each.words for unit in starts for each in self._index.in_file(unit)))
        pending = list(names)
        for name in pending:
            for each in declared.get(name, ()):
                pending += (new := each.words - names)
                names |= new
        return names


def device_code_of(project: Project) -> DeviceCode:
    return project.lasting(DeviceCode)
