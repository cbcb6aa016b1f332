"""The part of a long text that best matches a query."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .keywords import MAX_TERMS
from .text import query_terms, terms
from .vocabulary import MONTHS

_BREAK = re.compile(r"\n\s*|(?<=[a-z\d)%][.!?])[\"')\u201d]?\s+(?![a-z\d])|(?<=[\u3002\uff01\uff1f])")
_FIGURE_MARKS = "0123456789,.%$()-+\u2212"
_DATE = re.compile(rf"(?i)\b(?:(?:{'|'.join(MONTHS)})\.? \d\d?|(?:fy)?(?:19|20)\d\d|q[1-4])\b")
_WINDOW_CHARACTERS = 550  # about what a model reads at a time
_HEADER_LINES = 8
_LABEL_CHARACTERS = 100
_REPEAT_WEIGHT = 0.01


class _Piece(NamedTuple):
    """A sentence or a line, or a part of one that is too long."""

    start: int
    stop: int


def excerpt(
    text: str, query: str, length: int, *, mark: str = "…", focus: float = 0.0, cited: str = ""
) -> str:
    """At most `length` characters, with `mark` wherever text is left out. Empty if nothing fits.

    Words in `cited`, such as a title shown beside the text, count only if no other of the query occurs.
    If none does, it is the part at `focus`: 0 for the text's start, and 1 for its end.
    """
    text = text.strip()
    if len(text) <= length:
        return text
    room = length - 2 * (len(mark) + 1)
    if room < 1 or not (pieces := list(_pieces(text, room))):
        return ""
    asked = query_terms(query)
    wanted = frozenset(asked.phrase[:MAX_TERMS] + asked.exact[:MAX_TERMS])
    found = [wanted.intersection(terms(text[start:stop])) for start, stop in pieces]
    in_citation = frozenset(terms(cited))
    if any(uncited := [held - in_citation for held in found]):
        found = uncited
    first, last = _best_match(pieces, found, room) or _at_focus(pieces, focus, len(text))

    header = _table_header(text, pieces[first].start)
    left = room - (header.stop - header.start) - 2 * (len(mark) + 1)
    start, stop = _widened(pieces, first, last, room)
    shown = ""
    if header.start < min(header.stop, start) and left >= room // 2:
        first, last = _best_match(pieces[: last + 1], found, left, first) or (first, first)
        if pieces[last].stop - pieces[first].start <= left:
            start, stop = _widened(pieces, first, last, left)
            if start <= header.stop + 1:
                start = header.start
            else:
                shown = f"{mark} " * (header.start > 0) + text[header.start : header.stop] + "\n"
    return shown + f"{mark} " * (start > 0) + text[start:stop] + f" {mark}" * (stop < len(text))


def _pieces(text: str, room: int) -> Iterator[_Piece]:
    start = 0
    for end in (*(found.end() for found in _BREAK.finditer(text)), len(text)):
        stop = start + len(text[start:end].rstrip())
        if stop - start > room:
            yield from _split(text, start, stop, room)
        elif start < stop:
            yield _Piece(start, stop)
        start = end


def _split(text: str, start: int, stop: int, room: int) -> Iterator[_Piece]:
    """Cut a long sentence between words, or, in a script without spaces, anywhere but inside a figure."""
    width = min(max(room // 4, 40), room)
    for words in re.compile(rf"\S.{{0,{width - 1}}}(?<!\s)(?!\S)|\S+").finditer(text, start, stop):
        at, end = words.span()
        while end - at > room:
            cut = at + width
            if text[cut] in _FIGURE_MARKS:
                cut = at + len(text[at:cut].rstrip(_FIGURE_MARKS))
            if cut > at:
                yield _Piece(at, cut)
                at = cut
            else:  # A figure that cannot fit is left out.
                while at < end and text[at] in _FIGURE_MARKS:
                    at += 1
        if at < end:
            yield _Piece(at, end)


def _best_match(
    pieces: list[_Piece], found: list[frozenset[str]], room: int, first: int = 0
) -> tuple[int, int] | None:
    """The first and last of the run of pieces that fits, and holds the most and the rarest words."""
    counts = Counter(term for held in found for term in held)
    # Whole numbers, so that the order in which a set gives its terms cannot change a sum.
    weights = {term: round(1000 * math.log(1 + len(found) / count)) for term, count in counts.items()}
    inside: Counter[str] = Counter()
    best, best_score, distinct, repeats = None, 0.0, 0, 0
    for last in range(first, len(pieces)):
        for term in found[last]:
            inside[term] += 1
            distinct, repeats = distinct + weights[term] * (inside[term] == 1), repeats + weights[term]
        while first <= last and (not found[first] or pieces[last].stop - pieces[first].start > room):
            for term in found[first]:
                inside[term] -= 1
                distinct, repeats = distinct - weights[term] * (inside[term] == 0), repeats - weights[term]
            first += 1
        # Words that stand together in one sentence count for more than the same words scattered.
        score = distinct + sum(weights[term] for term in found[last]) + _REPEAT_WEIGHT * repeats
        if first <= last and found[last] and score > best_score:
            best, best_score = (first, last), score
    return best


def _at_focus(pieces: list[_Piece], focus: float, length: int) -> tuple[int, int]:
    offset = focus and focus * max(length - _WINDOW_CHARACTERS, 0) + min(length, _WINDOW_CHARACTERS) / 2
    index = next((index for index, piece in enumerate(pieces) if piece.stop >= offset), len(pieces) - 1)
    return index, index


def _widened(pieces: list[_Piece], first: int, last: int, room: int) -> _Piece:
    """Add the pieces after and before, in turn, for as long as they fit."""
    while True:
        before = first, last
        if last + 1 < len(pieces) and pieces[last + 1].stop - pieces[first].start <= room:
            last += 1
        if first and pieces[last].stop - pieces[first - 1].start <= room:
            first -= 1
        if (first, last) == before:
            return _Piece(pieces[first].start, pieces[last].stop)


def _table_header(text: str, offset: int) -> _Piece:
    """The lines above the first amounts of the table that has a row at `offset`. Empty outside a table."""
    top = text.rfind("\n", 0, offset) + 1
    if not _is_row(text[top:].partition("\n")[0]):
        return _Piece(0, 0)
    lines: list[str] = []
    for line in reversed(text[:top].split("\n")[:-1]):
        is_label = 0 < len(line.strip()) <= _LABEL_CHARACTERS and not line.rstrip().endswith(".")
        if not (is_label or _is_row(line)):
            break
        lines.append(line)
        top -= len(line) + 1
    lines.reverse()
    count = next((n for n, line in enumerate(lines) if _has_amount(line)), 1)
    return _Piece(top, top + len("\n".join(lines[: min(max(count, 1), _HEADER_LINES)])))


def _has_amount(line: str) -> bool:
    return _is_row(line) and any(map(str.isdigit, _DATE.sub("", line)))


def _is_row(line: str) -> bool:
    return "|" in line or "\t" in line or line.rstrip(" )%")[-1:].isdigit()
