"""Finds the lists of architectures that a setup script writes out, whether or not they reach nvcc."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from culint.buildfiles.collector import Collector
from culint.buildfiles.spellings import is_mostly_real, names_arch_list, parse_listed
from culint.cuda.archlists import split_list
from culint.cuda.toolkits import Target
from culint.parse.python import PythonFile
from culint.source.spans import Span


class Written(NamedTuple):
    text: str
    target: Target
    literal: Span


def written_lists(script: PythonFile) -> Iterator[list[Written]]:
    for node in ast.walk(script.tree):
        if isinstance(node, ast.Assign) and names_arch_list(script.source(node.targets[0])):
            # A list, one string, or the default of an environment variable.
            written = node.value.args[-1] if isinstance(node.value, ast.Call) and node.value.args else node.value
            entries = [
                Written(entry, images[0].target, script.span(literal))
                for literal in (written.elts if isinstance(written, ast.List | ast.Tuple | ast.Set) else [written])
                if isinstance(literal, ast.Constant) and isinstance(literal.value, str)
                for entry in split_list(literal.value)
                if (images := parse_listed(entry))
            ]
            if is_mostly_real(entry.target for entry in entries):
                yield entries


def note_written_lists(lists: list[list[Written]], collector: Collector) -> None:
    for _, target, literal in (entry for entries in lists for entry in entries):
        if span := collector.locate(target, (literal,)):
            collector.add_entry(span, target)
