"""Regenerate the table of what each header brings in, or verify it. Needs gcc and micromamba."""

import base64
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from culint.cuda.toolkits import Version
from tools.data_files import one_entry_a_line, parser_for, publish
from tools.include_table.confirm import confirm
from tools.include_table.release import Release
from tools.include_table.standard import promised
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.surface_table.preprocess import cccl_folder

_CCCL_NAME = re.compile(r"(?:thrust|cub|cuda|cuda::std)::(?!operator)[A-Za-z]\w*")
_INTERNAL_NAME = re.compile(r"cub::(?:Agent|Dispatch|\w+(?:Kernel|Policy)\w*$)")


class Measured(NamedTuple):
    headers: set[str]
    providers: dict[str, set[str]]
    # For each name, how well each of its providers would serve as the header to include for it.
    merits: dict[str, dict[str, tuple[bool, bool, int]]]


def main() -> int:
    parser = parser_for("include_table", __doc__)
    parser.add_argument("--confirm", type=int, metavar="N", help="write nothing; ask GCC about N random headers")
    arguments = parser.parse_args()
    if arguments.confirm:
        return int(confirm(arguments.confirm) > 0)
    releases = {toolkit: _measure(toolkit) for toolkit in PACKAGED_TOOLKITS}
    return publish({"includes.json": _table(releases)}, check=arguments.check)


def _measure(toolkit: Version) -> Measured:
    print(f"CUDA {toolkit}", file=sys.stderr)
    release = Release(toolkit)
    standard = dict(promised())
    names = [name for name in release.declarers if name in standard or _is_followed(name, standard)]
    providers = {name: found for name in names if (found := release.providers(name))}
    merits = {name: {header: _merit(release, name, header) for header in providers[name]} for name in providers}
    return Measured(set(release.headers), providers, merits)


def _is_followed(name: str, standard: Iterable[str]) -> bool:
    """Of libcu++'s copy of the standard library, only the names that are followed in the original."""
    if name.startswith("cuda::std::"):
        return name.removeprefix("cuda::") in standard
    return bool(_CCCL_NAME.fullmatch(name)) and not _INTERNAL_NAME.match(name)


def _merit(release: Release, name: str, header: str) -> tuple[bool, bool, int]:
    """Best is the header that declares it, then one named like the declaring file or its folder, then the lightest."""
    files = release.declarers[name] & release.closures[header]
    stem = PurePath(header).stem
    is_named_alike = any(stem in (PurePath(file).stem, PurePath(file).parent.name.lstrip("_")) for file in files)
    return release.files_named(header)[0] in files, is_named_alike, -len(release.closures[header])


def _home(name: str, releases: list[Measured]) -> str | None:
    """A header of the name's own library that brings it in with every release that has the name."""
    having = [release for release in releases if name in release.providers]
    everywhere = set.intersection(*(release.providers[name] for release in having))
    if header := dict(promised()).get(name):
        return header if header in everywhere else None
    if name.startswith("cuda::std::"):
        header = "cuda/std/" + dict(promised())[name.removeprefix("cuda::")]
        return header if header in everywhere else None
    own = sorted(header for header in everywhere if header.startswith(name.partition("::")[0] + "/"))
    votes = Counter(max(own, key=release.merits[name].__getitem__) for release in having if own)
    return votes.most_common(1)[0][0] if votes else None


def _table(releases: dict[Version, Measured]) -> str:
    headers = sorted(set().union(*(release.headers for release in releases.values())))
    sets: dict[str, int] = {}
    rows = defaultdict(list)
    for name in sorted(set().union(*(release.providers for release in releases.values()))):
        # A header that a release lacks is another rule's finding, so here it counts as bringing in everything.
        silent = {
            toolkit: release.headers - release.providers[name]
            for toolkit, release in releases.items()
            if name in release.providers
        }
        bringing = set().union(*(release.providers.get(name, ()) for release in releases.values()))
        if bringing.intersection(set().union(*silent.values())) and (home := _home(name, list(releases.values()))):
            runs = []
            packed = {toolkit: _packed(headers, members) for toolkit, members in silent.items()}
            for text, run in groupby(releases, packed.get):
                first, *later = run
                if text:
                    runs.append(f"{first}..{later[-1] if later else first}={sets.setdefault(text, len(sets))}")
            rows[f"{home} {' '.join(runs)}"].append(name)
    moved = [toolkit for toolkit in releases if cccl_folder(toolkit).name == "cccl"]
    sections: dict[str, Mapping[str, object]] = {
        "headers": {header: index for index, header in enumerate(headers)},
        "names": {key: " ".join(names) for key, names in sorted(rows.items())},
        "sets": {str(index): text for text, index in sets.items()},
        "layout": {"cccl_has_a_folder_from": str(moved[0])},
    }
    return one_entry_a_line(sections)


def _packed(headers: list[str], members: set[str]) -> str:
    bits = sum(1 << index for index, header in enumerate(headers) if header in members)
    return base64.b64encode(bits.to_bytes(-(-len(headers) // 8), "little")).decode()


if __name__ == "__main__":
    sys.exit(main())
