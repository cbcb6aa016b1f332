"""The original service's A2A actions, which answer with a finished task and a line of prose."""

import json
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import uuid4

from ...schema import limits
from ...schema.memories import ListMemories
from ...schema.original import HealthReply, RetrieveReply, Row, StatisticsReply, StoreReply
from ...store.pacing import paced
from ..a2a.actions import resolve
from ..operations.agent_tools import row_of
from ..wire.arguments import fields_of
from ..wire.encoding import encode_as_raw
from ..wire.errors import invalid
from ..wire.incremental import Incremental, run_now, run_paced
from ..wire.json import as_list, as_object
from .arguments import merged
from .calls import Calls, Record
from .records import legacy_budget, non_finite_as_text, off_loop_if_large, record_in
from .replies import bounded_list, failure

_AGENT = "a2a_client"


class _Answer(NamedTuple):
    prose: str
    data: object
    failed: bool = False


async def task_for(calls: Calls, message: Record) -> Record:
    answer = await _answer(calls, await run_paced(_request_in(message)))
    parts = [
        {"kind": "text", "text": await encode_as_raw(answer.prose)},
        {"kind": "data", "data": await encode_as_raw(answer.data)},
    ]
    return {
        "kind": "task",
        "id": str(uuid4()),
        "contextId": message["contextId"] if isinstance(message.get("contextId"), str) else str(uuid4()),
        "status": {"state": "failed" if answer.failed else "completed", "timestamp": datetime.now(UTC)},
        "artifacts": [{"artifactId": str(uuid4()), "name": "memory-result", "parts": parts}],
    }


def _request_in(message: Record) -> Incremental[Record | str]:
    budget = legacy_budget()
    contents: list[Any] = []
    requests: list[Record] = []
    # The original health checker says `content` for `parts`.
    for item in as_list(message.get("parts") or message.get("content")) or ():
        if part := as_object(item):
            contents.append(part.get("data") if part.get("text") is None else part["text"])
            value = yield from record_in(contents[-1], "{[", budget)
            found = as_list(value) or [value]
            if all("action" in (as_object(request) or ()) for request in found):
                requests += found
        yield
    if requests:
        return requests[0] if len(requests) == 1 else {"action": "batch", "operations": requests}
    texts = [content if isinstance(content, str) else _as_text(content) for content in contents if content]
    if not "".join(texts).strip():
        raise invalid("message.parts", "must hold text, or a JSON object with an action")
    return "\n".join(texts)


async def _answer(calls: Calls, request: Record | str) -> _Answer:
    try:
        if isinstance(request, str):
            return await _search_or_store(calls, request)
        arguments: Record = dict(await run_paced(non_finite_as_text(request)))
        action = arguments.pop("action", None)
        if isinstance(action, str) and action in _ACTIONS:
            return await _ACTIONS[action](calls, arguments)
        operation, arguments = await run_paced(resolve(request, calls.dispatcher.for_agents))
        reply = await calls.perform(operation.name, arguments, arguments.pop("idempotency_key", None))
        text = await encode_as_raw(reply)
        return _Answer(str(text, "utf-8"), text)
    except Exception as error:
        refusal = failure(error)
        return _Answer(f"❌ {refusal['message']}", refusal, failed=True)


async def _store(calls: Calls, arguments: Record) -> _Answer:
    key, value = arguments.pop("key", None), arguments.pop("value", None)
    if value is None or value == "":
        raise invalid("value", "is required")
    fields: Record = {"agent_id": _AGENT, "event_type": "MEMORY_STORE"}
    if key is not None:
        key = _as_text(key)
        fields |= {"keywords": [key], "summary": f"Stored: {key}", "fact_key": key}
    # Stating a payload, if only an empty one, keeps the fields above out of it.
    payload: object = {} if isinstance(value, str) else value
    if "query" in arguments:  # The value takes its place.
        payload = merged(payload, {"query": arguments["query"]})
    fields |= {"payload": payload, **arguments, "query": _as_text(value)}
    reply: StoreReply = await calls.perform("store_memory", fields, fields.pop("idempotency_key", None))
    return _Answer(f"✅ Stored memory: {key or reply.stored_memory.memory_id}", reply)


async def _retrieve(calls: Calls, arguments: Record) -> _Answer:
    """What was stored under the key, if anything was; otherwise a search."""
    if arguments.get("query") is None and (key := _as_text(arguments.get("key") or "")):
        rows = await _newest(calls, {"limit": 5, **arguments, "keywords": [key[: limits.LABEL_CHARS]]})
        if rows:
            return _listing(rows)
    return await _search(calls, arguments)


