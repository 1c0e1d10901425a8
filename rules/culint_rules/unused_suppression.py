"""An `ignore` comment that hides nothing.

## What it does

Reports a `culint: ignore`, `ignore-file` or `ignore-start` comment for a rule that ran and found nothing there. It
also reports one that cannot work: it names no rule or an unknown one, or its block is never closed. A rule that is not
selected is not judged, and neither is one that could not be fully decided there, as when its targets are unknown.

## Why it matters

A suppression that has outlived its finding hides the next real one on that line, and a misspelled one never hid
anything.

## Example

```cuda
// flags: --extend-select vla
void fill() {
  int values[16];  // culint: ignore[vla] the bound is small
}
```

Use instead:

```cuda
// flags: --extend-select vla
void fill() {
  int values[16];
}
```

## Fix safety

The fix removes the rule from the brackets, or the whole comment if no rule is left. It is safe: only a comment changes.
There is no fix for an unknown rule, which is usually a typing mistake, or where the comment holds other text.
"""

from collections.abc import Iterable, Iterator

from culint.diagnostics.findings import Edit, Finding, Fix, Label
from culint.diagnostics.wording import listed
from culint.engine.catalogue import rule_names
from culint.engine.errors import did_you_mean
from culint.engine.suppressions import Unused, audit
from culint.source.spans import Span


@audit("warning")
def check(unused: Iterable[Unused]) -> Iterator[Finding]:
    for entry in unused:
        suppression = entry.suppression
        here = Label(suppression.mark)
        if suppression.flaw:
            yield Finding(f"this suppression hides nothing: {suppression.flaw}", here, help="complete it or remove it")
        elif entry.unknown:
            name = entry.unknown[0]
            message = f"this suppression names `{name}`, which is not a rule{did_you_mean(name, rule_names())}"
            yield Finding(message, here, help="`culint rule` lists the rules")
        else:
            names = listed([f"`{name}`" for name in entry.idle])
            yield Finding(f"this suppression of {names} hides nothing", here, help="remove it", fix=_removal(entry))


def _removal(entry: Unused) -> Fix | None:
    suppression, text = entry.suppression, entry.source.text
    mark, comment = suppression.mark, suppression.comment
    kept = [name for name in suppression.rules if name not in entry.idle]
    if kept and suppression.is_whole_comment:
        inside = Span(mark.path, text.index("[", mark.start) + 1, mark.end - 1)
        return Fix("remove the unused rule", (Edit(inside, ", ".join(kept).encode("latin-1")),), safe=True)
    if not suppression.is_whole_comment:
        return None
    line = entry.source.line_of(comment.start)
    line_start = entry.source.line_starts[line - 1]
    line_end = text.find("\n", comment.start) + 1 or len(text)
    before, after = text[line_start : comment.start], text[comment.end : line_end]
    if after.strip():
        edit = Edit(comment, b" ")
    elif before.strip() or (line > 1 and entry.source.line(line - 1).endswith("\\")):
        end = comment.start + len(text[comment.start : comment.end].rstrip("\r"))
        edit = Edit(Span(mark.path, line_start + len(before.rstrip(" \t")), end), b"")
    else:
        edit = Edit(Span(mark.path, line_start, line_end), b"")
    return Fix("remove the comment", (edit,), safe=True)
