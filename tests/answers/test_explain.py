import pytest

from culint.answers.names import Name, read_name
from support import culint, write

FILES = {
    "CMakeLists.txt": """project(p LANGUAGES CUDA)
set(CMAKE_CUDA_ARCHITECTURES
  80-virtual
  90-real)
add_library(p k.cu api.cpp)
""",
    "k.cu": """namespace ops {
template <typename T, int Width>
__global__ void scale(T* x) {
  if constexpr (Width == 8) {
#if __CUDA_ARCH__ >= 860
    x[0] *= 2;
#endif
  } else {
    x[0] *= 3;
  }
}
void wide(float* x) { scale<float, 8><<<1, 1>>>(x); }
void narrow(float* x) { scale<float, 4><<<1, 1>>>(x); }
}
""",
    "api.cpp": """namespace ops { void wide(float*); }
void api(float* x, const cudaDeviceProp& p) {
  if (p.major * 10 + p.minor < 86) return;
  ops::wide(x);
}
""",
}


def explain(folder, *words, files=FILES):
    write(folder, files)
    return culint(folder, "explain", "--no-cache", *words)


def stories(folder, *words, **options):
    kernels = explain(folder, *words, "--output-format", "json", **options).json["kernels"]
    return [story for kernel in kernels for story in kernel["stories"]]


def test_the_story_runs_from_the_list_to_the_guard(tmp_path):
    [story] = stories(tmp_path, "scale<float, 8>", "--gpu", "8.6")
    assert story["state"] == "empty"
    assert [(step["topic"], step["path"], step["line"]) for step in story["steps"]][:8] == [
        ("kernel", "k.cu", 3),
        ("list", "CMakeLists.txt", 3),
        ("image", None, None),
        ("entry", "api.cpp", 2),
        ("check", "api.cpp", 3),
        ("call", "api.cpp", 4),
        ("launch", "k.cu", 12),
        ("guard", "k.cu", 5),
    ]
    assert "compute_80" in story["steps"][2]["text"]
    assert "build for sm_86 too" in story["help"]


@pytest.mark.parametrize(
    ("gpu", "state", "words"),
    [("8.0", "not launched", "keeps 8.0 out"), ("sm_90", "works", "loads the sm_90 cubin"), ("89", "empty", "PTX")],
)
def test_each_gpu_has_its_own_story(tmp_path, gpu, state, words):
    result = explain(tmp_path, "scale<float, 8>", "--gpu", gpu)
    assert result.status == 0
    assert f"): {state} (" in result.out and words in result.out


def test_a_gpu_with_no_binary(tmp_path):
    [story] = stories(tmp_path, "scale<float, 4>", "--gpu", "7.5")
    assert (story["state"], story["reason"]) == ("no binary", "the file is built only for sm_90 and compute_80")
    assert "add sm_75" in story["help"]


@pytest.mark.parametrize(
    ("subject", "states"),
    [
        ("scale", ["works", "empty"]),
        ("ops::scale", ["works", "empty"]),
        ("void ops::scale<float, 8>(float*)", ["empty"]),
        ("_ZN3ops5scaleIfLi4EEEvPT_", ["works"]),
        ("k.cu:12", ["empty"]),
        ("k.cu:6", ["works", "empty"]),
    ],
)
def test_ways_to_name_a_kernel(tmp_path, subject, states):
    assert [story["state"] for story in stories(tmp_path, subject, "--gpu", "8.6")] == states


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("_Z5scalePf", Name(("scale",))),
        ("__device_stub__ZL5scalePf", Name(("scale",))),
        ("_ZN12_GLOBAL__N_11kILb1ELin3EEEvv", Name(("k",), (1, -3))),
        ("_ZN2at1kIPKN3c104HalfEL4Mode2ELi8EEEvT_", Name(("at", "k"), (None, None, 8), ("c10", "Half", "Mode"))),
        ("_Z3runI8EpilogueEvv", Name(("run",), (None,), ("Epilogue",))),
        ("void (anonymous namespace)::k<a::B<1, 2>, (bool)1, 4u>(int)", Name(("k",), (None, 1, 4), ("B", "bool"))),
        ("`Gemm<1>::operator()`", Name(("Gemm", "operator()"), (1,))),
        ("_Z99", Name(("",))),
        ("<>(", Name(())),
    ],
)
def test_names_as_error_messages_give_them(text, name):
    assert read_name(text) == name


