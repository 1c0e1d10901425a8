"""Findings that a project has accepted, recorded so that moving lines does not disturb them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, NamedTuple

import msgspec

from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.report import Diagnostic
from culint.engine.stamps import digest
from culint.engine.writing import write_atomically
from culint.source.files import Files, UnreadableError
from culint.source.paths import absolute

FORMAT_VERSION = 1


class Key(NamedTuple):
    path: str
    rule: str
    code: str  # a digest of the lines at the primary location, without their white space


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    path: str
    rule: str
    code: str
    # What failed when the finding was accepted. Failing for more makes it new.
    archs: list[str] = []
    count: Annotated[int, msgspec.Meta(ge=1)] = 1


class _Versioned(msgspec.Struct):
    version: int


class _Document(_Versioned):
    findings: list[_Entry]


def key_of(diagnostic: Diagnostic, files: Files, folder: str) -> Key:
    span = diagnostic.finding.primary.span
    source = files[span.path]
    lines = range(source.line_of(span.start), source.line_of(max(span.start, span.end - 1)) + 1)
    code = "".join("".join(map(source.line, lines)).split())
    return Key(relative(span.path, folder), diagnostic.rule, f"{digest(code.encode()) % 2**64:016x}")


class Baseline:
    """Paths in the file are relative to its folder."""

    def __init__(self, path: str, *, must_exist: bool = True) -> None:
        self.path, self._folder = path, os.path.dirname(path)
        self._entries = _read(path) if must_exist or os.path.exists(path) else []

    def __len__(self) -> int:
        return sum(entry.count for entry in self._entries)

    def split(self, diagnostics: Iterable[Diagnostic], files: Files) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """The findings that are new, and those that are accepted."""
        by_key: dict[Key, list[_Entry]] = {}
        for entry in sorted(self._entries, key=lambda entry: len(entry.archs)):
            by_key.setdefault(Key(entry.path, entry.rule, entry.code), []).append(msgspec.structs.replace(entry))
        new, accepted = [], []
        for diagnostic in diagnostics:
            entries = by_key.get(key_of(diagnostic, files, self._folder), ())
            for entry in entries:
                if entry.count and set(diagnostic.finding.archs) <= set(entry.archs):
                    entry.count -= 1
                    accepted.append(diagnostic)
                    break
            else:
                known = {arch for entry in entries for arch in entry.archs}
                further = tuple(arch for arch in diagnostic.finding.archs if known and arch not in known)
                new.append(msgspec.structs.replace(diagnostic, new_archs=further))
        return new, accepted

    def rewrite(self, accepted: Iterable[Diagnostic], is_settled: Callable[[str, str], bool], files: Files) -> None:
        """An entry stays as it is, unless its file is gone or its rule `is_settled` for that file."""
        counts = Counter((key_of(found, files, self._folder), found.finding.archs) for found in accepted)
        listed = {(Key(entry.path, entry.rule, entry.code), tuple(entry.archs)) for entry in self._entries}
        unlisted = sorted(counts.keys() - listed)
        for entry in self._entries:
            path, key = absolute(self._folder, entry.path), Key(entry.path, entry.rule, entry.code)
            missing = entry.count - counts[key, tuple(entry.archs)]
            if missing > 0 and os.path.exists(path) and not is_settled(entry.rule, path):
                counts[key, tuple(entry.archs)] = entry.count
                # With less known, its finding may name fewer targets. That is no second finding.
                for narrower in (each for each in unlisted if each[0] == key and set(each[1]) <= set(entry.archs)):
                    taken = min(missing, counts[narrower])
                    counts[narrower], missing = counts[narrower] - taken, missing - taken
        self._entries = [_Entry(*key, list(archs), count) for (key, archs), count in sorted((+counts).items())]
        # A line for each entry keeps diffs and merges small.
        lines = b",\n".join(
            b"    " + msgspec.json.format(msgspec.json.encode(entry), indent=0) for entry in self._entries
        )
        try:
            write_atomically(self.path, b'{\n  "version": %d,\n  "findings": [\n%s\n  ]\n}\n' % (FORMAT_VERSION, lines))
        except OSError as error:
            raise UsageError(f"cannot write the baseline {relative(self.path)}: {error.strerror}") from error


def _read(path: str) -> list[_Entry]:
    if not os.path.exists(path):
        raise UsageError(f"the baseline {relative(path)} does not exist; create it with --write-baseline")
    try:
        text = Files()[path].data.decode("utf-8-sig", "replace")
        if not text.strip():
            return []
        version = msgspec.json.decode(text, type=_Versioned).version
        if version != FORMAT_VERSION:
            raise UsageError(f"the baseline {relative(path)} has format {version}; this culint reads {FORMAT_VERSION}")
        return msgspec.json.decode(text, type=_Document).findings
    except (UnreadableError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{relative(path)} is not a culint baseline: {error}") from error
