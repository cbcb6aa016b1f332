"""Slow work that a write needs, done outside the committer so that the ledger's other writes do not wait.

A plan asks its `Preparation` for a result. If the work is slow and has not been done, the plan is
interrupted, the work is done, and the plan starts again.
"""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ..embedding.embedder import Embedder
from ..format.events import Content
from ..format.normalise import effort, normal_forms
from ..ledger.ledger import Stale
from ..pacing import SHORT_TEXT, off_loop, paced
from ..projection.analysis import TextAnalysis, analyse_text

T = TypeVar("T")


class Unprepared(Exception):
    """A plan needs the result of `work`. Await it, then submit the plan again."""

    def __init__(self, work: Callable[[], Awaitable[object]]) -> None:
        self.work = work


class Preparation:
    """The results that one request has needed so far."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._analyses: dict[tuple[str, str], TextAnalysis] = {}
        self._normalised: dict[str, tuple[str, str]] = {}
        self._results: dict[Hashable, Any] = {}

    async def analyse(self, contents: Iterable[Content]) -> None:
        """Call this before the plan, for the contents that are known by then."""
        async for content in paced(contents):
            await off_loop(self._analyse, content, characters=effort(content.searchable))

    def analysis(self, content: Content) -> TextAnalysis:
        if known := self._analyses.get(_key(content)):
            return known
        if effort(content.searchable) >= SHORT_TEXT:
            raise Unprepared(partial(self.analyse, [content]))
        return self._analyse(content)

    def normalised(self, content: Content) -> str:
        """The content's text as tombstones compare it."""
        return self.normal_forms(content)[0]

    def normal_forms(self, content: Content) -> tuple[str, str]:
        if content.text not in self._normalised:
            self.analysis(content)
        return self._normalised[content.text]

    def vectors(self, content: Content) -> bytes:
        text = content.embedded
        return self.result(("vectors", text), partial(self._embedder.embed_documents, [text]))[0]

    def result(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """The result of any slow work. It is kept under `key`, so later events must not make it wrong."""
        if key in self._results:
            return self._results[key]

        async def remember() -> None:
            with suppress(Stale):  # The plan starts again on fresh caches, and asks for it again.
                self._results[key] = await work()

        raise Unprepared(remember)

    def _analyse(self, content: Content) -> TextAnalysis:
        key = _key(content)
        if key not in self._analyses:
            self._normalised[content.text] = normal_forms(content.text)
            self._analyses[key] = analyse_text(content)
        return self._analyses[key]


def _key(content: Content) -> tuple[str, str]:
    return content.text, content.searchable
