"""The alpha pool's coordinator, and its agents' client. Each gets back exactly the objects that it sent."""

from ..wire.errors import invalid
from ..wire.json import as_object
from .calls import Calls, Record

# The `source` of the memories that each stores.
_COORDINATOR = "alpha coordinator"
_CLIENT = "alpha client"
_SEARCH = "strategy_search"
_ENVELOPE = ("type", "pool_id", "timestamp", "correlation_id")


async def coordinate(calls: Calls, message: Record) -> Record:
    kind = message.get("type")
    if not isinstance(kind, str) or not kind:
        raise invalid("message.type", f"must be {_SEARCH}, or name what is stored, as strategy_insights does")
    if kind == _SEARCH:
        limit, pool_id = message.get("limit") or 10, calls.pool(message.get("pool_id"))
        strategies = await calls.search(message.get("query"), limit, source=_COORDINATOR, pool_id=pool_id)
        return {"status": "success", "strategies": strategies}
    content = {name: value for name, value in message.items() if name not in _ENVELOPE}
    stored = await calls.store_record(
        message,
        kind.replace("_", " "),
        content,
        pool_id=message.get("pool_id"),
        agent_id=message.get("agent_id"),
        source=_COORDINATOR,
        event_type=kind.upper(),
        keywords=[message.get("strategy_id")],
        correlation_id=message.get("correlation_id"),
    )
    return {"status": "success", "memory_id": stored.memory_id}


async def query_data(calls: Calls, body: Record) -> Record:
    filters = as_object(body.get("filters")) or {}
    limit = filters.get("limit") or body.get("limit") or 10  # The client always sends 10 at the top.
    pool_id = calls.pool(calls.headers.get("x-agent-pool-id"))
    insights = await calls.search(filters.get("search_query"), limit, source=_CLIENT, pool_id=pool_id)
    return {"status": "success", "insights": insights, "count": len(insights)}


async def store(noun: str, calls: Calls, body: Record) -> Record:
    """Store a "signal" or a "strategy"."""
    if (data := as_object(body.get(f"{noun}_data"))) is None:
        raise invalid(f"{noun}_data", "must be a JSON object")
    content = {"type": body.get(f"{noun}_type"), "performance_metrics": body.get("performance_metrics")}
    stored = await calls.store_record(
        body,
        noun,
        {name: value for name, value in (content | data).items() if name != "timestamp"},
        pool_id=calls.headers.get("x-agent-pool-id"),
        agent_id=body.get("sender_agent_id"),
        source=_CLIENT,
        event_type=data.get("event_type") or noun.upper(),
        symbols=[data.get("symbol")],
        keywords=[data.get("strategy_id")],
        session_id=calls.headers.get("x-session-id"),
        correlation_id=(as_object(body.get("metadata")) or {}).get("correlation_id"),
    )
    return {"status": "success", f"{noun}_id": stored.memory_id}
