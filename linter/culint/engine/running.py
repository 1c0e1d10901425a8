"""Running the selected rules on a project."""

import gc
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from culint.diagnostics.findings import Finding, Rule
from culint.engine.catalogue import load_rule, selected
from culint.engine.errors import describe_failure
from culint.engine.report import Outcome, by_place
from culint.engine.sieve import Sieve
from culint.engine.suppressions import Audit
from culint.engine.workers import MOST_JOBS, in_parallel, worker_count
from culint.engine.workspace import Workspace
from culint.parse.summary import Summary
from culint.source import unknowns
from culint.source.files import Files
from culint.source.spans import Span
from culint.source.unknowns import Kind, Undecided

if TYPE_CHECKING:
    from culint.preprocess.project import Project

RUNNING_RULES = "Running rules"
# A file weighs the length of its distinct words: about 4,000 for a typical kernel file.
_WEIGHT_FOR_A_WORKER = 80_000
_MOST_BYTES_AT_ONCE = 200_000_000
# Each worker follows names through the whole tree, so memory grows with its size times their number.
_MOST_BYTES_TIMES_WORKERS = 320_000_000
_RUNS_IN_A_SHARE = 48


class _Share(Struct):
    """What one process found."""

    findings: list[tuple[str, Finding]] = field(default_factory=list)
    failures: set[tuple[str, str]] = field(default_factory=set)
    notices: set[str] = field(default_factory=set)
    decided: set[tuple[Kind, Span]] = field(default_factory=set)
    undecided: set[Undecided] = field(default_factory=set)
    # Each CUDA file, with whether its targets are known and whether its oldest toolkit is.
    known: dict[str, tuple[bool, bool]] = field(default_factory=dict)
    # Files with findings whose targets or toolkits come from a build file that was named.
    built_by_named: set[str] = field(default_factory=set)


def run_rules(workspace: Workspace) -> Outcome:
    outcome = Outcome(skipped=dict(workspace.skipped))
    outcome.checked = analysed = workspace.readable(workspace.wanted, outcome)
    if not outcome.checked:
        return outcome
    if workspace.named_build_files:
        # A build file bears on any source, so what it causes can only be found by looking at them all.
        analysed = sorted({*analysed, *workspace.readable(workspace.own_files(workspace.root), Outcome())})
    selections = {workspace.settings.settings_for(path).selection for path in analysed}
    outcome.rules = sorted({name for steps in selections for name in selected(steps)})
    rules = [load_rule(name) for name in outcome.rules]

    outcome.notices += workspace.build.notices
    outcome.failures += workspace.failures
    shares = _run_in_parallel(workspace, [rule for rule in rules if isinstance(rule, Rule)], analysed)
    _take_stock(shares, outcome)

    sieve = Sieve(workspace, set(outcome.checked), {path for share in shares for path in share.built_by_named})
    for name, finding in {pair for share in shares for pair in share.findings}:
        sieve.add(load_rule(name), finding)
    for rule in rules:
        # After a failure, a suppression may be idle only because its rule stopped early.
        if isinstance(rule, Audit) and not outcome.failures:
            for finding in rule.check(list(sieve.unused(outcome.checked))):
                sieve.add(rule, finding)
    outcome.diagnostics, outcome.suppressed = sorted(sieve.shown, key=by_place), sieve.suppressed
    return outcome


