"""What stands on either side of some words of a phrase, within the phrase or beyond it."""

from collections.abc import Set
from enum import IntEnum
from typing import NamedTuple

from . import vocabulary
from .context import AFTER_WORD, BEFORE_WORD, After, Before, Case
from .phrases import Phrase
from .words import Gap, Word

_JOINING = (Gap.AND, Gap.AMPERSAND)


class Cue(IntEnum):
    """How plainly the surroundings speak of a company."""

    NONE = 0
    WEAK = 1  # "Target fell", "Target's", "trim Target"
    STRONG = 2  # "Target shares", "retailer Gap"


class Surroundings(NamedTuple):
    previous: Word | None  # a word that may be part of one longer name with these
    following: Word | None
    before: Before
    after: After
    cue: Cue
    capital_tells: bool  # they have a capital where an ordinary word would have none

    @property
    def stands_out(self) -> bool:
        alone = self.previous is None and self.following is None
        return self.capital_tells and alone and self.before is not Before.DETERMINER


def surroundings(phrase: Phrase, first: int, last: int, named: Set[int], possessive: bool) -> Surroundings:
    """`named` has the positions of the words that are known to name companies."""
    previous, before = _left(phrase, first, named)
    following, after = (None, After.VERB) if possessive else _right(phrase, last, named)
    if after is After.LABEL:
        return Surroundings(previous, following, before, after, Cue.NONE, False)
    if after is After.NOUN or (before is Before.KIND and following is None):
        cue = Cue.STRONG
    elif after is After.VERB or (before in (Before.VERB, Before.LIST) and following is None):
        cue = Cue.WEAK
    else:
        cue = Cue.NONE
    is_whole_query = phrase.case is Case.QUERY and len(phrase.words) == 1
    in_sentence = phrase.case in (Case.PROSE, Case.QUERY) and before is not Before.NOTHING
    capital_tells = (in_sentence or is_whole_query) and phrase.words[first].written.istitle()
    return Surroundings(previous, following, before, after, cue, capital_tells)


def _left(phrase: Phrase, first: int, named: Set[int]) -> tuple[Word | None, Before]:
    if first == 0:
        return None, phrase.before
    word, previous = phrase.words[first], phrase.words[first - 1]
    if word.gap in _JOINING:
        if first - 1 in named:
            return None, Before.VERB
        return previous if word.gap is Gap.AMPERSAND else None, Before.WORD  # Barnes & Noble
    if word.gap is Gap.OF:
        return (None, Before.KIND) if previous.letters in vocabulary.OWNED else (previous, Before.WORD)
    if word.gap in (Gap.BREAK, Gap.BRACKET):
        return None, Before.NOTHING
    if previous.possessive:
        return None, Before.DETERMINER
    if previous.letters in BEFORE_WORD:
        return None, BEFORE_WORD[previous.letters]
    if previous.letters in vocabulary.LOOSE_WORDS or (previous.written.islower() and word.written.istitle()):
        return None, Before.WORD
    return previous, Before.WORD


def _right(phrase: Phrase, last: int, named: Set[int]) -> tuple[Word | None, After]:
    if last + 1 == len(phrase.words):
        return None, phrase.after
    following = phrase.words[last + 1]
    if following.gap is Gap.BRACKET:
        is_own_ticker = following.letters[0] == phrase.words[last].letters[0]
        return None, After.NOUN if is_own_ticker else After.OTHER
    if following.gap in _JOINING:
        if last + 1 in named:
            return None, After.VERB
        return following if following.gap is Gap.AMPERSAND else None, After.OTHER
    if following.gap is Gap.BREAK or following.letters in vocabulary.LOOSE_WORDS:
        return None, After.OTHER
    if following.gap is Gap.SPACE:
        if following.letters in AFTER_WORD:
            return None, AFTER_WORD[following.letters]
        if following.letters in vocabulary.OTHER_NAMES:
            return None, After.THING
        if following.written.islower() and phrase.words[last].written.istitle():
            return None, After.OTHER
    return following, After.OTHER
