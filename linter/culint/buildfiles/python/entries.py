"""Picks, by their text, the modules and functions that may compile CUDA sources on demand."""

import ast
import re
from contextlib import suppress

from culint.buildfiles.tree import Tree
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.files import UnreadableError

NAMES_TARGET = re.compile(r"gencode|-arch|sm_?\d\d+\w*_flags|ARCH_LIST")
_PASSES_FLAGS = re.compile(r"cuda_c?flags *=")
_ENTRY = re.compile(r"""\.cu["']|Extension\(|load\((?<!\wload\()""")
_COMPILES = ("cpp_extension", "CUDAExtension", "nvcc", "ninja")
_IMPORT = re.compile(r"^[ \t]*(?:from (\.*)([\w.]*) import|import ([\w.]+))", re.MULTILINE)


def leads_to_compiler(path: str, files: PythonFiles, tree: Tree, depth: int = 2) -> bool:
    """By its text alone, so that code generators and the like are not even parsed."""
    text = tree.read(path).text
    if any(map(text.__contains__, _COMPILES)):
        return True
    for dots, module, plain in _IMPORT.findall(text) if depth else ():
        found = files.find(path, module or plain, len(dots)) or ""
        with suppress(UnreadableError):
            if found in files.paths and found != path and leads_to_compiler(found, files, tree, depth - 1):
                return True
    return False


def entries(file: PythonFile) -> list[str]:
    """The classes and the outermost functions that name a source or a compiler. The module's own code is ""."""
    texts = {node.name: file.source(node) for node in file.definitions}
    functions = {node.name for node in file.definitions if isinstance(node, ast.FunctionDef)}
    found = {name for name, text in texts.items() if _ENTRY.search(text)}
    # The sources may be in a table outside any function.
    rest = [file.source(node) for node in file.tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    tables = {re.split(r"\W", text, maxsplit=1)[0] for text in rest if '.cu"' in text or ".cu'" in text}
    words = {name: set(re.findall(r"\w+", texts[name])) - {name} for name in functions}
    found |= {name for name in functions if words[name] & tables}
    # A function that passes flags to nvcc needs no more than its arguments, so those around it must add targets.
    if passing := {name for name in functions if _PASSES_FLAGS.search(texts[name])}:
        found = passing | {name for name in found if name not in functions or _ENTRY.search(texts[name])}
    called: set[str] = set()
    for _ in range(2):
        calls = {name: words[name] & found & functions for name in functions}
        found |= {name for name in functions if calls[name] and NAMES_TARGET.search(texts[name])}
        called = {callee for name in found & functions for callee in calls[name]}
    is_script = any(re.search(r"Extension\(|load\((?<!\wload\()|nvcc ", text) for text in rest)
    return [""] * is_script + [name for name in texts if name in found - called]
