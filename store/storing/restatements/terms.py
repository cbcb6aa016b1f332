"""The terms of a clause, each in the sense that its context gives it."""

from itertools import pairwise

from .tokens import Token

# Tokens of these kinds are no terms. A claim keeps figures, periods and negation apart.
WORDLESS = frozenset(("stop", "mark", "filler", "figure", "period", "negation", "denial", "future"))
SUBJECTS = frozenset(("institution", "label", "place"))  # Like names, they say only what a claim is about.

# Beside any term of the set, the first concept means the second, or nothing.
_SENSES = (
    ("#forecast", {"#above", "#below"}, None),  # "Beat *estimates*"
    ("#resign", {"#flat"}, None),  # "*Left* unchanged"
    ("#shut", {"#buy", "#merge"}, None),  # "*Closed* the acquisition"
    ("#shut", {"#probe", "#sue", "#charged"}, "#suspend"),  # "*Closed* the inquiry"
    ("#down", {"#probe", "#sue", "#charged"}, "#suspend"),  # "*Dropped* the lawsuit"
    ("#stock", {"#yield", "#p/e", "#buyback"}, None),  # "Acme *shares* yield 3%"
)


def terms_of(tokens: list[Token]) -> dict[str, str]:
    """The kind of each, by its key."""
    terms = {token.key: token.kind for token in tokens if token.kind not in WORDLESS}
    for token, following in pairwise(tokens):
        if _modifies(token, following):
            terms[token.key] = "modifier"
        elif token.kind == "figure" and following.kind == "noun":
            terms[following.key] = "modifier"  # "300 *hotels*"
        elif token.written == "rates" and following.kind == "name" and terms.pop("#interest rate", None):
            terms["#rating"] = "thing"  # "*Rates* Acme a buy"
    units = {token.figure.unit for token in tokens if token.figure}
    if "x" in units and terms.pop("#profit", None):
        terms["#p/e"] = "measure"  # "14 times *earnings*"
    if any(units) and terms.keys().isdisjoint(("#stores", "#plant")):
        terms.pop("#shut", None)  # "*Closed* 2% higher"
    if "#per share" in terms and "#loss" in terms:
        terms.pop("#profit", None)  # "*EPS* was a loss of 12 cents"
    for concept, context, meaning in _SENSES:
        if concept in terms and not context.isdisjoint(terms):
            del terms[concept]
            if meaning:
                terms[meaning] = "event"
    return terms


def _modifies(token: Token, following: Token) -> bool:
    """As in "*cloud* revenue", "*streaming* business" and "*combined* ratio"."""
    if token.kind not in ("noun", "verb"):
        return False
    if following.written in ("ratio", "business") or following.key == "#unit":
        return not token.written.endswith("ed") or following.written == "ratio"
    return following.kind == "measure" and not token.written.endswith(("s", "ed", "ly"))
