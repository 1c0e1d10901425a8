"""What was written for, or by, the first release (commit 1bef95d) must keep working whole.

That release wrote baseline.json for some of the fixtures. places.json holds a checksum of each of those, and the path
and line of every location of its findings, any of which may carry a user's suppression. Neither is ever regenerated.
"""

import json
import shutil
import zlib
from pathlib import Path

import pytest

from fixture_cases import prepared
from support import REPOSITORY, lint, lint_folder, write

HERE = Path(__file__).parent
PLACES = json.loads((HERE / "places.json").read_text())


def as_released(name):
    """A fixture's files and flags, unless it has been changed since."""
    case = REPOSITORY / "fixtures" / name
    if case.exists() and zlib.crc32(repr(found := prepared(case)).encode()) == PLACES[name]["checksum"]:
        return found
    return None


UNCHANGED = [name for name in PLACES if as_released(name)]


def test_most_of_the_fixtures_are_still_there():
    assert len(UNCHANGED) > len(PLACES) * 0.7


@pytest.mark.parametrize("name", UNCHANGED)
def test_its_baseline_and_suppressions_hide_what_they_hid(tmp_path, name):
    files, flags = as_released(name)
    write(tmp_path / name, files | {".git/HEAD": ""})
    shutil.copy(HERE / "baseline.json", tmp_path)
    assert lint_folder(tmp_path / name, *flags, "--baseline", tmp_path / "baseline.json").places == []
    found = [
        each for finding in lint_folder(tmp_path / name, *flags).findings for each in (finding, *finding["related"])
    ]
    lines = {(each["path"], line) for each in found for line in range(each["line"], each["end_line"] + 1)}
    assert [(path, first) for path, first in PLACES[name]["places"] if (path, first) not in lines] == []


SETTINGS = """\
extend = "base.toml"
archs = ["7.5", "8.0", "9.0a", "12.0+PTX"]
min-cuda = "12.8"
max-cuda = "13.0"
defines = ["FAST", "LEVEL=2"]
undefines = ["SLOW"]
include-dirs = ["sdk"]
select = ["missing-arch-guard", "launch-mismatch", "unused-suppression", "vla"]
extend-select = ["invalid-arch-value"]
ignore = ["vla"]
check-macros = ["INSIST"]
trap-macros = ["GIVE_UP"]
capability-helpers = { get_sm = "major * 10 + minor" }
check-generated = false
exclude = ["old/"]
vendored = ["sdk"]
extend-vendored = ["imported"]

[[overrides]]
paths = ["hopper/**"]
archs = ["9.0a"]
"""
BASE = """\
output-format = "concise"
force-exclude = false
no-cache = true
fix = false
unsafe_fixes = false
statistics = false
exit-zero = true
"""
COPY = '__global__ void %s() { asm volatile("cp.async.commit_group;"); }'
PROJECT = {
    "culint.toml": SETTINGS,
    "base.toml": BASE,
    "sdk/level.h": "#define DEEP (LEVEL > 1)\n",
    **{f"{folder}/a.cu": COPY % folder for folder in ("old", "imported", "hopper")},
    "macros.cu": f"#include <level.h>\n#if defined(FAST) && !defined(SLOW) && DEEP\n{COPY % 'fast'}\n#endif\n",
    "launch.cu": (
        "__global__ void k(int* x) {\n#if __CUDA_ARCH__ >= 900\n  *x = 1;\n#else\n  GIVE_UP();\n#endif\n}\n"
        "void run(int* x) {\n  INSIST(get_sm() >= 80);\n  k<<<1, 1>>>(x);\n}\n"
    ),
    "comments.cu": (
        f"{COPY % 'a'}  // culint: ignore[missing-arch-guard, vla] a reason\n"
        f"/* culint: ignore[missing-arch-guard] */\n{COPY % 'b'}\n"
        f"// culint: ignore-start[missing-arch-guard]\n{COPY % 'c'}\n// culint: ignore-end[missing-arch-guard]\n"
        "// culint: ignore-file[invalid-arch-value]\n#if __CUDA_ARCH__ >= 80\n#endif\nvoid f(int n) { int a[n]; }\n"
    ),
}


def test_every_setting_and_form_of_comment():
    result = lint(PROJECT)
    assert (result.status, result.places) == (
        0,
        [("launch-mismatch", "launch.cu", 10), ("missing-arch-guard", "macros.cu", 3)],
    )
    assert "4 suppressed" in result.err
