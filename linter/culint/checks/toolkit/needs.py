"""What a piece of code asks of the toolkit: a name, an overload, a field or a WMMA fragment."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import chain
from typing import NamedTuple

from culint.checks.toolkit.guarded_names import guard_of, is_limited, macro_guard
from culint.checks.toolkit.surroundings import CCCL_HEADERS, Surroundings
from culint.checks.toolkit.vocabulary import USUAL_ALIASES, global_words, member_words
from culint.cuda import overloads, surface
from culint.cuda.configs import DEVICE, GRID, Configs, union
from culint.cuda.prototypes import ANY, HALVES, bare, prototypes
from culint.cuda.truth import ALWAYS, Layered, possibly
from culint.parse import syntax as s
from culint.parse.lexical import words_of
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.compilation import Place
from culint.symbols.environment import Environment
from culint.symbols.library_types import toolkit_name
from culint.symbols.names import path_of
from culint.symbols.references import references_of
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Alias, Class, Enum, NamespaceAlias, Using

# Thrust's and libcu++'s names are too like the standard library's to be known without their namespace.
_SEARCHED_UNQUALIFIED = ("cub", "cooperative_groups", "nvcuda::wmma")
_CCCL_NAME = re.compile(r"(?:cub|thrust|cuda)(?:::|$)|CUB_|THRUST_|Cub")
_TOOLKIT_API = re.compile("cu(da)?[A-Z]")
_RESERVED = re.compile("__|cuda[A-Z]")
WMMA = "nvcuda::wmma"


class Need(NamedTuple):
    label: str
    accepted: Configs
    namespace: str = ""
    provided: Configs = 0  # by the project's own declarations
    definition: Span | None = None  # the guard of a project's symbol
    is_named: bool = True  # as opposed to an operator or a conversion


class Wanted(NamedTuple):
    """With no `need`, it only tells that a type is not known which could give one."""

    node: s.Node
    need: Need | None
    where: Layered = ALWAYS
    through: s.Node | None = None


def ways_of(semantics: Semantics, nodes: Sequence[s.Node], place: Place) -> list[tuple[tuple[str, ...], Layered]]:
    """The types of some expressions by their names in the table, in each of the ways that they can be."""
    types = tuple(each.get() for each in semantics.expressions.lazy_types(nodes, place.environment))
    return [(tuple(map(toolkit_name, way)), where) for way, where in t.combinations(types)]


class NameNeeds:
    """`words` are those worth a look, and `guarded` the project's own among them."""

    def __init__(self, semantics: Semantics, surroundings: Surroundings, words: Set[str], guarded: Set[str]) -> None:
        self._semantics, self._surroundings, self._words, self._guarded = semantics, surroundings, words, guarded

    def at(self, place: Place) -> Iterator[Wanted]:
        node = place.node
        if isinstance(node, s.Name) and node.name in self._words and not node.local:
            yield from self._of_name(node, place)
        elif isinstance(node, s.Member) and node.member.name in self._words:
            yield from self._of_field(node, place)
        elif isinstance(node, s.Declaration) and "fragment" in self._words and "typedef" not in node.qualifiers:
            yield from self._of_fragment(node, place)
        elif isinstance(node, s.Unparsed):
            for word in sorted(words_of(node.text) & self._words):
                yield from (
                    Wanted(node, need) for need in of_bare_word(self._surroundings, place.environment.scope.unit, word)
                )

    def _of_name(self, name: s.Name, place: Place) -> Iterator[Wanted]:
        environment = place.environment
        if self._may_be_dropped(place) or (qualifier := self._namespaces_before(name, place)) is None:
            return
        scope, usings = environment.scope._replace(owner=None), environment.root.usings
        found = self._semantics.lookup.find(scope, qualifier, name.name, usings)
        qualifier = tuple(filter(None, found[0].head.qualifier if found and type(found[0]) is Using else qualifier))
        if not qualifier and name.name in global_words():
            wanted = self._of_global(name, place)
        elif need := self._of_member(name, qualifier, place):
            wanted = iter([Wanted(name, need)])
        elif name.name in self._guarded and found:
            wanted = self._of_own(name, place)
        elif name.name in self._guarded and not qualifier:
            wanted = self._of_own_macro(name, place)
        else:
            return
        yield from (each for each in wanted if self._is_the_toolkits(each.need, place))

    def _namespaces_before(self, name: s.Name, place: Place) -> tuple[str, ...] | None:
        """With aliases resolved. None if a name is a template's parameter, or belongs to a class."""
        semantics, environment = self._semantics, place.environment
        if name.scope is None:
            return None if _is_local_to_a_class(semantics, name.name, environment) else ()
        if any(isinstance(each, s.Name) and each.arguments is not None for each in s.walk(name.scope)):
            return None
        first, *rest = path_of(name.scope)
        root = next(each for each in s.walk(name.scope) if isinstance(each, s.Name) and each.scope is None)
        if first and not root.local and _is_local_to_a_class(semantics, first, environment):
            return None
        named = (
            semantics.lookup.find(environment.scope._replace(owner=None), (), first, environment.root.usings)
            if first
            else ()
        )
        if any(type(each) in (Alias, Class, Enum) for each in named) and not root.local:
            return None
        if root.local or any(type(each) is NamespaceAlias for each in named):
            meant = semantics.meaning(root, environment)
            return (*meant.qualifier, meant.name, *rest) if type(meant) is t.External and not meant.arguments else None
        return (first, *rest)

    def _may_be_dropped(self, place: Place) -> bool:
        """Whether a macro that is not in sight takes the name as an argument, and so may paste it."""
        role = place.role
        callee = role.callee if isinstance(role, s.Call) and not place.use else None
        return isinstance(callee, s.Name) and callee.name.isupper()

    def _of_global(self, name: s.Name, place: Place) -> Iterator[Wanted]:
        word, use, unit = name.name, place.use, place.environment.scope.unit
        if (
            word != "nvcuda"
            and word.isalpha()
            and word.islower()
            and not (name.arguments if word in ("texture", "surface") else use)
        ):
            return
        if word == "nvcuda":  # Before `::`, its members speak for themselves.
            if not isinstance(place.role, s.Name) and (need := of_nvcuda(self._surroundings, unit)):
                yield Wanted(name, need)
            return
        if not use and self._declares_itself(name):
            return
        declared = surface.having("names", "", word)
        # An argument in capitals may be a macro that stands for several.
        has_macro = use and any(
            isinstance(each, s.Call) and getattr(each.callee, "name", "").isupper() for each in use.arguments
        )
        if not use or has_macro:
            yield Wanted(name, Need(f"`{word}`", declared, provided=self._surroundings.provided(unit, word)))
            return
        for arguments, where in ways_of(self._semantics, use.arguments, place):
            if word in surface.owners("overloads") and word not in surface.owners("prototypes"):
                viable = surface.accepting(word, arguments) or GRID
            else:
                viable = overloads.of_call(word, arguments).accepted if word in surface.owners("prototypes") else GRID
            if word in surface.varying("prototypes") and _may_depend(word, arguments):
                yield Wanted(name, None)
            label = _call_label(word, arguments) if declared & ~viable else f"`{word}`"
            if (accepted := declared & viable) != GRID:
                provided = self._surroundings.provided(unit, word, "", arguments)
                yield Wanted(name, Need(label, accepted, provided=provided), where)

    def _declares_itself(self, name: s.Name) -> bool:
        """As in `struct textureReference* unused`, which needs no definition."""
        tokens = self._semantics.codes.of(name).rendering.tokens_of(name.start - len("struct") - 1, name.end + 2)
        return bool(tokens) and tokens[0][0] == "struct" and tokens[-1][0] in ("*", "&")

    def _of_member(self, name: s.Name, qualifier: tuple[str, ...], place: Place) -> Need | None:
        environment = place.environment
        if qualifier:
            namespaces = ["::".join((USUAL_ALIASES.get(qualifier[0], qualifier[0]), *qualifier[1:]))]
        elif name.name in surface.entries("standard"):  # as `max` is, which outlives CUB's
            return None
        else:
            opened = map("::".join, self._semantics.lookup.opened(environment.scope, environment.root.usings))
            namespaces = [each for path in opened if (each := USUAL_ALIASES.get(path, path)) in _SEARCHED_UNQUALIFIED]
        for namespace in namespaces:
            if (accepted := surface.having("names", namespace, name.name)) != GRID:
                written = "::".join(filter(None, path_of(name)[:-1])) or namespace
                provided = self._surroundings.provided(
                    environment.scope.unit, name.name, namespace if qualifier else ""
                )
                return Need(f"`{written}::{name.name}`", accepted, namespace, provided=provided)
        return None

    def _is_the_toolkits(self, need: Need | None, place: Place) -> bool:
        if need is None or need.definition or not _CCCL_NAME.match(need.namespace or need.label.strip("`")):
            return True
        unit = place.environment.scope.unit
        # Many projects and libraries have a namespace called `cuda`.
        is_ambiguous = need.namespace == "cuda" and not self._surroundings.includes_any(unit, CCCL_HEADERS)
        return not is_ambiguous and not self._surroundings.has_own_cccl(unit)

    def _of_own(self, name: s.Name, place: Place) -> Iterator[Wanted]:
        """A project's symbol, whose guard may be stricter than its user's."""
        word, surroundings, environment = name.name, self._surroundings, place.environment
        if word in surface.entries("standard") or _TOOLKIT_API.match(word):
            return
        # A plain word may also be a function of a library that is not in sight.
        is_plain = not name.scope and word.isalpha() and word.islower()
        if is_plain and self._semantics.lookup.opened(environment.scope, environment.root.usings):
            return
        namesakes = surroundings.declared(environment.scope.unit, word)
        ways = (
            ways_of(self._semantics, place.use.arguments, place)
            if place.use and len(namesakes) > 1
            else [(None, ALWAYS)]
        )
        for arguments, where in ways:
            if any(ANY in each for each in arguments or ()):
                yield Wanted(name, None)
            fitting = [each for each in namesakes if surroundings.may_take(each, arguments)]
            accepted = union(possibly(each.presence) for each in fitting)
            for symbol in fitting[:1] if fitting and is_limited(fitting[0], accepted) else ():
                if (guard := guard_of(symbol)) is not None:
                    label = _call_label(word, arguments) if arguments and len(fitting) < len(namesakes) else f"`{word}`"
                    yield Wanted(name, Need(label, accepted, definition=symbol.unit.directive_span(guard)), where)

    def _of_own_macro(self, name: s.Name, place: Place) -> Iterator[Wanted]:
        """A project's macro stays a name in the passes that do not define it."""
        project, word, unit = self._semantics.project, name.name, place.environment.scope.unit
        span = self._semantics.codes.span(name)
        if span.path not in project.by_path or self._surroundings.declared(unit, word):
            return
        sites = project.includes.includers(project.unit(span.path)) if span.path != unit.path else ()
        offset = next((include.start for includer, include in sites if includer is unit), span.start)
        if guard := macro_guard(unit, word):
            defined = possibly(project.presence.evaluate(unit, offset, f"defined({word})").truth.true)
            yield from [Wanted(name, Need(f"`{word}`", defined, definition=guard))] * bool(defined & DEVICE)

    def _of_field(self, node: s.Member, place: Place) -> Iterator[Wanted]:
        word = node.member.name
        members = self._semantics.expressions.member(node, place.environment) if word in member_words("") else None
        for member, where in t.options(members):
            struct = member.owner if type(member) is t.External else None
            if type(struct) is t.External or (type(struct) is t.ClassType and struct.symbol.is_model):
                accepted = surface.having("fields", t.spelled(struct), word)
                yield Wanted(node.member, Need(f"`{t.spelled(struct)}::{word}`", accepted), where)

    def _of_fragment(self, node: s.Declaration, place: Place) -> Iterator[Wanted]:
        """Only an object needs the fragment's type to be complete."""
        written = node.type
        while isinstance(written, s.ArrayOf | s.ConstOf):
            written = written.element if isinstance(written, s.ArrayOf) else written.target
        if not isinstance(written, s.Name):
            return
        for type_, where in t.options(self._semantics.argument(written, place.environment)):
            if type(type_) is t.External and type_.name == "fragment" and type_.qualifier[-1:] in ((), ("wmma",)):
                for arguments, its in t.combinations(type_.arguments or ()):
                    if any(type(each) is t.Unresolved for each in arguments):
                        yield Wanted(node, None)
                    if shape := _fragment_shape(arguments):
                        need = Need(f"the WMMA fragment `{shape}`", surface.having("fragments", "", shape), WMMA)
                        yield Wanted(written, need, where & its)


