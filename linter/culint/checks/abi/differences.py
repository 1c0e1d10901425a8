"""What a type, an expression or a symbol depends on that differs between the host pass and a device pass."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from functools import partial

from culint.checks.abi.difference import Difference, Kind, distinct, in_macros
from culint.checks.abi.splits import disagreeing, split_around
from culint.cuda.configs import HOST, Configs, whole_rows
from culint.cuda.truth import ALWAYS, Layered, freely, possibly
from culint.diagnostics.findings import Label
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.classes import Definition, Found
from culint.symbols.environment import Environment, Instance
from culint.symbols.function import Function, Space
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Alias, Class, Enum, Enumerator, Symbol, Variable
from culint.symbols.walking import Placed, walk

# Symbols followed from one, and ways in which the fields of one class can be present.
MAX_DEPTH = 48
MAX_LAYOUTS = 64

# The types of a class's fields, and the passes in which it has just those.
_Way = tuple[tuple[str, ...], Layered]


class Differences:
    """Only `suspects` are looked up: the names of the symbols that are so far known to differ."""

    def __init__(self, semantics: Semantics, suspects: Container[str], most_steps: int) -> None:
        self._semantics = semantics
        self._suspects = suspects
        self._known: dict[Hashable, list[Difference]] = {}
        self._writes: dict[Hashable, dict[s.Local | None, list[Placed]]] = {}
        self._depth = self.steps = 0
        self._most_steps = most_steps
        self.is_past_limit = False  # on depth, or on the layouts of a class

    def of_type(self, node: s.Node | None, environment: Environment) -> list[Difference]:
        """Those of kind LAYOUT matter only to an object of the type. The others make it another type."""
        return distinct([*self._in_macros(node), *self._of_type(node, environment)]) if node else []

    def of_value(self, node: s.Node | None, environment: Environment) -> list[Difference]:
        found = distinct([*self._in_macros(node), *self._of_value(node, environment)]) if node else []
        if not found or not node:
            return []
        # The tree is that of one meaning of each macro, so its value tells nothing of theirs.
        of_macros = [each for each in found if each.kind is Kind.MACRO]
        others = (each for each in found if each.kind is not Kind.MACRO)
        return of_macros + distinct(others, may_differ(self._semantics.constant(node, environment)))

    def of_arguments(self, name: s.Name, environment: Environment) -> list[Difference]:
        """Those of a name's template arguments, and of its qualifier's."""
        found = self.of_arguments(name.scope, environment) if name.scope else []
        for argument in filter(self._may_lead_on, name.arguments or ()):
            is_type = self._is_type(argument, environment)
            each = self.of_type(argument, environment) if is_type else self.of_value(argument, environment)
            found += (difference for difference in each if difference.kind is not Kind.LAYOUT)
        return found

    def of_symbol(self, symbol: Symbol) -> list[Difference]:
        """With its template's parameters unknown."""
        semantics, record = self._semantics, self._semantics.lookup.class_of(symbol)
        owner = semantics.classes.generic(record)
        namesakes = semantics.declarations_of(symbol) if symbol.name else ()
        if type(symbol) is Class:
            twins = [each for each in namesakes if type(each) is Class] if symbol in namesakes else [symbol]
            is_plain = not symbol.is_template
            return self._of_class(
                semantics.names.record(twins, owner) if is_plain else semantics.classes.generic(symbol)
            )
        return self._of_found(Found(namesakes if symbol in namesakes else (symbol,), owner))

    def _once(self, key: Hashable, compute: Callable[[], Iterable[Difference]]) -> list[Difference]:
        self.is_past_limit |= key not in self._known and self._depth >= MAX_DEPTH
        if key not in self._known and self._depth < MAX_DEPTH and self.steps <= self._most_steps:
            self.steps += 1
            self._known[key] = []  # what a cycle sees
            self._depth += 1
            try:
                self._known[key] = distinct(compute())
            finally:
                self._depth -= 1
        return self._known.get(key, [])

    def _in_macros(self, node: s.Node) -> Iterator[Difference]:
        code = self._semantics.codes.of(node)
        return iter(()) if code.is_model else in_macros(code.unit, code.rendering.tokens_of(node.start, node.end))

    def _may_lead_on(self, node: s.Node) -> bool:
        self.steps += 1
        code = self._semantics.codes.of(node)
        is_named = any(type(each) is s.Local or each in self._suspects for each in code.mentioned_in(node))
        return is_named or any(origin for _, _, origin in code.rendering.tokens_of(node.start, node.end))

    def _is_type(self, node: s.Node, environment: Environment) -> bool:
        if isinstance(node, s.Name):
            return all(isinstance(each, t.Type) for each, _ in t.options(self._semantics.meaning(node, environment)))
        return isinstance(node, s.PointerTo | s.ReferenceTo | s.ConstOf | s.ArrayOf)

    def _of_type(self, node: s.Node, environment: Environment) -> Iterator[Difference]:
        if isinstance(node, s.PointerTo | s.ReferenceTo):
            yield from (each for each in self._of_type(node.target, environment) if each.kind is not Kind.LAYOUT)
        elif isinstance(node, s.ConstOf):
            yield from self._of_type(node.target, environment)
        elif isinstance(node, s.ArrayOf):
            yield from (*self._of_type(node.element, environment), *self.of_value(node.bound, environment))
        elif isinstance(node, s.Name):
            yield from (*self.of_arguments(node, environment), *self.of_name(node, environment))
            if node.local or node.name in self._suspects:
                yield from self._of_class(self._semantics.meaning(node, environment))

    def _of_value(self, node: s.Node, environment: Environment) -> Iterator[Difference]:
        if not self._may_lead_on(node):
            return
        if isinstance(node, s.Measure):
            layout = self._semantics.layouts.of(self._semantics.expressions.measured(node.operand, environment))
            is_type = self._is_type(node.operand, environment)
            measured = (
                self._of_type(node.operand, environment)
                if is_type
                else iter(self._of_class(self._semantics.type_of(node.operand, environment)))
            )
            yield from distinct(measured, may_differ(layout))
        elif isinstance(node, s.Name):
            yield from self.of_arguments(node, environment)
            is_wanted = (node.local or node.name in self._suspects) and not self._is_type(node, environment)
            yield from self.of_name(node, environment) if is_wanted else ()
        elif isinstance(node, s.Call) and isinstance(node.callee, s.Name) and node.callee.arguments:
            yield from self._of_instances(node, environment)
            yield from (each for child in s.children(node) for each in self._of_value(child, environment))
        elif isinstance(node, s.Member):
            yield from self._of_value(node.owner, environment)
        elif isinstance(node, s.Cast | s.Braces):
            parts = node.items if isinstance(node, s.Braces) else (node.operand,)
            yield from (each for part in parts for each in self._of_value(part, environment))
        elif not isinstance(node, s.Function):
            yield from (each for child in s.children(node) for each in self._of_value(child, environment))

    def _of_instances(self, call: s.Call, environment: Environment) -> Iterator[Difference]:
        """A function template's result may come from a member of one of its arguments."""
        semantics = self._semantics
        if not any(each in self._suspects for each in semantics.codes.of(call).mentioned_in(call.callee)):
            return
        callee = semantics.expressions.callee(call, environment)
        types = semantics.expressions.lazy_types(call.arguments, environment)
        for instance, _ in semantics.overloads.choose(callee, types) if type(callee) is t.Overloads else ():
            key = (instance.function, id(call), environment.root)
            yield from self._once(key, partial(self._of_result, instance.function, instance))

    def of_name(self, name: s.Name, environment: Environment) -> Iterator[Difference]:
        if name.local:
            writes = [each for each in self._writes_to(name, environment) if each[0].end <= name.start]
            key = (name.local, len(writes), environment.home(name.local)[0])
            yield from self._once(key, lambda: self._of_local(name, environment, writes))
            return
        looked_up = self._semantics.names.looked_up(name, environment) if name.name in self._suspects else None
        for found, _ in t.options(looked_up):
            yield from self._of_found(found) if type(found) is Found else ()

    def _writes_to(self, name: s.Name, environment: Environment) -> list[Placed]:
        """The assignments to a local or a part of it, and where its address is taken."""
        assert name.local
        code, local = self._semantics.codes.of(name), environment.home(name.local)[1]
        if (code, environment.root) not in self._writes:
            found = self._writes[code, environment.root] = defaultdict(list)
            for node, inner in walk(code.tree, environment.root):
                if isinstance(node, s.Assign) and (root := s.root_of(node.target)):
                    found[root.local].append((node, inner))
                elif isinstance(node, s.Unary) and node.operator == "&" and isinstance(node.operand, s.Name):
                    found[node.operand.local].append((node, inner))
        return self._writes[code, environment.root][local]

    def _of_local(self, name: s.Name, environment: Environment, writes: list[Placed]) -> Iterator[Difference]:
        """What was written to it before, back to the last statement that may have overwritten it all."""
        assert name.local
        home, local = environment.home(name.local)
        code, sources = self._semantics.codes.of(name), list[tuple[s.Node, Environment]]()
        for declared in local.declarations:
            if "typedef" in declared.qualifiers:
                yield from self.of_type(declared.type, home)
            elif declared.value and "parameter" not in declared.qualifiers:
                sources.append((declared.value, home))
        for node, inner in writes:
            if isinstance(node, s.Assign):
                is_whole = node.operator == "=" and isinstance(node.target, s.Name)
                sources[0 if is_whole else len(sources) :] = [(node.value, inner)]
            else:
                sources = []
        for value, inner in sources:
            for each in self.of_value(value, inner):
                step = Label(code.span(value), f"`{local.name}` depends on `{each.name}`")
                yield each._replace(steps=(*each.steps, step))

    def _of_found(self, found: Found) -> list[Difference]:
        symbols = tuple(each for each in found.symbols if not each.is_model and not isinstance(each, Class))
        return self._once((symbols, found.owner), lambda: self._of_symbols(symbols, found.owner)) if symbols else []

    def _of_symbols(self, symbols: Sequence[Symbol], owner: t.ClassType | None) -> Iterator[Difference]:
        if isinstance(symbols[0], Function):
            defined = (each for symbol in symbols for each in self._semantics.lookup.definitions(symbol))
            return self._of_results([each for each in dict.fromkeys(defined) if isinstance(each, Function)])
        return self._of_declarations(symbols, owner)

    def _of_declarations(self, symbols: Sequence[Symbol], owner: t.ClassType | None) -> Iterator[Difference]:
        """Those of aliases, constants or enumerators of one name."""
        semantics, name = self._semantics, symbols[0].name
        kind = Kind.TYPE if isinstance(symbols[0], Alias) else Kind.VALUE
        meanings: list[tuple[object, Layered]] = []
        values: list[tuple[t.Argument, Layered]] = []
        inherited: list[Difference] = []
        for symbol in symbols:
            unbound = [t.UNBOUND] * len(symbol.template_parameters)
            inside = semantics.names.environment_of(symbol, semantics.classes.holder(owner, symbol), unbound)
            for node, where in _definitions_of(symbol):
                meanings.append((semantics.codes.of(node).spelling(node), where & symbol.presence))
                found = self.of_type(node, inside) if kind is Kind.TYPE else self.of_value(node, inside)
                for each in distinct(found, _in_both_passes(symbol.presence)):
                    own_kind = Kind.LAYOUT if each.kind is Kind.LAYOUT and kind is Kind.TYPE else kind
                    inherited.append(each.through(name, own_kind, symbol.span))
                if len(symbols) > 1:
                    values.append((semantics.argument(node, inside), where & symbol.presence))
        if len(symbols) > 1 and (failing := disagreeing(meanings)) and not self._have_a_stand_in(symbols[0], values):
            yield from _at_first_split(symbols, kind, failing & may_differ(t.one_of(values)))
        yield from inherited

    def _have_a_stand_in(self, user: Symbol, definitions: list[tuple[t.Argument, Layered]]) -> bool:
        """Whether the host knows its own class by the name of the device's, so that nvcc's stub joins the two."""
        on_host = {self._on_host(user, value) for value, _ in definitions}
        return [*map(type, on_host)] == [t.ClassType]

    def _on_host(self, user: Symbol, type_: t.Argument) -> t.Argument:
        semantics = self._semantics
        namesakes = semantics.lookup.in_sight(user.unit, type_.symbol.name) if type(type_) is t.ClassType else ()
        for alias in namesakes:
            if isinstance(alias, Alias) and alias.targets and possibly(alias.presence) & HOST:
                return semantics.argument(alias.targets[0][0], semantics.names.environment_of(alias, None))
        return type_

    def _of_results(self, functions: list[Function]) -> Iterator[Difference]:
        """Those of what the host can call. Overloads that do not all differ tell nothing."""
        found = [self._once(function, partial(self._of_result, function)) for function in functions]
        return (each for some in found for each in some) if all(found) else iter(())

    def _of_result(self, function: Function, instance: Instance | None = None) -> Iterator[Difference]:
        if Space.HOST not in function.space or Space.UNSURE in function.space or function.returns_nothing:
            return
        semantics, results = self._semantics, list[tuple[s.Node, Layered]]()
        for code in function.bodies() or ():
            environment = (instance or semantics.overloads.generic(function)).environment()
            semantics.enter(environment, code)
            for value, where in _results(code.tree, code.where & function.presence):
                results.append((value, where))
                found = self.of_value(value, environment) if possibly(where) & HOST else ()
                yield from (each.through(function.name, Kind.VALUE, code.span(value)) for each in found)
        if Space.DEVICE not in function.space and "constexpr" not in function.specifiers:
            return  # the device passes never run it
        plain = [each for each in results if not any(map(_may_be_any_value, s.walk(each[0])))]
        if failing := disagreeing((semantics.codes.of(value).spelling(value), where) for value, where in plain):
            spans = (semantics.codes.span(value) for value, _ in plain)
            splits = (split_around(function.unit.project.unit(span.path), span.start) for span in spans)
            if split := next((each for each in splits if each and each.depends_on_target), None):
                yield Difference(function.name, Kind.VALUE, failing, split)

    def _of_class(self, type_: t.Argument) -> list[Difference]:
        if type(type_) is t.Varying:
            return self._once(type_, lambda: self._of_layouts(self._definitions(type_)))
        if type(type_) is t.Array or type(type_) is t.Const:
            return self._of_class(type_.target)
        if type(type_) is not t.ClassType or type_.symbol.is_model:
            return []
        return self._once(type_, lambda: self._of_layouts(self._definitions(type_)))

    def _definitions(self, type_: t.Argument) -> list[Definition]:
        classes = (each for each, _ in t.options(type_) if type(each) is t.ClassType and not each.symbol.is_model)
        found = [each for one in classes for each in self._semantics.classes.definitions(one)]
        return found if len({each.record.name for each in found}) == 1 else []

    def _of_layouts(self, definitions: Sequence[Definition]) -> Iterator[Difference]:
        semantics, ways = self._semantics, list[_Way]()
        conditional: list[Symbol] = [each.record for each in definitions] if len(definitions) > 1 else []
        for record, environment, where in definitions:
            name = _name_of(semantics, record)
            own: list[_Way] = [((), where & record.presence)]
            parts: list[tuple[Symbol, s.Node]] = [(record, base) for base in record.bases]
            for field in semantics.classes.fields(record):
                conditional += [field] * (field.presence != record.presence)
                parts += ((field, each.type) for each, _ in field.declarations if each.type)
                self.is_past_limit |= field.presence != record.presence and len(own) > MAX_LAYOUTS
                if field.presence != record.presence and len(own) <= MAX_LAYOUTS:
                    own = _with_field(own, self._spelled_type(field), field.presence)
                elif len(definitions) > 1:
                    own = [((*fields, self._spelled_type(field)), its) for fields, its in own]
            ways += own
            for member, node in parts:
                inside = (
                    semantics.names.environment_of(member, environment.owner) if member is not record else environment
                )
                found = distinct(self.of_type(node, inside), _in_both_passes(member.presence))
                yield from (each.through(name, Kind.LAYOUT, member.span) for each in found)
            for written in record.variants:
                asked = (*(written.attribute("alignas") or ()), *(written.attribute("__align__") or ()))
                found = [each for node in asked for each in self.of_value(node, environment)]
                yield from (each.through(name, Kind.LAYOUT, record.span) for each in found)
        if conditional and (failing := disagreeing(ways)):
            name = _name_of(semantics, definitions[0].record)
            yield from (each._replace(name=name) for each in _at_first_split(conditional, Kind.LAYOUT, failing))

    def _spelled_type(self, field: Variable) -> str:
        types = (each.type for each, _ in field.declarations[:1] if each.type)
        parts = (part for type_ in types for part in s.walk(type_))
        return " ".join(str(getattr(part, "name", getattr(part, "value", type(part).__name__))) for part in parts)


