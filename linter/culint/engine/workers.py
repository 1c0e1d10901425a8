"""Running jobs in forked processes, which inherit all that the parent has read."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, tee
from types import GenericAlias
from typing import NoReturn, TypeVar, cast

import msgspec

MOST_JOBS = 256
_MOST_WORKERS = 16

Job = TypeVar("Job")
Result = TypeVar("Result")


def worker_count(most: int = _MOST_WORKERS) -> int:
    """1 where forking is impossible or unsafe. CULINT_JOBS wins over `most`."""
    threading = sys.modules.get("threading")
    if not hasattr(os, "fork") or (threading and threading.active_count() > 1):
        return 1
    if (stated := os.environ.get("CULINT_JOBS", "")).isdecimal():
        return max(1, min(int(stated), MOST_JOBS))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, most, _MOST_WORKERS))


def in_parallel(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    kind: type[Result],
    workers: int,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Result]:
    """The result of each of at most MOST_JOBS jobs, in order."""

    def work_on(numbers: Iterator[int]) -> dict[int, Result]:
        return {number: work(jobs[number]) for number in numbers}

    shares = in_shares(
        work_on, len(jobs), cast(type[dict[int, Result]], GenericAlias(dict, (int, kind))), workers, meanwhile
    )
    done = {number: result for share in shares for number, result in share.items()}
    return [done[number] for number in range(len(jobs))]


def in_shares(
    work: Callable[[Iterator[int]], Result],
    jobs: int,
    kind: type[Result],
    workers: int,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Result]:
    """A result from each worker, which takes the numbers of at most MOST_JOBS jobs for as long as there are any.

    This process is one of the workers, once `meanwhile` has returned. It also does the jobs of any that is lost.
    """
    workers = min(workers, jobs)
    shares: list[tuple[list[int], Result]] = []
    children: list[tuple[int, int]] = []
    # Each worker starts on a job of its own, then takes the number of the next from this pipe.
    tickets, refill = os.pipe()
    os.write(refill, bytes(range(workers, jobs)))
    os.close(refill)

    parent = os.getpid()

    def next_ticket() -> bytes:
        """None for a worker whose parent was killed."""
        return os.read(tickets, 1) if parent in (os.getpid(), os.getppid()) else b""

    def work_from(first: int) -> tuple[list[int], Result]:
        numbers, taken = tee(chain([first], (ticket[0] for ticket in iter(next_ticket, b""))))
        result = work(numbers)
        return list(taken), result

    try:
        for first in range(1, workers):
            with suppress(OSError):
                children.append(_start(work_from, first))
        if children:
            meanwhile()
            shares.append(work_from(0))
        while children:
            with open(children[-1][1], "rb", closefd=False) as pipe:
                payload = pipe.read()
            if _finish(*children.pop()) == 0:
                shares.append(msgspec.msgpack.decode(payload, type=GenericAlias(tuple, (list[int], kind))))
    finally:
        os.close(tickets)
        for process, pipe_end in children:
            import signal

            os.kill(process, signal.SIGKILL)
            _finish(process, pipe_end)
    left = sorted(set(range(jobs)).difference(*(taken for taken, _ in shares)))
    return [*(result for _, result in shares), *([work(iter(left))] if left else ())]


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
