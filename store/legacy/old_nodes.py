"""Converting an old `:Memory` node, in any of the shapes that the original service wrote, to a new memory.

Adoption overwrites the node's properties, and forgetting erases them all. So any property that does not
become a field of the memory is kept in its payload, under the same name. Each `_take` function removes the
properties that it uses from `rest`, which then becomes the payload.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, cast
from zoneinfo import ZoneInfo

import msgspec

from ...schema import limits
from ...schema.errors import InvalidInput
from ...schema.fields import Id, Label, Labels, Name, Summary, Text, Visibility
from ...schema.legacy import fitting
from ...schema.memories import NewMemory
from .. import times
from ..graph.adoption import as_json
from ..storing.candidates import check_size

UNKNOWN_AGENT = "unknown"

_FIELDS: dict[str, Any] = {
    "summary": Summary,
    "keywords": Labels,
    "event_type": Label,
    "log_level": Label,
    "session_id": Label,
    "correlation_id": Label,
}
_OTHER_TEXTS = ("text", "title", "message", "description", "content_text")


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where old memories go, and how their times are read."""

    tenant_id: str
    visibility: Visibility
    pools: Mapping[str, str]  # By agent_id.
    default_pool: str
    timezone: ZoneInfo


class ConvertedMemory(NamedTuple):
    memory_id: str
    memory: NewMemory
    had_no_zone: bool


class Unreadable(Exception):
    """Why a node cannot become a memory. The message never quotes the node's content."""


def id_of(properties: Mapping[str, Any]) -> str | None:
    return fitting(properties.get("memory_id"), Id)


def read(properties: dict[str, Any], placement: Placement) -> ConvertedMemory:
    """Raises `Unreadable`."""
    if (memory_id := id_of(properties)) is None:
        raise Unreadable("Its memory_id is missing, or is not a string.")
    rest: dict[str, Any] = as_json(properties)
    del rest["memory_id"]
    if not isinstance(rest.pop("lookup_count", 0), int):  # It stays on the node, and counting continues.
        raise Unreadable("Its lookup_count is not a whole number.")
    known_at, had_no_zone = _take_time(rest, placement.timezone)

    content = _json_object(rest.get("content"))
    if content is not None:
        del rest["content"]
    fields = {name: _take(name, kind, rest, content or {}) for name, kind in _FIELDS.items()}
    agent_id = _take("agent_id", Name, rest, content or {}) or UNKNOWN_AGENT
    pool_id = fitting(placement.pools.get(agent_id), Name) or _take("pool_id", Name, rest)
    text = _take_text(rest, content, fields)
    _drop_derived(rest, text, fields)
    if content:
        rest["content"] = content
    try:
        check_size(rest, "The payload made from its other properties")
    except InvalidInput as error:
        raise Unreadable(error.detail) from None

    memory = NewMemory(
        text=text,
        payload=rest or None,
        agent_id=agent_id,
        pool_id=pool_id or placement.default_pool,
        visibility=placement.visibility,
        known_at=times.show(known_at),
        **fields,
    )
    return ConvertedMemory(memory_id, memory, had_no_zone)


def time_of(value: object, zone: ZoneInfo) -> int | None:
    """A bare date means the end of that day, so that no backtest sees the memory early."""
    text = as_json(value)
    try:
        return times.parse(text, "timestamp", zone, late=True) if isinstance(text, str) else None
    except InvalidInput:
        return None


def _take_time(rest: dict[str, Any], zone: ZoneInfo) -> tuple[int, bool]:
    name = "timestamp" if "timestamp" in rest else "created_at"
    if (known_at := time_of(rest.get(name), zone)) is None:
        raise Unreadable("It has no timestamp in ISO 8601.")
    # A time without a zone stays as it was written, in case the wrong zone was given.
    had_no_zone = datetime.fromisoformat(rest[name].upper()).tzinfo is None
    if not had_no_zone:
        del rest[name]
    if name == "timestamp" and time_of(rest.get("created_at"), zone) == known_at:
        del rest["created_at"]
    return known_at, had_no_zone


def _take_text(rest: dict[str, Any], content: dict[str, Any] | None, fields: dict[str, Any]) -> str:
    text = (
        _take("query", Text, rest, content or {})
        or _as_text(rest.get("query", (content or {}).get("query")))
        or _take("content", Text, rest)
        or _as_text(rest.get("content"))
    )
    others = (source.get(name) for name in _OTHER_TEXTS for source in (rest, content or {}))
    data = json.dumps(content, ensure_ascii=False) if content else None
    for choice in (text, fields["summary"], *others, data, " ".join(fields["keywords"] or ())):
        if found := fitting(choice, Text):
            return found
    raise Unreadable("It has no query, content, summary or keywords that can be its text.")


def _as_text(value: object) -> str | None:
    """Text for a value that is too long or not a string, as the old A2A `store` could write."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return fitting(text[: limits.TEXT_CHARS], Text)


def _drop_derived(rest: dict[str, Any], text: str, fields: dict[str, Any]) -> None:
    """Drop `memory_type` and `content_text` if they only repeat fields that are kept."""
    if rest.get("memory_type") == (fields["event_type"] or "").lower():
        rest.pop("memory_type")
    kept = " ".join((text, fields["summary"] or "", *(fields["keywords"] or ()))).lower().split()
    if isinstance(searched := rest.get("content_text"), str) and set(searched.split()) <= set(kept):
        del rest["content_text"]


def _take(name: str, kind: Any, *sources: dict[str, Any]) -> Any:
    """The first value of that name that fits the field's type. Values that differ stay where they are."""
    value = next((found for source in sources if (found := fitting(source.get(name), kind))), None)
    for source in sources:
        if name in source and source[name] in (value, None, "", []):
            del source[name]
    return value


def _json_object(text: object) -> dict[str, Any] | None:
    try:
        value = json.loads(text) if isinstance(text, str) else None
        # Raises on a lone surrogate, which cannot be stored. The JSON text that escapes it can be.
        msgspec.json.encode(value)
        return as_json(cast("dict[str, Any]", value)) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        return None
