import os
import subprocess

import pytest

from support import write


@pytest.fixture
def repository(tmp_path):
    """Commits some files in a new repository. Calling what it returns runs git there."""

    def git(*words):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        command = ["git", *identity, *words]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True).stdout

    def commit(files):
        write(tmp_path, files)
        git("init", "-q", "-b", "main")
        git("add", "-A")
        git("commit", "-qm", "Start")
        return git

    return commit
