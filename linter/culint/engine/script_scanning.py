"""Summaries of a project's Python files. They are made when a rule first follows a launch into Python."""

from collections import Counter
from collections.abc import Iterable

from culint.engine.cache import Cache, moved_keys, unmoved
from culint.engine.stamps import Stamps
from culint.parse.python_scan import Script, scan_script
from culint.source.files import Files

# Scanning a few edited files on each run costs less than writing them all.
_MOST_UNSAVED = 20
_MOST_RECENT = 100

_Kept = dict[str, tuple[tuple[int, int], Script]]


def scanned_scripts(stamps: Stamps, cache: Cache, files: Files, paths: Iterable[str]) -> dict[str, Script]:
    kept, found, changed = cache.load("scripts", _Kept, moved_keys) or {}, _Kept(), 0
    for path in paths:
        known = kept.get(path)
        if known and known[0][0] == stamps[path] and known[1].words:
            found[path] = known
            continue
        version = stamps.version(path)
        is_same = known and known[0][1] == version[1] and known[1].words  # touched, or cloned afresh
        found[path] = version, known[1] if known and is_same else scan_script(files, path)
        changed += 1
    if changed > _MOST_UNSAVED or not kept:
        cache.save("scripts", found)
    return {path: script for path, (_, script) in found.items()}


def words_changed_in(path: str, earlier: int, stamps: Stamps, cache: Cache, files: Files) -> set[str] | None:
    """The words and definitions that came or went since some content. None if more may have changed its summary."""
    recent, now = cache.load("recent-scripts", dict[int, Script], unmoved) or {}, scan_script(files, path)
    if (content := stamps.version(path)[1]) not in recent:
        cache.save("recent-scripts", dict([*recent.items(), (content, now)][-_MOST_RECENT:]))
    if (before := recent.get(earlier)) is None:
        known = (cache.load("scripts", _Kept, moved_keys) or {}).get(path)
        before = known[1] if known and known[0][1] == earlier else None
    if before is None or (before.askers, before.built_names) != (now.askers, now.built_names):
        return None
    defined = Counter(before.defined).items() ^ Counter(now.defined).items()
    return set(before.words.split()).symmetric_difference(now.words.split()).union(name for name, _ in defined)
