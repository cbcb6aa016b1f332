"""A desk of agents in a tenant of its own, calling a real server through each protocol's official client."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote
from uuid import uuid4

import httpx
import httpx2
import msgspec
from a2a.client import ClientConfig, ClientFactory, minimal_agent_card
from a2a.types import Message, Part, Role, SendMessageRequest
from a2a.utils.errors import A2AError
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.routing import compile_path

from finagent_memory.protocols.rest.routes import travels_raw
from finagent_memory.protocols.table import load_operations
from finagent_memory.schema.fields import Agent
from finagent_memory.store.admin.tenants import ensure_tenant
from finagent_memory.store.format.chain import sha256
from finagent_memory.store.format.events import KeyCreated
from finagent_memory.store.ledger.access import new_secret

PROTOCOLS = ("rest", "mcp", "a2a")
TIMEOUT = 120


class Refused(Exception):
    """A problem document, whichever protocol carried it."""

    def __init__(self, problem):
        super().__init__(f"{problem['status']} {problem['code']}: {problem['detail']}")
        self.problem = problem
        self.status, self.code, self.detail = problem["status"], problem["code"], problem["detail"]
        self.field, self.context = problem.get("field"), problem.get("context")


class Server:
    """A running service, with the connections that all its clients share."""

    def __init__(self, service):
        self.url, self.store, self.settings = service.url, service.store, service.settings
        self.admin_key = self.settings.admin_key
        self.operations = load_operations(self.settings.extensions)
        # Plain HTTP needs no certificates, and loading them is slow.
        self._pools = {
            library: library.AsyncHTTPTransport(verify=False, limits=library.Limits(keepalive_expiry=2))
            for library in (httpx, httpx2)
        }
        self.root = Actor(self, self.admin_key)

    def client(self, secret=None, library=httpx, **options):
        """An HTTP client that needs no closing. The MCP SDK takes one from httpx2."""
        return library.AsyncClient(
            base_url=self.url,
            headers={"Authorization": f"Bearer {secret}"} if secret else {},
            transport=self._pools[library],
            timeout=TIMEOUT,
            trust_env=False,
            **options,
        )

    async def desk(self, protocol="rest"):
        """A new tenant with its keys. They are written in one commit, because nearly every test does this."""
        tenant_id, secrets = f"test-{uuid4().hex}", {name: new_secret() for name in _STAFF}
        keys = {
            secrets[name]: KeyCreated(holder=Agent(pool_id, agent_id), role=role)
            for name, (pool_id, agent_id, role) in _STAFF.items()
        }
        await ensure_tenant(self.store, tenant_id, keys)
        stored = (await self.store.tenants.get(tenant_id)).access.keys_by_hash
        actors = {
            name: Actor(
                self, secrets[name], stored[sha256(secrets[name])].key_id, pool_id, agent_id, protocol
            )
            for name, (pool_id, agent_id, _) in _STAFF.items()
        }
        return Desk(tenant_id, **actors)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *raised):
        for pool in self._pools.values():
            await pool.aclose()


@dataclass
class Actor:
    server: Server
    secret: str
    key_id: str | None = None
    pool_id: str = "admin"
    agent_id: str = "admin"
    protocol: str = "rest"

    @cached_property
    def http(self):
        return self.server.client(self.secret)

    def over(self, protocol):
        return replace(self, protocol=protocol)

    def mcp(self, mode="2026-07-28", **http_options):
        """The official MCP client, for `async with`."""
        http = self.server.client(self.secret, httpx2, **http_options)
        transport = streamable_http_client(f"{self.server.url}/mcp", http_client=http)
        return Client(transport, mode=mode, validate_tool_results=False)

    def a2a(self, card=None, streaming=False, **http_options):
        """The official A2A client."""
        config = ClientConfig(
            httpx_client=self.server.client(self.secret, **http_options), streaming=streaming
        )
        return ClientFactory(config).create(card or minimal_agent_card(f"{self.server.url}/a2a", ["JSONRPC"]))

    async def call(self, operation_name, /, **arguments):
        """The reply, or `Refused`. What is not for agents goes over REST. Takes `idempotency_key`."""
        operation = self.server.operations[operation_name]
        if operation.route and (self.protocol == "rest" or not operation.for_agents):
            return await self._call_rest(operation, arguments)
        refusals = []

        async def note_refusal(response):
            if response.headers.get("content-type") == "application/problem+json":
                refusals.append(json.loads(await response.aread()))

        send = self._call_a2a if self.protocol == "a2a" else self._call_mcp
        try:
            return await send(operation_name, msgspec.to_builtins(arguments), {"response": [note_refusal]})
        except Exception:
            if refusals:
                raise Refused(refusals[0]) from None
            raise

    async def _call_rest(self, operation, arguments):
        method, path = operation.route
        _, template, in_path = compile_path(path)
        path = template.format(**{name: quote(arguments.pop(name), safe="") for name in in_path})
        key = arguments.pop("idempotency_key", None)
        headers = {} if key is None else {"Idempotency-Key": key}
        content = None
        if travels_raw(operation.input) and ("body" in arguments or not operation.uploads):
            content = arguments.pop("body")
            headers["Content-Type"] = arguments.pop("content_type", "application/octet-stream")
        arguments = msgspec.to_builtins(arguments)
        if content is None and method in ("POST", "PUT"):
            content, arguments = json.dumps(arguments), {}
        query = {
            name: json.dumps(value) if isinstance(value, dict) or value == [] else value
            for name, value in arguments.items()
            if value is not None
        }
        response = await self.http.request(method, path, params=query, content=content, headers=headers)
        if response.is_error:
            raise Refused(response.json())
        if travels_raw(operation.output):
            return {"body": response.content, "content_type": response.headers["content-type"]}
        return response.json()

    async def _call_mcp(self, name, arguments, hooks):
        async with self.mcp(event_hooks=hooks) as client:
            result = await client.call_tool(name, arguments)
        reply = json.loads(result.content[0].text)
        if result.is_error:
            raise Refused(reply)
        return reply

    async def _call_a2a(self, name, arguments, hooks):
        try:
            return await ask(
                self.a2a(event_hooks=hooks), Part(text=json.dumps({"action": name, **arguments}))
            )
        except A2AError as error:
            if error.data:
                raise Refused(error.data) from None
            raise

    async def store(self, text, **fields):
        return await self.call("create_memory", text=text, **fields)

    async def search(self, query, **options):
        return (await self.call("search_memories", query=query, **options))["results"]

    async def search_ids(self, query, **options):
        return [result["memory"]["memory_id"] for result in await self.search(query, **options)]

    async def texts(self, **filters):
        """The texts of one page of `list_memories`: newest first, unless `order` says otherwise."""
        return [memory["text"] for memory in (await self.call("list_memories", **filters))["memories"]]


async def ask(a2a_client, *parts):
    """Send one A2A message, and parse the one reply."""
    message = Message(message_id=str(uuid4()), role=Role.ROLE_USER, parts=parts)
    (reply,) = [event async for event in a2a_client.send_message(SendMessageRequest(message=message))]
    return json.loads(reply.message.parts[0].text)


# name -> pool_id, agent_id, role
_STAFF = {
    "admin": ("admin", "admin", "admin"),
    "reviewer": ("oversight", "reviewer", "reviewer"),
    "ingester": ("data", "ingester", "ingester"),
    "coordinator": ("alpha", "coordinator", "coordinator"),
    "alpha": ("alpha", "alpha", "agent"),
    "alpha_peer": ("alpha", "alpha_peer", "agent"),
    "risk": ("risk", "risk", "agent"),
}


class Desk:
    """A tenant, with an actor under each name in `_STAFF`."""

    def __init__(self, tenant_id, admin, **others):
        vars(self).update(others)
        self.tenant_id, self.admin = tenant_id, admin
        self.server, self.protocol = admin.server, admin.protocol

    async def key(self, pool_id, agent_id, role="agent", run_id=None):
        key = await self.admin.call(
            "create_key", pool_id=pool_id, agent_id=agent_id, role=role, run_id=run_id
        )
        return Actor(self.server, key["secret"], key["key_id"], pool_id, agent_id, self.protocol)
