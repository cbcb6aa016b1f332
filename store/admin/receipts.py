"""Listing receipts: those of the live desk, of runs, or those that came before one memory."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple, cast

import msgspec

from ...schema import limits
from ...schema.basis import Basis
from ...schema.errors import InvalidInput, NotFound
from ...schema.fields import Agent
from ...schema.receipts import ListReceipts, Receipt, ReceiptPage
from .. import times
from ..engine.cursors import cursor_key, write_cursor
from ..engine.scope import Scope, bind, visible_run
from ..engine.snapshot import Snapshot
from ..format.names import run_of
from ..graph import receipts
from ..pacing import paced
from ..projection.view import View
from ..recall.lineage import family

_LIVE = ""  # In place of a run's id.


class _Section(NamedTuple):
    """The receipts of one run, or the live ones. Their times are not comparable with another section's."""

    run_id: str
    author: Agent | None = None
    before_seq: int | None = None
    until: int = times.NEVER  # The time of the event at `before_seq`.

    def holds(self, row: dict[str, Any]) -> bool:
        if self.before_seq is None:
            return True
        is_exact = "after_seq" in row
        return receipts.seq_of(row) < self.before_seq and (is_exact or row["shown_at"] <= self.until)


class _Place(msgspec.Struct, array_like=True):
    """The last receipt of a page."""

    shown_at: int
    receipt_id: str
    run_id: str | None = None


async def receipt_page(snapshot: Snapshot, request: ListReceipts, *, raw_json: bool) -> ReceiptPage:
    shown: list[Receipt] = []
    size = 0
    last: list[Any] = []
    async with aclosing(_matching(snapshot, request)) as rows:
        async for row in rows:
            if len(shown) == request.limit or size >= limits.PAGE_BYTES:
                return ReceiptPage(shown, write_cursor(None, last))
            shown.append(_receipt(row, raw_json=raw_json))
            size += len(row.get("request", "")) + sum(map(len, row["memory_ids"]))
            last = [row["shown_at"], row["receipt_id"], row["run_id"]]
    return ReceiptPage(shown, None)


async def _matching(snapshot: Snapshot, request: ListReceipts) -> AsyncGenerator[dict[str, Any]]:
    scope, (since, before) = snapshot.scope, _period(snapshot, request)
    tenant = scope.tenant
    if request.include_runs and (request.run_id or request.before_memory_id):
        raise InvalidInput("include_runs cannot go with run_id or before_memory_id.", field="include_runs")
    if request.run_id is not None:
        visible_run(tenant, scope.caller, request.run_id)
    sections = [_Section(request.run_id or _LIVE)]
    if request.include_runs:
        sections += map(_Section, reversed(tenant.access.runs))
    memory_ids = None
    if request.memory_id or request.before_memory_id:
        if request.run_id is not None:
            await tenant.sync([await tenant.run_ledger(request.run_id)])
            scope = await bind(tenant, scope.caller, request.run_id)
        view = View(await scope.load(snapshot.resources.embedder.dimensions), 0, 0).ever
        if request.memory_id:
            row = view.find(request.memory_id)
            memory_ids = [member.memory_id for member in family(view, row)] if row else [request.memory_id]
        if request.before_memory_id:
            sections = await _sections_before(scope, view, request.before_memory_id)

    resumed: _Place | None = cursor_key(request.cursor, _Place)
    for section in sections[_index_of(resumed, sections) :]:
        pool_id, agent_id = request.pool_id, request.agent_id
        if author := section.author:
            if pool_id not in (None, author.pool_id) or agent_id not in (None, author.agent_id):
                return
            pool_id, agent_id = author.pool_id, author.agent_id
        # A run's clock bounds its receipts exactly. Live times come from the clocks of several servers.
        end = min(before, section.until + 1) if section.run_id else before
        pages = receipts.pages(
            tenant.database,
            tenant.tenant_id,
            section.run_id,
            since=since,
            before=(resumed.shown_at, resumed.receipt_id) if resumed else (end, ""),
            pool_id=pool_id,
            agent_id=agent_id,
            memory_ids=memory_ids,
            before_seq=section.before_seq,
            limit=request.limit + 1,
        )
        resumed = None
        async with aclosing(pages):
            async for page in pages:
                async for row in paced(page):
                    if section.holds(row):
                        yield row


def _period(snapshot: Snapshot, request: ListReceipts) -> tuple[int, int]:
    """The first time wanted, and the first that is too late."""
    parse = partial(times.parse_optional, zone=snapshot.resources.timezone)
    starts = [parse(request.shown_after, "shown_after"), parse(request.on, "on")]
    end_of_day = parse(request.on, "on", late=True)
    ends = [parse(request.shown_before, "shown_before"), end_of_day and end_of_day + 1]
    since = max((start for start in starts if start is not None), default=-times.NEVER)
    return since, min((end for end in ends if end is not None), default=times.NEVER)


async def _sections_before(scope: Scope, view: View, memory_id: str) -> list[_Section]:
    """Where the memory was written, and then, in a fork, the runs that it inherited from."""
    row = view.find(memory_id)
    if row is None:
        raise NotFound("No such memory. If a run wrote it, give run_id too.", field="before_memory_id")
    if not (depth := row.part.depth):
        stored_at = (await scope.layers[0].ledger.mark(row.seq)).recorded_at
        return [_Section(_LIVE, row.author, row.seq, stored_at)]
    inherited = [(layer.ledger.name, layer.cut + 1) for layer in reversed(scope.layers[1:depth])]
    ends = [(row.ledger, row.seq), *inherited]
    return [_Section(run_of(ledger), row.author, seq, row.known_at) for ledger, seq in ends]


def _index_of(resumed: _Place | None, sections: list[_Section]) -> int:
    if resumed is None or resumed.run_id is None:
        return 0
    for index, section in enumerate(sections):
        if section.run_id == resumed.run_id:
            return index
    raise InvalidInput("cursor is of another listing, or of a deleted run. Start without it.", field="cursor")


def _receipt(row: dict[str, Any], *, raw_json: bool) -> Receipt:
    request = row.get("request", "null")
    return Receipt(
        receipt_id=row["receipt_id"],
        pool_id=row["pool_id"],
        agent_id=row["agent_id"],
        key_id=row.get("key_id"),
        run_id=row["run_id"] or None,
        operation=row["operation"],
        shown_at=times.to_datetime(row["shown_at"]),
        request=cast(Any, msgspec.Raw(request)) if raw_json else msgspec.json.decode(request),
        basis=msgspec.json.decode(row["basis"], type=Basis),
        memory_ids=row["memory_ids"],
        after_seq=row.get("after_seq"),
    )
