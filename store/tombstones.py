"""Finding the tombstones that bar a text."""

from collections.abc import Iterable
from typing import NamedTuple, cast

from ..schema.errors import Tombstoned
from ..schema.trust import Tombstone
from .access import Access
from .events import Content, Header, TombstoneLeft, Withdrawal
from .normalise import NORMALISER_VERSION, normalise
from .parts import Seen
from .spaces import owner_of, visibility_of
from .times import optional_datetime, show, to_datetime
from .view import View


class Marker(NamedTuple):
    """A tombstone as a view shows it."""

    seen: Seen
    lifted_at: int | None

    @property
    def header(self) -> Header:
        return self.seen.header

    @property
    def facts(self) -> TombstoneLeft:
        return cast(TombstoneLeft, self.header.facts)

    @property
    def space(self) -> str:
        return self.seen.part.projection.space

    def refusal(self) -> Tombstoned:
        actor = self.header.actor
        return Tombstoned(
            f"This text was {self.facts.cause} at {show(self.header.known_at)}, and cannot be stored again."
            f" A reviewer, or {actor.pool_id}/{actor.agent_id}, can lift tombstone {self.header.subject}.",
            field="text",
            context={"tombstone_id": self.header.subject, "memory_id": self.facts.memory_id},
        )

    def shown(self) -> Tombstone:
        pool_id, agent_id = owner_of(self.space)
        return Tombstone(
            tombstone_id=self.header.subject,
            memory_id=self.facts.memory_id,
            visibility=visibility_of(self.space),
            pool_id=pool_id,
            agent_id=agent_id,
            cause=self.facts.cause,
            left_by=self.header.actor.agent,
            known_at=to_datetime(self.header.known_at),
            lifted_at=optional_datetime(self.lifted_at),
        )


def fact_digest(access: Access, fact_key: str | None) -> str | None:
    return None if fact_key is None else access.digest("fact", fact_key)


def tombstone_for(access: Access, memory_id: str, content: Content, cause: Withdrawal) -> TombstoneLeft:
    return TombstoneLeft(
        memory_id=memory_id,
        cause=cause,
        normaliser=NORMALISER_VERSION,
        text=_text_digest(access, content.text, NORMALISER_VERSION),
        fact=_subject_digest(access, content.fact_key),
        symbols=_symbol_digests(access, content),
    )


def all_markers(view: View) -> list[Marker]:
    left = view.events(view.spaces, lambda p: (header for found in p.tombstones.values() for header in found))
    return [_marker(view, seen) for seen in left]


def barring(view: View, access: Access, spaces: Iterable[str], content: Content) -> list[Marker]:
    """The tombstones in these spaces that match the content, lifted ones too, oldest first."""
    versions = {version for part in view.parts for version in part.projection.normalisers}
    digests = [_text_digest(access, content.text, version) for version in versions]
    if not digests:
        return []
    left = view.events(
        spaces, lambda p: (header for text in digests for header in p.tombstones.get(text, ()))
    )
    markers = (_marker(view, seen) for seen in left)
    return [marker for marker in markers if not _about_something_else(access, marker.facts, content)]


def _marker(view: View, seen: Seen) -> Marker:
    lifts = view.events((seen.part.projection.space,), lambda p: p.lifts.get(seen.header.subject, ()))
    return Marker(seen, lifts[0].header.known_at if lifts else None)


def _about_something_else(access: Access, tombstone: TombstoneLeft, content: Content) -> bool:
    if tombstone.fact and content.fact_key:
        return tombstone.fact != _subject_digest(access, content.fact_key)
    symbols = _symbol_digests(access, content)
    return bool(tombstone.symbols and symbols) and set(symbols).isdisjoint(tombstone.symbols)


def _text_digest(access: Access, text: str, version: int) -> str:
    return access.digest(f"text/{version}", normalise(text, version))


def _subject_digest(access: Access, name: str | None) -> str | None:
    """Case and spacing do not make `aapl` something other than `AAPL`."""
    return None if name is None else access.digest("subject", name.strip().casefold())


def _symbol_digests(access: Access, content: Content) -> tuple[str, ...]:
    return tuple(
        sorted({digest for symbol in content.symbols if (digest := _subject_digest(access, symbol))})
    )
