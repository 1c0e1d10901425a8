from tools.rule_pages import DOCS, pages


def test_the_rule_pages_are_current():
    on_disk = {path: path.read_text(encoding="utf-8") for path in (*DOCS.glob("rules.md"), *DOCS.glob("rules/*"))}
    assert on_disk == pages(), "run python tools/rule_pages.py"
