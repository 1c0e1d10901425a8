"""Lists and toolkits that are stated outside the build, by the settings or by whatever runs it."""

import pytest

from builds import INTERSECT, ROOT
from culint.buildfiles.cmake.reader import read_cmake
from culint.buildfiles.collector import Collector
from culint.buildfiles.invocations import Given, Invocation, Role
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, between
from culint.buildfiles.tree import Tree
from culint.cuda.configs import DEVICE, HOST, OF_TOOLKIT, targets_in, toolkits_in
from culint.cuda.toolkits import Version
from culint.engine.settings import read_settings
from culint.preprocess.unit_build import merged
from culint.source.files import Files
from culint.source.spans import Span
from support import culint, lint, write

HEAD = "cmake_minimum_required(VERSION 3.24)\nproject(p LANGUAGES CXX CUDA)\n"
OLD_HEAD = "cmake_minimum_required(VERSION 3.10)\nproject(p LANGUAGES CXX CUDA)\n"
BOTH = "add_library(a a.cu)\nadd_library(b b.cu)\n"
HOPPER = "set_property(TARGET b PROPERTY CUDA_ARCHITECTURES 90a-real)\n"
DERIVED = """add_library(a a.cu)
if(CMAKE_CUDA_ARCHITECTURES MATCHES 90)
  add_library(b b.cu)
  set_property(TARGET b PROPERTY CUDA_ARCHITECTURES 90a-real)
endif()
"""
OWN_VARIABLE = """foreach(sm ${GPU_ARCHS})
  string(REPLACE "." "" sm ${sm})
  list(APPEND flags -gencode=arch=compute_${sm},code=sm_${sm})
endforeach()
add_library(a a.cu)
target_compile_options(a PRIVATE ${flags})
add_library(b b.cu)
target_compile_options(b PRIVATE -gencode=arch=compute_90a,code=sm_90a)
"""
ONE_AT_A_TIME = 'set(SM 75 CACHE STRING "")\nadd_library(a a.cu)\ntarget_compile_options(a PRIVATE -arch=sm_${SM})\n'
ONE_AT_A_TIME += "add_library(b b.cu)\ntarget_compile_options(b PRIVATE -gencode=arch=compute_90a,code=sm_90a)\n"
COPIED = """function(choose)
  set(CMAKE_CUDA_ARCHITECTURES 75 PARENT_SCOPE)
endfunction()
if(MY_ARCHS)
  set(CMAKE_CUDA_ARCHITECTURES ${MY_ARCHS})
else()
  choose()
endif()
"""
SOMEWHERE = Span(f"{ROOT}/CMakeLists.txt", 0, 1)


class Project:
    def __init__(self, text, *invocations, **settings):
        files = Files({f"{ROOT}/CMakeLists.txt": text.encode(), f"{ROOT}/a.cu": b"", f"{ROOT}/b.cu": b""})
        self.options = read_settings({k.replace("_", "-"): v for k, v in settings.items()}, ROOT).options()
        collector = Collector(Tree(ROOT, files.buffers, files), lambda _: self.options)
        for invocation in invocations:
            collector.add_invocation(invocation)
        read_cmake([f"{ROOT}/CMakeLists.txt"], collector)
        self.build = collector.finish()

    def of(self, name):
        build, path = self.build, f"{ROOT}/{name}"
        (own,) = build.of_file(path) or [build.of_unlisted(path)]
        return merged(own, self.options, build.stated_floor(path, own), build.oldest_toolkit_used(path), True)

    def targets(self, toolkit="13.0"):
        """Of a.cu and b.cu."""
        row = OF_TOOLKIT[Version.parse(toolkit)]
        builds = [self.of(name) for name in ("a.cu", "b.cu")]
        listed = [" ".join(sorted(str(i) for i, asked in each.images or () if asked & row)) for each in builds]
        return [text or ("unknown" if each.is_compiled else "none") for text, each in zip(listed, builds, strict=True)]


