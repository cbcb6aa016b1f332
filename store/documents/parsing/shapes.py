"""Telling what a line is from its words: a sentence, a title, a row of figures, a column header.

Each test looks at a bounded part of the line, so that a very long one costs no more than reading it.
"""

import re

LONGEST_TITLE = 220
DASHES = "\u2013\u2014-"

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATE = re.compile(
    rf"\b(?:{_MONTH}\b\.?(?: \d\d?\b)?|\d\d? {_MONTH}\b|\d\d?/\d\d?/\d{{2,4}}|(?:fy|q[1-4])? ?(?:19|20)\d\d\b"
    r"|(?:q[1-4]|fy ?\d\d)\b|\d\d?[ -]weeks?\b)",
    re.I,
)
_PERIOD = re.compile(r"\b(?:years?|months?|quarters?|weeks?|periods?|end(?:ed|ing)|fiscal|unaudited)\b", re.I)
_AROUND_PERIOD = re.compile(
    r"\b(?:for|the|as|of|at|and|to|date|vs|three|six|nine|twelve|first|second|third|fourth|change|percent|notes?)\b"
    r"|[\W_]|(?<=\()\w(?=\))",
    re.I,
)
_UNITS = re.compile(
    r"(?:^|\()(?:(?:all|amounts|dollars|shares|and|stated|expressed|unaudited"
    r"|us|usd|u\.s\.|[$€£¥,;-]) ?){0,6}"
    r"(?:in )?[$€£¥]? ?(?:millions|thousands|billions)(?=$|[),;]| (?:except|and|of (?:u\.?s\.? )?"
    r"(?:dol|eur)|[\d|(]))",
    re.I,
)
_FIGURE = re.compile(rf"[$€£¥(+\u2212-]{{0,3}}\d[\d,]*(?:\.\d+)?[)%x]{{0,3}}|\$?[{DASHES}]%?|n/?[am]", re.I)
_BESIDE_FIGURE = re.compile(r"[$€£¥%()|*]+|\([a-z]\)|bps|pts?")
_PAGE_REFERENCE = re.compile(r"[ .](?:[A-Z]-)?\d{1,3}$")
_SENTENCE_END = re.compile(r"[.?!:;][\"\u201d\u2019')\]]{0,2}$")
_COMPANY = re.compile(
    r"\b(?:inc|incorporated|corp|corporation|company|companies|co|ltd|limited|plc|llc|l\.?p|n\.v|s\.a|ag|se"
    r"|subsidiaries|affiliates)\b[.,]?$",
    re.I,
)
_LONG_WORD = re.compile(r"(?<![\w'\u2019-])[^\W\d_]{4,}")
_MINOR_WORDS = frozenset(["about", "from", "with", "that", "under", "into", "over", "upon", "continued"])
BULLET = re.compile(rf"[•●◦▪■□·*{DASHES}] |[•●◦▪]|\(?(?:\d\d?|[a-z]|[ivx]{{2,4}})\) |\d\d?\. ")


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-3:]))


def is_prose(text: str) -> bool:
    return len(text) > LONGEST_TITLE or (text.count(" ") >= 3 and ends_sentence(text) and not is_title(text))


def is_title(text: str) -> bool:
    """Whether it is short and in title case or capitals."""
    if len(text) > LONGEST_TITLE or text[:1].islower():
        return False
    words = [word for word in _LONG_WORD.findall(text) if word not in _MINOR_WORDS]
    return bool(words) and sum(word[0].isupper() for word in words) >= 0.8 * len(words)


def is_company(text: str) -> bool:
    return len(text) < 90 and bool(_COMPANY.search(text)) and text.lower() != "the company" and is_title(text)


def is_units(text: str) -> bool:
    return len(text) <= LONGEST_TITLE and bool(_UNITS.search(text))


def is_period(text: str) -> bool:
    """Whether it holds dates and periods alone, as "Years ended December 31, 2023 2022" does."""
    if len(text) > LONGEST_TITLE:
        return False
    rest = _PERIOD.sub("", _DATE.sub("", text))
    return rest != text and not _AROUND_PERIOD.sub("", rest)


def trailing_figures(text: str) -> int:
    """How many figures the line ends with. Dates and years do not count."""
    if not text or (text[-1].isalpha() and text[-1] not in "xAaMms"):
        return 0
    count = years = 0
    for word in reversed(text[-LONGEST_TITLE:].split()):
        if _FIGURE.fullmatch(word) and not word.endswith(","):
            count += 1
            years += len(word) == 4 and word.isdigit() and word[:2] in ("19", "20")
        elif not _BESIDE_FIGURE.fullmatch(word):
            break
    return 0 if count == years or (count == 1 and ends_with_date(text)) else count


def ends_with_date(text: str) -> bool:
    return any(found.end() == len(text[-16:]) for found in _DATE.finditer(text[-16:]))


def ends_with_page_number(text: str) -> bool:
    """As an entry in a table of contents does."""
    return bool(_PAGE_REFERENCE.search(text[-8:])) and not ends_with_date(text)
