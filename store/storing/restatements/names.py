"""Which names of two claims are the same company or person. It needs no list of companies."""

from collections.abc import Iterator
from itertools import groupby

from .claims import Claim, Name
from .tokens import stem

_LONGEST_TICKER = 5
# Around these, two names mean the same in either order: "Lee joins Acme" is "Acme appoints Lee".
_IN_EITHER_ORDER = frozenset(("#merge", "#partner", "#settle", "#talks", "#appoint", "#resign"))


def shared_names(
    old: Claim, new: Claim, old_symbols: frozenset[str], new_symbols: frozenset[str]
) -> set[str] | None:
    """The keys of the words in the names that both have, in whatever form.

    None if the new claim has none of the old one's names, or has two of them in each other's place.
    """
    pairs = {
        (ours, theirs)
        for ours, old_name in enumerate(old.names)
        for theirs, new_name in enumerate(new.names)
        if _are_same(old_name, new_name)
        or (theirs == 0 and _keys(old_name) <= new_symbols and len(new_symbols) == 1 == len(new.names))
        or (ours == 0 and _keys(new_name) <= old_symbols and len(old_symbols) == 1 == len(old.names))
    }
    if len(old.names) == len(new.names) == len(old_symbols) == 1 and old_symbols == new_symbols:
        pairs.add((0, 0))
    keys = {key for ours, theirs in pairs for key in _keys(old.names[ours]) | _keys(new.names[theirs])}
    # A sentence's first word has a capital even if it is no name, and some texts have no capitals at all.
    keys.update(key for name in old.names for key in _keys(name) if key in new.terms)
    if old.names and not keys:
        return None
    return None if _change_places(old, new, pairs) else keys


def _change_places(old: Claim, new: Claim, pairs: set[tuple[int, int]]) -> bool:
    """Whether the name that acts in one claim is acted on in the other. `pairs` number the equal names."""
    if not ({*old.relation} & {*new.relation}) - _IN_EITHER_ORDER or None in (old.is_passive, new.is_passive):
        return False
    if {(0, 0), (1, 1)} <= pairs:
        return old.is_passive != new.is_passive
    return {(0, 1), (1, 0)} <= pairs and old.is_passive == new.is_passive


def subjects(claim: Claim, *, sought: bool) -> Iterator[str]:
    """Keys for an index. If two claims share a name, the old one has a key that is `sought` for the new."""
    yield from (key for key, kind in claim.terms.items() if kind == "name" or (sought and key[0] != "#"))
    for name in claim.names:
        yield f"{'ticker' if _is_ticker(name) != sought else 'name'} {name[0][:1].lower()}"


def _keys(name: Name) -> set[str]:
    return set(map(stem, name))


def _are_same(ours: Name, theirs: Name) -> bool:
    """`Delta` is `Delta Air Lines`, but `General Motors` is not `General Electric`."""
    our_keys, their_keys = _keys(ours), _keys(theirs)
    if our_keys <= their_keys or their_keys <= our_keys:
        return True
    if ours[0][:1].upper() != theirs[0][:1].upper():
        return False
    if "".join(ours).lower() == "".join(theirs).lower():
        return True
    return _abbreviates(ours, theirs) or _abbreviates(theirs, ours)


def _is_ticker(name: Name) -> bool:
    return len(name) == 1 and name[0].isupper() and name[0].isalpha() and len(name[0]) <= _LONGEST_TICKER


def _abbreviates(short: Name, full: Name) -> bool:
    """`GM` has the initials of General Motors, and `MSFT` has letters of Microsoft, in their order."""
    if not _is_ticker(short) or _is_ticker(full):
        return False
    if short[0] == "".join(word[:1] for word in full).upper():
        return True
    if len(short[0]) == 4 and full[0].upper().startswith(short[0][:3]):  # The last letter may be for "Corp".
        return True
    letters = iter("".join(full).upper())
    return len(short[0]) > 2 and all(letter in letters for letter, _ in groupby(short[0]))
