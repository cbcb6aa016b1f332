"""Replay a session's entries to get its state at a basis.

Clearing, idle expiry and compression overwrite nothing. Their effects are computed from the entries, so every
replica, and every read of the past, gets the same state.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import msgspec

from ....schema import limits
from ....schema.fields import Agent
from ...format.chain import sha256
from ...format.events import encode
from ...ledger.access import Access
from ...pacing import paced
from ...times import NEVER
from ..log import LayerLog, as_source, latest_first, name_digest, shelf_of
from . import log
from .log import SessionEntry, SessionLog, StoredMessage, StoredPage, StoredSettings, StoredSummary

_TURNS_NEVER_COMPRESSED = 2


@dataclass(slots=True)
class Compression:
    """Old messages and pages that are condensed together into chunks."""

    items: list[SessionEntry]
    rules: StoredSettings
    size: int = 0  # The sum of the items' sizes.

    @property
    def key(self) -> str:
        return sha256(encode([self.rules.max_chars, *(item.subject for item in self.items)]))[:32]


class SessionState:
    """Built by calling `apply` with each entry in order, and then `finish`."""

    def __init__(self, rules: StoredSettings, created_at: int) -> None:
        self.rules = rules
        self.created_at = self.updated_at = created_at
        self.items: list[SessionEntry] = []  # Messages and pages, compressed or not.
        self.live = deque[SessionEntry]()  # Those that are not compressed.
        self.compressions: list[Compression] = []
        self.summaries: dict[str, SessionEntry] = {}  # By `Compression.key`.
        self.updates: list[SessionEntry] = []
        self._added: list[SessionEntry] = []  # Messages and pages, cleared or not.
        # The length of `_added` at the last clear of the turns, and of each source type (None for all pages).
        self._turns_cleared = 0
        self._pages_cleared: dict[str | None, int] = {}
        # For each write that may trigger compression: the length of `_added`, settings, and prompt tokens.
        self._checks: list[tuple[int, StoredSettings, int]] = []
        self._settings: dict[str, Any] = {}
        self._prompt_tokens = self._live_tokens = 0
        self._last_turns = deque[SessionEntry](maxlen=_TURNS_NEVER_COMPRESSED)

    @property
    def tokens(self) -> int:
        return self._prompt_tokens + self._live_tokens

    @property
    def expires_at(self) -> int:
        idle = self.rules.idle_seconds
        return min(self.updated_at + idle * 1_000_000, NEVER) if idle else NEVER

    @property
    def turns(self) -> list[SessionEntry]:
        return [item for item in self.items if isinstance(item.info.step, StoredMessage)]

    def apply(self, entry: SessionEntry, step: log.AnyStep) -> None:
        match step:
            case StoredMessage() | StoredPage():
                self._added.append(entry)
            case log.SessionUpdate():
                self.updates.append(entry)
                self._settings |= msgspec.to_builtins(step.settings or {})
                if step.system_prompt is not None:
                    self._prompt_tokens = entry.info.tokens
            case log.PagesClear():
                self._pages_cleared[step.source_type] = len(self._added)
            case _:
                self._turns_cleared = len(self._added)
        self.rules = msgspec.structs.replace(step.rules, **self._settings) if self._settings else step.rules
        self.updated_at = entry.known_at
        compresses = self.rules.context_manager_mode != "unified"
        if not compresses or isinstance(step, log.SessionClear | log.PagesClear):
            self._checks.clear()  # Whatever remains is uncompressed again.
        if compresses:
            self._checks.append((len(self._added), self.rules, self._prompt_tokens))

    async def finish(self) -> None:
        """Drop what was cleared, and compress at each write where the session exceeded its token limit."""
        checks = deque(self._checks)
        async for count in paced(range(len(self._added) + 1)):
            if count and not self._is_cleared(count - 1):
                self._keep(self._added[count - 1])
            while checks and checks[0][0] == count:
                _, rules, prompt_tokens = checks.popleft()
                if prompt_tokens + self._live_tokens > rules.token_limit:
                    await self._compress(rules, rules.token_limit * rules.target_ratio - prompt_tokens)

    def _is_cleared(self, index: int) -> bool:
        if isinstance(step := self._added[index].info.step, StoredPage):
            return any(index < self._pages_cleared.get(name, 0) for name in (None, step.source_type))
        return index < self._turns_cleared

    def _keep(self, item: SessionEntry) -> None:
        self.items.append(item)
        self.live.append(item)
        self._live_tokens += item.info.tokens
        if isinstance(item.info.step, StoredMessage):
            self._last_turns.append(item)

    async def _compress(self, rules: StoredSettings, target: float) -> None:
        protected: list[SessionEntry] = []
        group: Compression | None = None
        async for _ in paced(range(len(self.live))):
            if self._live_tokens <= target:
                break
            if (item := self.live.popleft()) in self._last_turns:
                protected.append(item)
                continue
            # The items of one compression are condensed together, so they must fit in memory together.
            if group is None or group.size + item.size > limits.PAGE_BYTES // 2:
                self.compressions.append(group := Compression([], rules))
            group.items.append(item)
            group.size += item.size
            self._live_tokens -= item.info.tokens
        self.live.extendleft(reversed(protected))


async def state_at(logs: list[LayerLog[SessionLog]], as_of: int) -> SessionState | None:
    """None before the session's first write, and once it has expired."""
    state = None
    async for entry in paced(reversed(await _since_restart(logs, as_of))):
        step = entry.info.step
        if isinstance(step, StoredSummary):
            if state:
                state.summaries[step.compression] = entry
        elif step is not None:
            if state is None or _starts_over(step) or entry.known_at > state.expires_at:
                state = SessionState(step.rules, entry.known_at)
            state.apply(entry, step)
    if state is None or as_of > state.expires_at:
        return None
    await state.finish()
    return state


async def _since_restart(logs: list[LayerLog[SessionLog]], as_of: int) -> list[SessionEntry]:
    """The entries, newest first, back to the last full clear or to a gap in which the session expired."""
    settings = {seconds or NEVER for each in logs for seconds in each.log.idle_settings}
    longest_set, next_write = max(settings, default=0), None
    found: list[SessionEntry] = []
    async for entry in paced(latest_first([(each.log.entries, each.cut) for each in logs], as_of)):
        step = entry.info.step
        if step is not None and not isinstance(step, StoredSummary):
            longest_idle = max(longest_set, step.rules.idle_seconds or NEVER) * 1_000_000
            if next_write is not None and next_write > entry.known_at + longest_idle:
                break
            next_write = entry.known_at
        found.append(entry)
        if _starts_over(step):
            break
    return found


def _starts_over(step: log.AnyStep | None) -> bool:
    return isinstance(step, log.SessionClear) and not step.preserve_web


def session_shelf(access: Access, owner: Agent, session_id: str) -> str:
    return shelf_of(owner, f"session/{name_digest(access, 'session', owner, session_id)}")


def session_source(shelf: str) -> str:
    return as_source(shelf.rpartition(":")[2])
