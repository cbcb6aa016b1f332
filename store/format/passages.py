"""What the content of a passage holds beside its text."""

import re

from msgspec import Struct

from ...schema.documents import Format

_FIGURE = re.compile(r"[$(]*\d[\d,.]*[%)]*|[$|]")
_EMBEDDED_CHARS = 520  # Nearly always one window of the model. Embedding is most of an import's time.
_INDEXED_HEADINGS = 2  # The innermost. Outer ones, such as an Item's, head too many pages to tell them apart.


class Place(Struct, omit_defaults=True, kw_only=True, gc=False):
    """Where a passage stands, and what is true of its whole document.

    A document has no event of its own. Each passage repeats these few fields instead, so whatever copies,
    hides or erases memories does the same to documents.
    """

    title: str
    position: int
    page: int | None = None
    section: str | None = None
    format: Format
    pages: int | None = None
    digest: str  # Of the document's whole text.

    @property
    def searchable(self) -> str:
        """What is indexed after the passage's own text."""
        return "\n".join((*(self.section or "").split(" > ")[-_INDEXED_HEADINGS:], self.title))

    def embedded(self, text: str) -> str:
        """The model sees little meaning in figures, and they would be most of a table's tokens."""
        heading = (self.section or "").rpartition(" > ")[2]
        return " ".join(f"{heading} {_FIGURE.sub(' ', text)}".split())[:_EMBEDDED_CHARS] or text
