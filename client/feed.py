"""Live events as an iterator that reconnects by itself, and misses nothing when it does."""

import asyncio
import time
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator, Mapping
from contextlib import aclosing, closing
from typing import Any, Generic, Self, TypedDict, TypeVar, Unpack

import httpx
import msgspec

from ..schema.feed import EventType, FeedEvent
from ..schema.fields import Kind
from .calls import Call
from .connection import AsyncConnection, SyncConnection
from .errors import UnexpectedReply, origin
from .exchange import Exchange
from .wire import frozen

C = TypeVar("C", SyncConnection, AsyncConnection)

_SILENCE_SECONDS = 60.0  # The server sends a keep-alive every 15 seconds.


class WatchQuery(TypedDict, total=False):
    after: str | None
    after_seq: int | None
    run_id: str | None
    type: EventType | Iterable[EventType] | None
    memory_id: str | Iterable[str] | None
    kind: Kind | Iterable[Kind] | None
    symbols: str | Iterable[str] | None
    about: str | Iterable[str] | None
    fact_key: str | Iterable[str] | None
    agent_id: str | Iterable[str] | None
    pool_id: str | Iterable[str] | None


class _Ended(Exception):
    def __init__(self, failure: httpx.Response | httpx.RequestError) -> None:
        self.failure = failure


class _Subscription(Generic[C]):
    """Parsing and resuming, without I/O. The client's `retries` limits consecutive failures."""

    def __init__(self, client: C, query: Mapping[str, Any]) -> None:
        self.last_id: str | None = query.get("after")  # Keep it, and pass it as `after` to resume.
        self._client: C = client
        self._query = frozen(query)
        self._exchange = self._new_exchange()
        self._unread = b""
        self._is_new = True
        self._went_well = True

    def _new_exchange(self) -> Exchange[bytes]:
        client, call = self._client, Call("GET", "/v1/ledger/stream", bytes, self._query)
        return Exchange(call, client.http, client.url, client.key, client.retries)

    def _request(self) -> httpx.Request:
        request, self._unread = self._exchange.request, b""
        request.headers["Accept"] = "text/event-stream"
        request.extensions["timeout"] = {**request.extensions["timeout"], "read": _SILENCE_SECONDS}
        if self.last_id and self.last_id != self._query.get("after"):
            request.headers["Last-Event-ID"] = self.last_id
        return request

    def _accept(self, response: httpx.Response) -> None:
        if not response.is_success:
            raise _Ended(response)
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            raise UnexpectedReply(f"{origin(response.url)} answered with no event stream. Check the URL.")
        self._is_new = True

    def _events_in(self, chunk: bytes, request: httpx.Request) -> Iterator[FeedEvent | None]:
        """The events that this chunk completes, with None for each keep-alive."""
        # Split as bytes, because httpx would also end a line at separators that a memory's text may hold.
        *frames, self._unread = (self._unread + chunk).split(b"\n\n")
        for frame in frames:
            lines = (line.partition(b": ") for line in frame.split(b"\n"))
            fields = {name: value for name, _, value in lines}
            if fields.get(b"event") == b"problem":
                status = msgspec.json.decode(fields[b"data"])["status"]
                raise _Ended(httpx.Response(status, content=fields[b"data"], request=request))
            # Don't count the opening frame as success, or a stream that fails after it retries for ever.
            self._went_well, self._is_new = self._went_well or not self._is_new, False
            self.last_id = fields.get(b"id", b"").decode() or self.last_id
            yield msgspec.json.decode(fields.get(b"data", b"null"), type=FeedEvent | None)

    def _pause_after(self, end: _Ended | httpx.RequestError) -> float:
        if self._went_well:
            self._exchange = self._new_exchange()
        self._went_well = False
        return self._exchange.pause_after(end.failure if isinstance(end, _Ended) else end)


class EventStream(_Subscription[SyncConnection]):
    """An iterator of events. In a `with` block it subscribes on entry and disconnects on exit."""

    def __init__(self, client: SyncConnection, **query: Unpack[WatchQuery]) -> None:
        super().__init__(client, query)
        self._steps = self._follow()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> FeedEvent:
        return next(filter(None, self._steps))

    def __enter__(self) -> Self:
        next(self._steps)
        return self

    def __exit__(self, *_: object) -> None:
        self._steps.close()

    def _follow(self) -> Generator[FeedEvent | None]:
        while True:
            request = self._request()
            try:
                with closing(self._client.http.send(request, stream=True)) as response:
                    if not response.is_success:
                        response.read()
                    self._accept(response)
                    for chunk in response.iter_bytes():
                        yield from self._events_in(chunk, request)
                raise httpx.ReadError("the stream ended")
            except (_Ended, httpx.RequestError) as end:
                time.sleep(self._pause_after(end))


class AsyncEventStream(_Subscription[AsyncConnection]):
    """`EventStream` for `async for` and `async with`."""

    def __init__(self, client: AsyncConnection, **query: Unpack[WatchQuery]) -> None:
        super().__init__(client, query)
        self._steps = self._follow()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> FeedEvent:
        while (event := await anext(self._steps)) is None:
            pass
        return event

    async def __aenter__(self) -> Self:
        await anext(self._steps)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._steps.aclose()

    async def _follow(self) -> AsyncGenerator[FeedEvent | None]:
        while True:
            request = self._request()
            try:
                async with aclosing(await self._client.http.send(request, stream=True)) as response:
                    if not response.is_success:
                        await response.aread()
                    self._accept(response)
                    async for chunk in response.aiter_bytes():
                        for event in self._events_in(chunk, request):
                            yield event
                raise httpx.ReadError("the stream ended")
            except (_Ended, httpx.RequestError) as end:
                await asyncio.sleep(self._pause_after(end))
