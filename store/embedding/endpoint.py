"""Embed through an OpenAI-compatible `/embeddings` endpoint."""

import asyncio
from collections.abc import Sequence
from http import HTTPStatus

import httpx
import msgspec

from ...schema.errors import StartupError, Unavailable
from ..pacing import paced
from ..search.vectors import quantise
from .cache import VectorCache
from .models import well_formed, window_starts

WINDOW_CHARACTERS = 1000

_REQUESTS_PER_CALLER = 8
_BULK_REQUESTS = 16
_RATE_LIMIT_PAUSES = (0.5, 2, 5)  # seconds
_TIMEOUT = httpx.Timeout(30, connect=5)


class _Embedding(msgspec.Struct):
    embedding: list[float]


class _Reply(msgspec.Struct):
    data: list[_Embedding]


class _BadReplyError(Exception):
    pass


class EndpointEmbedder:
    """Sends one window in each request, so that a vector never depends on the texts sent beside it."""

    def __init__(self, model: str, url: str, api_key: str | None) -> None:
        self.fault: str | None = None
        self.dimensions = 0
        self._model = model
        self._cache = VectorCache()
        self._bulk = asyncio.Semaphore(_BULK_REQUESTS)
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        try:
            base = httpx.URL(url)
            self._url = base.copy_with(path=base.path.rstrip("/").removesuffix("/embeddings") + "/embeddings")
            reply = httpx.post(self._url, json=self._body("ready"), headers=headers, timeout=_TIMEOUT)
            self.dimensions = len(self._vector(reply))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, _BadReplyError) as error:
            raise StartupError(f"{_describe(error)} Check its URL, its key and the model's name.") from error
        # An endpoint may serve several sizes of vector under one model name, and they are not comparable.
        self.name = f"endpoint:{model}:{self.dimensions}"
        self._client = httpx.AsyncClient(headers=headers, timeout=_TIMEOUT)

    async def embed_query(self, text: str) -> bytes:
        return await self._embed(text[:WINDOW_CHARACTERS])

    async def embed_documents(self, texts: Sequence[str]) -> list[bytes]:
        windows = [
            [text[start : start + WINDOW_CHARACTERS] for start in window_starts(len(text), WINDOW_CHARACTERS)]
            async for text in paced(texts)
        ]
        found = {window: b"" async for pieces in paced(windows) for window in pieces}
        found = {window: self._cache.get(window) or b"" async for window in paced(found)}
        waiting = [window for window, vector in found.items() if not vector]
        slots = self._bulk if len(texts) > 1 else asyncio.Semaphore(_REQUESTS_PER_CALLER)

        async def work() -> None:
            while waiting:
                window = waiting.pop()
                async with slots:
                    found[window] = await self._embed(window)

        try:
            await asyncio.gather(*(work() for _ in range(min(len(waiting), _REQUESTS_PER_CALLER))))
        finally:
            waiting.clear()
        return [b"".join(found[window] for window in pieces) async for pieces in paced(windows)]

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _embed(self, window: str) -> bytes:
        if cached := self._cache.get(window):
            return cached
        try:
            vector = self._vector(await self._post(window))
        except (httpx.HTTPError, _BadReplyError) as error:
            self.fault = _describe(error)
            raise Unavailable(f"{self.fault} Try again when it is back.") from error
        self.fault = None
        self._cache.put(window, vector)
        return vector

    async def _post(self, window: str) -> httpx.Response:
        for pause in _RATE_LIMIT_PAUSES:
            reply = await self._client.post(self._url, json=self._body(window))
            if reply.status_code != HTTPStatus.TOO_MANY_REQUESTS:
                return reply
            asked = reply.headers.get("Retry-After", "")
            await asyncio.sleep(min(int(asked), pause) if asked.isdecimal() else pause)
        return await self._client.post(self._url, json=self._body(window))

    def _body(self, window: str) -> dict[str, object]:
        return {"model": self._model, "input": [well_formed(window)]}

    def _vector(self, reply: httpx.Response) -> bytes:
        if not reply.is_success:
            raise _BadReplyError(f"answered {reply.status_code}")
        try:
            data = msgspec.json.decode(reply.content, type=_Reply).data
        except msgspec.DecodeError:
            data = []
        if len(data) != 1 or not data[0].embedding:
            raise _BadReplyError("did not answer with one embedding")
        values = data[0].embedding
        if self.dimensions and len(values) != self.dimensions:
            raise _BadReplyError(f"answered with {len(values)} dimensions instead of {self.dimensions}")
        return quantise(values)


def _describe(error: Exception) -> str:
    """Describe a failure without the URL or the reply, which may hold a key or a memory's text."""
    cause = error if isinstance(error, _BadReplyError) else f"could not be reached ({type(error).__name__})"
    return f"The embedding endpoint {cause}."
