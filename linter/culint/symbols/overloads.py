"""Which function a call means. Overloads are narrowed by what is known, and the rest stay possible."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.truth import Layered, possibly, surely
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.conversions import Rank, deduce, rank_of
from culint.symbols.environment import Environment, Instance, Lazy, forced
from culint.symbols.function import Function
from culint.symbols.matching import Deduced, Verdict, all_of, matches, same
from culint.symbols.prototypes import Prototypes
from culint.symbols.symbol import Scope
from culint.symbols.templates import Bound, default_of, given, is_pack, key_of, placeholders

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

MAX_OVERLOADS = 64
MAX_RANKED = 24  # viable ones. Of more, each stays possible.


class Choice(NamedTuple):
    instance: Instance
    where: Layered


class _Ranked(NamedTuple):
    instance: Instance
    ranks: list[Rank | None]
    wanted: list[t.Argument]
    is_sure: bool  # that it is viable


class OverloadResolution:
    def __init__(self, semantics: "Semantics") -> None:
        self._semantics = semantics
        self._lookup = semantics.lookup
        self.linked = Prototypes(semantics).linked

    def generic(self, function: Function) -> Instance:
        """It stands for all of a function's instances."""
        owner = self._semantics.classes.generic(self._lookup.class_of(function))
        headers = function.template_headers
        bound: Bound = {key_of(each, i): t.UNBOUND for header in headers for i, each in enumerate(header)}
        return Instance(function, self._scope(function), owner, bound)

    def _scope(self, function: Function) -> Scope:
        record = self._lookup.class_of(function)
        if function.owner or record is None:
            return Scope(function.unit, function.path, record)
        return Scope(function.unit, record.scope.namespace, record)

    def choose(self, overloads: t.Overloads, types: Sequence[Lazy] | None) -> list[Choice]:
        """`types` are those of the arguments, or None if the function is only named."""
        candidates = self.linked(overloads.functions)
        if len(candidates) > 1:
            fitting = {each: its for each, its in candidates.items() if self._fits(each, its, overloads, types)}
            candidates = fitting or candidates
        primaries = [each for each in candidates if not each.is_specialisation] or list(candidates)
        special = [each for each in candidates if each not in primaries]
        if len(primaries) > MAX_OVERLOADS:
            return []
        instances = [self._instance(each, candidates[each], overloads, types) for each in primaries]
        if len(instances) > 1 and any(_overlap(one, other) for one in primaries for other in primaries):
            chosen = self._best(instances, types or ())
            if len(chosen) > 1 and len(ways := _ways_of(types or ())) > 1:
                each_way = ((each, where) for way, where in ways for each in self.choose(overloads, way))
                return [Choice(each, its & where) for (each, its), where in each_way if possibly(its & where)]
        else:
            chosen = [Choice(each, each.function.presence) for each in instances]
        return [each for choice in chosen for each in self._specialised(choice, special, overloads)]

    def _fits(
        self, function: Function, prototypes: Sequence[Function], overloads: t.Overloads, types: Sequence[Lazy] | None
    ) -> bool:
        if overloads.explicit is not None and not function.is_specialisation:
            declared = function.template_parameters if self._own_header(function) else ()
            if not declared or (len(overloads.explicit) > len(declared) and not any(map(is_pack, declared))):
                return False
        return types is None or any(_takes(each.parameters, len(types)) for each in (function, *prototypes))

    def _own_header(self, function: Function) -> bool:
        """Whether its last `template <...>` is its own, and not its class's."""
        record = None if function.owner else self._lookup.class_of(function)
        of_classes = sum(bool(each.head.templates) for each in record.enclosing()) if record else 0
        return len(function.head.templates) > of_classes

    def _instance(
        self, function: Function, prototypes: tuple[Function, ...], overloads: t.Overloads, types: Sequence[Lazy] | None
    ) -> Instance:
        owner = self._semantics.classes.holder(overloads.owner, function)
        instance = Instance(function, self._scope(function), owner, {}, prototypes)
        if not function.head.templates:
            return instance
        has_own, bound = self._own_header(function), instance.bound
        for header in function.template_headers[: -1 if has_own else None]:
            bound |= {each.name: t.UNBOUND for each in header}
            bound |= given(header, owner.arguments) if owner and owner.arguments and not function.owner else {}
        own = function.template_parameters if has_own else ()
        bound |= given(own, overloads.explicit or ())
        for index, parameter in enumerate(own):
            if (key := key_of(parameter, index)) not in bound:
                origin = tuple(
                    node for i in self._deducing(function, key) for each in (types or ())[i] for node in each.origin
                )
                is_named_only = types is None and overloads.explicit is None
                bound[key] = (
                    t.UNBOUND
                    if is_named_only
                    else Lazy(partial(self._deduced, instance, index, types), origin, is_written=False)
                )
        return instance

    def _deducing(self, function: Function, name: str) -> list[slice]:
        """The positions of the arguments whose parameters name a template's parameter."""
        codes = self._semantics.codes
        return [
            slice(index, None if is_pack(each) else index + 1)
            for index, each in enumerate(function.parameters)
            if each.type and name in codes.of(each).mentioned_in(each)
        ]

    def _deduced(self, instance: Instance, index: int, types: Sequence[Lazy] | None) -> t.Argument:
        function = instance.function
        parameter = function.template_parameters[index]
        key, positions = key_of(parameter, index), self._deducing(function, parameter.name)
        for position in positions if types is not None else ():
            from_type = partial(self._deduced_from, self._patterns(instance)[position.start], key)
            found = [t.for_each(each.get(), from_type) for each in (types or ())[position]]
            if position.stop is None and is_pack(parameter):
                return t.Pack(tuple(found))
            if found and type(found[0]) is not t.Unresolved:
                return found[0]
        sources = (each for each in (function, *instance.prototypes) if len(each.template_parameters) > index)
        source = next((each for each in sources if each.template_parameters[index].value), function)
        if positions and not source.template_parameters[index].value:
            return t.UNBOUND
        names = [key_of(each, i) for i, each in enumerate(source.template_parameters)]
        values = [instance.bound.get(key_of(each, i), t.UNKNOWN) for i, each in enumerate(function.template_parameters)]
        environment = Environment(
            instance.scope, instance.owner, instance.bound | dict(zip(names, values, strict=False))
        )
        return default_of(self._semantics, source.template_parameters[index], environment)

    def _deduced_from(self, pattern: t.Argument, key: str, actual: t.Argument) -> t.Argument:
        deduced: Deduced = {}
        deduce(self._semantics, pattern, actual, deduced)
        return deduced.get(key, t.UNKNOWN)

    def _patterns(self, instance: Instance, mark: str = "") -> tuple[t.Argument, ...]:
        """Its parameters' types, with placeholders for its own template's parameters."""

        function = instance.function

        def patterns() -> tuple[t.Argument, ...]:
            own = placeholders(function.template_parameters, mark) if self._own_header(function) else {}
            return self._wanted(function, Environment(instance.scope, instance.owner, instance.bound | own))

        found = self._semantics.once((function, instance.owner, mark), patterns)
        return found if type(found) is tuple else (t.UNKNOWN,) * len(function.parameters)

    def _wanted(self, function: Function, environment: Environment) -> tuple[t.Argument, ...]:
        argument = self._semantics.argument
        return tuple(argument(each.type, environment) if each.type else t.UNKNOWN for each in function.parameters)

    def _ranked(self, instance: Instance, types: Sequence[Lazy]) -> _Ranked | None:
        function, semantics = instance.function, self._semantics
        patterns, declared = self._patterns(instance), function.parameters
        ranks: list[Rank | None] = []
        wanted: list[t.Argument] = []
        for index, lazy in enumerate(types):
            position = min(index, len(declared) - 1)
            if position < 0 or is_pack(declared[position]):
                ranks.append(Rank.EXACT if position >= 0 and declared[position].type else Rank.ELLIPSIS)
                wanted.append(t.UNKNOWN)
                continue
            pattern, actual = patterns[position], lazy.get()
            is_dependent = any(type(each) is t.Placeholder or each is t.UNKNOWN for each in t.nested(pattern))
            if is_dependent and deduce(semantics, pattern, actual, {}) is False and self._is_deduced(instance, pattern):
                return None
            node = declared[position].type
            wanted.append(semantics.argument(node, instance.environment()) if is_dependent and node else pattern)
            is_any = type(t.plain(pattern)) is t.Placeholder and self._is_deduced(instance, pattern)
            ranks.append(
                Rank.EXACT
                if is_any and type(t.plain(actual)) is t.Unresolved
                else rank_of(semantics, actual, wanted[-1])
            )
        enabled = self._is_enabled(instance)
        if Rank.NONE in ranks or enabled is False:
            return None
        return _Ranked(instance, ranks, wanted, None not in ranks and bool(enabled))

    def _is_deduced(self, instance: Instance, pattern: t.Argument) -> bool:
        """Whether no argument is written for a placeholder in it."""
        names = [each.name for each in t.nested(pattern) if type(each) is t.Placeholder]
        values = [instance.bound.get(name) for name in names]
        return all(type(each) is Lazy and not each.is_written for each in values)

    def _is_enabled(self, instance: Instance) -> Verdict:
        """Whether its template's arguments are of the right kinds, and survive `enable_if`."""
        function = instance.function
        if not self._own_header(function):
            return True
        environment, verdicts = instance.environment(), list[Verdict]()
        nodes = [function.result] if function.result and _may_fail(function.result) else []
        for index, parameter in enumerate(function.template_parameters):
            nodes += [each for each in (parameter.type, parameter.value) if each and _may_fail(each)]
            value = instance.bound[key_of(parameter, index)]
            if type(value) is not Lazy or value.is_written:
                is_type = "typedef" in parameter.qualifiers
                wrong = int if is_type else (t.Builtin, t.ClassType, t.Pointer)
                verdicts.append(not isinstance(forced(value), wrong))
            elif not (_has_default(instance, index) or is_pack(parameter) or self._deducing(function, parameter.name)):
                verdicts.append(False)
        for node in nodes:
            found = t.plain(self._semantics.argument(node, environment))
            found = found.target if type(found) is t.Pointer else found
            verdicts.append(False if found is t.INVALID else None if type(found) in (t.Unresolved, t.Varying) else True)
        return all_of(verdicts)

    def _best(self, instances: list[Instance], types: Sequence[Lazy]) -> list[Choice]:
        viable = [ranked for each in instances if (ranked := self._ranked(each, types))]
        chosen = []
        for candidate in viable:
            where = candidate.instance.function.presence
            for other in viable if len(viable) <= MAX_RANKED else ():
                if other is not candidate and self._is_better(other, candidate):
                    where &= ~surely(possibly(other.instance.function.presence))
            chosen += [Choice(candidate.instance, where)] * bool(possibly(where))
        return chosen

    def _is_better(self, one: _Ranked, other: _Ranked) -> bool:
        is_ahead, is_open = False, False
        for index, (mine, theirs) in enumerate(zip(one.ranks, other.ranks, strict=True)):
            if mine is None or theirs is None:
                if same(t.plain(one.wanted[index]), t.plain(other.wanted[index])):
                    continue
                if mine is not Rank.EXACT:
                    return False
                is_open = True
            elif mine > theirs:
                return False
            else:
                is_ahead |= mine < theirs
        if not one.is_sure and (None not in one.ranks or not self._is_enabled(one.instance)):
            return False
        if is_ahead:
            return True
        is_template = [self._own_header(each.instance.function) for each in (one, other)]
        if not all(is_template):
            # Of two that take an argument exactly, a program can have only one that is no template.
            return not is_template[0] and (is_template[1] or is_open)
        return self._covers(other.instance, one.instance) and not self._covers(one.instance, other.instance)

    def _covers(self, general: Instance, special: Instance) -> bool:
        deduced: Deduced = {}
        pairs = zip(self._patterns(general), self._patterns(special, "other "), strict=False)
        has_pack = [any(map(is_pack, each.function.parameters)) for each in (general, special)]
        verdict = all_of([matches(t.plain(pattern), t.plain(other), deduced) for pattern, other in pairs])
        return has_pack[0] or (verdict is not False and not has_pack[1])

    def _specialised(self, choice: Choice, special: list[Function], overloads: t.Overloads) -> list[Choice]:
        primary, left, chosen = choice.instance, choice.where, []
        for function in special if primary.function.head.templates else ():
            key = function, primary.function, primary.owner
            arguments = self._semantics.once(key, self._arguments_of, function, primary, overloads)
            if type(arguments) is not tuple:
                continue
            verdict = all_of(same(each, primary.answer(name)) for name, each in arguments if name in primary.bound)
            if verdict is not False:
                chosen.append(Choice(self._instance(function, (), overloads, None), choice.where & function.presence))
            left &= ~surely(possibly(function.presence)) if verdict else -1
        is_kept = possibly(left) and (primary.function.has_body or not chosen)
        return [*chosen, Choice(primary, left)] if is_kept else chosen

    def _arguments_of(self, function: Function, primary: Instance, overloads: t.Overloads) -> t.Argument:
        """Those for which a function specialises a template, by name. False if it is not that template's."""
        declared, special = primary.function.template_parameters, self._instance(function, (), overloads, None)
        if len(function.parameters) != len(primary.function.parameters):
            return False
        written = self._semantics.once(
            function, self._semantics.arguments, function.specialised_for or (), special.environment()
        )
        deduced: Deduced = {
            key: forced(each) for key, each in given(declared, written if type(written) is tuple else ()).items()
        }
        if len(deduced) < len(declared):
            for pattern, actual in zip(self._patterns(primary), self._patterns(special), strict=True):
                if matches(t.plain(pattern), t.plain(actual), deduced) is False:
                    return False
        return tuple(deduced.items())


