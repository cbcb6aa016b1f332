"""What every reader makes of its format, and what the cutter works on."""

import re
import unicodedata
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from ....schema.errors import TooLarge
from ....schema.limits import DOCUMENT_CHARS, DOCUMENT_PAGES

# A "header" is a table's units line or a line of its column header.
Kind = Literal["text", "heading", "header", "row"]


class Style(NamedTuple):
    """How a whole block is set, if that stands out from the body. A more prominent style sorts higher."""

    size: int = 0  # In points, if larger than the body's.
    bold: bool = False
    capitals: bool = False
    upright: bool = True


PLAIN = Style()


class Block(Struct):
    """A paragraph, a heading or a row of a table. In a PDF or plain text it is one line until unwrapped."""

    text: str
    page: int = 1
    kind: Kind = "text"
    style: Style = PLAIN
    level: int = 0  # Of a heading that the file marks as one, from 1.
    wrapped: bool = False  # It continues the line before.
    section: str | None = None
    speaker: str | None = None
    starts_turn: bool = False


class Content(Struct):
    blocks: list[Block]
    pages: int | None = None
    title: str | None = None
    accepted_at: datetime | None = None
    scanned_pages: list[int] = []
    marks_tables: bool = True  # False if rows had to be told from the look of each line.


_REPLACEMENTS = {
    **{chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},  # Ligatures.
    **dict.fromkeys("\uf0b7\uf0a7", "•"),  # As the Symbol and Wingdings fonts encode bullets.
}
_UNWANTED = re.compile(
    "[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\uffff\ufb00-\ufb06\uf0b7\uf0a7]"
)


def valid_unicode(text: str) -> str:
    """Pair surrogates up, and replace those left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def clean(text: str) -> str:
    """One line with single spaces, and without ligatures, soft hyphens or control characters."""
    text = _UNWANTED.sub(lambda found: _REPLACEMENTS.get(found[0], ""), text)
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", valid_unicode(text))).split())


def check_size(*, pages: int = 0, characters: int = 0) -> None:
    if pages > DOCUMENT_PAGES:
        raise TooLarge(f"The document has {pages:,} pages, and the limit is {DOCUMENT_PAGES:,}. Split it.")
    if characters > DOCUMENT_CHARS:
        raise TooLarge(f"The document has more than {DOCUMENT_CHARS:,} characters of text. Split it.")
