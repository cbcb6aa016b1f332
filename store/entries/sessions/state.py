"""How a session's entries add up to the session at a basis.

Clears, idle expiry and compression write nothing over what went before. They follow from the entries, so
every replica, and every read of the past, works out the same session.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ....schema import limits
from ....schema.fields import Agent
from ...format.chain import sha256
from ...format.events import encode
from ...ledger.access import Access
from ...pacing import paced
from ...times import NEVER
from ..log import Layered, as_source, latest_first, name_digest, shelf_of
from .log import AnyStep, Cleared, Found, Item, PagesCleared, Rules, Said, SessionLog, Summarised, Updated

_TURNS_NEVER_COMPRESSED = 2


@dataclass(slots=True)
class Compression:
    items: list[Item]
    rules: Rules
    size: int = 0  # Of its items.

    @property
    def key(self) -> str:
        return sha256(encode([self.rules.max_chars, *(item.subject for item in self.items)]))[:32]


@dataclass
class SessionState:
    """`take` each entry in turn, and then `settle`."""

    rules: Rules
    created_at: int
    updated_at: int
    items: list[Item] = field(default_factory=list[Item])  # Messages and pages, compressed or not.
    live: deque[Item] = field(default_factory=deque[Item])
    compressions: list[Compression] = field(default_factory=list[Compression])
    summaries: dict[str, Item] = field(default_factory=dict[str, Item])
    updates: list[Item] = field(default_factory=list[Item])
    _added: list[Item] = field(default_factory=list[Item])
    # How many items had been added at the last clear: of the turns, of all pages, and of each source type.
    _turns_cleared: int = 0
    _pages_cleared: dict[str | None, int] = field(default_factory=dict[str | None, int])
    # The writes at which compression may be due: how many items there were, the rules, the prompt's tokens.
    _checks: list[tuple[int, Rules, int]] = field(default_factory=list[tuple[int, Rules, int]])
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
                self._added.append(entry)
            case Updated():
                self.updates.append(entry)
                self._settings |= msgspec.to_builtins(step.settings or {})
                if step.system_prompt is not None:
                    self._prompt_tokens = entry.outline.tokens
            case PagesCleared():
                self._pages_cleared[step.source_type] = len(self._added)
            case _:
                self._turns_cleared = len(self._added)
        self.rules = msgspec.structs.replace(step.rules, **self._settings) if self._settings else step.rules
        self.updated_at = entry.known_at
        compresses = self.rules.context_manager_mode != "unified"
        if not compresses or isinstance(step, Cleared | PagesCleared):
            self._checks.clear()  # All that is left becomes live again.
        if compresses:
            self._checks.append((len(self._added), self.rules, self._prompt_tokens))

    async def settle(self) -> None:
        """Leave out what was cleared, and compress wherever the session passed its limit."""
        checks = deque(self._checks)
        async for count in paced(range(len(self._added) + 1)):
            if count and not self._is_cleared(count - 1):
                self._keep(self._added[count - 1])
            while checks and checks[0][0] == count:
                _, rules, prompt_tokens = checks.popleft()
                if prompt_tokens + self._live_tokens > rules.token_limit:
                    await self._compress(rules, rules.token_limit * rules.target_ratio - prompt_tokens)

    def _is_cleared(self, index: int) -> bool:
        if isinstance(step := self._added[index].outline.step, Found):
            return any(index < self._pages_cleared.get(name, 0) for name in (None, step.source_type))
        return index < self._turns_cleared

    def _keep(self, item: Item) -> None:
        self.items.append(item)
        self.live.append(item)
        self._live_tokens += item.outline.tokens
        if isinstance(item.outline.step, Said):
            self._last_turns.append(item)

    async def _compress(self, rules: Rules, target: float) -> None:
        spared: list[Item] = []
        taken: Compression | None = None
        async for _ in paced(range(len(self.live))):
            if self._live_tokens <= target:
                break
            if (item := self.live.popleft()) in self._last_turns:
                spared.append(item)
                continue
            # The items of one compression are condensed together, so they must fit in memory together.
            if taken is None or taken.size + item.size > limits.PAGE_BYTES // 2:
                self.compressions.append(taken := Compression([], rules))
            taken.items.append(item)
            taken.size += item.size
            self._live_tokens -= item.outline.tokens
        self.live.extendleft(reversed(spared))


async def state_at(logs: list[Layered[SessionLog]], as_of: int) -> SessionState | None:
    """None before the session's first write, and once it has expired."""
    state = None
    async for entry in paced(reversed(await _since_restart(logs, as_of))):
        step = entry.outline.step
        if isinstance(step, Summarised):
            if state:
                state.summaries[step.compression] = entry
        elif step is not None:
            if state is None or _starts_over(step) or entry.known_at > state.expires_at:
                state = SessionState(step.rules, entry.known_at, entry.known_at)
            state.take(entry, step)
    if state is None or as_of > state.expires_at:
        return None
    await state.settle()
    return state


async def _since_restart(logs: list[Layered[SessionLog]], as_of: int) -> list[Item]:
    """The entries, latest first, back to where the session was cleared or had certainly expired."""
    settings = {seconds or NEVER for layered in logs for seconds in layered.log.idle_settings}
    longest_set, next_write = max(settings, default=0), None
    found: list[Item] = []
    async for entry in paced(latest_first([(each.log.entries, each.cut) for each in logs], as_of)):
        step = entry.outline.step
        if step is not None and not isinstance(step, Summarised):
            longest_idle = max(longest_set, step.rules.idle_seconds or NEVER) * 1_000_000
            if next_write is not None and next_write > entry.known_at + longest_idle:
                break
            next_write = entry.known_at
        found.append(entry)
        if _starts_over(step):
            break
    return found


def _starts_over(step: AnyStep | None) -> bool:
    return isinstance(step, Cleared) and not step.preserve_web


def session_shelf(access: Access, owner: Agent, session_id: str) -> str:
    return shelf_of(owner, f"session/{name_digest(access, 'session', owner, session_id)}")


def session_source(shelf: str) -> str:
    return as_source(shelf.rpartition(":")[2])
