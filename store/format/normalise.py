"""The form in which tombstones compare texts.

Stored digests depend on it: any change to its output needs a new version, with the old one kept.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby
from typing import Any, Literal, cast

import regex
from confusable_homoglyphs import confusables  # pyright: ignore[reportMissingTypeStubs]

from .markup import without_markup

# Version 2 removes markup and then does what version 1 does, so the two agree on a text that has none.
NORMALISER_VERSION = 2

_DECOMPOSED_AT_ONCE = 128
_NON_ASCII_COST = 8

_INVISIBLE = regex.compile(r"(?V1)[[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Cs}]--[\s\x1c-\x1f]]")
_RAISED_OR_LOWERED = regex.compile(r"(?<=\d)(?=\p{No})")
_ACCENTS = regex.compile(r"(?<=[a-z0-9 ])\p{M}+")
_DASHES = regex.compile(r"[\p{Dash}\u2796\u02d7]")
_STOPS = regex.compile(r"(?V1)[\p{Terminal_Punctuation}--\p{ASCII}]")
_QUOTES = regex.compile(r"[\p{Quotation_Mark}\u00b4\u02bc]")
_WORD = regex.compile(r"[\p{L}\p{M}]+|[^\x00-\x7f]")
_MARKS = regex.compile(r"\p{M}{2,}")
# A piece never ends before a character that could combine with the one in front of it.
_COMPOSABLE_PIECE = regex.compile(r"(?s).{1,1000}[\p{M}\u1160-\u11ff\U00016d67]*")
_LATIN = re.compile(r"[A-Za-z]")
_TOKEN = re.compile(
    r"""
    (?:(?<!\w)\.)?\d+(?:[.,:]\d+)*      # a number, whole
    | [^\W\d_]+
    | (?<![^\W\d])- | -(?![^\W\d])      # a sign or a range, but not a hyphen between letters
    | !(?==)
    | [^\s\w.,;:!'"`-]
    """,
    re.VERBOSE,
)


def normalise(text: str, version: int = NORMALISER_VERSION) -> str:
    """Remove differences of markup, case, spacing, sentence punctuation, Unicode form and look-alikes.

    Whatever can change a figure's meaning stays: signs, decimals, brackets, percent and currency signs.
    """
    if version not in (1, 2):
        raise ValueError(f"Unknown normaliser version {version}")
    folded = fold(text if version == 1 else without_markup(visible_characters(text)))
    # Unlike findall, this loop lets other threads run.
    return " ".join([match[0] for match in _TOKEN.finditer(folded)] or folded.split())


def normal_forms(text: str) -> tuple[str, str]:
    """The output of versions 2 and 1, made only once if the text has no markup."""
    plain = without_markup(visible_characters(text))
    as_written = normalise(text, version=1)
    return as_written if plain == text else normalise(plain, version=1), as_written


def effort(text: str) -> int:
    """How many ASCII characters would take about as long to normalise."""
    return len(text) if text.isascii() else _NON_ASCII_COST * len(text)


def visible_characters(text: str) -> str:
    return _INVISIBLE.sub("", text).replace("\u2800", " ")


def fold(text: str) -> str:
    """Lower case, without invisible characters, and with look-alikes replaced by the ASCII they imitate."""
    if text.isascii() and text.isprintable():
        return text.lower()
    text = visible_characters(text)
    text = _RAISED_OR_LOWERED.sub(" ", _QUOTES.sub("'", text))  # or ten squared would become 102
    text = _STOPS.sub(". ", _DASHES.sub("-", _decompose("NFKD", text)))
    text = _WORD.sub(lambda match: _fold_word(match[0]), text)
    return _compose(_ACCENTS.sub("", text.lower()))


def _decompose(form: Literal["NFD", "NFKD"], text: str) -> str:
    """Equal to `unicodedata.normalize`, which takes quadratic time to sort a long run of combining marks."""
    if len(text) <= _DECOMPOSED_AT_ONCE:
        return unicodedata.normalize(form, text)
    starts = range(0, len(text), _DECOMPOSED_AT_ONCE)
    pieces = (unicodedata.normalize(form, text[start : start + _DECOMPOSED_AT_ONCE]) for start in starts)
    return _MARKS.sub(lambda match: _in_canonical_order(match[0]), "".join(pieces))


def _in_canonical_order(marks: str) -> str:
    """No mark moves past one whose combining class is 0."""
    runs = groupby(marks, lambda mark: unicodedata.combining(mark) == 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


def _compose(text: str) -> str:
    """Unicode's form NFC, made in pieces so that no single call keeps the interpreter lock for long."""
    if len(text) <= _DECOMPOSED_AT_ONCE:
        return unicodedata.normalize("NFC", text)
    pieces = _COMPOSABLE_PIECE.finditer(_decompose("NFD", text))
    return "".join(unicodedata.normalize("NFC", piece[0]) for piece in pieces)


def _fold_word(word: str) -> str:
    if word.isascii():
        return word
    if _LATIN.search(word):
        # Among Latin letters a foreign letter is read as it looks: Greek nu is `v`, but its capital is `N`.
        word = "".join(_look_alike(character) or character for character in word)
    return "".join(_look_alike(c.upper()) or _look_alike(c) or c for c in word.casefold())


@cache
def _look_alike(character: str) -> str | None:
    """The ASCII that Unicode's table of confusables gives for a character. ASCII stays as it is."""
    if character.isascii() or len(character) > 1:
        return None
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    table = cast(Any, confusables).confusables_data
    found: list[str] = sorted(entry["c"] for entry in table.get(character, ()) if entry["c"].isascii())
    if not found:
        return None
    # The table lists look-alikes of capital I under lower-case l.
    return "i" if found[0] == "l" and character.isupper() else found[0].lower()
