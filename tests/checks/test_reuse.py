"""Indexes, and what is kept or let go of to save time and memory, change no result."""

from hypothesis import given, settings
from hypothesis import strategies as st

from culint.engine.check import Memory, Request, check, open_workspaces
from culint.engine.settings import Settings
from culint.parse import lexical, outline
from culint.preprocess import project, word_index
from culint.preprocess.memory_bounds import Bound
from support import lint_folder, write

FILES = {
    "culint.toml": 'archs = "7.5;8.0"\nmin-cuda = "12.0"\n',
    "brace.h": "#define OLD 1\n",
    "sum.cuh": "__device__ int sum(int x) { return __reduce_add_sync(0xffffffff, x); }\n",
    "a.cu": '#include "sum.cuh"\n__global__ void k(int* x) { *x = sum(*x); }\n',
    "b.cu": '#include "brace.h"\n#if OLD\nvoid f(int n) {\n#else\ntemplate <int n> void f() {\n#endif\nint a[n];\n}\n',
}
EDITS = [
    ("brace.h", "#define OLD 0\n"),
    ("sum.cuh", "\n\n" + FILES["sum.cuh"]),
    ("a.cu", "int nothing;\n"),
    ("a.cu", FILES["a.cu"]),
    ("0.cu", "void g(int n) { int b[n]; }\n"),
    ("brace.h", FILES["brace.h"]),
]


def test_a_later_check_in_one_process_equals_a_first(tmp_path, monkeypatch):
    monkeypatch.setattr(word_index, "_SEARCHES_FOR_AN_INDEX", 0)
    write(tmp_path, FILES)
    request, memory, seen = Request([str(tmp_path)], Settings(no_cache=True)), Memory(), set()
    check(request, memory)
    for name, text in EDITS:
        write(tmp_path, {name: text})
        found = check(request, memory).each
        assert found == check(request).each
        seen.add(len(found))
    assert len(seen) > 2


def test_a_kept_index_follows_edits(tmp_path, monkeypatch):
    monkeypatch.setattr(word_index, "_SEARCHES_FOR_AN_INDEX", 0)
    memory = Memory()

    def holders(files):
        write(tmp_path, files)
        analysis = next(open_workspaces(Request([str(tmp_path)]), memory)).project([])
        return [repr(unit) for unit in analysis.mentioning("word")]

    assert holders({"a.cu": "other", "b.cu": "word", "c.cu": "word"}) == ["b.cu", "c.cu"]
    assert holders({"a.cu": "word", "b.cu": "words"}) == ["a.cu", "c.cu"]
    (tmp_path / "a.cu").rename(tmp_path / "d.cu")
    assert holders({}) == ["c.cu", "d.cu"]


def test_letting_go_of_texts_and_tokens_changes_no_finding(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    holding_all = lint_folder(tmp_path, "--no-cache").findings
    monkeypatch.setattr(project, "TEXT_BYTES", Bound(0, 0))
    monkeypatch.setattr(project, "BODY_TOKENS", Bound(0, 0))
    assert len(holding_all) == 2
    assert lint_folder(tmp_path, "--no-cache").findings == holding_all


def test_an_indexed_text_gives_the_places_of_a_searched_one():
    text = "a ab a_ 1a a\xe9 a.b $a\n" * 4000
    for word in ("a", "b", "a.b", "absent", "1a"):
        searched = list(lexical.occurrences(word, text, 0, len(text)))
        assert all(list(lexical.occurrences(word, text)) == searched for _ in range(30))


@settings(derandomize=True, max_examples=300)
@given(st.text("<<>>=-(), a", max_size=12))
def test_the_short_way_past_angle_brackets_ends_where_the_long_way_does(text):
    # An empty pair of round brackets means nothing, and rules the short way out.
    if not text.startswith(("<", "=")):
        assert outline.end_of_angles(f"<  {text}", 0) == outline.end_of_angles(f"<(){text}", 0)
