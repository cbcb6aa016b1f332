"""Whether one text says what another said. Nothing here reads the store.

First come the differences that no likeness outweighs: another figure, company, period or measure, or the
opposite claim. What is left is a gap, the share of the two claims that their common terms do not explain. A
small gap is a restatement. So is a larger one, if the two texts' vectors are close.
"""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from msgspec.structs import replace

from . import periods
from .claims import Claim, Statement
from .figures import Figure
from .gap import NEGATIVE_AMOUNTS, gap_between
from .names import shared_names

MOST_CLAIMS = 32  # That are compared: a withdrawn text's first, and the most alike of a new one.

_TRADES = ("#buy", "#sell", "#exit", "#stock", "#stake", "#exposure")
_CONVERSES = (("#buy", "#sell"), ("#sell", "#buy"))

_SMALL_GAP = 0.36
_LARGEST_GAP = 0.62
# The cosine, under the default model, that the gaps between those two need: from the first up to the second.
_CLOSE, _CLOSEST = 0.65, 0.85


class Repeat(NamedTuple):
    """A claim of the new text that may say what one of the old text said."""

    claim: Claim
    gap: float
    is_passing: bool  # The old claim was about its own day.

    def holds(self, cosine: float | None) -> bool:
        if self.gap <= _SMALL_GAP or cosine is None:
            return self.gap <= _SMALL_GAP
        return cosine >= _CLOSE + (_CLOSEST - _CLOSE) * (self.gap - _SMALL_GAP) / (_LARGEST_GAP - _SMALL_GAP)


def restates(old: Statement, new: Statement, cosine: float | None = None) -> bool:
    return any(repeat.holds(cosine) for repeat in repeats(old, new))


def main_claims(statement: Statement) -> list[Claim]:
    """The first claim, and those with figures. The others are mostly their background."""
    claims = statement.claims[:MOST_CLAIMS]
    return claims[:1] + [claim for claim in claims[1:] if claim.figures]


def repeats(old: Statement, new: Statement) -> list[Repeat]:
    """The closest repeat of each main claim. There is none if the new text changes another of the claims."""
    if old.symbols and new.symbols and old.symbols.isdisjoint(new.symbols):
        return []
    new = _most_alike(old, new)
    main = [(claim, repeat) for claim in main_claims(old) if (repeat := _closest(claim, old, new))]
    if not main:
        return []
    rest = (claim for claim in old.claims[:MOST_CLAIMS] if not any(claim is one for one, _ in main))
    unmatched = [claim for claim in rest if not _closest(claim, old, new)]
    others = [claim for claim in new.claims if not any(claim is repeat.claim for _, repeat in main)]
    if any(_changes(claim, other) for claim in unmatched for other in others):
        return []
    return [repeat for claim, repeat in main if not unmatched or _is_specific(claim)]


def required_terms(claim: Claim) -> set[str]:
    """A claim with no figure and no name is repeated only with all of these."""
    if claim.figures or claim.names:
        return set()
    return {key for key, kind in claim.terms.items() if kind not in ("verb", "direction")}


def is_also_said_by(correction: Statement, new: Statement, repeat: Repeat) -> bool:
    """Whether a correction says this claim of the new text, at least as closely as the withdrawn one did."""
    alone = Statement([repeat.claim], new.symbols)
    closest = (_closest(claim, correction, alone) for claim in correction.claims[:MOST_CLAIMS])
    return any(one and one.gap <= repeat.gap for one in closest)


def _most_alike(old: Statement, new: Statement) -> Statement:
    """Of a long text, the claims that share most with the old one. Comparing them all would take seconds."""
    if len(new.claims) <= MOST_CLAIMS:
        return new
    wanted = {feature for claim in old.claims[:MOST_CLAIMS] for feature in claim.features}
    alike = nlargest(MOST_CLAIMS, new.claims, key=lambda claim: len(wanted.intersection(claim.features)))
    return Statement(alike, new.symbols)


def _is_passing(claim: Claim) -> bool:
    """Whether it is about its own day, and may be true on another: "Trim Acme", "Acme rose 2% today"."""
    kinds = {kind for kind, _ in claim.periods}
    if kinds:
        return kinds <= {"near_day", "weekday"}
    moves = _TRADES if len(claim.names) < 2 else ()  # With two names, to buy is to take over.
    is_move = (kind in ("name", "direction", "good") or key in moves for key, kind in claim.terms.items())
    return not claim.figures and all(is_move)


