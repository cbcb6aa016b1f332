"""A blind run's keys see aliases and days, and cannot work out what they stand for."""

import asyncio
import base64
import json
import re
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from finagent_memory.client import AsyncMemoryClient
from finagent_memory.protocols.blind_calls import MASKED
from tests.desk import PROTOCOLS, Refused
from tests.protocols.walk import READS, TOPIC, WRITES, Planted, arguments_for, attempt, is_refusal
from tests.store.blinding.agents import CLOCK, blind_agent

ALIAS = re.compile(r"CO_\w{6}")
# The names, the symbols, an identifier, the year, and the clock in seconds or microseconds.
SECRETS = re.compile(
    r"(?i)zorblax|quixley|zrbx|qxly|unlstd|0000912345|(?<![-\w.])2008(?!\w)|sept|(?<![\d.])122\d{7}"
)
NEWS = f"{TOPIC}: Zorblax Mining Corp (NYSE: ZRBX) cut its 2008 target on September 12, 2008, and QXLY fell"


@pytest.fixture(scope="module")
async def world(server):
    desk = await server.desk()
    companies = [
        {"instrument_id": "zorblax", "symbol": "ZRBX", "names": ["Zorblax Mining Corp"], "cik": "912345"},
        {"instrument_id": "target", "symbol": "TGT", "names": ["Target Corp"]},
    ]
    listed_later = {"instrument_id": "quixley", "symbol": "QXLY", "names": ["Quixley Inc"]}
    dated = [company | {"known_at": "2000-01-01"} for company in companies]
    await desk.admin.call("create_instruments", instruments=[*dated, listed_later])
    stated = {"visibility": "tenant", "known_at": "2008-09-12", "agent_id": "alpha", "pool_id": "alpha"}
    everywhere = stated | {
        "summary": "ZORBLAX's bad week of 9/13/2008",
        "symbols": ["ZRBX", "UNLSTD"],
        "keywords": ["zorblax", "Sept-2008"],
        "source": "https://news.example/2008/09/12/zorblaxmining",
        "event_type": "zrbx_warning",
        "session_id": "quixley-2008",
        "payload": {
            "ZRBX": {"date": 20080912, "ts": 1221220800, "cik": 912345},
            "note": "CIK0000912345",
            "pe": 7,
        },
    }

    async def store(text, **fields):
        return (await desk.admin.store(text, **everywhere | fields))["memory_id"]

    source = await store(NEWS, fact_key="ZRBX/eps/2008-06-30", valid_from="2008-06-30")
    decision = await store(f"{TOPIC}: short Zorblax", kind="decision", derived_from=[source])
    private, wrong = (
        await store(f"{TOPIC}: Quixley hunch", visibility="private"),
        await store("Zorblax is fine"),
    )
    then = {"known_at": "2008-09-13"}
    await desk.admin.call(
        "record_outcome", memory_id=decision, value=1, lesson=NEWS, metrics={"QXLY": 1}, **then
    )
    await desk.admin.call("dispute_memory", memory_id=decision, reason=NEWS, **then)
    await desk.admin.call("retract_memory", memory_id=wrong, reason=NEWS, **then)
    document = await desk.admin.call(
        "store_document", text=f"# Zorblax in 2008\n\n{NEWS}", title="Zorblax 2008 10-K", **stated
    )
    await desk.admin.store("Target missed again", symbols=["TGT"], **stated)
    (tombstone,) = (await desk.admin.call("list_tombstones"))["tombstones"]
    planted = Planted("", source, decision, private, tombstone["tombstone_id"])
    blind, sighted = await blind_agent(desk), await blind_agent(desk, blind=False)

    async def mask(value, run_id=blind.run_id):
        return (await desk.admin.call("mask", run_id=run_id, value=value))["value"]

    alias = await mask("ZRBX")
    return SimpleNamespace(**locals())


def leaking(replies):
    return {name for name, reply in replies.items() if SECRETS.search(decoded(reply))}


