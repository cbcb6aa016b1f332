"""The MCP tools that the FinAgent memory service had."""

from finagent_memory.schema.limits import BATCH_SIZE, PAGE_SIZE, PAYLOAD_BYTES, QUERY_CHARS, TEXT_CHARS
from tests.bench.limits.case import Case
from tests.bench.limits.cases.reading import full_page, largest_filters
from tests.bench.limits.cases.storing import LARGE_PAYLOADS, MANY_MEMORIES, largest_fields
from tests.bench.limits.inputs import many_keys, prose, sentence

_QUERY_FIELDS = {
    "retrieve_memory": "search_query",
    "retrieve_graph_memory": "search_query",
    "retrieve_memory_with_expansion": "search_query",
    "semantic_search": "query",
    "semantic_search_memories": "query",
}

_EVENTS = Case(
    "store_graph_memories_batch",
    "5,000 events",
    lambda t: {"events": [{"content": sentence(number)} for number in t.times(BATCH_SIZE)]},
    beyond="events",
)

CASES = [
    *(
        Case(
            operation,
            "every field at its largest",
            lambda t: {"query": prose(t.size(TEXT_CHARS)), **largest_fields(t)},
            beyond="query",
        )
        for operation in ("store_memory", "store_graph_memory")
    ),
    *(
        Case(
            operation,
            "the longest query, and 1,000 results",
            lambda t, field=field: {
                field: f"Acme's revenue {prose(QUERY_CHARS)}"[: t.size(QUERY_CHARS)],
                "similarity_threshold": -1,
                **full_page(t),
            },
            beyond=field,
            after=MANY_MEMORIES,
        )
        for operation, field in _QUERY_FIELDS.items()
    ),
    *(
        Case(operation, "the largest filters", largest_filters, beyond="memory_id", after=MANY_MEMORIES)
        for operation in ("get_statistics", "get_graph_memory_statistics")
    ),
    *(
        Case(
            "filter_graph_memories",
            f"{rows:,} rows, among {data}",
            lambda t, rows=rows: {"limit": t.size(rows)},
            beyond="limit",
            after=stored,
        )
        for rows, data, stored in (
            (10 * PAGE_SIZE, "5,000 memories", MANY_MEMORIES),
            (60, "400 payloads of 1 MiB", LARGE_PAYLOADS),  # A legacy reply holds at most 64 MiB.
        )
    ),
    Case(
        "get_trending_keywords",
        "1,000 words",
        lambda t: {"top_k": t.size(PAGE_SIZE)},
        beyond="top_k",
        after=MANY_MEMORIES,
    ),
    Case(
        "create_relationship",
        "two of 5,000 memories",
        lambda t: {"source_memory_id": t.memory_ids[0], "target_memory_id": t.memory()},
        beyond="target_memory_id",
        after=MANY_MEMORIES,
    ),
    Case(
        "publish_memory_event",
        "an event of 87,000 keys",
        # The payload that is stored wraps the event, and must fit too.
        lambda t: {"event_type": "TICK", "event_data": many_keys(t.size(PAYLOAD_BYTES - 100))},
        beyond="event_data",
    ),
    _EVENTS,
    Case("get_stream_statistics", "5,000 events", lambda t: {}, after=_EVENTS),
    Case("prune_graph_memories", "5,000 events", lambda t: {"max_age_days": 0}, after=_EVENTS),
]
