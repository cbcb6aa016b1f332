"""Where a financial statement begins and ends."""

import re
from collections.abc import Sequence
from itertools import takewhile

from . import shapes
from .blocks import PLAIN, Block
from .landmarks import (
    Statement,
    StatementKind,
    is_notes_title,
    letters,
    starts_like_landmark,
    statement_titled,
)

_CAPTION_LINES = 45  # A wide table's column header may come out of a PDF a word to a line.
_LINES_OF_A_PAGE = 90
_TOP_OF_PAGE = 4

_TELLTALE_ROWS: dict[StatementKind, re.Pattern[str]] = {
    "income": re.compile(
        r"(?s)(?=.*(?:revenue|sales|interest income|premiums))(?=.*tax).*(?:per|basic|diluted)\b"
    ),
    "comprehensive": re.compile(r"(?s).*other comprehensive"),
    "balance": re.compile(r"(?s)(?=.*cash).*total (?:current )?assets"),
    "cash": re.compile(r"(?s)(?=.*operati).*investing"),
    "equity": re.compile(r"(?s).*balance"),
}
_SUBHEADING = re.compile(
    r"assets|liabilit|equity|activities|supplemental (?:cash|disclos|sched|non)|non-?cash|per "
    r"(?:common )?share"
    r"|commitments|expenses|revenues?$|capitalization|shares|accompanying|^see |:$",
    re.I,
)
_PARENT_ONLY = re.compile(
    r"parent[ -](?:company|only)|information of (?:the )?registrant|unconsolidated", re.I
)
_OTHER_TABLE = re.compile(r"reconciliation|non-gaap|segment|selected|summary|highlights|schedule", re.I)


def statement_at(blocks: Sequence[Block], index: int, *, doubtful: bool) -> tuple[Statement, int] | None:
    """The statement whose title starts at this block, and how many blocks the title takes.

    Notes and management's discussion are `doubtful` places: their subheadings use the same words.
    """
    first = blocks[index]
    title = _title_at(blocks, index)
    if not title:
        return None
    statement, length = title
    after = blocks[index + length : index + length + _LINES_OF_A_PAGE]
    page = list(takewhile(lambda block: block.page == (after[0].page), after))
    caption = list(takewhile(lambda block: block.kind != "row", page))
    if _is_in_an_index(blocks[max(index - 1, 0) : index], caption, page[len(caption) :]):
        return None
    at_top = index < _TOP_OF_PAGE or blocks[index - _TOP_OF_PAGE].page != first.page
    has_table = len(caption) < min(len(page), _CAPTION_LINES) and not any(map(_is_paragraph, caption))
    is_telltale = has_table and _TELLTALE_ROWS[statement.kind].match(" ".join(b.text for b in page).lower())
    if doubtful:
        found = at_top and statement.qualified and is_telltale and "Results" not in statement.name
    else:
        stands_out = at_top or first.level or first.style != PLAIN or statement.qualified
        has_figures = (
            bool(page) and page[0].page == first.page and any(char.isdigit() for char in page[0].text)
        )
        found = is_telltale or (has_table and stands_out) or (at_top and statement.qualified and has_figures)
    if not found:
        return None
    above = [block for block in blocks[max(index - _TOP_OF_PAGE, 0) : index] if block.page == first.page]
    labels = (block.text for block in (*above, first, *caption[:2]) if not shapes.is_prose(block.text))
    if any(map(_PARENT_ONLY.search, labels)):
        statement = statement._replace(name=f"{statement.name} (Parent Company)")
    return statement, length


def _title_at(blocks: Sequence[Block], index: int) -> tuple[Statement, int] | None:
    first = blocks[index]
    if first.kind == "row" or len(first.text) > shapes.LONGEST_TITLE or shapes.is_company(first.text[-30:]):
        return (found, 1) if first.kind != "row" and (found := statement_titled(first.text)) else None
    if not re.search("statement|consolidated|condensed|balance|profit", letters(first.text)):
        return None
    best = None
    for length in (1, 2, 3):
        lines = blocks[index : index + length]
        if len(lines) < length or lines[-1].page != first.page or lines[-1].kind == "row":
            break
        found = statement_titled(" ".join(line.text for line in lines))
        if found and (not best or len(found.name) > len(best[0].name)):
            best = found, length
    return best


def _is_in_an_index(before: Sequence[Block], caption: Sequence[Block], rows: Sequence[Block]) -> bool:
    if any(statement_titled(block.text) or is_notes_title(block.text) for block in caption[:3]):
        return True
    if any(block.kind != "heading" and statement_titled(block.text) for block in before):
        return True
    entries = [
        block for block in rows[:6] if re.search("statement|balance sheet|^notes? ", block.text[:99], re.I)
    ]
    return any(
        shapes.ends_with_page_number(b.text) and shapes.trailing_figures(b.text) <= 2 for b in entries[:1]
    ) and (len(entries) > 1 or shapes.trailing_figures(rows[0].text) < 2)


def _is_paragraph(block: Block) -> bool:
    return block.kind == "text" and shapes.is_prose(block.text) and block.text.endswith((".", "follows:"))


def ends_statement(blocks: Sequence[Block], index: int) -> bool:
    """Whether something else begins at this block, which comes after a statement's first rows."""
    block = blocks[index]
    if block.page != blocks[index - 1].page:
        page = list(
            takewhile(lambda other: other.page == block.page, blocks[index : index + _LINES_OF_A_PAGE])
        )
        caption = takewhile(lambda other: other.kind != "row", page)
        if any(len(other.text) > shapes.LONGEST_TITLE for other in caption):
            return True
        rows = sum(len(other.text) for other in page if other.kind != "text" or not _is_paragraph(other))
        if not any(other.kind == "row" for other in page) or 2 * rows < sum(
            len(other.text) for other in page
        ):
            return True
    if block.kind not in ("text", "heading") or not (
        block.level or block.style != PLAIN or shapes.is_title(block.text)
    ):
        return False
    if len(block.text) > 120 or shapes.is_company(block.text) or starts_like_landmark(block.text):
        return False
    if _SUBHEADING.search(block.text) and not _OTHER_TABLE.search(block.text):
        return False
    following = blocks[index + 1 : index + 4]
    starts_table = any(
        shapes.is_units(other.text) for other in takewhile(lambda b: b.kind != "row", following)
    )
    starts_text = any(
        _is_paragraph(other) and not _SUBHEADING.search(other.text[:30]) for other in following[:1]
    )
    is_new_table = _OTHER_TABLE.search(block.text) and any(other.kind == "header" for other in following[:2])
    return bool(block.level or starts_table or starts_text or is_new_table)