def decoded(reply):
    """With its cursors opened, as anyone could open an ordinary one."""
    text = json.dumps(reply, default=str)
    for cursor in re.findall(r'"next_cursor": "([^"]+)"', text):
        with suppress(ValueError):
            text += base64.urlsafe_b64decode(cursor + "==").decode()
    return text


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_no_operation_shows_a_blind_key_a_name_a_symbol_or_a_date(world, protocol):
    async def walk(**run):
        agent = await blind_agent(world.desk, **run)
        company, fact_key = "ZRBX", "ZRBX/eps/2008-06-30"
        if run["blind"]:
            company, fact_key = await world.mask([company, fact_key], agent.run_id)
        agent, about = (
            agent.over(protocol),
            {"instrument_id": company, "document_id": world.document["document_id"]},
        )
        replies = {}
        for operation in READS + WRITES:
            arguments = arguments_for(operation, world.planted, "probe")
            arguments |= {
                name: value for name, value in (about | {"fact_key": fact_key}).items() if name in arguments
            }
            replies[operation.name] = await attempt(agent, operation, arguments)
        replies["paged"] = await agent.call("list_memories", limit=1)  # With its basis and its cursor.
        replies["events"] = await agent.call("watch", after_seq=0)
        return replies

    blind, sighted = await asyncio.gather(walk(blind=True), walk(blind=False))

    assert leaking(blind) == set()
    refused = {name for name, reply in blind.items() if is_refusal(reply) and "blind run" in reply["detail"]}
    assert refused == blind.keys() - MASKED - {"paged", "events"}
    served = {"search_memories", "get_context", "get_facts", "get_history", "get_dossier", "read_document"}
    served |= {"who_am_i", "count_memories", "retrieve_memory", "list_tombstones", "correct_memory", "paged"}
    assert served <= leaking(sighted)
    assert not any(is_refusal(blind[name]) for name in served)


async def test_streams_errors_and_the_compact_tools_are_masked_too(world):
    async def seen_by(agent):
        await world.desk.admin.call("move_clock", run_id=agent.run_id, to="2008-09-16")
        async with agent.http.stream("GET", "/v1/ledger/stream", params={"after_seq": 0}) as stream:
            frames = ""
            async for chunk in stream.aiter_text():
                if "hunch" in (frames := frames + chunk):
                    break
        error = await agent.http.get("/v1/memories", params={"as_of": "2990-01-01"})
        call = {"name": "recall", "arguments": {"query": TOPIC}}
        rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        recalled = await agent.http.post(
            "/mcp/compact", json=rpc, headers={"Accept": "application/json, text/event-stream"}
        )
        return {"stream": frames, "error": error.text, "recalled": recalled.text}

    blind = await seen_by(await blind_agent(world.desk, clock="2008-09-11"))

    assert leaking(blind) == set()
    assert "day 5" in blind["error"] and "] day 1 " in blind["recalled"]
    assert (
        leaking(await seen_by(await blind_agent(world.desk, clock="2008-09-11", blind=False))) == blind.keys()
    )


async def test_a_memory_reads_in_aliases_and_days(world):
    alias, quixley = world.alias, await world.mask("Quixley")

    memory = await world.blind.call("get_memory", memory_id=world.planted.source)

    assert (
        memory["text"]
        == f"{TOPIC}: {alias} (NYSE: {alias}) cut its year +0 target on day -3, and {quixley} fell"
    )
    assert (memory["symbols"][0], memory["fact_key"]) == (alias, f"{alias}/eps/day -77")
    assert memory["instruments"] == [{"instrument_id": alias, "symbol": alias, "matched": [alias]}]
    assert memory["known_at"] == memory["recorded_at"] == "2199-12-29T23:59:59.999999Z"
    assert memory["payload"][alias] == {"date": "day -3", "ts": "day -3 12:00:00", "cik": "[identifier]"}
    assert memory["payload"]["pe"] == 7
    assert await world.blind.texts(about=await world.mask("TGT")) == [await world.mask("TGT missed again")]


