"""Host code, run on every pair of toolkit and GPU: which unknowns are run-time data, and which could be a check."""

import re
from collections.abc import Hashable, Set

from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, HOST, Configs, on_every_gpu, union, varies_by_target
from culint.cuda.truth import (
    ALWAYS,
    DEFAULT_LAYER,
    FREE_LAYER,
    Layered,
    Truth,
    by_default,
    disputed,
    freely,
    possibly,
    surely,
)
from culint.interpret.call import Call
from culint.interpret.events import Event
from culint.interpret.frame import Frame
from culint.interpret.invocation import is_of_cute
from culint.interpret.objects import Record, resolved
from culint.interpret.policies import gpu_queries
from culint.interpret.policies.capability import PARTS, stated_value
from culint.interpret.policies.gpu_queries import Limit
from culint.interpret.policies.readers import Readers
from culint.interpret.policies.set_up import survive_set_up
from culint.interpret.policies.unseen_checks import NAME_THE_CHECK, assume, doubt_unseen_check
from culint.interpret.policy import Policy, may_only_refuse
from culint.parse import syntax as s
from culint.parse.cxx.mentions import Mention
from culint.preprocess.unit import Unit
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    COMPARISONS,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Data,
    Value,
    binary,
    constant,
    extent,
    is_unknown,
    merged,
    truth_of,
)
from culint.symbols import types as t
from culint.symbols.classes import Found
from culint.symbols.function import Function
from culint.symbols.symbol import Variable

# A value with this many alternatives is a capability, and not a choice that one has made.
FINE_GRAINED = 6

FAR_CALLS = 2
_RUNS_OF_A_BYSTANDER, _STEPS_OF_A_BYSTANDER = 24, 600
_GPU_COLUMNS = surely(EVERY_GPU)
_ONE_RETURN = re.compile(r"\s*return\b[^;]*;\s*")
_MAY_LEAVE = re.compile(r"\b(?:return|throw|if|goto|__culint_check|__culint_stop)\b|CHECK|ASSERT")
_NAME_THE_HELPER = "name it in `capability-helpers`, or add its header's folder to `include-dirs`"
_FITTED = "has compared data with a limit"


