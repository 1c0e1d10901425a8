"""CULINT_NVCC names another nvcc. Those before CUDA 12.2 differ most between targets."""

import random
import re
import subprocess

import pytest

from culint.cuda import overloads
from culint.cuda.configs import OF_TARGET, OF_TOOLKIT
from culint.cuda.prototypes import ANY, HALVES, prototypes
from culint.cuda.toolkits import Target, Version, can_compile
from oracles import NVCC, SEEDS, needs, nvcc_release

BF16, BF162 = "__nv_bfloat16", "__nv_bfloat162"
TYPES = [*sorted(HALVES), "__half", BF16, "float", "double", "int", "unsigned int", "long", "bool", "unsigned char"]
FUNCTIONS = ["__hmul", "__hfma", "__hadd2", "__hmax", "__hgt", "hexp", "hsqrt", "__low2float", "__float2bfloat16"]
FUNCTIONS += ["__half2float", "__bfloat162float", "make_bfloat162", "atomicAdd", "__ldg", "__shfl_xor_sync"]


def config(toolkit, target):
    return OF_TOOLKIT[Version.parse(toolkit)] & OF_TARGET[Target(target)]


@pytest.mark.parametrize(
    ("resolution", "accepted"),
    [
        (overloads.of_conversion(BF16, "int"), False),  # `float` and `double` are equally good
        (overloads.of_conversion(BF16, "float"), True),
        (overloads.of_assignment(BF16, "unsigned int"), False),
        (overloads.of_operator("+", (BF16, BF16)), True),  # through `float`
        (overloads.of_operator("+=", (BF16, BF16)), False),
        (overloads.of_operator("*", (BF162, BF162)), False),
        (overloads.of_call("__hadd", (BF16, BF16)), False),  # the integer function, whose result does not convert
        (overloads.of_call("__ldg", (f"{BF16}*",)), False),
        (overloads.of_call("__ldg", (ANY,)), True),
        (overloads.of_call("atomicAdd", (f"{BF16}*", ANY)), False),
        (overloads.of_call("atomicAdd", ("float*", BF16)), True),
    ],
)
def test_bfloat16_on_turing_before_cuda_12_2(resolution, accepted):
    assert bool(resolution.accepted & config("12.0", 75)) == accepted
    assert resolution.accepted & config("12.0", 80)
    assert resolution.accepted & config("12.2", 75)


def test_a_result_is_known_where_every_overload_that_may_be_meant_agrees():
    assert overloads.of_call("__hmul2", (BF162, ANY)).result == BF162
    assert overloads.of_call("__hgt", (ANY, ANY)).result == "bool"
    assert overloads.of_call("__hmul", (ANY, ANY)).result == ANY


def test_host_code_has_half_arithmetic_from_cuda_12_2():
    on_host = overloads.of_operator("+", ("__half", "__half")).accepted_on_host
    assert [bool(on_host & config(toolkit, 80)) for toolkit in ("12.1", "12.2")] == [False, True]


def random_use(choose):
    """Parameter types, a statement on `a`, `b` and `c`, and its resolution."""
    left, right = choose(TYPES), choose(TYPES)
    match choose(["convert", "cast", "assign", "operator", "call", "call"]):
        case "convert":
            return [right], f"{left} x = a;", overloads.of_conversion(left, right)
        case "cast":
            return [right], f"static_cast<{left}>(a);", overloads.of_construction(left, (right,))
        case "assign":
            return [left, right], "a = b;", overloads.of_assignment(left, right)
        case "operator":
            types, symbol = (left, choose([left, left, right])), choose(["+", "/", "*=", "<", "=="])
            return types, f"a {symbol} b;", overloads.of_operator(symbol, types)
    name = choose(FUNCTIONS)
    declared = [re.sub("const |&", "", each) for each in choose(prototypes(name))[0].parameters]
    types = tuple(choose([each, each, each, left]) for each in declared)
    return types, f"{name}({', '.join('abcd'[: len(types)])});", overloads.of_call(name, types)


@needs(NVCC)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("target", [52, 61, 75, 80])
def test_uses_fail_where_nvcc_refuses_them(tmp_path, target, seed):
    if not can_compile(Version.parse(nvcc_release()), Target(target)):
        pytest.skip(f"this nvcc does not compile sm_{target}")
    choose = random.Random(seed).choice
    # What not even the newest configuration compiles is left unjudged.
    uses = [use for use in (random_use(choose) for _ in range(600)) if use[2].chosen]
    lines = [
        f"__device__ void f{number}({', '.join(map('{} {}'.format, types, 'abcd'))}) {{ {statement} }}"
        for number, (types, statement, _) in enumerate(uses)
    ]
    (tmp_path / "a.cu").write_text("\n".join(["#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#line 1", *lines]))
    command = [NVCC, "-w", "-Xcudafe", "--error_limit=9999", f"-arch=sm_{target}", "-ptx", "a.cu"]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    refused = {lines[int(line) - 1] for line in re.findall(r"a\.cu\((\d+)\): error", errors)}
    here = config(nvcc_release(), target)
    assert len(uses) > 200
    assert {line for line, use in zip(lines, uses, strict=True) if not use[2].accepted & here} == refused
