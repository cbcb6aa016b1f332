"""Documents: filings, transcripts and notes, whose passages are memories."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from . import fields, limits
from .basis import Basis, Read
from .filters import FilteredRead
from .memories import ActingFor, KnownAt, Memory
from .trust import Cascade, ReasonToForget, SeenPreview, SeenSeq

Format = Literal["pdf", "html", "docx", "markdown", "text"]
DatedBy = Literal["caller", "edgar_header", "now"]

Title = Annotated[
    str,
    Meta(
        pattern=fields.NOT_BLANK,
        max_length=limits.LABEL_CHARS,
        description="Name the company, period and form, as in Acme 2023 10-K: search reads them.",
    ),
]
_Text = Annotated[str, Meta(max_length=limits.BODY_BYTES, description="Plain text, Markdown or HTML.")]
_Amends = Annotated[fields.Id, Meta(description="The id of a document that this one replaces.")]
_Position = Annotated[int, Meta(ge=0, le=20_000)]  # Lowering it would refuse valid calls.


class Document(Struct, kw_only=True):
    """A document as one caller sees it at one basis."""

    document_id: str
    title: str
    format: Format
    pages: int | None
    passages: int
    agent_id: str
    pool_id: str
    visibility: Annotated[fields.Visibility, Meta(description="The widest space that has all its passages.")]
    kind: fields.Kind
    symbols: list[str]
    keywords: list[str]
    source: str | None
    known_at: datetime
    status: fields.Status
    validity: fields.Validity
    amends: str | None
    amendments: Annotated[list[str], Meta(description="The documents that amend it, oldest first.")]


class DocumentAtBasis(Document, kw_only=True):
    basis: Basis


class StoredDocument(Document, kw_only=True):
    duplicate: Annotated[bool, Meta(description="True if it was already stored, and nothing was written.")]
    dated_by: Annotated[DatedBy, Meta(description="Where this request took `known_at` from.")]
    scanned_pages: Annotated[list[int], Meta(description="Pictures without text, which were left out.")]
    withheld: Annotated[list[int], Meta(description="The positions of passages that a tombstone bars.")]
    notes: Annotated[list[str], Meta(description="What a person should know of how it was stored.")]


class Progress(Struct):
    """How many of a document's passages have been embedded."""

    done: int
    total: int


class NewDocument(fields.Request, kw_only=True):
    """What may be said of a document, wherever its content comes from."""

    title: Title | None = None
    format: Annotated[Format, Meta(description="Default: from the content.")] | None = None
    symbols: Annotated[fields.Labels, Meta(description="The tickers that it is about.")] | None = None
    keywords: fields.Labels | None = None
    kind: Annotated[fields.Kind, Meta(description="Of its passages. Default: observation.")] | None = None
    visibility: fields.Visibility | None = None
    amends: _Amends | None = None
    review: bool = False
    agent_id: ActingFor | None = None
    pool_id: ActingFor | None = None


class StoreDocument(NewDocument, kw_only=True):
    text: _Text | None = None
    body: Annotated[bytes, Meta(description="Instead of text, a file in base64.")] | None = None
    content_type: fields.Label | None = None
    file_name: Annotated[fields.Label, Meta(description="The title, if it has no other.")] | None = None
    source: fields.Source | None = None
    known_at: KnownAt | None = None
    allow_scanned: Annotated[bool, Meta(description="Accept a PDF with many scanned pages.")] = False
    dry_run: Annotated[bool, Meta(description="Read and check it, but store nothing.")] = False


class KeepAsDocument(NewDocument, kw_only=True):
    session_id: fields.Label
    entry_id: Annotated[fields.Id, Meta(description="The fetched page or the message.")]


class GetDocument(Read, kw_only=True):
    document_id: fields.Id


class ListDocuments(FilteredRead, kw_only=True):
    """A document is listed if any of its passages matches the filters."""

    title: Annotated[fields.Label, Meta(description="Words that the title holds.")] | None = None
    limit: fields.Limit = 100
    cursor: fields.Cursor | None = None


class DocumentPage(Struct):
    documents: list[Document]
    total: Annotated[int, Meta(description="How many match, on all pages.")]
    next_cursor: str | None
    basis: Basis


class ReadDocument(GetDocument, kw_only=True):
    page: Annotated[int, Meta(ge=1, le=10**6, description="Read this page.")] | None = None
    position: Annotated[_Position, Meta(description="Or read around the passage here.")] | None = None
    around: Annotated[_Position, Meta(description="How many passages on each side of `position`.")] = 1
    status: (
        Annotated[list[fields.Status], Meta(description="Default: active, verified, disputed.")] | None
    ) = None
    limit: fields.Limit = 20
    cursor: fields.Cursor | None = None


class Passages(Struct):
    document: Document
    passages: Annotated[list[Memory], Meta(description="In reading order.")]
    next_cursor: str | None
    basis: Basis


class DocumentChange(fields.Request, kw_only=True):
    document_id: fields.Id
    reason: fields.Reason | None = None
    known_at: KnownAt | None = None


class ShareDocument(DocumentChange, kw_only=True):
    visibility: Annotated[Literal["pool", "tenant"], Meta(description="Default: one step wider.")] | None = (
        None
    )
    review: bool = False


class VerifyDocument(DocumentChange, kw_only=True):
    seen_seq: SeenSeq | None = None


class RetractDocument(fields.Request, kw_only=True):
    document_id: fields.Id
    reason: fields.Reason
    known_at: KnownAt | None = None
    cascade: Cascade = False


class RejectDocument(RetractDocument, kw_only=True):
    seen_seq: SeenSeq | None = None


class ForgetDocument(fields.Request, kw_only=True):
    document_id: fields.Id
    reason: ReasonToForget | None = None
    cascade: Annotated[bool, Meta(description="Also erase the memories derived from it.")] = False
    dry_run: bool = False
    preview_id: SeenPreview | None = None
