"""EDGAR's wrapping: a complete submission with its header and exhibits, or one wrapped document."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from .....schema.errors import InvalidInput
from ..blocks import Block, Content
from ..formats import looks_like_html
from .edgar_titles import title_from_header
from .html import read_html
from .plain import read_plain

_HEADER_CHARS = 200_000
_HEADER = re.compile(r"<(?:SEC-HEADER|SUBMISSION)>")
_ACCEPTED = re.compile(r"^<ACCEPTANCE-DATETIME>[ \t]*(\S*)", re.M)
_FIELD = re.compile(r"<(TYPE|FILENAME)>([^\r\n<]{0,200})")
_DATA_TYPE = re.compile(r"GRAPHIC|ZIP|EXCEL|XML|JSON|PDF|EX-10[01]\..*|EX-104|EX-27.*")
_UUENCODED = re.compile(r"\s*(?:<PDF>\s*)?begin \d{3} ")
_LAYOUT_TAG = re.compile(r"</?(?:TABLE|CAPTION|S|C|FN|XBRL|XML)>")


def read_edgar(text: str) -> Content:
    header = text[:_HEADER_CHARS].partition("<DOCUMENT>")[0].partition("</SEC-HEADER>")[0]
    header = header.replace("\r", "\n")  # EDGAR's daily feed ends some files' lines with a return alone.
    whole = Content([], accepted_at=_accepted_at(header) if _HEADER.search(header) else None)
    pages, has_pages = 0, False
    for index, (kind, body) in enumerate(_documents(text)):
        part = _read(body)
        if not index:
            whole.title, whole.marks_tables = part.title, part.marks_tables
        elif part.blocks:
            name = kind.replace("EX-", "Exhibit ")
            part.blocks.insert(0, Block(name, part.blocks[0].page, "heading", level=1))
            if part.blocks[1].text.lower() == name.lower():
                del part.blocks[1]
            for block in part.blocks[1:]:
                block.level += bool(block.level)
        for block in part.blocks:
            block.page += pages
        whole.blocks += part.blocks
        pages, has_pages = pages + (part.pages or 1), has_pages or part.pages is not None
    whole.pages = pages if has_pages else None
    if 'name="dei:EntityRegistrantName"' not in text or not whole.title:
        whole.title = title_from_header(header) or whole.title
    return whole


def _accepted_at(header: str) -> datetime | None:
    if not (found := _ACCEPTED.search(header)):
        return None
    try:
        if len(found[1]) != 14:
            raise ValueError(found[1])
        eastern = datetime.strptime(found[1], "%Y%m%d%H%M%S").replace(tzinfo=ZoneInfo("America/New_York"))
        return eastern.astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidInput(
            "The EDGAR header's ACCEPTANCE-DATETIME is not a time such as 20240201163005. Download the "
            "file again."
        ) from None


def _documents(text: str) -> Iterator[tuple[str, str]]:
    """The type and the text of each document that is meant to be read."""
    _, *documents = text.split("<DOCUMENT>")
    lacks_its_end = "<SEC-DOCUMENT>" in text[:2_000] and "</SEC-DOCUMENT>" not in text
    if lacks_its_end or (documents and "</TEXT>" not in documents[-1]):
        raise InvalidInput("The EDGAR file is truncated: its end is missing. Download it again.")
    for document in documents:
        fields, _, rest = document.partition("<TEXT>")
        kind = dict(_FIELD.findall(fields[:2_000])).get("TYPE", "").strip() or "Exhibit"
        body = rest.rpartition("</TEXT>")[0]
        if not _DATA_TYPE.fullmatch(kind) and not _UUENCODED.match(body[:200]):
            yield kind, body


def _read(body: str) -> Content:
    bare = _LAYOUT_TAG.sub("", body[:4_000])
    if looks_like_html(bare) or bare.lstrip().startswith("<?xml"):
        return read_html(body)
    return read_plain(_LAYOUT_TAG.sub("", body).strip().removeprefix("<PAGE>").replace("<PAGE>", "\f"))
