"""The built-ins and library calls that setup scripts use, on a Linux machine with one CUDA toolkit and no settings."""

import os
import re
from collections.abc import Callable
from typing import Any

from culint.buildfiles.setup_py.values import UNKNOWN, PathText, Release, Text, Unknown, is_known
from culint.buildfiles.tree import Tree, absolute
from culint.buildfiles.unknowns import check_count, check_length
from culint.cuda.toolkits import Version

_CUDA_HOME = "/usr/local/cuda"
_CONSTANTS: dict[str, object] = {
    "sys.platform": "linux",
    "os.name": "posix",
    "os.curdir": ".",
    "os.path.curdir": ".",
    "os.sep": "/",
    "os.path.sep": "/",
    "torch.version.hip": None,
    "torch.utils.cpp_extension.CUDA_HOME": _CUDA_HOME,
    "torch.utils.cpp_extension.ROCM_HOME": None,
    "torch.utils.cpp_extension.IS_HIP_EXTENSION": False,
    "torch.utils.cpp_extension.IS_WINDOWS": False,
}


def _range(*bounds: int) -> list[int]:
    check_count(len(range(*bounds)))
    return list(range(*bounds))


def _as_string(value: object = "") -> str:
    if isinstance(value, Release):
        return ".".join(map(str, (*value, 0)[: max(2, len(value))]))
    if not isinstance(value, str | int | float):
        raise TypeError
    return Text.traced(str(value), value)


def _path(*parts: str) -> PathText:
    return PathText(os.path.normpath(os.path.join(*parts or ".")))


# Functions without side effects, which are called only with known arguments.
_PURE: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (int, float, bool, len, min, max, any, all, abs, sorted, set, dict, divmod)},
    **{f"os.path.{name}": getattr(os.path, name) for name in ("join", "dirname", "basename", "normpath", "splitext")},
    **{f"re.{name}": getattr(re, name) for name in ("search", "match", "fullmatch", "findall", "split")},
    **dict.fromkeys(("str", "os.fspath"), _as_string),
    **dict.fromkeys(("pathlib.Path", "pathlib.PurePath"), _path),
    "range": _range,
    "reversed": lambda items: list(reversed(items)),
    "enumerate": lambda *arguments: list(enumerate(*arguments)),
    "zip": lambda *lists: list(zip(*lists, strict=False)),
    "platform.system": lambda: "Linux",
}
_VERSION_PARSER = re.compile(r"(packaging|pkg_resources|distutils|setuptools)[\w.]*\.(parse|parse_version|\w*Version)")
_RISKY_PATTERN = re.compile(r"[+*}|?][^(]*\)[+*{]|(?:.*[+*]){6}")

_STRING_METHODS = frozenset(
    "split rsplit splitlines strip lstrip rstrip lower upper replace startswith endswith format join find index count "  # noqa: SIM905
    "partition rpartition removeprefix removesuffix isdigit isdecimal isnumeric".split()
)


