"""Every write of a whole document."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from msgspec import structs

from ...schema import documents as api
from ...schema.errors import Conflict, InvalidInput
from ...schema.trust import Forget, Forgotten
from ..caller import Caller
from ..engine.draft import Draft
from ..engine.snapshot import Snapshot
from ..forgetting.survey import Choice
from ..forgetting.writer import ForgetWriter, forgotten_of
from ..format.events import Content
from ..handles import Plan, WriteHandle
from ..pacing import HASHED_PER_CHARACTER, off_loop, paced
from ..projection.view import View
from . import changes
from .copies import VisibleDocument
from .parsing.parsed import Parsed
from .parsing.parser import parse
from .replies import describe
from .storing import DocumentPlan, Stored

D = TypeVar("D", bound=api.Document)

_EMBEDDED_AT_ONCE = 32  # Progress is reported after each group.
_PAGES_NAMED = 20


class DocumentWriter(WriteHandle):
    async def store(self, request: api.StoreDocument) -> api.StoredDocument:
        if (request.text is None) == (request.body is None):
            raise InvalidInput("Give the document as text or as a file, but not both.", field="text")
        if request.body is not None:  # A retry is then recognised without encoding the whole file again.
            hashed = await off_loop(
                hashlib.sha256, request.body, characters=len(request.body) // HASHED_PER_CHARACTER
            )
            self._call = replace(self._call, request=structs.replace(request, body=hashed.digest()))
        plan = self._plan(request)
        return await (self._try(plan) if request.dry_run else self._store_by(plan))

    async def retract(self, request: api.RetractDocument) -> api.Document:
        return await self._change(partial(changes.retract, request=request), request.document_id)

    async def verify(self, request: api.VerifyDocument) -> api.Document:
        return await self._change(partial(changes.verify, request=request), request.document_id)

    async def reject(self, request: api.RejectDocument) -> api.Document:
        return await self._change(partial(changes.reject, request=request), request.document_id)

    async def share(self, request: api.ShareDocument) -> api.Document:
        return await self._change(partial(changes.share, request=request), request.document_id)

    def _plan(self, request: api.StoreDocument, made_from: str | None = None) -> DocumentPlan:
        return DocumentPlan(request, partial(_parse, request, self.caller), self._embed, made_from)

    async def _store_by(self, plan: Plan[Stored]) -> api.StoredDocument:
        stored, commit = await self._commit(plan, Stored)
        return await self._answer(commit, partial(_stored_reply, stored=stored))

    async def _try(self, plan: DocumentPlan) -> api.StoredDocument:
        """Plan the commit, describe the document from the draft, and take its events back."""

        async def dry_run(draft: Draft) -> api.StoredDocument:
            start = len(draft.batch.records)
            stored = await plan(draft)
            snapshot = await draft.snapshot()
            reply = await _describe_written(
                snapshot, draft.at(draft.now), stored.document_id, api.StoredDocument, **_extras(stored)
            )
            draft.batch.keep(start)
            return reply

        return (await self._commit(dry_run, api.StoredDocument, repeatable=True))[0]

    async def _change(self, plan: Plan[Any], document_id: str) -> api.Document:
        _, commit = await self._commit(plan, object)

        async def reply(snapshot: Snapshot) -> api.Document:
            return await _describe_written(snapshot, await snapshot.load(), document_id, api.Document)

        return await self._answer(commit, reply)

    async def _embed(self, contents: Sequence[Content]) -> list[bytes]:
        vectors: list[bytes] = []
        for start in range(0, len(contents), _EMBEDDED_AT_ONCE):
            self._report(start, len(contents))
            texts = [content.embedded for content in contents[start : start + _EMBEDDED_AT_ONCE]]
            vectors += await self._resources.embedder.embed_documents(texts)
        self._report(len(contents), len(contents))
        return vectors

    def _report(self, done: int, total: int) -> None:
        if self._call.on_progress:
            self._call.on_progress(api.Progress(done, total))


class DocumentForgetWriter(ForgetWriter):
    async def forget_document(self, request: api.ForgetDocument) -> Forgotten:
        async def choose(draft: Draft, everything: View) -> Choice:
            document = VisibleDocument.of(everything, request.document_id)
            return Choice([row.memory_id async for row in paced(document.rows(document.sample.present))])

        options = structs.asdict(request)
        return forgotten_of(
            await self._forget(choose, Forget(memory_id=options.pop("document_id"), **options))
        )


async def _parse(request: api.StoreDocument, sender: Caller) -> Parsed:
    return await parse(
        request.text if request.text is not None else request.body or b"",
        format=request.format,
        file_name=request.file_name,
        content_type=request.content_type,
        allow_scanned=request.allow_scanned,
        sender=sender,
    )


async def _stored_reply(snapshot: Snapshot, stored: Stored) -> api.StoredDocument:
    view = await snapshot.load()
    return await _describe_written(snapshot, view, stored.document_id, api.StoredDocument, **_extras(stored))


async def _describe_written(
    snapshot: Snapshot, view: View, document_id: str, shape: type[D], **more: Any
) -> D:
    """A document that the caller has just written, even if it becomes known only later."""
    if (document := VisibleDocument.find(view, document_id)) is None:
        if (later := VisibleDocument.find(view.ever, document_id)) is None:
            raise Conflict("This request was carried out, and what it stored has since been forgotten.")
        # Only this document is looked at ahead of time, so that a run learns nothing else of its future.
        document = VisibleDocument.of(view.at(later.first.known_at), document_id)
    return (await describe(snapshot, view, [document], shape, **more))[0]


def _extras(stored: Stored) -> dict[str, Any]:
    notes: list[str] = []
    if stored.header_unused:
        notes.append("Its EDGAR header was not used for known_at, because this key may not backdate it.")
    if pages := stored.scanned_pages:
        named = ", ".join(map(str, pages[:_PAGES_NAMED])) + (", ..." if len(pages) > _PAGES_NAMED else "")
        notes.append(f"Scanned without text, and left out: {'page' if len(pages) == 1 else 'pages'} {named}.")
    if stored.withheld:
        notes.append(f"Passages that repeat a withdrawn text, and are not served: {len(stored.withheld)}.")
    shown = ("duplicate", "dated_by", "scanned_pages", "withheld")
    return {name: getattr(stored, name) for name in shown} | {"notes": notes}