def _ways_of(types: Sequence[Lazy]) -> list[tuple[list[Lazy], Layered]]:
    """The arguments' types in each of the ways that the configuration chooses them. No more of them is worked out."""
    known = tuple(each.get() if each.is_known else t.UNKNOWN for each in types)
    return [
        ([old if new is was else Lazy(partial(forced, new), old.origin) for old, was, new in rows], where)
        for way, where in t.combinations(known)
        for rows in [zip(types, known, way, strict=True)]
    ]


def _has_default(instance: Instance, index: int) -> bool:
    """For a parameter of its template. Any of its declarations may give it."""
    lists = (each.template_parameters for each in (instance.function, *instance.prototypes))
    return any(each[index].value for each in lists if len(each) > index)


def _takes(parameters: Sequence[s.Declaration], count: int) -> bool:
    required = sum(each.value is None and not is_pack(each) for each in parameters)
    return required <= count and (count <= len(parameters) or any(map(is_pack, parameters)))


def _overlap(one: Function, other: Function) -> bool:
    return one is not other and bool(possibly(one.presence & other.presence))


def _may_fail(node: s.Node) -> bool:
    """Whether a type depends on a template's arguments in a way that can be a substitution failure."""
    return any(isinstance(each, s.Name) and (each.arguments or each.scope) for each in s.walk(node))
