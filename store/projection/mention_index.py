"""The phrases in one space that may name a company. It knows no company, so a new one re-indexes nothing."""

from array import array
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..format.events import Content
from ..ledger.frames import FrameReader, FrameWriter
from ..linking.mentions import Mention, find_mentions, first_uses, lookup_words
from ..linking.tickers import qualified_ticker
from ..pacing import paced
from ..search.arrays import Bools, Ints
from ..search.columns import NO_ROWS, HashIndex
from .columns import text_hash
from .editions import Edition, Stretch
from .instrument_history import identifier_word, symbol_word
from .packing import copy_of, load_hashes, load_numbers, save_hashes

STATED = "\0"  # Begins the key of a symbol that a memory states. No phrase of a text begins with it.

_KEY_BYTES = 200  # With its lookup words.
_SCANNED_AT_ONCE = 200_000
_COMPANIES_KEPT = 256
_ROWS_KEPT = 100_000  # In all of those, beyond the number of rows that the space has.


class Mentions(NamedTuple):
    """The distinct phrases of one text."""

    keys: Sequence[str]
    spans: Sequence[int]  # The start and the end of the first use of each.

    @classmethod
    def of(cls, text: str) -> "Mentions":
        first = first_uses(text)
        return cls(list(first), array("i", chain.from_iterable(first.values())))


class CompanyRows(NamedTuple):
    """The rows that name one company, among the first `rows_read`. Later rows are added to it."""

    keys_read: int
    rows_read: int
    keys: dict[str | None, list[int]]  # By the ticker that they match; under None, those of a name.
    rows: Ints
    stretch: Stretch


_UNREAD = CompanyRows(0, 0, {}, NO_ROWS, Stretch())