async def test_aliases_differ_between_runs_unless_they_are_seeded_or_forked(world):
    runs = [{}, {"blind_seed": "a"}, {"blind_seed": "a"}, {"fork_from": world.blind.run_id, "blind": False}]
    agents = [await blind_agent(world.desk, **run) for run in runs]

    other, seeded, seeded_too, forked = [await world.mask("Zorblax", agent.run_id) for agent in agents]

    assert ALIAS.fullmatch(world.alias) and len({world.alias, other, seeded}) == 3
    assert (seeded_too, forked) == (seeded, world.alias)


async def test_queries_filters_and_writes_work_in_aliases_and_the_owner_reads_real_names(world):
    agent = await blind_agent(world.desk, fork_from=world.blind.run_id)
    alias, fact_key = world.alias, f"{world.alias}/eps/day -77"
    text = f"Buy {alias} on day 2"

    stored = await agent.store(
        text, symbols=[alias], fact_key=fact_key, visibility="tenant", payload={alias: 5}
    )

    assert (stored["text"], stored["symbols"], stored["payload"]) == (text, [alias], {alias: 5})
    real = await world.desk.admin.call("get_memory", memory_id=stored["memory_id"], run_id=agent.run_id)
    assert (real["text"], real["fact_key"]) == ("Buy ZRBX on 2008-09-17", "ZRBX/eps/2008-06-30")
    assert await agent.texts(fact_key_prefix=f"{alias}/") == await agent.texts(payload={alias: 5}) == [text]
    assert text in await agent.texts(symbols=[alias], known_after="day 0")
    assert text not in await agent.texts(about=alias, as_of="day -1") != []
    assert alias in (await agent.search(f"What happened to {alias}?"))[0]["memory"]["text"]
    first = await agent.call("list_memories", limit=1)
    assert (
        await agent.texts(limit=1, cursor=first["next_cursor"])
        == (await agent.texts(basis=first["basis"]))[1:2]
    )


async def test_real_names_and_dates_in_a_request_reveal_no_alias(world):
    async def answers(name, symbol, day):
        agent = await blind_agent(world.desk, fork_from=world.blind.run_id)
        queries = (name, name.lower(), f"{name.upper()}s", f"${symbol}", symbol.lower(), f"news on {day}")
        found = [
            [(hit["memory"]["text"], hit["score"]) for hit in await agent.search(query)] for query in queries
        ]
        filters = ("about", "symbols", "fact_key_prefix", "keywords")
        found += [
            await agent.texts(**{each: value}) for each in filters for value in (name, symbol, symbol[0])
        ]
        found.append(await agent.texts(payload={symbol: {"pe": {"$ne": 0}}}, known_after=day))
        echo = await agent.store(f"{name} and ${symbol} on {day}", symbols=[symbol], payload={symbol: day})
        return found, echo["text"], echo["symbols"], echo["payload"], echo["instruments"]

    right = await answers("Zorblax", "ZRBX", "2008-09-12")

    assert right == await answers("Quixley", "QXLY", "1999-03-01")
    assert right[1:] == ("[company] and [company] on [date]", ["[company]"], {"[company]": "[date]"}, [])
    echo = await world.blind.store("Target is cheap", symbols=[await world.mask("TGT")])
    assert echo["text"] == "target is cheap"
    decision = await world.blind.store("Buy", kind="decision", symbols=[await world.mask("TGT")])
    settled = {"memory_id": decision["memory_id"], "value": 1, "lesson": "Target was hit"}
    await world.blind.call("record_outcome", **settled)
    (outcome,) = (await world.blind.call("get_memory", memory_id=decision["memory_id"]))["outcomes"]
    assert outcome["lesson"] == "target was hit"
    for probe in (
        {"payload": {"note": {"$lt": "CIK1"}}},
        {"payload": {"ts": {"$gt": 5}}},
        {"recorded_as_of": CLOCK},
    ):
        with pytest.raises(Refused, match="blind run"):
            await world.blind.texts(**probe)


