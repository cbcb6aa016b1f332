import json

import pytest
from a2a.helpers import new_data_part
from a2a.types import GetTaskRequest, Part
from a2a.utils.errors import InvalidParamsError, TaskNotFoundError

from tests.desk import ask
from tests.protocols.messages import card_for, message_send


def action(name, **arguments):
    return Part(text=json.dumps({"action": name, **arguments}))


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("version", ["0.3", "1.0"])
async def test_the_official_client_works_from_the_card(desk, server, version, streaming):
    kinds = []

    async def note(response):
        kinds.append(response.headers["content-type"].partition(";")[0])

    client = desk.alpha.a2a(await card_for(server, version), streaming, event_hooks={"response": [note]})

    stored = await ask(client, action("store", value="Copper inventories are falling"))
    found = await ask(client, Part(text="copper"))

    assert [hit["memory"]["memory_id"] for hit in found["results"]] == [stored["memory_id"]]
    assert set(kinds) == {"text/event-stream" if streaming else "application/json"}
    with pytest.raises(InvalidParamsError, match="text must not be blank"):
        await ask(client, action("store", value=" "))


async def test_the_card_is_public_at_both_paths_and_lists_the_agents_operations(server):
    anonymous = server.client()
    card = (await anonymous.get("/.well-known/agent-card.json")).json()

    assert (await anonymous.get("/.well-known/agent.json")).json() == card
    assert card["url"] == f"{server.url}/a2a"
    skills = {skill["id"] for skill in card["skills"]}
    assert skills == {name for name, operation in server.operations.items() if operation.for_agents}
    assert "create_key" not in skills


async def test_the_card_names_the_public_url(extended):
    card = (await extended.client().get("/.well-known/agent-card.json")).json()

    assert {each["url"] for each in card["supportedInterfaces"]} == {"https://memory.desk.example/a2a"}


async def test_the_original_actions_store_versions_under_a_key(desk):
    client = desk.alpha.a2a()
    await ask(client, action("store", key="AAPL/target", value="AAPL target 150"))
    await ask(client, action("store", key="AAPL/target", value="AAPL target 120"))
    model = await ask(client, action("store", key="model", value={"beta": 1.2}))

    by_key = await ask(client, action("retrieve", key="AAPL/target"))
    by_query = await ask(client, action("retrieve", query="AAPL target"))
    by_id = await ask(client, action("retrieve", memory_id=model["memory_id"]))
    searched = await ask(client, action("search", key="beta"))

    assert [memory["text"] for memory in by_key["memories"]] == ["AAPL target 120"]
    assert by_query["results"][0]["memory"]["text"] == "AAPL target 120"
    assert by_id["payload"] == searched["results"][0]["memory"]["payload"] == {"beta": 1.2}
    assert len((await ask(client, action("list")))["memories"]) == 2
    assert (await ask(client, action("stats")))["total_memories"] >= 2
    assert (await ask(client, action("health")))["status"] == "healthy"


async def test_a_data_part_is_a_request_although_protobuf_makes_its_numbers_doubles(desk):
    await desk.alpha.call("create_memories", memories=[{"text": "One"}, {"text": "Two"}])

    page = await ask(desk.alpha.a2a(), Part(text="Please:"), new_data_part({"action": "list", "limit": 1}))

    assert len(page["memories"]) == 1


@pytest.mark.parametrize("path", ["/a2a", "/a2a/", "/"])
async def test_a_bare_message_keeps_the_numbers_of_its_data_part(desk, path):
    data = {"action": "store", "value": "Fill", "payload": {"ns": 1753371000123456789}}

    reply = (await desk.alpha.http.post(path, json=message_send({"data": data}))).json()

    assert json.loads(reply["result"]["parts"][0]["text"])["payload"] == data["payload"]


@pytest.mark.parametrize(
    ("part", "code", "field"),
    [
        (action("create_key", pool_id="p", agent_id="a"), "invalid_input", "action"),
        (action(["store"]), "invalid_input", "action"),
        (action("store", value="a", text="b"), "invalid_input", "value"),
        (Part(text='{"action": "store", "value": '), "malformed_request", None),
        (new_data_part(["store"]), "invalid_input", "parts"),
    ],
)
async def test_a_message_that_asks_for_nothing_known_is_refused(server, part, code, field):
    with pytest.raises(InvalidParamsError) as refusal:
        await ask(server.root.a2a(), part)

    assert (refusal.value.data["code"], refusal.value.data.get("field")) == (code, field)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('{"secret', -32700),
        ('["secret"]', -32600),
        ('{"jsonrpc": "2.0", "id": 1, "method": "secret"}', -32601),
        ('{"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": "secret"}}', -32602),
        ('{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"tenant": ["secret"]}}', -32602),
    ],
)
async def test_a_broken_envelope_gets_its_json_rpc_code_and_no_echo(server, body, code):
    response = await server.root.http.post("/a2a", content=body)

    assert response.json()["error"]["code"] == code
    assert "secret" not in response.text


async def test_there_are_no_tasks_to_get(server):
    with pytest.raises(TaskNotFoundError):
        await server.root.a2a().get_task(GetTaskRequest(id="any"))
