"""Python's own functions, and the libraries through which it asks about the GPU."""

import ast
import os
import re
from collections.abc import Callable, Hashable
from functools import cache, reduce
from typing import Any

from culint.cuda import idioms
from culint.cuda.configs import OF_TOOLKIT
from culint.cuda.truth import FALSE, TRUE, Truth, surely
from culint.interpret.loops import MAX_UNROLLED
from culint.interpret.objects import Record, listed, only_key, resolved
from culint.interpret.policies.capability import MAJOR, MINOR, PARTS
from culint.interpret.python.frame import PythonFrame
from culint.interpret.python.objects import (
    DICT,
    NONE_VALUE,
    PROPERTIES,
    Arguments,
    External,
    Library,
    derived_from,
    lifted,
    text,
    truth_in_python,
)
from culint.preprocess.values import (
    ANY_VALUE,
    OPAQUE_VALUE,
    Data,
    Value,
    collected,
    constant,
    from_truth,
    is_unknown,
)
from culint.symbols.bindings import sources_in
from culint.symbols.python_definitions import Definition

NAMESPACE = "the type of a `Record` that is an object with the given attributes"
CAPABILITY = listed([MAJOR, MINOR], "a capability, whose items have names too")
# Queries that mean the same whichever module they are taken from.
UNMISTAKABLE = re.compile(r"nvmlDeviceGetCudaComputeCapability|cu(?:da)?DeviceGetAttribute|cudaGetDeviceProperties\w*")

_DIGITS = lifted("{}{}".format, MAJOR, MINOR)
_TOOLKIT = collected((only_key(text(f"{each.major}.{each.minor}")), surely(row)) for each, row in OF_TOOLKIT.items())
_SUCCESS = constant(0)
_PART = re.compile(r"(?i)(?:compute_?capability_?)?(major|minor)$")
_DEVICE = re.compile(r"(cupy|cuda|numba|pycuda)\..*\b(?:Device|get_current_device)\(\)")
_LOADERS = frozenset(
    """load load_inline load_library CDLL PyDLL LoadLibrary load_module get_kernel get_local_kernel
    module_from_spec""".split()  # noqa: SIM905
)
_OTHER_GPUS = re.compile(r"(?:^|_)(?:rocm|hip|amd|xpu|npu|tpu|hpu|cpu|musa|mps|gfx\w*|aiter)(?:_|$)", re.IGNORECASE)
_ASKS_FOR_ANOTHER_MAKER = re.compile(r"_?is_(?:rocm|hip|xpu|npu|tpu|hpu|musa)")
_TELLS_GPUS_APART = re.compile(r"(?i)device_?name|supported|shared_?mem|arch|cluster|^name$")
_FORMAT = re.compile(r"\{[^{}]*[:.\[][^{}]*\}")


def _version(written: str) -> tuple[int, ...]:
    """Padded, so that 12.8 is 12.8.0."""
    return (*map(int, written.split(".")), 0, 0)[:3]


def _range(start: int, stop: int) -> tuple[int, ...]:
    if stop - start > MAX_UNROLLED:
        raise ValueError
    return tuple(range(start, stop))


def _formatted(template: str, *parts: object) -> str:
    if _FORMAT.search(template):
        raise ValueError
    return template.format(*parts)


_PURE: dict[str, Callable[..., object]] = {
    "int": int, "float": float, "str": str, "tuple": tuple, "list": tuple, "len": len, "min": min, "max": max,
    "abs": abs, "sum": sum, "sorted": sorted, "divmod": divmod, "set": tuple, "frozenset": tuple,
    "map": lambda kind, items: [*map({"int": int, "str": str, "float": float}[kind.path], items)],
    "range": _range,
    "packaging.version.parse": _version, "packaging.version.Version": _version,
}  # fmt: skip
_TEXT_METHODS = frozenset(
    """split rsplit partition rpartition startswith endswith lower upper strip lstrip rstrip removeprefix removesuffix
    replace join isdigit""".split()  # noqa: SIM905
)


@cache
def may_be_check(name: str) -> bool:
    """Whether a value of unseen origin with this name could keep NVIDIA's GPUs, or some of them, from a launch."""
    return idioms.sounds_like_capability(name) or bool(_OTHER_GPUS.search(name))


def is_for_other_gpus(method: Definition) -> bool:
    """Whether its file is named for another maker's devices."""
    return bool(_OTHER_GPUS.search(os.path.basename(method.module.path).removesuffix(".py")))


def property_named(frame: PythonFrame, tree: ast.AST, name: str) -> Value:
    if part := _PART.search(name):
        return PARTS[part[1].lower()]
    if name and not _TELLS_GPUS_APART.search(name):
        return ANY_VALUE
    return frame.not_known(f"it is not known on which GPUs {frame.quoted(tree)} holds", tree)


def attribute(owner: External, name: str) -> Value:
    path = f"{owner.path}.{name}"
    if device := _DEVICE.fullmatch(owner.path):
        if name in ("attributes", "properties"):
            return constant(PROPERTIES)
        if name == "arch" or (name == "compute_capability" and device[1] == "cupy"):
            return _DIGITS
        if name == "compute_capability" and device[1] != "pycuda":
            return CAPABILITY
    if path.startswith("torch.version.") and name in ("cuda", "hip"):
        return _TOOLKIT if name == "cuda" else NONE_VALUE
    if name in ("cudaSuccess", "CUDA_SUCCESS") or path == "typing.TYPE_CHECKING":
        return _SUCCESS
    return constant(External(path, owner.is_own))


