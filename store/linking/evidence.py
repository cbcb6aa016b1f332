"""Whether words that spell a known name, or look like a ticker, mean one here.

The more ordinary the words are, and the more of the name they leave out, the more the context must say.
"""

import re
from enum import IntEnum
from typing import NamedTuple

from finagent_memory.store.linking import vocabulary
from finagent_memory.store.linking.context import After, Before, Case
from finagent_memory.store.linking.english import Usage, usage
from finagent_memory.store.linking.names import Fit, NameForm
from finagent_memory.store.linking.phrases import Phrase
from finagent_memory.store.linking.words import Gap, Word

_AMOUNT = re.compile(r"\d+[kmb]")
_INNER_CAPITAL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_TOUCHING = (Gap.SPACE, Gap.HYPHEN)
_NEVER_TICKERS = (
    vocabulary.ABBREVIATIONS | vocabulary.LEGAL_FORMS | vocabulary.INDEXES | vocabulary.LOOSE_WORDS
)


class Candidate(NamedTuple):
    companies: list[str]
    form: NameForm
    first: int
    name_last: int
    last: int  # with a suffix such as Inc
    owns_possessive: bool

    @property
    def positions(self) -> range:
        return range(self.first, self.last + 1)


class _Cue(IntEnum):
    NONE = 0
    WEAK = 1  # "Target fell", "Target's"
    STRONG = 2  # "Target shares", "retailer Gap"


class _Setting(NamedTuple):
    """The surroundings of some words of a phrase."""

    previous: Word | None  # a word that touches them, and may be part of one longer name with them
    following: Word | None
    before: Before
    after: After
    cue: _Cue
    capital_tells: bool  # they have a capital where ordinary words have none


def is_company(phrase: Phrase, found: Candidate, sure: set[int]) -> bool:
    """`sure` has the positions of the words that are known to name companies."""
    words = phrase.words[found.first : found.name_last + 1]
    form = found.form
    setting = _setting(phrase, found.first, found.last, sure, found.owns_possessive)
    if form.fit is Fit.INITIALS:
        return _are_initials(words[0], phrase.case)
    suffix = {word.letters for word in phrase.words[found.name_last + 1 : found.last + 1]}
    if suffix & vocabulary.LEGAL_FORMS:
        return _is_whole_name(phrase, found, setting)
    if setting.after is After.THING:
        return False
    if len(words) > 1:
        return _several_words_name(words, form, setting)
    return _one_word_names(words[0], form, setting, phrase.case)


def is_ticker(phrase: Phrase, at: int, named: set[int], is_initials: bool) -> bool:
    """`is_initials` says that some company's name has these initials, as with UPS."""
    word = phrase.words[at]
    if not word.written.isalpha():
        return True  # a share class or a Reuters code
    if word.gap is Gap.BRACKET:
        if at - 1 in named:
            return word.letters not in ("a", "b", "us", "uk")
        if "".join(other.letters[0] for other in phrase.words[:at]).endswith(word.letters):
            return False  # the text defines an abbreviation
    if len(word.written) == 1 or word.letters in _NEVER_TICKERS or word.written.lower() != word.letters:
        return False
    following = phrase.words[at + 1] if at + 1 < len(phrase.words) else None
    if following and following.gap is Gap.HYPHEN and following.letters.isdigit():
        return False  # COVID-19
    ordinary = Usage.COMMON if word.letters in vocabulary.AMBIGUOUS_TICKERS else usage(word.letters)
    if phrase.case is Case.CAPITALS or word.written.islower():
        return ordinary is Usage.NONE
    setting = _setting(phrase, at, at, named, False)
    # Among other words in capitals it is part of a heading or a shout.
    if any(
        other and other.written.isupper() and usage(other.letters) >= Usage.COMMON and not _is_lead(other)
        for other in (setting.previous, setting.following)
    ):
        return ordinary is Usage.NONE
    if ordinary <= Usage.UNCOMMON or setting.cue > _Cue.NONE:
        return True
    return (
        is_initials
        and ordinary is Usage.COMMON
        and len(word.letters) > 2
        and setting.before is not Before.DETERMINER
    )


