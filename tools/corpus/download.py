"""Fetching and unpacking a pinned project. Nothing of it is built, installed or run."""

import hashlib
import os
import re
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, PyPISimple

from tools.corpus.projects import Archive, Repository

_BINARY = re.compile(r"\.so(?:\.\d+)*$")
_PATIENCE = 900


class DownloadError(Exception):
    pass


def download(project: Archive | Repository, corpus: Path) -> None:
    """Its folder appears only once it is complete. Raises DownloadError."""
    with tempfile.TemporaryDirectory(prefix=".", dir=corpus) as scratch:
        tree = Path(scratch, "tree")
        try:
            if isinstance(project, Archive):
                unpack(project, _fetch(project, Path(scratch)), tree)
            else:
                _check_out(project, tree)
        except (OSError, NoSuchProjectError, subprocess.TimeoutExpired, tarfile.TarError) as error:
            raise DownloadError(str(error)) from error
        tree.rename(corpus / project.name)


def unpack(project: Archive, archive: Path, tree: Path) -> None:
    with archive.open("rb") as file:
        if (found := hashlib.file_digest(file, "sha256").hexdigest()) != project.sha256:
            raise DownloadError(f"{project.file} has the SHA-256 {found}, not {project.sha256}")
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            wheel.extractall(tree, [name for name in wheel.namelist() if not _BINARY.search(name)])
    else:
        with tarfile.open(archive) as sources:
            sources.extractall(tree, filter="data")


def _fetch(project: Archive, folder: Path) -> Path:
    with PyPISimple(os.environ.get("PIP_INDEX_URL", PYPI_SIMPLE_ENDPOINT)) as index:
        for package in index.get_project_page(project.name, timeout=_PATIENCE).packages:
            if package.filename == project.file:
                index.download_package(package, folder / project.file, verify=False, timeout=_PATIENCE)
                return folder / project.file
    raise DownloadError(f"the index does not list {project.file}")


def _check_out(project: Repository, tree: Path) -> None:
    """Git checks what it fetches against the commit's hash. Submodules are left out."""
    tree.mkdir()
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    for step in (["init"], ["fetch", "--depth=1", project.url, project.commit], ["checkout", project.commit]):
        done = subprocess.run(
            ["git", *step], cwd=tree, env=environment, capture_output=True, text=True, timeout=_PATIENCE
        )
        if done.returncode:
            raise DownloadError(f"git {step[0]}: {done.stderr.strip()}")