def query(frame: PythonFrame, tree: ast.AST, path: str, arguments: Arguments) -> Value | None:
    """A call that asks about the GPU."""
    name = path.rpartition(".")[2]
    if name in ("get_device_capability", "nvmlDeviceGetCudaComputeCapability"):
        return CAPABILITY
    if name == "compute_capability" and path.startswith("pycuda."):
        return CAPABILITY
    if name == "get_compute_capability" and path.startswith("cupy."):
        return _DIGITS
    if name in ("get_device_properties", "getDeviceProperties"):
        return constant(PROPERTIES)
    if name.startswith("cudaGetDeviceProperties"):
        return listed([_SUCCESS, constant(PROPERTIES)])
    if name == "cuDeviceComputeCapability" and len(arguments.positional) == 1:
        return listed([_SUCCESS, MAJOR, MINOR])
    if name.lower().endswith("devicegetattribute") and len(arguments.positional) == 2:
        asked = only_key(resolved(arguments.positional[0]))
        answer = property_named(frame, tree, asked.path if isinstance(asked, External) else "")
        return answer if name == "deviceGetAttribute" else listed([_SUCCESS, answer])
    if _DEVICE.fullmatch(f"{path}()"):
        return constant(External(f"{path}()"))
    if path in ("torch.cuda.is_available", "torch.cuda.device_count"):
        return constant(1 if name == "is_available" else Data(low=1))
    if path.startswith("torch.") and ".cuda." in path and _TELLS_GPUS_APART.search(name):
        return property_named(frame, tree, name)
    return None


def call(frame: PythonFrame, tree: ast.AST, callee: External, arguments: Arguments) -> Value | None:
    """None for a function of which nothing is known."""
    path, name = callee.path, callee.path.rpartition(".")[2]
    if (answer := query(frame, tree, path, arguments)) is not None:
        return answer
    if path in ("sys.exit", "exit", "quit", "os._exit", "os.abort"):
        frame.stop(frame.node(tree))
        return NONE_VALUE
    if name in _LOADERS and not path.startswith(("json", "pickle", "yaml", "numpy", "torch.load", "toml")):
        return constant(Library(sources_in(tree)))
    if arguments.is_open:
        return None
    if path in ("types.SimpleNamespace", "dict") and not arguments.positional:
        fields: dict[Hashable, Value] = {key: resolved(each) for key, each in arguments.named.items()}
        return constant(Record(fields, DICT if path == "dict" else NAMESPACE, is_new=True))
    given = arguments.positional
    if path in ("os.getenv", "os.environ.get"):  # like a build switch, it is taken not to be set
        if frame.definition in frame.python.opted_in:
            return ANY_VALUE
        return resolved(given[1]) if len(given) > 1 else resolved(arguments.named.get("default", NONE_VALUE))
    if not given or arguments.named:
        return None
    if path in ("typing.cast", "copy.copy", "copy.deepcopy", "torch.compile", "functools.cache"):
        return resolved(given[-1])
    if path == "bool":
        return from_truth(truth_in_python(resolved(given[0])))
    if path in ("all", "any") and isinstance(whole := only_key(resolved(given[0])), Record) and whole.items:
        truths = map(truth_in_python, whole.items)
        return from_truth(reduce(Truth.both, truths, TRUE) if path == "all" else reduce(Truth.either, truths, FALSE))
    if path == "isinstance" and len(given) == 2:
        return _is_instance(resolved(given[0]), resolved(given[1]))
    return lifted(_PURE[path], *map(resolved, given)) if path in _PURE else None


def _is_instance(value: Value, kinds: Value) -> Value:
    kind = only_key(kinds)
    types: dict[str, Any] = {"int": int, "float": float, "str": str, "tuple": Record, "list": Record}
    if not (isinstance(kind, External) and kind.path in types):
        return derived_from(value) if len(value) > 1 or any(map(is_unknown, value)) else ANY_VALUE
    return collected(
        (key if is_unknown(key) else int(isinstance(key, types[kind.path])), where) for key, where in value.items()
    )


def text_method(owner: Value, name: str, arguments: Arguments) -> Value:
    given = [*map(resolved, arguments.positional)]
    if arguments.named or arguments.is_open or not (name in _TEXT_METHODS or name == "format"):
        return derived_from(owner, *given, *map(resolved, arguments.named.values()))
    return lifted(_formatted if name == "format" else getattr(str, name), owner, *given)


def unseen_result(frame: PythonFrame, tree: ast.AST, name: str, inputs: list[Value]) -> Value:
    if isinstance(tree, ast.Call) and not tree.args and _ASKS_FOR_ANOTHER_MAKER.fullmatch(name):
        return constant(0)
    result = OPAQUE_VALUE if may_be_check(name) else derived_from(*inputs)
    if result is ANY_VALUE:
        return result
    return frame.not_known(f"it is not known what {frame.quoted(tree)} makes of the GPU", tree, result)
