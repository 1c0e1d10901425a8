"""Removing stale branches leaves a real preprocessor's output unchanged in every supported configuration."""

import re
import shutil
import subprocess
from itertools import count, product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import fixed, lint

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc as the reference preprocessor")

RELEASES = [(11, 4), (11, 8), (12, 0), (12, 1), (12, 4), (12, 8), (13, 0), (13, 2)]
FUTURE = [(13, 7), (14, 0), (14, 3), (15, 0)]
PRELUDE = """\
#ifdef __CUDACC__
#include <cuda.h>
#endif
#define BELOW(major, minor) (CUDART_VERSION < (major) * 1000 + (minor) * 10)
"""
MACROS = ("CUDA_VERSION", "CUDART_VERSION", "__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__", "__CUDACC__")
SWITCHES = ("__CUDA_ARCH__", "FAST", "USE_ROCM", "BELOW", "FLAG")

symbols = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])


@st.composite
def version_tests(draw):
    (major, minor), symbol = draw(st.sampled_from([(8, 0), (10, 2), *RELEASES, (14, 2)])), draw(symbols)
    number = major * 1000 + minor * 10
    forms = [
        f"CUDART_VERSION {symbol} {number}",
        f"({number} {symbol} CUDA_VERSION)",
        f"defined(CUDA_VERSION) && CUDA_VERSION {symbol} {number}",
        f"__CUDACC_VER_MAJOR__ {symbol} {major}",
        f"(__CUDACC_VER_MAJOR__ > {major} || (__CUDACC_VER_MAJOR__ == {major} && __CUDACC_VER_MINOR__ >= {minor}))",
        f"BELOW({major}, {minor})",
    ]
    return draw(st.sampled_from(forms))


others = st.sampled_from(["defined(FAST)", "defined FAST", "__CUDA_ARCH__ >= 800", "defined(USE_ROCM)", "FLAG"])
operators = st.sampled_from([" && ", " || ", " and ", " or ", "&&", " || \\\n  ", " /* why */ && "])


def compound(operands):
    pairs = st.tuples(operands, operators, operands).map("".join)
    return pairs | pairs.map("({})".format) | operands.map("!({})".format)


conditions = st.recursive(st.one_of(version_tests(), version_tests(), others), compound, max_leaves=4)


def chains(bodies):
    @st.composite
    def chain(draw):
        lines = []
        for number, condition in enumerate(draw(st.lists(conditions, min_size=1, max_size=4))):
            spacing = draw(st.sampled_from(["#", "  #", "#  "]))
            lines += [f"{spacing}{'elif' if number else 'if'} {condition}", "LINE", *draw(bodies)]
        ending = draw(st.sampled_from([[], ["#else // otherwise", "LINE"], ["#elif defined(FAST)", "LINE"]]))
        return [*lines, *ending, "#endif /* done */", "LINE"]

    return chain()


programs = st.lists(chains(st.just([]) | chains(st.just([]))), min_size=1, max_size=3)


def configurations(floor, with_hip):
    for (major, minor), arch, fast in product([v for v in (*RELEASES, *FUTURE) if v >= floor], (0, 750, 900), (0, 1)):
        number = major * 1000 + minor * 10
        defined = dict(zip(MACROS, (number, number, major, minor, 1), strict=True))
        yield defined | ({"__CUDA_ARCH__": arch} if arch else {}) | ({"FAST": 1} if fast else {})
    if with_hip:
        yield from ({"USE_ROCM": 1}, {"USE_ROCM": 1, "FAST": 1})


def preprocessed(text, every_configuration):
    """One run of gcc reads the text once for each configuration."""
    source = ""
    for defined in every_configuration:
        source += "".join(f"#undef {name}\n" for name in (*MACROS, *SWITCHES))
        source += "".join(f"#define {name} {value}\n" for name, value in defined.items())
        source += text.replace("#include <cuda.h>", "") + "\nnext_configuration\n"
    done = subprocess.run(
        ["gcc", "-E", "-P", "-x", "c++", "-"], input=source, capture_output=True, text=True, check=True
    )
    return done.stdout.split()


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(programs, version_tests(), st.sampled_from(RELEASES[1:]), st.sampled_from(["\n", "\r\n"]))
def test_the_output_is_unchanged_and_nothing_stale_is_left(program, flag, floor, line_end):
    numbers = count()
    body = re.sub("LINE", lambda _: f"line_{next(numbers)}", "\n".join(line for chain in program for line in chain))
    before = f"{PRELUDE}#define FLAG ({flag.replace('defined(CUDA_VERSION) && ', '')})\n{body}\n".replace(
        "\n", line_end
    )
    flags = ("--select", "stale-workaround", "--min-cuda", "{}.{}".format(*floor))

    after = fixed(before, *flags)

    supported = list(configurations(floor, with_hip="USE_ROCM" in before))
    assert preprocessed(after, supported) == preprocessed(before, supported)
    left = lint(after, *flags).findings
    assert not any(finding["fix"] for finding in left)
    assert "USE_ROCM" in after or not left
    assert after.count("\n") == after.count(line_end)
