"""An agent's files. Their metadata is cached; their bodies are on a separate shelf, which is not."""

import hashlib
import heapq
from bisect import bisect_left, insort
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from ...schema import workspace
from ...schema.errors import Conflict, InvalidInput, NotFound, TooLarge
from ...schema.fields import Agent
from ...schema.workspace import FILE_BYTES, VERSIONS_PER_PAGE, File, GetFile, NamedFile, checked_path
from ..engine.cursors import bad_cursor, cursor_key, write_cursor
from ..engine.draft import Draft
from ..format.events import Event, Header
from ..format.names import space_of_shelf
from ..handles import ReadHandle, WriteHandle
from ..ledger.access import Access
from ..pacing import HASHED_PER_CHARACTER, off_loop, paced
from ..times import NEVER, to_datetime
from . import log
from .log import Entry, LayerLog, Log, logs_of, requested_owner, shelf_of

FILES, BODIES = "files", "bodies"
_METADATA_BYTES = 400  # About what a version's metadata takes in memory, beyond its strings.


class FileMetadata(Struct, omit_defaults=True):
    """What a version's entry stores. A deletion has only a path."""

    path: str
    size: int = 0
    sha256: str | None = None
    content_type: str | None = None


class VersionInfo(Struct):
    body_seq: int | None  # The entry with the body, in the same ledger. None for a deletion.
    file: FileMetadata | None  # None once forgotten.


Version = Entry[VersionInfo]


class FileLog(Log[VersionInfo]):
    def __init__(self) -> None:
        super().__init__()
        self.by_file: dict[str, list[Version]] = {}  # By subject, without forgotten versions.
        self.paths: list[tuple[str, str]] = []  # The path and subject of each of those files, sorted.

    def parse_info(self, header: Header, content: str | None) -> VersionInfo:
        body_seq = log.labels_of(header).get("body_seq")
        file = None if content is None else msgspec.json.decode(content, type=FileMetadata)
        self.grow(_METADATA_BYTES + len(content or ""))
        return VersionInfo(body_seq if isinstance(body_seq, int) else None, file)

    def erase_info(self, info: VersionInfo) -> VersionInfo:
        return VersionInfo(info.body_seq, None)

    def apply(self, event: Event) -> None:
        super().apply(event)
        version = self.entries[-1]
        if file := version.info.file:
            if version.subject not in self.by_file:
                insort(self.paths, (file.path, version.subject))
            self.by_file.setdefault(version.subject, []).append(version)

    def erase(self, seq: int) -> None:
        if (version := self.find(seq)) and (file := version.info.file):
            versions = self.by_file[version.subject]
            del versions[bisect_left(versions, seq, key=attrgetter("seq"))]
            if not versions:
                del self.by_file[version.subject]
                del self.paths[bisect_left(self.paths, (file.path, version.subject))]
        super().erase(seq)


class FileHistory:
    """One file's versions at a basis. Finding the latest costs the same however many there are."""

    def __init__(self, logs: Sequence[LayerLog[FileLog]], subject: str, as_of: int) -> None:
        per_layer = ((each.log.by_file.get(subject, []), each.cut) for each in logs)
        self._layers = [(versions, log.count_visible(versions, cut, as_of)) for versions, cut in per_layer]
        self.count = sum(count for _, count in self._layers)
        newest = (versions[count - 1] for versions, count in reversed(self._layers) if count)
        self.latest = max(newest, key=attrgetter("known_at"), default=None)

    def oldest_first(self) -> list[Version]:
        found = (version for versions, count in self._layers for version in versions[:count])
        return sorted(found, key=attrgetter("known_at"))

    def numbered(self, number: int) -> Version | None:
        if number == self.count:
            return self.latest
        return self.oldest_first()[number - 1] if number < self.count else None


def file_digest(access: Access, owner: Agent, path: str) -> str:
    return log.name_digest(access, "file", owner, checked_path(path))


