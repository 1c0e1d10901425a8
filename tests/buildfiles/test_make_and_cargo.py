"""Makefiles and build.rs."""

import re
import shutil
import subprocess

import pytest

from builds import ROOT, Read, names
from culint.buildfiles.toolkit_sets import members
from culint.cuda.archlists import parse_list
from culint.cuda.toolkits import Version
from culint.source.paths import absolute
from support import culint, write

RULE = "\na.o: a.cu\n\t$(NVCC) $(FLAGS) -c $< -o $@\n"
GENCODE = "-gencode arch=compute_$(1),code=sm_$(1)"
MAKEFILES = [
    "SMS ?= 80 90\nFLAGS := $(foreach s,$(SMS),-gencode arch=compute_$(s),code=sm_$(s))" + RULE,
    f"g = {GENCODE}\nFLAGS = $(call g,80) \\\n  $(call g,$(lastword $(sort 90 86))) # $(call g,70)" + RULE,
    f"define add\nFLAGS += {GENCODE}\nendef\n$(foreach s,8.0 9.0,$(eval $(call add,$(subst .,,$(s)))))" + RULE,
    "V := $(shell echo 12.8 | cut -d. -f2)\nifeq ($(V),6)\nFLAGS = -arch=sm_70\nelse ifneq ($(filter 8 9,$(V)),)\n"
    "FLAGS = -arch=sm_90\nelse\nFLAGS = -arch=sm_80\nendif" + RULE,
    "FLAGS = -arch=sm_70\nall: b/a.o\nb/a.o: FLAGS = -arch=sm_89\nb/%.o: %.cu\n\t@$(NVCC) $(FLAGS) -c $<\n",
    "O = $(patsubst %.cu,%.o,$(wildcard *.cu))\nall: $(O)\n$(O): %.o: %.cu ; $(NVCC) -arch=$(if $(X),sm_70,sm_86) $<\n",
    "all: a.o\n.SUFFIXES: .cu .o\n.cu.o:\nifdef OLD\n\t$(NVCC) -arch=sm_70 $<\nelse\n\t$(NVCC) -arch=sm_80 $<\nendif\n",
    "S = a.cu\nx: $(S:.cu=.o)\n\tg++ $^\n%.o: %.cu\n\tcd . && $(NVCC) $(addprefix -arch=sm_,80) -c $*.cu\n",
]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("text", MAKEFILES, ids=range(len(MAKEFILES)))
def test_against_make(tmp_path, text):
    text = "NVCC = nvcc\n" + text
    (tmp_path / "Makefile").write_text(text)
    (tmp_path / "a.cu").touch()
    printed = subprocess.run(["make", "-n"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"sm_\d+", Read({"Makefile": text}).images()) == re.findall(r"sm_\d+", printed)


def test_a_makefile_asks_nvcc_for_its_version():
    common = """
MAJOR := $(shell $(NVCC) --version | grep release | sed 's/.*release //' | cut -d. -f1)
ifeq ($(shell test "0$(MAJOR)" -ge 13; echo $$?),0)
  FLAGS ?= -arch=compute_80
else
  FLAGS ?= -arch=compute_70
endif
"""
    read = Read({"Makefile": "include mk/common.mk" + RULE, "mk/common.mk": common})
    assert (read.images(toolkit="12.9"), read.images(toolkit="13.0")) == ("compute_70", "compute_80")


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("FLAGS = -arch=sm_$(shell nvidia-smi --query-gpu=compute_cap)", None),
        ("FLAGS = -arch=sm_80\nifeq ($(shell hostname),a)\nFLAGS = -arch=sm_90\nendif", None),
        ("FLAGS = -arch=compute_80\nifeq ($(shell hostname),a)\nFLAGS += -O3\nendif", "compute_80"),
        ("USE_CUDA = 0\nifeq ($(USE_CUDA), 1)\nFLAGS = -arch=compute_80\nendif", "compute_80"),
    ],
)
def test_conditions_in_a_makefile(head, expected):
    assert Read({"Makefile": head + RULE}).images() == expected


