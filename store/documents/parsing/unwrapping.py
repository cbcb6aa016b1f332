"""From the lines of a PDF or a plain text to paragraphs and rows."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from . import shapes
from .blocks import PLAIN, Block, Kind
from .landmarks import starts_like_landmark
from .speakers import SPEAKER_LABEL

BREAK = "\ufffe"  # Stands for a hyphen at the end of a line, as it does in pdfium's text.

_WORD = re.compile(rf"[^\W_]+(?:{BREAK}[^\W_]+)*")
_BROKEN = re.compile(rf"(?<![^\W_])([^\W_]*){BREAK}([^\W_]*)")
_OPEN_ENDED = re.compile(r"(?:,|\b(?:and|of|the|to|for|in|on|with|about|see))$", re.I)
_PREFIXES = "non self long short third year well high low full one off anti tax"
_KEEP_THEIR_HYPHEN = frozenset(_PREFIXES.split())


class Line(NamedTuple):
    block: Block
    width: float
    spaced: bool  # There is a gap above it.


def classify(lines: Sequence[Line]) -> list[Block]:
    """Mark the rows among one page's lines, and the lines that continue a paragraph."""
    blocks = [line.block for line in lines]
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        block.kind = _kind(block.text, following.text if following else "")
    widths = sorted(line.width for line in lines if line.block.kind == "text")
    full = 0.8 * widths[len(widths) * 9 // 10] if widths else 0
    for above, line in pairwise(lines):
        is_full = above.width >= full and len(above.block.text) >= 35
        if not line.spaced and _continues(above.block, line.block, is_full):
            line.block.wrapped, line.block.kind = True, "text"
    return blocks


def _kind(text: str, following: str) -> Kind:
    figures = shapes.trailing_figures(text)
    if shapes.is_period(text) or (shapes.is_units(text) and not shapes.is_prose(text) and figures < 2):
        return "header"
    return "row" if figures > 1 or (figures and len(text) < 80 and not following[:1].islower()) else "text"


def _continues(above: Block, line: Block, is_full: bool) -> bool:
    if above.kind != "text" or shapes.BULLET.match(line.text) or SPEAKER_LABEL.match(line.text):
        return False
    if line.kind != "text":  # A sentence may run on into a date.
        return is_full and line.text.endswith(".") and not shapes.ends_sentence(above.text)
    finished = shapes.ends_sentence(above.text)
    if line.text[0].islower() and not finished and not shapes.is_title(above.text):
        return True
    if above.text.endswith(BREAK):
        return True
    if above.style._replace(capitals=False) != line.style._replace(capitals=False):
        return False
    if _OPEN_ENDED.search(above.text[-8:]):
        return True
    if not is_full or (starts_like_landmark(line.text) and (finished or not above.wrapped)):
        return False
    if finished:
        return not shapes.is_title(line.text) or line.text.endswith(".")
    return above.wrapped or line.style != PLAIN or line.text[0].islower() or not shapes.is_title(above.text)


def unwrap(blocks: Sequence[Block]) -> list[Block]:
    """Join each paragraph's lines, and mend the words that were hyphenated at their ends."""
    paragraphs: list[list[Block]] = []
    for block in blocks:
        if block.wrapped and paragraphs and paragraphs[-1][0].page == block.page:
            paragraphs[-1].append(block)
        else:
            paragraphs.append([block])
    for first, *rest in paragraphs:
        if rest:
            first.text = " ".join([first.text, *(line.text for line in rest)]).replace(f"{BREAK} ", BREAK)
            if any(line.style != first.style for line in rest):
                first.style = PLAIN
    joined = [paragraph[0] for paragraph in paragraphs]
    if broken := [block for block in joined if BREAK in block.text]:
        words = {word for block in joined for word in _WORD.findall(block.text.lower())}
        for block in broken:
            block.text = _BROKEN.sub(lambda found: _mend(found[1], found[2], words), block.text).replace(
                BREAK, "-"
            )
    return joined


def _mend(start: str, end: str, words: set[str]) -> str:
    """The document's other words tell "manu-facturing" from "weighted-average"."""
    if (start + end).lower() in words and end:
        return start + end
    is_compound = (
        not (start[-1:].islower() and end[:1].islower())
        or start.lower() in _KEEP_THEIR_HYPHEN
        or any(len(half) > 3 and half.lower() in words for half in (start, end))
    )
    return f"{start}-{end}" if is_compound else start + end