def _is_whole_name(phrase: Phrase, found: Candidate, setting: _Setting) -> bool:
    """Before "Inc", the words name a company. It is this one, unless they are the end of a longer name."""
    if found.name_last > found.first:
        return True
    ordinary = usage(found.form.letters)
    if ordinary >= Usage.COMMON and found.form.fit is Fit.START:
        return False
    # In a headline these are words of their own.
    if ordinary >= Usage.UNCOMMON and phrase.words[found.last].written.lower() in (
        "company",
        "limited",
        "spa",
    ):
        if found.form.legal_form != phrase.words[found.last].letters:
            return False
    previous = setting.previous
    if previous is None or (ordinary is Usage.NONE and found.form.fit is Fit.WHOLE):
        return True
    if ordinary is Usage.GENERIC or usage(previous.letters) in (Usage.NONE, Usage.GENERIC):
        return False
    return phrase.case is not Case.PROSE or ordinary <= Usage.RARE


def _several_words_name(words: list[Word], form: NameForm, setting: _Setting) -> bool:
    if usage(form.letters) is Usage.GENERIC:
        return False  # New York, Dow Jones
    rarest = min(usage(word.all_letters) for word in words)
    respaced = len(words) != form.word_count
    if form.fit > Fit.STEM and _runs_on(setting):
        return False
    if rarest <= Usage.RARE:
        return True
    if respaced or form.fit is Fit.START or (form.fit is Fit.BRAND and rarest >= Usage.COMMON):
        alone = setting.previous is None and setting.following is None
        is_plain_name = setting.capital_tells and alone and setting.before is not Before.DETERMINER
        return is_plain_name or (
            setting.cue > _Cue.NONE and form.fit < Fit.START and setting.previous is None
        )
    # "Which Is the Best Buy?"
    idiom = setting.before is Before.DETERMINER and rarest is Usage.COMMON and not setting.capital_tells
    return not idiom or setting.cue > _Cue.NONE or any(usage(word.letters) is Usage.GENERIC for word in words)


def _one_word_names(word: Word, form: NameForm, setting: _Setting, case: Case) -> bool:
    ordinary = usage(form.letters)
    previous, following = setting.previous, setting.following
    if form.letters in vocabulary.INDEXES or (form.letters in _NEVER_TICKERS and "&" not in word.written):
        return False
    if _AMOUNT.fullmatch(form.letters):
        # "Sold 3M shares" is an amount.
        in_list = setting.after is After.VERB or setting.cue is _Cue.WEAK
        return in_list or (setting.before is Before.NOTHING and not previous and setting.cue is _Cue.STRONG)
    if len(form.letters) <= (2 if form.fit <= Fit.STEM else 3) and ordinary is Usage.NONE:
        return word.written.isupper() and len(form.letters) > 1 and _is_short_name(form, setting)
    if previous and _is_personal(previous) and not _INNER_CAPITAL.search(word.written):
        return ordinary is Usage.NONE and form.fit is Fit.WHOLE and setting.cue > _Cue.NONE
    if ordinary is Usage.NONE and (form.fit is Fit.WHOLE or _INNER_CAPITAL.search(word.written)):
        return True
    if following and following.letters in vocabulary.TRADE_WORDS - vocabulary.BROAD_WORDS:
        is_name_part = following.written[0].isupper() and following.letters not in (
            "news",
            "investors",
            "market",
        )
        if is_name_part and (case is Case.PROSE or form.fit is not Fit.STEM):
            return False  # Apple Hospitality
    if ordinary <= Usage.RARE:
        if form.fit is Fit.WHOLE:
            return not (previous and previous.letters == "big")
        if previous and usage(previous.letters) is Usage.NONE and previous.written.istitle():
            return False  # Harrison Ford
        if ordinary is Usage.RARE and form.fit is Fit.START:
            return setting.cue > _Cue.NONE or (setting.capital_tells and not previous and not following)
        return not (following and following.written.istitle() and _ends_a_name(following, setting, ordinary))
    return _ordinary_word_names(ordinary, form, setting)


def _ordinary_word_names(ordinary: Usage, form: NameForm, setting: _Setting) -> bool:
    if ordinary is Usage.GENERIC or form.fit is Fit.START or setting.before is Before.DETERMINER:
        return False
    if ordinary is Usage.UNCOMMON and form.fit is Fit.WHOLE and setting.cue > _Cue.NONE:
        return True
    if setting.previous:
        return False
    if setting.cue is _Cue.STRONG or (setting.cue is _Cue.WEAK and _leaves_out_little(ordinary, form)):
        return True
    return setting.capital_tells and setting.following is None


