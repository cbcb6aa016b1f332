"""The form in which tombstones compare texts.

Stored digests depend on it: any change to its output needs a new version, with the old one kept.
"""

import re
import unicodedata
from functools import cache
from typing import Any, cast

import regex
from confusable_homoglyphs import confusables  # pyright: ignore[reportMissingTypeStubs]

NORMALISER_VERSION = 1

_INVISIBLE = regex.compile(r"(?V1)[[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Cs}]--[\s\x1c-\x1f]]")
_RAISED_OR_LOWERED = regex.compile(r"(?<=\d)(?=\p{No})")
_ACCENTS = regex.compile(r"(?<=[a-z0-9 ])\p{M}+")
_DASHES = regex.compile(r"[\p{Dash}\u2796\u02d7]")
_STOPS = regex.compile(r"(?V1)[\p{Terminal_Punctuation}--\p{ASCII}]")
_QUOTES = regex.compile(r"[\p{Quotation_Mark}\u00b4\u02bc]")
_WORD = regex.compile(r"[\p{L}\p{M}]+|[^\x00-\x7f]")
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
    """Remove differences of case, spacing, sentence punctuation, Unicode form and look-alike letters.

    Whatever can change a figure's meaning stays: signs, decimals, brackets, percent and currency signs.
    """
    if version != 1:
        raise ValueError(f"Unknown normaliser version {version}")
    folded = fold(text)
    return " ".join(_TOKEN.findall(folded) or folded.split())


def fold(text: str) -> str:
    """Lower case, without invisible characters, and with look-alikes replaced by the ASCII they imitate."""
    if text.isascii() and text.isprintable():
        return text.lower()
    text = _INVISIBLE.sub("", text).replace("\u2800", " ")
    text = _RAISED_OR_LOWERED.sub(" ", _QUOTES.sub("'", text))  # or ten squared would become 102
    text = _STOPS.sub(". ", _DASHES.sub("-", unicodedata.normalize("NFKD", text)))
    text = _WORD.sub(lambda match: _fold_word(match[0]), text)
    return unicodedata.normalize("NFC", _ACCENTS.sub("", text.lower()))


def _fold_word(word: str) -> str:
    if word.isascii():
        return word
    if _LATIN.search(word):
        # Among Latin letters a stranger is read as it looks: Greek nu is `v`, but its capital is `N`.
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
    # The table files capital I under lower-case l.
    return "i" if found[0] == "l" and character.isupper() else found[0].lower()
