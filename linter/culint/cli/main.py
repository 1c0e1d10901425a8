"""The `culint` command. Each subcommand is a module of this package, imported only when it runs."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

CLEAN, FINDINGS, FAILURE = 0, 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def run() -> NoReturn:
    """A run is short and frees little, so it neither collects garbage nor tidies up at the end."""
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # Windows would write a pipe in its local code page, which cannot hold every path.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except BrokenPipeError:
        status = _PIPE_CLOSED
    except Exception as error:
        if os.environ.get("CULINT_TRACEBACK"):
            raise
        from culint.engine.errors import describe_failure

        status = _fail(
            error.strerror
            if isinstance(error, OSError) and error.strerror
            else f"internal failure: {describe_failure(error)}"
        )
    # Profilers and coverage tools write their results on the way out.
    if sys.getprofile() or sys.gettrace():
        sys.exit(status)
    os._exit(status)


def main(words: Sequence[str]) -> int:
    from culint.cli.arguments import parse
    from culint.engine.errors import UsageError

    try:
        arguments = parse(words)
        status: int = import_module("culint.cli." + arguments.command.replace("-", "_")).run(arguments)
    except UsageError as error:
        return _fail(str(error))
    except SystemExit as request:  # --help and --version
        return FAILURE if request.code else CLEAN
    return status


def _fail(message: str) -> int:
    from culint.output.terminal import printable

    print(f"culint: error: {printable(message)}", file=sys.stderr, flush=True)
    return FAILURE