def test_a_makefile_takes_a_list_from_outside():
    files = {"Makefile": MAKEFILES[0]}
    assert Read(files | {"ci.sh": 'make SMS="75 86"'}).images() == "sm_75 sm_80 sm_86 sm_90"
    assert Read(files, archs=parse_list("8.9")).images() == "sm_89"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            'cc::Build::new().cuda(true).flag("-gencode").flag("arch=compute_80,code=sm_80").file("a.cu").compile("a");',
            "sm_80",
        ),
        (
            """let mut b = cc::Build::new(); b.cuda(true).files(&["a.cu"]);
            let list = std::env::var("CUDA_ARCHS").unwrap_or_else(|_| "80,90".to_string());
            for a in list.split(',') { b.flag(&format!("-gencode=arch=compute_{a},code=sm_{}", a)); }
            if cfg!(feature = "rocm") { b.flag("-arch=sm_70"); }""",
            "sm_80 sm_90",
        ),
        ('if found() { cc::Build::new().cuda(true).flag("-arch=compute_80").file("a.cu"); }', "compute_80"),
        ('Command::new("nvcc").args(vec!["-arch", ARCH]).arg("a.cu").arg("-o").arg(out()).status();', "compute_86"),
        ('let mut b = cc::Build::new(); b.cuda(true).file("a.cu"); if probe() { b.flag("-arch=sm_90"); }', None),
    ],
)
def test_build_rs(body, expected):
    assert Read({"build.rs": f'const ARCH: &str = "compute_86";\nfn main() {{ {body} }}'}).images() == expected


def test_a_kernel_builder_takes_the_capability_that_ci_gives():
    files = {"build.rs": "fn main() { bindgen_cuda::Builder::default().build_ptx(); }", "Cargo.toml": ""}
    found = Read(files | {"ci.sh": "CUDA_COMPUTE_CAP=86 cargo build"}, ["src/a.cu"]).build.of_file(
        absolute(ROOT, "src/a.cu")
    )
    assert [(names(each), each.only_tested) for each in found] == [("sm_86 compute_86", True)]


CUDAFORGE = """
fn main() {
    let builder = cudaforge::KernelBuilder::new().source_dir("src").with_compute_override("old_*.cu", 75);
    let mut left_out = vec![];
    if builder.get_compute_cap().unwrap_or(80) != 90 || unseen() {
        left_out.push("*_hopper.cu");
    }
    builder.exclude(&left_out).build_lib("k.a");
}"""


def test_cudaforge_builds_once_for_each_of_archs_and_leaves_sources_out():
    sources = ["src/a.cu", "src/b_hopper.cu", "src/old_c.cu"]
    read = Read({"build.rs": CUDAFORGE, "Cargo.toml": ""}, sources, archs=parse_list("8.0 9.0"))
    assert list(map(read.images, sources)) == ["sm_80 sm_90a", "sm_90a", "sm_75"]


@pytest.mark.parametrize("refusal", ['assert!(cap >= 90, "too old");', 'if cap < 90 { panic!("too old"); }'])
def test_a_gpu_that_build_rs_refuses_is_no_target(refusal):
    script = "fn main() { let b = cudaforge::KernelBuilder::new(); let cap = b.get_compute_cap()?;"
    script += refusal + "b.build_lib(k); }"
    read = Read({"build.rs": script, "Cargo.toml": ""}, ["src/a.cu"], archs=parse_list("8.0 9.0"))
    assert read.images("src/a.cu") == "sm_90a"


@pytest.mark.parametrize("flag", ["-arch=compute_$(ARCH)", "-gencode arch=compute_$(ARCH),code=compute_$(ARCH)"])
def test_a_variable_for_one_gpu_takes_each_of_archs(flag):
    read = Read({"Makefile": f"ARCH ?= 70\nFLAGS = {flag}{RULE}"}, archs=parse_list("7.5 9.0"))
    assert (read.images(), read.build.notices) == ("compute_75 compute_90", ())


@pytest.mark.parametrize("order", [1, -1])
def test_a_list_for_machines_without_a_gpu_is_taken_rather_than_native(order):
    first, second = ["-arch=compute_80", "-arch=native"][::order]
    text = f"ifeq ($(shell count-gpus),0)\nFLAGS := {first}\nelse\nFLAGS := {second}\nendif{RULE}"
    assert Read({"Makefile": text}).images() == "compute_80"


