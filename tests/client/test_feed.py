import asyncio
import sys

import httpx
import pytest

from finagent_memory.client import AsyncMemoryClient, MemoryClient, Unavailable, exchange
from tests.examples.programs import code_blocks, execute
from tests.streams import take, texts

OUTAGE = (
    b'event: problem\ndata: {"type":"","title":"","status":503,"code":"unavailable","detail":"Down."}\n\n'
)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(exchange, "FIRST_PAUSE_SECONDS", 0.001)


class Breaking(httpx.HTTPTransport):
    """A real connection, which breaks in the middle of its second event."""

    def handle_request(self, request):
        response = super().handle_request(request)

        def body():
            frames = b""
            for chunk in response.stream:
                if (frames := frames + chunk).count(b"data: ") >= 2:
                    break
            response.close()
            yield frames[: frames.index(b"data: ", frames.index(b"data: ") + 1) + 20]

        return httpx.Response(200, headers=response.headers, content=body())


async def test_the_iterator_resumes_after_each_break_without_gap_or_repeat(desk):
    written = [f"Note {number}\u2028\n\n." for number in range(6)]
    await desk.alpha.call("create_memories", memories=[{"text": text} for text in written])

    def read():
        with httpx.Client(transport=Breaking(verify=False)) as http:
            client = MemoryClient(desk.server.url, desk.alpha.secret, retries=1, http=http)
            with client.watch(after_seq=0) as events:
                return [next(events) for _ in range(5)]

    assert texts(await asyncio.to_thread(read)) == written[:5]


async def test_a_filter_given_as_a_generator_holds_after_a_break_and_on_every_page(desk):
    notes = [{"text": f"{symbol} {n}", "symbols": [symbol]} for n in range(4) for symbol in ("AMD", "NVDA")]
    await desk.alpha.call("create_memories", memories=notes)

    def read():
        with httpx.Client(transport=Breaking(verify=False)) as http:
            client = MemoryClient(desk.server.url, desk.alpha.secret, retries=1, http=http)
            with client.watch(after_seq=0, symbols=iter(["AMD"])) as events:
                streamed = texts([next(events) for _ in range(3)])
        with MemoryClient(desk.server.url, desk.alpha.secret) as client:
            listed = client.iter_memories(symbols=iter(["AMD"]), order="oldest", limit=1)
            return streamed, [memory.text for memory in listed][:3]

    assert await asyncio.to_thread(read) == (["AMD 0", "AMD 1", "AMD 2"],) * 2


async def test_a_stream_that_always_fails_after_opening_gives_up_after_its_retries():
    places = []

    def failing(request):
        places.append(request.headers.get("last-event-id"))
        return httpx.Response(
            200, headers={"Content-Type": "text/event-stream"}, content=b"id: 7\n\n" + OUTAGE
        )

    async with httpx.AsyncClient(transport=httpx.MockTransport(failing)) as http:
        with pytest.raises(Unavailable, match="Down"):
            await take(AsyncMemoryClient(key="any", retries=2, http=http).watch(), 1)

    assert places == [None, "7", "7"]


async def test_the_manuals_example_runs(desk):
    result = await execute(desk.alpha, sys.executable, "-c", *code_blocks("streams.md", "python"))

    assert result.stdout == "memory.stored Trim NVDA before earnings\n"