def run_with(toolkit=None, role=Role.SHIPS, environment=(), **cache):
    toolkits = between(Version.parse(toolkit), Version.parse(toolkit)) if toolkit else EVERY_TOOLKIT
    given = [tuple(Given(*pair) for pair in dict(each).items()) for each in (environment, cache)]
    return Invocation(ROOT, *given, toolkits, SOMEWHERE if toolkit else None, role)


@pytest.mark.parametrize(
    ("text", "archs", "expected"),
    [
        (HEAD + BOTH + HOPPER, "8.0;8.6", ["sm_80 sm_86", "sm_90a"]),
        (HEAD + "set(CMAKE_CUDA_ARCHITECTURES 75 80)\n" + BOTH + HOPPER, "8.6", ["sm_86", "sm_90a"]),
        (HEAD + DERIVED, "8.0;9.0", ["sm_80 sm_90", "sm_90a"]),
        (HEAD + "set(CMAKE_CUDA_ARCHITECTURES 80-real 90-real)\n" + DERIVED, "8.0", ["sm_80", "none"]),
        (OLD_HEAD + 'set(GPU_ARCHS "7.5;8.0" CACHE STRING "")\n' + OWN_VARIABLE, "8.9", ["sm_89", "sm_90a"]),
        (OLD_HEAD + OWN_VARIABLE, "8.9", ["sm_89", "sm_90a"]),
        (OLD_HEAD + "if(NOT GPU_ARCHS)\nset(GPU_ARCHS 75)\nendif()\n" + OWN_VARIABLE, "8.9", ["sm_89", "sm_90a"]),
        (OLD_HEAD + "set(GPU_ARCHS 75 80)\n" + OWN_VARIABLE, "8.9", ["sm_89", "sm_90a"]),
        (OLD_HEAD + 'set(CMAKE_CUDA_FLAGS "-arch=sm_75")\n' + BOTH, "8.9", ["sm_89", "sm_89"]),
        (OLD_HEAD + ONE_AT_A_TIME, "8.0;8.9", ["sm_80 sm_89", "sm_90a"]),
        (HEAD + COPIED + BOTH + HOPPER, "8.0;compute_86", ["compute_80 compute_86 sm_80", "sm_90a"]),
        (HEAD + BOTH + "if(100 IN_LIST CMAKE_CUDA_ARCHITECTURES)\n" + HOPPER + "endif()", "10.0", ["sm_100", "sm_90a"]),
        (HEAD + "find_package(Torch)\n" + BOTH, "8.0;9.0+PTX", ["compute_90 sm_80 sm_90"] * 2),
        (HEAD + "set(CMAKE_CUDA_ARCHITECTURES native)\n" + BOTH + HOPPER, "8.0", ["sm_80", "sm_90a"]),
    ],
)
def test_archs_is_the_list_that_a_user_hands_to_the_build(text, archs, expected):
    assert Project(text, archs=archs).targets() == expected


def test_archs_goes_through_pytorch_and_an_intersection():
    text = HEAD + 'find_package(Torch)\nstring(REGEX MATCHALL "code=sm_[^ ]+" CODES "${CMAKE_CUDA_FLAGS}")\n'
    text += 'string(REGEX REPLACE "code=sm_([0-9]+)([0-9])" "\\\\1.\\\\2" ASKED "${CODES}")\nset(CMAKE_CUDA_FLAGS "")\n'
    text += (
        INTERSECT.replace("USER_ARCHS}", "ASKED}")
        + "add_library(other)\ntarget_compile_options(other PRIVATE ${OTHER_ARCHS})"
    )
    assert Project(text, archs="7.5;8.0;9.0").targets() == ["sm_80 sm_90", "sm_90a"]


def test_archs_replaces_a_spelled_out_list_whatever_an_inner_project_does():
    files = {
        "CMakeLists.txt": HEAD + "add_library(a a.cu)\nset_property(TARGET a PROPERTY CUDA_ARCHITECTURES 75 80)",
        "a.cu": '__global__ void k() { asm("cp.async.wait_all;"); }',
        "demo/CMakeLists.txt": HEAD + "add_library(b b.cu)",
        "demo/b.cu": "",
    }
    assert lint(files).places == [("missing-arch-guard", "a.cu", 1)]
    assert lint(files, "--archs", "8.0").places == []


