"""The built-ins and the standard library, as far as build scripts use them."""

import ast
import itertools
import math
import re
import sys
from collections.abc import Callable
from typing import Any

from culint.buildfiles.nvcc_flags import split_words
from culint.buildfiles.python import paths
from culint.buildfiles.python.interpreter import Interpreter
from culint.buildfiles.python.operators import formatted
from culint.buildfiles.python.strings import call_string_method
from culint.buildfiles.python.values import (
    UNKNOWN,
    Class,
    Instance,
    Maybe,
    Method,
    Opaque,
    Partial,
    PathText,
    RaisedError,
    Release,
    Unknown,
    in_context,
    is_known,
    offer,
    present,
    truth,
)
from culint.buildfiles.text import is_safe_match, traced
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import check_count


def _range(*bounds: int) -> list[int]:
    check_count(len(range(*bounds)))
    return list(range(*bounds))


def _product(*lists: Any) -> list[Any]:
    check_count(math.prod(map(len, lists)))
    return list(itertools.product(*lists))


# Functions without side effects, which are called only with known arguments.
_PURE: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (int, float, len, min, max, abs, round, divmod)},
    "range": _range,
    "itertools.product": _product,
    "shlex.split": split_words,
    "shlex.quote": str,
    "dict.fromkeys": dict.fromkeys,
    "platform.system": lambda: "Linux",
    "platform.machine": lambda: "x86_64",
    "os.cpu_count": lambda: 8,
    "multiprocessing.cpu_count": lambda: 8,
}
_CONSTANTS = {
    "sys.platform": "linux",
    "os.name": "posix",
    "os.linesep": "\n",
    "typing.TYPE_CHECKING": False,
    **{f"re.{name}": int(re.RegexFlag[name]) for name in ("I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL")},
}
_VERSION_PARSER = re.compile(
    r"[\w.]*(packaging|pkg_resources|distutils|version)[\w.]*\.(parse|parse_version|\w*Version)"
)
_TYPES: dict[str, type] = {f.__name__: f for f in (str, int, float, bool, list, tuple, set, dict)}
_LIST_CHANGES = ("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse")
_ARGUMENT_PARSER = Class("ArgumentParser", [Unknown("argparse")])
_MODULE_SPEC = Class("ModuleSpec", [UNKNOWN])


