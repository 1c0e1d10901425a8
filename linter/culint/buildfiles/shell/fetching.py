"""The projects that a script clones or unpacks."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from culint.buildfiles.text import text_of
from culint.buildfiles.tree import Tree
from culint.buildfiles.unknowns import MARK

_ADDRESS = re.compile(rf"://|@|\.git$|^{MARK}\w*(?i:url|repo)")
_ARCHIVE = re.compile(r"([^/]+?)(?:[-_]v?[\d\0].*)?\.(tar|tgz|zip)")
_STATES_NAME = (
    re.compile(r"""project(?<!\wproject)\s*\(\s*"?([\w.-]+)"""),
    re.compile(r"""name(?<!\wname)\s*=\s*["']([\w.-]+)"""),
)


def fetched_by(program: str, arguments: Sequence[str]) -> tuple[str, str] | None:
    """The project's name and its folder, which ends in `*` if a version may follow."""
    pairs = zip(["", *arguments], arguments, strict=False)
    operands = [word for before, word in pairs if word[:1] != "-" and before not in ("-b", "--branch", "--depth")]
    if program != "git":
        archive = next(filter(None, map(_ARCHIVE.search, operands)), None)
        return (archive[1], archive[1] + "*") if archive else None
    if "clone" not in operands:
        return None
    at = next((at for at, word in enumerate(operands) if _ADDRESS.search(word)), None)
    if at is None:
        return MARK, MARK
    name = operands[at].rstrip("/").rpartition("/")[2].removesuffix(".git")
    return name, [*operands[at + 1 :], name][0]


def is_named(name: str, folder: str, tree: Tree) -> bool:
    """Whether the project in a folder goes by this name."""
    manifests = (os.path.join(folder, each) for each in ("CMakeLists.txt", "setup.py", "pyproject.toml"))
    return MARK not in name and (
        _plain(name) == _plain(os.path.basename(tree.root))
        or any(_plain(name) in _stated_names(text_of(path, tree)) for path in manifests if path in tree.paths)
    )


@lru_cache(maxsize=16)
def _stated_names(manifest: str) -> set[str]:
    return {_plain(name) for pattern in _STATES_NAME for name in pattern.findall(manifest.lower())}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
