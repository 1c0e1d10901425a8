"""What each file gets from a CMake project."""

import json
import shutil
import subprocess

import msgspec
import pytest

from builds import INTERSECT, ROOT, Read, names
from culint.buildfiles.model import Build
from culint.cuda.archlists import parse_list
from culint.cuda.toolkits import Version
from support import write

LIBRARY = "add_library(a a.cu)\n"


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("set(CMAKE_CUDA_ARCHITECTURES 80-real 90a 120-virtual)", "sm_80 sm_90a compute_90a compute_120"),
        ("add_compile_options(-arch=sm_90a)", "compute_90 sm_90a compute_90a"),
        ('set(CMAKE_CUDA_FLAGS "-O3 -gencode arch=compute_90a,code=sm_90a")', "sm_90a"),
        ('add_compile_options("--generate-code=arch=compute_80,code=[sm_86,compute_80]")', "compute_80 sm_86"),
        ("add_compile_options(-arch sm_75 -arch compute_80 -code sm_80)", "sm_80"),
        ("add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-arch=sm_75> $<$<BOOL:ON>:-arch=compute_80>)", "compute_80"),
        ("if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 80-real)\nendif()", "sm_80"),
        ('set(L $ENV{MY_ARCHS})\nif(NOT L)\nset(L 86-real)\nendif()\nset(CMAKE_CUDA_ARCHITECTURES "${L}")', "sm_86"),
        ('set(TORCH_CUDA_ARCH_LIST "8.0 9.0+PTX")\nfind_package(Torch)', "sm_80 sm_90 compute_90"),
        ("set(CMAKE_CUDA_ARCHITECTURES 80)\nfind_package(Torch)", None),
        ("set(CMAKE_CUDA_ARCHITECTURES native)", None),
        ("set(CMAKE_CUDA_ARCHITECTURES 80 ${EXTRA})", None),
        ("set(CMAKE_CUDA_ARCHITECTURES 80)\nrapids_cuda_init_architectures(x)", None),
        ("cuda_select_nvcc_arch_flags(GPU_FLAGS Auto)\nadd_compile_options(${GPU_FLAGS} -arch=sm_80)", None),
        ("", None),
        ('set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}")\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 80-real)', "sm_80"),
        (
            "try_run(A B RUN_OUTPUT_VARIABLE SM)\nif(NOT SM)\nset(SM 75)\nendif()\nset(CMAKE_CUDA_ARCHITECTURES ${SM})",
            None,
        ),
        ('option(CMAKE_CUDA_ARCHITECTURES "" OFF)\nadd_compile_options(-arch=compute_80)', "compute_80"),
        ("set(CMAKE_CUDA_ARCHITECTURES all-major)", "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120"),
        ("cuda_select_nvcc_arch_flags(F 7.5 Ampere+PTX)\nadd_compile_options(${F})", "sm_75 sm_80 compute_80"),
        ("set(TORCH_CUDA_ARCH_LIST Ampere)\nfind_package(Torch)", "sm_80 sm_86"),
        ('set(ENV{CUDAARCHS} "80-real;86-real")\nproject(p CUDA)', "sm_80 sm_86"),
        ('set(CMAKE_CUDA_FLAGS_RELEASE "-arch=compute_80")', "compute_80"),
        (
            "add_compile_options($<$<CONFIG:Debug>:-arch=compute_75> $<$<CONFIG:Release>:-arch=compute_80>)",
            "compute_75 compute_80",
        ),
        ("add_definitions(-arch=compute_80 -arch=compute_75)\nremove_definitions(-arch=compute_75)", "compute_80"),
        (
            "if(WIN32)\nset(CMAKE_CUDA_ARCHITECTURES 75)\nelse()\nset(CMAKE_CUDA_ARCHITECTURES 80-real)\nendif()",
            "sm_80",
        ),
    ],
)
def test_ways_to_name_targets(setup, expected):
    read = Read(f"{setup}\n{LIBRARY}")
    assert (None if read.of().only_tested else read.images()) == expected


def test_find_cuda_has_flags_for_each_configuration():
    assert Read("set(CUDA_NVCC_FLAGS_RELEASE -arch=compute_80)\ncuda_add_library(a a.cu)").images() == "compute_80"


