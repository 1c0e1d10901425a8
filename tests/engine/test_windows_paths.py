import ntpath
from types import SimpleNamespace

import pytest

from culint.buildfiles import build_commands, ninja
from culint.source import paths


@pytest.mark.parametrize("parts", [["c:/p/a.cu"], ["C:\\p\\a.cu"], ["c:\\p\\build", "../a.cu"], ["D:/x", "c:/p/a.cu"]])
def test_editors_and_build_tools_get_one_spelling_of_a_drive(monkeypatch, parts):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    assert paths.absolute(*parts) == "C:\\p\\a.cu"


def test_a_folder_with_backslashes_is_a_project_to_build(monkeypatch):
    monkeypatch.setattr(build_commands, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert build_commands._source_folder("pip", ["install", "C:\\p"]) == "C:\\p"
    assert build_commands.program_of("C:\\CUDA\\bin\\nvcc.exe") == "nvcc"


def test_a_drive_letter_does_not_end_the_outputs_of_a_ninja_edge():
    assert ninja._BUILD.match("build C:\\p\\a.o: cuda C:\\p\\a.cu").groups() == ("cuda", "C:\\p\\a.cu")