def _leaves_out_little(ordinary: Usage, form: NameForm) -> bool:
    return form.letters == form.name or ordinary is Usage.UNCOMMON


def _is_short_name(form: NameForm, setting: _Setting) -> bool:
    if form.letters in vocabulary.AMBIGUOUS_TICKERS:
        return setting.cue > _Cue.NONE and form.fit is Fit.WHOLE
    return form.fit is Fit.WHOLE or (form.fit < Fit.START and not _runs_on(setting))


def _ends_a_name(following: Word, setting: _Setting, ordinary: Usage) -> bool:
    if following.letters in vocabulary.BROAD_WORDS and ordinary is Usage.NONE:
        return False
    if setting.capital_tells:
        return True
    return usage(following.letters) is Usage.NONE or following.letters in vocabulary.SURNAMES


def _runs_on(setting: _Setting) -> bool:
    """The words go on as the name of another business would."""
    following = setting.following
    return bool(following and following.written[0].isupper() and following.letters in vocabulary.TRADE_WORDS)


def _are_initials(word: Word, case: Case) -> bool:
    """J&J, BofA and TSMC. Fewer plain capitals than four would fit some company by chance."""
    if word.letters in _NEVER_TICKERS or word.letters == "ma" or usage(word.letters) is not Usage.NONE:
        return False
    if "&" in word.written or word.letters[1:3] == "of":
        return not word.written.istitle() or "&" in word.written
    return word.written.isupper() and len(word.letters) > 3 and case is not Case.CAPITALS


def _is_personal(word: Word) -> bool:
    is_initial = len(word.letters) == 1 and word.letters.isalpha()
    return is_initial or word.letters in vocabulary.GIVEN_NAMES or word.letters in vocabulary.TITLES


def _is_lead(word: Word) -> bool:
    return word.letters in vocabulary.LEADS


def _setting(phrase: Phrase, first: int, last: int, sure: set[int], owns_possessive: bool) -> _Setting:
    previous, before = _left(phrase, first, sure)
    following, after = _right(phrase, last, sure)
    possessive = phrase.words[last].possessive and not owns_possessive
    if possessive:
        following, after = None, After.VERB
    if after is After.NOUN or (before is Before.LEAD and following is None):
        cue = _Cue.STRONG
    else:
        cue = _Cue.WEAK if after is After.VERB else _Cue.NONE
    capital_tells = (
        phrase.case is Case.PROSE and before is not Before.NOTHING and phrase.words[first].written.istitle()
    )
    return _Setting(previous, following, before, after, cue, capital_tells)


def _left(phrase: Phrase, first: int, sure: set[int]) -> tuple[Word | None, Before]:
    if first == 0:
        return None, phrase.before
    word, previous = phrase.words[first], phrase.words[first - 1]
    if word.gap is Gap.AND:
        return None, Before.LEAD if first - 1 in sure else Before.WORD
    if word.gap is Gap.OF:
        return (None, Before.LEAD) if previous.letters in vocabulary.OWNED else (previous, Before.WORD)
    if word.gap not in _TOUCHING:
        return None, Before.NOTHING
    if _is_lead(previous):
        return None, Before.LEAD
    if previous.possessive:
        return None, Before.DETERMINER
    if previous.letters in vocabulary.LOOSE_WORDS or (previous.written.islower() and word.written.istitle()):
        return None, Before.WORD
    return previous, Before.WORD


def _right(phrase: Phrase, last: int, sure: set[int]) -> tuple[Word | None, After]:
    if last + 1 == len(phrase.words):
        return None, phrase.after
    following = phrase.words[last + 1]
    if following.gap is Gap.BRACKET:
        is_own_ticker = following.letters not in _NEVER_TICKERS and len(following.letters) > 1
        return None, After.NOUN if is_own_ticker else After.OTHER
    if following.gap is Gap.AND:
        return None, After.VERB if last + 1 in sure else After.OTHER
    if following.gap is Gap.BREAK or following.letters in vocabulary.LOOSE_WORDS:
        return None, After.OTHER
    if following.gap is Gap.SPACE:
        for words, after in (
            (vocabulary.COMPANY_NOUNS, After.NOUN),
            (vocabulary.COMPANY_VERBS, After.VERB),
            (vocabulary.OTHER_THINGS, After.THING),
        ):
            if following.letters in words:
                return None, after
        if following.written.islower() and phrase.words[last].written.istitle():
            return None, After.OTHER
    return following, After.OTHER
