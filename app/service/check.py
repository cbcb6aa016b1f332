"""Try a running server as its callers would: store on each protocol, and find each memory on all three."""

import json
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import httpx

Trial = tuple[str, str | None]  # A step's name, and its fault if it failed.


class _Failed(Exception):
    pass


class _Caller:
    def __init__(self, http: httpx.Client, rest: str, mcp: str, a2a: str) -> None:
        self._http, self._rest, self._mcp, self._a2a = http, rest, mcp, a2a

    def health(self) -> None:
        if self._send("GET", f"{self._rest}/health")["status"] != "healthy":
            raise _Failed("The server says that it is not healthy.")

    def rest(self, path: str, **arguments: object) -> Any:
        return self._send("POST", f"{self._rest}/v1/{path}", arguments)

    def mcp(self, name: str, **arguments: object) -> Any:
        result = self._rpc(self._mcp, "tools/call", {"name": name, "arguments": arguments})
        reply = json.loads(result["content"][0]["text"])
        if result.get("isError") or reply.get("status") == "error":
            raise _Failed(reply.get("detail") or reply["message"])
        return reply

    def a2a(self, action: str, **arguments: object) -> Any:
        part = {"kind": "text", "text": json.dumps({"action": action, **arguments})}
        message = {"kind": "message", "messageId": secrets.token_hex(8), "role": "user", "parts": [part]}
        result = self._rpc(self._a2a, "message/send", {"message": message})
        if result["kind"] == "message":
            return json.loads(result["parts"][0]["text"])
        explanation, *data = result["artifacts"][0]["parts"]  # A keyless caller gets a task.
        if result["status"]["state"] != "completed":
            raise _Failed(explanation["text"])
        return data[0]["data"]

    def _rpc(self, url: str, method: str, params: object) -> Any:
        reply = self._send("POST", url, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        if "error" in reply:
            raise _Failed(reply["error"]["message"])
        return reply["result"]

    def _send(self, method: str, url: str, body: object = None) -> Any:
        response = self._http.request(method, url, json=body)
        if response.is_error:
            is_problem = response.headers.get("content-type") == "application/problem+json"
            raise _Failed(response.json()["detail"] if is_problem else f"HTTP {response.status_code}.")
        return response.json()


def try_protocols(key: str | None, rest: str, mcp: str, a2a: str) -> Iterator[Trial]:
    """Yield the result of each step. The memories that the steps store are expired at the end."""
    headers = {"Accept": "application/json, text/event-stream"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    with httpx.Client(headers=headers, timeout=60) as http:
        caller = _Caller(http, rest, mcp, a2a)
        name, fault = _trial("Health", caller.health)
        yield name, fault
        if fault is None:
            yield from _round_trips(caller)


def _round_trips(caller: _Caller) -> Iterator[Trial]:
    tag = f"check{secrets.token_hex(8)}"
    labels = {"visibility": "private", "correlation_id": tag}
    stores: dict[str, Callable[[str], object]] = {
        "REST": lambda text: caller.rest("memories", text=text, **labels),
        "MCP": lambda text: caller.mcp("store_memory", query=text, **labels),
        "A2A": lambda text: caller.a2a("store", value=text, **labels),
    }
    searches: dict[str, Callable[[], object]] = {
        "REST": lambda: caller.rest("search", query=tag),
        "MCP": lambda: caller.mcp("retrieve_memory", search_query=tag),
        "A2A": lambda: caller.a2a("search", query=tag),
    }
    stored: dict[str, str] = {}

    def store(protocol: str) -> None:
        text = f"A probe {tag} that was stored over {protocol}"
        stores[protocol](text)
        stored[protocol] = text

    def find(protocol: str) -> None:
        reply = json.dumps(searches[protocol]())
        if missing := [origin for origin, text in stored.items() if text not in reply]:
            raise _Failed(f"It did not find what was stored over {' and '.join(missing)}.")

    def expire() -> None:
        caller.rest("memories/expire", correlation_id=[tag], reason="A probe of `finagent-memory check`.")

    yield from (_trial(f"{protocol} store", store, protocol) for protocol in stores)
    if stored:
        yield from (_trial(f"{protocol} search", find, protocol) for protocol in searches)
        yield _trial("Expiry of the probes", expire)


def _trial(name: str, step: Callable[..., None], *arguments: str) -> Trial:
    try:
        step(*arguments)
    except _Failed as failure:
        return name, str(failure)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return name, f"The server did not answer ({type(error).__name__})."
    except (ValueError, LookupError, TypeError, AttributeError):
        return name, "The reply is not one that finagent-memory gives."
    return name, None
