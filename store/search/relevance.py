"""How well each memory answers a query on its own, before its session is considered."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from zoneinfo import ZoneInfo

import numpy as np

from ..times import DAY
from .arrays import Bools, Floats, Floats32, Ints
from .columns import NO_ROWS, whole
from .corpus import Corpus
from .keywords import KeywordMatches
from .periods import named_periods
from .versions import FIRST_RANKER, RANKER_VERSION
from .vocabulary import STOP_WORDS

MEANING_WEIGHT = 0.6
SUBJECT_WEIGHT = 0.3
PERIOD_WEIGHT = 1.0
INSTRUMENT_WEIGHT = 1.0

_UNRELATED = 0.15 * MEANING_WEIGHT
_NAME = re.compile(r"\^?\w+(?:[./&=:@-]\w+)*")
_MAX_LABELS = 72
_EXACT_HALF_LIVES = 30
_RAREST_TERMS = 32


@dataclass
class Query:
    text: str
    vector: bytes
    limit: int
    as_of: int  # microseconds since the epoch
    timezone: ZoneInfo
    half_life_days: float | None = None
    similarity_threshold: float | None = None  # a cosine; ignored without a model
    outcome_weight: float = 0.0  # 0 to 1
    track_signal: Callable[[int], float] | None = None  # a position's track record, -1 to 1
    about: Ints = field(default_factory=lambda: NO_ROWS)  # positions about a company that the text names
    relevant_only: bool = False
    ranker: int = RANKER_VERSION
    periods: list[tuple[int, int]] = field(init=False)  # the calendar periods that the text mentions

    def __post_init__(self) -> None:
        self.periods = named_periods(self.text, self.as_of, self.timezone, self.ranker != FIRST_RANKER)


class Relevance:
    """A query's scores. `total` is above 0 exactly at the positions that may be returned.

    Only `total` is computed for every position, and in place: at a million rows, each new array costs
    milliseconds.
    """

    def __init__(
        self, corpus: Corpus, query: Query, keywords: KeywordMatches, cosines: Floats32 | None
    ) -> None:
        self._corpus = corpus
        self._keyword, self.leading, self.questions, _, self._by_term = keywords
        self.cosines = cosines
        self._best_keyword = self._keyword.max() or np.float32(1)
        self._keyword /= self._best_keyword
        about = query.about[corpus.visible[query.about]]
        if self.cosines is None:
            eligible, self.total = self._keyword > 0, self._keyword.copy()
            eligible[about] = True
        else:
            eligible = corpus.visible
            if query.similarity_threshold is not None:
                eligible = eligible & (self.cosines >= query.similarity_threshold)
            shifted = _shift(self.cosines)
            shifted *= eligible
            self._closest = float(shifted.max()) or 1.0
            self.total = _meaning(shifted, self._closest)
            self.total += self._keyword

        on_subject = np.zeros(len(eligible), np.bool_)
        labelled = _with_named_labels(corpus, query.text)
        self.authored = [positions for (name, _), positions in labelled.items() if name == "agent_name"]
        for positions in (*self.leading, *labelled.values()):
            on_subject[positions] = True
        self._bonuses = {"subject": (on_subject, np.float32(SUBJECT_WEIGHT))}
        if periods := query.periods:
            self._bonuses["period"] = (dated_in(corpus, periods), np.float32(PERIOD_WEIGHT))
        if len(about):
            self._bonuses["instrument"] = (corpus.mask(about), np.float32(INSTRUMENT_WEIGHT))
        for earned, weight in self._bonuses.values():
            self.total[earned.nonzero()[0]] += weight
        self.total *= eligible

    def matches(self, at: Ints) -> dict[str, Floats32]:
        """The parts of a score that come from a memory's text. Only these boost the rest of its session."""
        if self.cosines is None:
            return {"keyword": self._keyword[at]}
        return {"keyword": self._keyword[at], "meaning": _meaning(_shift(self.cosines[at]), self._closest)}

    def matched(self, at: Ints) -> Floats32:
        """The sum of `matches`, or 0 for a position that may not be returned."""
        return reduce(np.add, self.matches(at).values()) * (self.total[at] > 0)

    def keyword_by_term(self, at: Ints) -> Floats32:
        """`keyword` along one more axis, which has a 0 and then the share of each of the rarest terms."""
        bounds, positions, scores, weights = self._by_term
        held = [number for number in range(len(weights)) if bounds[number] < bounds[number + 1]]
        rarest = sorted(held, key=weights.__getitem__, reverse=True)[:_RAREST_TERMS]
        slots = np.zeros(len(self.total), np.int32)  # Each row of `at` has one, and all others share slot 0.
        slots[at.ravel()] = np.arange(1, at.size + 1)
        shares = np.zeros((at.size + 1, len(rarest) + 1), np.float32)
        for column, number in enumerate(rarest, 1):
            span = slice(bounds[number], bounds[number + 1])
            shares[slots[positions[span]], column] = scores[span]
        return shares[slots[at]] / self._best_keyword

    def bonuses(self, at: Ints) -> dict[str, Floats32]:
        """The parts of a score for matching a subject, a period or a company that the query mentions."""
        return {name: earned[at] * weight for name, (earned, weight) in self._bonuses.items()}

    def decay(self, query: Query) -> Floats | None:
        if not query.half_life_days:
            return None
        return decay(whole(self._corpus.known_at), self.total, self._keyword, query)


