"""The measurements, each as rows of a table."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from culint.engine.cache import CACHE_FOLDER
from culint.engine.check import Request, open_workspaces
from culint.engine.report import Outcome
from culint.engine.settings import OUTPUT_FORMATS
from tools.benchmark.generated import DIRECTIONS, FLAGS
from tools.benchmark.server_latency import measure_latency
from tools.benchmark.timing import Cost, median_cost, run, seconds_of

CHECK = ("culint", "check")
_AST_GREP = ("ast-grep", "scan", "--config", str(Path(__file__).with_name("ast_grep") / "sgconfig.yml"))
_MB = 1_000_000
_LARGE_PROJECT_BYTES = 15 * _MB
_MEMORY_PROJECT, _MOST_MEMORY = "flashinfer-python", 1000 * _MB
_MOST_GROWTH = 12
_EDITS = 40


class Row(NamedTuple):
    work: str
    culint: str
    compared_with: str
    result: str
    target: str
    met: str


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 1 else f"{seconds:.1f} s"


def _verdict(is_met: bool) -> str:
    return "yes" if is_met else "no"


def race(work: str, ours: float, peer: str, theirs: float, wanted: int) -> Row:
    speed = theirs / ours
    return Row(
        work, _seconds(ours), f"{peer} {_seconds(theirs)}", f"{speed:.2f}x", f"{wanted}x", _verdict(speed >= wanted)
    )


def whole_tree(name: str, root: Path) -> Iterator[Row]:
    """ast-grep is given the sources that culint checks, and none of those that it only reads."""
    workspaces = list(open_workspaces(Request([str(root)])))
    read = sum(map(os.path.getsize, {path for each in workspaces for path in each.sources if os.path.isfile(path)}))
    if read < _LARGE_PROJECT_BYTES:
        return
    watch_memory = name == _MEMORY_PROJECT

    def from_cold() -> Cost:
        for each in workspaces:
            shutil.rmtree(Path(each.root, CACHE_FOLDER), ignore_errors=True)
        return run(CHECK, root, watch_memory=watch_memory)

    cold, warm = median_cost(from_cold), seconds_of(CHECK, root)
    checked = [path for each in workspaces for path in each.readable(each.wanted, Outcome()) if path in each.summaries]
    peer = seconds_of([*_AST_GREP, *(os.path.relpath(path, root) for path in checked)], root)
    size = f"{sum(map(os.path.getsize, checked)) / _MB:.0f} of {read / _MB:.0f} MB"
    yield race(f"No cache: {name}, {size}", cold.seconds, "ast-grep", peer, 2)
    yield race(f"Warm cache: {name}", warm, "ast-grep", peer, 5)
    if watch_memory:
        peak = cold.peak_bytes
        yield Row(f"Peak memory: {name}", f"{peak / _MB:.0f} MB", "", "", "1 GB", _verdict(peak < _MOST_MEMORY))


def one_file(root: Path, name: str) -> Iterator[Row]:
    """Edits the file, so `root` must be a copy."""
    path, edits = root / name, count()
    original = path.read_bytes()

    def edit_and_check() -> Cost:
        path.write_bytes(b"int edit_%d;\n" % next(edits) + original)
        return run([*CHECK, "--force-exclude", name], root)

    edit_and_check()
    hook, peer = median_cost(edit_and_check, most_runs=9).seconds, seconds_of(["cpplint", name], root)
    lines = original.count(b"\n")
    yield race(f"Hook: {path.name}, {lines:,} lines", hook, "cpplint", peer, 3)
    yield race(f"Server: {path.name}", measure_latency(path, _EDITS).percentile(95), "cpplint", peer, 5)


def scaling(scratch: Path) -> Iterator[Row]:
    """In one process, and without the time of a project of size 1: workers and start-up would both hide growth."""

    def seconds_for(files: dict[str, str]) -> float:
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / ".git").mkdir(parents=True)
        for name, text in files.items():
            (scratch / name).write_text(text)
        return seconds_of([*CHECK, "--no-cache", *FLAGS], scratch, {"CULINT_JOBS": "1"}, most_runs=3)

    for what, size, project in DIRECTIONS:
        fixed, small, large = (seconds_for(project(each)) for each in (1, size, 10 * size))
        growth = (large - fixed) / max(small - fixed, 0.001)
        yield Row(
            f"Scaling: {10 * size:,} {what}",
            _seconds(large - fixed),
            f"{size:,}: {_seconds(small - fixed)}",
            f"{growth:.1f} times",
            f"{_MOST_GROWTH} times",
            _verdict(growth <= _MOST_GROWTH),
        )


def commands(root: Path) -> dict[str, str]:
    """The time of each command and format. `--fix` changes files, so `root` must be a copy."""
    once = partial(seconds_of, folder=root, most_runs=1)
    seconds = {}
    for words in (["check"], ["what-if", "--add-arch", "12.1a"], ["matrix"], ["init", "--stdout"]):
        shutil.rmtree(root / CACHE_FOLDER, ignore_errors=True)
        seconds[f"`{' '.join(words)}`"] = once(["culint", *words])
    run(CHECK, root)
    for name in OUTPUT_FORMATS:
        seconds[f"`check --output-format {name}`, warm cache"] = once([*CHECK, "--output-format", name])
    seconds["`check --fix --unsafe-fixes`, warm cache"] = once([*CHECK, "--fix", "--unsafe-fixes"])
    return {command: _seconds(each) for command, each in seconds.items()}
