"""What the real data, or one run, holds, and how that reads at a given time."""

import re
from copy import deepcopy

from tests.store.model.memory import (
    PRESENT,
    SERVED,
    may_read,
)


class Records:
    def __init__(self, forgotten):
        self.memories = {}  # By name, in the order of writing.
        self.tombstones = []
        self.messages = []  # (known_at, name, session, text)
        self.forgotten = forgotten  # The names of memories and messages. All worlds share this one set.
        self.is_run = False

    def copy(self):
        return deepcopy(self, {id(self.forgotten): self.forgotten})

    def visible(self, reader, as_of):
        return [
            memory
            for memory in self.memories.values()
            if memory.known_at <= as_of and memory.name not in self.forgotten
            if may_read(reader, memory.space)
        ]

    def find(self, name):
        return None if name in self.forgotten else self.memories.get(name)

    def versions(self, memory):
        """Forgotten ones too: a forgotten winner leaves its key empty."""
        everything = self.memories.values()
        return [m for m in everything if m.fact and (m.fact, m.space) == (memory.fact, memory.space)]

    def rank(self, memory):
        """Among a fact's versions. A correction stands in the place of the version that it corrects."""
        first, order = memory, list(self.memories)
        while first.corrects:
            first = self.memories[first.corrects]
        return memory.valid_from, first.known_at, order.index(first.name), order.index(memory.name)

    def validity(self, memory, as_of, valid_at):
        rivals = [
            version
            for version in self.versions(memory)
            if version.known_at <= as_of and version.status(as_of) in SERVED
            if version.valid_from <= valid_at
        ]
        if memory in rivals and memory is not max(rivals, key=self.rank):
            return "superseded"
        if memory.ends(as_of) <= valid_at:
            return "expired"
        return "current" if memory.valid_from <= valid_at else "upcoming"

    def is_served(self, memory, at):
        return memory.status(at) in SERVED and self.validity(memory, at, at) in ("current", "upcoming")

    def track_record(self, memory, reader, as_of):
        """The latest outcome of each decision that cited it, counted once with its copies and corrections."""
        visible = self.visible(reader, as_of)
        trades = {frozenset(linked(decision, visible, "copy_of", "corrects")) for decision in visible}
        values = []
        for trade in trades:
            posted = [o for one in trade if memory.name in one.cites for o in one.outcomes if o[0] <= as_of]
            if posted:
                values.append(max(posted)[2])
        return values

    def family(self, memory, as_of):
        """It, its original and all the copies of that."""
        members = linked(memory, self.visible("admin", as_of), "copy_of")
        return sorted(members, key=lambda member: member.known_at)

    def copies(self, memory, at):
        return [copy for copy in self.family(memory, at) if not copy.is_withdrawn(at)]

    def awaited_by(self, memory, at):
        """The memory that stands while this correction of it waits for review."""
        old = self.find(memory.corrects)
        return old if old and memory.status(at) == "pending" and not old.is_withdrawn(at) else None

    def is_waiting_share(self, memory, at):
        original = self.find(memory.copy_of)
        return memory.status(at) == "pending" and bool(original) and original.status(at) != "pending"

    def waiting_rivals(self, memory, at):
        """Those that wait for review in its space, and give another figure for the same thing and period."""

        def wording(one):
            return re.sub(r" \d+ ", " ", one.claim)

        def subject(one):
            return one.space, one.fact, one.valid_from, one.valid_to, wording(one)

        others = [other for other in self.visible(memory.author, at) if other is not memory]
        if not memory.fact and sum(wording(other) == wording(memory) for other in others) > 8:
            return []  # So many alike are a series, such as daily prices.
        return [
            other
            for other in self.visible("admin", at)
            if subject(other) == subject(memory) and other.claim != memory.claim
            if other.status(at) == "pending" and other.ends(at) > at
            if "decision" not in (memory.kind, other.kind) and not (memory.corrects or other.corrects)
        ]

    def session(self, session, as_of):
        """Its messages. A session ends after an idle hour, so none lasts from one past day to the next."""
        messages = []
        for known_at, name, written_to, text in self.messages:
            is_recent = known_at == as_of or PRESENT <= known_at <= as_of
            if written_to == session and is_recent and name not in self.forgotten:
                messages.append((name, text))
        return messages


def linked(memory, among, *links):
    """Those that are joined to a memory by a chain of such links, in either direction."""
    found = [memory]
    for one in found:
        for other in among:
            joins = (getattr(a, link) == b.name for link in links for a, b in ((one, other), (other, one)))
            if other not in found and any(joins):
                found.append(other)
    return [other for other in among if other in found]
