"""The forms in which a company's name may be written."""

import re
import sys
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from .english import Usage, usage
from .vocabulary import (
    BROAD_WORDS,
    GIVEN_NAMES,
    GROUP_WORDS,
    LEGAL_FORMS,
    TRADE_WORDS,
)
from .words import (
    FILING_LENGTH,
    LAST_LETTER,
    Gap,
    Word,
    fold,
    plain_marks,
    split_words,
)

_LONGEST_NAME = 200
_LONGEST_BEGINNING = 12  # In words. A longer phrase is never read as one name.
# What lists of securities add to a name: a share class, a kind of security, a state of incorporation.
_NOTES = re.compile(
    r"""(?ix) \b(?:class|cl\.?|series)\ [a-z]\b.* | \ (?:-\ )?(?:common\ stock|ordinary\ shares)\b.*
    | \ (?:american\ depositary|(?:sponsored\ )?ad[rs]\b).* | ,\ an?\ .*
    | \ ?[/\\]\ ?(?:[a-z]{2}|new|adr|can)\ ?[/\\]?\ *$ | \ [/\\][a-z\ ]+[/\\]
    | (?:(?<=\binc)|(?<=corp)|(?<=\bco))\ (?:de|md|ny|new)$
    | \ '[a-c]'$ | (?:(?<=\binc)|(?<=\bco)|(?<=\bcorp))\.?[-\ ][a-c]$ | ,\ the$ | ^\ *the\ """
)
_BRACKETS = re.compile(r"\(([^()]*)\)?")
# Exxon of ExxonMobil, Citi of Citigroup.
_FIRST_PART = re.compile(r"[A-Z][a-z]{4,}(?=[A-Z])|(?i:(?P<stem>[a-z]{4,})(?=(?:group|corp)$))")


class Fit(IntEnum):
    """How much of a name a form leaves out. The company whose form leaves out least is meant."""

    WHOLE = 0  # only Inc and the like
    STEM = 1  # also Holdings, Technologies and the like
    BRAND = 2  # also its trade, or a founder's given name: Skyworks, Disney
    START = 3  # any of its last words: Goldman
    INITIALS = 4


class NameForm(Struct, frozen=True, order=True, gc=False):
    word: str  # what it is filed under
    letters: str
    fit: Fit
    word_count: int
    name: str  # the `name_key` of the whole name
    legal_form: str


@lru_cache(maxsize=20_000)
def name_forms(name: str) -> Sequence[NameForm]:
    """Cached, so that a read finds the forms that were worked out when the master was indexed."""
    words, legal_form = _without_legal_form(_words(name))
    if not words:
        return ()
    key = name_key(name)
    forms: dict[str, NameForm] = {}
    for letters, fit, word_count in sorted(_forms(name, words, legal_form), key=lambda form: form[1]):
        forms.setdefault(
            letters, NameForm(sys.intern(letters[:FILING_LENGTH]), letters, fit, word_count, key, legal_form)
        )
    return tuple(forms.values())


def name_key(name: str) -> str:
    """Equal for the spellings of one name: in any case and spacing, with or without Inc or Holdings."""
    words = _words(name)
    while len(words) > 1 and (words[-1].letters in LEGAL_FORMS or words[-1].letters in GROUP_WORDS):
        words.pop()
    letters = fold(name[:_LONGEST_NAME])
    # Words leave out the scripts that have no capitals, which would make all such names equal.
    return letters if max(letters, default="") > LAST_LETTER else _letters(words)


def _words(name: str) -> list[Word]:
    """The words of a name in reading order: "Lilly (Eli)" gives Eli Lilly."""
    name = _NOTES.sub("", " ".join(plain_marks(name[:_LONGEST_NAME]).split()))
    moved = [word for inside in _BRACKETS.findall(name) for word in split_words(inside)]
    words = split_words(_BRACKETS.sub(" ", name))
    return moved + words if all(map(_is_given_name, moved)) else words


def _without_legal_form(words: list[Word]) -> tuple[list[Word], str]:
    legal_form = ""
    while len(words) > 1 and words[-1].letters in LEGAL_FORMS:
        legal_form = words.pop().letters
    return words, legal_form


def _forms(name: str, words: list[Word], legal_form: str) -> Iterator[tuple[str, Fit, int]]:
    yield from _beginnings(words, Fit.WHOLE)
    given = _count_given_names(words)
    if 0 < given < len(words) and usage(words[given].all_letters) <= Usage.RARE:
        yield from _beginnings(words[given:], Fit.BRAND)
    # The SEC files some companies as people are filed: SCHWAB CHARLES CORP, HUNT J B TRANSPORT.
    if name.isupper() and not given and _count_given_names(words[1:]):
        trade = next((at for at in range(2, len(words)) if words[at].letters in TRADE_WORDS), len(words))
        yield from _beginnings([*words[1:trade], words[0], *words[trade:]], Fit.WHOLE)
    if (part := _FIRST_PART.match(words[0].written)) and usage(fold(part[0])) is Usage.NONE:
        yield fold(part[0]), Fit.STEM if part["stem"] else Fit.START, 1
    if len(words) > 2 or any(word.gap in (Gap.AND, Gap.AMPERSAND, Gap.OF) for word in words[1:]):
        initials = "".join("of" * (word.gap is Gap.OF) + word.letters[0] for word in words)
        yield initials, Fit.INITIALS, len(words)
        if len(initials) > 2 and legal_form in ("co", "corp"):
            yield initials + "c", Fit.INITIALS, len(words)


def _beginnings(words: list[Word], best: Fit) -> Iterator[tuple[str, Fit, int]]:
    fit = best
    for count in range(len(words), 0, -1):
        if count <= _LONGEST_BEGINNING or count == len(words):
            yield _letters(words[:count]), fit, count
        dropped = words[count - 1].letters
        if dropped in BROAD_WORDS or dropped in LEGAL_FORMS:
            fit = max(fit, Fit.STEM)
        else:
            fit = max(fit, Fit.BRAND if dropped in TRADE_WORDS else Fit.START)


def _letters(words: list[Word]) -> str:
    return "".join([word.all_letters for word in words])


def _is_given_name(word: Word) -> bool:
    is_initials = word.letters.isalpha() and (len(word.letters) == 1 or "." in word.written)
    return (is_initials and word.letters != "us") or word.letters in GIVEN_NAMES


def _count_given_names(words: list[Word]) -> int:
    return next((at for at, word in enumerate(words) if not _is_given_name(word)), len(words))
