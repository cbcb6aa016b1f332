"""Keeping a page that a session fetched as a document."""

from msgspec import structs

from ....schema.documents import KeepAsDocument, NewDocument, StoredDocument, StoreDocument
from ....schema.errors import NotFound
from ....schema.sessions import KeepFromSession
from ...documents.storing import Stored
from ...documents.writer import DocumentWriter
from ...engine.draft import Draft
from ..log import are_stored
from .log import SessionLog, StoredPage
from .reader import SessionReader
from .state import session_source


class SessionDocumentWriter(DocumentWriter):
    async def keep(self, request: KeepAsDocument) -> StoredDocument:
        named = {name: getattr(request, name) for name in ("session_id", "entry_id", "agent_id", "pool_id")}
        try:
            item, step = await SessionReader.perform(
                self._call, lambda reader: reader.source_to_keep(KeepFromSession(**named))
            )
        except NotFound as error:
            gone = error

            # The committer replays the result instead, if this is a retry from before the session ended.
            async def refuse(draft: Draft) -> Stored:
                raise gone

            return await self._store_by(refuse)
        stated = {
            name: value
            for name, value in structs.asdict(request).items()
            if name in NewDocument.__struct_fields__
        }
        url = step.url if isinstance(step, StoredPage) else None
        store = self._plan(StoreDocument(**stated, text=step.content, source=url), session_source(item.shelf))

        async def plan(draft: Draft) -> Stored:
            if not await are_stored(draft, [item], SessionLog):
                raise NotFound("No such session.", field="session_id")
            return await store(draft)

        return await self._store_by(plan)
