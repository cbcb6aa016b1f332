"""An operation and its arguments as an HTTP request, encoded before the clock starts."""

import re
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from msgspec import Raw, json

from finagent_memory.protocols.table import built_in_operations
from tests.bench.client import A2A_HEADERS, MCP_HEADERS, Client, a2a_message, rpc_body

OPERATIONS = built_in_operations()

_PATH_FIELD = re.compile(r"\{(\w+)(?::path)?\}")


def members(document):
    """A JSON object's members, each left as JSON, so that large payloads are never parsed."""
    return json.decode(document, type=dict[str, Raw])


@dataclass(frozen=True)
class Reply:
    protocol: str
    status: int
    body: bytes

    @property
    def refusal(self):
        """The words of the refusal, or None if the request was accepted."""
        if self.status >= 400:
            return self.body.decode(errors="replace")
        if self.protocol == "REST":
            return None
        reply = members(self.body)
        if "error" in reply:
            return bytes(reply["error"]).decode()
        result = members(reply["result"])
        return bytes(result["content"]).decode() if json.decode(result.get("isError", b"false")) else None


class _FileClient(Client):
    def __init__(self, url, secret):
        super().__init__(url, secret)
        self._headers = self._headers.replace("application/json", "application/octet-stream")


@dataclass(frozen=True)
class Request:
    protocol: str
    method: str
    path: str
    body: bytes
    headers: str = ""
    is_file: bool = False

    def send(self, client):
        with closing(
            _FileClient(client.url, client.secret) if self.is_file else client.clone()
        ) as connection:
            return Reply(self.protocol, *connection.exchange(self.method, self.path, self.body, self.headers))


def encode(operation, arguments, protocol=None):
    """By default over REST, or over MCP if the operation has no route."""
    route = OPERATIONS[operation].route
    protocol = protocol or ("REST" if route else "MCP")
    if protocol == "MCP":
        body = rpc_body("tools/call", name=operation, arguments=arguments)
        return Request(protocol, "POST", "/mcp", body, MCP_HEADERS)
    if protocol == "A2A":
        body = rpc_body("SendMessage", message=a2a_message(operation, arguments))
        return Request(protocol, "POST", "/a2a", body, A2A_HEADERS)
    rest = dict(arguments)
    path = _PATH_FIELD.sub(lambda field: quote(rest.pop(field[1])), route.path)
    if "body" in rest:
        body = rest.pop("body")
        return Request(protocol, route.method, f"{path}?{urlencode(rest)}", body, is_file=True)
    return Request(protocol, route.method, path, json.encode(rest))
