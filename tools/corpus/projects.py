"""The pinned projects of projects.toml."""

from pathlib import Path

import msgspec


class Project(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    root: str = ""
    flags: tuple[str, ...] = ()

    def root_in(self, corpus: Path) -> Path:
        return corpus / self.name / self.root


class Archive(Project, frozen=True):
    """A wheel or a source archive of the package of this name."""

    file: str
    sha256: str


class Repository(Project, frozen=True):
    url: str
    commit: str


class _Pins(msgspec.Struct, forbid_unknown_fields=True):
    archives: list[Archive]
    repositories: list[Repository]


def pinned() -> dict[str, Archive | Repository]:
    pins = msgspec.toml.decode(Path(__file__).with_name("projects.toml").read_bytes(), type=_Pins)
    projects: list[Archive | Repository] = [*pins.archives, *pins.repositories]
    return {project.name: project for project in projects}


def projects_in(corpus: Path) -> list[Project]:
    """One for each folder of a corpus. A folder that is not pinned is a project with no flags."""
    pins = pinned()
    names = (path.name for path in corpus.iterdir() if path.is_dir() and not path.name.startswith("."))
    return [pins.get(name) or Project(name=name) for name in sorted(names, key=str.lower)]
