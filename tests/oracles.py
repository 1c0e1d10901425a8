"""What the tests that compare culint with a real compiler share. CULINT_SEEDS=N runs each with N seeds."""

import os
import re
import shutil
import subprocess

import pytest

from culint.buildfiles.model import Build
from culint.parse.scan import scan
from culint.preprocess.project import Project
from culint.source.files import Files
from culint.source.options import Options

SEEDS = range(int(os.environ.get("CULINT_SEEDS", "1")))
NVCC = os.environ.get("CULINT_NVCC", "nvcc")


def words(text):
    return text.split()


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def nvcc_release():
    return re.search(r"release (\d+\.\d+)", run(".", NVCC, "--version"))[1]


def project_of(texts):
    """Texts by name, as a project in the folder /project, with nothing stated."""
    files = Files({f"/project/{name}": text.encode() for name, text in texts.items()})
    summaries = {path: scan(files[path]) for path in files.buffers}
    return Project("/project", summaries, files, lambda _: Options(), Build(), list(summaries))
