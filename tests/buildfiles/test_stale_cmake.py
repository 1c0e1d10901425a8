"""The fix for version tests in CMake that the oldest supported toolkit has settled."""

import pytest

from support import fixed, lint

HEAD = "project(p CUDA)\n"
FLAGS = ("--min-cuda", "12.4", "--select", "stale-workaround")


def project(text, head=HEAD):
    return {"CMakeLists.txt": head + text.replace("$V", "CMAKE_CUDA_COMPILER_VERSION"), "a.cu": ""}


LADDER = """
if($V VERSION_LESS 11.8)
  set(ARCHS 70 80)
elseif($V VERSION_LESS 12.0)
  set(ARCHS 70 80 90)
elseif($V VERSION_LESS 12.8)
  set(ARCHS 80 90a)
else()
  set(ARCHS 80 90a 100)
endif()
"""
STEPS = """set(ARCHS 75)
if($V VERSION_GREATER_EQUAL 11.0)
  list(APPEND ARCHS 80)
endif()
if($V VERSION_GREATER_EQUAL 11.8)
  list(APPEND ARCHS 90)
endif()
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (LADDER, "\nif($V VERSION_LESS 12.8)\n  set(ARCHS 80 90a)\nelse()\n  set(ARCHS 80 90a 100)\nendif()\n"),
        (STEPS, "set(ARCHS 75)\nlist(APPEND ARCHS 80)\nlist(APPEND ARCHS 90)\n"),
        ("\n# nvcc warns here.\nif($V VERSION_LESS 12)\n  set(A 1)\nendif() # old\n\nset(B 2)\n", "\nset(B 2)\n"),
        (
            "# Needs CUDA 11.2.\nif($V VERSION_GREATER 11.1)\n  # The pool.\n  set(A\n    1)\n"
            "else()\n  set(A 0)\nendif()\n",
            "# The pool.\nset(A\n  1)\n",
        ),
        ('if($V VERSION_GREATER 11.1)\n  set(A "x\n    y")\nendif()\n', 'set(A "x\n    y")\n'),
        ("if(UNIX AND ($V VERSION_LESS 11 OR X))\n  set(A 1)\nendif()\n", "if(UNIX AND X)\n  set(A 1)\nendif()\n"),
        ("if(X AND NOT $V VERSION_LESS 11 AND Y)\n  set(A 1)\nendif()\n", "if(X AND Y)\n  set(A 1)\nendif()\n"),
        (
            "IF (X)\n  SET(A 1)\nELSEIF ($V VERSION_GREATER 11)\n  SET(A 2)\nELSE (X)\n  SET(A 3)\nENDIF (X)\n",
            "IF (X)\n  SET(A 1)\nELSE ()\n  SET(A 2)\nENDIF ()\n",
        ),
        (
            "if(X)\n  if($V VERSION_LESS 11)\n    set(A 1)\n  else()\n    set(A 2)\n  endif()\nendif()\n",
            "if(X)\n  set(A 2)\nendif()\n",
        ),
    ],
)
def test_the_fix_is_ready_to_merge(before, after, line_end):
    files, expected = ({n: t.replace("\n", line_end) for n, t in project(text).items()} for text in (before, after))
    assert fixed(files, *FLAGS) == expected


@pytest.mark.parametrize("table", [LADDER, STEPS])
def test_a_table_of_rungs_is_one_finding(table):
    assert len(lint(project(table), *FLAGS).findings) == 1
    assert len(lint(project(f"{table}add_library(a a.cu)\n{table}"), *FLAGS).findings) == 2


def test_where_cuda_is_optional_the_test_stays():
    files = project(
        "find_package(CUDA)\nif(CUDA_VERSION VERSION_GREATER 11)\nadd_subdirectory(gpu)\nendif()", "project(p)\n"
    )
    assert [finding["fix"] for finding in lint(files, *FLAGS).findings] == [None]


@pytest.mark.parametrize(
    "text",
    [
        "find_package(CUDA)\nif(CUDA_VERSION_MAJOR GREATER 10)\n"
        "if(CUDA_VERSION_MINOR GREATER 7)\nset(A 1)\nendif()\nendif()",
        "if($V VERSION_LESS_EQUAL 12)\nset(A 1)\nendif()",
        "if(CUDAToolkit_VERSION VERSION_LESS 12)\nset(A 1)\nendif()\nfind_package(CUDAToolkit)",
        'if(CMAKE_CUDA_COMPILER_ID MATCHES "Clang")\nset(OTHER ON)\nendif()\nif(OTHER AND $V VERSION_LESS 11)\nendif()',
    ],
)
def test_a_test_that_is_wrong_or_about_clang_is_not_stale(text):
    assert lint(project(text), *FLAGS).findings == []
