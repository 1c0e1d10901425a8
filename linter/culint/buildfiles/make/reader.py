"""Finds the recipes that call nvcc or start another build, and runs them through the shell evaluator."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from culint.buildfiles.build_commands import bears_on_build
from culint.buildfiles.collector import Collector
from culint.buildfiles.invocations import Invocation
from culint.buildfiles.make.makefile import Makefile, Rule
from culint.buildfiles.make.variables import stem_of
from culint.buildfiles.run_results import read_with
from culint.buildfiles.runs import Run, for_each_toolkit
from culint.buildfiles.shell.interpreter import Shell
from culint.buildfiles.spellings import is_switch, names_arch_list
from culint.buildfiles.text import Text, joined, text_of, traced
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK, MAX_ITEMS
from culint.cuda.toolkits import Version

_BUILDS = re.compile(r"nvcc|\bcmake\b|\bmake\b|pip.* (install|wheel)|setup\.py")
# Stands for the source in a pattern rule's recipe, which is then run once for all the files that it fits.
_ANY_SOURCE = "culint-any-source"


def read_makefile(path: str, collector: Collector) -> Callable[[], None]:
    folder = os.path.dirname(path)

    def follow(invocation: Invocation | None, among: Toolkits) -> list[Run]:
        switches: dict[str, str] = {}

        def attempt(toolkit: Version) -> Run:
            run, makefile = _run(path, Run(collector, folder, toolkit, invocation), switches)
            off = [name for name in sorted(makefile.tested) if is_switch(name) and name not in switches]
            if off and not switches and not run.has_targets:
                switches.update(dict.fromkeys(off, "1"))
                other, _ = _run(path, Run(collector, folder, toolkit, invocation), switches)
                other.asked_for_toolkit |= run.asked_for_toolkit
                return other if other.has_targets or not run.compilations else run
            return run

        return for_each_toolkit(attempt, among)

    return read_with(follow, path, collector)


def _run(path: str, run: Run, switches: dict[str, str]) -> tuple[Run, Makefile]:
    # What is stated for the build is taken as given on the command line, where it outranks the Makefile's own value.
    stated = run.invocation.environment if run.invocation else ()
    given = {each.name: Text.traced(each.value, each.origins) for each in stated if names_arch_list(each.name)}
    makefile = Makefile(run, run.folder, switches | given)
    makefile.include(path)
    for included in makefile.included - {path}:
        run.collector.note_macro_names(run.tree.read(included).text)
    needed = list(dict.fromkeys(word for rule in makefile.rules for word in rule.prerequisites if "%" not in word))
    # One pattern rule may ask for what another makes.
    for rule in [rule for rule in makefile.rules if "%" in "".join(rule.targets[:1]) and rule.recipe] * 2:
        run.spend(len(needed) >> 4)
        stems = filter(None, (stem_of(rule.targets[0], word) for word in needed))
        made = [word.replace("%", stem, 1) for stem in stems for word in rule.prerequisites if "%" in word]
        needed = list(dict.fromkeys(needed + made))[:MAX_ITEMS]
    for rule in makefile.rules:
        if rule.recipe:
            for automatic, sources in _uses(makefile, rule, needed):
                _run_recipe(makefile, rule, automatic, sources)
    return run, makefile


def _uses(makefile: Makefile, rule: Rule, needed: Sequence[str]) -> Iterator[tuple[dict[str, str], list[str]]]:
    """The automatic variables with which a rule is run, each time with the sources that its pattern stands for."""
    pattern = rule.pattern or "".join(rule.targets[:1])
    source = next((word for word in rule.prerequisites if "%" in word), None)
    if "%" not in pattern:
        for target in rule.targets[:1]:
            found = [_located(makefile, word) for word in rule.prerequisites]
            yield (
                {
                    "@": target,
                    "<": "".join(found[:1]),
                    "^": " ".join(found),
                    "+": " ".join(found),
                    "?": " ".join(found),
                },
                [],
            )
    elif source and source.endswith((".cu", ".cpp", ".cc", ".c")):
        tree = makefile.run.tree
        makefile.run.spend(len(needed) >> 3)
        stems = {word: stem for word in (rule.targets if rule.pattern else needed) if (stem := stem_of(pattern, word))}
        of_target = {
            word: absolute(makefile.folder, _located(makefile, source.replace("%", stem, 1)))
            for word, stem in stems.items()
        }
        of_target = {word: path for word, path in of_target.items() if path in tree.paths}
        if not of_target and not rule.pattern and source.endswith(".cu") and MARK not in source:
            # A stem may hold folders, but that is assumed only if the list of objects could not be read.
            anything = "**/*" if any(MARK in word for word in needed) and re.search("(^|/)%", source) else "*"
            of_target = {path: path for path in tree.glob(absolute(makefile.folder, source.replace("%", anything)))}
        groups: dict[tuple[int, ...], list[str]] = {}
        for word in (word for word, path in of_target.items() if not _has_nearer_makefile(makefile, path)):
            groups.setdefault(tuple(_specific_to(makefile, word)), []).append(word)
        for words in groups.values():
            placeholder = _ANY_SOURCE + os.path.splitext(source)[1]
            automatic = {"@": words[0], "*": _ANY_SOURCE} | dict.fromkeys("<^+?", placeholder)
            yield automatic, [of_target[word] for word in words]


def _has_nearer_makefile(makefile: Makefile, source: str) -> bool:
    """A pattern that takes in every folder does not mean a file that its own folder's Makefile names."""
    (folder, name), tree = os.path.split(source), makefile.run.tree
    own = os.path.join(folder, "Makefile")
    return (
        folder != makefile.folder and own in tree.paths and own not in makefile.included and name in text_of(own, tree)
    )


