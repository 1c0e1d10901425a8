"""Lists that a project ships although no one place hands them to the compiler."""

import pytest

from builds import Read
from culint.buildfiles.toolkit_sets import that_compile
from culint.cuda.archlists import parse_list
from culint.cuda.toolkits import Version
from support import lint

HEAD = "import os, torch\nfrom torch.utils.cpp_extension import CUDAExtension\nflags = []\n"
TAIL = '\nCUDAExtension("x", ["a.cu"], extra_compile_args={"nvcc": flags})'
WORKFLOW = ".github/workflows/wheels.yml"


def setup_py(body, **options):
    return Read({"setup.py": HEAD + body + TAIL}, **options)


def is_whole(way):
    return bool(way.images) and not way.only_tested


def refused(read):
    return [entry for entry in read.build.entries if entry.asked & ~that_compile(entry.target)]


WANTED = """
KNOWN_ARCHS = {"8.0", "9.0"}
wanted = os.environ.get("TORCH_CUDA_ARCH_LIST")
found = set(wanted.split(";")) %s if wanted else {"%%d.%%d" %% torch.cuda.get_device_capability()}
for each in found:
    number = each.replace(".", "")
    flags += ["-gencode", f"arch=compute_{number},code=sm_{number}"]
"""


def test_a_list_that_the_users_is_narrowed_to():
    read = setup_py(WANTED % ".intersection(KNOWN_ARCHS)")
    assert (read.images(), is_whole(read.of())) == ("sm_80 sm_90", True)
    assert read.text(read.of().images_origin) == '8.0", "9.0'
    assert not refused(read)


def test_a_gpu_that_older_toolkits_are_refused_for():
    refusal = """
found_archs = found
if tuple(map(int, torch.version.cuda.split("."))) < (12, 4):
    if "9.0" in found_archs:
        raise RuntimeError("too old")"""
    read = setup_py(WANTED % ".intersection(KNOWN_ARCHS)" + refusal)
    assert [read.images(toolkit=each) for each in ("12.3", "12.4")] == ["sm_80", "sm_80 sm_90"]


def test_a_list_that_narrows_nothing_is_not_taken():
    way = setup_py(WANTED % "").of()
    assert (way.images, way.obstacle.reason) == (None, "it is compiled for the GPUs of the machine that builds")


BY_GPU = """
sources = ["a.cu"]
major = %s
if major == 9:
    flags += ["-gencode", "arch=compute_90a,code=sm_90a"]
    sources += ["hopper.cu"]
elif major == 12:
    flags += ["-gencode", "arch=compute_120a,code=sm_120a"]
CUDAExtension("x", sources, extra_compile_args={"nvcc": flags})
"""


@pytest.mark.parametrize(
    "major", ["torch.cuda.get_device_capability()[0]", "torch.cuda.get_device_properties(0).major"]
)
def test_flags_that_are_picked_by_the_gpu_at_hand(major):
    read = Read({"setup.py": HEAD + BY_GPU % major}, ("a.cu", "hopper.cu"))
    assert (read.images(), read.images("hopper.cu"), is_whole(read.of())) == ("sm_90a sm_120a", "sm_90a", True)
    assert not refused(read)


def test_a_flag_for_one_target_is_not_blamed_for_its_sibling():
    flags = 'suffix = "a"\nflags += " ".join([f"-arch=sm_{50 * 2}{suffix}", "-DFAMILY=sm_100f"]).split()'
    read = setup_py(flags)
    assert "sm_100a" in read.images()
    assert "sm_100a" not in [str(each.target) for each in read.build.entries]


def test_targets_that_are_named_only_from_some_toolkit_on():
    newer = 'if tuple(map(int, torch.version.cuda.split("."))) >= (12, 8):\n'
    read = setup_py(newer + '    flags += ["-gencode", "arch=compute_100a,code=sm_100a"]')
    assert (read.images(), is_whole(read.of()), read.of().min_cuda) == ("sm_100a", True, Version(12, 8))


@pytest.mark.parametrize("loop", ["${sm}", "IN LISTS sm"])
def test_a_loop_over_the_users_list_leaves_the_default(loop):
    text = f"""project(x CUDA)
foreach(each {loop})
  list(APPEND chosen ${{each}})
endforeach()
list(LENGTH chosen count)
if(count EQUAL 0)
  set(chosen 80 90)
endif()
foreach(each ${{chosen}})
  set(CMAKE_CUDA_FLAGS "${{CMAKE_CUDA_FLAGS}} -gencode arch=compute_${{each}},code=sm_${{each}}")
endforeach()
add_library(a a.cu)"""
    assert Read(text).images() == "sm_80 sm_90"


def test_a_copy_of_a_list_that_is_not_given_is_not_defined():
    read = Read("""set(CMAKE_CUDA_ARCHITECTURES $ENV{OUR_ARCHS})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)
endif()
project(x CUDA)
add_library(a a.cu)""")
    assert (read.images(), is_whole(read.of())) == ("sm_80 sm_90", True)


