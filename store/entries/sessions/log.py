"""What a session stores, and what is cached of it."""

from array import array
from collections import OrderedDict
from collections.abc import AsyncGenerator, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ....schema.sessions import Chunk, ContextMode, SessionSettings, Speaker
from ...engine.snapshot import Snapshot
from ...format.events import Header
from ...options import EntryOptions
from ..log import Entry, Layered, Log, each_content

_DERIVED_BYTES = 96 * 1024 * 1024  # For one session.
_OUTLINE_BYTES = 300


class Rules(Struct, frozen=True, array_like=True):
    """Each entry records the server's, so that changing a setting does not change the past."""

    context_manager_mode: ContextMode
    token_limit: int
    target_ratio: float
    max_chars: int
    idle_seconds: int

    @classmethod
    def of(cls, options: EntryOptions) -> "Rules":
        return cls(
            options.context_manager_mode,
            options.mem0_context_token_limit,
            options.mem0_compression_target_ratio,
            options.mem0_compression_max_chars,
            options.session_idle_seconds,
        )


class Step(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    rules: Rules


class Said(Step, tag="message", kw_only=True):
    role: Speaker
    content: str
    metadata: dict[str, Any] = {}
    timestamp: int | None = None


class Found(Step, tag="fetched", kw_only=True):
    source_type: str
    content: str
    url: str | None = None
    extracted_data: dict[str, Any] | None = None
    timestamp: int | None = None


class Updated(Step, tag="update", kw_only=True):
    system_prompt: str | None = None
    metadata: dict[str, Any] = {}
    settings: SessionSettings | None = None


class Cleared(Step, tag="clear", kw_only=True):
    preserve_web: bool = False


class PagesCleared(Step, tag="clear_fetched", kw_only=True):
    source_type: str | None = None


class Summarised(Step, tag="summary", kw_only=True):
    compression: str
    chunks: list[Chunk]


AnyStep = Said | Found | Updated | Cleared | PagesCleared | Summarised
STEP: Any = AnyStep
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
class Outline:
    step: AnyStep | None  # Without its text and its free JSON.
    tokens: int = 0
    keys: Sequence[int] = ()  # The hashes of the keys in an update's metadata.


Item = Entry[Outline]


class SessionLog(Log[Outline]):
    def __init__(self) -> None:
        super().__init__()
        self.idle_settings: set[int] = set()  # Every `idle_seconds` that an update has set.
        self._derived: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._derived_bytes = 0

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._derived_bytes

    def outline(self, header: Header, content: str | None) -> Outline:
        if content is None:
            return Outline(None)
        fields = _decode_fields(content)
        text = msgspec.json.decode(fields.get("content") or fields.get("system_prompt") or b'""', type=str)
        bare = msgspec.json.encode({name: _BLANKS.get(name, value) for name, value in fields.items()})
        outline = Outline(_decode_step(bare), len(text) // 4)
        if isinstance(step := outline.step, Updated):
            outline.keys = array("q", map(hash, _decode_fields(fields.get("metadata") or b"{}")))
            if step.settings and step.settings.idle_seconds is not None:
                self.idle_settings.add(step.settings.idle_seconds)
        self.grow(_OUTLINE_BYTES + len(bare) + 8 * len(outline.keys))
        return outline

    def blank(self, outline: Outline) -> Outline:
        self._derived.clear()
        self._derived_bytes = 0
        return Outline(None)

    def recall(self, key: Hashable) -> Any:
        """What `remember` was given, or None."""
        if key not in self._derived:
            return None
        self._derived.move_to_end(key)
        return self._derived[key][0]

    def remember(self, key: Hashable, value: object, size: int) -> None:
        """Cache something that was made from the entries' text. The least recently used makes room."""
        if key not in self._derived:
            self._derived[key] = (value, size)
            self._derived_bytes += size
        while self._derived_bytes > _DERIVED_BYTES:
            self._derived_bytes -= self._derived.popitem(last=False)[1][1]


class Derived:
    """The cache of indexes and chunks that one read uses. Each is kept with the entry it was made from."""

    def __init__(self, snapshot: Snapshot, logs: list[Layered[SessionLog]]) -> None:
        self._budget = snapshot.scope.tenant.budget
        self._logs = {layered.log.entries[0].ledger: layered.log for layered in logs if layered.log.entries}

    def get(self, item: Item, name: Hashable) -> Any:
        return self._logs[item.ledger].recall((item.seq, name))

    def put(self, item: Item, name: Hashable, value: object, size: int) -> None:
        if not item.is_erased:
            log = self._logs[item.ledger]
            log.remember((item.seq, name), value, size)
            self._budget.remeasure(log)


class _Text(Struct):
    content: str = ""
    chunks: list[Chunk] = []


async def each_text(snapshot: Snapshot, items: Sequence[Item]) -> AsyncGenerator[tuple[Item, str]]:
    """The text of each message or page; of a summary, what the LLM wrote."""
    async for item, found in each_content(snapshot, items, _Text):
        yield item, found.content or "\n\n".join(each.text for each in found.chunks if each.method == "llm")
