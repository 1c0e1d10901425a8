"""Check the parent of each commit in fixes.json, and count the bugs that culint reports where they were fixed."""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tools.corpus.count import CheckError, check

_LAUNCHES = "launch-mismatch,no-kernel-image,silent-empty-kernel,unchecked-launch"
RULES_OF_KIND = {
    "build-archs": "unknown-arch,unsupported-arch,dropped-arch,ignored-arch-list",
    "host-device-mismatch": f"{_LAUNCHES},arch-dependent-abi,arch-in-host-code",
    "malformed-guard": "invalid-arch-value,invalid-version-value,misspelled-macro,undefined-version-macro",
    "missing-arch-guard": "missing-arch-guard",
    "missing-toolkit-guard": "missing-ptx-isa-guard,missing-toolkit-guard,missing-include",
    "resource-limit": "shared-memory-limit,launch-bounds-limit",
    "shim-collision": "shim-collision",
    "stale-workaround": "stale-workaround",
    "vla": "vla",
}


class Site(msgspec.Struct):
    file: str
    lines: tuple[int, int]


class Bug(msgspec.Struct):
    id: str
    repo: str
    parent: str
    kind: str
    export: list[str]  # the files and folders that are checked
    sites: list[Site]
    archs: str = ""
    min_cuda: str = ""


def bugs() -> list[Bug]:
    return msgspec.json.decode(Path(__file__).with_name("fixes.json").read_bytes(), type=list[Bug])


def is_reported(bug: Bug, clone: Path) -> bool:
    """Raises CheckError."""
    flags = ["--select", RULES_OF_KIND[bug.kind]]
    flags += ["--archs", bug.archs] * bool(bug.archs) + ["--min-cuda", bug.min_cuda] * bool(bug.min_cuda)
    with tempfile.TemporaryDirectory() as folder:
        _export(bug, clone, Path(folder))
        report, _ = check(Path(folder), flags)
    places = [place for finding in report["findings"] for place in (finding, *finding["related"])]
    return any(
        place["path"] == site.file and site.lines[0] <= place["line"] <= site.lines[1]
        for place in places
        for site in bug.sites
    )


def _export(bug: Bug, clone: Path, folder: Path) -> None:
    command = ["git", "-C", str(clone), "archive", "--format=tar", bug.parent, "--", *bug.export]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise CheckError(done.stderr.decode(errors="replace").strip())
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, [each for each in archive if each.isfile()], filter="data")


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.history", description=__doc__)
    parser.add_argument("clones", type=Path, help="holds a git clone of each repository, named OWNER+NAME")
    parser.add_argument("ids", nargs="*", default=[], metavar="bug", help="by default, all")
    arguments = parser.parse_args(words)
    known = {bug.id: bug for bug in bugs()}
    if unknown := [each for each in arguments.ids if each not in known]:
        parser.error(f"there is no bug {unknown[0]}")
    chosen, found, status = [known[each] for each in arguments.ids or known], 0, 0
    for bug in chosen:
        try:
            is_found = is_reported(bug, arguments.clones / bug.repo.replace("/", "+"))
        except CheckError as error:
            print(f"{bug.id}: {error}", file=sys.stderr)
            status = 1
        else:
            print(f"{bug.id}: {'found' if is_found else 'missed'}", flush=True)
            found += is_found
    print(f"{found} of {len(chosen)} found")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
