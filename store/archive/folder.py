"""Writing an archive's files. The manifest is replaced last, so a crash leaves a consistent archive."""

import errno
import os
import shutil
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from ..format.events import Record
from ..graph.disk import has_room
from . import layout
from .layout import ArchiveError, ChainHead, Erasure, EventLine, Manifest

_TEMPORARY = ".draft"


def open_private(path: Path, *, append: bool = False) -> BinaryIO:
    return open(path, "ab" if append else "wb", opener=partial(os.open, mode=0o600))


def sync_folder(path: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path, temporary: Path) -> Generator[BinaryIO]:
    """Replace `path` atomically: write `temporary`, flush it to the disk, then rename it."""
    try:
        with open_private(temporary) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
        sync_folder(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def _decode_checked(text: bytes, seq: int, name: str) -> EventLine:
    with suppress(ValueError, msgspec.MsgspecError):
        if layout.decode_record(text).header.seq == seq:
            return layout.decode_line(text)
    raise ArchiveError(f"{name} is damaged.")


class ArchiveFolder:
    """All methods do blocking I/O, so call them in a thread."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._unsynced: set[Path] = set()

    def recover(self, blank: Manifest) -> Manifest:
        """Truncate the files to their manifest, or start with `blank`. Raises `ArchiveError` on damage."""
        for path in (self.root, self.root / layout.LEDGERS):
            path.mkdir(mode=0o700, exist_ok=True)
        if (path := self.root / layout.MANIFEST).exists():
            manifest = layout.read_manifest(path.read_bytes())
        elif any((self.root / layout.LEDGERS).iterdir()):
            raise ArchiveError(f"{layout.MANIFEST} is missing.")
        else:
            manifest = blank
        for ledger, head in manifest.heads.items():
            self._truncate(ledger, head)
        self.commit(manifest)
        return manifest

    def append(self, ledger: str, records: Sequence[Record]) -> None:
        # Neo4j may be on the same disk, and would stop if this filled it.
        if not has_room(self.root, sum(len(record.content or "") for record in records)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        folder = self.root / layout.folder_of(ledger)
        if records[0].header.seq == 1:
            folder.mkdir(mode=0o700)
            self._unsynced.add(folder.parent)
        for name, group in groupby(records, lambda record: layout.segment_of(ledger, record.header.seq)):
            lines = list(group)
            if layout.line_index(lines[0].header.seq):
                (self.root / name).stat()  # Raise if it is gone: a new file would start at the wrong seq.
            else:
                self._unsynced.add(folder)
            with open_private(self.root / name, append=True) as file:
                file.writelines(map(layout.encode_record, lines))
                file.flush()
                os.fsync(file.fileno())

    def commit(self, manifest: Manifest) -> None:
        """Write the manifest, and only then remove what the previous manifest still needed."""
        while self._unsynced:
            sync_folder(self._unsynced.pop())
        self._write_manifest(manifest)
        self._remove_unused_ledgers(manifest.heads)
        if manifest.erasing:
            for erasure in manifest.erasing:
                self._erase(erasure, manifest.head_of(erasure.ledger).seq)
            manifest.erasing = []
            self._write_manifest(manifest)

    def _write_manifest(self, manifest: Manifest) -> None:
        with replacing(self.root / layout.MANIFEST, self.root / _TEMPORARY) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def _remove_unused_ledgers(self, heads: dict[str, ChainHead]) -> None:
        kept = {self.root / layout.folder_of(ledger) for ledger in heads}
        for folder in set((self.root / layout.LEDGERS).iterdir()) - kept:
            if folder.is_dir():
                shutil.rmtree(folder)

    def _erase(self, erasure: Erasure, upto: int) -> None:
        copied = sorted(seq for seq in erasure.seqs if seq <= upto)
        for name, seqs in groupby(copied, lambda seq: layout.segment_of(erasure.ledger, seq)):
            seq_by_line = {layout.line_index(seq): seq for seq in seqs}
            path = self.root / name
            with replacing(path, self.root / _TEMPORARY) as file, path.open("rb") as old:
                for index, text in enumerate(old):
                    if index in seq_by_line:
                        line = _decode_checked(text, seq_by_line[index], name)
                        erased_by = line.erased_by or erasure.by
                        text = layout.json_line(EventLine(line.header, line.hash, erased_by=erased_by))
                    file.write(text)

    def _truncate(self, ledger: str, head: ChainHead) -> None:
        """Drop what was appended after the manifest was written, including a half-written line."""
        last = self.root / layout.segment_of(ledger, head.seq)
        first_seqs = range(1, head.seq + 1, layout.SEGMENT_EVENTS)
        needed = {self.root / layout.segment_of(ledger, seq) for seq in first_seqs}
        present = set(last.parent.glob("*.jsonl"))
        if not needed <= present:
            raise ArchiveError(f"A file of {ledger} is missing.")
        with last.open("r+b") as file:
            size, text = 0, b""
            for text in islice(file, layout.line_index(head.seq) + 1):
                size += len(text)
            if not text.endswith(b"\n") or head.hash.encode() not in text:
                raise ArchiveError(f"The last file of {ledger} is damaged.")
            file.truncate(size)
        for path in present - needed:
            path.unlink()
