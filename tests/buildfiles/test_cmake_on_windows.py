"""CMake's paths have forward slashes even where the system's have backslashes."""

import ntpath
import os
import sys
from types import SimpleNamespace

import pytest

import culint.buildfiles.cmake.reader  # noqa: F401 - its modules must be loaded to be patched
from builds import names
from culint.buildfiles.read import read_build
from culint.source.files import Files
from culint.source.options import Options

ROOT = "C:\\work\\project"
SOURCES = ("top.cu", "src\\a.cu", "src\\old\\b.cu")


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    system = SimpleNamespace(**(vars(os) | {"path": ntpath, "sep": "\\"}))
    for name, module in sys.modules.items():
        if name.startswith("culint.buildfiles") and hasattr(module, "os"):
            monkeypatch.setattr(module, "os", system)


def read(text, **others):
    texts = {"CMakeLists.txt": f"set(CMAKE_CUDA_ARCHITECTURES 80-real)\n{text}", **others}
    buffers = {f"{ROOT}\\{name}": texts.get(name, "").encode() for name in (*SOURCES, *texts)}
    return read_build(ROOT, list(buffers), Files(buffers), lambda _: Options())


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        ("file(GLOB S *.cu)", ["top.cu"]),
        ("file(GLOB S src/*.cu)", ["src\\a.cu"]),
        ("file(GLOB_RECURSE S *.cu)", list(SOURCES)),
        ("file(GLOB_RECURSE S ${CMAKE_SOURCE_DIR}/src/*.cu)", ["src\\a.cu", "src\\old\\b.cu"]),
        ('file(GLOB_RECURSE S *.cu)\nlist(FILTER S EXCLUDE REGEX "/old/")', ["top.cu", "src\\a.cu"]),
        (
            'file(GLOB_RECURSE S RELATIVE ${CMAKE_SOURCE_DIR} *.cu)\nlist(FILTER S INCLUDE REGEX "^src/a")',
            ["src\\a.cu"],
        ),
        ("file(GLOB_RECURSE S src/*.cu)\nlist(REMOVE_ITEM S ${CMAKE_CURRENT_LIST_DIR}/src/a.cu)", ["src\\old\\b.cu"]),
        ("aux_source_directory(src S)", ["src\\a.cu"]),
    ],
)
def test_sources_that_are_found(finding, expected):
    build = read(f"{finding}\nadd_library(x ${{S}})")
    assert [name for name in SOURCES if build.of_file(f"{ROOT}\\{name}")] == expected


def test_properties_and_include_folders_reach_a_subdirectory():
    inner = "add_library(x a.cu)\ninclude_directories(../inc)\n"
    inner += "set_property(SOURCE ${CMAKE_SOURCE_DIR}/src/a.cu PROPERTY COMPILE_OPTIONS -arch=compute_90 -DDIR=a/b)"
    (found,) = read("add_subdirectory(src)", **{"src\\CMakeLists.txt": inner}).of_file(f"{ROOT}\\src\\a.cu")
    assert (names(found), found.include_dirs) == ("sm_80 compute_90", (f"{ROOT}\\inc",))
    assert found.defines == (("DIR", "a/b"),)