@pytest.mark.parametrize(("folder", "toolkits"), [("cuda-12.8", ["12.8"]), ("cuda-13.0", ["13.0"])])
def test_only_the_toolkit_whose_nvcc_is_called_is_asked_for_the_list(folder, toolkits):
    read = Read({"Makefile": f"NVCC = /opt/{folder}/bin/nvcc\nFLAGS = -arch=sm_61{RULE}"}, min_cuda=Version(12, 0))
    assert [list(map(str, members(entry.asked))) for entry in read.build.entries] == [toolkits]


def test_automake():
    text = "x_SOURCES = x.c\nif HAVE_CUDA\nx_SOURCES += a.cu\nendif\n.cu.o:\n\t$(NVCC) -I@INC@ -arch=compute_80 -c $<"
    assert Read({"Makefile.am": text}).images() == "compute_80"


def test_an_inner_makefile_takes_what_the_outer_exports():
    outer = "CAP = 80\nNVCCFLAGS = -arch=compute_$(CAP)\nexport NVCCFLAGS\nall:\n\t$(MAKE) --directory k"
    read = Read({"Makefile": outer, "k/Makefile": "all:\n\t$(NVCC) $(NVCCFLAGS) -c a.cu"}, ["k/a.cu"])
    assert read.images("k/a.cu") == "compute_80"


@pytest.mark.parametrize(
    "needs",
    ["all: b/k/a.run b/other.o\nb/%.run: b/%.o\n\tld $^", "all: $(patsubst %.cu,b/%.o,$(shell find k -name '*.cu'))"],
)
def test_sources_that_a_pattern_rule_reaches(needs):
    read = Read({"Makefile": f"{needs}\nb/%.o: %.cu\n\tnvcc -arch=compute_80 -c $<"}, ["k/a.cu", "other.cu", "idle.cu"])
    assert (read.images("k/a.cu"), read.build.of_file(absolute(ROOT, "idle.cu"))) == ("compute_80", ())


def test_cuda_sources_with_the_suffix_of_plain_code():
    assert Read({"Makefile": "a:\n\tnvcc -x cu -arch=compute_80 -c a.cc"}, ["a.cc"]).images("a.cc") == "compute_80"


def test_what_is_set_for_the_default_goal_holds_for_what_it_needs():
    text = "all: gpu\ngpu: FLAGS += -arch=compute_80\ngpu: a.o b.o\nold: FLAGS += -arch=compute_50"
    assert Read({"Makefile": text + RULE}).images() == "compute_80"


def test_a_second_makefile_adds_its_targets_unless_it_is_included_or_left_over():
    def makefile(number):
        return f"a.o: a.cu\n\tnvcc -gencode arch=compute_{number},code=sm_{number} -c a.cu\n"

    files = {"Makefile": makefile(75), "Makefile.hopper": makefile(90), "Makefile.old": makefile(86)}
    built = Read(files).build.of_file(absolute(ROOT, "a.cu"))
    assert sorted(map(names, built)) == ["sm_75", "sm_90"]
    files = {"Makefile": "N = 80\ninclude Makefile.gpu\n", "Makefile.gpu": "N ?= 75\n" + makefile("$(N)")}
    assert Read(files).images() == "sm_80"


def test_a_macro_from_the_host_compilers_flags_can_be_cached(tmp_path):
    makefile = 'all:\n\tnvcc -arch=sm_80 -Xcompiler "-std=c++11 -D LINUX" a.cu\n'
    write(tmp_path, {"Makefile": makefile, "a.cu": "__global__ void k() {}\n"})
    assert [culint(tmp_path, "check").status for _ in range(2)] == [0, 0]


def test_a_pattern_for_every_folder_leaves_a_file_to_its_own_makefile():
    top = "all: $(patsubst %.cu,%,$(shell find . -name '*.cu'))\n%: %.cu\n\tnvcc -arch=sm_86 -o $@ $<\n"
    texts = {"Makefile": top, "hopper/Makefile": "b: b.cu\n\tnvcc -gencode arch=compute_90a,code=sm_90a b.cu\n"}
    read = Read(texts, ["a.cu", "hopper/b.cu", "hopper/c.cu"])
    assert [read.images(name) for name in ("hopper/b.cu", "hopper/c.cu")] == ["sm_90a", "sm_86 compute_86"]
