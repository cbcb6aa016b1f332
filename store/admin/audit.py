"""Auditing: listing a ledger's events, verifying its hash chain, and listing receipts."""

from contextlib import aclosing
from functools import partial
from typing import Any, cast

import msgspec

from ...schema import limits
from ...schema.basis import Basis
from ...schema.errors import InvalidInput
from ...schema.ledger import EventPage, LedgerEvent, ListEvents, Verification, Verify
from ...schema.receipts import ListReceipts, Receipt, ReceiptPage
from .. import times
from ..engine.basis import stated_basis
from ..engine.cursors import cursor_key, write_cursor
from ..engine.scope import LedgerKind, visible_run
from ..format.events import Header, decode_header
from ..format.names import space_of_shelf
from ..graph import ledgers, receipts
from ..handles import Call, ReadHandle
from ..ledger.verification import Verifier
from ..pacing import paced
from ..recall.lineage import family

_WINDOW = 1_000  # The events that one statement reads when a filter may skip most of them.
_WINDOWS_PER_PAGE = 50  # With a narrow filter, return a short page and a cursor rather than search on.


class AuditReader(ReadHandle):
    @classmethod
    def _ledger_kind_for(cls, call: Call) -> LedgerKind:
        return call.request.ledger if isinstance(call.request, ListEvents) else "memories"

    async def events(self, request: ListEvents) -> EventPage:
        scope, forward = self._snapshot.scope, request.order == "oldest"
        # Unless the request states as_of, also list events that become known later, so there are no gaps.
        as_of = times.NEVER if stated_basis(request).as_of is None else self._snapshot.as_of
        resumed = cursor_key(request.cursor, tuple[int, int, int])
        low, high, as_of = resumed or (request.after_seq, scope.top.cut, as_of)
        low, high = max(low, 0), min(high, scope.top.cut)
        is_filtered = bool(request.type or request.subject) or as_of != times.NEVER
        window = _WINDOW if is_filtered else request.limit
        found: list[LedgerEvent] = []
        size, is_full = 0, False
        for _ in range(_WINDOWS_PER_PAGE):
            if low >= high or is_full:
                break
            after, upto = (low, min(high, low + window)) if forward else (max(low, high - window), high)
            rows, next_seq = await ledgers.header_page(
                scope.tenant.database, scope.top.ledger.name, after, upto, newest_first=not forward
            )
            unread = next_seq or (upto + 1 if forward else after)  # The next seq to look at.
            async for header_json, hash_ in paced(rows):
                header = decode_header(header_json)
                if header.known_at <= as_of and _is_wanted(header, request):
                    found.append(_ledger_event(header, header_json, hash_))
                    size += 2 * len(header_json)  # The reply holds it as text and as fields.
                    if is_full := len(found) == request.limit or size >= limits.PAGE_BYTES:
                        unread = header.seq + 1 if forward else header.seq - 1
                        break
            low, high = (unread - 1, high) if forward else (low, unread)
        cursor = write_cursor(self.basis, [low, high, as_of]) if low < high else None
        return EventPage(found, cursor, self.basis)

    async def verify(self, request: Verify) -> Verification:
        if (request.seq is None) != (request.hash is None):
            raise InvalidInput("Give seq and hash together.", field="hash" if request.hash is None else "seq")
        tenant = self._snapshot.scope.tenant
        while True:
            runs = tenant.runs_in_use()
            result = await Verifier(tenant.database, tenant.tenant_id).verify(runs, request)
            if result.first_bad is None or result.first_bad.ledger not in runs:
                return result
            await tenant.sync()  # Missing events are no fault if their run was deleted meanwhile.
            if result.first_bad.ledger in tenant.runs_in_use():
                return result

    async def receipts(self, request: ListReceipts) -> ReceiptPage:
        zone, tenant = self._snapshot.resources.timezone, self._snapshot.scope.tenant
        if request.run_id is not None:
            visible_run(tenant, self.caller, request.run_id)
        parse = partial(times.parse_optional, zone=zone)
        starts = [parse(request.shown_after, "shown_after"), parse(request.on, "on")]
        end_of_day = parse(request.on, "on", late=True)
        ends = [parse(request.shown_before, "shown_before"), end_of_day and end_of_day + 1]
        before = min((end for end in ends if end is not None), default=times.NEVER), ""
        await self._call.store.receipts.flush()
        pages = receipts.pages(
            tenant.database,
            tenant.tenant_id,
            request.run_id or "",
            since=max((start for start in starts if start is not None), default=-times.NEVER),
            before=cursor_key(request.cursor, tuple[int, str]) or before,
            pool_id=request.pool_id,
            agent_id=request.agent_id,
            memory_ids=await self._with_copies(request.memory_id) if request.memory_id else None,
            limit=request.limit + 1,
        )
        shown: list[Receipt] = []
        size, last = 0, before
        async with aclosing(pages):
            async for page in pages:
                async for row in paced(page):
                    if len(shown) == request.limit or size >= limits.PAGE_BYTES:
                        return ReceiptPage(shown, write_cursor(None, list(last)))
                    shown.append(_receipt(row, raw_json=self._call.raw_json))
                    size += len(row.get("request", "")) + sum(map(len, row["memory_ids"]))
                    last = row["shown_at"], row["receipt_id"]
        return ReceiptPage(shown, None)

    async def _with_copies(self, memory_id: str) -> list[str]:
        view = (await self._snapshot.load()).ever
        row = view.find(memory_id)
        return [memory_id] if row is None else [member.memory_id for member in family(view, row)]


def _ledger_event(header: Header, header_json: str, hash_: str) -> LedgerEvent:
    data = cast(dict[str, Any], msgspec.to_builtins(header.data))
    return LedgerEvent(
        seq=header.seq,
        type=data.pop("type"),
        recorded_at=times.to_datetime(header.recorded_at),
        known_at=times.to_datetime(header.known_at),
        subject=header.subject,
        space=space_of_shelf(header.shelf) or None,
        actor=header.actor.agent,
        role=header.actor.role,
        key_id=header.actor.key_id,
        facts=data,
        digest=header.digest,
        header=header_json,
        hash=hash_,
    )


def _is_wanted(header: Header, request: ListEvents) -> bool:
    has_type = not request.type or header.data.type in request.type
    return has_type and request.subject in (None, header.subject)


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
    )
