"""What a session stores, and how that adds up to the session at a basis.

Clears, idle expiry and compression write nothing over what went before. They follow from the entries, so
every replica, and every read of the past, works out the same session.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from ...schema.fields import Agent
from ...schema.sessions import Chunk, ContextMode, SessionSettings, Speaker
from ..access import Access
from ..chain import sha256
from ..events import Header, encode
from ..search.index import SearchIndex
from ..times import NEVER
from .log import Entry, Layered, Log, as_source, in_effect, name_digest, shelf_of
from .options import EntryOptions

_TURNS_NEVER_COMPRESSED = 2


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


@dataclass(slots=True)
class Outline:
    step: AnyStep | None  # Without its text.
    tokens: int = 0
    passages: tuple[list[tuple[int, int]], SearchIndex] | None = None  # Made at the first restoration.


Item = Entry[Outline]


class SessionLog(Log[Outline]):
    def outline(self, header: Header, content: str | None) -> Outline:
        step: AnyStep | None = None if content is None else _decode_step(content)
        match step:
            case Said():
                return Outline(Said(rules=step.rules, role=step.role, content=""), len(step.content) // 4)
            case Found():
                bare = Found(rules=step.rules, source_type=step.source_type, content="", url=step.url)
                return Outline(bare, len(step.content) // 4)
            case Updated():
                prompt = step.system_prompt
                bare = Updated(rules=step.rules, system_prompt=prompt and "", settings=step.settings)
                return Outline(bare, len(prompt or "") // 4)
            case Summarised():
                return Outline(msgspec.structs.replace(step, chunks=[]))
            case _:
                return Outline(step)

    def blank(self, outline: Outline) -> Outline:
        return Outline(None)


@dataclass(slots=True)
class Compression:
    items: list[Item]
    rules: Rules

    @property
    def key(self) -> str:
        return sha256(encode([self.rules.max_chars, *(item.subject for item in self.items)]))[:32]


@dataclass
class SessionState:
    rules: Rules
    created_at: int
    updated_at: int
    items: list[Item] = field(default_factory=list[Item])  # Messages and pages, compressed or not.
    live: deque[Item] = field(default_factory=deque[Item])
    compressions: list[Compression] = field(default_factory=list[Compression])
    summaries: dict[str, Item] = field(default_factory=dict[str, Item])
    updates: list[Item] = field(default_factory=list[Item])
    _settings: dict[str, Any] = field(default_factory=dict[str, Any])
    _prompt_tokens: int = 0
    _live_tokens: int = 0
    _last_turns: deque[Item] = field(default_factory=lambda: deque(maxlen=_TURNS_NEVER_COMPRESSED))

    @property
    def tokens(self) -> int:
        return self._prompt_tokens + self._live_tokens

    @property
    def expires_at(self) -> int:
        idle = self.rules.idle_seconds
        return min(self.updated_at + idle * 1_000_000, NEVER) if idle else NEVER

    @property
    def turns(self) -> list[Item]:
        return [item for item in self.items if isinstance(item.outline.step, Said)]

    def take(self, entry: Item, step: AnyStep) -> None:
        match step:
            case Said() | Found():
                self.items.append(entry)
                self.live.append(entry)
                self._live_tokens += entry.outline.tokens
                if isinstance(step, Said):
                    self._last_turns.append(entry)
            case Updated():
                self.updates.append(entry)
                self._settings |= msgspec.to_builtins(step.settings or {})
                if step.system_prompt is not None:
                    self._prompt_tokens = entry.outline.tokens
            case PagesCleared():
                self._retain([item for item in self.items if not _is_page(item, step.source_type)])
            case _:
                self._retain([item for item in self.items if _is_page(item)])
        self.rules = msgspec.structs.replace(step.rules, **self._settings) if self._settings else step.rules
        self.updated_at = entry.known_at
        if self.rules.context_manager_mode == "unified":
            if self.compressions:
                self._retain(self.items)
        elif self.tokens > self.rules.token_limit:
            self._compress()

    def _retain(self, items: list[Item]) -> None:
        self.items, self.live, self.compressions = items, deque(items), []
        self._live_tokens = sum(item.outline.tokens for item in items)

    def _compress(self) -> None:
        target = self.rules.token_limit * self.rules.target_ratio
        spared: list[Item] = []
        taken: list[Item] = []
        while self.live and self.tokens > target:
            if (item := self.live.popleft()) in self._last_turns:
                spared.append(item)
            else:
                taken.append(item)
                self._live_tokens -= item.outline.tokens
        self.live.extendleft(reversed(spared))
        if taken:
            self.compressions.append(Compression(taken, self.rules))


def state_at(logs: list[Layered[SessionLog]], as_of: int) -> SessionState | None:
    """None before the session's first write, and once it has expired."""
    state = None
    for entry in in_effect(((layered.log.entries, layered.cut) for layered in logs), as_of):
        step = entry.outline.step
        if isinstance(step, Summarised):
            if state:
                state.summaries[step.compression] = entry
        elif step is not None:
            starts_over = isinstance(step, Cleared) and not step.preserve_web
            if state is None or starts_over or entry.known_at > state.expires_at:
                state = SessionState(step.rules, entry.known_at, entry.known_at)
            state.take(entry, step)
    return state if state and as_of <= state.expires_at else None


def session_shelf(access: Access, owner: Agent, session_id: str) -> str:
    return shelf_of(owner, f"session/{name_digest(access, 'session', owner, session_id)}")


def session_source(shelf: str) -> str:
    return as_source(shelf.rpartition(":")[2])


def _is_page(item: Item, source_type: str | None = None) -> bool:
    step = item.outline.step
    return isinstance(step, Found) and source_type in (None, step.source_type)