async def _search(calls: Calls, arguments: Record) -> _Answer:
    if not (query := arguments.pop("query", None) or arguments.get("key")):
        raise invalid("query", "is required, unless there is a key")
    return _listing(await _found(calls, arguments | {"search_query": _as_text(query)}))


async def _found(calls: Calls, arguments: Record) -> list[Row]:
    reply: RetrieveReply = await calls.perform("retrieve_memory", arguments)
    return [*reply.retrieved_memories]


async def _list(calls: Calls, arguments: Record) -> _Answer:
    return _listing(await _newest(calls, arguments | {"limit": arguments.get("limit") or 10}))


async def _newest(calls: Calls, arguments: Record) -> list[Row]:
    known = {name: value for name, value in arguments.items() if name in fields_of(ListMemories)}
    limit = known.get("limit")
    memories = calls.memories(known, 100 if limit is None else limit)
    return await bounded_list(row_of(memory) async for memory in memories)


async def _stats(calls: Calls, arguments: Record) -> _Answer:
    reply: StatisticsReply = await calls.perform("get_statistics", arguments)
    figures = reply.statistics
    counts = f"{figures.total_memories} memories, {figures.total_agents} agents"
    return _Answer(f"📊 Memory statistics: {counts}, {figures.total_relationships} relationships", reply)


async def _health(calls: Calls, arguments: Record) -> _Answer:
    reply: HealthReply = await calls.perform("health_check", arguments)
    is_healthy = reply.status == "healthy"
    return _Answer(f"{'✅' if is_healthy else '❌'} Memory system is {reply.status}", reply, not is_healthy)


async def _batch(calls: Calls, arguments: Record) -> _Answer:
    """Run the actions in order. One that fails does not stop the others."""
    requests = [as_object(item) or {} for item in as_list(arguments.get("operations")) or ()]
    if not 0 < len(requests) <= limits.BATCH_SIZE or any(item.get("action") == "batch" for item in requests):
        raise invalid("operations", f"must list 1 to {limits.BATCH_SIZE:,} actions, of which none is a batch")
    answers: list[_Answer] = []
    async for request in paced(requests):
        answer = await _answer(calls, request)
        text = await encode_as_raw(answer.data)
        calls.batch_reply_bytes += len(answer.prose) + len(text)
        answers.append(answer._replace(data=text))
    return _Answer(
        "\n".join(answer.prose for answer in answers),
        {"results": [answer.data for answer in answers]},
        any(answer.failed for answer in answers),
    )


async def _search_or_store(calls: Calls, text: str) -> _Answer:
    rows = await _found(calls, {"search_query": text[: limits.QUERY_CHARS]})
    if await off_loop_if_large([text, *(row.text for row in rows)], _is_search, text, rows):
        return _listing(rows)
    note = {"query": text, "agent_id": _AGENT, "event_type": "A2A_NOTE"}
    stored: StoreReply = await calls.perform("store_memory", note)
    nearest = _lines(rows)
    return _Answer("✅ Stored as a note" + (nearest and f". The nearest memories:{nearest}"), stored)


def _is_search(text: str, nearest: list[Row]) -> bool:
    """True for a question, or if one memory has all of its words. Other text may be new, so it is stored."""
    if text.rstrip().endswith("?"):
        return True
    if len(text) > limits.TEXT_CHARS:  # Try to store it, so that the error names the limit.
        return False
    if not isinstance(run_now(record_in(text, "{[")), str):  # A record, such as a signal.
        return False
    asked = _words(text)
    return bool(asked) and any(asked <= _words(row.text, row.summary or "", *row.keywords) for row in nearest)


def _words(*texts: str) -> set[str]:
    """Stop words count, because "do not buy" differs from "buy"."""
    return set(re.findall(r"\w+", " ".join(texts).casefold()))


_ACTIONS: dict[str, Callable[[Calls, Record], Awaitable[_Answer]]] = {
    "store": _store,
    "retrieve": _retrieve,
    "search": _search,
    "list": _list,
    "stats": _stats,
    "health": _health,
    "batch": _batch,
}


def _listing(rows: list[Row]) -> _Answer:
    prose = f"🔍 Found {len(rows)} memories:{_lines(rows)}" if rows else "No memories found"
    return _Answer(prose, {"status": "success", "memories": rows, "count": len(rows)})


def _lines(rows: list[Row]) -> str:
    return "".join(
        f"\n{number}. {f'{row.fact_key}: ' if row.fact_key else ''}{row.text}"
        for number, row in enumerate(rows, start=1)
    )


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
