"""Every use of a name, an overload or an operator in a configuration that lacks it."""

from collections.abc import Iterator, Set
from functools import cache, partial
from itertools import filterfalse
from typing import NamedTuple

from culint.checks.scope import compiled_with_checked
from culint.checks.toolkit.constraints import of_assembly, risky_constraints
from culint.checks.toolkit.guarded_names import GuardedNames
from culint.checks.toolkit.half_names import HalfNames, complete_in, incomplete_halves, relatives_of
from culint.checks.toolkit.half_needs import HalfNeeds
from culint.checks.toolkit.half_tracing import HalfTracer
from culint.checks.toolkit.launched import is_in_launched_kernel
from culint.checks.toolkit.needs import NameNeeds, Need, of_bare_word, of_nvcuda
from culint.checks.toolkit.places import COUNTED_AS, Places, count
from culint.checks.toolkit.spans import place_of, place_of_node
from culint.checks.toolkit.surroundings import CCCL_HEADERS, Surroundings
from culint.checks.toolkit.tracing import Needs, Reached, Tracer, Use
from culint.checks.toolkit.vocabulary import Vocabulary, risky_words
from culint.cuda import surface
from culint.cuda.configs import DEVICE, Configs, union, varies_by_target, whole_columns, whole_rows
from culint.cuda.truth import DEFAULT_LAYER, FREE_LAYER, Layered, by_default, freely, possibly, surely
from culint.interpret.analysis import semantics_of
from culint.parse import syntax as s
from culint.parse.asm import KEYWORDS
from culint.parse.cxx.mentions import ASSEMBLY, UNPARSED
from culint.parse.lexical import WORD, occurrences
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols.compilation import Focus
from culint.symbols.function import Function
from culint.symbols.references import references_of
from culint.symbols.symbol import Alias, NamespaceAlias, Symbol, UsingNamespace

_CCCL_NAMESPACES = frozenset({"cub", "thrust", "cuda"})
_PAST_LIMIT = Unknown("its macros or templates expand to more than the limit")
_TOO_FAR = Unknown("what it needs depends on its arguments, and the search for its instances is past a limit")
_NOT_FOLLOWED = Unknown("it is in a template whose uses could not all be followed")


class Lack(NamedTuple):
    unit: Unit
    span: Span
    need: Need
    failing: Configs
    spelled: Span | None = None  # in the macro that `span` expands
    is_in_a_body: bool = False
    is_reached: bool = True
    site: Span | None = None  # where the template around it is instantiated from
    inside: Span | None = None  # the use itself, if `span` only hands its type to a template


def lacks(project: Project) -> list[Lack]:
    return list(project.each(compiled_with_checked(project), _Finder(project).lacks_in))


