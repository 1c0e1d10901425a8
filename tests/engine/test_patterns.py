import shutil
import subprocess

import pytest

from culint.engine.check import Request, open_workspaces
from support import write

NAMES = ["a.cu", "b.cu", "ab.cu", "a b.cu", "#c.cu", "!d.cu", "x[1].cu", "Build.cu"]
FOLDERS = ["", "build/", "src/", "src/build/", "src/deep/er/", "doc/a/"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    "text",
    [
        "build",
        "/build/\n/a.cu",
        "*.cu\n!a.cu",
        "build/\n!build/a.cu",
        "src/*\n!src/deep",
        "src/**\n!src/a.cu",
        "*\n!*/\n!b.cu",
        "src/**/b.cu\n**/a/ab.cu",
        "[Bb]uild*\n[!a].cu",
        "\\#c.cu\n\\!d.cu\nx\\[1\\].cu\n#a.cu",
        "a\\ b.cu\nb.cu   \n?b.cu",
        "src\n!src",
        "src/**/",
        "**/deep/**\n**/build",
        "/*\n!/src\n/src/*/",
        "**",
        "*.cu\n!src/",
        "trailing\\\n[z-a].cu\nb.cu",
    ],
)
def test_the_same_files_are_ignored_as_by_git(tmp_path, text):
    write(tmp_path, {folder + name: "" for folder in FOLDERS for name in NAMES} | {".gitignore": text})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    command = ["git", "ls-files", "-zo", "--exclude-per-directory=.gitignore", "*.cu"]
    listed = subprocess.check_output(command, cwd=tmp_path, text=True).split("\0")[:-1]
    [workspace] = open_workspaces(Request([str(tmp_path)]))
    assert workspace.wanted == sorted(str(tmp_path / name) for name in listed)
