import json
from zoneinfo import ZoneInfo

import pytest

from finagent_memory.schema import limits
from finagent_memory.store.legacy.old_nodes import Placement, read

PLACEMENT = Placement(
    tenant_id="legacy", visibility="tenant", pools={}, default_pool="legacy", timezone=ZoneInfo("UTC")
)
LONG = "x" * (limits.TEXT_CHARS + 1)


@pytest.mark.parametrize(
    ("properties", "text", "payload"),
    [
        (
            {"content": json.dumps({"query": {"gold": 2400}})},
            '{"gold": 2400}',
            {"content": {"query": {"gold": 2400}}},
        ),
        ({"query": 0}, "0", {"query": 0}),
        ({"query": LONG}, LONG[:-1], {"query": LONG}),
        ({"content": LONG}, LONG[:-1], {"content": LONG}),
        ({"query": ""}, "Stored: gold", None),
    ],
    ids=["object", "number", "long query", "long content", "empty"],
)
def test_a_query_that_cannot_be_a_text_is_still_adopted_and_kept_whole(properties, text, payload):
    node = {"memory_id": "m", "timestamp": "2025-07-01T09:30:00Z", "summary": "Stored: gold"} | properties

    memory = read(node, PLACEMENT).memory

    assert (memory.text, memory.payload) == (text, payload)
