"""What a call of CUDAExtension or CppExtension declares."""

import ast
from typing import Any, NamedTuple

from culint.buildfiles.setup_py.expressions import Expressions
from culint.buildfiles.setup_py.values import Maybe, is_known


class Extension(NamedTuple):
    node: ast.Call
    is_cuda: bool
    sources: list[Any]
    nvcc_flags: list[Any]
    cxx_flags: list[Any]
    # -D and -I flags for both compilers.
    common_flags: list[Any]


def declared(run: Expressions, node: ast.Call, is_cuda: bool, given: dict[str, Any]) -> Extension:
    extra = given.get("extra_compile_args", given.get("", []))
    nvcc, cxx = (extra.get("nvcc", []), extra.get("cxx", [])) if isinstance(extra, dict) else (extra, extra)
    folders = [item.value if isinstance(item, Maybe) else item for item in run.items(given.get("include_dirs", []))]
    common = [f"-I{folder}" for folder in folders if isinstance(folder, str)]
    for macro in run.items(given.get("define_macros", [])):
        if type(macro) is tuple and len(macro) == 2 and is_known(macro):
            common.append(f"-D{macro[0]}" if macro[1] is None else f"-D{macro[0]}={macro[1]}")
    return Extension(node, is_cuda, run.items(given.get("sources", [])), run.items(nvcc), run.items(cxx), common)
