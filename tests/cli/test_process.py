"""What only shows in a process of its own."""

import os
import re
import signal
import subprocess
import sys

import pytest

from culint import __version__
from support import CULINT, culint, write

FINDING = "int a; // culint: ignore\n"
CHECK = [*CULINT, "check", "--select", "unused-suppression"]


def test_version_and_help(tmp_path):
    assert subprocess.check_output([*CULINT, "--version"], text=True) == f"culint {__version__}\n"
    assert culint(tmp_path, "version").out == f"culint {__version__}\n"
    for command in ("check", "init", "what-if", "explain", "diff", "matrix", "rule", "server"):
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


def in_a_terminal(command, stream, **options):
    """What a command writes to a stream that is a terminal."""
    master, slave = os.openpty()
    subprocess.run(command, **{stream: slave}, **options)
    os.close(slave)
    with open(master, "rb", buffering=0) as terminal:
        return terminal.read(2**16)


def test_an_ascii_terminal_is_no_failure(tmp_path):
    write(tmp_path, {"é.cu": "/* é */ " + FINDING})
    assert b"/* ? */" in in_a_terminal(CHECK, "stdout", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})


def test_a_pipe_gets_utf_8_whatever_the_code_page(tmp_path):
    write(tmp_path, {"核é.cu": FINDING})
    result = subprocess.run(CHECK, cwd=tmp_path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "核é.cu:1" in result.stdout.decode()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_during_a_fix_leaves_whole_files_and_no_others(tmp_path, name):
    write(tmp_path, {f"{n}.cu": f"int a{n}; // culint: ignore[vla]\n" for n in range(2)})
    script = (
        f"import os, signal; os.fsync = lambda _: os.kill(os.getpid(), signal.{name});"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from culint.cli.main import run; run()"
    )
    words = ["check", "--fix", "--no-cache", "--select", "vla,unused-suppression"]
    assert subprocess.run([sys.executable, "-c", script, *words], cwd=tmp_path).returncode not in (0, 1, 2)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"0.cu": "int a0;\n", "1.cu": "int a1;\n"}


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


# No update follows the first, so it is the timer that shows the line.
STALLED = """
import signal
from culint.cli import progress
progress._IN_A_LOG = progress._IN_A_TERMINAL = progress._Pace(0.5, 0.5)
with progress.progress_line() as update:
    update("Reading", 5, 1000)
    signal.pause()
"""


def test_progress_rewrites_one_line_of_a_terminal_and_clears_it():
    shown = in_a_terminal([sys.executable, "-c", STALLED], "stderr", env=os.environ | {"TERM": "xterm"})
    assert shown.startswith(b"\r\x1b[KReading: 5 of 1,000 files (")
    assert shown.endswith(b" s)\r\x1b[K")


def test_progress_goes_to_a_log_as_plain_lines():
    shown = subprocess.run([sys.executable, "-c", STALLED], capture_output=True, text=True).stderr
    assert re.fullmatch(r"(Reading: 5 of 1,000 files \(\d+ s\)\n)+", shown)
