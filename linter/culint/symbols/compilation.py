"""The code that a compiler looks at: all of it, whether or not it can run, but for what `if constexpr` discards."""

from collections.abc import Hashable, Iterator, Set
from typing import NamedTuple

from culint.cuda.truth import ALWAYS, FREE_LAYER, POSSIBLE_LAYER, Layered, by_default, disputed, possibly, surely
from culint.parse import syntax as s
from culint.parse.cxx.mentions import UNPARSED, Mention
from culint.preprocess.macros import LIBRARY_MACROS
from culint.symbols import types as t
from culint.symbols.auto import is_deduced
from culint.symbols.environment import Environment, Instance, Lazy
from culint.symbols.function import Function, Instantiation
from culint.symbols.names import LocalVariable
from culint.symbols.overloads import Choice
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Alias, Class, Enumerator, Symbol, Variable

MAX_COPIES = 32  # of the statements that a macro repeats, which differ in what they read

_OPERATIONS = (s.Binary, s.Index, s.Unary, s.Choice, s.Call, s.Assign)


class Place(NamedTuple):
    """`role` is the node that it is part of. Under a condition that is not understood, `where` is only possible."""

    node: s.Node
    environment: Environment
    where: Layered
    role: s.Node | None = None

    @property
    def use(self) -> s.Call | s.Launch | None:
        """The call or launch of which it names the function."""
        role = self.role
        is_called = isinstance(role, s.Call) and role.callee is self.node
        is_launched = isinstance(role, s.Launch) and role.kernel is self.node
        return role if isinstance(role, s.Call | s.Launch) and (is_called or is_launched) else None


class Focus(NamedTuple):
    """What is worth a look: code that some `passes` compile, in statements that have one of some `words`.

    A local alias that is declared with such a word counts as one. With `follows_variables` so does a variable.
    """

    words: Set[str] | None = None
    passes: Layered = ALWAYS
    follows_variables: bool = False


EVERYTHING = Focus()


