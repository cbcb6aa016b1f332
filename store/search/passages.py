"""The rows of a corpus that are passages of documents, and what ranking knows of those documents."""

from collections.abc import Callable, Iterable, Set
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Ints


class TitleColumn(IntEnum):
    DOCUMENT_ID = 0  # a hash of it, which only tells a document's copies from other documents
    IDENTITY = 1  # a hash of the title and the text, so equal for one file that two authors stored
    YEAR = 2
    QUARTER = 3
    DAY = 4
    FORM = 5


class PassagePart(NamedTuple):
    """The passages of one index. Its arrays never change, so any thread may read them."""

    start: int  # the position of the index's first row
    rows: Ints
    documents: Ints  # for each passage, its column in `titles`
    places: Ints  # counted from the start of the document
    pages: Ints  # 0 for none
    topics: Ints
    titles: Ints  # a row for each `TitleColumn`
    titled: Callable[[Set[str]], Iterable[tuple[str, Ints]]]  # the documents under each of these name keys


class Passages:
    """Columns over the visible passages. Documents are numbered, but a number never affects a score."""

    def __init__(self, parts: list[PassagePart], visible: Bools) -> None:
        """`visible` marks the visible passages among all positions."""
        self.visible = visible
        self._parts = parts
        self._firsts: list[int] = np.cumsum([0, *(part.titles.shape[1] for part in parts)]).tolist()

    def titled(self, keys: Set[str]) -> list[tuple[str, Ints]]:
        """The documents under each name key, visible or not. It reads the caches, unlike the columns."""
        parts = zip(self._parts, self._firsts, strict=False)
        return [(key, numbers + first) for part, first in parts for key, numbers in part.titled(keys)]

    @cached_property
    def _all_positions(self) -> Ints:
        return np.concatenate([part.rows + part.start for part in self._parts])

    @cached_property
    def _shown(self) -> Bools | slice:
        shown = self.visible[self._all_positions]
        return slice(None) if shown.all() else shown

    @cached_property
    def positions(self) -> Ints:
        return self._all_positions[self._shown]

    @cached_property
    def documents(self) -> Ints:
        parts = zip(self._parts, self._firsts, strict=False)
        return np.concatenate([part.documents + first for part, first in parts])[self._shown]

    @cached_property
    def places(self) -> Ints:
        return np.concatenate([part.places for part in self._parts])[self._shown]

    @cached_property
    def pages(self) -> Ints:
        return np.concatenate([part.pages for part in self._parts])[self._shown]

    @cached_property
    def topics(self) -> Ints:
        return np.concatenate([part.topics for part in self._parts])[self._shown]

    @cached_property
    def titles(self) -> Ints:
        return np.concatenate([part.titles for part in self._parts], axis=1)

    @cached_property
    def sizes(self) -> Ints:
        """How many passages of each document are visible."""
        return np.bincount(self.documents, minlength=self._firsts[-1])
