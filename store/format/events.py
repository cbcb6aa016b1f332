"""The stored format: what a ledger event says.

An event is a header, which the chain seals and which is kept for ever, and perhaps some content, which
can be forgotten. So nothing that a user wrote as prose or data may go in a header.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from ...schema.fields import Agent, Kind, Role, Withdrawal
from ..caller import Caller, CallerRole
from .passages import Place


class EventData(Struct, kw_only=True, omit_defaults=True, tag_field="type", gc=False):
    """The part of a header that depends on the event's type."""

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class MemoryStored(EventData, tag="memory.stored", kw_only=True):
    author: Agent
    kind: Kind
    valid_from: int | None = None
    valid_to: int | None = None
    undated: bool = False  # `valid_from` was inherited from a memory that stated none.
    fact: str | None = None  # A keyed digest of `fact_key`, so that it supersedes even once forgotten.
    pending: bool = False
    derived_from: tuple[str, ...] = ()
    copy_of: str | None = None
    corrects: str | None = None
    promoted_from: str | None = None
    in_place_of: str | None = None  # A promoted correction ranks as the version that it corrected.
    text_from: str | None = None  # A correction kept this memory's text, so it is forgotten with that.
    first_known_at: int | None = None  # Of a copy or a correction: when its original became known.
    generated: bool = False  # The service made it from `derived_from`, so it is forgotten with any of them.
    adopted: bool = False  # Taken over from the original system, so its node may already be in the graph.
    similar: tuple[str, ...] = ()  # The ids of its nearest neighbours when it was stored.
    document: str | None = None  # The id of the document that it is a passage of. Copies keep it.
    amends: str | None = None  # The document that its own amends.
    original: str | None = None  # The first document in that chain of amendments.

    @property
    def ranks_as(self) -> str | None:
        return self.corrects or self.in_place_of

    @property
    def parents(self) -> tuple[str, ...]:
        others = (self.copy_of, self.corrects, self.promoted_from, self.text_from)
        return tuple(dict.fromkeys((*self.derived_from, *filter(None, others))))


class StatusChange(EventData, kw_only=True):
    """Its subject is a memory; its content, if any, is a `Note`."""

    other: str | None = None  # The replacement of a corrected memory, or the cause of a cascade.


class Held(StatusChange, tag="memory.held", kw_only=True):
    cascade: bool = False  # Of a correction: its verdict will also dispute what cited the old memory.


class Verified(StatusChange, tag="memory.verified"): ...


class Disputed(StatusChange, tag="memory.disputed"): ...


class Corrected(StatusChange, tag="memory.corrected"): ...


class Retracted(StatusChange, tag="memory.retracted"): ...


class Rejected(StatusChange, tag="memory.rejected"): ...


class Expired(StatusChange, tag="memory.expired"): ...


class Shared(EventData, tag="memory.shared", kw_only=True):
    """Its subject is the original; its content, if any, is a `Note`."""

    other: str


class Linked(EventData, tag="memory.linked", kw_only=True):
    target: str
    relationship: str


class Settled(EventData, tag="memory.settled"):
    """Its subject is a decision; its content is a `Result`."""


class Mended(EventData, tag="memory.mended"):
    """A person added or removed one of a memory's instruments. Its content is a `Mend`."""


class InstrumentRecorded(EventData, tag="instrument.recorded"):
    """Its subject is an instrument; its content is a `Listing`."""


class TombstoneLeft(EventData, tag="tombstone.left", kw_only=True):
    memory_id: str
    cause: Withdrawal
    normaliser: int
    text: str  # This and the next two are keyed digests.
    fact: str | None = None
    symbols: tuple[str, ...] = ()
    this_space_only: bool = False  # Left by rejecting a pending share, so it applies to no other space.
    document: str | None = None  # A keyed digest of the document, if the whole of that was withdrawn.


class TombstoneLifted(EventData, tag="tombstone.lifted"): ...


class Forgotten(EventData, tag="content.forgotten", kw_only=True):
    erased: dict[str, list[int]]  # By ledger, the events that lose their content.
    memory_ids: tuple[str, ...] = ()
    reason: str | None = None  # In the header, so that auditors can always read it.


class EntryWritten(EventData, tag="entry.written", kw_only=True):
    kind: str
    labels: dict[str, str | int | bool] = {}


class TenantCreated(EventData, tag="tenant.created"):
    """Its content is a `Secret`: the key of the tenant's digests."""


class KeyCreated(EventData, tag="key.created", kw_only=True):
    """Its content is a `Secret`: the hash of the key."""

    holder: Agent
    role: Role
    run_id: str | None = None
    expires_at: int | None = None
    operator: bool = False  # May create tenants.


class KeyRevoked(EventData, tag="key.revoked"): ...


class GrantCreated(EventData, tag="grant.created", kw_only=True):
    pool_id: str
    reader_pool_id: str


class GrantRevoked(EventData, tag="grant.revoked"): ...


