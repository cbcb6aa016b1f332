"""A tenant's security master, held in memory, and the part of it that is known at one basis."""

from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..format.events import Event, Listing
from ..format.names import INSTRUMENT_SHELF
from ..ledger.cache import Shelf
from ..ledger.tenant import Tenant
from ..linking.names import NameForm, name_forms, name_key
from ..linking.resolving import Match, resolve
from ..search.arrays import Bools
from ..search.columns import Table
from ..times import NEVER
from .editions import Edition, Stretch
from .instrument_history import (
    Holding,
    InstrumentHistory,
    Version,
    company_of,
    holder_at,
    identifier_words,
    plain_words,
    symbol_word,
)
from .mention_index import STATED, stated_words
from .multimap import Multimap

K = TypeVar("K")
V = TypeVar("V")

_VERSION_BYTES, _BYTES_PER_CHARACTER = 2_500, 6  # With the answers that are kept about it.
_EDITIONS_KEPT = 8
_ANSWERS_KEPT = 100_000
_FEW_CHANGES = 100  # Between editions that differ by more versions than this, resolving again is quicker.

_decode_listing = msgspec.json.Decoder(Listing).decode


class Holders(Struct, frozen=True, gc=False):
    """Whom a ticker or an identifier means over time. `ids` has one more item than `changes`."""

    changes: tuple[int, ...]
    ids: tuple[tuple[str, ...], ...]

    def at(self, time: int) -> tuple[str, ...]:
        return self.ids[bisect_right(self.changes, time)]


class Resolved(Struct, frozen=True, gc=False):
    """What a key names. It outlasts its edition, so a backtest does not resolve it again at each step."""

    matches: Sequence[Match]
    consulted: Sequence[str]  # Only a version that has one of these words can change the matches.
    written: int
    stretch: Stretch


class Master(Shelf):
    """Append-only, so it answers at any basis. Look-ups return every version; `at` applies a basis."""

    may_run_ahead = True

    def __init__(self) -> None:
        self._bytes = 0
        self.versions = Multimap[str, Version]()
        self.resolved: dict[str, Resolved] = {}
        self._seqs: list[int] = []
        self._ids: list[str] = []
        self._known_at = Table(1)
        self._times: list[int] = [-NEVER]  # Every `known_at`, in order.
        self._words: dict[str, tuple[str, ...]] = {}
        self._by_word = Multimap[str, str]()
        self._histories: dict[str, InstrumentHistory] = {}
        self._editions: dict[Edition, KnownMaster] = {}

    @staticmethod
    async def of(tenant: Tenant) -> "Master":
        was_loaded = tenant.main.loaded(INSTRUMENT_SHELF)
        master = await tenant.main.shelf(INSTRUMENT_SHELF, Master)
        if not was_loaded:
            tenant.make_room([master])
        return master

    @property
    def nbytes(self) -> int:
        return self._bytes

    def apply(self, event: Event) -> None:
        header, instrument_id = event.header, event.header.subject
        listing = _decode_listing(event.content or "")
        version = Version(header.known_at, header.seq, header.recorded_at, listing)
        self.versions.add(instrument_id, version)
        self._bytes += _VERSION_BYTES + _BYTES_PER_CHARACTER * len(event.content or "")
        self._seqs.append(header.seq)
        self._ids.append(instrument_id)
        self._known_at.append((header.known_at,))
        if self._times[bisect_right(self._times, header.known_at) - 1] != header.known_at:
            insort(self._times, header.known_at)
        indexed = self._words.get(instrument_id, ())
        added = tuple(set(_words_of(instrument_id, listing)).difference(indexed))
        self._words[instrument_id] = indexed + added
        for word in added:
            self._by_word.add(word, instrument_id)

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        return ()

    def release(self) -> None:
        self._editions.clear()

    def at(self, cut: int, as_of: int) -> "KnownMaster":
        edition = Edition(bisect_right(self._seqs, cut), self._times[bisect_right(self._times, as_of) - 1])
        known = self._editions.pop(edition, None) or KnownMaster(self, edition, cut)
        self._editions[edition] = known
        if len(self._editions) > _EDITIONS_KEPT:
            del self._editions[next(iter(self._editions))]
        return known

    def next_known_after(self, time: int) -> int:
        later = bisect_right(self._times, time)
        return self._times[later] if later < len(self._times) else NEVER

    def under(self, word: str) -> Sequence[str]:
        return self._by_word.get(word, ())

    def words_of(self, instrument_ids: Iterable[str]) -> set[str]:
        """All that any version of these instruments is indexed under."""
        return {word for instrument_id in instrument_ids for word in self._words[instrument_id]}

    def ids_written(self, start: int, stop: int) -> list[str]:
        return self._ids[start:stop]

    def history(self, instrument_id: str, versions: list[Version]) -> InstrumentHistory:
        """The last one is kept, because most instruments are the same from one edition to the next."""
        history = self._histories.get(instrument_id)
        if history is None or history.versions != tuple(sorted(versions)):
            history = self._histories[instrument_id] = InstrumentHistory(instrument_id, versions)
        return history

    def ids_in(self, edition: Edition, but_not: Edition | None = None) -> list[str]:
        """The id of each version that is in one of these editions and not in the other."""
        differs = self._holds(edition) if but_not is None else self._holds(edition) != self._holds(but_not)
        numbers: list[int] = np.flatnonzero(differs).tolist()
        return [self._ids[number] for number in numbers]

    def _holds(self, edition: Edition) -> Bools:
        inside = self._known_at.column(0) <= edition.known_at
        inside[edition.written :] = False
        return inside


