"""Copying a run's memories into the real data. They become known now, so no backtest sees them early."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..schema import limits
from ..schema.basis import StatedBasis
from ..schema.errors import Conflict, Duplicate, Forbidden, InvalidInput, NotFound, ServiceError
from ..schema.runs import Promote
from .amendments import content_in
from .basis import resolve
from .copies import copy_of
from .draft import Draft
from .events import Disputed
from .gate import Admitted, Candidate, admit
from .lineage import family
from .parts import Row
from .scope import bind, visible_run
from .snapshot import Snapshot
from .spaces import space_of, visibility_of
from .view import View


async def promote(draft: Draft, request: Promote) -> list[Admitted]:
    tenant, caller, store = draft.scope.tenant, draft.caller, draft.store
    visible_run(tenant, caller, request.run_id)
    await tenant.sync([await tenant.run_ledger(request.run_id)])
    scope = await bind(tenant, caller, request.run_id)
    snapshot = Snapshot(store, await resolve(scope, StatedBasis(), store.timezone, store.ranker))
    run = await snapshot.view()
    rows = _chosen(run, request)
    events = await snapshot.memories(rows, vectors=True)

    draft.prepared.require([content_in(event) for event in events])
    await draft.load()
    admitted: list[Admitted] = []
    for row, state, event in zip(rows, run.states(rows), events, strict=True):
        real = draft.at(draft.now)
        if earlier := _promoted(real, row.memory_id):
            if request.on_duplicate == "error":
                raise Duplicate("This memory is already promoted.", context={"memory_id": earlier})
            admitted.append(Admitted(earlier, duplicate=True))
            continue
        candidate = copy_of(row, state, event, draft.now)
        candidate.author = row.author if caller.acts_for(row.author) else caller.agent
        candidate.space = space_of(candidate.author, request.visibility or visibility_of(row.space))
        try:
            _carry_lineage(candidate, row, run, real)
            admitted.append(admit(draft, candidate, request.on_duplicate))
        except ServiceError as error:
            raise type(error)(f"Memory {row.memory_id}: {error.detail}", context=error.context) from None
        if state.status == "disputed" and not admitted[-1].duplicate:
            draft.note(Disputed(), candidate.memory_id, candidate.space, candidate.known_at)
    return admitted


def _carry_lineage(candidate: Candidate, row: Row, run: View, real: View) -> None:
    """Tie it to real memories, so that corrections and forgetting reach it once the run is gone."""

    def counterparts(ids: Iterable[str]) -> list[str]:
        found = (one if real.find(one) else _promoted(real, one) for one in ids)
        return list(dict.fromkeys(filter(None, found)))

    candidate.promoted_from = row.memory_id
    candidate.generated = bool(row.lineage and row.lineage.generated)
    candidate.derived_from = tuple(counterparts(candidate.derived_from))
    candidate.text_from = next(iter(counterparts(_earlier_forms(run, row))), None)
    candidate.copy_of = next(iter(counterparts(member.memory_id for member in family(run, row))), None)
    if original := real.find(candidate.copy_of):
        # Whoever may correct one copy corrects them all.
        if original.author != candidate.author:
            raise Forbidden("It is a copy of a real memory that only its author may share.")
        if (state := real.state(original)).is_withdrawn:
            raise Conflict(f"It is a copy of a memory that has since been {state.status}.")


def _earlier_forms(run: View, row: Row | None) -> Iterator[str]:
    """The memories whose text it kept through corrections, the latest first."""
    while row and row.lineage and (earlier := row.lineage.text_from):
        yield earlier
        row = run.find(earlier)


def _chosen(run: View, request: Promote) -> list[Row]:
    """In the order written, so that a memory's sources come before it."""
    scan = run.scan
    if request.memory_ids is None:
        rows = scan.rows(np.flatnonzero(scan.served & scan.in_parts(lambda part: part.depth > 0)))
    else:
        found = [run.find(memory_id) for memory_id in dict.fromkeys(request.memory_ids)]
        rows = [row for row in found if row and row.part.depth and run.state(row).has_served_status]
        if len(rows) < len(found):
            raise NotFound(
                "memory_ids names a memory that this run did not write, or withdrew.", field="memory_ids"
            )
    rows = [row for row in rows if not request.kind or row.kind in request.kind]
    if len(rows) > limits.BATCH_SIZE:
        raise InvalidInput(
            f"At most {limits.BATCH_SIZE:,} are promoted at once. Choose by memory_ids or kind."
        )
    return sorted(rows, key=lambda row: (row.part.depth, row.seq))


def _promoted(real: View, memory_id: str) -> str | None:
    copies = (
        row for row in real.children(memory_id) if row.lineage and row.lineage.promoted_from == memory_id
    )
    return next((row.memory_id for row in copies if not real.state(row).is_withdrawn), None)
