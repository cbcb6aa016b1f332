"""Embed through an OpenAI-compatible `/embeddings` endpoint."""

import asyncio
from collections.abc import Sequence

import msgspec
import numpy as np

from ...schema.errors import InvalidInput, StartupError
from ..pacing import paced
from ..search.arrays import Floats32
from ..search.vectors import quantise
from .cache import VectorCache
from .models import well_formed, window_starts
from .openai_api import Endpoint, EndpointError, RejectedError

WINDOW_CHARACTERS = 1000

_SHORTEST_SPLIT = 32  # Characters. Every model reads this many, so length is not why they were rejected.
_PROBE = "ready"
_REQUESTS_PER_CALLER = 8
_BULK_REQUESTS = 16
_TIMEOUT_SECONDS = 30


class _Embedding(msgspec.Struct):
    embedding: list[float]


class _Reply(msgspec.Struct):
    data: list[_Embedding]


class EndpointEmbedder:
    """Sends one window in each request, so that a vector never depends on the texts sent beside it."""

    def __init__(self, model: str, url: str, api_key: str | None) -> None:
        self.fault: str | None = None
        self.dimensions = 0
        self._model = model
        self._cache = VectorCache()
        self._bulk = asyncio.Semaphore(_BULK_REQUESTS)
        try:
            self._endpoint = Endpoint(url, "/embeddings", api_key, _TIMEOUT_SECONDS)
            self.dimensions = len(self._vector(self._endpoint.post_blocking(self._body(_PROBE))))
        except EndpointError as error:
            raise StartupError(f"The embedding endpoint {error}") from None
        # An endpoint may serve several sizes of vector under one model name, and they are not comparable.
        self.name = f"endpoint:{model}:{self.dimensions}"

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
        await self._endpoint.aclose()

    async def _embed(self, window: str) -> bytes:
        if not window.strip():  # Endpoints reject an empty input.
            return bytes(self.dimensions)
        if cached := self._cache.get(window):
            return cached
        try:
            vector = quantise(await self._whole_or_in_halves(window))
        except EndpointError as error:
            self.fault = f"The embedding endpoint {error.cause}."
            raise error.as_unavailable("embedding") from None
        self.fault = None
        self._cache.put(window, vector)
        return vector

    async def _whole_or_in_halves(self, text: str) -> Floats32:
        """A text beyond the model's token limit gets the mean of its halves' vectors.

        No limit is remembered between texts, since a vector would then depend on what was embedded before.
        """
        try:
            return await self._request(text)
        except RejectedError as error:
            if len(text) <= _SHORTEST_SPLIT:
                await self._request(_PROBE)  # If this fails too, the text is not to blame.
                raise InvalidInput(
                    f"The embedding endpoint {error.cause} for part of this text, though it embeds others. "
                    "Reword the text."
                ) from None
        halves = [half for half in _halves(text) if half.strip()]
        total = np.zeros(self.dimensions, np.float32)
        for half in halves:
            vector = await self._whole_or_in_halves(half)
            total += vector * (len(half) / (float(np.linalg.norm(vector)) or 1))
        return total

    async def _request(self, text: str) -> Floats32:
        return self._vector(await self._endpoint.post(self._body(text)))

    def _body(self, text: str) -> dict[str, object]:
        return {"model": self._model, "input": [well_formed(text)]}

    def _vector(self, reply: bytes) -> Floats32:
        try:
            data = msgspec.json.decode(reply, type=_Reply).data
        except ValueError:
            data = []
        if len(data) != 1 or not data[0].embedding:
            raise EndpointError("did not answer with one embedding")
        values = data[0].embedding
        if self.dimensions and len(values) != self.dimensions:
            raise EndpointError(f"answered with {len(values)} dimensions instead of {self.dimensions}")
        return np.array(values, np.float32)


def _halves(text: str) -> tuple[str, str]:
    """Cut at a space near the middle, if there is one."""
    middle = len(text) // 2
    space = text.rfind(" ", middle * 3 // 4, middle + 1)
    cut = space if space > 0 else middle
    return text[:cut], text[cut:]
