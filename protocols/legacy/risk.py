"""The risk pool's bridge. It rebuilds dataclasses from what it reads, so a record keeps exactly its keys."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from statistics import fmean
from typing import Any

import msgspec

from ...schema.fields import Label
from ...schema.legacy import fitting
from ...schema.memories import MemoryPage
from ..wire.errors import invalid
from ..wire.json import as_object
from .arguments import just_after
from .calls import Calls, Handler, Payload, Record

_POOL = "risk_agent_pool"
_SOURCE = "risk bridge"
_EVENT, _ANALYSIS, _MODEL, _HISTORY = "RISK_EVENT", "RISK_ANALYSIS", "RISK_MODEL", "RISK_HISTORY"
_INDEXED = ("agent_name", "risk_type")  # Also kept as keywords, so that a read need not open every payload.
_PERIOD = ("date_range", "start_date", "end_date", "start_time", "end_time")


class _Analysis(msgspec.Struct):
    """What the metrics need of a stored analysis."""

    status: Any = None
    execution_time_ms: Any = None


async def retrieve_risk_analyses(calls: Calls, body: Record) -> list[Payload]:
    not_in_payload = (*_PERIOD, "limit")
    wanted = {name: value for name, value in body.items() if name not in not_in_payload and value is not None}
    filters = _filters(_ANALYSIS, body) | {"payload": wanted}
    return await calls.newest(body.get("limit") or None, **filters)


async def retrieve_historical_data(calls: Calls, body: Record) -> list[Payload]:
    return await calls.newest(None, **_filters(_HISTORY, body))


async def store_model_parameters(calls: Calls, body: Record) -> str:
    key = _model_key(body)
    await calls.store_record(
        body,
        "risk model",
        body,
        pool_id=_POOL,
        agent_id=None,
        source=_SOURCE,
        event_type=_MODEL,
        fact_key=key,
    )
    return body["model_id"]


async def retrieve_model_parameters(calls: Calls, body: Record) -> Payload:
    """Without a version, the one that was stored last."""
    filters: Record = {"source": _SOURCE, "fact_key": _model_key(body)}
    if body.get("version") is not None:
        filters |= {"payload": {"version": body["version"]}, "validity": ["current", "superseded"]}
    return next(iter(await calls.newest(1, **filters)), None)


async def get_agent_metrics(calls: Calls, body: Record) -> Record:
    if not (agent_name := fitting(body.get("agent_name"), Label)):
        raise invalid("agent_name", "is required")
    by_agent = {"payload": {"agent_name": agent_name}}
    analyses = [
        msgspec.json.decode(msgspec.json.encode(memory.payload), type=_Analysis)
        async for memory in calls.memories(_filters(_ANALYSIS, body) | by_agent)
    ]
    first_event = _filters(_EVENT, body) | by_agent | {"limit": 1}
    events: MemoryPage = await calls.perform("list_memories", first_event)
    statuses = Counter(str(analysis.status) for analysis in analyses)
    timings = [ms for analysis in analyses if (ms := fitting(analysis.execution_time_ms, float)) is not None]
    return {
        "agent_name": agent_name,
        "start_time": body.get("start_time"),
        "end_time": body.get("end_time"),
        "total_analyses": len(analyses),
        "total_events": events.total,
        "statuses": dict(statuses),
        "success_rate": (statuses["success"] + statuses["completed"]) / len(analyses) if analyses else None,
        "average_execution_time_ms": fmean(timings) if timings else None,
    }


async def _log(calls: Calls, body: Record, event_type: str) -> str:
    if not body:
        raise invalid("", "must hold a record")
    labelled = (as_object(body.get("data")) or {}) | body
    content = {name: value for name, value in body.items() if name not in ("id", "timestamp")}
    stored = await calls.store_record(
        body,
        event_type.lower().replace("_", " "),
        content,
        pool_id=_POOL,
        agent_id=body.get("agent_name"),
        source=_SOURCE,
        event_type=event_type,
        keywords=[labelled.get(name) for name in _INDEXED],
        valid_from=_in_utc(body.get("timestamp")),
    )
    return fitting(body.get("id"), str) or stored.memory_id


def _filters(event_type: str, body: Record) -> Record:
    """A period applies to each record's own `timestamp`, and includes both its ends."""
    period = body | (as_object(body.get("date_range")) or {})
    start, end = (period.get(f"{side}_date") or period.get(f"{side}_time") for side in ("start", "end"))
    if start and _in_utc(start) is None:
        raise invalid("date_range", "must start at a time, such as 2024-03-01T14:30:00Z")
    return {
        "source": _SOURCE,
        "event_type": event_type,
        "keywords": next((word for name in _INDEXED if (word := fitting(body.get(name), Label))), None),
        "valid_from_after": _in_utc(start),
        "valid_from_before": _in_utc(just_after(end, "date_range")) if end else None,
    }


def _model_key(body: Record) -> str:
    model_id = body.get("model_id")
    if not (isinstance(model_id, str) and model_id and fitting(key := f"risk_model/{model_id}", Label)):
        raise invalid("model_id", "must be a string of 1 to 500 characters")
    return key


def _in_utc(stated: object) -> str | None:
    """The bridge writes UTC times with no offset, whatever MEMORY_TIMEZONE is."""
    try:
        time = datetime.fromisoformat(str(stated))
        return (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)).isoformat()
    except (ValueError, OverflowError):
        return None


# By the last segment of the path.
HANDLERS: dict[str, Handler] = {
    "record_event": partial(_log, event_type=_EVENT),
    "store_risk_analysis": partial(_log, event_type=_ANALYSIS),
    "store_historical_data": partial(_log, event_type=_HISTORY),
    "store_model_parameters": store_model_parameters,
    "retrieve_risk_analyses": retrieve_risk_analyses,
    "retrieve_historical_data": retrieve_historical_data,
    "retrieve_model_parameters": retrieve_model_parameters,
    "get_agent_metrics": get_agent_metrics,
}
