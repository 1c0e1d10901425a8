import asyncio

import pytest
from lsprotocol import types
from pytest_lsp import client_capabilities

from support import lint_folder, write

pytestmark = pytest.mark.asyncio

KERNEL = "__global__ void scale(float* x) {\n#if __CUDA_ARCH__ >= 900\n  x[0] *= 2;\n#endif\n}\n"
WIDER = KERNEL.replace("900", "800")
LAUNCHER = """#include "kernel.cuh"
void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major >= 8) scale<<<1, 128>>>(x);
}
"""
PROJECT = {"kernel.cuh": KERNEL, "run.cu": LAUNCHER}
VLA = "void f(int n) {\n  float values[n];\n}\n"
STALE = "#include <cuda.h>\n#if CUDA_VERSION < 11000\nint old;\n#else\nint recent;\n#endif\n"


def places(diagnostics):
    return [(each.code, each.range.start.line) for each in diagnostics]


async def test_a_finding_is_that_of_the_command_line(start):
    editor = await start(PROJECT)
    [shown] = await editor.open("run.cu")
    [finding] = lint_folder(editor.folder).findings
    assert (shown.code, shown.source, shown.severity) == (finding["rule"], "culint", types.DiagnosticSeverity.Error)
    assert shown.message.startswith(finding["message"] + "\nhelp: ")
    assert (shown.range.start.line + 1, shown.range.start.character + 1) == (finding["line"], finding["column"])
    related = [
        (each.location.uri, each.location.range.start.line + 1, each.message) for each in shown.related_information
    ]
    assert related == [(editor.uri(each["path"]), each["line"], each["message"]) for each in finding["related"]]


async def test_the_other_side_of_a_finding_shows_in_its_own_file(start):
    editor = await start(PROJECT)
    [shown] = await editor.open("kernel.cuh")
    assert places([shown]) == [("launch-mismatch", 1)]
    assert shown.message.startswith("run.cu:3: ")
    assert shown.related_information[0].location.uri == editor.uri("run.cu")


async def test_unsaved_text_counts_until_its_file_is_closed(start):
    editor = await start(PROJECT)
    await editor.open("run.cu")
    await editor.open("kernel.cuh")
    assert await editor.edit("kernel.cuh", WIDER) == []
    assert await editor.next("run.cu") == []
    editor.close("kernel.cuh")
    assert places(await editor.next("run.cu")) == [("launch-mismatch", 2)]
    editor.close("run.cu")
    assert await editor.next("run.cu") == []
    assert sorted(path.name for path in editor.folder.iterdir()) == ["culint.toml", "kernel.cuh", "run.cu"]


async def test_a_file_that_was_never_saved(start):
    editor = await start({})
    assert places(await editor.open("new földer/a b#1.cu", VLA)) == [("vla", 1)]


@pytest.mark.parametrize("is_watched", [True, False])
async def test_changes_on_disk_refresh_open_files(start, is_watched):
    cmake = "project(p CUDA)\nset(CMAKE_CUDA_ARCHITECTURES {})\nadd_library(p run.cu)\n"
    capabilities = client_capabilities("visual-studio-code") if is_watched else types.ClientCapabilities()
    editor = await start({**PROJECT, "culint.toml": "", "CMakeLists.txt": cmake.format("80 90")}, capabilities)
    assert await editor.open("run.cu")
    assert bool(editor.registrations) == is_watched
    for name, text, is_reported in [
        ("kernel.cuh", WIDER, False),
        ("kernel.cuh", KERNEL, True),
        ("CMakeLists.txt", cmake.format("90"), False),
        ("culint.toml", 'archs = ["8.0", "9.0"]', True),
    ]:
        write(editor.folder, {name: text})
        if is_watched:
            editor.tell_of(name)
        assert ("launch-mismatch" in [each.code for each in await editor.next("run.cu")]) == is_reported, name


async def test_a_header_that_appears_and_a_baseline_that_changes(start):
    empty = '{"version": 1, "findings": []}'
    settings = 'archs = ["8.0", "9.0"]\nbaseline = "accepted.json"'
    editor = await start({"run.cu": LAUNCHER, "culint.toml": settings, "accepted.json": empty})
    assert await editor.open("run.cu") == []
    write(editor.folder, {"include/kernel.cuh": KERNEL})
    editor.tell_of("include")
    assert places(await editor.next("run.cu")) == [("launch-mismatch", 2)]
    lint_folder(editor.folder, "--write-baseline")
    editor.tell_of("accepted.json")
    assert await editor.next("run.cu") == []


async def test_an_open_build_file_is_checked_and_counts_for_sources(start):
    cmake = "project(p CUDA)\nset(CMAKE_CUDA_ARCHITECTURES {})\nadd_library(p run.cu)\n"
    editor = await start({**PROJECT, "culint.toml": "", "CMakeLists.txt": cmake.format("80 90")})
    await editor.open("run.cu")
    assert await editor.open("CMakeLists.txt") == []
    assert places(await editor.edit("CMakeLists.txt", cmake.format("90 99"))) == [("unknown-arch", 1)]
    assert "launch-mismatch" not in [each.code for each in await editor.next("run.cu")]
    [notice] = await editor.edit("CMakeLists.txt", cmake.format("90") + "if(\n")
    assert notice.message.startswith("not read: ")


