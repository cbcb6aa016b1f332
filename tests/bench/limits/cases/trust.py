"""What happens to a memory after it is stored."""

from finagent_memory.schema.limits import BATCH_SIZE, REASON_CHARS, TEXT_CHARS
from tests.bench.limits.case import Case
from tests.bench.limits.cases.reading import full_page
from tests.bench.limits.cases.storing import (
    AWKWARD_TEXTS,
    MANY_MEMORIES,
    MANY_VERSIONS,
    largest_memory,
)
from tests.bench.limits.inputs import prose, words


def _reason(t):
    return {"reason": words(t.size(REASON_CHARS))}


def _on_the_largest(t, **fields):
    return {"memory_id": t.memory(**largest_memory(t), **fields), **_reason(t)}


def _with_descendants(t):
    origin = t.memory(text="Acme's filing")
    t.memories(t.size(BATCH_SIZE), derived_from=[origin])
    return {"memory_id": origin, "cascade": True, **_reason(t)}


def _tombstone(t):
    return {"tombstone_id": t.ask("list_tombstones", limit=1)["tombstones"][0]["tombstone_id"], **_reason(t)}


_RETRACTIONS = Case(
    "retract_memory",
    "1,000 memories, one at a time",
    lambda t: [{"memory_id": each, "reason": "Misread"} for each in t.memory_ids[: t.size(1_000)]],
    after=MANY_MEMORIES,
)

CASES = [
    Case(
        "correct_memory",
        "every field at its largest",
        lambda t: _on_the_largest(t) | largest_memory(t),
        beyond="text",
    ),
    Case(
        "correct_memory",
        "one with 5,000 descendants",
        lambda t: _with_descendants(t) | {"text": prose(t.size(TEXT_CHARS))},
        beyond="reason",
    ),
    *(
        Case(
            "retract_memory",
            f"a text of {shape}",
            lambda t, make=make: {"memory_id": t.memory(text=make(t.size(TEXT_CHARS))), **_reason(t)},
            beyond="reason",
        )
        for shape, make in AWKWARD_TEXTS.items()
    ),
    *(
        Case(operation, "the largest memory", _on_the_largest, beyond="reason")
        for operation in ("expire_memory", "dispute_memory", "share_memory")
    ),
    *(
        Case(operation, "the largest memory", lambda t: _on_the_largest(t, review=True), beyond="reason")
        for operation in ("verify_memory", "reject_memory")
    ),
    _RETRACTIONS,
    Case("list_tombstones", "a page of 1,000", full_page, beyond="limit", after=_RETRACTIONS),
    Case("lift_tombstone", "one of 1,000", _tombstone, beyond="reason", after=_RETRACTIONS),
    Case(
        "expire_memories",
        "4,000 memories",
        lambda t: {"kind": "note", **_reason(t)},
        beyond="reason",
        after=_RETRACTIONS,
    ),
    Case("forget_memory", "one with 5,000 descendants", _with_descendants, beyond="reason"),
    Case(
        "forget_memories",
        "5,000 versions of one fact",
        lambda t: {"fact_key": "ACME/revenue", **_reason(t)},
        beyond="reason",
        after=MANY_VERSIONS,
    ),
]
