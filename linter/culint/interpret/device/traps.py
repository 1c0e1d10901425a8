"""Whether device code may trap, by its words alone."""

import re
from functools import cache

from culint.cuda import idioms
from culint.parse.lexical import words_of
from culint.parse.summary import Arm
from culint.preprocess.dependence import through_macros
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of

_TRAP_WORDS = idioms.NEVER_RETURN | {'"trap;"', '"trap;\\n"'}
_CALLED = re.compile(r"(\w+)\s*\(")
_FAILING_CHECK = re.compile(r"(?i:assert|check)\w*\s*\(+\s*(?:false|0|!\s|,)")
_SOUNDS_LIKE_TRAP = re.compile(
    r"(?i)no_device_code|not_implemented|unsupported|not_supported|^(?:device_)?(?:fail|fatal|die|panic)"
)


class Traps:
    def __init__(self, project: Project) -> None:
        self._functions = functions_of(project)
        self._verdicts: dict[Definition, bool] = {}
        # The names of the functions that only trap.
        self.helpers: set[str] = set()

    def are_in(self, definition: Definition) -> bool:
        if definition not in self._verdicts:
            self._verdicts[definition] = self._mentions_trap(definition)
        return self._verdicts[definition]

    def _mentions_trap(self, definition: Definition) -> bool:
        unit, function = definition.unit, definition.function
        words = through_macros(unit, function.body_start, definition.text)
        self.helpers.update(helpers := [word for word in words if _sounds_like_trap(word)])
        if helpers or not (words.isdisjoint(_TRAP_WORDS) and words.isdisjoint(unit.options.trap_macros)):
            return True
        return (
            bool(_FAILING_CHECK.search(definition.text))
            or "trap" in unit.source.text[function.body_start : function.end]
        )

    def are_called_by(self, unit: Unit, arm: Arm) -> bool:
        """Whether an arm is a call of a helper that traps, whatever that is called."""
        text = unit.code[arm.body_start : arm.body_end]
        if not 0 < text.count(";") <= 2:
            return False
        words = through_macros(unit, arm.body_start, text) - words_of(text) | set(_CALLED.findall(text))
        callees = (each for word in words if word.isidentifier() for each in self._functions.included(unit, word))
        helpers = {each.name for each in callees if each.text.count(";") <= 4 and self.are_in(each)}
        self.helpers |= helpers
        return bool(helpers)


@cache
def _sounds_like_trap(word: str) -> bool:
    return word.isidentifier() and bool(_SOUNDS_LIKE_TRAP.search(word))
