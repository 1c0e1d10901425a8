"""How scripts say which toolkit they use: in a variable, a container image or a folder."""

import re
from collections.abc import Iterable, Sequence

from culint.buildfiles.text import origins_of, traced
from culint.cuda.toolkits import TOOLKITS, Version
from culint.source.spans import Span

# Under these names a reader keeps the container's image, and what an installer was asked for.
INSTALLED = " cuda image"
PACKAGE = " cuda package"

NAMES_VERSION = re.compile(
    r"(?i)(?!.*(min|max|driver|cudnn|nccl|prev|old))([a-z]+[_.-])*?(cuda|cu|ctk)([_-]?(toolkit|compiler))?"
    r"([_-]?(ver|version|vers|release|tag|full|short|long|nodot))*"
)
NAMES_PLACE = re.compile(rf"{INSTALLED}|{PACKAGE}|CUDA_(HOME|PATH|ROOT)|CUDACXX|CIBW_\w+_IMAGE")

_PLAIN = re.compile(r"(?:v|cu|cuda)?-?(\d{1,2})[.-]?(\d)(?:\.\d+|\.x)?(?:-.*)?")
_INSIDE = re.compile(r"(?i)(?:cuda|(?<![a-z])cu)(?:[:_/=-]|-toolkit[=-]|gl:|\\v)?v?(\d{1,2})[._-]?(\d)(?!\d)")
_PACKAGE = re.compile(
    r"(?:nvidia::|conda-forge::)?cuda(?:-toolkit|-nvcc|-compiler|-minimal-build|-version)?"
    r"(?:-|==?)(\d\d)[.-](\d)(?!\d).*"
)


def installed_by(arguments: Sequence[str]) -> str | None:
    """The toolkit among the packages that apt, dnf or conda is asked for, as a value for PACKAGE."""
    match = next(filter(None, map(_PACKAGE.fullmatch, arguments)), None)
    if match is None or not {"install", "create"}.intersection(arguments):
        return None
    installed: str = traced(f"cuda-{match[1]}.{match[2]}", match.string)
    return installed


def stated_toolkit(variables: Iterable[tuple[str, str]]) -> tuple[Version, Span] | None:
    """What is installed outranks a variable that merely names a version. Those must all agree."""
    named: dict[Version, Span] = {}
    for name, value in sorted(variables, key=lambda pair: pair[0] != INSTALLED):
        is_place = bool(NAMES_PLACE.fullmatch(name))
        match = _PLAIN.fullmatch(value.strip()) or (_INSIDE.search(value) if is_place else None)
        origins = [origin for origin in origins_of(value) if origin.path]
        if match and origins and (version := Version(int(match[1]), int(match[2]))) in TOOLKITS:
            if is_place:
                return version, origins[0]
            named.setdefault(version, origins[0])
    return next(iter(named.items())) if len(named) == 1 else None


def toolkit_in(path: str) -> Version | None:
    """As in /usr/local/cuda-12.8/bin/nvcc."""
    version = Version(int(match[1]), int(match[2])) if (match := _INSIDE.search(path)) else None
    return version if version in TOOLKITS else None


def spelled_for(name: str, script: str, version: Version) -> str:
    """A toolkit as a script expects it in a variable, to judge by what it compares that variable with."""
    for use in re.finditer(
        rf"\$\{{?{name}\}}?\"?\s*(?:in\s+(?:#.*\s+)*|==?|!=|-[a-z]{{2}})\s*[\"'*]*(cu|cuda)?(\d[\d.]*\*?\.?)", script
    ):
        prefix, sample = use[1] or "", use[2]
        if "." not in sample and "*" not in sample:
            return f"{prefix}{version.major}{version.minor if len(sample) > 2 else ''}"
        if sample.count(".") > 1:
            return f"{prefix}{version}.0"
        if "*" not in sample and not sample.endswith("."):
            return f"{prefix}{version}"
    return str(version)
