"""Re-order the best hits with a cross-encoder, which reads the query and a memory together."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ...schema.errors import StartupError, Unavailable
from ..search.ranking import Hit
from .models import OnnxModel, well_formed

RERANK_DEPTH = 30

_PAIR_TOKENS = 384
_READ_CHARACTERS = 4000
_THREADS = 2


class Reranker:
    def __init__(self, model: str, cache_dir: Path) -> None:
        self._model = OnnxModel(model, cache_dir)
        self._model.tokenizer.enable_truncation(_PAIR_TOKENS)
        self.name = f"onnx:{self._model.digest[:16]}"
        try:
            self._score("a", "b")
        except Exception as error:  # onnxruntime raises bare exceptions
            raise StartupError(f"{model} does not run as a cross-encoder. Choose another.") from error
        self._threads = ThreadPoolExecutor(_THREADS, "rerank")

    async def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """How well each text answers the query. Each is scored alone, so no score depends on another text."""
        loop = asyncio.get_running_loop()
        slots = asyncio.Semaphore(_THREADS)  # A caller queues one pair for each thread, so callers alternate.

        async def score(text: str) -> float:
            async with slots:
                return await loop.run_in_executor(self._threads, self._score, query, text)

        try:
            return await asyncio.gather(*map(score, texts))
        except Exception as error:  # the error's message could quote the text
            raise Unavailable(f"The reranker failed ({type(error).__name__}). Try again.") from error

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _score(self, query: str, text: str) -> float:
        sides = tuple(well_formed(side[:_READ_CHARACTERS]) for side in (query, text))
        # Only the batch method releases the interpreter lock.
        (pair,) = self._model.tokenizer.encode_batch_fast([sides])
        return float(self._model.run(pair.ids, pair.type_ids).item())


def blend(hits: Sequence[Hit], scores: Sequence[float]) -> list[Hit]:
    """Reorder the first `len(scores)` hits, weighing their old and new scores equally. The rest follow.

    The new scores are scaled to the range of the old ones and added as one more part, so parts still add up.
    """
    if not scores or min(scores) == max(scores):
        return list(hits)
    head, rest = hits[: len(scores)], hits[len(scores) :]
    lowest = min(scores)
    span = (head[0].score - head[-1].score) or head[0].score or 1
    scale = span / (max(scores) - lowest)
    gains = [(score - lowest) * scale for score in scores]
    blended = [
        replace(hit, score=hit.score + gain, parts={**hit.parts, "rerank": gain})
        for hit, gain in zip(head, gains, strict=True)
    ]
    return [*sorted(blended, key=lambda hit: -hit.score), *rest]
