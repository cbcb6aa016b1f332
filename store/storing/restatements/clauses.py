"""Cutting a sentence into clauses, each of which claims one thing."""

from collections.abc import Iterator
from itertools import pairwise

from .roles import with_roles
from .tokens import Token, stem

_PREDICATES = frozenset(("figure", "direction", "event", "side", "judgement"))
_SUBSTANCE = frozenset(("figure", "name", "institution", "measure", "event", "direction", "good", "office"))
_JOINTS = frozenset((",", "and", "as", "with", "on", "which"))
_STEMMED_BREAKS = ("although", "though", "whereas", "amid", "despite", "following", "citing")
_BREAKS = frozenset((";", "but", "while", "after", "because", *map(stem, _STEMMED_BREAKS)))


def clauses(tokens: list[Token]) -> Iterator[list[Token]]:
    """Cut a sentence where each side says something of its own."""
    tokens = with_roles(_without_asides(_without_lead_in(tokens)))
    cuts = [at for at in range(1, len(tokens)) if _may_cut(tokens, at)]
    clause: list[Token] = []
    for start, end in pairwise((0, *cuts, len(tokens))):
        piece = tokens[start:end]
        says_something = any(token.kind in _PREDICATES for token in clause)
        if says_something and (piece[0].key in _BREAKS or _is_comment(piece) or _stands_alone(piece, clause)):
            yield clause
            clause = []
        clause += piece[1:] if start and piece[0].key in _BREAKS else piece
    yield clause


def _may_cut(tokens: list[Token], at: int) -> bool:
    if tokens[at].key == "and" and [token.kind for token in tokens[at - 1 : at + 2 : 2]] == ["name", "name"]:
        return False
    return tokens[at].key in _JOINTS or tokens[at].key in _BREAKS


def _is_comment(piece: list[Token]) -> bool:
    """As in "..., *which* lags its peers" and "..., *suggesting* a recovery"."""
    if any(token.figure for token in piece):
        return False
    opening = [token.written for token in piece[:2]]
    follows_comma = len(opening) == 2 and opening[0] == "," and opening[1] not in ("according", "excluding")
    return opening[0] == "which" or (follows_comma and (opening[1] == "so" or opening[1].endswith("ing")))


def _stands_alone(piece: list[Token], before: list[Token]) -> bool:
    kinds = {token.kind for token in piece}
    roles = {token.figure.role for token in piece if token.figure}
    if roles & {"reference", "denied", "range"}:
        return "measure" in kinds and "range" in roles
    if roles and not any(token.figure for token in before):
        return piece[0].key == "and" and "measure" in kinds
    if piece[0].key in ("with", "on") and not roles:
        return piece[0].key == "on" and bool(kinds & {"direction", "judgement"})
    has_subject = kinds & {"measure", "name", "event", "noun", "good", "qualifier", "place"}
    return bool(kinds & _PREDICATES and (has_subject or (piece[0].key == "and" and roles)))


def _without_lead_in(tokens: list[Token]) -> list[Token]:
    """In "This keeps coming up: ...", nothing goes up. "Downgrade: Acme" has no lead-in."""
    colon = next((at for at, token in enumerate(tokens) if token.key == ":"), 0)
    if colon < 3 or any(token.kind in ("figure", "measure", "event") for token in tokens[:colon]):
        return tokens
    return [one for one in tokens[:colon] if one.kind not in ("direction", "noun", "verb")] + tokens[colon:]


def _without_asides(tokens: list[Token]) -> list[Token]:
    """An opening or closing remark neither denies nor supposes the rest: "*Not* surprisingly, ..."."""
    commas = [at for at, token in enumerate(tokens) if token.key == ","]
    if not commas:
        return tokens
    first, last = commas[0], commas[-1]
    return _as_aside(tokens[:first]) + tokens[first:last] + _as_aside(tokens[last:])


def _as_aside(part: list[Token]) -> list[Token]:
    if any(token.kind in _SUBSTANCE or token.written.lower() in ("if", "unless") for token in part):
        return part
    return [token for token in part if token.kind not in ("frame", "negation")]
