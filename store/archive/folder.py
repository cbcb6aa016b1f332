"""Writing an archive's files. The manifest is replaced last, so a crash at any point leaves a whole one."""

import errno
import os
import shutil
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from ..format.events import Record
from ..graph.disk import has_room
from . import layout
from .layout import ArchiveError, Erasure, Line, Manifest, Tip

_DRAFT = ".draft"


def open_private(path: Path, *, append: bool = False) -> BinaryIO:
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600)

    return open(path, "ab" if append else "wb", opener=opener)


def sync_folder(path: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path, draft: Path) -> Generator[BinaryIO]:
    """Write `draft`, and put it in the place of `path` once it is whole and on the disk."""
    try:
        with open_private(draft) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _line_of_event(text: bytes, seq: int, name: str) -> Line:
    with suppress(ValueError, msgspec.MsgspecError):
        if layout.record_in(text).header.seq == seq:
            return layout.decode_line(text)
    raise ArchiveError(f"{name} is damaged.")


class Folder:
    """Every method blocks."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._unsynced: set[Path] = set()

    def recover(self, blank: Manifest) -> Manifest:
        """Cut the files back to their manifest, or begin with `blank`. Raises `ArchiveError` if damaged."""
        for path in (self.root, self.root / layout.LEDGERS):
            path.mkdir(mode=0o700, exist_ok=True)
        if (path := self.root / layout.MANIFEST).exists():
            manifest = layout.read_manifest(path.read_bytes())
        elif any((self.root / layout.LEDGERS).iterdir()):
            raise ArchiveError(f"{layout.MANIFEST} is missing.")
        else:
            manifest = blank
        for ledger, tip in manifest.heads.items():
            self._cut(ledger, tip)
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
            # Were the file gone, what follows would stand on the wrong lines.
            lines = list(group)
            if layout.place_in_segment(lines[0].header.seq):
                (self.root / name).stat()
            else:
                self._unsynced.add(folder)
            with open_private(self.root / name, append=True) as file:
                file.writelines(map(layout.line_of, lines))
                file.flush()
                os.fsync(file.fileno())

    def commit(self, manifest: Manifest) -> None:
        """Make this the archive's state, and only then remove what the state before it needed."""
        while self._unsynced:
            sync_folder(self._unsynced.pop())
        self._write(manifest)
        self._keep_only(manifest.heads)
        if manifest.erasing:
            for erasure in manifest.erasing:
                self._erase(erasure, manifest.tip(erasure.ledger).seq)
            manifest.erasing = []
            self._write(manifest)

    def _write(self, manifest: Manifest) -> None:
        with replacing(self.root / layout.MANIFEST, self.root / _DRAFT) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def _keep_only(self, heads: dict[str, Tip]) -> None:
        kept = {self.root / layout.folder_of(ledger) for ledger in heads}
        for folder in set((self.root / layout.LEDGERS).iterdir()) - kept:
            if folder.is_dir():
                shutil.rmtree(folder)

    def _erase(self, erasure: Erasure, upto: int) -> None:
        held = sorted(seq for seq in erasure.seqs if seq <= upto)
        for name, seqs in groupby(held, lambda seq: layout.segment_of(erasure.ledger, seq)):
            places = {layout.place_in_segment(seq): seq for seq in seqs}
            path = self.root / name
            with replacing(path, self.root / _DRAFT) as file, path.open("rb") as old:
                for place, text in enumerate(old):
                    if place in places:
                        line = _line_of_event(text, places[place], name)
                        erased_by = line.erased_by or erasure.by
                        text = layout.json_line(Line(line.header, line.hash, erased_by=erased_by))
                    file.write(text)

    def _cut(self, ledger: str, tip: Tip) -> None:
        """Drop what was appended after the manifest was written, a torn line included."""
        last = self.root / layout.segment_of(ledger, tip.seq)
        firsts = range(1, tip.seq + 1, layout.SEGMENT_EVENTS)
        needed = {self.root / layout.segment_of(ledger, seq) for seq in firsts}
        present = set(last.parent.glob("*.jsonl"))
        if not needed <= present:
            raise ArchiveError(f"A file of {ledger} is missing.")
        with last.open("r+b") as file:
            size, text = 0, b""
            for text in islice(file, layout.place_in_segment(tip.seq) + 1):
                size += len(text)
            if not text.endswith(b"\n") or tip.hash.encode() not in text:
                raise ArchiveError(f"The last file of {ledger} is damaged.")
            file.truncate(size)
        for path in present - needed:
            path.unlink()
