"""How the sources differ from those for which results were kept."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from culint.engine.earlier_texts import EarlierTexts
from culint.engine.edits import CONDITIONS
from culint.engine.paths import relative
from culint.engine.scanning import Scanned
from culint.engine.stamps import portable_digest
from culint.source.files import SourceFile
from culint.source.roles import is_of_the_product

if TYPE_CHECKING:
    from culint.engine.local_edits import LocalEdit
    from culint.engine.workspace import Workspace
    from culint.preprocess.project import Project


class Edited(NamedTuple):
    path: str
    number: int  # its index
    earlier: int  # its content
    words: frozenset[str]  # that came or went

    @property
    def changes_conditions(self) -> bool:
        return any(word.startswith(CONDITIONS) for word in self.words)


class Changes:
    def __init__(self, workspace: "Workspace", project: Callable[[], "Project"]) -> None:
        self.workspace, self.project = workspace, project
        self._sources = sorted(workspace.scanned.items())
        self.texts = EarlierTexts(workspace.cache, workspace.files, workspace.scanned)
        self.paths = list(workspace.summaries)  # by index
        self._local_edits: dict[Edited, LocalEdit | None] = {}
        self._in_scripts: dict[tuple[str, int], set[str] | None] = {}

    @cached_property
    def context(self) -> int:
        """Changes with what bears on every result, other than directives."""
        workspace = self.workspace
        paths = ("\0".join(path for path, _ in self._sources), "\0".join(workspace.python_files))
        return portable_digest(workspace.root, *paths, workspace.settings.identity(), workspace.build_digest)

    @cached_property
    def contents(self) -> list[int]:
        return [scanned.content for _, scanned in self._sources]

    def since(self, contents: Sequence[int]) -> list[Edited] | None:
        """None if more than code may have changed."""
        edited = []
        for (path, scanned), content in zip(self._sources, contents, strict=True):
            if scanned.content != content:
                words = scanned.words_changed_since(content)
                if words is None or self._has_twin(path, scanned, content):
                    return None
                edited.append(Edited(path, self.paths.index(path), content, words))
        return edited

    def _has_twin(self, path: str, scanned: Scanned, earlier: int) -> bool:
        """Whether two files of one name are copies of each other can decide what an `#include` means."""
        name = os.sep + os.path.basename(path)
        return any(
            other.content in (scanned.content, earlier) and other_path.endswith(name) and other_path != path
            for other_path, other in self._sources
        )

    def including(self, path: str) -> set[str]:
        project = self.project()
        return {unit.path for unit in project.units_in(project.includes.ancestors(project.unit(path)))}

    def is_summarised(self, path: str) -> bool:
        return path.endswith(".py") and is_of_the_product(relative(path, self.workspace.root))

    def in_script(self, path: str, earlier: int) -> set[str] | None:
        from culint.engine.script_scanning import words_changed_in

        if (path, earlier) not in self._in_scripts:
            workspace = self.workspace
            found = words_changed_in(path, earlier, workspace.run.stamps, workspace.cache, workspace.files)
            self._in_scripts[path, earlier] = found
        return self._in_scripts[path, earlier]

    def local_edit(self, edited: Edited) -> "LocalEdit | None":
        from culint.engine.declaration_edits import declaration_edit
        from culint.engine.local_edits import local_edit

        if edited not in self._local_edits:
            data, unit = self.texts.get(edited.earlier), self.project().unit(edited.path)
            text = data and SourceFile(edited.path, data).text
            edit = (local_edit(unit, text, has_same_macros=True) or declaration_edit(unit, text)) if text else None
            self._local_edits[edited] = edit
        return self._local_edits[edited]
