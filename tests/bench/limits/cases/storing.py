"""Storing memories."""

from finagent_memory.schema.limits import (
    BATCH_SIZE,
    IDS_PER_FIELD,
    LABEL_CHARS,
    LABELS_PER_FIELD,
    NESTING_DEPTH,
    PAYLOAD_BYTES,
    SOURCE_CHARS,
    SUMMARY_CHARS,
    TEXT_CHARS,
)
from tests.bench.limits.case import BODY, DEPTH, Case
from tests.bench.limits.inputs import (
    combining_marks,
    empty_objects,
    json_object,
    labels,
    many_keys,
    nested,
    prose,
    repeated,
    sentence,
    words,
)

PAYLOADS_IN_A_BODY = 31

# Each takes a number of characters.
AWKWARD_TEXTS = {
    "random words": words,
    "figures": prose,
    "combining marks": combining_marks,
    "one word": lambda size: repeated("a", size),
    "one number": lambda size: repeated("1,234", size),
    "markup": lambda size: repeated("> - **_`", size - 1) + "a",
    "Chinese": lambda size: repeated("公司第三季度营收增长", size),
    "a ligature that expands 18-fold": lambda size: repeated("\ufdfa", size),
}


def largest_fields(t):
    """Every field of a memory but its text, at its largest."""
    return {
        "summary": words(t.size(SUMMARY_CHARS)),
        "keywords": labels(t.size(LABELS_PER_FIELD)),
        "symbols": labels(t.size(LABELS_PER_FIELD)),
        "payload": json_object(t.size(PAYLOAD_BYTES)),
        "source": words(t.size(SOURCE_CHARS)),
        "fact_key": words(t.size(LABEL_CHARS)),
    }


def largest_memory(t):
    return {"text": prose(t.size(TEXT_CHARS)), **largest_fields(t)}


def _batch(numbers, fields):
    return {"memories": [{"text": sentence(number)} | fields() for number in numbers], "on_duplicate": "keep"}


def _large_payload():
    return {"payload": json_object(PAYLOAD_BYTES)}


def _with_many_labels(t):
    """Labels are embedded with the text, so twenty memories are repeated to spare the model."""
    memories = [
        {"text": sentence(n), "keywords": labels(LABELS_PER_FIELD, 6), "symbols": labels(LABELS_PER_FIELD, 6)}
        for n in t.times(20)
    ]
    return {"memories": [memories[n % len(memories)] for n in t.times(1_000)], "on_duplicate": "keep"}


def _ten_million_objects(t):
    return {"text": "Empty objects", "payload": empty_objects(max(t.size(30_000_001), 2 * PAYLOAD_BYTES))}


LARGEST_MEMORY = Case("create_memory", "every field at its largest", largest_memory, beyond="keywords")
MANY_MEMORIES = Case(
    "create_memories",
    "5,000 memories",
    lambda t: {"memories": [{"text": f"{sentence(n)}: {words(20)}"} for n in t.times(BATCH_SIZE)]},
    beyond="memories",
)
MANY_VERSIONS = Case(
    "create_memories",
    "5,000 versions of one fact",
    lambda t: _batch(t.times(BATCH_SIZE), lambda: {"fact_key": "ACME/revenue"}),
    beyond="memories",
)
LONG_TEXTS = Case(
    "create_memories",
    "300 texts of 14,000 random words",
    lambda t: {"memories": [{"text": words(14_000 * 7)} for _ in t.times(300)]},
    beyond=BODY,
)
MANY_LABELS = Case("create_memories", "1,000 memories with 512 labels each", _with_many_labels, beyond=BODY)
LARGE_PAYLOADS = Case(
    "create_memories",
    "400 payloads of 1 MiB, ten at a time",
    lambda t: [
        _batch(t.times(400)[start : start + 10], _large_payload) for start in range(0, t.size(400), 10)
    ],
)
EMPTY_OBJECTS = Case(
    "create_memories",
    "31 payloads of 1 MiB of {}",
    lambda t: _batch(t.times(PAYLOADS_IN_A_BODY), lambda: {"payload": empty_objects(PAYLOAD_BYTES)}),
    beyond=BODY,
)

CASES = [
    *(
        Case(
            "create_memory",
            f"a text of {shape}",
            lambda t, make=make: {"text": make(t.size(TEXT_CHARS))},
            beyond="text",
        )
        for shape, make in AWKWARD_TEXTS.items()
    ),
    LARGEST_MEMORY,
    Case(
        "create_memory",
        "1,000 ids in derived_from",
        lambda t: {"text": "Trim Acme", "derived_from": t.memories(t.size(IDS_PER_FIELD))},
        beyond="derived_from",
    ),
    Case(
        "create_memory",
        "a payload of 87,000 keys",
        lambda t: {"text": "Many keys", "payload": many_keys(t.size(PAYLOAD_BYTES))},
        beyond="payload",
    ),
    Case(
        "create_memory",
        "a payload 64 levels deep",
        lambda t: {"text": "Deep", "payload": nested(t.size(NESTING_DEPTH))},
        beyond=DEPTH,
    ),
    *Case("create_memory", "ten million {}", _ten_million_objects, exceeds=PAYLOAD_BYTES).on_every_protocol(),
    Case(
        "create_memory",
        "ten million {}, six at once",
        lambda t: [_ten_million_objects(t)] * 6,
        exceeds=PAYLOAD_BYTES,
        at_once=True,
    ),
    MANY_MEMORIES,
    MANY_VERSIONS,
    LONG_TEXTS,
    MANY_LABELS,
    LARGE_PAYLOADS,
    *EMPTY_OBJECTS.on_every_protocol(),
    Case(
        "create_memories",
        "31 payloads of 1 MiB, four bodies at once",
        lambda t: [_batch(t.times(PAYLOADS_IN_A_BODY), _large_payload) for _ in range(4)],
        at_once=True,
    ),
    Case(
        "record_outcome",
        "1 MiB of metrics, crediting 1,000 memories",
        lambda t: {
            "memory_id": t.memory(kind="decision", derived_from=t.memories(t.size(IDS_PER_FIELD))),
            "value": 0.01,
            "metrics": many_keys(t.size(PAYLOAD_BYTES)),
            "lesson": words(t.size(SUMMARY_CHARS)),
        },
        beyond="metrics",
    ),
    Case(
        "link_memories",
        "two of the largest memories",
        lambda t: {f"{end}_memory_id": t.memory(**largest_memory(t)) for end in ("source", "target")},
        beyond="target_memory_id",
    ),
]