async def test_ordinary_words_and_figures_read_back_as_written(world):
    agent = await blind_agent(world.desk, fork_from=world.blind.run_id)
    written = {
        "text": f"Target is 12. Buy 2000 shares of {world.alias}",
        "payload": {"sell_at": 1999.5, "t": 2000, "volume": 20080912, "day_volume": 150_000_000},
        "valid_to": "9999-12-31T00:00:00Z",
    }

    stored = await agent.store(**written)

    assert {name: stored[name] for name in written} == written
    assert await agent.texts(payload={"day_volume": {"$gt": 5}}) == [written["text"]]


async def test_no_reply_masks_words_that_the_key_knows_already(world):
    async def refusal(**run):
        with pytest.raises(Refused) as raised:
            await (await blind_agent(world.desk, **run)).texts(as_of="soon")
        return str(raised.value)

    assert "2024-03-01" in await refusal()  # As a day, the message's example would give day 0 away.
    query = f"Is {await world.mask('TGT')} cheap?"
    assert (await world.blind.over("mcp").call("semantic_search", query=query))["query"] == query


async def test_a_retry_is_recognised_after_the_symbol_has_changed(desk):
    for symbol, day in (("OLDZ", "2000-01-01"), ("NEWZ", "2008-09-20")):
        await desk.admin.call("create_instrument", instrument_id="z", symbol=symbol, known_at=day)
    agent = await blind_agent(desk)
    alias = (await desk.admin.call("mask", run_id=agent.run_id, value="OLDZ"))["value"]

    async def buy():
        body = {"text": f"Buy {alias}", "kind": "decision", "symbols": [alias]}
        return (await agent.http.post("/v1/memories", json=body, headers={"Idempotency-Key": "1"})).json()

    first = await buy()
    await desk.admin.call("move_clock", run_id=agent.run_id, to="2008-10-01")

    assert (await buy())["memory_id"] == first["memory_id"]


async def test_a_large_page_is_masked_as_a_small_one_is(world):
    agent = await blind_agent(world.desk, fork_from=world.blind.run_id)
    small = await agent.call("list_memories")
    await agent.store("Quiet day", payload=[0.5] * 20_000)

    large = await agent.call("list_memories")

    assert [each for each in large["memories"] if each["text"] != "Quiet day"] == small["memories"]
    assert large["basis"]["as_of"] == small["basis"]["as_of"] and leaking({"page": large}) == set()


async def test_an_operation_is_refused_until_it_is_listed_as_masked(world, extended):
    with pytest.raises(Refused, match="cannot be masked"):
        await replace(world.blind, server=extended, protocol="mcp").call("echo_name", name="x")

    assert await replace(world.sighted, server=extended, protocol="mcp").call("echo_name", name="x")


async def test_only_the_owner_masks_and_unmasks(world):
    async with AsyncMemoryClient(world.desk.server.url, world.desk.admin.secret) as owner:
        run = await owner.open_run(world.blind.run_id)
        order = await run.mask({"buy": "Zorblax Mining", "on": "15 Sep 2008", "size": 100})

        assert order == {"buy": world.alias, "on": "day 0", "size": 100}
        assert await run.unmask(order) == {"buy": "ZRBX", "on": "2008-09-15", "size": 100}
        untouched = {"cusip": "X1", "year": 2008, "order": 20080915, "ts": 1221220800}
        assert await run.unmask([untouched, "2200-01-02T10:00:00Z"]) == [untouched, "2008-09-16T10:00:00Z"]
    for caller, run_id in (
        (world.blind, world.blind.run_id),
        (world.desk.coordinator, world.blind.run_id),
        (world.desk.admin, world.sighted.run_id),
    ):
        with pytest.raises(Refused):
            await caller.call("unmask", run_id=run_id, value=world.alias)
