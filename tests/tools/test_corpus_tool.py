import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tools.corpus import compare
from tools.corpus.__main__ import main
from tools.corpus.download import DownloadError, download
from tools.corpus.projects import Archive, Repository, pinned


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a file on an index of the test's own."""
    page = tmp_path / "index" / "demo"
    page.mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=page.parent))
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(file, data):
        (page / file).write_bytes(data)
        return Archive(name="demo", file=file, sha256=hashlib.sha256(data).hexdigest())

    yield publish
    server.shutdown()
    server.server_close()
    thread.join()


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def source_archive(member):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo(member))
    return data.getvalue()


def test_a_source_archive_is_unpacked(publish, corpus):
    download(publish("demo-1.tar.gz", source_archive("demo-1/a.cu")), corpus)
    assert (corpus / "demo/demo-1/a.cu").is_file()
    assert os.listdir(corpus) == ["demo"]


def test_a_wheel_is_unpacked_without_its_libraries(publish, corpus):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as wheel:
        for name in ("a.solver.h", "liba.so", "libb.so.1"):
            wheel.writestr(name, "")
    download(publish("demo-1-py3-none-any.whl", data.getvalue()), corpus)
    assert os.listdir(corpus / "demo") == ["a.solver.h"]


def test_a_changed_archive_leaves_nothing(publish, corpus):
    pin = publish("demo-1.tar.gz", source_archive("a.cu"))
    publish("demo-1.tar.gz", source_archive("b.cu"))
    with pytest.raises(DownloadError, match="SHA-256"):
        download(pin, corpus)
    assert not os.listdir(corpus)


def test_an_archive_cannot_write_outside_its_folder(publish, corpus):
    with pytest.raises(DownloadError):
        download(publish("demo-1.tar.gz", source_archive("../../a.cu")), corpus)
    assert not os.listdir(corpus)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_repository_is_fetched_at_its_commit(tmp_path, corpus):
    origin = tmp_path / "origin"
    origin.mkdir()

    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(command, cwd=origin, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    for text in ("old", "new"):
        (origin / "a.cu").write_text(text)
        git("add", ".")
        git("commit", "-m", text)
    download(Repository(name="demo", url=origin.as_uri(), commit=git("rev-parse", "HEAD~")), corpus)
    assert (corpus / "demo/a.cu").read_text() == "old"
    with pytest.raises(DownloadError, match="git fetch"):
        download(Repository(name="other", url=origin.as_uri(), commit="1" * 40), corpus)


def test_counts_stand_side_by_side_and_a_missing_root_hides_no_other(corpus, capsys):
    (corpus / "vllm").mkdir()
    (corpus / "TransformerEngine").mkdir()
    (corpus / "TransformerEngine/a.cu").write_text("#include <cuda.h>\n#if CUDA_VERSION < 12000\nint a;\n#endif\n")
    assert main(["count", str(corpus)]) == 1
    printed = capsys.readouterr()
    assert "| `stale-workaround` | 0 | 1 |" in printed.out
    assert "vllm-0.33.0 is missing" in printed.err


def test_every_project_is_pinned_in_full():
    for project in pinned().values():
        assert len(project.sha256) == 64 if isinstance(project, Archive) else len(project.commit) == 40


def commit_all(repository):
    for words in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "change"]):
        subprocess.run(["git", *words], cwd=repository, check=True, capture_output=True)


def test_the_findings_that_came_and_went_are_printed(corpus, tmp_path, monkeypatch, capsys):
    (corpus / "mine").mkdir()
    (corpus / "mine/a.cu").write_text("#if __CUDA_ARCH__ >= 80\n#endif\n#ifdef __CUDA_CC__\n#endif\n")
    repository = tmp_path / "repository"
    for part in ("linter", "rules"):
        shutil.copytree(compare.REPOSITORY / part, repository / part, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(compare, "REPOSITORY", repository)
    rules = repository / "rules/culint_rules"
    held_back = (rules / "misspelled_macro.py").rename(tmp_path / "misspelled_macro.py")
    commit_all(repository)
    held_back.rename(rules / held_back.name)
    (rules / "invalid_arch_value.py").unlink()
    commit_all(repository)
    assert main(["compare", str(corpus), "--before", "HEAD~1", "--after", "HEAD"]) == 0
    heading, *lines = capsys.readouterr().out.splitlines()
    assert heading == "## mine: 1 came, 1 went, 0 stayed"
    assert [line.split(": ")[:2] for line in lines] == [
        ["- a.cu:1", "invalid-arch-value"],
        ["+ a.cu:3", "misspelled-macro"],
    ]
    assert main(["compare", str(corpus), "--before", "nowhere"]) == 1
    assert "git could not read `nowhere`" in capsys.readouterr().err
