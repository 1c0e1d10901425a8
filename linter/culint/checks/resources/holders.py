"""The device code that leads to a `__shared__` variable or to a wait, found upwards by name without running any."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from math import inf

from culint.checks.resources.device_code import (
    SHARED,
    WAIT_FUNCTION,
    WAIT_INSTRUCTION,
    DeviceCode,
    SharedVariables,
    Waits,
)
from culint.cuda.configs import DEVICE, Configs, union
from culint.cuda.layouts import Layout
from culint.cuda.truth import possibly
from culint.interpret.analysis import Analysis, semantics_of
from culint.interpret.policies.emission import EmissionPolicy
from culint.parse import syntax as s
from culint.parse.lexical import occurrences
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols import types as t
from culint.symbols.environment import Environment, Instance
from culint.symbols.function import Function, Space
from culint.symbols.references import Reference, references_of
from culint.symbols.symbol import Class, Symbol, Variable

_DYNAMIC = re.compile(r"extern\b[^;]*?__shared__")
_ARRAY_NAME = re.compile(r"(\w++)\s*+\[")


class Search:
    """`starts` gives the symbols that hold what is looked for, in a set of files."""

    def __init__(self, project: Project, listener: DeviceCode, starts: Callable[[int], Iterator[Symbol]]) -> None:
        self._project, self._listener, self._starts = project, listener, starts
        self._references = references_of(project)
        self.analysis = Analysis(project, EmissionPolicy(), listener)
        self.holders: set[Symbol] = set()
        self.kernels: set[Symbol] = set()
        # For each symbol, the followed ones that it may use. And by name, the followed ones.
        self.uses: dict[Symbol, dict[Symbol, None]] = defaultdict(dict)
        self._named: dict[str, list[Symbol]] = defaultdict(list)
        self._seen: set[Symbol] = set()
        self._searched = 0
        self._outside_libraries = union(each.bit for each in project.units if not each.is_in_template_library)

    def reaches(self, kernel: Function) -> bool:
        self._search(self._project.includes.closure(kernel.unit))
        return kernel in self.kernels

    def leading(self, instance: Instance) -> Iterator[str]:
        """The types that a kernel is given, and whose methods lead on."""
        has_classes = any(not isinstance(each, Function | Variable) for each in self.analysis.symbols)
        for each in instance.function.template_parameters if has_classes else ():
            if each.type is None and each.name in instance.bound and self.analysis.leads(instance.answer(each.name)):
                yield each.name

    def _search(self, files: int) -> None:
        if not (new := files & self._outside_libraries & ~self._searched):
            return
        self._searched |= new
        pending = [each for each in self._starts(new) if _is_device_code(each)]
        self.holders.update(pending)
        for word, symbols in self._named.items():
            pending += self._users(word, symbols, new)
        lookup = self.analysis.semantics.lookup
        seen = self._seen
        for symbol in pending:
            if symbol in seen or not _is_device_code(symbol):
                continue
            seen.add(symbol)
            if isinstance(symbol, Function) and symbol.is_kernel:
                self.kernels.add(symbol)
                continue
            self._listener.words |= {symbol.name} if type(symbol) is Variable else set()
            self.analysis.follow([symbol])
            if record := lookup.class_of(symbol):
                self.uses[record][symbol] = None
                pending.append(record)
            if symbol.name.isidentifier():
                self._named[symbol.name].append(symbol)
                pending += self._users(symbol.name, [symbol], self._searched)

    def _users(self, word: str, symbols: list[Symbol], files: int) -> Iterator[Symbol]:
        """Whoever uses a member from outside names its class, or one that holds it, and those are followed too."""
        includes, lookup = self._project.includes, self.analysis.semantics.lookup
        for symbol in symbols:
            is_member = lookup.class_of(symbol) is not None
            is_for_all = not is_member and isinstance(symbol, Function)  # a header may rely on its includers
            near = files & (lookup.compiled_with(symbol.unit) if is_for_all else includes.ancestors(symbol.unit))
            for user in dict.fromkeys(each.user for each in self._references.of_word(word, near)):
                if not is_member or self._may_use_member(user, symbol):
                    self.uses[user][symbol] = None
                    yield user

    def _may_use_member(self, user: Symbol, member: Symbol) -> bool:
        lookup = self.analysis.semantics.lookup
        own, record = lookup.class_of(user), lookup.class_of(member)
        around = [it for each in (own.enclosing() if own else ()) for it in (each, *self._references.bases_of(each))]
        return record in around or user.unit is member.unit


class Holders:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._references, self._semantics = references_of(project), semantics_of(project)
        self._dynamic: dict[Unit, bool] = {}
        self._declared: dict[Symbol, list[list[s.Declaration]] | None] = {}
        self._general: dict[Symbol, float] = {}
        self._reached: dict[Symbol, dict[Symbol, list[Symbol]]] = {}

    @cached_property
    def of_shared(self) -> Search:
        def starts(files: int) -> Iterator[Symbol]:
            return (each.user for each in self._references.of_word(SHARED, files) if not each.before.endswith("extern"))

        return Search(self._project, SharedVariables(), starts)

    @cached_property
    def of_waits(self) -> Search:
        return Search(self._project, Waits(), self._waiting)

    def _waiting(self, files: int) -> Iterator[Symbol]:
        yield from (each.user for each in self._references.of_word(WAIT_FUNCTION, files))
        for unit in self._project.mentioning_among(WAIT_INSTRUCTION.partition(".")[0], files):
            at = -1
            while (at := unit.source.text.find(WAIT_INSTRUCTION, at + 1)) >= 0:
                macro = unit.define_at(at)
                yield from (each.user for each in self._references.of_word(macro.name)) if macro else ()
                yield from self._semantics.index.functions_at(unit, at)

    def has_dynamic_memory(self, unit: Unit) -> bool:
        """Whether code that is compiled with a file declares some. ptxas then pads every kernel's static memory."""
        if unit not in self._dynamic:
            found = self._references.of_word(SHARED, self._project.includes.closure(unit))
            dynamic = (each for each in found if each.before.endswith("extern"))
            self._dynamic[unit] = any(self._is_emitted(each.user) and _is_used(each) for each in dynamic)
        return self._dynamic[unit]

    def _is_emitted(self, symbol: Symbol) -> bool:
        is_kernel = isinstance(symbol, Function) and symbol.is_kernel
        return (is_kernel and not symbol.is_template) or bool(self._references.to(symbol))

    def most_shared(self, instance: Instance, environment: Environment) -> float:
        """The sum of every variable that a kernel may reach by name, used or not."""
        kernel, callees = instance.function, self.most_of_callees(instance)
        return callees + (self._most(kernel, environment) if kernel in self.of_shared.holders else 0)

    def most_of_callees(self, instance: Instance) -> float:
        search, kernel = self.of_shared, instance.function
        if not search.reaches(kernel):
            return inf if any(search.leading(instance)) else 0
        return sum(self._most_of_callee(each) * self.most_instances(each, kernel) for each in self.reached_from(kernel))

    def most_instances(self, callee: Symbol, kernel: Function) -> int:
        """Each place that names a template, in each instance of what stands around it, may make a new one."""
        users, known = self._users_below(kernel), dict[Symbol, int]()

        def instances(symbol: Symbol) -> int:
            if symbol is kernel or not symbol.is_template:
                return 1
            if symbol not in known:
                known[symbol] = 1  # what a cycle sees
                known[symbol] = sum(_times_named(symbol, user) * instances(user) for user in users[symbol])
            return known[symbol]

        return instances(callee)

    def reached_from(self, kernel: Function) -> list[Symbol]:
        """The callees and globals with a `__shared__` variable that a kernel may reach by name."""
        return [each for each in self._users_below(kernel) if each in self.of_shared.holders]

    def _users_below(self, kernel: Function) -> dict[Symbol, list[Symbol]]:
        """What a kernel may reach on the way to a `__shared__` variable, each with its users there."""
        search = self.of_shared
        if kernel not in self._reached:
            users = self._reached[kernel] = {}
            pending: list[Symbol] = [kernel] * search.reaches(kernel)
            in_sight = self._project.includes.closure(kernel.unit)
            for user in pending:
                for each in search.uses.get(user, ()):
                    if each is not kernel and in_sight & each.unit.bit:
                        pending += [each] * (each not in users)
                        users.setdefault(each, []).append(user)
        return self._reached[kernel]

    def _most_of_callee(self, symbol: Symbol) -> float:
        if symbol not in self._general:
            if isinstance(symbol, Function):
                environment = self._semantics.overloads.generic(symbol).environment()
            else:
                environment = self._semantics.names.environment_of(symbol, None)
            self._general[symbol] = self._most(symbol, environment)
        return self._general[symbol]

    def _most(self, symbol: Symbol, environment: Environment) -> float:
        if symbol not in self._declared:
            self._declared[symbol] = _static_declarations(symbol)
        declared = self._declared[symbol]
        if declared is None:
            return inf
        for body in (symbol.bodies() or [])[:1] if isinstance(symbol, Function) else ():
            self._semantics.enter(environment, body)
        return max((self._largest_sum(body, environment) for body in declared), default=0)

    def _largest_sum(self, declarations: list[s.Declaration], environment: Environment) -> float:
        """Over the passes, which may have different variables and sizes."""
        sums: dict[float, Configs] = {0: DEVICE}
        for declaration in declarations:
            options = t.options(self._semantics.expressions.of_declaration(declaration, environment))
            sizes = [(self._most_bytes(each), possibly(where & declaration.where)) for each, where in options]
            sums, earlier = defaultdict(int), sums
            for size, where in (*sizes, (0, ~union(where for _, where in sizes))):
                for total, passes in earlier.items():
                    if passes & where:
                        sums[total + size] |= passes & where
        return max(sums)

    def _most_bytes(self, type_: t.Argument) -> float:
        """What a library that is not in sight lays out can never be shown to be too large."""
        if type(type_) is t.Varying:
            return max(self._most_bytes(each) for each, _ in type_.options)
        if type(type_) is t.Array:
            length = max(each if isinstance(each, int) else inf for each, _ in t.options(type_.length))
            return length and length * (self._most_bytes(t.plain(type_.target)) or 1)
        layouts = [each for each, _ in t.options(self._semantics.layouts.of(type_))]
        if all(type(each) is Layout for each in layouts):
            return max(each.size for each in layouts if type(each) is Layout)
        is_absent = type(type_) is t.External or (type(type_) is t.ClassType and type_.symbol.is_model)
        return 0 if is_absent else inf


