"""What a check returns."""

from typing import TYPE_CHECKING

from msgspec import Struct, field

from culint.diagnostics.findings import Finding, Label, Severity
from culint.engine.settings import Settings
from culint.source.files import Files
from culint.source.unknowns import Kind, Undecided

if TYPE_CHECKING:
    from culint.engine.workspace import Workspace


class Diagnostic(Struct, frozen=True):
    """A finding, with the rule that made it."""

    rule: str
    severity: Severity
    finding: Finding
    # Equal for findings whose primary locations are in identical files.
    file_digest: int = 0
    # The primary locations of the findings with the same cause that this one stands for.
    others: tuple[Label, ...] = ()
    # If the baseline accepts it for other targets: those that it does not.
    new_archs: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return 1 + len(self.others)

    @property
    def message(self) -> str:
        news = f"new on {', '.join(self.new_archs)} since the baseline: " if self.new_archs else ""
        return news + self.finding.message + (f" ({self.count} places)" if self.others else "")

    @property
    def labels(self) -> tuple[Label, ...]:
        """The finding's own locations, the primary one first."""
        return (self.finding.primary, *self.finding.related)

    @property
    def related(self) -> tuple[Label, ...]:
        return (*self.finding.related, *self.others)


def by_place(diagnostic: Diagnostic) -> tuple[object, ...]:
    finding = diagnostic.finding
    return finding.primary.span, diagnostic.rule, finding.message, [label.span for label in finding.related]


class Outcome(Struct):
    """The result of running the rules, before the baseline. Paths are absolute."""

    diagnostics: list[Diagnostic] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    # Faults in culint itself: a path, or nothing if no one file is to blame, and what went wrong.
    failures: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # How many things were decided in the checked files, by the name of their kind, and a record for each of the rest.
    decided: dict[str, int] = field(default_factory=dict)
    undecided: list[Undecided] = field(default_factory=list)
    # Each kind and file in which something is undecided, checked or not.
    doubts: list[tuple[Kind, str]] = field(default_factory=list)
    suppressed: int = 0
    rules: list[str] = field(default_factory=list)
    # How many checked files hold CUDA code, and how many of those lack what would let more be checked.
    cuda_files: int = 0
    without_targets: int = 0
    without_min_cuda: int = 0
    # Of those without targets: how many nothing compiles, and how many there are for each reason.
    not_compiled: int = 0
    obstacles: dict[str, int] = field(default_factory=dict)

    def add(self, other: "Outcome") -> None:
        self.diagnostics = sorted({*self.diagnostics, *other.diagnostics}, key=by_place)
        self.checked += other.checked
        self.skipped |= other.skipped
        self.failures += other.failures
        self.notices = list(dict.fromkeys(self.notices + other.notices))
        self.suppressed += other.suppressed
        self.cuda_files += other.cuda_files
        self.without_targets += other.without_targets
        self.without_min_cuda += other.without_min_cuda
        self.not_compiled += other.not_compiled
        self.obstacles |= {why: self.obstacles.get(why, 0) + count for why, count in other.obstacles.items()}
        self.rules = sorted({*self.rules, *other.rules})
        self.decided |= {kind: self.decided.get(kind, 0) + count for kind, count in other.decided.items()}
        self.undecided += other.undecided
        self.doubts += other.doubts


class Part(Struct):
    """One project's share of a report. Its own settings say what is fixed, accepted and counted as failure."""

    workspace: "Workspace"
    outcome: Outcome
    new: list[Diagnostic]

    @property
    def settings(self) -> Settings:
        return self.workspace.settings.overall


class Report(Struct):
    outcome: Outcome
    # What is new to the baseline, a diagnostic for each place: what fixes and editors work from.
    each: list[Diagnostic]
    # The same, a diagnostic for each cause: what people are shown.
    merged: list[Diagnostic]
    files: Files
    settings: Settings  # of the project that holds all the paths, for what a run has only one of, such as a format
    named: list[str]
    parts: list[Part] = field(default_factory=list)
    baselined: int = 0
    # What `what-if` found wrong with the change itself, which has no place in any file.
    conflicts: list[str] = field(default_factory=list)
    # Files as they would be after the fixes, for a format that carries them whole.
    rewrites: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_incomplete(self) -> bool:
        """Whether culint failed, or could read none of the files, or not one that was asked for by name."""
        outcome = self.outcome
        has_read_none = bool(outcome.skipped) and not outcome.checked
        return bool(outcome.failures) or has_read_none or any(path in outcome.skipped for path in self.named)

    @property
    def has_failing_findings(self) -> bool:
        """Whether a project that has not asked for `exit-zero` has a new finding."""
        if self.conflicts and not self.settings.exit_zero:
            return True
        shown = set(self.each)
        return any(not shown.isdisjoint(part.new) for part in self.parts if not part.settings.exit_zero)
