"""The names under which Python can call a C++ function."""

import ast
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.parse.lexical import occurrences, words_of
from culint.parse.tokens import Token, closing, is_word, spell, tokenize_code
from culint.preprocess.unit import Unit
from culint.source.reads import Excerpt, Instead, Sought, note, only_within, remembered
from culint.symbols.index import index_of
from culint.symbols.python import python_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Methods of pybind11, nanobind, PyTorch and TVM-FFI that take a name and then a function.
_REGISTERS = frozenset(("def", "def_static", "def_packed", "def_method", "impl"))
_EXPORTS = re.compile(r"TVM_(?:FFI_)?DLL_EXPORT_\w*FUNC")
_GLOBALS = re.compile(r"TVM_(?:FFI_)?REGISTER_GLOBAL")
_MODULE = re.compile(r"\b(?:PYBIND11_MODULE|NB_MODULE|(?:STABLE_)?TORCH_LIBRARY\w*)\s*\(\s*(\w+)\s*,")
_REGISTRY = re.compile("_MODULE|TORCH_LIBRARY|STATIC_INIT_BLOCK|^module_?$|^Library$")
_NAME = re.compile(r'"\s*(?:\w+::|(?:\w+\.)+(?=\w+"))?(\w+)')
_C_LINKAGE = re.compile(r'extern\s*"C"\s*')
_SOURCE = re.compile(r"[\w.-]+\.(?:cu|cpp|cc|cxx)$")
_FROM_THE_BUILD = "TORCH_EXTENSION_NAME"


class Binding(NamedTuple):
    name: str
    unit: Unit  # where it is registered
    module: str  # the extension's name, or the operator's namespace; empty if the build gives it
    is_wrapped: bool = False  # whether a lambda stands between, which may check the GPU


def is_registry(function: Symbol) -> bool:
    """Whether it may be a block such as `PYBIND11_MODULE`, which hands functions to Python."""
    return not _REGISTERS.isdisjoint(function.words) and any(map(_REGISTRY.search, function.words))


def _may_register(unit: Unit) -> bool:
    return any(map(unit.has_in_words, ("def ", "impl ", "_FUNC ")))


class Bindings:
    def __init__(self, project: "Project") -> None:
        self._project = project

    @remembered
    def of(self, symbol: Symbol) -> list[Binding]:
        if not symbol.name.isidentifier() or symbol.is_model:
            return []
        references, found = references_of(self._project), list[Binding]()
        meant = {(each.user.unit, each.offset) for each in references.to(symbol)}
        is_local = symbol.is_private and not symbol.unit.is_header
        for unit in [symbol.unit] if is_local else self._project.mentioning(symbol.name):
            with only_within(unit.path, 0, 0), Instead(unit.outline, Sought(symbol.name, unit.path)):
                for at in occurrences(symbol.name, unit.code):
                    # The index knows no user of what a macro that is not in sight is given outside functions.
                    if (unit, at) in meant or not (
                        references.functions_at(unit, at) or self._has_namesake(unit, symbol)
                    ):
                        note(Excerpt(unit.path, *_statement_around(unit.code, at)))
                        found += self.at(unit, at, symbol.name)
        if not found and _has_c_linkage(symbol):
            found.append(Binding(symbol.name, symbol.unit, ""))
        return list(dict.fromkeys(found))

    def may_be_registered(self, name: str) -> bool:
        """A quick guess from words alone, so that asking reads no file's code."""
        words = (*_REGISTERS, "PYBIND11_MODULE", "TORCH_LIBRARY", "TVM_FFI_DLL_EXPORT_TYPED_FUNC")
        return name.isidentifier() and any(
            unit.mentions(word) for unit in self._project.mentioning(name) for word in words
        )

    def at(self, unit: Unit, at: int, function: str) -> Iterator[Binding]:
        """The names that the statement at an offset gives a function."""
        start, end = _statement_around(unit.code, at)
        found = list(_registered(tokenize_code(unit.source.text, start, end), function))
        macros = self._project.presence.macros.names
        if not found and not macros.isdisjoint(words_of(unit.code[start:end])):
            for _, tokens in index_of(self._project).region(unit).variants(start, end) or ():
                found += _registered(tokens, function)
        opened = _MODULE.findall(unit.code, 0, at) if found else []
        module = opened[-1] if opened and opened[-1] != _FROM_THE_BUILD and opened[-1] not in macros else ""
        yield from (Binding(name, unit, module, is_wrapped) for name, is_wrapped in found)

    def _has_namesake(self, unit: Unit, symbol: Symbol) -> bool:
        named = index_of(self._project).named(unit, symbol.name, symbol.name)
        return unit is not symbol.unit and any(each.has_body for each in named)

    @remembered
    def is_ambiguous(self, binding: Binding) -> bool:
        """Whether another file may register something else under the same name."""
        registers = re.compile(rf'(?:def|impl)\s*\(\s*"{binding.name}"\s*,|_FUNC\s*\(\s*{binding.name}\s*,')
        others = (unit for unit in self._project.mentioning(binding.name) if unit is not binding.unit)
        return any(_may_register(unit) and registers.search(unit.source.text) for unit in others)

    @remembered
    def modules_of(self, unit: Unit) -> frozenset[str]:
        """The last parts of the names that Python's build code gives the extensions which list a file."""
        code, found, name = python_of(self._project), set[str](), os.path.basename(unit.path)
        for module in filter(None, map(code.module, code.holding(name))):
            for call in (each for each in ast.walk(module.file.tree) if isinstance(each, ast.Call)):
                first = next((each.value for each in call.keywords if each.arg == "name"), [*call.args, None][0])
                text = first.value if isinstance(first, ast.Constant) else None
                is_whole_build = any(each.arg == "ext_modules" for each in call.keywords)
                if isinstance(text, str) and not is_whole_build and not _SOURCE.search(text):
                    found.update([text.rpartition(".")[2]] if lists(sources_in(call), unit.path) else ())
        return frozenset(found)


