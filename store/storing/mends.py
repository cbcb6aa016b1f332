"""A new copy, or a correction that keeps the text, inherits the mended links of its source."""

from ..engine.draft import Draft
from ..format.events import Mended
from ..format.names import SPACE_SHELF
from ..projection.links import mends_of
from ..projection.view import View
from .candidates import Candidate


def inherit_mends(draft: Draft, ever: View, candidate: Candidate) -> None:
    """Each is written again, because the new memory's readers may not see its source."""
    if source := ever.find(candidate.text_from or candidate.copy_of):
        for seen, mend in mends_of(ever, source):
            known_at, shelf = max(seen.header.known_at, candidate.known_at), SPACE_SHELF + candidate.space
            draft.append(Mended(), candidate.memory_id, shelf, known_at=known_at, content=mend)
