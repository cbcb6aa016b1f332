"""An agent's files, one at a time. `sync` handles a whole folder."""

from collections.abc import Mapping
from typing import Any, Unpack
from urllib.parse import quote

from ...schema.entries import ForgottenEntries
from ...schema.errors import TooLarge
from ...schema.workspace import FILE_BYTES, File, FilePage, FileText, FileVersions, StoredFile, checked_path
from ..arguments import EntryForgetting, EntryReading, EntryWriting, FileListing
from ..calls import Call, Pages, listing, operation, write
from ..paged import whole
from ..wire import header_safe, to_utf8


def _path(view: str, path: str) -> str:
    # Checked here too, because an HTTP library would resolve `..` into another route.
    return f"/v1/workspace/{view}/{quote(checked_path(path))}"


def _all_versions(pages: list[FileVersions]) -> list[File]:
    return [version for page in pages for version in page.versions]


class WorkspaceOperations:
    @write
    def put_file(
        self,
        path: str,
        content: bytes | str,
        *,
        content_type: str | None = None,
        if_version: int | None = None,
        **options: Unpack[EntryWriting],
    ) -> Call[StoredFile]:
        """Store a file's next version. Raises `Conflict` unless it is at `if_version` (0: absent)."""
        body = to_utf8(content) if isinstance(content, str) else bytes(content)
        if len(body) > FILE_BYTES:
            raise TooLarge(f"A file holds at most {FILE_BYTES:,} bytes. Split or compress it.", field="body")
        usual_type = "text/plain; charset=utf-8" if isinstance(content, str) else "application/octet-stream"
        fields: Mapping[str, Any] = {"if_version": if_version, **options}
        headers = {"Content-Type": header_safe(content_type or usual_type, "content_type")}
        return Call("PUT", _path("files", path), StoredFile, fields, body, headers)

    @operation
    def get_file(
        self, path: str, *, version: int | None = None, **options: Unpack[EntryReading]
    ) -> Call[bytes]:
        """Get a file's bytes. Raises `NotFound`."""
        return Call("GET", _path("files", path), bytes, {"version": version, **options})

    @operation
    def get_file_text(
        self, path: str, *, version: int | None = None, **options: Unpack[EntryReading]
    ) -> Call[FileText]:
        """Get a UTF-8 file's `text`, with its `version`."""
        return Call("GET", _path("text", path), FileText, {"version": version, **options})

    @operation
    def list_files(self, **query: Unpack[FileListing]) -> Call[FilePage]:
        """Get one page of a workspace's files, by path."""
        return Call("GET", "/v1/workspace/files", FilePage, query)

    @listing
    def iter_files(self, **query: Unpack[FileListing]) -> Pages[File]:
        """Iterate over all of a workspace's files. `limit` is the size of a page."""
        return Pages(Call("GET", "/v1/workspace/files", FilePage, query), lambda page: page.files)

    @whole(_all_versions)
    def list_file_versions(
        self, path: str, *, cursor: str | None = None, **options: Unpack[EntryReading]
    ) -> Call[FileVersions]:
        """List every version of a file, oldest first, deletions included."""
        return Call("GET", _path("versions", path), FileVersions, {"cursor": cursor, **options})

    @write
    def delete_file(
        self, path: str, *, if_version: int | None = None, **options: Unpack[EntryWriting]
    ) -> Call[File]:
        """Delete a file. Its earlier versions stay."""
        return Call("DELETE", _path("files", path), File, {"if_version": if_version, **options})

    @operation
    def forget_file(self, path: str, **options: Unpack[EntryForgetting]) -> Call[ForgottenEntries]:
        """Erase every version of a file, and its name, permanently."""
        return Call("POST", "/v1/workspace/forget", ForgottenEntries, {"path": path, **options})
