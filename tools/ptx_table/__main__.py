"""python -m tools.ptx_table {write,verify,held-out,corpus}"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from culint.cuda.configs import DEVICE, FUTURE, Configs, of_toolkits
from culint.cuda.ptx import TABLE_PATH, accepted_by
from culint.cuda.ptx_forms import Form
from culint.cuda.toolkits import Version
from culint.diagnostics.wording import describe_targets, describe_toolkits
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.ptx_table.corpus import survey
from tools.ptx_table.learn import learn
from tools.ptx_table.matrix import Cells, as_configs, form_of, measure, measure_with, well_formed
from tools.ptx_table.patterns import held_out, read_patterns
from tools.ptx_table.releases import verify_toolkits


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.ptx_table", description="Measure the PTX table with ptxas.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("write", help="regenerate the table from the probes")
    commands.add_parser("verify", help="compare the PTX and toolkit tables with ptxas")
    unseen = commands.add_parser("held-out", help="compare the table with ptxas on statements it was not learnt from")
    unseen.add_argument("--seed", type=int, default=0)
    unseen.add_argument("--tries", type=int, default=50_000)
    corpus = commands.add_parser("corpus", help="compare the table with ptxas on the inline PTX under some folders")
    corpus.add_argument("folders", nargs="+")
    corpus.add_argument(
        "--toolkit", action="append", type=Version.parse, choices=PACKAGED_TOOLKITS, help="ask only this release"
    )
    arguments = parser.parse_args()

    if arguments.command == "corpus":
        return _cover(arguments.folders, arguments.toolkit or PACKAGED_TOOLKITS)
    patterns = read_patterns()
    if arguments.command == "held-out":
        return _compare(measure(held_out(patterns, arguments.tries, arguments.seed)))
    measured = measure(statement for pattern in patterns for statement in pattern.statements())
    for pattern in patterns:
        if not any(map(measured.__getitem__, pattern.statements())):
            print(f"no ptxas accepts this pattern: {pattern.line}")
    if arguments.command == "write":
        _write(measured)
    toolkits_agree = verify_toolkits()
    return _compare(measured) or int(not toolkits_agree)


def _cover(folders: list[str], toolkits: Sequence[Version]) -> int:
    uses, spellings = survey(folders)
    unknown = Counter[str]()
    for form in uses:
        if accepted_by(form) is None:
            unknown[".".join((form.opcode, *form.modifiers))] += uses[form]
    print("not in the table:", *(f"{name} ({count})" for name, count in unknown.most_common()))
    print(f"{uses.total() - unknown.total()} of {uses.total()} instructions are in the table")
    valid = set(well_formed(sorted(set().union(*spellings.values()))))
    assembled = {form: min(statements & valid) for form, statements in spellings.items() if statements & valid}
    print(f"{len(assembled)} of {len(uses)} forms assemble alone, {sum(map(uses.__getitem__, assembled))} instructions")
    return _compare(measure_with(toolkits, list(assembled.values())), of_toolkits(toolkits))


def _write(measured: Mapping[str, Cells]) -> None:
    forms: dict[Form, Cells] = defaultdict(int)
    for statement, cells in measured.items():
        if cells and (form := form_of(statement)):
            forms[form] |= cells
    Path(TABLE_PATH).write_text(json.dumps(msgspec.to_builtins(learn(forms)), indent=1) + "\n")


def _compare(measured: Mapping[str, Cells], among: Configs = DEVICE & ~FUTURE) -> int:
    """Print where the table differs from ptxas, and return the exit status."""
    verdicts: Counter[str] = Counter()
    for statement, cells in measured.items():
        if not cells:
            continue
        form = form_of(statement)
        predicted, actual = form and accepted_by(form), as_configs(cells)
        if not predicted:
            verdicts["unknown"] += 1
            print(f"unknown: {statement}")
        elif wrong := actual & ~predicted or predicted & ~actual & among:
            verdict = "wrongly rejected" if wrong & actual else "wrongly accepted"
            verdicts[verdict] += 1
            print(f"{verdict} on {describe_targets(wrong)} in {describe_toolkits(wrong)}: {statement}")
        else:
            verdicts["right"] += 1
    print(f"{verdicts.total()} valid statements:", ", ".join(f"{n} {name}" for name, n in verdicts.most_common()))
    return int(verdicts["right"] != verdicts.total())


if __name__ == "__main__":
    sys.exit(main())