def test_archs_that_reaches_no_file_says_so():
    project = Project(OLD_HEAD + "add_library(b a.cu b.cu)\n" + HOPPER, archs="8.0")
    assert project.targets() == ["sm_90a", "sm_90a"]
    assert "`archs` is not used" in project.build.notices[0]


@pytest.mark.parametrize("text", [HEAD + BOTH, ""])
def test_archs_may_vary_by_toolkit(text):
    project = Project(text, archs={"12.8": "7.0;10.0", "12.0": ["7.0"], "13.0": "7.5"})
    assert [project.targets(each)[0] for each in ("11.8", "12.6", "12.9", "13.1")] == [
        *("sm_70", "sm_70", "sm_100 sm_70", "sm_75")
    ]
    assert project.of("a.cu").min_cuda is None


def test_a_table_of_lists_needs_its_versions_quoted(tmp_path):
    write(tmp_path, {"culint.toml": 'archs = { 12.8 = ["8.0"] }', "a.cu": ""})
    result = culint(tmp_path, "check")
    assert (result.status, "in quotes" in result.err) == (2, True)


def test_each_list_stays_with_its_toolkits():
    old, new = (
        run_with("12.6", CMAKE_CUDA_ARCHITECTURES="70-real"),
        run_with("13.0", environment={"CUDAARCHS": "90-real"}),
    )
    project = Project(HEAD + DERIVED, old, new)
    assert (project.targets("12.6"), project.targets("13.0")) == (["sm_70", "unknown"], ["sm_90", "sm_90a"])
    assert project.of("b.cu").max_cuda is None


def test_options_stay_with_their_lists():
    text = HEAD + 'option(FAST "")\nadd_library(a a.cu)\nif(FAST)\nadd_library(b b.cu)\nendif()'
    runs = run_with(CMAKE_CUDA_ARCHITECTURES="75-real"), run_with(CMAKE_CUDA_ARCHITECTURES="90a-real", FAST="ON")
    assert Project(text, *runs).targets() == ["sm_75 sm_90a", "sm_90a"]


def test_a_test_machine_adds_to_what_ships_and_never_narrows_it():
    tested = run_with(role=Role.TESTS, CMAKE_CUDA_ARCHITECTURES="89-real")
    assert Project(HEAD + BOTH, tested, run_with(CMAKE_CUDA_ARCHITECTURES="80-real")).targets()[0] == "sm_80 sm_89"
    alone = Project(HEAD + BOTH, tested).of("a.cu")
    assert alone.images is None
    assert list(map(str, targets_in(alone.supported))) == ["sm_89"]
    assert len(targets_in(alone.possible)) > 20


def test_targets_beside_unknown_ones_are_built_in_any_case():
    build = Project(HEAD + "set(CMAKE_CUDA_ARCHITECTURES 80 ${MORE})\n" + BOTH).of("a.cu")
    assert (build.images, list(map(str, targets_in(build.supported)))) == (None, ["sm_80"])
    assert "`MORE`" in build.obstacle.reason


def test_a_release_list_replaces_one_that_the_project_does_not_spell_out():
    text = HEAD + 'set(SMS ${CMAKE_CUDA_ARCHITECTURES_ALL} CACHE STRING "")\nset(CMAKE_CUDA_ARCHITECTURES ${SMS})\n'
    assert Project(text + BOTH, run_with(SMS="80-real;90a-real")).targets()[0] == "sm_80 sm_90a"


def test_runs_without_cuda_do_not_count_against_the_limit():
    text = HEAD + 'option(USE_CUDA "")\nset(LEVEL 0 CACHE STRING "")\nsetup_init_architectures(p)\n' + BOTH
    others = (run_with(CMAKE_CUDA_ARCHITECTURES="75", USE_CUDA="OFF", LEVEL=str(level)) for level in range(9))
    assert Project(text, *others, run_with(CMAKE_CUDA_ARCHITECTURES="90-real")).targets()[0] == "sm_90"


def test_archs_stands_in_place_of_the_stated_lists():
    assert Project(HEAD + BOTH, run_with(CMAKE_CUDA_ARCHITECTURES="75"), archs="9.0").targets()[0] == "sm_90"


