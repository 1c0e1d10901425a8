import shutil
import subprocess

import pytest

from support import REPOSITORY

PUBLISHED = ("linter", "rules", "pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml", "action.yml")


@pytest.fixture(scope="session")
def git():
    if not shutil.which("git"):
        pytest.skip("needs git")

    def run(folder, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    return run


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A copy of the working tree, so that what is tested need not be committed."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in PUBLISHED:
        if (REPOSITORY / name).is_dir():
            shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(REPOSITORY / name, folder)
    return folder


@pytest.fixture(scope="session")
def published(checkout, git):
    """The same, as a git repository with the tag `test`."""
    for words in (["init"], ["add", "."], ["commit", "-m", "Publish"], ["tag", "test"]):
        git(checkout, *words)
    return checkout


@pytest.fixture
def project_files():
    """A project with no findings, whose three sides are in three files."""
    return {
        "CMakeLists.txt": (
            "project(demo LANGUAGES CXX CUDA)\nfind_package(CUDAToolkit 12.4 REQUIRED)\n"
            "set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)\nadd_library(demo launch.cu)\n"
        ),
        "kernel.cuh": (
            "__global__ void scale(int* x) {\n#if __CUDA_ARCH__ >= 900\n  *x *= 2;\n#endif\n}\n"
            '__global__ void copy() { asm volatile("cp.async.commit_group;"); }\n'
        ),
        "launch.cu": (
            '#include "kernel.cuh"\nvoid run(int* x) {\n  cudaDeviceProp p;\n  cudaGetDeviceProperties(&p, 0);\n'
            "  if (p.major >= 9) scale<<<1, 1>>>(x);\n}\n"
        ),
    }