async def test_broken_settings_are_named_and_findings_stay(start):
    editor = await start({"a.cu": VLA})
    await editor.open("a.cu")
    await editor.open("culint.toml")
    [problem] = await editor.edit("culint.toml", "\narchs = 8 8\n")
    assert problem.range.start.line == 1
    finding, notice = await editor.next("a.cu")
    assert finding.code == "vla" and "not checked" in notice.message and "culint.toml" in notice.message
    assert await editor.edit("culint.toml", 'ignore = ["vla"]') == []
    assert await editor.next("a.cu") == []


async def test_vendored_files_and_other_documents_are_left_alone(start):
    editor = await start({"third_party/a.cu": VLA, "a.cu": VLA})
    assert await editor.open("third_party/a.cu", "#if __CUDA_ARCH__ >= 800\n#endif\n" + VLA) == []
    assert "sm_80 or later" in await editor.hover("third_party/a.cu", 0)
    for uri in ("untitled:one", editor.uri("notes.txt")):
        editor.client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "text", 0, VLA))
        )
    assert await editor.hover("notes.txt", 0) is None
    assert await editor.open("a.cu")
    assert set(editor.published) == {editor.uri("third_party/a.cu"), editor.uri("a.cu")}


async def test_dead_code_is_tagged(start):
    editor = await start({"a.cu": STALE})
    finding, dead = await editor.open("a.cu")
    assert (finding.code, finding.tags) == ("stale-workaround", None)
    assert (list(dead.tags), dead.severity) == ([types.DiagnosticTag.Unnecessary], types.DiagnosticSeverity.Hint)
    assert dead.range.start <= types.Position(2, 0) < dead.range.end <= types.Position(3, 0)


@pytest.mark.parametrize(
    ("encoding", "codec", "unit"), [("utf-16", "utf-16-le", 2), ("utf-8", "utf-8", 1), ("utf-32", "utf-32-le", 4)]
)
async def test_columns_and_partial_edits_in_the_agreed_encoding(start, encoding, codec, unit):
    editor = await start(
        {}, types.ClientCapabilities(general=types.GeneralClientCapabilities(position_encodings=[encoding]))
    )
    before = "  /* é 漢 😀 \u2028 */ float values["
    column = len(before.encode(codec)) // unit
    [shown] = await editor.open("a.cu", f"// \f\x85\r\nvoid f(int n) {{\r\n{before}n];\r\n}}\r\n")
    [plain] = await editor.open("b.cu", "\nvoid f(int n) {\nfloat values[n];\n}\n")
    shift = column - len("float values[")
    assert shown.range.start == types.Position(2, plain.range.start.character + shift)
    assert shown.range.end == types.Position(2, plain.range.end.character + shift)
    bound = types.Range(types.Position(2, column), types.Position(2, column + 1))
    editor.send("a.cu", types.TextDocumentContentChangePartial(bound, "4"))
    assert await editor.next("a.cu") == []


async def test_an_unbalanced_conditional_loses_nothing(start):
    editor = await start({**PROJECT, "kernel.cuh": KERNEL + VLA})
    [before] = await editor.open("run.cu")
    assert places(await editor.open("kernel.cuh")) == [("vla", 6), ("launch-mismatch", 1)]
    *kept, notice = await editor.edit("kernel.cuh", "\n#if FOO\n" + KERNEL + VLA)
    assert places(kept) == [("vla", 8), ("launch-mismatch", 3)]
    assert (notice.range.start.line, notice.message) == (1, "not checked: #if on line 2 has no #endif")
    [after] = await editor.next("run.cu")
    assert after.message == before.message
    assert after.related_information[-1].location.range.start.line == 3
    assert "sm_90 or later" in await editor.hover("kernel.cuh", 3)
    assert [line for line, _, _ in await editor.hints("kernel.cuh")] == [5]
    assert await editor.edit("kernel.cuh", WIDER) == []


async def test_a_file_that_is_opened_unreadable_is_not_called_clean(start):
    editor = await start({"a.cu": "#endif\n", "b.cu": "\0"})
    assert [each.message for each in await editor.open("a.cu")] == ["not checked: #endif on line 1 has no #if"]
    assert "NUL" in (await editor.open("b.cu"))[0].message
    assert (await editor.hover("a.cu", 0), await editor.hints("a.cu"), await editor.actions("a.cu", 0)) == (
        None,
        [],
        {},
    )


async def test_every_prefix_of_a_file_can_be_typed(start):
    text = STALE + KERNEL.replace("x[0] *= 2", 'asm("cp.async.wait_all;") /* \ud83d */') + LAUNCHER + VLA
    editor = await start({})
    await editor.open("a.cu", "")
    for length in range(0, len(text), 3):
        diagnostics = await editor.edit("a.cu", text[:length])
        assert not [each for each in diagnostics if "culint failed" in each.message], text[:length]
        line = text.count("\n", 0, length)
        await asyncio.gather(editor.hover("a.cu", line, 999), editor.hints("a.cu"), editor.actions("a.cu", line))
    assert {each.code for each in await editor.edit("a.cu", text)} >= {"vla", "stale-workaround", "launch-mismatch"}


async def test_a_burst_of_edits_ends_with_the_last_text(start):
    editor = await start({"a.cu": VLA})
    await editor.open("a.cu")
    for number in range(1, 51):
        editor.type("a.cu", "\n" * number + VLA)
    assert places(await editor.next("a.cu")) == [("vla", 51)]
