"""Typed edges between memories."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from .basis import Basis, Read
from .fields import Cursor, Id, Limit, Request, Visibility
from .memories import KnownAt, Memory, NextCursor

RelationshipType = Annotated[
    str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}(?!\n)$", description="Such as RELATED_TO or CONTRADICTS.")
]


class Link(Request, kw_only=True):
    source_memory_id: Id
    target_memory_id: Id
    relationship_type: RelationshipType = "RELATED_TO"
    visibility: Annotated[Visibility, Meta(description="Default: the narrower of the two.")] | None = None
    known_at: KnownAt | None = None


class Relationship(Struct, kw_only=True):
    source_memory_id: str
    target_memory_id: str
    relationship_type: str
    known_at: datetime
    duplicate: bool


class GetRelated(Read, kw_only=True):
    memory_id: Id
    relationship_type: list[RelationshipType] | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class RelatedMemory(Struct, kw_only=True):
    memory: Memory
    relationship_type: str
    direction: Literal["outgoing", "incoming"]
    similarity: Annotated[float | None, Meta(description="Set only for neighbours found by similarity.")]


class Related(Struct, omit_defaults=True):
    related: list[RelatedMemory]
    basis: Basis
    next_cursor: NextCursor = None
