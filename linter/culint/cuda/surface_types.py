"""Which calls the signatures of the runtime's and the driver's functions may match."""

from collections.abc import Sequence

ANY = "?"  # a type that is not known, or a template's parameter
NUMBER_WORDS = ("unsigned", "bool", "char", "short", "long", "int", "float", "double", "signed")


def is_number(name: str) -> bool:
    return not name.endswith("*") and name.partition(" ")[0] in NUMBER_WORDS


def _may_convert(argument: str, parameter: str) -> bool:
    """False only where passing this argument is certain to be an error."""
    if ANY in (argument, parameter) or argument == parameter:
        return True
    if argument.endswith("*"):
        return parameter == "bool" or parameter.endswith("*")
    if parameter.endswith("*"):
        return is_number(argument)  # It may be a literal 0.
    return is_number(argument) and is_number(parameter)


def accepts(signature: str, arguments: Sequence[str]) -> bool:
    """Whether a call may match a signature such as `void*, int` or `char*, ...`."""
    parameters = signature.split(", ") if signature else []
    if parameters[-1:] == ["..."]:
        parameters[-1:] = [ANY] * (len(arguments) - len(parameters) + 1)
    return len(arguments) == len(parameters) and all(map(_may_convert, arguments, parameters))
