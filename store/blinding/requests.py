"""Translating a blind key's request from aliases and days into real names and dates."""

from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from ...schema.errors import InvalidInput
from ...schema.feed import Watch
from ...schema.filters import Filters
from ..pacing import off_loop, paced
from ..projection.memory_index import LABEL_FIELDS
from . import payloads
from .blindfold import Blindfold
from .replies import LOG_LEVELS
from .texts import UNKNOWN_COMPANY

S = TypeVar("S", bound=Struct)

_TIMES = frozenset({
    "as_of", "valid_at", "known_at", "known_after", "known_before", "valid_from", "valid_to",
    "valid_from_after", "valid_from_before",
})  # fmt: skip
# Ids, and the service's own words. They are looked up or compared, and never stored as text.
_UNCHANGED = frozenset({
    "derived_from", "document_id", "field", "kind", "ledger_hash", "memory_id", "memory_ids", "on_duplicate",
    "order", "ranker", "ref", "refs", "run_id", "source_memory_id", "status", "target_memory_id",
    "tombstone_id", "type", "validity", "visibility",
})  # fmt: skip
_REFUSED = {
    "recorded_as_of": "it would reveal real times",
    "title": "titles hold real names; use about",
}


async def real_request(blindfold: Blindfold, request: S) -> S:
    is_filter = isinstance(request, Filters | Watch)
    changes: dict[str, Any] = {}
    for name, value in structs.asdict(request).items():
        if value and name not in _UNCHANGED and name != "fact_key_prefix":
            changes[name] = await _value(blindfold, name, value, is_filter)
    if isinstance(request, Filters) and request.fact_key_prefix:
        keys = await blindfold.real_labels("fact_key", request.fact_key_prefix, as_prefix=True)
        keys = sorted(set(keys) & set(changes.get("fact_key", keys)))
        changes |= {"fact_key": keys or [UNKNOWN_COMPANY], "fact_key_prefix": None}
    return structs.replace(request, **changes)


async def _value(blindfold: Blindfold, name: str, value: Any, is_filter: bool) -> Any:
    if name in _REFUSED:
        raise InvalidInput(f"A blind run's key may not give {name}: {_REFUSED[name]}.", field=name)
    if name in ("payload", "metrics"):
        if is_filter:
            payloads.refuse_probing(value)
        return await off_loop(real_json, blindfold, value, characters=len(str(value)))
    if isinstance(value, Struct):
        return await real_request(blindfold, value)
    if isinstance(value, str):
        return await _string(blindfold, name, value)
    if not isinstance(value, list):
        return value
    items = cast(list[Any], value)
    field = "symbols" if name == "exclude_symbols" else name
    if is_filter and field in LABEL_FIELDS:
        labels = [label async for item in paced(items) for label in await blindfold.real_labels(field, item)]
        return labels + [await _string(blindfold, field, item) async for item in paced(items)]
    return [await _value(blindfold, name, item, is_filter) async for item in paced(items)]


async def _string(blindfold: Blindfold, name: str, value: str) -> str:
    texts, clock = blindfold.texts, blindfold.clock
    if name in _TIMES:
        return texts.calendar.real_time(value, name)
    if name in ("cursor", "after"):
        return blindfold.unseal(value, name)
    if name == "query":
        return await off_loop(texts.to_query, value, clock, characters=10 * len(value))
    if name in ("about", "instrument_id", "symbols") and (meant := texts.aliases.meaning(value)):
        return (
            meant if name != "symbols" and meant in texts.lexicon.instruments else texts.symbol(meant, clock)
        )
    if name in ("about", "instrument_id") or (name == "symbols" and texts.holder(value, clock)):
        return UNKNOWN_COMPANY
    if name in ("agent_id", "pool_id"):
        own: str = getattr(blindfold.caller, name)
        return (
            own
            if value == blindfold.mask_label(name, own, clock)
            else texts.scrub(value, clock, is_label=True)
        )
    if name == "log_level" and value in LOG_LEVELS:
        return value
    if name in LABEL_FIELDS:
        # A label that is in use keeps its real spelling, so that a fact's new version supersedes the old.
        in_use = await blindfold.real_labels(name, value) if name == "fact_key" else []
        return in_use[-1] if in_use else texts.to_store(value, clock, is_label=True)
    return await off_loop(texts.to_store, value, clock, characters=3 * len(value))


def real_json(blindfold: Blindfold, value: Any) -> Any:
    def convert(text: str, is_label: bool) -> str:
        return blindfold.texts.to_store(text, blindfold.clock, is_label=is_label)

    return payloads.converted(value, convert)
