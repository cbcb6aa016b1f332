"""The original tools took any argument, and their callers rely on it. Here the extra ones are put to use."""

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
from ..wire.json import NOT_UNICODE, as_list, as_object, invalid
from ..wire.opening import off_loop_if_large
from ..wire.steps import at_once, in_turns
from .keyless import is_keyless
from .records import finite, record_in
from .tools import ORIGINAL_TOOLS

Arguments = dict[str, Any]

_NO_DATA = {"query", "payload", "agent_id", "visibility", "on_duplicate", "event_data", "priority"}
_ORIGINAL_LABELS = {"keywords", "summary", "event_type", "log_level", "session_id", "correlation_id"}
_FILTER_NAMES = {"event_types": "event_type", "log_levels": "log_level", "start_time": "known_after"}


def is_adapted(operation: Operation, caller: Caller) -> bool:
    """Whether this is a call of a legacy tool, or a keyless call of one of the six."""
    return operation.toolset == "legacy" or (is_keyless(caller) and operation.name in ORIGINAL_TOOLS)


async def adapted(operation: Operation, caller: Caller, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    if not is_adapted(operation, caller):
        return arguments
    given: Arguments = await in_turns(finite(dict(arguments)))
    return await off_loop_if_large(given, _adapt, operation, caller, given)


def _adapt(operation: Operation, caller: Caller, given: Arguments) -> Arguments:
    if operation.input is BatchArguments:
        return _spread(given)
    if operation.writes:
        has_payload = "payload" in fields_of(operation.input)
        return for_storing(operation.input, caller, given) if has_payload else given
    return _for_reading(operation.input, given, ignore_unknown=is_keyless(caller))


def for_storing(kind: type[Struct], caller: Caller, given: Arguments) -> Arguments:
    """What the original tool had no parameter for is kept in the payload, as is a value that does not fit.

    Callers spread their own data over the arguments, where `confidence` or `source` may mean anything. One
    that fits our field of that name also fills it, and if the caller states a payload, only fills it.
    """
    fields, payload = fields_of(kind), given.get("payload")
    arguments: Arguments = {}
    extras: Arguments = {}
    foreign = _foreign(kind, given) if is_keyless(caller) else ()
    for name, value in given.items():
        is_used = name in fields and name not in foreign and (name in _NO_DATA or _fits(kind, name, value))
        if is_used and value is not None:
            arguments[name] = value
        if not is_used or (payload is None and name not in _NO_DATA and name not in _ORIGINAL_LABELS):
            extras[name] = value
    if "keywords" in extras:
        arguments["keywords"] = [word for word in as_list(extras["keywords"]) or () if fitting(word, Label)]
    if extras:
        arguments["payload"] = merged(payload, extras)

    if kind is StoreArguments and not str(arguments.get("query", "")).strip() and arguments.get("summary"):
        arguments["query"] = arguments["summary"]
    if is_keyless(caller):  # As before, all is shared, and an event that happens twice is logged twice.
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


def _spread(batch: Arguments) -> Arguments:
    """What a batch states beside its events holds for each of them."""
    if (events := as_list(at_once(record_in(batch.get("events"), "[")))) is None:
        return batch
    del batch["events"]
    if len(events) > limits.BATCH_SIZE:
        return {"events": events}  # to be refused
    if _size_of(batch) * len(events) > limits.BODY_BYTES:
        raise TooLarge(
            f"What a batch states beside its events may come to {limits.BODY_BYTES // 2**20} MiB, counted"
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
            if (criteria := as_object(at_once(record_in(given.get(name), "{")))) is not None:
                del given[name]
                given = filters_of(criteria) | given
    return {name: value for name, value in given.items() if name in fields_of(kind) or not ignore_unknown}


def _foreign(kind: type[Struct], given: Arguments) -> set[str]:
    """Arguments that have our names and plainly mean something else. Each would cost the whole write."""
    moments = {name: _moment(given.get(name)) for name in ("known_at", "valid_from", "valid_to")}
    foreign = {name for name, moment in moments.items() if moment is None}
    if (moments["valid_to"] or 0) <= (moments["valid_from"] or times.now()):
        foreign.add("valid_to")
    if not fitting(given.get("derived_from"), list[UUID]):
        foreign.add("derived_from")
    choices = {"agent_id", "visibility", "on_duplicate"} & given.keys()
    return foreign | {name for name in choices if not _fits(kind, name, given[name])}


def _moment(value: object) -> int | None:
    try:
        return times.parse(value, "", ZoneInfo("UTC")) if isinstance(value, str) else None
    except InvalidInput:
        return None


def _fits(kind: type[Struct], name: str, value: object) -> bool:
    try:
        decode(kind, {name: value})
    except InvalidInput as error:
        return not (error.field or "").startswith(name)  # Else it is about a required field.
    return True