class HostPolicy(Policy):
    universe = EVERY_GPU
    unbound = data = ANY_VALUE
    loops_repeated = 2
    rounds_counted = 0
    follows_tiles = True
    widens = True

    def __init__(self, readers: Readers, follows_refusals: bool = True) -> None:
        self.readers = readers
        self.follows_refusals = follows_refusals  # whether a long function is run just to see which GPUs it refuses

    def passes(self, unit: Unit) -> Layered:
        return surely(_host_pass(unit))

    def placed(self, where: Layered, unit: Unit) -> Layered:
        return _GPU_COLUMNS if where & ALWAYS == ALWAYS else on_every_gpu(where & ALWAYS, surely(_host_pass(unit)))

    def is_source(self, frame: Frame, mentioned: Set[Mention]) -> bool:
        return self.readers.are_in(mentioned, frame.symbol)

    def enter(self, frame: Frame) -> None:
        function = frame.symbol
        if isinstance(function, Function) and not function.is_model:
            self.readers.cover(function.unit)
            assume(frame, function)
            survive_set_up(frame, function, self.readers)

    def finish(self, frame: Frame, result: Value) -> Value:
        """Where a helper returns the capability or else what a cache holds, the cache holds the same."""
        assert frame.symbol
        known = {key: where for key, where in result.items() if not is_unknown(key) or key is OPAQUE}
        may_be_cached = len(known) >= FINE_GRAINED or (len(known) > 1 and "static" in frame.symbol.words)
        if may_be_cached and _is_one_for_each_gpu(known):
            return known
        # A template that picks between results at compile time, and knows nothing of the GPU, returns data.
        is_picked = result.keys() <= {ANY, 0, 1} and not freely(extent(result)) and not frame.decisions
        is_generic = any(type(each) is t.Unresolved for each in frame.environment.reads.values())
        return ANY_VALUE if is_picked and is_generic and not self.is_source(frame, frame.symbol.words) else result

    def arm_truth(self, truth: Truth) -> Truth:
        """A switch may turn code on, but is not trusted to take a check away."""
        return Truth(truth.true, truth.false & ~FREE_LAYER | surely(by_default(truth.false)))

    def test(self, value: Value) -> Truth:
        """On the host, the default layer is lenient: in it an unseen predicate with a harmless name is data."""
        return Truth(*(side | value.get(VERDICT, 0) & DEFAULT_LAYER for side in truth_of(value)))

    def through_call(self, frame: Frame, event: Event) -> Layered:
        """An unseen predicate protects a launch only from close by, and only if nothing closer has tested the GPU."""
        path = super().through_call(frame, event)
        is_far = len(event.calls) >= FAR_CALLS or varies_by_target(possibly(event.reach), EVERY_GPU)
        return path | surely(by_default(path)) if is_far else path

    def operation(self, frame: Frame, operator: str, left: Value, right: Value) -> Value:
        for one, other in ((left, right), (right, left)):
            if not any(map(is_unknown, other)):
                continue
            if any(type(key) is Limit for key in one):
                # A fallback may check that its size fits the GPU too. It is there to fit, so that is taken to be data.
                is_fallback, frame.run.notes[_FITTED] = _FITTED in frame.run.notes, operator in COMPARISONS
                reason = "a size that is not known is compared with one of the GPU's limits"
                return (
                    ANY_VALUE
                    if is_fallback and operator in COMPARISONS
                    else frame.unknown(OPAQUE_VALUE, reason, frame.code.tree)
                )
            if len(one) >= FINE_GRAINED and not any(map(is_unknown, one)) and frame.varies_by_target(one):
                # A capability against a threshold that is not in sight.
                unseen = surely(possibly(union(where for key, where in other.items() if is_unknown(key))))
                return merged((binary(operator, left, right), ~unseen), (OPAQUE_VALUE, unseen))
        return binary(operator, left, right)

    def passed(self, value: Value) -> Value | None:
        return None if value == ANY_VALUE else value

    def unknown_parameter(self, frame: Frame, declaration: s.Declaration) -> Value:
        return _of_unseen_origin(frame, declaration, declaration.name, ANY_VALUE)

    def uninitialised(self, frame: Frame, declaration: s.Declaration) -> Value:
        if "static" in declaration.qualifiers and getattr(declaration.type, "name", "") in ("bool", "int"):
            return constant(0)
        return self.unknown_parameter(frame, declaration)

    def unknown_output(self, target: s.Node) -> Value:
        named = target.operand if isinstance(target, s.Unary) else target
        name = getattr(getattr(named, "member", named), "name", "")
        return OPAQUE_VALUE if idioms.sounds_like_capability(name) else ANY_VALUE

    def unknown_name(self, frame: Frame, node: s.Node, name: t.External) -> Value:
        word = name.name
        if word.startswith(idioms.ATTRIBUTE_PREFIXES):
            return constant(word)
        if idioms.SUCCESS.fullmatch(word):
            return constant(0)
        if idioms.FAILURE.fullmatch(word):
            return constant(Data(low=1))
        value = OPAQUE_VALUE if idioms.sounds_like_capability(word) else VERDICT_VALUE
        return frame.unknown(
            value, f"`{word}` is declared nowhere in sight", node, "add its header's folder to `include-dirs`"
        )

    def is_stored(self, symbol: Variable) -> bool:
        return self.readers.is_stored(symbol)

    def variable(self, frame: Frame, node: s.Node, symbol: Variable, owner: t.ClassType | None) -> Value:
        first = frame.analysis.initial_value(frame, symbol, owner, ()) if symbol.name in self.readers.names else None
        if stored := self.readers.stored(frame, symbol, first):
            return stored
        if first and frame.varies_by_target(first):
            return first
        value = OPAQUE_VALUE if idioms.sounds_like_capability(symbol.name) else VERDICT_VALUE
        return frame.unknown(value, f"it is not known what sets `{symbol.name}`", node)

    def field(self, frame: Frame, node: s.Node, name: str, found: t.Argument, whole: Hashable) -> Value:
        owner = found.owner if isinstance(found, Found | t.External) else None
        if t.spelled(owner) in idioms.PROPERTIES_TYPES:
            return gpu_queries.property_named(frame, node, name)
        symbol = found.symbols[0] if type(found) is Found else None
        if isinstance(symbol, Variable) and type(found) is Found:
            if (stored := self.variable(frame, node, symbol, found.owner)) not in (OPAQUE_VALUE, VERDICT_VALUE):
                return stored
            if self.readers.is_stored(symbol):
                return stored
        elif self.readers.may_be_stored(name):
            return frame.unknown(OPAQUE_VALUE, f"it could not be told whose `{name}` this is", node)
        if whole is OPAQUE:
            return OPAQUE_VALUE
        return _of_unseen_origin(
            frame, node, name, VERDICT_VALUE if idioms.SOUNDS_LIKE_SWITCH.search(name) else ANY_VALUE
        )

    def follows(self, frame: Frame, call: Call, function: Function) -> bool:
        if is_of_cute(function):
            return False  # its `major` is a layout's
        reader, analysis = self.readers.of(function), frame.analysis
        is_informed, is_short = _is_informed(frame, call), function.is_short
        is_reader = reader.may_refuse and (self.follows_refusals or is_short or reader.answers)
        if function.is_model or (is_reader and (is_short or not is_informed)):
            return True
        if "string" in function.type_words and not is_reader:
            return False
        if is_short and any(_is_answer(frame, each) for each in call.telling):
            return True
        # The rest is run for a while: long functions, and those that are given no more than an object with an answer.
        if analysis.runs[function] > _RUNS_OF_A_BYSTANDER and "constexpr" not in function.specifiers:
            return False
        if is_informed:
            return is_short or analysis.spent[function] < _STEPS_OF_A_BYSTANDER
        if call.is_statement:
            return frame.may_be_refusing and may_only_refuse(function)
        if "constexpr" in function.specifiers or any(map(idioms.sounds_like_capability, function.words)):
            return True
        is_on_data = call.receiver is not None and not any(
            type(key) is Record and key.is_new for key in resolved(call.this or {})
        )
        return not is_on_data and not any(is_unknown(key) for index in range(len(call)) for key in call.value(index))

    def spread(self, frame: Frame, node: s.Node) -> list[Value] | None:
        return gpu_queries.arch_list(frame, node)

    def stated(self, frame: Frame, call: Call) -> Value | None:
        text = dict(frame.code.options.capability_helpers).get(call.name)
        return stated_value(text) if text else None

    def library_call(self, frame: Frame, call: Call) -> Value | None:
        query = None if call.receiver else gpu_queries.QUERIES.get(call.name)
        return query(frame, call) if query else None

    def unfollowed(self, frame: Frame, call: Call, is_resolved: bool) -> Value:
        if is_resolved and _is_informed(frame, call):
            reason = f"`{call.name}` is past the limit of {_RUNS_OF_A_BYSTANDER} runs, or gives a text"
            if call.is_statement and call.name in frame.analysis.refusing:
                frame.doubt(self.universe, reason, call.callee)
            return frame.unknown(OPAQUE_VALUE, reason, call.callee)
        if is_resolved:
            return ANY_VALUE
        name, is_toolkit = call.name, bool(idioms.RETURNS_STATUS.match(call.name))
        is_informed = _is_informed(frame, call)
        is_suspect = idioms.sounds_like_capability(name) and not is_toolkit
        if call.is_statement and not idioms.NEVER_A_CHECK.fullmatch(name) and call.receiver is None:
            doubt_unseen_check(frame, call, is_informed, is_suspect)
        is_told = idioms.SOUNDS_LIKE_CHECK.search(name) and any(OPAQUE in each for each in call.telling)
        if is_informed or is_suspect or is_told or (not is_toolkit and _may_answer_about_gpu(frame, call)):
            value = OPAQUE_VALUE
        elif is_toolkit or call.receiver or (len(call) and idioms.DESCRIBES_DATA.fullmatch(name)):
            return ANY_VALUE
        else:
            value = VERDICT_VALUE
        return frame.unknown(value, f"`{name}` is defined nowhere in sight", call.callee, _NAME_THE_HELPER)

    def failed_to_follow(self, frame: Frame, call: Call, reason: str, function: Function) -> Value:
        """Recursion hides no check that the outer call does not show."""
        may_ask = self.readers.of(function).may_refuse or any(map(frame.varies_by_target, call.telling))
        if may_ask and function is not frame.symbol:
            frame.doubt(self.universe, reason, call.callee)
        return frame.unknown(OPAQUE_VALUE if may_ask else VERDICT_VALUE, reason, call.callee)

    def unsure_of_overload(self, frame: Frame, functions: list[Function]) -> Configs:
        """Overloads of one function are chosen by the data's type, which may be any."""
        is_one_family = len({each.path for each in functions}) == 1
        return frame.state.partly_refused if is_one_family else self.universe

    def statement_of_a_name(self, frame: Frame, node: s.Name) -> None:
        if idioms.sounds_like_capability(node.name) or idioms.SOUNDS_LIKE_CHECK.search(node.name):
            frame.doubt(self.universe, f"`{node.name}` is defined nowhere in sight", node, NAME_THE_CHECK)

    def unparsed(self, frame: Frame, node: s.Unparsed) -> Value:
        if _ONE_RETURN.fullmatch(node.text):  # what it returns is not known, but that it does is
            frame.returned.append((OPAQUE_VALUE, frame.state))
            frame.leave()
        elif (
            _MAY_LEAVE.search(node.text) or frame.may_vary(node) or not frame.code.mentioned_in(node).isdisjoint(PARTS)
        ):
            frame.doubt(self.universe, "this code could not be parsed", node)
        return frame.unknown(OPAQUE_VALUE, "this code could not be parsed", node)

    def go_to(self, frame: Frame, node: s.Node) -> None:
        """A `goto` is taken to leave the function, as it does on the way to cleaning up."""
        frame.returned.append((OPAQUE_VALUE, frame.state))
        frame.leave()


