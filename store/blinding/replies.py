"""Masking a reply. A field that is not named here is masked as text, so a new one cannot leak."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct, structs

from ...schema.errors import ServiceError
from ...schema.feed import FeedEvent
from ...schema.instruments import Instrument, NamedWith
from ...schema.memories import LinkedInstrument
from ..pacing import off_loop, paced
from ..search.prompt import ContextItem
from ..times import to_micros
from . import payloads
from .blindfold import Blindfold
from .texts import ID

T = TypeVar("T")

# The service's own words and codes.
_UNMASKED = frozenset({
    "cause", "direction", "format", "heading", "kind", "ledger_hash", "permissions", "ranker", "ref", "role",
    "status", "type", "validity", "visibility", "by_id", "explain", "statuses", "totals", "kinds",
})  # fmt: skip
_LABELS = frozenset({
    "agent_id", "correlation_id", "event_type", "fact_key", "granted_pools", "keywords", "memory_type",
    "pool_id", "session_id", "source", "symbols", "tenant_id",
})  # fmt: skip
_CURSORS = frozenset({"next_cursor", "resume_after"})
_FREE_JSON = frozenset({"payload", "metrics", "facts"})
LOG_LEVELS = frozenset({"DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"})
_IDENTIFIERS = ("cik", "isin", "figi", "cusip", "company_id", "exchange")
_BYTES_AT_ONCE = 50_000  # All callers share the worker threads, so a larger reply goes one item at a time.


async def masked_reply(blindfold: Blindfold, reply: T) -> T:
    size, masker = len(msgspec.json.encode(reply)), _Masker(blindfold, blindfold.clock)
    if size < _BYTES_AT_ONCE or not isinstance(reply, Struct) or hasattr(reply, "known_at"):
        return await off_loop(masker.value, reply, "", characters=size)
    lists = {
        name: [await off_loop(masker.value, item, name) async for item in paced(cast(list[Any], value))]
        for name, value in structs.asdict(reply).items()
        if isinstance(value, list)
    }
    rest = await off_loop(masker.value, structs.replace(reply, **dict.fromkeys(lists)), "")
    return structs.replace(rest, **lists)


def masked_error(blindfold: Blindfold, error: ServiceError) -> ServiceError:
    masker = _Masker(blindfold, blindfold.clock)
    context = masker.value(error.context, "payload")
    detail = blindfold.texts.calendar.with_days(error.detail)
    return type(error)(masker.value(detail, "text"), field=error.field, context=context)


async def masked_item(blindfold: Blindfold, item: ContextItem) -> ContextItem:
    """A context is masked before it is cut to fit, since half a name would not be recognised."""
    return await off_loop(_masked_item, blindfold, item, characters=len(item.text) + len(item.note or ""))


def _masked_item(blindfold: Blindfold, item: ContextItem) -> ContextItem:
    masker = _Masker(blindfold, to_micros(item.known_at)).knowing(item.symbols, ())
    texts = {
        name: masker.value(getattr(item, name), name)
        for name in ("text", "source", "note", "title", "section")
    }
    return replace(item, **texts, day=blindfold.texts.calendar.day_of(item.known_at))


@dataclass(frozen=True)
class _Masker:
    blindfold: Blindfold
    time: int
    about: Collection[str] = ()

    def knowing(self, symbols: Collection[str], instrument_ids: Collection[str]) -> "_Masker":
        return replace(self, about=self.blindfold.texts.about(symbols, instrument_ids, self.time))

    def value(self, value: Any, name: str) -> Any:
        if not value or name in _UNMASKED or (isinstance(value, int | float) and name not in _FREE_JSON):
            return value
        if isinstance(value, Struct):
            return self._struct(value)
        if isinstance(value, datetime):
            return self.blindfold.texts.calendar.shifted(value)
        if isinstance(value, list):
            return [self.value(item, name) for item in cast(list[Any], value)]
        if name in _FREE_JSON:
            return payloads.masked(value, self._text)
        if isinstance(value, dict):
            return self._counts(cast(dict[str, Any], value))
        if not isinstance(value, str):
            raise TypeError(f"A {type(value).__name__} cannot be masked")
        return self._string(value, name)

    def _string(self, value: str, name: str) -> str:
        if name in _CURSORS:
            return self.blindfold.seal(value)
        if ID.fullmatch(value) or (name == "log_level" and value in LOG_LEVELS):
            return value
        if name == "symbols":
            return self.blindfold.mask_label(name, value, self.time)
        return self._text(value, name in _LABELS)

    def _text(self, text: str, is_label: bool) -> str:
        return self.blindfold.texts.mask(text, self.time, self.about, is_label=is_label)

    def _counts(self, counts: dict[str, Any]) -> dict[str, Any]:
        """Labels that are masked alike are counted together. Ties lose the order of their real names."""
        masked: dict[str, Any] = {}
        for label, count in counts.items():
            shown = self._text(label, True)
            masked[shown] = masked.get(shown, 0) + count if isinstance(count, int) else self.value(count, "")
        if all(isinstance(count, int) for count in masked.values()):
            return dict(sorted(masked.items(), key=lambda pair: (-pair[1], pair[0])))
        return masked

    def _struct(self, struct: Struct) -> Struct:
        fields: dict[str, Any] = structs.asdict(struct)
        masker = self
        if (known_at := fields.get("known_at")) and "symbols" in fields:
            linked = [each.instrument_id for each in fields.get("instruments", ())]
            masker = replace(self, time=to_micros(known_at)).knowing(fields["symbols"], linked)
        if "recorded_at" in fields:  # Shifting a time that the key can guess would give the shift away.
            fields["recorded_at"] = known_at
        replaced = self._replaced_fields(struct)
        for name, value in fields.items():
            if value and name not in replaced:
                fields[name] = masker.value(value, name)
        return type(struct)(**fields | replaced)

    def _replaced_fields(self, struct: Struct) -> dict[str, Any]:
        aliases = self.blindfold.texts.aliases
        if isinstance(struct, FeedEvent):
            return {"id": self.blindfold.seal(struct.id)}
        if not isinstance(struct, LinkedInstrument | NamedWith | Instrument):
            instrument_id = getattr(struct, "instrument_id", None)
            return {"instrument_id": aliases[instrument_id]} if instrument_id else {}
        alias = aliases[struct.instrument_id]
        named: dict[str, Any] = {"instrument_id": alias, "symbol": alias}
        if isinstance(struct, LinkedInstrument):
            return named | {"matched": [alias][: len(struct.matched)]}
        if isinstance(struct, NamedWith):
            return named | {"name": alias}
        share_classes = sorted(aliases[each] for each in struct.share_classes)
        others: dict[str, Any] = {
            "names": [alias],
            "former_symbols": [],
            "former_names": [],
            "share_classes": share_classes,
        }
        return named | others | dict.fromkeys(_IDENTIFIERS)
