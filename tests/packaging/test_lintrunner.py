import json
import os
import re
import shutil
import subprocess
import sysconfig

import pytest

from support import REPOSITORY, write

PATH = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.mark.skipif(not shutil.which("lintrunner", path=PATH), reason="needs lintrunner")
def test_the_documented_recipe_reports_and_patches(tmp_path, git):
    [recipe] = re.findall(r"```toml\n(\[\[linter\]\].*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.DOTALL)
    source = "int a;  // culint: ignore[vla]\r\nint é;  // culint: ignore[vla]\r\n"
    project = tmp_path / "project"
    write(project, {".lintrunner.toml": recipe, "a b.cu": source})
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(project, *words)

    def lintrunner(*flags):
        environment = os.environ | {"PATH": PATH}
        command = ["lintrunner", "--data-path", tmp_path / "data", "--all-files", *flags]
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)

    result = lintrunner("--output", "json")
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert [(message["code"], message["name"], message["line"]) for message in messages] == [
        ("CULINT", "unused-suppression", 1),
        ("CULINT", "unused-suppression", 2),
    ]
    lintrunner("--apply-patches")
    assert (project / "a b.cu").read_bytes().decode() == "int a;\r\nint é;\r\n"
    assert lintrunner().returncode == 0
