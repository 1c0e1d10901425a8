"""What a maintainer reads first must be what matters: the user's way in, the cause, and a remedy that works."""

from support import culint, write

GUARDED = """__global__ void k(int* x) {
#if %s
  *x = 1;
#endif
}
void launch(int* x) { k<<<1, 1>>>(x); }
"""
AMPERE = GUARDED % "__CUDA_ARCH__ >= 800"
FLAGS = ("--archs", "7.5;8.0", "--min-cuda", "12.0", "--no-cache")


def story(folder, files, gpu):
    write(folder, files)
    [kernel] = culint(folder, "explain", "k", "--gpu", gpu, "--output-format", "json", *FLAGS).json["kernels"]
    return kernel["stories"][0]


def steps(told, *topics):
    return [(step["topic"], step["text"]) for step in told["steps"] if step["topic"] in topics]


def test_the_products_way_in_comes_before_a_tests(tmp_path):
    files = {
        "k.cu": AMPERE,
        "test_k.cpp": "void launch(int*);\nint main() { launch(0); }\n",
        "op.cpp": """void launch(int*);
struct Layer { void run(int* x) { launch(x); } };
struct Model { Layer layer; void run(int* x) { layer.run(x); } };
""",
    }
    assert steps(story(tmp_path, files, "7.5"), "entry", "call")[:2] == [
        ("entry", "`Model::run`"),
        ("call", "`Layer::run`"),
    ]


def test_a_binding_is_told_by_its_function(tmp_path):
    files = {
        "k.cu": AMPERE + 'PYBIND11_MODULE(ext, m) { m.def("launch", &launch); }\n',
        "op.py": "import torch\nimport ext\ndef op(x):\n    ext.launch(x)\n",
    }
    assert "PYBIND11" not in str(steps(story(tmp_path, files, "7.5"), "python", "entry", "call"))


def test_a_guard_on_the_toolkit_is_mended_by_a_toolkit(tmp_path):
    told = story(tmp_path, {"k.cu": GUARDED % "__CUDA_ARCH__ >= 800 && __CUDACC_VER_MAJOR__ >= 13"}, "8.0")
    assert told["help"].startswith("build for sm_80 only with CUDA 13.0")


def test_the_comment_that_is_offered_settles_the_launch(tmp_path):
    unseen = "extern bool ready;\n" + AMPERE.replace("k<<<", "if (ready) k<<<")
    write(tmp_path, {"k.cu": unseen})
    [undecided] = culint(tmp_path, "check", "--output-format", "json", *FLAGS).json["undecided"]
    assert "`// culint: assume[sm >= 80]`" in undecided["help"]
    write(tmp_path, {"k.cu": unseen.replace("void launch", "// culint: assume[sm >= 80]\nvoid launch")})
    assert culint(tmp_path, "check", "--output-format", "json", *FLAGS).json["undecided"] == []


def test_instances_that_fare_alike_share_one_story(tmp_path):
    source = """template <int N> __global__ void k(int* x) {
  if constexpr (N == 2) {
#if __CUDA_ARCH__ >= 800
    *x = 2;
#endif
  } else {
    *x = 1;
  }
}
void launch(int* x) { k<1><<<1, 1>>>(x); k<2><<<1, 1>>>(x); }
"""
    write(tmp_path, {"k.cu": source})
    told = [culint(tmp_path, "explain", "k", "--gpu", gpu, *FLAGS).out for gpu in ("7.5", "8.0")]
    assert [(each.count("`k<1>` on") + each.count("`k<2>` on"), each.count("  image ")) for each in told] == [
        (2, 2),
        (2, 1),
    ]


LADDER = {
    "CMakeLists.txt": """project(p LANGUAGES CUDA)
set(CMAKE_CUDA_ARCHITECTURES 75-real)
list(APPEND CMAKE_CUDA_ARCHITECTURES 80-real)
list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real)
add_library(p a.cu)
add_library(hopper hopper.cu)
set_target_properties(hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)
""",
    "a.cu": "#include <cuda_runtime.h>\nvoid f(void* p) { cudaMemPrefetchAsync(p, 4, 0); }\n",
    "hopper.cu": "__global__ void one(int* x) { *x = 1; }\n__global__ void two(int* x) { *x = 2; }\n",
}


def test_a_checklist_holds_each_thing_once_and_no_old_finding(tmp_path):
    write(tmp_path, LADDER)
    assert culint(tmp_path, "check", "--output-format", "json").json["findings"]
    result = culint(tmp_path, "what-if", "--add-arch", "12.0", "--output-format", "json").json
    items = [(item["topic"], item["line"]) for item in result["checklist"] if item["topic"] != "limits"]
    assert (items, result["findings"]) == ([("lists", 4), ("lists", 7), ("kernels", 1)], [])
    assert result["checklist"][2]["message"].startswith("`one` and `two`: no binary, as on 10.0")


def test_a_kernel_that_is_built_for_some_gpus_is_not_counted_as_failing(tmp_path):
    write(tmp_path, LADDER)
    assert "2 kernels: 0 failing on some GPU, 2 built only for some, 0 undecided." in culint(tmp_path, "matrix").err
