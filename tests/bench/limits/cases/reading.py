"""Reading memories. Most of these read what a case in `storing` has stored."""

from finagent_memory.schema.limits import (
    CONTEXT_TOKENS,
    IDS_PER_FIELD,
    LABELS_PER_FIELD,
    PAGE_SIZE,
    PAYLOAD_BYTES,
    QUERY_CHARS,
)
from tests.bench.limits.case import Case
from tests.bench.limits.cases.storing import (
    AWKWARD_TEXTS,
    EMPTY_OBJECTS,
    LARGE_PAYLOADS,
    LARGEST_MEMORY,
    LONG_TEXTS,
    MANY_LABELS,
    MANY_MEMORIES,
    MANY_VERSIONS,
)
from tests.bench.limits.inputs import json_object, labels, many_keys, prose, words

_STORED = {
    "5,000 memories": MANY_MEMORIES,
    "300 long texts": LONG_TEXTS,
    "512,000 labels": MANY_LABELS,
    "400 payloads of 1 MiB": LARGE_PAYLOADS,
    "payloads of {}": EMPTY_OBJECTS,
}


def largest_filters(t):
    """Every memory is among those not excluded, so the filters must look at each."""
    return {
        "memory_id": t.memory_ids[: t.size(IDS_PER_FIELD)],
        "exclude_symbols": labels(t.size(LABELS_PER_FIELD)),
    }


def full_page(t):
    return {"limit": t.size(PAGE_SIZE)}


def _search(t):
    return {"query": "Acme's revenue", **full_page(t)}


def _over_each(operation, what, arguments, beyond, among=_STORED):
    return [
        Case(operation, f"{what}, among {data}", arguments, beyond=beyond, after=_STORED[data])
        for data in among
    ]


def _with_descendants(t):
    origin = t.memory()
    t.memories(t.size(IDS_PER_FIELD), derived_from=[origin], payload=json_object(30_000))
    return {"memory_id": origin}


def _with_history(t):
    decision = t.memory(kind="decision")
    for number in t.times(15):
        metrics = json_object(PAYLOAD_BYTES)
        t.call("record_outcome", memory_id=decision, value=0.01, horizon=f"{number}d", metrics=metrics)
    return {"memory_id": decision}


CASES = [
    *_over_each("search_memories", "1,000 results", _search, "limit"),
    *_over_each("list_memories", "a page of 1,000", full_page, "limit"),
    *_over_each(
        "get_context",
        "200,000 tokens",
        lambda t: _search(t) | {"max_tokens": max(100, t.size(CONTEXT_TOKENS))},
        "max_tokens",
        among=("5,000 memories", "300 long texts", "400 payloads of 1 MiB"),
    ),
    *_over_each(
        "get_trending",
        "1,000 words",
        lambda t: {"top_k": t.size(PAGE_SIZE)},
        "top_k",
        among=("5,000 memories", "300 long texts", "512,000 labels"),
    ),
    *_over_each(
        "list_memories",
        "a filter on payloads",
        lambda t: {"payload": {"text": {"$ne": "none"}}, "limit": 1},
        "payload",
        among=("400 payloads of 1 MiB", "payloads of {}"),
    ),
    *(
        Case("search_memories", "1,000 results with large payloads", _search, after=LARGE_PAYLOADS, over=over)
        for over in ("MCP", "A2A")
    ),
    *(
        Case(
            "search_memories",
            f"a query of {shape}",
            lambda t, make=make: {"query": make(t.size(QUERY_CHARS))},
            beyond="query",
            after=MANY_MEMORIES,
        )
        for shape, make in AWKWARD_TEXTS.items()
    ),
    Case(
        "search_memories",
        "every option, with the largest filters",
        lambda t: {
            "query": prose(t.size(QUERY_CHARS)),
            **full_page(t),
            **largest_filters(t),
            "expand": True,
            "explain": True,
            "outcome_weight": 1,
            "half_life_days": 30,
        },
        beyond="memory_id",
        after=MANY_MEMORIES,
    ),
    Case(
        "list_memories",
        "a payload filter of 100,000 choices",
        lambda t: {"payload": {"n": {"$in": list(t.times(100_000))}}},
        beyond="payload",
        after=MANY_MEMORIES,
    ),
    Case(
        "list_memories",
        "a payload filter of 87,000 keys",
        lambda t: {"payload": many_keys(t.size(PAYLOAD_BYTES))},
        beyond="payload",
        after=MANY_MEMORIES,
    ),
    Case(
        "list_memories",
        "256 keywords and symbols, among 512,000 labels",
        lambda t: {field: labels(t.size(LABELS_PER_FIELD)) for field in ("keywords", "symbols")},
        beyond="symbols",
        after=MANY_LABELS,
    ),
    Case("count_memories", "the largest filters", largest_filters, beyond="memory_id", after=MANY_MEMORIES),
    Case(
        "get_timeline",
        "1,000 buckets",
        lambda t: {"buckets": t.size(PAGE_SIZE)},
        beyond="buckets",
        after=MANY_MEMORIES,
    ),
    Case(
        "get_memory",
        "the largest memory",
        lambda t: {"memory_id": t.memory_ids[0]},
        beyond="memory_id",
        after=LARGEST_MEMORY,
    ),
    Case("get_memory", "15 outcomes of 1 MiB", _with_history),
    Case("get_history", "15 outcomes of 1 MiB", _with_history, beyond="memory_id"),
    Case("get_derived", "1,000 descendants of 30 kB", _with_descendants, beyond="memory_id"),
    Case(
        "get_facts",
        "a series of 5,000 versions",
        lambda t: {"fact_key": "ACME/revenue", "series": True},
        beyond="fact_key",
        after=MANY_VERSIONS,
    ),
    *_over_each(
        "get_related",
        "a page of 1,000",
        lambda t: {"memory_id": t.memory_ids[0], **full_page(t)},
        "limit",
        among=("5,000 memories", "400 payloads of 1 MiB"),
    ),
    *_over_each(
        "watch",
        "from the start",
        lambda t: {"after_seq": 0},
        "after",
        among=("5,000 memories", "400 payloads of 1 MiB"),
    ),
    Case(
        "search_memories",
        "the longest query, 16 at once",
        lambda t: [{"query": words(t.size(QUERY_CHARS))} for _ in range(16)],
        after=MANY_MEMORIES,
        at_once=True,
    ),
]
