"""From an old `:Memory` node, in any of the shapes that the original service wrote, to a new memory.

Adoption overwrites properties, and forgetting wipes them all. So whatever does not become a field of the
memory goes to its payload, under the name that it had.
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


class Adoptee(NamedTuple):
    memory_id: str
    memory: NewMemory
    had_no_zone: bool


class Unreadable(Exception):
    """Why a node cannot become a memory. It never quotes the node."""


def id_of(properties: Mapping[str, Any]) -> str | None:
    return fitting(properties.get("memory_id"), Id)


def read(properties: dict[str, Any], placement: Placement) -> Adoptee:
    """Raises `Unreadable`."""
    if (memory_id := id_of(properties)) is None:
        raise Unreadable("Its memory_id is missing, or is not a string.")
    rest: dict[str, Any] = as_json(properties)
    del rest["memory_id"]
    if not isinstance(rest.pop("lookup_count", 0), int):  # It stays on the node, and is counted on from.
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
        check_size(rest, "What it holds beside its text")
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
    return Adoptee(memory_id, memory, had_no_zone)


def time_of(value: object, zone: ZoneInfo) -> int | None:
    """Of the instants that a time may mean, the last, so that no backtest sees it early."""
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
    others = (holder.get(name) for name in _OTHER_TEXTS for holder in (rest, content or {}))
    data = json.dumps(content, ensure_ascii=False) if content else None
    for choice in (text, fields["summary"], *others, data, " ".join(fields["keywords"] or ())):
        if found := fitting(choice, Text):
            return found
    raise Unreadable("It has no query, content, summary or keywords that can be its text.")


def _as_text(value: object) -> str | None:
    """Of a value that is too long or no string, as an A2A `store` could leave. The payload keeps it whole."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return fitting(text[: limits.TEXT_CHARS], Text)


def _drop_derived(rest: dict[str, Any], text: str, fields: dict[str, Any]) -> None:
    """The original service computed these two from fields that are kept."""
    if rest.get("memory_type") == (fields["event_type"] or "").lower():
        rest.pop("memory_type")
    kept = " ".join((text, fields["summary"] or "", *(fields["keywords"] or ()))).lower().split()
    if isinstance(searched := rest.get("content_text"), str) and set(searched.split()) <= set(kept):
        del rest["content_text"]


def _take(name: str, kind: Any, *holders: dict[str, Any]) -> Any:
    """The first value that fits the field. Any other value stays where it is."""
    value = next((found for holder in holders if (found := fitting(holder.get(name), kind))), None)
    for holder in holders:
        if name in holder and holder[name] in (value, None, "", []):
            del holder[name]
    return value


def _json_object(text: object) -> dict[str, Any] | None:
    try:
        value = json.loads(text) if isinstance(text, str) else None
        # A lone surrogate cannot be stored, but the JSON that spells one can.
        msgspec.json.encode(value)
        return as_json(cast("dict[str, Any]", value)) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        return None
