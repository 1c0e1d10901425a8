"""Write docs/rules.md and docs/rules/ from the rules' own documentation: python tools/rule_pages.py"""

from pathlib import Path

from culint.engine.catalogue import all_rules
from culint.output.rule_text import page, summary_of

DOCS = Path(__file__).parent.parent / "docs"
_BANNER = "<!-- Written by tools/rule_pages.py from the rules' docstrings. Edit those, then run it. -->\n\n"
_INTRODUCTION = """\
# Rules

An error breaks a build or gives a wrong result. A warning does not do what it says, or is dead. A rule that is off
describes a shape that correct code often has; `--extend-select NAME` turns it on. `culint rule NAME` prints its page.

| Rule | Level | Default | Reports |
|---|---|---|---|
"""


def pages() -> dict[Path, str]:
    rules = all_rules()
    rows = []
    for rule in rules:
        link, summary = f"[{rule.name}](rules/{rule.name}.md)", summary_of(rule).replace("|", "\\|")
        rows.append(f"| {link} | {rule.severity} | {'on' if rule.on_by_default else 'off'} | {summary} |\n")
    index = {DOCS / "rules.md": _BANNER + _INTRODUCTION + "".join(rows)}
    return index | {DOCS / "rules" / f"{rule.name}.md": _BANNER + page(rule) for rule in rules}


def main() -> None:
    current = pages()
    (DOCS / "rules").mkdir(parents=True, exist_ok=True)
    for path in set(DOCS.glob("rules/*.md")).difference(current):
        path.unlink()
    for path, text in current.items():
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
