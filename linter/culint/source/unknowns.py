"""What could not be decided, and why."""

from msgspec import Struct

from culint.source.spans import Span


class Unknown(Struct, frozen=True):
    """An obstacle. `reason` names the symbol or limit in the way, and `help` what would remove it."""

    reason: str
    help: str = ""
    span: Span | None = None  # where the obstacle is


class Kind(Struct, frozen=True, order=True):
    """A sort of thing that gets decided, named in the plural, with the rules that are open wherever one is not."""

    name: str
    rules: tuple[str, ...]


class Undecided(Struct, frozen=True):
    kind: Kind
    span: Span
    unknown: Unknown


def by_place(record: Undecided) -> tuple[object, ...]:
    unknown = record.unknown
    return record.span, record.kind, unknown.reason, unknown.help, [unknown.span] if unknown.span else []


GUARDED_KERNELS = Kind(
    "guarded kernels", ("launch-mismatch", "silent-empty-kernel", "unchecked-launch", "unused-fast-path")
)
