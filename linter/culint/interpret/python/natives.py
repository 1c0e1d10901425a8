"""Whether what Python takes from a module, under a binding's name, is that binding."""

import re
import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING

from culint.interpret.python.objects import External, Library
from culint.source.spans import Span
from culint.symbols.bindings import Binding, bindings_of, lists
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_NO_EXTENSIONS = frozenset(("torch", "numpy", "cupy", "triton", "scipy", "jax", *sys.stdlib_module_names))


def may_be_extension(owner: Hashable) -> bool:
    if not isinstance(owner, External) or owner.is_own:
        return True
    return owner.path.startswith("torch.ops.") or owner.path.partition(".")[0] not in _NO_EXTENSIONS


def is_meant(project: "Project", binding: Binding, owner: Hashable) -> bool | None:
    """None if the function of that name may be another."""
    bindings, code = bindings_of(project), python_of(project)
    modules = {binding.module} - {""} or bindings.modules_of(binding.unit)
    if isinstance(owner, External) and modules & {*owner.path.split(".")}:
        return True
    if isinstance(owner, Library) and lists(owner.sources, binding.unit.path):
        return True
    if bindings.is_ambiguous(binding):
        is_another = (isinstance(owner, External) and modules) or (isinstance(owner, Library) and owner.sources)
        return False if is_another else None
    if isinstance(owner, External):
        return True if owner.is_own or owner.path.startswith("torch.ops.") or not modules else None
    if owner is None:  # an object of unknown class, which could have a Python method of that name
        method = re.compile(rf"def {binding.name}\(\s*(?:self|cls)\b")
        has_namesake = any(method.search(code.text(path)) for path in code.holding(binding.name))
        return None if has_namesake or "_" not in binding.name.strip("_") else True
    return True


def built_name(project: "Project", name: str) -> Span | None:
    """Where a name may be put together, as in `getattr(lib, f"gemm_{dtype}")`."""
    starts = (name[: found.end()] for found in re.finditer(r"(?<=\w\w\w)_", name))
    built = python_of(project).built_names
    return next((built[each] for each in starts if each in built), None)
