import pytest

from culint.cuda import cutlass
from culint.cuda.configs import OF_TARGET, OF_TOOLKIT
from culint.cuda.toolkits import Target, Version
from oracles import needs
from tools.cutlass_table.atoms import atoms
from tools.cutlass_table.headers import Headers
from tools.cutlass_table.kernels import support_of
from tools.cutlass_table.macros import with_measured_macros


def outcome(support, target, toolkit="13.4"):
    cell = OF_TOOLKIT[Version.parse(toolkit)] & OF_TARGET[Target.parse(target)]
    found = [word for word in ("works", "traps", "empty", "rejected") if getattr(support, word) & cell]
    return "+".join(found) or "unknown"


@pytest.mark.parametrize(
    ("support", "expected"),
    [
        (cutlass.built_kernel("Sm90"), {"90": "traps", "90a": "works", "100a": "traps"}),
        (cutlass.built_kernel("Sm100", "KernelScheduleAuto"), {"103f": "works", "107a": "works", "120a": "traps"}),
        (
            cutlass.scheduled_kernel("KernelTmaWarpSpecializedPingpong"),
            {"90a": "works", "120f": "works", "100a": "traps"},
        ),
        (cutlass.default_kernel("Sm80"), {"75": "traps", "120": "works"}),
        (cutlass.instruction(16, 8, 8, "half_t"), {"75": "works"}),
        (cutlass.instruction(16, 8, 8, "tfloat32_t"), {"75": "traps"}),
        (cutlass.atom("SM90_64x136x16_F32F16F16_SS"), {"90a": "works", "120a": "traps"}),
        (cutlass.atom("SM120_16x8x32_TN"), {"100a": "traps", "120": "rejected", "120a": "works"}),
        (cutlass.atom("SM80_CP_ASYNC_CACHEGLOBAL"), {"75": "traps", "80": "works"}),
    ],
)
def test_the_table_gives_one_outcome_for_each_target(support, expected):
    assert {target: outcome(support, target) for target in expected} == expected


def test_what_works_everywhere_is_not_listed():
    assert cutlass.atom("UniversalCopy") is None
    assert cutlass.instruction(1, 1, 1) is None


@needs("gcc")
def test_the_tool_reads_guards_traps_and_macros(tmp_path):
    files = {
        "cutlass/cutlass.h": "",
        "cutlass/arch/config.h": "#define KNOWS_SM90_A",
        "cute/arch/config.hpp": "#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 1000\n#  define CUTE_X_ENABLED\n#endif",
        "cute/arch/mma_sm80.hpp": """namespace cute {
            template <class T> struct SM80_Guarded {
              static void fma() {
            #ifdef CUTE_X_ENABLED
                asm("elect.sync _|p, 1;");
            #else
                CUTE_INVALID_CONTROL_PATH("cp.async is off");
            #endif
              }
            };
            struct SM80_Forwarding { static void fma() { SM80_Guarded<int>::fma(); } };
            }""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    headers = Headers(tmp_path)
    headers.preprocess(["cute/arch/mma_sm80.hpp"])
    found = atoms(headers)
    for support in (
        found["SM80_Guarded"],
        found["SM80_Forwarding"],
        support_of({("cute/arch/mma_sm80.hpp", 4)}, headers),
    ):
        assert [outcome(support, target) for target in ("75", "80", "90", "100")] == [
            "traps",
            "rejected",
            "works",
            "traps",
        ]
    marked = "// Written by tools/cutlass_table, down to the next comment.\n"
    written = with_measured_macros(f"{marked}old\n\n// Next", headers)
    assert (
        written
        == f"{marked}#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ <= 900\n#define CUTE_X_ENABLED 1\n#endif\n\n// Next"
    )
