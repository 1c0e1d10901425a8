import os
import re
import subprocess
import sys

import pytest
import yaml

from culint.engine.discovery import SOURCE_SUFFIXES
from support import REPOSITORY, write


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("pre-commit")


@pytest.fixture
def hook(published, home, tmp_path, git, project_files):
    """Stages some changes in a clean repository and runs a hook with the real pre-commit."""
    repositories = [{"repo": str(published), "rev": "test", "hooks": [{"id": "culint"}, {"id": "culint-all"}]}]
    old_finding = {"old.cu": "// culint: ignore\n"}
    write(tmp_path, project_files | old_finding | {".pre-commit-config.yaml": yaml.dump({"repos": repositories})})
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(tmp_path, *words)

    def run(name, changes):
        write(tmp_path, changes)
        git(tmp_path, "add", ".")
        command = [sys.executable, "-m", "pre_commit", "run", name]
        environment = os.environ | {"PRE_COMMIT_HOME": str(home)}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.installs
@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("kernel.cuh", ">= 900", ">= 1000", "launch-mismatch"),
        ("launch.cu", ">= 9", ">= 8", "launch-mismatch"),
        ("CMakeLists.txt", "80-real", "75-real", "missing-arch-guard"),
    ],
)
def test_a_commit_of_one_side_reports_what_it_causes(hook, project_files, name, old, new, rule):
    result = hook("culint", {name: project_files[name].replace(old, new)})
    assert result.returncode == 1
    assert f"[{rule}]" in result.stdout
    assert "old.cu" not in result.stdout


@pytest.mark.installs
def test_a_harmless_commit_passes_but_the_whole_project_does_not(hook, project_files):
    changes = {"launch.cu": project_files["launch.cu"] + "\n", "vendor/a.cu": "#if", "pyproject.toml": "[project]"}
    result = hook("culint", changes)
    assert (result.returncode, "Passed" in result.stdout) == (0, True), result.stdout
    assert "old.cu" in hook("culint-all", changes).stdout


def test_the_hooks_wake_for_every_kind_of_input():
    names = [f"a{suffix}" for suffix in SOURCE_SUFFIXES]
    names += ["x/CMakeLists.txt", "a.cmake", "setup.py", "k/build.toml", "culint.toml", "include/cuda/barrier"]
    names += ["a.py", "ci/a.sh", "Makefile", "k/common.mk", "docker/Dockerfile.cuda", "build.rs", "CMakePresets.json"]
    names += [".github/workflows/a.yml", ".gitlab-ci.yml", "recipe/meta.yaml"]
    for entry in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text()):
        assert [name for name in (*names, "README.md", "a.yml") if re.search(entry["files"], name)] == names
