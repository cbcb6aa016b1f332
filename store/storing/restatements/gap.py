"""How much of two claims their common terms leave unexplained."""

from collections.abc import Iterable
from itertools import product, takewhile
from operator import eq

from .claims import Claim
from .figures import Figure
from .terms import SUBJECTS

NEGATIVE_AMOUNTS = frozenset(("#down", "#loss", "#deficit", "#outflow"))

# What a term counts for, whether one claim has it or both do. Other kinds count 1.
_WEIGHTS = {
    "measure": 1.5,
    "event": 1.5,
    "modifier": 1.5,
    "noun": 0.8,
    "thing": 0.8,
    "verb": 0.6,
    "direction": 0.7,
    "side": 0.7,
    "qualifier": 0.7,
}
_NAME_WEIGHT = 0.5
_ADDED_SHARE = 0.3  # A restatement may add detail, so its own terms count for less than those that it drops.
_WITHOUT_FIGURES = 1.5  # Then the words are all the evidence, and their differences count for more.
_WORDS_IN_SLOT = 2
_SAME_ROOT = 5  # Letters, as in `explode` and `explosion`.

_PREDICATES = frozenset(("direction", "event", "side", "judgement"))
# Two claims differ if each has a term of one of these kinds that the other lacks.
_ALTERNATIVES = [
    *(
        {kind}
        for kind in ("direction", "event", "side", "judgement", "institution", "office", "good", "unit")
    ),
    {"name"},
    {"label"},
    {"measure", "modifier", "qualifier"},
    {"place", "modifier", "qualifier"},
]


def _concepts(names: str) -> frozenset[str]:
    return frozenset("#" + name for name in names.split())


_FOR = _concepts("up above win approve succeed buy resume open launch renew strong high enter uphold")
_AGAINST = _concepts("down below loss reject fail sell suspend shut weak low exit invalidate repay")
# Added to a claim, each of these undoes it: "the strike was *called off*".
_REVERSALS = _concepts("suspend reject delay fail resume settle sell repay exit")
# Added to a measure, each of these makes it another: "*core* inflation".
_NARROWING = _concepts("core organic online domestic international adjusted recurring") | {"#same store"}
_NEAR = """
loss/down loss/suspend suspend/shut suspend/reject suspend/exit suspend/fail sell/exit resign/exit up/win
up/strong up/above down/weak down/below win/approve launch/open fail/below
"""
_NEAR_SYNONYMS = {_concepts(pair.replace("/", " ")) for pair in _NEAR.split()}

_Terms = dict[str, str]


def gap_between(old: Claim, new: Claim, shared_figures: set[Figure], shared_names: set[str]) -> float | None:
    """From 0, if the two have the same terms, to nearly 1. None if they cannot say the same."""
    dropped, added = _own_terms(old, new, shared_names), _own_terms(new, old, shared_names)
    common = [kind for key, kind in old.terms.items() if key in new.terms and kind != "name"]
    for ours, theirs in list(product(dropped, added)):
        if dropped.get(ours, "name") != "name" and theirs in added and _are_near(ours, theirs):
            common.append(dropped[ours])
            del dropped[ours], added[theirs]
    if not common and (dropped or added) and not (shared_figures and shared_names):
        return None
    if not shared_names and dropped and "name" in added.values():
        return None
    if _exclude_each_other(dropped, added) or _refills_a_slot(old, new, dropped, added):
        return None
    # "Acme pays a dividend" does not say that Acme *cut* it, and an unknown verb may say the opposite.
    drops_predicate = _PREDICATES & {*dropped.values()} and _PREDICATES.isdisjoint(common)
    if drops_predicate and (not old.figures or "verb" in added.values()):
        return None

    has_subject = bool(shared_names) or not SUBJECTS.isdisjoint(common)
    shared = _weight(kind for kind in common if kind not in SUBJECTS) + _NAME_WEIGHT * has_subject
    shared += sum(map(_figure_weight, shared_figures))
    lost, gained = _weight(dropped.values()), _weight(added.values())
    is_vague = not (old.figures or has_subject)  # "Stocks rose" is part of many a headline.
    # Terms that stand in each other's place count twice: they are as likely to differ as to be synonyms.
    unexplained = lost + (1 if is_vague else _ADDED_SHARE) * gained + min(lost, gained)
    unexplained *= 1 if old.figures else _WITHOUT_FIGURES
    return unexplained and unexplained / (unexplained + shared)


def _refills_a_slot(old: Claim, new: Claim, dropped: _Terms, added: _Terms) -> bool:
    """A claim that is reworded changes throughout. The same sentence with another word in it is another fact.

    Vectors cannot tell the two apart: "fuel hedges" are as close to "currency hedges" as to a synonym.
    """
    minor = {"verb", "direction"} if old.figures else set[str]()  # Beside a figure, a verb says little.
    if not ("modifier" in added.values() or all({*own.values()} - minor for own in (dropped, added))):
        return False
    ours, theirs = old.wording, new.wording
    same = _same_start(ours, theirs) + _same_start(ours[::-1], theirs[::-1])
    return max(len(ours), len(theirs)) - same <= _WORDS_IN_SLOT


def _same_start(ours: Iterable[str], theirs: Iterable[str]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))


def _own_terms(claim: Claim, other: Claim, shared_names: set[str]) -> _Terms:
    """Those that the other claim neither has nor implies."""
    implied = {*shared_names, *claim.frames}
    if any(figure.is_negative for figure in other.figures):
        implied |= NEGATIVE_AMOUNTS
    if any(figure.is_negative for figure in claim.figures):
        implied.add("#profit")
    return {key: kind for key, kind in claim.terms.items() if key not in other.terms and key not in implied}


def _are_near(ours: str, theirs: str) -> bool:
    if ours[0] == "#":
        return frozenset((ours, theirs)) in _NEAR_SYNONYMS
    is_word = ours.isalpha() and len(ours) >= _SAME_ROOT
    return is_word and ours[:_SAME_ROOT] == theirs[:_SAME_ROOT]


def _exclude_each_other(dropped: _Terms, added: _Terms) -> bool:
    ours, theirs = set(dropped.values()), set(added.values())
    return bool(
        "#loss" in dropped
        or ("#loss" in added and "measure" in ours)
        or any(kinds & ours and kinds & theirs for kinds in _ALTERNATIVES)
        or any(
            one & dropped.keys() and other & added.keys()
            for one, other in ((_FOR, _AGAINST), (_AGAINST, _FOR))
        )
        or (_REVERSALS & added.keys() and ours <= {"verb"})
        or not _NARROWING.isdisjoint(added)
    )


def _figure_weight(figure: Figure) -> float:
    """Unrelated texts often share a small whole number."""
    return 0.5 if not figure.unit and figure.number * figure.scale in range(11) else 1.5


def _weight(kinds: Iterable[str]) -> float:
    return sum(_WEIGHTS.get(kind, 1) for kind in kinds)
