"""What a column holds, going by the words in its name and by its first values.

Names are matched without case or punctuation, so `published_utc`, `PublishedUTC` and `Published (UTC)` agree.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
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
        |received|known|knowledge|firstseen|seen(?=date|at)|sent(?=at|on|date|$)|disseminat|declar|^rdq$
        |submit|submission|lodge|notifi|broadcast|embargo|ann(?=dat|dt)|^rel(?=date|dt)|publicac)
    | (?P<revised>updat|modif|revis|amend|restat|edited|corrected|(?<!ex)changed)
    | (?P<period>period(?:ofreport)?|fiscal|quarter|observ|reference|(?:year|month|week)end|datadate)
    | (?P<event>trad(?:e|ing)|transact|event|effective|activity|execut|occur|^ex(?=div|date)
        |^end(?:date)?$)
    | (?P<unclear>report|asof)""",
    re.VERBOSE,
)
_OF_ANOTHER_ROW = re.compile(
    r"next|expect|schedul|prev(?!iew)|prior|deadline|realtimeend|user|account(?!ing|s)|author(?!i[sz])"
)
# Dates that follow a row's publication as a matter of course: what is yet to happen, and when it was copied.
_AFTER_PUBLICATION = re.compile(
    r"next|expect|schedul|deadline|settle|expir|matur|pay|due|record|target|horizon|until|valid|value|exit"
    r"|clos(?:e|ing)|vest|deliver|review|forecast|start|end(?:s|ed|ing)?(?:date|time|at|on|$)"
    r"|crawl|scrap|fetch|retriev|ingest|(?<!up)load|collect|export|import|insert"
)
# Alone, such a word may head a column of epoch times, or one of ids or amounts.
_BARE_PUBLICATION = re.compile(
    r"publication|filing|release|announcement|disclosure|acceptance|submission|vintage|received|available"
)
# In `publishedAt.seconds` and `reportedDate.fmt`, the last step says only how the date is written.
_FORMAT_STEP = re.compile(r"\.(?:raw|fmt|_?seconds|\$numberlong)$")
_CONTAINER = re.compile(
    r"meta(?:data)?|attributes|properties|fields|data|info|details?|header|dates|times|timestamps|source"
    r"|content|article|story|item|node|document"
)
_PLAIN = re.compile(
    r"(?:date|time|stamp|ts|dt|day|utc|gmt|e[sd]?t|local|epoch|unix|iso|ms|and|of|at|\d"
    r"|article|news|story|headline|post|message|tweet|note|entry|run)+"
)
_TIME_WORD = re.compile(
    r"(?<!up)date|(?<!real)time|stamp|utc|epoch|(?:ed|sh)(?:at|on|ts)$|dt$|^(?:t\d?|ts|day|rdq|realtimestart)$"
    r"|^(?:last)?(?:publish|updat|fil|creat|post|modifi|releas|revis|announc|accept|disclos)ed$"
    r"|^(?:available|known)(?:from|since|at|on)$|^submitted$"
    r"|(?:period|year|quarter|month|week)end(?:ing|ed)?$|^period$"
)
_NUMBER = re.compile(r"[-+\d][\d ]*(?:[.,]\d*)?(?:e\+?\d+)?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::[\d.]+)?|(?:[01]\d|2[0-3])(?:[0-5]\d){1,2}")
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


def _date_name(path: str) -> str:
    return last_step(_FORMAT_STEP.sub("", path))


def date_role(path: str) -> DateRole | None:
    name = _date_name(path)
    is_plain = bool(_PLAIN.fullmatch(name) and _TIME_WORD.search(name))
    if is_plain:
        name = name_key(path)  # In `published.date`, the step before says which date it is.
    if _OF_ANOTHER_ROW.search(name):
        return None
    # The last word decides: `reported_period` is a period, and `quarter_release_date` is a release.
    found: list[Any] = [word.lastgroup for word in _ROLE_WORDS.finditer(name)]
    telling = [role for role in found if role != "unclear"] or found
    return telling[-1] if telling else "plain" if is_plain else None


@lru_cache(maxsize=4_096)
def names_publication_time(path: str) -> bool:
    """True of `filed` and `update_time`, but not of `reported_revenue`."""
    return date_role(path) in ("published", "revised") and bool(_TIME_WORD.search(_date_name(path)))


def may_be_publication(path: str) -> bool:
    """Whether the name of a column of dates leaves it open that they are when its rows came out."""
    name = _date_name(path)
    roles = {word.lastgroup for word in _ROLE_WORDS.finditer(name)}
    if roles & {"published", "revised"}:
        return not re.search("next|expect|schedul|deadline", name)
    return not (roles & {"period", "event"} or _AFTER_PUBLICATION.search(name))


def describes_row(path: str, text_path: str) -> bool:
    """False for a path such as `issuer.created_at`, which is inside an object about something else."""
    parent = path.rpartition(".")[0]
    is_beside_text = not parent or text_path.startswith(f"{parent}.")
    return is_beside_text or bool(_CONTAINER.fullmatch(last_step(parent)) or date_role(parent))


def holds_dates(path: str, examples: Sequence[Any]) -> bool:
    """A number counts only under a name such as `updated_at`: a revenue can look like epoch seconds."""
    names_a_time = bool(_TIME_WORD.search(_date_name(path)))
    return any(
        is_date(value) for value in examples if names_a_time or not _NUMBER.fullmatch(str(value).strip())
    )


def may_hold_dates(path: str, examples: Sequence[Any]) -> bool:
    """Also true of dates that cannot be read, such as `March 2024`, which must not be passed over."""
    name = _date_name(path)
    if name.endswith("time") and all(_TIME_OF_DAY.fullmatch(str(value).strip()) for value in examples):
        return False
    is_like = _TIME_WORD.search(name) and any(_LIKE_A_DATE.search(str(value)) for value in examples)
    return bool(is_like) or holds_dates(path, examples)


def may_hold_numbered_dates(path: str, examples: Sequence[Any]) -> bool:
    return bool(_BARE_PUBLICATION.fullmatch(_date_name(path)) and examples and all(map(is_date, examples)))


def is_date(value: object) -> bool:
    try:
        return all(map(read, dates_in(value)))
    except BadRow:
        return False


def names_period(path: str) -> bool:
    return date_role(path) in ("period", "event", "unclear")


def names_filing(path: str) -> bool:
    return bool(re.search("filed|fill?ing|accept", _date_name(path)))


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