def decay(known_at: Ints, total: Floats32, keyword: Floats32, query: Query) -> Floats | None:
    """A factor for each row that halves with each half-life of age. None without a half-life."""
    if not query.half_life_days:
        return None
    halvings = np.maximum(query.as_of - known_at, 0) / max(query.half_life_days * DAY, 1)
    # A memory that is unrelated to the query decays as much as the oldest, so recency cannot promote it.
    unrelated = (total < _UNRELATED) & (keyword == 0)
    np.maximum(halvings, unrelated * (halvings * (total > 0)).max(), out=halvings)
    # After many half-lives the decay slows, so that old memories' scores do not all round to 0.
    slowed = np.log(np.maximum(halvings / _EXACT_HALF_LIVES, 1))
    slowed += 1
    slowed *= _EXACT_HALF_LIVES
    np.minimum(halvings, slowed.clip(max=900), out=halvings)
    return np.exp2(np.negative(halvings, out=halvings), out=halvings)


def meaning_of(cosines: Floats32, closest: float) -> Floats32:
    """The `meaning` part, which is greatest for the cosine `closest` and any above it."""
    return _meaning(_shift(np.minimum(cosines, np.float32(closest))), closest + 1.01)


def _shift(cosines: Floats32) -> Floats32:
    """Make cosines positive, so that multiplying by a mask ranks the excluded rows last."""
    return cosines + np.float32(1.01)


def _meaning(shifted: Floats32, closest: float) -> Floats32:
    """In place: the eighth power of the ratio to the closest, which halves about every 0.13 of cosine."""
    shifted *= np.float32(1 / closest)
    for _ in range(3):
        shifted *= shifted
    shifted *= np.float32(MEANING_WEIGHT)
    return shifted


def _with_named_labels(corpus: Corpus, text: str) -> dict[tuple[str, str], Ints]:
    """By field and value, the positions of memories whose author or symbol the query names."""
    labels: dict[tuple[str, str], None] = {}
    for name in _NAME.findall(text):
        if name.isupper() or name.lower() not in STOP_WORDS:
            named = [("agent_name", name.lower()), ("symbols", name), ("symbols", name.upper())]
            labels |= dict.fromkeys(named)
        if len(labels) >= _MAX_LABELS:
            break
    return {label: positions for label in labels if len(positions := corpus.labelled(*label))}


def dated_in(corpus: Corpus, periods: list[tuple[int, int]]) -> Bools:
    inside = np.zeros(len(corpus.visible), np.bool_)
    for start, end in periods:
        for times in (whole(corpus.known_at), whole(corpus.valid_from)):
            inside |= (times >= start) & (times < end)
    return inside


def with_label(corpus: Corpus, field: str, text: str) -> Ints:
    """The positions whose `symbols` or `agent_name` the query has, the first exactly as it is written."""
    names = [name for name in _NAME.findall(text) if name.isupper() or name.lower() not in STOP_WORDS]
    values = list(dict.fromkeys(names if field == "symbols" else map(str.lower, names)))[: _MAX_LABELS // 2]
    return np.concatenate([NO_ROWS, *(corpus.labelled(field, value) for value in values)])
