"""One instantiation of a kernel, as a launch names it."""

from collections.abc import Hashable, Iterator

from msgspec import Struct

from culint.cuda.scalar_types import canonical_type
from culint.interpret.flow.overloads import DEFAULT_ARGUMENT, Arguments, bindings, declared_parameters
from culint.interpret.flow.things import FunctionRef, Type, only_key
from culint.preprocess.values import ANY, Value, constant, is_unknown
from culint.symbols.definition import Definition

_MOST_ARGUMENTS_SHOWN = 5


class Kernel(Struct, frozen=True, cache_hash=True):
    """The overloads of `function` are one kernel's bodies for different targets, or a functor's entry."""

    function: FunctionRef
    argument_types: tuple[Type | None, ...] = ()
    flags: tuple[tuple[str, int], ...] = ()  # run-time parameters that the host sets by the GPU

    @property
    def definition(self) -> Definition:
        return self.function.overloads[0]

    def bodies(self) -> Iterator[tuple[Definition, dict[str, Value]]]:
        """Each body, with the template parameters that are the same in every configuration."""
        for definition in self.function.overloads:
            bound = bindings(definition, self.function, Arguments(None, self.argument_types))
            keys = {name: only_key(value) for name, value in bound.items()} | dict(self.flags)
            yield (
                definition,
                {
                    name: constant(key)
                    for name, key in keys.items()
                    if _says_something(key, f"{name}::" in definition.text)
                },
            )

    @property
    def is_generic(self) -> bool:
        """Whether a template parameter that the body reads is not known."""
        for definition, bound in self.bodies():
            parameters = declared_parameters(definition)
            of_template = parameters[: len(parameters) - len(definition.parameters)]
            names = (name for parameter in of_template for name in parameter.names)
            if any(name not in bound and name in definition.words for name in names):
                return True
        return False

    @property
    def is_bound(self) -> bool:
        """Whether its template arguments are as known as they will ever be: none has been left to a caller."""
        return not any(key is ANY for argument in self.function.arguments for key, _ in argument)

    def __str__(self) -> str:
        definition = self.definition
        if not definition.is_kernel:
            return definition.class_name or definition.name
        spelled = [_spelled(only_key(dict(argument))) for argument in self.function.arguments]
        while spelled and spelled[-1] == "...":
            spelled.pop()
        del spelled[_MOST_ARGUMENTS_SHOWN:]
        spelled += ["..."] * (len(spelled) < len(self.function.arguments))
        return f"{definition.name}<{', '.join(spelled)}>" if spelled[:1] not in ([], ["..."]) else definition.name


def _says_something(key: Hashable, are_members_read: bool) -> bool:
    if isinstance(key, Type):
        inner = (each for argument in key.arguments for each, _ in argument)
        is_known = bool(key.definition or canonical_type(key.name)) or key in DEFAULT_ARGUMENT
        return are_members_read or is_known or any(_says_something(each, False) for each in inner)
    return key is not None and not is_unknown(key)


def _spelled(key: Hashable) -> str:
    if isinstance(key, Type) and key.name.endswith("_cast"):
        return "..."
    return key.name if isinstance(key, Type) else str(key) if isinstance(key, int | str) else "..."
