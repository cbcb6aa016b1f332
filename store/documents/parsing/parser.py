"""Parsing a document without holding up the service."""

from ....schema.documents import Format
from ....schema.errors import InvalidInput
from .parsed import Parsed, Passage


async def parse(
    source: bytes | str,
    *,
    format: Format | None = None,
    file_name: str | None = None,
    content_type: str | None = None,
    allow_scanned: bool = False,
) -> Parsed:
    """Cut a file, or a text that is already decoded, into passages."""
    text = source if isinstance(source, str) else source.decode(errors="replace")
    pages = text.split("\f")
    passages = [
        Passage(paragraph.strip(), number if len(pages) > 1 else None, None)
        for number, page in enumerate(pages, 1)
        for paragraph in page.split("\n\n")
        if paragraph.strip()
    ]
    if not passages:
        raise InvalidInput("The file has no text.")
    return Parsed(format=format or "text", passages=passages, pages=len(pages) if len(pages) > 1 else None)
