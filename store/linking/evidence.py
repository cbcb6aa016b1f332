"""Whether words that spell a known name, or look like a ticker, mean one here.

The more ordinary the words are, and the more of the name they leave out, the more the context must say.
"""

import re
from collections.abc import Set
from typing import NamedTuple

from . import vocabulary
from .context import After, Before, Case
from .english import Usage, usage
from .names import Fit, NameForm
from .phrases import Phrase
from .surroundings import Cue, Surroundings, surroundings
from .words import Gap, Word

_AMOUNT = re.compile(r"\d+[kmb]?")
_INNER_CAPITAL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_RESERVED = vocabulary.ABBREVIATIONS | vocabulary.LEGAL_FORMS | vocabulary.INDEXES | vocabulary.LOOSE_WORDS
# After a name in a headline, the last three are seldom part of it.
_TRADES = vocabulary.TRADE_WORDS - vocabulary.BROAD_WORDS - {"news", "investors", "market"}
_NOTES_ON_A_NAME = ("a", "b", "adr", "ai", "eu", "ipo", "uk", "us", "usa")
_ORDINARY_LEGAL_FORMS = ("company", "limited", "spa")


class Candidate(NamedTuple):
    """Words of a phrase that spell a form of a known name."""

    companies: list[str]
    form: NameForm
    first: int
    name_last: int
    last: int  # with a suffix such as Inc
    owns_possessive: bool

    @property
    def positions(self) -> range:
        return range(self.first, self.last + 1)


def is_company(phrase: Phrase, found: Candidate, named: Set[int]) -> bool:
    """`named` has the positions of the words that are known to name companies."""
    words, form = phrase.words[found.first : found.name_last + 1], found.form
    if form.fit is Fit.INITIALS:
        return _are_initials(words[0], phrase.case)
    if len(words) > form.word_count and len(form.letters) <= 4:
        return False  # scraps that happen to spell a short name
    possessive = phrase.words[found.last].possessive and not found.owns_possessive
    around = surroundings(phrase, found.first, found.last, named, possessive)
    if found.last > found.name_last and phrase.words[found.last].letters in vocabulary.LEGAL_FORMS:
        return len(words) > 1 or _word_with_legal_form(phrase.words[found.last], form, around, phrase.case)
    if around.after is After.THING or _is_filing_formula(phrase, found):
        return False
    if len(words) > 1:
        return _several_words(words, form, around)
    return _one_word(words[0], form, around, phrase.case)


def is_ticker(phrase: Phrase, at: int, named: Set[int], is_initials: bool) -> bool:
    """`is_initials` says that some company's name has these initials, as with UPS."""
    word = phrase.words[at]
    if not word.written.isalpha():
        return True  # a share class or a Reuters code
    if word.gap is Gap.BRACKET:
        if at - 1 in named:
            return word.letters not in _NOTES_ON_A_NAME
        if "".join(other.letters[0] for other in phrase.words[:at]).endswith(word.letters):
            return False  # the text defines an abbreviation
    if len(word.letters) == 1 or word.written.lower() in _RESERVED or word.letters in _RESERVED:
        return False
    around = surroundings(phrase, at, at, named, word.possessive)
    if around.following and around.following.gap is Gap.HYPHEN and around.following.letters.isdigit():
        return False  # COVID-19
    ordinary = Usage.COMMON if word.letters in vocabulary.AMBIGUOUS_TICKERS else usage(word.letters)
    if phrase.case is Case.CAPITALS or word.written.islower() or _is_shouted(phrase, at):
        return ordinary is Usage.NONE
    has_cue = around.cue > (Cue.WEAK if around.before is Before.LIST else Cue.NONE)  # not "Austin, TX"
    if ordinary <= Usage.UNCOMMON or has_cue or phrase.case is Case.QUERY:
        return True
    return is_initials and len(word.letters) > 2 and around.before is not Before.DETERMINER


def _is_filing_formula(phrase: Phrase, found: Candidate) -> bool:
    """Every filing has "Principal executive offices" and a "Principal Financial Officer"."""
    first, *rest = (word.letters for word in phrase.words[found.first :])
    if first != "principal" or not vocabulary.GROUP_WORDS.isdisjoint(rest):
        return False
    return found.first == found.last or "officer" in rest or "officers" in rest


def _is_shouted(phrase: Phrase, at: int) -> bool:
    """It is beside an ordinary word in capitals, as in a heading."""
    return phrase.case is not Case.QUERY and any(
        other.written.isupper() and usage(other.letters) >= Usage.COMMON
        for other in (*phrase.words[max(at - 1, 0) : at], *phrase.words[at + 1 : at + 2])
    )


def _word_with_legal_form(legal_form: Word, form: NameForm, around: Surroundings, case: Case) -> bool:
    """Before "Inc", a word names a company. It is this one, unless it is the end of a longer name."""
    ordinary = Usage.GENERIC if form.letters in _RESERVED else usage(form.letters)
    if ordinary >= Usage.COMMON and form.fit > Fit.STEM:
        return False
    is_own = form.legal_form == legal_form.letters
    if ordinary >= Usage.UNCOMMON and legal_form.written.lower() in _ORDINARY_LEGAL_FORMS and not is_own:
        return False
    if around.previous is None or (ordinary is Usage.NONE and form.fit is Fit.WHOLE):
        return True
    if ordinary is Usage.GENERIC or usage(around.previous.letters) in (Usage.NONE, Usage.GENERIC):
        return False
    return case is not Case.PROSE or ordinary <= Usage.RARE


