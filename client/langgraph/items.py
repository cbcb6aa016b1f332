"""How an item is stored as a version of a fact, and read back from one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, cast
from urllib.parse import quote, unquote

import msgspec
from langgraph.store import base
from langgraph.store.base.embed import get_text_at_path

from ...schema import limits
from ...schema.memories import Memory
from ..arguments import MemoryFields

INDEXED, UNINDEXED = "langgraph.item.v1", "langgraph.unindexed.v1"
_ROOT = "langgraph/"
# A refresh is a write. It grants a little more than the TTL, so that the reads just after it need none.
_REFRESH_MARGIN = 1.01


class Lifetime(msgspec.Struct, omit_defaults=True):
    """Kept as JSON in `correlation_id`, so that the payload is exactly the item's value."""

    created_at: datetime | None = None
    updated_at: datetime | None = None
    ttl: float | None = None  # In minutes.

    @classmethod
    def of(cls, memory: Memory) -> "Lifetime":
        """A time that was not stored is that of the version itself."""
        try:
            stored = msgspec.json.decode(memory.correlation_id or "{}", type=cls)
        except msgspec.DecodeError:  # Another writer used the label for something else.
            stored = cls()
        return cls(stored.created_at or memory.known_at, stored.updated_at or memory.known_at, stored.ttl)

    def encoded(self) -> str | None:
        return None if self == Lifetime() else msgspec.json.encode(self).decode()


def prefix_of(namespace: Sequence[str]) -> str:
    labels = (re.sub("[%/#]", lambda mark: quote(mark[0], safe=""), label) for label in namespace)
    return _ROOT + "".join(f"{label}/" for label in labels)


def fact_key_of(namespace: Sequence[str], key: str) -> str:
    return f"{prefix_of(namespace)}#{key}"


def address_of(memory: Memory) -> tuple[tuple[str, ...], str]:
    path, _, key = (memory.fact_key or "").removeprefix(_ROOT).partition("#")
    return tuple(map(unquote, path.split("/")[:-1])), key


def item_fields(memory: Memory) -> dict[str, Any]:
    namespace, key = address_of(memory)
    lifetime = Lifetime.of(memory)
    times = {"created_at": lifetime.created_at, "updated_at": lifetime.updated_at}
    return {"namespace": namespace, "key": key, "value": memory.payload, **times}


def new_version(
    op: base.PutOp, fields: Sequence[str] | None, previous: Memory | None, now: datetime | None
) -> MemoryFields:
    """`fields` are the paths to search, unless the put names its own. Only a TTL needs `now`."""
    fact_key, value = fact_key_of(op.namespace, op.key), as_builtins(op.value or {})
    paths = fields if op.index is None else op.index or ()
    texts = _words(value) if paths is None else (text for at in paths for text in get_text_at_path(value, at))
    text = "\n".join(texts).strip()[: limits.TEXT_CHARS]
    created_at = Lifetime.of(previous).created_at if previous else None
    version: MemoryFields = {
        "text": text or fact_key,
        "event_type": INDEXED if text else UNINDEXED,
        "fact_key": fact_key,
        "payload": value,
        "correlation_id": Lifetime(created_at, ttl=None if op.ttl is None else float(op.ttl)).encoded(),
    }
    if now and op.ttl is not None:
        # `valid_from` is stated because a short TTL may end before the write commits.
        version["valid_from"], version["valid_to"] = now, _expiry(now, op.ttl)
    return version


def has_content(memory: Memory, version: MemoryFields) -> bool:
    encode = msgspec.json.encode
    return memory.text == version["text"] and encode(memory.payload) == encode(version.get("payload"))


def repeated(memory: Memory) -> MemoryFields:
    """A new version with the same content."""
    return {
        "text": memory.text,
        "event_type": memory.event_type,
        "fact_key": memory.fact_key,
        "payload": memory.payload,
        "correlation_id": Lifetime.of(memory).encoded(),
    }


def refreshed(memory: Memory, now: datetime) -> MemoryFields | None:
    """A version that starts the item's TTL again, if it needs one.

    A new version would shed a dispute or a verdict, so an item that has one is not refreshed.
    """
    ttl = Lifetime.of(memory).ttl
    if ttl is None or memory.status != "active" or not memory.valid_to:
        return None
    if memory.valid_to >= _expiry(now, ttl):
        return None
    # With the old `valid_from`, it cannot displace a put or a delete that came after the read.
    ends = _expiry(now, ttl * _REFRESH_MARGIN)
    return {**repeated(memory), "valid_from": memory.valid_from, "valid_to": ends}


def as_builtins(value: Mapping[str, Any]) -> dict[str, Any]:
    return msgspec.to_builtins(dict(value), str_keys=True, enc_hook=_model_as_json)


def _expiry(now: datetime, ttl: float) -> datetime:
    if not ttl > 0:
        raise ValueError(f"ttl must be more than 0 minutes, or None for no expiry. It is {ttl}.")
    return now + timedelta(minutes=ttl)


def _words(value: object, name: str = "") -> Iterator[str]:
    """A value as lines of `name: text`, which embed better than its JSON."""
    if isinstance(value, dict):
        for inner, item in cast("dict[str, object]", value).items():
            yield from _words(item, inner)
    elif isinstance(value, list | tuple):
        for item in cast("list[object]", value):
            yield from _words(item, name)
    elif value is not None:
        yield f"{name}: {value}"


def _model_as_json(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # pydantic models, such as LangChain's messages
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be stored as JSON.")
