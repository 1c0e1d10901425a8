import pytest

from support import culint, lint_folder, write

SETTINGS = 'archs = "7.5;8.0;9.0+PTX"\nmin-cuda = "12.8"\n'


def kernel(name, oldest=0, check=""):
    body = f"#if __CUDA_ARCH__ >= {oldest}\n*x = 1;\n#endif" if oldest else "*x = 1;"
    launcher = f"void run_{name}(int* x, const cudaDeviceProp& p) {{ {check} {name}<<<1, 1>>>(x); }}"
    return f"__global__ void {name}(int* x) {{\n{body}\n}}\n{launcher}\n"


SOURCE = kernel("plain") + kernel("broken", 800) + kernel("checked", 900, "if (p.major >= 9)")


def matrix(folder, *words, source=SOURCE):
    write(folder, {"culint.toml": SETTINGS, "a.cu": source})
    return culint(folder, "matrix", "--no-cache", *words)


def rows(folder, *words, **options):
    return {row["name"]: row for row in matrix(folder, "--output-format", "json", *words, **options).json["kernels"]}


def test_each_cell_has_its_reason(tmp_path):
    found = rows(tmp_path)
    assert [row["gpus"]["sm_75"] for row in found.values()] == ["works", "empty", "not launched"]
    assert found["broken"]["reasons"]["sm_75"] == "the kernel has an empty body in the sm_75 image"
    assert found["checked"]["reasons"]["sm_86"] == "the host admits only 9.0 and later"
    assert found["plain"]["reasons"]["sm_120"] == "the kernel does its work in the compute_90 image"


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["--kernel", "BRO", "--kernel", "_Z5plainPi"], ["plain", "broken"]),
        (["--problems"], ["broken"]),
        (["--problems", "--gpu", "8.0"], []),
        (["--problems", "--gpu", "7.0"], ["plain", "broken"]),
    ],
)
def test_filters(tmp_path, words, names):
    assert list(rows(tmp_path, *words)) == names


def test_namesakes_get_the_scopes_that_tell_them_apart(tmp_path):
    source = "".join(f"namespace top::{scope} {{ {kernel('invoke')} }}\n" for scope in ("norm", "rope"))
    assert list(rows(tmp_path, source=source + kernel("alone"))) == ["norm::invoke", "rope::invoke", "alone"]


def test_a_method_that_a_generic_kernel_runs_goes_by_its_class(tmp_path):
    source = """struct Attention {
  __device__ void operator()(int* x) {
#if __CUDA_ARCH__ >= 800
    *x = 1;
#endif
  }
};
template <class Op> __global__ void shell(int* x) { Op{}(x); }
void run(int* x) { shell<Attention><<<1, 1>>>(x); }
"""
    assert rows(tmp_path, source=source)["Attention::operator()"]["gpus"]["sm_75"] == "empty"
    for name in ("Attention", "_Z5shellI9AttentionEvPi", "Attention::operator()"):
        assert "on 7.5 (sm_75): empty" in culint(tmp_path, "explain", name, "--gpu", "7.5").out


def test_layouts(tmp_path):
    assert matrix(tmp_path, "--gpu", "7.5,9.0", "--kernel", "broken").out == (
        "kernel  sm_75  sm_90  defined at\nbroken  empty  works  a.cu:5\n"
    )
    write(tmp_path, {"a`|b.cu": kernel("odd", 800)})
    table = matrix(tmp_path, "--gpu", "7.5", "--kernel", "odd", "--output-format", "markdown").out
    assert table.splitlines()[2] == "| `odd` | **empty** | `` a`\\|b.cu:1 `` |"


def test_equal_rows_are_folded_when_there_are_many(tmp_path):
    write(tmp_path, {"b.cu": "".join(kernel(f"plain{n}") for n in range(24))})
    source = SOURCE + kernel("broken_too", 800)
    names = [line.split("  ")[0] for line in matrix(tmp_path, source=source).out.splitlines()]
    assert names == ["kernel", "broken +1", "checked", "25 kernels in 2 files"]
    assert len(matrix(tmp_path, "--all", source=source).out.splitlines()) == 29


@pytest.mark.parametrize("width", [70, 100, 400])
def test_it_fits_the_terminal(tmp_path, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = matrix(tmp_path, source=SOURCE + kernel("long_" * 20 + "end", 900)).out.splitlines()
    assert max(map(len, lines)) <= width
    assert lines[4].split()[0].endswith("_end")
    assert ("8.0-8.9" in lines[0]) == (width < 400)


def test_the_undecided_kernels_are_those_of_check(tmp_path):
    stored = kernel("stored", 800).replace("stored<<<1, 1>>>(x)", "table->entry = stored")
    source = SOURCE + kernel("opaque", 800, "if (is_supported_gpu(p))") + stored
    result = matrix(tmp_path, "--output-format", "json", source=source)
    unknown = [row["line"] for row in result.json["kernels"] if "unknown" in row["gpus"].values()]
    records = lint_folder(tmp_path).json["undecided"]
    assert unknown == [each["line"] for each in records if each["kind"] == "guarded kernels"]
    assert len(unknown) == 2 and "2 undecided" in result.err


def test_a_kernel_with_no_guard_is_still_kept_from_gpus_by_its_callers(tmp_path):
    outer = "void api(int* x, const cudaDeviceProp& p) { if (p.major >= 8) run_gated(x, p); }"
    found = rows(tmp_path, source=kernel("gated") + kernel("free") + outer)
    assert [row["gpus"]["sm_75"] for row in found.values()] == ["not launched", "works"]


def test_a_check_in_python_keeps_gpus_from_a_kernel_with_no_guard(tmp_path):
    helper = "import torch\ndef is_new():\n    return torch.cuda.get_device_capability()[0] >= 8\n"
    caller = "import _C\nfrom gpu import is_new\ndef go(x):\n    if is_new():\n        _C.run(x)\n"
    write(tmp_path, {"gpu.py": helper, "ops.py": caller})
    source = kernel("k") + 'PYBIND11_MODULE(_C, m) { m.def("run", &run_k); }'
    assert rows(tmp_path, source=source)["k"]["gpus"]["sm_75"] == "not launched"
