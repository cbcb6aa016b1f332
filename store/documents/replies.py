"""From a document's passages to the description of it that a caller is shown."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from ...schema.documents import Document
from ..engine.snapshot import Snapshot
from ..format.events import skim_content
from ..format.passages import Place
from ..pacing import paced
from ..projection.view import View
from ..times import NEVER, to_datetime
from .copies import VisibleDocument

D = TypeVar("D", bound=Document)


async def describe(
    snapshot: Snapshot, view: View, documents: Sequence[VisibleDocument], shape: type[D], **more: Any
) -> list[D]:
    firsts = [document.first async for document in paced(documents)]
    events = await snapshot.memories(firsts, as_of=NEVER)
    described: list[D] = []
    async for document, row, event in paced(zip(documents, firsts, events, strict=True)):
        content, indexed = skim_content(event.content or ""), document.indexed
        place = cast(Place, content.place)
        passages, visibility, status, validity = document.summary()
        amends = indexed.amends and VisibleDocument.find(view, indexed.amends)
        described.append(
            shape(
                document_id=document.document_id,
                title=place.title,
                format=place.format,
                pages=place.pages,
                passages=passages,
                agent_id=row.author.agent_id,
                pool_id=row.author.pool_id,
                visibility=visibility,
                kind=row.kind,
                symbols=content.symbols,
                keywords=content.keywords,
                source=content.source,
                known_at=to_datetime(row.known_at),
                status=status,
                validity=validity,
                amends=indexed.amends if amends else None,
                amendments=_amendments(view, document),
                **more,
            )
        )
    return described


def _amendments(view: View, document: VisibleDocument) -> list[str]:
    series = document.indexed.series
    ids = {
        amendment.document_id
        for part in view.parts
        for amendment in part.projection.documents.amendments.get(series, ())
        if amendment.amends == document.document_id
    }
    visible = filter(None, (VisibleDocument.find(view, each) for each in ids))
    return [each.document_id for each in sorted(visible, key=lambda each: each.first.when)]