class Library(Interpreter):
    def outside(self, name: str) -> Any:
        return _CONSTANTS[name] if name in _CONSTANTS else paths.CONSTANTS.get(name) or Unknown(name)

    def plain_attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Release):
            major, minor, micro, *_ = (*owner, 0, 0)
            parts = {"major": major, "minor": minor, "micro": micro, "release": (major, minor)}
            return (parts | {"base_version": owner and formatted(owner)}).get(name, UNKNOWN)
        found = paths.attribute(owner, name) if isinstance(owner, PathText) else None
        return Method(owner, name) if found is None else found

    def call_outside(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """May raise whatever the real function raises."""
        if name in ("sys.exit", "exit", "quit"):
            raise RaisedError
        if (found := self._on_anything(name, arguments, keywords)) is not NotImplemented:
            return found
        if arguments and (found := self._on_items(name, arguments, keywords)) is not NotImplemented:
            return found
        if name.startswith(("os.", "pathlib.", "glob.")):
            return paths.call(self.run, name, arguments, keywords)
        if not is_known([arguments, keywords]):
            top, dot, _ = name.partition(".")
            if dot and top not in sys.stdlib_module_names and top not in ("torch", "setuptools", "packaging"):
                self._may_add_flags(arguments)
            return UNKNOWN
        if name in _PURE:
            return traced(_PURE[name](*arguments, **keywords), *arguments[: name != "len"])
        if name.startswith("re.") and name != "re.compile":
            return _match(name.removeprefix("re."), arguments, keywords)
        if name == "re.compile":
            return re.compile(*arguments, **keywords)
        if _VERSION_PARSER.fullmatch(name):
            return Release.parse(arguments[0])
        if "." in name and name.partition(".")[0] not in (*sys.stdlib_module_names, "torch", "setuptools"):
            self._may_add_flags(arguments)
        return UNKNOWN

    def _may_add_flags(self, arguments: list[Any]) -> None:
        """A helper that is not in sight may add to any list that it is given."""
        for argument in arguments:
            if isinstance(argument, list):
                argument.append(UNKNOWN)

    def _on_anything(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        match name, arguments:
            case "str" | "os.fspath", [value]:
                return formatted(value)
            case "bool", [value]:
                return UNKNOWN if (holds := truth(value)) is None else holds
            case "list" | "set" | "tuple" | "str", []:
                return _TYPES[name]()
            case "dict" | "collections.OrderedDict", _:
                return dict(*arguments, **keywords)
            case "copy.copy" | "copy.deepcopy", [value]:
                return _copied(value, 4 if name == "copy.deepcopy" else 1)
            case "functools.partial", [callee, *given]:
                return Partial(callee, given, keywords)
            case ("typing.cast", [_, value]) | ("typing.get_args" | "types.MappingProxyType", [value]):
                return value
            case "dataclasses.field", []:
                factory = keywords.get("default_factory")
                return self.apply(factory, [], {}) if factory else keywords.get("default", UNKNOWN)
            case "hasattr", [owner, str(attribute)]:
                return UNKNOWN if (has := self.has_attribute(owner, attribute)) is None else has
            case "getattr", [owner, str(attribute), *default]:
                is_absent = default and self.has_attribute(owner, attribute) is False
                return default[0] if is_absent else self.attribute(owner, attribute)
            case "setattr", [owner, str(attribute), value]:
                return self.set_attribute(owner, attribute, value)
            case "isinstance", [value, kinds]:
                answers = [_is_instance(value, kind) for kind in (kinds if type(kinds) is tuple else [kinds])]
                return True if True in answers else UNKNOWN if None in answers else False
            case "importlib.import_module", [str(module)]:
                return self.imported(module)
            case "importlib.util.spec_from_file_location", [_, str(path)] if is_known(path):
                return Instance(_MODULE_SPEC, {"origin": absolute(self.run.folder, path)})
            case "importlib.util.module_from_spec", [Instance(attributes={"origin": str(path)})]:
                return self.module(path)
            case "dataclasses.replace", [Instance() as original]:
                return Instance(original.of, original.attributes | keywords)
            case "argparse.ArgumentParser", _:
                self._options: dict[str, Any] = {}
                return Instance(_ARGUMENT_PARSER)
            case "argparse.add_argument", [*_, str(option)]:
                preset = keywords.get("default", {"store_true": False}.get(str(keywords.get("action"))))
                is_given = keywords.get("required") or not option.startswith("-")
                key = keywords.get("dest") or option.lstrip("-").replace("-", "_")
                self._options[key] = UNKNOWN if is_given else preset
                return UNKNOWN
            case "argparse.parse_args" | "argparse.parse_known_args", _:
                options = Instance(Class("Namespace", [UNKNOWN]), dict(self._options))
                return (options, UNKNOWN) if "known" in name else options
        return NotImplemented

    def _on_items(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """The functions of sequences, some of whose items may be unknown."""
        if name in ("map", "filter") and len(arguments) == 2:
            function, results = arguments[0], []
            for item in self.items(arguments[1]):
                result = present(item) if function is None else self.apply(function, [present(item)], {})
                if name == "map":
                    results.append(in_context(result, item.context) if isinstance(item, Maybe) else result)
                elif (holds := truth(result)) is not False:
                    results.append(item if holds else in_context(item, frozenset({(self.new_question(), True)})))
            return results
        if name in ("zip", "itertools.chain"):
            lists = [self.items(argument) for argument in arguments]
            if name != "zip":
                return [item for items in lists for item in items]
            return UNKNOWN if any(map(_has_unknown_length, lists)) else list(zip(*lists, strict=False))
        is_picking = name in ("min", "max") and len(arguments) == 1
        if not is_picking and name not in _OF_ONE_SEQUENCE:
            return NotImplemented
        items = self.items(arguments[0])
        if name in ("any", "all"):
            answers = [
                None if isinstance(i, Maybe) and truth(i.value) != (name == "all") else truth(present(i)) for i in items
            ]
            return name == "any" if (name == "any") in answers else UNKNOWN if None in answers else name == "all"
        if name in ("len", "enumerate", "next", "sum") or is_picking:
            if _has_unknown_length(items):
                return UNKNOWN
            if name in ("len", "enumerate"):
                return len(items) if name == "len" else list(enumerate(items, *arguments[1:], **keywords))
            if name == "next":
                return [*items, *arguments[1:]][0]
            if name == "sum":
                total = arguments[1] if arguments[1:] else 0
                for item in items:
                    total = self.combine(total, ast.Add(), item)
                return total
        if name == "sorted" or is_picking:
            keys = [self.apply(keywords["key"], [item], {}) for item in items] if keywords.get("key") else items
            if not is_known(keys):
                return UNKNOWN if is_picking else items
            order = sorted(range(len(items)), key=keys.__getitem__, reverse=bool(keywords.get("reverse")))
            return items[order[0 if name == "min" else -1]] if is_picking else [items[at] for at in order]
        if name in ("set", "frozenset", "tuple") and is_known(items):
            return tuple(items) if name == "tuple" else set(items)
        return items[::-1] if name == "reversed" else items

    def call_method(self, method: Method, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        owner, name = method.owner, method.name
        if isinstance(owner, PathText):
            return paths.call_method(self.run, owner, name, arguments)
        if isinstance(owner, str):
            spread = [self.items(arguments[0])] if name == "join" else arguments
            return call_string_method(owner, name, spread, keywords)
        if isinstance(owner, list) and name in _LIST_CHANGES:
            return self.change_list(owner, name, arguments)
        if isinstance(owner, list | set | dict) and name == "copy":
            return owner.copy()
        if isinstance(owner, dict):
            return self._call_dict_method(owner, name, arguments, keywords)
        if isinstance(owner, list | set) and name in ("add", "update"):
            added = self.items(arguments[0]) if name == "update" else arguments
            if isinstance(owner, list):
                return self.change_list(owner, "extend", [added])
            return owner.update([UNKNOWN] if self.context or not is_known(added) else added)
        if isinstance(owner, set) and name in ("remove", "discard", "clear"):
            is_certain = not self.context and is_known(arguments)
            return getattr(owner, name)(*arguments) if is_certain else owner.add(UNKNOWN)
        if isinstance(owner, re.Pattern):
            flags = keywords | {"flags": owner.flags}
            return _match(name, [owner.pattern, *arguments], flags) if is_known(arguments) else UNKNOWN
        if name in _READING_METHODS and is_known([owner, arguments]):
            return traced(getattr(owner, name)(*arguments), getattr(owner, "string", None))
        return UNKNOWN

    def _call_dict_method(
        self, owner: dict[Any, Any], name: str, arguments: list[Any], keywords: dict[str, Any]
    ) -> Any:
        if name in ("keys", "values", "items"):
            return list(getattr(owner, name)())
        if name == "update":
            for key, value in dict(*arguments, **keywords).items():
                self.store(owner, key, value)
            return None
        if name not in ("get", "setdefault", "pop") or not is_known(arguments[:1]):
            offer(arguments[0] if arguments else None, owner)
            return UNKNOWN
        key, default = arguments[0], arguments[1] if arguments[1:] else keywords.get("default")
        if key not in owner and any(isinstance(other, Opaque) for other in owner):
            return UNKNOWN
        if name == "setdefault" and key not in owner:
            self.store(owner, key, default)
        return owner.pop(key, default) if name == "pop" and not self.context else owner.get(key, default)


_OF_ONE_SEQUENCE = frozenset(
    ("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "any", "all", "len", "enumerate", "next", "sum")
)
_READING_METHODS = ("index", "count", "group", "groups", "groupdict", "union", "intersection", "difference", "issubset")


def _has_unknown_length(items: list[Any]) -> bool:
    return any(isinstance(item, Maybe | Unknown) for item in items)


def _copied(value: Any, depth: int) -> Any:
    if depth and isinstance(value, list):
        check_count(len(value) ** depth >> 20)
        return [_copied(item, depth - 1) for item in value]
    if depth and isinstance(value, dict):
        return {key: _copied(item, depth - 1) for key, item in value.items()}
    return value


def _is_instance(value: Any, kind: Any) -> bool | None:
    if isinstance(value, Unknown):
        return None
    if isinstance(kind, Class):
        return isinstance(value, Instance) and kind in value.of.lineage
    name = kind.name if isinstance(kind, Unknown) else ""
    if name in ("pathlib.Path", "os.PathLike") or isinstance(value, PathText):
        return isinstance(value, PathText) and name in ("pathlib.Path", "os.PathLike")
    return isinstance(value, _TYPES[name]) if name in _TYPES else None


def _match(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    subject = arguments[2 if name == "sub" else 1]
    if name not in ("search", "match", "fullmatch", "findall", "split", "sub") or not is_safe_match(
        arguments[0], subject
    ):
        return UNKNOWN
    return traced(getattr(re, name)(*arguments, **keywords), subject)
