"""One old graph, on a Neo4j of its own: copied from first, and then adopted in place."""

import asyncio
import json
import os
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from finagent_memory.app.service.adoption import adopt_graph
from finagent_memory.app.service.legacy import admin_key_path
from finagent_memory.schema.errors import StartupError
from finagent_memory.store.graph.connection import Connection
from finagent_memory.store.legacy import adoption
from finagent_memory.store.legacy.old_nodes import Placement
from tests.command_line import invoke
from tests.desk import Actor, Refused
from tests.neo4j_server import ShortLivedNeo4j
from tests.protocols.legacy.callers import OldCaller, texts
from tests.store.legacy import old_graph
from tests.store.legacy.old_graph import MEMORIES, cypher

pytestmark = pytest.mark.slow

NEW_YORK = ZoneInfo("America/New_York")
EVERYTHING = """MATCH (n) OPTIONAL MATCH (n)-[r]->() WITH n, r ORDER BY elementId(n), elementId(r)
    RETURN labels(n), n {.*, ratio: null}, type(r), properties(r)"""


class Interrupted(Exception):
    pass


async def adopt(settings, tenant_id, origin=None, dry_run=False, progress=lambda done, total: None, **placed):
    usual = {"visibility": "tenant", "pools": {}, "default_pool": "legacy", "timezone": NEW_YORK}
    placement = Placement(tenant_id=tenant_id, **usual | placed)
    return await adopt_graph(settings, origin, placement, progress, dry_run=dry_run)


@pytest.fixture(scope="module")
async def old(tmp_path_factory):
    async with ShortLivedNeo4j(tmp_path_factory.mktemp("old-neo4j")) as neo4j:
        connection = Connection(neo4j.uri, neo4j.user, neo4j.password, neo4j.database)
        yield SimpleNamespace(neo4j=neo4j, connection=connection, id=await old_graph.build(neo4j))


@pytest.fixture(scope="module")
async def copied(old, server, neo4j):
    desk = await server.desk()
    before = await cypher(old.neo4j, EVERYTHING)
    options = {"origin": old.connection, "pools": {"momentum": "alpha"}, "visibility": "pool"}
    first = await adopt(server.settings, desk.tenant_id, **options)
    second = await adopt(server.settings, desk.tenant_id, **options)
    untouched = await cypher(old.neo4j, EVERYTHING) == before
    return SimpleNamespace(
        admin=desk.admin, neo4j=neo4j, desk=desk, first=first, second=second, untouched=untouched
    )


@pytest.fixture(scope="module")
async def in_place(old, copied, other_server):
    address = {"neo4j_uri": old.neo4j.uri, "neo4j_password": old.neo4j.password}
    settings = replace(copied.desk.server.settings, **address)
    before = await cypher(old.neo4j, EVERYTHING)
    rehearsal = await adopt(settings, "legacy", dry_run=True)
    untouched = await cypher(old.neo4j, EVERYTHING) == before

    async with other_server(legacy=True, mcp_server_port=0, a2a_server_port=0, **address) as server:
        admin = Actor(server, admin_key_path(server.settings).read_text().strip())
        await admin.store("Written before adoption", agent_id="momentum", pool_id="elsewhere")
        served_before = await admin.texts()

        def interrupt(done, total):
            if done > 2:
                raise Interrupted

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted):
            patch.setattr(adoption, "PAGE", 2)
            await adopt(server.settings, "legacy", progress=interrupt)
        first = await adopt(server.settings, "legacy")
        second = await adopt(server.settings, "legacy")
        yield SimpleNamespace(
            admin=admin,
            neo4j=old.neo4j,
            first=first,
            second=second,
            rehearsal=rehearsal,
            untouched=untouched,
            served_before=served_before,
        )


@pytest.fixture(params=["copied", "in_place"])
def adopted(request, copied, in_place):
    return {"copied": copied, "in_place": in_place}[request.param]


@pytest.mark.parametrize("shape", MEMORIES)
async def test_each_shape_is_found_by_search_as_of_its_own_time_and_no_earlier(old, adopted, shape):
    text, known_at = MEMORIES[shape]
    best, *_ = await adopted.admin.search(text, as_of=known_at)

    found = best["memory"]
    assert (found["memory_id"], found["text"], found["known_at"]) == (old.id + shape, text, known_at)
    before = datetime.fromisoformat(known_at) - timedelta(microseconds=1)
    assert old.id + shape not in await adopted.admin.search_ids(text, as_of=before)


