"""The rules of time and trust, written the slow and obvious way, for property tests to hold the store to."""

from dataclasses import dataclass, field, replace

NEVER = 10**6
SERVED = ("active", "verified", "disputed")
WITHDRAWN = ("corrected", "retracted", "rejected")
AUTHORS = {"ann": "alpha", "bob": "alpha", "cat": "risk"}


class Refusal(Exception):
    pass


def spaces_of(author):
    return {"private": author, "pool": AUTHORS[author], "tenant": "tenant"}


@dataclass(eq=False)
class Memory:
    author: str
    visibility: str
    text: str
    kind: str
    fact: str | None
    known_at: int
    valid_from: int
    valid_to: int = NEVER
    pending: bool = False
    copy_of: "Memory | None" = None
    corrects: "Memory | None" = None
    forgotten: bool = False
    events: list = field(default_factory=list)  # (known_at, what, the replacement)

    @property
    def space(self):
        return spaces_of(self.author)[self.visibility]

    def happened(self, as_of):
        return sorted((event for event in self.events if event[0] <= as_of), key=lambda event: event[0])

    def vouched(self, as_of):
        return any(what == "verified" for _, what, _ in self.happened(as_of))

    def status(self, as_of):
        happened = [what for _, what, _ in self.happened(as_of)]
        if withdrawals := [what for what in happened if what in WITHDRAWN]:
            return withdrawals[0]
        if (self.pending or "held" in happened) and "verified" not in happened:
            return "pending"
        return ["active", *(what for what in happened if what in SERVED)][-1]

    def ends(self, as_of):
        return min([self.valid_to, *(at for at, what, _ in self.happened(as_of) if what == "expired")])


