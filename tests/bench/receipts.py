"""Forgetting one memory in a tenant that has a million receipts."""

import time
from functools import partial

import neo4j

from tests.bench.service import driver_options
from tests.bench.timing import meanwhile, timed

_RUNS = 50
_MADE_AT_ONCE = 10_000
_PAUSE_SECONDS = 0.02

# Copies of a real receipt, a second apart. One in a thousand shows the same memories.
_COPY = """MATCH (real:MemoryReceipt {tenant_id: $tenant, run_id: ''}) WHERE real.shown_at > $since
    WITH real LIMIT 1 UNWIND range($first, $last) AS n
    CREATE (r:MemoryReceipt) SET r = properties(real)
    SET r.receipt_id = randomUUID(), r.run_id = $run, r.shown_at = $since - n * 1000000,
        r.memory_ids = [id IN real.memory_ids | CASE n % 1000 WHEN 0 THEN id ELSE randomUUID() END]"""
_HOLDING_A_REQUEST = """MATCH (r:MemoryReceipt) WHERE $memory IN r.memory_ids AND r.request IS NOT NULL
    RETURN count(r)"""


def run(bench):
    count = bench.size(1_000_000, quick=40_000)
    with (
        bench.own_service(stand_in=True) as service,
        neo4j.GraphDatabase.driver(service.neo4j.uri, **driver_options(service.neo4j)) as driver,
    ):
        cypher = partial(driver.execute_query, database_=service.neo4j.database)
        admin, since = service.new_tenant(), time.time_ns() // 1_000
        admin.store_all([{"text": bench.texts.memory()} for _ in range(20)])
        first, *_ = (hit["memory"]["memory_id"] for hit in admin.search(bench.texts.query())["results"])
        admin.post(
            f"/v1/memories/{admin.store('Spare')['memory_id']}/forget", reason="To plan the statements"
        )

        bench.say(f"making {count:,} receipts")
        tenant_id = admin.get("/v1/me")["tenant_id"]
        for number, start in enumerate(range(0, count, _MADE_AT_ONCE)):
            run_id = f"run-{number // 2 % _RUNS}" if number % 2 else ""
            cypher(
                _COPY, tenant=tenant_id, since=since, run=run_id, first=start, last=start + _MADE_AT_ONCE - 1
            )

        writer = admin.key("pool", "writer")

        def store():
            return timed(partial(writer.store, bench.texts.memory()))

        def holding(memory_id):
            return cypher(_HOLDING_A_REQUEST, memory=memory_id).records[0][0]

        assert holding(first) > count // 1_000
        store()
        _, idle = meanwhile(partial(time.sleep, 3), store, _PAUSE_SECONDS)
        forget = partial(admin.post, f"/v1/memories/{first}/forget", reason="Asked to")
        took, during = meanwhile(partial(timed, forget), store, _PAUSE_SECONDS)
        bench.figure(f"a forget among {count:,} receipts", took, "ms")
        bench.figure("receipts that showed it and still hold their query", holding(first), at_most=0)
        bench.figure("the tenant's slowest store, idle", max(idle), "ms")
        bench.figure("the same during the forget", max(during), "ms", at_most=250)
