"""These install packages, so they need pip's index."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
import yaml

from support import REPOSITORY, write

pytestmark = pytest.mark.installs


def new_environment(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    # With no compiler, and no wheel that pip built earlier.
    command = [sys.executable, "-m", "pip", "--python", folder, "install", "-q", "--no-cache-dir", requirement]
    subprocess.run(command, env=os.environ | {"CC": "/bin/false", "CXX": "/bin/false"}, check=True)
    return folder / "bin"


def assert_it_lints(scripts, folder, files):
    """With findings that take each table and parser: CMake, PTX, host code and libclang."""
    files["CMakeLists.txt"] = files["CMakeLists.txt"].replace("80-real", "75-real")
    files["launch.cu"] = files["launch.cu"].replace(">= 9", ">= 7") + "int size();\nvoid f() { int a[size()]; }\n"
    write(folder, files)
    for command in ([scripts / "culint"], [scripts / "python", "-m", "culint"]):
        result = subprocess.run(
            [*command, "check", "--no-cache", "--output-format=json"], cwd=folder, capture_output=True
        )
        assert result.returncode == 1, result.stderr
        rules = {finding["rule"] for finding in json.loads(result.stdout)["findings"]}
        assert rules == {"launch-mismatch", "missing-arch-guard", "vla"}


def test_a_wheel_built_from_the_sdist(checkout, tmp_path, project_files):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, checkout], check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist() if ".dist-info" not in name}
    assert tops == {"culint", "culint_rules"}
    assert_it_lints(new_environment(tmp_path / "venv", wheel), tmp_path / "project", project_files)


def test_a_git_url(published, tmp_path, project_files):
    scripts = new_environment(tmp_path / "venv", f"git+{published.as_uri()}")
    assert_it_lints(scripts, tmp_path / "project", project_files)


def test_the_steps_of_the_github_action(checkout, tmp_path):
    _, install, _, check = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
    write(tmp_path, {"project/a b/$(x).cu": "// culint: ignore\n", "project/other.cu": "// culint: ignore \n"})
    inputs = {"PYTHON": sys.executable, "ARGS": "'a b/$(x).cu' --archs 8.0;9.0", "SARIF_FILE": "out.sarif"}
    assert {*install["env"], *check["env"]} == set(inputs)
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(checkout), "GITHUB_WORKSPACE": ""}

    def run(step):
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(command, cwd=tmp_path / "project", env=os.environ | inputs | runner, capture_output=True)

    assert run(install).returncode == 0
    result = run(check)
    assert result.returncode == 1
    assert [line.split(b",")[0] for line in result.stdout.splitlines()] == [b"::warning file=a b/$(x).cu"]
    assert len(json.loads((tmp_path / "project/out.sarif").read_text())["runs"][0]["results"]) == 1
