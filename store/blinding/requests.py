"""Translating a blind key's request from aliases and days into real names and dates."""

from dataclasses import dataclass
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct, structs

from ...schema.errors import InvalidInput
from ...schema.feed import Watch
from ...schema.filters import Filters
from ...schema.memories import NewMemory
from ...schema.original import StoreArguments
from ...schema.outcomes import RecordOutcome
from ...schema.trust import Correct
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
    translator = _Translator(
        blindfold, isinstance(request, Filters | Watch), await _about(blindfold, request)
    )
    changes: dict[str, Any] = {}
    for name, value in structs.asdict(request).items():
        if value and name not in _UNCHANGED and name != "fact_key_prefix":
            changes[name] = await translator.value(name, value)
    if isinstance(request, Filters) and request.fact_key_prefix:
        keys = await blindfold.real_labels("fact_key", request.fact_key_prefix, as_prefix=True)
        keys = sorted(set(keys) & set(changes.get("fact_key", keys)))
        changes |= {"fact_key": keys or [UNKNOWN_COMPANY], "fact_key_prefix": None}
    return structs.replace(request, **changes)


async def _about(blindfold: Blindfold, request: Struct) -> set[str]:
    """The companies that a write concerns. Their names will be masked eagerly when it is read."""
    if not isinstance(request, NewMemory | StoreArguments | Correct | RecordOutcome):
        return set()
    sent = msgspec.json.encode(request).decode()
    about = await off_loop(blindfold.texts.companies, sent, characters=len(sent) // 10)
    if isinstance(request, Correct) or (
        isinstance(request, RecordOutcome) and (request.lesson or request.metrics)
    ):
        about |= await blindfold.companies_of(request.memory_id)
    return about


@dataclass(frozen=True)
class _Translator:
    blindfold: Blindfold
    is_filter: bool
    about: set[str]

    async def value(self, name: str, value: Any) -> Any:
        if name in _REFUSED:
            raise InvalidInput(f"A blind run's key may not give {name}: {_REFUSED[name]}.", field=name)
        if name in ("payload", "metrics"):
            return await off_loop(self._json, value)
        if isinstance(value, Struct):
            return await real_request(self.blindfold, value)
        if isinstance(value, str):
            return await self._string(name, value)
        if not isinstance(value, list):
            return value
        items = cast(list[Any], value)
        field = "symbols" if name == "exclude_symbols" else name
        real = [await self.value(field, item) async for item in paced(items)]
        if self.is_filter and field in LABEL_FIELDS:
            async for item in paced(items):
                real += await self.blindfold.real_labels(field, item)
        return real

    async def _string(self, name: str, value: str) -> str:
        blindfold = self.blindfold
        texts, clock = blindfold.texts, blindfold.clock
        if name in _TIMES:
            return texts.calendar.real_time(value, name)
        if name in ("cursor", "after"):
            return blindfold.unseal(value, name)
        if name == "query":
            return await off_loop(texts.to_query, value, clock, characters=10 * len(value))
        if name in ("about", "instrument_id", "symbols") and (meant := texts.aliases.meaning(value)):
            is_id = name != "symbols" and meant in texts.lexicon.instruments
            return meant if is_id else texts.symbol(meant, clock)
        if name in ("about", "instrument_id") or (name == "symbols" and texts.holder(value, clock)):
            return UNKNOWN_COMPANY
        if name in ("agent_id", "pool_id"):
            own: str = getattr(blindfold.caller, name)
            return own if value == blindfold.mask_label(name, own, clock) else self._to_store(value, True)
        if name == "log_level" and value in LOG_LEVELS:
            return value
        # A fact key that is in use keeps its real spelling, so that a new version supersedes the old.
        if name == "fact_key" and (in_use := await blindfold.real_labels(name, value)):
            return in_use[-1]
        return await off_loop(self._to_store, value, name in LABEL_FIELDS, characters=3 * len(value))

    def _json(self, value: Any) -> Any:
        if self.is_filter:
            payloads.refuse_probing(value)
        return payloads.masked(value, self._to_store)

    def _to_store(self, text: str, is_label: bool) -> str:
        return self.blindfold.texts.to_store(text, self.blindfold.clock, self.about, is_label=is_label)
