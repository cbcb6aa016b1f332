"""What a text claims: the names, figures, periods and terms of each clause, and whether it is denied."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from .clauses import clauses
from .figures import Figure
from .periods import Period
from .roles import REFERENCES
from .terms import SUBJECTS, WORDLESS, terms_of
from .tokens import Token, sentences, stem

Name = tuple[str, ...]  # Its words, as written.


class Claim(Struct, gc=False):
    terms: dict[str, str]  # The kind of each concept and word, by its key. The words of names are among them.
    names: tuple[Name, ...]
    figures: tuple[Figure, ...]
    periods: tuple[Period, ...]
    is_negated: bool
    frames: frozenset[str]  # What makes it less than a fact, or one about another: a forecast, a rival.
    is_future: bool
    is_bound: bool  # It gives a limit, as in "below 12%".
    relation: tuple[str, ...]  # The terms between its first two names, as in "Acme *buys* Borealis".
    is_passive: bool | None  # None if either name may be the one that acts.
    wording: tuple[str, ...]  # Its words as written, in lower case.
    features: tuple[object, ...] = ()  # Its terms, periods and amounts, for a quick measure of likeness.


class Statement(Struct, gc=False):
    claims: list[Claim]
    symbols: frozenset[str]


_MOST_FIGURES = 12  # In one claim. Comparing two claims compares every pair of their figures.
_RATINGS = ("judgement", "event", "direction")  # Such as neutral, buy and hold.
_OPPOSITES = {"#succeed": "#fail", "#comply": "#breach", "#above": "#below"}  # "Did not pass" is "failed".


def statement_of(text: str, symbols: Sequence[str] = ()) -> Statement:
    claims: list[Claim] = []
    subject: tuple[Name, ...] = tuple((symbol.strip().upper(),) for symbol in symbols[:1])
    periods: tuple[Period, ...] = ()
    for sentence in sentences(text):
        if sentence[-1].key == "?":  # A question claims nothing.
            continue
        own = [_claim(clause) for clause in clauses(sentence)]
        if any(token.kind == "denial" for token in sentence):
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
                claim.frames |= own[place - 1].frames
            if not claim.names and not any(kind == "institution" for kind in claim.terms.values()):
                claim.names = subject
                claim.terms |= {stem(word): "name" for name in subject for word in name}
            claim.periods = periods
            claim.features = (*claim.terms, *periods, *(figure.size for figure in claim.figures))
            if _says_something(claim):
                claims.append(claim)
    return Statement(claims, frozenset(stem(symbol.strip()) for symbol in symbols))


def _says_something(claim: Claim) -> bool:
    """A subject alone does not, nor one word. In a headline's capitals, every word looks like a name."""
    kinds = [kind for kind in claim.terms.values() if kind not in SUBJECTS]
    names = kinds.count("name")
    return bool(claim.figures) or names > 2 or (len(kinds) > names and len(claim.terms) > 1)


def _has_topic(claim: Claim) -> bool:
    return any(kind in ("measure", "event", "noun", "good") for kind in claim.terms.values())


def _claim(tokens: list[Token]) -> Claim:
    figures = [token.figure for token in tokens if token.figure]
    asserted = [figure for figure in figures if figure.role != "denied"]
    negations = sum(token.kind == "negation" for token in tokens)
    if asserted:  # "21%, not 12%" denies one figure, and not the clause.
        negations = max(0, negations - (len(figures) - len(asserted)))
    names = list(_names(tokens))
    between = tokens[names[0][0] : names[1][0]] if len(names) > 1 else []
    main = list(_without_references(tokens))
    terms = terms_of(main)
    if negations % 2 and not figures and (denied := next((key for key in _OPPOSITES if key in terms), None)):
        terms[_OPPOSITES[denied]], negations = terms.pop(denied), 0
    return Claim(
        terms=terms,
        names=tuple(name for _, name in names),
        figures=tuple(dict.fromkeys(asserted or figures))[:_MOST_FIGURES],
        periods=tuple({period for token in main for period in token.periods}),
        is_negated=negations % 2 == 1,
        frames=frozenset(key for key, kind in terms.items() if kind == "frame"),
        is_future=any(token.kind == "future" for token in tokens),
        is_bound=any(one.kind == "side" and after.kind == "figure" for one, after in pairwise(tokens)),
        relation=tuple(t.key for t in between if t.kind not in WORDLESS and t.kind not in ("name", "office")),
        is_passive=_is_passive([token.key for token in between]),
        wording=tuple(token.written.lower() for token in tokens),
    )


def _is_passive(between_names: list[str]) -> bool | None:
    last = between_names[-2:]
    if last[-1:] in (["is"], ["was"]):  # "Acme's owner is Lee" is "Acme is owned by Lee".
        return True
    if "at" in last or "with" in last or ("from" in last and "#buy" not in between_names):
        return None
    return "by" in last


def _without_references(tokens: list[Token]) -> Iterator[Token]:
    """Leave out what a claim only compares itself with: "from 10% *in May*", "from *neutral*"."""
    in_reference, is_move = False, any(token.kind == "direction" for token in tokens)
    for before, token in pairwise((*tokens[:1], *tokens)):
        if token.figure:
            in_reference = token.figure.role == "reference"
        elif token.key in (",", "to"):
            in_reference = False
        is_old_rating = is_move and before.key in REFERENCES and token.kind in _RATINGS
        if not (is_old_rating or (in_reference and token.kind in ("period", "frame"))):
            yield token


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
