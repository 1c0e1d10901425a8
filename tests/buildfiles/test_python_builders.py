"""Python beyond a plain setup.py: modules, classes, CMake, and code that is compiled just in time."""

import pytest

from builds import ROOT, Read, names
from culint.cuda.archlists import parse_list

HEAD = "import os, subprocess, torch\nfrom setuptools import Extension, setup\n"
HEAD += "from torch.utils.cpp_extension import CUDAExtension, load\n"
SM80 = '["-gencode", "arch=compute_80,code=sm_80"]'


def read(body, sources=("a.cu",), **others):
    options = {"archs": others.pop("archs")} if "archs" in others else {}
    return Read({"setup.py": HEAD + body} | {f"{name}.py": text for name, text in others.items()}, sources, **options)


@pytest.mark.parametrize(
    "body",
    [
        f'Extension("x", ["a.cu"], extra_compile_args={{"gcc": [], "nvcc": {SM80}}})',
        f'x = CUDAExtension("x", ["a.cu"], extra_compile_args={{"nvcc": []}})\nx.extra_compile_args["nvcc"] += {SM80}',
        'CUDAExtension("x", ["a.cu"])\nos.environ.setdefault("TORCH_CUDA_ARCH_LIST", "8.0")',
        f'if os.getenv("BUILD_CUDA_EXT") == "1": CUDAExtension("x", ["a.cu"], extra_compile_args={SM80})',
        f'f = ["-std=c++17"] if torch.backends.mps.is_available() or torch.xpu.is_available() else {SM80}\n'
        'CUDAExtension("x", ["a.cu"], extra_compile_args=f)',
        'try: a = os.environ["ARCH"]\nexcept KeyError: a = 80\n'
        'load("x", ["a.cu"], [], [f"-gencode=arch=compute_{a},code=sm_{a}"])',
        f'f = {SM80} + ["-O3" if mystery() else "-g"]\nCUDAExtension("x", ["a.cu"], extra_compile_args=f)',
        f"""
from dataclasses import dataclass, field
@dataclass
class Base:
    flags: list = field(default_factory=list)
    @property
    def all(self): return self.flags + self.more()
    def more(self): return ["-O3"]
class Kernel(Base):
    def more(self): return super().more() + {SM80}
CUDAExtension("x", ["a.cu"], extra_compile_args=Kernel().all)""",
        f"""
from torch.utils.cpp_extension import BuildExtension
class Build(BuildExtension):
    def build_extensions(self):
        for each in self.extensions: each.extra_compile_args += {SM80}
setup(ext_modules=[CUDAExtension("x", ["a.cu"])], cmdclass={{"build_ext": Build}})""",
    ],
    ids=range(9),
)
def test_ways_to_declare_an_extension(body):
    found = read(body)
    assert (found.images(), found.build.notices) == ("sm_80", ())


def test_the_list_for_a_machine_without_a_gpu():
    found = read("""
if torch.cuda.is_available(): archs = ["%d%d" % torch.cuda.get_device_capability()]
else: archs = [80, 90]
CUDAExtension("x", ["a.cu"], extra_compile_args=[f"-gencode=arch=compute_{a},code=sm_{a}" for a in archs])""")
    assert (found.images(), found.text(found.of().images_origin)) == ("sm_80 sm_90", "80, 90")


def test_imported_modules():
    modules = {"tools/__init__": "from .flags import *", "tools/flags": f"def flags(): return {SM80}"}
    assert (
        read('from tools import flags\nCUDAExtension("x", ["a.cu"], extra_compile_args=flags())', **modules).images()
        == "sm_80"
    )


