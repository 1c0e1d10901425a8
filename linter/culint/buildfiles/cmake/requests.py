"""What flags and lists ask nvcc for, in which worlds, and what hides it where that is unknown."""

from typing import TYPE_CHECKING, NamedTuple

from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.values import Origins, Value
from culint.buildfiles.cmake.worlds import Guard
from culint.buildfiles.nvcc_flags import every_target, or_unknown, read_flags, requested_images
from culint.buildfiles.spellings import parse_listed
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.unknowns import MARK, label_of, unknown
from culint.cuda.images import Image
from culint.source.spans import Span
from culint.source.unknowns import Unknown

if TYPE_CHECKING:
    from culint.buildfiles.cmake.interpreter import Interpreter

# The origin of the target that CMake takes from nvcc when it is given none.
NVCC_DEFAULT = Span("", 0, 1)

GIVE_ARCHS = "set `archs` to the list that you ship"


class Request(NamedTuple):
    """An image that a flag or an entry asks for; None if only the build knows which."""

    image: Image | None
    guard: Guard
    origins: Origins
    text: str


def requests_in_flags(run: "Interpreter", words: Value) -> list[Request]:
    flags = read_flags([word[0] for word in words])
    # nvcc obeys only the last -arch.
    last = {words[flag.position][1]: flag for flag in flags if flag.kind == "arch"}
    flags = [flag for flag in flags if flag.kind != "arch" or flag in last.values()]
    return [
        request
        for flag, images in requested_images(flags)
        for request in _requests(run, images, flag.value, *words[flag.position][1:])
    ]


def requests_in_list(run: "Interpreter", value: Value) -> list[Request]:
    return [
        request
        for text, guard, origins in value
        if not is_false(text)
        for request in _requests(run, parse_listed(text), text, guard, origins)
    ]


def _requests(
    run: "Interpreter", images: list[Image] | None, text: str, guard: Guard, origins: Origins
) -> list[Request]:
    if not images and (every := every_target(text)):
        return [Request(image, run.both(guard, toolkits), origins, text) for image, toolkits in every.items()]
    parts = run.arch_lists.unfolded(guard, origins)
    return [Request(image, *part, text) for part in parts for image in or_unknown(images)]


def certain_toolkits(run: "Interpreter", guard: Guard) -> Toolkits:
    """The toolkits with which some choice of options leads here, whatever the values that we could not compute."""
    alive = run.project.alive
    return run.toolkits(run.both(run.regardless(run.either(guard, run.negate(alive))), run.both(guard, alive)))


def obstacle_of(run: "Interpreter", request: Request) -> Unknown:
    """For a request without an image."""
    place = next((origin for origin in reversed(request.origins) if origin.path), None)
    if request.text == "native":
        return Unknown("`native` stands for the GPUs of the machine that builds", GIVE_ARCHS, place)
    if MARK not in request.text:
        return Unknown(f"`{request.text}` is not a target that culint knows", GIVE_ARCHS, place)
    label, _, number = label_of(request.text).partition("~")
    command = run.unknown_sources.get(number)
    for name, reader in run.open_names.items():
        is_behind = reader is command and label.startswith(label_of(unknown(name))[:30])
        if is_behind or (not command and label == label_of(unknown(name))):
            spelled = f"the environment's `{name[4:-1]}`" if name.startswith("ENV{") else f"`{name}`"
            return Unknown(f"{spelled} is left to whoever builds", GIVE_ARCHS, reader.span)
    if command is None:
        return Unknown("the list comes from an expression that culint cannot evaluate", GIVE_ARCHS, place)
    if command is run.ignored.torch:
        return Unknown("PyTorch takes `TORCH_CUDA_ARCH_LIST` from whoever builds", GIVE_ARCHS, command.span)
    if command.name == "while":
        return Unknown("the list comes from a loop whose end only the build knows", GIVE_ARCHS, command.span)
    where = "whose result only the build knows" if run.knows(command.name) else "which is defined outside the project"
    return Unknown(f"the list comes from `{command.name}`, {where}", GIVE_ARCHS, command.span)
