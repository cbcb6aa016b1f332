"""Reading a backup or a mirror, and checking that nothing in it is missing or altered."""

import hashlib
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar, cast

import msgspec

from ...schema.graph import MIGRATIONS
from ..format import chain
from ..format.events import Forgotten, Record, RunCreated
from ..format.names import entries_ledger, run_ledger
from . import layout
from .layout import ArchiveError, ChainHead, Manifest

T = TypeVar("T")

# zipfile raises RuntimeError for a member that is encrypted, or compressed by an unknown method.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError)


class Archive:
    def __init__(self, source: Path | zipfile.ZipFile) -> None:
        self._source = source
        if not self._has(layout.MANIFEST):
            raise ArchiveError(f"It is neither a backup nor a mirror: it has no {layout.MANIFEST}.")
        with self._open(layout.MANIFEST) as file:
            self.manifest = layout.read_manifest(file.read())
        if not self.manifest.written_at:
            raise ArchiveError("This mirror has not finished its first copy.")
        if self.manifest.schema > len(MIGRATIONS):
            raise ArchiveError("A newer release of finagent-memory wrote it. Upgrade this one.")
        self.erased: dict[str, set[int]] = {}  # The seqs of the forgotten events, by ledger. Set by `check`.

    def check(self) -> None:
        """Read everything once, and raise `ArchiveError` at the first thing that is missing or altered."""
        if isinstance(self._source, zipfile.ZipFile) or self._has(layout.CHECKSUMS):
            self._check_files()
        heads = self.manifest.heads
        replayed = Manifest(format=layout.FORMAT, schema=0, model="", heads=heads)
        references: list[tuple[str, int]] = []
        for ledger in sorted(heads):  # A tenant's main ledger sorts first, and says what is forgotten.
            without_content: set[int] = set()
            for record in self.records(ledger):
                if record.content is None and record.header.digest:
                    without_content.add(record.header.seq)
                replayed.track_runs(record)
                references += self._references(record)
            if lost := without_content - self.erased.get(ledger, set()):
                raise ArchiveError(f"Event {min(lost)} of {ledger} has lost its content.")
        in_use = replayed.ledgers_in_use()
        if unused := heads.keys() - in_use:
            raise ArchiveError(f"The ledger {min(unused)} belongs to no tenant or run.")
        for ledger, seq in references:
            if ledger in in_use and self.manifest.head_of(ledger).seq < seq:
                raise ArchiveError(f"The ledger {ledger} ends before event {seq}, which another refers to.")

    def records(self, ledger: str) -> Iterator[Record]:
        head, last = ChainHead.genesis(ledger), self.manifest.heads[ledger]
        while head.seq < last.seq:
            name = layout.segment_of(ledger, head.seq + 1)
            upto = min(last.seq, head.seq + layout.SEGMENT_EVENTS)
            with self._open(name) as file:
                for line in islice(file, upto - head.seq):
                    record = layout.decode_record(line)
                    is_next = head.is_followed_by(record) and record.header.ledger == ledger
                    if not (is_next and _is_intact(record)):
                        raise ArchiveError(f"Event {head.seq + 1} of {ledger} was altered.")
                    head = ChainHead(record.header.seq, record.hash)
                    yield record
            if head.seq < upto:
                raise ArchiveError(f"{name} is cut short.")
        if head != last:
            raise ArchiveError(f"The ledger {ledger} does not end as {layout.MANIFEST} says.")

    def rows(self, name: str, row_type: type[T]) -> Iterator[T]:
        """The lines of the file of requests, receipts or lookups. A mirror has none of those files."""
        if self._has(name):
            with self._open(name) as file:
                yield from map(msgspec.json.Decoder(row_type).decode, file)

    def _references(self, record: Record) -> list[tuple[str, int]]:
        """The (ledger, seq) of other events that this one needs. Also notes what it erases."""
        tenant_id = record.header.ledger
        match data := record.header.data:
            case Forgotten():
                for ledger, seqs in data.erased.items():
                    self.erased.setdefault(ledger, set()).update(seqs)
                return [(ledger, max(seqs, default=0)) for ledger, seqs in data.erased.items()]
            case RunCreated():
                parents = [(run_ledger(tenant_id, run_id), seq) for run_id, seq in data.inherits]
                return [(entries_ledger(tenant_id), data.entry_seq), *parents]
            case _:
                return []

    def _check_files(self) -> None:
        """Check the checksums, since the hash chain does not cover vectors, receipts or the manifest."""
        with self._open(layout.CHECKSUMS) as file:
            listed = {line[66:]: line[:64] for line in file.read().decode().splitlines()}
        expected = {layout.MANIFEST, layout.REQUESTS, layout.RECEIPTS, layout.LOOKUPS}
        for ledger, head in self.manifest.heads.items():
            firsts = range(1, head.seq + 1, layout.SEGMENT_EVENTS)
            expected.update(layout.segment_of(ledger, seq) for seq in islice(firsts, len(listed) + 1))
        for name in sorted(expected):
            with self._open(name) as file:
                digest = hashlib.file_digest(cast(BufferedIOBase, file), "sha256")
            if digest.hexdigest() != listed.get(name):
                raise ArchiveError(f"{name} does not match its checksum.")

    def _has(self, name: str) -> bool:
        source = self._source
        return (source / name).is_file() if isinstance(source, Path) else name in source.NameToInfo

    @contextmanager
    def _open(self, name: str) -> Generator[IO[bytes]]:
        source = self._source
        if not self._has(name):
            raise ArchiveError(f"{name} is missing.")
        try:
            with (source / name).open("rb") if isinstance(source, Path) else source.open(name) as file:
                yield file
        except PermissionError:
            raise ArchiveError(f"This user may not read {name}.") from None
        except _UNREADABLE:
            raise ArchiveError(f"{name} is damaged.") from None


def _is_intact(record: Record) -> bool:
    return record.content is None or chain.digest(record.salt or "", record.content) == record.header.digest


@contextmanager
def open_archive(path: Path) -> Generator[Archive]:
    """Open and check a backup file, a mirror's folder, or one copy inside a mirror's folder."""
    with ExitStack() as stack:
        if path.is_dir():
            if others := sorted(path.glob(f"{layout.SET_ASIDE}*")):
                names = ", ".join(str(history) for history in (*others, path / layout.CURRENT))
                raise ArchiveError(f"This mirror holds several histories. Name one of {names}.")
            source = path / layout.CURRENT if (path / layout.CURRENT).is_dir() else path
        else:
            file = stack.enter_context(path.open("rb"))
            try:
                source = zipfile.ZipFile(file)
            except _UNREADABLE:
                raise ArchiveError("It is not a backup, or it is cut short.") from None
        archive = Archive(source)
        archive.check()
        yield archive