class MentionIndex:
    def __init__(self) -> None:
        self.keys: list[str] = []
        self._numbers: dict[str, int] = {}
        self._bytes = 0
        # Row by row: the numbers of its keys and their spans. `_offsets` says where each row's begin.
        self._used = array("i")
        self._spans = array("i")
        self._offsets = array("q", [0])
        self._written_at = array("q")
        # From lookup words to keys. It is filled on demand, so a tenant with no master never pays for it.
        self._by_word = HashIndex()
        self._keys_by_word = 0
        self._companies: dict[Hashable, CompanyRows] = {}
        self._rows_kept = 0

    @property
    def nbytes(self) -> int:
        return self._bytes + 12 * len(self._used) + 24 * len(self._written_at)

    def __len__(self) -> int:
        return len(self._written_at)

    def add(self, mentions: Mentions, content: Content, written_at: int) -> None:
        """Add the next row. Its tickers mean whoever held them at `written_at`."""
        others = [STATED + symbol for symbol in content.symbols]
        if content.place:
            others += (mention.key for mention in title_mentions(content.place.title))
        numbers = self._numbers
        for key in (*mentions.keys, *others):
            if (number := numbers.get(key)) is None:
                number = numbers[key] = len(self.keys)
                self.keys.append(key)
                self._bytes += _KEY_BYTES + len(key)
            self._used.append(number)
        self._spans.extend(mentions.spans)
        self._spans.extend([0, 0] * len(others))
        self._offsets.append(len(self._used))
        self._written_at.append(written_at)

    async def save(self, file: FrameWriter, erased: Bools) -> None:
        """Save the first `len(erased)` rows, with only the keys of those that are not erased."""
        count, key_count = len(erased), len(self.keys)
        has_words = self._keys_by_word > 0
        if has_words:
            await self.keys_under((), 0, key_count)
        offsets, end = await copy_of(self._offsets, count + 1), self._offsets[count]
        used, spans = await copy_of(self._used, end), await copy_of(self._spans, 2 * end)
        words, owners = self._by_word.pairs()

        def without_erased() -> tuple[Ints, Ints, Sequence[NDArray[Any]]]:
            """The keys that remain, in the order of first use; each key's new number; the arrays."""
            sizes = np.diff(offsets)
            is_kept = ~erased.repeat(sizes)
            remaining, first_use = np.unique(used[is_kept], return_index=True)
            remaining = remaining[first_use.argsort()]
            numbers = np.full(key_count + 1, -1, np.int32)  # The last stands for any key that is added later.
            numbers[remaining] = np.arange(len(remaining))
            kept = (
                numbers[used[is_kept]],
                spans.view(np.int64)[is_kept],
                np.append(0, (sizes * ~erased).cumsum()),
            )
            return remaining, numbers.take(owners, mode="clip").astype(np.int64), kept

        remaining, owners, arrays = await file.run(without_erased)
        for each in (*arrays, await copy_of(self._written_at, count)):
            await file.array(each)
        await file.values(map(self.keys.__getitem__, remaining))
        is_kept = (owners >= 0) & has_words
        await save_hashes(file, words[is_kept], owners[is_kept])
        await file.value(len(remaining) if has_words else 0)

    async def load(self, file: FrameReader) -> None:
        self._used, self._spans = await load_numbers(file, "i"), await load_numbers(file, "i")
        self._offsets, self._written_at = await load_numbers(file, "q"), await load_numbers(file, "q")
        async for keys in file.lists(list[str]):
            self._numbers.update(zip(keys, range(len(self.keys), len(self.keys) + len(keys)), strict=True))
            self.keys += keys
            self._bytes += _KEY_BYTES * len(keys) + sum(map(len, keys))
        self._by_word, self._keys_by_word = await load_hashes(file), await file.value(int)

    def written_at(self, row: int) -> int:
        return self._written_at[row]

    def times(self, rows: Ints) -> Ints:
        return np.frombuffer(self._written_at, np.int64)[rows]

    def keys_at(self, row: int) -> list[str]:
        return [self.keys[number] for number in self._used[self._offsets[row] : self._offsets[row + 1]]]

    def span(self, row: int, number: int) -> tuple[int, int] | None:
        """Where in a row's text one of its `keys_at` is. None for that of a stated symbol or a title."""
        at = 2 * (self._offsets[row] + number)
        return (self._spans[at], end) if (end := self._spans[at + 1]) else None

    async def keys_under(self, words: Iterable[str], start: int, stop: int) -> list[int]:
        """The numbers of the keys, within a range, that may match a name or ticker with these words."""
        async for _ in paced(range(self._keys_by_word, stop)):
            if (number := self._keys_by_word) >= stop:  # Another request has done the rest.
                break
            key = self.keys[number]
            for word in stated_words(key) if key.startswith(STATED) else set(lookup_words(key)):
                self._by_word.add(text_hash(word), number)
            self._keys_by_word += 1
        each_word = [self._by_word.rows(text_hash(word)) async for word in paced(words)]
        found = np.concatenate([NO_ROWS, *each_word])
        return np.unique(found[(found >= start) & (found < stop)]).tolist()

    async def rows_with(self, keys: Sequence[int], start: int, stop: int) -> Ints:
        """The rows, within a range, that have any of these keys. A row comes once for each."""
        if not keys:
            return NO_ROWS
        wanted = np.zeros(len(self.keys), np.bool_)
        wanted[keys] = True
        found, end = [NO_ROWS], self._offsets[stop]
        async for at in paced(range(self._offsets[start], end, _SCANNED_AT_ONCE)):
            used = np.frombuffer(self._used[at : min(at + _SCANNED_AT_ONCE, end)], np.int32)
            found.append(np.flatnonzero(wanted.take(used)) + at)
        return np.frombuffer(self._offsets, np.int64).searchsorted(np.concatenate(found), "right") - 1

    def kept(self, name: Hashable, edition: Edition) -> CompanyRows:
        found = self._companies.get(name, _UNREAD)
        return found if found.stretch.covers(edition) else _UNREAD

    def keep(self, name: Hashable, found: CompanyRows) -> None:
        self._rows_kept += len(found.rows) - len(self._companies.pop(name, _UNREAD).rows)
        self._companies[name] = found
        while len(self._companies) > _COMPANIES_KEPT or self._rows_kept > len(self) + _ROWS_KEPT:
            self._rows_kept -= len(self._companies.pop(next(iter(self._companies))).rows)


def stated_words(key: str) -> list[str]:
    """What a stated symbol may be: a ticker, with or without its exchange, or an identifier."""
    symbol = key.removeprefix(STATED)
    words = symbol_word(symbol), qualified_ticker(symbol), identifier_word(symbol)
    return list(dict.fromkeys(filter(None, words)))


@lru_cache(maxsize=64)
def title_mentions(title: str) -> Sequence[Mention]:
    """Cached, because every passage of a document repeats its title."""
    return find_mentions(title)
