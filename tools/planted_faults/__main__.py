"""Shift one threshold at a time in real projects, and count the faults that default rules catch.

A fault is caught if it gives a finding, or a failing GPU, that the unshifted project does not.
"""

import argparse
import gc
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tools.corpus.download import DownloadError
from tools.markdown import table
from tools.planted_faults.planting import PlantingError, Result, listing, plant


def main(words: Sequence[str]) -> int:
    """One folder's failure does not stop the others, and makes the status 1."""
    parser = argparse.ArgumentParser(prog="python -m tools.planted_faults", description=__doc__)
    parser.add_argument("folder", type=Path, help="what `python -m tools.corpus download` filled")
    parser.add_argument("names", nargs="*", default=[], help="projects, or listed folders; by default, all")
    parser.add_argument("--whole-folder", action="store_true", help="check the folder, not only the shifted file")
    arguments = parser.parse_args(words)
    faults = listing()
    folders = faults.folders
    known = dict.fromkeys(name for listed in folders for name in (listed.project, listed.folder))
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"nothing is listed for {unknown[0]}; there are: {', '.join(known)}")
    caught: Counter[str] = Counter()
    planted: Counter[str] = Counter()
    status = 0
    for listed in folders:
        if arguments.names and not {listed.project, listed.folder} & set(arguments.names):
            continue
        try:
            root = faults.root_of(listed.project, arguments.folder)
            for result in plant(listed, root, whole_folder=arguments.whole_folder):
                print(f"{listed.project} {result.pair}: {result.shift}: {_verdict(result)}", flush=True)
                planted[listed.project] += 1
                caught[listed.project] += bool(result.new_failures)
        except (DownloadError, OSError, PlantingError) as error:
            print(f"{listed.project}: {error}", file=sys.stderr)
            status = 1
    rows = [[name, caught[name], count] for name, count in planted.items()]
    print(f"\n{table(['Project', 'Caught', 'Planted'], [*rows, ['All', caught.total(), planted.total()]])}")
    return status


def _verdict(result: Result) -> str:
    rules = sorted({failure.rule for failure in result.new_failures})
    gpus = sorted({failure.gpu for failure in result.new_failures})
    return f"caught by {', '.join(rules)} on {', '.join(gpus)}" if rules else "MISSED"


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # an analysis makes millions of objects that live until it ends
    sys.exit(main(sys.argv[1:]))
