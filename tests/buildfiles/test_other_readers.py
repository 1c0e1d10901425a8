"""setup.py, build.toml and compile_commands.json."""

import json

import pytest

from builds import ROOT, Read, names
from culint.cuda.archlists import parse_list
from culint.cuda.toolkits import Version
from culint.source.paths import absolute
from support import lint, lint_folder, write

HEAD = """
import os, subprocess, torch
from glob import glob
from pathlib import Path
from packaging.version import Version, parse
from torch.utils.cpp_extension import CUDA_HOME, CUDAExtension
flags = []
"""
TAIL = '\nCUDAExtension("x", ["a.cu"], extra_compile_args={"nvcc": flags})\n'
SM80 = '["-gencode", "arch=compute_80,code=sm_80"]'


def setup_py(body, tail=TAIL, sources=("a.cu",), **options):
    return Read({"setup.py": HEAD + body + tail}, sources, **options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            'for n in os.getenv("A", "80;90").split(";"): flags += [f"-gencode=arch=compute_{n},code=sm_{n}"]',
            "sm_80 sm_90",
        ),
        ('flags.append("-arch=sm_%d" % 86)', "sm_86 compute_86"),
        ('def add(to, n): to.append("-arch=compute_{}".format(n))\nadd(flags, n=89)', "compute_89"),
        ('os.environ["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0+PTX"', "sm_80 sm_90 compute_90"),
        (f'os.environ["TORCH_CUDA_ARCH_LIST"] = "9.0"\nflags = {SM80}', "sm_80"),
        (f'flags = {SM80}\nif mystery(): flags.append("-O3")', "sm_80"),
        (f'flags = {SM80} + ["--threads", mystery()]', "sm_80"),
        (f'flags = {SM80}\nif mystery(): flags.append("-arch=sm_90")', None),
        (f"flags = {SM80} + mystery()", None),
        (f"from helpers import tune\nflags = {SM80}\ntune(flags)", None),
        ('flags = ["-arch=sm_{}{}".format(*torch.cuda.get_device_capability())]', None),
        ('os.environ["TORCH_CUDA_ARCH_LIST"] = "Ampere"', "sm_80 sm_86 compute_86"),
        ("", None),
    ],
)
def test_flags_in_setup_py(body, expected):
    found = setup_py(body).of()
    assert (None if found.only_tested else names(found)) == expected


def test_the_targets_that_are_certain_count_beside_unknown_ones():
    found = setup_py(f'flags = {SM80}\nif mystery(): flags.append("-arch=sm_90")').of()
    assert (names(found), found.only_tested) == ("sm_80", True)


def test_setup_py_asks_nvcc_for_its_version():
    read = setup_py(f"""
words = subprocess.check_output([CUDA_HOME + "/bin/nvcc", "-V"], universal_newlines=True).split()
version = parse(words[words.index("release") + 1].split(",")[0])
if version < Version("12.1"):
    raise RuntimeError("too old")
if not os.path.exists("third_party/cutlass"):
    raise RuntimeError("no submodules")
flags = {SM80}
if version >= Version("12.8"):
    flags += ["-gencode", "arch=compute_100,code=sm_100", "-DNEW"]
""")
    assert (read.images(toolkit="12.6"), read.images(toolkit="12.8")) == ("sm_80", "sm_80 sm_100")
    assert (read.of().min_cuda, read.text(read.of().min_cuda_origin)) == (Version(12, 1), 'version < Version("12.1")')
    assert "NEW" in read.build.macro_names - dict(read.of().defines).keys()


