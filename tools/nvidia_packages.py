"""NVIDIA's per-release Python packages, downloaded and unpacked into a cache. Nothing is built or installed.

CULINT_TOOLS_CACHE moves the cache, and PIP_INDEX_URL names another package index.
"""

import os
import platform
import stat
import tempfile
import zipfile
from pathlib import Path

from packaging.version import Version as PackageVersion
from pypi_simple import PYPI_SIMPLE_ENDPOINT, DistributionPackage, PyPISimple

from culint.cuda.toolkits import TOOLKITS, Version

PACKAGED_TOOLKITS = tuple(toolkit for toolkit in TOOLKITS if toolkit >= (11, 7))

# From CUDA 13.3 CCCL's package is numbered 13 followed by CCCL's own version.
_CCCL_SERIES = {Version(13, 3): (13, 3, 3), Version(13, 4): (13, 3, 4), Version(13, 5): (13, 3, 5)}


class NotPackagedError(LookupError):
    """NVIDIA publishes no such package for this release and machine."""


def unpack(component: str, toolkit: Version) -> Path:
    """The folder that holds `bin` and `include` of a release's `nvcc`, `runtime` or `cccl`, fetched on first use.

    `nvcc` has ptxas and `include/crt` in every release, but the compiler driver only from CUDA 13.
    """
    folder = cache_folder(component, toolkit)
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        tree = Path(scratch, "tree")
        for project in _projects(component, toolkit):
            _extract(_download(project, toolkit, Path(scratch)), tree)
        root = next(path for path in (tree / "nvidia").iterdir() if path.is_dir())
        try:
            root.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process finished the same download first.
                raise
    return folder


def cache_folder(component: str, toolkit: Version) -> Path:
    """Where `unpack` puts a component. It exists only once it is complete."""
    cache = os.environ.get("CULINT_TOOLS_CACHE") or Path.home() / ".cache" / "culint-tools"
    return Path(cache, str(toolkit), component)


def _projects(component: str, toolkit: Version) -> list[str]:
    if toolkit.major < 13:
        return [f"nvidia-cuda-{component}-cu{toolkit.major}"]
    return [f"nvidia-cuda-{component}", *(["nvidia-cuda-crt"] if component == "nvcc" else [])]


def _download(project: str, toolkit: Version, folder: Path) -> Path:
    """The last update of a release."""
    series = _CCCL_SERIES.get(toolkit, toolkit) if project == "nvidia-cuda-cccl" else toolkit
    with PyPISimple(os.environ.get("PIP_INDEX_URL", PYPI_SIMPLE_ENDPOINT)) as index:
        wheels = [package for package in index.get_project_page(project).packages if _fits(package, series)]
        if not wheels:
            raise NotPackagedError(f"{project} has no Linux {platform.machine()} wheel for CUDA {toolkit}")
        wheel = max(wheels, key=lambda package: PackageVersion(package.version or "0"))
        path = folder / f"{project}.whl"
        index.download_package(wheel, path)
    return path


def _fits(package: DistributionPackage, series: tuple[int, ...]) -> bool:
    if package.package_type != "wheel" or package.is_yanked or not package.version:
        return False
    version = PackageVersion(package.version)
    for_this_machine = "linux" in package.filename and platform.machine() in package.filename
    return for_this_machine and not version.is_prerelease and version.release[: len(series)] == series


def _extract(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, folder))
            if "bin" in Path(member.filename).parts:  # zipfile drops permissions.
                path.chmod(path.stat().st_mode | stat.S_IXUSR)
