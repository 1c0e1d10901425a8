"""The time from an edit to its diagnostics, with a real `culint server` on a pipe.

python -m tools.benchmark.server_latency vllm/csrc/cache_kernels.cu [--edits 500]
"""

import argparse
import asyncio
import math
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from tools.benchmark.copies import edited

_PATIENCE = 600


class Latency(NamedTuple):
    """In seconds and bytes. Memory is the server's resident size."""

    first: float  # from starting the server to the opened file's diagnostics
    edits: list[float]
    cpu_per_edit: float  # of the server, with the garbage collection that follows an answer
    memory_before: int
    memory_after: int

    def percentile(self, percent: float) -> float:
        return sorted(self.edits)[math.ceil(len(self.edits) * percent / 100) - 1]


def measure_latency(path: Path, edits: int = 100, pause: float = 0.05, warm_up: int = 4) -> Latency:
    """Each edit adds a line to a function, `pause` seconds after the last answer. Nothing is saved."""
    return asyncio.run(_measure(path.resolve(), edits, pause, warm_up))


async def _measure(path: Path, edits: int, pause: float, warm_up: int) -> Latency:
    client = LanguageClient("server_latency", "1")
    answers: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: answers.put_nowait(params))
    client.feature(types.WINDOW_LOG_MESSAGE)(lambda params: None)
    uri, text = path.as_uri(), path.read_text("utf-8", "replace") + "\n"

    async def answer_to(version: int) -> None:
        while (answer := await asyncio.wait_for(answers.get(), _PATIENCE)).version != version:
            pass
        if problems := [each.message for each in answer.diagnostics if each.code is None]:
            raise RuntimeError(problems[0])

    async def edit(version: int) -> float:
        await asyncio.sleep(pause)
        nonlocal text
        text = edited(text.encode(), version).decode()
        change = types.TextDocumentContentChangeWholeDocument(text)
        sent = time.perf_counter()
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(version, uri), [change])
        )
        await answer_to(version)
        return time.perf_counter() - sent

    started, others = time.perf_counter(), psutil.Process().children()
    await client.start_io(sys.executable, "-m", "culint", "server")
    [server] = set(psutil.Process().children()).difference(others)
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        client.initialized(types.InitializedParams())
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "cuda", 0, text)))
        await answer_to(0)
        first = time.perf_counter() - started
        for version in range(1, warm_up + 1):
            await edit(version)
        memory, cpu = server.memory_info().rss, sum(server.cpu_times()[:2])
        times = [await edit(warm_up + 1 + number) for number in range(edits)]
        return Latency(first, times, (sum(server.cpu_times()[:2]) - cpu) / edits, memory, server.memory_info().rss)
    finally:
        server.kill()
        await client.stop()  # type: ignore[no-untyped-call]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the time from an edit to its diagnostics.")
    parser.add_argument("file", type=Path, help="a CUDA source file, in its project")
    parser.add_argument("--edits", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.edits < 1 or not arguments.file.is_file():
        parser.error("give a file that exists, and at least one edit")
    latency = measure_latency(arguments.file, arguments.edits)
    print(f"first diagnostics  {latency.first:.3f} s")
    print(f"edit, median       {latency.percentile(50):.3f} s")
    print(f"edit, 95th         {latency.percentile(95):.3f} s")
    print(f"CPU for each edit  {latency.cpu_per_edit:.3f} s")
    print(f"memory             {latency.memory_before / 2**20:.1f} MiB, then {latency.memory_after / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
