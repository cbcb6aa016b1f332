"""A LangGraph store. Each item is a fact, so it has versions, and a run's key sees it as of the clock."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, cast
from urllib.parse import quote, unquote

import msgspec
from langgraph.store import base
from langgraph.store.base.embed import get_text_at_path

from ..schema import limits
from ..schema.access import Me
from ..schema.fields import Visibility
from ..schema.memories import Memory
from .arguments import Filters, MemoryFields
from .clients import MemoryClient
from .spaces import in_space

__all__ = ["MemoryStore"]

_ROOT = "langgraph/"
_INDEXED, _UNINDEXED = "langgraph.item.v1", "langgraph.unindexed.v1"
_PUTS_PER_REQUEST = 500


class MemoryStore(base.BaseStore):
    """Pass it as `store=` when you compile a graph. Calls raise the client's `ServiceError`s."""

    def __init__(
        self,
        client: MemoryClient | None = None,
        *,
        visibility: Visibility = "private",
        fields: Sequence[str] | None = None,
    ) -> None:
        """`fields` are the paths in a value that queries search, unless a put names its own. Default: all."""
        self.client = client or MemoryClient()
        self._visibility: Visibility = visibility
        self._fields = fields

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """As in LangGraph's own stores, reads come before the batch's puts, and a key's last put wins."""
        ops = list(ops)
        results = [None if isinstance(op, base.PutOp) else self._read(op) for op in ops]
        puts = {_fact_key(op.namespace, op.key): op for op in ops if isinstance(op, base.PutOp)}
        versions = [self._version(fact_key, op) for fact_key, op in puts.items() if op.value is not None]
        for start in range(0, len(versions), _PUTS_PER_REQUEST):
            self.client.store_batch(versions[start : start + _PUTS_PER_REQUEST])
        for fact_key, op in puts.items():
            if op.value is None:
                self._delete(fact_key)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    @cached_property
    def _me(self) -> Me:
        return self.client.me()

    def _items(self, **filters: Any) -> Filters:
        every: Any = {**in_space(self._me, self._visibility), "event_type": [_INDEXED, _UNINDEXED], **filters}
        return every

    def _read(self, op: base.GetOp | base.SearchOp | base.ListNamespacesOp) -> base.Result:
        if isinstance(op, base.SearchOp):
            return self._search(op)
        if isinstance(op, base.ListNamespacesOp):
            return self._namespaces(op)
        memory = self._current(_fact_key(op.namespace, op.key))
        return base.Item(**_item_fields(memory)) if memory else None

    def _current(self, fact_key: str) -> Memory | None:
        page = self.client.list_memories(limit=1, **self._items(fact_key=[fact_key]))
        return next(iter(page.memories), None)

    def _search(self, op: base.SearchOp) -> list[base.SearchItem]:
        if op.limit <= 0:
            return []
        end = op.offset + op.limit
        filters = self._items(fact_key_prefix=_prefix(op.namespace_prefix), payload=op.filter or None)
        if not (op.query and op.query.strip()):
            memories = self.client.iter_memories(limit=min(end, limits.PAGE_SIZE), **filters)
            return [base.SearchItem(**_item_fields(memory)) for memory in islice(memories, op.offset, end)]
        filters["event_type"] = [_INDEXED]
        found = self.client.search(op.query, limit=min(end, limits.PAGE_SIZE), **filters).results
        return [base.SearchItem(**_item_fields(hit.memory), score=hit.score) for hit in found[op.offset :]]

    def _namespaces(self, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        start = next((tuple(one.path) for one in conditions if one.match_type == "prefix"), ())
        filters = self._items(fact_key_prefix=_prefix(start[: (*start, "*").index("*")]))
        memories = self.client.iter_memories(limit=limits.PAGE_SIZE, **filters)
        used = {_address(memory)[0] for memory in memories}
        matching = {path[: op.max_depth] for path in used if all(_meets(path, one) for one in conditions)}
        return sorted(matching)[op.offset : op.offset + op.limit]

    def _version(self, fact_key: str, op: base.PutOp) -> MemoryFields:
        value = msgspec.to_builtins(dict(op.value or {}), str_keys=True, enc_hook=_model_as_json)
        paths = self._fields if op.index is None else op.index or ()
        texts = (
            _words(value) if paths is None else (text for at in paths for text in get_text_at_path(value, at))
        )
        text = "\n".join(texts).strip()[: limits.TEXT_CHARS]
        return {
            "text": text or fact_key,
            "event_type": _INDEXED if text else _UNINDEXED,
            "fact_key": fact_key,
            "payload": value,
            "visibility": self._visibility,
        }

    def _delete(self, fact_key: str) -> None:
        memory = self._current(fact_key)
        if memory is None:
            return
        if (memory.pool_id, memory.agent_id) != (self._me.pool_id, self._me.agent_id):
            # Only its author may expire a memory, but anyone who shares the space may supersede it.
            memory = self.client.store(
                memory.text,
                event_type=memory.event_type,
                fact_key=fact_key,
                payload=memory.payload,
                visibility=self._visibility,
            )
        self.client.expire(memory.memory_id)


def _prefix(namespace: Sequence[str]) -> str:
    labels = (re.sub("[%/#]", lambda mark: quote(mark[0], safe=""), label) for label in namespace)
    return _ROOT + "".join(f"{label}/" for label in labels)


def _fact_key(namespace: Sequence[str], key: str) -> str:
    return f"{_prefix(namespace)}#{key}"


def _address(memory: Memory) -> tuple[tuple[str, ...], str]:
    path, _, key = (memory.fact_key or "").removeprefix(_ROOT).partition("#")
    return tuple(map(unquote, path.split("/")[:-1])), key


def _item_fields(memory: Memory) -> dict[str, Any]:
    namespace, key = _address(memory)
    times = {"created_at": memory.known_at, "updated_at": memory.known_at}
    return {"namespace": namespace, "key": key, "value": memory.payload, **times}


def _meets(namespace: tuple[str, ...], condition: base.MatchCondition) -> bool:
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(
        want in ("*", label) for want, label in zip(condition.path, labels, strict=False)
    )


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
