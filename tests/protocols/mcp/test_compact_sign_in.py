from tests.protocols.messages import rpc


async def test_a_refusal_points_to_metadata_that_names_the_compact_endpoint(other_server):
    async with other_server(oidc_issuer="http://127.0.0.1/never-asked", oidc_audience="memory") as server:
        refusal = await server.client().post("/mcp/compact", json=rpc("tools/list"))
        url = f"{server.url}/.well-known/oauth-protected-resource/mcp/compact"

        assert refusal.headers["www-authenticate"] == f'Bearer resource_metadata="{url}"'
        assert (await server.client().get(url)).json()["resource"] == f"{server.url}/mcp/compact"
