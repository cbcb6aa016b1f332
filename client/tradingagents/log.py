"""The memory log: storing decisions, settling them, and reading them back for a prompt."""

import threading
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cached_property
from operator import itemgetter
from typing import Any

from ...schema import limits
from ...schema.access import Me
from ...schema.fields import Visibility
from ...schema.memories import Memory
from ...schema.outcomes import Outcome
from ..arguments import Filters
from ..clients import MemoryClient
from ..spaces import in_space
from .ratings import read_rating, value_of

_DECISION = "tradingagents.decision.v1"
_EXCERPT_CHARS = 300
_TRADING_DAYS_PER_HOLIDAY = 20


class TradingMemoryLog:
    """Assign it to a `TradingAgentsGraph`'s `memory_log`. Calls raise the client's `ServiceError`s."""

    def __init__(
        self,
        config: Mapping[str, Any] | None = None,
        *,
        client: MemoryClient | None = None,
        visibility: Visibility = "private",
    ) -> None:
        """Without `client`, it uses `config`'s `memory_url` and `memory_api_key`, or the environment."""
        config = config or {}
        self.client = client or MemoryClient(config.get("memory_url"), config.get("memory_api_key"))
        self._visibility: Visibility = visibility
        self._settling = threading.Lock()

    def store_decision(
        self, ticker: str, trade_date: str | date, final_trade_decision: str, rating: str | None = None
    ) -> None:
        """Record a pending decision, unless that ticker and date already have one, or it is blank."""
        if final_trade_decision.strip() and self._find(ticker, trade_date) is None:
            rating = rating or read_rating(final_trade_decision)
            self.client.store(
                final_trade_decision,
                kind="decision",
                symbols=[ticker],
                event_type=_DECISION,
                visibility=self._visibility,
                payload={"trade_date": _day(trade_date), "rating": rating},
            )

    def load_entries(self) -> list[dict[str, Any]]:
        """All of this agent's decisions, oldest first."""
        return self._entries(settled=None)

    def get_pending_entries(self) -> list[dict[str, Any]]:
        return self._entries(settled=False)

    def get_past_context(
        self, ticker: str, n_same: int = 5, n_cross: int = 3, as_of: str | date | None = None
    ) -> str:
        """The latest settled decisions on a ticker, and lessons from others, as text for a prompt.

        With `as_of`, only those whose holding period had ended by that day.
        """
        same = self._settled(n_same, as_of, {"symbols": [ticker]})
        others = self._settled(n_cross, as_of, {"exclude_symbols": [ticker]})
        sections = {
            f"Earlier decisions on {ticker}, latest first:": list(map(_in_full, same)),
            "Lessons from other tickers, latest first:": list(map(_in_brief, others)),
        }
        return "\n\n".join(text for title, texts in sections.items() if texts for text in (title, *texts))

    def update_with_outcome(
        self,
        ticker: str,
        trade_date: str | date,
        raw_return: float,
        alpha_return: float,
        holding_days: int,
        reflection: str,
        resolution_date: str | date | None = None,
    ) -> bool:
        """Settle a pending decision. Returns whether there was one.

        `raw_return` is the instrument's. The outcome's value is what following the rating earned.
        """
        decision = self._find(ticker, trade_date)
        if decision is None or decision.outcomes:
            return False
        resolved = _day(resolution_date) if resolution_date else None
        known_by = resolved or _latest_end(trade_date, holding_days)
        metrics = {
            "raw_return": raw_return,
            "alpha": alpha_return,
            "holding_days": holding_days,
            "resolved": resolved,
            "known_by": known_by,
        }
        if len(reflection) > limits.SUMMARY_CHARS:
            metrics["reflection"] = reflection
        self.client.record_outcome(
            decision.memory_id,
            value_of(decision.payload["rating"], raw_return),
            horizon=f"{holding_days}d",
            metrics=metrics,
            lesson=reflection[: limits.SUMMARY_CHARS],
            # TradingAgents settles on real prices, which in a backtest are later than the clock.
            known_at=known_by if self._me.run_id else None,
        )
        return True

    def batch_update_with_outcomes(self, updates: Iterable[Mapping[str, Any]]) -> None:
        """Each update holds the arguments of `update_with_outcome`, by name."""
        needed = ("ticker", "trade_date", "raw_return", "alpha_return", "holding_days", "reflection")
        for update in updates:
            arguments = {name: update[name] for name in needed}
            self.update_with_outcome(**arguments, resolution_date=update.get("resolution_date"))

    @contextmanager
    def settling(self, wait: bool = True) -> Generator[bool]:
        """Let one thread at a time settle. Yields whether this thread got the lock."""
        taken = self._settling.acquire(blocking=wait)
        try:
            yield taken
        finally:
            if taken:
                self._settling.release()

    @cached_property
    def _me(self) -> Me:
        return self.client.me()

    def _decisions(self, filters: Filters, *, own: bool) -> Filters:
        chosen: Filters = {**in_space(self._me, self._visibility), "event_type": [_DECISION], **filters}
        if own:
            chosen["pool_id"], chosen["agent_id"] = [self._me.pool_id], [self._me.agent_id]
        return chosen

    def _find(self, ticker: str, trade_date: str | date) -> Memory | None:
        wanted: Filters = {"symbols": [ticker], "payload": {"trade_date": _day(trade_date)}}
        filters = self._decisions(wanted, own=True)
        return next(iter(self.client.list_memories(order="oldest", limit=1, **filters).memories), None)

    def _entries(self, *, settled: bool | None) -> list[dict[str, Any]]:
        filters = self._decisions({"settled": settled}, own=True)
        decisions = self.client.iter_memories(order="oldest", limit=limits.PAGE_SIZE, **filters)
        return sorted(map(_entry, decisions), key=itemgetter("date"))

    def _settled(self, count: int, as_of: str | date | None, tickers: Filters) -> list[dict[str, Any]]:
        """The latest by trade date, which is not the order of writing if older dates were filled in."""
        if count <= 0:
            return []
        filters = self._decisions({"settled": True, **tickers}, own=False)
        latest: list[dict[str, Any]] = []
        for decision in self.client.iter_memories(limit=50, **filters):
            # A trade date is at most a day after its writing, so no earlier write can be among the latest.
            if len(latest) == count and _day(decision.known_at + timedelta(days=1)) < latest[-1]["date"]:
                break
            if as_of is None or _known_by(_latest_outcome(decision)) <= _day(as_of):
                latest = sorted([*latest, _entry(decision)], key=itemgetter("date"), reverse=True)[:count]
        return latest


