"""Scripts and CI files, named as a hook names them."""

import pytest

from culint.engine import kept_build
from support import culint, lint, write

PROJECT = {
    "setup.py": 'from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension("x", ["a.cu"])',
    "a.cu": '__global__ void k(unsigned* x) { asm("redux.sync.add.u32 %0, %1, -1;" : "=r"(x[0]) : "r"(x[1])); }',
    "tools/plot.py": "print(1)",
}
DOCKERFILE = 'FROM nvidia/cuda:13.0.0-devel\nENV TORCH_CUDA_ARCH_LIST="{}"\nRUN pip install .\n'


def test_a_named_dockerfile_gets_the_findings_that_its_list_causes():
    result = lint(PROJECT | {"Dockerfile": DOCKERFILE.format("7.0 7.5 8.0")}, "--force-exclude", "Dockerfile")
    assert sorted(result.places) == [("missing-arch-guard", "a.cu", 1), ("unsupported-arch", "Dockerfile", 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", DOCKERFILE.format("7.0 8.0").replace("ENV", "# {}\nENV")),
        ("Makefile", "FLAGS = -arch=sm_70  # {}\na:\n\tnvcc $(FLAGS) a.cu"),
        ("build.rs", 'fn main() { cc::Build::new().cuda(true).flag("-arch=sm_70").file("a.cu"); } // {}'),
    ],
)
def test_suppression_comments(name, text):
    for comment, expected in (("", ["unsupported-arch"]), ("culint: ignore[unsupported-arch]", [])):
        files = PROJECT | {"a.cu": "", name: text.replace("{}", comment)}
        assert [finding["rule"] for finding in lint(files).findings] == expected


def test_scripts_without_bearing_are_neither_counted_nor_cause_work(tmp_path, monkeypatch):
    write(tmp_path, PROJECT | {"old.sh": "x".encode("utf-16")})
    assert "Checked 2 files" in "".join(culint(tmp_path, "check")[1:])
    write(tmp_path, {"tools/plot.py": "print(22)"})
    monkeypatch.setattr(kept_build, "read_build", None)
    assert culint(tmp_path, "check", "--force-exclude", "tools/plot.py").status == 0
    assert culint(tmp_path, "check").status == 0


def test_a_script_that_gains_a_list_is_read(tmp_path):
    write(tmp_path, PROJECT | {"build.sh": "pip install ."})
    assert culint(tmp_path, "check").status == 0
    write(tmp_path, {"build.sh": "TORCH_CUDA_ARCH_LIST='7.5 8.0' pip install ."})
    assert "missing-arch-guard" in culint(tmp_path, "check").out