def test_a_module_that_is_loaded_by_its_path():
    lists = """
import dataclasses, re
@dataclasses.dataclass
class Gpu:
    number: str
    kind: str = "compute"
_NAME = re.compile(r"sm_(?P<number>\\d+)", re.IGNORECASE)
def flags(name):
    gpu = dataclasses.replace(Gpu(**_NAME.fullmatch(name).groupdict()), kind="sm")
    return [f"-gencode=arch=compute_{gpu.number},code={gpu.kind}_{gpu.number}"]"""
    body = """import importlib.util
spec = importlib.util.spec_from_file_location("other_name", os.path.join(os.path.dirname(__file__), "lists.py"))
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
CUDAExtension("x", ["a.cu"], extra_compile_args={"nvcc": module.flags("SM_86")})"""
    assert read(body, lists=lists).images() == "sm_86"


def test_definitions_handed_to_cmake():
    script = """
from setuptools.command.build_ext import build_ext
class Native(Extension):
    def __init__(self, name):
        super().__init__(name, sources=[])
        self.folder = os.path.abspath(".")
class Build(build_ext):
    def build_extension(self, ext):
        archs = os.getenv("MY_ARCHS", "8.0;9.0").replace(".", "").replace(";", "-real;") + "-real"
        subprocess.check_call(["cmake", ext.folder, f"-DGPUS={archs}"], cwd=self.build_temp)
setup(ext_modules=[Native("x")], cmdclass={"build_ext": Build})"""
    files = {"setup.py": HEAD + script, "CMakeLists.txt": "set(CMAKE_CUDA_ARCHITECTURES ${GPUS})\nadd_library(a a.cu)"}
    files = {name: text.replace("GPUS", "GPU_ARCHS") for name, text in files.items()}
    assert Read(files).images() == "sm_80 sm_90"
    assert Read(files, archs=parse_list("8.6")).images() == "sm_86"


RECIPES = {
    "recipes/__init__": "",
    "recipes/base": """
import os
class Recipe:
    def keep(self, levels): return levels
    def make(self):
        from torch.utils.cpp_extension import CUDAExtension as Kind
        levels = self.keep(os.environ.get("TORCH_CUDA_ARCH_LIST", "7.5;8.0;9.0").split(";"))
        flags = ["-gencode=arch=compute_{0},code=sm_{0}".format(n.replace(".", "")) for n in levels]
        return Kind("x", self.files(), extra_compile_args={"nvcc": flags})""",
    "recipes/a": 'from .base import Recipe\nclass A(Recipe):\n    def files(self): return ["a.cu"]',
    "recipes/b": """
from .base import Recipe
class B(Recipe):
    def files(self): return ["b.cu"]
    def keep(self, levels): return [n for n in levels if int(n.split(".")[0]) >= 8]""",
}


def test_builder_classes_that_no_script_calls():
    found = read("", ("a.cu", "b.cu"), **RECIPES)
    assert (found.images(), found.images("b.cu")) == ("sm_75 sm_80 sm_90", "sm_80 sm_90")
    found = read("", ("a.cu", "b.cu"), archs=parse_list("7.5 8.6"), **RECIPES)
    assert (found.images(), found.images("b.cu")) == ("sm_75 sm_86", "sm_86")


NINJA = {
    "pkg/__init__": "",
    "pkg/core": """
import pathlib, torch
HERE = pathlib.Path(__file__).resolve().parents[1]
def local():
    found = [torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())]
    return [f"-gencode=arch=compute_{a}{b},code=sm_{a}{b}" for a, b in found]
class Job:
    def __init__(self, files, flags): self.files, self.flags = files, flags
    def emit(self):
        flags = self.flags + ([] if any(f.startswith("-gencode") for f in self.flags) else local())
        lines = ["flags = " + " $\\n  ".join(flags), "rule cu", "  command = nvcc $flags -c $in"]
        (HERE / "build.ninja").write_text("\\n".join(lines + [f"build {f}.o: cu {f}" for f in self.files]))""",
    "pkg/ops": """
from .core import HERE, Job
HOPPER = ["-gencode=arch=compute_90a,code=sm_90a"]
def a(): return Job([HERE / "a.cu"], HOPPER + ["-DA"])
def b(): return Job([HERE / "b.cu"], HOPPER + ["-DB"])
def c(size): return Job([HERE / "c.cu"], [f"-DSIZE={size}"])""",
}


