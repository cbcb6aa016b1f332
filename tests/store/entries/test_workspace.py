"""An agent's files."""

import asyncio
import os

import pytest

from finagent_memory.schema.workspace import FILE_BYTES
from tests.desk import Refused
from tests.refusals import refusal
from tests.store.entries.calls import read


async def paths(actor, **options):
    return [file["path"] for file in (await actor.call("list_files", **options))["files"]]


async def test_a_file_has_versions_of_any_bytes_and_outlives_its_deletion(any_desk):
    alpha, path, binary = any_desk.alpha, "plans/été #1?.bin", bytes(range(256))
    first = await alpha.call("put_file", path=path, body=binary)
    second = await alpha.call("put_file", path=path, body=b"")
    same = await alpha.call("put_file", path=path, body=b"")
    assert (first["size"], second["version"], same["version"], same["duplicate"]) == (256, 2, 2, True)
    assert (await read(alpha, path), await paths(alpha)) == (b"", [path])

    await alpha.call("delete_file", path=path)

    assert await paths(alpha) == []
    assert (await refusal(read(alpha, path))).status == 404
    assert await read(alpha, path, version=1) == await read(alpha, path, as_of=first["known_at"]) == binary
    versions = (await alpha.call("list_file_versions", path=path))["versions"]
    assert [version["deleted"] for version in versions] == [False, False, True]


async def test_over_rest_a_file_is_the_body_with_its_own_type(desk):
    http, url = desk.alpha.http, "/v1/workspace/files/state/a.json"

    put = await http.put(url, content=b'{"not": json', headers={"Content-Type": "application/json"})
    got = await http.get(url)

    assert (put.status_code, put.json()["path"]) == (201, "state/a.json")
    assert (got.content, got.headers["content-type"]) == (b'{"not": json', "application/json")
    assert [(await http.delete(url)).status_code for _ in range(2)] == [200, 404]


async def test_an_llm_reads_and_writes_text_without_base64(desk):
    alpha = desk.alpha.over("mcp")
    await alpha.call("put_file", path="plan.md", text="Vendre à 5 €")
    await alpha.call("put_file", path="chart.png", body=b"\x89\xff")

    assert (await alpha.call("get_file_text", path="plan.md"))["text"] == "Vendre à 5 €"
    assert (await refusal(alpha.call("get_file_text", path="chart.png"))).status == 422
    assert (await refusal(alpha.call("put_file", path="plan.md"))).field == "body"


async def test_of_writers_that_saw_one_version_only_one_wins(desk):
    writes = (desk.alpha.call("put_file", path="lock", body=bytes([n]), if_version=0) for n in range(8))

    replies = await asyncio.gather(*writes, return_exceptions=True)

    (winner,) = [n for n, reply in enumerate(replies) if not isinstance(reply, Refused)]
    assert [(reply.status, reply.context) for reply in replies if isinstance(reply, Refused)] == [
        (409, {"version": 1})
    ] * 7
    assert await read(desk.alpha, "lock") == bytes([winner])


async def test_a_listing_pages_by_path_at_the_basis_of_its_first_page(desk):
    for path in ("b/2", "a", "b/1", "b/3"):
        await desk.alpha.call("put_file", path=path, body=b"x")
    first = await desk.alpha.call("list_files", prefix="b/", limit=2)
    await desk.alpha.call("put_file", path="b/4", body=b"x")

    assert [file["path"] for file in first["files"]] == ["b/1", "b/2"]
    assert await paths(desk.alpha, prefix="b/", cursor=first["next_cursor"]) == ["b/3"]


async def test_a_path_that_could_leave_a_folder_is_refused(desk):
    for path in (
        "../risk/x",
        "a/../../x",
        "/x",
        "a//b",
        "a/",
        "a\\b",
        "C:x",
        "a\0b",
        "x" * 256,
        "a/" * 300 + "b",
    ):
        assert (await refusal(desk.alpha.call("put_file", path=path, body=b"x"))).field == "path", path
    await desk.alpha.call("put_file", path="..a/b..", body=b"x")

    assert await paths(desk.alpha) == ["..a/b.."]


async def test_agents_with_awkward_names_have_workspaces_of_their_own(desk):
    names = [("p", "a"), ("p", "a:files"), ("p", "../a"), ("p", "q/a"), ("p/q", "a")]
    actors = [await desk.key(*name) for name in names]
    for number, actor in enumerate(actors):
        await actor.call("put_file", path=str(number), body=b"x")
        await actor.call("log_process", process_name="step")

    assert [await paths(actor) for actor in actors] == [[str(number)] for number in range(len(names))]
    traces = (await desk.reviewer.call("list_traces", order="oldest"))["traces"]
    assert [(trace["pool_id"], trace["agent_id"]) for trace in traces] == names


@pytest.mark.parametrize("excess", [0, 1])
async def test_a_file_may_be_as_large_as_the_limit_and_no_larger(desk, excess):
    body = os.urandom(FILE_BYTES + excess)

    response = await desk.alpha.http.put("/v1/workspace/files/big", content=body)

    assert response.status_code == (413 if excess else 201)
    assert await paths(desk.alpha) == [] if excess else await read(desk.alpha, "big") == body