def test_nvcc_splits_macros_and_folders_at_commas():
    flags = r"-DA=1,B -DC=x\\,y -Ione,two -Xcompiler=-DD,-O2 $<$<CONFIG:Debug>:-DE>"
    read = Read(f"add_compile_options({flags})\nadd_library(a a.cu b.cpp)", ("a.cu", "b.cpp"))
    assert dict(read.of().defines) == {"A": "1", "B": "1", "C": "x,y", "D": "1"}
    assert read.of().include_dirs == (f"{ROOT}/one", f"{ROOT}/two")
    assert dict(read.of("b.cpp").defines)["A"] == "1,B"


def test_targets_and_floor_follow_the_toolkit():
    read = Read(
        "find_package(CUDAToolkit 12.4 REQUIRED)\nset(CMAKE_CUDA_ARCHITECTURES 80-real)\n"
        "if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)\nlist(APPEND CMAKE_CUDA_ARCHITECTURES 100-real)\n"
        "add_library(b b.cu)\nendif()\n" + LIBRARY,
        ("a.cu", "b.cu"),
    )
    assert (read.images(toolkit="12.6"), read.images(toolkit="12.8")) == ("sm_80", "sm_80 sm_100")
    assert (read.of().min_cuda, read.of("b.cu").min_cuda) == (Version(12, 4), Version(12, 8))
    assert read.text(read.of().min_cuda_origin).startswith("find_package")
    assert read.text(read.of("b.cu").min_cuda_origin).startswith("if(CUDAToolkit_VERSION")


def test_an_option_keeps_its_sources_with_its_targets():
    read = Read(
        'option(NEW "")\nif(NEW)\nset(S a.cu)\nset(A 90a-real)\nelse()\nset(S b.cu)\nset(A 75-real)\nendif()\n'
        'add_library(x ${S} c.cu)\nset_target_properties(x PROPERTIES CUDA_ARCHITECTURES "${A}")\n'
        "if(NEW)\ntarget_compile_definitions(x PRIVATE WGMMA=2)\nendif()",
        ("a.cu", "b.cu", "c.cu"),
    )
    assert [read.images(name) for name in ("a.cu", "b.cu", "c.cu")] == ["sm_90a", "sm_75", "sm_75 sm_90a"]
    assert [read.of(name).defines for name in ("a.cu", "b.cu", "c.cu")] == [(("WGMMA", "2"),), (), ()]
    assert "WGMMA" in read.build.macro_names


def test_the_supported_list_stands_in_for_the_users():
    read = Read(INTERSECT, ("a.cu", "b.cu"))
    assert (read.images(), read.images("b.cu")) == ("sm_80 sm_90 sm_100", "sm_90a")
    assert [read.text(read.of(name).images_origin) for name in ("a.cu", "b.cu")] == ["8.0 9.0 10.0", "9.0a"]
    assert names(read.default("other.cuh")) == "sm_80 sm_90 sm_100"


def test_each_rung_keeps_its_place_through_an_intersection():
    ladder = "if(CUDA_VERSION LESS 13)\nset(KNOWN_ARCHS 7.0 8.0 9.0)\nelse()\nset(KNOWN_ARCHS 8.0 9.0 11.0)\nendif()"
    read = Read(INTERSECT.replace("set(KNOWN_ARCHS 8.0 9.0 10.0)", ladder), ("a.cu", "b.cu"))
    assert (read.images(toolkit="12.9"), read.images()) == ("sm_70 sm_80 sm_90", "sm_80 sm_90 sm_110")
    older, newer = sorted((each for each in read.of().listings if each.target.number == 80), key=lambda each: each.span)
    assert older.toolkits < newer.toolkits and not older.toolkits & newer.toolkits


def test_an_added_target_passes_through_intersections():
    read = Read(INTERSECT, ("a.cu", "b.cu"), added_archs=parse_list("12.0"))
    assert (read.images(), read.images("b.cu")) == ("sm_80 sm_90 sm_100 sm_120", "sm_90a sm_120a")


def test_each_project_has_its_own_default():
    read = Read(
        {
            "one/CMakeLists.txt": "project(one CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 80-real)\nadd_subdirectory(src)",
            "one/src/CMakeLists.txt": "file(GLOB_RECURSE S *.cu)\nadd_library(a ${S})",
            "two/CMakeLists.txt": "add_library(b b.cu)",
        },
        ("one/src/deep/a.cu", "two/b.cu"),
    )
    assert read.images("one/src/deep/a.cu") == names(read.default("one/x.cuh")) == "sm_80"
    assert read.default("two/x.cuh").images is read.default("x.cuh").images is None
    assert f"{ROOT}/one/src/CMakeLists.txt" in read.build.inputs