def _is_informed(frame: Frame, call: Call) -> bool:
    return any(isinstance(value, dict) and frame.varies_by_target(value) for value in (*call.telling, call.this))


def _may_answer_about_gpu(frame: Frame, call: Call) -> bool:
    """An absent function is given the kernel, whose target it can look up, or what may be the GPU's capability."""
    if call.is_statement:
        return False
    locals_ = (at for at, node in enumerate(call.nodes) if type(node) is s.Name and node.local)
    return any(map(frame.holds_followed, call.telling)) or any(OPAQUE in call.value(at) for at in locals_)


def _is_answer(frame: Frame, value: Value) -> bool:
    return not any(type(key) is Record for key in value) and frame.varies_by_target(value)


def _host_pass(unit: Unit) -> Configs:
    return unit.build.host_pass if unit.path in unit.project.by_path else HOST


def _of_unseen_origin(frame: Frame, node: s.Node, name: str, otherwise: Value) -> Value:
    value = OPAQUE_VALUE if idioms.sounds_like_capability(name) else otherwise
    return value if value is ANY_VALUE else frame.unknown(value, f"it is not known where `{name}` gets its value", node)


def _is_one_for_each_gpu(value: Value) -> bool:
    """Whether the alternatives that vary share the GPUs out, as a capability's do."""
    varying = [where for key, where in value.items() if key is not OPAQUE and varies_by_target(where, EVERY_GPU)]
    is_whole = possibly(union(varying) | value.get(OPAQUE, 0)) == EVERY_GPU
    return bool(varying) and not disputed(varying) and is_whole
