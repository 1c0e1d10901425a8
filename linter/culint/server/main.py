"""The protocol: each message, and what the session does about it."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcServerNotInitialized
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest
from pygls.protocol.language_server import lsp_method

from culint import __version__
from culint.engine.catalogue import all_rules
from culint.server.actions import FIX_ALL, QUICK_FIX, actions_for
from culint.server.documents import Document, opened, path_of
from culint.server.insight import hints_in, hover_at
from culint.server.positions import Columns
from culint.server.session import Session

# As much as a main thread has. Some systems give other threads too little for deeply nested code.
_STACK_BYTES = 16 << 20


class _Protocol(LanguageServerProtocol):
    _was_initialized = False

    def handle_message(self, message: RPCMessage) -> None:
        """Outside the server's lifetime, a request gets the protocol's error and a notification is dropped."""
        method = getattr(message, "method", None)
        refusal: JsonRpcException | None = None
        if self._shutdown:
            refusal = JsonRpcInvalidRequest("the server has been shut down")
        elif method == types.INITIALIZE and self._was_initialized:
            refusal = JsonRpcInvalidRequest("the server is already initialized")
        elif method != types.INITIALIZE and not self._was_initialized:
            refusal = JsonRpcServerNotInitialized("send `initialize` first")
        if refusal is None or method in (None, types.EXIT):
            self._was_initialized |= method == types.INITIALIZE
            super().handle_message(message)
        elif isinstance(message, RPCRequest):
            self._send_response(message.id, error=refusal.to_response_error())

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> Generator[Any, Any, None]:
        """Leaves edits to `Document`: pygls takes a form feed or U+2028 for a line end, which editors do not."""
        yield self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE], (params,), None


class _Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("culint", __version__, protocol_cls=_Protocol)
        self.session = Session(self)
        self.was_shut_down = False
        self._checking: asyncio.Task[None] | None = None

    def supports(self, capability: str) -> Any:
        """The value at a dotted path in the editor's capabilities, or None."""
        value: Any = self.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return value

    def document(self, uri: str) -> Document | None:
        return self.session.documents.get(path_of(uri) or "")

    def start_checking(self) -> None:
        self.session.columns = Columns(self.workspace.position_encoding or "utf-16")
        self._checking = asyncio.create_task(self.session.run())
        self._checking.add_done_callback(_die_of_any_fault)

    def stop_checking(self) -> None:
        self.was_shut_down = True
        if self._checking:
            self._checking.cancel()

    def refresh_hints(self) -> None:
        if self.supports("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)


def _die_of_any_fault(task: "asyncio.Task[None]") -> None:
    """An editor restarts a server that has ended, but would take a silent one's files for clean."""
    if not task.cancelled() and (error := task.exception()):
        logging.error("internal failure", exc_info=error)
        os._exit(2)


def _initialize(ls: _Server, params: types.InitializeParams) -> None:
    ls.start_checking()


async def _initialized(ls: _Server, params: types.InitializedParams) -> None:
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        # Folders, suffixless headers and baselines have no pattern of their own.
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        with suppress(Exception):  # after a refusal, polling goes on
            await ls.client_register_capability_async(types.RegistrationParams([registration]))
            ls.session.is_watched = True


def _shutdown(ls: _Server, params: None) -> None:
    ls.stop_checking()


def _did_open(ls: _Server, params: types.DidOpenTextDocumentParams) -> None:
    if document := opened(params.text_document):
        ls.session.opened(document)


def _did_change(ls: _Server, params: types.DidChangeTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        ls.session.edited(document.edited(params.text_document.version, params.content_changes, ls.session.columns))


def _did_save(ls: _Server, params: types.DidSaveTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        ls.session.saved(document)


def _did_close(ls: _Server, params: types.DidCloseTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        ls.session.closed(document)


def _did_change_files(ls: _Server, params: types.DidChangeWatchedFilesParams) -> None:
    ls.session.disk_changed(filter(None, (path_of(change.uri) for change in params.changes)))


def _did_change_configuration(ls: _Server, params: types.DidChangeConfigurationParams) -> None:
    """Settings come from the project, not the editor. Without a handler pygls would log a warning."""


async def _hover(ls: _Server, params: types.HoverParams) -> types.Hover | None:
    markdown = types.MarkupKind.Markdown in (ls.supports("text_document.hover.content_format") or ())
    question = partial(hover_at, position=params.position, columns=ls.session.columns, markdown=markdown)
    return await ls.session.ask(path_of(params.text_document.uri), question)


async def _inlay_hints(ls: _Server, params: types.InlayHintParams) -> list[types.InlayHint] | None:
    question = partial(hints_in, within=params.range, columns=ls.session.columns)
    return await ls.session.ask(path_of(params.text_document.uri), question)


async def _code_actions(ls: _Server, params: types.CodeActionParams) -> list[types.CodeAction] | None:
    versioned = bool(ls.supports("workspace.workspace_edit.document_changes"))
    question = partial(actions_for, asked=params, columns=ls.session.columns, versioned=versioned)
    return await ls.session.ask(path_of(params.text_document.uri), question)


_HANDLERS: dict[str, Callable[..., object]] = {
    types.INITIALIZE: _initialize,
    types.INITIALIZED: _initialized,
    types.SHUTDOWN: _shutdown,
    types.TEXT_DOCUMENT_DID_OPEN: _did_open,
    types.TEXT_DOCUMENT_DID_CHANGE: _did_change,
    types.TEXT_DOCUMENT_DID_SAVE: _did_save,
    types.TEXT_DOCUMENT_DID_CLOSE: _did_close,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: _did_change_files,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: _did_change_configuration,
    types.TEXT_DOCUMENT_HOVER: _hover,
    types.TEXT_DOCUMENT_INLAY_HINT: _inlay_hints,
    types.TEXT_DOCUMENT_CODE_ACTION: _code_actions,
}
_OPTIONS = {types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions([QUICK_FIX, FIX_ALL])}


def serve() -> int:
    """Until the editor says `exit` or closes the pipe. Returns 0 only if it asked for a shutdown first."""
    # pygls would wait for one more line of input before it let an interrupt through.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.stack_size(_STACK_BYTES)
    server = _Server()
    for method, handler in _HANDLERS.items():
        server.feature(method, _OPTIONS.get(method))(handler)
    all_rules()
    # Modules and tables live for good, so no collection need go through them.
    gc.freeze()
    gc.enable()
    # The protocol gets a descriptor of its own, which nothing that a library prints can reach.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    server.start_io(sys.stdin.buffer, output)
    return 0 if server.was_shut_down else 1
