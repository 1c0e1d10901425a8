"""The words that can name something which a configuration lacks. They decide which files are worth opening."""

from collections import defaultdict
from collections.abc import Callable, Set
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from culint.cuda import overloads, surface
from culint.cuda.configs import GRID, Configs
from culint.cuda.layouts import spellings_of
from culint.cuda.prototypes import HALVES, bare, prototypes
from culint.cuda.truth import by_default
from culint.parse.lexical import occurrences, words_of
from culint.source.reads import remembered

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# The usual short names of two namespaces, which are often made in a header that is not in sight.
USUAL_ALIASES = {"cg": "cooperative_groups", "wmma": "nvcuda::wmma"}

# Libraries give out this struct, so code can have one without naming it.
_HANDED_OUT = "cudaDeviceProp"

# For each word, the configurations in which no use of it can fail.
Vocabulary: TypeAlias = dict[str, Configs]


def _narrow(vocabulary: Vocabulary, word: str, configs: Configs) -> None:
    vocabulary[word] = vocabulary.get(word, GRID) & configs


@cache
def global_words() -> Vocabulary:
    words = dict(surface.entries("names"))
    for name, configs in surface.entries("attributes").items():
        _narrow(words, name, configs)
    words["nvcuda"] = surface.having("names", "nvcuda::wmma", "fragment")
    return dict.fromkeys(_overloaded(), GRID) | words


@cache
def _overloaded() -> frozenset[str]:
    """The functions whose overloads differ between configurations."""
    return frozenset(filter(str.isidentifier, surface.owners("overloads") | surface.varying("prototypes")))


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
def _structs_with() -> dict[str, list[tuple[str, Configs]]]:
    """By field. Many are common words, such as `flags`."""
    structs = defaultdict(list)
    for struct in surface.owners("fields"):
        for field, configs in surface.entries("fields", struct).items():
            structs[field].append((struct, configs))
    return structs


@cache
def _roots() -> dict[str, str]:
    """Each word that can start a library's qualified name, with that library's outermost namespace."""
    spelled = {root: root for root in (owner.partition("::")[0] for owner in surface.owners("names")) if root}
    return spelled | {alias: full.partition("::")[0] for alias, full in USUAL_ALIASES.items()}


@cache
def _overload_risks(function: str) -> list[tuple[list[str], Configs]]:
    """For each overload, the words of which a call needs one in sight to mean it, and where such a call compiles."""
    if function not in surface.owners("prototypes"):
        return [([], surface.accepting(function, each.split(", "))) for each in surface.entries("overloads", function)]
    risks = []
    for parameters in {tuple(map(bare, each.parameters)) for each, where in prototypes(function) if where != GRID}:
        types = [parameter.rstrip("*") for parameter in parameters]
        telling = next((name for name in types if name in HALVES), types[0] if function.startswith("atomic") else "")
        spellings = ["short", "uint16_t", "ushort"] if "short" in telling else spellings_of(telling) if telling else []
        risks.append((spellings, overloads.of_call(function, parameters).accepted))
    return risks


def risky_words(words: Set[str], in_sight: Callable[[str], bool]) -> Vocabulary:
    """Those of `words` that the table knows. `in_sight` tells the words that can name namespaces and types."""
    found: Vocabulary = {}
    libraries = (member_words(root) for word, root in _roots().items() if in_sight(word))
    for vocabulary in (global_words(), *libraries):
        for word in vocabulary.keys() & words:
            _narrow(found, word, vocabulary[word])
    for word in _structs_with().keys() & words:
        for struct, configs in _structs_with()[word]:
            if struct == _HANDED_OUT or in_sight(struct):
                _narrow(found, word, configs)
    for function in _overloaded() & found.keys():
        for spellings, configs in _overload_risks(function):
            if configs and found[function] & ~configs and (not spellings or any(map(in_sight, spellings))):
                _narrow(found, function, configs)
    return found


def may_be_member(text: str, word: str, offset: int) -> bool:
    """Many members of structs and libraries are common words, which matter only after `.`, `->` or `::`."""
    before = text[max(0, offset - 80) : offset].rstrip()
    if before.endswith((".", "->")):
        return word in member_words("")
    return before.endswith("::") and (not before.endswith("std::") or before.endswith("cuda::std::"))


class MacroRisk(NamedTuple):
    defined: Configs  # where it has a body that can fail
    safe: Configs


class MacroWords:
    """Macros stand in for the words of their bodies, since a use counts where it is expanded."""

    def __init__(self, project: "Project") -> None:
        self._project = project
        self._macros = project.presence.macros
        self._running: set[str] = set()

    def risky(self, words: Set[str]) -> dict[str, MacroRisk]:
        names = (self._macros.definers.keys() & words) - self._running
        return {name: risk for name in sorted(names) if (risk := self._risk(name))}

    @remembered
    def _risk(self, name: str) -> MacroRisk | None:
        self._running.add(name)
        defined = unsafe = 0
        for unit in self._project.units_in(self._macros.definers[name]):
            for define in self._macros.defines_in(unit)[name]:
                if lacking := self._lacking(define.body or ""):
                    where = by_default(self._project.presence.of_arm(unit, define.arm))
                    defined |= where if where & lacking else 0
                    unsafe |= where & lacking
        self._running.remove(name)
        return MacroRisk(defined, GRID & ~unsafe) if unsafe else None

    @remembered
    def _lacking(self, body: str) -> Configs:
        if "(" not in body and "_" not in body and "cu" not in body:
            return 0
        words, safe = words_of(body), GRID

        def is_in_sight(word: str) -> bool:
            return word in words or (word not in _roots() and bool(self._project.mentioning(word)))

        for word, configs in risky_words(words, is_in_sight).items():
            if word in global_words() or any(may_be_member(body, word, at) for at in occurrences(word, body)):
                safe &= configs
        for risk in self.risky(words).values():
            safe &= risk.safe
        return GRID & ~safe