def test_sources_folders_and_macros_in_setup_py():
    tail = f"""
here = Path(__file__).parent.resolve()
if mystery():
    flags += {SM80}
    CUDAExtension(name="x", sources=glob("src/**/*.cu", recursive=True) + [str(here / "api.cpp")],
        include_dirs=[here / "inc"], define_macros=[("TILE", 8)], extra_compile_args={{"nvcc": flags}})
"""
    read = setup_py("", tail, ("src/k/a.cu", "api.cpp"))
    kernel, host = read.of("src/k/a.cu"), read.of("api.cpp")
    assert (names(kernel), kernel.is_cuda, kernel.include_dirs) == ("sm_80", True, (absolute(ROOT, "inc"),))
    assert (host.is_cuda, host.defines) == (False, (("TILE", "8"),))


def test_a_patched_ninja_writer_hides_the_targets():
    patch = 'def write(): return "-gencode"\ntorch.utils.cpp_extension._write_ninja_file = write\n'
    read = setup_py(f"{patch}flags = {SM80}")
    assert read.images() is None
    assert "changes them while building" in read.build.notices[0]


def test_setup_py_as_saved_on_windows():
    text = b"\xef\xbb\xbf" + (HEAD + f"flags = {SM80} # caf\xe9" + TAIL).replace("\n", "\r\n").encode("latin-1")
    read = Read({"setup.py": text})
    assert (read.images(), read.text(read.of().images_origin)) == ("sm_80", "compute_80")


MANIFEST = """
[general.cuda]
minver = "12.6"
[torch]
src = ["bind.cpp"]
[kernel.all]
backend = "cuda"
src = ["a.cu", "a.h"]
include = ["inc"]
cuda-flags = ["-DFAST=1"]
[kernel.new]
backend = "cuda"
cuda-minver = "12.8"
cuda-capabilities = ["10.0a", "10.1", "10.3"]
src = ["b.cu"]
[kernel.amd]
backend = "rocm"
src = ["c.cu"]
"""


def test_build_toml():
    read = Read({"build.toml": MANIFEST}, ("a.cu", "a.h", "b.cu", "c.cu", "bind.cpp"))
    assert read.images(toolkit="12.6") == "sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 compute_90"
    assert (read.images("b.cu", "12.9"), read.images("b.cu", "13.0")) == ("sm_100a sm_101", "sm_100a")
    assert (read.of().defines, read.of().include_dirs) == ((("FAST", "1"),), (absolute(ROOT, "inc"),))
    assert read.text(read.of("b.cu").min_cuda_origin) == '"12.8"'
    assert read.build.of_file(absolute(ROOT, "c.cu")) == read.build.of_file(absolute(ROOT, "a.h")) == ()
    assert read.of("bind.cpp").is_cuda is False


def test_an_added_target_enters_the_builders_list():
    read = Read({"build.toml": MANIFEST}, ("a.cu", "b.cu"), added_archs=parse_list("10.3"))
    assert read.images("b.cu") == "sm_100a sm_103"


def database(**entry):
    return {"compile_commands.json": json.dumps([{"directory": absolute(ROOT, "build"), "file": "../a.cu", **entry}])}


def test_compile_commands():
    found = Read(database(command='nvcc -DN=\\"x\\" -DM -UM -I ../inc -include pre.h -arch=sm_90a -dc ../a.cu')).of()
    assert names(found) == "compute_90 sm_90a compute_90a"
    assert (found.defines, found.include_dirs, found.separable) == ((("N", '"x"'),), (absolute(ROOT, "inc"),), True)
    assert found.forced_includes == (absolute(ROOT, "build/pre.h"),)
    assert Read(database(arguments=["nvcc", "-arch", "native", "../a.cu"])).images() is None


@pytest.mark.parametrize(("listed", "expected"), [("80-real", "sm_80"), ("native", "compute_86")])
def test_compile_commands_fill_in_only_what_the_project_leaves_open(listed, expected):
    project = f"find_package(CUDAToolkit 12.0)\nset(CMAKE_CUDA_ARCHITECTURES {listed})\nadd_library(a a.cu)"
    read = Read({"CMakeLists.txt": project} | database(command="nvcc -arch=compute_86 ../a.cu"))
    assert (read.images(), read.of().min_cuda) == (expected, Version(12, 0))


