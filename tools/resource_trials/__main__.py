"""Compare culint with ptxas on the static shared memory of real kernels, and with a GPU on generated launches."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import msgspec

from tools.compiler_trials import samples
from tools.compiler_trials.nvcc import Nvcc
from tools.markdown import table
from tools.resource_trials.labelling import Labelled, labelled
from tools.resource_trials.scoring import launch_verdicts, size_verdicts


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.resource_trials", description=__doc__)
    commands = parser.add_subparsers(required=True)
    label = commands.add_parser("label", help="compile real files, and write what ptxas says of their kernels")
    label.add_argument("labels", type=Path, help="a JSON-lines file")
    samples.add_arguments(label)
    label.add_argument("--nvcc", type=Path, required=True)
    label.add_argument("--count", type=int, default=300, help="kernels that have static shared memory")
    label.add_argument("--seed", type=int, default=0)
    label.set_defaults(run=_label)
    sizes = commands.add_parser("sizes", help="compare culint's sizes with the labels")
    sizes.add_argument("labels", type=Path)
    sizes.set_defaults(run=_sizes)
    launches = commands.add_parser("launches", help="compare culint with what a 9.0 GPU said of launches.py's program")
    launches.add_argument("output", type=Path, help="what the program printed")
    launches.add_argument("--seed", type=int, required=True)
    launches.set_defaults(run=_launches)
    arguments = parser.parse_args()
    try:
        return int(arguments.run(arguments))
    except (OSError, ValueError) as error:
        parser.error(str(error))


def _label(arguments: argparse.Namespace) -> int:
    projects, count = samples.chosen_projects(arguments), 0
    with arguments.labels.open("wb", buffering=0) as file:
        for each in labelled(projects, Nvcc(arguments.nvcc), arguments.seed):
            file.write(msgspec.json.encode(each) + b"\n")
            if (count := count + len(each.counted())) >= arguments.count:
                break
    print(f"{count} kernels")
    return 0


def _sizes(arguments: argparse.Namespace) -> int:
    labels = msgspec.json.Decoder(Labelled).decode_lines(arguments.labels.read_bytes())
    return _report([verdict for each in labels for verdict in size_verdicts(each)], ("equal", "unknown"))


def _launches(arguments: argparse.Namespace) -> int:
    return _report(list(launch_verdicts(arguments.seed, arguments.output.read_text())), ("both run", "both refuse"))


def _report(verdicts: list[tuple[str, str]], right: tuple[str, ...]) -> int:
    """The status is 1 if any verdict is not a right one."""
    for verdict, description in verdicts:
        if not verdict.startswith(("equal", "both")):
            print(f"{verdict}: {description}")
    counts = Counter(verdict for verdict, _ in verdicts)
    print(table(["Verdict", "Count"], [[verdict, str(count)] for verdict, count in counts.most_common()]))
    return int(not counts.keys() <= set(right))


if __name__ == "__main__":
    sys.exit(main())
