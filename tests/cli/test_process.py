"""What only shows in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

from culint import __version__
from culint.cli import reporting
from support import CULINT, culint, write

FINDING = "int a; // culint: ignore\n"
CHECK = [*CULINT, "check", "--select", "unused-suppression"]


def test_version_and_help(tmp_path):
    assert subprocess.check_output([*CULINT, "--version"], text=True) == f"culint {__version__}\n"
    assert culint(tmp_path, "version").out == f"culint {__version__}\n"
    for command in ("check", "init", "what-if", "matrix", "rule", "server"):
        assert command in culint(tmp_path, "--help").out
        assert culint(tmp_path, command, "--help").out.startswith(f"usage: culint {command}")


@pytest.mark.parametrize("words", [[], ["chek"], ["rule", "no-such-rule"], ["rule", "a", "b"], ["init", "gone"]])
def test_misuse_gets_one_line(tmp_path, words):
    result = culint(tmp_path, *words)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_a_closed_pipe_is_quiet(tmp_path):
    write(tmp_path, {"a.cu": FINDING})
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(CHECK, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_an_interrupt_is_quiet(tmp_path):
    process = subprocess.Popen(
        [*CHECK, "--stdin-filename", "a.cu"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # More than a pipe holds, so that this returns only once culint is reading.
    process.stdin.write(b"\n" * 2**21)
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_a_failure(tmp_path):
    write(tmp_path, {"a.cu": FINDING})
    with open("/dev/full", "w") as full:
        result = subprocess.run([*CHECK, "--exit-zero"], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "culint: error: No space left on device\n")


def test_an_ascii_terminal_is_no_failure(tmp_path):
    write(tmp_path, {"é.cu": "/* é */ " + FINDING})
    result = subprocess.run(CHECK, cwd=tmp_path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 1
    assert b"/* ? */" in result.stdout


def test_a_cached_result_loads_no_rule_or_parser(tmp_path):
    write(tmp_path, {"culint.toml": "", "a.cu": "int a;"})
    script = (
        "import sys, time; now = time.time_ns; time.time_ns = lambda: now() + 10**10;"
        "from culint.cli.main import main; main(['check', '-q']); print(*sys.modules)"
    )
    for _ in range(2):
        loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    heavy = (
        "culint_rules.",
        "culint.preprocess.project",
        "culint.parse.scan",
        "tree_sitter",
        "clang",
        "pygls",
        "pathspec",
    )
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_progress_shows_only_on_a_terminal_and_is_cleared(capsys, monkeypatch):
    monkeypatch.setattr(reporting, "_QUIET_SECONDS", 0)
    with reporting.progress_line() as progress:
        assert progress is None
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with reporting.progress_line() as progress:
        progress("Reading", 5, 1000)
    assert capsys.readouterr().err == "\r\x1b[KReading: 5 of 1,000\r\x1b[K"
