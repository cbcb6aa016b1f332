"""A2A for callers without a key."""

import json

import pytest
from a2a.client import A2ACardResolver
from a2a.types import Message, Part, Role, SendMessageRequest, TaskState

from tests.desk import Actor
from tests.protocols.legacy.callers import OldCaller, data, message, posted, prose, rpc, texts


def store(key, value, **more):
    return {"action": "store", "key": key, "value": value, **more}


@pytest.mark.parametrize("name", ["agent.json", "agent-card.json"])
async def test_the_a2a_port_has_the_original_card(old, name):
    card = (await old.a2a.get(f"/.well-known/{name}")).json()

    assert (card["name"], card["protocolVersion"]) == ("FinAgent Memory A2A Server", "0.3.0")
    assert card["url"].rstrip("/") == str(old.a2a.base_url).rstrip("/")
    assert [skill["id"] for skill in card["skills"]] == [
        "memory_operations",
        "trading_signals",
        "agent_communication",
    ]
    assert (await old.main.get(f"/.well-known/{name}")).json()["name"] == "finagent-memory"


@pytest.mark.parametrize("streaming", [False, True])
async def test_the_official_client_follows_the_card_and_reads_the_task(old, legacy_server, streaming):
    card = await A2ACardResolver(old.a2a, str(old.a2a.base_url)).get_agent_card()
    client = Actor(legacy_server, None).a2a(card, streaming)
    sent = Message(message_id="m1", role=Role.ROLE_USER, parts=[Part(text=json.dumps(store("gold", "2400")))])

    (reply,) = [event async for event in client.send_message(SendMessageRequest(message=sent))]

    assert reply.task.status.state == TaskState.TASK_STATE_COMPLETED
    assert reply.task.artifacts[0].parts[0].text == "✅ Stored memory: gold"
    assert texts(await old.rows()) == ["2400"]


async def test_a_key_gives_its_latest_value_with_its_structure_and_extras(old):
    await old.send(store("limits", {"gross": 1}))
    await old.send(store("limits", {"gross": 2, "names": ["é"]}, desk="rates", query="Why"))
    await old.send(store("other", "limits are elsewhere"))

    (row,) = data(await old.send({"action": "retrieve", "key": "limits"}))["memories"]

    assert json.loads(row["text"]) == {"gross": 2, "names": ["é"]}
    assert row["payload"] == {"gross": 2, "names": ["é"], "desk": "rates", "query": "Why"}


async def test_plain_text_is_a_search_when_a_memory_has_its_words_and_else_a_note(old):
    await old.store("Copper inventories fell in Shanghai")

    asked, stated = await old.send("copper inventories"), await old.send("Copper smelters are closing")

    assert "1. Copper inventories fell in Shanghai" in prose(asked)
    assert prose(stated).startswith("✅ Stored as a note")
    assert texts(await old.rows(event_type="A2A_NOTE")) == ["Copper smelters are closing"]


async def test_a_denial_and_a_record_are_kept_though_their_words_are_known_and_a_question_is_not(old):
    await old.store("Buy symbol AAPL")
    statements = ["Do not buy AAPL", '{"symbol": "AAPL"}']

    for text in statements:
        await old.send(text)
    asked = await old.send("What should we do about Apple shares?")

    assert "Buy symbol AAPL" in prose(asked)
    assert texts(await old.rows(event_type="A2A_NOTE")) == statements[::-1]


@pytest.mark.parametrize("read", [{"action": "list"}, {"action": "retrieve", "key": "gold"}])
async def test_a_listing_keeps_to_its_basis_and_its_filters(old, read):
    first = data(await old.send(store("gold", "2400", agent_id="metals")))["stored_memory"]
    await old.send(store("gold", "2500", agent_id="macro"))

    async def found(**options):
        return texts(data(await old.send(read | options))["memories"])

    assert await found(unknown=1) == ["2500"]
    assert await found(as_of=first["known_at"]) == await found(recorded_as_of=first["known_at"]) == ["2400"]
    assert await found(agent_id="metals") == []


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"action": "store", "key": "k"}, "value"),
        ({"action": "search"}, "query"),
        ({"action": "fly"}, "action"),
    ],
)
async def test_a_refused_action_is_a_failed_task_that_names_the_cause(old, request_, cause):
    task = await old.send(request_)

    assert task["status"]["state"] == "failed"
    assert prose(task).startswith(f"❌ {cause} ")


async def test_a_batch_of_calls_is_answered_in_order_and_one_fails_alone(old):
    calls = [
        message(store("gold", "2400"), "a"),
        rpc("tasks/send", {}, "b"),
        message({"action": "list"}, "c"),
    ]

    stored, refused, listed = await posted(old.a2a, "/", calls)

    assert [reply["id"] for reply in (stored, refused, listed)] == ["a", "b", "c"]
    assert "method" in refused["error"]["message"]
    assert "gold: 2400" in prose(listed["result"])


@pytest.mark.parametrize("wrap", [list, lambda actions: {"action": "batch", "operations": actions}])
async def test_one_message_may_hold_several_actions(old, wrap):
    task = await old.send(wrap([store("gold", "2400"), store("tin", None), store("oil", "80")]))

    assert task["status"]["state"] == "failed"
    assert [result["status"] for result in data(task)["results"]] == ["success", "error", "success"]
    assert texts(await old.rows()) == ["80", "2400"]


async def test_the_health_checkers_malformed_message_gets_a_true_answer(old):
    content = [{"type": "text", "text": json.dumps({"action": "health"})}]

    reply = await posted(old.a2a, "/", rpc("message/send", {"message": {"role": "user", "content": content}}))

    assert prose(reply["result"]) == "✅ Memory system is healthy"


async def test_what_is_no_request_gets_a_json_rpc_error(old):
    garbled = (await old.a2a.post("/", content=b"{")).json()
    empty = await posted(old.a2a, "/", message(" "))
    unknown = await posted(old.a2a, "/", rpc("fly", {}))

    assert [reply["error"]["code"] for reply in (garbled, empty, unknown)] == [-32700, -32602, -32601]


async def test_a_caller_with_a_key_gets_a_message_on_the_same_port(legacy_server, desk):
    reply = await OldCaller(legacy_server, desk.alpha.secret).send(store("gold", "Gold is at 2400"))

    assert reply["kind"] == "message"
    assert await desk.alpha.texts() == ["Gold is at 2400"]
