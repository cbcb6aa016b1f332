"""The FinAgent manual's figures, for keyless callers, on an old graph of the headlines once it is adopted."""

import asyncio
import json
from functools import partial
from itertools import count
from statistics import fmean

from tests.bench.client import CallFailed, Client
from tests.bench.timing import interleave, together
from tests.protocols.legacy.callers import message, prose
from tests.store.legacy.old_graph import cypher

_OLD_NODES = """UNWIND $rows AS row CREATE (:Memory {
    memory_id: randomUUID(), agent_id: 'news', memory_type: 'headline', event_type: 'HEADLINE',
    content: row[0], content_text: row[1], timestamp: datetime(row[2]), lookup_count: 0})"""


def run(bench):
    with bench.own_service(legacy=True, mcp_server_port=0, a2a_server_port=0) as service:
        _adopt(bench, service)
        _call(bench, Client(service.url))


def _adopt(bench, service):
    rows = [[json.dumps({"query": title}), title.lower(), str(date)] for title, date in bench.texts.headlines]
    asyncio.run(cypher(service.neo4j, _OLD_NODES, rows=rows))
    finished = service.command("adopt", "--json")
    assert json.loads(finished.output)["adopted"] == len(rows)
    bench.figure("adoption in place", len(rows) / finished.seconds, "/s")


def _call(bench, caller):
    texts, keys = bench.texts, count()

    def tool(name, **arguments):
        # A keyless caller's refusals are ordinary results.
        if (reply := caller.mcp(name, **arguments))["status"] not in ("success", "healthy"):
            raise CallFailed(f"{name}: {reply}")
        return reply

    def a2a_store(caller=caller):
        request = message({"action": "store", "key": f"key_{next(keys)}", "value": texts.memory()})
        task = json.loads(caller.request("POST", "/", json.dumps(request).encode()))["result"]
        if task["status"]["state"] != "completed":
            raise CallFailed(prose(task))

    assert tool("retrieve_memory", search_query=texts.query())["count"] == 5
    tools = {
        "store_memory": lambda: tool("store_memory", query=texts.memory(), agent_id="bench", venue="XNAS"),
        "retrieve_memory": lambda: tool("retrieve_memory", search_query=texts.query()),
        "semantic_search": lambda: tool("semantic_search", query=texts.query()),
        "get_statistics": lambda: tool("get_statistics"),
        "health_check": lambda: tool("health_check"),
    }
    took = interleave({**tools, "A2A": a2a_store}, bench.size(200, quick=40))
    mean = {name: fmean(timings.milliseconds) for name, timings in took.items()}
    bench.figure("A2A stores, one caller", 1000 / mean["A2A"], "/s", at_least=50)
    each = bench.size(100, quick=10)

    def keep_storing(own):
        for _ in range(each):
            a2a_store(own)

    seconds = together([partial(keep_storing, caller.clone()) for _ in range(4)])
    bench.figure("A2A stores, four callers", 4 * each / seconds, "/s", at_least=50)
    bench.figure("slowest MCP tool, mean", max(mean[name] for name in tools), "ms", at_most=200)
    bench.figure("retrieve_memory, mean", mean["retrieve_memory"], "ms", at_most=150)
    bench.figure("store_memory, mean", mean["store_memory"], "ms", at_most=100)
