"""Which instruments a memory is about, and which memories are about a company.

Links are never stored. Both directions are worked out from the same keys and mends, so they agree.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from ..format.events import Content, Mend
from ..linking.mentions import Mention
from ..linking.resolving import Match, span_of
from ..pacing import paced
from ..search.arrays import Ints
from ..search.columns import NO_ROWS
from ..times import NEVER
from .master import KnownMaster
from .mention_index import STATED, CompanyRows, MentionIndex, title_mentions
from .rows import MemoryRow, VisibleEvent
from .view import View

Links = dict[str, dict[str, None]]  # By instrument id, the words that matched, in order.

_FEW_KEYS = 16


async def links_of(view: View, known: KnownMaster, row: MemoryRow, content: Content) -> Links:
    """In the order: stated symbols, the text, a document's title, and what a person added."""
    index = row.part.projection.mentions
    time, title = index.written_at(row.number), content.place.title if content.place else ""
    links: Links = {}
    for symbol in content.symbols:
        for match in known.matches(STATED + symbol):
            for instrument_id in known.meant_by(match, time):
                links.setdefault(instrument_id, {})[symbol] = None

    def add(at: int, key: str, matches: Sequence[Match]) -> None:
        if span := index.span(row.number, at):
            _add(links, known, time, content.text[span[0] : span[1]], key, matches)

    await for_each_match(known, index.keys_at(row.number), add)
    for key, start, end in title_mentions(title) if title else ():
        _add(links, known, time, title[start:end], key, known.matches(key))
    return _mended(view, known, row, links)


async def linked_ids(view: View, known: KnownMaster, row: MemoryRow) -> Collection[str]:
    """The ids that `links_of` gives, with no need of the memory's content."""
    index = row.part.projection.mentions
    time = index.written_at(row.number)
    links: Links = {}

    def add(at: int, key: str, matches: Sequence[Match]) -> None:
        links.update((each, {}) for match in matches for each in known.meant_by(match, time))

    await for_each_match(known, index.keys_at(row.number), add)
    return _mended(view, known, row, links).keys()


async def for_each_match(
    known: KnownMaster, keys: Sequence[str], take: Callable[[int, str, Sequence[Match]], None]
) -> None:
    """Give `take` the index, the key and the matches of each key that has any."""
    if len(keys) <= _FEW_KEYS:  # The usual case, in which pacing would cost more than the work.
        for at, key in enumerate(keys):
            if matches := known.matches(key):
                take(at, key, matches)
    else:
        async for at, key in paced(enumerate(keys)):
            if matches := known.matches(key):
                take(at, key, matches)


def mends_of(view: View, row: MemoryRow) -> list[tuple[VisibleEvent, Mend]]:
    """In the order that they take effect."""
    memory_id = row.memory_id
    if not [part for part in view.spaces[row.space] if memory_id in part.projection.events.mended]:
        return []
    found = view.events((row.space,), lambda events: events.mended.get(memory_id, ()))
    return [(seen, mend) for seen in found if (mend := seen.part.projection.events.mend(seen.header.seq))]


async def positions_about(view: View, known: KnownMaster, companies: Collection[str]) -> Ints:
    """The positions in the view's scan of the memories about any of these companies, visible or not."""
    if not companies:
        return NO_ROWS
    scan, found = view.scan, [NO_ROWS]
    async for part, company in paced(product([part for part in view.parts if part.count], companies)):
        rows = await _rows_naming(part.projection.mentions, known, company)
        found.append(rows[: rows.searchsorted(part.count)] + scan.position(MemoryRow(part, 0)))
    positions = found[1] if len(found) == 2 else np.concatenate(found)
    if verdicts := await _mended_positions(view, known, companies):
        added = np.array([position for position, is_about in verdicts.items() if is_about], np.int64)
        positions = np.concatenate([positions[~np.isin(positions, list(verdicts))], added])
    return positions if len(companies) == 1 else np.unique(positions)


def _add(
    links: Links, known: KnownMaster, time: int, phrase: str, key: str, matches: Sequence[Match]
) -> None:
    for match in matches:
        for instrument_id in known.meant_by(match, time):
            links.setdefault(instrument_id, {})[_matched_words(phrase, key, match)] = None


@lru_cache(maxsize=10_000)
def _matched_words(phrase: str, key: str, match: Match) -> str:
    start, end = span_of(phrase, Mention(key, 0, len(phrase)), match)
    return phrase[start:end]


def _mended(view: View, known: KnownMaster, row: MemoryRow, links: Links) -> Links:
    for _, mend in mends_of(view, row):
        if (instrument := known.get(mend.instrument_id)) is None:
            continue
        if mend.action == "add":
            links.setdefault(mend.instrument_id, {})
        else:
            for each in known.share_classes(instrument.company):
                links.pop(each.instrument_id, None)
    return links


async def _mended_positions(view: View, known: KnownMaster, companies: Collection[str]) -> dict[int, bool]:
    """For each memory whose link to one of these companies was mended: whether it is about any of them."""
    if not (parts := [part for part in view.parts if part.projection.events.mended]):
        return {}
    ids = [each.instrument_id for company in companies for each in known.share_classes(company)]
    mended = {
        (part.projection.space, memory_id)
        for part in parts
        for instrument_id in ids
        for memory_id in part.projection.events.mended_about(instrument_id)
    }
    verdicts: dict[int, bool] = {}
    async for space, memory_id in paced(mended):
        if row := view.locate(memory_id, space):
            verdicts[view.scan.position(row)] = not set(await linked_ids(view, known, row)).isdisjoint(ids)
    return verdicts


async def _rows_naming(index: MentionIndex, known: KnownMaster, company: str) -> Ints:
    """In ascending order. Only the keys and rows that were added since the last call are read."""
    # Live reads and backtests keep their own, so that neither discards the other's.
    name = company, known.edition.written, known.master.next_known_after(known.edition.known_at) == NEVER
    found, key_count, row_count = index.kept(name, known.edition), len(index.keys), len(index)
    if found.rows_read < row_count:
        ids = {each.instrument_id for each in known.share_classes(company)}
        keys = {ticker: list(numbers) for ticker, numbers in found.keys.items()}
        words = known.master.words_of(ids)
        stretch = found.stretch.within(known.stretch_of([company, *words]))
        async for number in paced(await index.keys_under(words, found.keys_read, key_count)):
            resolved = known.resolved(index.keys[number])
            stretch = stretch.within(resolved.stretch)
            for match in resolved.matches:
                if match.company == company:
                    keys.setdefault(None, []).append(number)
                elif match.company is None and match.ticker in words:
                    keys.setdefault(match.ticker, []).append(number)
        added = [NO_ROWS]
        for ticker, numbers in keys.items():
            rows = await index.rows_with(numbers, found.rows_read, row_count)
            added.append(rows if ticker is None else _while_held(index, known, ticker, ids, rows))
        rows = np.concatenate([found.rows, np.unique(np.concatenate(added))])
        found = CompanyRows(key_count, row_count, keys, rows, stretch)
    index.keep(name, found)
    return found.rows


def _while_held(index: MentionIndex, known: KnownMaster, ticker: str, ids: Iterable[str], rows: Ints) -> Ints:
    """Those of these rows that were written while the ticker meant one of these instruments."""
    holders, wanted = known.holders(ticker), set(ids)
    is_held = np.array([not wanted.isdisjoint(each) for each in holders.ids])
    return rows[is_held[np.array(holders.changes, np.int64).searchsorted(index.times(rows), "right")]]
