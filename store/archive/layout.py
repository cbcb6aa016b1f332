"""The files of an archive. A mirror is a folder of them, and a backup is a ZIP file of them."""

from typing import Any

import msgspec
from msgspec import Struct

from ..format import chain
from ..format.events import Record, RunCreated, RunDeleted, decode_header
from ..format.names import entries_ledger, is_main_ledger, run_ledger

FORMAT = 2  # Its files are those of format 1. Its events may say what the first release would misread.
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
LEDGERS = "ledgers"
REQUESTS = "requests.jsonl"
RECEIPTS = "receipts.jsonl"
LOOKUPS = "lookups.jsonl"

# Inside a mirror's folder.
CURRENT = "current"
SET_ASIDE = "set-aside-"

# Forgetting rewrites a whole segment, so they are small.
SEGMENT_EVENTS = 1_000


class ArchiveError(Exception):
    """Why an archive cannot be made or used, in one line."""


class Tip(Struct, frozen=True):
    seq: int
    hash: str

    @classmethod
    def before(cls, ledger: str) -> "Tip":
        return cls(0, chain.genesis(ledger).hash)

    def leads_to(self, record: Record) -> bool:
        return record.header.seq == self.seq + 1 and chain.link(self.hash, record.sealed) == record.hash


class Erasure(Struct):
    ledger: str
    seqs: list[int]
    by: int


class Manifest(Struct, kw_only=True):
    """One consistent state of the store. Whatever lies beyond its heads is not part of the archive."""

    format: int
    schema: int
    model: str
    written_at: int = 0
    heads: dict[str, Tip] = {}
    runs: dict[str, list[str]] = {}  # Each live run's ledger, with those that it inherits from.
    erasing: list[Erasure] = []  # Forgotten, and perhaps still in the files.

    @property
    def tenants(self) -> list[str]:
        return [ledger for ledger in self.heads if is_main_ledger(ledger)]

    @property
    def events(self) -> int:
        return sum(tip.seq for tip in self.heads.values())

    def tip(self, ledger: str) -> Tip:
        return self.heads.get(ledger) or Tip.before(ledger)

    def note_run(self, record: Record) -> None:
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


class Line(Struct, omit_defaults=True, forbid_unknown_fields=True):
    header: str
    hash: str
    content: str | None = None
    salt: str | None = None
    vector: bytes | None = None
    erased_by: int | None = None


class KeptRequest(Struct, forbid_unknown_fields=True):
    ledger: str
    key: str
    digest: str
    seq: int
    result: str


class LookupCount(Struct, forbid_unknown_fields=True):
    ledger: str
    seq: int
    count: int


KeptReceipt = dict[str, Any]

decode_line = msgspec.json.Decoder(Line).decode


def read_manifest(text: bytes) -> Manifest:
    try:
        if (found := msgspec.json.decode(text, type=_Versioned).format) not in range(1, FORMAT + 1):
            raise ArchiveError(f"It has format {found}, and this release reads 1 to {FORMAT}. Upgrade it.")
        return msgspec.json.decode(text, type=Manifest)
    except ValueError:
        raise ArchiveError(f"{MANIFEST} is damaged.") from None


def json_line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def line_of(record: Record) -> bytes:
    return json_line(
        Line(record.sealed, record.hash, record.content, record.salt, record.vector, record.erased_by)
    )


def record_in(text: bytes) -> Record:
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
    """The file that holds an event. It is named after its first seq."""
    return f"{folder_of(ledger)}/{seq - place_in_segment(seq):012}.jsonl"


def place_in_segment(seq: int) -> int:
    return (seq - 1) % SEGMENT_EVENTS
