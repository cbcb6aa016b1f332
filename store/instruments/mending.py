"""A person's change to the instruments that a memory is linked to."""

from ...schema.instruments import MendLink
from ..engine.draft import Draft
from ..format.events import Mend, Mended
from ..format.names import SPACE_SHELF
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..recall.lineage import descend, family
from ..recall.replies import visible
from .recording import master_for
from .replies import named


async def mend(draft: Draft, request: MendLink) -> None:
    """It is recorded even if the link already stands as asked, so that a later master cannot undo it."""
    master = await master_for(draft)
    await draft.load()
    known_at = draft.known_at(request.known_at)
    view, known = draft.at(known_at), master.at(draft.scope.layers[0].cut, known_at)
    row = visible(view, request.memory_id)
    instrument = named(known, request.instrument_id, known_at)
    content = Mend(request.action, instrument.instrument_id, request.reason)
    async for each in paced(_with_same_text(view.ever, row)):
        shelf = SPACE_SHELF + each.space
        draft.append(Mended(), each.memory_id, shelf, known_at=max(known_at, each.known_at), content=content)


def _with_same_text(view: View, row: MemoryRow) -> list[MemoryRow]:
    """The memory, its copies, and the corrections of any of them that kept the text."""
    original = family(view, row)[0]
    later = descend(
        view, [original.memory_id], lambda child, parent: parent in (child.copy_of, child.text_from)
    )
    return [original, *later]
