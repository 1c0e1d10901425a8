"""The sources as they were when results were kept, to tell what an edit has changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from culint.engine.cache import Cache, unmoved
from culint.engine.scanning import Scanned
from culint.engine.stamps import digest
from culint.source.files import Files, UnreadableError

_MOST_BYTES = 60_000_000
_PARTS = 64  # so that an edit reads and writes little


class EarlierTexts:
    """Each goes by the digest of its content."""

    def __init__(self, cache: Cache, files: Files, scanned: Mapping[str, Scanned]) -> None:
        self._cache, self._files, self._scanned = cache, files, scanned

    def get(self, content: int) -> bytes | None:
        return self._part(content % _PARTS).get(content)

    def _part(self, number: int) -> dict[int, bytes]:
        return self._cache.load(f"texts-{number}", dict[int, bytes], unmoved) or {}

    def keep(self, paths: Iterable[str]) -> None:
        """The smallest first, up to a limit. An edit of a file whose text was not kept counts as one of all of it."""
        scanned, sizes = self._scanned, self._cache.load("texts", dict[int, int], unmoved) or {}
        new = [
            (summary.size, path)
            for path in paths
            if scanned[path].content not in sizes and (summary := scanned[path].summary)
        ]
        if not new:
            return
        wanted = {content for each in scanned.values() for content in (each.content, *dict(each.earlier))}
        parts: dict[int, dict[int, bytes]] = defaultdict(dict, {each % _PARTS: {} for each in sizes.keys() - wanted})
        sizes = {content: size for content, size in sizes.items() if content in wanted}
        room = _MOST_BYTES - sum(sizes.values())
        for size, path in sorted(new):
            room -= size
            with suppress(UnreadableError):
                data = self._files.read_without_keeping(path).data if room >= 0 else b""
                if (content := digest(data)) == scanned[path].content:
                    parts[content % _PARTS][content], sizes[content] = data, size
        for number, added in parts.items():
            earlier = {content: data for content, data in self._part(number).items() if content in sizes}
            self._cache.save(f"texts-{number}", earlier | added)
        self._cache.save("texts", sizes)
