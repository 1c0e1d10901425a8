"""The tool that compares the reading of a CMake project with CMake's own commands."""

import shutil

import pytest

from builds import Read
from culint.cuda.toolkits import Version
from support import write
from tools.cmake_agreement import compare, main


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ("-arch=compute_80 -DA", "has the same targets"),
        ("-arch=compute_90 -DA", "lacks a target"),
        ("-arch=compute_80", "has a wrong macro"),
    ],
)
def test_a_difference_is_named(flags, verdict):
    ours = Read("add_compile_options(-arch=compute_80 -DA)\nadd_library(a a.cu)")
    real = Read({"compile_commands.json": f'[{{"directory": ".", "file": "a.cu", "command": "nvcc {flags}"}}]'})
    assert [each[1] for each in compare(ours.build, real.build, Version(13, 0))] == [verdict]


@pytest.mark.skipif(not all(map(shutil.which, ("cmake", "nvcc", "make"))), reason="needs cmake, nvcc and make")
def test_cmake_adds_the_default_target_and_ignores_a_late_list(tmp_path, capsys):
    text = """
        cmake_minimum_required(VERSION 3.20)
        project(x LANGUAGES CUDA)
        set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "")
        add_definitions(-DKEPT -DGONE)
        remove_definitions(-DGONE)
        add_library(x a.cu)
        target_compile_options(x PRIVATE -gencode=arch=compute_86,code=sm_86 -DONE=1,TWO)"""
    write(tmp_path, {"CMakeLists.txt": text, "a.cu": ""})
    assert main([str(tmp_path)]) == 0
    assert "1 has the same targets" in capsys.readouterr().out
