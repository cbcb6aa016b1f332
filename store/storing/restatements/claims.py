"""What a text claims: the names, figures, periods and terms of each clause, and whether it is denied."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from .figures import Figure
from .periods import Period
from .roles import REFERENCES, with_roles
from .tokens import Token, sentences, stem

Name = tuple[str, ...]  # Its words, as written.


class Claim(Struct, gc=False):
    terms: dict[str, str]  # The kind of each concept and word, by its key. The words of names are among them.
    names: tuple[Name, ...]
    figures: tuple[Figure, ...]
    periods: tuple[Period, ...]
    is_negated: bool
    is_future: bool
    relation: tuple[str, ...]  # The terms between its first two names, as in "Acme *buys* Borealis".
    is_passive: bool | None  # None if either name may be the one that acts.


class Statement(Struct, gc=False):
    claims: list[Claim]
    symbols: frozenset[str]


_MOST_FIGURES = 12  # In one claim. Comparing two claims compares every pair of their figures.
_WORDLESS = frozenset(("stop", "mark", "filler", "figure", "period", "negation", "denial", "future"))
_PREDICATES = frozenset(("figure", "direction", "event", "side", "judgement"))
_OPPOSITES = {"#succeed": "#fail", "#comply": "#breach", "#above": "#below"}  # "Did not pass" is "failed".
_JOINTS = frozenset((",", "and", "as", "with", "on", "which"))
_STEMMED_BREAKS = ("although", "though", "whereas", "amid", "despite", "following", "citing")
_BREAKS = frozenset((";", "but", "while", "after", "because", *map(stem, _STEMMED_BREAKS)))


def statement_of(text: str, symbols: Sequence[str] = ()) -> Statement:
    claims: list[Claim] = []
    subject: tuple[Name, ...] = tuple((symbol.strip().upper(),) for symbol in symbols[:1])
    periods: tuple[Period, ...] = ()
    for sentence in sentences(text):
        tokens = with_roles(sentence)
        own = [_claim(clause) for clause in _clauses(tokens)]
        if any(token.kind == "denial" for token in tokens):
            own = [replace(claim, is_negated=True) for claim in own]
            if claims and not any(claim.names or _has_topic(claim) for claim in own):  # "That was wrong."
                claims[-1].is_negated = True
        # A clause that names no company or period has those of the clause before it, or else after it.
        periods = next((claim.periods for claim in own if claim.periods), periods)
        subject = subject or next((claim.names[:1] for claim in own if claim.names), ())
        for place, claim in enumerate(own):
            subject, periods = claim.names[:1] or subject, claim.periods or periods
            if place and claim.figures and not _has_topic(claim):  # "10% in May and 12% in June"
                claim.terms = own[place - 1].terms | claim.terms
            if not claim.names and not any(kind == "institution" for kind in claim.terms.values()):
                claim.names = subject
                claim.terms |= {stem(word): "name" for name in subject for word in name}
            claim.periods = periods
            if claim.figures or any(kind != "name" for kind in claim.terms.values()) or len(claim.terms) > 2:
                claims.append(claim)
    return Statement(claims, frozenset(stem(symbol.strip()) for symbol in symbols))


def _has_topic(claim: Claim) -> bool:
    return any(kind in ("measure", "event", "noun", "good") for kind in claim.terms.values())


def _clauses(tokens: list[Token]) -> Iterator[list[Token]]:
    """Cut a sentence where each side says something of its own."""
    cuts = [at for at, token in enumerate(tokens) if at and (token.key in _JOINTS or token.key in _BREAKS)]
    clause: list[Token] = []
    for start, end in pairwise((0, *cuts, len(tokens))):
        piece = tokens[start:end]
        says_something = any(token.kind in _PREDICATES for token in clause)
        if says_something and (piece[0].key in _BREAKS or _stands_alone(piece, clause)):
            yield clause
            clause = []
        clause += piece[1:] if start and piece[0].key in _BREAKS else piece
    yield clause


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


def _claim(tokens: list[Token]) -> Claim:
    figures = [token.figure for token in tokens if token.figure]
    asserted = [figure for figure in figures if figure.role != "denied"]
    negations = sum(token.kind == "negation" for token in tokens)
    if asserted:  # "21%, not 12%" denies one figure, and not the clause.
        negations = max(0, negations - (len(figures) - len(asserted)))
    names = list(_names(tokens))
    between = tokens[names[0][0] : names[1][0]] if len(names) > 1 else []
    main = list(_without_references(tokens))
    terms = _terms(main)
    if negations % 2 and not figures and (denied := next((key for key in _OPPOSITES if key in terms), None)):
        terms[_OPPOSITES[denied]], negations = terms.pop(denied), 0
    return Claim(
        terms=terms,
        names=tuple(name for _, name in names),
        figures=tuple(dict.fromkeys(asserted or figures))[:_MOST_FIGURES],
        periods=tuple({period for token in main for period in token.periods}),
        is_negated=negations % 2 == 1,
        is_future=any(token.kind == "future" for token in tokens),
        relation=tuple(t.key for t in between if t.kind not in _WORDLESS and t.kind != "name"),
        is_passive=_is_passive({token.key for token in between[-2:]}),
    )


def _is_passive(before_second_name: set[str]) -> bool | None:
    return None if before_second_name & {"from", "at"} else "by" in before_second_name


def _without_references(tokens: list[Token]) -> Iterator[Token]:
    """Leave out what a claim only compares itself with: "from 10% *in May*", "from *neutral*"."""
    in_reference = False
    for before, token in pairwise((*tokens[:1], *tokens)):
        if token.figure:
            in_reference = token.figure.role == "reference"
        elif token.key in (",", "to"):
            in_reference = False
        is_old_rating = before.key in REFERENCES and token.kind in ("judgement", "event", "direction")
        if not (is_old_rating or (in_reference and token.kind in ("period", "frame"))):
            yield token


def _terms(tokens: list[Token]) -> dict[str, str]:
    terms = {token.key: token.kind for token in tokens if token.kind not in _WORDLESS}
    for token, following in pairwise(tokens):
        if token.kind == "noun" and following.kind == "measure" and not token.written.endswith("s"):
            terms[token.key] = "modifier"  # "*cloud* revenue"
        elif token.kind in ("noun", "verb") and following.written == "ratio":
            terms[token.key] = "modifier"  # "*combined* ratio"
        elif token.kind == "figure" and following.kind == "noun":
            terms[following.key] = "modifier"  # "300 *hotels*"
    if any(token.key == "?" for token in tokens):
        terms["#maybe"] = "frame"
    if "#above" in terms or "#below" in terms:  # "Beat" says the same as "beat estimates".
        terms.pop("#forecast", None)
    if any(token.figure and token.figure.unit == "x" for token in tokens) and terms.pop("#profit", None):
        terms["#p/e"] = "measure"  # "14 times earnings"
    has_amount = any(token.figure and token.figure.unit for token in tokens)
    if has_amount and not terms.keys() & {"#stores", "#plant"}:  # "*Closed* 2% higher"
        terms.pop("#shut", None)
    if "#flat" in terms:  # "*Left* unchanged"
        terms.pop("#resign", None)
    if "#per share" in terms and "#loss" in terms:
        terms.pop("#profit", None)
    return terms


def _names(tokens: Iterable[Token]) -> Iterator[tuple[int, Name]]:
    """Each run of capitalised words, with the place of its first."""
    start, words = 0, list[str]()
    for place, token in enumerate(tokens):
        if token.kind == "name":
            start = start if words else place
            words.append(token.written)
        elif (
            words and token.key not in ("&", "-") and not (token.kind == "filler" and token.written.istitle())
        ):
            yield start, tuple(words)
            words = []
    if words:
        yield start, tuple(words)
