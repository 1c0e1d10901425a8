"""`editor` is pytest-lsp's client with a running server, on a project in a temporary folder."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager

import pytest_asyncio
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities, make_test_lsp_client

from support import CULINT, write

# Only so that a hang ends the test.
_PATIENCE = 120


class Editor:
    def __init__(self, folder):
        self.folder = folder
        self.client = make_test_lsp_client()
        self.texts, self.versions = {}, defaultdict(int)
        self.published = defaultdict(asyncio.Queue)
        self.registrations, self.hints_refreshed = [], asyncio.Event()
        features = self.client.protocol.fm.features
        features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = lambda params: self.published[params.uri].put_nowait(params)
        features[types.CLIENT_REGISTER_CAPABILITY] = lambda params: self.registrations.extend(params.registrations)
        features[types.WORKSPACE_INLAY_HINT_REFRESH] = lambda params: self.hints_refreshed.set()

    def uri(self, name):
        return (self.folder / name).as_uri()

    def identifier(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    async def next(self, name):
        """The next diagnostics that are published for the present version of a file."""
        while True:
            params = await asyncio.wait_for(self.published[self.uri(name)].get(), _PATIENCE)
            if params.version == self.versions[name]:
                return list(params.diagnostics)

    async def open(self, name, text=None):
        self.texts[name] = (self.folder / name).read_bytes().decode() if text is None else text
        item = types.TextDocumentItem(self.uri(name), "plaintext", self.versions[name], self.texts[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.next(name)

    def send(self, name, *changes):
        self.versions[name] += 1
        identifier = types.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, changes))

    def type(self, name, text):
        self.texts[name] = text
        self.send(name, types.TextDocumentContentChangeWholeDocument(text))

    async def edit(self, name, text):
        self.type(name, text)
        return await self.next(name)

    def close(self, name):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.identifier(name)))

    def tell_of(self, name):
        event = types.FileEvent(self.uri(name), types.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))

    async def hover(self, name, line, character=0):
        params = types.HoverParams(self.identifier(name), types.Position(line, character))
        hover = await self.client.text_document_hover_async(params)
        return hover and hover.contents.value

    async def hints(self, name, first=0, last=10**6):
        place = types.Range(types.Position(first, 0), types.Position(last, 0))
        hints = await self.client.text_document_inlay_hint_async(types.InlayHintParams(self.identifier(name), place))
        return [(hint.position.line, hint.position.character, hint.label) for hint in hints]

    async def actions(self, name, line, only=None):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(self.identifier(name), place, types.CodeActionContext([], only))
        return {action.title: action for action in await self.client.text_document_code_action_async(params)}

    async def apply(self, name, action):
        """As an editor would, in UTF-16 units. Returns the diagnostics that follow."""
        if action.edit.changes:
            edits = action.edit.changes[self.uri(name)]
        else:
            [change] = action.edit.document_changes
            assert change.text_document.version == self.versions[name]
            edits = change.edits
        lines = [line.decode().encode("utf-16-le") for line in self.texts[name].encode().splitlines(keepends=True)]
        data = b"".join(lines)
        for edit in reversed(edits):
            start, end = (
                sum(map(len, lines[: at.line])) + 2 * at.character for at in (edit.range.start, edit.range.end)
            )
            data = data[:start] + edit.new_text.encode("utf-16-le") + data[end:]
        return await self.edit(name, data.decode("utf-16-le"))


@asynccontextmanager
async def _running(folder, capabilities):
    editor = Editor(folder)
    client = await ClientServerConfig([*CULINT, "server"], lambda: editor.client).start()
    try:
        editor.server = await client.initialize_session(types.InitializeParams(capabilities, root_uri=folder.as_uri()))
        yield editor
        await asyncio.wait_for(client.shutdown_session(), _PATIENCE)
        assert client._server.returncode == 0
    finally:
        await client.stop()


@pytest_asyncio.fixture
async def start(tmp_path):
    """`await start(files)`, optionally with the capabilities of another editor than VS Code."""
    async with AsyncExitStack() as stack:

        async def start(files, capabilities=None):
            write(tmp_path, {"culint.toml": 'archs = ["8.0", "9.0a"]\nmin-cuda = "12.0"\n', **files})
            capabilities = capabilities or client_capabilities("visual-studio-code")
            return await stack.enter_async_context(_running(tmp_path, capabilities))

        yield start
