"""Loading tree-sitter's grammars."""

from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import ModuleType

from tree_sitter import Language, Parser


@cache
def parser_of(package: str) -> Parser:
    return Parser(Language((_compiled_part(package) or import_module(package)).language()))


def _compiled_part(package: str) -> ModuleType | None:
    """A grammar's own `__init__` takes a tenth of a hook's time, to import what only highlighting needs."""
    outer = PathFinder.find_spec(package)
    spec = outer and PathFinder.find_spec(f"{package}._binding", outer.submodule_search_locations or [])
    if spec is None or spec.loader is None:
        return None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
