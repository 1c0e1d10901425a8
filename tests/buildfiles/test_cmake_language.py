"""The evaluator against `cmake -P`: the same script must leave the same values, in every world."""

import itertools
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake.commands import COMMANDS
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project_commands import enter_directory
from culint.buildfiles.cmake.scripts import Scripts
from culint.buildfiles.cmake.values import to_text
from culint.buildfiles.cmake.worlds import ALWAYS
from culint.buildfiles.collector import Collector
from culint.buildfiles.tree import Tree
from culint.cuda.toolkits import Version
from culint.source.files import Files
from culint.source.options import Options

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")

SCRIPTS = {
    "quoting": r"""
        set(x "a b" c\;d "" e)
        set(r1 "${x}")
        set(r2 ${x})
        set(r3 [=[${x};]]]=] -DN="a b" $(MAKE) "tab\t\"q\" \
continued")
        set(name x)
        set(r4 pre${${name}}post)
        set(r5 a[b;c]d)
        list(LENGTH r5 r6)""",
    "lists": """
        set(r1 10.0 9.0a 8.6 9.0a 12.0+PTX)
        list(REMOVE_DUPLICATES r1)
        set(r2 ${r1})
        list(SORT r2 COMPARE NATURAL ORDER DESCENDING)
        list(GET r2 0 -1 r3)
        list(FIND r2 8.6 r4)
        list(SUBLIST r2 1 2 r5)
        list(INSERT r5 1 x y)
        list(REMOVE_AT r5 0)
        list(TRANSFORM r1 REPLACE "^([0-9]+)[.]" "sm_\\\\1" OUTPUT_VARIABLE r6)
        list(TRANSFORM r6 APPEND -real REGEX "a$")
        list(TRANSFORM r6 REPLACE "(.+)" "\\\\0;\\\\1-virtual" AT -1)
        list(TRANSFORM r6 TOUPPER FOR 0 2 2 OUTPUT_VARIABLE r9)
        list(POP_BACK r1 r7)
        list(PREPEND r1 7.5)
        list(REMOVE_ITEM r1 "7.5;8.6" 10.0)
        list(FILTER r2 EXCLUDE REGEX "\\\\+PTX$")
        list(REVERSE r2)
        list(JOIN r2 ", " r8)""",
    "strings": r"""
        string(REGEX MATCH "V([0-9]+)\\.([0-9]+)" r1 "release 12.8, V12.8.93")
        set(r2 ${CMAKE_MATCH_2}${CMAKE_MATCH_1})
        string(REGEX MATCHALL "sm_[0-9]+[af]?" r3 "sm_90a,sm_100 " sm_120f)
        string(REGEX REPLACE "([0-9]+)([0-9])" "\\1.\\2" r4 "90;100")
        string(REPLACE " " ";" r5 "a b  c")
        string(SUBSTRING abcdef 2 -1 r6)
        string(TOUPPER ${r6} r6)
        string(FIND abcabc bc r7 REVERSE)
        string(APPEND r7 "-" x y)
        string(PREPEND r7 "<")
        string(JOIN + r8 a b c)
        string(REGEX MATCH "a{2}[\\d]" r9 "aa1 a{2}d")""",
    "arithmetic": """
        math(EXPR r1 "12 * 1000 + 8 * 10")
        math(EXPR r2 "-7 / 2 + -7 % 4 - (1 << 4 | 3) ^ ~5")
        math(EXPR r3 "0x10 + 010" OUTPUT_FORMAT HEXADECIMAL)""",
    "conditions": """
        set(name value)
        set(off OFF)
        set(pair OFF OFF)
        set(items a b)
        macro(try)
          if(${ARGN})
            list(APPEND r1 yes)
          else()
            list(APPEND r1 no)
          endif()
        endmacro()
        try(1 OR 0 AND 0)
        try(NOT off AND name STREQUAL value)
        try(pair)
        try(12.10 VERSION_GREATER 12.9)
        try(12.10 GREATER 12.9)
        try(12.0.1 VERSION_LESS_EQUAL 12)
        try(90a EQUAL 90)
        try(b IN_LIST items)
        try(x-NOTFOUND OR 0.0)
        try(DEFINED name AND NOT DEFINED nothing)
        try()
        if("name" STREQUAL "value" OR NOT (off OR name MATCHES "^v(al)"))
          set(r2 wrong)
        elseif(CMAKE_MATCH_1 STREQUAL al)
          set(r2 right)
        endif()""",
    "loops": """
        set(a 1 2 3)
        set(b x y)
        foreach(i RANGE 2 10 3)
          list(APPEND r1 ${i})
        endforeach()
        foreach(i IN LISTS a b ITEMS z)
          if(i STREQUAL 2)
            continue()
          elseif(i STREQUAL y)
            break()
          endif()
          list(APPEND r2 ${i})
        endforeach()
        foreach(p q IN ZIP_LISTS a b)
          list(APPEND r3 "${p}${q}")
        endforeach()
        set(r4 1)
        while(r4 LESS 100)
          math(EXPR r4 "${r4} * 3")
        endwhile()""",
    "calls": """
        function(f out first)
          set(${out} "${first}|${ARGC}|${ARGV2}|${ARGN}" PARENT_SCOPE)
          set(r2 hidden)
          return()
          set(${out} late PARENT_SCOPE)
        endfunction()
        f(r1 "a;b" c d)
        function(g)
          cmake_parse_arguments(PARSE_ARGV 1 A "FAST;SLOW" "NAME" "SRCS;NONE")
          set(r3 "${A_FAST}/${A_SLOW}/${A_NAME}/${A_SRCS}/${A_NONE}/${A_UNPARSED_ARGUMENTS}" PARENT_SCOPE)
        endfunction()
        g(skip stray SRCS a b FAST NAME n extra SRCS c)
        macro(m name)
          set(${name} ${ARGN})
        endmacro()
        m(r4 1 2)
        block(PROPAGATE r5)
          set(r5 kept)
          set(r6 lost)
        endblock()
        set(r7 first CACHE STRING "")
        set(r7 second CACHE STRING "")""",
    "repeated calls": """
        function(inner out)
          if(flag)
            set(${out} "${out}${suffix}" PARENT_SCOPE)
          endif()
        endfunction()
        function(outer)
          inner(kept)
          set(got ${kept} PARENT_SCOPE)
        endfunction()
        foreach(flag ON OFF ON)
          foreach(suffix a b a)
            set(kept old${suffix})
            outer()
            list(APPEND r1 ${got})
          endforeach()
        endforeach()""",
    "paths": """
        get_filename_component(r1 /a/b.tar.gz NAME_WE)
        get_filename_component(r2 /a/b/c.cu DIRECTORY)
        get_filename_component(r3 ../x.cu ABSOLUTE BASE_DIR /a/b)
        file(RELATIVE_PATH r4 /a/b /a/c/d.cu)
        set(p /a/b.cu)
        cmake_path(GET p EXTENSION r5)
        cmake_path(APPEND p c OUTPUT_VARIABLE r6)
        separate_arguments(r7 UNIX_COMMAND "-a 'b c' -d")""",
}
RESULTS = [f"r{number}" for number in range(1, 10)]


