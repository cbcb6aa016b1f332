"""How well each memory answers a query on its own, before its session is considered."""

import re
from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, Floats32, Ints
from .corpus import Corpus
from .keywords import match_keywords
from .periods import named_periods
from .query import Query
from .vocabulary import STOP_WORDS

MEANING_WEIGHT = 0.5
MEANING_RANGE = 0.3  # a cosine this far below the best one counts for nothing
SUBJECT_WEIGHT = 0.3
PERIOD_WEIGHT = 1.0

_FAINT = 1 / 1024  # keeps what is out of range in order of cosine, behind everything else
_NAME = re.compile(r"\^?\w+(?:[./&=:@-]\w+)*")
_MAX_NAMES = 24
_MICROSECONDS_PER_DAY = 86_400_000_000
_EXACT_HALF_LIVES = 30


@dataclass
class Relevance:
    """Arrays by position. Only eligible positions hold anything of meaning."""

    eligible: Bools
    cosines: Floats32 | None
    matches: dict[str, Floats32]  # what the text says; its session shares in these
    bonuses: dict[str, Floats32]  # whom and when it is about
    matched: Floats32  # the sum of `matches`; 0 where not eligible
    total: Floats32  # the sum of both; 0 where not eligible


def relevance(corpus: Corpus, query: Query) -> Relevance:
    found = match_keywords(corpus, query.text)
    keyword = found.scores.astype(np.float32)
    keyword /= keyword.max() or 1
    matches = {"keyword": keyword}
    cosines = None
    if query.vector and corpus.dimensions:
        cosines = corpus.cosines(query.vector)
        matches["meaning"] = _meaning(cosines, corpus.visible)
        eligible = corpus.visible
        if query.similarity_threshold is not None:
            eligible = eligible & (cosines >= query.similarity_threshold)
        matched = keyword + matches["meaning"]
        matched *= eligible
    else:
        eligible, matched = keyword > 0, keyword
    subject = np.zeros(len(keyword), np.float32)
    for positions in (found.leading, *_named(corpus, query.text)):
        subject[positions] = SUBJECT_WEIGHT
    bonuses = {"subject": subject}
    total = matched + subject
    if periods := named_periods(query.text, query.as_of, query.timezone):
        bonuses["period"] = _dated_in(corpus, periods) * np.float32(PERIOD_WEIGHT)
        total += bonuses["period"]
    total *= eligible
    return Relevance(eligible, cosines, matches, bonuses, matched, total)


def decay(corpus: Corpus, found: Relevance, as_of: int, half_life_days: float) -> Floats:
    """A factor for each position that halves with each half-life of age."""
    half_life = max(half_life_days * _MICROSECONDS_PER_DAY, 1)
    halvings = np.maximum(as_of - corpus.known_at, 0) / half_life
    # Far back the decay slows, so that old memories keep distinct scores instead of all reaching 0.
    ancient = halvings > _EXACT_HALF_LIVES
    slowed = _EXACT_HALF_LIVES * (1 + np.log(halvings[ancient] / _EXACT_HALF_LIVES))
    halvings[ancient] = np.minimum(slowed, 900)
    # Being new must not lift a memory that has nothing to do with the query.
    halvings[found.total <= 3 * _FAINT] = halvings.max(where=found.eligible, initial=0)
    return np.exp2(-halvings)


def _meaning(cosines: Floats32, visible: Bools) -> Floats32:
    lifted = cosines + np.float32(1.5)  # above 0, so that the mask can be a product
    lifted *= visible
    meaning = lifted - (lifted.max() - np.float32(MEANING_RANGE))
    meaning *= np.float32(MEANING_WEIGHT / MEANING_RANGE)
    lifted *= np.float32(_FAINT)
    return np.maximum(meaning, lifted, out=meaning)


def _named(corpus: Corpus, text: str) -> list[Ints]:
    """The positions of memories whose author or symbol the query names."""
    labels: dict[tuple[str, str], None] = {}
    for name in _NAME.findall(text):
        if name.isupper() or name.lower() not in STOP_WORDS:
            labels |= dict.fromkeys(
                [("agent_name", name.lower()), ("symbols", name), ("symbols", name.upper())]
            )
        if len(labels) >= 3 * _MAX_NAMES:
            break
    return [positions for label in labels if len(positions := corpus.labelled(*label))]


def _dated_in(corpus: Corpus, periods: list[tuple[int, int]]) -> Bools:
    inside = np.zeros(len(corpus.visible), np.bool_)
    for start, end in periods:
        for times in (corpus.known_at, corpus.valid_from):
            inside |= (times >= start) & (times < end)
    return inside
