import asyncio
import json
import re

import jsonschema
import pytest


async def test_storing_answers_201_and_a_duplicate_200(desk):
    first = await desk.alpha.http.post("/v1/memories", json={"text": "Gold is up"})
    again = await desk.alpha.http.post("/v1/memories", json={"text": "Gold is up"})

    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json()["memory_id"] == first.json()["memory_id"]


async def test_query_parameters_repeat_for_lists_and_a_blank_cursor_is_the_first_page(desk):
    for symbol in ("A", "B", "C"):
        await desk.alpha.store(f"About {symbol}", symbols=[symbol])

    page = await desk.alpha.http.get("/v1/memories?symbols=A&symbols=C&cursor=&limit=5&order=oldest")

    assert [memory["text"] for memory in page.json()["memories"]] == ["About A", "About C"]


@pytest.mark.parametrize(
    "name", ["as_of", "valid_at", "recorded_as_of", "as_of_seq", "run_id", "known_before"]
)
@pytest.mark.parametrize("equals", ["=", ""])
async def test_a_blank_query_value_is_refused_by_name(server, name, equals):
    response = await server.root.http.get(f"/v1/memories?{name}{equals}")

    assert (response.status_code, response.json()["field"]) == (422, name)


async def test_a_query_parameter_on_a_post_is_never_ignored(desk):
    await desk.alpha.store("Gold is up")
    search = {"query": "gold"}

    now = await desk.alpha.http.post("/v1/search", json=search)
    past = await desk.alpha.http.post("/v1/search?as_of=2020-01-01", json=search)
    both = await desk.alpha.http.post("/v1/search?as_of=2020-01-01", json=search | {"as_of": "2021-01-01"})

    assert (len(now.json()["results"]), past.json()["results"]) == (1, [])
    assert (both.status_code, both.json()["field"]) == (422, "as_of")


async def test_an_empty_body_is_an_empty_object(desk):
    stored = await desk.alpha.store("Gold is up")

    expired = await desk.alpha.http.post(f"/v1/memories/{stored['memory_id']}/expire")

    assert expired.json()["validity"] == "expired"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/v1/nowhere", None, 404, "not_found"),
        ("GET", "/docs/static/nothing.js", None, 404, "not_found"),
        ("DELETE", "/v1/memories", None, 405, "method_not_allowed"),
        ("GET", "/v1/memories/batch", None, 405, "method_not_allowed"),
        ("GET", "/mcp", None, 405, "method_not_allowed"),
        ("GET", "/v1/memories/%ff", None, 400, "malformed_request"),
        ("GET", "/v1/memories?kind=%ff", None, 400, "malformed_request"),
        ("GET", "/v1/memories?limit=1001", None, 422, "invalid_input"),
        ("POST", "/v1/memories", "{", 400, "malformed_request"),
        ("POST", "/v1/memories", "[]", 422, "invalid_input"),
        pytest.param("POST", "/v1/memories", "[" * 100_000, 422, "invalid_input", id="deep"),
    ],
)
async def test_every_refusal_is_a_problem_document(server, method, path, body, status, code):
    response = await server.root.http.request(method, path, content=body)

    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["request_id"] == response.headers["x-request-id"]
    assert ("POST" in response.headers.get("allow", "")) == (status == 405)


async def test_an_overlong_url_is_refused_with_advice_that_works(desk):
    stored = await desk.alpha.store("Gold is up")
    ids = [stored["memory_id"], *["0" * 500] * 200]
    reader, writer = await asyncio.open_connection(*desk.server.url.removeprefix("http://").split(":"))

    writer.write(f"GET /v1/memories?memory_id={'&memory_id='.join(ids)} HTTP/1.1\r\n\r\n".encode())
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    page = await desk.alpha.http.request("GET", "/v1/memories", json={"memory_id": ids})

    assert b"application/problem+json" in head
    assert "in the body" in json.loads(body)["detail"]
    assert len(page.json()["memories"]) == 1


@pytest.mark.parametrize("name", ["desk/7", "50% é?", "a%2Fb"])
async def test_an_id_in_the_path_may_hold_any_character(extended, name):
    assert await extended.root.call("echo_name", name=name) == {"name": name}


async def test_raw_bytes_travel_as_the_body_and_cannot_run_in_a_browser(extended):
    page = b"<script>1</script>\xff\x00"

    response = await extended.root.http.put(
        "/v1/probes/files/a/b.html", content=page, headers={"Content-Type": "text/html"}
    )

    assert (response.content, response.headers["content-type"]) == (page, "text/html")
    assert response.headers["x-content-type-options"] == "nosniff"
    assert response.headers["content-disposition"] == "attachment"
    assert response.headers["content-security-policy"].startswith("sandbox")


@pytest.mark.parametrize("protocol", ["mcp", "a2a"])
async def test_raw_bytes_are_base64_on_the_other_protocols(extended, protocol):
    reply = await extended.root.over(protocol).call("echo_file", path="a/b", body=b"\xff\x00")

    assert reply["body"] == "/wA="


async def test_openapi_describes_every_route_and_the_replies_match_it(desk, server):
    api = (await server.client().get("/openapi.json")).json()
    described = {entry["operationId"]: entry for path in api["paths"].values() for entry in path.values()}
    await desk.alpha.store("Gold is up", payload={"a": 1})

    assert api["openapi"] == "3.1.0"
    assert set(described) == {"watch"} | {name for name, each in server.operations.items() if each.route}
    for name, arguments in [("search_memories", {"query": "gold"}), ("list_memories", {}), ("who_am_i", {})]:
        schema = described[name]["responses"]["200"]["content"]["application/json"]["schema"]
        validator = jsonschema.Draft202012Validator(schema | {"components": api["components"]})
        validator.validate(await desk.alpha.call(name, **arguments))
        assert not validator.is_valid({})
    example = described["search_memories"]["requestBody"]["content"]["application/json"]["example"]
    assert (await desk.alpha.http.post("/v1/search", json=example)).status_code == 200
    retract = described["retract_memory"]
    assert retract["parameters"][0]["name"] == "memory_id"
    assert retract["requestBody"]["content"]["application/json"]["schema"]["required"] == ["reason"]


async def test_the_docs_page_loads_everything_from_this_server_without_a_key(server):
    anonymous = server.client()
    page = await anonymous.get("/docs")
    assets = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page.text)

    assert len(assets) == 3
    assert page.headers["content-security-policy"].startswith("default-src 'self'")
    for asset in assets:
        assert asset.startswith("docs/static/")
        assert (await anonymous.head(asset)).status_code == 200