def test_the_back_end_is_cuda():
    read = Read(
        'set(BACKEND cpu CACHE STRING "")\noption(USE_HIP "" OFF)\nif(USE_HIP)\nadd_library(h a.cu)\n'
        "elseif(${BACKEND} STREQUAL cuda)\nadd_compile_options(-arch=compute_80)\n" + LIBRARY + "endif()"
    )
    assert read.images() == "compute_80"


def test_sources_of_other_back_ends_do_not_take_the_projects_targets():
    project = "set(CMAKE_CUDA_ARCHITECTURES 80-real)\nif(USE_ROCM)\nadd_library(h wave.cu)\nendif()\n" + LIBRARY
    unlisted = ("wave.cu", "rocm/x.cu", "passed_over.cu", "other/stray.cu")
    read = Read(project, ("a.cu", *unlisted))
    assert [names(read.default(name)) for name in unlisted] == [None, None, None, "sm_80"]


def test_a_file_as_saved_on_windows():
    text = b'\xef\xbb\xbf# caf\xe9\r\nSET (CMAKE_CUDA_ARCHITECTURES\r\n\t"80-real")\r\nADD_LIBRARY(a "d \xc3\xa9/a.cu")'
    read = Read(text, ("d \xe9/a.cu",))
    assert (read.images("d \xe9/a.cu"), read.text(read.of("d \xe9/a.cu").images_origin)) == ("sm_80", "80-real")


def test_a_build_survives_the_cache():
    build = Read(INTERSECT + "if(CUDA_VERSION VERSION_LESS_EQUAL 12)\nendif()", ("a.cu", "b.cu")).build
    assert build.entries and build.toolkit_tests and build.split_comparisons
    restored = msgspec.msgpack.decode(msgspec.msgpack.encode(build), type=Build)
    assert restored == build
    assert restored.of_file(f"{ROOT}/b.cu") == build.of_file(f"{ROOT}/b.cu")


