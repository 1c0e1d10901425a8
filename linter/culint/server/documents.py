"""The files that are open in the editor."""

from collections.abc import Iterable
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import to_fs_path

from culint.buildfiles.kinds import Kind, is_script, kind_of, may_bear_on_cuda
from culint.buildfiles.read import is_build_file
from culint.engine.discovery import is_source
from culint.server.positions import Buffer, Columns, encoded
from culint.source.paths import absolute

_CXX_LANGUAGES = frozenset(("c", "cpp", "cuda", "cuda-cpp"))


class Document(NamedTuple):
    """One version of an open file. It never changes, so the analysis can read it while edits arrive."""

    uri: str
    version: int
    source: Buffer

    @property
    def path(self) -> str:
        return self.source.path

    def edited(
        self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent], columns: Columns
    ) -> "Document":
        source = self.source
        for change in changes:
            data = encoded(change.text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = sorted(columns.offset(source, at) for at in (change.range.start, change.range.end))
                data = source.data[:start] + data + source.data[end:]
            source = Buffer(source.path, data)
        return Document(self.uri, version, source)


def path_of(uri: str) -> str | None:
    """None for what is no file, such as an untitled buffer or an old revision."""
    path = to_fs_path(uri)
    return absolute(path) if path and "\0" not in path else None


def is_settings(path: str) -> bool:
    """Any TOML file can be, through `extend`."""
    return path.endswith(".toml") and kind_of(path) != Kind.BUILD_TOML


def opened(item: types.TextDocumentItem) -> Document | None:
    """None for a file that cannot bear on any finding."""
    path = path_of(item.uri)
    if path and is_script(path) and not is_settings(path) and not may_bear_on_cuda(path, encoded(item.text)):
        return None
    if path and (is_source(path) or is_build_file(path) or is_settings(path) or item.language_id in _CXX_LANGUAGES):
        return Document(item.uri, item.version, Buffer(path, encoded(item.text)))
    return None
