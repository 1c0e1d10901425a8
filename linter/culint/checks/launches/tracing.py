"""Host code's launches, however they are spelled."""

from collections.abc import Hashable, Set

from msgspec import structs

from culint.checks.launches.either_way import EitherWay
from culint.cuda import idioms
from culint.cuda.configs import DEVICE, varies_by_target
from culint.cuda.truth import ALWAYS, Layered, possibly
from culint.interpret.flow.branching import Decision, doubted
from culint.interpret.flow.calls import callables_in, callee_name
from culint.interpret.flow.overloads import Arguments, viable
from culint.interpret.flow.things import Closure, FunctionRef, Type, is_code, only_key
from culint.interpret.flow.world import Event, Outcome, World
from culint.interpret.host.capability import PROPERTIES
from culint.interpret.host.readers import readers_of
from culint.interpret.kernels import Kernel
from culint.parse import syntax as s
from culint.parse.plain_cxx import LAUNCH
from culint.preprocess.unit import Unit
from culint.preprocess.values import ANY_VALUE, Value, constant
from culint.source.spans import Span
from culint.symbols.definition import FUNCTOR_METHODS, Definition

_HELPER_BYTES = 2000
_FAR_ABOVE = 3
_MOST_MODES = 4
# An event that keeps a template from being taken to launch nothing, when only its arguments can say what.
UNCHOSEN = "unchosen"
_Flags = tuple[tuple[str, int], ...]


def is_launchable(key: Hashable) -> bool:
    return isinstance(key, FunctionRef) and all(each.is_kernel or each.is_functor_entry for each in key.overloads)


def compiling_unit(event: Event, outermost: Definition) -> Unit:
    """The file whose targets a launched kernel gets: the nearest source file on the way, else the outermost header."""
    assert isinstance(event.what, Kernel)
    chain = [event.what.definition.unit, *(callee.unit for _, callee in reversed(event.calls)), outermost.unit]
    for inner, unit in zip([chain[0], *chain], chain, strict=False):
        if not unit.is_header:
            return unit if unit.build.is_cuda else inner
    return chain[-1]