class _Finder:
    def __init__(self, project: Project) -> None:
        self._project, self._presence = project, project.presence
        self._semantics = semantics_of(project)
        self._surroundings = project.lasting(Surroundings)
        self._guarded = GuardedNames(project)
        self._places = project.shared(Places)
        self._fragments = cache(self._find_fragments)
        self._constraints = cache(risky_constraints)
        self._constraints_in_sight = cache(self._find_constraints_in_sight)
        self._in_sight = cache(self._is_in_sight)
        self._by_name = Tracer(self._semantics, cache(self._name_reader))
        self._half_names = project.lasting(HalfNames)

    def lacks_in(self, unit: Unit) -> list[Lack]:
        if self._surroundings.is_named_for_another_platform(unit):
            return []
        found = [*self._headers(unit), *self._code(unit)]
        return [] if found and self._surroundings.is_built_with_hip(unit) else found

    def _headers(self, unit: Unit) -> Iterator[Lack]:
        headers = surface.entries("headers")
        for include in unit.summary.includes:
            if include.name not in headers or self._project.includes.resolve(unit, include):
                continue
            if include.name.startswith(CCCL_HEADERS) and self._surroundings.has_own_cccl(unit):
                continue
            need = Need(f"`<{include.name}>`", headers[include.name])
            span = unit.span(include.start, include.end)
            live = self._presence.of_arm(unit, include.arm)
            count(unit, span, live, need.accepted)
            yield from self._as_written(unit, span, live, need)

    def _as_written(self, unit: Unit, span: Span, live: Layered, need: Need) -> Iterator[Lack]:
        if failing := self._surroundings.shortfall(unit, live, need.accepted | need.provided):
            yield Lack(unit, span, need, failing)

    def _code(self, unit: Unit) -> Iterator[Lack]:
        words, places = frozenset(unit.words.split()), self._places
        offsets = list(places.of_toolkit_names(unit, words, self._risky(unit, words)))
        for name, safe in self._guarded.among(unit, words).items():
            found = places.of_word_or_macro(unit, name, safe, words)
            offsets += (
                found if found and places.are_any_doubtful(unit, found, self._surroundings.provided(unit, name)) else ()
            )
        for safe in self._risky(unit, {"fragment"}).values() if self._fragments(unit) else ():
            offsets += (at for name in sorted(self._fragments(unit) & words) for at in places.of_word(unit, name, safe))
        for offset in self._constraints(unit):
            macro = unit.define_at(offset)
            offsets += occurrences(macro.name, unit.code) if macro else [offset]
        symbols: dict[Symbol, None] = {}
        for offset in offsets:
            users = list(references_of(self._project).users_at(unit, offset))
            symbols |= dict.fromkeys(users)
            if not users and (word := WORD.match(unit.source.text, offset)):
                for need in of_bare_word(self._surroundings, unit, word[0]):
                    yield from self._as_written(unit, unit.span(*word.span()), self._presence.at(unit, offset), need)
        for symbol in symbols:
            if possibly(symbol.presence):
                yield from self._in_head(symbol)
                yield from self._in_symbol(symbol, self._by_name)
        by_type = cache(self._half_tracer)  # Its budget is the file's.
        for symbol, (halves, passes) in self._holding_halves(unit, words).items():
            yield from filterfalse(self._is_found_in_its_template, self._in_symbol(symbol, by_type(halves, passes)))

    def _is_found_in_its_template(self, lack: Lack) -> bool:
        """Such a use is not repeated for the code in another file that hands the template its type."""
        if not (lack.inside and lack.need.is_named and lack.inside.path in self._project.by_path):
            return False
        holders = references_of(self._project).functions_at(self._project.unit(lack.inside.path), lack.inside.start)
        own = (self._lack(holder, each) for holder in holders for each in self._by_name.reached_in(holder))
        return not lack.failing & ~union(each.failing for each in own if each and each.span == lack.inside)

    def _holding_halves(self, unit: Unit, words: Set[str]) -> dict[Symbol, tuple[frozenset[str], Configs]]:
        """Those that can come by a half which some pass has only in part, with those types and passes."""
        places, closure = self._places, self._project.includes.closure(unit)
        found: dict[Symbol, tuple[frozenset[str], Configs]] = {}
        for half in sorted(incomplete_halves(places.compiled(unit))):
            if not places.is_any_line_doubtful(unit, complete := complete_in(half)):
                continue
            names = sorted(self._half_names.leading_to(half, closure) & words)
            for offset in (each for name in names for each in places.of_word(unit, name, complete)):
                passes = places.compiled_under(unit, self._presence.at(unit, offset)) & ~complete
                # A class's methods can come by whatever the class can.
                users = list(references_of(self._project).users_at(unit, offset))
                for symbol in self._semantics.index.with_members(users):
                    halves, earlier = found.get(symbol, (frozenset(), 0))
                    # A pair has scalars for its members, and functions make one of the other.
                    found[symbol] = halves | relatives_of(half), earlier | passes
        return found

    def _find_fragments(self, unit: Unit) -> frozenset[str]:
        """The aliases of WMMA fragments that a file may use."""
        if not any(map(unit.mentions, ("wmma", "mma_sync", "fill_fragment"))):
            return frozenset()
        holders = self._project.mentioning_among("wmma", self._project.includes.closure(unit))
        references = references_of(self._project).of_word("fragment", union(each.bit for each in holders))
        return frozenset(each.user.name for each in references if type(each.user) is Alias)

    def _risky(self, unit: Unit, words: Set[str]) -> Vocabulary:
        """The words that name something which a pass of the file may lack."""
        possible = possibly(self._project.targets.possible(unit))
        found = risky_words(words, partial(self._in_sight, unit))
        return {word: safe for word, safe in found.items() if possible & ~safe}

    def _is_in_sight(self, unit: Unit, word: str) -> bool:
        """A library may be opened in a header, and a type may come from whoever instantiates a template."""
        if word in _CCCL_NAMESPACES and not (unit.mentions(word) or word == "cub"):
            return False
        is_library = word in _CCCL_NAMESPACES or word in ("cooperative_groups", "cg", "nvcuda", "wmma")
        files = self._project.includes.closure(unit) if is_library else self._semantics.lookup.compiled_with(unit)
        is_held = unit.mentions(word) or bool(self._project.mentioning_among(word, files))
        return is_held and not (word in _CCCL_NAMESPACES and self._surroundings.has_own_cccl(unit))

    def _find_constraints_in_sight(self, unit: Unit) -> set[Configs]:
        """A body may take its asm statements from a file that it includes, or from a header's macro."""
        closure = self._project.includes.closure(unit)
        holders = (each for word in KEYWORDS for each in self._project.mentioning_among(word, closure))
        return {safe for each in {unit, *holders} for safe in self._constraints(each).values()}

    def _name_reader(self, symbol: Symbol) -> tuple[Focus, Needs]:
        unit, words = symbol.unit, symbol.words
        guarded, fragments = self._guarded.among(unit, words), self._fragments(unit) & words
        risky = guarded | self._risky(unit, words | {"fragment"} if fragments else words)
        for safe in self._constraints_in_sight(unit):
            risky[ASSEMBLY] = risky.get(ASSEMBLY, safe) & safe
        lacking = self._places.compiled(unit) & union(~safe for safe in risky.values())
        focus = Focus({*risky, UNPARSED, *fragments}, surely(lacking) & (DEFAULT_LAYER | FREE_LAYER))
        of_names = NameNeeds(self._semantics, self._surroundings, risky.keys(), guarded.keys()).at
        return focus, lambda place: of_assembly(place.node) if type(place.node) is s.Assembly else of_names(place)

    def _half_tracer(self, halves: frozenset[str], passes: Configs) -> Tracer:
        @cache
        def names_in(files: int) -> frozenset[str]:
            return frozenset().union(*(self._half_names.leading_to(half, files) for half in halves))

        return HalfTracer(
            self._semantics,
            halves,
            passes,
            lambda symbol: names_in(self._project.includes.closure(symbol.unit)),
            lambda: HalfNeeds(self._semantics, self._surroundings, halves).at,
            self._name_reader,
        )

    def _in_head(self, symbol: Symbol) -> Iterator[Lack]:
        """Attributes and namespaces, which are no part of the syntax, and which no template puts off."""
        unit, attributes = symbol.unit, surface.entries("attributes")
        if isinstance(symbol, UsingNamespace | NamespaceAlias) and "nvcuda" in symbol.target[:2]:
            if need := of_nvcuda(self._surroundings, unit):
                yield from self._as_written(unit, symbol.span, symbol.presence, need)
        elif isinstance(symbol, Function) and not symbol.words.isdisjoint((*attributes, "__launch_bounds__")):
            for written in symbol.variants:
                for token in written.tokens(0, len(written.code)):
                    word, label = token[0], f"`{token[0]}`"
                    accepted = attributes.get(word)
                    if word == "__launch_bounds__":
                        accepted = surface.accepting(word, ["?"] * len(written.attribute(word) or ()))
                        label += " with these arguments"
                    if accepted:
                        span, spelled = place_of(unit, token)
                        found = self._as_written(unit, span, written.where & symbol.presence, Need(label, accepted))
                        yield from (lack._replace(spelled=spelled) for lack in found)

    def _in_symbol(self, symbol: Symbol, tracer: Tracer) -> Iterator[Lack]:
        walked = tracer.walk(symbol)
        if walked.is_past_limit:
            self._project.leave_undecided(COUNTED_AS, symbol.span, _PAST_LIMIT)
        found = [(use, lack) for use in walked.uses if (lack := self._lack(symbol, Reached(use, symbol.unit)))]
        if not symbol.is_template:
            yield from (lack for _, lack in found)
        elif found or walked.is_dependent:
            instances = tracer.instances_of(symbol, walked)
            sure = [lack for each in tracer.in_instances(symbol, instances) if (lack := self._lack(symbol, each))]
            yield from sure
            if instances.is_past_limit and not found and not sure:
                self._project.leave_undecided(COUNTED_AS, symbol.span, _TOO_FAR)
            for use, lack in found:
                if not any(each.span == lack.span for each in sure) and not (instances.found and instances.is_complete):
                    yield from self._unreached(symbol, use, lack, instances.is_complete)

    def _unreached(self, symbol: Symbol, use: Use, lack: Lack, is_unused: bool) -> Iterator[Lack]:
        """A guard that is wrong is wrong whoever instantiates it, but breaks no build until someone does."""
        is_library = self._project.targets.is_offered(symbol.unit)
        has_own_guard = varies_by_target(by_default(use.where), DEVICE & by_default(symbol.presence))
        is_direct = use.need.is_named and not use.through
        is_in_every_instance = freely(use.where) & lack.failing
        if is_direct and has_own_guard and (is_in_every_instance or self._is_guarded_within_branch(use, lack)):
            yield lack._replace(is_reached=is_library)
        elif (
            is_direct and is_library and is_in_every_instance and self._is_launched(symbol, lack, is_in_every_instance)
        ):
            yield lack
        elif failing := _beyond_any_argument(lack.need, lack.failing):
            yield lack._replace(failing=failing, is_reached=is_library or not is_unused)
        if not is_unused and not is_library:
            self._project.leave_undecided(COUNTED_AS, lack.span, _NOT_FOLLOWED)

    def _is_launched(self, symbol: Symbol, lack: Lack, passes: Configs) -> bool:
        if (is_launched := is_in_launched_kernel(self._semantics, symbol, passes)) is None:
            self._project.leave_undecided(COUNTED_AS, lack.span, _NOT_FOLLOWED)
        return bool(is_launched)

    def _is_guarded_within_branch(self, use: Use, lack: Lack) -> bool:
        """An arch guard inside every `if constexpr` around a use was written for the arguments that get there."""
        unit, node, code = lack.unit, use.node, self._semantics.codes.of(use.node)
        branches = [
            code.span(each)
            for each in s.walk(code.tree)
            if isinstance(each, s.If) and each.is_constexpr and each.start <= node.start < each.end
        ]
        if not branches or any(each.path != unit.path for each in branches):
            return False
        innermost = max(each.start for each in branches)
        outside, here = (by_default(self._presence.at(unit, at)) for at in (innermost, lack.span.start))
        return varies_by_target(here, DEVICE & outside)

    def _lack(self, symbol: Symbol, reached: Reached) -> Lack | None:
        use, root, site = reached
        need, targets = use.need, self._project.targets
        live = use.where & targets.possible(symbol.unit) if root is not symbol.unit else use.where
        if not (failing := self._surroundings.shortfall(root, live, need.accepted | need.provided)):
            return None
        codes, node = self._semantics.codes, use.through or use.node
        span, spelled = place_of_node(codes, node)
        inside = place_of_node(codes, use.node)[0] if use.through else None
        if inside and inside.path == span.path:
            site, inside, (span, spelled) = span, None, place_of_node(codes, use.node)
        is_in_a_body = isinstance(symbol, Function) and codes.of(node) in (symbol.bodies() or ())
        return Lack(self._project.unit(span.path), span, need, failing, spelled, is_in_a_body, True, site, inside)


def _beyond_any_argument(need: Need, failing: Configs) -> Configs:
    """Where the toolkit lacks a name altogether, on a target for which another toolkit has it."""
    failing &= ~whole_rows(need.accepted)
    is_for_some_targets = whole_rows(need.accepted) & DEVICE & ~need.accepted
    return failing & DEVICE & whole_columns(need.accepted) if is_for_some_targets else failing
