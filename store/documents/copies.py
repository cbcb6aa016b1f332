"""A document as one view shows it. Sharing copies its passages, and the copies keep the document's id."""

from dataclasses import dataclass

import numpy as np

from ...schema.errors import NotFound
from ...schema.fields import Status, Validity, Visibility
from ..projection.columns import Column
from ..projection.document_index import IndexedDocument, PassageColumn
from ..projection.rows import MemoryRow
from ..projection.scan import Sample
from ..projection.status import CODE, STATUSES, VALIDITIES
from ..projection.view import View
from ..search.arrays import Bools, Ints, run_starts
from ..spaces import WIDTH, visibility_of

# A document has the first of these that any of its passages has.
_STATUS_ORDER: tuple[Status, ...] = (
    "disputed", "active", "verified", "pending", "retracted", "rejected", "corrected",
)  # fmt: skip
_VISIBILITIES: dict[int, Visibility] = {width: visibility for visibility, width in WIDTH.items()}


@dataclass(frozen=True)
class VisibleDocument:
    """Columns over every copy and correction of a document's passages."""

    document_id: str
    sample: Sample
    position: Ints
    page: Ints
    width: Ints  # Of each one's space.

    @classmethod
    def find(cls, view: View, document_id: str) -> "VisibleDocument | None":
        sample = view.passages([document_id])
        if not sample.present.any():
            return None

        def column(which: PassageColumn) -> Ints:
            return np.concatenate(
                [part.projection.documents.cells(which, rows) for part, rows in sample.picked]
            )

        widths = [
            np.full(len(rows), WIDTH[visibility_of(part.projection.space)]) for part, rows in sample.picked
        ]
        return cls(
            document_id,
            sample,
            column(PassageColumn.POSITION),
            column(PassageColumn.PAGE),
            np.concatenate(widths),
        )

    @classmethod
    def of(cls, view: View, document_id: str, field: str = "document_id") -> "VisibleDocument":
        if document := cls.find(view, document_id):
            return document
        raise NotFound("No such document.", field=field)

    @property
    def standing(self) -> Bools:
        """The copies that are neither withdrawn nor forgotten."""
        return self.sample.present & (self.sample.statuses.status < CODE["corrected"])

    def one_for_each_passage(self, among: Bools | None = None) -> Ints:
        """In reading order. Of a passage's copies, a served one is preferred, then the widest and latest."""
        sample = self.sample
        found = np.flatnonzero(sample.present if among is None else sample.present & among)
        statuses = sample.statuses
        preferences = (
            sample.order.whole(),
            sample[Column.KNOWN_AT],
            self.width,
            self.standing,
            statuses.has_served_validity & statuses.has_served_status,
            statuses.has_served_status,
        )
        found = found[
            np.lexsort([*(-each[found].astype(np.int64) for each in preferences), self.position[found]])
        ]
        return found[run_starts(self.position[found])]

    @property
    def first(self) -> MemoryRow:
        """The passage that became known first. It speaks for the document's owner, labels and date."""
        found = np.flatnonzero(self.sample.present)
        keys = (self.sample.order[found], self.position[found], self.sample[Column.KNOWN_AT][found])
        return self.sample.row(found.item(np.lexsort(keys).item(0)))

    @property
    def indexed(self) -> IndexedDocument:
        document = self.first.document
        assert document is not None
        return document

    def summary(self) -> tuple[int, Visibility, Status, Validity]:
        """The number of passages, the widest space that has them all, and the status and validity."""
        chosen, statuses = self.one_for_each_passage(), self.sample.statuses
        served = chosen[statuses.has_served_status[chosen]]
        speaking = served if len(served) else chosen
        held: list[int] = np.unique(statuses.status[speaking]).tolist()
        status = STATUSES[min(held, key=lambda code: _STATUS_ORDER.index(STATUSES[code]))]
        validity = VALIDITIES[statuses.validity[speaking].min().item()]
        return len(chosen), _VISIBILITIES[self.width[speaking].min().item()], status, validity

    def rows(self, chosen: Bools) -> list[MemoryRow]:
        return self.sample.rows(np.flatnonzero(chosen))
