"""A rule for testing the engine, which reports certain words.

BAD is reported with the targets of its file. USE(x) is reported if DEF(x) stands in any file, which is its cause.
Each word of REWRITES is reported with a fix. CRASH makes the rule raise.
"""

import re

from culint.diagnostics.findings import Edit, Finding, Fix, Label, Needs, rule
from culint.source.spans import Span

REWRITES = {
    "OLDER": ("OLD", True),
    "OLD": ("NEW", True),
    "RISKY": ("DARING", False),
    "UNBALANCE": ("\n#endif\n", True),
    "GROW": ("GROW GROW_", True),
    r"WRAP\(\w+\)": ("UNWRAPPED", True),
}


def matches(project, paths, pattern):
    for path in paths:
        for match in re.finditer(rf"\b{pattern}(?!\w)", project.files[path].text):
            yield Span(path, *match.span()), match


@rule("error", needs=Needs.SOURCE)
def check(project):
    for span, _ in matches(project, project.checked_paths, "BAD"):
        options = project.options_for(span.path)
        archs = tuple(dict.fromkeys(str(image.target) for image in (*(options.archs or ()), *options.added_archs)))
        line = project.files[span.path].line(project.files[span.path].line_of(span.start))
        yield Finding(f"bad word in `{line.strip()[:60]}`", Label(span, "here"), help="take it out", archs=archs)
    for pattern, (replacement, safe) in REWRITES.items():
        for span, _ in matches(project, project.checked_paths, pattern):
            yield Finding("can be fixed", Label(span), fix=Fix("reword", (Edit(span, replacement.encode()),), safe))
    everything = sorted({*project.by_path, *project.checked_paths})
    definitions = {match[1]: span for span, match in matches(project, everything, r"DEF\((\w+)\)")}
    for span, match in matches(project, everything, r"USE\((\w+)\)"):
        if cause := definitions.get(match[1]):
            yield Finding(f"uses {match[1]}", Label(span, "used"), (Label(cause, "defined"),), cause=cause)
    for span, _ in matches(project, project.checked_paths, "CRASH"):
        raise RuntimeError(f"crashed at {span.start}")
