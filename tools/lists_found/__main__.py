"""Compare the targets that `--show-settings` gives for each project in readings.toml with those written down there."""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

_OLDEST_COMPARED = 50  # whether older ones are built depends on the oldest toolkit, which few projects state
_LIST = re.compile(r"^  archs +(?:at least )?((?:\d|compute_)\S*)", re.MULTILINE)


class Reading(msgspec.Struct, forbid_unknown_fields=True):
    sample: int
    repo: str
    commit: str
    file: str
    gpus: str
    where: str


def readings() -> list[Reading]:
    text = Path(__file__).with_name("readings.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Reading]])["readings"]


def gpus_shown(root: Path, file: str) -> set[int]:
    # -P keeps the project's own Python files off the import path.
    command = [sys.executable, "-P", "-m", "culint", "check", "--no-cache", "--show-settings", ".", file]
    shown = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    lists = " ".join(_LIST.findall(shown.partition(f"\n{file}\n")[2]))
    numbers = {int(number.replace(".", "")) for number in re.findall(r"\d[\d.]*", lists)}
    return {number for number in numbers if number >= _OLDEST_COMPARED}


def verdict(written: set[int], shown: set[int]) -> str:
    if shown == written:
        return "exact"
    return "wrong" if shown - written else "part" if shown else "none"


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.lists_found", description=__doc__)
    parser.add_argument("trees", type=Path, help="holds each project at its commit, in a folder named OWNER+NAME")
    parser.add_argument("--sample", type=int, help="by default, all")
    arguments = parser.parse_args(words)
    counts: Counter[str] = Counter()
    for reading in (each for each in readings() if arguments.sample in (None, each.sample)):
        root = arguments.trees / reading.repo.replace("/", "+")
        if not (root / reading.file).is_file():
            parser.error(f"{root / reading.file} is missing")
        written, shown = set(map(int, reading.gpus.split())), gpus_shown(root, reading.file)
        result = verdict(written, shown)
        counts[result] += 1
        detail = f" (lacks {sorted(written - shown)}, adds {sorted(shown - written)})" * (shown != written)
        print(f"{reading.repo}: {result}{detail * bool(shown)}", flush=True)
    print(", ".join(f"{count} {result}" for result, count in counts.most_common()))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
