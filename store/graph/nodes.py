"""Converting a record to node properties, and back. Verification compares each property with its record."""

from typing import Any

import msgspec

from ..format.events import KeyCreated, MemoryStored, Record, Secret, decode_header, skim_content
from ..format.names import is_main_ledger, space_of_shelf
from ..spaces import visibility_of

Properties = dict[str, Any]

# The `content` property holds every field of a memory, as JSON. These fields are also copied to properties
# of their own, for users' Cypher queries: {field of `Content`: property}.
_QUERYABLE = {"text": "content_text"} | {
    name: name
    for name in ("summary", "keywords", "symbols", "event_type", "log_level", "session_id", "correlation_id")
}


def is_real_memory(record: Record) -> bool:
    """Whether the record becomes a `:Memory` node. A run's memories do not, so users' queries skip them."""
    return isinstance(record.header.data, MemoryStored) and is_main_ledger(record.header.ledger)


def properties_of(record: Record) -> Properties:
    """A property that the record lacks is None here, and absent in Neo4j."""
    header, data = record.header, record.header.data
    properties: Properties = {
        "ledger": header.ledger,
        "seq": header.seq,
        "shelf": header.shelf,
        "known_at": header.known_at,
        "header": record.sealed,
        "hash": record.hash,
        "content": record.content,
        "salt": record.salt,
        "embedding": record.vector or None,
        "erased_by": record.erased_by,
    }
    if isinstance(data, KeyCreated) and record.content is not None:
        properties["key_hash"] = msgspec.json.decode(record.content, type=Secret).secret
    if isinstance(data, MemoryStored) and is_real_memory(record):
        properties["memory_id"] = header.subject
        if record.content is not None:
            content = skim_content(record.content)
            properties.update(
                tenant_id=header.ledger,
                pool_id=data.author.pool_id,
                agent_id=data.author.agent_id,
                visibility=visibility_of(space_of_shelf(header.shelf)),
                memory_type=data.kind,
            )
            if place := content.place:
                properties.update(document_id=data.document, document_title=place.title, page=place.page)
            for field, name in _QUERYABLE.items():
                value = getattr(content, field)
                properties[name] = None if value == [] else value
    return properties


def record_of(properties: Properties) -> Record:
    return Record(
        decode_header(properties["header"]),
        properties.get("content"),
        properties.get("embedding"),
        sealed=properties["header"],
        hash=properties["hash"],
        salt=properties.get("salt"),
        erased_by=properties.get("erased_by"),
    )
