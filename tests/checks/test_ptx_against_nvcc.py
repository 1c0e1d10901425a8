"""culint names exactly the targets for which nvcc rejects a generated program: an instruction, a guard and a call."""

import random
import re
import subprocess

import pytest

from culint.cuda.toolkits import Target, Version, can_compile
from oracles import NVCC, SEEDS, needs, nvcc_release
from support import lint, write

pytestmark = needs(NVCC)

PROGRAMS = 200
TARGETS = ["75", "86", "90a", "120a"]
INSTRUCTIONS = [
    "membar.gl;",
    "cp.async.commit_group;",
    "{ .reg .b32 r; redux.sync.add.s32 r, r, -1; }",
    "{ .reg .b16 h; .reg .f32 f; cvt.rn.satfinite.e4m3x2.f32 h, f, f; }",
    "{ .reg .b32 r; mov.u32 r, %clusterid.x; }",
    "griddepcontrol.wait;",
    "{ .reg .pred p; @!p fence.proxy.async; }",
    "wgmma.fence.sync.aligned;",
    "setmaxnreg.inc.sync.aligned.u32 64;",
    "tcgen05.fence::before_thread_sync;",
]
# `ARCH` is `__CUDA_ARCH__`, or 0 in the host pass.
GUARDS = [
    "USE",
    "\n#if __CUDA_ARCH__ >= LEVEL\nUSE\n#endif\n",
    "\n#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < LEVEL\n#else\nUSE\n#endif\n",
    "\n#ifdef __CUDA_ARCH_FEAT_SM90_ALL\nUSE\n#endif\n",
    "\n#if __CUDA_ARCH__ < LEVEL\nreturn;\n#endif\nUSE",
    "\n#if __CUDA_ARCH__ < LEVEL\n__trap();\n#endif\nUSE",
    "if constexpr (ARCH >= LEVEL) { USE }",
    "if (ARCH < LEVEL) *x = 1; else { USE }",
    "if (*x >= LEVEL) { USE }",
    "constexpr bool fits = ARCH / 100 == LEVEL / 100; if (!fits) return; USE",
    "NV_IF_TARGET(NV_PROVIDES_SM_90, (USE))",
    "NV_IF_ELSE_TARGET(NV_IS_EXACTLY_SM_75, (*x = 2;), (USE))",
]
# `INNER` is the guarded instruction, and `OUTER[...]` puts a second guard around a call.
KERNEL = "__global__ void kID(int* x)"
SHAPES = [
    "KERNEL { INNER }",
    "__device__ void fID(int* x) { INNER }\nKERNEL { OUTER[fID(x);] }",
    "static __device__ __forceinline__ void fID(int* x) { INNER }\nKERNEL { *x = 0; }",
    "__device__ inline void fID(int* x) { INNER }\n__device__ void gID(int* x) { OUTER[fID(x);] }\nKERNEL { gID(x); }",
    "struct SID { __device__ void m(int* x) { INNER } };\nKERNEL { SID s; OUTER[s.m(x);] }",
    "struct SID { __device__ SID(int* x) { INNER } };\nKERNEL { OUTER[SID s(x);] }",
    "template <bool B> __device__ void fID(int* x) { if (B) { INNER } }\nKERNEL { OUTER[fID<FLAG>(x);] }",
    "__device__ __forceinline__ void fID(int* x, bool b) { if (b) { INNER } }\nKERNEL { fID(x, FLAG); }",
    "template <bool B> struct SID { static __device__ void m(int*) {} };\n"
    "template <> struct SID<true> { static __device__ void m(int* x) { INNER } };\nKERNEL { SID<FLAG>::m(x); }",
    "KERNEL { auto f = [&] { INNER }; OUTER[f();] }",
    "template <bool B> KERNEL { INNER }",
    "template <bool B> KERNEL { if constexpr (B) { INNER } }\ntemplate __global__ void kID<FLAG>(int*);",
    "template <bool B> KERNEL { if (B) { INNER } }\nvoid runID(int* x, int n) { if (n) kID<FLAG><<<1, 1>>>(x); }",
    "struct SID { __device__ void operator()(int* x) { INNER } };\n"
    "template <class F> KERNEL { OUTER[F{}(x);] }\nvoid runID(int* x) { kID<SID><<<1, 1>>>(x); }",
]
PRELUDE = """#pragma once
#include <nv/target>
#ifdef __CUDA_ARCH__
#define ARCH __CUDA_ARCH__
#else
#define ARCH 0
#endif
"""


def program(chance, number):
    def guarded(use):
        return chance.choice(GUARDS).replace("LEVEL", chance.choice(["750", "800", "890", "900"])).replace("USE", use)

    text = re.sub(r"OUTER\[(.*?)\]", lambda call: guarded(call[1]), chance.choice(SHAPES))
    text = text.replace("KERNEL", KERNEL).replace("FLAG", chance.choice(["true", "false"]))
    text = re.sub(r"\b([A-Za-z]+)ID\b", rf"\g<1>{number}", text)
    statement = f'asm volatile("{chance.choice(INSTRUCTIONS)} // program {number}");'
    return '#include "prelude.h"\n' + text.replace("INNER", guarded(statement)) + "\n"


def rejected(folder, target):
    """ptxas names each bad line of the PTX, where a comment names the program."""
    command = [NVCC, "-std=c++17", "-w", "-cubin", "--keep", f"-arch=sm_{target}", "all.cu"]
    errors = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False).stderr
    numbers = {int(number) for number in re.findall(r"all\.ptx, line (\d+); error", errors)}
    assert numbers, errors
    lines = (folder / "all.ptx").read_text().splitlines()
    return {lines[number - 1].rpartition(" ")[2] for number in numbers}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rejecting_targets_are_named(tmp_path, seed):
    chance, release = random.Random(seed), nvcc_release()
    targets = [target for target in TARGETS if can_compile(Version.parse(release), Target.parse(target))]
    programs = {f"{number}.cu": program(chance, number) for number in range(PROGRAMS)}
    write(tmp_path, {"prelude.h": PRELUDE, "all.cu": "".join(programs.values())})
    failing, named = ({path: set() for path in programs} for _ in range(2))
    for target in targets:
        for number in rejected(tmp_path, target):
            failing[f"{number}.cu"].add(f"sm_{target}")
    flags = ["--archs", ",".join(f"sm_{target}" for target in targets), "--min-cuda", release, "--max-cuda", release]
    result = lint(programs | {"prelude.h": PRELUDE}, "--select", "missing-arch-guard,missing-ptx-isa-guard", *flags)
    for finding in result.findings:
        named[finding["path"]].update(finding["archs"])
    assert 0 < sum(map(bool, failing.values())) < PROGRAMS
    wrong = [f"{programs[p]}fails on {failing[p]}, not {named[p]}" for p in programs if failing[p] != named[p]]
    assert not wrong, f"{len(wrong)}:\n" + "\n\n".join(wrong[:8])
