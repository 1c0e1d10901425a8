"""`culint.toml` and `[tool.culint]`, and which of their layers apply to a path."""

import os
from collections.abc import Sequence
from functools import reduce

from msgspec import Struct, structs

from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.patterns import Patterns
from culint.engine.settings import KEYS, NO_SETTINGS, PER_PATH_KEYS, Settings, read_patterns, read_settings
from culint.source.files import Files, UnreadableError
from culint.source.options import Options
from culint.source.paths import absolute, as_prefix

SETTINGS_NAMES = ("culint.toml", "pyproject.toml")


class Layer(Struct, frozen=True):
    origin: str  # the file that says it, or nothing for the command line
    settings: Settings
    paths: Patterns | None = None  # what an override is limited to


class SettingsFile(Struct, frozen=True):
    path: str
    layers: tuple[Layer, ...]


def settings_in(folder: str, files: Files) -> SettingsFile | None:
    """A pyproject.toml without culint's table is passed over."""
    own, pyproject = (os.path.join(folder, name) for name in SETTINGS_NAMES)
    if os.path.isfile(own):
        return load_settings(own, files)
    try:
        mentions_culint = os.path.isfile(pyproject) and b"culint" in files[pyproject].data
    except UnreadableError:
        return None
    return load_settings(pyproject, files) if mentions_culint and _table_of(pyproject, files) is not None else None


def load_settings(path: str, files: Files, extended_by: tuple[str, ...] = ()) -> SettingsFile:
    if os.path.realpath(path) in extended_by:
        raise UsageError(f"{relative(path)} extends itself")
    table, folder = _dashed(_table_of(path, files) or {}), os.path.dirname(path)
    try:
        inherited: tuple[Layer, ...] = ()
        if (base := table.pop("extend", None)) is not None:
            if not isinstance(base, str) or "\0" in base:
                raise UsageError("extend: expected the path of a settings file")
            base_path = absolute(folder, base)
            inherited = load_settings(base_path, files, (*extended_by, os.path.realpath(path))).layers
        overrides = table.pop("overrides", [])
        if not isinstance(overrides, list):
            raise UsageError("write each override as [[overrides]], with double brackets")
        own = Layer(path, read_settings(table, folder))
        layers = (*inherited, own, *(_override(entry, path) for entry in overrides))
    except UsageError as error:
        raise UsageError(f"{relative(path)}: {error}") from error
    return SettingsFile(path, tuple(sorted(layers, key=lambda layer: layer.paths is not None)))


def _table_of(path: str, files: Files) -> dict[str, object] | None:
    import tomllib

    try:
        # Numbers stay as typed, or 12.10 would be read as 12.1.
        document = tomllib.loads(files[path].data.decode("utf-8-sig", "replace"), parse_float=str)
    except (UnreadableError, ValueError, RecursionError) as error:
        raise UsageError(f"{relative(path)}: {error}") from error
    tool = document.get("tool")
    table = tool.get("culint") if isinstance(tool, dict) else None
    if table is None:
        return None if os.path.basename(path) == "pyproject.toml" else document
    if not isinstance(table, dict):
        raise UsageError(f"{relative(path)}: tool.culint must be a table")
    if os.path.basename(path) != "pyproject.toml" and len(document) > 1:
        raise UsageError(f"{relative(path)}: some settings are under [tool.culint] and some are not")
    return table


def _dashed(table: dict[str, object]) -> dict[str, object]:
    return {key.replace("_", "-"): value for key, value in table.items()}


def _override(entry: object, path: str) -> Layer:
    if not isinstance(entry, dict) or "paths" not in entry:
        raise UsageError('each of [[overrides]] needs paths, such as paths = ["csrc/hopper/**"]')
    table, folder = _dashed(entry), os.path.dirname(path)
    try:
        paths = read_patterns(table.pop("paths"), folder)
    except ValueError as error:
        raise UsageError(f"paths: {error}") from error
    for key in table:
        if key in KEYS and key not in PER_PATH_KEYS:
            raise UsageError(f"`{key}` concerns the whole run; move it above the first [[overrides]]")
    settings = read_settings(table, folder)
    return Layer(path, structs.replace(settings, forces_archs=True if settings.archs else None), paths)


class ProjectSettings:
    """The settings of each path of a project. The nearest file wins whole, and flags come last."""

    def __init__(self, main: SettingsFile | None, flags: Settings, nested: Sequence[SettingsFile] = ()) -> None:
        self.main, self.flags = main, flags
        self.nested = sorted(nested, key=lambda file: -len(os.path.dirname(file.path)))
        self._command_line = Layer("", flags)
        self._nested_prefixes = [(as_prefix(os.path.dirname(file.path)), file) for file in self.nested]
        self._of_layers: dict[tuple[int, ...], tuple[Settings, Options]] = {}
        self._of_path: dict[str, tuple[Settings, Options]] = {}
        self.overall = self.settings_for("")

    def layers_for(self, path: str) -> list[Layer]:
        nearest = next((file for prefix, file in self._nested_prefixes if path.startswith(prefix)), self.main)
        layers = nearest.layers if nearest else ()
        return [*(layer for layer in layers if layer.paths is None or layer.paths.verdict(path)), self._command_line]

    def settings_for(self, path: str) -> Settings:
        return self._resolved(path)[0]

    def options_for(self, path: str) -> Options:
        return self._resolved(path)[1]

    def identity(self) -> object:
        """Equal for settings that give equal results."""
        return self.main, self.nested, self.flags.options(), self.flags.selection, self.flags.exclude

    def _resolved(self, path: str) -> tuple[Settings, Options]:
        if path not in self._of_path:
            layers = self.layers_for(path)
            key = tuple(map(id, layers))
            if key not in self._of_layers:
                settings = reduce(Settings.then, (layer.settings for layer in layers), NO_SETTINGS)
                self._of_layers[key] = settings, settings.options()
            self._of_path[path] = self._of_layers[key]
        return self._of_path[path]
