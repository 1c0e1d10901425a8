"""One finding for one cause."""

from collections.abc import Callable, Hashable, Iterable

from msgspec import structs

from culint.cuda.toolkits import Target, Version
from culint.diagnostics.findings import Label
from culint.engine.report import Diagnostic


def merge(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The first of each group stands for the rest, so the input's order is kept."""
    by_cause = _merge_by(_cause, diagnostics, "the same cause")
    return _merge_by(_place_in_copy, by_cause, "the same in an identical file")


def _cause(diagnostic: Diagnostic) -> Hashable:
    finding = diagnostic.finding
    return finding.cause and (finding.cause, finding.is_one_edit or (finding.archs, finding.toolkits))


def _place_in_copy(diagnostic: Diagnostic) -> Hashable:
    finding = diagnostic.finding
    span = finding.primary.span
    return diagnostic.file_digest and (diagnostic.file_digest, span.start, span.end, finding.message)


def _merge_by(key: Callable[[Diagnostic], Hashable], diagnostics: Iterable[Diagnostic], why: str) -> list[Diagnostic]:
    groups: dict[Hashable, list[Diagnostic]] = {}
    for number, diagnostic in enumerate(diagnostics):
        groups.setdefault((diagnostic.rule, diagnostic.severity, key(diagnostic) or number), []).append(diagnostic)
    return [_combine(group, why) if len(group) > 1 else group[0] for group in groups.values()]


def _combine(group: list[Diagnostic], why: str) -> Diagnostic:
    first = group[0]
    others = {
        label.span: label for member in group for label in (Label(member.finding.primary.span, why), *member.others)
    }
    del others[first.finding.primary.span]
    finding = structs.replace(
        first.finding,
        archs=tuple(sorted({arch for member in group for arch in member.finding.archs}, key=Target.parse)),
        toolkits=tuple(sorted({kit for member in group for kit in member.finding.toolkits}, key=Version.parse)),
    )
    new_archs = tuple(arch for arch in finding.archs if any(arch in member.new_archs for member in group))
    return structs.replace(first, finding=finding, others=tuple(others.values()), new_archs=new_archs)
