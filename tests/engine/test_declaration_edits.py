"""Declarations that come and go repeat the tasks that could see them, and no others."""

import random
import re

import pytest

from culint.engine import runner, scheduling
from culint.engine.discovery import is_source
from fixture_cases import CASES, case_name, prepared
from support import culint, lint_folder, write

# A declaration that starts in the first column, with its template header, to the end of its line or to its brace.
DECLARATION = re.compile(
    r"^(?:template.*>\n)?(?!namespace|extern \"C\" \{)[A-Za-z_].*(?:\{\n(?:[ #\n].*\n|\n)*?\}.*|[;}].*)\n", re.MULTILINE
)
FOLDERS = [case for case in CASES if case.is_dir()]
FLAGS = ("check", "--archs", "7.5;8.0", "--output-format", "json")
KERNEL = "__global__ void k(int* x) {\n#if __CUDA_ARCH__ >= 800\n  *x = 1;\n#endif\n}\n"
CALLER = """__global__ void k(int* x);

namespace app {
int unrelated(int x) {
  return x;
}
// The text just before each use of a kernel's name counts as read, in the search for a qualifier,
// so the edit must be further away than that.
void run(int* x) { k<<<1, 1>>>(x); }
}
"""


@pytest.fixture(autouse=True)
def task_for_each_file(monkeypatch):
    monkeypatch.setattr(scheduling, "_FILES_OF_A_GROUP", 1)


@pytest.mark.parametrize("case", random.Random(1).sample(FOLDERS, 30), ids=case_name)
def test_taking_a_declaration_out_and_putting_it_back(case, tmp_path):
    files, flags = prepared(case)
    write(tmp_path, files | {".git/HEAD": ""})
    check = ("check", "--output-format", "json", *flags)
    whole = culint(tmp_path, *check)
    texts = {name: data.decode("latin-1") for name, data in files.items() if is_source(name)}
    places = [(name, *found.span()) for name, text in texts.items() for found in DECLARATION.finditer(text)]
    for name, start, end in random.Random(0).sample(places, min(2, len(places))):
        write(tmp_path, {name: files[name][:start] + files[name][end:]})
        assert culint(tmp_path, *check) == lint_folder(tmp_path, *flags), (name, start)
        write(tmp_path, {name: files[name]})
        assert culint(tmp_path, *check) == whole, (name, start)


@pytest.mark.parametrize(
    ("old", "new", "is_repeated"),
    [
        ("int unrelated(", "struct Box { int x; };\nint unrelated(", False),
        ("int unrelated(int x)", "static long unrelated(int x, int y)", False),
        ("  return x;", "  x++;" * 30 + "\n  return x;", False),
        ("int unrelated(", "#ifdef EXTRA\nint extra();\n#endif\nint unrelated(", False),
        ("int unrelated(", "__global__ void k(int* x) {}\nint unrelated(", True),
        ("int unrelated(", "void again(int* x) { k<<<1, 1>>>(x); }\nint unrelated(", True),
        ("namespace app", "namespace other", True),
    ],
)
def test_launches_are_followed_again_only_if_they_may_have_changed(tmp_path, monkeypatch, old, new, is_repeated):
    write(tmp_path, {"kernel.cu": KERNEL, "caller.cu": CALLER, ".git/HEAD": ""})
    assert ("silent-empty-kernel", "caller.cu", 9) in culint(tmp_path, *FLAGS).places
    ran, run_task = [], runner.run_task
    monkeypatch.setattr(runner, "run_task", lambda *each: ran.append(each[2]) or run_task(*each))
    write(tmp_path, {"caller.cu": CALLER.replace(old, new)})
    cached = culint(tmp_path, *FLAGS)
    assert any(each.family == "launches" and each.paths[0].endswith("kernel.cu") for each in ran) == is_repeated
    assert cached == lint_folder(tmp_path, *FLAGS[1:])


def test_a_name_that_a_file_only_used_may_come_to_be_declared_there(tmp_path):
    header = "inline int twice() {\n  return 2 * size;\n}\n"
    write(tmp_path, {"sizes.h": header, "a.cu": '#include "sizes.h"\nvoid fill() { int values[size]; }\n'})
    write(tmp_path, {".git/HEAD": ""})
    assert culint(tmp_path, *FLAGS).places == []
    write(tmp_path, {"sizes.h": "inline int size;\n" + header})
    assert culint(tmp_path, *FLAGS).places == [("vla", "a.cu", 2)]
