"""YAML as plain data, in which every scalar is a string that knows its place."""

import re
from typing import Any

import yaml

from culint.buildfiles.text import Text
from culint.source.files import UnreadableError
from culint.source.spans import Span

_MOST_NODES = 200_000
_DEEPEST = 200


def load_yaml(path: str, text: str) -> dict[str, Any]:
    """`text` has one character for each byte of the file. Raises UnreadableError."""
    count = 0

    def convert(node: yaml.Node) -> Any:
        nonlocal count
        if (count := count + 1) > _MOST_NODES:
            raise UnreadableError(f"its aliases expand to more than the limit of {_MOST_NODES:,} nodes")
        if isinstance(node, yaml.SequenceNode):
            return list(map(convert, node.value))
        if not isinstance(node, yaml.MappingNode):
            return Text.traced(node.value, Span(path, node.start_mark.index, node.end_mark.index))
        result: dict[str, Any] = {}
        for key, value in node.value:
            if key.value == "<<":
                for merged in as_list(convert(value)):
                    result = as_mapping(merged) | result
            else:
                result[str(key.value)] = convert(value)
        return result

    # The compiled loader recurses without a check.
    is_shallow = not re.search(rf"(?:[\[{{-] *){{{_DEEPEST}}}", text) and text.count("[") + text.count("{") < 5000
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader) if is_shallow else yaml.SafeLoader
    try:
        root = next(
            iter(
                yaml.compose_all(re.sub(r"[^\t\n\r -~]", "_", text.removeprefix("   ").rjust(len(text), "\n")), loader)
            ),
            None,
        )
        return as_mapping(convert(root)) if root else {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f" (line {text.count(chr(10), 0, mark.index) + 1})" if mark else ""
        raise UnreadableError(f"this is not valid YAML{line}") from error
    except RecursionError as error:
        raise UnreadableError("it nests too deeply") from error


def as_mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_string(value: object) -> str:
    return value if isinstance(value, str) else ""


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = as_mapping(value).get(key)
    return value
