"""An HTTP client that is little more than a socket, so that its own cost does not hide the service's."""

import socket
import time
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from httptools import HttpResponseParser
from msgspec import json

_TIMEOUT_SECONDS = 600
_IDLE_SECONDS = 30  # well inside the time for which the service keeps a connection

MCP_HEADERS = "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2025-11-25\r\n"
A2A_HEADERS = "A2A-Version: 1.0\r\n"


class CallFailed(Exception):
    """A refusal must never be timed as if it were an answer."""


def rpc_body(method, **params):
    return json.encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def a2a_message(action, arguments):
    text = json.encode({"action": action, **arguments}).decode()
    return {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": text}]}


class _Reply:
    def __init__(self):
        self.chunks = []
        self.complete = False

    def on_body(self, chunk):
        self.chunks.append(chunk)

    def on_message_complete(self):
        self.complete = True


class Client:
    """One kept-alive connection, for one thread."""

    def __init__(self, url, secret=None):
        self.url, self.secret = url, secret
        parts = urlsplit(url)
        self._address = (parts.hostname, parts.port)
        self._headers = f"Host: {parts.netloc}\r\nContent-Type: application/json\r\n"
        if secret:
            self._headers += f"Authorization: Bearer {secret}\r\n"
        self._socket = None
        self._used_at = 0.0

    def clone(self):
        return Client(self.url, self.secret)

    def key(self, pool_id, agent_id, role="agent", run_id=None):
        key = self.post("/v1/api-keys", pool_id=pool_id, agent_id=agent_id, role=role, run_id=run_id)
        return Client(self.url, key["secret"])

    def get(self, path, /, **query):
        return json.decode(self.request("GET", f"{path}?{urlencode(query, doseq=True)}"))

    def post(self, path, /, **fields):
        return json.decode(self.request("POST", path, json.encode(fields)))

    def search(self, query, **options):
        return self.post("/v1/search", query=query, limit=10, **options)

    def store(self, text, **fields):
        return self.post("/v1/memories", text=text, **fields)

    def store_all(self, memories):
        return self.post("/v1/memories/batch", memories=memories, on_duplicate="keep")["memories"]

    def mcp(self, tool, /, **arguments):
        result = self._rpc("/mcp", MCP_HEADERS, "tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise CallFailed(f"{tool}: {result['content'][0]['text']}")
        return result["structuredContent"]

    def a2a(self, action, /, **arguments):
        result = self._rpc("/a2a", A2A_HEADERS, "SendMessage", message=a2a_message(action, arguments))
        return json.decode(result["message"]["parts"][0]["text"])

    def request(self, method, path, body=b"", headers=""):
        """The reply's body. Raises `CallFailed`."""
        status, content = self.exchange(method, path, body, headers)
        if status >= 400:
            raise CallFailed(f"{method} {path}: {status} {content[:500].decode(errors='replace')}")
        return content

    def exchange(self, method, path, body=b"", headers=""):
        """The reply's status and body, even if it is a refusal."""
        head = f"{method} {path} HTTP/1.1\r\n{self._headers}{headers}Content-Length: {len(body)}\r\n\r\n"
        connection = self._connection()
        with suppress(BrokenPipeError, ConnectionResetError):  # a refusal may come before the body's end
            connection.sendall(head.encode() + body)
        reply = _Reply()
        parser = HttpResponseParser(reply)
        while not reply.complete:
            if not (received := connection.recv(1 << 16)):
                raise CallFailed(f"{method} {path}: the service closed the connection.")
            parser.feed_data(received)
        return parser.get_status_code(), b"".join(reply.chunks)

    def close(self):
        if self._socket:
            self._socket.close()
            self._socket = None

    def _rpc(self, path, headers, method, **params):
        reply = json.decode(self.request("POST", path, rpc_body(method, **params), headers))
        if "error" in reply:
            raise CallFailed(f"{path} {method}: {reply['error']}")
        return reply["result"]

    def _connection(self):
        now = time.monotonic()
        if self._socket is None or now - self._used_at > _IDLE_SECONDS:
            self.close()
            self._socket = socket.create_connection(self._address, _TIMEOUT_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._used_at = now
        return self._socket
