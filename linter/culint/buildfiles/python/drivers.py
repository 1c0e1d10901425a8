"""Makes an object that describes a module compile it, by calling the methods that may lead to a compiler."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from culint.buildfiles.compilations import Compilation, by_nvcc
from culint.buildfiles.python.any_gpu import unless_for_any_gpu
from culint.buildfiles.python.extensions import Builder
from culint.buildfiles.python.values import Class, Function, Instance, RaisedError, as_word, present
from culint.buildfiles.tree import Tree, absolute
from culint.buildfiles.unknowns import MARK

_LEADS_TO_COMPILER = re.compile(r"CUDAExtension|cpp_extension import|nvcc[\"']|ninja|\bload\(")
_MOST_METHODS = 4


class _Pattern(NamedTuple):
    """How objects of a class have been seen to compile: which attributes hold what, and which flags are added."""

    sources: str
    flags: str
    added: list[str]
    seen: Compilation


class Drivers:
    def __init__(self) -> None:
        self._methods_that_compile: set[ast.AST] = set()
        self._patterns: dict[tuple[Any, ...], _Pattern] = {}
        # For each class, the attribute that holds the sources.
        self._holders: dict[ast.AST | None, str] = {}

    def call(self, script: Builder, entry: Any, arguments: dict[str, Any]) -> None:
        made = script.apply(entry, [], arguments)
        script.finish()
        has_compiled = bool(script.run.compilations)
        for each in map(present, made if isinstance(made, list | tuple) else [made]):
            if isinstance(each, Instance) and not has_compiled:
                self._compile(script, each)

    def _compile(self, script: Builder, builder: Instance) -> None:
        """A project may have hundreds of objects that differ only in their sources and macros. One is followed."""
        run = script.run
        held = {name: value for name, value in builder.attributes.items() if isinstance(value, list)}
        builder.attributes |= {name: [_located(item, run.tree) for item in items] for name, items in held.items()}
        lists = {name: list(map(as_word, script.items(builder.attributes[name]))) for name in held}
        holder = self._holders.get(builder.of.node)
        if holder in lists and not any(word.endswith(".cu") and MARK not in word for word in lists[holder]):
            return
        deciding = (word for words in lists.values() for word in words if word == MARK or "arch=" in word)
        key = (
            builder.of.node,
            *dict.fromkeys(deciding),
            *(bool(v) for v in builder.attributes.values() if isinstance(v, dict)),
        )
        if (pattern := self._patterns.get(key)) and {pattern.sources, pattern.flags} <= lists.keys():
            named = [word for word in lists[pattern.sources] if word.endswith(".cu") and MARK not in word]
            sources = [absolute(run.folder, word) for word in named]
            found = by_nvcc(run, pattern.seen.site, sources, pattern.added + lists[pattern.flags], run.folder)
            run.compilations.append(found if pattern.seen.images else pattern.seen._replace(sources=found.sources))
            return
        before, asked = len(run.compilations), run.asked_for_toolkit
        self._drive(script, builder)
        compiled = [unless_for_any_gpu(found) for found in run.compilations[before:] if found.settings.is_cuda]
        pattern = _pattern_of(compiled[0], lists) if len(compiled) == 1 else None
        if pattern:
            self._holders[builder.of.node] = pattern.sources
        if pattern and not (pattern.seen.images and any("arch=" in word for word in pattern.added)):
            self._patterns[key] = pattern
            run.asked_for_toolkit = asked

    def _drive(self, script: Builder, builder: Instance) -> None:
        """Of the ways in which it compiles, the first that states its targets is taken."""
        run = script.run
        before = len(run.compilations)
        fallback: list[Compilation] = []
        for name, method in self._methods(builder.of):
            with suppress(RaisedError):
                script.apply(script.attribute(builder, name), [], {})
                script.finish()
            found = run.compilations[before:]
            if found and (method.node in self._methods_that_compile or any(each.images for each in found)):
                self._methods_that_compile.add(method.node)
                return
            del run.compilations[before:]
            fallback = fallback or found
        run.compilations += fallback

    def _methods(self, of: Class) -> Iterator[tuple[str, Function]]:
        classes = [each for each in reversed(of.lineage) if isinstance(each, Class)]
        methods = {name: value for each in classes for name, value in each.attributes.items()}
        ranked = []
        for name, method in methods.items():
            if isinstance(method, Function) and not name.startswith("__") and "property" not in method.decorators:
                text = method.file.source(method.node)
                hints = _hints_in(text)
                needs_arguments = len(method.node.args.args) - len(method.node.args.defaults) > 1
                if hints and (not needs_arguments or ".cu" in text):
                    rank = (
                        method.node not in self._methods_that_compile,
                        "Extension" not in text,
                        needs_arguments,
                        -hints,
                        name,
                    )
                    ranked.append((rank, name, method))
        return ((name, method) for _, name, method in sorted(ranked, key=lambda item: item[0])[:_MOST_METHODS])


def _located(item: Any, tree: Tree) -> Any:
    """A source in an unknown folder is the project's one file whose path ends in the same way."""
    if not isinstance(item, str) or MARK not in item or not item.endswith(".cu"):
        return item
    found = tree.ending_in(item.rpartition(MARK)[2].partition(os.sep)[2])
    return type(item)(found) if found else item


@lru_cache(maxsize=512)
def _hints_in(method: str) -> int:
    return len(_LEADS_TO_COMPILER.findall(method))


def _pattern_of(found: Compilation, lists: dict[str, list[str]]) -> _Pattern | None:
    passed = set(found.flags)
    sources = [name for name, words in lists.items() if found.sources and set(found.sources) <= set(words)]
    flags = [name for name, words in lists.items() if words and all(w in passed for w in words if " " not in w)]
    if not sources or not flags:
        return None
    longest = max(flags, key=lambda name: len(lists[name]))
    # Include folders of the object's own must not be passed on to the next.
    own = {spelling for words in lists.values() for word in words for spelling in (word, f"-I{word}") if word != MARK}
    return _Pattern(sources[0], longest, [word for word in found.flags if word not in own], found)
