"""Whether a place in a function surely runs on the host alone, and what its code does there."""

from collections.abc import Iterator

from culint.parse import syntax as s
from culint.parse.cxx.mentions import LAUNCH
from culint.parse.tokens import Token, is_word, tokenize_code
from culint.preprocess.dependence import through_macros
from culint.preprocess.macros import Bodiless
from culint.preprocess.unit import Unit
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.regions import Expansion, looks_like_macro

_KNOWN_SPECIFIERS = frozenset(("__host__", "__forceinline__", "__noinline__", "__inline__", "__attribute__"))
_DEVICE_ONLY = frozenset(("threadIdx", "blockIdx", "asm", "__syncthreads", "__syncwarp", "__ldg", "__trap"))
_LAUNCHERS = frozenset((LAUNCH, "cudaLaunchKernel", "cudaLaunchKernelEx", "cudaLaunchCooperativeKernel"))
_LEAVING = ("abort", "exit", "terminate", "assert")


def host_function_at(unit: Unit, offset: int) -> Function | None:
    functions = references_of(unit.project).functions_at(unit, offset)
    # A macro may write one function in several ways, and the host's is then the one for builds without CUDA.
    if any(isinstance(each.region, Expansion) and each.space is not Space.HOST for each in functions):
        return None
    for function in functions:
        is_in_body = function.unit is not unit or function.region.offset_in_file(function.item.body_start) < offset
        if is_in_body and runs_on_host_alone(function, unit, offset):
            return function
    return None


def runs_on_host_alone(function: Function, unit: Unit, offset: int) -> bool:
    """The file is the function's, or one that its body includes."""
    start = function.region.offset_in_file(function.item.body_start) + 1 if unit is function.unit else 0
    return is_host_only(function) and not _is_in_device_lambda(unit, start, offset)


def is_host_only(function: Function) -> bool:
    """A `constexpr` function may be called from device code, and NVRTC can make every function a device one."""
    if not _is_declared_for_host(function) or looks_like_macro(function.name):
        return False
    words = function.words
    is_for_device = not words.isdisjoint(_DEVICE_ONLY) or any(w.startswith(("__shfl", "atomicAdd")) for w in words)
    if is_for_device and "__device__" not in words:
        return False
    # A definition may leave out the qualifiers of its prototype.
    index, lookup = index_of(function.unit.project), lookup_of(function.unit.project)
    record = lookup.class_of(function)
    namesakes = index.members(record, function.name) if record else lookup.find(function.scope, (), function.name, ())
    return all(_is_declared_for_host(each) for each in namesakes if isinstance(each, Function) and not each.has_body)


def _is_declared_for_host(function: Function) -> bool:
    words = function.specifiers
    if function.space is not Space.HOST or not words.isdisjoint(("constexpr", "consteval")):
        return False
    macros, offset = function.unit.project.presence.macros, function.region.offset_in_file(function.offset)
    parameters = {each.name for header in function.template_headers for each in header}
    doubtful = (word for word in words - _KNOWN_SPECIFIERS - parameters if _may_be_qualifier(word))
    return not any(Bodiless.UNKNOWN in macros.lookup(function.unit, word, offset) for word in doubtful)


def _may_be_qualifier(word: str) -> bool:
    """A guess that only ever makes a function's side unknown."""
    return (word.isupper() and len(word) > 1) or word[:2] == word[-2:] == "__" or "device" in word.lower()


def _is_in_device_lambda(unit: Unit, start: int, offset: int) -> bool:
    """From tokens, as a lambda with an unseen macro after its captures does not parse."""
    heads: list[list[Token]] = [[]]
    for token in tokenize_code(unit.source.text, start, offset):
        if token[0] == "{":
            heads.append([])
        elif token[0] in (";", "}"):
            heads[-1 - (token[0] == "}" and len(heads) > 1) :] = [[]]
        else:
            heads[-1].append(token)
    return any(_may_open_device_lambda(unit, offset, [token[0] for token in head]) for head in heads[:-1])


def _may_open_device_lambda(unit: Unit, offset: int, head: list[str]) -> bool:
    if "__device__" in through_macros(unit, offset, " ".join(head)):
        return True
    macros = unit.project.presence.macros.names
    unseen = (index for index, text in enumerate(head) if looks_like_macro(text) and text not in macros)
    after_captures = head.index("]") if "]" in head else len(head)
    return any(
        (index > after_captures and head[index - 1] in ("]", ")")) or "LAMBDA" in head[index] or "DEVICE" in head[index]
        for index in unseen
    )


def launches(function: Function) -> bool:
    return any(not code.mentioned_in(code.tree).isdisjoint(_LAUNCHERS) for code in function.bodies() or ())


def complains(function: Function) -> bool:
    """Whether it throws, leaves, returns `false` or gives out a message."""
    nodes = (node for code in function.bodies() or () for node in s.walk(code.tree))
    return any(
        isinstance(node, s.Text)
        or (isinstance(node, s.Jump) and node.keyword == "throw")
        or (isinstance(node, s.Name) and node.name in _LEAVING)
        or (isinstance(node, s.Return) and isinstance(node.value, s.Number) and _is_false(node.value))
        for node in nodes
    )


def _is_false(number: s.Number) -> bool:
    return number.type == "bool" and not number.value


def is_idle(statement: s.Node) -> bool:
    """Whether all that it does is keep a compiler quiet."""
    if isinstance(statement, s.Block):
        return all(map(is_idle, statement.statements))
    if isinstance(statement, s.Loop):
        return statement.runs_once_first and is_idle(statement.body)
    if isinstance(statement, s.Cast):
        return not any(isinstance(each, s.Call) for each in s.walk(statement))
    named = statement.target if isinstance(statement, s.Assign) else getattr(statement, "callee", None)
    if isinstance(named, s.Name):
        return named.name == "ignore" or (is_word(named.name) and "unused" in named.name.lower())
    return isinstance(statement, s.StaticAssert) or (type(statement) is s.Other and not statement.parts)


def conditions_in(node: s.Node) -> Iterator[s.Node]:
    """What a statement or an expression decides on."""
    if isinstance(node, s.If | s.Choice | s.Loop) and node.condition:
        yield node.condition
    elif isinstance(node, s.Switch):
        yield node.subject
    elif isinstance(node, s.Call) and isinstance(node.callee, s.Name) and node.arguments:
        name = node.callee.name
        is_check = name == "assert" or (looks_like_macro(name) and ("CHECK" in name or "ASSERT" in name))
        yield from node.arguments[:1] if is_check else ()
