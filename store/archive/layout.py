"""The file format of an archive. A mirror is a folder of these files, and a backup is a ZIP of them."""

from typing import Any

import msgspec
from msgspec import Struct

from ..format import chain
from ..format.events import Record, RunCreated, RunDeleted, decode_header
from ..format.names import entries_ledger, is_main_ledger, run_ledger

FORMAT = 2  # The same files as format 1, but with events that the first release would misread.
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
LEDGERS = "ledgers"
REQUESTS = "requests.jsonl"
RECEIPTS = "receipts.jsonl"
LOOKUPS = "lookups.jsonl"

# A mirror's subfolders: the copy being written, and the prefix of copies that no longer match the database.
CURRENT = "current"
SET_ASIDE = "set-aside-"

# A segment is one file of a ledger's events. Forgetting rewrites whole segments, so keep them small.
SEGMENT_EVENTS = 1_000


class ArchiveError(Exception):
    """Why an archive cannot be made or used, in one line."""


class ChainHead(Struct, frozen=True):
    """The last event of a ledger that the archive holds."""

    seq: int
    hash: str

    @classmethod
    def genesis(cls, ledger: str) -> "ChainHead":
        return cls(0, chain.genesis(ledger).hash)

    def is_followed_by(self, record: Record) -> bool:
        return record.header.seq == self.seq + 1 and chain.link(self.hash, record.sealed) == record.hash


class Erasure(Struct):
    ledger: str
    seqs: list[int]
    by: int  # The seq of the `Forgotten` event.


class Manifest(Struct, kw_only=True):
    """One consistent state of the store. Events beyond `heads` are not part of the archive."""

    format: int
    schema: int
    model: str
    written_at: int = 0
    heads: dict[str, ChainHead] = {}
    runs: dict[str, list[str]] = {}  # From each live run's ledger to the ledgers that it inherits from.
    erasing: list[Erasure] = []  # Forgotten content that may not have been removed from the files yet.

    @property
    def tenants(self) -> list[str]:
        return [ledger for ledger in self.heads if is_main_ledger(ledger)]

    @property
    def events(self) -> int:
        return sum(head.seq for head in self.heads.values())

    def head_of(self, ledger: str) -> ChainHead:
        return self.heads.get(ledger) or ChainHead.genesis(ledger)

    def track_runs(self, record: Record) -> None:
        header = record.header
        if isinstance(data := header.data, RunCreated):
            parents = [run_ledger(header.ledger, run_id) for run_id, _ in data.inherits]
            self.runs[run_ledger(header.ledger, header.subject)] = parents
        elif isinstance(data, RunDeleted):
            self.runs.pop(run_ledger(header.ledger, header.subject), None)

    def ledgers_in_use(self) -> set[str]:
        inherited = (parent for parents in self.runs.values() for parent in parents)
        return {*self.tenants, *map(entries_ledger, self.tenants), *self.runs, *inherited}


class _Versioned(Struct):
    format: int


class EventLine(Struct, omit_defaults=True, forbid_unknown_fields=True):
    header: str
    hash: str
    content: str | None = None
    salt: str | None = None
    vector: bytes | None = None
    erased_by: int | None = None


class RequestLine(Struct, forbid_unknown_fields=True):
    ledger: str
    key: str
    digest: str
    seq: int
    result: str


class LookupLine(Struct, forbid_unknown_fields=True):
    ledger: str
    seq: int
    count: int


ReceiptLine = dict[str, Any]

decode_line = msgspec.json.Decoder(EventLine).decode


def read_manifest(text: bytes) -> Manifest:
    try:
        if (found := msgspec.json.decode(text, type=_Versioned).format) not in range(1, FORMAT + 1):
            raise ArchiveError(
                f"It has format {found}, and this release reads 1 to {FORMAT}. Upgrade finagent-memory."
            )
        return msgspec.json.decode(text, type=Manifest)
    except ValueError:
        raise ArchiveError(f"{MANIFEST} is damaged.") from None


def json_line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def encode_record(record: Record) -> bytes:
    return json_line(
        EventLine(record.sealed, record.hash, record.content, record.salt, record.vector, record.erased_by)
    )


def decode_record(text: bytes) -> Record:
    line = decode_line(text)
    return Record(
        decode_header(line.header),
        line.content,
        line.vector,
        sealed=line.header,
        hash=line.hash,
        salt=line.salt,
        erased_by=line.erased_by,
    )


def folder_of(ledger: str) -> str:
    # The digest keeps tenants that differ only in case apart, on file systems that ignore case.
    return f"{LEDGERS}/{ledger.replace('/', '+')}.{chain.sha256(ledger)[:8]}"


def segment_of(ledger: str, seq: int) -> str:
    """The file that holds an event. Each file is named after its first seq."""
    return f"{folder_of(ledger)}/{seq - line_index(seq):012}.jsonl"


def line_index(seq: int) -> int:
    return (seq - 1) % SEGMENT_EVENTS
