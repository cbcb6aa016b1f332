"""Filings, transcripts and notes. Their passages are memories, so every search finds them."""

from ...schema import documents
from ...schema.trust import Forgotten
from ...store.caller import Permission
from ...store.documents.reader import DocumentReader
from ...store.documents.writer import DocumentForgetWriter, DocumentWriter
from ...store.entries.sessions.documents import SessionDocumentWriter
from ..operation import operation

_DOCUMENT = "/v1/documents/{document_id}"


@operation(post="/v1/documents", needs=Permission.WRITE, toolset="core", creates=True, uploads=True)
async def store_document(
    request: documents.StoreDocument, writer: DocumentWriter
) -> documents.StoredDocument:
    """Store a filing, transcript or long note. Searches then find its passages, with title and page."""
    return await writer.store(request)


@operation(get="/v1/documents", needs=Permission.READ, toolset="research")
async def list_documents(request: documents.ListDocuments, reader: DocumentReader) -> documents.DocumentPage:
    """List documents, newest first."""
    return await reader.documents(request)


@operation(get=_DOCUMENT, needs=Permission.READ, for_agents=True)
async def get_document(request: documents.GetDocument, reader: DocumentReader) -> documents.DocumentAtBasis:
    """Describe one document, whatever its status, with its amendments."""
    return await reader.one(request.document_id)


@operation(get=f"{_DOCUMENT}/passages", needs=Permission.READ, toolset="research", raw_json=True)
async def read_document(request: documents.ReadDocument, reader: DocumentReader) -> documents.Passages:
    """Read one page of a document, the passages around a hit's position, or from its start."""
    return await reader.passages(request)


@operation(post=f"{_DOCUMENT}/share", needs=Permission.WRITE, for_agents=True)
async def share_document(request: documents.ShareDocument, writer: DocumentWriter) -> documents.Document:
    """Copy all of a document of yours into your pool's space, or the tenant's."""
    return await writer.share(request)


@operation(post=f"{_DOCUMENT}/retract", needs=Permission.AMEND, for_agents=True)
async def retract_document(request: documents.RetractDocument, writer: DocumentWriter) -> documents.Document:
    """Stop serving all of a document that is wrong, in every space. It cannot be stored again."""
    return await writer.retract(request)


@operation(post=f"{_DOCUMENT}/verify", needs=Permission.JUDGE)
async def verify_document(request: documents.VerifyDocument, writer: DocumentWriter) -> documents.Document:
    """Vouch for a document: for its passages that wait for review or, if none does, for all."""
    return await writer.verify(request)


@operation(post=f"{_DOCUMENT}/reject", needs=Permission.JUDGE)
async def reject_document(request: documents.RejectDocument, writer: DocumentWriter) -> documents.Document:
    """Reject all of a document; or, if a share of it waits for review, only that share."""
    return await writer.reject(request)


@operation(post=f"{_DOCUMENT}/forget", needs=Permission.ADMINISTER)
async def forget_document(request: documents.ForgetDocument, writer: DocumentForgetWriter) -> Forgotten:
    """Erase a document and every copy of it, at all times and for good. Try `dry_run` first."""
    return await writer.forget_document(request)


@operation(
    post="/v1/sessions/{session_id}/documents", needs=Permission.WRITE, toolset="sessions", creates=True
)
async def keep_as_document(
    request: documents.KeepAsDocument, writer: SessionDocumentWriter
) -> documents.StoredDocument:
    """Keep a page that a session fetched as a document, known from now. It outlasts the session."""
    return await writer.keep(request)
