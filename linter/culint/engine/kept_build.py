"""The build of a project, read again only when a file that it rests on has changed."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from culint.buildfiles.kinds import is_script, may_start_a_build
from culint.buildfiles.model import Build
from culint.buildfiles.read import read_build
from culint.engine.cache import Cache
from culint.engine.settings_files import ProjectSettings
from culint.engine.stamps import Stamps, digest_of, portable_digest
from culint.source.files import Files, UnreadableError
from culint.source.spans import Span

_NO_DIGEST = 0
_FEW_TOUCHED = 20


class KeptBuild(Struct):
    key: int
    inputs: dict[str, tuple[int, int]]
    build: Build
    # Of what it means. A task that reads a build file, or names a place in one, depends on that file by itself.
    digest: int


class BuildKeeper:
    def __init__(self, root: str, files: Files, stamps: Stamps, cache: Cache, slot: str) -> None:
        self._root, self._files, self._stamps, self._cache, self._slot = root, files, stamps, cache, slot

    def build_of(self, sources: Sequence[str], build_files: Sequence[str], settings: ProjectSettings) -> KeptBuild:
        paths = sorted((*sources, *build_files))
        key = digest_of(paths, settings.identity())
        kept = self._cache.load(self._slot, KeptBuild)
        if kept is not None and kept.key == key:
            touched = {path: version for path, version in kept.inputs.items() if self._stamps[path] != version[0]}
            if all(self._leaves_as_it_was(kept.build, *each) for each in touched.items()):
                return self._restamped(kept, touched)
        self._stamps.of(build_files)
        build = read_build(self._root, paths, self._files, settings.options_for)
        # A digest lets the build outlast a fresh clone. For the idle modules, which are most, so does a second look.
        inputs = {path: (self._stamps[path], _NO_DIGEST) for path in build.idle_modules}
        inputs |= {path: self._stamps.version(path) for path in (*build.inputs, *build.screened)}
        build = structs.replace(build, screened=(), idle_modules=())
        meaning = _without_offsets(structs.replace(build, inputs=(), notices=()))
        kept = KeptBuild(key, inputs, build, portable_digest(self._root, meaning))
        self._cache.save(self._slot, kept)
        return kept

    def _leaves_as_it_was(self, build: Build, path: str, version: tuple[int, int]) -> bool:
        if version[1] != _NO_DIGEST and self._stamps.is_still(path, version):
            return True
        return is_script(path) and path not in build.inputs and self._is_idle(path)

    def _restamped(self, kept: KeptBuild, touched: Mapping[str, tuple[int, int]]) -> KeptBuild:
        """Or every run after a checkout would read all of its Python again. A few are quicker to read than to save."""
        if len(touched) > _FEW_TOUCHED:
            stamps = {path: (self._stamps[path], content) for path, (_, content) in touched.items()}
            kept = structs.replace(kept, inputs=kept.inputs | stamps)
            self._cache.save(self._slot, kept)
        return kept

    def _is_idle(self, path: str) -> bool:
        try:
            return not may_start_a_build(path, self._files.read_without_keeping(path).data)
        except UnreadableError:
            return True


def _without_offsets(part: object) -> object:
    if type(part) is Span:
        return part.path
    if isinstance(part, Struct):
        part = structs.astuple(part)
    if isinstance(part, dict):
        return {key: _without_offsets(value) for key, value in part.items()}
    return list(map(_without_offsets, part)) if isinstance(part, tuple) else part
