"""A rule's documentation, as `culint rule` and the manual show it."""

from culint.engine.catalogue import AnyRule


def summary_of(rule: AnyRule) -> str:
    return " ".join(rule.documentation.strip().partition("\n\n")[0].split())


def page(rule: AnyRule) -> str:
    """In Markdown."""
    body = rule.documentation.strip().partition("\n\n")[2]
    state = "On by default" if rule.on_by_default else f"Off until selected: `--extend-select {rule.name}`"
    return f"# {rule.name}\n\n{summary_of(rule)}\n\nLevel: {rule.severity}. {state}.\n\n{body}\n"
