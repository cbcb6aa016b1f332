"""What a memory gains from the rest of its session, by the part that it plays there."""

from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats, Floats32, Ints, greatest_in_run
from .corpus import Corpus
from .relevance import Relevance
from .traits import Traits, asks_for_figure, asks_for_time, traits

BEST_SHARE = 0.55  # of `session` comes from the session's best match, and the rest from the memory's own
SPREAD_WEIGHT = 0.5  # of what the session's memories match between them, beyond the best one
# By distance in the session, what a memory gains of a term's score there if it lacks that term.
NEARBY_SHARES = {-4: 0.3, -3: 0.4, -2: 0.7, -1: 0.9, 1: 0.6, 2: 0.5, 3: 0.3}
NEARBY_WEIGHT = 1.3
ANSWER_WEIGHT = 0.5  # of the previous memory's match, when that asks a question
SELF_CONTAINED_TERMS = 300  # The longer a text, the less it gains from others' words: from here on, nothing.
TABLE_WEIGHT = 0.7  # of the session's best match
CAPTION_WEIGHT = 0.6  # of the match of the session's best table: once for being short, once for a unit
CAPTION_TERMS = 40
SPEAKER_WEIGHT = 0.15  # of the score; twice that in the first person
TIME_WEIGHT = 0.25  # of the score

_DISTANCES = np.array([0, *NEARBY_SHARES])[:, np.newaxis]
_SHARES = np.array([1, *NEARBY_SHARES.values()], np.float32)[:, np.newaxis]


class Sessions(NamedTuple):
    """The visible memories of some sessions, each session together and in its order."""

    positions: Ints
    session: Ints
    matched: Floats32
    best: Floats32  # the greatest `matched` in each one's session
    is_question: Bools


def session_gains(
    corpus: Corpus, text: str, relevance: Relevance, sessions: Sessions, chosen: Ints
) -> dict[str, Floats]:
    """Parts of the scores of some members of `sessions`. `chosen` are their indexes, ascending."""
    at, session = sessions.positions[chosen], sessions.session[chosen]
    matched, best = sessions.matched[chosen].astype(np.float64), sessions.best[chosen].astype(np.float64)
    kind = traits(corpus, at)
    nearby, spread = _borrowed_terms(relevance, sessions, chosen)
    dependence = _shortness(kind, SELF_CONTAINED_TERMS)
    gains = {
        "session": matched + BEST_SHARE * (best - matched) + SPREAD_WEIGHT * dependence * spread,
        "neighbours": dependence * (NEARBY_WEIGHT * nearby + ANSWER_WEIGHT * _answered(sessions, chosen)),
    }
    so_far = relevance.total[at] + gains["session"] + gains["neighbours"]
    if kind.is_table.any() and asks_for_figure(text):
        # A table has few words to match. Its caption gives its subject and units, but no row's label.
        like_caption = _shortness(kind, CAPTION_TERMS) + kind.has_unit
        as_caption = CAPTION_WEIGHT * like_caption * greatest_in_run(matched * kind.is_table, session)
        gains["table"] = np.where(kind.is_table, TABLE_WEIGHT * best, as_caption)
    if asks_for_time(text):
        gains["when"] = so_far * (TIME_WEIGHT * kind.has_time)
    if relevance.authored or relevance.leading:
        gains["speaker"] = so_far * _speaker_shares(corpus, relevance, sessions, chosen, kind)
    return gains


def _borrowed_terms(relevance: Relevance, sessions: Sessions, chosen: Ints) -> tuple[Floats, Floats]:
    """A conversation names its subject once, so a query's terms are often spread over several memories.

    Gives what each one's neighbours add to its `keyword`, and what its session adds to the best `keyword`.
    """
    session = sessions.session[chosen]
    wanted = chosen + _DISTANCES
    near = wanted.clip(0, len(sessions.positions) - 1)
    by_term = relevance.keyword_by_term(sessions.positions[near])
    by_term *= (_SHARES * ((near == wanted) & (sessions.session[near] == session)))[:, :, np.newaxis]
    own = by_term[0]
    spread = _sum_of_terms(greatest_in_run(own, session)) - greatest_in_run(_sum_of_terms(own), session)
    return _sum_of_terms(by_term.max(axis=0) - own), spread


def _answered(sessions: Sessions, chosen: Ints) -> Floats32:
    """The match of the previous memory, if that asks a question."""
    previous = chosen - 1
    follows = (chosen > 0) & (sessions.session[previous] == sessions.session[chosen])
    return sessions.matched[previous] * (follows & sessions.is_question[previous])


def _speaker_shares(
    corpus: Corpus, relevance: Relevance, sessions: Sessions, chosen: Ints, kind: Traits
) -> Floats:
    """Where several speak, prefer the one that the query names, above all when it speaks of itself."""
    authored, leading = (
        corpus.mask(np.concatenate([chosen[:0], *named]))[sessions.positions]
        for named in (relevance.authored, relevance.leading)
    )
    has_others = greatest_in_run(~(authored | leading), sessions.session)[chosen]
    speaks = has_others & (authored[chosen] | (leading[chosen] & kind.is_labelled))
    return np.where(kind.is_first_person, 2 * SPEAKER_WEIGHT, SPEAKER_WEIGHT) * speaks


def _shortness(kind: Traits, long: int) -> Floats:
    return np.maximum(1 - kind.length / long, 0)


def _sum_of_terms(by_term: Floats32) -> Floats:
    return by_term.cumsum(axis=1, dtype=np.float64)[:, -1]  # `sum` promises no order of adding.
