"""Compare culint with nvcc on real files, each under another target or toolkit, or with one guard loosened.

`label` compiles, and never runs, the projects' sources. It keeps each verdict, so it can be stopped and resumed.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import msgspec

from tools.compiler_trials import samples
from tools.compiler_trials.choosing import Chooser
from tools.compiler_trials.nvcc import Nvcc
from tools.compiler_trials.scoring import LintError, predicted_errors
from tools.compiler_trials.trials import Trial, Verdict, append_verdict, read_verdicts
from tools.markdown import table


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.compiler_trials", description=__doc__)
    commands = parser.add_subparsers(required=True)
    label = commands.add_parser("label", help="choose trials, and write nvcc's verdicts")
    label.add_argument("verdicts", type=Path, help="a JSON-lines file; every compile is cached beside it")
    samples.add_arguments(label)
    label.add_argument("--nvcc", type=Path, action="append", required=True, help="one for each toolkit")
    label.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME")
    label.add_argument("--count", type=int, default=300)
    label.add_argument("--compiling", type=int, default=2, metavar="N", help="trials that compile, for each that fails")
    label.add_argument("--seed", type=int, default=0)
    label.set_defaults(run=_label)
    score = commands.add_parser("score", help="run culint on labelled trials; the status is 1 if it errs on any")
    score.add_argument("verdicts", type=Path)
    score.add_argument("--culint", default="culint", help="the command to score")
    score.add_argument("--only", default="", metavar="TEXT", help="the trials whose description holds this")
    score.set_defaults(run=_score)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except (OSError, ValueError, msgspec.DecodeError) as error:
        parser.error(str(error))


def _label(arguments: argparse.Namespace) -> int:
    projects = samples.chosen_projects(arguments)
    compilers = {nvcc.toolkit: nvcc for nvcc in map(Nvcc, arguments.nvcc)}
    cache = arguments.verdicts.with_suffix(".cache.jsonl")
    known = {verdict.trial: verdict for verdict in read_verdicts(cache)} if cache.exists() else {}

    def judge(trial: Trial) -> Verdict:
        if trial not in known:
            known[trial] = compilers[trial.toolkit].judge(trial)
            append_verdict(cache, known[trial])
        return known[trial]

    chooser = Chooser(list(compilers.values()), tuple(arguments.defines), arguments.seed, judge)
    arguments.verdicts.write_bytes(b"")
    for verdict in islice(chooser.verdicts(projects, arguments.compiling), arguments.count):
        append_verdict(arguments.verdicts, verdict)
    verdicts = read_verdicts(arguments.verdicts)
    print(f"{len(verdicts)} trials, of which nvcc rejects {sum(bool(verdict.error) for verdict in verdicts)}")
    return 0


def _score(arguments: argparse.Namespace) -> int:
    counts: Counter[tuple[bool, bool]] = Counter()  # by whether nvcc, and whether culint, finds an error
    crashes = 0
    for verdict in read_verdicts(arguments.verdicts):
        if arguments.only not in str(verdict.trial):
            continue
        try:
            errors = predicted_errors(verdict.trial, arguments.culint)
        except LintError as error:
            print(f"CRASH {verdict.trial}\n  {error}", flush=True)
            errors, crashes = [], crashes + 1
        counts[bool(verdict.error), bool(errors)] += 1
        if bool(errors) != bool(verdict.error):
            print(f"{'FALSE' if errors else 'MISSED'} {verdict.trial}\n  {verdict.error or errors[0]}", flush=True)
    rows = [
        [name, counts[fails, True] + counts[fails, False], counts[fails, True]]
        for name, fails in (("rejects", True), ("compiles", False))
    ]
    print(f"\n{table(['nvcc', 'Trials', 'culint reports an error'], rows)}")
    return int(bool(counts[True, False] or counts[False, True] or crashes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