def _day(when: str | date) -> str:
    return date.fromisoformat(str(when)[:10]).isoformat()


def _latest_end(trade_date: str | date, holding_days: int) -> str:
    """When a holding period has surely ended, allowing for weekends and some market holidays."""
    day = date.fromisoformat(_day(trade_date))
    for _ in range(holding_days + 2 + holding_days // _TRADING_DAYS_PER_HOLIDAY):
        day += timedelta(days={4: 3, 5: 2}.get(day.weekday(), 1))
    return day.isoformat()


def _latest_outcome(decision: Memory) -> Outcome:
    return max(reversed(decision.outcomes), key=lambda outcome: outcome.known_at)


def _known_by(outcome: Outcome) -> str:
    return (outcome.metrics or {}).get("known_by") or _day(outcome.known_at)


def _entry(decision: Memory) -> dict[str, Any]:
    outcome = _latest_outcome(decision) if decision.outcomes else None
    metrics = (outcome and outcome.metrics) or {}
    return {
        "date": decision.payload["trade_date"],
        "ticker": decision.symbols[0],
        "rating": decision.payload["rating"],
        "pending": outcome is None,
        # An outcome without `raw_return` in its metrics holds that return as its value.
        "raw": _percent(metrics.get("raw_return", outcome and outcome.value)),
        "alpha": _percent(metrics.get("alpha")),
        "holding": outcome and outcome.horizon,
        "resolved": metrics.get("resolved"),
        "decision": decision.text,
        "reflection": metrics.get("reflection") or (outcome and outcome.lesson) or "",
    }


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:+.1%}"


def _tag(entry: Mapping[str, Any], *figures: str) -> str:
    return "[" + " | ".join(entry[name] or "n/a" for name in ("date", "ticker", "rating", *figures)) + "]"


def _in_full(entry: Mapping[str, Any]) -> str:
    parts = [f"{name.upper()}:\n{entry[name]}" for name in ("decision", "reflection") if entry[name]]
    return "\n\n".join((_tag(entry, "raw", "alpha", "holding"), *parts))


def _in_brief(entry: Mapping[str, Any]) -> str:
    excerpt = entry["decision"][:_EXCERPT_CHARS] + ("..." if entry["decision"][_EXCERPT_CHARS:] else "")
    return f"{_tag(entry, 'raw')}\n{entry['reflection'] or excerpt}"
