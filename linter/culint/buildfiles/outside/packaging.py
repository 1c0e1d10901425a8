"""pyproject.toml, CMake's presets and conda recipes."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from culint.buildfiles.outside.documents import as_list, as_mapping, as_string, dig, load_yaml
from culint.buildfiles.shell.interpreter import Shell
from culint.buildfiles.text import Text, joined, traced
from culint.buildfiles.tree import Tree
from culint.buildfiles.unknowns import unknown
from culint.source.files import UnreadableError
from culint.source.spans import Span

Session = Callable[[Shell], None]


def _placed(value: Any, path: str, text: str, key: str = "", at: list[int] | None = None) -> Any:
    """Data from a parser that keeps no positions, with each scalar traced to the next place that spells it."""
    at = at or [0]
    if isinstance(value, dict):
        return {name: _placed(item, path, text, name, at) for name, item in value.items()}
    if isinstance(value, list):
        return [_placed(item, path, text, key, at) for item in value]
    written = ("ON" if value else "OFF") if isinstance(value, bool) else "" if value is None else str(value)
    if not re.search(r"\d\.?\d", written):
        return written
    sought = max(re.split(r'["\\\n]', written), key=len)
    for start in (at[0], 0):
        if (found := text.find(sought, max(start, text.find(key, start)))) >= 0:
            at[0] = found + len(sought)
            end = at[0] if sought == written else text.find("\n", at[0]) % (len(text) + 1)
            return Text.traced(written, Span(path, found if sought == written else text.rfind("\n", 0, found) + 1, end))
    return written


def _load(path: str, tree: Tree, parse: Callable[[str], Any]) -> dict[str, Any]:
    text = tree.read(path).text
    try:
        return as_mapping(_placed(parse(text), path, text))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(str(error)) from error


def _definitions(table: Any) -> list[str]:
    """A value may be a list, or a table with the variable that overrides it and a default."""
    words = []
    for name, value in as_mapping(table).items():
        value = (value.get("value") or value.get("default")) if isinstance(value, dict) else value
        if items := [item for item in as_list(value) if isinstance(item, str)]:
            words.append(joined([f"-D{name}=", joined(items, ";")]))
    return words


def _export(shell: Shell, variables: Any) -> None:
    """From a table, or from words of the form NAME=VALUE."""
    if isinstance(variables, dict):
        variables = [joined([name, '="', value, '"']) for name, value in variables.items() if isinstance(value, str)]
    for word in (
        word for line in as_list(variables) for word in shell.split(traced(as_string(line).replace("\n", " "), line))
    ):
        name, equals, value = word.partition("=")
        shell.export({name: traced(value, word)} if equals and name else {})


def pyproject_sessions(path: str, tree: Tree) -> Iterator[Session]:
    tools = as_mapping(_load(path, tree, tomllib.loads).get("tool"))
    skbuild = as_mapping(tools.get("scikit-build"))
    base = _cmake_arguments(skbuild.get("cmake")) + _cmake_arguments(dig(tools, "py-build-cmake", "cmake"))
    for override in (None, *as_list(skbuild.get("overrides"))):
        words = ["cmake", "-S", ".", *base, *_cmake_arguments(dig(override, "cmake"))]
        if len(words) > 3:
            yield partial(Shell.execute, words=words, site=None)
    if "cibuildwheel" in tools:
        yield run_cibuildwheel
    pixi = as_mapping(tools.get("pixi"))
    for table in (pixi, *as_mapping(pixi.get("feature")).values()):
        if variables := dig(table, "activation", "env"):
            yield partial(_build_with, variables)


def _build_with(variables: Any, shell: Shell) -> None:
    _export(shell, variables)
    shell.note_environment()


def _cmake_arguments(table: Any) -> list[str]:
    arguments = [word for word in as_list(dig(table, "args")) if isinstance(word, str)]
    return [*arguments, *_definitions(dig(table, "define") or dig(table, "options"))]


def run_cibuildwheel(shell: Shell) -> None:
    """Its variables outrank the table in pyproject.toml, and what is for one system outranks what is for all."""
    table: dict[str, Any] = {}
    if (path := os.path.join(shell.run.folder, "pyproject.toml")) in shell.run.tree.paths:
        with suppress(UnreadableError):
            table = as_mapping(dig(_load(path, shell.run.tree, tomllib.loads), "tool", "cibuildwheel"))
    system = "windows" if shell.text("RUNNER_OS") == "Windows" else "linux"
    for override in ({}, *map(as_mapping, as_list(table.get("overrides")))):

        def setting(name: str, override: dict[str, Any] = override) -> Any:
            variable = "CIBW_" + name.upper().replace("-", "_")
            stated = (shell.get(f"{variable}_{system.upper()}"), shell.get(variable), override.get(name))
            return next(filter(None, (*stated, dig(table, system, name), table.get(name))), None)

        with shell.subshell():
            if image := as_string(setting("manylinux-x86_64-image")):
                shell.use_image(image)
            _export(shell, setting("environment"))
            options = setting("config-settings")
            pairs = [joined([name, "=", as_string(value)]) for name, value in as_mapping(options).items()]
            shell.execute(["pip", "wheel", ".", *pairs, *shell.split(as_string(options))], None)


def preset_sessions(path: str, tree: Tree) -> Iterator[Session]:
    presets: dict[str, dict[str, Any]] = {}
    waiting = [path]
    for file in waiting:
        document = _load(file, tree, json.loads)
        presets |= {
            as_string(dig(each, "name")): as_mapping(each) for each in as_list(document.get("configurePresets"))
        }
        included = (
            os.path.normpath(os.path.join(os.path.dirname(file), as_string(n)))
            for n in as_list(document.get("include"))
        )
        waiting += [name for name in included if name in tree.paths and name not in waiting]
    is_all_hidden = all(preset.get("hidden") == "ON" for preset in presets.values())
    for name, preset in presets.items():
        if preset.get("hidden") != "ON" or is_all_hidden:
            lineage = [name]
            for each in lineage:
                at = lineage.index(each) + 1
                lineage[at:at] = [
                    n for n in map(as_string, as_list(dig(presets, each, "inherits"))) if n not in lineage
                ]
            yield partial(_configure, [presets.get(each, {}) for each in reversed(lineage)])


def _configure(lineage: list[dict[str, Any]], shell: Shell) -> None:
    environment = {name: value for each in lineage for name, value in as_mapping(each.get("environment")).items()}
    cache = {name: value for each in lineage for name, value in as_mapping(each.get("cacheVariables")).items()}

    def expanded(text: str) -> str:
        pieces = re.split(r"\$p?(?:env)?\{(\w+)\}", text)
        return joined(
            as_string(environment.get(p)) or unknown(p) if at % 2 else traced(p, text) for at, p in enumerate(pieces)
        )

    shell.export({name: expanded(value) for name, value in environment.items() if isinstance(value, str) and name})
    shell.execute(["cmake", "-S", ".", *map(expanded, _definitions(cache))], None)


def recipe_sessions(path: str, tree: Tree) -> Iterator[Session]:
    """For conda-build's meta.yaml and rattler-build's recipe.yaml, once for each toolkit among their variants."""
    text = tree.read(path).text
    names: dict[str, str] = {
        found[1]: Text.traced(found[2], Span(path, *found.span(2)))
        for found in re.finditer(r"""\{%-? *set +(\w+) *= *["']([^"'\n]*)["'] *-?%\}""", text)
    }
    # Jinja is not YAML. Its statements become blanks and its expressions plain words, so that nothing moves.
    plain = re.sub(r"\{[%#].*?[%#]\}", lambda found: re.sub(".", " ", found[0]), text, flags=re.DOTALL)
    plain = re.sub(
        r"\$?\{\{(.*?)\}\}",
        lambda found: f"~~{re.sub(r'[^0-9A-Za-z_]', '_', found[1])}".ljust(len(found[0]), "~"),
        plain,
    )
    recipe = load_yaml(path, plain)
    names |= {name: value for name, value in as_mapping(recipe.get("context")).items() if isinstance(value, str)}
    variants: list[Any] = []
    for name in ("conda_build_config.yaml", "variants.yaml"):
        if (other := os.path.join(os.path.dirname(path), name)) in tree.paths:
            with suppress(UnreadableError):
                variants += as_list(load_yaml(other, tree.read(other).text).get("cuda_compiler_version"))
    for output in (recipe, *as_list(recipe.get("outputs"))):
        for toolkit in [each for each in variants if re.match(r"\d", as_string(each))] or [None]:
            yield partial(_build_recipe, os.path.dirname(path), as_mapping(output), names, toolkit)


def _build_recipe(
    folder: str, output: dict[str, Any], names: dict[str, Any], toolkit: str | None, shell: Shell
) -> None:
    def rendered(value: Any) -> str:
        pieces = re.split(r"~~_*(\w*?)_*~~+", text := as_string(value))
        return joined(names.get(p, unknown(p)) if at % 2 else traced(p, text) for at, p in enumerate(pieces))

    script = dig(output, "build", "script") or output.get("script")
    shell.export(
        {"RECIPE_DIR": folder, "SRC_DIR": shell.run.folder} | ({"cuda_compiler_version": toolkit} if toolkit else {})
    )
    for line in map(rendered, as_list(dig(output, "build", "script_env"))):
        name, equals, value = line.partition("=")
        shell.export({name: traced(value, line)} if equals and name else {})
    shell.export({name: rendered(value) for name, value in as_mapping(dig(script, "env")).items() if name})
    lines = as_list(dig(script, "content") or dig(script, "file")) if isinstance(script, dict) else as_list(script)
    written = joined([rendered(line) for line in lines] or ["build.sh"], "\n")
    if (file := os.path.join(folder, written)) in shell.run.tree.paths:
        shell.run_file(file)
        shell.note_environment()
    else:
        shell.run_script(written, is_step=True)
