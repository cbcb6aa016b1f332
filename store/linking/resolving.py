"""Matching a mention against the names that are known."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from finagent_memory.store.linking.mentions import Mention, ticker_word
from finagent_memory.store.linking.names import NameForm


class Directory(Protocol):
    def names(self, word: str) -> Sequence[tuple[str, NameForm]]: ...


class Match(NamedTuple):
    company: str | None
    ticker: str | None
    first: int
    last: int


def resolve(key: str, directory: Directory) -> list[Match]:
    if key.startswith("$"):
        return [Match(None, ticker_word(key[1:]), 0, 0)]
    matches: list[Match] = []
    words = tuple(key.lower().split())
    for at, written in enumerate(key.split()):
        named = [
            Match(company, None, at, at + len(form.words) - 1)
            for company, form in directory.names(words[at])
            if words[at : at + len(form.words)] == form.words
        ]
        if not named and written.isupper() and len(written) > 2:
            named = [Match(None, ticker_word(written), at, at)]
        matches += dict.fromkeys(named)
    return matches


def span_of(text: str, mention: Mention, match: Match) -> tuple[int, int]:
    words = text[mention.start : mention.end].split(" ")
    start = mention.start + sum(len(word) + 1 for word in words[: match.first])
    return start, start + len(" ".join(words[match.first : match.last + 1]))
