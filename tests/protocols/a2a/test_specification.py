"""What the A2A specification and its TCK require of errors, requests about tasks, and the card."""

import json

import pytest
from a2a.types import AgentCard, Part
from a2a.utils.errors import ContentTypeNotSupportedError
from google.protobuf.json_format import ParseDict, ParseError

from tests.desk import ask
from tests.protocols.a2a.tck import proxy
from tests.protocols.messages import card_for, message_send, rpc

VERSION_1 = {"A2A-Version": "1.0"}
CARD = "/.well-known/agent-card.json"


async def call(server, method, **params):
    return (await server.root.http.post("/a2a", json=rpc(method, **params), headers=VERSION_1)).json()


def problem_in(error):
    (detail,) = error["data"]
    assert detail["@type"] == "type.googleapis.com/google.rpc.ErrorInfo"
    return detail["metadata"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("{", -32700),
        ("[]", -32600),
        ('{"id": 1, "method": "GetTask"}', -32600),
        (json.dumps(rpc("SendMessage", message={"messageId": 5})), -32602),
        (json.dumps(rpc("ListTasks", statusTimestampAfter="yesterday")), -32602),
    ],
)
async def test_the_data_of_an_error_is_a_list_of_typed_details(server, body, code):
    error = (await server.root.http.post("/a2a", content=body, headers=VERSION_1)).json()["error"]

    assert (error["code"], problem_in(error)["code"]) == (code, "malformed_request")


@pytest.mark.parametrize("body", ["{", json.dumps(rpc("message/send", message="hello"))])
async def test_in_0_3_the_data_of_an_error_is_the_problem_itself(server, body):
    error = (await server.root.http.post("/a2a", content=body)).json()["error"]

    assert error["data"]["code"] == "malformed_request"


async def test_the_content_type_matters_only_if_the_body_is_not_json(server):
    async def post(body, content_type):
        return (
            await server.root.http.post("/a2a", content=body, headers={"Content-Type": content_type})
        ).json()

    assert (await post("hello", "text/plain"))["error"]["code"] == -32005
    assert (await post("hello", "application/json"))["error"]["code"] == -32700
    assert "result" in await post(json.dumps(message_send({"text": "copper"})), "text/plain")


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("version", ["0.3", "1.0"])
async def test_a_message_of_files_alone_has_an_unsupported_content_type(desk, server, version, streaming):
    client = desk.alpha.a2a(await card_for(server, version), streaming)
    file = Part(raw=b"%PDF", media_type="application/pdf")

    for parts in ([file], [Part(url="file:///report.pdf")], [Part(text=" "), file]):
        with pytest.raises(ContentTypeNotSupportedError, match="files are not read"):
            await ask(client, *parts)
    assert (await ask(client, file, Part(text="copper")))["results"] == []


@pytest.mark.parametrize(
    ("method", "params", "field"),
    [
        ("ListTasks", {"pageSize": 0}, "pageSize"),
        ("ListTasks", {"pageSize": 101}, "pageSize"),
        ("ListTasks", {"historyLength": -1}, "historyLength"),
        ("ListTasks", {"status": "TASK_STATE_RUNNING"}, "status"),
        ("ListTasks", {"status": 99}, "status"),
        ("ListTasks", {"pageToken": "made-up"}, "pageToken"),
        ("GetTask", {"id": "any", "historyLength": -1}, "historyLength"),
        ("GetTask", {}, "id"),
        ("CancelTask", {}, "id"),
        ("SubscribeToTask", {}, "id"),
    ],
)
async def test_a_wrong_request_about_tasks_is_refused_by_field(server, method, params, field):
    error = (await call(server, method, **params))["error"]

    assert (error["code"], problem_in(error)["field"]) == (-32602, field)


async def test_the_list_of_tasks_is_one_empty_page(server):
    usual = await call(server, "ListTasks")
    narrow = await call(server, "ListTasks", pageSize=100, status="TASK_STATE_WORKING", historyLength=0)

    assert usual["result"] == {"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0}
    assert narrow["result"] == usual["result"] | {"pageSize": 100}


async def test_the_version_may_be_in_the_query_string(server):
    assert "result" in (await server.root.http.post("/a2a", params=VERSION_1, json=rpc("ListTasks"))).json()
    assert (await server.root.http.post("/a2a", json=rpc("ListTasks"))).json()["error"]["code"] == -32009


async def test_a_client_of_1_0_gets_a_card_without_the_fields_of_0_3(server):
    for_both, strict = [await server.client().get(CARD, headers=headers) for headers in ({}, VERSION_1)]

    assert len(ParseDict(strict.json(), AgentCard()).supported_interfaces) == 2
    with pytest.raises(ParseError):
        ParseDict(for_both.json(), AgentCard())
    assert "A2A-Version" in strict.headers["vary"] and strict.headers["etag"] != for_both.headers["etag"]


async def test_an_unchanged_card_is_not_sent_again(server):
    first = await server.client().get(CARD)

    unchanged = await server.client().get(CARD, headers={"If-None-Match": first.headers["etag"]})
    stale = await server.client().get(CARD, headers={"If-None-Match": '"older"'})

    assert (unchanged.status_code, stale.json()) == (304, first.json())
    assert first.headers["last-modified"].endswith("GMT")


async def test_the_proxy_for_the_tck_adds_the_key_and_is_named_by_the_card(desk, server):
    with proxy(server.url, desk.alpha.secret) as origin:
        card = (await server.client().get(origin + CARD)).json()
        url = card["supportedInterfaces"][0]["url"]
        reply = (await server.client().post(url, json=message_send({"data": {"action": "who_am_i"}}))).json()

    assert url == f"{origin}/a2a"
    assert json.loads(reply["result"]["parts"][0]["text"])["agent_id"] == "alpha"
