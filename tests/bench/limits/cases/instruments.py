"""The security master, and the reads that link memories to it."""

from datetime import date, timedelta

from finagent_memory.schema.instruments import (
    INSTRUMENTS_PER_BATCH,
    NAMES_PER_VERSION,
    VERSIONS_PER_INSTRUMENT,
)
from finagent_memory.schema.limits import (
    BATCH_SIZE,
    CONTEXT_TOKENS,
    LABELS_PER_FIELD,
    REASON_CHARS,
    TEXT_CHARS,
)
from tests.bench.limits.case import Case
from tests.bench.limits.cases.reading import full_page
from tests.bench.limits.cases.storing import largest_memory
from tests.bench.limits.inputs import labels, words

_ACME = {"instrument_id": "acme", "symbol": "ACME"}
_PER_SECTION = 100
_NAMES = ["Acme Corp", *(f"{words(13).title()} Inc" for _ in range(INSTRUMENTS_PER_BATCH - 1))]


def naming_companies(t, characters):
    """A text that names as many of the master's companies as fit."""
    names = _NAMES[: t.size(INSTRUMENTS_PER_BATCH)]
    sentences = (f"{names[number % len(names)]} rose. " for number in range(characters // 15 + 1))
    return "".join(sentences)[:characters]


def _master(t):
    others = (
        {"instrument_id": str(number), "symbol": f"S{number}", "cik": number}
        for number in range(1, t.size(INSTRUMENTS_PER_BATCH))
    )
    listings = zip((_ACME, *others), _NAMES, strict=False)
    return {"instruments": [each | {"names": [name], "known_at": "2000-01-01"} for each, name in listings]}


def _versions(count, names):
    days = (date(2000, 1, 1) + timedelta(days=number) for number in range(count))
    return {"instruments": [_ACME | {"names": labels(names), "known_at": day} for day in days]}


def _with_memories(t):
    for kind in ("observation", "conclusion", "decision", "lesson"):
        t.memories(t.size(BATCH_SIZE // 4), kind=kind, symbols=["ACME", "S1"])
    return {"instrument_id": "ACME", "limit": t.size(_PER_SECTION)}


def _mend(t):
    link = {"instrument_id": "ACME", "action": "add", "reason": words(t.size(REASON_CHARS))}
    return link | {"memory_id": t.memory(**largest_memory(t))}


MASTER = Case("create_instruments", "20,000 instruments", _master, beyond="instruments")
_MANY_VERSIONS = Case(
    "create_instruments",
    "500 versions of one, with the longest names",
    lambda t: _versions(t.size(VERSIONS_PER_INSTRUMENT), NAMES_PER_VERSION),
)
_DOSSIER = Case("get_dossier", "5,000 memories", _with_memories, beyond="limit", after=MASTER)

CASES = [
    Case(
        "create_instrument",
        "32 of the longest names",
        lambda t: _ACME | {"names": labels(t.size(NAMES_PER_VERSION))},
        beyond="names",
    ),
    _MANY_VERSIONS,
    Case(
        "create_instruments",
        "501 versions of one",
        lambda t: _versions(VERSIONS_PER_INSTRUMENT + 1, 1),
        exceeds=VERSIONS_PER_INSTRUMENT,
    ),
    Case(
        "get_instrument",
        "500 versions",
        lambda t: {"instrument_id": "ACME"},
        beyond="instrument_id",
        after=_MANY_VERSIONS,
    ),
    MASTER,
    Case("list_instruments", "a page of 1,000", full_page, beyond="limit", after=MASTER),
    Case(
        "list_instruments",
        "a query that all 20,000 match",
        lambda t: {"query": "c"} | full_page(t),
        beyond="query",
        after=MASTER,
    ),
    _DOSSIER,
    Case(
        "get_dossier_context",
        "200,000 tokens",
        lambda t: {"instrument_id": "ACME", "limit": _PER_SECTION, "max_tokens": t.size(CONTEXT_TOKENS)},
        beyond="max_tokens",
        after=_DOSSIER,
    ),
    Case(
        "list_memories",
        "about 256 of 20,000 instruments",
        lambda t: {"about": _NAMES[: t.size(LABELS_PER_FIELD)]} | full_page(t),
        beyond="about",
        after=_DOSSIER,
    ),
    Case(
        "create_memory",
        "a text that names 4,000 instruments",
        lambda t: {"text": naming_companies(t, t.size(TEXT_CHARS))},
        beyond="text",
        after=MASTER,
    ),
    Case("mend_link", "the largest memory", _mend, beyond="reason", after=MASTER),
]
