import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    """Tests also run inside git hooks and on CI machines that force colour."""
    for name in ("FORCE_COLOR", "NO_COLOR", "CULINT_JOBS", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)
