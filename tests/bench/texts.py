"""The data sets, and an endless supply of texts made from the headlines."""

import csv
import json
import random
from dataclasses import dataclass

HEADLINES = "headlines/sp500_headlines_2008_2024.csv"
LABELLED_SETS = {"LoCoMo": "locomo", "TAT-QA": "tatqa", "FinanceBench": "financebench"}
FILES = (
    HEADLINES,
    *(f"{folder}/{name}.jsonl" for folder in LABELLED_SETS.values() for name in ("memories", "queries")),
)

_QUERY_WORDS = 6


class Texts:
    """No text comes twice, and none is a headline, so no cache ever holds one."""

    def __init__(self, headlines, seed):
        self.headlines = headlines
        self._words = [words for title, _ in headlines if len(words := title.split()) >= _QUERY_WORDS]
        self._given = {title for title, _ in headlines}
        self._random = random.Random(seed)

    def memory(self):
        """The first half of one headline, and the second half of another."""
        return self._new(self._spliced)

    def query(self):
        """Six words of one headline, in their order."""
        return self._new(self._picked)

    def date(self):
        return self._random.choice(self.headlines)[1]

    def dated(self, count):
        """Made memories as (text, date), oldest first, spread over time as the headlines are."""
        return [(self.memory(), date) for date in sorted(self.date() for _ in range(count))]

    def _new(self, make):
        while (text := make()) in self._given:
            pass
        self._given.add(text)
        return text

    def _spliced(self):
        first, second = self._random.choices(self._words, k=2)
        return " ".join(first[: len(first) // 2] + second[len(second) // 2 :])

    def _picked(self):
        words = self._random.choice(self._words)
        return " ".join(words[at] for at in sorted(self._random.sample(range(len(words)), _QUERY_WORDS)))


@dataclass(frozen=True)
class LabelledSet:
    memories: list[dict]
    queries: list[dict]

    @property
    def scopes(self):
        """The memories of each agent, in their order."""
        scopes = {}
        for memory in self.memories:
            scopes.setdefault(memory["scope"], []).append(memory)
        return scopes


def read_headlines(data):
    """Each as (title, date)."""
    with (data / HEADLINES).open(encoding="utf-8", newline="") as file:
        return [(row["Title"], row["Date"]) for row in csv.DictReader(file)]


def write_headlines(path, headlines):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Title", "Date"), *headlines])
    return path


def read_labelled(data, name, most=None):
    """With `most`, the first so many memories and the questions that those answer."""

    def read(kind):
        with (data / LABELLED_SETS[name] / f"{kind}.jsonl").open(encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    memories, queries = read("memories"), read("queries")
    if most:
        memories = memories[:most]
        held = {memory["id"] for memory in memories}
        queries = [query for query in queries if held.issuperset(query["relevant"])]
    return LabelledSet(memories, queries)


def observations(dated):
    """Dated texts as the memories of a news feed."""
    return [
        {"text": text, "known_at": date, "kind": "observation", "visibility": "tenant"}
        for text, date in dated
    ]
