"""The URIs of resources, and the operation that reads each."""

from typing import Any
from urllib.parse import quote, unquote

from ...schema.errors import NotFound
from ...schema.feed import Watch
from ..wire.requests import query_arguments

_MEMORIES = "memory://memories/"
_FACTS = "memory://facts/"
_EVENTS = "memory://events"

# A kind of resource -> its URI template, and the operation that reads it.
TEMPLATES = {
    "memory": (_MEMORIES + "{memory_id}", "get_memory"),
    "facts": (_FACTS + "{fact_key}", "get_facts"),
    "events": (_EVENTS + "{?" + ",".join(Watch.__struct_fields__) + "}", "watch"),
}


def of_memory(memory_id: str) -> str:
    return _MEMORIES + quote(memory_id, safe="")


def resolve(uri: str) -> tuple[str, dict[str, Any]]:
    """The operation that reads a resource, and its arguments."""
    if uri.startswith(_MEMORIES):
        return "get_memory", {"memory_id": unquote(uri.removeprefix(_MEMORIES))}
    if uri.startswith(_FACTS):
        return "get_facts", {"fact_key": unquote(uri.removeprefix(_FACTS))}
    path, _, query = uri.partition("?")
    if path == _EVENTS:
        return "watch", query_arguments(query.encode(errors="surrogatepass"))
    raise NotFound(f"A resource's URI starts with {_MEMORIES}, {_FACTS} or {_EVENTS}.")
