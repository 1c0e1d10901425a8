import os
import shutil
import subprocess

import pytest

from culint.cli import fix
from culint.engine import fixing
from support import culint, fixed, lint_folder, write

pytestmark = pytest.mark.usefixtures("probes")


def test_only_safe_fixes_apply_unless_asked(tmp_path):
    write(tmp_path, {"a.cu": "OLDER RISKY"})
    assert lint_folder(tmp_path, "--unsafe-fixes").status == 1
    assert (tmp_path / "a.cu").read_text() == "OLDER RISKY"
    [left] = lint_folder(tmp_path, "--fix").findings
    assert ((tmp_path / "a.cu").read_text(), left["column"]) == ("NEW RISKY", 5)
    assert lint_folder(tmp_path, "--fix", "--unsafe-fixes").status == 0
    assert (tmp_path / "a.cu").read_text() == "NEW DARING"


def test_overlapping_fixes_take_turns():
    assert fixed("WRAP(OLD) OLD") == "UNWRAPPED NEW"


def test_every_copy_is_fixed_but_nothing_hidden_or_vendored():
    files = {"a.cu": "OLDER", "b.cu": "OLDER", "vendor/c.cu": "OLD", "d.cu": "OLD // culint: ignore[probe]"}
    assert fixed(files) == files | {"a.cu": "NEW", "b.cu": "NEW"}


def test_every_other_byte_the_mode_and_links_are_kept(tmp_path):
    write(tmp_path, {"real/a.cu": b"\xef\xbb\xbfOLD // caf\xe9\r\n\tOLD\rint a;\n\x0c"})
    (tmp_path / "real/a.cu").chmod(0o750)
    (tmp_path / "link.cu").symlink_to("real/a.cu")
    lint_folder(tmp_path, "--fix", "link.cu")
    assert (tmp_path / "link.cu").is_symlink()
    assert (tmp_path / "real/a.cu").read_bytes() == b"\xef\xbb\xbfNEW // caf\xe9\r\n\tNEW\rint a;\n\x0c"
    assert (tmp_path / "real/a.cu").stat().st_mode & 0o777 == 0o750
    assert os.listdir(tmp_path / "real") == ["a.cu"]


def test_a_fix_that_unbalances_directives_is_left_out(tmp_path):
    write(tmp_path, {"a.cu": "UNBALANCE OLD"})
    result = lint_folder(tmp_path, "--fix")
    assert (tmp_path / "a.cu").read_text() == "UNBALANCE NEW"
    assert "a.cu:1: the fix for probe was left out" in result.err


def test_fixes_that_never_settle_stop_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(fixing, "MAX_PASSES", 3)
    write(tmp_path, {"a.cu": "GROW"})
    assert "limit of 3 passes" in lint_folder(tmp_path, "--fix").err
    assert (tmp_path / "a.cu").read_text().count("GROW_") == 3


@pytest.mark.parametrize("moment", ["settle", "write"])
def test_a_file_that_changed_meanwhile_is_not_overwritten(tmp_path, monkeypatch, moment):
    real = getattr(fix, moment)

    def edit_first(*arguments, **options):
        write(tmp_path, {"b.cu": "// the user's edit\nOLD"})
        return real(*arguments, **options)

    monkeypatch.setattr(fix, moment, edit_first)
    write(tmp_path, {"a.cu": "OLD", "b.cu": "OLD "})
    result = culint(tmp_path, "check", "--fix", "--no-cache")
    assert result.status == 2
    assert "b.cu changed" in result.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.cu": "OLD",
        "b.cu": "// the user's edit\nOLD",
    }


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    write(tmp_path, {"a.cu": "OLD"})
    result = culint(tmp_path, "check", "--fix", "--no-cache")
    assert (result.status, result.err) == (2, "culint: error: cannot write a.cu: No space left on device\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.cu": "OLD"}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_diff_writes_nothing_and_git_applies_it(tmp_path):
    files = {"a b.cu": b"// caf\xe9\r\nOLDER\r\n", "c.cu": b"\x0c\nOLD"}
    write(tmp_path, files)
    result = culint(tmp_path, "check", "--diff", "--fix")
    assert result.status == 1
    assert {name: (tmp_path / name).read_bytes() for name in files} == files
    subprocess.run(["git", "apply"], cwd=tmp_path, input=result.out.encode("utf-8", "surrogateescape"), check=True)
    assert {name: (tmp_path / name).read_bytes() for name in files} == fixed(files) != files
    assert culint(tmp_path, "check", "--diff")[:2] == (0, "")


@pytest.mark.parametrize(("text", "expected"), [(b"OLD BAD\r\n", (1, "NEW BAD\r\n")), (b"int a;", (0, "int a;"))])
def test_standard_input_is_fixed_to_standard_output(tmp_path, text, expected):
    write(tmp_path, {"a.cu": "OLD"})
    assert culint(tmp_path, "check", "--fix", "--stdin-filename", "a.cu", "-", stdin=text)[:2] == expected
    assert (tmp_path / "a.cu").read_text() == "OLD"


def test_settings_can_ask_for_fixes_and_flags_can_refuse(tmp_path):
    write(tmp_path, {"culint.toml": "fix = true", "a.cu": "OLD"})
    assert lint_folder(tmp_path, "--no-fix").status == 1
    assert '"replacement": "NEW"' in culint(tmp_path, "check", "--output-format", "lintrunner").out
    assert (tmp_path / "a.cu").read_text() == "OLD"
    assert lint_folder(tmp_path).status == 0
