"""What an edit does to each GPU, as text, Markdown or JSON."""

from collections.abc import Iterator, Sequence

from culint.answers.changes import COMPILED, NOT_COMPILED, Change
from culint.cuda.toolkits import Target
from culint.diagnostics.wording import listed
from culint.engine.paths import relative
from culint.output.json import FORMAT_VERSION, as_json
from culint.output.markup import code_span, markdown_table, prose
from culint.output.terminal import Paint, printable

# A job's summary is dropped whole if it is over 1 MiB.
_MOST_ROWS_IN_MARKDOWN = 500


def _with_replacements(changes: Sequence[Change]) -> list[Change]:
    """A branch that a GPU gets in place of another of the same `#if` is told with that one."""
    chains: dict[tuple[Target, str, int], list[Change]] = {}
    for change in (each for each in changes if each.chain):
        chains.setdefault((change.gpu, change.path, change.chain), []).append(change)
    told = dict(zip(changes, changes, strict=True))
    for branches in chains.values():
        lost, gained = ([each for each in branches if getattr(each, side) == COMPILED] for side in ("before", "after"))
        if len(lost) == len(gained) == 1 and lost[0].after == gained[0].before == NOT_COMPILED:
            told[lost[0]] = lost[0]._replace(after=f"replaced by line {gained[0].line}")
            del told[gained[0]]
    return list(told.values())


def _groups(changes: Sequence[Change]) -> list[tuple[list[Target], list[Change]]]:
    """Each change under all the GPUs that it is the same for. Losses come first."""
    alike: dict[Change, list[Change]] = {}
    for change in sorted(_with_replacements(changes), key=lambda each: (each.path, each.line, each.subject, each.gpu)):
        alike.setdefault(change._replace(gpu=Target(0), reason=""), []).append(change)
    groups: dict[tuple[Target, ...], list[Change]] = {}
    for same in alike.values():
        groups.setdefault(tuple(each.gpu for each in same), []).append(same[0])
    ordered = sorted(groups.items(), key=lambda group: (not any(each.is_loss for each in group[1]), group[0]))
    return [(list(gpus), sorted(own, key=lambda each: not each.is_loss)) for gpus, own in ordered]


def _names(gpus: Sequence[Target]) -> str:
    return listed(list(map(str, gpus)), cut_short=False)


def _subject(change: Change) -> str:
    if change.kind == "kernel":
        return f"`{change.subject}`"
    around = change.kernel or change.function
    return change.subject + (f" in `{around}`" if around else "")


def verdict(changes: Sequence[Change], revision: str) -> str:
    """The one line that sums them up."""
    losing = sorted({each.gpu for each in changes if each.is_loss})
    if losing:
        return f"Since {revision}, {_names(losing)} {'loses' if len(losing) == 1 else 'lose'} something."
    return f"Since {revision}, no GPU loses anything." if changes else f"Since {revision}, nothing changes for any GPU."


def text(changes: Sequence[Change], revision: str, paint: Paint) -> str:
    def lines() -> Iterator[str]:
        for gpus, own in _groups(changes):
            yield paint(f"{_names(gpus)}:", "bold")
            for change in own:
                mark = paint("loss  ", "red") if change.is_loss else paint("change", "dim")
                reason = f" ({change.reason})" if change.reason else ""
                what = f"{_subject(change)}: {change.before} -> {change.after}{reason}"
                yield f"  {mark} {printable(f'{relative(change.path)}:{change.line}: {what}')}"
        yield printable(verdict(changes, revision))

    return "".join(f"{line}\n" for line in lines())


def markdown(changes: Sequence[Change], revision: str) -> str:
    headline = f"**culint:** {verdict(changes, code_span(revision))}\n"
    rows = [
        [
            ", ".join(map(str, gpus)),
            _cell(_subject(change)),
            change.before,
            (f"**{change.after}** (loss)" if change.is_loss else change.after),
            _cell(change.reason),
            code_span(f"{relative(change.path)}:{change.line}"),
        ]
        for gpus, own in _groups(changes)
        for change in own
    ]
    if not rows:
        return headline
    table = markdown_table(["GPU", "What", "Before", "After", "Why", "Where"], rows[:_MOST_ROWS_IN_MARKDOWN])
    rest = len(rows) - _MOST_ROWS_IN_MARKDOWN
    return f"{headline}\n{table}" + (f"\n`culint diff` lists {rest:,} more.\n" if rest > 0 else "")


def _cell(statement: str) -> str:
    return prose(printable(statement)).replace("|", "\\|")


def json(changes: Sequence[Change], commit: str) -> str:
    records = [
        {
            "gpu": str(change.gpu),
            "path": relative(change.path),
            "line": change.line,
            "kernel": change.subject if change.kind == "kernel" else change.kernel,
            "before": change.before,
            "after": change.after,
            "kind": change.kind,
            "what": _subject(change),
            "loss": change.is_loss,
            "reason": change.reason or None,
        }
        for change in changes
    ]
    return as_json({"version": FORMAT_VERSION, "revision": commit, "changes": records})