class Model:
    def __init__(self):
        self.memories = []
        self.tombstones = []  # (known_at, cause, space, text, fact)

    def validity(self, memory, as_of, valid_at):
        rivals = [
            other
            for other in self.memories
            if other.fact and (other.fact, other.space) == (memory.fact, memory.space)
            if other.known_at <= as_of and other.status(as_of) in SERVED and other.valid_from <= valid_at
        ]
        if memory in rivals and memory is not sorted(rivals, key=lambda m: (m.valid_from, m.known_at))[-1]:
            return "superseded"
        if memory.ends(as_of) <= valid_at:
            return "expired"
        return "current" if memory.valid_from <= valid_at else "upcoming"

    def is_served(self, memory, at):
        return memory.status(at) in SERVED and self.validity(memory, at, at) in ("current", "upcoming")

    def visible(self, reader, as_of):
        return [
            memory
            for memory in self.memories
            if memory.known_at <= as_of and not memory.forgotten
            if reader not in AUTHORS or memory.space in spaces_of(reader).values()
        ]

    def store(self, memory):
        self._gate(memory)
        at = memory.known_at
        for twin in self.visible(memory.author, at):
            names = ("author", "visibility", "text", "kind", "fact", "known_at", "valid_from", "valid_to")
            lapsed = self.validity(twin, at, at) == "expired" and twin.ends(at) == twin.valid_to
            if all(getattr(twin, name) == getattr(memory, name) for name in names) and (
                self.is_served(twin, at) or (lapsed and twin.status(at) in SERVED)
            ):
                return twin
        return self._admit(memory)

    def retract(self, memory, at):
        self._check(memory, memory.author, at)
        if guarded := [copy for copy in self._copies(memory, at) if copy.vouched(at)]:
            for copy in {memory, *guarded}:
                copy.events.append((at, "disputed", None))
        else:
            self._withdraw(memory, at, "retracted", bar=self._bars(memory, at))

    def expire(self, memory, at):
        self._check(memory, memory.author, at)
        if memory.ends(at) > at and not (memory.vouched(at) and memory.status(at) == "disputed"):
            memory.events.append((at, "disputed" if memory.vouched(at) else "expired", None))

    def dispute(self, memory, at, by):
        self._check(memory, by, at)
        if memory.status(at) == "pending":
            raise Refusal(409)
        memory.events.append((at, "disputed", None))

    def reject(self, memory, at):
        self._check(memory, "admin", at)
        self._withdraw(memory, at, "rejected", bar=self._bars(memory, at), by_person=True)

    def verify(self, memory, at):
        self._check(memory, "admin", at)
        self._gate(replace(memory, known_at=at))
        old = memory.corrects if memory.status(at) == "pending" else None
        if old and not old.forgotten and old.status(at) not in WITHDRAWN:
            replacements = {copy.corrects: copy for copy in self._copies(memory, at)}
            for copy in replacements.values():
                copy.events.append((at, "verified", None))
            self._withdraw(old, at, "corrected", replacements, bar=old.text != memory.text, by_person=True)
            return
        if (
            old
            and not old.forgotten
            and any(e[1] == "corrected" and e[2] is not memory for e in old.happened(at))
        ):
            raise Refusal(409)
        memory.events.append((at, "verified", None))

    def correct(self, memory, at, text):
        self._check(memory, memory.author, at)
        old = memory.corrects
        if old and not old.forgotten and memory.status(at) == "pending" and old.status(at) not in WITHDRAWN:
            raise Refusal(409)
        copies = self._copies(memory, at)
        held = any(copy.vouched(at) for copy in copies)
        made = {}
        for copy in copies:
            made[copy] = self._inherit(
                copy, at, text=text, corrects=copy, copy_of=next(iter(made.values()), None)
            )
            made[copy].pending = held or copy.status(at) == "pending"
            self._gate(made[copy])
        if not held:
            self._withdraw(memory, at, "corrected", made, bar=text != memory.text)
        for copy, replacement in made.items():
            self._follow(copy, self._admit(replacement), ("corrected",))
        return made[memory]

    def share(self, memory, at):
        self._check(memory, memory.author, at)
        if memory.status(at) == "pending":
            raise Refusal(409)
        if memory.visibility == "tenant":
            raise Refusal(422)
        copy = self._inherit(memory, at, visibility="tenant", copy_of=memory)
        acceptable = ("current", "upcoming", self.validity(memory, at, at))
        for other in self._copies(memory, at):
            if other.visibility == "tenant" and self.validity(other, at, at) in acceptable:
                return other
        self._gate(copy)
        self._admit(copy)
        if memory.status(at) == "disputed":
            copy.events.append((at, "disputed", None))
        self._follow(memory, copy, WITHDRAWN)
        return copy

    def forget(self, memory):
        if memory.forgotten:
            raise Refusal(404)
        doomed = self._family(memory, NEVER)
        for gone in doomed:
            gone.forgotten = True
        for other in self.memories:
            if other.corrects in doomed and other.text == other.corrects.text and not other.forgotten:
                self.forget(other)

    def _check(self, memory, reader, at):
        if memory not in self.visible(reader, at):
            raise Refusal(404)
        if memory.status(at) in WITHDRAWN:
            raise Refusal(409)

    def _barring(self, memory):
        return sorted(
            (
                (at, cause, space)
                for at, cause, space, text, fact in self.tombstones
                if space in spaces_of(memory.author).values() and text == memory.text
                if not (fact and memory.fact and fact != memory.fact)
            ),
            key=lambda tombstone: tombstone[0],
        )

    def _gate(self, memory):
        if any(at <= memory.known_at for at, _, _ in self._barring(memory)):
            raise Refusal(409)

    def _admit(self, memory):
        at = memory.known_at
        versions = [m for m in self.memories if m.fact and (m.fact, m.space) == (memory.fact, memory.space)]
        versions = [version for version in versions if not version.forgotten]
        memory.pending |= (memory.kind, memory.visibility) == ("lesson", "tenant") or any(
            self.is_served(version, at)
            or (version.valid_from == memory.valid_from and self.validity(version, at, at) != "expired")
            for version in versions
            if version.vouched(at) and version.status(at) in SERVED
        )
        self.memories.append(memory)
        for later, cause, space in self._barring(memory)[:1]:
            memory.events.append((later, cause, None))
            if memory.copy_of and space != memory.space:
                self.tombstones.append((later, cause, memory.space, memory.text, memory.fact))
        verdicts = [
            when
            for version in versions
            if (version.valid_from, version.known_at) <= (memory.valid_from, at)
            for when, what, _ in version.events
            if what == "verified" and when > at
        ]
        if verdicts and not memory.pending:
            memory.events.append((min(verdicts), "held", None))
        return memory

    def _inherit(self, memory, at, **changes):
        fresh = {
            "known_at": at,
            "valid_to": memory.ends(at),
            "pending": False,
            "corrects": None,
            "events": [],
        }
        return replace(memory, **fresh | changes)

    def _follow(self, source, made, causes):
        for at, what, other in source.happened(NEVER):
            if (
                what in causes
                and at > made.known_at
                and other is not made
                and made.status(at) not in WITHDRAWN
            ):
                made.events.append((at, what, other))

    def _family(self, memory, as_of):
        def root(member):
            return root(member.copy_of) if member.copy_of else member

        return [other for other in self.visible("admin", as_of) if root(other) is root(memory)]

    def _copies(self, memory, at):
        return [copy for copy in self._family(memory, at) if copy.status(at) not in WITHDRAWN]

    def _bars(self, memory, at):
        old = memory.corrects
        return not (old and not old.forgotten and old.status(at) not in WITHDRAWN and old.text == memory.text)

    def _withdraw(self, memory, at, cause, replacements=None, *, bar, by_person=False):
        for copy in self._family(memory, NEVER):
            when = max(at, copy.known_at)
            if copy.status(when) not in WITHDRAWN:
                copy.events.append((when, cause, (replacements or {}).get(copy)))
                if bar:
                    self.tombstones.append((when, cause, copy.space, memory.text, memory.fact))
        for later in self.visible(memory.author, NEVER) if bar else ():
            may = by_person or (later.author == memory.author and not later.vouched(NEVER))
            if later.text == memory.text and later.known_at > at and may:
                causes = [cause for since, cause, _ in self._barring(later) if since <= later.known_at]
                if causes and later.status(later.known_at) not in WITHDRAWN:
                    later.events.append((later.known_at, causes[0], None))