class Compilation:
    """One walk over a symbol.

    Without an `instance` a template's parameters are unknown, and both sides of its `if constexpr` count, though
    not in the free layer.
    """

    def __init__(
        self, semantics: Semantics, symbol: Symbol, instance: Instance | None = None, focus: Focus = EVERYTHING
    ) -> None:
        self._semantics, self._symbol, self._instance, self._focus = semantics, symbol, instance, focus
        self._words: set[Mention] = set(focus.words or ())
        # Any `return` may convert to a result that is declared with one of the words.
        result = symbol.result if isinstance(symbol, Function) and focus.follows_variables else None
        self._skips_statements = focus.words is not None and not (result and self._is_named_in(result))
        self._environments: list[Environment] = []
        self._copies: dict[int, list[tuple[dict[s.Local, object], Layered]]] = {}
        self._meanings: dict[tuple[Environment, s.Local], object] = {}
        self._generic_lambdas = 0
        self.is_past_limit = False

    @property
    def reads(self) -> dict[Hashable, t.Argument]:
        """The template's arguments that have been read so far, by the walk or by whoever it gave an environment."""
        return {key: value for environment in self._environments for key, value in environment.reads.items()}

    def __iter__(self) -> Iterator[Place]:
        symbol, environment = self._symbol, self._environment()
        for node, where in _declared_parts(symbol):
            if type(node) is s.Declaration:
                self._declares_with_a_word(node)
            yield from self._walk(Place(node, environment, symbol.presence & where))
        if isinstance(symbol, Function) and symbol.has_body and self._may_matter(symbol):
            bodies = symbol.bodies()
            self.is_past_limit = bodies is None
            for body in (each for each in bodies or () if each.where & self._focus.passes):
                environment = self._environment()
                self._semantics.enter(environment, body)
                for using in body.usings:
                    yield Place(using, environment, symbol.presence & body.where)
                yield from self._walk(Place(body.tree, environment, symbol.presence & body.where))

    def _may_matter(self, function: Function) -> bool:
        """It spares parsing a body that has none of the words."""
        names = {each if isinstance(each, str) else each.name for each in self._words}
        if (
            not self._skips_statements
            or type(function) is Instantiation
            or not all(map(str.isidentifier, names - {UNPARSED}))
        ):
            return True
        return not names.isdisjoint(function.words)

    def _environment(self) -> Environment:
        symbol, instance, semantics = self._symbol, self._instance, self._semantics
        if isinstance(symbol, Function):
            environment = (instance or semantics.overloads.generic(symbol)).environment()
        else:
            owner = instance.owner if instance else semantics.classes.generic(symbol.owner)
            environment = semantics.names.environment_of(symbol, owner, [t.UNBOUND] * len(symbol.template_parameters))
        self._environments.append(environment)
        return environment

    def _walk(self, root: Place) -> Iterator[Place]:
        pending, passes = [root], self._focus.passes
        while pending:
            node, environment, where, role = place = pending.pop()
            if not where & passes or (role and self._is_passed_over(node, role)):
                continue
            yield place
            if isinstance(node, s.Shared):
                yield from self._shared(node, environment, where)
            elif isinstance(node, s.Function):
                yield from self._lambda(node, environment, where)
            elif type(node) is not s.Name or node.scope or node.arguments:
                pending += [Place(part, environment, its, node) for part, its in reversed(self._parts(place))]

    def _is_passed_over(self, node: s.Node, role: s.Node) -> bool:
        if self._focus.words is None:
            return False
        if type(node) is s.Declaration:
            return not self._declares_with_a_word(node) and not (node.value and self._is_mentioned_in(node.value))
        is_statement = self._skips_statements and type(role) is s.Block and type(node) is not s.Block
        is_operand = isinstance(node, _OPERATIONS) and not (type(role) is s.Call and role.callee is node)
        return (is_statement or is_operand) and not self._is_mentioned_in(node)

    def _declares_with_a_word(self, node: s.Declaration) -> bool:
        has_word = node.type is not None and self._is_named_in(node.type)
        is_deduced_from_one = node.type and node.value and is_deduced(node.type) and self._is_mentioned_in(node.value)
        if (has_word or is_deduced_from_one) and (self._focus.follows_variables or "typedef" in node.qualifiers):
            self._words.update(node.locals)
        return has_word

    def _is_mentioned_in(self, node: s.Node) -> bool:
        return not self._words.isdisjoint(self._semantics.codes.of(node).mentions.names.within(node))

    def _is_named_in(self, type_: s.Node) -> bool:
        """A type's parts need not lie within it, as those of a declarator do not."""
        return any(type(each) is s.Name and (each.local or each.name) in self._words for each in s.walk(type_))

    def _parts(self, place: Place) -> list[tuple[s.Node, Layered]]:
        node, environment, where, _ = place
        if isinstance(node, s.Directive):
            sides = [(node.then, node.true), (node.otherwise, node.false)]
        elif isinstance(node, s.If) and node.is_constexpr:
            true, false = self._kept(node, environment)
            sides = [(node.condition, ALWAYS), (node.then, true), (node.otherwise, false)]
        elif isinstance(node, s.Member):
            sides = [(each, ALWAYS) for each in (node.owner, *(node.member.arguments or ()))]
        else:
            return [(each, where) for each in s.children(node)]
        return [(part, where & kept) for part, kept in sides if part]

    def _kept(self, node: s.If, environment: Environment) -> tuple[Layered, Layered]:
        """Outside a template nothing is discarded, except by NV_IF_TARGET, which nvcc settles in the preprocessor."""
        spelled = self._semantics.codes.of(node).rendering.token_at(node.start)[2]
        is_target_test = spelled is not None and spelled[0] == LIBRARY_MACROS
        if not (is_target_test or self._symbol.is_template or self._generic_lambdas):
            return ALWAYS, ALWAYS
        is_open = self._instance is None and self._symbol.is_template and not is_target_test
        true = false = 0
        for value, where in t.options(self._semantics.constant(node.condition, environment)):
            if isinstance(value, int):
                true, false = (true | where, false) if value else (true, false | where)
            else:
                unsure = where & ~FREE_LAYER if is_open else where & POSSIBLE_LAYER
                true, false = true | unsure, false | unsure
        # `&&` and `||` of unknowns give both values, each only as possible.
        either = surely(possibly(true & false) & ~by_default(true | false)) & ~FREE_LAYER if is_open else 0
        return true | either, false | either

    def _lambda(self, node: s.Function, around: Environment, where: Layered) -> Iterator[Place]:
        types = (part for each in node.parameters if each.type for part in s.walk(each.type))
        is_generic = any(isinstance(each, s.Name) and (each.name == "auto" or each.local) for each in types)
        self._generic_lambdas += is_generic
        environment = around.inner(node.depth)
        environment.is_lambda = True
        for part in s.children(node):
            yield from self._walk(Place(part, environment, where, node))
        self._generic_lambdas -= is_generic

    def _shared(self, node: s.Shared, around: Environment, where: Layered) -> Iterator[Place]:
        """A dispatch macro's copies are walked once for each meaning of the outer names that they read."""
        environment = around.inner(node.depth)
        environment.rebound = node.rebound
        earlier = self._copies.setdefault(id(node.body), [])
        for read, covered in earlier:
            if not where & ~covered and all(self._meaning(each, environment) == its for each, its in read.items()):
                return
        if len(earlier) >= MAX_COPIES:
            self.is_past_limit = True
            return
        outside = self._words
        self._words = outside - node.rebound.keys() | {each for each, here in node.rebound.items() if here in outside}
        yield from self._walk(Place(node.body, environment, where, node))
        self._words = outside
        earlier.append(({each: self._meaning(each, environment) for each in list(environment.passed)}, where))

    def _meaning(self, local: s.Local, environment: Environment) -> object:
        key = environment.home(local)
        if key not in self._meanings:
            self._meanings[key] = self._find_meaning(*key)
        return self._meanings[key]

    def _find_meaning(self, home: Environment, local: s.Local) -> object:
        first = local.declarations[0]
        if "typedef" in first.qualifiers and first.type:
            return self._semantics.argument(first.type, home)
        if first.value and ("constexpr" in first.qualifiers or isinstance(first.type, s.ConstOf)):
            value = self._semantics.constant(first.value, home)
            if not isinstance(value, t.Unresolved):
                return value
        return self._semantics.expressions.of_local(LocalVariable(local, home))