def test_a_toolkit_that_is_built_with_is_supported_but_is_no_minimum():
    build = Project(HEAD + BOTH, run_with("12.4", CMAKE_CUDA_ARCHITECTURES="80")).of("a.cu")
    assert (build.min_cuda, build.stated_min) == (Version(12, 4), None)
    assert toolkits_in(build.supported & HOST)[0] == Version(12, 4)
    assert toolkits_in(build.possible & DEVICE)[0] == Version(11, 0)


@pytest.mark.parametrize(("setting", "expected"), [("11.8", ["12.2", "12.8"]), ("12.6", ["12.6", "12.8"])])
def test_min_cuda_raises_and_never_lowers(setting, expected):
    text = HEAD + "find_package(CUDAToolkit 12.2)\nadd_library(a a.cu)\n"
    project = Project(
        text + "if(CUDAToolkit_VERSION GREATER_EQUAL 12.8)\nadd_library(b b.cu)\nendif()", min_cuda=setting
    )
    assert [str(project.of(name).min_cuda) for name in ("a.cu", "b.cu")] == expected
    assert str(project.of("b.cu").stated_min) == expected[0]


def test_code_is_not_stale_against_one_file_s_own_bound():
    text = (
        HEAD + "add_library(a a.cu)\nif(CMAKE_CUDA_COMPILER_VERSION GREATER_EQUAL 12.8)\nadd_library(b b.cu)\nendif()"
    )
    files = {"CMakeLists.txt": text, "a.cu": "", "b.cu": "#if __CUDACC_VER_MAJOR__ >= 12\nint x;\n#endif\n"}
    assert lint(files).places == []
    assert lint(files, "--min-cuda", "12.0").places == [("stale-workaround", "b.cu", 1)]


def test_a_toolkit_that_is_only_assumed_is_not_blamed_for_a_derived_target(tmp_path):
    cmake = HEAD + "find_package(CUDAToolkit 11.0 REQUIRED)\nset(GPU_ARCHS 80 CACHE STRING doc)\n"
    cmake += 'string(REPLACE "90" "90a" CMAKE_CUDA_ARCHITECTURES "${GPU_ARCHS}")\nadd_library(a a.cu)\n'
    write(tmp_path, {"CMakeLists.txt": cmake, "a.cu": "", "build.sh": 'cmake -DGPU_ARCHS="80;90" .'})
    assert culint(tmp_path, "check", "--select", "unsupported-arch").status == 0


def test_a_rung_is_not_a_supported_toolkit():
    ladder = "if(CMAKE_CUDA_COMPILER_VERSION LESS 12)\nset(A 35 90)\nelseif(CMAKE_CUDA_COMPILER_VERSION LESS 13)\n"
    ladder += "set(A 70 90a)\nelse()\nset(A 90a)\nendif()\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n"
    supported = Project(HEAD + ladder + BOTH).of("a.cu").supported
    assert (list(map(str, targets_in(supported))), str(toolkits_in(supported)[0])) == (["sm_70", "sm_90a"], "12.9")


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", "none"),
        ("add_subdirectory(absent)", "sm_80"),
        ("target_sources(a PRIVATE absent.cu)", "sm_80"),
        ("file(STRINGS list.txt MORE)\ntarget_sources(a PRIVATE ${MORE})", "sm_80"),
        ("if(USE_HIP)\nfile(GLOB MORE *.cu)\nendif()", "sm_80"),
        ("add_custom_command(OUTPUT x COMMAND nvcc ${SOURCE})", "sm_80"),
        ("outside_add_kernels(b.cu)", "sm_80"),
    ],
)
def test_only_a_fully_understood_build_leaves_a_file_out(more, expected):
    assert Project(HEAD + "add_library(a a.cu)\n" + more, archs="8.0").targets()[1] == expected


