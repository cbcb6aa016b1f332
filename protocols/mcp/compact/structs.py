"""The requests and replies of the operations that the compact tools read through."""

from msgspec import Struct

from ....schema import fields
from ....schema.basis import Read
from ....schema.instruments import Instrument, NamedWith
from ....schema.memories import Memory
from ....schema.search import Search
from ....schema.trust import HistoryEvent


class Shown(Struct):
    """A memory that the model will be shown."""

    ref: str
    memory: Memory
    focus: float = 0.0  # Where it is closest in meaning to the query, from 0 at its start to 1 at its end.


class Section(Struct):
    heading: str
    memories: list[Shown]
    is_whole: bool = False  # Its memories are shown whole, rather than in a line each.


class Recall(Search, kw_only=True):
    query: str = ""  # Without one, the newest memories are listed.
    max_tokens: int | None = None


class Recalled(Struct):
    memories: list[Shown]
    found: int  # Including those that did not fit.


class ReadMemory(Read, kw_only=True):
    ref: str
    page: int | None = None


class Reading(Struct, kw_only=True):
    """Either one memory with what surrounds it, or the passages of a page."""

    memories: list[Shown]
    is_page: bool = False
    has_more: bool = False  # The page has more passages.
    reasons: list[HistoryEvent] = []
    sections: list[Section] = []


class Company(Struct):
    """The part of a dossier that fits in the budget."""

    instrument: Instrument
    named_with: list[NamedWith]
    sections: list[Section]


class ResolveRefs(Read, kw_only=True):
    refs: list[str]
    field: str  # The argument that they came in, for errors.


class Resolved(Struct):
    memory_ids: list[str]


class GetRefs(Read, kw_only=True):
    memory_ids: list[fields.Id]
    document_id: fields.Id | None = None  # A document goes by the ref of its first passage.


class Refs(Struct):
    by_id: dict[str, str]