def _several_words(words: list[Word], form: NameForm, around: Surroundings) -> bool:
    if usage(form.letters) is Usage.GENERIC or (form.fit > Fit.STEM and _runs_on(around)):
        return False  # New York, Dow Jones
    usages = [usage(word.all_letters) for word in words]
    if min(usages) <= Usage.RARE:
        return True
    if form.fit is Fit.START:
        return around.stands_out
    if len(words) != form.word_count or (form.fit is Fit.BRAND and min(usages) >= Usage.COMMON):
        if around.previous or around.before is Before.DETERMINER:
            return False
        return around.stands_out or around.cue > Cue.NONE
    # "Which Is the Best Buy?"
    is_idiom = around.before is Before.DETERMINER and set(usages) == {Usage.COMMON}
    return not is_idiom or around.capital_tells or around.cue > Cue.NONE


def _one_word(word: Word, form: NameForm, around: Surroundings, case: Case) -> bool:
    ordinary = usage(form.letters)
    if (form.letters in _RESERVED and "&" not in word.written) or form.letters in vocabulary.INDEXES:
        return False
    if _AMOUNT.fullmatch(form.letters):
        return not form.letters.isdigit() and _is_no_amount(around)
    if ordinary is Usage.NONE and len(form.letters) <= (2 if form.fit <= Fit.STEM else 3):
        return _few_letters(word, form, around)
    is_coined = ordinary is Usage.NONE and (
        form.fit is Fit.WHOLE or bool(_INNER_CAPITAL.search(word.written))
    )
    if around.previous and _is_personal(around.previous):
        return is_coined and (around.cue > Cue.NONE or not word.written.istitle())
    if is_coined:
        return True
    if _runs_on(around) and (case is Case.PROSE or form.fit is not Fit.STEM):
        return False  # Apple Hospitality
    if ordinary <= Usage.RARE:
        return _rare_word(ordinary, form, around)
    return _ordinary_word(ordinary, form, around)


def _rare_word(ordinary: Usage, form: NameForm, around: Surroundings) -> bool:
    previous, following = around.previous, around.following
    if previous and (previous.letters == "big" or (form.fit > Fit.WHOLE and _is_unknown(previous))):
        return False  # the Big Apple, Barnes & Noble
    if following and following.gap is Gap.OF and ordinary is Usage.RARE:
        return False  # the Oracle of Omaha
    if form.fit is Fit.WHOLE:
        return True
    if ordinary is Usage.RARE and form.fit > Fit.STEM:
        return around.cue > Cue.NONE or around.stands_out
    if following is None or not following.written.istitle():
        return True
    if ordinary is Usage.NONE and following.letters in vocabulary.BROAD_WORDS:
        return True
    return not (around.capital_tells or _is_unknown(following))  # Lilly Ledbetter


def _ordinary_word(ordinary: Usage, form: NameForm, around: Surroundings) -> bool:
    if ordinary is Usage.GENERIC or form.fit is Fit.START or around.before is Before.DETERMINER:
        return False
    if around.previous and (ordinary is Usage.COMMON or form.fit > Fit.WHOLE or _is_unknown(around.previous)):
        return False
    if form.letters == form.name:
        return around.stands_out or around.cue > Cue.NONE
    # Filings capitalise many words that also begin the name of some company.
    return around.cue >= (Cue.WEAK if around.stands_out or ordinary is Usage.UNCOMMON else Cue.STRONG)


def _few_letters(word: Word, form: NameForm, around: Surroundings) -> bool:
    """HP, or CVS for CVS Health."""
    if not word.written.isupper() or len(form.letters) == 1 or "." in word.written:
        return False
    if form.letters in vocabulary.AMBIGUOUS_TICKERS:
        return around.cue > Cue.NONE and form.fit is Fit.WHOLE
    return form.fit is Fit.WHOLE or (form.fit < Fit.START and not _runs_on(around))


def _is_no_amount(around: Surroundings) -> bool:
    """Tells "3M shares fell" from "sold 3M shares"."""
    if around.previous:
        return False
    if around.after is After.NOUN:
        return around.before is Before.NOTHING
    return around.after is After.VERB or around.before is Before.KIND


def _are_initials(word: Word, case: Case) -> bool:
    """J&J, BofA and TSMC. Fewer plain capitals than four would fit some company by chance."""
    if word.letters in _RESERVED or word.letters in vocabulary.AMBIGUOUS_TICKERS or usage(word.letters):
        return False
    if "&" in word.written or word.letters[1:3] == "of":
        return "&" in word.written or not word.written.istitle()
    return word.written.isupper() and len(word.letters) > 3 and case is not Case.CAPITALS


def _runs_on(around: Surroundings) -> bool:
    """The words go on as the name of another business would."""
    following = around.following
    return bool(following and following.written[0].isupper() and following.letters in _TRADES)


def _is_personal(word: Word) -> bool:
    is_initial = len(word.letters) == 1 and word.letters.isalpha()
    return is_initial or word.letters in vocabulary.GIVEN_NAMES or word.letters in vocabulary.TITLES


def _is_unknown(word: Word) -> bool:
    """It can only be somebody's name."""
    if not word.written[0].isupper() or word.letters in _RESERVED:
        return False
    return usage(word.letters) is Usage.NONE or word.letters in vocabulary.SURNAMES
