"""What a macro means in a header that is reached in several ways, and what a limit leaves."""

import sys

import pytest

from culint.cuda.configs import GRID
from culint.cuda.truth import ALWAYS, by_default, possibly
from culint.diagnostics.unknown_macros import unknown_condition
from culint.parse.tokens import spell
from culint.preprocess.variants import span_of, token_variants
from hostile import each
from oracles import project_of

TESTS_N = "#pragma once\n#if N == 1\nhere\n#endif\n"


def place(files, name):
    return project_of(files).unit(f"/project/{name}"), files[name].index("here")


def verdict(files, name="k.h"):
    """Whether the word `here` is compiled: True, False, or None if that is not known."""
    unit, offset = place(files, name)
    where = unit.project.presence.at(unit, offset)
    return True if by_default(where) == GRID else None if possibly(where) else False


def sources(values):
    return {f"m{index:03}.cu": f'#define N {value}\n#include "k.h"\n' for index, value in enumerate(values)}


@pytest.mark.parametrize("odd_one", [0, 12, 199])
def test_every_includer_is_asked(odd_one):
    files = {"k.h": TESTS_N} | sources(2 if index == odd_one else 1 for index in range(200))
    assert verdict(files) is None
    assert "define differently" in unknown_condition(*place(files, "k.h")).reason


def test_includers_that_agree_decide():
    assert verdict({"k.h": TESTS_N} | sources([1] * 200)) is True
    assert verdict({"k.h": TESTS_N} | sources([2] * 200)) is False


def test_past_the_limit_on_includers_it_is_unknown():
    assert verdict({"k.h": TESTS_N} | sources([1] * 600)) is None


def test_a_source_that_does_not_define_it_has_a_say():
    assert verdict({"k.h": TESTS_N, "other.cu": '#include "k.h"\n'} | sources([2])) is None


@pytest.mark.parametrize(("first", "second"), [("k.h", "outer.h"), ("outer.h", "k.h"), ("outer.h", "outer.h")])
def test_only_the_first_reading_of_a_guarded_header_counts(first, second):
    source = f'#define N 1\n#include "{first}"\n#undef N\n#define N 2\n#include "{second}"\n'
    files = {"k.h": TESTS_N, "outer.h": '#include "k.h"\n', "a.cu": source}
    assert verdict(files) is True
    assert verdict(files | {"k.h": TESTS_N.removeprefix("#pragma once")}) is None


def test_a_default_is_not_given_by_a_second_way_to_the_header():
    header = "#pragma once\n#ifndef N\n#define N 2\n#endif\n#if N == 1\nhere\n#endif\n"
    source = '#define N 1\n#include "k.h"\n#include "outer.h"\n'
    assert verdict({"k.h": header, "outer.h": '#include "k.h"\n', "a.cu": source}) is True


def test_an_includer_may_have_redefined_what_a_header_includes():
    files = {"n.h": "#pragma once\n#define N 2\n", "k.h": f'#include "n.h"\n{TESTS_N}', "a.cu": '#include "k.h"\n'}
    assert verdict(files) is False
    assert verdict(files | {"b.cu": '#include "n.h"\n#undef N\n#define N 1\n#include "k.h"\n'}) is None


def test_includes_under_opposite_conditions_do_not_disagree():
    arm = '#define N {}\n#include "k.h"\n'
    source = f"#if __CUDA_ARCH__ >= 800\n{arm.format(1)}#else\n{arm.format(2)}#endif\n"
    unit, offset = place({"k.h": TESTS_N, "a.cu": source}, "k.h")
    presence = unit.project.presence
    assert presence.at(unit, offset) == presence.evaluate(unit, 0, "__CUDA_ARCH__ >= 800").truth.true


def calls_made(action):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("guard", ["__CUDA_ARCH__ > @", "defined(SWITCH_@)", "N < @"])
def test_the_work_grows_as_the_number_of_redefinitions_does(guard):
    def steps(count):
        text = "#define N 0\n" + each(count, f"#if {guard}\n#undef N\n#define N @\n#endif\n")
        unit = project_of({"a.cu": text}).units[0]
        return calls_made(lambda: unit.project.presence.macros.lookup(unit, "N", len(text)))

    assert steps(1000) < 5 * steps(250)


def test_a_long_chain_of_macros_needs_no_recursion():
    text = "#define A0\n" + each(2000, "#ifdef A@\n#define A$\n#endif\n") + "#ifdef A2000\nhere\n#endif\n"
    assert verdict({"a.cu": text}, "a.cu") is True


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (each(100, "#ifdef S@\n#undef N\n#define N @\n#endif\n") + "#if N == 5", "definitions than the limit of 64"),
        ("#if __CUDA_ARCH__ * CUDART_VERSION == 800 * 12000", "values than the limit of 96"),
        ("#if " + "0 + " * 10_000 + "1", "tokens than the limit of 20,000"),
        (each(40, "#define A@ A$ + A$\n") + "#if A0", "limit of 400,000 tokens"),
    ],
    ids=["definitions", "values", "tokens", "expansion"],
)
def test_a_limit_gives_an_unknown_that_names_it(text, limit):
    files = {"a.cu": f"{text}\nhere\n#endif\n"}
    assert verdict(files, "a.cu") is None
    assert limit in unknown_condition(*place(files, "a.cu")).reason


def body_of(files):
    unit, text = project_of(files).unit("/project/a.cu"), files["a.cu"]
    [(_, tokens)] = token_variants(unit, text.index("{"), len(text), ALWAYS)
    return unit, tokens


def test_an_included_file_is_read_with_the_macros_of_each_place():
    uses = (f'#define X(n) {name}(n);\n#include "list.inc"\n#undef X\n' for name in ("open", "close"))
    files = {"a.cu": "void f() {\n" + "".join(uses) + "}", "list.inc": '#ifdef X\nX(1)\n#endif\n#include "end.inc"'}
    unit, tokens = body_of(files | {"end.inc": "\nend();"})
    assert spell(tokens) == "{ open ( 1 ) ; end ( ) ; close ( 1 ) ; end ( ) ; }"
    span = span_of(unit, tokens[6:9])
    assert (span.path, span.start, span.end) == ("/project/end.inc", 1, 6)
    assert span_of(unit, tokens[1:9]).path == "/project/list.inc"
    assert span_of(unit, tokens[:9]).path == "/project/a.cu"


def test_a_file_that_is_missing_or_includes_itself_ends_the_splicing():
    files = {"a.cu": 'void f() {\n#include "b.inc"\n}', "b.inc": '#include "b.inc"\n#include "gone.inc"\n'}
    assert spell(body_of(files)[1]) == '{ __culint_missing_include ( "gone.inc" ) ; }'


def test_a_macro_that_stands_for_a_pragma_is_no_code():
    assert spell(body_of({"a.cu": "#define UNROLL #pragma unroll\nvoid f() { UNROLL g(); }"})[1]) == "{ g ( ) ; }"
