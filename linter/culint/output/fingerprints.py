"""Names for findings that outlast moved lines, for services that track them from run to run."""

import os
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

from culint.engine.baseline import Key, key_of
from culint.engine.report import Diagnostic, Report
from culint.output.places import in_repository


def with_fingerprints(report: Report) -> Iterator[tuple[Diagnostic, str]]:
    """Findings on identical lines of a file are told apart by their order."""
    seen: Counter[Key] = Counter()
    for diagnostic in report.merged:
        key = key_of(diagnostic, report.files, os.curdir)._replace(
            path=in_repository(diagnostic.finding.primary.span.path)
        )
        seen[key] += 1
        yield diagnostic, fingerprint_of(*key, str(seen[key]))


def fingerprint_of(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:32]
