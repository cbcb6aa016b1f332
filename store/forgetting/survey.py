"""Working out all that a forget erases. It only reads, and is slow, so it is done outside the committer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, get_args

from msgspec import Struct

from ..engine.snapshot import Place
from ..format.events import Header, Held, StatusChange, Verified
from ..ledger.access import Access
from ..pacing import paced
from ..projection.columns import Column
from ..projection.rows import MemoryRow
from ..projection.view import View
from .previews import ForgetRequest, Preview
from .provenance import Provenance, Relation, links_of

_ANY: set[Relation] = set(get_args(Relation))
_COPIES: set[Relation] = {"copies"}
_VERSIONS: set[Relation] = {"copies", "corrects"}
_SAME_CONTENT: set[Relation] = {"copies", "made_from", "from_entry"}
# A correction may keep most of an entry's text, whatever sources it states.
_FROM_ENTRIES: set[Relation] = {"from_entry", "copies", "corrects"}


class Erasable(NamedTuple):
    """An event whose content is to be erased."""

    place: Place
    size: int | None = None  # If it is known without asking the database.
    row: MemoryRow | None = None  # If it stored a memory.


@dataclass(slots=True)
class Choice:
    """What a request names, before copies and descendants are added."""

    memory_ids: list[str] = field(default_factory=list[str])
    sources: list[str] = field(default_factory=list[str])  # Entries, as memories name them in `derived_from`.
    entry_events: list[Erasable] = field(default_factory=list[Erasable])
    entries: int = 0


class Erased(Struct, kw_only=True):
    """The result of any forget. One that format 1 recorded for retries has only the first three fields."""

    forgotten: list[str]
    descendants: list[str]
    dry_run: bool
    entries: int = 0
    earlier_versions: list[str] = []
    preview_id: str = ""


@dataclass(slots=True)
class Survey:
    """All that one forget must erase, as of `heads`."""

    request: ForgetRequest
    result: Erased
    heads: Mapping[str, int]  # How far each ledger was read.
    reached: dict[str, None]  # The ids to erase, and the ids of entries and deleted runs that lead to them.
    from_entries: Mapping[str, None]  # Ids made from the chosen entries. Their corrections go too.
    # Descendants come first, so that a repeat of an interrupted forget can still find all that is left.
    events: list[Erasable] = field(default_factory=list[Erasable])
    is_as_previewed: bool = True

    @classmethod
    async def of(cls, request: ForgetRequest, choice: Choice, graph: Provenance, access: Access) -> "Survey":
        roots = [*choice.memory_ids, *choice.sources]
        from_entries = await graph.walk(roots, down=_FROM_ENTRIES) if choice.sources else {}
        reached = await graph.walk(
            from_entries or roots,
            down=_ANY if request.cascade else _SAME_CONTENT,
            up=_VERSIONS if request.earlier_versions else _COPIES,
        )
        rows = await graph.rows(reached)

        async def also_reached(down: set[Relation], up: set[Relation]) -> list[str]:
            found = await graph.walk(reached, down=down, up=up)
            return list(await graph.rows([each async for each in paced(found) if each not in reached]))

        memory_places = ((row.ledger, row.seq) for row in rows.values())
        places = chain((event.place for event in choice.entry_events), memory_places)
        preview = await Preview.of(request, places, access, len(graph.saved.links))
        result = Erased(
            entries=choice.entries,
            forgotten=list(rows),
            descendants=[] if request.cascade else await also_reached(_ANY, _COPIES),
            earlier_versions=[] if request.earlier_versions else await also_reached(_SAME_CONTENT, _VERSIONS),
            dry_run=request.dry_run,
            preview_id=preview.id,
        )
        heads = {part.projection.ledger: part.cut for part in graph.view.parts}
        survey = cls(request, result, heads, reached, from_entries, list(choice.entry_events))
        if request.preview_id is not None and (rows or choice.entries):
            survey.is_as_previewed = preview.is_within(request.preview_id)
        async for memory_id in paced(() if request.dry_run else reversed(reached)):
            if row := rows.get(memory_id):
                survey.events += events_of(graph.view, row)
        return survey

    async def added_since(self, graph: Provenance, *, cascade: bool) -> list[MemoryRow]:
        """The memories written since the survey that it would have included."""
        down = _ANY if cascade else _SAME_CONTENT
        added = (
            MemoryRow(part, number)
            for part in graph.view.parts
            for number in range(
                part.projection.memories.count_upto(self.heads.get(part.projection.ledger, 0)), part.count
            )
        )
        roots = [
            row.memory_id
            async for row in paced(added)
            if not row.is_erased
            and row.memory_id not in self.reached
            and any(
                (link.parent in self.reached and link.relation in down)
                or (link.parent in self.from_entries and link.relation in _FROM_ENTRIES)
                for link in links_of(row)
            )
        ]
        found = await graph.walk(
            roots,
            down=down | _FROM_ENTRIES if self.from_entries else down,
            up=_VERSIONS if self.request.earlier_versions else _COPIES,
            avoiding=self.reached,
        )
        return list((await graph.rows(found)).values())

    def later_events_about(self, view: View, row: MemoryRow) -> list[Erasable]:
        """The outcomes and reasons that have been recorded for a memory since the survey."""
        return [
            Erasable((header.ledger, header.seq))
            for header in _events_about(view, row)
            if header.seq > self.heads.get(header.ledger, 0)
        ]

    def include(self, memory_ids: list[str]) -> None:
        self.reached.update(dict.fromkeys(memory_ids))
        self.result.forgotten += memory_ids


def events_of(view: View, row: MemoryRow) -> list[Erasable]:
    """The events to erase for one memory. Its own comes last, because the others are found through it."""
    about_it = [Erasable((header.ledger, header.seq)) for header in _events_about(view, row)]
    return [*about_it, Erasable((row.ledger, row.seq), row.cell(Column.SIZE), row)]


def _events_about(view: View, row: MemoryRow) -> Iterator[Header]:
    """A memory's outcomes, and every reason that was given about it. They are all in its own space."""
    view = View({row.space: view.spaces.get(row.space, [])}, view.as_of, view.valid_at)
    headers: list[Header] = [seen.header for seen in view.changes(row)]
    headers += (seen.header for seen, _ in view.settlements(row))
    if corrected := view.find(row.lineage and row.lineage.corrects):
        about_it = (seen.header for seen in view.changes(corrected))
        headers += (h for h in about_it if isinstance(h.data, StatusChange) and h.data.other == row.memory_id)
    for correction in view.children(row.memory_id):
        if correction.lineage and correction.lineage.corrects == row.memory_id:
            about_it = (seen.header for seen in view.changes(correction))
            headers += (header for header in about_it if isinstance(header.data, Held | Verified))
    indexes = [part.projection.events for part in view.parts]
    for tombstone_id in (left for events in indexes for left in events.tombstone_ids(row.memory_id)):
        headers += (lift for events in indexes for lift in events.lifts(tombstone_id))
    return (header for header in headers if header.digest)
