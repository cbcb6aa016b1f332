"""The server's URL, the API key, and the sync and async loops that send and retry calls."""

import asyncio
import copy
import os
import re
import time
from contextlib import aclosing, closing, suppress
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import httpx

from ..schema.errors import InvalidInput, ServiceError
from .calls import Awaiting, Blocking, Call, Script, play, play_async
from .directories import AgentDirectories
from .exchange import Exchange
from .outbox import Delivery, Outbox
from .progress import ProgressReader

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_WORKSPACE_DIR = "data/memory/agent_workspaces"


class Connection(Generic[Http]):
    _http_class: ClassVar[Any]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 120.0,
        retries: int = 5,
        http: Http | None = None,
        outbox: str | os.PathLike[str] | None = None,
        workspace_dir: str | os.PathLike[str] = DEFAULT_WORKSPACE_DIR,
    ) -> None:
        """`url` and `key` default to MEMORY_URL and MEMORY_API_KEY.

        For certificates or proxies, pass an httpx client as `http`: its timeout applies, and you close it.
        With a folder as `outbox`, a write that the server cannot take is kept there, and returns `Queued`.
        """
        self.url = _checked_url(url or os.environ.get("MEMORY_URL", "").strip() or DEFAULT_URL)
        self.key = _checked_key(os.environ.get("MEMORY_API_KEY", "") if key is None else key)
        self.retries = retries
        self.outbox = None if outbox is None else Outbox(Path(outbox), self.key)
        self.directories = AgentDirectories(Path(workspace_dir))
        self._owns_http = http is None
        pool: Any = http or self._http_class(
            timeout=httpx.Timeout(timeout, connect=min(timeout or 10.0, 10.0)),
            # A proxy named in the environment must not receive the API key for a server on this machine.
            trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "::1", "localhost"),
        )
        self.http: Http = pool

    def with_key(self, key: str) -> Self:
        """A client with another key that shares these connections. It has no outbox and needs no closing."""
        other = copy.copy(self)
        other.key, other._owns_http = _checked_key(key), False
        other.outbox, other.directories = None, AgentDirectories(self.directories.root)
        return other

    def get_agent_data_directory(self, agent_id: str, ensure_exists: bool = True) -> Path:
        """The local folder that `sync` syncs with an agent's workspace. Makes no request."""
        return self.directories.open(agent_id, ensure_exists=ensure_exists)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(httpx.URL(self.url).copy_with(userinfo=b''))!r})"

    def _exchange(self, call: Call[T]) -> Exchange[T]:
        retries = self.retries if call.retries is None else call.retries
        return Exchange(call, self.http, self.url, self.key, retries)

    def _flushing(self) -> Script[Delivery]:
        if self.outbox is None:
            raise InvalidInput("This client has no outbox. Make it with outbox=FOLDER.", field="outbox")
        return self.outbox.deliver()


class SyncConnection(Connection[httpx.Client], Blocking):
    _http_class = httpx.Client

    def send(self, call: Call[T]) -> T:
        return play(self.outbox.send(call), self._send) if self.outbox else self._send(call)

    def flush(self) -> Delivery:
        """Deliver the outbox's queued writes. Raises `Unavailable` if the server is still down."""
        return play(self._flushing(), self._send)

    def _send(self, call: Call[T]) -> T:
        exchange = self._exchange(call)
        while True:
            try:
                reply = self._reply_to(exchange.request, call)
            except httpx.RequestError as error:
                reply = error
            if isinstance(reply, httpx.Response) and reply.is_success:
                return exchange.result(reply)
            time.sleep(exchange.pause_after(reply))

    def _reply_to(self, request: httpx.Request, call: Call[Any]) -> httpx.Response:
        if call.on_progress is None:
            return self.http.send(request)
        with closing(self.http.send(request, stream=True)) as response:
            reader = ProgressReader(response, call.on_progress)
            for chunk in response.iter_bytes():
                reader.feed(chunk)
        return reader.reply()

    def close(self) -> None:
        if self.outbox and not self.http.is_closed:
            with suppress(ServiceError):
                play(self.outbox.try_to_deliver(), self._send)
        if self._owns_http:
            self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncConnection(Connection[httpx.AsyncClient], Awaiting):
    _http_class = httpx.AsyncClient

    async def send(self, call: Call[T]) -> T:
        return await (play_async(self.outbox.send(call), self._send) if self.outbox else self._send(call))

    async def flush(self) -> Delivery:
        """Deliver the outbox's queued writes. Raises `Unavailable` if the server is still down."""
        return await play_async(self._flushing(), self._send)

    async def _send(self, call: Call[T]) -> T:
        exchange = self._exchange(call)
        while True:
            try:
                reply = await self._reply_to(exchange.request, call)
            except httpx.RequestError as error:
                reply = error
            if isinstance(reply, httpx.Response) and reply.is_success:
                return exchange.result(reply)
            await asyncio.sleep(exchange.pause_after(reply))

    async def _reply_to(self, request: httpx.Request, call: Call[Any]) -> httpx.Response:
        if call.on_progress is None:
            return await self.http.send(request)
        async with aclosing(await self.http.send(request, stream=True)) as response:
            reader = ProgressReader(response, call.on_progress)
            async for chunk in response.aiter_bytes():
                reader.feed(chunk)
        return reader.reply()

    async def aclose(self) -> None:
        if self.outbox and not self.http.is_closed:
            with suppress(ServiceError):
                await play_async(self.outbox.try_to_deliver(), self._send)
        if self._owns_http:
            await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _checked_url(url: str) -> str:
    try:
        parts = httpx.URL(url)
        usable = parts.scheme in ("http", "https") and parts.host and 0 <= (parts.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise InvalidInput(f"The server's URL (MEMORY_URL) must be like {DEFAULT_URL}.", field="url")
    return url.rstrip("/")


def _checked_key(key: str) -> str | None:
    # httpx would quote a malformed header, key and all, in its error.
    if not re.fullmatch(r"[!-~]*", key.strip()):
        raise InvalidInput("The key (MEMORY_API_KEY) must be ASCII without spaces.", field="key")
    return key.strip() or None
