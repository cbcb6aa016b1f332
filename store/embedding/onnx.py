"""Embed with a local ONNX model, on threads of its own."""

import asyncio
import math
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ...schema.errors import StartupError, Unavailable
from ..pacing import paced
from ..search.vectors import quantise
from .cache import VectorCache
from .models import DEFAULT_DIGEST, DEFAULT_MODEL, MAX_WINDOWS, OnnxModel, well_formed, window_starts

WINDOW_TOKENS = 126  # plus start and end tokens makes 128, which the default model was trained on

_BATCH_CHARACTERS = 600  # a bulk call gives up its thread to other callers after about this much text
_SHORT_CHARACTERS = 2000
_QUERY_CHARACTERS = 4000  # a query is embedded as one window, which holds far less than this
_MAX_THREADS = 8
_BULK_NICENESS = 10
_QUIET_SECONDS = 0.1


class OnnxEmbedder:
    """Short queries, long queries, single writes and bulk writes each have their own thread pool.

    So a quick call never queues behind a slow kind.
    """

    def __init__(self, model: str, cache_dir: Path) -> None:
        self._model = OnnxModel(model, cache_dir)
        digest = self._model.digest
        self.name = DEFAULT_MODEL if digest == DEFAULT_DIGEST else f"onnx:{digest[:16]}"
        self.fault: str | None = None
        try:
            sample = self._model.tokenizer.encode("a")
            start = sample.special_tokens_mask.index(0)
            self._prefix: list[int] = sample.ids[:start]
            self._suffix: list[int] = sample.ids[start + sample.special_tokens_mask.count(0) :]
            self.dimensions = len(self.embed_now("a"))
        except Exception as error:  # onnxruntime raises bare exceptions
            raise StartupError(f"{model} does not run as a text embedding model. Choose another.") from error
        self._cache = VectorCache()
        self._running = 0
        self._overlapped_at = -math.inf
        self._threads = min(os.cpu_count() or 1, _MAX_THREADS)
        self._queries = ThreadPoolExecutor(self._threads, "embed-query")
        self._long_queries = ThreadPoolExecutor(1, "embed-long-query")
        self._writes = ThreadPoolExecutor(self._threads, "embed-write")
        self._bulk = ThreadPoolExecutor(self._threads, "embed-bulk", _lower_priority)

    def embed_now(self, text: str, windows: int = MAX_WINDOWS, *, hurry: bool = False) -> bytes:
        """Embed on this thread, uncached. Each window runs alone, as batching would change int8 results."""
        ids = self._tokens(well_formed(text))
        return b"".join(
            self._vector(ids[start : start + WINDOW_TOKENS], hurry)
            for start in window_starts(len(ids), WINDOW_TOKENS)[:windows]
        )

    async def embed_query(self, text: str) -> bytes:
        text = text[:_QUERY_CHARACTERS]
        if cached := self._cache.get(text):
            return cached[: self.dimensions]
        threads = self._queries if len(text) <= _BATCH_CHARACTERS else self._long_queries
        [vector] = await self._run(threads, [text], windows=1)
        # Documents share the cache, so cache a query only if it certainly fits in one window.
        if len(text.encode(errors="replace")) < WINDOW_TOKENS:
            self._cache.put(text, vector)
        return vector

    async def embed_documents(self, texts: Sequence[str]) -> list[bytes]:
        found = {text: self._cache.get(text) or b"" async for text in paced(texts)}
        batches = _batches([text for text, vectors in found.items() if not vectors])

        async def work(threads: ThreadPoolExecutor) -> None:
            for batch in batches:
                for text, vectors in zip(batch, await self._run(threads, batch, MAX_WINDOWS), strict=True):
                    found[text] = vectors
                    self._cache.put(text, vectors)

        if sum(map(len, texts)) <= (_SHORT_CHARACTERS if len(texts) == 1 else _BATCH_CHARACTERS):
            await work(self._writes)
        else:
            # A caller queues at most one batch for each thread, so callers take turns.
            await asyncio.gather(*(work(self._bulk) for _ in range(self._threads)))
        return [found[text] for text in texts]

    async def aclose(self) -> None:
        for threads in (self._queries, self._long_queries, self._writes, self._bulk):
            threads.shutdown(wait=False, cancel_futures=True)

    async def _run(self, threads: ThreadPoolExecutor, texts: list[str], windows: int) -> list[bytes]:
        # Not for a query: its search has other work for the second core.
        hurry = self._is_quiet() and threads is self._writes
        self._running += 1
        try:
            vectors = await asyncio.get_running_loop().run_in_executor(
                threads, lambda: [self.embed_now(text, windows, hurry=hurry) for text in texts]
            )
        except Exception as error:  # the error's message could quote the text
            self.fault = f"The embedding model failed ({type(error).__name__})."
            raise Unavailable(f"{self.fault} Try again.") from error
        finally:
            self._running -= 1
        self.fault = None
        return vectors

    def _is_quiet(self) -> bool:
        """Whether a text may take a second core: no other is being embedded, or has overlapped lately."""
        if self._running:
            self._overlapped_at = time.monotonic()
        return time.monotonic() - self._overlapped_at > _QUIET_SECONDS

    def _tokens(self, text: str) -> list[int]:
        tokenizer = self._model.tokenizer
        if len(text) <= _SHORT_CHARACTERS:
            return tokenizer.encode(text, add_special_tokens=False).ids
        # Only the batch method releases the interpreter lock.
        return tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids

    def _vector(self, ids: list[int], hurry: bool) -> bytes:
        output = self._model.run(self._prefix + ids + self._suffix, hurry=hurry)
        return quantise(output.sum(axis=0) if output.ndim == 2 else output)


def _lower_priority() -> None:
    """An import keeps every core busy, so a search must be able to take one from it at once."""
    if sys.platform == "linux":  # Elsewhere, a priority belongs to the whole process.
        thread = threading.get_native_id()
        with suppress(OSError):  # a sandbox may forbid it
            os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _BULK_NICENESS)


def _batches(texts: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 20
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
