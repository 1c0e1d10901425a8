"""A shell's variables, where some depend on conditions that cannot be decided.

Such a variable holds a tree of choices. A statement that reads it is run again for each answer, so that a list
stays with the toolkit that was chosen in the same branch. The exit status and the like are variables too, with names
that begin with a space.
"""

import re
from collections.abc import Callable, Hashable
from typing import TypeAlias

from msgspec import Struct

from culint.buildfiles.runs import Run
from culint.buildfiles.unknowns import unknown

_MOST_CHOICES = 24
_DEEPEST = 24
_ABOUT_TARGETS = re.compile(r"(?i)cuda|gpu|arch|code|capab|sm_")
_MOST_VARYING_READS = 6


class Choice(Struct, frozen=True):
    question: Hashable
    yes: "Stored"
    no: "Stored"
    size: int


# A string, an array, or unset.
Value: TypeAlias = str | tuple[str, ...] | None
Stored: TypeAlias = Value | Choice


class _UndecidedError(Exception):
    def __init__(self, question: Hashable, *, by_variable: bool) -> None:
        self.question = question
        self.by_variable = by_variable


class State:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.variables: dict[str, Stored] = {}
        self.answers: dict[Hashable, bool] = {}
        self._varying_reads = 0

    def get(self, name: str) -> Value:
        value = self.variables.get(name)
        while isinstance(value, Choice):
            if value.question not in self.answers:
                if self._varying_reads >= _MOST_VARYING_READS * (4 if name[0] == " " else 1):
                    return None if name[0] == " " else unknown(name)
                raise _UndecidedError(value.question, by_variable=True)
            value = value.yes if self.answers[value.question] else value.no
        return value

    def text(self, name: str) -> str:
        value = self.get(name) or ""
        return value if isinstance(value, str) else value[0]

    def decide(self, question: Hashable) -> bool:
        """The answer that is being tried. Equal questions get equal answers."""
        if question not in self.answers and len(self.answers) < _DEEPEST:
            raise _UndecidedError(question, by_variable=False)
        return self.answers.get(question, False)

    def for_each_answer(self, action: Callable[[], object]) -> None:
        self.run.spend()
        before = dict(self.variables)
        try:
            action()
            return
        except _UndecidedError as undecided:
            question, by_variable = undecided.question, undecided.by_variable
        self.run.spend(4 + (len(before) >> 4))
        after = []
        self._varying_reads += by_variable
        try:
            for answer in (True, False):
                self.variables = dict(before)
                self.answers[question] = answer
                self.for_each_answer(action)
                after.append(self.variables)
        finally:
            self._varying_reads -= by_variable
            del self.answers[question]
        self.variables = _merged(question, *after)


def _merged(question: Hashable, yes: dict[str, Stored], no: dict[str, Stored]) -> dict[str, Stored]:
    if (yes.get(" left") == "exit") != (no.get(" left") == "exit"):
        # Whatever the script insists on, the user will have provided.
        return no if yes.get(" left") == "exit" else yes
    merged = yes | no
    for name in merged:
        first, second = yes.get(name), no.get(name)
        if first is not second:
            first, second = _given(first, question, answer=True), _given(second, question, answer=False)
            size = sum(each.size if isinstance(each, Choice) else 1 for each in (first, second))
            if first == second:
                merged[name] = first
            elif name[0] != " " and (shorter := _without_idle_options(first, second)):
                merged[name] = shorter
            elif size <= _MOST_CHOICES:
                merged[name] = Choice(question, first, second, size)
            else:
                merged[name] = None if name[0] == " " else unknown(name)
    return merged


def _without_idle_options(first: Stored, second: Stored) -> Stored:
    """The shorter of two command lines, if the other only adds options that have nothing to do with targets."""
    if isinstance(first, Choice) and isinstance(second, Choice) and first.question == second.question:
        pairs = ((first.yes, second.yes), (first.no, second.no))
        yes, no = (one if one == other else _without_idle_options(one, other) for one, other in pairs)
        return Choice(first.question, yes, no, first.size) if yes and no else None
    if isinstance(first, Choice) or isinstance(second, Choice) or first is None or second is None:
        return None
    shorter, longer = sorted((first, second), key=len)
    added = "".join(longer[len(shorter) :]).strip()
    is_idle = longer[: len(shorter)] == shorter and added[:1] == "-" and not _ABOUT_TARGETS.search(added)
    return shorter if is_idle else None


def _given(value: Stored, question: Hashable, *, answer: bool) -> Stored:
    if not isinstance(value, Choice):
        return value
    if value.question == question:
        return value.yes if answer else value.no
    yes, no = (_given(each, question, answer=answer) for each in (value.yes, value.no))
    size = sum(each.size if isinstance(each, Choice) else 1 for each in (yes, no))
    return yes if yes == no else Choice(value.question, yes, no, size)
