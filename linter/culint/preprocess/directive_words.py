"""The words that a file's conditions and macros use, known without reading the file."""

from culint.parse.lexical import words_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit


def _nothing_yet(_: Project) -> dict[Unit, frozenset[str]]:
    return {}


def directive_words(unit: Unit) -> frozenset[str]:
    """Those of its conditions, and of the macros that could stand in a condition."""
    known = unit.project.shared(_nothing_yet)
    if unit not in known:
        texts = {arm.condition for arm in unit.summary.arms}
        texts.update(body for define in unit.summary.defines if (body := define.expression))
        known[unit] = words_of(" ".join(texts))
    return known[unit]