def test_a_builder_that_writes_a_ninja_file():
    found = read("", ("a.cu", "b.cu", "c.cu"), **NINJA)
    assert [found.images(name) for name in ("a.cu", "b.cu", "c.cu")] == ["sm_90a", "sm_90a", None]
    assert (found.of().defines, found.of("b.cu").defines) == ((("A", "1"),), (("B", "1"),))
    found = read("", ("a.cu", "b.cu", "c.cu"), archs=parse_list("8.0 8.9"), **NINJA)
    assert (found.images(), found.images("c.cu")) == ("sm_90a", "sm_80 sm_89")


def with_ops(ops, *sources):
    return read("", sources, **NINJA | {"pkg/ops": f"import os, typing\nfrom .core import HERE, Job, local\n{ops}"})


def images_of_each(found, name):
    return sorted(names(each) for each in found.build.of_file(f"{found.root}/{name}"))


TABLES = """
FLAGS = {name: [f"-gencode=arch=compute_{name},code=sm_{name}"] for name in ("90a", "100a")}
ROWS = {
    "a": {"files": ["a.cu"], "on": ["90a", "100a"], "size": 1},
    "b": {"files": ["b.cu"], "on": ["100a"], "size": 2},
    "c": {"files": ["c.cu"], "on": ["100a"], "size": 3},
}
def make(name, arch):
    row = ROWS[name]
    if arch not in row["on"]:
        raise ValueError(arch)
    return Job([HERE / f for f in row["files"]], FLAGS[arch] + [f"-DSIZE={row['size']}"])
"""


def test_a_builder_is_called_with_the_keys_of_its_tables():
    found = with_ops(TABLES, "a.cu", "b.cu", "c.cu")
    assert images_of_each(found, "a.cu") == ["sm_100a", "sm_90a"]
    assert (found.images("b.cu"), found.images("c.cu")) == ("sm_100a", "sm_100a")
    assert (found.of("b.cu").defines, found.of("c.cu").defines) == ((("SIZE", "2"),), ())


def test_a_builder_is_called_with_the_values_of_a_literal_type():
    ops = 'Arch = typing.Literal["90a"]\ndef make(arch: Arch):\n'
    ops += '    return Job([HERE / "a.cu"], [f"-gencode=arch=compute_{arch},code=sm_{arch}"])'
    assert with_ops(ops, "a.cu").images() == "sm_90a"


@pytest.mark.parametrize(
    ("kept", "images"), [('"compute_12" in flag', "sm_120 sm_121"), ('"compute_7" not in flag', None), ("flag", None)]
)
def test_the_gpus_that_a_builder_keeps_of_the_machines(kept, images):
    ops = f'def make(): return Job([HERE / "a.cu"], [flag for flag in local() if {kept}])'
    assert with_ops(ops, "a.cu").images() == images


@pytest.mark.parametrize(("other", "images"), [("x/b.cu", "sm_90a"), ("y/x/a.cu", None)])
def test_a_source_in_an_unknown_folder_is_known_by_the_end_of_its_path(other, images):
    ops = 'def make(top): return Job([os.path.join(top, "x", "a.cu")], ["-gencode=arch=compute_90a,code=sm_90a"])'
    assert images_of_each(with_ops(ops, "x/a.cu", other), "x/a.cu") == [images] * bool(images)


def test_a_builder_whose_only_targets_are_uncertain():
    ops = """
import subprocess
def make():
    subprocess.check_output(["nvcc", "-V"])
    return Job([HERE / "a.cu"], ["-gencode=arch=compute_90a,code=sm_90a", os.getlogin()])"""
    found = with_ops(ops, "a.cu")
    assert (found.images(), found.of().only_tested) == ("sm_90a", True)


def test_a_variable_that_may_ask_for_all_targets():
    body = f"""
if os.getenv("MY_CUDA_ARCHS", "auto") == "all":
    flags = {SM80}
else:
    flags = ["-arch=sm_%d%d" % torch.cuda.get_device_capability()]
CUDAExtension("x", ["a.cu"], extra_compile_args={{"nvcc": flags}})"""
    assert read(body).images() == "sm_80"


