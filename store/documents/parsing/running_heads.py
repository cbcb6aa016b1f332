"""Dropping what is printed at the top or foot of page after page."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile

from . import shapes
from .blocks import Block
from .landmarks import PART, starts_like_landmark, statement_titled

_DEPTH = 4  # How many lines at each edge of a page may be running heads.
_LONGEST = 160
_FEWEST_PAGES = 3
_SHARE_OF_PAGES = 0.4  # Below a half, because left and right pages may differ.
_LONG_RUN = 8  # So many pages in a row prove a running head, even in one part of a long document.

_LINK = re.compile(r"(?:(?:back|return) to )?(?:table of )?contents", re.I)
_BARE_NUMBER = re.compile(r"\W{0,2}(?:page )?(?:[a-z]{1,3}-)?#(?: ?(?:of|/) ?\d+)?\W{0,2}")
_NUMBER = re.compile(r"(?<![\d,.$])(?!19\d\d|20\d\d)\d{1,4}(?![\d,%]|\.\d|-[KQF])")
_ROMAN = re.compile(r"\W{0,2}[ivx]{1,5}\W{0,2}")
_NAMES_THE_DOCUMENT = re.compile(r"\b(?:page|form|10-[kq]|report|inc|corp|corporation|plc|ltd)\b", re.I)
_ITEM_LABEL = re.compile(r"Items? \d\d?[A-C]?(?:, \d\d?[A-C]?)*", re.I)

# Whether it is at the top, its words with "#" for a page number, and how far that number is from the page's.
_Key = tuple[bool, str, int | None]


def drop_running_heads(blocks: list[Block]) -> list[Block]:
    pages = [list(page) for _, page in groupby(blocks, lambda block: block.page)]
    if len(pages) < _FEWEST_PAGES:
        return blocks
    repeats: defaultdict[_Key, dict[int, Block]] = defaultdict(dict)
    above_rows: set[int] = set()
    for page in pages:
        for top, edge in ((True, page[:_DEPTH]), (False, page[-_DEPTH:])):
            for block in edge:
                for key in _keys(block, top):
                    repeats[key].setdefault(block.page, block)
        for index, block in enumerate(page[:_DEPTH]):
            if any(below.kind in ("row", "header") for below in page[index + 1 : index + 3]):
                above_rows.add(id(block))

    running = _part_and_item_labels(pages)
    for key, places in repeats.items():
        if _is_running(key, places, len(pages), above_rows):
            found = list(places.values())
            # The heading of an item or a note may be repeated as a running head. The first is the heading.
            is_heading = starts_like_landmark(found[0].text) and not PART.fullmatch(found[0].text)
            running.update(map(id, found[1:] if is_heading else found))
    return [block for page in pages for block in _trimmed(page, running)]


def _part_and_item_labels(pages: Sequence[Sequence[Block]]) -> set[int]:
    """Some filers head each page "PART II" and "Item 7". Too few pages share an item to tell it by that."""
    labels = [
        (part, item)
        for page in pages
        for part, item in pairwise(page[:_DEPTH])
        if PART.fullmatch(part.text) and _ITEM_LABEL.fullmatch(item.text)
    ]
    is_habit = len(labels) >= max(_FEWEST_PAGES, _SHARE_OF_PAGES * len(pages)) or len(labels) >= _LONG_RUN
    return {id(block) for pair in labels for block in pair if is_habit}


def _keys(block: Block, top: bool) -> Iterator[_Key]:
    text = block.text
    if len(text) > _LONGEST or block.level or block.speaker or statement_titled(text):
        return
    if _ROMAN.fullmatch(text):
        yield top, "#", None
    if block.kind == "header" or (shapes.is_prose(text) and not _NAMES_THE_DOCUMENT.search(text[-12:])):
        return
    if block.kind != "row" or _NAMES_THE_DOCUMENT.search(text):
        yield top, text.lower(), None
    if starts_like_landmark(text):
        return
    for number in _NUMBER.finditer(text):
        words = f"{text[: number.start()]}#{text[number.end() :]}".lower()
        at_an_end = words[0] == "#" or words[-1] == "#" or "page #" in words
        is_name = words.count(" ") >= 2 and shapes.is_title(text)  # As in "Acme Tool Company 12".
        is_label = _NAMES_THE_DOCUMENT.search(text) or "|" in text or text.isupper() or is_name
        if _BARE_NUMBER.fullmatch(words) or (at_an_end and is_label and shapes.trailing_figures(text) < 3):
            yield top, words, int(number[0]) - block.page


def _is_running(key: _Key, places: dict[int, Block], pages: int, above_rows: set[int]) -> bool:
    _, words, _ = key
    if _BARE_NUMBER.fullmatch(words) or _LINK.fullmatch(words):
        return len(places) >= 2 and any(page + step in places for page in places for step in (1, 2))
    is_column_header = sum(id(block) in above_rows for block in places.values()) > 0.8 * len(places)
    if is_column_header and not _NAMES_THE_DOCUMENT.search(words):
        return False
    in_a_run = sum(page + 1 in places or page + 2 in places for page in places)
    return len(places) >= max(_FEWEST_PAGES, _SHARE_OF_PAGES * pages) or in_a_run >= _LONG_RUN


def _trimmed(page: Sequence[Block], running: set[int]) -> Sequence[Block]:
    top, foot = (
        len(list(takewhile(lambda block: id(block) in running, edge))) for edge in (page, page[::-1])
    )
    if top == len(page):  # With nothing between them, these lines are the page's content.
        return [block for block in page if _has_words(block.text)]
    return page[top : len(page) - foot]


def _has_words(text: str) -> bool:
    return not (_LINK.fullmatch(text) or _BARE_NUMBER.fullmatch(_NUMBER.sub("#", text.lower(), 1)))
