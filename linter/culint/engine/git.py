"""Asking git in ways that write nothing, reach no network and start no program of the repository's."""

import os

# A monitor is a program of the repository's, and a partial clone would fetch what it lacks.
_OPTIONS = ("--no-optional-locks", "-c", "core.fsmonitor=", "-c", "protocol.allow=never")
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class GitError(Exception):
    """The message is git's own."""


def git(repository: str, *words: str, given: bytes = b"") -> bytes:
    """Only for plumbing that applies no filter and runs no hook."""
    import subprocess

    # A hook's variables describe the repository being committed to.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _NO_FETCHING
    try:
        done = subprocess.run(
            ["git", "-C", repository, *_OPTIONS, *words], env=environment, input=given, capture_output=True
        )
    except (OSError, ValueError) as error:
        raise GitError(f"cannot run git: {getattr(error, 'strerror', error)}") from error
    if done.returncode:
        raise GitError(done.stderr.decode("utf-8", "replace").strip().partition("\n")[0].removeprefix("fatal: "))
    return done.stdout
