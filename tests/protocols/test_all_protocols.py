"""What must be the same over REST, MCP and A2A."""

import json
import logging

import pytest
import structlog

from finagent_memory.app.logs import configure_logging
from finagent_memory.app.settings import Settings
from finagent_memory.schema import limits
from tests.desk import PROTOCOLS, Actor, Refused

SECRET = "short-the-zloty"


async def refusal_of(call):
    with pytest.raises(Refused) as refusal:
        await call
    return refusal.value


async def test_a_memory_is_found_by_its_owner_alone(any_desk):
    stored = await any_desk.alpha.store("Trim NVDA before earnings")

    assert await any_desk.alpha.search_ids("NVDA") == [stored["memory_id"]]
    assert await any_desk.risk.search_ids("NVDA") == []


async def test_a_payload_comes_back_exactly(any_desk):
    payload = {
        "ns": 1753371000123456789,
        "big": 10**30,
        "one": 1.0,
        "n": 5,
        "no": None,
        "ü": ["{}", {"": []}],
    }

    stored = await any_desk.alpha.store("Fill report", payload=payload)
    read = await any_desk.alpha.call("get_memory", memory_id=stored["memory_id"])

    assert json.dumps(read["payload"]) == json.dumps(payload)


async def test_a_payload_of_json_text_is_parsed_over_mcp_alone(any_desk):
    stored = await any_desk.alpha.store("Fill report", payload='{"a": 1}', keywords="fx", symbols='["EUR"]')

    assert stored["payload"] == ({"a": 1} if any_desk.protocol == "mcp" else '{"a": 1}')
    assert (stored["keywords"], stored["symbols"]) == (["fx"], ["EUR"])


async def test_bad_input_gets_the_same_problem_everywhere_and_writes_nothing(desk):
    too_deep = json.loads("[" * 100 + "]" * 100)
    cases = [
        ({}, "text"),
        ({"text": " \n"}, "text"),
        ({"text": SECRET * limits.TEXT_CHARS}, "text"),
        ({"text": SECRET, "kind": SECRET}, "kind"),
        ({"text": SECRET, "confidence": 2}, "confidence"),
        ({"text": SECRET, "payload": too_deep}, "payload"),
        ({"text": SECRET, "status": "verified"}, "status"),
    ]
    for fields, field in cases:
        batch = [{"text": "Sound"}, fields]
        problems = [
            (await refusal_of(desk.alpha.over(protocol).call("create_memories", memories=batch))).problem
            for protocol in PROTOCOLS
        ]

        assert len({problem.pop("request_id") for problem in problems}) == 3
        assert problems[0] == problems[1] == problems[2]
        assert (problems[0]["status"], problems[0]["field"]) == (422, f"memories[1].{field}")
        assert SECRET not in json.dumps(problems)

    await desk.alpha.store("The only one")
    assert await desk.alpha.texts() == ["The only one"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ('"text": "t", "confidence": NaN', "confidence"),
        ('"text": "t", "payload": {"a": [-Infinity]}', "payload"),
        ('"text": "t", "payload": 1e999', "payload"),
        (r'"text": "half \ud83d"', "text"),
        (r'"text": "t", "payload": {"\ud83d": 1}', "payload"),
    ],
)
async def test_what_json_cannot_hold_is_refused_by_name(server, fields, field):
    post = server.root.http.post
    call = '{"jsonrpc": "2.0", "id": 1, "method": "%s", "params": %s}'
    tool = '{"name": "create_memory", "arguments": {%s}}' % fields  # noqa: UP031
    part = '{"data": {"action": "create_memory", %s}}' % fields  # noqa: UP031
    message = '{"message": {"messageId": "1", "role": "user", "parts": [%s]}}' % part  # noqa: UP031
    headers = {"Content-Type": "application/json"}

    rest = await post("/v1/memories", content=f"{{{fields}}}")
    mcp = await post("/mcp", content=call % ("tools/call", tool), headers=headers)
    a2a = await post("/a2a", content=call % ("message/send", message), headers=headers)

    for problem in (rest.json(), mcp.json()["result"]["structuredContent"], a2a.json()["error"]["data"]):
        assert (problem["code"], problem["field"]) == ("invalid_input", field)


async def test_a_role_is_refused_before_its_arguments_are_read(any_desk):
    refusal = await refusal_of(any_desk.reviewer.call("create_memory", nonsense=1))

    assert (refusal.status, refusal.code) == (403, "forbidden")


async def test_a_wrong_or_missing_key_is_401(server):
    for protocol in PROTOCOLS:
        assert (await server.root.over(protocol).call("who_am_i"))["role"] == "admin"
        for secret in (None, "not-a-key"):
            refusal = await refusal_of(Actor(server, secret, protocol=protocol).call("who_am_i"))
            assert (refusal.status, refusal.code) == (401, "unauthenticated")


async def test_a_retry_with_its_idempotency_key_writes_once(any_desk):
    store = any_desk.alpha.store
    first = await store("Buy 100 AAPL", kind="decision", idempotency_key="order-1")
    again = await store("Buy 100 AAPL", kind="decision", idempotency_key="order-1")
    other = await refusal_of(store("Buy 200 AAPL", kind="decision", idempotency_key="order-1"))
    too_long = await refusal_of(store("Buy 300 AAPL", idempotency_key="k" * 256))

    assert again["memory_id"] == first["memory_id"]
    assert (other.code, too_long.field) == ("idempotency_conflict", "idempotency_key")
    assert await any_desk.alpha.texts() == ["Buy 100 AAPL"]


async def test_a_basis_sent_back_repeats_the_read(any_desk):
    await any_desk.alpha.store("Before")
    basis = (await any_desk.alpha.call("list_memories"))["basis"]
    await any_desk.alpha.store("After")

    assert await any_desk.alpha.texts(basis=basis) == ["Before"]
    assert await any_desk.alpha.texts(**basis) == ["Before"]
    assert await any_desk.alpha.texts() == ["After", "Before"]


@pytest.fixture
def service_log(tmp_path):
    """The service's own logging, at its most talkative."""
    root, earlier = logging.getLogger(), structlog.get_config().copy()
    handlers, level = root.handlers[:], root.level
    configure_logging(Settings(log_level="DEBUG", log_format="json"), file=tmp_path / "log", stderr=False)
    yield tmp_path / "log"
    logging.basicConfig(handlers=handlers, level=level, force=True)
    structlog.configure(**earlier)


async def test_a_crash_is_masked_and_logged_by_place_with_no_text_or_key(extended_desk, service_log):
    alpha = extended_desk.alpha
    await alpha.store(SECRET)
    await alpha.search(SECRET)
    await refusal_of(alpha.store(SECRET, kind=SECRET))
    for path in ("/mcp", "/a2a"):
        await alpha.http.post(
            path, json={"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": SECRET}
        )

    crash = await refusal_of(alpha.call("crash", name=SECRET))

    assert (crash.status, crash.code) == (500, "internal_error")
    log = service_log.read_text()
    (line,) = [line for line in map(json.loads, log.splitlines()) if "probes.py" in line.get("exception", "")]
    assert line["exception"].startswith("ValueError")
    assert line["request_id"] == crash.problem["request_id"]
    for private in (SECRET, alpha.secret, "Traceback"):
        assert private not in log + json.dumps(crash.problem)
