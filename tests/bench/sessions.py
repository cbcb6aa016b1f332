"""Sessions and traces."""

import asyncio
import json
import time
from functools import partial
from itertools import count, groupby
from statistics import mean, median

import neo4j
import uvloop

from finagent_memory.store.entries.prose import figures
from tests.bench.timing import interleave, together

WRITERS = 16
TRACES_IN_A_BATCH = 10
TOKEN_LIMIT = 20_000
BUDGET = 4_000


def run(bench):
    tenant = bench.service.new_tenant()
    _restoration(bench, tenant.key("research", "analyst"))
    _appending(bench, tenant.key("research", "talker"))
    _tracing(bench, [tenant.key("research", f"tracer-{number}") for number in range(WRITERS)])


def _restoration(bench, agent):
    """Each report's paragraphs and table are one fetched page. Evidence counts only if all of it is there."""
    passages, questions = (
        [json.loads(line) for line in (bench.data / "tatqa" / name).read_bytes().splitlines()]
        for name in ("memories.jsonl", "queries.jsonl")
    )
    text_of = {passage["id"]: passage["text"].strip() for passage in passages}
    questions = questions[:: bench.size(1, quick=10)]
    path = "/v1/sessions/tatqa"
    agent.post(path, settings={"context_manager_mode": "mem0", "token_limit": TOKEN_LIMIT})
    for report, its in groupby(passages, lambda passage: passage["session"]):
        content = "\n\n".join(passage["text"] for passage in its)
        agent.post(
            f"{path}/fetched", source_type="web_search", content=content, url=f"https://a.example/{report}"
        )

    def share_found(context_for):
        contexts = ((question, context_for(question["query"])) for question in questions)
        return 100 * mean(all(text_of[each] in text for each in q["relevant"]) for q, text in contexts)

    took = []

    def restored(query):
        began = time.perf_counter()
        text = agent.get(f"{path}/context", query=query, max_tokens=BUDGET)["text"]
        took.append((time.perf_counter() - began) * 1000)
        assert len(text) <= 4 * BUDGET
        return text

    newest = "\n\n".join(text_of.values())[-4 * BUDGET :]
    bench.figure("evidence in a restored context", share_found(restored), "%", at_least=80)
    bench.figure("evidence in the newest 4,000 tokens", share_found(lambda query: newest), "%")
    bench.figure("first restoration", took[0], "ms")
    bench.figure("later restorations, median", median(took[1:]), "ms")

    session = agent.get(path)
    compressed = [page["content"] for page in session["fetched_context"]["web_search"] if page["compressed"]]
    chunks = "\n".join(chunk["text"] for chunk in session["chunks"])
    stated = figures("\n".join(compressed))
    bench.figure(
        "distinct figures that survive in the chunks", 100 * len(stated & figures(chunks)) / len(stated), "%"
    )
    bench.figure("size of the chunks / what they replace", 100 * len(chunks) / sum(map(len, compressed)), "%")


def _appending(bench, agent):
    def append(client, session_id):
        client.post(f"/v1/sessions/{session_id}/messages", role="user", content=bench.texts.memory())

    def fill(sessions):
        client = agent.clone()
        for session_id in sessions:
            append(client, session_id)

    length, rounds = bench.size(10_000, quick=1_000), bench.size(300, quick=30)
    # Each short session is timed for five appends, from its tenth message on.
    short = [f"short-{number}" for number in range(2 * rounds // 5)]
    messages = ["long"] * length + short * 10
    together(partial(fill, messages[first::WRITERS]) for first in range(WRITERS))
    agent.get(
        "/v1/sessions/long/stats"
    )  # A session that has been read is cached, and so costs more to extend.
    turns = count()
    calls = {
        "short": lambda: append(agent, short[next(turns) // 5]),
        "long": lambda: append(agent, "long"),
    }
    took = interleave(calls, rounds)
    bench.figure("append at 10 messages, median", took["short"].median, "ms")
    bench.figure(f"append at {length:,} messages, median", took["long"].median, "ms")
    bench.figure("long / short", took["long"].median / took["short"].median, "x", at_most=1.2)


def _tracing(bench, agents):
    each = bench.size(150, quick=20)

    def trace(step):
        return {"process_name": "planning", "data": {"step": step}, "metadata": {"run_id": "r"}}

    def log(agent):
        for step in range(each):
            agent.post("/v1/traces", **trace(step))

    def log_batches(agent):
        for first in range(0, each, TRACES_IN_A_BATCH):
            agent.post("/v1/traces/batch", traces=[trace(first + n) for n in range(TRACES_IN_A_BATCH)])

    traced, batched, bare = [], [], []
    for _ in range(bench.size(6, quick=3)):
        traced.append(WRITERS * each / together(partial(log, agent) for agent in agents))
        batched.append(WRITERS * each / together(partial(log_batches, agent) for agent in agents))
        bare.append(uvloop.run(_bare_commit_rate(bench.service.neo4j, each)))
    # The first round warms up.
    singly, in_batches, floor = (median(rates[1:]) for rates in (traced, batched, bare))
    bench.figure(f"{WRITERS} writers, traces over REST", singly, "/s")
    bench.figure(f"{WRITERS} writers, traces in batches of {TRACES_IN_A_BATCH}", in_batches, "/s")
    bench.figure(f"{WRITERS} writers, bare commits", floor, "/s")
    bench.figure("traces / bare commits", singly / floor, "x", at_least=2)
    bench.figure(
        f"traces in batches of {TRACES_IN_A_BATCH} / bare commits", in_batches / floor, "x", at_least=2
    )


async def _bare_commit_rate(server, each):
    async with neo4j.AsyncGraphDatabase.driver(
        server.uri,
        auth=(server.user, server.password),
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    ) as driver:

        async def write(times):
            for step in range(times):
                async with driver.session(database=server.database) as session:
                    await (await session.run("CREATE (:BareTrace {step: $step})", step=step)).consume()

        await asyncio.gather(*(write(1) for _ in range(WRITERS)))  # Opens the connections.
        began = time.perf_counter()
        await asyncio.gather(*(write(each) for _ in range(WRITERS)))
        return WRITERS * each / (time.perf_counter() - began)