def _located(makefile: Makefile, word: str) -> str:
    """Make looks for prerequisites along VPATH."""
    if word.endswith(".cu") and absolute(makefile.folder, word) not in makefile.run.tree.paths:
        for folder in re.split(r"[:\s]+", makefile.value("VPATH") + " " + makefile.value(" vpath")):
            if absolute(makefile.folder, os.path.join(folder, word)) in makefile.run.tree.paths:
                return os.path.join(folder, word)
    return word


def _specific_to(makefile: Makefile, target: str) -> Iterator[int]:
    for at, (patterns, _) in enumerate(makefile.specific):
        if any(stem_of(pattern, target) is not None or pattern in makefile.goals for pattern in patterns):
            yield at


def _run_recipe(makefile: Makefile, rule: Rule, automatic: dict[str, str], sources: list[str]) -> None:
    if not any("$" in line or _BUILDS.search(line) for line in rule.recipe):
        return
    run, outer = makefile.run, dict(makefile.variables)
    for at in _specific_to(makefile, automatic["@"]):
        makefile.statement(makefile.specific[at][1])
    lines = [makefile.expand_with(automatic, line) for line in rule.recipe]
    if any(map(_BUILDS.search, lines)):
        exported = {name: makefile.value(name) for name in makefile.exported_names() if bears_on_build(name)}
        first = len(run.compilations)
        for line in lines:
            script = traced(re.sub(r"\A[\s@+-]+|(?<=[^\\]\n)[\s@+-]+", "", line), line)
            if sources:
                script = traced(
                    re.sub(rf"\S*{_ANY_SOURCE}\.(cu|cpp|cc|c)\b", lambda _: f"'{sources[0]}'", script), script
                )
            if _BUILDS.search(script):
                shell = Shell(run, makefile.folder, exported)
                shell.site = rule.site
                shell.for_each_answer(lambda: shell.run_script(joined([script])))  # noqa: B023
        for at, found in enumerate(run.compilations[first:] if sources else (), first):
            run.compilations[at] = found._replace(sources=tuple(dict.fromkeys((*found.sources, *sources))))
    makefile.variables = outer