def may_differ(value: t.Argument) -> Configs:
    """Two differences can cancel out."""
    is_known = not any(type(part) in (t.Unresolved, t.Placeholder) for part in t.nested(value))
    return disagreeing(t.options(value)) if is_known else -1


def _in_both_passes(presence: Layered) -> Configs:
    """Only code that both passes read can disagree with itself."""
    return freely(presence) & whole_rows(freely(presence) & HOST)


def _definitions_of(symbol: Symbol) -> list[tuple[s.Node, Layered]]:
    if isinstance(symbol, Alias):
        return symbol.targets
    if isinstance(symbol, Enumerator):
        return [(symbol.written_value.tree, ALWAYS)] if symbol.written_value else []
    is_constant = isinstance(symbol, Variable) and not symbol.specifiers.isdisjoint(("const", "constexpr"))
    declarations = symbol.declarations if isinstance(symbol, Variable) and is_constant and not symbol.is_field else ()
    return [(each.value, where) for each, where in declarations if each.value]


def _results(node: s.Node | None, where: Layered) -> Iterator[tuple[s.Node, Layered]]:
    if isinstance(node, s.Return) and node.value:
        yield node.value, where
    elif isinstance(node, s.Directive):
        yield from (*_results(node.then, where & node.true), *_results(node.otherwise, where & node.false))
    elif isinstance(node, s.Block):
        for statement in node.statements:
            found = list(_results(statement, where))
            yield from found
            if isinstance(statement, s.Directive) and any(
                type(each) is s.Return for each in s.children(statement.then)
            ):
                where &= statement.false
    elif isinstance(node, s.If | s.Switch | s.Loop | s.Try | s.Shared):
        yield from (each for child in s.children(node) for each in _results(child, where))


def _may_be_any_value(node: s.Node) -> bool:
    """A call, a member or a variable may well give the other pass's value by another road, as an intrinsic does."""
    declared = node.local.declarations[0].qualifiers if isinstance(node, s.Name) and node.local else None
    is_variable = declared is not None and declared.isdisjoint(("parameter", "const", "constexpr"))
    return is_variable or isinstance(node, s.Call | s.Member)


def _with_field(ways: list[_Way], spelled: str, presence: Layered) -> list[_Way]:
    every = (
        each for fields, where in ways for each in (((*fields, spelled), where & presence), (fields, where & ~presence))
    )
    return [each for each in every if each[1]]


def _at_first_split(symbols: Sequence[Symbol], kind: Kind, failing: Configs) -> Iterator[Difference]:
    splits = (split_around(each.unit.project.unit(each.span.path), each.span.start) for each in symbols if failing)
    if split := next(filter(None, splits), None):
        yield Difference(symbols[0].name, kind, failing, split)


def _name_of(semantics: Semantics, record: Class) -> str:
    """`typedef struct { ... } Name;` goes by the name after it."""
    beside = semantics.index.symbols_of(record.region, record.item, record.owner)
    return next((each.name for each in beside if each.name and not isinstance(each, Enum)), "")
