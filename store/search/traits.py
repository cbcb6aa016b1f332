"""What kind of text a row is, read from its indexed terms, and what kind of answer a query asks for."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Codes, Ints, among, run_starts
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
    lengths = np.zeros(len(positions), np.int64)
    pieces: list[Codes] = []  # A row has two: its content terms, and its other terms.
    owners: list[Ints] = []
    offset = 0
    for segment, rows in SearchIndex.segments(corpus.parts):
        if len(inside := ((positions >= offset) & (positions < offset + rows)).nonzero()[0]):
            at = positions[inside] - offset
            lengths[inside] = segment.lengths[at]
            pieces += _leading_codes(segment, at)
            owners += (inside, inside + len(positions))
        offset += rows
    codes = np.concatenate(pieces)
    owner = np.concatenate(owners).repeat(list(map(len, pieces)))
    marked = among(codes, _CODES)
    counts = np.zeros((len(_Mark), len(positions)), np.int64)
    np.add.at(counts, (_MARKS[_CODES.searchsorted(codes[marked])], owner[marked] % len(positions)), 1)
    firsts = run_starts(owner)
    is_labelled = np.zeros(2 * len(positions), np.bool_)
    is_labelled[owner[firsts]] = codes[firsts] == _COLON
    return Traits(
        lengths,
        is_table=counts[_Mark.BAR] >= _TABLE_BARS,
        has_unit=counts[_Mark.UNIT] > 0,
        has_time=counts[_Mark.TIME] > 0,
        is_first_person=counts[_Mark.FIRST_PERSON] > 0,
        is_labelled=is_labelled[len(positions) :],
    )


def _leading_codes(segment: Segment, rows: Ints) -> list[Codes]:
    """The first content terms of each row, and then the first other terms of each."""
    starts = segment.code_bounds[rows]
    middles = starts + segment.lengths[rows]
    starts, stops = (
        np.concatenate((starts, middles)),
        np.concatenate((middles, segment.code_bounds[rows + 1])),
    )
    stops = np.minimum(stops, starts + _READ_TERMS)
    return [segment.codes[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
