"""The words that can name something which a configuration lacks. They decide which files are worth opening."""

from functools import cache
from typing import TYPE_CHECKING

from culint.cuda import surface
from culint.cuda.configs import GRID, Configs
from culint.cuda.surface_types import HALVES, spellings_of
from culint.parse.lexical import words_of

if TYPE_CHECKING:
    from culint.analysis.project import Project

# The usual short names of two namespaces, which are often made in a header that is not in sight.
USUAL_ALIASES = {"cg": "cooperative_groups", "wmma": "nvcuda::wmma"}

# For each word, the configurations in which no use of it can fail.
Vocabulary = dict[str, Configs]


def _narrow(vocabulary: Vocabulary, word: str, configs: Configs) -> None:
    vocabulary[word] = vocabulary.get(word, GRID) & configs


@cache
def unqualified_words() -> Vocabulary:
    words = dict(surface.entries("names"))
    for name, configs in (*surface.entries("attributes").items(), *surface.entries("emitted").items()):
        _narrow(words, name, configs)
    for function, configs in surface.common_to_all("overloads").items():
        _narrow(words, function, configs)
    for half in HALVES:
        for spelling in spellings_of(half):
            _narrow(words, spelling, surface.having("overloads", "operator+=", f"{half}, {half}"))
    return words


@cache
def member_words(root: str) -> Vocabulary:
    """The members of a library's namespaces, or with an empty root the fields of structs."""
    words: Vocabulary = {}
    kind: surface.Kind = "names" if root else "fields"
    for owner in surface.owners(kind):
        if not root or owner.partition("::")[0] == root:
            for name, configs in surface.entries(kind, owner).items():
                _narrow(words, name, configs)
    if root == "nvcuda":
        for configs in surface.entries("fragments").values():
            _narrow(words, "fragment", configs)
    return words


@cache
def _roots() -> dict[str, str]:
    """Each word that can start a library's qualified name, with that library's outermost namespace."""
    spelled = {owner: owner for owner in surface.owners("names") if owner and "::" not in owner}
    return spelled | {"nvcuda": "nvcuda"} | {alias: full.partition("::")[0] for alias, full in USUAL_ALIASES.items()}


def risky_words(words: frozenset[str]) -> Vocabulary:
    """Those of a text's words that the table knows."""
    found: Vocabulary = {}
    libraries = (member_words(root) for word, root in _roots().items() if word in words)
    for vocabulary in (unqualified_words(), member_words(""), *libraries):
        for word in vocabulary.keys() & words:
            _narrow(found, word, vocabulary[word])
    return found


class MacroWords:
    """Macros stand in for the words of their bodies, since a use counts where it is expanded."""

    def __init__(self, project: "Project") -> None:
        self._project = project
        self._macros = project.presence.macros
        self._safe: Vocabulary = {}

    def risky(self, words: frozenset[str]) -> Vocabulary:
        found = risky_words(words)
        for name in self._macros.definers.keys() & words:
            if (safe := self._safe_in(name)) != GRID:
                _narrow(found, name, safe)
        return found

    def _safe_in(self, name: str) -> Configs:
        if name not in self._safe:
            self._safe[name] = safe = GRID
            definers = self._project.units_in(self._macros.definers[name])
            bodies = {define.body or "" for unit in definers for define in self._macros.defines_in(unit)[name]}
            for configs in self.risky(words_of(" ".join(bodies))).values():
                safe &= configs
            self._safe[name] = safe
        return self._safe[name]
