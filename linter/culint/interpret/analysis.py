"""One policy and one listener applied to a project, with the summaries of the functions that have been run."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from culint.cuda.truth import ALWAYS, freely, possibly
from culint.interpret import bodies, calls
from culint.interpret.assigning import update
from culint.interpret.budgets import Runs, followed_code_in, unsure
from culint.interpret.call import Call
from culint.interpret.events import Summary
from culint.interpret.following import Following
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.objects import Closure, Frozen, Record, frozen
from culint.interpret.policy import Policy
from culint.interpret.request import Request
from culint.parse import syntax as s
from culint.preprocess.values import OPAQUE_VALUE, Value, is_unknown
from culint.source.reads import Reads, note
from culint.symbols import types as t
from culint.symbols.environment import OWNER, Environment, Instance, forced
from culint.symbols.function import Function
from culint.symbols.names import settled
from culint.symbols.references import references_of
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Symbol, Variable
from culint.symbols.templates import is_pack, selected

if TYPE_CHECKING:
    from culint.preprocess.project import Project

MAX_CALL_DEPTH = 64
# Statements that one run of a function executes itself. Past this, the rest of the function is unknown.
MAX_STEPS = 20_000
# Runs that one function leads to, when it is run from the top, and runs of one function with different arguments.
MAX_RUNS = 4000
MAX_SUMMARIES = 256

# Past this many statements below one function, or in one constexpr table, long functions off the route are not run.
MAX_STEPS_ASIDE = 3000
MAX_STEPS_BELOW = 25_000  # past this, no function is

_TIMES_FOR_ANSWERS = 2  # as many, if its arguments depend on the configuration
_SHARE_FOR_REPEATS = 3  # a function that is given followed code mostly does the same with all of one kind
_STEPS_OF_A_CHEAP_RUN = 100
_RECURSION_LIMIT = 8000


class Analysis(Following):
    def __init__(
        self, project: "Project", policy: Policy, listener: Listener, semantics: Semantics | None = None
    ) -> None:
        super().__init__(semantics or semantics_of(project))
        self.project = project
        self.policy = policy
        self.listener = listener
        self.chain = self.lambda_depth = 0
        self.most_runs, self.most_steps = MAX_RUNS, MAX_STEPS
        # How often each function has been run, and for how many statements.
        self.runs: Counter[Symbol] = Counter()
        self.spent: Counter[Symbol] = Counter()
        self.steps = 0  # the statements that all runs together have executed
        self.running: set[Hashable] = set()
        self._innermost: dict[Hashable, Instance | None] = {}  # of each function that is being run
        self._in_general: set[Function] = set()
        self.refusing: set[str] = set()  # the names of the functions that were seen to turn some GPUs away
        self._needing_arguments: set[Symbol] = set()
        self._families: dict[Hashable, Runs] = {}
        # For each function, by the arguments that a run read and then by their values.
        self._summaries: dict[Hashable, dict[tuple[Hashable, ...], dict[tuple[Hashable, ...], Summary]]] = {}
        self._depth = self._runs = self._steps_before = 0

    def overrides(self, overloads: t.Overloads) -> list[t.Overloads]:
        """A virtual method, and those of its name in each class that derives from its own."""
        semantics, first = self.semantics, overloads.functions[0]
        derived = references_of(self.project).derived_from(first.owner) if first.owner else []
        found = ((record, semantics.index.members(record, first.name)) for record in derived)
        own = ((record, tuple(each for each in members if isinstance(each, Function))) for record, members in found)
        return [
            overloads,
            *(t.Overloads(functions, semantics.classes.generic(record)) for record, functions in own if functions),
        ]

    def generic(self, symbol: Function | Variable) -> Summary | str:
        """What a function does with unknown arguments, or what initialises a variable."""
        if isinstance(symbol, Function):
            return self._general(symbol)
        owner = self.semantics.classes.generic(self.semantics.lookup.class_of(symbol))
        unbound = [t.UNBOUND] * len(symbol.template_parameters)
        return self.summary(Request(self._of_variable(symbol, owner, unbound)))

    def recalled(self, request: Request) -> Summary | None:
        """That of an earlier run which read the same arguments."""
        for read, by_answers in [*self._summaries.get(_key(request), {}).items()]:  # reading one may run the function
            answers = tuple([_answer(request, each) for each in read])
            if (found := by_answers.get(answers)) and self._holds(found):
                note(found.reads)
                return found
        return None

    def summary(self, request: Request, is_general: bool = False) -> Summary | str:
        """A text says why a function could not be run."""
        if found := self.recalled(request):
            return found
        instance, key = request.instance, _key(request)
        by_reads = self._summaries.setdefault(key, {})
        identity = (key, instance.owner)
        outer = self._innermost.get(identity)
        if outer and not _is_smaller_problem(instance, outer):
            return RECURSION
        if not self._depth:
            self._runs, self._steps_before = 0, self.steps
        elif not is_general and (found := self._for_every_instance(request)):
            return found
        earlier = self._earlier_runs(request)
        if self._depth and not is_general and (stand_in := self._stand_in(request, earlier)):
            return stand_in
        if limit := self._limit_reached(request, by_reads):
            return limit
        self._runs += 1
        self.runs[instance.function] += 1
        self._depth += 1
        spent = self.spent[instance.function]
        self._innermost[identity] = instance
        try:
            with Reads() as reads:
                environment = instance.environment()
                summary = bodies.run(self, request, environment, len(self._names))
        finally:
            self._depth -= 1
            self._innermost[identity] = outer
        if isinstance(summary, Summary):
            summary.reads, summary.was_led = reads, bool(request.leading)
            if self.policy.widens and summary.may_refuse:
                self.refusing.add(instance.function.name)
            if earlier:
                earlier.add(summary, self.spent[instance.function] - spent, partial(self.listener.kind, summary.symbol))
            if not any(_holds_closure(answer) for answer in environment.reads.values()):
                by_reads.setdefault(tuple(environment.reads), {})[tuple(environment.reads.values())] = summary
        return summary

    def _for_every_instance(self, request: Request) -> Summary | None:
        """Most launchers only put their template's arguments into a kernel's type, so one run serves for all."""
        function = request.instance.function
        if not self.listener.tries_without_arguments or function in self._needing_arguments:
            return None
        if not isinstance(function, Function) or function not in self.symbols or not function.template_parameters:
            return None
        # A pack that is not known may put the arguments after it in the wrong places.
        if any(isinstance(key, str) for key in request.leading) or any(map(is_pack, function.template_parameters)):
            return None
        instance = request.instance._replace(
            bound=request.instance.bound | dict.fromkeys(self.semantics.overloads.generic(function).bound, t.UNBOUND)
        )
        found = self.summary(request._replace(instance=instance), is_general=True)
        if isinstance(found, Summary) and found.events and _is_sure(found):
            return found
        self._needing_arguments.add(function)
        return None

    def _is_cheap(self, function: Symbol) -> bool:
        """Nested dispatch macros make a short function run many statements."""
        return function.is_short and self.spent[function] <= _STEPS_OF_A_CHEAP_RUN * self.runs[function]

    def _must_widen(self, request: Request, earlier: Runs | None) -> bool:
        function = request.instance.function
        is_short = self._is_cheap(function)
        is_long = self.spent[function] > self.policy.steps_for_arguments and not is_short
        if is_long and self.policy.widens_whatever_is_given:
            return isinstance(function, Function)
        if is_short and request.is_result_read and function not in self.symbols:
            return False
        is_told = request.varying and self.spent[function] < _TIMES_FOR_ANSWERS * self.policy.steps_for_arguments
        is_plain = not (request.leading or is_told or (request.varying and is_short)) and self.policy.widens
        is_spent = earlier is not None and earlier.steps > self.policy.steps_for_arguments
        return is_plain and is_spent and isinstance(function, Function) and "constexpr" not in function.specifiers

    def _general(self, function: Function) -> Summary | str:
        if function in self._in_general:
            return RECURSION
        self._in_general.add(function)
        try:
            instance = self.semantics.overloads.generic(function)
            return self.summary(Request(instance, is_result_read=not function.returns_nothing), is_general=True)
        finally:
            self._in_general.remove(function)

    def _earlier_runs(self, request: Request) -> Runs | None:
        function = request.instance.function
        names = (
            followed_code_in(request, self._is_followed)
            if self.policy.widens and isinstance(function, Function) and not function.is_model
            else None
        )
        return None if names is None else self._families.setdefault((function, names), Runs())

    def _is_spent(self, request: Request, earlier: Runs) -> bool:
        """Once a function has run for very long, each set of followed code gets only one run."""
        is_overdrawn = self.spent[request.instance.function] > _TIMES_FOR_ANSWERS * self.policy.steps_for_arguments
        most = self.policy.steps_for_arguments // (_SHARE_FOR_REPEATS if request.leading and earlier.are_equal else 1)
        return earlier.steps > most or (is_overdrawn and earlier.has_known_arguments)

    def _stand_in(self, request: Request, earlier: Runs | None) -> Summary | str | None:
        """None while the function is within its budget."""
        if earlier and request.caller and earlier.lets_in(*request.caller, self.spent[request.instance.function]):
            return None
        must_widen = self._must_widen(request, earlier)
        if earlier and earlier.last and (must_widen or request.leading) and self._is_spent(request, earlier):
            is_alike = earlier.agree and not request.is_result_read and not request.varying
            if (request.leading and not must_widen) or (is_alike and self._holds(earlier.last)):
                return earlier.stand_in()
        if not must_widen:
            return None
        general = self._general(request.instance.function)
        if isinstance(general, str):
            return general
        stand_in = general if self.policy.is_sure_for_any_arguments else unsure(general)
        may_select = request.varying or "constexpr" in request.instance.function.specifiers
        return structs.replace(stand_in, result=OPAQUE_VALUE if may_select else general.result)

    def _limit_reached(
        self, request: Request, by_reads: dict[tuple[Hashable, ...], dict[tuple[Hashable, ...], Summary]]
    ) -> str:
        name = request.instance.function.name
        if self._depth >= MAX_CALL_DEPTH:
            return f"the call of `{name}` is past the limit of {MAX_CALL_DEPTH} levels"
        if self._runs >= self.most_runs:
            return f"the call of `{name}` is past the limit of {self.most_runs:,} calls from one function"
        if self.steps - self._steps_before > MAX_STEPS_BELOW:
            return f"the call of `{name}` is past the limit of {MAX_STEPS_BELOW:,} statements below one function"
        function = request.instance.function
        if not (request.leading or function in self.symbols or function.is_model):
            is_table = "constexpr" in function.specifiers and not function.is_short
            spent = self.spent[function] if is_table else 0 if function.is_short else self.steps - self._steps_before
            if spent > MAX_STEPS_ASIDE:
                return f"the call of `{name}` is past the limit of {MAX_STEPS_ASIDE:,} statements"
        is_counted = not request.leading and "constexpr" not in request.instance.function.specifiers
        if is_counted and self._depth and sum(map(len, by_reads.values())) >= MAX_SUMMARIES:
            return f"`{name}` is called with more sets of arguments than the limit of {MAX_SUMMARIES}"
        return ""

    def _of_variable(self, symbol: Variable, owner: t.ClassType | None, arguments: Sequence[t.Argument]) -> Instance:
        environment = self.semantics.names.environment_of(symbol, owner, arguments)
        return Instance(symbol, environment.scope, owner, environment.bound)  # type: ignore[arg-type]

    def initial_value(
        self,
        frame: Frame,
        symbol: Variable,
        owner: t.ClassType | None,
        arguments: tuple[t.Argument, ...],
        node: s.Node | None = None,
    ) -> Value | None:
        """None if it has no initialiser in sight."""
        semantics = self.semantics
        holder = semantics.classes.holder(owner, symbol) if owner else None
        instance = self._of_variable(symbol, holder, arguments)
        if arguments:
            primary = next((each for each in semantics.declarations_of(symbol) if each.head.arguments is None), symbol)
            chosen = selected(semantics, primary, holder, arguments)
            if len(chosen) != 1:
                return None
            instance = Instance(chosen[0].symbol, instance.scope, holder, chosen[0].bound)  # type: ignore[arg-type]
        elif not symbol.is_field and not any(each.value for each, _ in symbol.declarations):
            defined = next(iter(semantics.lookup.definitions(symbol)), None)
            instance = self._of_variable(defined, holder, ()) if isinstance(defined, Variable) else instance
        declared = instance.function
        assert isinstance(declared, Variable)
        if not any(each.value or not declared.is_field for each, _ in declared.declarations):
            return None
        summary = self.summary(Request(instance))
        if isinstance(summary, str):
            return None
        frame.callees.append(summary)
        frame.decisions += summary.decisions
        frame.run.used.add(symbol)
        frame.run.unseen = summary.obstacle or frame.run.unseen
        return summary.result

    def construct_base(self, frame: Frame, type_: t.Argument, call: Call) -> None:
        made = calls.construct(frame, type_, call)
        fields: dict[Hashable, Value] = {
            name: value
            for key in made
            if type(key) is Record
            for name, value in key.fields.items()
            if isinstance(name, str)
        }

        def with_fields(whole: Value) -> Value:
            return {
                (key if type(key) is Record else Record({})).with_fields(
                    {**getattr(key, "fields", {}), **fields}
                ): where
                for key, where in whole.items()
            }

        update(frame, s.Name(0, 0, "this"), with_fields)

    def constant(self, node: s.Node, environment: Environment) -> t.Argument:
        frame = Frame(self, None, environment, self.semantics.codes.of(node))
        value = frame.value(node)
        if frame.state.path != ALWAYS and not possibly(frame.state.path):
            return t.UNKNOWN
        return t.one_of((t.UNKNOWN if is_unknown(key) else settled(key), where) for key, where in value.items())


RECURSION = "it is called recursively"


def _is_smaller_problem(inner: Instance, outer: Instance) -> bool:
    """A function that calls itself with other constants, or with a shorter pack, comes to an end."""

    def sizes(instance: Instance) -> list[int]:
        given = (part for each in instance.bound.values() for part in t.nested(forced(each)))
        counted = (each for each in given if isinstance(each, int | t.Pack | t.ClassType))
        return [each if isinstance(each, int) else len(t.parts(each)) for each in counted]

    return "constexpr" in inner.function.specifiers or sizes(inner) != sizes(outer)


def _is_sure(summary: Summary) -> bool:
    sets = (summary.returns, *(each.reach for each in summary.events))
    return not (summary.has_guessed or summary.missed) and all(possibly(each) == freely(each) for each in sets)


def _key(request: Request) -> Hashable:
    function = request.instance.function
    return function, request.leading, request.varying, request.is_probed, request.is_result_read, request.addresses


def _answer(request: Request, key: Hashable) -> t.Argument | Frozen:
    if key is OWNER or isinstance(key, str):
        return request.instance.answer(key)
    value = request.argument(key)
    return frozen(value) if value else None


def _holds_closure(answer: Hashable) -> bool:
    """A lambda's run has effects on its creator, which no summary repeats."""
    return type(answer) is frozenset and any(type(key) is Closure for key, _ in answer)


def _semantics(project: "Project") -> Semantics:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    semantics = Semantics(project, lambda node, environment: constants.constant(node, environment))
    constants = Analysis(project, Policy(), Listener(), semantics)
    return semantics


def semantics_of(project: "Project") -> Semantics:
    return project.lasting(_semantics)