@pytest.mark.skipif(not all(map(shutil.which, ("cmake", "nvcc", "make"))), reason="needs cmake, nvcc and make")
def test_the_reading_equals_the_commands_that_cmake_generates(tmp_path):
    sources = ("a.cu", "b.cu", "sub/c.cu")
    texts = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            set(CMAKE_CUDA_ARCHITECTURES 75-real 80)
            project(x LANGUAGES CUDA)
            add_library(base INTERFACE)
            target_include_directories(base INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/inc>)
            target_compile_definitions(base INTERFACE BASE=3)
            add_library(x a.cu b.cu)
            target_link_libraries(x PUBLIC base)
            target_compile_definitions(x PRIVATE OWN)
            set_property(SOURCE b.cu PROPERTY COMPILE_OPTIONS -gencode=arch=compute_86,code=sm_86 -DONE=1)
            add_compile_definitions(LATE)
            add_subdirectory(sub)""",
        "sub/CMakeLists.txt": """
            add_library(y c.cu)
            target_link_libraries(y PRIVATE x)
            include_directories(.)
            set_target_properties(y PROPERTIES CUDA_ARCHITECTURES 86-virtual CUDA_SEPARABLE_COMPILATION ON)""",
    }
    write(tmp_path, texts | dict.fromkeys(sources, ""))
    command = ["cmake", "-S", tmp_path, "-B", tmp_path / "out", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(command, check=True, capture_output=True)
    database = json.dumps(json.loads((tmp_path / "out/compile_commands.json").read_text()))
    ours, theirs = (Read(t, sources, str(tmp_path)) for t in (texts, {"compile_commands.json": database}))

    def facts(read, name):
        found = read.of(name)
        return read.images(name), sorted(found.defines), sorted(found.include_dirs), found.separable

    assert [facts(ours, name) for name in sources] == [facts(theirs, name) for name in sources]
    assert ours.images("b.cu") == "sm_75 sm_80 compute_80 sm_86"


@pytest.mark.parametrize(
    "text",
    [
        "find_package(CUDA)\nset(CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80)\ncuda_compile(objects a.cu)",
        """string(FIND "${SM}" 90 at)
        if(at GREATER -1)
          set(CMAKE_CUDA_ARCHITECTURES 90-real)
        else()
          set(CMAKE_CUDA_ARCHITECTURES 80-real)
        endif()
        add_library(a a.cu)""",
        """option(HERE "" OFF)
        add_library(a a.cu)
        target_compile_options(a PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:
          $<$<BOOL:${HERE}>: -arch=native >
          $<$<NOT:$<BOOL:${HERE}>>: -gencode=arch=compute_80,code=sm_80 >
        >)""",
    ],
    ids=["cuda_compile", "a search in a list that is not given", "an expression that spans items and options"],
)
def test_less_common_ways_to_a_list(text):
    assert Read(f"project(p CXX CUDA)\n{text}").images() == "sm_80"


def test_archs_is_not_handed_to_a_variable_that_cmake_sets_itself():
    text = """
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES 80-real)
      if(HERE)
        set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
      endif()
    endif()
    enable_language(CUDA)
    add_library(a a.cu)"""
    assert Read(text, archs=parse_list("9.0")).images() == "sm_90"


@pytest.mark.parametrize(("condition", "is_asked"), [("OLD", False), ("NOT NEW", True)])
def test_a_retired_target_counts_only_if_it_is_on_by_default(condition, is_asked):
    text = f"project(p CUDA)\nadd_library(a a.cu)\nif({condition})\n"
    text += "target_compile_options(a PRIVATE -gencode=arch=compute_20,code=sm_20)\nendif()"
    assert any(entry.asked for entry in Read(text).build.entries) == is_asked


def test_a_custom_command_that_calls_nvcc_has_only_its_own_flags():
    read = Read("""
        project(x CXX)
        set(CUDA_FOUND FALSE)
        find_package(CUDA)
        set(CMAKE_CUDA_FLAGS -arch=sm_90)
        if(CUDA_FOUND)
          add_custom_command(OUTPUT a.ptx COMMAND ${CUDA_NVCC_EXECUTABLE} -arch=sm_80 -DA=1 -ptx -o a.ptx a.cu
                             DEPENDS b.cu)
        endif()
    """)
    assert {str(image.virtual) for image, _ in read.of().images} == {"sm_80"}
    assert read.of().defines == (("A", "1"),)


def test_a_version_that_is_read_from_nvcc_may_choose_the_list():
    read = Read(r"""
        project(x CUDA)
        execute_process(COMMAND ${CUDA_NVCC_EXECUTABLE} "--version" OUTPUT_VARIABLE said)
        string(REGEX REPLACE ".*release ([0-9]+)\\.([0-9]+).*" "\\1\\2" number "${said}")
        add_library(a a.cu)
        if(number GREATER_EQUAL 130)
          set_target_properties(a PROPERTIES CUDA_ARCHITECTURES 75-real)
        else()
          set_target_properties(a PROPERTIES CUDA_ARCHITECTURES 50-real)
        endif()
    """)
    assert (read.images(toolkit="12.8"), read.images(toolkit="13.0")) == ("sm_50", "sm_75")


def test_a_command_for_a_second_toolkit_asks_nothing_of_the_first():
    read = Read("""
        set(compiler ${CUDA_NVCC_EXECUTABLE})
        set(arch sm_75)
        if(DEFINED CUDA11_NVCC_EXECUTABLE)
          set(compiler ${CUDA11_NVCC_EXECUTABLE})
          set(arch sm_35)
        endif()
        add_custom_command(OUTPUT a.cubin COMMAND ${compiler} -arch=${arch} --cubin a.cu COMMENT "nvcc")
    """)
    assert read.images() == "sm_75 compute_75"


def test_a_target_that_is_tried_on_nvcc_is_kept_where_the_toolkit_has_it():
    read = Read(r"""
        project(x CUDA)
        foreach(arch 70 80)
          execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -arch=sm_${arch} --dryrun a.cu RESULT_VARIABLE failed)
          if(${failed} EQUAL 0)
            list(APPEND kept ${arch}-real)
          endif()
        endforeach()
        add_library(a a.cu)
        set_target_properties(a PROPERTIES CUDA_ARCHITECTURES "${kept}")
    """)
    assert (read.images(toolkit="12.8"), read.images(toolkit="13.0")) == ("sm_70 sm_80", "sm_80")


def test_nvcc_lists_its_gpus_for_each_toolkit():
    read = Read(r"""
        project(x CUDA)
        execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE all)
        string(REGEX MATCHALL "[0-9]+" all "${all}")
        list(FILTER all INCLUDE REGEX "^7")
        add_library(a a.cu)
        set_target_properties(a PROPERTIES CUDA_ARCHITECTURES "${all}")
    """)
    assert read.images(toolkit="13.0") == "sm_75 compute_75"
    assert "sm_70" in read.images(toolkit="12.8")
