"""The macros whose meaning may depend on the target, by name alone: a filter before any evaluation."""

from collections import defaultdict
from typing import TYPE_CHECKING

from culint.cuda.predefined import ARCH_MACROS
from culint.parse.lexical import WORD
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.unit import Unit

if TYPE_CHECKING:
    from culint.preprocess.project import Project


class TargetMacros:
    def __init__(self, project: "Project") -> None:
        self._words: dict[str, list[str]] = {}
        self._arms: dict[Unit, list[int]] = {}
        dependents: dict[str, set[str]] = defaultdict(set)
        for unit in (*project.units, project.presence.macros.library):
            for define in unit.summary.defines:
                body = define.expression
                if "_" in body:
                    dependents[body].add(define.name)
                index = define.arm
                while index != TOP_LEVEL:
                    arm = unit.summary.arms[index]
                    dependents[arm.condition].add(define.name)
                    index = arm.parent if arm.previous == TOP_LEVEL else arm.previous
        by_word: dict[str, list[set[str]]] = defaultdict(list)
        for text, names in dependents.items():
            for word in WORD.findall(text):
                by_word[word].append(names)
        self.names = {*ARCH_MACROS, "__CUDA_ARCH_FEAT_"}
        pending = list(self.names)
        while pending:
            new = set().union(*by_word.get(pending.pop(), ())) - self.names
            self.names |= new
            pending += new

    def arms_of(self, unit: Unit) -> list[int]:
        """The arms whose own conditions may depend on the target."""
        if unit not in self._arms:
            arms = unit.summary.arms
            self._arms[unit] = [index for index, arm in enumerate(arms) if self._are_in(arm.condition)]
        return self._arms[unit]

    def _are_in(self, text: str) -> bool:
        if text not in self._words:
            self._words[text] = WORD.findall(text)
        return not self.names.isdisjoint(self._words[text])


def arms_testing_target(unit: Unit) -> list[int]:
    return unit.project.shared(TargetMacros).arms_of(unit) if unit.summary.arms else []
