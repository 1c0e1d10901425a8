"""From an `#if` on the target, through the reference graph, to the functions in which it may make a difference."""

from collections.abc import Iterator
from itertools import takewhile

from culint.checks.abi.difference import Difference
from culint.checks.abi.differences import Differences
from culint.checks.abi.splits import Split
from culint.checks.abi.uses import Use, Uses
from culint.interpret.analysis import semantics_of
from culint.preprocess.project import Project
from culint.source.reads import remembered
from culint.source.unknowns import Kind, Unknown
from culint.symbols.function import Function, Space
from culint.symbols.references import Reference, references_of
from culint.symbols.symbol import Class, Symbol

MAX_SYMBOLS = 256
MAX_STEPS = 4000
SPLITS = Kind("tests of the target outside device code", ("arch-dependent-abi", "arch-in-host-code"))

_TOO_MANY = Unknown(f"more symbols depend on it than the limit of {MAX_SYMBOLS}")
_TOO_LONG = Unknown(f"what depends on it takes more steps to follow than the limit of {MAX_STEPS:,}")
_TOO_DEEP = Unknown("a type that depends on it is nested too deeply, or has more layouts than the limit")


class Follower:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._semantics, self._references = semantics_of(project), references_of(project)

    @remembered
    def uses_of(self, split: Split, macros: tuple[str, ...], may_declare: bool) -> list[Use]:
        return list(self._follow(split, macros, may_declare))

    def _follow(self, split: Split, macros: tuple[str, ...], may_declare: bool) -> Iterator[Use]:
        pending = dict.fromkeys(self._declared_in(split) if may_declare else ())
        functions: dict[Function, None] = {}
        differing: set[Symbol] = set()
        names: set[str] = set()
        steps = 0

        def reach(references: list[Reference]) -> None:
            for user in self._users(references, split):
                pending.update({} if user in differing else {user: None})
                functions.update({user: None} if isinstance(user, Function) else {})

        for name in macros:
            reach(self._references.of_word(name))
        while pending and len(differing) <= MAX_SYMBOLS and steps <= MAX_STEPS:
            del pending[symbol := next(iter(pending))]
            differences = Differences(self._semantics, names, MAX_STEPS - steps)
            differs = _has(differences.of_symbol(symbol), split)
            steps += differences.steps
            if not differs:
                continue
            differing.add(symbol)
            for each in (each for each in self._beside(symbol) if each.name):
                names.add(each.name)
                reach(self._references.to(each))
            # A template may get at a member through its class alone.
            record = None if isinstance(symbol, Class) else self._semantics.lookup.class_of(symbol)
            is_reachable = record and record.name and self._is_read_outside_device_code(symbol, split)
            for each in (record, *self._references.derived_from(record)) if record and is_reachable else ():
                names.add(each.name)
                reach(self._references.to(each))
        differences = Differences(self._semantics, names, MAX_STEPS)
        uses = Uses(self._semantics, differences)
        for function in takewhile(lambda _: differences.steps <= MAX_STEPS, functions):
            found = uses.in_function(function, with_decisions=bool(names) and split.depends_on_target)
            yield from (use for use in found if use.difference.split == split)
        if len(differing) > MAX_SYMBOLS or max(steps, differences.steps) > MAX_STEPS:
            self._project.leave_undecided(SPLITS, split.span, _TOO_MANY if len(differing) > MAX_SYMBOLS else _TOO_LONG)
        elif differences.is_past_limit:
            self._project.leave_undecided(SPLITS, split.span, _TOO_DEEP)

    def _is_read_outside_device_code(self, member: Symbol, split: Split) -> bool:
        if not member.name.isidentifier():
            return True
        named = self._references.of_word(member.name, self._semantics.lookup.compiled_with(member.unit))
        return any(self._users(named, split))

    def _beside(self, symbol: Symbol) -> list[Symbol]:
        """A class may go by the name of a `typedef` after it."""
        is_record = type(symbol) is Class
        if is_record:
            return self._semantics.index.symbols_of(symbol.region, symbol.item, symbol.owner)
        return [symbol]

    def _declared_in(self, split: Split) -> Iterator[Symbol]:
        """And the class or the function that it stands in, unless only the device runs that."""
        index, (start, end) = self._semantics.index, split.range
        region = index.region(split.unit)
        around = [each for each in index.at(region, start) if each.item.body_start < start < each.item.body_end]
        if any(isinstance(each, Function) for each in around):
            yield from (each for each in around if isinstance(each, Function) and Space.HOST in each.space)
            return
        record = next((each for each in around if isinstance(each, Class)), None)
        yield from around
        yield from (
            each
            for each in self._references.functions_at(split.unit, start)
            if each.unit is not split.unit and Space.HOST in each.space
        )
        items = [item for item in (index.items_of(record) if record else region.items) if start < item.start < end]
        symbols = (each for item in items for each in index.symbols_of(region, item, record))
        yield from (each for each in symbols if not isinstance(each, Function))

    def _users(self, references: list[Reference], split: Split) -> Iterator[Symbol]:
        closure = self._project.includes.closure
        for reference in references:
            user = reference.user
            if isinstance(user, Function):
                is_in_head = (reference.position or reference.offset) < user.item.body_start or not user.has_body
                if (is_in_head or reference.position is None) if user.is_kernel else Space.HOST in user.space:
                    yield from [user] * bool(closure(user.unit) & split.unit.bit)
            elif closure(user.unit) & split.unit.bit:
                yield user.owner if user.owner and getattr(user, "is_field", False) else user


def _has(differences: list[Difference], split: Split) -> bool:
    return any(each.split == split for each in differences)
