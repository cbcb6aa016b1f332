"""Turn text into the terms that keyword search matches."""

import re
import threading
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple, cast
from zlib import crc32

import regex
import Stemmer

from .vocabulary import SPELLINGS, STOP_WORDS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc"
NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_PIECE = regex.compile(
    r"(?V1)(?P<quarter>(?<!\p{L})[Qq][1-4](?!\d)|(?<!\d)[1-4]Q(?!\p{L}))"
    r"|(?<=\b(?i:fy)'?)(?P<short_year>[0-9]{2}(?!\d))"
    r"|(?<=\p{Sc}[\d.,]{0,15}\d)(?P<scale>(?:[kKmMbBtT]|mm|MM)\b)"
    r"|(?P<abbreviation>\b[A-Za-z][&/][A-Za-z]\b)|(?P<initials>\b[A-Z](?:\.[A-Z])+\b)"
    rf"|(?P<number>{NUMBER})|(?P<unspaced>[{_UNSPACED}]+)"
    rf"|(?P<word>[\p{{L}}--[{_UNSPACED}]][[\p{{L}}\p{{M}}]--[{_UNSPACED}]]*)"
    r"|(?<=\p{L})(?P<clitic>'(?i:s|t|d|m|re|ve|ll)\b)|(?P<mark>\S)"
)
_COMPOUND = re.compile(r"\^\w+|(?<!\w)\w+(?:[./&=-]\w+)+")
_IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cs}\u0300-\u036f\u064b-\u0652]")
# Unicode normalisation takes quadratic time on a run of combining marks, so text is normalised in short
# stretches. A stretch includes the marks and Hangul letters that combine with its last character.
_STRETCH = regex.compile(r"(?s).{1,200}[\p{M}\u1160-\u11ff\u3131-\u318e\uff9e\uff9f]{0,30}")
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2212\u2010\u2013", "''\"\"---")
_ORDINALS = ("first", "second", "third", "fourth")
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}
_LONGEST_TICKER = 5
_LONGEST_CACHED = 40
# `regex` releases the interpreter lock only for a chunk this long: regaining it takes longer than a short
# match.
_LONG_CHUNK = 20_000

_stemmer: Any = cast(Any, Stemmer).Stemmer("english", 0)
_stemmer_lock = threading.Lock()


class _Chunk(NamedTuple):
    """The terms of one chunk: a run of characters between spaces."""

    content: list[str]  # stems and numbers
    exact: list[str]  # spellings that stemming loses: `BRK.B`, or `IT` and `UPS` in capitals
    filler: list[str]  # stop words and punctuation
    words: list[str]  # the content words, unstemmed


class QueryTerms(NamedTuple):
    phrase: list[str]
    exact: list[str]
    names: list[str]  # the first term of each word that has a capital


def terms(text: str) -> list[str]:
    """Every term under which a text is indexed: its stems in order, then exact spellings and filler."""
    chunks = _chunks(text)
    content_terms = [term for chunk in chunks for term in chunk.content]
    return content_terms + [term for chunk in chunks for term in chunk.exact + chunk.filler]


def words(text: str) -> list[str]:
    """The content words of a text, in lower case and unstemmed."""
    return [word for chunk in _chunks(text) for word in chunk.words]


def query_terms(text: str) -> QueryTerms:
    """The terms to look for. Stop words and punctuation count only when a query has nothing else."""
    chunks = _chunks(text)
    phrase = [term for chunk in chunks for term in chunk.content]
    exact = [term for chunk in chunks for term in chunk.exact]
    if not phrase:
        exact += [term for chunk in chunks for term in chunk.filler]
    capitalised = _chunks(" ".join(chunk for chunk in text.split() if chunk != chunk.lower()))
    return QueryTerms(phrase, exact, [chunk.content[0] for chunk in capitalised if chunk.content])


def term_code(term: str) -> int:
    """A term's 32-bit hash. With a shared vocabulary instead, one memory could affect another's codes."""
    return crc32(term.encode()) or 1


