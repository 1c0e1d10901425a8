"""Which overloads a call may mean, and what their parameters are bound to."""

from collections.abc import Sequence
from typing import NamedTuple

from culint.cuda import idioms
from culint.cuda.scalar_types import canonical_type
from culint.cuda.truth import ALWAYS, Layered
from culint.interpret.flow.expressions import packed
from culint.interpret.flow.specialisations import class_parameters, is_spelled_as, spelled_arguments
from culint.interpret.flow.things import Frozen, FunctionRef, Type
from culint.parse import syntax as s
from culint.parse.outline import Record
from culint.preprocess.values import Value, constant
from culint.symbols.definition import Definition

DEFAULT_ARGUMENT = constant(Type("the default argument"))
_CONVERTIBLE = frozenset(("void", "bool"))


class Arguments(NamedTuple):
    """None stands for a list that is not known, such as a kernel's when a helper launches it."""

    values: Sequence[Value] | None = None
    types: Sequence[Type | None] = ()
    receiver: Value | None = None  # the fields of the object that a method is called on


def viable(function: FunctionRef, arguments: Arguments) -> list[Definition]:
    overloads = list(function.overloads)
    if len(overloads) == 1:
        return overloads
    if arguments.values is not None:
        overloads = [each for each in overloads if _takes(each.parameters, len(arguments.values))] or overloads
    if function.arguments:
        templates = [each for each in overloads if each.function.template_parameters is not None]
        overloads = [each for each in templates if _is_instance(each, function.arguments) is not False]
        exact = [each for each in overloads if _is_instance(each, function.arguments)]
        overloads = exact or overloads
    matching = [each for each in overloads if _accepts_types(each, arguments.types, exactly=True)]
    return matching or [each for each in overloads if _accepts_types(each, arguments.types, exactly=False)] or overloads


def _takes(parameters: s.Parameters, count: int) -> bool:
    required = sum(parameter.value is None and not parameter.is_pack for parameter in parameters)
    return required <= count and (count <= len(parameters) or any(parameter.is_pack for parameter in parameters))


def _is_instance(definition: Definition, arguments: tuple[Frozen, ...]) -> bool | None:
    """Whether an explicit specialisation is the one for these arguments. None if that is not known."""
    if definition.function.specialization is None:
        declared = definition.template_parameters
        return None if len(arguments) <= len(declared) or not declared or declared[-1].is_pack else False
    spelled = spelled_arguments(definition.function.specialization)
    verdicts = [is_spelled_as(*pair) for pair in zip(spelled, arguments, strict=False)]
    return False if False in verdicts else True if verdicts.count(True) == len(arguments) else None


def selected_by_tags(definition: Definition, arguments: Arguments) -> Layered:
    """Where the arguments fit its parameters of the types `true_type` and `false_type`."""
    where = ALWAYS
    for parameter, value in zip(definition.parameters, arguments.values or (), strict=False):
        wanted = idioms.BOOLEAN_TAGS.get(parameter.type.name) if isinstance(parameter.type, s.Name) else None
        if wanted is not None and value.keys() <= {0, 1}:
            where &= value.get(wanted, 0)
    return where


def _accepts_types(definition: Definition, types: Sequence[Type | None], exactly: bool) -> bool:
    for parameter, given in zip(definition.parameters, types, strict=False):
        wanted = canonical_type(parameter.type.name) if isinstance(parameter.type, s.Name) else None
        is_comparable = given and wanted and canonical_type(given.name) and not {wanted, given.name} & _CONVERTIBLE
        if (exactly or parameter.is_pointer) and is_comparable and given and wanted != given.name:
            return False
    return True


def _template_around(record: Record | None) -> Record | None:
    """A class nested in a template takes that template's arguments."""
    return next((each for each in record.enclosing() if each.template_parameters), None) if record else None


def declared_parameters(definition: Definition) -> s.Parameters:
    """The template parameters of a function and its class, then its own parameters."""
    template = _template_around(definition.function.owner)
    of_class = class_parameters(template.template_parameters) if template else ()
    return (*of_class, *definition.template_parameters, *definition.parameters)


def bindings(definition: Definition, function: FunctionRef, arguments: Arguments) -> dict[str, Value]:
    """The parameters whose values the call gives."""
    bound: dict[str, Value] = {}
    owner, template = function.owner, _template_around(definition.function.owner)
    if template and owner and owner.definition and _template_around(owner.definition[1]) is template:
        _bind(bound, class_parameters(template.template_parameters), [*map(dict, owner.arguments)])
    _bind(
        bound,
        definition.template_parameters[: len(function.arguments)]
        if _is_unspecified(function, arguments)
        else definition.template_parameters,
        [*map(dict, function.arguments)],
    )
    names = (name for parameter in definition.template_parameters for name in parameter.names)
    deducible = {name for name in names if bound.get(name, DEFAULT_ARGUMENT) == DEFAULT_ARGUMENT}
    for parameter, given in zip(definition.parameters, arguments.types, strict=False):
        if given and isinstance(parameter.type, s.Name) and parameter.type.name in deducible:
            bound[parameter.type.name] = constant(given)
    if arguments.values is not None:
        _bind(bound, definition.parameters, arguments.values)
    if arguments.receiver:
        bound["this"] = arguments.receiver
    return bound


def _is_unspecified(function: FunctionRef, arguments: Arguments) -> bool:
    """A template that is only named stands for all of its instantiations, not for the default one."""
    return not function.arguments and arguments.values is None and not arguments.types


def _bind(bound: dict[str, Value], parameters: s.Parameters, values: Sequence[Value]) -> None:
    for index, parameter in enumerate(parameters):
        if parameter.names and parameter.is_pack:
            bound[parameter.names[0]] = packed(list(values[index:]))
        elif parameter.names and index < len(values):
            bound[parameter.names[0]] = values[index]
        elif parameter.names and parameter.value is not None:
            bound[parameter.names[0]] = DEFAULT_ARGUMENT
