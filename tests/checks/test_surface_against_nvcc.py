"""Generated programs that vary the name, the guard and the shape of the use. CULINT_NVCC names another nvcc."""

import os
import random
import re
import shutil
import subprocess

import pytest

from culint.cuda import surface
from culint.cuda.configs import HOST, OF_TOOLKIT
from culint.cuda.toolkits import Target, Version, can_compile
from support import lint
from tools.surface_table.confirm import declared, probes

NVCC = shutil.which(os.environ.get("CULINT_NVCC", "nvcc"))
pytestmark = pytest.mark.skipif(not NVCC, reason="nvcc is not on PATH")

HEADERS = ("cuda_fp16.h", "cuda_bf16.h", "mma.h", "cooperative_groups.h", "nv/target")
USES = [
    "*u = __reduce_add_sync(~0u, *u);",
    "*u = __match_any_sync(~0u, *u);",
    "*u = __dp4a(*u, *u, *u);",
    "*u = __shfl_xor(*u, 1);",
    "*u = __vimax3_u32(*u, 1, 2);",
    "*u = __clusterRelativeBlockRank();",
    "*u = cooperative_groups::this_cluster().block_rank();",
    "__nv_bfloat16* b = (__nv_bfloat16*)u; b[0] = __hfma(b[1], b[2], b[3]);",
    "__nv_bfloat162* b = (__nv_bfloat162*)u; b[0] = b[1] * b[2];",
    "__nv_bfloat162* b = (__nv_bfloat162*)u; b[0].x = __low2bfloat16(b[1]);",
    "half* h = (half*)u; h[0] = __hfma(h[1], h[2], h[3]);",
    "half* h = (half*)u; h[0] += h[1];",
    "half* h = (half*)u; atomicAdd(h, h[1]);",
    "atomicAdd((double*)u, 1.0);",
    "float4* v = (float4*)u; atomicAdd(v, v[1]);",
    "float2* v = (float2*)u; v[0] = __ffma2_rn(v[1], v[2], v[3]);",
    "*u = __nv_bswap32(*u);",
    "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 8, 8, 4, double> sum;",
    "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum;",
]
GUARDS = [
    "USE",
    "\n#if __CUDA_ARCH__ >= {arch}0\nUSE\n#endif\n",
    "\n#if __CUDA_ARCH__ < {arch}0\n#else\nUSE\n#endif\n",
    "\n#if CUDART_VERSION >= 12080 && __CUDA_ARCH__ >= {arch}0\nUSE\n#endif\n",
    "NV_IF_TARGET(NV_PROVIDES_SM_{arch}, (USE))",
    "if (false) {{ USE }}",
]
SHAPES = [
    "__global__ void f#(unsigned* u) { BODY }",
    "static __device__ void f#(unsigned* u) { BODY }",
    "struct S# { __device__ void f(unsigned* u) { BODY } };",
    "template <int N> __device__ void f#(unsigned* u) { BODY }",
    "template <int N> __device__ void f#(unsigned* u) { BODY }\n__global__ void k#(unsigned* u) { f#<1>(u); }",
    "template <int N> __global__ void f#(unsigned* u) { BODY }\nvoid h#(unsigned* u) { f#<1><<<1, 1>>>(u); }",
    "template <int N> struct S# { __device__ void g#(unsigned* u) { BODY } };\n__global__ void k#() { S#<1> s; }",
]
# What instantiates the two templates that their shapes leave unused.
CALLERS = {
    SHAPES[3]: "__global__ void use#(unsigned* u) { f#<1>(u); }\n",
    SHAPES[6]: "__global__ void use#(unsigned* u) { S#<1>().g#(u); }\n",
}
PROGRAMS = 120


@pytest.fixture(scope="module")
def toolkit():
    output = subprocess.run([NVCC, "--version"], capture_output=True, text=True, check=True).stdout
    version = Version.parse(re.search(r"release ([\d.]+),", output)[1])
    if version not in OF_TOOLKIT:
        pytest.skip(f"CUDA {version} is newer than the table")
    return version


def errors_of(folder, source, target):
    (folder / "example.cu").write_text(source)
    command = [NVCC, "-std=c++17", "-w", "-Xcudafe", "--error_limit=9999", f"-arch={target}", "-ptx", "example.cu"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


def refused_among(folder, head, programs, target, callers):
    pieces = {program: program + callers.get(program, "") for program in programs}
    of_line = [None] * (head.count("\n") + 1)
    of_line += [program for program, text in pieces.items() for _ in range(text.count("\n"))]
    errors = errors_of(folder, head + "".join(pieces.values()), target)
    return {of_line[int(line)] for line in re.findall(r"example\.cu\((\d+)\): error", errors)}


@pytest.mark.parametrize("number", [50, 61, 75, 80, 90])
def test_generated_programs_fail_where_they_are_reported(tmp_path, toolkit, number):
    target = Target(number)
    if not can_compile(toolkit, target):
        pytest.skip(f"CUDA {toolkit} does not compile {target}")
    choose = random.Random(number).choice
    source = "".join(f"#include <{header}>\n" for header in HEADERS)
    programs, callers = [], {}
    for index in range(PROGRAMS):
        body = choose(GUARDS).format(arch=choose([60, 70, 75, 80, 90])).replace("USE", choose(USES))
        shape = choose(SHAPES)
        programs.append(shape.replace("#", str(index)).replace("BODY", body) + "\n")
        callers[programs[-1]] = CALLERS.get(shape, "").replace("#", str(index))

    refused = refused_among(tmp_path, source, programs, target, {})
    flags = ("--archs", target, "--min-cuda", toolkit, "--max-cuda", toolkit)
    flags += ("--select", "missing-arch-guard,missing-toolkit-guard")
    findings = {program: lint(source + program, *flags).findings for program in programs}
    assert refused
    reported = {(f["severity"], each) for each in programs for f in findings[each] if str(target) in f["archs"]}
    assert {program for severity, program in reported if severity == "error"} == refused
    # A wrong guard in an unused template is a warning: the build breaks once something instantiates it.
    warned = {program for _, program in reported} - refused
    assert refused_among(tmp_path, source, sorted(warned), target, callers) == warned


def test_nvcc_declares_the_cccl_names_that_the_table_says(tmp_path, toolkit):
    host = OF_TOOLKIT[toolkit] & HOST
    owners = ("cub", "cub::DeviceReduce", "cub::DeviceScan")
    names = [("name", owner, name) for owner in owners for name in surface.entries("names", owner)]
    found = declared(names, errors_of(tmp_path, "#include <cub/cub.cuh>\n" + probes(names), "sm_80"))
    lacked = {fact for fact in names if not surface.having("names", *fact[1:]) & host}
    assert found
    assert lacked
    assert not found & lacked