def of_bare_word(surroundings: Surroundings, unit: Unit, word: str) -> Iterator[Need]:
    """In code that could not be parsed, only a name that is reserved for the toolkit tells what it is."""
    if _RESERVED.match(word) and word in surface.entries("names"):
        yield Need(f"`{word}`", surface.having("names", "", word), provided=surroundings.provided(unit, word))


def of_nvcuda(surroundings: Surroundings, unit: Unit) -> Need | None:
    """`<mma.h>` declares its namespace only for the targets that have WMMA, but other headers do so for all."""
    if surroundings.includes_any(unit, ("cuda/", "cuda_awbarrier", "cuda_pipeline", "cooperative_groups/", "cub/")):
        return None
    return (
        Need("the namespace `nvcuda`", global_words()["nvcuda"], WMMA)
        if surroundings.includes_any(unit, ("mma.h",))
        else None
    )


def _is_local_to_a_class(semantics: Semantics, word: str, environment: Environment) -> bool:
    """Whether an unqualified word is a member, or a template's parameter."""
    around = list(environment.scope.owner.enclosing()) if environment.scope.owner else []
    if word in environment.root.bound or any(word == each.name for its in around for each in its.template_parameters):
        return True
    bases = (base for each in around if each.bases for base in references_of(semantics.project).bases_of(each))
    return any(semantics.index.members(record, word) for record in chain(around, bases))


