import ntpath
from types import SimpleNamespace

import pytest

from culint.source import paths


@pytest.mark.parametrize("parts", [["c:/p/a.cu"], ["C:\\p\\a.cu"], ["c:\\p\\build", "../a.cu"], ["D:/x", "c:/p/a.cu"]])
def test_editors_and_build_tools_get_one_spelling_of_a_drive(monkeypatch, parts):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    assert paths.absolute(*parts) == "C:\\p\\a.cu"
