import pytest

from support import culint, write

FILES = {
    "CMakeLists.txt": """project(p LANGUAGES CUDA)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real 100-real)
add_library(p a.cu host.cpp)
add_library(hopper hopper.cu)
set_target_properties(hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)
""",
    "Dockerfile": 'FROM scratch\nENV TORCH_CUDA_ARCH_LIST="8.0;9.0;10.0"\n',
    "a.cu": """__global__ void everywhere(int* x) { *x = 1; }
__global__ void tuned(int* x) { *x = 2; }
void run(int* x, const cudaDeviceProp& p) {
  everywhere<<<1, 1>>>(x);
  if (p.major * 10 + p.minor == 100) tuned<<<1, 1>>>(x);
}
#if __CUDA_ARCH__ == 900
#define STAGES 4
#elif __CUDA_ARCH__ >= 1000
#define STAGES 5
#endif
""",
    "hopper.cu": "__global__ void hopper(int* x) { *x = 1; }\nvoid go(int* x) { hopper<<<1, 1>>>(x); }\n",
    "host.cpp": """int tile(int sm_version, int size) {
  switch (sm_version) { case 80: return 1; case 90: return 2; }
  switch (size) { case 80: return 1; case 90: return 2; }
  switch (sm_version) { case 90: return 1; case 120: return 2; }
}
std::map<int, int> smem_by_arch = {{80, 163}, {90, 227}};
std::map<int, int> prices = {{80, 163}, {90, 227}};
template <> struct Traits<arch::Sm80> {};
template <> struct Traits<arch::Sm90> {};
bool is_spark(const cudaDeviceProp& p, int n) { return n > 1 && p.major == 12 && p.minor == 0; }
bool is_recent(const cudaDeviceProp& p) { return p.major >= 8; }
""",
    "tune.py": "import torch.cuda\nTILES_BY_CAPABILITY = {(8, 0): 64, (9, 0): 128}\nSHAPES = {(8, 0): 1, (9, 0): 2}\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder, FILES)
    return folder


@pytest.fixture(scope="module")
def checklist(project):
    return culint(project, "what-if", "--add-arch", "12.0", "--output-format", "json").json["checklist"]


@pytest.mark.parametrize(
    ("topic", "places"),
    [
        ("lists", [("CMakeLists.txt", 2), ("CMakeLists.txt", 5), ("Dockerfile", 2)]),
        ("kernels", [("a.cu", 2), ("hopper.cu", 1)]),
        ("tests", [("a.cu", 5)]),
        ("tables", [("host.cpp", 2), ("host.cpp", 6), ("host.cpp", 8), ("tune.py", 2)]),
    ],
)
def test_what_passes_a_new_gpu_by(checklist, topic, places):
    assert [(item["path"], item["line"]) for item in checklist if item["topic"] == topic] == places


def test_the_limits_that_it_lowers(checklist):
    assert next(item["message"] for item in checklist if item["topic"] == "limits") == (
        "101,376 bytes of shared memory for a block, with an opt-in, down from 232,448 on 10.0, "
        "and fewer than on any GPU that is built for"
    )


def test_as_text_it_leaves_the_status_to_the_findings(project):
    result = culint(project, "what-if", "--add-arch", "10.3")
    assert result.status == 0
    assert "  [ ] a.cu:5: `p.major * 10 + p.minor == 100` singles out 10.0, but not 10.3\n" in result.out
    assert "Limits that it lowers: none found\n" in result.out
    assert culint(project, "what-if", "--add-arch", "10.3", "--output-format", "concise").out == ""
