"""Plain text, in which a form feed starts a page."""

import re

from ..blocks import Block, Content, Style, check_size, clean
from ..unwrapping import BREAK, Line, classify

_HYPHEN_AT_END = re.compile(r"(?<=[^\W\d_])[-\xad]$")
_RULE = re.compile(r"[-=_ ]{4,}")


def pages_of(text: str) -> list[str]:
    check_size(pages=text.count("\f"), characters=len(text))
    pages = text.split("\f")
    return pages[:-1] if len(pages) > 1 and not pages[-1].strip() else pages  # pdftotext ends every page so.


def read_plain(text: str) -> Content:
    pages = pages_of(text)
    blocks = [block for number, page in enumerate(pages, 1) for block in plain_blocks(page, number)]
    return Content(blocks, pages=len(pages) if "\f" in text else None, marks_tables=False)


def plain_blocks(text: str, page: int) -> list[Block]:
    lines: list[Line] = []
    spaced = True
    for raw in text.splitlines():
        words = clean(_HYPHEN_AT_END.sub(BREAK, raw.rstrip()))
        if words and not _RULE.fullmatch(words):
            style = Style(capitals=words.isupper() and len(words) > 4)
            # A line longer than any margin was never wrapped, so it is a whole paragraph.
            lines.append(Line(Block(words, page, style=style), len(words), spaced))
            spaced = len(words) > 200
        else:
            spaced = True
    return classify(lines)
