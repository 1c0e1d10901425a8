import asyncio

import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio

SOURCE = """__global__ void k(float* x) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  asm volatile("wgmma.fence.sync.aligned;");
#else  // 😀
  x[0] = 0;
#endif
#ifdef DEBUG
#endif
}
void run(float* x) { k<<<1, 1>>>(x); }  // culint: ignore[vla]
"""


async def test_hover(start):
    editor = await start({"a.cu": SOURCE})
    await editor.open("a.cu")
    assert "- this branch is compiled for sm_90a with CUDA 12.0 or later\n" in await editor.hover("a.cu", 1, 8)
    assert "`wgmma.fence.sync.aligned` is accepted on sm_90a" in await editor.hover("a.cu", 2, 20)
    assert "`k` is launched on every GPU" in await editor.hover("a.cu", 9, 21)
    assert "`vla`: " in await editor.hover("a.cu", 9, 59)
    assert await editor.hover("a.cu", 4, 2) is None
    assert await editor.hover("a.cu", 500, 500) is None


async def test_hover_explains_a_kernel_and_a_launch_that_fails(start):
    source = "__global__ void k(int* x) {\n#if __CUDA_ARCH__ >= 900\n*x = 1;\n#endif\n}\nvoid f() { k<<<1, 1>>>(0); }"
    editor = await start({"culint.toml": 'archs = "8.0;9.0"', "a.cu": source})
    await editor.open("a.cu")
    assert "`k` on 8.0, 8.6 and 8.9: empty" in await editor.hover("a.cu", 0, 16)
    for place in ((0, 16), (5, 11)):
        assert "the kernel works only on sm_90 or later (a.cu:2)" in await editor.hover("a.cu", *place)


async def test_hover_holds_a_kernels_shared_memory_against_each_gpus_limits(start):
    source = "__global__ void k(float* x) { __shared__ float s[256]; s[*x > 0] = 1; *x = s[0]; }"
    editor = await start({"culint.toml": 'archs = "7.5;9.0"', "a.cu": source})
    await editor.open("a.cu")
    text = await editor.hover("a.cu", 0, 16)
    assert "1,024 bytes of static shared memory" in text
    assert "65,536" in text
    assert "232,448" in text


async def test_hover_is_of_the_latest_text_and_plain_if_need_be(start):
    editor = await start({"a.cu": SOURCE}, types.ClientCapabilities())
    await editor.open("a.cu")
    editor.type("a.cu", "#if __CUDA_ARCH__ >= 860\n#endif\n")
    assert (await editor.hover("a.cu", 0)).startswith("this branch is compiled for sm_86 or later\n")


async def test_hints(start):
    editor = await start({"a.cu": SOURCE.replace("\n", "\r\n")})
    await editor.open("a.cu")
    where = "sm_89 or older, sm_90, sm_100 or later and the host pass"
    assert await editor.hints("a.cu") == [(3, 12, where), (5, 6, f"end of: {where}")]
    assert await editor.hints("a.cu", 4, 9) == [(5, 6, f"end of: {where}")]


async def test_hints_are_refreshed_when_another_file_changes(start):
    workspace = types.WorkspaceClientCapabilities(inlay_hint=types.InlayHintWorkspaceClientCapabilities(True))
    files = {"a.cu": '#include "b.h"\n#if __CUDA_ARCH__ >= FIRST\n#endif', "b.h": "#define FIRST 800\n"}
    editor = await start(files, types.ClientCapabilities(workspace=workspace))
    await editor.open("a.cu")
    await editor.open("b.h")
    await editor.edit("b.h", "#define FIRST 860\n")
    await asyncio.wait_for(editor.hints_refreshed.wait(), 120)
    assert await editor.hints("a.cu") == [(2, 6, "end of: sm_86 or later")]
