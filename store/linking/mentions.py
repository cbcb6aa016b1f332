"""The phrases of a text that may name a company, found with no knowledge of any company."""

import re
from typing import NamedTuple

_PHRASE = re.compile(r"\$[A-Za-z]{1,6}(?:[./-][A-Za-z])?\b|\b[A-Z]\w{0,30}(?: [A-Z]\w{0,30}){0,5}")


class Mention(NamedTuple):
    key: str
    start: int
    end: int


def find_mentions(text: str) -> list[Mention]:
    return [Mention(found[0], *found.span()) for found in _PHRASE.finditer(text)]


def mention_keys(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_PHRASE.findall(text)))


def query_mentions(query: str) -> list[Mention]:
    return find_mentions(query) + [Mention(m[0].title(), *m.span()) for m in re.finditer(r"\b[a-z]+", query)]


def lookup_words(key: str) -> tuple[str, ...]:
    if key.startswith("$"):
        return (ticker_word(key[1:]),)
    return (*key.lower().split(), *(ticker_word(word) for word in key.split() if word.isupper()))


def ticker_word(symbol: str) -> str:
    return "$" + re.sub(r"[-/ ]", ".", symbol.strip().upper())
