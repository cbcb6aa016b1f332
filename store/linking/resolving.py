"""Match a mention against the names that are known."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from .english import Usage, usage
from .evidence import Candidate, is_company, is_ticker
from .mentions import Mention
from .names import Fit, NameForm
from .phrases import Phrase
from .vocabulary import BROAD_WORDS, GROUP_WORDS, LEGAL_FORMS, TRADE_WORDS
from .words import Gap, Word, plain_marks, split_words

_Named = tuple[str, NameForm]


class Directory(Protocol):
    def names(self, word: str) -> Sequence[tuple[str, NameForm]]:
        """The company and the form, for each known form that is filed under `word`."""
        ...


class Match(Struct, frozen=True, gc=False):
    """A company for a name, or a ticker word, whose holder depends on the date."""

    company: str | None
    ticker: str | None
    first: int
    last: int
    owns_possessive: bool = False  # the name itself ends in 's, as Macy's does


def resolve(key: str, directory: Directory) -> tuple[Match, ...]:
    """What a mention names. Companies that have the same name are all given."""
    if key.startswith("$"):
        return (Match(None, key, 0, 0),)
    phrase = Phrase.of(key)
    candidates, initials = _candidates(phrase, directory)
    # A sure name beside a doubtful one supports it, as in "Walmart and Target".
    sure = {at for found in candidates if is_company(phrase, found, set()) for at in found.positions}
    matches: list[Match] = []
    named: set[int] = set()
    for found in candidates:
        if found.first in sure or is_company(phrase, found, sure):
            owns = found.owns_possessive and found.last == found.name_last
            matches += [Match(company, None, found.first, found.last, owns) for company in found.companies]
            named.update(found.positions)
    for at in range(len(phrase.words)):
        if at not in named and (ticker := phrase.ticker(at)) and is_ticker(phrase, at, named, at in initials):
            matches.append(Match(None, ticker, at, at))
    return tuple(sorted(matches, key=lambda match: match.first))


def span_of(text: str, mention: Mention, match: Match) -> tuple[int, int]:
    """The characters that matched: with a following "Inc" or "& Co", and without a possessive."""
    if mention.key.startswith("$"):
        return mention.start, mention.end
    words = split_words(plain_marks(text[mention.start : mention.end]))
    end = words[match.last].end + len("'s") * match.owns_possessive
    return mention.start + words[match.first].start, mention.start + end


def _candidates(phrase: Phrase, directory: Directory) -> tuple[list[Candidate], set[int]]:
    """The longest name at each place, from the left, and the words that are some company's initials."""
    candidates: list[Candidate] = []
    initials: set[int] = set()
    at = 0
    while at < len(phrase.words):
        filed = [named for word in phrase.filing_words(at) for named in directory.names(word)]
        if any(form.fit is Fit.INITIALS and form.letters == phrase.words[at].letters for _, form in filed):
            initials.add(at)
        if filed and (found := _longest(phrase.words, at, filed)):
            candidates.append(found)
            at = found.last
        at += 1
    return candidates, initials


def _longest(words: list[Word], first: int, filed: list[_Named]) -> Candidate | None:
    endings: dict[str, tuple[int, bool]] = {}
    letters = ""
    for at in range(first, len(words)):
        if at > first and words[at].gap is Gap.BRACKET:
            break
        endings[letters + words[at].letters] = (at, False)
        letters += words[at].all_letters
        endings[letters] = (at, words[at].possessive)
    fitting = [
        (company, form)
        for company, form in filed
        if form.letters in endings
        and (form.fit is not Fit.INITIALS or endings[form.letters] == (first, False))
    ]
    if not fitting:
        return None
    letters = max((form.letters for _, form in fitting), key=len)
    name_last, owns_possessive = endings[letters]
    is_word = name_last == first and usage(letters) > Usage.RARE
    last = _end_of_suffix(words, name_last, owns_possessive, usage(letters))
    suffix = {word.letters for word in words[name_last + 1 : last + 1]}
    meant = _meant([named for named in fitting if named[1].letters == letters], is_word, suffix)
    if not meant:
        return None
    form = min(form for _, form in meant)
    companies = sorted({company for company, _ in meant})
    return Candidate(companies, form, first, name_last, last, owns_possessive)


def _meant(fitting: list[_Named], is_word: bool, suffix: set[str]) -> list[_Named]:
    """Those of the companies with this form that it stands for: none, if it could be any of several."""
    best = min(form.fit for _, form in fitting)
    if best is Fit.WHOLE or not is_word:
        fitting = [named for named in fitting if named[1].fit is best]
    # A company's funds and subsidiaries have names that begin with its own.
    parent = min((form.name for _, form in fitting), key=len)
    if best is not Fit.WHOLE:
        if not all(form.name.startswith(parent) for _, form in fitting):
            return []
        fitting = [named for named in fitting if named[1].name == parent]
    return [named for named in fitting if named[1].legal_form in suffix] or fitting


def _end_of_suffix(words: list[Word], name_last: int, owns_possessive: bool, name_usage: Usage) -> int:
    """The last word of a name that is written more fully than it is known: Cisco Systems Inc for Cisco."""
    last = name_last
    if words[last].possessive and not owns_possessive:
        return last
    allowed = (
        TRADE_WORDS if name_usage is Usage.NONE else BROAD_WORDS if name_usage is Usage.RARE else GROUP_WORDS
    )
    for at in range(name_last + 1, len(words)):
        word = words[at]
        if word.gap in (Gap.OF, Gap.BRACKET, Gap.HYPHEN) or (
            word.gap in (Gap.AND, Gap.AMPERSAND) and word.letters != "co"
        ):
            break
        if word.letters in LEGAL_FORMS:
            last = at
        elif word.letters not in allowed or word.gap is not Gap.SPACE or words[at - 1].letters in LEGAL_FORMS:
            break
        elif word.written.lower() in ("group", "holdings", "cos"):
            last = at
        if word.possessive:
            break
    return last
