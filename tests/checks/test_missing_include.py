import subprocess

import pytest

from oracles import NVCC, needs, nvcc_release
from support import fixed, lint, write

FLAGS = ("--select", "missing-include", "--min-cuda", "11.8")
USE = "void order(thrust::device_vector<int>& cells) { thrust::sort(cells.begin(), cells.end()); }\n"
VECTOR, SORT = "#include <thrust/device_vector.h>\n", "#include <thrust/sort.h>\n"


@pytest.mark.parametrize(
    "layout",
    [
        f"// Sorting\n{VECTOR}@\n{USE}",
        f"{VECTOR}@#ifdef _OPENMP\n#include <omp.h>\n#endif\n{USE}",
        f'{VECTOR}@extern "C" {{\n#include <string.h>\n}}\n{USE}#include <map>\n',
        f"#include <map>\n#if CUDART_VERSION >= 11000\n{VECTOR}@{USE}#endif\n",
        f"{VECTOR}#include <map> /* a comment\nof two lines */\n@{USE}",
        f"{VECTOR}@{USE}".replace("\n", "\r\n"),
    ],
)
def test_the_include_goes_where_every_use_sees_it(layout):
    added = SORT.replace("\n", "\r\n") if "\r" in layout else SORT
    assert fixed(layout.replace("@", ""), *FLAGS) == layout.replace("@", added)


def test_a_toolkit_header_outside_the_guard_of_its_uses_is_unsafe():
    guarded = f"{VECTOR}#ifdef __CUDACC__\n{USE}#endif\n"
    (finding,) = lint({"a.h": guarded, "a.cu": '#include "a.h"\n'}, *FLAGS).findings
    (plain,) = lint({"a.h": VECTOR + USE, "a.cu": '#include "a.h"\n'}, *FLAGS).findings
    assert (finding["fix"]["safe"], plain["fix"]["safe"]) == (False, True)
    assert plain["toolkits"][0] == "12.0"


@needs(NVCC)
def test_nvcc_refuses_what_is_reported_and_accepts_the_fix(tmp_path):
    source = "#include <cub/warp/warp_reduce.cuh>\nvoid f() { std::cout << 1; }\n"
    findings = lint(source, *FLAGS).findings
    assert findings
    is_reported = any(nvcc_release() in finding["toolkits"] for finding in findings)
    write(tmp_path, {"before.cu": source, "after.cu": fixed(source, *FLAGS)})
    before, after = (
        subprocess.run([NVCC, "-ptx", name], cwd=tmp_path, capture_output=True) for name in ("before.cu", "after.cu")
    )
    assert (bool(before.returncode), after.returncode) == (is_reported, 0), after.stderr