async def test_what_is_no_field_of_a_memory_is_kept_in_its_payload(old, adopted):
    current, batch = [
        await adopted.admin.call("get_memory", memory_id=old.id + shape) for shape in ("current", "batch")
    ]

    assert current["payload"] == {"content": {"strength": 0.8}}
    assert (current["summary"], current["keywords"], current["session_id"]) == (
        "Breakout",
        ["NVDA", "momentum"],
        "s1",
    )
    assert current["lookup_count"] >= 4
    assert batch["agent_id"] == "unknown"
    assert batch["payload"] == {
        "timestamp": "2025-07-02T10:00:00",
        "title": "Copper inventories fell",
        "tonnes": 1200,
        "ratio": "nan",
        "seq": 7,
        "hash": "theirs",
        "due": "2025-08-01",
    }


async def test_an_edge_is_served_from_its_own_time_and_is_not_drawn_twice(old, adopted):
    async def related(shape, **options):
        reply = await adopted.admin.call("get_related", memory_id=old.id + shape, **options)
        stated = [edge for edge in reply["related"] if edge["similarity"] is None]
        return {(edge["relationship_type"], edge["memory"]["memory_id"]) for edge in stated}

    assert await related("current", as_of="2025-07-25") == {("RELATES_TO", old.id + "older")}
    assert await related("current", as_of="2025-07-24T23:59:59Z") == set()
    assert await related("batch", as_of=MEMORIES["batch"][1]) == {("SIMILAR_TO", old.id + "older")}
    drawn = "MATCH (:Memory {memory_id: $id})-[r:RELATES_TO]->() RETURN r.weight ORDER BY r.created_at"
    assert await cypher(adopted.neo4j, drawn, id=old.id + "current") == [[2], [None]]


async def test_every_node_and_edge_that_was_left_is_reported(old, adopted):
    assert {(node.memory_id, node.reason) for node in adopted.first.unread} == {
        (old.id + "timeless", "It has no timestamp in ISO 8601."),
        (None, "Its memory_id is missing, or is not a string."),
    }
    assert adopted.first.unlinked == [adoption.UnlinkedEdge(old.id + "seed", old.id + "seed", "CLARIFIES")]


async def test_a_second_pass_changes_nothing_and_the_ledger_verifies(adopted):
    first, second = adopted.first, adopted.second

    assert (first.adopted + first.already_adopted, first.linked) == (5, 2)
    assert (second.adopted, second.already_adopted, second.linked, second.dropped) == (0, 5, 0, [])
    assert (await adopted.admin.call("verify_ledger"))["ok"]


async def test_an_interrupted_pass_is_resumed(in_place):
    assert in_place.first.adopted > 0
    assert in_place.first.already_adopted > 0


async def test_a_copy_leaves_its_source_alone_and_follows_the_mapping_of_pools(old, copied):
    assert copied.untouched
    assert copied.first.pools == {"alpha": 1, "alpha_pool": 1, "legacy": 3}
    assert await copied.desk.alpha.texts() == [MEMORIES["current"][0]]
    assert await copied.desk.risk.texts() == []


async def test_a_dry_run_changes_nothing_and_names_what_would_be_dropped(in_place):
    rehearsal = in_place.rehearsal

    assert in_place.untouched
    assert (rehearsal.adopted, rehearsal.linked, rehearsal.times_without_zone) == (5, 2, 2)
    assert rehearsal.dropped == [
        "constraint agent_id_unique",
        "index memory_content_index",
        "index memory_keyword_index",
        "index memory_search_index",
    ]
    names = {name for (name,) in await cypher(in_place.neo4j, "SHOW INDEXES YIELD name")}
    assert {"strategy_id_unique", "agent_id_idx"} <= names
    assert not names & {dropped.split()[1] for dropped in rehearsal.dropped}


async def test_a_server_works_on_an_old_graph_before_it_is_adopted(in_place):
    assert in_place.served_before == ["Written before adoption"]


