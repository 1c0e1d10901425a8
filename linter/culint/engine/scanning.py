"""Summaries of all of a project's sources, scanning only those that changed."""

import os
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeAlias

from msgspec import Struct, structs

from culint.engine.cache import Cache, moved_keys
from culint.engine.edits import words_changed
from culint.engine.errors import describe_failure
from culint.engine.stamps import ABSENT, Stamps, digest
from culint.engine.workers import MOST_JOBS, in_parallel, worker_count
from culint.parse.summary import Summary
from culint.source.files import Files, UnreadableError

# Called with what is being done, how much of it is done, and how much there is.
Progress: TypeAlias = Callable[[str, int, int], None]

_FILES_FOR_A_WORKER = 100
_MOST_RECENT = 100
_MOST_EDITS = 16


class Scanned(Struct, array_like=True, gc=False):
    stamp: int
    content: int  # a digest
    summary: Summary | None
    problem: str = ""  # why there is no summary
    is_own_fault: bool = False
    # False after a failure that may not recur, such as a read error on a network drive.
    is_lasting: bool = True
    # Earlier contents with the same macros and includes, each with the words in which it differs from this one.
    earlier: tuple[tuple[int, frozenset[str]], ...] = ()

    def words_changed_since(self, content: int) -> frozenset[str] | None:
        """None if more than code may have changed."""
        return dict(self.earlier).get(content)


class Scanner:
    """The cache has a large part and a small one for recent edits, so that one edit rewrites little."""

    def __init__(self, files: Files, stamps: Stamps, cache: Cache, progress: Progress | None) -> None:
        self.results: dict[str, Scanned] = {}
        self._files, self._stamps, self._cache, self._progress = files, stamps, cache, progress
        self._settled = cache.load("summaries", dict[str, Scanned], moved_keys) or {}
        self._recent = cache.load("recent-summaries", dict[str, Scanned], moved_keys) or {}
        self._changed = False

    def add(self, paths: Iterable[str], meanwhile: Callable[[], object]) -> None:
        """`meanwhile` is other work for this process, called only if workers are started."""
        stale = []
        for path in paths:
            stamp = self._stamps[path]
            known = self._settled.get(path)
            if known is None or known.stamp != stamp:
                known = self._recent.get(path)
            if known is None or known.stamp != stamp or not known.is_lasting:
                stale.append(path)
            else:
                self.results[path] = known
        if stale:
            self._changed = True
            self._scan_in_parallel(stale, meanwhile)

    def save(self) -> None:
        if not self._changed:
            return
        recent = {path: result for path, result in self.results.items() if self._settled.get(path) is not result}
        if len(recent) > _MOST_RECENT:
            self._cache.save("summaries", dict(self.results))
            recent = {}
        self._cache.save("recent-summaries", recent)

    def _scan_in_parallel(self, paths: list[str], meanwhile: Callable[[], object]) -> None:
        workers = max(1, min(worker_count(), len(paths) // _FILES_FOR_A_WORKER))
        size = len(paths) // MOST_JOBS + 1
        parent = os.getpid()

        def scan_share(first: int) -> list[Scanned]:
            if self._progress and os.getpid() == parent:
                self._progress("Reading", first, len(paths))
            return [self._scan(path) for path in paths[first : first + size]]

        shares = in_parallel(scan_share, range(0, len(paths), size), list[Scanned], workers, meanwhile)
        self.results.update(zip(paths, chain.from_iterable(shares), strict=True))

    def _scan(self, path: str) -> Scanned:
        from culint.parse.scan import scan

        stamp, known = self._stamps[path], self._recent.get(path) or self._settled.get(path)
        try:
            source = self._files.read_without_keeping(path)
            content = digest(source.data)
            if known and known.content == content and known.summary:  # touched, or cloned afresh
                return structs.replace(known, stamp=stamp)
            scanned = Scanned(stamp, content, scan(source))
        except UnreadableError as error:
            is_lasting = stamp == ABSENT or not isinstance(error.__cause__, OSError)
            return Scanned(stamp, ABSENT, None, str(error), is_lasting=is_lasting)
        except Exception as error:
            return Scanned(stamp, ABSENT, None, describe_failure(error), is_own_fault=True, is_lasting=False)
        if known and (words := words_changed(known.summary, scanned.summary)) is not None:
            earlier = [(each, changed ^ words) for each, changed in (*known.earlier, (known.content, frozenset()))]
            # The first stays, since the last run on the whole tree may lie many of a hook's or editor's runs back.
            scanned.earlier = (earlier[0], *earlier[1:][-_MOST_EDITS:])
        return scanned
