"""Files that git tracks although an ignore pattern matches them."""

import os

from msgspec import Struct

from culint.engine.cache import Cache
from culint.engine.git import GitError, git
from culint.engine.stamps import ABSENT, Stamps
from culint.source.paths import absolute


class _Kept(Struct):
    key: int
    names: list[str]


def tracked_but_ignored(repository: str, ignore_stamp: int, stamps: Stamps, cache: Cache) -> list[str]:
    """`ignore_stamp` changes with the ignore files. Git is asked only after they or its index have changed."""
    index = stamps[os.path.join(_git_folder(repository), "index")]
    if index == ABSENT:
        return []
    key, kept = hash((index, ignore_stamp)), cache.load("tracked", dict[str, _Kept]) or {}
    if repository not in kept or kept[repository].key != key:
        kept = kept | {repository: _Kept(key, _ask_git(repository))}
        cache.save("tracked", kept)
    return [absolute(repository, name) for name in kept[repository].names]


def _git_folder(repository: str) -> str:
    """In a submodule or a linked worktree, `.git` is a file that names it."""
    path = os.path.join(repository, ".git")
    if not os.path.isfile(path):
        return path
    try:
        with open(path, "rb") as file:
            return os.path.join(repository, os.fsdecode(file.readline().removeprefix(b"gitdir:").strip()))
    except OSError:
        return path


def _ask_git(repository: str) -> list[str]:
    try:
        names = git(repository, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except GitError:
        return []
    return [name for name in names.decode("utf-8", "replace").split("\0") if name]
