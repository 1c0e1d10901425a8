"""Which reader a file is for, by its name. Discovery asks this of every file, so it imports next to nothing."""

import os
import re
from enum import Enum, auto

from culint.parse.python_words import may_be_host_code


class Kind(Enum):
    CMAKE = auto()
    BUILD_TOML = auto()
    COMPILE_COMMANDS = auto()
    PYTHON = auto()
    MAKEFILE = auto()
    CARGO = auto()
    VISUAL_STUDIO = auto()
    WORKFLOW = auto()
    PIPELINE = auto()
    RECIPE = auto()
    PYPROJECT = auto()
    PRESETS = auto()
    DOCKERFILE = auto()
    SHELL = auto()
    # Read only when another file refers to it.
    PART = auto()


_BY_NAME = {
    "CMakeLists.txt": Kind.CMAKE,
    "build.toml": Kind.BUILD_TOML,
    "compile_commands.json": Kind.COMPILE_COMMANDS,
    "build.rs": Kind.CARGO,
    "pyproject.toml": Kind.PYPROJECT,
    "CMakePresets.json": Kind.PRESETS,
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "Makefile.am"), Kind.MAKEFILE),
    **dict.fromkeys(("meta.yaml", "recipe.yaml"), Kind.RECIPE),
    **dict.fromkeys(("conda_build_config.yaml", "variants.yaml", "action.yml", "action.yaml"), Kind.PART),
}
_BY_SUFFIX = {
    "py": Kind.PYTHON,
    "cmake": Kind.CMAKE,
    "sh": Kind.SHELL,
    "bash": Kind.SHELL,
    "mk": Kind.PART,
    "vcxproj": Kind.VISUAL_STUDIO,
}
_OTHERS = re.compile(
    r"(?P<DOCKERFILE>(?i:(docker|container)file([._-][\w.-]+)?|.+\.dockerfile))"
    r"|(?P<PIPELINE>(\.gitlab-ci|\.travis|azure-pipelines|(docker-)?compose)[\w.-]*\.ya?ml)"
    r"|(?P<PART>[Mm]ake\.[\w.-]+|[Mm]akefile[\d._-][\w.-]*|.+\.(make|mak)|.*[Pp]resets?[\w.-]*\.json)"
)
_NOT_SCRIPTS = frozenset(("md", "rst", "txt", "dockerignore", "bat", "am", "in", "j2", "go", "js", "ts", "rs"))
_BACKUPS = frozenset(("bak", "bkp", "backup", "old", "orig", "save"))
CUDA_SOURCE = re.compile(rb"""\.cu["']""")
_WORKFLOWS = os.path.join("", ".github", "workflows")


def kind_of(path: str) -> Kind | None:
    folder, _, name = path.rpartition(os.sep)
    suffix = name.rpartition(".")[2] if "." in name else ""
    if kind := _BY_NAME.get(name) or _BY_SUFFIX.get(suffix):
        return kind
    if suffix in ("yml", "yaml") and folder.endswith((_WORKFLOWS, ".circleci")):
        return Kind.WORKFLOW if folder.endswith(_WORKFLOWS) else Kind.PIPELINE
    match = None if suffix in _NOT_SCRIPTS or suffix in _BACKUPS else _OTHERS.fullmatch(name)
    return next(Kind[group] for group, text in match.groupdict().items() if text) if match else None


def is_script(path: str) -> bool:
    """Whether it is of a kind of which most have nothing to do with CUDA, so that it counts only if it is read."""
    always = (None, Kind.CMAKE, Kind.BUILD_TOML, Kind.COMPILE_COMMANDS)
    return kind_of(path) not in always and os.path.basename(path) != "setup.py"


def may_bear_on_cuda(path: str, data: bytes) -> bool:
    """False for a script that need not be looked at."""
    words = (b"cuda", b"nvcc", b"gencode", b"archs", b"_arch", b"arch_", b"-arch", b".cu", b"sm_", b"compute_cap")
    callers = () if path.endswith(".py") else (b".sh", b".bash", b"include ", b"uses: .", b"arch")
    return any(map(data.lower().__contains__, (*words, *callers))) or is_host_code(path, data)


def is_host_code(path: str, data: bytes) -> bool:
    """Whether it is Python that may test the GPU or call into an extension."""
    return path.endswith(".py") and may_be_host_code(data.decode("latin-1"))


def may_start_a_build(path: str, data: bytes) -> bool:
    """False for a script that no reader opens of its own accord. Most modules that say `cuda` only use the GPU."""
    if path.endswith(".py"):
        return CUDA_SOURCE.search(data) is not None or (b"__main__" in data and b"ARCH" in data)
    return may_bear_on_cuda(path, data)
