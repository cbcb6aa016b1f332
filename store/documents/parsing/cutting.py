"""Cutting blocks into passages, the same way for every format."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from math import ceil
from typing import NamedTuple

from . import shapes
from .blocks import Block
from .parsed import Passage

PROSE_CHARS = 1_400
TABLE_CHARS = 2_500
CRUMB_CHARS = 200  # A text this short joins its neighbour, even if that goes over the size.
_HEAD_CHARS = 700  # Of a table's caption, units and column header, which every piece repeats.
_INTRODUCTION_CHARS = 350
_LABELS_BETWEEN_ROWS = 8

_SENTENCE_BREAK = re.compile(r"(?<=[a-z\d%)]{2}[.?!])[\"\u201d)]? (?=[A-Z\"\u201c(•])|。")
_ABBREVIATION = re.compile(r"\b(?:Inc|Corp|Ltd|Mrs|vs|approx)\.$")


class _Piece(NamedTuple):
    """Text that is never cut further."""

    text: str
    speaker: str | None = None  # To be named again if a passage starts with this piece.
    leads: bool = False  # It is a heading or a speaker's name, and belongs with what follows.


def cut(blocks: Sequence[Block], *, paged: bool) -> list[Passage]:
    passages: list[Passage] = []
    head: list[Block] = []  # Of the table that the last page ended with.
    for run in _runs(blocks):
        last = run[-1]
        continues = passages and passages[-1].section == last.section and passages[-1].page == last.page - 1
        pieces, head = _pieces(run, head if continues else [])
        passages += (Passage(text, last.page if paged else None, last.section) for text in _packed(pieces))
    return passages


def _runs(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """The blocks of each section on each page. A heading with nothing under it joins what follows."""
    carried: list[Block] = []
    for _, on_page in groupby(blocks, lambda block: block.page):
        run, has_body, is_first = carried, False, True
        for block in on_page:
            opens = block.kind == "heading" or (run and block.section != run[-1].section)
            if opens and has_body:
                start = len(run) - (_lines_above_title(run, is_first) if block.kind == "heading" else 0)
                if start:
                    yield run[:start]
                run, has_body, is_first = run[start:], False, False
            run.append(block)
            has_body |= block.kind != "heading"
        carried = [] if has_body or is_first else run
        if not carried:
            yield run
    if carried:
        yield carried


def _lines_above_title(run: Sequence[Block], starts_page: bool) -> int:
    """How many of the last blocks go with the next heading: a company's name, or labels that top a page."""
    is_short = starts_page and sum(len(block.text) for block in run[:CRUMB_CHARS]) < CRUMB_CHARS
    if is_short and all(_is_label(block) and shapes.is_title(block.text) for block in run):
        return len(run)
    return int(shapes.is_company(run[-1].text))


def _pieces(run: Sequence[Block], inherited: list[Block]) -> tuple[list[_Piece], list[Block]]:
    """Also returns the head of the table that the run ends with, if it does."""
    pieces: list[_Piece] = []
    head: list[Block] = []
    done = 0
    for start, first_row, end in _tables(run):
        pieces += (piece for block in run[done:start] for piece in _prose(block))
        head, rows = list(run[start:first_row]), list(run[first_row:end])
        if not start and inherited and not any(block.kind == "header" for block in head):
            titles = [block for block in head if block.kind == "heading"]
            repeated = [block for block in inherited if not (titles and block.kind == "heading")]
            labels = head[len(titles) :] if head[: len(titles)] == titles else head
            head, rows = titles + repeated, labels + rows
        pieces += _table(head, rows)
        done = end
    pieces += (piece for block in run[done:] for piece in _prose(block))
    is_open = sum(len(block.text) for block in run[done:]) < CRUMB_CHARS
    return pieces, head if is_open and any(block.kind == "header" for block in head) else []


