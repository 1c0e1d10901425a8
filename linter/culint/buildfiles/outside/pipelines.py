"""GitLab, CircleCI, Azure, Travis and Compose files, in what they have in common: variables and lines of shell."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from typing import Any

from culint.buildfiles.outside.documents import as_list, as_mapping, as_string, dig, load_yaml
from culint.buildfiles.shell.docker import read_dockerfile
from culint.buildfiles.shell.interpreter import Shell
from culint.buildfiles.text import joined, traced
from culint.buildfiles.tree import Tree

_VARIABLES = ("variables", "environment", "env")
_SCRIPTS = ("before_script", "install", "script", "bash", "run", "command", "commands")
_MOST_ROWS = 200


def pipeline_sessions(path: str, tree: Tree) -> Iterator[Callable[[Shell], None]]:
    document = load_yaml(path, tree.read(path).text)
    return islice(_walk(document, [], document, os.path.dirname(path)), 1000)


def _walk(
    node: Any, outer: list[dict[str, Any]], top: dict[str, Any], folder: str
) -> Iterator[Callable[[Shell], None]]:
    if isinstance(node, list):
        for item in node:
            yield from _walk(item, outer, top, folder)
    elif isinstance(node, dict):
        scopes = [*outer, *(as_mapping(top.get(as_string(name))) for name in as_list(node.get("extends"))), node]
        if any(key in node for key in (*_SCRIPTS, "build", "extends")):
            for row in _rows(node):
                yield partial(_run, [*scopes, {"variables": row}], folder)
        for key, value in node.items():
            if key not in _VARIABLES:
                yield from _walk(value, scopes, top, folder)


def _rows(job: dict[str, Any]) -> list[dict[str, Any]]:
    rows = [
        dict(zip(axes, values, strict=True))
        for axes in map(as_mapping, as_list(dig(job, "parallel", "matrix")))
        for values in islice(product(*map(as_list, axes.values())), _MOST_ROWS)
    ]
    return rows[:_MOST_ROWS] or [{}]


def _pairs(variables: Any, shell: Shell) -> dict[str, str]:
    if isinstance(variables, list):
        words = [word for word in variables if isinstance(word, str)]
        variables = {word.partition("=")[0]: traced(word.partition("=")[2].strip('"'), word) for word in words}
    values = {name: value for name, value in as_mapping(variables).items() if isinstance(value, str) and name}
    return {name: joined(shell.split(joined(['"', v, '"'])) or [""]) if "$" in v else v for name, v in values.items()}


def _run(scopes: list[dict[str, Any]], folder: str, shell: Shell) -> None:
    merged: dict[str, Any] = {}
    for scope in scopes:
        merged |= scope
        for key in _VARIABLES:
            shell.export(_pairs(scope.get(key), shell))
    image = merged.get("image") or dig([*as_list(merged.get("docker")), None][0], "image") or merged.get("container")
    for name in _pairs({"image": dig(image, "name") or image}, shell).values():
        shell.use_image(name)
    build = as_mapping(merged.get("build"))
    written = os.path.join(folder, as_string(build.get("context")), as_string(build.get("dockerfile")) or "Dockerfile")
    if "args" in build and (path := shell.find(written)):
        read_dockerfile(shell, path, _pairs(build["args"], shell))
    lines = [
        line for key in _SCRIPTS for each in as_list(merged.get(key)) for line in as_list(each) if isinstance(line, str)
    ]
    shell.run_script(joined(lines or [""], "\n"), is_step=True)
