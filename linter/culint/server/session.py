"""What is checked when. Messages are handled on the event loop, and all analysis on one other thread."""

import asyncio
import gc
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol, TypeVar

from lsprotocol import types

from culint.server.diagnostics import diagnostics_of
from culint.server.documents import Document
from culint.server.positions import Columns
from culint.server.reviewing import Documents, Reviewer, Superseded

Result = TypeVar("Result")

# In seconds. An edit is checked at once, unless it overtakes another: then the typing has to pause first.
_PAUSE_IN_TYPING = 0.15
# The other open files wait longer, so that they are not in the way of the next key.
_PAUSE_BEFORE_OTHERS = 0.2
_SHORTEST_POLL = 1.0
_POLL_WAIT_FOR_EACH_SECOND_SPENT = 200


class Editor(Protocol):
    def text_document_publish_diagnostics(self, params: types.PublishDiagnosticsParams) -> None: ...
    def window_log_message(self, params: types.LogMessageParams) -> None: ...
    def refresh_hints(self) -> None: ...


class Session:
    def __init__(self, editor: Editor) -> None:
        self.columns = Columns()
        # Whether the editor tells of changes on disk. Otherwise they are looked for every second or so.
        self.is_watched = False
        # Replaced, never altered: its identity tells whether a piece of work is still wanted.
        self.documents: Documents = {}
        self._editor = editor
        self._reviewer = Reviewer()
        self._worker = ThreadPoolExecutor(1, "analysis")
        self._wake = asyncio.Event()
        self._unanswered: dict[str, None] = {}  # in the order in which they were last touched
        self._to_refresh: dict[str, None] = {}
        self._not_before = self._others_not_before = 0.0
        self._reported: set[str] | None = set()  # paths that may have changed on disk; None for any
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._notices: dict[str, list[str]] = {}
        self._hints_are_stale = False
        self._poll_interval = _SHORTEST_POLL

    def opened(self, document: Document) -> None:
        self._reported = None
        self._put(document)

    def edited(self, document: Document) -> None:
        if document.path in self._unanswered:
            self._not_before = time.monotonic() + _PAUSE_IN_TYPING
        self._put(document)

    def saved(self, document: Document) -> None:
        """An editor watches only its own folders, so this is the time to look at the rest."""
        self.opened(document)

    def closed(self, document: Document) -> None:
        path = document.path
        self.documents = {other: each for other, each in self.documents.items() if other != path}
        self._unanswered.pop(path, None)
        self._published.pop(path, None)
        self._notices.pop(path, None)
        self._publish(document, [])
        self._reported = None
        self._refresh_all()

    def disk_changed(self, paths: Iterable[str]) -> None:
        if self._reported is not None:
            self._reported.update(paths)
        self._wake.set()

    async def ask(self, path: str | None, question: Callable[[Reviewer, Documents, str], Result]) -> Result | None:
        """None if the file is not open, or is edited before its turn comes."""
        documents = self.documents
        if path is None or path not in documents:
            return None

        def answer() -> Result | None:
            latest = self.documents
            return question(self._reviewer, latest, path) if latest.get(path) is documents[path] else None

        await asyncio.shield(self._look_at_reported())
        return await self._in_worker(answer)

    async def run(self) -> None:
        while True:
            self._wake.clear()
            await self._look_at_reported()
            queue = self._unanswered or self._to_refresh
            wait = (self._not_before if self._unanswered else self._others_not_before) - time.monotonic()
            if queue and wait <= 0:
                await self._check(next(reversed(queue)))
            elif queue:
                await self._sleep(wait)
            else:
                await self._idle()

    def _put(self, document: Document) -> None:
        self.documents = {**self.documents, document.path: document}
        self._unanswered.pop(document.path, None)
        self._unanswered[document.path] = None
        self._others_not_before = time.monotonic() + _PAUSE_BEFORE_OTHERS
        self._refresh_all()

    def _refresh_all(self) -> None:
        self._to_refresh = dict.fromkeys(self.documents)
        self._wake.set()

    async def _check(self, path: str) -> None:
        documents = self.documents

        def is_wanted() -> bool:
            return self.documents is documents

        def diagnose() -> tuple[list[types.Diagnostic], list[str]] | None:
            with suppress(Superseded):
                review = self._reviewer.review(documents, path, is_wanted)
                notices = review.report.outcome.notices if review.report else []
                return diagnostics_of(review, path, documents, self.columns), notices
            return None

        result = await self._in_worker(diagnose)
        if result is None or not is_wanted():
            return
        diagnostics, notices = result
        is_awaited = path in self._unanswered
        self._hints_are_stale |= not is_awaited
        self._unanswered.pop(path, None)
        self._to_refresh.pop(path, None)
        if is_awaited or diagnostics != self._published.get(path):
            self._published[path] = diagnostics
            self._publish(documents[path], diagnostics)
        for notice in notices:
            if notice not in self._notices.get(path, ()):
                self._editor.window_log_message(types.LogMessageParams(types.MessageType.Info, notice))
        self._notices[path] = notices

    def _publish(self, document: Document, diagnostics: list[types.Diagnostic]) -> None:
        params = types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        self._editor.text_document_publish_diagnostics(params)

    async def _look_at_reported(self) -> None:
        reported, self._reported = self._reported, set()
        if reported != set() and await self._in_worker(lambda: self._reviewer.look_at_disk(reported)):
            self.documents = dict(self.documents)
            self._refresh_all()

    async def _idle(self) -> None:
        if self._hints_are_stale:
            self._hints_are_stale = False
            self._editor.refresh_hints()
        if self.is_watched or not self.documents:
            await self._wake.wait()
        elif not await self._sleep(self._poll_interval):
            started, self._reported = time.process_time(), None
            await self._look_at_reported()
            spent = time.process_time() - started
            self._poll_interval = max(_SHORTEST_POLL, spent * _POLL_WAIT_FOR_EACH_SECOND_SPENT)

    async def _sleep(self, seconds: float) -> bool:
        """Whether something happened before the time was up."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wake.wait(), seconds)
        return self._wake.is_set()

    async def _in_worker(self, work: Callable[[], Result]) -> Result:
        """An analysis frees little until it ends, so garbage is collected only once its result has been sent."""
        loop = asyncio.get_running_loop()

        def without_collecting() -> Result:
            gc.disable()
            return work()

        try:
            return await loop.run_in_executor(self._worker, without_collecting)
        finally:
            loop.call_soon(gc.enable)