def test_a_macro_for_the_host_compiler_takes_no_other_flag_with_it():
    flags = 'set(CMAKE_CUDA_FLAGS "-Xcompiler -DABI=0 -gencode=arch=compute_80,code=sm_80")'
    assert Read({"CMakeLists.txt": f"project(x CUDA)\n{flags}\nadd_library(a a.cu)"}).images() == "sm_80"


def visual_studio(own, shared="compute_80,sm_80"):
    return f"""\ufeff<?xml version="1.0" encoding="utf-8"?>\r
<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">\r
  <ItemDefinitionGroup><CudaCompile><CodeGeneration>{shared}</CodeGeneration></CudaCompile></ItemDefinitionGroup>\r
  <ItemGroup><CudaCompile Include="..\\a.cu">{own}</CudaCompile></ItemGroup>\r
</Project>"""


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("", "sm_80 compute_80"),
        ("<CodeGeneration>compute_90,sm_90</CodeGeneration>", "sm_90 compute_90"),
        ("<CodeGeneration>compute_90,sm_90;%(CodeGeneration)</CodeGeneration>", "sm_80 compute_80 sm_90 compute_90"),
    ],
)
def test_visual_studio(own, expected):
    read = Read({"vs/a.vcxproj": visual_studio(own)})
    assert (read.images(), read.of().only_tested) == (expected, False)


@pytest.mark.parametrize(
    ("stated", "tested"), [("set(CMAKE_CUDA_ARCHITECTURES 90-real)", ""), ("", "-DCMAKE_CUDA_ARCHITECTURES=90-real")]
)
def test_visual_studio_adds_to_another_builds_list(stated, tested):
    files = {"CMakeLists.txt": f"{stated}\nproject(x CUDA)\nadd_library(a a.cu)", "vs/a.vcxproj": visual_studio("")}
    workflow = f"on: pull_request\njobs:\n  test:\n    steps:\n      - run: cmake -B b {tested} && ctest"
    files |= {".github/workflows/test.yml": workflow, "a.cu": ""}
    assert "8.0+PTX;9.0" in lint(files, "--show-settings", "a.cu").out


@pytest.mark.parametrize(("condition", "expected"), [("Host", "sm_80 compute_80"), ("Other", "sm_75 compute_75")])
def test_a_configuration_that_excludes_a_file_gives_it_no_targets(condition, expected):
    group = "<CudaCompile><CodeGeneration>compute_75,sm_75</CodeGeneration></CudaCompile>"
    group = (
        f'<ItemDefinitionGroup Condition="Host">{group}</ItemDefinitionGroup><ItemDefinitionGroup Condition="Other">'
    )
    project = visual_studio(f'<ExcludedFromBuild Condition="{condition}">true</ExcludedFromBuild>')
    assert Read({"vs/a.vcxproj": project.replace("<ItemDefinitionGroup>", group)}).images() == expected


def test_a_script_may_spell_the_option_in_full():
    assert Read({"compile.sh": "nvcc --generate-code=arch=compute_90a,code=[sm_90a] a.cu"}).images() == "sm_90a"


def test_a_file_is_built_as_a_link_to_it_is(tmp_path):
    project = "set(CMAKE_CUDA_ARCHITECTURES 90-real)\nproject(x CUDA)\nadd_library(a a.cu)"
    write(tmp_path, {"a.cu": "", "binding/CMakeLists.txt": project, ".git/HEAD": ""})
    (tmp_path / "binding/a.cu").symlink_to("../a.cu")
    assert "9.0  (from binding/CMakeLists.txt:1)" in lint_folder(tmp_path, "--show-settings", "a.cu").out


def test_a_broken_visual_studio_project_gives_a_notice():
    read = Read({"vs/a.vcxproj": visual_studio("<open>")})
    assert not read.build.units_of_file and "not read" in read.build.notices[0]
