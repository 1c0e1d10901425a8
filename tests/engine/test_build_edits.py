"""An edit of a build file that leaves its meaning repeats little, and every edit gives what no cache gives."""

from unittest import mock

import pytest

from culint.checks.launches.survey import Survey
from support import culint, write

CMAKE = """project(p CUDA)
find_package(CUDAToolkit 12.0)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.0)
  set(CMAKE_CUDA_ARCHITECTURES 70 80 90)
endif()
add_library(p k.cu)
add_subdirectory(other)
"""
FILES = {
    "CMakeLists.txt": CMAKE,
    "other/CMakeLists.txt": "add_library(q q.cu)\nset_target_properties(q PROPERTIES CUDA_ARCHITECTURES native)\n",
    "other/q.cu": "__global__ void q(int* x) { *x = 1; }\n",
    "Dockerfile": "FROM nvidia/cuda:12.4.1-devel-ubuntu22.04\nRUN cmake -S . -B build\n",
    "k.cu": """__global__ void k(int* x) {
#if __CUDA_ARCH__ >= 900
  *x = 1;
#endif
}
void go(int* x, cudaDeviceProp p) { if (p.major >= 8) k<<<1, 1>>>(x); }
""",
}
EDITS = [
    ("CMakeLists.txt", "project(", "# A comment.\n\nproject("),
    ("other/CMakeLists.txt", "add_library", "\n\nadd_library"),
    ("Dockerfile", "FROM", "# A comment.\nFROM"),
    ("CMakeLists.txt", "80 90)", "80 90)  # culint: ignore[unsupported-arch]"),
    ("CMakeLists.txt", "add_library", "# Only for CUDA older than 11.0.\nadd_library"),
    ("CMakeLists.txt", "70 80 90", "80 70 90"),
    ("CMakeLists.txt", "80 70 90", "90"),
]


@pytest.mark.parametrize(
    "words", [("check",), ("check", "CMakeLists.txt"), ("explain", "k"), ("explain", "q")], ids=str
)
def test_each_edit_gives_what_no_cache_gives(tmp_path, words):
    write(tmp_path, FILES)
    (tmp_path / ".git").mkdir()
    culint(tmp_path, "check")
    for name, old, new in (("k.cu", "", ""), *EDITS):
        write(tmp_path, {name: (tmp_path / name).read_text().replace(old, new, 1)})
        cached, fresh = culint(tmp_path, *words), culint(tmp_path, *words, "--no-cache")
        assert (cached.out, cached.err) == (fresh.out, fresh.err), new


def test_a_comment_in_a_build_file_has_no_launch_followed_again(tmp_path):
    write(tmp_path, {**FILES, "k.cu": FILES["k.cu"].replace(">= 8)", ">= 9)")})
    alone = CMAKE.replace("add_subdirectory(other)\n", "")
    write(tmp_path, {"CMakeLists.txt": alone, "culint.toml": 'exclude = ["other"]\n'})
    before = culint(tmp_path, "check")
    write(tmp_path, {"CMakeLists.txt": "# A comment.\n" + alone})
    with mock.patch.object(Survey, "__init__", side_effect=AssertionError):
        after = culint(tmp_path, "check")
    assert (after.status, after.err) == (before.status, before.err)
    assert ("CMakeLists.txt:4:" in before.out, "CMakeLists.txt:5:" in after.out) == (True, True)
