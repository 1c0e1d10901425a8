"""Names that reach a file only because some toolkit's headers happen to bring them in."""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache
from typing import NamedTuple

from culint.checks.includes.adding import adding
from culint.checks.includes.outside import ANYTHING, OutsideHeaders
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda import includes
from culint.cuda.configs import GRID, Configs, toolkits_in, union, whole_rows
from culint.cuda.truth import ALWAYS, possibly
from culint.diagnostics.findings import Finding, Label, toolkit_names
from culint.diagnostics.shortfall import shortfall
from culint.diagnostics.support import severity_after
from culint.diagnostics.wording import describe_toolkits
from culint.parse.expansion import ExpansionLimitError
from culint.parse.lexical import WORD, occurrences
from culint.parse.outline import end_of_braces
from culint.parse.tokens import Token
from culint.preprocess.dependence import through_macros
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.variants import token_variants
from culint.source.spans import Span

MOST_USES_SHOWN = 10


class _Lack(NamedTuple):
    """The toolkits with which a translation unit does not get a name, and those with which it does."""

    source: Unit
    lacking: Configs
    bringing: Configs


class _Use(NamedTuple):
    span: Span
    name: str
    failing: Configs
    lack: _Lack


def names_not_included(project: Project) -> Iterator[Finding]:
    return project.each(project.checked, _findings_in)


def _findings_in(unit: Unit) -> Iterator[Finding]:
    by_header = defaultdict(list)
    for use in sorted(_uses_in(unit), key=lambda use: use.span):
        by_header[includes.header_for(use.name)].append(use)
    return (_finding(unit, header, uses) for header, uses in by_header.items())


def _uses_in(unit: Unit) -> Iterator[_Use]:
    project = unit.project
    outside = project.lasting(OutsideHeaders)
    if outside.of(unit) == ANYTHING:
        return
    macros = project.presence.macros
    written = frozenset(unit.words.split())
    used_macros = written & macros.definers.keys()
    words = written | through_macros(unit, len(unit.source.text), " ".join(used_macros)) if used_macros else written
    for name in _spelled_with(words):
        if not includes.lacking(name, outside.of(unit)) or not (lack := _lack(unit, name, outside)):
            continue
        namespace, _, word = name.rpartition("::")
        surroundings = project.lasting(Surroundings)
        if surroundings.has_own_cccl(unit) or not macros.names.isdisjoint(name.split("::")):
            continue
        found = [
            _Use(span, name, failing, lack)
            for span in _places(unit, name, used_macros)
            if (failing := shortfall(unit, project.presence.at(unit, span.start), GRID & ~lack.lacking))
        ]
        if found and not surroundings.provided(unit, word, namespace, None):
            yield from found


@cache
def _by_last_word() -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in includes.names():
        names[name.rpartition(":")[2]].append(name)
    return names


def _spelled_with(words: Set[str]) -> list[str]:
    candidates = (name for word in _by_last_word().keys() & words for name in _by_last_word()[word])
    return sorted(name for name in candidates if words >= set(name.split("::")))


def _lack(unit: Unit, name: str, outside: OutsideHeaders) -> _Lack | None:
    """If no toolkit that the project may use brings the name in, it comes from somewhere that is not in sight."""
    project = unit.project
    sources, lacks = outside.sources(unit), []
    for source in sources:
        headers = outside.of_source(source)
        toolkits = whole_rows(possibly(project.targets.possible(source)))
        lacking, bringing = includes.lacking(name, headers) & toolkits, includes.bringing(name, headers) & toolkits
        if lacking and bringing:
            lacks.append(_Lack(source, lacking, bringing))
    sure = (
        lack for lack in lacks if len(lacks) == len(sources) or project.includes.sure_closure(lack.source) & unit.bit
    )
    return max(sure, key=lambda lack: lack.lacking.bit_count(), default=None)


def _places(unit: Unit, name: str, macros: Set[str]) -> list[Span]:
    """Where the name stands, or a macro that expands to it."""
    word = name.rpartition(":")[2]
    leading = [word, *(macro for macro in macros if word in through_macros(unit, len(unit.source.text), macro))]
    regions = {_statement_around(unit.code, offset) for each in leading for offset in occurrences(each, unit.code)}
    offsets = set()
    for start, end in regions:
        try:
            found = [set(_uses_among(tokens, name)) for _, tokens in token_variants(unit, start, end, ALWAYS)]
        except ExpansionLimitError:
            continue
        # A macro that yields the name in only some of its meanings may be the guard.
        offsets |= {offset for offset in set().union(*found) if unit.code.startswith(word, offset)}
        offsets |= set.intersection(*found) if found else set()
    words = (WORD.match(unit.source.text, offset) for offset in offsets)
    return [unit.span(*match.span()) for match in words if match]


def _statement_around(code: str, offset: int) -> tuple[int, int]:
    start = code.rfind(";", 0, offset) + 1
    start = max(start, code.rfind("{", start, offset) + 1, code.rfind("}", start, offset) + 1)
    end = offset
    while (semicolon := code.find(";", end)) >= 0 and (brace := code.find("{", end, semicolon)) >= 0:
        end = end_of_braces(code, brace)
    return start, semicolon if semicolon >= 0 else len(code)


def _uses_among(tokens: list[Token], name: str) -> Iterator[int]:
    wanted = name.replace("::", " :: ").split()
    words = ["", "", *(token[0] for token in tokens)]
    for index, token in enumerate(tokens):
        start = index + 3 - len(wanted)
        if token[0] == wanted[-1] and start >= 2 and words[start : index + 3] == wanted:
            owner, mark = words[start - 2 : start]
            if mark not in (".", "->") and not (mark == "::" and (owner == ">" or _is_name(owner))):
                yield token[1]


def _is_name(word: str) -> bool:
    return word.isidentifier() and word not in ("return", "using", "typename", "const", "else", "typedef", "new")


def _finding(unit: Unit, header: str, uses: list[_Use]) -> Finding:
    first, *others = uses
    source, _, bringing = first.lack
    failing = union(use.failing for use in uses)
    last = toolkits_in(bringing)[-1]
    when = "" if source is unit else f" when {unit.project.relative(source.path)} is compiled"
    also = (Label(use.span, "also here" if use.name == first.name else f"also `{use.name}`") for use in others)
    return Finding(
        f"`{first.name}` is not declared with {describe_toolkits(first.failing)}{when}: "
        f"the included headers bring it in only with {describe_toolkits(bringing)}",
        Label(first.span, "used here"),
        tuple(also)[:MOST_USES_SHOWN],
        help=f"include <{header}>",
        toolkits=toolkit_names(failing),
        fix=adding(unit, header, [use.span.start for use in uses]),
        severity=severity_after(unit.project, unit.path, last) if last < toolkits_in(failing)[0] else None,
    )
