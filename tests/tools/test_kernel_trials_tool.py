"""Reading PTX, and setting culint's verdicts beside it."""

import pytest

from tools.compiler_trials.sources import sources_in
from tools.compiler_trials.trials import Trial
from tools.kernel_trials.labelling import Labelled
from tools.kernel_trials.ptx import Module, verdicts
from tools.kernel_trials.scoring import compared

STORE = "st.global.f32 [%rd1], %f1;"


def effects(body):
    helper = ".func stop()\n{\n.loc 1 9 1\ntrap;\n}\n"
    return Module(f'{helper}.visible .entry k(\n.param .u64 p\n)\n{{\n{body}\nret;\n}}\n.file 1 "a.cu"\n').effects("k")


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (STORE, "works"),
        (f"{{\n.reg .pred p;\nWAIT:\n@p bra DONE;\nbra WAIT;\nDONE:\n}}\n// end inline asm\n{STORE}", "works"),
        ("ld.global.f32 %f1, [%rd1];\nst.shared.f32 [%r1], %f1;\nst.local.f32 [%rd2], %f1;", "empty"),
        (f"bra.uni $L1;\n{STORE}\n$L1:", "empty"),
        ("call.uni (r), vprintf, (a, b);", "empty"),
        (f"{{\ncall.uni stop, ();\n}}\n{STORE}", "traps"),
        (f"@%p1 bra $L1;\ntrap;\n$L1:\n{STORE}", "may trap"),
    ],
)
def test_what_a_kernel_does(body, verdict):
    assert verdicts({"7.5": effects(body), "8.0": effects(STORE)})["7.5"] == verdict


def test_a_trap_that_every_target_has_is_a_check_of_data():
    assert set(verdicts(dict.fromkeys(("7.5", "8.0"), effects(f"@%p1 trap;\n{STORE}"))).values()) == {"works"}


def test_each_instance_is_judged(tmp_path):
    (tmp_path / "a.cu").write_text("""
namespace n { template <class T, bool B> __global__ void k(T* x, int n) {
#if __CUDA_ARCH__ < 800
  if constexpr (B) return;
#endif
  x[n] = 1;
} }
""")
    said = {"7.5": "empty", "8.0": "works"}
    kernels = {f"void n::k<float, {flag}>(float*, int)": said for flag in ("true", "false")}
    trial = Trial(next(sources_in(tmp_path)), (), "12.9", "7.5;8.0")
    assert [each.outcomes for each in compared(Labelled("a", trial, kernels))] == [
        {"agrees": 2},
        {"agrees": 1, "missed": 1},
    ]


def test_a_guards_trap_does_not_hide_a_later_check_of_data():
    check = ".loc 1 5 1\n@%p1 trap;"
    by_target = {"7.5": effects(f"{STORE}\n.loc 1 3 1\ntrap;\n{check}"), "9.0": effects(f"{STORE}\n{check}")}
    assert verdicts(by_target) == {"7.5": "may trap", "9.0": "works"}
