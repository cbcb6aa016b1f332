"""An agent's files."""

import re
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from .basis import Basis
from .entries import EntryRead, EntryWrite, ForgetEntries
from .errors import InvalidInput
from .fields import Cursor, Label, Limit, Seq

FILE_BYTES = 16 * 1024 * 1024
PATH_BYTES = 512
VERSIONS_PER_PAGE = 10_000
_NAME_BYTES = 255
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]|^[A-Za-z]:")

FilePath = Annotated[str, Meta(description="Relative, with forward slashes, such as plans/today.md.")]
IfVersion = Annotated[Seq, Meta(description="Refuse unless the file is at this version; 0 for absent.")]


def checked_path(path: str) -> str:
    """Return the path, or raise `InvalidInput` if it is too long or could escape its folder."""
    names = path.split("/")
    if _UNSAFE.search(path) or any(name in ("", ".", "..") for name in names):
        raise InvalidInput(
            "path must be relative, like plans/today.md: without . or .. or an empty part, a drive, a"
            " backslash or a control character.",
            field="path",
        )
    if len(path.encode()) > PATH_BYTES or any(len(name.encode()) > _NAME_BYTES for name in names):
        raise InvalidInput(
            f"path must have at most {PATH_BYTES} bytes, and {_NAME_BYTES} in each part.", field="path"
        )
    return path


class PutFile(EntryWrite, kw_only=True):
    path: FilePath
    text: Annotated[str, Meta(description="The content, if it is text.")] | None = None
    body: Annotated[bytes, Meta(description="Otherwise the content, in base64.")] | None = None
    content_type: Label | None = None
    if_version: IfVersion | None = None


class DeleteFile(EntryWrite, kw_only=True):
    path: FilePath
    if_version: IfVersion | None = None


class ForgetFile(ForgetEntries, kw_only=True):
    path: FilePath


class NamedFile(EntryRead, kw_only=True):
    path: FilePath


class ListVersions(NamedFile, kw_only=True):
    cursor: Cursor | None = None


class GetFile(NamedFile, kw_only=True):
    version: Annotated[int, Meta(ge=1, description="Default: the latest.")] | None = None


class ListFiles(EntryRead, kw_only=True):
    prefix: Annotated[str, Meta(max_length=PATH_BYTES)] | None = None
    limit: Limit = 1_000
    cursor: Cursor | None = None


class File(Struct, kw_only=True):
    """One version of a file. A deletion is a version too."""

    path: str
    version: int
    size: int
    sha256: str | None
    content_type: str | None
    deleted: bool
    known_at: datetime


class StoredFile(File, kw_only=True):
    duplicate: Annotated[bool, Meta(description="True if the file already held this, and is unchanged.")]


class FileContent(File, kw_only=True):
    body: bytes
    basis: Basis


class FileText(File, kw_only=True):
    text: str
    basis: Basis


class FilePage(Struct):
    files: list[File]
    next_cursor: str | None
    basis: Basis


class FileVersions(Struct):
    versions: Annotated[list[File], Meta(description="Oldest first.")]
    basis: Basis
    next_cursor: str | None = None