RAPIDS = "rapids_cuda_init_architectures(x)\nproject(x CUDA)\nadd_library(a a.cu)"


@pytest.mark.parametrize(
    ("texts", "is_known"),
    [
        ({"CMakeLists.txt": RAPIDS, "VERSION": "26.02.00\n"}, True),
        ({"CMakeLists.txt": f"set(rapids-cmake-version 25.12)\n{RAPIDS}"}, True),
        ({"CMakeLists.txt": f"set(rapids-cmake-version 23.04)\n{RAPIDS}", "VERSION": "26.02.00\n"}, False),
        ({"CMakeLists.txt": RAPIDS, "VERSION": "1.2.0\n"}, False),
    ],
)
def test_the_list_of_a_release_of_rapids_cmake(texts, is_known):
    read = Read(texts)
    assert is_whole(read.of()) == is_known
    if is_known:
        assert read.images(toolkit="12.4") == "sm_70 sm_75 sm_80 sm_86 compute_90 sm_90a"
        assert read.text(read.of().images_origin).startswith("rapids_cuda_init_architectures")
        assert not refused(read)


def test_archs_replaces_the_list_of_rapids_cmake():
    read = Read({"CMakeLists.txt": RAPIDS, "VERSION": "26.02.00\n"}, archs=tuple(parse_list("8.9;9.0")))
    assert read.images() == "sm_89 sm_90"


def test_toolkit_versions_are_not_taken_for_lost_targets():
    read = Read("""project(x CUDA)
option(NATIVE "" ON)
set(version ${CUDA_VERSION})
if(NATIVE)
  set(version ${CMAKE_CUDA_COMPILER_VERSION})
endif()
if(version VERSION_LESS 10.2)
  message(FATAL_ERROR "too old")
endif()
set(CMAKE_CUDA_ARCHITECTURES 80 90)
add_library(a a.cu)""")
    assert is_whole(read.of())


@pytest.mark.parametrize(("start", "images"), [("", "sm_80 sm_90"), ("project(other CUDA)", None)])
def test_a_folder_that_another_setting_adds_takes_the_projects_list(start, images):
    top = """project(x CUDA)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)
if(NOT DEFINED FLAVOUR)
  set(FLAVOUR plain)
endif()
add_library(a a.cu)
if(FLAVOUR STREQUAL "extra")
  add_subdirectory(extra)
endif()"""
    texts = {"CMakeLists.txt": top, "extra/CMakeLists.txt": f"{start}\nadd_library(b b.cu)"}
    assert Read(texts, ("a.cu", "extra/b.cu")).images("extra/b.cu") == images


def test_a_variable_that_scikit_build_forwards():
    read = Read(
        {
            "CMakeLists.txt": "project(x CUDA)\nset(CMAKE_CUDA_ARCHITECTURES ${OUR_ARCHS})\nadd_library(a a.cu)",
            "pyproject.toml": '[tool.scikit-build.cmake.define]\nOUR_ARCHS = {env = "WHEEL_ARCHS"}',
            WORKFLOW: "on: {release: {}}\njobs:\n  b:\n    steps:\n      - run: WHEEL_ARCHS='80-real;90-real' uv build",
        }
    )
    assert read.images() == "sm_80 sm_90"


@pytest.mark.parametrize(("name", "is_listed"), [("COMPILER_ARCHNAME", False), ("CUDA_ARCH", True)])
def test_a_processors_width_is_no_gpu(name, is_listed):
    assert bool(Read({"build.sh": f"# for CUDA archs\nexport {name}=64\nmake"}).build.entries) == is_listed


@pytest.mark.parametrize(("other", "whole"), [("jit.py", True), ("more.py", False)])
def test_a_source_that_modules_for_two_gpus_share(other, whole):
    builder = """from torch.utils.cpp_extension import load
def for_{0}():
    return load("m", ["a.cu", "{0}.cu"], extra_cuda_cflags=["-gencode=arch=compute_{0},code=sm_{0}"])
"""
    texts = {"jit.py": builder.format(90)}
    texts[other] = texts.get(other, "") + builder.format(100)
    read = Read(texts, ("a.cu", "90.cu", "100.cu"))
    ways = read.build.of_file(f"{read.root}/a.cu")
    assert [is_whole(way) for way in ways] == [whole, whole]
    assert whole or "share it" in ways[0].obstacle.reason


def test_a_part_has_its_projects_list_beside_one_from_outside():
    top = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n  set(CMAKE_CUDA_ARCHITECTURES 80-real)\nendif()\n"
    files = {
        "CMakeLists.txt": top + "project(x CUDA)\nfind_package(Host REQUIRED)\nadd_module()",
        "src/CMakeLists.txt": "add_library(a a.cu)",
        "release.sh": "cmake -B build -DCMAKE_CUDA_ARCHITECTURES=90-real && cmake --build build",
        "src/a.cu": "",
    }
    assert "8.0;9.0" in lint(files, "--show-settings", "src/a.cu").out