def term_codes(text: str) -> tuple[bytes, bytes]:
    """The codes of `terms(text)` as little-endian bytes: those of its content, and those of the rest."""
    codes = [
        _codes(chunk) if len(chunk) > _LONGEST_CACHED else _cached_codes(chunk) for chunk in text.split()
    ]
    return b"".join([content for content, _ in codes]), b"".join([rest for _, rest in codes])


def _codes(chunk: str) -> tuple[bytes, bytes]:
    if chunk.isascii() and chunk.isalpha() and not chunk.isupper() and chunk.lower() not in STOP_WORDS:
        return term_code(_stem(chunk.lower())).to_bytes(4, "little"), b""
    content, exact, filler, _ = _analyse(chunk)
    return _pack(content), _pack(exact + filler)


def _pack(terms: list[str]) -> bytes:
    packed = bytearray()
    for term in terms:
        packed += term_code(term).to_bytes(4, "little")
    return bytes(packed)


def _chunks(text: str) -> list[_Chunk]:
    # Cache only short ASCII chunks: in other scripts, a short chunk can give hundreds of terms.
    return [
        _cached_analyse(chunk) if len(chunk) <= _LONGEST_CACHED and chunk.isascii() else _analyse(chunk)
        for chunk in text.split()
    ]


def _without_accents(stretch: str) -> str:
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", stretch), concurrent=False)
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_MARKS)


def _analyse(chunk: str) -> _Chunk:
    found = _Chunk([], [], [], [])
    if not chunk.isascii():
        stretches = _STRETCH.finditer(chunk, concurrent=False)
        chunk = "".join([_without_accents(stretch[0]) for stretch in stretches])
    elif chunk.isalpha():
        _add_word(found, chunk)
        return found
    for match in _PIECE.finditer(chunk, concurrent=len(chunk) > _LONG_CHUNK):
        piece = match[0]
        match match.lastgroup:
            case "word":
                _add_word(found, piece)
            case "abbreviation":
                found.content.append(piece.lower())
                found.words.append(piece.lower())
            case "initials":
                _add_word(found, piece.replace(".", ""))
            case "number":
                found.content.append(plain_number(piece))
            case "quarter":
                found.content.extend((_ORDINALS[int(piece.strip("Qq")) - 1], "quarter"))
            case "short_year":
                found.content.append(("19" if piece >= "70" else "20") + piece)
            case "scale":
                found.content.append(_SCALES[piece[0].lower()])
            case "unspaced":
                pairs = [piece[start : start + 2] for start in range(len(piece) - 1)]
                found.content.extend(character for character in piece)  # A generator lets other threads run.
                found.content.extend(pairs)
                found.words.extend(pairs)
            case _:
                found.filler.append(piece)
    found.filler[:] = dict.fromkeys(found.filler)
    if names := _compound_names(chunk):
        known = set(found.content)
        found.exact.extend(name for name in names if name != name.upper() and name not in known)
    return found


def _compound_names(chunk: str) -> list[str]:
    """The names in a chunk that contain punctuation, such as `brk.b` and `^vix`."""
    if not any(mark in chunk for mark in "^./&=-"):
        return []
    # Normalising may have put spaces in the chunk, and made it eighteen times as long.
    return [match[0].lower() for part in chunk.split(" ") for match in _COMPOUND.finditer(part)]


def _add_word(found: _Chunk, piece: str) -> None:
    word = piece.casefold()
    is_ticker = piece.isupper() and len(piece) <= _LONGEST_TICKER and piece != "I"
    if word in STOP_WORDS:
        found.filler.append(word)
    else:
        found.content.append(_stem(word))
    if is_ticker and (len(piece) > 1 or word in STOP_WORDS):
        found.exact.append(piece)
    if len(word) > 1 and word not in STOP_WORDS:
        found.words.append(word)


def plain_number(number: str) -> str:
    """One spelling of a number: `1,200` and `1200.0` both give `1200`."""
    number = number.replace(",", "")
    return number.rstrip("0").rstrip(".") if "." in number else number


def _stem(word: str) -> str:
    with _stemmer_lock:
        return _stemmer.stemWord(SPELLINGS.get(word, word))


_cached_analyse = lru_cache(maxsize=1 << 14)(_analyse)
_cached_codes = lru_cache(maxsize=1 << 16)(_codes)
