"""Copying a run's memories into the real data. They become known now, so no backtest sees them early."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...schema import limits
from ...schema.errors import Conflict, Duplicate, Forbidden, InvalidInput, NotFound, ServiceError
from ...schema.runs import Promote
from ..engine.draft import Draft
from ..engine.paging import fetch_size, pages
from ..engine.scope import bind, visible_run
from ..engine.snapshot import Snapshot
from ..forgetting.provenance import Link, SavedLinks, is_entry, links_of, save_links
from ..format.events import Disputed, skim_content
from ..graph.ledgers import Fetched
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..projection.columns import Column, Flag
from ..projection.rows import MemoryRow
from ..projection.status import State
from ..projection.view import View
from ..recall.lineage import family
from ..spaces import space_of, visibility_of
from ..storing.candidates import Candidate
from ..storing.gate import Admitted, admit
from ..storing.restatements.detection import load_for_gate
from ..trust.bulk_filters import require_value
from ..trust.inheritance import candidate_from


class _RunContent(NamedTuple):
    """What a promotion reads from the run before it enters the committer."""

    memories: list[tuple[str, State, Fetched]]
    ancestry: list[Link]  # The links of their ancestors in the run.


async def promote(draft: Draft, request: Promote) -> list[Admitted]:
    require_value("kind", request.kind)
    attempt = partial(_read_run, draft, request)
    read_run = partial(draft.resources.tenants.attempt, draft.caller.tenant_id, attempt)
    content = draft.prepared.result("promotion", read_run)  # This also loads the run, outside the committer.
    run = await (await _snapshot_of_run(draft, draft.scope.tenant, request.run_id)).load()

    await load_for_gate(draft)
    promotion = _Promotion(draft, request, run)
    admitted: list[Admitted] = []
    links = list(content.ancestry)
    async for memory_id, state, event in paced(content.memories):
        if row := run.find(memory_id):
            admitted.append(promotion.copy(row, state, event))
            links += promotion.links_to_save(row, admitted[-1].memory_id)
        elif request.memory_ids is not None:  # It was forgotten a moment ago.
            raise _not_promotable()
    saved = (await SavedLinks.of(draft)).links
    await save_links(draft, [link async for link in paced(links) if link not in saved])
    return admitted


class _Promotion:
    def __init__(self, draft: Draft, request: Promote, run: View) -> None:
        self._draft = draft
        self._request = request
        self._run = run
        self._promoted_ids: dict[str, str] = {}  # From a memory's id in the run to the id of its real copy.

    @property
    def _real(self) -> View:
        return self._draft.at(self._draft.now)

    def copy(self, row: MemoryRow, state: State, event: Fetched) -> Admitted:
        draft, request = self._draft, self._request
        if earlier := _promoted_copy(self._real, row.memory_id):
            if request.on_duplicate == "error":
                raise Duplicate("This memory is already promoted.", context={"memory_id": earlier})
            return Admitted(earlier, duplicate=True)
        candidate = candidate_from(row, state, event, draft.now)
        candidate.author = row.author if draft.caller.acts_for(row.author) else draft.caller.agent
        candidate.space = space_of(candidate.author, request.visibility or visibility_of(row.space))
        try:
            self._set_lineage(candidate, row)
            admitted = admit(draft, candidate, request.on_duplicate)
        except ServiceError as error:
            raise type(error)(f"Memory {row.memory_id}: {error.detail}", context=error.context) from None
        if state.status == "disputed" and not admitted.duplicate:
            draft.note(Disputed(), candidate.memory_id, candidate.space, candidate.known_at)
        self._promoted_ids[row.memory_id] = admitted.memory_id
        return admitted

    def links_to_save(self, row: MemoryRow, real_id: str) -> Iterator[Link]:
        """The links of a run's memory that its real copy lacks, and that would be deleted with the run."""
        copy = self._real.locate(real_id)
        carried = {(link.relation, link.parent) for link in (links_of(copy) if copy else ())}
        if ("copies", row.memory_id) not in carried:  # It was merged with an equal memory.
            yield Link(real_id, "copies", row.memory_id)
        for link in links_of(row):
            if (link.relation, self._real_id(link.parent)) not in carried:
                yield link

    def _set_lineage(self, candidate: Candidate, row: MemoryRow) -> None:
        """Link the copy to real memories, so that corrections and forgetting find it without the run."""
        candidate.promoted_from = row.memory_id
        candidate.generated = bool(row.lineage and row.lineage.generated)
        candidate.derived_from = tuple(self._real_ids_of(candidate.derived_from))
        candidate.text_from = next(iter(self._real_ids_of(_versions_with_same_text(self._run, row))), None)
        if candidate.content.fact_key:
            replaced = list(_corrected_versions(self._run, row))
            candidate.in_place_of = next(iter(self._real_ids_of(reversed(replaced))), None)
        relatives = (member.memory_id for member in family(self._run, row))
        candidate.copy_of = next(iter(self._real_ids_of(relatives)), None)
        if original := self._real.find(candidate.copy_of):
            # Whoever may correct one copy corrects them all.
            if original.author != candidate.author:
                raise Forbidden("It is a copy of a real memory that only its author may share.")
            if (state := self._real.state(original)).is_withdrawn:
                raise Conflict(f"It is a copy of a memory that has since been {state.status}.")

    def _real_ids_of(self, ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._real_id, ids))))

    def _real_id(self, source: str) -> str | None:
        """The source's id in the real data: its own id, its promoted copy's, or None if it has neither."""
        real = self._real
        if is_entry(source) or real.find(source):
            return source
        return self._promoted_ids.get(source) or _promoted_copy(real, source)


