"""The ledger and the receipts, for reviewers and admins."""

from typing import Unpack

from ...schema.ledger import EventPage, LedgerEvent, Verification
from ...schema.receipts import Receipt, ReceiptPage
from ..arguments import EventQuery, ReceiptQuery
from ..calls import Call, Pages, listing, operation


class AuditOperations:
    @operation
    def list_events(self, **query: Unpack[EventQuery]) -> Call[EventPage]:
        """Get one page of the ledger, oldest first."""
        return Call("GET", "/v1/ledger", EventPage, query)

    @listing
    def iter_events(self, **query: Unpack[EventQuery]) -> Pages[LedgerEvent]:
        """Iterate over all the events that match. `limit` is the size of a page."""
        return Pages(Call("GET", "/v1/ledger", EventPage, query), lambda page: page.events)

    @operation
    def verify_ledger(self, *, seq: int | None = None, hash: str | None = None) -> Call[Verification]:
        """Check the hash chain, and that it contains `seq` and `hash` if given. `ok` has the result."""
        return Call("GET", "/v1/ledger/verify", Verification, {"seq": seq, "hash": hash})

    @operation
    def list_receipts(self, **query: Unpack[ReceiptQuery]) -> Call[ReceiptPage]:
        """Get one page of what searches and contexts showed to whom, newest first."""
        return Call("GET", "/v1/receipts", ReceiptPage, query)

    @listing
    def iter_receipts(self, **query: Unpack[ReceiptQuery]) -> Pages[Receipt]:
        """Iterate over all the receipts that match. `limit` is the size of a page."""
        return Pages(Call("GET", "/v1/receipts", ReceiptPage, query), lambda page: page.receipts)