class LaunchTracer(EitherWay):
    """Notes a `Kernel` for each launch of a kernel that is being followed."""

    instantiates = False  # whether naming a kernel is as good as launching it

    _passed: Set[tuple[Definition, ...]] = frozenset()

    def is_source(self, words: frozenset[str]) -> bool:
        return not self.world.followed.isdisjoint(words) or self.may_read_capability(words)

    def may_read_capability(self, words: frozenset[str]) -> bool:
        return readers_of(self.world.project).are_in(words)

    def is_wanted(self, words: frozenset[str]) -> bool:
        """A way out, or what may be an unseen check that takes no arguments."""
        options = self.definition.unit.options
        if "throw" in words or "goto" in words or LAUNCH in words:
            return True
        is_unconditional = "false" in words or len(words) == 1
        return any(
            word in idioms.NEVER_RETURN
            or word in options.trap_macros
            or (is_unconditional and idioms.SOUNDS_LIKE_CHECK.search(word))
            for word in words
        )

    def output_names(self) -> set[str]:
        outputs = {each.names[0] for each in self.definition.parameters if each.is_reference or each.is_pointer}
        return outputs if len(self.definition.text) < _HELPER_BYTES else set()

    @classmethod
    def may_generalise(cls, world: World, definition: Definition, bound: dict[str, Value]) -> bool:
        is_launcher = definition.name in world.followed and (
            "void" in definition.specifiers or len(definition.text) > _HELPER_BYTES
        )
        return is_launcher and not any(
            is_code(key) and key is not PROPERTIES for value in bound.values() for key in value
        )

    @classmethod
    def holds_for(cls, definition: Definition, outcome: Outcome, bound: dict[str, Value]) -> bool:
        """Constants do not matter to a launcher none of whose launches can fail, nor far above those that can."""
        are_constants = all(len(value) == 1 for value in bound.values()) and not definition.function.is_template
        is_far = all(are_constants and len(event.calls) >= _FAR_ABOVE for event in outcome.events)
        return is_far and not any(callables_in([outcome.result]))

    def route_of(self, event: Event) -> Hashable:
        return None if event.what == UNCHOSEN else compiling_unit(event, self.definition)

    def left_unchosen(self, node: s.Name) -> None:
        self.note(UNCHOSEN, self.code.span(node))

    def call(self, node: s.Call, is_statement: bool = False) -> Value:
        configured = node.callee
        if isinstance(configured, s.Call) and _is_configuration(configured):
            self._launch(self._launched(configured.callee, node.arguments), configured.callee, node.arguments)
            return ANY_VALUE
        name = callee_name(node)
        if idioms.NOT_A_LAUNCH.fullmatch(name):
            return self.special_call(name, node, is_statement) or ANY_VALUE
        if functor := self._functor_run_by(node) or self._functor_named_by(node):
            self._launch(functor, node, ())
            return ANY_VALUE
        if idioms.COMPLAINT.fullmatch(name):
            self._note_special_treatment()
        return super().call(node, is_statement)

    def _launched(self, callee: s.Node, arguments: tuple[s.Node, ...]) -> Value:
        """A generic kernel is followed when it is given a functor that is."""
        value = self.value(callee)
        if isinstance(callee, s.Name) and not any(isinstance(key, FunctionRef) for key in value):
            is_given_functor = any(type_ and type_.carries_code for type_ in map(self.type_of, arguments))
            if is_given_functor and (overloads := self.overloads(callee)):
                return constant(FunctionRef(overloads, self.template_arguments(callee)))
        return value

    def _functor_run_by(self, node: s.Call) -> Value | None:
        """`gemm.run()` or `gemm()`, where the type of `gemm` is built around a guarded functor."""
        callee = node.callee
        if isinstance(callee, s.Member) and callee.member.name in idioms.LAUNCHING_METHODS:
            callee = callee.owner
        if not isinstance(callee, s.Name) or callee.name not in self.types:
            return None
        type_ = self.type_of(callee)
        return self._functor_in(type_) if type_ else None

    def _functor_named_by(self, node: s.Call) -> Value | None:
        """`kernel_launch<Functor>(...)`, where that helper is not in sight."""
        callee = node.callee
        if not isinstance(callee, s.Name) or callee.name not in idioms.FUNCTOR_LAUNCHERS or self.overloads(callee):
            return None
        return self._functor_in(Type(callee.name, self.template_arguments(callee)))

    def _functor_in(self, type_: Type) -> Value | None:
        for nested in type_.nested():
            for name in FUNCTOR_METHODS if nested.definition else ():
                overloads, owner = self.methods(nested, name)
                if overloads and all(each.is_functor_entry for each in overloads):
                    return constant(FunctionRef(overloads, (), owner))
        return None

    def nonlocal_name(self, node: s.Name) -> Value:
        if node.name in ("cerr", "cout"):
            self._note_special_treatment()
        value = super().nonlocal_name(node)
        key = only_key(value)
        if not isinstance(key, Type) or key.definition or not key.carries_code:
            return value
        if node.name in idioms.SHELL_KERNELS:
            return self._functor_in(key) or value
        overloads = self.overloads(node)
        return constant(FunctionRef(overloads, key.arguments)) if overloads else value

    def call_function(self, function: FunctionRef, node: s.Node, arguments: Arguments) -> Value:
        if is_launchable(function):  # a macro that nobody has seen must have added the chevrons
            self._launch(constant(function), node, ())
            return ANY_VALUE
        given = {key.overloads for key, _ in callables_in([*(arguments.values or ())]) if isinstance(key, FunctionRef)}
        outer, self._passed = self._passed, given
        result = super().call_function(function, node, arguments)
        self._passed = outer
        return result

    def as_seen_here(self, event: Event) -> Event:
        """A helper that launches whatever it is given is not the place to show: the call that names the kernel is."""
        kernel = event.what
        if isinstance(kernel, Kernel) and any(kernel.definition in overloads for overloads in self._passed):
            return structs.replace(event, span=event.calls[0][0], inner=event.inner or event.span)
        return event

    def hand_over(self, key: Closure | FunctionRef, node: s.Call) -> None:
        if not is_launchable(key):
            super().hand_over(key, node)
            return
        name = callee_name(node)
        if isinstance(node.callee, s.Member) and not idioms.SOUNDS_LIKE_LAUNCH.search(name):
            return
        position = next((i for i, each in enumerate(node.arguments) if key in self.value(each)), len(node.arguments))
        are_the_kernels = callee_name(node) == "cudaLaunchKernelEx"
        self._launch(constant(key), node, node.arguments[position + 1 :] if are_the_kernels else ())

    def _launch(self, launched: Value, node: s.Node, arguments: tuple[s.Node, ...]) -> None:
        entry = self.state
        for key, where in launched.items():
            if not isinstance(key, FunctionRef) or not is_launchable(key):
                continue
            given = self.arguments_of(key, arguments, [ANY_VALUE] * len(arguments)) if arguments else Arguments()
            families = _families(viable(key, given))
            self.state = entry.within(where)
            if len(families) > 1:
                is_generic = self.definition.function.is_template or bool(arguments)
                self.state.path = doubted(self.state.path, entry.wary if is_generic else self.universe)
            for family in families:
                start = self.state
                for flags, chosen in self._flags(family[0], arguments):
                    kernel = Kernel(FunctionRef(family, key.arguments, key.owner), tuple(given.types), flags)
                    self.state = start.within(chosen)
                    self.note(
                        kernel, self.code.span(node.callee if isinstance(node, s.Call) else node), self._in_macro(node)
                    )
                self.state = start
        self.state = entry
        self._note_special_treatment()

    def _in_macro(self, node: s.Node) -> Span | None:
        """Where a launch is spelled, if a macro of the project's writes it."""
        text, _, origin = self.code.rendering.token_at(node.end + 1)
        if origin is None or origin[0] not in self.world.project.by_path:
            return None
        return Span(origin[0], origin[1], origin[1] + len(text))

    def _flags(self, kernel: Definition, arguments: tuple[s.Node, ...]) -> list[tuple[_Flags, Layered]]:
        """Each value of the first flag or mode that the host picks by the GPU, and where it does."""
        for parameter, argument in zip(kernel.parameters, arguments, strict=False):
            is_flag = isinstance(parameter.type, s.Name) and parameter.type.name == "bool" and not parameter.is_pointer
            if is_flag or (isinstance(argument, s.Name) and argument.name in self.state.variables):
                value = self.value(argument)
                numbers = {key: where for key, where in value.items() if isinstance(key, int)}
                if len(numbers) == len(value) <= _MOST_MODES and self.reads_capability(value):
                    return [(((parameter.names[0], key),), where) for key, where in numbers.items()]
        return [((), ALWAYS)]

    def _note_special_treatment(self) -> None:
        """A launch or a message for some GPUs only: if those fail later, a `return` is missing here."""
        if self.decisions and varies_by_target(here := possibly(self.state.path), self.universe):
            self.decisions.append(Decision(self.decisions[-1].span, here, self.universe & ~here, launches=True))


def _is_configuration(node: s.Call) -> bool:
    return bool(node.arguments) and isinstance(node.arguments[0], s.Name) and node.arguments[0].name == LAUNCH


def _families(overloads: list[Definition]) -> list[tuple[Definition, ...]]:
    """Definitions that never exist in the same pass are one kernel: its body, and a stub for older targets."""
    families: list[list[Definition]] = []
    for definition in overloads:
        here = possibly(definition.presence) & DEVICE
        family = next((f for f in families if not any(possibly(other.presence) & here for other in f)), None)
        if family is None:
            families.append([definition])
        else:
            family.append(definition)
    return [tuple(family) for family in families]


def kernel_families(overloads: list[Definition]) -> list[Kernel]:
    return [Kernel(FunctionRef(family)) for family in _families(overloads)]
