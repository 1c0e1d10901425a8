"""Input that no compiler would take, or no person write, ends in findings or a notice: never in a failure."""

import random
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from culint.cuda.configs import GRID
from culint.cuda.truth import possibly
from culint.parse.lexical import blank_all_but_code
from culint.parse.scan import scan
from culint.parse.tokens import tokenize_code
from culint.source.files import SourceFile, UnreadableError
from hostile import SOURCES, each, guarded
from oracles import SEEDS, project_of, words
from support import REPOSITORY, lint

FLAGS = ["--select", "ALL", "--archs", "7.5;8.0;9.0", "--min-cuda", "12.0"]
FUZZ = settings(derandomize=True, deadline=None, max_examples=200 * len(SEEDS), database=None)
IN_CONDITIONS = words("""( ) ( ) ! ~ - + * / % << >> < > <= == != && || ? : , 0 1 64 0x 09 1.5 1e9 99999999999999999999
    1u 'a' '' "a" ## # defined __CUDA_ARCH__ CUDART_VERSION __has_include A F UNSEEN and not sizeof int . ; { } [ ] =
    ++ &""")
IN_CODE = IN_CONDITIONS + words("""<<< >>> /* */ // " ' \\ R"( )" :: -> ... template typename struct class enum
    namespace using typedef operator if else constexpr switch case default for while do return throw goto break auto
    decltype asm volatile __global__ __device__ void k p.major cudaDeviceProp std::min TORCH_CHECK NV_IF_TARGET
    NV_DISPATCH_TARGET this é [&]""")
LINE_STARTS = ["\n", "\r", *(f"\n#{keyword} " for keyword in words("if else endif define undef include error"))]
SOUP = st.lists(st.sampled_from(IN_CODE + LINE_STARTS), max_size=60).map(" ".join)


@pytest.mark.parametrize("name", SOURCES)
def test_extreme_input_is_checked_without_a_failure(name):
    result = lint(SOURCES[name](200), *FLAGS)
    assert result.json["files"] > 0
    assert "failed" not in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#if 1\n", "#if on line 1 has no #endif"),
        ("\n#else\n", "#else on line 2 has no #if"),
        ("#if 1\n" * 200 + "#endif\n" * 200, "limit of 128 levels"),
        (SOURCES["chain of elifs"](1100), "limit of 1,000"),
        (SOURCES["nested classes"](2000), "limit of 64 levels"),
        (SOURCES["nested blocks"](2000), "nested too deeply"),
        (SOURCES["nested arguments"](200), "limit of 100 levels"),
        (guarded("A0", each(40, "#define A@ A$ + A$\n")), "limit of 400,000 tokens"),
        (SOURCES["directives in one expression"](200), "limit of 48"),
        (each(420, "using H@ = __nv_bfloat16;\n") + "__global__ void k(H0* x) { x[0] += x[1]; }", "limit of 400"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_limit_that_is_hit_is_named(text, cause):
    result = lint({"a.cu": text, "b.cu": "int fine;\n"}, *FLAGS)
    assert cause in result.err + result.out


def test_a_toolkits_name_is_found_through_a_long_chain_of_macros():
    chain = each(60, "#define A@(x) A$(x)\n") + "#define A60(x) __reduce_add_sync(~0u, x)\n"
    findings = lint(chain + "__global__ void k(int* x) { *x = A0(*x); }", *FLAGS).findings
    assert [finding["rule"] for finding in findings] == ["missing-arch-guard"]


@FUZZ
@given(SOUP)
def test_the_scanner_stays_within_the_text(text):
    source = SourceFile("a.cu", text.encode())
    code = blank_all_but_code(source.text)
    assert len(code) == len(source.data)
    assert all(source.text.startswith(token, at) for token, at, _ in tokenize_code(source.text, 0, len(code)))
    try:
        arms = scan(source).arms
    except UnreadableError:
        return
    assert all(arm.start < arm.body_start <= arm.body_end < arm.chain_end <= len(code) for arm in arms)


@FUZZ
@given(st.lists(st.sampled_from(IN_CONDITIONS), max_size=12).map(" ".join))
@example("and defined")
def test_any_condition_can_be_true_or_false_in_each_configuration(condition):
    project = project_of({"a.cu": f"#define A 1 +\n#define F(x, ...) x ## __VA_ARGS__\n#if {condition}\n#endif\n"})
    truth = project.presence.condition(project.units[0], 0)
    assert possibly(truth.true | truth.false) == GRID


def mutated(chance, text):
    """A few tokens dropped, repeated, swapped or put in. Directives stay balanced, or most files would be skipped."""
    pieces = re.findall(r"\n#\w+ ?|\w+|\s|<<<|>>>|\S", text)
    free = [index for index, piece in enumerate(pieces) if not piece.isspace() and not piece.startswith("\n#")]
    for index in chance.choices(free, k=chance.randint(1, 5)):
        other = pieces[chance.choice(free)]
        pieces[index] = chance.choice(["", pieces[index] * 2, other, f" {chance.choice(IN_CODE)} "])
    return "".join(pieces)


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_fixtures_are_checked_without_a_failure(seed):
    chance = random.Random(seed)
    for path in chance.sample(sorted(REPOSITORY.glob("fixtures/*/*.cu")), 40):
        texts = {f"{number}.cu": mutated(chance, path.read_text("latin-1")) for number in range(4)}
        result = lint(texts, *FLAGS[: chance.choice([2, 6, 6])])
        assert result.json["files"] + len(result.json["skipped"]) == len(texts)


RESPELLINGS = {
    "tabs": lambda data: data.replace(b"  ", b"\t").replace(b"#if ", b"\t#\tif\t"),
    "latin-1": lambda data: data.replace(b";\n", b"; // caf\xe9's \x85\xa0\n"),
    "old mac line ends": lambda data: data.replace(b"\n", b"\r"),
    "digit separators": lambda data: re.sub(rb"(?<=[=<>] )([1-9]\d*)(\d\d)\b", rb"\1'\2", data),
    "continuations": lambda data: re.sub(rb"(#\w+ [^\s(]+) ", rb"\1 \\\n ", data),
    "raw string": lambda data: b'const char* s = R"x(\n#if "{ /* k<<<1, 1>>>(); )"\n)x";\n' + data,
    "no last line end": bytes.rstrip,
}
SAMPLES = sorted(REPOSITORY.glob("fixtures/launch-mismatch/*.cu")) + sorted(REPOSITORY.glob("fixtures/*/*_ptx_*.cu"))


@pytest.mark.parametrize("name", RESPELLINGS)
def test_how_a_file_is_spelled_changes_nothing(name):
    def verdicts(data):
        return [(finding["rule"], finding["archs"], finding["toolkits"]) for finding in lint(data, *FLAGS).findings]

    for path in random.Random(name).sample(SAMPLES, min(len(SAMPLES), 15 * len(SEEDS))):
        assert verdicts(RESPELLINGS[name](path.read_bytes())) == verdicts(path.read_bytes()), path


@pytest.mark.parametrize(("folder", "is_named"), [("own", True), ("third_party", False)])
def test_a_limit_in_a_vendored_file_gives_no_notice(folder, is_named):
    header = each(40, "#define A@ A$ + A$\n") + "#if A0\n#define FAST\n#endif\n"
    own = guarded("defined(FAST) && __CUDA_ARCH__ >= 750", f'#include "{folder}/big.cuh"\n')
    result = lint({f"{folder}/big.cuh": header, "a.cu": own}, *FLAGS)
    assert ("limit of 400,000 tokens" in result.err) == is_named
