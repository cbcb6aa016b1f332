"""All that a caller knows of one company: its memories by section, and the companies named with it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from ...schema.instruments import Instrument, NamedWith
from ..pacing import paced
from ..projection.columns import KINDS, Column, Flag
from ..projection.document_index import PassageColumn
from ..projection.instrument_history import InstrumentHistory
from ..projection.links import linked_ids, positions_about
from ..projection.master import KnownMaster
from ..projection.rows import MemoryRow
from ..projection.scan import Scan
from ..projection.view import View
from ..recall.listing import first, newest_keys
from ..recall.naming import main_class
from ..search.arrays import Ints, run_starts

_NAMED_WITH_SAMPLE = 2_000
_NOT_IN_A_NAME = re.compile(r"[^\w .,&'()/+-]")
_NAME_CHARS = 80
_NAMES_IN_PROFILE = 5


@dataclass(frozen=True)
class Sections:
    """The positions in a scan of each section's memories. A document is there as one of its passages."""

    scan: Scan
    positions: dict[str, Ints]

    @classmethod
    async def of(cls, view: View, known: KnownMaster, company: str) -> "Sections":
        scan = view.scan
        found = await positions_about(view, known, [company])
        found = found[scan.served[found]]
        # Where a memory and its copy are both visible, show only one.
        found = found[~np.isin(scan.column(Column.EARLIER)[found], scan.column(Column.ID)[found])]
        flags = scan.column(Column.FLAGS)[found]
        kind, is_passage = flags & Flag.KIND_BITS, flags & Flag.PASSAGE != 0
        is_decision = ~is_passage & (kind == KINDS.index("decision"))
        is_lesson = ~is_passage & (kind == KINDS.index("lesson"))
        is_other = ~(is_passage | is_decision | is_lesson)
        is_fact = is_other & (scan.column(Column.FACT)[found] != 0)
        is_conclusion = is_other & ~is_fact & (kind == KINDS.index("conclusion"))
        positions = {
            "facts": found[is_fact & scan.statuses.with_validity("current")[found]],
            "lessons": found[is_lesson],
            "decisions": found[is_decision],
            "observations": found[is_other & ~is_fact & ~is_conclusion],
            "conclusions": found[is_conclusion],
            "documents": await _first_passages(view, found[is_passage]),
        }
        return cls(scan, positions)

    @property
    def totals(self) -> dict[str, int]:
        return {name: len(positions) for name, positions in self.positions.items()}

    def newest(self, limit: int) -> dict[MemoryRow, str]:
        """Rows with their sections, taken from each in turn, so that a cut leaves some of every section."""
        columns = (
            [(row, name) for row in _newest(self.scan, positions, limit)]
            for name, positions in self.positions.items()
        )
        return dict(filter(None, chain.from_iterable(zip_longest(*columns))))


async def named_with(
    view: View, known: KnownMaster, sections: Sections, company: str, limit: int
) -> list[NamedWith]:
    scan, everything = view.scan, np.concatenate(list(sections.positions.values()))
    latest = everything[first(newest_keys(scan, everything), _NAMED_WITH_SAMPLE)]
    counts: Counter[str] = Counter()
    async for position in paced(latest.tolist()):
        counts.update({known[each].company for each in await linked_ids(view, known, scan.row(position))})
    del counts[company]
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]
    return [_partner(main_class(known.share_classes(other), view.valid_at), view, n) for other, n in ranked]


def profile(instrument: Instrument, partners: list[NamedWith]) -> str:
    """The lines that open a dossier's context. Each value is cut down to what a name can hold."""
    former = [*instrument.former_names[-_NAMES_IN_PROFILE:], *instrument.former_symbols[-_NAMES_IN_PROFILE:]]
    lines = {
        "Symbol": [instrument.symbol],
        "Name": instrument.names[:1],
        "Status": [] if instrument.status == "listed" else [instrument.status],
        "Sector": [instrument.sector] if instrument.sector else [],
        "Also known as": former,
        "Often named with": [partner.symbol for partner in partners[:_NAMES_IN_PROFILE]],
    }
    shown = (
        f"{label}: {'; '.join(_NOT_IN_A_NAME.sub(' ', value[:_NAME_CHARS]) for value in values)}\n"
        for label, values in lines.items()
        if values
    )
    return f"<company>\n{''.join(shown)}</company>\n"


def _partner(instrument: InstrumentHistory, view: View, count: int) -> NamedWith:
    listing = instrument.at(view.valid_at).listing
    return NamedWith(instrument.instrument_id, listing.symbol, next(iter(listing.names), None), count)


def _newest(scan: Scan, positions: Ints, limit: int) -> list[MemoryRow]:
    return scan.rows(positions[first(newest_keys(scan, positions), limit)])


async def _first_passages(view: View, passages: Ints) -> Ints:
    """For each document, the first of these passages."""
    chosen: dict[str, tuple[int, int]] = {}
    async for part in paced(
        [part for part in view.parts if part.count and part.projection.documents.documents]
    ):
        start, count = view.scan.position(MemoryRow(part, 0)), part.count
        rows = passages[(passages >= start) & (passages < start + count)] - start
        index = part.projection.documents
        places, numbers = index.cells(PassageColumn.POSITION, rows), index.cells(PassageColumn.DOCUMENT, rows)
        in_order = np.lexsort((places, numbers))
        async for at in paced(in_order[run_starts(numbers[in_order])].tolist()):
            document_id, found = (
                index.documents[numbers.item(at)].document_id,
                (places.item(at), start + rows.item(at)),
            )
            chosen[document_id] = min(found, chosen.get(document_id, found))
    return np.array([position for _, position in chosen.values()], np.int64)