def sources_in(node: ast.AST) -> frozenset[str]:
    """The strings in some code that name C++ files."""
    texts = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return frozenset(each for each in texts if isinstance(each, str) and _SOURCE.search(each[-200:]))


def lists(sources: frozenset[str], path: str) -> bool:
    return any(path.replace(os.sep, "/").endswith("/" + each.lstrip("./")) for each in sources)


def _statement_around(code: str, at: int) -> tuple[int, int]:
    """From the start of the statement, or of the one that holds the lambda around it."""
    start = max(code.rfind(mark, 0, at) for mark in ";{}") + 1
    opener = max(code.rfind(".def(", 0, at), code.rfind(".impl(", 0, at))
    if 0 <= opener < start and code.count("(", opener, start) > code.count(")", opener, start):
        start = opener
    end = code.find(";", at)
    return (start, end) if end >= 0 else (start, len(code))


def _registered(tokens: list[Token], function: str) -> Iterator[tuple[str, bool]]:
    """The names that some tokens give a function, and whether each goes through a lambda."""
    for index, (word, _, _) in enumerate(tokens[:-2]):
        if tokens[index + 1][0] != "(" or not is_word(word):
            continue
        is_method = word in _REGISTERS and index and tokens[index - 1][0] in (".", "->")
        if is_method or _EXPORTS.fullmatch(word):
            given = tokens[index + 2 : closing(tokens, index + 1) + 1]
        elif _GLOBALS.fullmatch(word):
            given = tokens[index + 2 :]
        else:
            continue
        words = [each[0] for each in given]
        if "," in words or not is_method:
            written = _NAME.search(spell(given[: words.index(",")] if is_method else given[:1]))
            name = written[1] if written else "" if is_method else words[0]
            if name and function in words[1:]:
                yield name, "{" in words[: len(words) - words[::-1].index(function)]


def _has_c_linkage(symbol: Symbol) -> bool:
    unit, at = symbol.unit, symbol.span.start
    for found in _C_LINKAGE.finditer(unit.declarations_text, 0, at):
        between = unit.declarations_code[found.end() : at]
        is_open = between.count("{") > between.count("}") if between.startswith("{") else not re.search("[;{]", between)
        if is_open:
            return True
    declared = re.compile(rf'extern\s*"C"[^;{{]*(?:\{{[^}}]*)?\b{symbol.name}\b')
    headers = (each for each in unit.project.mentioning(symbol.name) if each.is_header and each is not unit)
    return any(declared.search(each.declarations_text) for each in headers)


def bindings_of(project: "Project") -> Bindings:
    return project.lasting(Bindings)
