import pytest

from tools.benchmark.copies import commented, edited
from tools.benchmark.generated import DIRECTIONS, FLAGS
from tools.benchmark.rows import CHECK, race
from tools.benchmark.timing import BenchmarkError, run
from tools.corpus.count import count


@pytest.mark.parametrize("direction", DIRECTIONS, ids=lambda direction: direction.what)
def test_generated_projects_are_followed_from_the_host_check_to_the_kernel(direction, tmp_path):
    for name, text in direction.project(2).items():
        (tmp_path / name).write_text(text)
    assert not count(tmp_path, FLAGS).findings
    for name, text in direction.project(2).items():
        (tmp_path / name).write_text(text.replace("major >= 8", "major >= 7"))
    assert "launch-mismatch" in count(tmp_path, FLAGS).findings


def test_a_failed_run_is_not_a_time(tmp_path):
    with pytest.raises(BenchmarkError, match="status 2"):
        run([*CHECK, "absent.cu"], tmp_path)


def test_a_row_says_whether_its_target_is_met():
    assert race("work", 0.5, "peer", 1.5, 3)[3:] == ("3.00x", "3x", "yes")
    assert race("work", 0.5, "peer", 1.4, 3).met == "no"


def test_an_edit_lands_inside_a_function():
    text = b"// f() {\n#define G() {\nstruct A {\n  int a = 0;\nvoid f() {\n  a += 1;\n}\n};\n"
    assert edited(text, 7) == text.replace(b"  a += 1;\n", b"  a += 1;\n" * 2)
    assert commented(text, 7) == text.replace(b"void f() {", b"void f() {\n  // Edit 7.")
