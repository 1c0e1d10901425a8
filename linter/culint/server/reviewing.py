"""The server's use of the engine. It knows nothing of the protocol, and only one thread may call it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from culint.buildfiles.read import is_build_file
from culint.engine.check import Memory, Request, check, open_workspaces
from culint.engine.errors import UsageError, describe_failure
from culint.engine.fixing import settle
from culint.engine.paths import relative, upwards
from culint.engine.report import Report
from culint.engine.roots import Roots
from culint.engine.runner import RUNNING_RULES
from culint.engine.settings import Settings
from culint.engine.settings_files import SETTINGS_NAMES, load_settings
from culint.parse.scan import check_conditionals
from culint.server.documents import Document, is_settings
from culint.source.files import Files, UnreadableError

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# The open documents by path, at one moment.
Documents: TypeAlias = Mapping[str, Document]

# Opening a vendored or generated file is not asking for its findings.
_FLAGS = Settings(force_exclude=True)
_UNREAD_BUILD_FILE = re.compile(r"(?P<name>.+?)(?::(?P<line>\d+))?: (?P<problem>not read: .*)")


class Superseded(BaseException):
    """Ends a check whose result nobody wants. The engine would take an Exception for a fault."""


class Review(NamedTuple):
    """`report` may be of an earlier text, if `problem` says why the present one was not checked."""

    report: Report | None
    problem: str = ""
    line: int = 1  # of the problem


class Reviewer:
    def __init__(self) -> None:
        self._memory = Memory(watched=True)
        self._documents: Documents = {}
        # What the engine is given. While a file is half typed, that is its last readable text.
        self._buffers: dict[str, bytes] = {}
        self._problems: dict[str, str] = {}
        self._reviews: dict[str, Review] = {}
        self._current: set[str] = set()
        self._project: tuple[str, Project | None] | None = None

    def review(self, documents: Documents, path: str, is_wanted: Callable[[], bool] = lambda: True) -> Review:
        """Raises Superseded."""
        self._take(documents)
        if path not in self._current:
            self._reviews[path] = self._review(path, is_wanted)
            self._current.add(path)
        review = self._reviews[path]
        return _with_problem(review.report, self._problems[path]) if path in self._problems else review

    def project(self, documents: Documents, path: str) -> "Project | None":
        """The analysis of a source file, which hover and hints share until something changes."""
        self._take(documents)
        if self._project is None or self._project[0] != path:
            self._project = path, None
            with suppress(UsageError):
                workspace = next(open_workspaces(self._request(path), self._memory))
                self._project = path, workspace.project([path]) if path in workspace.summaries else None
        return self._project[1]

    def fixed(self, documents: Documents, path: str) -> bytes | None:
        """A file's text after the fixes that `culint check --fix` would apply, if there are any."""
        report, problem, _ = self.review(documents, path)
        if report is None or problem:
            return None
        with suppress(UsageError):
            # Settling alters the outcome of the report that it is given.
            return settle(self._request(path), copy(report), self._memory).after.get(path)
        return None

    def look_at_disk(self, paths: Iterable[str] | None = None) -> bool:
        """Whether something that a review depends on has changed: among `paths`, or anywhere."""
        among = None if paths is None else {each for path in paths for each in (path, os.path.dirname(path))}
        changed = self._memory.look_again(among)
        if changed:
            self._forget()
        return changed

    def _take(self, documents: Documents) -> None:
        if documents is self._documents:
            return
        buffers, problems = {}, {}
        for path, document in documents.items():
            is_same = self._documents.get(path) is document
            if problem := self._problems.get(path, "") if is_same else _problem_reading(document):
                problems[path] = problem
            data = document.source.data
            buffers[path] = self._buffers.get(path, data) if problem else data
        if buffers != self._buffers:
            self._forget()
        self._documents, self._buffers, self._problems = documents, buffers, problems
        self._reviews = {path: review for path, review in self._reviews.items() if path in documents}

    def _forget(self) -> None:
        self._current, self._project = set(), None

    def _request(self, path: str) -> Request:
        return Request([path], _FLAGS, buffers=self._buffers, follows_build_files=False)

    def _review(self, path: str, is_wanted: Callable[[], bool]) -> Review:
        def stop_if_unwanted(stage: str, _done: int, _total: int) -> None:
            # Reading goes on regardless, since what it has read is kept only when it finishes.
            if stage == RUNNING_RULES and not is_wanted():
                raise Superseded

        earlier = self._reviews.get(path, Review(None)).report
        try:
            if is_settings(path):
                return self._review_settings(path)
            self._follow_settings(path)
            report = check(self._request(path), self._memory, stop_if_unwanted)
        except UsageError as error:
            return Review(earlier, f"not checked: {error}")
        except Exception as error:
            return Review(earlier, f"not checked: culint failed: {describe_failure(error)}")
        if reason := report.outcome.skipped.get(path):
            return _with_problem(None, f"not checked: {reason}")
        if failures := report.outcome.failures:
            return Review(report, "findings may be missing, as culint failed: " + "; ".join(why for _, why in failures))
        for unread in filter(None, map(_UNREAD_BUILD_FILE.fullmatch, report.outcome.notices)):
            if unread["name"] == relative(path, Roots(report.files).of(path)[0].folder):
                review = _with_problem(report, unread["problem"])
                return review._replace(line=int(unread["line"] or review.line))
        return Review(report)

    def _review_settings(self, path: str) -> Review:
        own, shared = SETTINGS_NAMES
        name = os.path.basename(path)
        try:
            if name == own or (name == shared and b"culint" in self._buffers[path]):
                load_settings(path, Files(self._buffers))
        except UsageError as error:
            return _with_problem(None, str(error).removeprefix(f"{relative(path)}: "))
        return Review(None)

    def _follow_settings(self, path: str) -> None:
        """Makes `look_at_disk` cover the settings and the baseline, which the engine reads afresh for each check."""
        stamps, files = self._memory.stamps({}), Files(self._buffers)
        stamps.of(os.path.join(folder, name) for folder in upwards(os.path.dirname(path)) for name in SETTINGS_NAMES)
        _, settings = Roots(files).of(path)
        for layer in settings.layers if settings else ():
            stamps.of(filter(None, (layer.origin, layer.settings.baseline)))


def _problem_reading(document: Document) -> str:
    if is_settings(document.path) or is_build_file(document.path):
        return ""
    try:
        check_conditionals(Files({document.path: document.source.data})[document.path])
    except UnreadableError as error:
        return f"not checked: {error}"
    return ""


def _with_problem(report: Report | None, problem: str) -> Review:
    line = re.search(r"\bline (\d+)", problem)
    return Review(report, problem, int(line[1]) if line else 1)
