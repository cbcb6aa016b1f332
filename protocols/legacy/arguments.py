"""Adapting arguments. The original tools accepted any, so extra ones become payload fields or filters."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from ...schema import limits
from ...schema.errors import InvalidInput, TooLarge
from ...schema.fields import Label
from ...schema.filters import Filters
from ...schema.legacy import BatchArguments, fitting
from ...schema.original import StoreArguments
from ...store import times
from ...store.caller import Caller
from ..operation import Operation
from ..wire.arguments import decode, fields_of
from ..wire.errors import NOT_UNICODE, invalid
from ..wire.incremental import run_now, run_paced
from ..wire.json import as_list, as_object
from .keyless import is_keyless
from .records import non_finite_as_text, off_loop_if_large, record_in

Arguments = dict[str, Any]

ON_BOTH_PORTS = ("health_check", "create_relationship")
ORIGINAL_TOOLS = ("store_memory", "retrieve_memory", "semantic_search", "get_statistics", *ON_BOTH_PORTS)


# Arguments that are never copied into the payload when the tool has a field of that name.
_NOT_FOR_PAYLOAD = {"query", "payload", "agent_id", "visibility", "on_duplicate", "event_data", "priority"}
_ORIGINAL_LABELS = {"keywords", "summary", "event_type", "log_level", "session_id", "correlation_id"}
_FILTER_NAMES = {"event_types": "event_type", "log_levels": "log_level", "start_time": "known_after"}


def is_adapted(operation: Operation, caller: Caller) -> bool:
    """Whether this is a call of a legacy tool, or a keyless call of one of ORIGINAL_TOOLS."""
    return operation.toolset == "legacy" or (is_keyless(caller) and operation.name in ORIGINAL_TOOLS)


async def adapted(operation: Operation, caller: Caller, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    if not is_adapted(operation, caller):
        return arguments
    given: Arguments = await run_paced(non_finite_as_text(dict(arguments)))
    return await off_loop_if_large(given, _adapt, operation, caller, given)


def _adapt(operation: Operation, caller: Caller, given: Arguments) -> Arguments:
    if operation.input is BatchArguments:
        return _with_shared_arguments(given)
    if operation.writes:
        has_payload = "payload" in fields_of(operation.input)
        return for_storing(operation.input, caller, given) if has_payload else given
    return _for_reading(operation.input, given, ignore_unknown=is_keyless(caller))


def for_storing(kind: type[Struct], caller: Caller, given: Arguments) -> Arguments:
    """What the original tool had no parameter for is kept in the payload, as is a value that does not fit.

    Callers pass their own data as arguments, so `confidence` or `source` may mean anything. A value that is
    valid for our field of that name fills the field. It is also copied to the payload, unless one was given.
    """
    fields, payload = fields_of(kind), given.get("payload")
    arguments: Arguments = {}
    extras: Arguments = {}
    clashes = _name_clashes(kind, given) if is_keyless(caller) else ()
    for name, value in given.items():
        is_used = (
            name in fields and name not in clashes and (name in _NOT_FOR_PAYLOAD or _fits(kind, name, value))
        )
        if is_used and value is not None:
            arguments[name] = value
        if not is_used or (payload is None and name not in _NOT_FOR_PAYLOAD and name not in _ORIGINAL_LABELS):
            extras[name] = value
    if "keywords" in extras:
        arguments["keywords"] = [word for word in as_list(extras["keywords"]) or () if fitting(word, Label)]
    if extras:
        arguments["payload"] = merged(payload, extras)

    if kind is StoreArguments and not str(arguments.get("query", "")).strip() and arguments.get("summary"):
        arguments["query"] = arguments["summary"]
    if is_keyless(caller):  # The original service shared every memory, and kept duplicates.
        arguments = {"visibility": "tenant"} | arguments
        if "on_duplicate" in fields:
            arguments.setdefault("on_duplicate", "keep")
    return arguments


def merged(payload: object, extras: Arguments) -> Arguments:
    members = {} if payload is None else as_object(payload)
    if members is None or members.keys() & extras.keys():
        members = {"payload": payload}
    return members | extras


def filters_of(criteria: Mapping[str, Any]) -> Arguments:
    """The original filters under our names. A name that is no filter must match in the payload."""
    filters: Arguments = {}
    in_payload: Arguments = {}
    for name, value in criteria.items():
        name = _FILTER_NAMES.get(name, name)
        if name == "end_time" and value:
            filters["known_before"] = just_after(value, name)
        elif value not in (None, ""):
            (filters if name in fields_of(Filters) else in_payload)[name] = value
    if in_payload:
        filters["payload"] = (as_object(filters.get("payload")) or {}) | in_payload
    return filters


def just_after(end: object, field: str) -> str:
    """The original service's ranges include their end, and ours do not. A bare date includes its day."""
    try:
        step = timedelta(days=1) if len(str(end)) <= len("2024-03-01") else timedelta(microseconds=1)
        return (datetime.fromisoformat(str(end)) + step).isoformat()
    except (ValueError, OverflowError):
        raise invalid(field, "must be a time, such as 2024-03-01T14:30:00Z") from None


def _with_shared_arguments(batch: Arguments) -> Arguments:
    """Copy a batch's other arguments into each of its events."""
    if (events := as_list(run_now(record_in(batch.get("events"), "[")))) is None:
        return batch
    del batch["events"]
    if len(events) > limits.BATCH_SIZE:
        return {"events": events}  # Validation will refuse it.
    if _size_of(batch) * len(events) > limits.BODY_BYTES:
        raise TooLarge(
            f"A batch's arguments other than events may come to {limits.BODY_BYTES // 2**20} MiB, counted"
            " once for each event. Split the batch."
        )
    return {"events": [batch | (as_object(event) or {"content": event}) for event in events]}


def _size_of(arguments: Arguments) -> int:
    try:
        return len(msgspec.json.encode(arguments))
    except UnicodeEncodeError:
        raise invalid("", NOT_UNICODE) from None


def _for_reading(kind: type[Struct], given: Arguments, *, ignore_unknown: bool) -> Arguments:
    """With a key an unknown argument is still refused: a misspelt `as_of` would show the future."""
    if issubclass(kind, Filters):
        for name in ("filter", "filters"):
            if (criteria := as_object(run_now(record_in(given.get(name), "{")))) is not None:
                del given[name]
                given = filters_of(criteria) | given
    return {name: value for name, value in given.items() if name in fields_of(kind) or not ignore_unknown}


def _name_clashes(kind: type[Struct], given: Arguments) -> set[str]:
    """Arguments that share a name with our fields but mean something else, and would fail the write."""
    parsed = {name: _parsed_time(given.get(name)) for name in ("known_at", "valid_from", "valid_to")}
    clashes = {name for name, time in parsed.items() if time is None}
    if (parsed["valid_to"] or 0) <= (parsed["valid_from"] or times.now()):
        clashes.add("valid_to")
    if not fitting(given.get("derived_from"), list[UUID]):
        clashes.add("derived_from")
    choices = {"agent_id", "visibility", "on_duplicate"} & given.keys()
    return clashes | {name for name in choices if not _fits(kind, name, given[name])}


def _parsed_time(value: object) -> int | None:
    try:
        return times.parse(value, "", ZoneInfo("UTC")) if isinstance(value, str) else None
    except InvalidInput:
        return None


def _fits(kind: type[Struct], name: str, value: object) -> bool:
    try:
        decode(kind, {name: value})
    except InvalidInput as error:
        return not (error.field or "").startswith(name)  # Otherwise another field is missing.
    return True
