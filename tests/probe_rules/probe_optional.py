"""A rule for testing the engine, which is off by default and reports the word MAYBE."""

from culint_rules.probe import matches

from culint.diagnostics.findings import Finding, Label, Needs, rule


@rule("warning", on_by_default=False, needs=Needs.SOURCE)
def check(project):
    return (Finding("maybe", Label(span)) for span, _ in matches(project, project.checked_paths, "MAYBE"))
