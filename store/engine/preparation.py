"""Slow work that a write needs, done outside the committer so that the ledger's other writes do not wait.

A plan asks its `Preparation` for a result. If the work is slow and has not been done, the plan is
interrupted, the work is done, and the plan starts again.
"""

from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable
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

_FEW_TEXTS = 8


class Unprepared(Exception):
    """A plan needs the result of `work`. Await it, then submit the plan again."""

    def __init__(self, work: Callable[[], Awaitable[object]]) -> None:
        self.work = work


class Preparation:
    """The results that one request has needed so far."""

    def __init__(self, embedder: Embedder) -> None:
        self.with_analysis: Callable[[Content], object] | None = None  # More to do while a text is embedded.
        self._embedder = embedder
        self._analyses: dict[tuple[str, str], TextAnalysis] = {}
        self._contents: dict[tuple[str, str], Content] = {}
        self._normalised: dict[str, tuple[str, str]] = {}
        self._results: dict[Hashable, Any] = {}

    async def analyse(self, contents: Iterable[Content]) -> None:
        """Call this before the plan, for the contents that are known by then."""
        async for content in paced(contents):
            self._contents[_key(content)] = content
            await off_loop(self._analyse, content, characters=effort(content.searchable))
            if self.with_analysis and not self.is_slow(content):
                self.with_analysis(content)

    @property
    def contents(self) -> Collection[Content]:
        """Those given to `analyse`. Work that only some writes need is done for all of them at once."""
        return self._contents.values()

    def is_slow(self, content: Content) -> bool:
        """Whether reading it would hold up the committer: it is long, or one of many."""
        is_one_of_many = len(self._contents) > _FEW_TEXTS and _key(content) in self._contents
        return is_one_of_many or effort(content.text) >= SHORT_TEXT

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
            if self.is_slow(content):
                raise Unprepared(partial(self._normalise, [content, *self.contents]))
            self._normalised[content.text] = normal_forms(content.text)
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

    def kept(self, kind: type[T]) -> T:
        """The request's one object of this class, for results that grow from one attempt to the next."""
        if kind not in self._results:
            self._results[kind] = kind()
        return self._results[kind]

    async def _normalise(self, contents: Iterable[Content]) -> None:
        async for text in paced(content.text for content in contents):
            if text not in self._normalised:
                self._normalised[text] = await off_loop(normal_forms, text, characters=effort(text))

    def _analyse(self, content: Content) -> TextAnalysis:
        key = _key(content)
        if key not in self._analyses:
            self._analyses[key] = analyse_text(content)
        return self._analyses[key]


def _key(content: Content) -> tuple[str, str]:
    return content.text, content.searchable
