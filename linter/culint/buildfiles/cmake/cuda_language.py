"""What CMake, FindCUDA and PyTorch's package do about architectures."""

import re

from culint.buildfiles.cmake.conditions import version_parts
from culint.buildfiles.cmake.environment import TOOLKIT_VERSIONS
from culint.buildfiles.cmake.ignored_lists import COMPILER_VERSION
from culint.buildfiles.cmake.plain import Call, value_after
from culint.buildfiles.cmake.requests import NVCC_DEFAULT, requests_in_flags
from culint.buildfiles.cmake.values import Value, from_text, to_text
from culint.buildfiles.cmake.variables import UNSET
from culint.buildfiles.cmake.worlds import NEVER, Guard
from culint.buildfiles.nvcc_flags import default_target, split_words
from culint.buildfiles.spellings import parse_listed, parse_torch_entry
from culint.buildfiles.toolkit_names import toolkit_in
from culint.buildfiles.toolkit_sets import between
from culint.buildfiles.unknowns import MARK
from culint.cuda.archlists import split_list
from culint.cuda.images import Image, cubin, ptx
from culint.cuda.toolkits import TOOLKITS, Target

# Where a directory keeps policy CMP0104, by which enabling CUDA also sets the list.
POLICY = "policy CMP0104"

_LIST = "CMAKE_CUDA_ARCHITECTURES"
_FIRST_VERSION_WITH_POLICY = (3, 18)


def set_policy(call: Call, words: list[str]) -> None:
    """`cmake_minimum_required` and `cmake_policy`."""
    if words[:2] == ["SET", "CMP0104"]:
        call.give(POLICY, words[2])
    elif version := value_after(words, "VERSION"):
        is_new = version_parts(version.rpartition("...")[2]) >= _FIRST_VERSION_WITH_POLICY
        unset = call.run.get_own("CMAKE_POLICY_DEFAULT_CMP0104", call.guard)
        call.run.set(POLICY, from_text("NEW") if is_new else unset, call.guard)


def enable_language(call: Call, languages: list[str]) -> None:
    run, guard, _ = call
    if any(MARK in language for language in languages):
        run.ignored.note_out_of_sight()
    if "CUDA" not in languages:
        return
    run.ignored.now_set([COMPILER_VERSION])
    for path, exists, _ in run.scope.variables.get("CMAKE_CUDA_COMPILER", UNSET)[0]:
        if pinned := toolkit_in(path):
            run.require_toolkit(between(None, pinned), run.both(guard, exists))
    first_time = run.without(guard, run.arch_lists.enabled)
    run.arch_lists.enabled = run.either(run.arch_lists.enabled, run.absolute(guard))
    unset = run.without(first_time, run.cache.variables.get(_LIST, UNSET)[1])
    given, is_given = run.cache.variables.get("ENV{CUDAARCHS}", UNSET)
    if inside := run.both(unset, is_given):
        run.set(_LIST, run.narrow(given, inside), inside, run.cache)
    for scope in (run.scope, run.cache):
        run.arch_lists.validated += run.only(scope.variables.get(_LIST, UNSET)[0], run.absolute(first_time))
    is_new = NEVER
    for text, exists, _ in run.get_own(POLICY, guard):
        is_new = run.either(is_new, exists) if text == "NEW" else is_new
    unset = run.without(run.both(unset, is_new), run.either(is_given, run.scope.variables.get(_LIST, UNSET)[1]))
    # A file that is absent may have set the list.
    if unset and not run.project.incomplete:
        run.set(_LIST, _default(call, unset), unset, run.cache)
        run.ignored.note_default()


def _default(call: Call, guard: Guard) -> Value:
    """CMake sees which target nvcc compiles for under the flags that are set so far."""
    run = call.run
    flags = run.get_own("CMAKE_CUDA_FLAGS", guard)
    words = tuple((word, exists, origins) for text, exists, origins in flags for word in split_words(text))
    items = []
    for image, exists, origins, text in requests_in_flags(run, words):
        if inside := run.both(exists, guard):
            items.append((str(image.virtual.number) if image else text, inside, origins))
            guard = run.without(guard, inside)
    toolkits: dict[Target, Guard] = {}
    for toolkit in TOOLKITS:
        toolkits[default_target(toolkit)] = toolkits.get(default_target(toolkit), NEVER) | between(toolkit, toolkit)
    defaults = tuple((str(target.number), inside, (NVCC_DEFAULT,)) for target, inside in toolkits.items())
    return (*items, *run.only(defaults, guard))


def find_torch(call: Call) -> None:
    """PyTorch's package turns CMake's own list off, and adds flags for TORCH_CUDA_ARCH_LIST or the local GPU."""
    run, guard, _ = call
    run.ignored.now_set([COMPILER_VERSION, *TOOLKIT_VERSIONS])
    run.ignored.note_torch(guard)
    listed = run.get_own("TORCH_CUDA_ARCH_LIST", guard) or run.get_own("ENV{TORCH_CUDA_ARCH_LIST}", guard)
    run.open_names.setdefault("ENV{TORCH_CUDA_ARCH_LIST}", run.statement)
    for part, items in run.variants(listed, guard):
        flags: list[Value] = []
        for text, _, origins in items or from_text(MARK):
            for entry in split_list(text):
                codes = [_code(image) for image in _selected(entry, with_torch=True) or ()]
                hidden = "arch=" + to_text(run.fresh_unknown("TORCH_CUDA_ARCH_LIST"))
                flags += [from_text(f" -gencode {code}", origins) for code in codes or [hidden]]
        run.set("CMAKE_CUDA_FLAGS", run.join([run.get_own("CMAKE_CUDA_FLAGS", part), *flags], part), part)
    run.set(_LIST, from_text("OFF"), guard)


def select_nvcc_arch_flags(call: Call, words: list[str]) -> None:
    """FindCUDA's `cuda_select_nvcc_arch_flags`. `Auto` asks the machine, and `All` and `Common` vary with CMake."""
    run, output = call.run, words[0]
    chosen = [_selected(entry, with_torch=run.ignored.torch is not None) for entry in split_list(" ".join(words[1:]))]
    if not chosen or None in chosen:
        run.set(output, run.fresh_unknown("ARCH_FLAGS"), call.guard)
        call.give_unknown(f"{output}_readable")
        return
    images = sorted(dict.fromkeys(image for each in chosen for image in each or ()), key=lambda image: not image.real)
    call.give(output, ";".join(f"-gencode;{_code(image)}" for image in images))
    call.give(f"{output}_readable", " ".join(map(str, images)))


def _selected(entry: str, *, with_torch: bool) -> list[Image] | None:
    """Here a generation has PTX only on request, and CMake's own `Ampere` lacks 8.6."""
    name = entry.removesuffix("+PTX")
    if both := re.fullmatch(r"(\d+)\.(\d)\((\d+)\.(\d)\)", name):
        return [Image(Target(int(both[3] + both[4])), Target(int(both[1] + both[2])))]
    images = parse_listed("8.0") if name == "Ampere" and not with_torch else parse_torch_entry(name)
    targets = list(dict.fromkeys(image.target for image in images or ()))
    with_ptx = [] if name == entry else targets if name == "Ampere" else targets[-1:]
    return [*map(cubin, targets), *map(ptx, with_ptx)] or None


def _code(image: Image) -> str:
    return f"arch={ptx(image.virtual)},code={image}"
