"""Finding the rows that an earlier import stored, among those that the server would not merge.

The server merges a duplicate only into a current, served memory, and never merges decisions. The other rows
are compared with its memories here, so that importing a file again, even an edited one, adds no duplicates.
"""

import os
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, get_args

import msgspec

from ...schema import limits
from ...schema.access import Me
from ...schema.fields import SERVED_STATUSES, Status, Validity
from ..clients import MemoryClient
from .conversion import Conversion
from .mapping import FIELDS
from .paths import members
from .row_times import TIMES
from .spool import Spool, SpooledRow, digest

# The ids in `derived_from` change when an export moves to another store.
_CONTENT = [name for name in FIELDS if name not in (*TIMES, "review", "derived_from", "payload")]
_SERVED_OR_PENDING = ("pending", *SERVED_STATUSES)
_ZONE_MARGIN = timedelta(days=2)  # Wider than any difference between time zones.
_HOUR = timedelta(hours=1)


def server_merges(memory: Mapping[str, Any]) -> bool:
    """Whether the server surely merges a duplicate. Not for conclusions and lessons, often pending."""
    is_plain = memory.get("kind", "note") in ("note", "observation")
    return is_plain and not memory.keys() & {"fact_key", "valid_to", "review"}


class ExistingMemories:
    """Copies the server's candidate memories to the spool's database, and matches rows against them."""

    def __init__(self, client: MemoryClient, me: Me, spool: Spool, conversion: Conversion) -> None:
        """A row also matches a memory that lacks only its inferred fields. Vintages match by value."""
        self._inferred = conversion.map.inferred
        self._vintages = conversion.layout.vintages
        self._open_marks = conversion.open_marks
        self._client = client
        self._me = me
        self._spool = spool
        self._database = spool.database
        self._defaults: dict[str, Any] = {
            "kind": "note",
            "visibility": "private",
            "keywords": [],
            "symbols": [],
            "pool_id": me.pool_id,
            "agent_id": me.agent_id,
        }
        self._half_hour_in_server_zone = lru_cache(maxsize=4_096)(self._ask_server)
        # A policy may hold any kind for review, but never a person's own writes.
        self._any_pending = me.role != "admin" and bool(
            client.list_memories(status="pending", validity=get_args(Validity), limit=1).total
        )

    def mark_rows(self) -> None:
        if (filters := self._filters()) is None:
            return
        self._fetch(filters)
        for row in self._spool.new_rows():
            if self._vintages and _is_vintage(row.memory):
                self._match_vintage(row)
            elif self._needs_matching(row) and not self._match(row, row.memory):
                self._match_without_inferred(row)

    def _needs_matching(self, row: SpooledRow) -> bool:
        may_differ = bool(self._open_marks or row.memory.keys() & self._inferred)
        return self._any_pending or may_differ or not server_merges(row.memory)

    def _filters(self) -> dict[str, Any] | None:
        """The narrowest filters that cover every row to be matched. None if there is no such row."""
        values: dict[str, set[str]] = {name: set() for name in ("kind", "visibility", "pool_id", "agent_id")}
        prefix: str | None = None
        days: list[str] = []
        for row in self._spool.new_rows():
            if not self._needs_matching(row):
                continue
            memory = self._defaults | row.memory
            for name, seen in values.items():
                seen.add(memory[name])
            key, day = memory.get("fact_key", ""), memory.get("known_at", "")[:10]
            prefix = key if prefix is None else os.path.commonprefix([prefix, key])  # noqa: RUF071
            days = [min([day, *days]), max([day, *days])]
        if not days:
            return None
        filters: dict[str, Any] = {
            name: sorted(seen) for name, seen in values.items() if len(seen) <= limits.LABELS_PER_FIELD
        }
        if days[0] > "1900" and days[1] < "2200" and not self._me.run_id:
            if not self._vintages:  # The value in force may be from any earlier time.
                filters["known_after"] = date.fromisoformat(days[0]) - _ZONE_MARGIN
            filters["known_before"] = date.fromisoformat(days[1]) + _ZONE_MARGIN
        return filters | {"fact_key_prefix": prefix or None}

    def _fetch(self, filters: dict[str, Any]) -> None:
        self._database.executescript("""
            CREATE TABLE existing (
                memory_id TEXT, content BLOB, known_at TEXT, valid_from TEXT, valid_to TEXT, seq INT,
                status TEXT, validity TEXT, figure BLOB, value BLOB, matched INT DEFAULT 0
            );
            CREATE INDEX by_content ON existing (content, known_at);
            CREATE INDEX by_figure ON existing (figure, valid_from, known_at);
        """)
        everything: dict[str, Any] = {"status": get_args(Status), "validity": get_args(Validity)}
        for memory in self._client.iter_memories(limit=limits.PAGE_SIZE, **everything, **filters):
            times = map(_utc, (memory.known_at, memory.valid_from, memory.valid_to))
            fields = msgspec.structs.asdict(memory)
            state = (memory.seq, memory.status, memory.validity)
            self._database.execute(
                "INSERT INTO existing VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                (memory.memory_id, self._content(fields), *times, *state, *_figure(fields)),
            )

    def _match_vintage(self, row: SpooledRow) -> None:
        """A vintage is stored already if its figure had this value then, however that was worded.

        A newer download may rename a company or a concept, or date an unchanged value by the day of download.
        """
        figure, value = _figure(self._defaults | row.memory)
        period, known_at = (
            _utc(self._instant(name, row.memory[name])) for name in ("valid_from", "known_at")
        )
        by_then = "FROM existing WHERE figure = ? AND valid_from = ? AND known_at <= ?"
        query = f"SELECT known_at, value, memory_id {by_then} ORDER BY known_at DESC, seq DESC"
        versions = self._database.execute(query, (figure, period, known_at)).fetchall()
        for position, (when, stored, memory_id) in enumerate(versions):
            if stored == value and memory_id and (position == 0 or when == known_at):
                self._spool.mark(row, "existing", memory_id=memory_id)
                return
        if self._me.run_id and self._match(row, row.memory):
            return
        # It will be in force for the vintages that follow it in the file.
        self._database.execute(
            "INSERT INTO existing (figure, valid_from, known_at, value, seq) VALUES (?, ?, ?, ?, 1 << 62)",
            (figure, period, known_at, value),
        )

    def _match_without_inferred(self, row: SpooledRow) -> None:
        """An import that did not recognise those columns stored the same row."""
        memory = {name: value for name, value in row.memory.items() if name not in self._inferred}
        if "valid_from" in row.memory.keys() & self._inferred:
            self._match(row, memory, "valid_from = known_at")
        elif len(memory) < len(row.memory):
            self._match(row, memory)

    def _match(self, row: SpooledRow, memory: Mapping[str, Any], *required: str) -> bool:
        content = self._content(self._defaults | dict(memory))
        if not self._database.execute("SELECT 1 FROM existing WHERE content = ?", (content,)).fetchone():
            return False
        # A run stamps a write with its clock, whatever earlier time is asked for.
        stated = [name for name in TIMES if name in memory and not (name == "known_at" and self._me.run_id)]
        same = " AND ".join(["content = ?", *required, *(f"{name} = ?" for name in stated)])
        values = (content, *(_utc(self._instant(name, memory[name])) for name in stated))
        follows_a_write, is_last = self._spool.position_in_slot(row)
        conditions = [same, "NOT matched"]
        if "known_at" not in memory:
            # An undated row states what is true now, so a memory that is no longer served does not match.
            conditions.append(f"status IN {_SERVED_OR_PENDING}")
            if is_last and "valid_to" not in memory:
                conditions.append("validity != 'expired'")
                if "valid_from" not in memory:
                    conditions.append("validity != 'superseded'")
        query = f"SELECT rowid, memory_id FROM existing WHERE {' AND '.join(conditions)} ORDER BY seq LIMIT 1"
        found = self._database.execute(query, values).fetchone()
        if found and not (follows_a_write and is_last):
            self._database.execute("UPDATE existing SET matched = 1 WHERE rowid = ?", (found[0],))
            self._spool.mark(row, "existing", memory_id=found[1])
            return True
        latest = f"SELECT coalesce(max(seq), 0) FROM existing WHERE {same}"
        if seq := self._database.execute(latest, values).fetchone()[0]:
            self._spool.set_follows(row, seq)
        return False

    def _content(self, memory: Mapping[str, Any]) -> bytes:
        return digest(*map(memory.get, _CONTENT), self._open_marks.comparable(memory.get("payload")))

    def _instant(self, field: str, text: str) -> datetime:
        """The instant that the server would store for this time."""
        when = datetime.fromisoformat(text)
        if when.tzinfo:
            return when
        if field != "known_at":
            return self._in_server_zone(when)
        if "T" not in text:
            when = datetime.combine(when, time.max)
        # In an hour that daylight saving repeats, `known_at` is the later instant. The server reports
        # `valid_at`, which is the earlier, so also ask about the next hour.
        return max(self._in_server_zone(when), self._in_server_zone(when + _HOUR) - _HOUR)

    def _in_server_zone(self, local: datetime) -> datetime:
        minutes = timedelta(minutes=local.minute % 30, seconds=local.second, microseconds=local.microsecond)
        return self._half_hour_in_server_zone(local - minutes) + minutes

    def _ask_server(self, local: datetime) -> datetime:
        """Only the server knows its zone. The basis of a read shows a local time converted to UTC."""
        page = self._client.list_memories(valid_at=local.isoformat(), memory_id="none", limit=1)
        return page.basis.valid_at


def _is_vintage(memory: Mapping[str, Any]) -> bool:
    return memory.keys() >= {"fact_key", "known_at", "valid_from"} and "value" in members(
        memory.get("payload")
    )


def _figure(memory: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """Digests of which fact a memory is a version of, and of its value."""
    fact = map(memory.get, ("fact_key", "visibility", "pool_id", "agent_id"))
    return digest(*fact), digest(members(memory.get("payload")).get("value"))


def _utc(when: datetime | None) -> str | None:
    return when.astimezone(UTC).isoformat() if when else None
