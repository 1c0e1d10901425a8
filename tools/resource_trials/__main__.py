"""Compare culint's static shared memory with ptxas's on real files."""

import argparse
import sys
from pathlib import Path

import msgspec

from tools.compiler_trials.nvcc import Nvcc
from tools.resource_trials.labelling import labelled


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.resource_trials", description=__doc__)
    commands = parser.add_subparsers(required=True)
    label = commands.add_parser("label", help="compile real files, and write what ptxas says of their kernels")
    label.add_argument("labels", type=Path, help="a JSON-lines file")
    label.add_argument("projects", type=Path, nargs="+", help="folders")
    label.add_argument("--nvcc", type=Path, required=True)
    label.add_argument("--count", type=int, default=300, help="kernels that have static shared memory")
    label.add_argument("--seed", type=int, default=0)
    label.set_defaults(run=_label)
    arguments = parser.parse_args()
    return int(arguments.run(arguments))


def _label(arguments: argparse.Namespace) -> int:
    count = 0
    with arguments.labels.open("wb", buffering=0) as file:
        for each in labelled([path.resolve() for path in arguments.projects], Nvcc(arguments.nvcc), arguments.seed):
            file.write(msgspec.json.encode(each) + b"\n")
            if (count := count + len(each.counted())) >= arguments.count:
                break
    print(f"{count} kernels")
    return 0


if __name__ == "__main__":
    sys.exit(main())
