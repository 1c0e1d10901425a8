"""Running jobs in forked processes, which inherit all that the parent has read."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn, TypeVar

import msgspec

_MOST_WORKERS = 16

Job = TypeVar("Job")
Result = TypeVar("Result")


def worker_count() -> int:
    """1 where forking is impossible or unsafe."""
    threading = sys.modules.get("threading")
    if not hasattr(os, "fork") or (threading and threading.active_count() > 1):
        return 1
    if (stated := os.environ.get("CULINT_JOBS", "")).isdecimal():
        return max(1, int(stated))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS)


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], kind: type[Result]) -> Iterator[Result]:
    """The result of each job, in order. This process does the first job, and any whose worker is lost."""
    children: dict[int, tuple[int, int]] = {}
    try:
        for number in range(1, len(jobs)):
            with suppress(OSError):
                children[number] = _start(work, jobs[number])
        for number, job in enumerate(jobs):
            payload = None
            if number in children:
                with open(children[number][1], "rb", closefd=False) as pipe:
                    payload = pipe.read()
                if _finish(*children.pop(number)) != 0:
                    payload = None
            yield msgspec.msgpack.decode(payload, type=kind) if payload else work(job)
    finally:
        for process, pipe_end in children.values():
            import signal

            os.kill(process, signal.SIGKILL)
            _finish(process, pipe_end)


def _start(work: Callable[[Job], object], job: Job) -> tuple[int, int]:
    reading, writing = os.pipe()
    try:
        process = os.fork()
        if process == 0:
            os.close(reading)
            _serve(work, job, writing)
    except OSError:
        os.close(reading)
        raise
    finally:
        os.close(writing)
    return process, reading


def _serve(work: Callable[[Job], object], job: Job, writing: int) -> NoReturn:
    status = 1
    try:
        with open(writing, "wb") as pipe:
            pipe.write(msgspec.msgpack.encode(work(job)))
        status = 0
    finally:
        os._exit(status)


def _finish(process: int, pipe_end: int) -> int:
    os.close(pipe_end)
    return os.waitpid(process, 0)[1]
