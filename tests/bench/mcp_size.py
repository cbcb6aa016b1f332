"""The characters that a model reads on each MCP endpoint: the list of tools, and five headlines."""

from statistics import median

from msgspec import json

from tests.bench.client import MCP_HEADERS, CallFailed, rpc_body
from tests.bench.texts import observations

_HEADLINES = 2_000
_SHOWN = 5


def run(bench):
    admin = bench.service.new_tenant()
    admin.store_all(observations(bench.texts.headlines[-bench.size(_HEADLINES, quick=500) :]))
    agent = admin.key("desk", "reader")

    for path, goal in (("/mcp", {}), ("/mcp/compact", {"at_most": 6_000})):
        bench.figure(
            f"{path}: list of tools", _size(_result(agent, path, "tools/list")), "characters", **goal
        )

    texts, full, compact = [], [], []
    for _ in range(bench.size(200, quick=40)):
        query = bench.texts.query()
        lines = _call(agent, "/mcp/compact", "recall", query=query, limit=_SHOWN)
        if len(lines["content"][0]["text"].splitlines()) == _SHOWN:  # Fewer would flatter the compact size.
            rows = _call(agent, "/mcp", "retrieve_memory", search_query=query, limit=_SHOWN)
            texts.append(sum(len(row["text"]) for row in rows["structuredContent"]["retrieved_memories"]))
            full.append(_size(rows["content"]))  # Clients give a model this or the structured copy, not both.
            compact.append(_size(lines))
    bench.say(f"{len(compact)} queries recalled {_SHOWN} headlines")
    bench.figure("five headlines: their own text, median", round(median(texts)), "characters")
    bench.figure("/mcp: five headlines, median", round(median(full)), "characters")
    bench.figure("/mcp/compact: five headlines, median", round(median(compact)), "characters", at_most=1_000)
    bench.figure("/mcp/compact: five headlines, largest", max(compact), "characters", at_most=1_000)


def _call(agent, path, tool, **arguments):
    result = _result(agent, path, "tools/call", name=tool, arguments=arguments)
    if result.get("isError"):
        raise CallFailed(f"{tool}: {result['content'][0]['text']}")
    return result


def _result(agent, path, method, **params):
    return json.decode(agent.request("POST", path, rpc_body(method, **params), MCP_HEADERS))["result"]


def _size(value):
    return len(json.encode(value).decode())
