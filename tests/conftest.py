from pathlib import Path

import pytest

import culint_rules
from culint.engine import catalogue

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    """Tests also run inside git hooks and on CI machines that force colour."""
    for name in ("FORCE_COLOR", "NO_COLOR", "CULINT_JOBS", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def probes(monkeypatch):
    """Adds the rules of tests/probe_rules, whose findings a test can place anywhere."""

    def forget_rules():
        for function in (catalogue.rule_names, catalogue.load_rule, catalogue.selected):
            function.cache_clear()

    monkeypatch.setattr(culint_rules, "__path__", [*culint_rules.__path__, str(Path(__file__).parent / "probe_rules")])
    forget_rules()
    yield
    forget_rules()
