"""The projects and commits of each recorded sample, so that its trials can be drawn again."""

import argparse
from pathlib import Path

import msgspec

from tools.corpus.download import DownloadError, download
from tools.corpus.projects import Repository

SAMPLES = msgspec.toml.decode(Path(__file__).with_name("samples.toml").read_bytes(), type=dict[str, list[str]])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("projects", type=Path, nargs="+", help="folders; with --sample, the one that holds them")
    parser.add_argument("--sample", choices=SAMPLES, help="take a recorded sample's projects, and download absent ones")


def chosen_projects(arguments: argparse.Namespace) -> list[Path]:
    """Raises ValueError."""
    folders: list[Path] = arguments.projects
    if arguments.sample:
        if len(folders) > 1:
            raise ValueError("--sample takes one folder, which holds each project as OWNER+NAME")
        folders = [_checked_out(each, folders[0]) for each in SAMPLES[arguments.sample]]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise ValueError(f"{missing[0]} is not a folder")
    return [folder.resolve() for folder in folders]


def _checked_out(pinned: str, parent: Path) -> Path:
    repository, commit = pinned.split("@")
    project = Repository(name=repository.replace("/", "+"), url=f"https://github.com/{repository}", commit=commit)
    if not (parent / project.name).exists():
        parent.mkdir(parents=True, exist_ok=True)
        try:
            download(project, parent)
        except DownloadError as error:
            raise ValueError(f"{repository}: {error}") from error
    return parent / project.name