def passes_with_dynamic_memory(kernel: Function) -> Configs:
    """A kernel whose `extern __shared__` is compiled out is a stub there, which is for other rules to judge."""
    region, item = kernel.region, kernel.item
    found = _DYNAMIC.finditer(region.code_for(item), item.start, item.end)
    return union(possibly(region.presence(each.start())) for each in found) & DEVICE or DEVICE


def _times_named(symbol: Symbol, user: Symbol) -> int:
    if type(user) is Class or not symbol.name.isidentifier():
        return 1
    item = user.item
    return max(1, sum(1 for _ in occurrences(symbol.name, user.region.code_for(item), item.start, item.end)))


def _is_used(declaration: Reference) -> bool:
    """Whether a function names an array again after declaring it."""
    user, at = declaration.user, declaration.position
    if at is None or not isinstance(user, Function):
        return True
    code = user.region.code_for(user.item)
    name = _ARRAY_NAME.search(code, at, user.item.end)
    return name is None or name[1] in user.region.words(name.end(), user.item.end)


def _static_declarations(symbol: Symbol) -> list[list[s.Declaration]] | None:
    """For each variant of its body. None if they could not be read."""
    if isinstance(symbol, Variable):
        return [_static_among([node]) for node, _ in symbol.declarations]
    bodies = symbol.bodies() if isinstance(symbol, Function) else []
    return None if bodies is None else [_static_among(s.walk(body.tree)) for body in bodies]


def _static_among(nodes: Iterable[s.Node]) -> list[s.Declaration]:
    declared = (each for each in nodes if type(each) is s.Declaration)
    return [each for each in declared if SHARED in each.qualifiers and "extern" not in each.qualifiers]


def _is_device_code(symbol: Symbol) -> bool:
    if isinstance(symbol, Function):
        return symbol.has_body and symbol.space is not Space.HOST
    return type(symbol) is not Variable or SHARED in symbol.specifiers or symbol.owner is not None
