"""What a column holds, going by the words in its name and by its first values.

Names are matched without case or punctuation, so `published_utc`, `PublishedUTC` and `Published (UTC)` agree.
"""

import re
from collections.abc import Sequence
from typing import Any, Literal

from .paths import last_step
from .rows import BadRow, name_key
from .values.cells import as_list
from .values.dates import dates_in, read

# published: when a row first came out.   revised: when it last changed.
# period, event: what it is about.        plain: just "date".   unclear: vendors use the name both ways.
DateRole = Literal["published", "revised", "period", "event", "plain", "unclear"]

_ROLE_WORDS = re.compile(
    r"""(?P<published>publish|publicat|pub(?=date|time|ts|dt|at|$)|public(?=date|time)|filed|fill?ing|accept
        |releas|announc|disclos|reported|vintage|realtimestart|posted|created|creation|display|availab|issued
        |received|known|knowledge|firstseen|seen(?=date|at)|sent(?=at|on|date|$)|disseminat|declar|^rdq$)
    | (?P<revised>updat|modif|revis|amend|restat|edited|corrected)
    | (?P<period>period(?:ofreport)?|fiscal|quarter|observ|reference|(?:year|month|week)end|datadate)
    | (?P<event>trad(?:e|ing)|transact|event|effective|activity|execut|occur|^ex(?=div|date)
        |^end(?:date)?$)
    | (?P<unclear>report|asof)""",
    re.VERBOSE,
)
_OF_ANOTHER_ROW = re.compile(
    r"next|expect|schedul|prev|prior|deadline|realtimeend|user|account(?!ing|s)|author"
)
_CONTAINER = re.compile(
    r"meta(?:data)?|attributes|properties|fields|data|info|details?|header|dates|times|timestamps|source"
    r"|content|article|story|item|node|document"
)
_PLAIN = re.compile(
    r"(?:date|time|stamp|ts|dt|day|utc|gmt|e[sd]?t|local|epoch|unix|iso|ms|and|of|at|\d"
    r"|article|news|story|headline|post|message|tweet|note|entry|run)+"
)
_TIME_WORD = re.compile(
    r"(?<!up)date|(?<!real)time|stamp|utc|epoch|(?:ed|sh)(?:at|on|ts)$|dt$|^(?:t|ts|day|rdq|realtimestart)$"
    r"|^(?:last)?(?:publish|updat|fil|creat|post|modifi|releas|revis|announc|accept|disclos)ed$"
    r"|(?:period|year|quarter|month|week)end(?:ing|ed)?$|^period$"
)
_NUMBER = re.compile(r"[-+\d][\d ]*(?:[.,]\d*)?(?:e\+?\d+)?", re.IGNORECASE)
_LIKE_A_DATE = re.compile(r"\d{4}|\d[-/. ]\w+[-/. ]\d")

_TEXT = re.compile(
    r"(?:news|article|story|post|tweet|full|main)?(?:headline|title|text|body|content)(?:text)?"
)
_SYMBOLS = re.compile(
    r"(?!currency|benchmark|index|old|prev).*(?:ticker|symbol)s?(?:code|list|id|mentioned)?"
    r"|(?:related|mentioned)?(?:stock|instrument|security|securities|underlying|cashtag)s?(?:code)?"
    r"|related|sym|tic|ric"
)
_TICKER = re.compile(r"(?=.*[A-Z])[A-Z\d^$][A-Z\d.:=/_-]{0,23}(?: [A-Z]{1,2}(?: Equity)?)?")


def date_role(path: str) -> DateRole | None:
    name = last_step(path)
    is_plain = bool(_PLAIN.fullmatch(name) and _TIME_WORD.search(name))
    if is_plain:
        name = name_key(path)  # In `published.date`, the step before says which date it is.
    if _OF_ANOTHER_ROW.search(name):
        return None
    # The last word decides: `reported_period` is a period, and `quarter_release_date` is a release.
    found: list[Any] = [word.lastgroup for word in _ROLE_WORDS.finditer(name)]
    telling = [role for role in found if role != "unclear"] or found
    return telling[-1] if telling else "plain" if is_plain else None


def describes_row(path: str, text_path: str) -> bool:
    """False for a path such as `issuer.created_at`, which is inside an object about something else."""
    parent = path.rpartition(".")[0]
    is_beside_text = not parent or text_path.startswith(f"{parent}.")
    return is_beside_text or bool(_CONTAINER.fullmatch(last_step(parent)) or date_role(parent))


def holds_dates(path: str, examples: Sequence[Any]) -> bool:
    """A number counts only under a name such as `updated_at`: a revenue can look like epoch seconds."""
    names_a_time = bool(_TIME_WORD.search(last_step(path)))
    return any(
        is_date(value) for value in examples if names_a_time or not _NUMBER.fullmatch(str(value).strip())
    )


def may_hold_dates(path: str, examples: Sequence[Any]) -> bool:
    """Also true of dates that cannot be read, such as `March 2024`, which must not be passed over."""
    names_a_time = _TIME_WORD.search(last_step(path))
    is_like = names_a_time and any(_LIKE_A_DATE.search(str(value)) for value in examples)
    return bool(is_like) or holds_dates(path, examples)


def is_date(value: object) -> bool:
    try:
        return all(map(read, dates_in(value)))
    except BadRow:
        return False


def names_period(path: str) -> bool:
    return date_role(path) in ("period", "event", "unclear")


def names_text(path: str) -> bool:
    return bool(_TEXT.fullmatch(last_step(path)))


def holds_symbols(path: str, examples: Sequence[Any]) -> bool:
    name = last_step(path)
    if not _SYMBOLS.fullmatch(name):
        return False
    try:
        symbols = [symbol for value in examples for symbol in as_list(value)]
    except BadRow:
        return False
    if re.search("ticker|symbol|code", name):
        tickers = [symbol for symbol in symbols if symbol.isdecimal() or _TICKER.fullmatch(symbol.upper())]
    else:  # `stock` could as well hold a quantity, and `security` a company's name
        tickers = list(filter(_TICKER.fullmatch, symbols))
    return 2 * len(tickers) > len(symbols)