def with_cmake(folder, script, worlds):
    """One process runs the script in each world, inside a function, which keeps the runs apart."""
    shown = "".join(f"<${{{name}}}>" for name in RESULTS)
    (folder / "script.cmake").write_text(script + "\n")
    driver = f'cmake_minimum_required(VERSION 3.25)\nfunction(go CUDA_VERSION X Y)\ninclude("{folder}/script.cmake")\n'
    driver += f'message("{shown}")\nendfunction()\n' + "".join(f"go({' '.join(world)})\n" for world in worlds)
    (folder / "driver.cmake").write_text(driver)
    done = subprocess.run(["cmake", "-Wno-dev", "-P", folder / "driver.cmake"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return re.findall(r"(?m)^<.*>$", done.stderr)


def with_culint(script, worlds):
    path = "/project/CMakeLists.txt"
    files = Files({path: f'option(X "")\noption(Y "")\n{script}\n'.encode()})
    run = Interpreter(Scripts(Collector(Tree("/project", [path], files), lambda _: Options())), COMMANDS)
    enter_directory(run, path, ALWAYS)
    run.scope = run.project.directory.scope
    for toolkit, *switches in worlds:
        world = toolkit_sets.between(Version.parse(toolkit), Version.parse(toolkit))
        for name, setting in zip("XY", switches, strict=True):
            changed = run.question(("option", name))
            world = run.both(world, changed if setting == "ON" else run.negate(changed))
        yield "".join(f"<{to_text(run.get_own(name, world))}>" for name in RESULTS)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_gives_what_cmake_gives(name, tmp_path):
    worlds = [("12.8", "OFF", "OFF")]
    assert list(with_culint(SCRIPTS[name], worlds)) == with_cmake(tmp_path, SCRIPTS[name], worlds)


variables = st.sampled_from(RESULTS[:3])
words = st.sampled_from(["80", "9.0a", "x", "OFF", "K", "${r1}", "${r2}", '"${r3}"', "a${r1}b", "${CUDA_VERSION}"])
arguments = st.lists(words, min_size=1, max_size=3).map(" ".join)
atoms = st.sampled_from(
    ["X", "Y", "CUDA_VERSION VERSION_LESS 12.8", "${CUDA_VERSION} VERSION_GREATER 12.9", "r1", "80 IN_LIST r2"]
) | st.sampled_from(['r3 MATCHES "x$"', 'r1 STREQUAL "${r2}"'])
conditions = atoms | st.builds("{} {} {}".format, atoms, st.sampled_from(["AND", "OR", "AND NOT"]), atoms)
commands = st.one_of(
    st.builds("set({} {})".format, variables, arguments),
    st.builds("list({} {} q {})".format, st.sampled_from(["APPEND", "PREPEND", "REMOVE_ITEM"]), variables, arguments),
    st.builds("list({} {})".format, st.sampled_from(["REMOVE_DUPLICATES", "SORT", "REVERSE"]), variables),
    st.builds("list(LENGTH {} {})".format, variables, variables),
    st.builds("string(APPEND {} q {})".format, variables, arguments),
    st.builds('string(REPLACE "0" "1" {} "${{{}}}")'.format, variables, variables),
    st.builds("{}({} q {})".format, st.sampled_from(["pick", "keyed", "count"]), variables, arguments),
)
blocks = st.recursive(
    commands,
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("\n".join),
        st.builds("if({})\n{}\nelse()\n{}\nendif()".format, conditions, inner, inner),
        st.builds("if({})\n{}\nendif()".format, conditions, inner),
        st.builds(
            "foreach(i {})\nif({})\nbreak()\nendif()\nlist(APPEND r4 ${{i}})\nendforeach()".format, arguments, atoms
        ),
    ),
    max_leaves=8,
)
PRELUDE = """
function(pick out first)
  if(Y)
    return()
  endif()
  set(${out} ${ARGN} ${first} PARENT_SCOPE)
endfunction()
macro(keyed out)
  cmake_parse_arguments(P "x" "K" "q" ${ARGN})
  set(${out} "${P_x}:${P_K}" ${P_q} ${P_UNPARSED_ARGUMENTS})
endmacro()
function(count out)
  foreach(item ${ARGN})
    list(APPEND seen "<${item}")
  endforeach()
  set(${out} ${ARGC} ${seen} PARENT_SCOPE)
endfunction()
set(r1 80)
set(r2 x 80)
set(r3 OFF)
set(r4 "")
"""
WORLDS = list(itertools.product(["12.6", "12.9", "13.0"], ["ON", "OFF"], ["ON", "OFF"]))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(blocks, min_size=2, max_size=4).map("\n".join))
def test_one_run_equals_a_run_of_cmake_in_each_world(tmp_path_factory, script):
    folder = tmp_path_factory.getbasetemp()
    assert list(with_culint(PRELUDE + script, WORLDS)) == with_cmake(folder, PRELUDE + script, WORLDS)
