"""What kind of text a row is, read from its indexed terms, and what kind of answer a query asks for."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Codes, Ints, among
from .corpus import Corpus
from .index import SearchIndex
from .segment import Segment
from .text import term_code, terms
from .vocabulary import CALCULATIONS, FIRST_PERSON, TIME_WORDS, UNITS

_READ_TERMS = 256  # of a row's content terms, and as many of its others
_READ_CHARACTERS = 2_000
_TABLE_BARS = 3

_ASKS_FIGURE = re.compile(rf"\d|\bhow (?:much|many)\b|\b(?:{'|'.join(CALCULATIONS.split())})", re.IGNORECASE)
_ASKS_TIME = re.compile(
    r"^\W*(?:since )?when\b|\bhow long\b|\b(?:what|which) (?:date|day|week|month|year)\b", re.IGNORECASE
)


class _Mark(IntEnum):
    BAR = 0
    UNIT = 1
    TIME = 2
    FIRST_PERSON = 3


_WORDS = {_Mark.BAR: "|", _Mark.UNIT: UNITS, _Mark.TIME: TIME_WORDS, _Mark.FIRST_PERSON: FIRST_PERSON}
_MARKED = sorted((term_code(term), mark) for mark, words in _WORDS.items() for term in terms(words))
_CODES: Codes = np.array([code for code, _ in _MARKED], np.uint32)
_MARKS: Ints = np.array([mark for _, mark in _MARKED], np.int64)
_COLON = term_code(":")


class Traits(NamedTuple):
    """For each of some rows."""

    length: Ints  # in content terms
    is_table: Bools
    has_unit: Bools  # such as `in thousands`
    has_time: Bools  # such as `last week`
    is_first_person: Bools
    is_labelled: Bools  # a colon comes before any stop word or other mark, as in `Ann: I sold`


def asks_for_figure(text: str) -> bool:
    return bool(_ASKS_FIGURE.search(text[:_READ_CHARACTERS]))


def asks_for_time(text: str) -> bool:
    return bool(_ASKS_TIME.search(text[:_READ_CHARACTERS]))


def traits(corpus: Corpus, positions: Ints) -> Traits:
    """Only these rows are read, and only the start of each. There must be at least one."""
    contents, others = zip(*_term_codes(corpus, positions), strict=True)
    pieces = [codes[:_READ_TERMS] for codes in (*contents, *others)]
    codes = np.concatenate(pieces)
    marked = among(codes, _CODES)
    rows = np.cumsum(list(map(len, pieces))).searchsorted(marked, "right") % len(positions)
    counts = np.zeros((len(_Mark), len(positions)), np.int64)
    np.add.at(counts, (_MARKS[_CODES.searchsorted(codes[marked])], rows), 1)
    return Traits(
        length=np.array(list(map(len, contents))),
        is_table=counts[_Mark.BAR] >= _TABLE_BARS,
        has_unit=counts[_Mark.UNIT] > 0,
        has_time=counts[_Mark.TIME] > 0,
        is_first_person=counts[_Mark.FIRST_PERSON] > 0,
        is_labelled=np.array([len(codes) > 0 and codes.item(0) == _COLON for codes in others]),
    )


def _term_codes(corpus: Corpus, positions: Ints) -> Iterator[tuple[Codes, Codes]]:
    """Each row's content terms, and its other terms."""
    segments, sizes = zip(*SearchIndex.segments(corpus.parts), strict=True)
    starts = np.cumsum([0, *sizes])
    numbers = starts.searchsorted(positions, "right") - 1
    for number, row in zip(numbers.tolist(), (positions - starts[numbers]).tolist(), strict=True):
        segment: Segment = segments[number]
        start = segment.code_bounds.item(row)
        middle = start + segment.lengths.item(row)
        yield segment.codes[start:middle], segment.codes[middle : segment.code_bounds.item(row + 1)]
