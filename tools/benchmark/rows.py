"""The measurements, each as rows of a table."""

import math
import re
import shutil
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from culint.engine.settings import OUTPUT_FORMATS
from tools.benchmark.copies import Copy, commented
from tools.benchmark.generated import DIRECTIONS, FLAGS
from tools.benchmark.server_latency import measure_latency
from tools.benchmark.timing import Cost, median_cost, run, seconds_of

CHECK = ("culint", "check")
_HOOK = (*CHECK, "--force-exclude")
_AST_GREP = ("ast-grep", "scan", "--config", str(Path(__file__).with_name("ast_grep") / "sgconfig.yml"))
_MB = 1_000_000
_LARGE_PROJECT_BYTES = 15 * _MB
_MEMORY_PROJECT, _MOST_MEMORY = "flashinfer-python", 1000 * _MB
_MOST_GROWTH = 12
_EDITS_OF_A_TREE = 5
_EDITS_IN_THE_SERVER = 3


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


def race(work: str, ours: float, peer: str, theirs: float, wanted: float) -> Row:
    speed = theirs / ours
    return Row(
        work, _seconds(ours), f"{peer} {_seconds(theirs)}", f"{speed:.2f}x", f"{wanted:g}x", _verdict(speed >= wanted)
    )


def whole_tree(copy: Copy, cold_speeds: list[float]) -> Iterator[Row]:
    """Adds a large project's speed with no cache, as a multiple of ast-grep's, to `cold_speeds`."""
    root, is_large, watch_memory = copy.root, copy.size > _LARGE_PROJECT_BYTES, copy.name == _MEMORY_PROJECT
    peer = seconds_of([*_AST_GREP, *(str(path.relative_to(root)) for path in copy.sources)], root)
    name = f"{copy.name}, {copy.size / _MB:.0f} MB"

    def from_cold() -> Cost:
        copy.drop_caches()
        return run(CHECK, root, watch_memory=watch_memory)

    if is_large:
        cold = median_cost(from_cold)
        cold_speeds.append(peer / cold.seconds)
        yield race(f"No cache: {name}", cold.seconds, "ast-grep", peer, 1)
        if watch_memory:
            peak = cold.peak_bytes
            yield Row(f"Peak memory: {name}", f"{peak / _MB:.0f} MB", "", "", "1 GB", _verdict(peak < _MOST_MEMORY))
    yield race(f"After one edit: {name}", _after_one_edit(copy), "ast-grep", peer, 5 if is_large else 1)


def mean_from_cold(speeds: Sequence[float]) -> Row:
    mean = statistics.geometric_mean(speeds)
    return Row(f"No cache: geometric mean of {len(speeds)}", "", "ast-grep", f"{mean:.2f}x", "2x", _verdict(mean >= 2))


def _commit(copy: Copy) -> None:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "commit.gpgsign=false")
    for words in (["init"], ["add", "."], ["commit", "--allow-empty", "--message", "Copy"]):
        subprocess.run(["git", *identity, *words], cwd=copy.root, check=True, capture_output=True)


def _after_one_edit(copy: Copy, command: Sequence[str] = CHECK, *, commits: bool = False) -> float:
    """The median, each edit being the first of another file. If it `commits`, each is all that differs from HEAD."""
    if commits:
        _commit(copy)
    run(command, copy.root)
    times = []
    for path in copy.large_files(_EDITS_OF_A_TREE) or copy.sources[:1]:
        copy.edit(path)
        times.append(run(command, copy.root).seconds)
        if commits:
            _commit(copy)
    return statistics.median(times)


def one_file(copy: Copy, most_files: int) -> Iterator[Row]:
    root, paths = copy.root, copy.large_files(most_files)
    run(CHECK, root)
    if python := copy.plain_python_file():

        def edit_and_check() -> Cost:
            python.write_bytes(python.read_bytes() + b"\nedited = True\n")
            return run([*_HOOK, str(python)], root)

        unchanged = seconds_of(CHECK, root, most_runs=9)
        yield race(
            f"Hook, plain Python: {copy.name}", median_cost(edit_and_check, 9).seconds, "unchanged", unchanged, 1
        )
    hooks, comments, peers, answers = [], [], [], list[float]()
    for path in paths:
        copy.edit(path)
        hooks.append(run([*_HOOK, str(path)], root).seconds)
        copy.edit(path, commented)
        comments.append(run([*_HOOK, str(path)], root).seconds)
        peers.append(run(["cpplint", str(path)], root).seconds)
        answers += measure_latency(path, _EDITS_IN_THE_SERVER, warm_up=0).edits
    if paths:
        yield race(f"Hook, sum of {len(paths)} files: {copy.name}", sum(hooks), "cpplint", sum(peers), 2)
        yield race(f"Hook, median: {copy.name}", statistics.median(hooks), "cpplint", statistics.median(peers), 2)
        yield race(f"Hook, sum after a comment: {copy.name}", sum(comments), "cpplint", sum(peers), 2)
        hook, peer, path = max(zip(hooks, peers, paths, strict=True), key=lambda each: each[0] / each[1])
        yield race(f"Hook, worst file: {path.name}", hook, "cpplint", peer, 0.5)
        yield race(f"Server, 95th percentile: {copy.name}", _slowest(answers), "cpplint", _slowest(peers), 5)


def _slowest(times: Sequence[float]) -> float:
    return sorted(times)[math.ceil(len(times) * 0.95) - 1]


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


def answers(copy: Copy) -> Iterator[Row]:
    """Each after an edit of the same files as a check, with a warm cache."""
    kernels = (re.search(rb"__global__\s+void\s+([a-z]\w+)\(", path.read_bytes()) for path in copy.sources)
    kernel = next(match[1].decode() for match in kernels if match)
    check = _after_one_edit(copy)
    for words in (["explain", kernel], ["diff"], ["matrix"]):
        seconds = _after_one_edit(copy, ("culint", *words), commits=True)
        yield race(f"`{words[0]}`, after one edit: {copy.name}", seconds, "a check after one edit", check, 0.5)


def commands(copy: Copy) -> dict[str, str]:
    """The time of each other command and format."""
    once = partial(seconds_of, folder=copy.root, most_runs=1)
    seconds = {}
    for words in (["what-if", "--add-arch", "12.1a"], ["matrix"], ["init", "--stdout"], ["check"]):
        copy.drop_caches()
        seconds[f"`{' '.join(words)}`"] = once(["culint", *words])
    for name in OUTPUT_FORMATS:
        seconds[f"`check --output-format {name}`, warm cache"] = once([*CHECK, "--output-format", name])
    seconds["`check --fix --unsafe-fixes`, warm cache"] = once([*CHECK, "--fix", "--unsafe-fixes"])
    return {command: _seconds(each) for command, each in seconds.items()}
