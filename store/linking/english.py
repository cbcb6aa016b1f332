"""How ordinary a word is in market writing."""

from enum import IntEnum
from functools import cache
from pathlib import Path

from . import vocabulary


class Usage(IntEnum):
    NONE = 0  # in no dictionary: Nvidia
    RARE = 1  # more often a name than a word: Oracle
    UNCOMMON = 2  # Carnival
    COMMON = 3  # Target
    GENERIC = 4  # a place, a person, a month or a trade: American, Johnson, Nov, Energy


def usage(word: str) -> Usage:
    return _usages().get(word, Usage.NONE)


@cache
def _usages() -> dict[str, Usage]:
    usages: dict[str, Usage] = {}
    group = Usage.NONE
    for line in Path(__file__).with_name("english.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = Usage[line.strip("[]").upper()]
        elif not line.startswith("#"):
            usages |= dict.fromkeys(line.split(), group)
    usages |= dict.fromkeys(vocabulary.MOSTLY_NAMES, Usage.RARE)
    usages |= dict.fromkeys(vocabulary.MARKET_WORDS, Usage.COMMON)
    for words in (
        vocabulary.TRADE_WORDS,
        vocabulary.LOOSE_WORDS,
        vocabulary.INDEXES,
        vocabulary.CALENDAR,
        vocabulary.PLACES,
        vocabulary.GIVEN_NAMES,
        vocabulary.SURNAMES,
    ):
        usages |= dict.fromkeys(words, Usage.GENERIC)
    return usages
