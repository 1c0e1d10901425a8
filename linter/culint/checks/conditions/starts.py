"""The few functions that are worth interpreting for their conditions, chosen by a look at their text."""

import re
from collections.abc import Iterator

from culint.checks.conditions.capability_words import ASKING_WORDS, names_a_capability, sounds_like_one
from culint.checks.conditions.observer import Notebook, Observer
from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import possibly
from culint.interpret.flow.calls import is_small
from culint.interpret.host.capability import PARTS, PROPERTIES
from culint.parse.lexical import WORD, occurrences
from culint.preprocess.project import Project
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of

_IS_READ = re.compile(r"\s*(?:[<>]=?\s*\w|[=!]=|;)")
_OPERANDS = re.compile(r"[^;{}?,&|]+")
# A comparison, or a call of a predicate.
_TEST = re.compile(
    r"[<>=!]=|\s[<>]\s|\w[<>]\d+\s*(?:\)|$)"
    r"|(?:\bif|\breturn|^|=)[\s(!]*[\w:]+\s*\(\s*\w"
)
_MEMBER_WRITE = re.compile(r"(?:\.|->)(\w++)\s*+=(?!=)")
_LONGEST_COPY = 100
_MOST_PARAMETERS = 3
_MOST_STEPS = 5

_ASSIGNMENT = re.compile(r"(\w++|\[[\w\s,]*+\])\s*+=(?!=)([^;]*+)")


def observe(notebook: Notebook) -> None:
    """Work outwards from the device queries, through the helpers and members that prove to hold the answer."""
    project = notebook.project
    checked = set(project.checked)
    stated = {name for options in {unit.options for unit in checked} for name, _ in options.capability_helpers}
    words, seen = {*ASKING_WORDS, *stated}, set[str]()
    for _ in range(_MOST_STEPS):
        seen |= words
        users = {user: None for word in sorted(words) for user in _users(project, word, word in notebook.kept)}
        notebook.helpers.update(user.name for user in users if _may_answer(user))
        words = set()
        for user in sorted(users, key=lambda user: not _may_answer(user)):
            is_tested = user.unit in checked and names_a_capability(user.unit) and _tests_one(user.text, seen)
            if is_tested or _may_answer(user) or _may_keep(user):
                words.update(project.attempt(user.unit, _answering, notebook, user))
        words = (words | notebook.kept.keys()) - seen


def _answering(notebook: Notebook, definition: Definition) -> list[str]:
    """Run a function. Its name, if it hands the capability to its callers."""
    outcome = Observer.outcome(notebook, definition, {})
    values = (outcome.result, *outcome.outputs.values()) if outcome and _may_answer(definition) else ()
    varying = (varies_by_target(possibly(where), EVERY_GPU) for value in values for where in value.values())
    return [definition.name] if any(varying) or any(PROPERTIES in value for value in values) else []


def _users(project: Project, word: str, is_kept: bool) -> Iterator[Definition]:
    functions, is_member = functions_of(project), word in PARTS
    for unit in project.mentioning(word):
        text = unit.source.text
        for at in occurrences(word, text):
            is_used = not is_kept or _IS_READ.match(text, at + len(word))
            if is_used and (not is_member or text[at - 1] in ".>") and not unit.outline.code[at].isspace():
                function = unit.outline.function_at(at)
                if (
                    function
                    and at > function.parameters_end
                    and Space.HOST in (user := functions.of(unit, function)).space
                ):
                    yield user


def _may_answer(definition: Definition) -> bool:
    """A query is short, and takes little more than a device and somewhere to put the answer."""
    is_plain = definition.name != "main" and definition.function.parameters.count(",") < _MOST_PARAMETERS
    return is_plain and is_small((definition,))


def _may_keep(definition: Definition) -> bool:
    return any(map(sounds_like_one, _MEMBER_WRITE.findall(definition.text)))


def _tests_one(text: str, sources: set[str]) -> bool:
    """Whether a body tests something that comes from a source, directly or through locals."""
    assigned: dict[str, list[str]] = {}
    for names, value in _ASSIGNMENT.findall(text):
        for name in WORD.findall(names):
            assigned.setdefault(name, []).append(value)
    pending = [word for operand in _OPERANDS.findall(text) if _TEST.search(operand) for word in WORD.findall(operand)]
    seen = set(pending)
    while pending:
        word = pending.pop()
        if word in sources or sounds_like_one(word):
            return True
        further = {
            other for value in assigned.get(word, ()) if len(value) < _LONGEST_COPY for other in WORD.findall(value)
        }
        pending += sorted(further - seen)
        seen |= further
    return False
