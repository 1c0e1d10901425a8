"""`os.path`, `pathlib` and `glob`, answered from the list of the project's files."""

import os
from typing import Any

from culint.buildfiles.python.values import UNKNOWN, PathText
from culint.buildfiles.runs import Run
from culint.buildfiles.tree import absolute, with_slashes
from culint.buildfiles.unknowns import MARK

CONSTANTS = {
    **dict.fromkeys(("os.curdir", "os.path.curdir"), "."),
    **dict.fromkeys(("os.pardir", "os.path.pardir"), ".."),
    **dict.fromkeys(("os.sep", "os.path.sep"), "/"),
    "os.pathsep": ":",
}


def _path(*parts: Any) -> PathText:
    return PathText(os.path.normpath(os.path.join(*[part if isinstance(part, str) else MARK for part in parts] or ".")))


def call(run: Run, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    texts = [argument if isinstance(argument, str) else MARK for argument in arguments]
    if name in ("pathlib.Path", "pathlib.PurePath", "pathlib.PurePosixPath"):
        return _path(*texts)
    if name in ("os.getcwd", "pathlib.Path.cwd"):
        return run.folder if name == "os.getcwd" else PathText(run.folder)
    short = name.removeprefix("os.path.")
    if short in ("join", "dirname", "basename", "normpath", "splitext", "split"):
        return getattr(os.path, short)(*map("".join, texts))
    if name in ("glob.glob", "glob.iglob"):
        return _glob(run, texts[0] if keywords.get("recursive") else texts[0].replace("**", "*"))
    if name == "os.walk" and MARK not in texts[0]:
        files: dict[str, list[str]] = {}
        for found in _glob(run, os.path.join(texts[0], "**", "*")):
            files.setdefault(os.path.dirname(found), []).append(os.path.basename(found))
        return [(folder, [], names) for folder, names in files.items()]
    return call_method(run, "".join(texts[0]), short, texts[1:]) if texts else UNKNOWN


def _glob(run: Run, pattern: str) -> Any:
    if MARK in pattern:
        return UNKNOWN
    found = run.tree.glob(absolute(run.folder, pattern))
    run.spend(len(found) >> 3)
    return found if os.path.isabs(pattern) else [path.removeprefix(run.folder + os.sep) for path in found]


def call_method(run: Run, path: str, name: str, arguments: list[Any]) -> Any:
    if name in ("as_posix", "__str__"):
        return "".join(path)
    if name in ("joinpath", "with_name"):
        return _path(path if name == "joinpath" else os.path.dirname(path), *arguments)
    if name in ("with_suffix", "expanduser"):
        return type(path)(os.path.splitext(path)[0] + arguments[0]) if arguments else path
    if MARK in path:
        return path if name in ("abspath", "realpath", "resolve", "absolute") else UNKNOWN
    full = absolute(run.folder, path)
    if name in ("abspath", "realpath", "resolve", "absolute"):
        return type(path)(full)
    if name in ("relpath", "relative_to"):
        start = absolute(run.folder, *arguments or ["."])
        return type(path)(full[len(start) + 1 :] if full.startswith(start + os.sep) else os.path.relpath(full, start))
    if name in ("exists", "isdir", "isfile", "is_dir", "is_file"):
        as_posix = with_slashes(os.path.splitdrive(full)[1])
        if as_posix.startswith("/usr/local/cuda") and not as_posix.startswith("/usr/local/cuda-"):
            return True
        is_file = full in run.tree.paths
        return (name == "exists" or is_file == ("file" in name)) if run.tree.exists(full) else UNKNOWN
    if name in ("glob", "rglob", "iterdir"):
        found = _glob(run, os.path.join(path, "**" * (name == "rglob"), *arguments or "*"))
        return list(map(PathText, found))
    if name == "os.listdir":
        return list(dict.fromkeys(found[len(full) + 1 :].partition(os.sep)[0] for found in run.tree.under(full)))
    return UNKNOWN


def attribute(path: PathText, name: str) -> Any:
    """None if it has no such attribute that is data."""
    if name in ("parent", "parents"):
        return _path(path, "..") if name == "parent" else [_path(path, *[".."] * up) for up in range(1, 7)]
    stem, suffix = os.path.splitext(os.path.basename(path))
    return {"name": stem + suffix, "stem": stem, "suffix": suffix, "parts": tuple(path.split(os.sep))}.get(name)
