"""The ledger and the receipts."""

from ...schema.ledger import EventPage, ListEvents, Verification, Verify
from ...schema.receipts import ListReceipts, ReceiptPage
from ...store.admin.audit import AuditReader
from ...store.caller import Permission
from ..operation import operation


@operation(get="/v1/ledger", needs=Permission.AUDIT)
async def list_events(request: ListEvents, reader: AuditReader) -> EventPage:
    """List the ledger: every change to memories, keys, grants, policies and runs, without content."""
    return await reader.events(request)


@operation(get="/v1/ledger/verify", needs=Permission.AUDIT)
async def verify_ledger(request: Verify, reader: AuditReader) -> Verification:
    """Check every event and its content against the hash chain, and name the first that fails."""
    return await reader.verify(request)


@operation(get="/v1/receipts", needs=Permission.AUDIT, large_replies=True)
async def list_receipts(request: ListReceipts, reader: AuditReader) -> ReceiptPage:
    """List what searches and contexts showed to whom, newest first."""
    return await reader.receipts(request)
