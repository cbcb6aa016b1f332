"""What parsing a document gives."""

from datetime import datetime

from msgspec import Struct

from ....schema.documents import Format


class Passage(Struct):
    text: str
    page: int | None  # From 1. None if the format has no pages.
    section: str | None  # The headings that it stands under, outermost first, joined by " > ".


class Parsed(Struct, kw_only=True):
    format: Format
    passages: list[Passage]  # In reading order. There is at least one.
    pages: int | None = None
    title: str | None = None  # As the document itself states it.
    accepted_at: datetime | None = None  # From an EDGAR header.
    scanned_pages: list[int] = []  # Those that hold a picture and no text.
