"""What the README and the docs show is what culint does."""

import re

import pytest

from support import REPOSITORY, culint

PAGES = sorted([REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")])


def test_the_finding_on_the_first_screen_is_real():
    [shown] = re.findall(r"```text\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)
    result = culint(REPOSITORY, "check", "examples", "--no-cache")
    assert (result.status, result.out.strip()) == (1, shown.strip())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