def _declared_parts(symbol: Symbol) -> list[tuple[s.Node, Layered]]:
    """The syntax of a symbol outside any body."""
    if isinstance(symbol, Variable):
        return [*symbol.declarations]
    if isinstance(symbol, Alias):
        return symbol.targets
    parts: list[s.Node | None] = [*symbol.template_parameters, *(symbol.specialised_for or ())]
    if isinstance(symbol, Function):
        parts += (symbol.result, *symbol.parameters)
    elif isinstance(symbol, Class):
        parts += symbol.bases
    elif isinstance(symbol, Enumerator) and symbol.written_value and not symbol.distance:
        parts.append(symbol.written_value.tree)
    where = symbol.variants[0].where if symbol.variants else ALWAYS
    return [(part, where) for part in parts if part]


def functions_used(semantics: Semantics, place: Place) -> list[Choice]:
    """The instances that a name, a member or a called object may mean. One of several is only possible."""
    node, environment, _, _ = place
    expressions, use = semantics.expressions, place.use
    if isinstance(use, s.Call):
        meant = expressions.callee(use, environment)
    elif isinstance(node, s.Name):
        meant = semantics.meaning(node, environment)
    else:
        meant = expressions.member(node, environment) if isinstance(node, s.Member) else t.UNKNOWN
    if use and not any(isinstance(each, t.Overloads | t.External | t.ClassType) for each, _ in t.options(meant)):
        meant = t.for_each(semantics.type_of(node, environment), lambda each: expressions.methods(each, "operator()"))
    choices = []
    for overloads, where in t.options(meant):
        if use and type(overloads) is t.ClassType:
            overloads = semantics.classes.constructors(overloads)
        if type(overloads) is t.Overloads:
            chosen = semantics.overloads.choose(overloads, _argument_types(semantics, place))
            doubtful = disputed(each.where for each in chosen)
            sure = POSSIBLE_LAYER | ~surely(possibly(doubtful))
            choices += [Choice(each.instance, each.where & where & sure) for each in chosen]
    return choices


def _argument_types(semantics: Semantics, place: Place) -> list[Lazy] | None:
    environment, function = place.environment, place.environment.root.function
    if use := place.use:
        return semantics.expressions.lazy_types(use.arguments, environment)
    if isinstance(function, Instantiation) and isinstance(place.node, s.Name) and place.node.name == function.name:
        listed = (each.type for each in function.parameters if each.type)
        return [Lazy(lambda node=node: t.plain(semantics.argument(node, environment)), (node,)) for node in listed]  # type: ignore[misc]
    return None
