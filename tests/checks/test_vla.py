"""What a VLA finding says, when libclang is loaded, and whether GCC agrees with the fixtures."""

import re
import shutil
import subprocess
import sys

import pytest

from support import REPOSITORY, culint, lint, write

FIXTURES = REPOSITORY / "fixtures" / "vla"


def test_it_shows_the_way_back_to_the_run_time_value():
    source = "void f(int rows) {\n const int padded = rows + 7;\n const int n = padded / 8;\n float a[n];\n}\n"
    [finding] = lint(source, "--select", "vla").findings
    assert "the parameter `rows`" in finding["message"]
    assert sorted(label["line"] for label in finding["related"]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "source", "remedy"),
    [
        ("a.cu", "void f() { int n = 16; float a[n]; }", "declare it `constexpr`"),
        ("a.cu", "void f() { int n = 16; n *= 2; float a[n]; }", "use `std::vector`"),
        ("a.cu", "void f(int n) { float a[std::min(n, 8)]; }", "a `std::array` of that size"),
        ("a.cu", "void f(bool wide) { const int n = wide ? 8 : 4; float a[n]; }", "a `std::array` of that size"),
        ("a.cu", "__global__ void f(int n) { float a[n]; }", "template parameter"),
        ("a.c", "void f(int n) { float a[n]; }", "`malloc`"),
    ],
)
def test_the_remedy_fits(tmp_path, name, source, remedy):
    write(tmp_path, {name: source})
    assert remedy in culint(tmp_path, "check", "--no-cache", "--select", "vla").out


def test_a_base_class_is_found_when_a_header_on_the_way_is_absent():
    files = {
        "base.h": "namespace lib { struct Base { int dim; }; }",
        "index.h": '#include "absent.h"\nnamespace lib { struct Index : Base { void f(); }; }',
        "index.cpp": '#include "index.h"\nnamespace lib {\nvoid Index::f() { float a[dim]; }\n}',
    }
    assert lint(files, "--select", "vla").places == [("vla", "index.cpp", 3)]


@pytest.mark.parametrize(
    ("fixture", "is_loaded"),
    [("bad_locals_and_parameters.cu", False), ("bad_only_a_compiler_can_tell.cu", True)],
)
def test_libclang_is_loaded_only_where_syntax_does_not_settle_it(tmp_path, fixture, is_loaded):
    shutil.copy(FIXTURES / fixture, tmp_path)
    script = (
        "import sys; from culint.cli.main import main; main(['check', '--no-cache', '--select', 'vla']);"
        "sys.exit(7 if 'clang.cindex' in sys.modules else 8)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == (7 if is_loaded else 8), done.stderr


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@pytest.mark.parametrize(
    "fixture", ["bad_locals_and_parameters.cu", "bad_only_a_compiler_can_tell.cu", "good_only_a_compiler_can_tell.cu"]
)
def test_gcc_agrees(fixture):
    source = (FIXTURES / fixture).read_text().replace('#include "absent.h"', "#define ABSENT_LANES 4")
    source = source.replace("  // expect: vla", "")
    instance = "template void in_template<float, 2>(int);" if "in_template" in source else ""
    headers = [word for header in ("algorithm", "cstdint", "utility") for word in ("-include", header)]
    command = ["g++", "-xc++", "-std=c++17", "-fsyntax-only", "-Wvla", *headers, "-"]
    done = subprocess.run(command, input=source + instance, capture_output=True, text=True, check=True)
    warned = {int(line) for line in re.findall(r":(\d+):\d+: warning: .*Wvla", done.stderr)}
    assert set(lint(source, "--select", "vla").lines) == warned


def test_an_array_in_a_header_that_no_source_includes_breaks_no_build():
    files = {"old.cuh": "void fill(int n) { int values[n]; }\n", "a.cu": "void run() {}\n"}
    assert [each["severity"] for each in lint(files, "--select", "vla").findings] == ["warning"]
    files["a.cu"] = '#include "old.cuh"\n'
    assert [each["severity"] for each in lint(files, "--select", "vla").findings] == ["error"]


@pytest.mark.parametrize(("second", "count"), [('#include "shared.h"', 1), ("", 0)])
def test_a_header_is_for_other_systems_only_if_each_way_to_it_is(second, count):
    files = {
        "shared.h": "inline void f(int n) { float a[n]; }\n",
        "inner.h": second + "\n",
        "a.cpp": '#ifdef __linux__\n#include "shared.h"\n#endif\n#include "inner.h"\n',
        "b.cpp": '#ifdef __linux__\n#include "inner.h"\n#endif\n',
    }
    assert len(lint(files, "--select", "vla").findings) == count


def test_a_makefile_that_is_not_understood_still_shows_no_build_on_windows():
    files = {"a.cu": "void fill(int n) { int values[n]; }\n", "Makefile": "include $(RULES)\nNVCC = nvcc\n"}
    assert [each["severity"] for each in lint(files, "--select", "vla").findings] == ["warning"]
