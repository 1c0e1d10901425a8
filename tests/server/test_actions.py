import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio

STALE = "#include <cuda.h>\n#if CUDA_VERSION < 11000 // é 😀\nint old;\n#else\nint recent;\n#endif\n"
UNUSED = "int a; /* 😀 */ // culint: ignore[vla]\nint b;\n// culint: ignore[vla]\nint c;\n"
FIX_ALL = "culint: fix all in this file"


@pytest.mark.parametrize("capabilities", [None, types.ClientCapabilities()], ids=["versioned", "plain"])
async def test_quick_fix(start, capabilities):
    editor = await start({"a.cu": STALE.replace("\n", "\r\n")}, capabilities)
    await editor.open("a.cu")
    assert await editor.actions("a.cu", 4) == {}
    fix, ignore = (await editor.actions("a.cu", 1)).values()
    assert fix.title.endswith("(unsafe)") and not fix.is_preferred
    assert ignore.title == "culint: ignore stale-workaround here"
    assert await editor.apply("a.cu", fix) == []
    assert editor.texts["a.cu"] == "#include <cuda.h>\r\nint recent;\r\n"


async def test_no_fix_is_offered_for_text_that_was_not_checked(start):
    editor = await start({"a.cu": STALE})
    await editor.open("a.cu")
    await editor.edit("a.cu", "#if\n" + STALE)
    assert list(await editor.actions("a.cu", 2)) == ["culint: ignore stale-workaround here"]


async def test_ignore_here(start):
    editor = await start({})
    cmake = "project(p CUDA)\n{}\nadd_library(p a.cu)\n"
    for name, text, added in [
        ("a.cu", "void f(int n) {\r\n\tfloat v[n];\r\n}", ["\t// culint: ignore[vla]\r\n"]),
        ("b.cu", "#if defined(A) && \\\n  __CUDA_ARCH__ >= 80\n#endif\n", ["// culint: ignore[invalid-arch-value]\n"]),
        (
            "c.cu",
            'void f(int n) {\n  g(R"(one\n  two)"); float v[n];\n}\n',
            ["  // culint: ignore-start[vla]\n", "  // culint: ignore-end[vla]\n"],
        ),
        ("CMakeLists.txt", cmake.format("set(CMAKE_CUDA_ARCHITECTURES\n  99)"), ["  # culint: ignore[unknown-arch]\n"]),
    ]:
        [shown] = await editor.open(name, text)
        actions = await editor.actions(name, shown.range.start.line)
        assert await editor.apply(name, actions[f"culint: ignore {shown.code} here"]) == [], name
        lines = editor.texts[name].splitlines(keepends=True)
        assert [line for line in lines if "culint" in line] == added
        assert "".join(line for line in lines if "culint" not in line) == text


async def test_fix_all_applies_only_safe_fixes(start):
    editor = await start({"a.cu": UNUSED + STALE})
    await editor.open("a.cu")
    actions = await editor.actions("a.cu", 0, only=["source.fixAll"])
    assert list(actions) == [FIX_ALL]
    assert {each.code for each in await editor.apply("a.cu", actions[FIX_ALL])} == {"stale-workaround"}
    assert editor.texts["a.cu"] == "int a; /* 😀 */\nint b;\nint c;\n" + STALE
    assert await editor.actions("a.cu", 0, only=["source.fixAll.culint"]) == {}
    assert (editor.folder / "a.cu").read_text("utf-8") == UNUSED + STALE


async def test_fix_all_follows_the_setting_for_unsafe_fixes(start):
    editor = await start({"a.cu": STALE, "culint.toml": 'min-cuda = "12.0"\nunsafe-fixes = true'})
    await editor.open("a.cu")
    assert FIX_ALL not in await editor.actions("a.cu", 1, only=["quickfix"])
    assert await editor.apply("a.cu", (await editor.actions("a.cu", 0))[FIX_ALL]) == []
