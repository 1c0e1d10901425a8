"""Finds the lists of architectures that a setup script writes out, whether or not they reach nvcc."""

import ast

from culint.buildfiles.collector import Collector
from culint.buildfiles.spellings import is_mostly_real, names_arch_list, parse_listed
from culint.cuda.archlists import split_list
from culint.parse.python import PythonFile


def note_written_lists(script: PythonFile, collector: Collector) -> None:
    for node in ast.walk(script.tree):
        if isinstance(node, ast.Assign) and names_arch_list(script.source(node.targets[0])):
            # A list, one string, or the default of an environment variable.
            written = node.value.args[-1] if isinstance(node.value, ast.Call) and node.value.args else node.value
            entries = [
                (images[0].target, script.span(literal))
                for literal in (written.elts if isinstance(written, ast.List | ast.Tuple | ast.Set) else [written])
                if isinstance(literal, ast.Constant) and isinstance(literal.value, str)
                for entry in split_list(literal.value)
                if (images := parse_listed(entry))
            ]
            for target, origin in entries if is_mostly_real(target for target, _ in entries) else ():
                if span := collector.locate(target, (origin,)):
                    collector.add_entry(span, target)
