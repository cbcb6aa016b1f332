"""What each figure of a sentence is: a level, a change, an end of a range, or something to compare with."""

from .figures import Figure, Role
from .tokens import Token, stem

REFERENCES = frozenset(("from", "against", "than", *map(stem, ("versus", "vs", "compared"))))

_BOUNDS = {"over": "#above", ">": "#above", "under": "#below", "<": "#below"}
_HEDGES = frozenset(("about", "some", "just", "only"))
_NAMING = frozenset(
    map(stem, ("phase", "tier", "series", "chapter", "model", "version", "form", "level", "week"))
)
_INSTEAD = frozenset(map(stem, ("rather", "instead")))


def with_roles(tokens: list[Token]) -> list[Token]:
    tokens = list(tokens)
    for place, token in enumerate(tokens):
        if token.figure is None or token.figure.role:
            continue
        before = tokens[place - 1] if place else None
        if before and _is_part_of_name(before, token):
            tokens[place] = Token("label", token.written, token.written)
        elif upper := _upper_end(tokens, place, token.figure):
            lower = token.figure._replace(unit=token.figure.unit or upper.unit, role="range")
            if lower.scale == 1 and lower.number <= upper.number:  # "$4 to $5 billion"
                lower = lower._replace(scale=upper.scale)
            upper = upper._replace(unit=upper.unit or lower.unit, role="range")
            tokens[place] = token._replace(figure=lower)
            tokens[place + 2] = tokens[place + 2]._replace(figure=upper)
        else:
            if before and before.key in _BOUNDS:
                tokens[place - 1] = Token("side", _BOUNDS[before.key], before.written)
            tokens[place] = token._replace(figure=_with_role(tokens, place, token.figure))
    return tokens


def _is_part_of_name(before: Token, token: Token) -> bool:
    """As in `Phase 3` and `S&P 500`."""
    is_name = (
        before.kind in ("name", "institution") or stem(before.written) in _NAMING or before.key == "#cet"
    )
    return is_name and token.written.isdigit() and len(token.written) <= 4


def _upper_end(tokens: list[Token], place: int, lower: Figure) -> Figure | None:
    if place + 2 >= len(tokens) or (upper := tokens[place + 2].figure) is None:
        return None
    joint, before = tokens[place + 1].key, tokens[place - 1] if place else tokens[place]
    if lower.unit and upper.unit and lower.unit != upper.unit:
        return None
    is_move = before.key in ("from", "by") or before.kind == "direction"
    is_range = joint == "-" or (joint, before.key) == ("and", "between") or (joint == "to" and not is_move)
    return upper if is_range else None


def _with_role(tokens: list[Token], place: int, figure: Figure) -> Figure:
    earlier = [t for t in tokens[max(0, place - 12) : place] if t.kind != "filler" and t.key not in _HEDGES]
    role = _role(earlier[::-1], tokens[place + 1 : place + 4], figure)
    if role == "change" and not figure.unit and tokens[place + 1 : place + 2]:
        is_points = tokens[place + 1].written.startswith("point") and figure.number < 20
        figure = figure._replace(unit="%" if is_points else "")
    return figure._replace(role=role)


def _role(earlier: list[Token], later: list[Token], figure: Figure) -> Role:
    """`earlier` starts with the token just before the figure."""
    nearest = [token.key for token in earlier[:2]]
    last = nearest[0] if nearest else ""
    if last == "#not" or _INSTEAD.intersection(nearest):
        return "denied"
    is_estimate = (
        last != "by" and "#forecast" in nearest and any(token.kind == "side" for token in earlier[:5])
    )
    if last in REFERENCES or (last in ("with", "to") and REFERENCES.intersection(nearest)) or is_estimate:
        return "reference"
    own = earlier[: next((at for at, token in enumerate(earlier) if token.figure), None)]
    moves = [token for token in own if token.key in ("#up", "#down")]
    if figure.unit == "%" and any(token.written.lower() == "growth" for token in moves):
        return "change"
    if last in ("to", "at"):
        return "level"
    ahead = later[: next((at for at, token in enumerate(later) if token.kind in ("mark", "stop")), None)]
    moves += [token for token in ahead if token.key in ("#up", "#down")]
    if any(token.kind == "side" for token in (*own, *ahead)):  # "6% above" is "above by 6%".
        return ""
    if last == "by" or (moves and figure.unit == "%"):
        return "change"
    if last in ("#up", "#down") and not earlier[0].written.lower().startswith("rais"):  # "Raised $5m"
        return "change"
    return "level" if last in ("was", "were", "is", "are", "of") and not moves else ""
