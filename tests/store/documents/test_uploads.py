"""A caller that goes away in the middle of storing a document."""

import asyncio

from finagent_memory.store.documents.writer import DocumentWriter
from tests.store.documents.test_documents import filing, store, titles

BODY = filing().encode()


async def begin_upload(desk, length):
    reader, writer = await asyncio.open_connection(*desk.server.url.removeprefix("http://").split(":"))
    head = (
        "POST /v1/documents?title=Abandoned HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n"
        f"Authorization: Bearer {desk.alpha.secret}\r\nContent-Length: {length}\r\n\r\n"
    )
    writer.write(head.encode() + BODY)
    await writer.drain()
    return reader, writer


async def test_half_an_upload_stores_nothing_and_frees_its_keys_turn(desk):
    _, writer = await begin_upload(desk, 50 * 2**20)
    writer.close()

    large = await desk.alpha.call("store_document", body=BODY + b" " * 300_000, title="Whole")

    assert not large["duplicate"]
    assert await titles(desk.alpha) == ["Whole"]


async def test_leaving_during_progress_stops_the_work_and_stores_nothing(desk, monkeypatch):
    stopped = asyncio.Event()

    async def embed_for_ever(self, contents):
        self._report(0, len(contents))
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    with monkeypatch.context() as patch:
        patch.setattr(DocumentWriter, "_embed", embed_for_ever)
        reader, writer = await begin_upload(desk, len(BODY))
        await reader.readuntil(b"event: progress")
        writer.close()
        await asyncio.wait_for(stopped.wait(), 30)

    assert not (await store(desk.alpha, title="Whole"))["duplicate"]
    assert await titles(desk.alpha) == ["Whole"]
