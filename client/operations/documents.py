"""Filings, transcripts and notes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Unpack

from ...schema import documents as schema
from ...schema import limits
from ...schema.errors import InvalidInput, TooLarge
from ...schema.fields import Kind, Status, Visibility
from ...schema.memories import Memory
from ...schema.trust import Forgotten
from ..arguments import (
    AtBasis,
    Dated,
    EntryWriting,
    FilteredRead,
    Idempotent,
    Judging,
    OneOrMany,
    Paging,
    When,
)
from ..calls import Call, Pages, listing, operation, write
from ..progress import MEDIA_TYPE
from ..wire import segment

_DOCUMENTS = "/v1/documents"


class DocumentFields(EntryWriting, total=False):
    title: str | None
    format: schema.Format | None
    symbols: OneOrMany[str] | None
    keywords: OneOrMany[str] | None
    kind: Kind | None
    visibility: Visibility | None
    amends: str | None
    review: bool | None


class DocumentStoring(DocumentFields, total=False):
    known_at: When | None
    source: str | None
    file_name: str | None
    allow_scanned: bool | None
    dry_run: bool | None


class DocumentListing(FilteredRead, Paging, total=False):
    title: str | None


class DocumentReading(AtBasis, Paging, total=False):
    page: int | None
    position: int | None
    around: int | None
    status: OneOrMany[Status] | None


def _path(document_id: str, action: str = "") -> str:
    return f"{_DOCUMENTS}/{segment(document_id)}/{action}".removesuffix("/")


def _upload(file: str | os.PathLike[str] | bytes) -> tuple[bytes, str | None]:
    size = len(file) if isinstance(file, bytes) else Path(file).stat().st_size
    if size > limits.DOCUMENT_BYTES:
        raise TooLarge(f"A document may hold {limits.DOCUMENT_BYTES // 2**20} MiB. Split it into parts.")
    return (file, None) if isinstance(file, bytes) else (Path(file).read_bytes(), Path(file).name)


class DocumentOperations:
    @operation
    def store_document(
        self,
        file: str | os.PathLike[str] | bytes | None = None,
        *,
        text: str | None = None,
        on_progress: Callable[[schema.Progress], object] | None = None,
        **fields: Unpack[DocumentStoring],
    ) -> Call[schema.StoredDocument]:
        """Store a PDF, HTML, docx, Markdown or text `file`, by its path or its bytes; or else `text`."""
        if (file is None) == (text is None):
            raise InvalidInput("Give a file or a text, but not both.", field="text")
        # Progress is always asked for, because it keeps a long call from timing out.
        headers = {"Accept": f"{MEDIA_TYPE}, application/json"}
        stated: dict[str, Any] = {"text": text, **fields}
        body = None
        if file is not None:
            body, name = _upload(file)
            stated["file_name"] = fields.get("file_name") or name
            headers["Content-Type"] = "application/octet-stream"
        on_progress = on_progress or (lambda _: None)
        return Call("POST", _DOCUMENTS, schema.StoredDocument, stated, body, headers, on_progress=on_progress)

    @operation
    def keep_as_document(
        self, session_id: str, entry_id: str, **fields: Unpack[DocumentFields]
    ) -> Call[schema.StoredDocument]:
        """Keep a page that a session fetched as a document, known from now."""
        path = f"/v1/sessions/{segment(session_id)}/documents"
        return Call("POST", path, schema.StoredDocument, {"entry_id": entry_id, **fields})

    @operation
    def list_documents(self, **query: Unpack[DocumentListing]) -> Call[schema.DocumentPage]:
        """Get one page of the documents that have a matching passage, newest first."""
        return Call("GET", _DOCUMENTS, schema.DocumentPage, query)

    @listing
    def iter_documents(self, **query: Unpack[DocumentListing]) -> Pages[schema.Document]:
        """Iterate over all the documents that have a matching passage."""
        return Pages(Call("GET", _DOCUMENTS, schema.DocumentPage, query), lambda page: page.documents)

    @operation
    def get_document(self, document_id: str, **basis: Unpack[AtBasis]) -> Call[schema.DocumentAtBasis]:
        """Describe one document, whatever its status. Raises `NotFound`."""
        return Call("GET", _path(document_id), schema.DocumentAtBasis, basis)

    @operation
    def read_document(self, document_id: str, **query: Unpack[DocumentReading]) -> Call[schema.Passages]:
        """Read a `page`, the passages `around` a hit's `position`, or the first `limit` passages."""
        is_part = query.get("page") is not None or query.get("position") is not None
        joined = "passages" if is_part and query.get("limit") is None else None
        return Call("GET", _path(document_id, "passages"), schema.Passages, query, joined=joined)

    @listing
    def iter_passages(self, document_id: str, **query: Unpack[DocumentReading]) -> Pages[Memory]:
        """Iterate over a document's passages, in reading order."""
        call = Call("GET", _path(document_id, "passages"), schema.Passages, {"limit": 200, **query})
        return Pages(call, lambda page: page.passages)

    @write
    def share_document(
        self,
        document_id: str,
        visibility: Literal["pool", "tenant"] | None = None,
        *,
        reason: str | None = None,
        review: bool | None = None,
        **options: Unpack[Dated],
    ) -> Call[schema.Document]:
        """Copy all of a document into a wider space: by default, one step wider."""
        fields = {"visibility": visibility, "reason": reason, "review": review, **options}
        return Call("POST", _path(document_id, "share"), schema.Document, fields)

    @write
    def retract_document(
        self, document_id: str, reason: str, *, cascade: bool = False, **options: Unpack[Dated]
    ) -> Call[schema.Document]:
        """Stop serving all of a document, in every space."""
        fields = {"reason": reason, "cascade": cascade, **options}
        return Call("POST", _path(document_id, "retract"), schema.Document, fields)

    @operation
    def verify_document(
        self, document_id: str, reason: str | None = None, **options: Unpack[Judging]
    ) -> Call[schema.Document]:
        """Vouch for a document: for its passages that wait for review or, if none does, for all."""
        return Call("POST", _path(document_id, "verify"), schema.Document, {"reason": reason, **options})

    @operation
    def reject_document(
        self, document_id: str, reason: str, *, cascade: bool = False, **options: Unpack[Judging]
    ) -> Call[schema.Document]:
        """Reject all of a document; or, if a share of it waits for review, only that share."""
        fields = {"reason": reason, "cascade": cascade, **options}
        return Call("POST", _path(document_id, "reject"), schema.Document, fields)

    @operation
    def forget_document(
        self,
        document_id: str,
        *,
        reason: str | None = None,
        cascade: bool = False,
        dry_run: bool = False,
        preview_id: str | None = None,
        **options: Unpack[Idempotent],
    ) -> Call[Forgotten]:
        """Erase a document and every copy of it, permanently."""
        fields = {"reason": reason, "cascade": cascade, "dry_run": dry_run, "preview_id": preview_id}
        return Call("POST", _path(document_id, "forget"), Forgotten, {**fields, **options})
