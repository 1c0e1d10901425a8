"""Broken, endless and random build files end with a notice, never with a guess or a crash."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builds import Read
from culint.buildfiles.cmake import variables
from culint.buildfiles.cmake.commands import COMMANDS
from culint.cuda.archlists import parse_list

CMAKE = "set(CMAKE_CUDA_ARCHITECTURES 80-real)\nadd_library(a a.cu)\n"
PYTHON = "from torch.utils.cpp_extension import CUDAExtension\nimport re\n"
EXTENSION = '\nCUDAExtension("x", ["a.cu"], extra_compile_args=["-arch=compute_80"])\n'


@pytest.fixture(autouse=True)
def a_lower_step_limit(monkeypatch):
    monkeypatch.setattr(variables, "MAX_WORK", 200_000)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("CMakeLists.txt", "while(TRUE)\nendwhile()", "steps"),
        ("CMakeLists.txt", "foreach(i RANGE 999999999999)\nset(x ${i})\nendforeach()", "steps"),
        ("CMakeLists.txt", "function(f)\nf()\nf()\nendfunction()\nf()", "deeper than the limit"),
        ("CMakeLists.txt", "macro(m)\nm()\nendmacro()\nm()", "deeper than the limit"),
        ("CMakeLists.txt", "include(CMakeLists.txt)", "deeper than the limit"),
        ("CMakeLists.txt", "add_subdirectory(.)", "deeper than the limit"),
        ("CMakeLists.txt", 'set(s x)\nwhile(1)\nset(s "${s}${s}")\nendwhile()', "string grows"),
        ("CMakeLists.txt", "set(s x)\nwhile(1)\nlist(APPEND s ${s})\nendwhile()", "limit"),
        ("CMakeLists.txt", "string(REPEAT x 99999999999 s)", "string grows"),
        ("CMakeLists.txt", 'string(REPEAT x 999999 s)\nstring(REPLACE x "${s}" s "${s}")', "string grows"),
        ("CMakeLists.txt", 'string(REPEAT x 99999 s)\nstring(REGEX REPLACE x "${s}" s "${s}")', "string grows"),
        ("CMakeLists.txt", "if(1)\n" * 3000 + "endif()\n" * 3000, "nests too deeply"),
        ("CMakeLists.txt", "set(x " + "${" * 3000 + "y" + "}" * 3000 + ")", "nests too deeply"),
        ("CMakeLists.txt", "if(x)\nset(a", "not valid CMake"),
        ("CMakeLists.txt", "endif()", "not valid CMake"),
        ("CMakeLists.txt", "#" * (3 << 20), "larger than the limit"),
        ("CMakeLists.txt", "\0", "NUL bytes"),
        ("setup.py", "while True: pass", "steps"),
        ("setup.py", "def f(): f()\nf()", "deeper than the limit"),
        ("setup.py", "s = 'x'\nwhile True: s += s", "string grows"),
        ("setup.py", "s = [1]\nwhile True: s += s", "limit"),
        ("setup.py", "for i in range(10000 * 10000): pass", "list grows"),
        ("setup.py", "s = 'x'\nfor i in range(19): s += s\nk = []\nwhile True: k.append(s + 'y')", "steps"),
        ("setup.py", "def (", "not valid Python"),
        ("setup.py", "x = " + "-" * 100_000 + "1", "nests too deeply"),
        ("build.toml", "[kernel", "not read"),
        ("build.toml", "[kernel.a]\nsrc = 3", "Expected `array`"),
        ("build.toml", '[kernel.a]\ncuda-minver = "new"', "not a CUDA version"),
        ("compile_commands.json", "[{", "not read"),
        ("compile_commands.json", "{}", "Expected `array`"),
    ],
    ids=lambda value: value[:24],
)
def test_a_notice_names_the_cause(name, text, cause):
    whole = {"CMakeLists.txt": CMAKE + text, "setup.py": PYTHON + text + EXTENSION}.get(name, text)
    read = Read({name: whole})
    (notice,) = read.build.notices
    assert notice.startswith(name)
    assert cause in notice
    assert read.build.units_of_file == {}
    assert read.default("a.cu").images is None


@pytest.mark.parametrize(
    "text",
    [
        f'string(REGEX MATCH "^(a+)+$" x {"a" * 60}b)',
        f'if({"a" * 900} MATCHES "{".*" * 12}b")\nendif()',
        'math(EXPR x "1 / 0")\nmath(EXPR x "1 << 99999999999")',
        "execute_process(COMMAND x OUTPUT_VARIABLE left)\nwhile(left)\nendwhile()",
        "".join(f'option(O{n} "")\nif(O{n})\nstring(APPEND CMAKE_CUDA_FLAGS " -f{n}")\nendif()\n' for n in range(60)),
        "".join(f'option(O{n} "")\nif(O{n})\nset(F ${{F}} -f{n})\nendif()\n' for n in range(60)) + "list(GET F 0 x)",
        "add_library(b b.cu)\ntarget_link_libraries(a b)\ntarget_link_libraries(b a)",
        "include_guard()\ninclude(CMakeLists.txt)",
        'set(x "$ENV{ProgramFiles(x86)}")',
    ],
    ids=lambda value: value[:24],
)
def test_hard_cmake_that_does_not_touch_the_targets_leaves_them_known(text):
    read = Read(CMAKE + text)
    assert (read.images(), read.build.notices) == ("sm_80", ())


@pytest.mark.parametrize(
    "text",
    [
        "t = 1\nfor i in range(80): t = (t, t)\nd = {t: t == t}",
        "x = 9 ** 9 ** 9 ** 9",
        "x = 'a' * 10000000000",
        "x = '%999999999s' % 1",
        f"re.match('(a+)+$', '{'a' * 60}b')",
    ],
)
def test_hard_python_that_does_not_touch_the_targets_leaves_them_known(text):
    assert Read({"setup.py": PYTHON + text + EXTENSION}).images() == "compute_80"


def test_a_setup_script_is_never_run(tmp_path):
    witness = tmp_path / "ran"
    body = f"import os, subprocess\nopen({str(witness)!r}, 'w')\nos.mkdir({str(witness)!r})\n"
    assert Read({"setup.py": PYTHON + body + f"subprocess.run(['touch', {str(witness)!r}])" + EXTENSION}).images()
    assert not witness.exists()


CMAKE_WORDS = """
a a.cu x f 80 9.0a 0 -1 99 "" ${x} "${x}" ${ARGN} ${${x}} $ENV{x} ${U} ${CUDA_VERSION}
CUDA_VERSION CUDAToolkit "8.0;9.0"
APPEND GET FIND SORT FILTER REGEX REPLACE MATCH MATCHALL TRANSFORM INSERT REMOVE_AT POP_BACK SUBSTRING JOIN GLOB EXPR
CACHE BOOL PARENT_SCOPE PROPERTY PROPERTIES SOURCE TARGET COMPILE_FLAGS CUDA_ARCHITECTURES CMAKE_CUDA_ARCHITECTURES
PARSE_ARGV RANGE IN LISTS ZIP_LISTS NOT AND MATCHES VERSION_LESS DEFINED IN_LIST ALIAS FATAL_ERROR RELATIVE COMPARE
-gencode arch=compute_ -arch=sm_80 $<1: > $<IF:,> "(" [ * \\\\ ; . () \xe9 PROPAGATE
"""
cmake_arguments = st.lists(st.sampled_from(CMAKE_WORDS.split()), max_size=6).map(" ".join)
cmake_names = st.sampled_from(
    [*filter(COMMANDS.get, filter(None, COMMANDS)), *["list", "string", "set", "f", "break"] * 5]
)
cmake_texts = st.recursive(
    st.builds("{}({})\n".format, cmake_names, cmake_arguments),
    lambda inner: st.builds(
        "{0}({1})\n{2}end{0}()\n".format,
        st.sampled_from(["if", "foreach", "while", "function", "macro", "block"]),
        cmake_arguments,
        st.lists(inner, max_size=3).map("".join),
    ),
    max_leaves=5,
)
PYTHON_ATOMS = """
x y 0 -1 None 1.5 b'' [] {} () 'a.cu' '-arch=sm_80' '8.0' re torch.version.cuda os.environ Path('.')
Version('12') cuda_version nvcc_major nvcc_minor CUDAExtension f
list map dict sorted zip int str range os.getenv glob"""
PYTHON_SHAPES = [
    *("({}+{})", "({}%{})", "({}/{})", "({}<{})", "({})[{}]", "({})[{}:]", "({})({})", "({})(*{})", "({})(**{})"),
    *("[{},{}]", "({},{})", "{{{}:{}}}", "{{{},{}}}"),
    *(f"({{}}).{name}({{}})" for name in ("append", "update", "split", "join", "format", "glob", "get", "pop")),
    *("({} and {})", "({} in {})", "({} if u else {})", "[{} for x in {}]", "(lambda x: {})({})"),
    *("CUDAExtension('x', {}, extra_compile_args={})", "CUDAExtension(include_dirs={}, define_macros={})"),
]
python_expressions = st.recursive(
    st.sampled_from(PYTHON_ATOMS.split()),
    lambda inner: st.builds(str.format, st.sampled_from(PYTHON_SHAPES), inner, inner),
    max_leaves=5,
)
PYTHON_STATEMENTS = [
    *("x = {}; y = {}", "x, *y = {}, {}", "x += {}; y += {}", "x[{}] = {}", "if {}: x = {}", "for x, y in {}: y = {}"),
    *("def f(x={}): return {}", "assert {}, {}", "if {}: raise {}", "os.environ['TORCH_CUDA_ARCH_LIST'] = {} or {}"),
]
python_texts = st.builds(str.format, st.sampled_from(PYTHON_STATEMENTS), python_expressions, python_expressions)
IMPORTS = "import os, torch\nfrom glob import glob\nfrom pathlib import Path\nfrom packaging.version import Version\n"
fuzz = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def assert_sound(read):
    for entry in read.build.entries:
        assert str(entry.target.number) in read.text(entry.span).replace(".", "")
    assert all("\0" not in notice for notice in read.build.notices)


@fuzz
@given(st.lists(cmake_texts, max_size=6).map("".join))
def test_random_cmake(text):
    assert_sound(Read(CMAKE + "set(x 80 90)\n" + text))


@settings(fuzz, max_examples=100)
@given(st.lists(cmake_texts, max_size=6).map("".join))
def test_random_cmake_that_is_handed_a_list(text):
    head = "cmake_minimum_required(VERSION 3.24)\nproject(p CUDA)\nset(x ${CMAKE_CUDA_ARCHITECTURES})\n"
    assert_sound(Read(head + text + "add_library(a a.cu)", archs=parse_list("8.0;9.0a")))


@fuzz
@given(st.lists(python_texts, max_size=4).map("\n".join))
def test_random_python(text):
    assert_sound(Read({"setup.py": PYTHON + IMPORTS + "x = []\n" + text + EXTENSION}))


INTACT = {
    "CMakeLists.txt": CMAKE + 'if(CUDA_VERSION VERSION_LESS 12)\nset(x "${y}" [[z]]) # c\nendif()\n',
    "setup.py": PYTHON + EXTENSION,
    "build.toml": '[kernel.a]\ncuda-capabilities = ["8.0", "9.0a"]\ncuda-minver = "12.8"\nsrc = ["a.cu"]\n',
    "compile_commands.json": '[{"directory": ".", "file": "a.cu", "command": "nvcc -arch=sm_80 -DX -optf x"}]',
}


@fuzz
@given(st.sampled_from(list(INTACT)), st.integers(0, 130), st.integers(0, 4), st.binary(max_size=3))
def test_damaged_files(name, at, removed, inserted):
    data = INTACT[name].encode()
    assert_sound(Read({name: data[:at] + inserted + data[at + removed :]}))


def test_a_helper_that_calls_itself_is_given_up_before_the_options_are():
    options = "".join(f'option({side}{n}_${{level}} "")\n' for side in "AB" for n in range(8))
    pairs = " OR ".join(f"(A{n}_${{level}} AND B{n}_${{level}})" for n in range(8))
    body = f"{options}if({pairs})\nset(seen${{level}} 1 PARENT_SCOPE)\nendif()\n"
    deeper = 'if(level LESS 60)\nmath(EXPR next "${level} + 1")\nwalk(${next})\nendif()\n'
    read = Read(f"function(walk level)\n{body}{deeper}endfunction()\nwalk(0)\n{CMAKE}")
    assert (read.images(), read.build.notices) == ("sm_80", ())


def test_options_take_their_defaults_when_they_combine_in_too_many_ways():
    options = "".join(f'option({side}{n} "")\n' for side in "AB" for n in range(20))
    pairs = " OR ".join(f"(A{n} AND B{n})" for n in range(20))
    read = Read(f"{options}if({pairs})\nadd_compile_options(-arch=sm_90)\nendif()\n{CMAKE}")
    assert read.images() == "sm_80"
    assert "every option at its default" in read.build.notices[0]


def test_a_helper_that_branches_too_much_is_left_out():
    pairs = " OR ".join(f"(A_{n} AND B_{n})" for n in range(20))
    known = " AND ".join(f"{side}_{n}" for side in "AB" for n in range(20))
    helper = f"function(fetch)\nif({known} OR {pairs})\nset(found 1 PARENT_SCOPE)\nendif()\nendfunction()\nfetch()\n"
    read = Read(helper + CMAKE)
    assert (read.images(), read.build.notices) == ("sm_80", ())


SCRIPTS = {
    "ci/a.sh": 'f() { L=(${1//./} "${A[@]:1}"); }; f 8.0\ncase $X in a) cd b;; esac\nfor a in $L; do [[ $a -gt 7 ]] && '
    "nvcc -arch=sm_$a a.cu; done\necho $(cut -f1 <<< $L | sed s/a/b/); docker run -e A x make; git clone a://b\n",
    "Makefile": "include b.mk\nifeq ($(A),1)\nelse\nG := $(foreach s,$(word 1,80),-arch=sm_$s)\nendif\n"
    "define d\nendef\n%.o: %.cu\n\tnvcc $(G:a=b) $(call d,1) $(shell echo) $<\n",
    "Dockerfile": 'ARG V=12.8\nFROM nvidia/cuda:$V AS a\nENV TORCH_CUDA_ARCH_LIST="8.0 9.0" B=${V}\nWORKDIR /a\n'
    'RUN ["pip", "install", "."]\nRUN <<E\ncmake -S .\nE\n',
    ".github/workflows/a.yml": "jobs:\n a:\n  strategy: {matrix: {cuda: [12.8], include: [{l: 8.0}]}}\n  steps:\n"
    "  - if: matrix.l[0] && !contains(fromJSON('[1]'), format('{0}', 1))\n    run: CUDAARCHS=${{ matrix.l }} cmake .\n",
    "build.rs": "const A: &[u8] = &[80];\nfn main() { let mut b = cc::Build::new(); for a in A.iter().map(|a| *a) { "
    'if a > 7 { b.cuda(true).flag(&format!("-arch=sm_{}", a)); } } match env::var("A") { Ok(v) => v, _ => 1 }; }',
    "CMakePresets.json": '{"configurePresets": [{"name": "a", "inherits": "a", "cacheVariables": {"CUDA_ARCHS": 80}}]}',
    "pyproject.toml": '[tool.cibuildwheel]\nenvironment = "CUDA_ARCHS=80"\n[tool.scikit-build]\ncmake.args = ["-DA"]\n',
    "meta.yaml": '{% set a = "80" %}\nbuild:\n  script_env: ["CUDA_ARCHS={{ a }}"]\n  script: pip install .\n',
    ".gitlab-ci.yml": "a: {image: cuda:12.8, parallel: {matrix: [{CUDA_ARCHS: [80]}]}, script: [cmake .], extends: a}",
}
edits = st.tuples(st.integers(0, 240), st.integers(0, 6), st.text("\"'$(){}[]\\\n\t:=,%#!-*/ a1\xe9", max_size=3))


@settings(fuzz, max_examples=600)
@given(st.sampled_from(list(SCRIPTS)), st.lists(edits, max_size=3))
def test_damaged_scripts(name, changes):
    text = SCRIPTS[name]
    for at, removed, inserted in changes:
        text = text[: at % len(text)] + inserted + text[at % len(text) + removed :]
    assert_sound(Read({name: text}))