async def test_a_store_is_not_copied_from_and_a_tenant_is_not_made(old, in_place, server):
    with pytest.raises(StartupError, match="already a store"):
        await adopt(server.settings, "default", origin=old.connection, dry_run=True)
    with pytest.raises(StartupError, match="no such tenant"):
        await adopt(in_place.admin.server.settings, "nobody", dry_run=True)


async def test_the_command_prints_its_report_and_fails_for_unread_nodes(old, in_place):
    variables = in_place.admin.server.settings.to_environment()

    async def command(line):
        program = await asyncio.create_subprocess_exec(
            *f"{sys.executable} -m finagent_memory.app {line}".split(),
            env=os.environ | variables,
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await program.communicate()
        return program.returncode, output

    status, output = await command("adopt --timezone America/New_York --pool momentum=alpha --json")
    assert (status, json.loads(output)["already_adopted"]) == (1, 5)
    refused = await invoke("adopt --pool momentum", env=variables)
    assert (refused.exit_code, "AGENT=POOL" in refused.output) == (2, True)


async def test_users_own_nodes_and_edges_survive_all_that_happens_to_a_memory(old, adopted):
    admin, memory_id = adopted.admin, old.id + "current"
    theirs = """MATCH (:Memory {memory_id: $id + 'current'})-[r:ANALYZED_BY]->(a:CustomAnalysis)
        MATCH (:Strategy {strategy_id: $id})<-[:USES_STRATEGY]-(:Agent)-[:CREATED_MEMORY]->(m:Memory)
        MATCH (:Sample {memory_id: $id + 'seed'})-[:CLARIFIES]->()
        RETURN r.by, a.analysis_id, m.memory_id"""
    intact = [["a quant", old.id, old.id + "setup"]]
    assert await cypher(adopted.neo4j, theirs, id=old.id) == intact

    await admin.store("NVDA broke out on heavy volume")
    await admin.call("correct_memory", memory_id=memory_id, text="NVDA did not break out", reason="Bad tick")
    run = await admin.call("create_run", name="replay", clock="2025-08-01")
    await admin.call("delete_run", run_id=run["run_id"])
    await admin.call("forget_memory", memory_id=memory_id)

    assert await cypher(adopted.neo4j, theirs, id=old.id) == intact
    ((left,),) = await cypher(adopted.neo4j, "MATCH (m:Memory {memory_id: $id}) RETURN m {.*}", id=memory_id)
    assert "NVDA" not in str(left)


async def test_a_node_that_comes_late_is_adopted_and_checked_against_the_tombstones(old, in_place):
    admin = in_place.admin
    rumour = await admin.store("Acme is being bought", visibility="tenant")
    await admin.call("retract_memory", memory_id=rumour["memory_id"], reason="A rumour")
    late = """UNWIND ['Acme is being bought', 'Acme raised its dividend'] AS text
        CREATE (:Memory {memory_id: text, query: text, agent_id: 'news', timestamp: '2025-07-03T10:00:00'})"""
    await cypher(old.neo4j, late)

    assert (await adopt(admin.server.settings, "legacy")).adopted == 2
    assert await admin.texts(agent_id=["news"]) == ["Acme raised its dividend"]
    assert len(await admin.texts(agent_id=["news"], as_of="2025-07-04")) == 2


async def test_a_keyless_caller_finds_and_links_what_was_adopted(old, in_place):
    caller = OldCaller(in_place.admin.server)
    ids = {"source_memory_id": old.id + "setup", "target_memory_id": old.id + "older"}

    found = await caller.tool("retrieve_memory", search_query="pairs", limit=1)
    linked = await caller.tool("create_relationship", **ids, relationship_type="RELATED_TO")

    assert texts(found["retrieved_memories"]) == [MEMORIES["setup"][0]]
    assert linked["message"] == "Relationship created."


async def test_a_forgotten_memory_is_not_adopted_again(old, in_place):
    admin, memory_id = in_place.admin, old.id + "batch"
    await admin.call("forget_memory", memory_id=memory_id)

    assert (await adopt(admin.server.settings, "legacy")).adopted == 0
    with pytest.raises(Refused, match="not_found"):
        await admin.call("get_memory", memory_id=memory_id)
