"""An agent's files. Their bodies lie on a shelf of their own, which is never cached."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from ...schema.errors import Conflict, InvalidInput, NotFound, TooLarge
from ...schema.fields import Agent
from ...schema.workspace import (
    FILE_BYTES,
    DeleteFile,
    File,
    FileContent,
    FilePage,
    FileText,
    FileVersions,
    GetFile,
    ListFiles,
    ListVersions,
    PutFile,
    StoredFile,
    checked_path,
)
from ..access import Access
from ..basis import cursor_key, write_cursor
from ..draft import Draft
from ..events import Event, Header
from ..snapshot import ReadHandle
from ..times import NEVER, to_datetime
from ..writing import WriteHandle
from .log import (
    Entry,
    Layered,
    Log,
    contents,
    facts_of,
    in_effect,
    logs_of,
    name_digest,
    owner_named,
    shelf_of,
    write,
)

FILES, BODIES = "files", "bodies"


class Described(Struct, omit_defaults=True):
    """The content of a version. A deletion has only a path."""

    path: str
    size: int = 0
    sha256: str | None = None
    content_type: str | None = None


class Outline(Struct):
    body_seq: int | None  # In the same ledger. None for a deletion.
    file: Described | None


Version = Entry[Outline]


class FileLog(Log[Outline]):
    def __init__(self) -> None:
        super().__init__()
        self.by_file: dict[str, list[Version]] = {}

    def outline(self, header: Header, content: str | None) -> Outline:
        body_seq = facts_of(header).labels.get("body_seq")
        file = None if content is None else msgspec.json.decode(content, type=Described)
        self.grow(len(content or ""))
        return Outline(body_seq if isinstance(body_seq, int) else None, file)

    def blank(self, outline: Outline) -> Outline:
        return Outline(outline.body_seq, None)

    def apply(self, event: Event) -> None:
        super().apply(event)
        self.by_file.setdefault(event.header.subject, []).append(self.entries[-1])


def file_digest(access: Access, owner: Agent, path: str) -> str:
    return name_digest(access, "file", owner, checked_path(path))


class WorkspaceReader(ReadHandle):
    book = "entries"

    async def page(self, request: ListFiles) -> FilePage:
        logs = await self._logs(request)
        (after,) = cursor_key(request.cursor, tuple[str]) or ("",)
        latest: dict[str, tuple[Version, int]] = {}
        for version in in_effect(((each.log.entries, each.cut) for each in logs), self._snapshot.as_of):
            if file := version.outline.file:
                latest[file.path] = (version, latest[file.path][1] + 1 if file.path in latest else 1)
        paths = sorted(
            path
            for path, (version, _) in latest.items()
            if version.outline.body_seq and path > after and path.startswith(request.prefix or "")
        )
        shown = paths[: request.limit]
        cursor = write_cursor(self.basis, [shown[-1]]) if len(paths) > len(shown) else None
        return FilePage(await self._files([latest[path] for path in shown]), cursor, self.basis)

    async def versions(self, request: ListVersions) -> FileVersions:
        versions = await self._versions(request)
        if not versions:
            raise _no_such_file()
        numbered = [(version, number) for number, version in enumerate(versions, 1)]
        return FileVersions(await self._files(numbered), self.basis)

    async def content(self, request: GetFile) -> FileContent:
        file, body = await self._fetch(request)
        return FileContent(**file, body=body, basis=self.basis)

    async def text(self, request: GetFile) -> FileText:
        file, body = await self._fetch(request)
        try:
            return FileText(**file, text=body.decode(), basis=self.basis)
        except UnicodeDecodeError:
            raise InvalidInput("This file is not UTF-8 text. Use get_file.", field="path") from None

    async def _logs(self, request: ListFiles | ListVersions) -> list[Layered[FileLog]]:
        shelf = shelf_of(owner_named(self.caller, request), FILES)
        return await logs_of(self._snapshot.scope, shelf, FileLog)

    async def _versions(self, request: ListVersions) -> list[Version]:
        subject = file_digest(
            self._snapshot.scope.tenant.access, owner_named(self.caller, request), request.path
        )
        return _versions(await self._logs(request), subject, self._snapshot.as_of)

    async def _fetch(self, request: GetFile) -> tuple[dict[str, Any], bytes]:
        versions = await self._versions(request)
        number = request.version or len(versions)
        version = versions[number - 1] if 0 < number <= len(versions) else None
        if version is None or not (body_seq := version.outline.body_seq):
            raise _no_such_file()
        (file,) = await self._files([(version, number)])
        shelf = version.shelf.removesuffix(FILES) + BODIES
        stored = Entry(version.ledger, shelf, body_seq, version.known_at, version.subject, None)
        (body,) = await contents(self._snapshot, [stored], bytes)
        return msgspec.structs.asdict(file), body

    async def _files(self, numbered: Sequence[tuple[Version, int]]) -> list[File]:
        described = await contents(self._snapshot, [version for version, _ in numbered], Described)
        return [
            _file(file, number, version.known_at)
            for file, (version, number) in zip(described, numbered, strict=True)
        ]


class WorkspaceWriter(WriteHandle):
    book = "entries"

    async def put(self, request: PutFile) -> StoredFile:
        if (request.text is None) == (request.body is None):
            raise InvalidInput("Give the content once: as text, or as body.", field="body")
        body = (request.text or "").encode() if request.body is None else request.body
        if len(body) > FILE_BYTES:
            raise TooLarge(f"A file holds at most {FILE_BYTES:,} bytes. Split or compress it.", field="body")
        usual_type = "text/plain; charset=utf-8" if request.body is None else "application/octet-stream"
        file = Described(
            request.path, len(body), hashlib.sha256(body).hexdigest(), request.content_type or usual_type
        )
        number, known_at, duplicate = await self._change(request, file, body)
        return StoredFile(**msgspec.structs.asdict(_file(file, number, known_at)), duplicate=duplicate)

    async def delete(self, request: DeleteFile) -> File:
        number, known_at, _ = await self._change(request, Described(request.path), None)
        return _file(Described(request.path), number, known_at)

    async def _change(
        self, request: PutFile | DeleteFile, file: Described, body: bytes | None
    ) -> tuple[int, int, bool]:
        owner = owner_named(self.caller, request)
        shelf = shelf_of(owner, FILES)

        async def plan(draft: Draft) -> tuple[int, int, bool]:
            subject = file_digest(draft.access, owner, request.path)
            versions = await _versions_in(draft, shelf, subject)
            current = len(versions) if versions and versions[-1].outline.body_seq else 0
            if body is None and not current:
                raise _no_such_file()
            if request.if_version not in (None, current):
                raise Conflict(
                    "The file has changed since that version. Read it again, and merge.",
                    field="if_version",
                    context={"version": current},
                )
            if current and versions[-1].outline.file == file:
                return current, versions[-1].known_at, True
            if body is None:
                header = write(draft, shelf, subject, "file.deleted", file)
            else:
                stored = write(draft, shelf_of(owner, BODIES), subject, "file.body", body)
                header = write(draft, shelf, subject, "file.put", file, body_seq=stored.seq)
            return len(versions) + 1, header.known_at, False

        return (await self._commit(plan, tuple[int, int, bool]))[0]


def _versions(logs: list[Layered[FileLog]], subject: str, as_of: int) -> list[Version]:
    return in_effect(((each.log.by_file.get(subject, ()), each.cut) for each in logs), as_of)


async def _versions_in(draft: Draft, shelf: str, subject: str) -> list[Version]:
    """With those that are ahead of this request in its batch."""
    ahead = FileLog()
    for record in draft.batch.records:
        if (record.header.shelf, record.header.subject) == (shelf, subject):
            ahead.apply(record)
    logs = await logs_of(draft.scope, shelf, FileLog)
    return _versions([*logs, Layered(ahead, len(logs), NEVER)], subject, draft.now)


def _file(file: Described, number: int, known_at: int) -> File:
    return File(
        **msgspec.structs.asdict(file),
        version=number,
        deleted=file.sha256 is None,
        known_at=to_datetime(known_at),
    )


def _no_such_file() -> NotFound:
    return NotFound("No such file, or no such version of it.", field="path")
