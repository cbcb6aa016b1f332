from finagent_memory.protocols.rest.examples import EXAMPLES


async def test_docs_says_where_keys_come_from_and_is_found_with_a_slash(server):
    assert (await server.client(follow_redirects=True).get("/docs/")).status_code == 200
    assert "admin.key" in (await server.client().get("/openapi.json")).json()["info"]["description"]


async def test_the_written_examples_work_as_they_stand(desk):
    paths = (await desk.server.client().get("/openapi.json")).json()["paths"]
    run_id = (await desk.admin.call("create_run", name="blind", clock="2024-03-01", blind=True))["run_id"]
    replies = {}
    for path, methods in paths.items():
        for method, entry in methods.items():
            if (name := entry["operationId"]) in EXAMPLES:
                memory_id = (await desk.admin.store(name, kind="decision"))["memory_id"]
                url = path.format(memory_id=memory_id, run_id=run_id, session_id="chat")
                example = entry["requestBody"]["content"]["application/json"]["example"]
                replies[name] = await desk.admin.http.request(method, url, json=example)

    assert replies.keys() == EXAMPLES.keys()
    assert {name: reply.text for name, reply in replies.items() if reply.is_error} == {}