class Library:
    def __init__(self, tree: Tree, folder: str, toolkit: Version, has_gpu: object) -> None:
        self._has_gpu = has_gpu
        self._tree = tree
        self._folder = folder
        self._toolkit = toolkit
        self.asked_for_toolkit = False
        self.environment: dict[str, Any] = {}

    def resolve(self, name: str) -> Any:
        """What an imported name stands for."""
        if name == "os.environ":
            return self.environment
        if name == "torch.version.cuda":
            self.asked_for_toolkit = True
            return str(self._toolkit)
        return _CONSTANTS.get(name, Unknown(name))

    def call(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """May raise whatever the real function raises."""
        if name.startswith(("subprocess.", "os.popen")):
            return self._run_program(name, arguments)
        if name == "torch.cuda.is_available":
            return self._has_gpu
        if name == "os.getenv":
            return self.environment.get(arguments[0], arguments[1] if arguments[1:] else keywords.get("default"))
        if isinstance(key := keywords.get("key"), Unknown) and key.name in ("int", "float", "len"):
            keywords["key"] = _PURE[key.name]
        if not is_known([arguments, keywords]):
            return UNKNOWN
        if name.startswith("re.") and (_RISKY_PATTERN.search(arguments[0]) or len(arguments[1]) > 200):
            return UNKNOWN
        if name in _PURE:
            return traced(_PURE[name](*arguments, **keywords), *arguments)
        if _VERSION_PARSER.fullmatch(name):
            return Release.parse(arguments[0])
        if name in ("os.getcwd", "pathlib.Path.cwd"):
            return PathText(self._folder)
        if name in ("glob.glob", "glob.iglob"):
            pattern = arguments[0] if keywords.get("recursive") else arguments[0].replace("**", "*")
            return self._glob(pattern)
        return self._on_path(name.removeprefix("os.path."), *arguments) if name.startswith("os.") else UNKNOWN

    def _run_program(self, name: str, arguments: list[Any]) -> Any:
        words = arguments[0] if isinstance(arguments[0], list | tuple) else str(arguments[0]).split()
        if not any(word in ("-V", "--version") for word in words) or "nvcc" not in str(words[0]):
            return UNKNOWN
        self.asked_for_toolkit = True
        output = f"nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release {self._toolkit}, "
        output += f"V{self._toolkit}.999\n"
        return {"stdout": output, "returncode": 0} if name == "subprocess.run" else output

    def _glob(self, pattern: str) -> list[str]:
        found = self._tree.glob(absolute(self._folder, pattern))
        return found if os.path.isabs(pattern) else [os.path.relpath(path, self._folder) for path in found]

    def _on_path(self, name: str, path: str = "", *rest: str) -> Any:
        full = absolute(self._folder, path)
        if name in ("abspath", "realpath", "resolve", "absolute"):
            return type(path)(full)
        if name in ("relpath", "relative_to"):
            return type(path)(os.path.relpath(full, absolute(self._folder, *rest or ["."])))
        if name in ("exists", "isdir", "isfile", "is_dir", "is_file"):
            is_file = full in self._tree.paths
            return (name == "exists" or is_file == ("file" in name)) if self._tree.exists(full) else UNKNOWN
        if name in ("glob", "rglob"):
            return [PathText(found) for found in self._glob(os.path.join(path, "**" * (name == "rglob"), *rest))]
        if name == "os.listdir":
            return [os.path.basename(found) for found in self._tree.glob(os.path.join(full, "*"))]
        return _path(path, *rest) if name == "joinpath" else UNKNOWN

    def call_method(self, owner: Any, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """A method that changes nothing."""
        if isinstance(owner, dict) and name in ("get", "keys", "values", "items", "copy"):
            result = getattr(owner, name)(*arguments) if is_known(arguments[:1]) else UNKNOWN
            return result if name in ("get", "copy") else list(result)
        if isinstance(owner, list) and name == "copy":
            return list(owner)
        if not is_known([owner, arguments, keywords]):
            return UNKNOWN
        if isinstance(owner, str) and name in ("decode", "read", "as_posix"):
            return Text.traced(owner, owner)
        if isinstance(owner, PathText):
            return self._on_path(name, owner, *arguments)
        if isinstance(owner, str) and name in _STRING_METHODS:
            _check_growth(owner, name, arguments)
            return traced(getattr(owner, name)(*arguments, **keywords), *arguments, owner)
        if isinstance(owner, list | tuple | re.Match) and name in ("index", "count", "group", "groups"):
            return getattr(owner, name)(*arguments)
        return UNKNOWN


def attribute(owner: Any, name: str) -> Any:
    """An attribute that is data; None if there is none."""
    if isinstance(owner, Release):
        major, minor, micro, *_ = (*owner, 0, 0)
        return {"major": major, "minor": minor, "micro": micro, "release": (major, minor)}.get(name)
    if isinstance(owner, PathText):
        stem, suffix = os.path.splitext(os.path.basename(owner))
        parents = [_path(owner, *[".."] * up) for up in range(1, 5)]
        return {"parent": parents[0], "parents": parents, "name": stem + suffix, "stem": stem, "suffix": suffix}.get(
            name
        )
    return owner.get(name) if isinstance(owner, dict) and name in ("stdout", "returncode") else None


def _check_growth(owner: str, method: str, arguments: list[Any]) -> None:
    if method == "format" and re.search(r"\{[^}]*[.\[:!]", owner):
        raise ValueError("only plain fields are evaluated")
    pieces = arguments[0] if method == "join" else arguments
    longest = max((len(piece) for piece in pieces if isinstance(piece, str)), default=0)
    repeats = {
        "replace": lambda: owner.count(arguments[0]),
        "format": lambda: owner.count("{"),
        "join": lambda: len(pieces),
    }
    if method in repeats:
        check_length(repeats[method]() * (longest + len(owner) * (method == "join")))


def traced(result: Any, *sources: object) -> Any:
    """A result, with its strings marked as coming from the same literals as `sources`."""
    if type(result) is str:
        return Text.traced(result, *sources)
    if type(result) in (list, tuple):
        return type(result)(Text.traced(item, *sources) if type(item) is str else item for item in result)
    return result
