"""Every rule is documented in the same way, has fixtures, and does to its examples what it says."""

import re

import pytest

from culint.engine.catalogue import load_rule, rule_names
from support import REPOSITORY, fixed, flags_in, lint

FILE_NAMES = {"cuda": "example.cu", "cmake": "CMakeLists.txt", "python": "setup.py", "toml": "build.toml"}
SETTINGS_BLOCK = r"(?s)```toml\n# culint.toml\n(.*?)```"
each_rule = pytest.mark.parametrize("name", rule_names())


def examples_of(name):
    """The files and flags of the reported example, and of the clean one."""
    section = load_rule(name).documentation.partition("## Example\n")[2].partition("\n## ")[0]
    settings = dict(zip(["culint.toml"], re.findall(SETTINGS_BLOCK, section), strict=False))
    examples = []
    for part in re.sub(SETTINGS_BLOCK, "", section).split("Use instead:"):
        [(language, text)] = re.findall(r"^```(\w+)\n(.*?)^```", part, re.DOTALL | re.MULTILINE)
        examples.append(({FILE_NAMES[language]: text, **settings}, ["--select", name, *flags_in(text)]))
    assert len(examples) == 2
    return examples


@each_rule
def test_documentation_has_a_summary_and_the_usual_headings(name):
    documentation = load_rule(name).documentation
    summary, blank, *_ = documentation.strip().split("\n")
    assert summary.endswith(".")
    assert not blank
    headings = re.findall(r"^## (.*)", documentation, re.MULTILINE)
    assert headings[:3] == ["What it does", "Why it matters", "Example"]


@each_rule
def test_the_first_example_is_reported(name):
    files, flags = examples_of(name)[0]
    findings = lint(files, *flags).findings
    assert {finding["rule"] for finding in findings} == {name}
    if any(finding["fix"] for finding in findings):
        assert "## Fix safety" in load_rule(name).documentation
        assert not any(finding["fix"] for finding in lint(fixed(files, *flags), *flags).findings)


@each_rule
def test_the_second_example_is_clean(name):
    files, flags = examples_of(name)[1]
    result = lint(files, *flags)
    assert (result.findings, result.json["files"]) == ([], 1)


@each_rule
@pytest.mark.parametrize("kind", ["bad", "good"])
def test_it_has_fixtures(name, kind):
    assert list(REPOSITORY.glob(f"fixtures/{name}/{kind}_*"))


def test_each_folder_of_fixtures_belongs_to_a_rule():
    assert {path.name for path in REPOSITORY.glob("fixtures/[a-z]*") if path.is_dir()} <= set(rule_names())