def test_the_flags_of_a_test_say_nothing_of_the_files_beside_it():
    script = HEAD + f'CUDAExtension("x", ["a.cu"], extra_compile_args={{"nvcc": {SM80}}})'
    found = Read({"tests/setup.py": script}, ["tests/a.cu", "tests/b.cu"])
    assert (found.images("tests/a.cu"), found.default("tests/b.cu").images) == ("sm_80", None)


def test_a_patched_ninja_writer_is_followed():
    script = f"""
def write(path, cflags, post_cflags, cuda_cflags, cuda_post_cflags, sources, objects, **others):
    lines = ["flags = " + " ".join(cuda_post_cflags), "rule old", "  command = nvcc $flags $in"]
    lines += ["rule new", "  command = nvcc -arch=compute_90 $in"]
    lines += [f"build {{o}}: {{'new' if s.endswith('b.cu') else 'old'}} {{s}}" for s, o in zip(sources, objects)]
    open(path, "w").write("\\n".join(lines))
torch.utils.cpp_extension._write_ninja_file = write
CUDAExtension("x", ["a.cu", "b.cu"], extra_compile_args={SM80})"""
    found = read(script, ("a.cu", "b.cu"))
    assert (found.images(), found.images("b.cu")) == ("sm_80", "compute_90")


@pytest.mark.parametrize(
    ("flags", "is_ignored"),
    [('["-Xcompiler", "-march=native"]', True), (SM80, True), ('["-O3"]', False), ("mystery()", False)],
)
def test_pytorch_drops_its_list_for_any_flag_with_arch(flags, is_ignored):
    found = read(
        f'os.environ["TORCH_CUDA_ARCH_LIST"] = "8.6;9.0"\nCUDAExtension("x", ["a.cu"], extra_compile_args={flags})'
    )
    assert [found.text(each.span) for each in found.build.ignored_lists] == ['"8.6;9.0"'] * is_ignored


@pytest.mark.parametrize(("listed", "fault"), [("8.0,9.0", "commas"), ("8.0; 9.0", "empty"), ("80;90", "`80`")])
def test_lists_that_pytorch_refuses(listed, fault):
    found = read(f'os.environ["TORCH_CUDA_ARCH_LIST"] = "{listed}"\nCUDAExtension("x", ["a.cu"])')
    (misspelling,) = found.build.misspellings
    assert fault in misspelling.message
    assert names(found.of()) is None


def test_classifiers_may_rule_out_windows():
    build = read('setup(classifiers=["Operating System :: POSIX :: Linux"])').build
    assert build.is_never_built_on_windows(f"{ROOT}/a.cpp")


def test_a_list_for_machines_without_a_gpu_counts_beside_an_extension_with_flags():
    script = f"""
if not torch.cuda.is_available(): os.environ["TORCH_CUDA_ARCH_LIST"] = "7.5;9.0"
CUDAExtension("x", ["a.cu"]), CUDAExtension("y", ["b.cu"], extra_compile_args={SM80})"""
    found = read(script, ("a.cu", "b.cu"))
    assert (found.images(), found.images("b.cu"), found.build.ignored_lists) == ("sm_75 sm_90", "sm_80", ())


def test_flags_that_a_patched_compiler_adds():
    script = """
listed = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
FLAGS = [f"-gencode=arch=compute_{name[3:]},code={name}" for name in listed if name.endswith("0")]
class Build:
    def build_extensions(self):
        def wrapped(source): self.spawn(["nvcc", source] + FLAGS)
        self.compiler._compile = wrapped
setup(ext_modules=[Extension("x", ["a.cu"])], cmdclass={"build_ext": Build})"""
    assert read(script).images(toolkit="12.0") == "sm_50 sm_60 sm_70 sm_80 sm_90"


