"""Running a program and measuring it."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SECONDS_OF_REPEATS = 2.5
_SECONDS_BETWEEN_SAMPLES = 0.1


class BenchmarkError(Exception):
    pass


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int = 0


def program(name: str) -> str:
    """The one that is installed beside this Python, if any."""
    if found := shutil.which(name, path=os.path.dirname(sys.executable)) or shutil.which(name):
        return found
    raise BenchmarkError(f"{name} is not installed; pip install -e '.[dev,benchmark]'")


def run(command: Sequence[str], folder: Path, environment: Mapping[str, str] = {}, watch_memory: bool = False) -> Cost:
    """Status 1 means findings. Any other failure raises BenchmarkError, so that no crash counts as a fast run."""
    with tempfile.TemporaryFile() as errors:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [program(command[0]), *command[1:]],
            cwd=folder,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        while watch_memory and process.poll() is None:
            peak = max(peak, _memory_of_family(process.pid))
            time.sleep(_SECONDS_BETWEEN_SAMPLES)
        status, seconds = process.wait(), time.perf_counter() - started
        errors.seek(0)
        said = errors.read().decode("utf-8", "replace")
    if status not in (0, 1) or "Traceback (most recent call last)" in said:
        raise BenchmarkError(f"`{' '.join(command[:4])}` in {folder} ended with status {status}: {said[-600:]}")
    return Cost(seconds, peak)


def median_cost(measure: Callable[[], Cost], most_runs: int = 5) -> Cost:
    """The median time and the highest peak. What is slow is run only once."""
    costs = [measure()]
    while len(costs) < most_runs and sum(cost.seconds for cost in costs) < _SECONDS_OF_REPEATS:
        costs.append(measure())
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def seconds_of(command: Sequence[str], folder: Path, environment: Mapping[str, str] = {}, most_runs: int = 5) -> float:
    return median_cost(lambda: run(command, folder, environment), most_runs).seconds


def _memory_of_family(pid: int) -> int:
    """Where the system can tell, a page that several of the processes share counts once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total