def _may_depend(function: str, arguments: tuple[str, ...]) -> bool:
    """Whether the types that are not known could select an overload that some configuration lacks."""
    limited = (tuple(map(bare, each.parameters)) for each, where in prototypes(function) if where != GRID)
    return any(ANY in each for each in arguments) and any(
        all(
            ANY in given or given == taken or overloads.NUMBERS.issuperset((given, taken))
            for given, taken in zip(arguments, parameters, strict=False)
        )
        for parameters in limited
    )


def _fragment_shape(arguments: tuple[t.Argument, ...]) -> str | None:
    """`matrix_a 16x16x16 __half`. Where the sizes are not known, the first shape of that role and element."""
    if len(arguments) < 5:
        return None
    role, m, n, k, element = (t.spelled(t.plain(each)).replace(" ", "") for each in arguments[:5])
    fragments = surface.entries("fragments")
    if f"{m}{n}{k}".isdigit():
        return shape if (shape := f"{role} {m}x{n}x{k} {element}") in fragments else None
    alike = [shape for shape in fragments if shape.startswith(f"{role} ") and shape.endswith(f" {element}")]
    return max(sorted(alike), key=lambda shape: fragments[shape].bit_count(), default=None)


def _call_label(name: str, arguments: tuple[str, ...]) -> str:
    telling = next((type_ for type_ in arguments if type_.rstrip("*") in HALVES), None)
    if not telling and name.startswith("atomic") and ANY not in arguments[0]:
        telling = arguments[0]
    return f"`{name}` on `{telling.rstrip('*')}`" if telling else f"`{name}` with these arguments"
