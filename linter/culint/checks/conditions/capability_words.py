"""The words without which a file cannot test the GPU at run time."""

from functools import cache

from culint.cuda import idioms
from culint.preprocess.unit import Unit

VERSION_GETTERS = ("cudaRuntimeGetVersion", "cudaDriverGetVersion", "cuDriverGetVersion")
ASKING_WORDS = frozenset(
    (*idioms.ATTRIBUTES, *idioms.PROPERTIES_FILLERS, *VERSION_GETTERS, idioms.CAPABILITY_GETTER, "major", "minor")
)

sounds_like_one = cache(idioms.sounds_like_capability)


def names_a_capability(unit: Unit) -> bool:
    stated = (name for name, _ in unit.options.capability_helpers)
    return any(map(unit.mentions, (*ASKING_WORDS, *stated))) or any(map(sounds_like_one, unit.words.split()))