def test_a_variable_of_the_release_script_may_choose_the_list():
    script = 'flags = ["-arch=compute_80"] if os.getenv("X_MODE") == "all" else ["-arch=native"]\n'
    files = {"setup.py": f'{HEAD}{script}CUDAExtension("x", ["a.cu"], extra_compile_args=flags)'}
    assert Read(files | {"wheel.sh": "export CUDA_HOME=/cuda X_MODE=all; python -m build"}).images() == "compute_80"


@pytest.mark.parametrize(
    "body",
    [
        f'import sys\nkind = CUDAExtension if "--cpu" not in sys.argv else None\nflags = {SM80}\n'
        'if "--old" in sys.argv: flags = ["-arch=sm_70"]\nkind("x", ["a.cu"], extra_compile_args=flags)',
        f'import ctypes\ntry: flags = [ask(ctypes.CDLL("libcuda.so"))]\nexcept OSError: flags = {SM80}\n'
        'CUDAExtension("x", ["a.cu"], extra_compile_args=flags)',
    ],
    ids=["no options", "no driver"],
)
def test_a_plain_machine_is_tried_when_the_targets_depend_on_it(body):
    assert read(body).images() == "sm_80"


def test_a_failure_under_every_toolkit_is_passed_over():
    search = 'for name in ("a", "b"):\n    if len(name) > 1: break\nelse: raise ImportError("no library")\n'
    assert read(f'{search}CUDAExtension("x", ["a.cu"], extra_compile_args={SM80})').images() == "sm_80"


def test_a_list_that_a_module_sets_holds_for_all_that_it_loads():
    module = HEAD + 'os.environ["TORCH_CUDA_ARCH_LIST"] = "8.0"\n'
    module += 'def a(): load("a", ["a.cu"])\ndef b(): load("b", ["b.cu"])'
    found = read("", ("a.cu", "b.cu"), ops=module)
    assert (found.images(), found.images("b.cu")) == ("sm_80", "sm_80")


def test_a_method_with_arguments_that_loads():
    module = (
        f'{HEAD}class Cell:\n @classmethod\n def get(cls, size): load("a", ["a.cu"], [], {SM80} + [f"-DN={{size}}"])'
    )
    assert read("", ops=module).images() == "sm_80"


def test_cmake_gets_a_list_only_with_the_options_that_setup_py_adds():
    project = """project(x CUDA)
foreach(a $ENV{X_ARCHS})
  string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_${a},code=sm_${a}")
endforeach()
add_library(a a.cu)"""
    script = HEAD + 'subprocess.run(["cmake", ".", "-DCMAKE_CUDA_ARCHITECTURES=OFF"])'
    files = {"setup.py": script, "CMakeLists.txt": project, "ci.sh": 'X_ARCHS="80;90" pip install .'}
    assert Read(files).images() == "sm_80 sm_90"


def test_a_table_of_kinds_of_extension():
    assert (
        read(f'kinds = [CUDAExtension, mystery()]\nkinds[0]("x", ["a.cu"], extra_compile_args={SM80})').images()
        == "sm_80"
    )


def test_classifiers_in_pyproject_toml():
    build = Read({"pyproject.toml": '[project]\nclassifiers = ["Operating System :: POSIX :: Linux"]'}).build
    assert build.is_never_built_on_windows(f"{ROOT}/a.cpp")


def test_a_version_is_known_by_the_function_that_asks_nvcc():
    script = 'def ask(): return subprocess.check_output(["nvcc", "-V"])\nfound = ask()\nif found >= (11, 8): x = 1'
    assert [str(test.settled_from) for test in read(script).build.toolkit_tests] == ["11.8"]


def test_an_item_of_a_list_can_be_replaced():
    setup = """
from torch.utils.cpp_extension import CUDAExtension
sources = ["b.cu", "a"]
sources[sources.index("a")] = "a.cu"
CUDAExtension("x", sources, extra_compile_args={"nvcc": ["-gencode=arch=compute_80,code=sm_80"]})
"""
    assert Read({"setup.py": setup}).images() == "sm_80"
