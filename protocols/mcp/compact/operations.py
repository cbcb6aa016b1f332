"""The reads that only the compact tools make. Their writes are the ordinary operations."""

from ....schema.instruments import GetDossierContext
from ....store.caller import Permission
from ...operation import operation
from .reader import CompactReader
from .structs import Company, GetRefs, Reading, ReadMemory, Recall, Recalled, Refs, Resolved, ResolveRefs


@operation(needs=Permission.READ, raw_json=True, large_replies=True)
async def recall(request: Recall, reader: CompactReader) -> Recalled:
    """Search, and keep the hits that fit in the budget."""
    return await reader.recall(request)


@operation(needs=Permission.READ, raw_json=True)
async def read_memory(request: ReadMemory, reader: CompactReader) -> Reading:
    """Get a memory with what surrounds it, or a page of its document."""
    return await reader.read(request)


@operation(needs=Permission.READ, raw_json=True)
async def read_company(request: GetDossierContext, reader: CompactReader) -> Company:
    """Get as much of a company's dossier as fits in the budget."""
    return await reader.company(request)


@operation(needs=Permission.READ)
async def resolve_refs(request: ResolveRefs, reader: CompactReader) -> Resolved:
    """Turn refs into ids."""
    return Resolved(await reader.resolve(request.refs, request.field))


@operation(needs=Permission.READ)
async def get_refs(request: GetRefs, reader: CompactReader) -> Refs:
    """Turn ids into refs."""
    return Refs(await reader.refs(request))
