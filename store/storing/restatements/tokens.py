"""From a text to sentences of tokens: figures, periods, concepts of the lexicon, names and other words."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from ...format.markup import without_markup
from ...format.normalise import fold, visible_characters
from ...search.text import terms
from ...search.vocabulary import STOP_WORDS
from . import figures, periods
from .figures import Figure
from .lexicon import CLASSES, UNSTEMMED
from .periods import Period


class Token(NamedTuple):
    kind: str  # A class of the lexicon, or: figure, period, name, noun, verb, stop or mark.
    key: str  # Equal for tokens that mean the same. A concept's starts with `#`.
    written: str
    figure: Figure | None = None
    periods: tuple[Period, ...] = ()


_LONGEST_SENTENCE = 120  # In tokens. A longer one, such as a row of a table, is cut.
_PIECE = re.compile(
    rf"""(?P<period>(?a:{periods.PATTERN})) | (?P<figure>(?a:{figures.PATTERN}))
    | (?P<word>(?-i:[ABC][ABCa]{{0,2}}[-+](?!\w))|p/e|[^\W_]{{1,40}}(?:&\w{{1,3}}\b)?)
    | (?P<mark>'s\b|[,;:?&<>-])""",
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bvs\.)\s+(?=[^a-z\d])|\n(?![a-z])")
_ABBREVIATED = re.compile(r"\b(Inc|Corp|Co|Ltd|Mr|Ms|Dr|St)\.")
_REWRITTEN = {"n't": " not", "can't": "cannot", "won't": "will not", "U.S.": "USA", "U.K.": "UK", "US": "USA"}
_REWRITE = re.compile(r"can't|won't|n't|\bU\.[SK]\.|\bUS\b(?!\$| dollar)")
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u2010\u2011\u2013\u2212\u2014\u00d7", "''----,x")
_COMMON_ENDINGS = ("ors", "ions", "ments", "ists", "tion", "ment")  # Few names have these.
_NEVER_IN_NAMES = frozenset(("measure", "filler", "office", "judgement"))
_ARTICLES = frozenset(("a", "an", "the", "its", "their", "his", "her", "our"))


def sentences(text: str) -> Iterator[list[Token]]:
    text = without_markup(text if text.isascii() else visible_characters(text).translate(_PLAIN_MARKS))
    if not text.isascii():
        text = "".join(unicodedata.normalize("NFKC", text[at : at + 200]) for at in range(0, len(text), 200))
    text = _REWRITE.sub(lambda match: _REWRITTEN[match[0]], _ABBREVIATED.sub(r"\1", text))
    for sentence in dict.fromkeys(_SENTENCE_END.split(text)):
        tokens = list(_with_concepts(list(_pieces(figures.in_digits(" ".join(sentence.split()))))))
        for start in range(0, len(tokens), _LONGEST_SENTENCE):
            yield tokens[start : start + _LONGEST_SENTENCE]


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    word = fold(word)
    if word in UNSTEMMED or not word.isalpha():
        return "rating" if word == "ratings" else word
    found = terms(word)
    return found[0] if found and word.isascii() else word


def _pieces(sentence: str) -> Iterator[Token]:
    for match in _PIECE.finditer(sentence):
        written = match[0]
        if match.lastgroup == "period":
            yield Token("period", "", written, periods=tuple(periods.periods_of(match)))
        elif match.lastgroup == "figure":
            yield Token("figure", "", written, figures.figure_of(match))
        elif match.lastgroup == "mark":
            yield Token("mark", written.lower(), written)
        elif written.lower() not in _ARTICLES or (written == "A" and match.start()):
            yield _word(written)
        elif written == "a" and sentence.startswith(" share", match.end()):
            yield _word("per")


@lru_cache(maxsize=1 << 15)
def _word(written: str) -> Token:
    lower = written.lower()
    if (lower in STOP_WORDS or lower == "over") and not (written.isupper() and written != "I"):
        return Token("stop", lower, written)
    describes = lower.endswith(("ed", "ing", "ly"))
    is_common = written.istitle() and len(written) > 7 and (describes or lower.endswith(_COMMON_ENDINGS))
    if written != lower and not is_common:
        return Token("name", stem(written), written)
    return Token("verb" if describes else "noun", stem(written), written)


def _with_concepts(tokens: list[Token]) -> Iterator[Token]:
    """Replace the longest phrase of the lexicon at each place by its concepts."""
    concepts, beginnings = _phrases()
    has_lower_case = any(token.kind in ("noun", "verb") and token.written.islower() for token in tokens)
    last_name, start = None, 0
    while start < len(tokens):
        phrase, found, end = (), None, start + 1
        for place in range(start, len(tokens)):
            if tokens[place].key in ("-", "'s") and phrase:
                continue
            phrase = (*phrase, tokens[place].key)
            if phrase in concepts:
                found, end = concepts[phrase], place + 1
            if phrase not in beginnings:
                break
        token = tokens[start]
        if end == start + 1 and has_lower_case and last_name == start - 1 and _may_be_name(token, found):
            token, found = token._replace(kind="name"), None
        if found is None:
            last_name = start if token.kind == "name" else None
            yield token
        else:
            yield from (Token(kind, key, token.written) for kind, key in found)
        start = end


def _may_be_name(token: Token, concepts: list[tuple[str, str]] | None) -> bool:
    """Whether a word continues the name before it, as in `Vertex Steel`, but not in `Acme Revenue`."""
    is_word = token.kind in ("name", "noun", "verb") and token.written.istitle()
    return is_word and not any(kind in _NEVER_IN_NAMES for kind, _ in concepts or ())


_Phrase = tuple[str, ...]


@cache
def _phrases() -> tuple[dict[_Phrase, list[tuple[str, str]]], set[_Phrase]]:
    """The class and the key of each phrase's concepts, and every beginning of a longer phrase."""
    concepts: dict[_Phrase, list[tuple[str, str]]] = {}
    for kind, listed in CLASSES.items():
        for group in listed.split(";"):
            spellings = [spelling.split() for spelling in group.split(",")]
            concept = (kind, "#" + " ".join(spellings[0]))
            for phrase in {tuple(_word(word).key for word in words) for words in spellings}:
                if kind != "filler" or phrase not in concepts:
                    concepts.setdefault(phrase, []).append(concept)
    return concepts, {phrase[:length] for phrase in concepts for length in range(1, len(phrase))}