class KnownMaster:
    """One edition of the master. It works out only what it is asked for, and keeps the answers."""

    def __init__(self, master: Master, edition: Edition, cut: int) -> None:
        self.master = master
        self.edition = edition
        self.is_empty = not edition.written or edition.known_at == -NEVER
        self._cut = cut
        self._ids: list[str] | None = None
        self._histories: dict[str, InstrumentHistory] = {}
        self._names: dict[str, Sequence[tuple[str, NameForm]]] = {}
        self._holders: dict[str, Holders] = {}
        self._classes: dict[str, list[InstrumentHistory]] = {}
        self._stretches: dict[str, Stretch] = {}
        self._changed_words: dict[int, set[str] | None] = {}

    def ids(self) -> list[str]:
        if self._ids is None:
            self._ids = sorted(set(self.master.ids_in(self.edition)))
        return self._ids

    def get(self, instrument_id: str) -> InstrumentHistory | None:
        if (history := self._histories.get(instrument_id)) is None:
            written = self.master.versions.get(instrument_id, ())
            known = [v for v in written if v.seq <= self._cut and v.known_at <= self.edition.known_at]
            if known:
                history = self._histories[instrument_id] = self.master.history(instrument_id, known)
        return history

    def __getitem__(self, instrument_id: str) -> InstrumentHistory:
        if (history := self.get(instrument_id)) is None:
            raise KeyError(instrument_id)
        return history

    def under(self, word: str) -> Iterator[InstrumentHistory]:
        """The known instruments that may have this word, by id. It may be a later version that has it."""
        return filter(None, map(self.get, sorted(self.master.under(word))))

    def share_classes(self, company: str) -> list[InstrumentHistory]:
        if (found := self._classes.get(company)) is None:
            found = self._classes[company] = [each for each in self.under(company) if each.company == company]
        return found

    def names(self, word: str) -> Sequence[tuple[str, NameForm]]:
        if not self.master.under(word):
            return ()
        if (found := self._names.get(word)) is None:
            forms = (
                (each.company, form) for each in self.under(word) for form in each.forms if form.word == word
            )
            found = self._names[word] = tuple(dict.fromkeys(forms))
        return found

    def _holdings(self, ticker: str) -> list[Holding]:
        return [held for each in self.under(ticker) for held in each.holdings if held.ticker == ticker]

    def holders(self, word: str) -> Holders:
        """`word` is a `symbol_word` or an `identifier_word`."""
        if not self.master.under(word):
            return _NOBODY
        if (found := self._holders.get(word)) is None:
            if holdings := self._holdings(word):
                changes = tuple(sorted({time for held in holdings for time in (held.start, held.end)}))
                each_holder = (holder_at(holdings, time) for time in (changes[0] - 1, *changes))
                found = Holders(changes, tuple((holder,) if holder else () for holder in each_holder))
            else:
                identified = (each.instrument_id for each in self.under(word) if word in each.identifiers)
                found = Holders((), (tuple(identified),))
            self._holders[word] = found
        return found

    def matches(self, key: str) -> Sequence[Match]:
        """What a mention's key names. Whom a ticker means depends on the time, so that is left open."""
        return self.resolved(key).matches

    def resolved(self, key: str) -> Resolved:
        found = self.master.resolved.get(key)
        is_in_time = found is not None and found.stretch.covers(self.edition)
        if found and is_in_time and found.written == self.edition.written:
            return found
        if found and is_in_time and self._is_unaffected(found):
            found = replace(found, written=self.edition.written)
        else:
            found = self._resolve(key)
        _keep(self.master.resolved, key, found)
        return found

    def stretch_of(self, words: Iterable[str]) -> Stretch:
        """Around this edition: for how long no version becomes known that bears on these words."""
        stretch, now = Stretch(), self.edition.known_at
        for word in filter(self.master.under, words):
            if (own := self._stretches.get(word)) is None:
                times = [v.known_at for each in self.master.under(word) for v in self.master.versions[each]]
                start = max((time for time in times if time <= now), default=-NEVER)
                own = self._stretches[word] = Stretch(
                    start, min((t for t in times if t > now), default=NEVER)
                )
            stretch = stretch.within(own)
        return stretch

    def meant_by(self, match: Match, time: int) -> Sequence[str]:
        """The ids of the instruments that a match means in a text of that time."""
        if match.company is not None:
            return [each.instrument_id for each in self.share_classes(match.company)]
        return self.holders(match.ticker or "").at(time)

    def _resolve(self, key: str) -> Resolved:
        directory = _RecordingDirectory(self)
        if key.startswith(STATED):
            matches = tuple(Match(None, word, 0, 0) for word in stated_words(key))
        else:
            matches = resolve(key, directory)
        consulted = tuple(directory.consulted)
        return Resolved(matches, consulted, self.edition.written, self.stretch_of(consulted))

    def _is_unaffected(self, resolved: Resolved) -> bool:
        """Whether the versions written between its edition and this one have none of its words."""
        if resolved.written not in self._changed_words:
            start, stop = sorted((resolved.written, self.edition.written))
            is_few = stop - start <= _FEW_CHANGES
            words = self.master.words_of(self.master.ids_written(start, stop)) if is_few else None
            _keep(self._changed_words, resolved.written, words, limit=_FEW_CHANGES)
        words = self._changed_words[resolved.written]
        return words is not None and words.isdisjoint(resolved.consulted)


class _RecordingDirectory:
    def __init__(self, known: KnownMaster) -> None:
        self.consulted: set[str] = set()
        self._known = known

    def names(self, word: str) -> Sequence[tuple[str, NameForm]]:
        self.consulted.add(word)
        return self._known.names(word)


_NOBODY = Holders((), ((),))


def whole_name_word(name: str) -> str:
    return f"={name_key(name)}"


def first_word(name: str) -> str:
    return "^" + "".join(plain_words(name)[:1])


def _words_of(instrument_id: str, listing: Listing) -> Iterator[str]:
    yield symbol_word(listing.symbol)
    yield company_of(instrument_id, listing)
    yield from identifier_words(listing)
    for name in listing.names:
        yield whole_name_word(name)
        yield first_word(name)
        yield from (form.word for form in name_forms(name))


def _keep(cache: dict[K, V], key: K, value: V, limit: int = _ANSWERS_KEPT) -> None:
    if len(cache) >= limit and key not in cache:
        cache.clear()
    cache[key] = value