async def _snapshot_of_run(draft: Draft, tenant: Tenant, run_id: str) -> Snapshot:
    visible_run(tenant, draft.caller, run_id)
    await tenant.sync([await tenant.run_ledger(run_id)])
    return await Snapshot.of(draft.resources, await bind(tenant, draft.caller, run_id))


async def _read_run(draft: Draft, request: Promote, tenant: Tenant, is_retry: bool) -> _RunContent:
    snapshot = await _snapshot_of_run(draft, tenant, request.run_id)
    run = await snapshot.load()
    rows = await _select_rows(run, request)
    row_pages = pages(rows, fetch_size)
    events = [event for page in row_pages for event in await snapshot.memories(page, vectors=True)]
    await draft.prepared.analyse(skim_content(event.content or "") for event in events)
    memories = list(zip((row.memory_id for row in rows), run.states(rows), events, strict=True))
    return _RunContent(memories, [link async for link in paced(_ancestry(run, rows)) if link])


def _ancestry(run: View, rows: list[MemoryRow]) -> Iterator[Link | None]:
    """Yields None for the links of `rows` themselves, so that its caller can pause at every step."""
    chosen = {row.memory_id for row in rows}
    seen, waiting = set(chosen), list(rows)
    while waiting:
        for link in links_of(waiting.pop()):
            yield None if link.child in chosen else link
            if link.parent not in seen:
                seen.add(link.parent)
                if (parent := run.find(link.parent)) and parent.part.depth:
                    waiting.append(parent)


def _versions_with_same_text(run: View, row: MemoryRow | None) -> Iterator[str]:
    """The earlier versions whose text this memory kept through corrections, the latest first."""
    while row and row.lineage and (earlier := row.lineage.text_from):
        yield earlier
        row = run.find(earlier)


def _corrected_versions(run: View, row: MemoryRow) -> Iterator[str]:
    """The earlier versions that this memory replaced through corrections, the latest first."""
    while row.lineage and (earlier := run.find(row.lineage.corrects)):
        yield earlier.memory_id
        row = earlier


async def _select_rows(run: View, request: Promote) -> list[MemoryRow]:
    """In the order written, so that a memory's sources come before it."""
    scan = run.scan
    own = scan.in_parts(lambda part: part.depth > 0)
    if request.memory_ids is None:
        positions = np.flatnonzero(scan.served & own).tolist()
    else:
        found = [run.find(memory_id) async for memory_id in paced(dict.fromkeys(request.memory_ids))]
        positions = [scan.position(row) for row in found if row]
        if len(positions) < len(found) or not (own & scan.statuses.has_served_status)[positions].all():
            raise _not_promotable()
    every_row = paced(map(scan.row, positions))
    rows = [row async for row in every_row if not request.kind or row.kind in request.kind]
    if len(rows) > limits.BATCH_SIZE or sum(row.cell(Column.SIZE) for row in rows) > limits.BODY_BYTES:
        raise InvalidInput(
            f"At most {limits.BATCH_SIZE:,} memories, and {limits.BODY_BYTES:,} bytes of content, are"
            " promoted at once. Choose by memory_ids or kind."
        )

    def is_mended_old_vintage(row: MemoryRow) -> bool:  # It must precede the newer one, or it would win.
        return row.has(Flag.CORRECTION) and scan.state(scan.position(row)).validity == "superseded"

    return sorted(rows, key=lambda row: (not is_mended_old_vintage(row), row.part.depth, row.seq))


def _not_promotable() -> NotFound:
    return NotFound("memory_ids names a memory that this run did not write, or withdrew.", field="memory_ids")


def _promoted_copy(real: View, memory_id: str) -> str | None:
    children = real.children(memory_id)
    copies = (row for row in children if row.lineage and row.lineage.promoted_from == memory_id)
    return next((row.memory_id for row in copies if not real.state(row).is_withdrawn), None)
