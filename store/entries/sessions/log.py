"""The entries that a session stores, and what is cached about them."""

from array import array
from collections.abc import AsyncGenerator, Hashable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self

import msgspec
from cachetools import LRUCache
from msgspec import Raw, Struct

from ....schema.sessions import Chunk, ContextMode, SessionSettings, Speaker
from ...engine.snapshot import Snapshot
from ...format.events import Header
from ...options import EntryOptions
from ..log import Entry, LayerLog, Log, each_content

_CACHE_BYTES = 96 * 1024 * 1024  # For one session's passage indexes and chunks.
_INFO_BYTES = 300


class StoredSettings(Struct, frozen=True, array_like=True):
    """Each entry stores the server's settings, so that changing one does not change reads of the past."""

    context_manager_mode: ContextMode
    token_limit: int
    target_ratio: float
    max_chars: int
    idle_seconds: int

    @classmethod
    def of(cls, options: EntryOptions) -> Self:
        return cls(
            options.context_manager_mode,
            options.mem0_context_token_limit,
            options.mem0_compression_target_ratio,
            options.mem0_compression_max_chars,
            options.session_idle_seconds,
        )


class Step(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    """One write to a session. The tags, and the fields' names and order, are part of the stored format."""

    rules: StoredSettings


class StoredMessage(Step, tag="message", kw_only=True):
    role: Speaker
    content: str
    metadata: dict[str, Any] = {}
    timestamp: int | None = None


class StoredPage(Step, tag="fetched", kw_only=True):
    source_type: str
    content: str
    url: str | None = None
    extracted_data: dict[str, Any] | None = None
    timestamp: int | None = None


class SessionUpdate(Step, tag="update", kw_only=True):
    system_prompt: str | None = None
    metadata: dict[str, Any] = {}
    settings: SessionSettings | None = None


class SessionClear(Step, tag="clear", kw_only=True):
    preserve_web: bool = False


class PagesClear(Step, tag="clear_fetched", kw_only=True):
    source_type: str | None = None


class StoredSummary(Step, tag="summary", kw_only=True):
    compression: str
    chunks: list[Chunk]


StoredItem = StoredMessage | StoredPage
AnyStep = StoredMessage | StoredPage | SessionUpdate | SessionClear | PagesClear | StoredSummary
STEP: Any = AnyStep  # For decoding: type checkers do not accept a union as a `type`.
_decode_step = msgspec.json.Decoder(STEP).decode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_BLANKS: dict[str, object] = {
    "content": "",
    "system_prompt": "",
    "metadata": {},
    "extracted_data": None,
    "chunks": [],
}


@dataclass(slots=True)
class StepInfo:
    step: AnyStep | None  # With the `_BLANKS` fields emptied. None once forgotten.
    tokens: int = 0
    keys: Sequence[int] = ()  # The hashes of the keys in an update's metadata.


SessionEntry = Entry[StepInfo]


class SessionLog(Log[StepInfo]):
    def __init__(self) -> None:
        super().__init__()
        self.idle_settings: set[int] = set()  # Every `idle_seconds` that an update has set.
        # What was computed from the entries' text, each value with its size in bytes.
        self.computed = LRUCache[Hashable, tuple[Any, int]](_CACHE_BYTES, getsizeof=itemgetter(1))

    @property
    def nbytes(self) -> int:
        return super().nbytes + int(self.computed.currsize)

    def parse_info(self, header: Header, content: str | None) -> StepInfo:
        if content is None:
            return StepInfo(None)
        fields = _decode_fields(content)
        text = msgspec.json.decode(fields.get("content") or fields.get("system_prompt") or b'""', type=str)
        bare = msgspec.json.encode({name: _BLANKS.get(name, value) for name, value in fields.items()})
        info = StepInfo(_decode_step(bare), len(text) // 4)
        if isinstance(step := info.step, SessionUpdate):
            info.keys = array("q", map(hash, _decode_fields(fields.get("metadata") or b"{}")))
            if step.settings and step.settings.idle_seconds is not None:
                self.idle_settings.add(step.settings.idle_seconds)
        self.grow(_INFO_BYTES + len(bare) + 8 * len(info.keys))
        return info

    def erase_info(self, info: StepInfo) -> StepInfo:
        self.computed.clear()
        return StepInfo(None)


class SessionCache:
    """A read's access to cached passage indexes and chunks. Each is kept in the log of its source entry."""

    def __init__(self, snapshot: Snapshot, logs: list[LayerLog[SessionLog]]) -> None:
        self._budget = snapshot.scope.tenant.budget
        self._logs = {log.entries[0].ledger: log for log, _, _ in logs if log.entries}

    def get(self, item: SessionEntry, name: Hashable) -> Any:
        cached = self._logs[item.ledger].computed.get((item.seq, name))
        return cached[0] if cached else None

    def put(self, item: SessionEntry, name: Hashable, value: object, size: int) -> None:
        if not item.is_erased and size <= _CACHE_BYTES:
            log = self._logs[item.ledger]
            log.computed[item.seq, name] = value, size
            self._budget.remeasure(log)


class _Text(Struct):
    content: str = ""
    chunks: list[Chunk] = []


async def each_text(
    snapshot: Snapshot, items: Sequence[SessionEntry]
) -> AsyncGenerator[tuple[SessionEntry, str]]:
    """The text of each message or page. For a summary, only the chunks that the LLM wrote."""
    async for item, found in each_content(snapshot, items, _Text):
        yield item, found.content or "\n\n".join(each.text for each in found.chunks if each.method == "llm")
