"""Every setting, and how its value is read from a flag or from TOML."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct, structs

from culint.cuda.archlists import parse_list, split_list
from culint.cuda.configs import DEVICE, OF_TARGET, toolkit_range
from culint.cuda.images import Image
from culint.cuda.toolkits import NEWEST_TOOLKIT, OLDEST_TOOLKIT, TOOLKITS, Version
from culint.engine.catalogue import ALL, Step, known_name
from culint.engine.errors import UsageError, did_you_mean
from culint.engine.patterns import Patterns, compile_line
from culint.source.options import Options
from culint.source.paths import absolute

OUTPUT_FORMATS = ("full", "concise", "json", "sarif", "github", "gitlab", "lintrunner")
_NAME = r"[A-Za-z_]\w*"


class Settings(Struct, frozen=True):
    """What one file, override or command line says. A later layer replaces what is None here and adds to the tuples."""

    archs: tuple[Image, ...] | None = None
    archs_by_toolkit: tuple[tuple[Version, tuple[Image, ...]], ...] | None = None
    forces_archs: bool | None = None
    min_cuda: Version | None = None
    max_cuda: Version | None = None
    defines: tuple[tuple[str, str | None], ...] = ()
    include_dirs: tuple[str, ...] = ()
    check_macros: tuple[str, ...] = ()
    trap_macros: tuple[str, ...] = ()
    capability_helpers: tuple[tuple[str, str], ...] = ()
    added_archs: tuple[Image, ...] = ()
    selection: tuple[Step, ...] = ()
    exclude: tuple[Patterns, ...] = ()
    vendored: Patterns | None = None
    extend_vendored: tuple[Patterns, ...] = ()
    check_generated: bool | None = None
    force_exclude: bool | None = None
    baseline: str | None = None
    output_format: str | None = None
    no_cache: bool | None = None
    fix: bool | None = None
    unsafe_fixes: bool | None = None
    exit_zero: bool | None = None
    statistics: bool | None = None

    def then(self, later: "Settings") -> "Settings":
        if self.forces_archs and not later.forces_archs:
            later = structs.replace(later, archs=None, archs_by_toolkit=None)
        elif later.archs is not None:
            later = structs.replace(later, archs_by_toolkit=later.archs_by_toolkit or ())
        changes = {
            name: getattr(self, name) + value if getattr(NO_SETTINGS, name) == () else value
            for name, value in structs.asdict(later).items()
            if value is not None
        }
        return structs.replace(self, **changes)

    def options(self) -> Options:
        if self.min_cuda and self.max_cuda and self.min_cuda > self.max_cuda:
            raise UsageError(f"min-cuda {self.min_cuda} is newer than max-cuda {self.max_cuda}")
        stated = {name: value for name in Options.__struct_fields__ if (value := getattr(self, name, None))}
        return structs.replace(Options(**stated), defines=tuple(dict(self.defines).items()))


NO_SETTINGS = Settings()


def unbuildable_targets(options: Options) -> Iterator[str]:
    """A sentence for each stated target that no toolkit in the stated range can build."""
    low, high = options.min_cuda, options.max_cuda
    toolkits = f"{low} to {high}" if low and high else f"{low} or later" if low else f"{high} or earlier"
    for image in (*(options.archs or ()), *options.added_archs) if low or high else ():
        if not toolkit_range(low, high) & DEVICE & OF_TARGET.get(image.target, 0):
            yield f"CUDA {toolkits} cannot build {image.target}, so nothing is checked for it"


def read_settings(table: Mapping[str, object], folder: str, *, prefix: str = "") -> Settings:
    """Paths are relative to `folder`. `prefix` goes before a key in messages. Raises UsageError."""
    for key in table:
        if key not in _READERS:
            raise UsageError(f"there is no setting `{key}`{did_you_mean(key, _READERS)}")
    settings = NO_SETTINGS
    for key, (field, read) in _READERS.items():
        if key in table:
            try:
                value = read(table[key], folder)
                settings = settings.then(value if isinstance(value, Settings) else Settings(**{field: value}))
            except (ValueError, UsageError) as error:
                raise UsageError(f"{prefix}{key}: {error}") from error
    return settings


def strings(value: object) -> list[str]:
    """A TOML array, or one item without the brackets."""
    return [_text(item) for item in value] if isinstance(value, list) else [_text(value)]


def read_patterns(value: object, folder: str) -> Patterns:
    lines = tuple(re.sub(r"^(!?)\./", r"\1/", line) for line in strings(value))
    for line in lines:
        compile_line(line)
    return Patterns(folder, lines)


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or "\0" in str(value):
        raise ValueError(f"expected text, not {value!r}")
    return str(value)


def _words(value: object) -> list[str]:
    return split_list(" ".join(strings(value)))


def _switch(value: object, _: str) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, not {value!r}")
    return value


def _archs(value: object, folder: str) -> Settings:
    """One list, or a table of lists by the first toolkit that each is for."""
    if not isinstance(value, dict):
        return Settings(archs=parse_list(" ".join(strings(value))))
    if not value or any(isinstance(listed, dict) for listed in value.values()):
        raise ValueError('expected a list for each toolkit, in quotes: { "12.4" = ["7.0"], "13.0" = ["7.5"] }')
    rungs = {_toolkit(first, folder): parse_list(" ".join(strings(listed))) for first, listed in value.items()}
    every = tuple(dict.fromkeys(image for images in rungs.values() for image in images))
    return Settings(archs=every, archs_by_toolkit=tuple(sorted(rungs.items())))


def _toolkit(value: object, _: str) -> Version:
    text = _text(value).strip()
    if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]{1,4}){0,2}", text):
        raise ValueError(f"`{text}` is not a CUDA version; write it like 12.8")
    version = Version.parse(text)
    if version not in TOOLKITS:
        raise ValueError(
            f"CUDA {version} is not among the releases that culint knows, {OLDEST_TOOLKIT} to {NEWEST_TOOLKIT}"
        )
    return version


def _names(value: object, _: str) -> tuple[str, ...]:
    for word in _words(value):
        if not re.fullmatch(rf"{_NAME}(::{_NAME})*", word):
            raise ValueError(f"`{word}` is not a name")
    return tuple(_words(value))


def _defines(value: object, _: str) -> tuple[tuple[str, str | None], ...]:
    if isinstance(value, dict):
        value = [f"{name}={int(body) if isinstance(body, bool) else _text(body)}" for name, body in value.items()]
    defines = []
    for text in strings(value):
        match = re.fullmatch(rf"\s*({_NAME})\s*(?:=(.*))?", text)
        if not match:
            raise ValueError(f"`{text}` is not NAME or NAME=VALUE")
        defines.append((match[1], "1" if match[2] is None else match[2].strip()))
    return tuple(defines)


def _path(value: object, folder: str) -> str:
    return absolute(folder, os.path.expanduser(_text(value)))


def _helpers(value: object, _: str) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict):
        raise ValueError('expected a table such as { get_sm = "major * 10 + minor" }')
    for name, expression in value.items():
        words = set(re.findall(rf"\b{_NAME}", _text(expression)))
        if not words or not words <= {"major", "minor"}:
            raise ValueError(f"`{name}` must be an expression of `major` and `minor`, not `{expression}`")
    return tuple(value.items())


def _output_format(value: object, _: str) -> str:
    if value not in OUTPUT_FORMATS:
        raise ValueError(f"`{value}` is not one of {', '.join(OUTPUT_FORMATS)}")
    return str(value)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(ALL if word.upper() == ALL else known_name(word) for word in _words(value))


# Each key, with the field that it fills and its reader. The order is the order in which they apply.
_READERS: dict[str, tuple[str, Callable[[object, str], Any]]] = {
    "archs": ("archs", _archs),
    "min-cuda": ("min_cuda", _toolkit),
    "max-cuda": ("max_cuda", _toolkit),
    "defines": ("defines", _defines),
    "undefines": ("defines", lambda value, folder: tuple((name, None) for name in _names(value, folder))),
    "include-dirs": ("include_dirs", lambda value, folder: tuple(_path(item, folder) for item in strings(value))),
    "check-macros": ("check_macros", _names),
    "trap-macros": ("trap_macros", _names),
    "capability-helpers": ("capability_helpers", _helpers),
    "select": ("selection", lambda value, _: (("select", _rules(value)),)),
    "extend-select": ("selection", lambda value, _: (("extend-select", _rules(value)),)),
    "ignore": ("selection", lambda value, _: (("ignore", _rules(value)),)),
    "exclude": ("exclude", lambda value, folder: (read_patterns(value, folder),)),
    "vendored": ("vendored", read_patterns),
    "extend-vendored": ("extend_vendored", lambda value, folder: (read_patterns(value, folder),)),
    "check-generated": ("check_generated", _switch),
    "force-exclude": ("force_exclude", _switch),
    "baseline": ("baseline", _path),
    "output-format": ("output_format", _output_format),
    "no-cache": ("no_cache", _switch),
    "fix": ("fix", _switch),
    "unsafe-fixes": ("unsafe_fixes", _switch),
    "exit-zero": ("exit_zero", _switch),
    "statistics": ("statistics", _switch),
}
KEYS = tuple(_READERS)
# What an override may set. The rest concern a whole run.
PER_PATH_KEYS = (*KEYS[: KEYS.index("exclude")], "check-generated")
