"""What a repository may make culint write, and whose settings govern which files."""

import json
import os

import pytest

from support import culint, lint_folder, write

pytestmark = pytest.mark.usefixtures("probes")


@pytest.fixture
def repository(tmp_path):
    write(tmp_path, {"repo/.git/HEAD": "", "outside/x.cu": "OLD"})
    return tmp_path / "repo"


def test_a_fix_keeps_hard_links_together(tmp_path):
    write(tmp_path, {"a.cu": "OLDER RISKY", "b.cu": "OLDER"})
    for name in "ab":
        os.link(tmp_path / f"{name}.cu", tmp_path / f"{name}.txt")
    lint_folder(tmp_path, "--fix", "--unsafe-fixes")
    assert [(tmp_path / f"{name}.txt").read_text() for name in "ab"] == ["NEW DARING", "NEW"]
    assert (tmp_path / "a.cu").samefile(tmp_path / "a.txt")


@pytest.mark.parametrize("words", [[], ["--fix"], ["--fix", "x.cu"], ["--fix", "linked/x.cu"], ["--fix", "linked"]])
def test_no_fix_follows_a_link_out_of_the_repository(repository, words):
    write(repository, {"culint.toml": "fix = true", "own.cu": "OLD "})
    (repository / "x.cu").symlink_to("../outside/x.cu")
    (repository / "linked").symlink_to("../outside")
    result = lint_folder(repository, *words)
    assert (repository.parent / "outside/x.cu").read_text() == "OLD"
    assert result.status == 1
    assert "leads out of the repository" in result.err
    assert (repository / "own.cu").read_text() == ("OLD " if words[1:] else "NEW ")


@pytest.mark.parametrize("path", ["../outside/b.json", "link.json", "linked/b.json", ".git/hooks.json", "~/b.json"])
def test_no_setting_writes_a_baseline_outside(repository, monkeypatch, path):
    monkeypatch.setenv("HOME", str(repository.parent / "outside"))
    write(repository, {"culint.toml": f'baseline = "{path}"', "a.cu": "BAD"})
    (repository / "link.json").symlink_to("../outside/b.json")
    (repository / "linked").symlink_to("../outside")
    result = culint(repository, "check", "--write-baseline")
    assert (result.status, os.listdir(repository.parent / "outside")) == (2, ["x.cu"])
    assert "leads out of the repository" in result.err


def test_the_user_may_name_a_baseline_outside_but_a_link_may_not_redirect_one(repository):
    write(repository, {"a.cu": "BAD"})
    (repository / "link.json").symlink_to("../outside/b.json")
    assert culint(repository, "check", "--write-baseline", "--baseline", "link.json").status == 2
    assert culint(repository, "check", "--write-baseline", "--baseline", "../outside/b.json").status == 0


def test_a_nested_project_may_share_its_repository_s_baseline(repository):
    write(repository, {"culint.toml": 'baseline = "b.json"', "a.cu": "BAD", "sub/b.cu": " BAD"})
    write(repository, {"sub/culint.toml": 'extend = "../culint.toml"'})
    lint_folder(repository, "--write-baseline")
    assert lint_folder(repository).findings == []


@pytest.mark.parametrize("key", ["extend", "baseline"])
def test_a_pipe_that_a_setting_names_is_refused(repository, key):
    write(repository, {"culint.toml": f'{key} = "pipe"', "a.cu": ""})
    os.mkfifo(repository / "pipe")
    result = culint(repository, "check")
    assert result.status == 2
    assert "not a regular file" in result.err


@pytest.mark.parametrize("paths", [["one", "two"], ["two", "one"], ["."], ["one/a.cu", "two/b.cu"]])
class TestEachProjectGovernsItsOwnFiles:
    def test_exit_zero(self, repository, paths):
        write(repository, {"one/culint.toml": "exit-zero = true", "one/a.cu": "BAD", "two/culint.toml": ""})
        write(repository, {"two/b.cu": " BAD"})
        assert lint_folder(repository, *paths).status == 1
        write(repository, {"two/b.cu": ""})
        assert lint_folder(repository, *paths).status == 0

    def test_fixes(self, repository, paths):
        write(repository, {"one/culint.toml": "fix = true\nunsafe-fixes = true", "two/culint.toml": ""})
        write(repository, {"one/a.cu": "OLD RISKY", "two/b.cu": "RISKY OLD"})
        lint_folder(repository, *paths)
        assert [(repository / name).read_text() for name in ("one/a.cu", "two/b.cu")] == ["NEW DARING", "RISKY OLD"]
        lint_folder(repository, "--fix", *paths)
        assert (repository / "two/b.cu").read_text() == "RISKY NEW"

    def test_baselines(self, repository, paths):
        write(repository, {f"{name}/culint.toml": 'baseline = "b.json"' for name in ("one", "two")})
        write(repository, {"one/a.cu": "BAD", "two/b.cu": " BAD"})
        assert lint_folder(repository, "--write-baseline", *paths).status == 0
        held = [json.loads((repository / name / "b.json").read_text())["findings"] for name in ("one", "two")]
        assert [[entry["path"] for entry in entries] for entries in held] == [["a.cu"], ["b.cu"]]

    def test_the_format_is_that_of_the_folder_around_them(self, repository, paths):
        write(repository, {"culint.toml": 'output-format = "concise"', "one/culint.toml": 'output-format = "json"'})
        write(repository, {"two/culint.toml": "", "one/a.cu": "BAD", "two/b.cu": ""})
        assert culint(repository, "check", *paths).out.startswith("one/a.cu:1:1: error")