def _is_specific(claim: Claim) -> bool:
    """Whether it means much without the rest of its text. "Stocks fell" does not."""
    kinds = [kind for kind in claim.terms.values() if kind != "name"]
    return bool(claim.figures) or (bool(claim.names) and ("event" in kinds or len(kinds) > 1))


def _closest(claim: Claim, old: Statement, new: Statement) -> Repeat | None:
    return min(_repeats(claim, old, new), key=lambda repeat: repeat.gap, default=None)


def _repeats(claim: Claim, old: Statement, new: Statement) -> Iterator[Repeat]:
    required = required_terms(claim)
    for other in new.claims:
        if not (_are_asserted_alike(claim, other) and required <= other.terms.keys()):
            continue
        if (shared := _shared_figures(claim, other)) is None or periods.clash(claim.periods, other.periods):
            continue
        turned = _from_same_side(claim, other)
        names = shared_names(claim, turned, old.symbols, new.symbols)
        gap = None if names is None else gap_between(claim, turned, shared, names)
        if gap is not None and gap <= _LARGEST_GAP:
            yield Repeat(other, gap, _is_passing(claim))


def _are_asserted_alike(old: Claim, new: Claim) -> bool:
    """False if only one is denied, supposed or forecast, or if an exact figure has become a limit."""
    if old.is_negated != new.is_negated or (
        new.is_bound and old.figures and "side" not in old.terms.values()
    ):
        return False
    differing = old.frames ^ new.frames
    if differing == frozenset({"#forecast"}):  # "Will be" says the same as "is expected to be".
        return (new if "#forecast" in old.frames else old).is_future
    return not differing


def _from_same_side(old: Claim, new: Claim) -> Claim:
    """The new claim with the old one's verb, if it has the converse: "B bought from A" is "A sold to B"."""
    for ours, theirs in _CONVERSES:
        is_converse = ours in old.relation and theirs in new.relation and ours not in new.terms
        if is_converse and old.is_passive is not None and new.is_passive is not None:
            terms = {ours if key == theirs else key: kind for key, kind in new.terms.items()}
            return replace(new, terms=terms, relation=(ours,), is_passive=not new.is_passive)
    return new


def _shared_figures(old: Claim, new: Claim) -> set[Figure] | None:
    """The figures that the two have in common. None if the new claim has others, or none of the old one's."""
    if not old.figures:
        return set()
    pairs = [(a, b) for a in old.figures for b in new.figures if a.size == b.size and _agree(a, b, old, new)]
    if not any(a.role != "reference" for a, _ in pairs):
        return None
    dropped = set(old.figures).difference(a for a, _ in pairs)
    added = set(new.figures).difference(b for _, b in pairs)
    if any(figure.role == "range" for figure in dropped) or any(
        b.role == "range" and any(figure.role == "range" for figure in added) for _, b in pairs
    ):
        return None
    if any((a.unit == "%") == (b.unit == "%") for a in dropped for b in added):
        return None
    return set(old.figures) - dropped


def _agree(ours: Figure, theirs: Figure, old: Claim, new: Claim) -> bool:
    units, roles = {ours.unit, theirs.unit}, {ours.role, theirs.role}
    if len(units) > 1 and ("" not in units or "%" in units):
        return False
    if "#inflation" in old.terms and "reference" not in roles:  # "Prices rose 3%" is "inflation was 3%".
        roles.clear()
    if len(roles) > 1 and "range" not in roles and ("" not in roles or "reference" in roles):
        return False
    unsigned = new if ours.is_negative else old
    return ours.is_negative == theirs.is_negative or not NEGATIVE_AMOUNTS.isdisjoint(unsigned.terms)


def _changes(old: Claim, new: Claim) -> bool:
    """Whether the two are about the same thing, and give it another figure or direction."""

    def of_kinds(claim: Claim, *kinds: str) -> set[str]:
        return {key for key, kind in claim.terms.items() if kind in kinds}

    topic = ("measure", "qualifier", "modifier", "name", "frame")
    if of_kinds(old, *topic) != of_kinds(new, *topic) or periods.clash(old.periods, new.periods):
        return False
    ways = [of_kinds(claim, "direction", "side") for claim in (old, new)]
    is_opposite = old.is_negated != new.is_negated or (all(ways) and ways[0] != ways[1])
    return is_opposite or bool(old.figures and new.figures and _shared_figures(old, new) is None)
