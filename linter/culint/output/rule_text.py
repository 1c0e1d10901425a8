"""A rule's documentation, as `culint rule` and the manual show it."""

from culint.engine.catalogue import AnyRule


def summary_of(rule: AnyRule) -> str:
    return " ".join(rule.documentation.strip().partition("\n\n")[0].split())


def description_of(rule: AnyRule) -> str:
    """The first paragraph under the first heading, on one line."""
    paragraphs = rule.documentation.strip().split("\n\n")[1:]
    return next((" ".join(text.split()) for text in paragraphs if not text.startswith("#")), summary_of(rule))


def page(rule: AnyRule) -> str:
    """In Markdown."""
    body = rule.documentation.strip().partition("\n\n")[2]
    state = "On by default" if rule.on_by_default else f"Off until selected: `--extend-select {rule.name}`"
    return f"# {rule.name}\n\n{summary_of(rule)}\n\nLevel: {rule.severity}. {state}.\n\n{body}\n"
