"""One memory, and what its own events say about it at a given time."""

from dataclasses import dataclass, field
from typing import NamedTuple

# Times are whole numbers. Below PRESENT they are days in the past. PRESENT + n is the moment at which step n
# is taken, and SOON is a few minutes after the last step.
PRESENT, SOON, NEVER = 1000, 2000, 10**6

SERVED = ("active", "verified", "disputed")
WITHDRAWN = ("corrected", "retracted", "rejected")
POOLS = {"ann": "alpha", "bob": "alpha", "cat": "risk"}
PEOPLE = ("reviewer", "admin")


class Refusal(Exception):
    def __init__(self, status):
        self.status = status


class Tombstone(NamedTuple):
    known_at: int
    cause: str
    space: str
    claim: str
    fact: str | None
    this_space_only: bool = False


def spaces_of(agent):
    return {"private": agent, "pool": POOLS[agent], "tenant": "tenant"}


def may_read(reader, space):
    if reader == "coordinator":
        return may_read("ann", space) or may_read("bob", space)
    return reader in PEOPLE or space in spaces_of(reader).values()


def claim(text):
    """A text without its case, list marks, quoting and emphasis."""
    return text.removeprefix("- ").removeprefix("> ").strip('*"').lower()


@dataclass(eq=False, kw_only=True)
class Memory:
    """It refers to other memories by name, so it means the same in the real data and in every run."""

    name: str
    author: str
    written_by: str
    visibility: str
    text: str
    kind: str = "note"
    fact: str | None = None
    source: str | None = None
    known_at: int
    valid_from: int
    valid_to: int = NEVER
    pending: bool = False
    cites: tuple = ()
    copy_of: str | None = None
    corrects: str | None = None
    promoted_from: str | None = None
    text_from: str | None = (
        None  # If it was promoted: the real memory whose text it kept through corrections.
    )
    kept_from: str | None = None  # The session from which it, or what it copies or corrects, was kept.
    events: list = field(default_factory=list)  # (known_at, what, the correction that replaces it)
    outcomes: list = field(default_factory=list)  # (known_at, the number of the step, value)

    @property
    def space(self):
        return spaces_of(self.author)[self.visibility]

    @property
    def claim(self):
        return claim(self.text)

    @property
    def content(self):
        return self.text, self.kind, self.fact, self.source, self.kept_from

    def note(self, at, what, replacement=None):
        self.events.append((at, what, replacement))

    def tombstone(self, at, cause, *, this_space_only=False):
        return Tombstone(at, cause, self.space, self.claim, self.fact, this_space_only)

    def happened(self, as_of):
        return sorted((event for event in self.events if event[0] <= as_of), key=lambda event: event[0])

    def status(self, as_of):
        withdrawals = [what for _, what, _ in self.happened(as_of) if what in WITHDRAWN]
        return withdrawals[0] if withdrawals else self.opinion(as_of)

    def opinion(self, as_of):
        """Its status, had it not been withdrawn."""
        happened = [what for _, what, _ in self.happened(as_of)]
        if (self.pending or "held" in happened) and "verified" not in happened:
            return "pending"
        return ["active", *(what for what in happened if what in SERVED)][-1]

    def is_withdrawn(self, as_of):
        return self.status(as_of) in WITHDRAWN

    @property
    def is_persons_correction(self):
        return bool(self.corrects) and self.written_by in PEOPLE

    def times_vouched(self):
        """When a person verified it, or wrote it as a correction that did not wait."""
        times = [at for at, what, _ in self.events if what == "verified"]
        return [self.known_at, *times] if self.is_persons_correction and not self.pending else times

    def is_protected(self, as_of):
        return any(at <= as_of for at in self.times_vouched())

    def ends(self, as_of):
        return min([self.valid_to, *(at for at, what, _ in self.happened(as_of) if what == "expired")])