class WorkspaceReader(ReadHandle):
    _ledger_kind = "entries"

    async def page(self, request: workspace.ListFiles) -> workspace.FilePage:
        logs = await self._logs(request)
        (after,) = cursor_key(request.cursor, tuple[str]) or ("",)
        prefix = request.prefix or ""
        tails = (each.log.paths[bisect_left(each.log.paths, (max(after, prefix), "")) :] for each in logs)
        found: list[tuple[str, Version, int]] = []
        async for (path, subject), _ in paced(groupby(heapq.merge(*tails))):
            if len(found) > request.limit or not path.startswith(prefix):
                break
            history = FileHistory(logs, subject, self._snapshot.as_of)
            if path > after and history.latest and history.latest.info.body_seq:
                found.append((path, history.latest, history.count))
        shown = found[: request.limit]
        cursor = write_cursor(self.basis, [shown[-1][0]]) if len(found) > len(shown) else None
        files = await self._files([(version, number) for _, version, number in shown])
        return workspace.FilePage(files, cursor, self.basis)

    async def versions(self, request: workspace.ListVersions) -> workspace.FileVersions:
        history = await self._history(request)
        if not history.count:
            raise _no_such_file()
        (start,) = cursor_key(request.cursor, tuple[int]) or (0,)
        if start < 0:
            raise bad_cursor()
        stop = start + VERSIONS_PER_PAGE
        shown = enumerate(history.oldest_first()[start:stop], start + 1)
        cursor = write_cursor(self.basis, [stop]) if stop < history.count else None
        files = await self._files([(each, number) for number, each in shown])
        return workspace.FileVersions(files, self.basis, cursor)

    async def content(self, request: GetFile) -> workspace.FileContent:
        file, body = await self._fetch(request)
        return workspace.FileContent(**file, body=body, basis=self.basis)

    async def text(self, request: GetFile) -> workspace.FileText:
        file, body = await self._fetch(request)
        try:
            return workspace.FileText(**file, text=body.decode(), basis=self.basis)
        except UnicodeDecodeError:
            raise InvalidInput("This file is not UTF-8 text. Use get_file.", field="path") from None

    async def _logs(self, request: workspace.ListFiles | NamedFile) -> list[LayerLog[FileLog]]:
        shelf = shelf_of(requested_owner(self.caller, request), FILES)
        return await logs_of(self._snapshot.scope, shelf, FileLog)

    async def _history(self, request: NamedFile) -> FileHistory:
        owner = requested_owner(self.caller, request)
        subject = file_digest(self._snapshot.scope.tenant.access, owner, request.path)
        return FileHistory(await self._logs(request), subject, self._snapshot.as_of)

    async def _fetch(self, request: GetFile) -> tuple[dict[str, Any], bytes]:
        history = await self._history(request)
        number = request.version or history.count
        version = history.numbered(number)
        if version is None or not (body_seq := version.info.body_seq):
            raise _no_such_file()
        (file,) = await self._files([(version, number)])
        shelf = version.shelf.removesuffix(FILES) + BODIES
        stored = Entry(version.ledger, shelf, body_seq, version.known_at, version.subject, None)
        (body,) = await log.contents(self._snapshot, [stored], bytes)
        return msgspec.structs.asdict(file), body

    async def _files(self, numbered: Sequence[tuple[Version, int]]) -> list[File]:
        metadata = await log.contents(self._snapshot, [version for version, _ in numbered], FileMetadata)
        return [
            _file(file, number, version.known_at)
            async for file, (version, number) in paced(zip(metadata, numbered, strict=True))
        ]


class WorkspaceWriter(WriteHandle):
    _ledger_kind = "entries"

    async def put(self, request: workspace.PutFile) -> workspace.StoredFile:
        if (request.text is None) == (request.body is None):
            raise InvalidInput("Give the content once: as text, or as body.", field="body")
        body = (request.text or "").encode() if request.body is None else request.body
        if len(body) > FILE_BYTES:
            raise TooLarge(f"A file holds at most {FILE_BYTES:,} bytes. Split or compress it.", field="body")
        default_type = "text/plain; charset=utf-8" if request.body is None else "application/octet-stream"
        digest = await off_loop(hashlib.sha256, body, characters=len(body) // HASHED_PER_CHARACTER)
        file = FileMetadata(request.path, len(body), digest.hexdigest(), request.content_type or default_type)
        number, known_at, duplicate = await self._change(request, file, body)
        fields = msgspec.structs.asdict(_file(file, number, known_at))
        return workspace.StoredFile(**fields, duplicate=duplicate)

    async def delete(self, request: workspace.DeleteFile) -> File:
        number, known_at, _ = await self._change(request, FileMetadata(request.path), None)
        return _file(FileMetadata(request.path), number, known_at)

    async def _change(
        self, request: workspace.PutFile | workspace.DeleteFile, file: FileMetadata, body: bytes | None
    ) -> tuple[int, int, bool]:
        """Write a version, or a deletion. Returns its number and time, and whether it existed already."""
        owner = requested_owner(self.caller, request)
        shelf = shelf_of(owner, FILES)

        async def plan(draft: Draft) -> tuple[int, int, bool]:
            layers = (layer for layer in draft.scope.layers if layer.covers(space_of_shelf(shelf)))
            if not all(layer.ledger.loaded(shelf) for layer in layers):
                draft.load_outside_committer(shelf, partial(logs_of, draft.scope, shelf, FileLog))
            subject = file_digest(draft.access, owner, request.path)
            history = await _history_in(draft, shelf, subject)
            latest = history.latest
            current = history.count if latest and latest.info.body_seq else 0
            if body is None and not current:
                raise _no_such_file()
            if request.if_version not in (None, current):
                raise Conflict(
                    "The file has changed since that version. Read it again, and merge.",
                    field="if_version",
                    context={"version": current},
                )
            if current and latest and latest.info.file == file:
                return current, latest.known_at, True
            if body is None:
                header = log.write(draft, shelf, subject, "file.deleted", file)
            else:
                stored = log.write(draft, shelf_of(owner, BODIES), subject, "file.body", body)
                header = log.write(draft, shelf, subject, "file.put", file, body_seq=stored.seq)
            return history.count + 1, header.known_at, False

        return (await self._commit(plan, tuple[int, int, bool]))[0]


async def _history_in(draft: Draft, shelf: str, subject: str) -> FileHistory:
    """A file's history, including versions written by earlier requests of the same commit."""
    queued = FileLog()
    for record in draft.batch.records:
        if (record.header.shelf, record.header.subject) == (shelf, subject):
            queued.apply(record)
    logs = await logs_of(draft.scope, shelf, FileLog)
    return FileHistory([*logs, LayerLog(queued, len(logs), NEVER)], subject, draft.now)


def _file(file: FileMetadata, number: int, known_at: int) -> File:
    return File(
        **msgspec.structs.asdict(file),
        version=number,
        deleted=file.sha256 is None,
        known_at=to_datetime(known_at),
    )


def _no_such_file() -> NotFound:
    return NotFound("No such file, or no such version of it.", field="path")