def test_an_override_checks_a_file_that_nothing_compiles():
    files = {
        "CMakeLists.txt": HEAD + "add_library(a a.cu)",
        "a.cu": "",
        "b.cu": '__global__ void k() { asm("cp.async.wait_all;"); }',
    }
    assert lint(files, "--archs", "7.5").places == []
    settings = {"culint.toml": '[[overrides]]\npaths = ["b.cu"]\narchs = ["7.5"]'}
    assert lint(files | settings).places == [("missing-arch-guard", "b.cu", 1)]


def test_a_finding_cites_the_branch_that_holds_its_target():
    ladder = "if(CMAKE_CUDA_COMPILER_VERSION LESS 13)\nset(A 70 80)\nelse()\nset(A 80 90 100 120)\nendif()\n"
    text = HEAD + ladder + "set(CMAKE_CUDA_ARCHITECTURES ${A})\nadd_library(a a.cu)"
    (finding,) = lint({"CMakeLists.txt": text, "a.cu": '__global__ void k() { asm("cp.async.wait_all;"); }'}).findings
    assert [(place["path"], place["line"]) for place in finding["related"]][-1] == ("CMakeLists.txt", 4)


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("", "CMake is given no list, so nvcc takes its default (CMakeLists.txt:2)"),
        (
            "set(CMAKE_CUDA_ARCHITECTURES native)",
            "`native` stands for the GPUs of the machine that builds (CMakeLists.txt:3)",
        ),
        ("set(CMAKE_CUDA_ARCHITECTURES ${MY_SMS})", "`MY_SMS` is left to whoever builds (CMakeLists.txt:3)"),
        ("string(STRIP $ENV{SMS} CMAKE_CUDA_ARCHITECTURES)", "the environment's `SMS` is left to whoever builds"),
        ("find_package(Torch)", "PyTorch takes `TORCH_CUDA_ARCH_LIST` from whoever builds (CMakeLists.txt:3)"),
        ("pick_archs(CMAKE_CUDA_ARCHITECTURES)", "the list comes from `pick_archs`, which is defined outside"),
        (
            'execute_process(COMMAND x OUTPUT_VARIABLE A)\nstring(REPLACE "." "" CMAKE_CUDA_ARCHITECTURES ${A})',
            "the list comes from `execute_process`, whose result only the build knows (CMakeLists.txt:3)",
        ),
        (
            "try_run(A B)\nwhile(A)\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 80)\nendwhile()",
            "the list comes from a loop whose end only the build knows (CMakeLists.txt:4)",
        ),
    ],
)
def test_unknown_targets_come_with_their_reason(tmp_path, setup, expected):
    write(tmp_path, {"CMakeLists.txt": f"{HEAD}{setup}\nadd_library(a a.cu)", "a.cu": ""})
    assert f"unknown: {expected}" in culint(tmp_path, "check", "--show-settings", "a.cu").out
    assert f"1 file: {expected}" in culint(tmp_path, "check").err
    assert f"In the way: {expected}" in culint(tmp_path, "init", "--stdout").out


def test_init_quotes_a_list_that_is_never_used(tmp_path):
    late = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 86-real 90a)\nendif()\n"
    write(tmp_path, {"CMakeLists.txt": HEAD + late + "add_library(a a.cu)", "a.cu": ""})
    text = culint(tmp_path, "init", "--stdout").out
    assert '#   CMakeLists.txt:4: 86-real 90a  (never used)\n# archs = ["8.6", "9.0a+PTX"]' in text


def test_init_proposes_bundled_libraries_as_vendored(tmp_path):
    files = {
        "LICENSE": "Copyright (c) 2024 Orchard Ltd.",
        ".gitmodules": '[submodule "x"]\n\tpath = libs/json\n',
        "libs/json/json.h": "",
        "libs/hash/LICENSE.txt": "Copyright 2019-2021 The Hash Authors",
        "libs/hash/src/hash.h": "",
        "csrc/cutlass/include/cutlass/cutlass.h": "",
        "tools/LICENSE": "Copyright 2025, Orchard Ltd.",
        "tools/own.cu": "",
    }
    write(tmp_path, files)
    text = culint(tmp_path, "init", "--stdout").out
    assert '# extend-vendored = ["/csrc/cutlass", "/libs/hash", "/libs/json"]' in text
