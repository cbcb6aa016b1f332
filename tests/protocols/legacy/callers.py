"""A caller of the FinAgent memory service: bare JSON over HTTP, with no SDK and usually no key."""

import json

BOTH_TYPES = {"Accept": "application/json, text/event-stream"}


def rpc(method, params, id=1):
    return {"jsonrpc": "2.0", "method": method, "params": params, "id": id}


def tool_call(name, arguments):
    return rpc("tools/call", {"name": name, "arguments": arguments})


def message(content, id=1, method="message/send"):
    text = content if isinstance(content, str) else json.dumps(content)
    return rpc(method, {"message": {"messageId": "m1", "role": "user", "parts": [{"text": text}]}}, id)


def prose(task):
    return task["artifacts"][0]["parts"][0]["text"]


def data(task):
    return task["artifacts"][0]["parts"][1]["data"]


def texts(rows):
    return [row["content"]["query"] for row in rows]


class OldCaller:
    """`main`, `mcp` and `a2a` are clients of what were the ports 8000, 8001 and 8002."""

    def __init__(self, server, secret=None):
        settings = server.settings
        self.main, self.mcp, self.a2a = (server.client(secret) for _ in range(3))
        self.mcp.base_url = self.mcp.base_url.copy_with(port=settings.mcp_server_port)
        self.a2a.base_url = self.a2a.base_url.copy_with(port=settings.a2a_server_port)

    async def tool(self, name, /, **arguments):
        return await reply_of(self.mcp, name, arguments)

    async def graph_tool(self, name, /, **arguments):
        return await reply_of(self.main, name, arguments)

    async def store(self, query, agent_id="momentum", **arguments):
        """The new memory's id."""
        reply = await self.tool("store_memory", query=query, agent_id=agent_id, **arguments)
        return reply["stored_memory"]["memory_id"]

    async def rows(self, **filters):
        return (await self.graph_tool("filter_graph_memories", filters=filters))["filtered_memories"]

    async def send(self, content):
        """The task that answers a message."""
        return (await posted(self.a2a, "/", message(content)))["result"]


async def posted(client, path, body, headers=None):
    # Through `json`, which writes NaN as these callers' libraries do.
    headers = {"Content-Type": "application/json", **(headers or {})}
    response = await client.post(path, content=json.dumps(body), headers=headers)
    assert response.status_code == 200, response.text
    return response.json()


async def reply_of(client, name, arguments):
    result = (await posted(client, "/mcp/", tool_call(name, arguments), BOTH_TYPES))["result"]
    reply = json.loads(result["content"][0]["text"])
    assert not result["isError"], reply
    assert result["structuredContent"] == reply
    return reply
