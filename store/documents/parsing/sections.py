"""Finding a document's headings, and giving each block the section that it stands in."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from . import landmarks, shapes
from .blocks import PLAIN, Block, Style
from .statements import ends_statement, statement_at

SECTION_CHARS = 300
_PART_CHARS = 125
_LONGEST_HEADING = 120
_SEPARATOR = " > "
_DISCUSSION = re.compile("discussion|selected", re.I)
_AFTER_THE_ITEMS = re.compile(r"Item 16|Signatures?$", re.I)
_NO_HEADING = re.compile(r"(?:table of )?contents|page|none|or|and|total|\W.*|.*[,;]|/s/.*|by:.*", re.I)

# A "note" is also any other part that lasts until the next statement or note, such as the auditor's report.
_Role = Literal["item", "note", "statement", "marked", "styled"]


class _Heading(NamedTuple):
    name: str
    role: _Role
    level: int = 0  # If the file marks it as a heading.
    style: Style = PLAIN


def mark_sections(blocks: Sequence[Block], *, marks_tables: bool) -> None:
    outline = _Outline(blocks, marks_tables)
    index = 0
    while index < len(blocks):
        length = outline.read(index)
        for block in blocks[index : index + max(length, 1)]:
            block.section = outline.section
            if length:
                block.kind = "heading"
        index += max(length, 1)


class _Outline:
    """The headings that are open at a place in the document, outermost first."""

    def __init__(self, blocks: Sequence[Block], marks_tables: bool) -> None:
        self._blocks = blocks
        self._marks_tables = marks_tables
        self._has_bold = any(block.style.bold or block.level for block in blocks)
        self._open: list[_Heading] = []
        # The last note's number: 0 before the first, and None outside the notes.
        self._note: int | None = None
        self._past_caption = False
        self.section: str | None = None

    def read(self, index: int) -> int:
        """Take in the block. Returns how many blocks from there are a heading."""
        block = self._blocks[index]
        if block.starts_turn:
            return 0
        if len(block.text) <= shapes.LONGEST_TITLE and (length := self._landmark(index)):
            return length
        if self._open and self._open[-1].role == "statement":
            level = self._open[-1].level
            is_peer = block.level and block.level <= level
            if not (is_peer or (self._past_caption and ends_statement(self._blocks, index))):
                self._past_caption |= block.kind == "row" or shapes.is_prose(block.text)
                return 0
            self._set(self._open[:-1])
        if block.level:
            outer = takewhile(lambda h: h.level < block.level if h.level else h.role != "styled", self._open)
            self._set([*outer, _Heading(block.text, "marked", block.level)])
            return 1
        if self._looks_like_heading(index):
            outer = takewhile(lambda h: h.role != "styled" or h.style > block.style, self._open)
            self._set([*outer, _Heading(block.text, "styled", style=block.style)])
            return 1
        return 0

    def _landmark(self, index: int) -> int:
        block = self._blocks[index]
        text = block.text
        in_discussion = any(h.role in ("item", "note") and _DISCUSSION.search(h.name) for h in self._open)
        doubtful = bool(self._note) or in_discussion
        if item := self._numbered(index, landmarks.ITEM):
            self._note = None
            self._enter(f"Item {item[0]}. {item[1]}", "item", block)
            if not landmarks.statement_titled(text):
                return item[2]
        if found := statement_at(self._blocks, index, doubtful=doubtful and not block.level):
            self._note, self._past_caption = None, False
            self._enter(found[0].name, "statement", block)
            return found[1]
        if note := self._numbered(index, landmarks.NOTE) or self._note_without_the_word(index):
            self._note = int(note[0]) if note[0].isdigit() else self._note or 1
            self._enter(f"Note {note[0]}. {note[1]}", "note", block)
            return note[2]
        at_top = index < 2 or self._blocks[index - 2].page != block.page
        if at_top and not block.level and (exhibit := landmarks.EXHIBIT.fullmatch(text)):
            self._note = None
            self._enter(f"Exhibit {exhibit['number']}", "item", block)
        elif block.kind == "row" or self._is_in_contents(index):
            return 0
        elif landmarks.is_notes_title(text):
            if not self._note:
                self._note = 0
                self._enter(text, "note", block)
        elif landmarks.is_auditors_title(text) or (
            landmarks.is_discussions_title(text) and not in_discussion
        ):
            self._note = None
            self._enter(text, "note", block)
        elif (
            landmarks.SIGNATURES.fullmatch(text)
            and (text.isupper() or text.endswith("s"))
            and not block.level
        ):
            self._enter(text, "item", block)
        elif not landmarks.PART.fullmatch(text) or block.level:
            return 0
        return 1

    def _numbered(self, index: int, pattern: re.Pattern[str]) -> tuple[str, str, int] | None:
        """The number, the title and the count of blocks of an item's or a note's heading."""
        block = self._blocks[index]
        found = pattern.fullmatch(block.text)
        if not found:
            return None
        title, length = found["title"], 1
        if not title and index + 1 < len(self._blocks):
            following = self._blocks[index + 1]
            if (
                following.kind != "text"
                or following.page != block.page
                or not shapes.is_title(following.text)
            ):
                return None
            title, length = following.text, 2
        stands_out = block.level or block.style != PLAIN
        if not title or "\u201d" in title or not (stands_out or shapes.is_title(title.split(". ")[0])):
            return None
        if (block.kind == "row" and length == 1) or self._is_in_contents(index + length - 1):
            return None
        return found["number"].upper(), title, length

    def _note_without_the_word(self, index: int) -> tuple[str, str, int] | None:
        """Many filings head a note "12. Income Taxes"."""
        block = self._blocks[index]
        if self._note is None or (self._has_bold and block.style == PLAIN and not block.level):
            return None
        found = self._numbered(index, landmarks.NUMBERED)
        return found if found and 0 < int(found[0]) - self._note <= 3 else None

    def _is_in_contents(self, index: int) -> bool:
        """Whether a line that reads like a heading is one of a list of headings."""
        block = self._blocks[index]
        if block.level or not (landmarks.starts_like_landmark(block.text) or shapes.is_title(block.text)):
            return False
        if shapes.ends_with_page_number(block.text) and not landmarks.NOTE.fullmatch(block.text[:7]):
            return True
        after = [other for other in self._blocks[index + 1 : index + 4] if other.page == block.page]
        if sum(_is_entry(other) for other in after) >= 2:
            return not any(shapes.is_prose(other.text) for other in after[:2])
        before = [other for other in self._blocks[max(index - 2, 0) : index] if other.page == block.page]
        is_last = not any(shapes.is_prose(other.text) for other in after[:2])
        listed = [other for other in before if _is_entry(other) or landmarks.starts_like_landmark(other.text)]
        return is_last and len(listed) == 2 and all(other.kind != "heading" for other in listed)

    def _looks_like_heading(self, index: int) -> bool:
        block = self._blocks[index]
        if not self._could_head(block) or landmarks.starts_like_landmark(block.text):
            return False
        following = self._blocks[index + 1 : index + 5]
        if self._marks_tables and block.style != PLAIN:
            return bool(following)
        body = next((other for other in following if not self._could_head(other)), None)
        if body is None:
            return False
        if body.kind == "text" and (body.starts_turn or shapes.is_prose(body.text) or len(body.text) > 150):
            return block.style != PLAIN or body is following[0]
        # In a PDF a bold line above a table may be its title, or only a part of its column header.
        above = self._blocks[index - 1]
        is_apart = (
            not index or above.page != block.page or above.text.endswith(".") or above.kind == "heading"
        )
        caption = next((other for other in following if not shapes.is_company(other.text)), body)
        return is_apart and caption.kind == "header" and block.style != PLAIN

    def _could_head(self, block: Block) -> bool:
        text = block.text
        if block.kind != "text" or block.starts_turn or not 2 < len(text) <= _LONGEST_HEADING:
            return False
        if block.style == PLAIN and (
            self._has_bold or not shapes.is_title(text) or shapes.ends_sentence(text)
        ):
            return False
        if (
            text[0].islower()
            or _NO_HEADING.fullmatch(text)
            or shapes.is_prose(text)
            or shapes.is_company(text)
        ):
            return False
        return sum(map(str.isalpha, text)) > len(text) / 2 and not (
            shapes.is_period(text) or shapes.is_units(text)
        )

    def _enter(self, name: str, role: _Role, block: Block) -> None:
        name = landmarks.CONTINUED.sub("", name)
        if any(heading.role == role and heading.name.lower() == name.lower() for heading in self._open):
            return  # It is repeated at the top of a page.
        if block.level:
            outer = takewhile(
                lambda h: h.level < block.level if h.level else h.role == "item" != role, self._open
            )
        elif role == "item":
            outer = takewhile(lambda h: h.level == 1 and bool(landmarks.EXHIBIT.match(h.name)), self._open)
        else:
            # Statements that are printed after a form's last item are no part of that item.
            outer = takewhile(
                lambda h: h.role in ("item", "marked") and not _AFTER_THE_ITEMS.match(h.name), self._open
            )
        self._set([*outer, _Heading(name, role, block.level)])

    def _set(self, headings: list[_Heading]) -> None:
        self._open = headings
        parts = [_shortened(heading.name) for heading in headings]
        while len(_SEPARATOR.join(parts)) > SECTION_CHARS:
            del parts[-2]
        self.section = _SEPARATOR.join(parts) or None


def _is_entry(block: Block) -> bool:
    if len(block.text) > shapes.LONGEST_TITLE:
        return False
    return bool(landmarks.ITEM.match(block.text)) or (
        shapes.ends_with_page_number(block.text) and shapes.trailing_figures(block.text) < 2
    )


def _shortened(name: str) -> str:
    name = name[: 2 * _PART_CHARS].replace(_SEPARATOR, " - ")
    name = landmarks.CONTINUED.sub("", name).rstrip(".: ") or name
    return name if len(name) <= _PART_CHARS else name[: _PART_CHARS - 1].rsplit(" ", 1)[0] + "…"
