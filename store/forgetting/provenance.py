"""Where each memory came from, as a graph of ids that forgetting follows.

Most links are in the memories' own headers. A run's headers are deleted with the run, so promoting first
saves the links that lead from the promoted memories back to real memories and entries.
"""

from array import array
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from ..engine.draft import Draft, new_id
from ..format.events import EntryWritten, Event
from ..format.names import ENTRY_SHELF
from ..ledger.cache import Shelf
from ..pacing import off_loop, paced
from ..projection.rows import MemoryRow
from ..projection.view import View

# "made_from": the child holds the parent's text, or the service generated it from the parent.
Relation = Literal["cites", "copies", "corrects", "made_from", "from_entry"]

_SHELF = "provenance"
_LINKS_PER_EVENT = 1_000
_LINK_BYTES = 400
_IDS_AT_ONCE = 500


class Link(NamedTuple):
    child: str
    relation: Relation
    parent: str


def is_entry(source: str) -> bool:
    """Whether an id in `derived_from` names a session or a trace, and not a memory."""
    return source.startswith(ENTRY_SHELF)


def links_of(row: MemoryRow) -> Iterator[Link]:
    if data := row.lineage:
        child, cites = row.memory_id, "made_from" if data.generated else "cites"
        for parent in data.derived_from:
            yield Link(child, "from_entry" if is_entry(parent) else cites, parent)
        for parent in filter(None, (data.copy_of, data.promoted_from)):
            yield Link(child, "copies", parent)
        if data.text_from:
            yield Link(child, "made_from", data.text_from)
        if data.corrects:
            yield Link(child, "corrects", data.corrects)


class SavedLinks(Shelf):
    """The links that promotions have saved in the tenant's ledger. They hold ids alone."""

    may_run_ahead = True

    def __init__(self) -> None:
        self.links: set[Link] = set()
        self.by_parent: dict[str, list[Link]] = {}
        self.by_child: dict[str, list[Link]] = {}

    @classmethod
    async def of(cls, draft: Draft) -> "SavedLinks":
        return await draft.scope.tenant.main.shelf(_SHELF, cls)

    @property
    def nbytes(self) -> int:
        return _LINK_BYTES * len(self.links)

    def apply(self, event: Event) -> None:
        for link in msgspec.json.decode(event.content or "[]", type=list[Link]):
            self.links.add(link)
            self.by_parent.setdefault(link.parent, []).append(link)
            self.by_child.setdefault(link.child, []).append(link)


async def save_links(draft: Draft, links: Sequence[Link]) -> None:
    async for start in paced(range(0, len(links), _LINKS_PER_EVENT)):
        content = links[start : start + _LINKS_PER_EVENT]
        draft.append(EntryWritten(kind="provenance"), new_id(), _SHELF, content=content)


class Provenance:
    """Ids are looked up many at a time, because each look-up visits every space."""

    def __init__(self, view: View, saved: SavedLinks) -> None:
        self.view = view
        self.saved = saved

    async def walk(
        self,
        roots: Iterable[str],
        *,
        down: Collection[Relation],
        up: Collection[Relation] = (),
        avoiding: Container[str] = (),
    ) -> dict[str, None]:
        """The roots, then every id reached through these relations, each after the one that led to it."""
        found = {root: None async for root in paced(roots)}
        waiting = deque(found)

        def neighbours() -> Iterator[str | None]:
            while waiting:
                ids = {waiting.popleft() for _ in range(min(len(waiting), _IDS_AT_ONCE))}
                yield from self._children(ids, down, found)
                yield from self._parents(ids, up)

        async for reached in paced(neighbours()):
            if reached and reached not in found and reached not in avoiding:
                found[reached] = None
                waiting.append(reached)
        return found

    async def rows(self, ids: Iterable[str], *, erased: bool = False) -> dict[str, MemoryRow]:
        """The memories among these ids, oldest first."""
        wanted = list(ids)
        groups = (set(wanted[start : start + _IDS_AT_ONCE]) for start in range(0, len(wanted), _IDS_AT_ONCE))
        rows: list[MemoryRow] = []
        keys = array("q")
        async for row in paced(row for group in groups for row in self._locate(group)):
            if row and (erased or not row.is_erased):
                rows.append(row)
                keys.extend(row.when)
        columns = np.array(keys, np.int64).reshape(-1, 3).T[::-1]
        order = await off_loop(np.lexsort, columns, characters=len(rows))
        indexes: list[int] = order.tolist()
        return {rows[index].memory_id: rows[index] async for index in paced(indexes)}

    # These three also yield None after each space, so that `paced` can pause even if nothing is found.

    def _locate(self, ids: set[str]) -> Iterator[MemoryRow | None]:
        for part in self.view.parts:
            for number in part.projection.memories.with_ids(ids):
                if (row := MemoryRow(part, number)).seq <= part.cut:
                    yield row
            yield None

    def _parents(self, ids: set[str], relations: Collection[Relation]) -> Iterator[str | None]:
        for child in ids:
            saved = self.saved.by_child.get(child, ())
            yield from (link.parent for link in saved if link.relation in relations)
        for row in self._locate(ids):
            yield from (link.parent for link in (links_of(row) if row else ()) if link.relation in relations)
            yield None

    def _children(
        self, ids: set[str], relations: Collection[Relation], found: Container[str]
    ) -> Iterator[str | None]:
        for parent in ids:
            saved = self.saved.by_parent.get(parent, ())
            yield from (link.child if link.relation in relations else None for link in saved)
        for part in self.view.parts:
            tested: set[int] = set()
            for number in part.projection.memories.children_of_any(ids):
                row = MemoryRow(part, number)
                is_new = number not in tested and row.memory_id not in found
                tested.add(number)
                follows = is_new and any(
                    link.parent in ids and link.relation in relations for link in links_of(row)
                )
                yield row.memory_id if follows and row.seq <= part.cut else None
            yield None
