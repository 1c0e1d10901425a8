"""Regenerate the CUTLASS table and CUTLASS's part of the library macros from a checkout. Needs nvcc 13 and gcc."""

import sys
from collections import defaultdict
from pathlib import Path

import msgspec

from culint.cuda.configs import DEVICE, of_targets
from culint.cuda.cutlass import Support
from culint.cuda.toolkits import DATA_FOLDER, Target
from tools.cutlass_table import atoms, kernels
from tools.cutlass_table.headers import Headers
from tools.cutlass_table.macros import with_measured_macros
from tools.data_files import parser_for, publish
from tools.surface_table.tabulate import render, spell


def main() -> int:
    parser = parser_for("cutlass_table", __doc__)
    parser.add_argument("checkout", type=Path, help="the folder of CUTLASS that holds include/")
    parser.add_argument(
        "--confirm", nargs="+", metavar="SECTION:TARGET", default=[],
        help="write nothing; compile a section of the probes for another target, as in 90:120a, and compare",
    )  # fmt: skip
    arguments = parser.parse_args()
    folder = (arguments.checkout / "include").resolve()
    if not (folder / "cutlass" / "version.h").is_file():
        parser.error(f"{arguments.checkout} has no include/cutlass/version.h")

    used = kernels.lines_used(folder)
    headers = Headers(folder)
    wanted = {name for lines in used.values() for name, _ in lines if not name.endswith(".inl")}
    wanted |= {name for name in headers.by_name if "/arch/" in name}
    headers.preprocess(sorted(wanted))
    supports = {probe: kernels.support_of(lines, headers) for probe, lines in used.items()}
    if arguments.confirm:
        pairs = [(Target.parse(a), Target.parse(b)) for a, b in (pair.split(":") for pair in arguments.confirm)]
        verdicts = list(kernels.disagreements(supports, folder, pairs))
        print(*verdicts, sep="\n")
        return int(any(verdict.startswith("DIFFERS") for verdict in verdicts))

    sections = {"atoms": atoms.atoms(headers), "instructions": atoms.instructions(headers)}
    sections |= kernels.tables(supports, headers)
    library = Path(DATA_FOLDER, "library_macros.h").read_text()
    texts = {"cutlass.json": _rendered(sections, headers), "library_macros.h": with_measured_macros(library, headers)}
    return publish(texts, check=arguments.check)


def _rendered(sections: dict[str, dict[str, Support]], headers: Headers) -> str:
    table: dict[str, defaultdict[str, list[str]]] = {section: defaultdict(list) for section in sections}
    for section, supports in sections.items():
        for name, support in supports.items():
            if support.works != DEVICE:
                undecided = of_targets(headers.may_gain(support.works))
                outcomes = {word: configs & ~undecided for word, configs in msgspec.structs.asdict(support).items()}
                spelled = {word: spell(configs) for word, configs in outcomes.items()}
                table[section][" | ".join(f"{word}: {text}" for word, text in spelled.items() if text)].append(name)
    return render(table)


if __name__ == "__main__":
    sys.exit(main())
