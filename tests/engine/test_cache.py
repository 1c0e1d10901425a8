import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from culint.engine import cache, running, scanning, stamps
from culint.parse import scan
from culint.source import files
from support import CULINT, culint, lint_folder, write

pytestmark = pytest.mark.usefixtures("probes")


def cached(folder, *flags):
    return culint(folder, "check", "--output-format", "json", *flags)


@pytest.fixture
def aged(monkeypatch):
    """As if every file had been written long ago, which is when culint goes by times alone."""
    now = time.time_ns
    monkeypatch.setattr(stamps.time, "time_ns", lambda: now() + 10**10)


@pytest.fixture
def scanned(monkeypatch):
    names, real = [], scan.scan
    monkeypatch.setattr(scan, "scan", lambda source: names.append(os.path.basename(source.path)) or real(source))
    return names


SOURCES = st.sampled_from(["a.cu", "b.cuh", "sub/c.cu", "vendor/d.cuh", "e.def"])
TEXTS = st.sampled_from(
    ["BAD   ", "   BAD", "DEF(x)", "USE(x)", "#if A\n", '#include "e.def"', "// culint: ignore-file[probe]"]
)
EDITS = st.one_of(
    st.tuples(st.just("write"), SOURCES, TEXTS),
    st.tuples(st.just("write"), st.just("culint.toml"), st.sampled_from(["", "archs=80", "archs=90", "vendored=[]"])),
    st.tuples(st.just("write"), st.just("sub/culint.toml"), st.sampled_from(["archs=75", 'ignore="probe"'])),
    st.tuples(st.just("write"), st.just(".gitignore"), st.sampled_from(["a.cu", "c.cu", "sub/"])),
    st.tuples(st.just("rename"), SOURCES, SOURCES),
    st.tuples(st.just("delete"), SOURCES | st.sampled_from([".gitignore", "sub/culint.toml"]), st.none()),
)
FLAGS = st.sampled_from([(), (), ("--archs", "8.6"), ("--ignore", "probe"), ("--exclude", "b.cuh"), ("sub",)])


@settings(derandomize=True, database=None, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(EDITS, FLAGS), min_size=4, max_size=12))
def test_results_equal_an_uncached_run_after_any_change(steps):
    with tempfile.TemporaryDirectory() as folder:
        write(folder, {"culint.toml": "", "a.cu": "USE(x)", "sub/kept.cu": "USE(x) BAD"})
        for (action, name, operand), flags in steps:
            path = Path(folder, name)
            if action == "write":
                write(folder, {name: operand})
                os.utime(path, ns=(1, 1))
            elif action == "delete":
                path.unlink(missing_ok=True)
            elif path.exists():
                Path(folder, operand).parent.mkdir(exist_ok=True)
                path.rename(Path(folder, operand))
            assert cached(folder, *flags) == cached(folder, "--no-cache", *flags)


def test_an_edit_within_one_tick_of_a_coarse_clock_is_seen(tmp_path, monkeypatch):
    write(tmp_path, {"a.cu": "BAD"})
    path, real = str(tmp_path / "a.cu"), os.stat
    frozen = real(path)
    monkeypatch.setattr(stamps.time, "time_ns", lambda: frozen.st_ctime_ns)
    monkeypatch.setattr(os, "stat", lambda name, **options: frozen if name == path else real(name, **options))
    assert cached(tmp_path).lines == [1]
    write(tmp_path, {"a.cu": "FIN"})
    assert cached(tmp_path).lines == []


def test_an_edit_that_restores_size_and_time_is_seen(tmp_path, aged):
    write(tmp_path, {"a.cu": "BAD"})
    before = (tmp_path / "a.cu").stat()
    assert cached(tmp_path).lines == [1]
    while (tmp_path / "a.cu").stat().st_ctime_ns == before.st_ctime_ns:
        write(tmp_path, {"a.cu": "FIN"})
        os.utime(tmp_path / "a.cu", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cached(tmp_path).lines == []


def test_an_unchanged_project_runs_no_rule(tmp_path, aged, monkeypatch):
    write(tmp_path, {"a.cu": "BAD"})
    first = cached(tmp_path)
    monkeypatch.delattr(running, "run_rules")
    assert cached(tmp_path) == first


def test_one_edit_rescans_one_file_and_leaves_the_large_part_alone(tmp_path, aged, scanned, monkeypatch):
    monkeypatch.setattr(scanning, "_MOST_RECENT", 3)
    write(tmp_path, {f"{n}.cu": f"int a{n};" for n in range(6)})
    cached(tmp_path)
    large = (tmp_path / ".culint_cache/summaries").stat().st_ino
    scanned.clear()
    write(tmp_path, {"2.cu": "BAD"})
    assert cached(tmp_path, "2.cu").lines == [1]
    assert scanned == ["2.cu"]
    assert (tmp_path / ".culint_cache/summaries").stat().st_ino == large


def test_an_upgrade_discards_it(tmp_path, aged, scanned, monkeypatch):
    write(tmp_path, {"a.cu": "BAD"})
    cached(tmp_path)
    monkeypatch.setattr(cache, "code_stamp", lambda: 7)
    cached(tmp_path)
    assert scanned == ["a.cu", "a.cu"]


def test_a_cache_that_was_copied_in_is_not_trusted(tmp_path, aged, scanned):
    write(tmp_path, {"p/a.cu": "BAD"})
    cached(tmp_path / "p")
    (tmp_path / "p/.culint_cache").rename(tmp_path / "original")
    shutil.copytree(tmp_path / "original", tmp_path / "p/.culint_cache")
    cached(tmp_path / "p")
    assert scanned == ["a.cu", "a.cu"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-3], lambda data: data.replace(b"bad", b"sad")]
)
def test_damage_is_a_miss(tmp_path, aged, damage):
    write(tmp_path, {"a.cu": "BAD"})
    first = cached(tmp_path)
    for path in (tmp_path / ".culint_cache").glob("[a-z]*"):
        path.write_bytes(damage(path.read_bytes()))
    assert cached(tmp_path) == first


@pytest.mark.parametrize("block", [lambda path: path.write_text(""), lambda path: path.symlink_to("elsewhere")])
def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, block):
    write(tmp_path, {"a.cu": "BAD"})
    (tmp_path / "elsewhere").mkdir()
    block(tmp_path / ".culint_cache")
    assert cached(tmp_path) == lint_folder(tmp_path)
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_no_cache_writes_nothing(tmp_path):
    write(tmp_path, {"a.cu": "BAD"})
    lint_folder(tmp_path)
    assert os.listdir(tmp_path) == ["a.cu"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_it_ignores_itself_in_git(tmp_path):
    write(tmp_path, {"a.cu": "BAD"})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    cached(tmp_path)
    assert (tmp_path / ".culint_cache").is_dir()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b"?? a.cu\n"


def test_parallel_runs_agree(tmp_path):
    write(tmp_path, {f"{n}.cu": f"int a{n}; // culint: ignore\n" for n in range(120)})
    command = [*CULINT, "check", "-q", "--output-format", "concise", "--select", "unused-suppression"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(4)]
    outputs = {run.communicate()[0] for run in runs}
    outputs.add(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    assert [output.count(b"\n") for output in outputs] == [120]


def test_a_read_error_is_not_remembered(tmp_path, aged, monkeypatch):
    def failing(path):
        raise files.UnreadableError("Input/output error") from OSError()

    write(tmp_path, {"a.cu": "BAD"})
    with monkeypatch.context() as patch:
        patch.setattr(files, "_read_bytes", failing)
        assert cached(tmp_path).json["skipped"] != []
    assert cached(tmp_path).lines == [1]