def _tables(run: Sequence[Block]) -> Iterator[tuple[int, int, int]]:
    """Where each table's head starts, where its rows start, and where they end."""
    done = 0
    for index, block in enumerate(run):
        if index < done or block.kind != "row":
            continue
        start, size = index, 0
        while start > done and size + len(run[start - 1].text) < _HEAD_CHARS:
            above = run[start - 1]
            is_sentence = above.kind == "text" and shapes.is_prose(above.text) and not _is_label(above)
            introduces = above.text.endswith(":") or re.search("table|following", above.text[:99])
            if is_sentence and not (introduces and len(above.text) <= _INTRODUCTION_CHARS):
                break
            start, size = start - 1, size + len(above.text) + 1
            if is_sentence:
                break
        # Labels such as "Current assets:" below the column header belong to the first rows alone.
        headers = [at for at in range(start, index) if run[at].kind == "header"]
        first_row = headers[-1] + 1 if headers and index - headers[-1] <= 3 else index
        done = index + 1
        while True:
            labels = len(list(takewhile(_is_label, run[done : done + _LABELS_BETWEEN_ROWS])))
            if done + labels >= len(run) or run[done + labels].kind != "row":
                break
            done += labels + 1
        yield start, first_row, done


def _is_label(block: Block) -> bool:
    text = block.text
    introduces = text.endswith(":") and re.search("follow|table|below", text[:300])
    return (
        block.kind == "text"
        and len(text) <= shapes.LONGEST_TITLE
        and not text.endswith(".")
        and not introduces
    )


def _table(head: Sequence[Block], rows: Sequence[Block]) -> Iterator[_Piece]:
    top = [block.text for block in head]
    room = max(TABLE_CHARS - sum(len(text) + 1 for text in top), PROSE_CHARS)
    lines = [part for block in rows for part in _split(block.text, room)]
    total = sum(len(line) + 1 for line in lines)
    share = total / ceil(total / room)  # Even pieces leave no crumb at the end.
    piece: list[str] = []
    size = 0
    for line in lines:
        if piece and (size >= share or size + len(line) > room):
            yield _Piece("\n".join(top + piece))
            piece, size = [], 0
        piece.append(line)
        size += len(line) + 1
    yield _Piece("\n".join(top + piece))


def _prose(block: Block) -> Iterator[_Piece]:
    is_name = block.starts_turn and len(block.text) <= len(block.speaker or "") + 6
    for index, text in enumerate(_split(block.text, PROSE_CHARS)):
        speaker = None if block.starts_turn and not index else block.speaker
        yield _Piece(text, speaker=speaker, leads=block.kind == "heading" or is_name)


def _split(text: str, most: int) -> Iterator[str]:
    """Even parts of at most `most` characters, cut between sentences, or else between words."""
    start = 0
    while (left := len(text) - start) > most:
        goal = start + left // ceil(left / most)
        earliest, latest = start + CRUMB_CHARS, min(start + most, len(text) - CRUMB_CHARS // 2)
        breaks = [
            found.end()
            for found in _SENTENCE_BREAK.finditer(text, earliest, latest)
            if not _ABBREVIATION.search(text, found.start() - 8, found.start())
        ]
        between_words = max(text.rfind(" ", earliest, goal), text.rfind("\n", earliest, goal)) + 1
        end = min(breaks, key=lambda at: abs(at - goal), default=between_words or goal)
        if part := text[start:end].strip():
            yield part
        start = end
    if part := text[start:].rstrip():
        yield part


def _packed(pieces: Sequence[_Piece]) -> Iterator[str]:
    packs: list[list[_Piece]] = []
    size = 0
    for index, piece in enumerate(pieces):
        needed = len(piece.text)
        if piece.leads and index + 1 < len(pieces):
            needed += len(pieces[index + 1].text)
        is_led = index and pieces[index - 1].leads and size < PROSE_CHARS
        is_crumb = size < CRUMB_CHARS or (index == len(pieces) - 1 and needed < CRUMB_CHARS)
        if not packs or not (is_led or is_crumb or size + needed <= PROSE_CHARS):
            packs.append([])
            size = 0
        packs[-1].append(piece)
        size += len(piece.text) + 1
    for pack in packs:
        text = "\n".join(piece.text for piece in pack)
        yield f"{pack[0].speaker}: {text}" if pack[0].speaker and not pack[0].leads else text
