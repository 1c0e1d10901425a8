"""An answer from the cache equals a fresh one, and an edit elsewhere repeats no work."""

from unittest import mock

import pytest

from culint.answers import explain, kernel_states
from support import culint, write

FILES = {
    "culint.toml": 'archs = "7.5;8.0;9.0"\nmin-cuda = "12.0"\n',
    "k.cu": """__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[0] = 1;
#endif
}
void run(float* x) { scale<<<1, 1>>>(x); }
""",
    "t.cu": """int idle() {
  return 1;
}
// What stands just before a kernel is read with it, so this keeps the two apart.
int apart() { return 2; }
__global__ void tile(float* x) {
  __shared__ float kept[64];
  kept[threadIdx.x] = x[1];
  __syncthreads();
  x[0] = kept[threadIdx.x ^ 1];
}
void tiled(float* x, int n) { tile<<<1, 1, 40000>>>(x); }
""",
    "api.cpp": """void run(float*);
void api(float* x, const cudaDeviceProp& p) {
  if (p.major >= 8) run(x);
}
""",
}
QUESTIONS = [
    ("matrix", "--output-format", "json"),
    ("matrix", "--output-format", "html"),
    ("explain", "scale", "--output-format", "json"),
    ("diff", "--output-format", "json"),
]
EDITS = [
    ("t.cu", "  return 1;", "  int one = 1;\n\n  return one;"),
    ("api.cpp", ">= 8", ">= 7"),
    ("t.cu", "kept[64]", "kept[6400]"),
    ("k.cu", ">= 800", ">= 900"),
    ("culint.toml", "archs", "\narchs"),
]


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_each_edit_gives_what_no_cache_gives(question, repository, tmp_path):
    repository(FILES)
    culint(tmp_path, "check")
    answers = {culint(tmp_path, *question).out}
    for name, old, new in EDITS:
        write(tmp_path, {name: (tmp_path / name).read_text().replace(old, new)})
        cached = culint(tmp_path, *question).out
        assert cached == culint(tmp_path, *question).out == culint(tmp_path, *question, "--no-cache").out
        answers.add(cached)
    assert len(answers) > 1


@pytest.mark.parametrize("question", [("matrix",), ("explain", "tile")], ids=" ".join)
def test_an_edit_of_another_function_only_moves_the_answer(question, repository, tmp_path):
    repository(FILES)
    assert "t.cu:6" in culint(tmp_path, *question).out
    write(tmp_path, {"t.cu": FILES["t.cu"].replace(*EDITS[0][1:])})
    with (
        mock.patch.object(kernel_states, "cases_of", side_effect=AssertionError),
        mock.patch.object(explain, "cases_of", side_effect=AssertionError),
    ):
        result = culint(tmp_path, *question)
    assert (result.status, "t.cu:8" in result.out) == (0, True)


def test_diff_sees_a_kernel_outgrow_its_launch_and_leaves_no_cache(repository, tmp_path):
    repository(FILES)
    write(tmp_path, {"t.cu": FILES["t.cu"].replace(*EDITS[2][1:])})
    result = culint(tmp_path, "diff")
    assert (result.status, "`tile`: works -> refused" in result.out) == (1, True)
    assert not (tmp_path / ".culint_cache").exists()