@pytest.mark.parametrize("subject", ["scael", "sca", "other::scale", "wide"])
def test_near_names_are_suggested(tmp_path, subject):
    result = explain(tmp_path, subject)
    assert result.status == 2
    assert "did you mean `" in result.err and "scale`?" in result.err


@pytest.mark.parametrize(
    "words", [["("], ["_Z99"], ["k.cu:99"], ["gone.cu:1"], ["scale", "--gpu", "A100"], ["scale", "--cuda", "3"]]
)
def test_bad_questions(tmp_path, words):
    result = explain(tmp_path, *words)
    assert (result.status, result.out) == (2, "")
    assert result.err.startswith("culint: error: ")


def test_with_no_gpu_it_tells_of_the_first_that_fails(tmp_path):
    lines = explain(tmp_path, "scale<float, 8>").out.splitlines()
    assert " on 8.0: not launched" in lines[0] and " on 8.6 and 8.9: empty" in lines[1]
    assert sum(" on 8.6 (sm_86): empty" in line for line in lines) == 1


def test_one_toolkit(tmp_path):
    source = "__global__ void k(int* x) {\n#if CUDART_VERSION >= 12040\n*x = 1;\n#endif\n}\n"
    files = {"culint.toml": 'min-cuda = "12.0"\narchs = "8.0"', "a.cu": source + "void f(int* x) { k<<<1, 1>>>(x); }"}
    [either] = stories(tmp_path, "k", "--gpu", "8.0", files=files)
    assert either["reason"].endswith("with CUDA 12.0 to 12.3")
    assert (either["steps"][1]["path"], either["steps"][1]["line"]) == ("culint.toml", 2)
    for cuda, state in (("12.2", "empty"), ("12.8", "works")):
        assert stories(tmp_path, "k", "--gpu", "8.0", "--cuda", cuda, files=files)[0]["state"] == state


def test_unknown_targets_are_said_to_be_assumed(tmp_path):
    [story] = stories(tmp_path, "scale<float, 8>", "--gpu", "8.0", files={"k.cu": FILES["k.cu"]})
    assert story["state"] == "no targets"
    assert story["reason"] == "if the file is built for this GPU, the kernel has an empty body"


def test_a_line_outside_any_kernel(tmp_path):
    files = {"culint.toml": 'archs = "8.0"', "a.cu": "#if __CUDA_ARCH__ >= 860\n#define FAST 1\n#endif\n"}
    assert "on 8.6 this line is not in the sm_80 image" in explain(tmp_path, "a.cu:2", "--gpu", "8.6", files=files).out


def test_a_launch_that_asks_for_more_than_the_gpu_has(tmp_path):
    source = """__global__ void k(int* x) { __shared__ int tile[256]; tile[*x] = 1; x[1] = tile[x[2]]; }
void f(int* x) {
  cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 150000);
  k<<<1, 1, 150000>>>(x);
}
"""
    files = {"culint.toml": 'archs = "8.0;8.6"', "a.cu": source}
    fits, refused = stories(tmp_path, "k", "--gpu", "8.0,8.6", files=files)
    assert (fits["state"], refused["state"]) == ("works", "refused")
    assert refused["reason"].endswith("the limit on 8.6 is 101,376")
    assert "1,024 bytes of static shared memory" in fits["steps"][-1]["text"]


def test_static_shared_memory_that_ptxas_refuses(tmp_path):
    source = "__global__ void k(int* x) { __shared__ int tile[16384]; tile[*x] = 1; x[1] = tile[x[2]]; }"
    files = {"culint.toml": 'archs = "9.0;10.0a"\nmin-cuda = "13.0"', "a.cu": source}
    refused, fits = stories(tmp_path, "k", "--gpu", "9.0,10.0", files=files)
    assert (refused["state"], fits["state"]) == ("refused", "works")
    assert "65,536 bytes of static shared memory" in refused["reason"]


def test_tests_that_only_tune_are_left_out(tmp_path):
    source = """__global__ void k(int* x, int tile) { *x = tile; }
void f(int* x, const cudaDeviceProp& p) {
  int tile = 64;
  if (p.major == 9) tile = 128;
  if (p.major == 10) tile = 256;
  if (p.major >= 8) return;
  k<<<1, 1>>>(x, tile);
}
"""
    [story] = stories(tmp_path, "k", "--gpu", "9.0", files={"culint.toml": 'archs = "7.5;9.0"', "a.cu": source})
    assert [step["line"] for step in story["steps"] if step["topic"] == "check"] == [6]