class PolicySet(EventData, tag="policy.set", kw_only=True):
    """Its subject is a space."""

    review_kinds: tuple[Kind, ...]
    protect_verified: bool


class RunCreated(EventData, tag="run.created", kw_only=True):
    name: str
    clock: int
    as_of_seq: int
    entry_seq: int
    fork_from: str | None = None
    inherits: tuple[tuple[str, int], ...] = ()  # Earlier runs, oldest first, each up to a seq.


class RunDeleted(EventData, tag="run.deleted"): ...


class RunFinished(EventData, tag="run.finished"): ...


class ClockMoved(EventData, tag="run.clock_moved", kw_only=True):
    to: int


class Actor(Struct, frozen=True, omit_defaults=True):
    pool_id: str
    agent_id: str
    role: CallerRole
    key_id: str | None = None

    @classmethod
    def of(cls, caller: Caller) -> "Actor":
        return cls(caller.pool_id, caller.agent_id, caller.role, caller.key_id)

    @property
    def agent(self) -> Agent:
        return Agent(self.pool_id, self.agent_id)


AnyEventData = (
    MemoryStored | Held | Verified | Disputed | Corrected | Retracted | Rejected | Expired | Shared
    | Linked | Settled | TombstoneLeft | TombstoneLifted | Forgotten | EntryWritten
    | Mended | InstrumentRecorded
    | TenantCreated | KeyCreated | KeyRevoked | GrantCreated | GrantRevoked | PolicySet
    | RunCreated | RunDeleted | RunFinished | ClockMoved
)  # fmt: skip


class Header(Struct, omit_defaults=True, gc=False):
    ledger: str
    seq: int
    recorded_at: int
    known_at: int
    shelf: str
    subject: str  # The id of the memory, key, run or other thing that the event is about.
    actor: Actor
    data: AnyEventData = msgspec.field(name="facts")
    digest: str | None = None


class Event(Struct, gc=False):
    header: Header
    content: str | None = None
    vector: bytes | None = None


class Record(Event, kw_only=True, gc=False):
    """An event with all that is needed to check it, copy it or restore it."""

    sealed: str  # The header as JSON, exactly as it was hashed.
    hash: str
    salt: str | None = None
    erased_by: int | None = None  # The seq of the `Forgotten` event, in the tenant's ledger.


class Content(Struct, omit_defaults=True, gc=False):
    """The content of a memory. It holds no ids and no times, so it is the same in any store.

    Each field is copied by name from `NewMemory`, and to `Memory`. A new field needs a default, so that
    stored content still decodes and keeps its fingerprint.
    """

    text: str
    summary: str | None = None
    keywords: list[str] = []
    symbols: list[str] = []
    payload: Any = None
    source: str | None = None
    confidence: float | None = None
    fact_key: str | None = None
    event_type: str | None = None
    log_level: str | None = None
    session_id: str | None = None
    correlation_id: str | None = None
    place: Place | None = None  # Only a passage has one. It is shown as `document`.

    @property
    def searchable(self) -> str:
        """What is indexed for keyword search."""
        labels = (" ".join(self.keywords), " ".join(self.symbols), self.place and self.place.searchable)
        return "\n".join(part for part in (self.text, self.summary, *labels) if part)

    @property
    def embedded(self) -> str:
        return self.place.embedded(self.text) if self.place else self.searchable


class _RawContent(Content, gc=False):
    payload: msgspec.Raw = msgspec.Raw()


class Note(Struct):
    reason: str


class Result(Struct, omit_defaults=True):
    value: float
    horizon: str | None = None
    metrics: dict[str, Any] | None = None
    lesson: str | None = None


class Mend(Struct, omit_defaults=True):
    action: Literal["add", "remove"]
    instrument_id: str
    reason: str | None = None  # A later copy inherits none, because its readers may not see the original.


class Listing(Struct, frozen=True, omit_defaults=True, gc=False):
    """One version of an instrument, as it was posted."""

    symbol: str
    names: tuple[str, ...] = ()
    valid_from: int | None = None
    valid_to: int | None = None
    cik: str | None = None  # Ten digits.
    isin: str | None = None
    figi: str | None = None
    cusip: str | None = None
    company_id: str | None = None
    sector: str | None = None
    exchange: str | None = None
    correction: bool = False


class Secret(Struct):
    secret: str


canonical_json = msgspec.json.Encoder(order="deterministic").encode  # With the keys of dicts sorted.
decode_header = msgspec.json.Decoder(Header).decode
decode_content = msgspec.json.Decoder(Content).decode
_decode_raw_content = msgspec.json.Decoder(_RawContent).decode


def skim_content(stored: str) -> Content:
    """The content with its payload left as JSON text. Decoded, a payload can take thirty times the memory."""
    content = _decode_raw_content(stored)
    fields: dict[str, Any] = msgspec.structs.asdict(content) | {"payload": content.payload or None}
    return Content(**fields)


def stored_size(content: str) -> int:
    return len(content) if content.isascii() else len(content.encode())


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