def _run_in_parallel(workspace: Workspace, rules: Sequence[Rule], paths: list[str]) -> list[_Share]:
    if not rules:
        return []
    parent = os.getpid()
    summaries = workspace.summaries
    size = sum(summaries[path].size for path in paths if path in summaries)
    workers = worker_count(_MOST_BYTES_TIMES_WORKERS // (size + 1))
    shares = _shared_out(paths, summaries, workers, rounds=1 + size // _MOST_BYTES_AT_ONCE)

    def run_share(share_paths: list[str], files: Files | None = None) -> _Share:
        progress = workspace.run.progress if os.getpid() == parent else None
        project = workspace.project(share_paths, files, set(paths).difference(share_paths))
        share = _Share()
        for number, rule in enumerate(rules):
            if progress:
                progress(RUNNING_RULES, number, len(rules))
            try:
                share.findings.extend((rule.name, finding) for finding in rule.check(project))
            except Exception as error:
                share.failures.add(("", f"in {rule.name}: {describe_failure(error)}"))
        share.known = dict(_what_is_known(project))
        if workspace.named_build_files:
            share.built_by_named = set(_built_by(workspace.named_build_files, share, project))
        share.failures.update(project.failures.items())
        share.notices.update(project.limits_hit)
        if len(shares) > workers:
            project.carry_over.outlines.clear()
        share.decided, share.undecided = project.decided, project.undecided
        return share

    def run_and_let_go(share_paths: list[str]) -> _Share:
        share = run_share(share_paths, Files(workspace.files.buffers))
        gc.collect()
        return share

    if len(shares) <= workers:
        return in_parallel(run_share, shares, _Share, workers)
    gc.freeze()  # or each collection would visit, and so copy, all that the workers inherit
    try:
        return in_parallel(run_and_let_go, shares, _Share, workers)
    finally:
        gc.unfreeze()


def _shared_out(paths: list[str], summaries: Mapping[str, Summary], workers: int, rounds: int) -> list[list[str]]:
    """Shares of like weight, each made of short runs of neighbours, since those have headers in common.

    A worker has one in each round. There are several rounds if all of the analyses at once would take too much memory.
    """
    weights = [len(summaries[path].words) if path in summaries else 0 for path in paths]
    total = sum(weights)
    count = min(max(1, min(workers, total // _WEIGHT_FOR_A_WORKER)) * rounds, MOST_JOBS)
    shares: list[list[str]] = [[] for _ in range(count)]
    loads, current = [0] * count, 0
    for path, weight in zip(paths, weights, strict=True):
        shares[current].append(path)
        loads[current] += weight
        if loads[current] - min(loads) > total // (count * _RUNS_IN_A_SHARE):
            current = loads.index(min(loads))
    return [share for share in shares if share]


def _what_is_known(project: "Project") -> Iterator[tuple[str, tuple[bool, bool]]]:
    for unit in project.checked:
        if unit.path.endswith((".cu", ".cuh")) or unit.mentions("__global__") or unit.mentions("__CUDA_ARCH__"):
            has_targets = unit.options.archs is not None or unit.build.images is not None
            yield unit.path, (has_targets, (unit.options.min_cuda or unit.build.min_cuda) is not None)


def _built_by(build_files: set[str], share: _Share, project: "Project") -> Iterator[str]:
    for path in {finding.primary.span.path for _, finding in share.findings} & project.by_path.keys():
        for build in project.targets.of(project.unit(path)):
            if any(origin and origin.path in build_files for origin in (build.images_origin, build.min_cuda_origin)):
                yield path


def _take_stock(shares: Sequence[_Share], outcome: Outcome) -> None:
    checked = set(outcome.checked)
    outcome.failures += sorted({failure for share in shares for failure in share.failures})
    outcome.notices += sorted({text for share in shares for text in share.notices})
    # A thing may have several obstacles. The first stands for them, whichever process met it.
    undecided: dict[tuple[Kind, Span], Undecided] = {}
    for record in sorted({each for share in shares for each in share.undecided}, key=unknowns.by_place):
        undecided.setdefault((record.kind, record.span), record)
    decided = {thing for share in shares for thing in share.decided}.difference(undecided)
    outcome.undecided = [record for record in undecided.values() if record.span.path in checked]
    outcome.decided = dict(Counter(kind.name for kind, span in decided if span.path in checked))
    known = [pair for share in shares for path, pair in share.known.items() if path in checked]
    outcome.cuda_files = len(known)
    outcome.without_targets = sum(not has_targets for has_targets, _ in known)
    outcome.without_min_cuda = sum(not has_min_cuda for _, has_min_cuda in known)
