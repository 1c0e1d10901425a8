"""Compare culint's "works", "empty" and "traps" with nvcc's PTX, for each kernel of real files and each target.

`label` compiles, and never runs, the sources of sources.toml. It keeps each verdict, so it can be stopped and resumed.
Give it the folders of libraries that are not in the toolkit through NVCC_APPEND_FLAGS.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tools.compiler_trials.nvcc import Nvcc
from tools.corpus.download import DownloadError
from tools.kernel_trials.labelling import Labelled, label, trials_in
from tools.kernel_trials.scoring import compared, name_of
from tools.markdown import table

_OUTCOMES = ("agrees", "unknown", "missed", "false", "other failure")


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.kernel_trials", description=__doc__)
    commands = parser.add_subparsers(required=True)
    labelling = commands.add_parser("label", help="write what the PTX says")
    labelling.add_argument("verdicts", type=Path, help="a JSON-lines file; the PTX is kept in a folder beside it")
    labelling.add_argument("folder", type=Path, help="where the projects are, or are fetched to")
    labelling.add_argument("--nvcc", type=Path, required=True)
    labelling.set_defaults(run=_label)
    scoring = commands.add_parser("score", help="run culint; the status is 1 if it contradicts the PTX")
    scoring.add_argument("verdicts", type=Path)
    scoring.add_argument("--only", default="", metavar="TEXT", help="the files whose description holds this")
    scoring.set_defaults(run=_score)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except (OSError, ValueError, DownloadError, msgspec.DecodeError) as error:
        parser.error(str(error))


def _read(path: Path) -> list[Labelled]:
    return msgspec.json.Decoder(Labelled).decode_lines(path.read_bytes())


def _label(arguments: argparse.Namespace) -> int:
    nvcc = Nvcc(arguments.nvcc)
    with arguments.verdicts.open("ab", buffering=0) as file:
        known = {each.trial.source for each in _read(arguments.verdicts)}
        for project, trial in trials_in(arguments.folder, nvcc.toolkit):
            if trial.source not in known:
                labelled = label(project, trial, nvcc, arguments.verdicts.with_suffix(".ptx"))
                file.write(msgspec.json.encode(labelled) + b"\n")
                print(f"{labelled.trial}: {len(labelled.kernels)} kernels", flush=True)
    return 0


def _score(arguments: argparse.Namespace) -> int:
    counts, names = defaultdict[str, Counter[str]](Counter), defaultdict[str, set[tuple[str, str]]](set)
    for labelled in _read(arguments.verdicts):
        for each in compared(labelled) if arguments.only in str(labelled.trial) else ():
            outcomes = each.outcomes
            if not (agrees := outcomes.keys() == {"agrees"}):
                print(f"{labelled.trial}: {each.signature[:300]}\n  PTX    {each.ptx}\n  culint {each.culint}")
            for row in (each.kind, *[f"guarded, in {labelled.project}"] * (each.kind == "guarded")):
                counts[row] += outcomes + Counter(instances=1, wholly=agrees)
                names[row].add((labelled.project, name_of(each.signature)))
    rows = [
        [row, len(names[row]), *(counts[row][column] for column in ("instances", "wholly", *_OUTCOMES))]
        for row in sorted(counts)
    ]
    print(f"\n{table(['Kind', 'Kernels', 'Instances', 'Agree on every target', *_OUTCOMES], rows)}")
    return int(any(each[outcome] for each in counts.values() for outcome in _OUTCOMES[2:]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
