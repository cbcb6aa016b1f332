"""Auditing: listing a ledger's events, verifying its hash chain, and listing receipts."""

from typing import Any, cast

import msgspec

from ...schema import limits
from ...schema.errors import InvalidInput
from ...schema.ledger import EventPage, LedgerEvent, ListEvents, Verification, Verify
from ...schema.receipts import ListReceipts, ReceiptPage
from .. import times
from ..engine.basis import stated_basis
from ..engine.cursors import cursor_key, write_cursor
from ..engine.scope import LedgerKind
from ..format.events import Header, decode_header
from ..format.names import space_of_shelf
from ..graph import ledgers
from ..handles import Call, ReadHandle
from ..ledger.verification import Verifier
from ..pacing import paced
from .receipts import receipt_page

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
        await self._call.store.receipts.flush()
        return await receipt_page(self._snapshot, request, raw_json=self._call.raw_json)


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
