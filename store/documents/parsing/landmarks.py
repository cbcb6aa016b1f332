"""The headings that filings share, known by their words: items, notes and the financial statements."""

import re
from typing import Literal, NamedTuple

from . import shapes
from .shapes import DASHES, LONGEST_TITLE

_AFTER_NUMBER = rf"(?: ?[.:)|{DASHES}]+ ?| |$)"
ITEM = re.compile(
    rf"(?i:(?:part [iv]+\W{{1,3}})?items? ?)(?P<number>\d\.\d\d|\d\d? ?\([A-Ca-c]\)|\d\d?[A-Ka-c]?"
    rf"(?:\.? (?i:and) \d[A-C]?)?)"
    rf"{_AFTER_NUMBER}(?P<title>[A-Z\[(].*|)"
)
NOTE = re.compile(rf"(?i:note) ?(?P<number>\d\d?[A-Z]?|(?<= )[A-Z]){_AFTER_NUMBER}(?P<title>[A-Z].*|)")
NUMBERED = re.compile(rf"\(?(?P<number>\d\d?){_AFTER_NUMBER}(?P<title>[A-Z].*|(?<=[.)]))")
PART = re.compile(rf"(?i:part) (?:I{{1,3}}|IV)(?:{_AFTER_NUMBER}(?i:(?:financial|other) information)?)\.?")
EXHIBIT = re.compile(r"(?i:exhibit) (?P<number>\d{1,3}(?:[.(][\w.()]{1,10})?)")
SIGNATURES = re.compile(r"signatures?", re.I)
CONTINUED = re.compile(rf"[ ,{DASHES}]*\(?\b(?:continued|cont['\u2019]?d|concluded)\b\.?\)?$", re.I)

StatementKind = Literal["income", "comprehensive", "balance", "cash", "equity"]

# These are matched against a line's letters alone, because PDFs put spaces inside words.
_QUALIFIERS = "(?:unaudited|condensed|consolidated|combined|interim|group|and){0,5}"
_RESULT = "(?:net)?(?:income|earnings|loss(?:es)?|operations|profit(?:or|and)loss)(?:loss|income|earnings)?"
_COMPREHENSIVE = "(?:other)?comprehensive(?:income|loss|earnings){1,2}"
_OWNERS = "(?:(?:share|stock)(?:holder|owner)s?|partners|members)"
_STATEMENT = "statements?of(?:consolidated|condensed|combined){0,2}"
_NAMES: dict[StatementKind, str] = {
    "income": f"{_STATEMENT}{_RESULT}(?:and(?:{_COMPREHENSIVE}|retainedearnings))?|"
    "(?:income|earnings)statements?"
    "|profitandloss(?:account|statement)s?|(?<=consolidated)resultsofoperations",
    "comprehensive": f"{_STATEMENT}{_COMPREHENSIVE}|comprehensiveincomestatements?",
    "balance": f"balancesheets?|{_STATEMENT}(?:financial)?"
    f"(?:position|condition)|{_STATEMENT}assetsandliabilities|(?<=consolidated)financialposition",
    "cash": f"{_STATEMENT}cashflows?|cashflows?statements?",
    "equity": f"{_STATEMENT}(?:changesin)?(?:redeemable[a-z]{{5,40}}and|convertiblepreferredstockand)?"
    f"(?:total|common|consolidated)?{_OWNERS}?(?:equity|deficit|capital|investment){{1,2}}"
    f"(?:and(?:{_COMPREHENSIVE}|(?:redeemable|noncontrolling){{1,2}}interests?))?"
    f"|{_OWNERS}equitystatements?",
}
_TITLE = re.compile(
    f"(?P<qualifiers>{_QUALIFIERS})(?:{'|'.join(f'(?P<{kind}>{name})' for kind, name in _NAMES.items())})"
)
_HINT = re.compile("statement|balancesheet|consolidated|profitandloss")
_NOTES = re.compile(
    f"(?:condensed)?notesto(?:the)?{_QUALIFIERS}financialstatements?(?:unaudited|continued){{0,2}}$"
)
_AUDITOR = re.compile(
    "reports?ofindependent(?:registeredpublicaccountingfirm|auditors?)|independentauditors?report"
)
_DISCUSSION = re.compile(
    "managements?discussionandanalysis(?:offinancialconditionandresultsofoperations)?(?:mdanda)?"
)
_VOCABULARY = """
    unaudited condensed consolidated combined interim group and statements statement of net income
    earnings losses loss operations profit or other comprehensive shareholders shareholder shareowners
    stockholders stockholder partners members retained accounts account results balance sheets sheet
    financial position condition cash flows flow changes in redeemable convertible preferred stock total
    common equity deficit capital investment noncontrolling interests interest assets liabilities
"""
_WORDS = re.compile("|".join(sorted(_VOCABULARY.split(), key=len, reverse=True)))
_NOT_LETTERS = re.compile("[^a-z]+")
_ASIDES = re.compile(r"\([^()]*\)|\b(?:unaudited|continued)\b", re.I)


class Statement(NamedTuple):
    kind: StatementKind
    name: str  # Without the company, the period or "(continued)".
    qualified: bool  # It says "consolidated" or "condensed", which a mere subheading seldom does.


def letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.lower().replace("&", "and"))


def statement_titled(text: str) -> Statement | None:
    """The statement that this line is the title of. A line that says anything more is no title."""
    if len(text) > LONGEST_TITLE or not _HINT.search(squashed := letters(text)):
        return None
    found = _TITLE.search(squashed)
    if not found or text[0].islower() or text.endswith((".", ";")) or shapes.ends_with_page_number(text):
        return None
    places = [at for at, char in enumerate(text.lower()) for _ in letters(char)]
    before, after = text[: places[found.start()]], text[places[found.end() - 1] + 1 :]
    before, after = (_ASIDES.sub("", part).strip(f" ,:|*(){DASHES}") for part in (before, after))
    if letters(before) not in ("", "usgaap", "gaap") and not (
        shapes.is_company(before) or ITEM.match(before)
    ):
        return None
    is_caption = shapes.is_period(after) or shapes.is_units(after) or shapes.is_company(after)
    if letters(after) not in ("", "unaudited", "continued") and not is_caption:
        return None
    words = _WORDS.findall(found[0].replace("statementso", "statements o"))
    name = " ".join(word if word in ("of", "and", "or", "in") else word.title() for word in words)
    kind: StatementKind = next(kind for kind in _NAMES if found[kind])
    return Statement(
        kind, name.removeprefix("and "), bool(re.search("consolidated|condensed|combined", found[0]))
    )


def is_notes_title(text: str) -> bool:
    if len(text) > LONGEST_TITLE or text.endswith(".") or shapes.ends_with_page_number(text):
        return False
    found = _NOTES.search(letters(text))
    return bool(found) and (found.start() == 0 or shapes.is_company(re.split("(?i) notes", text)[0]))


def is_auditors_title(text: str) -> bool:
    return (
        len(text) < 120 and bool(_AUDITOR.fullmatch(letters(text))) and not shapes.ends_with_page_number(text)
    )


def is_discussions_title(text: str) -> bool:
    """An annual report has management's discussion too, but not as a numbered item."""
    is_title = len(text) < 120 and bool(_DISCUSSION.fullmatch(letters(text)))
    return is_title and not text.endswith(".") and not shapes.ends_with_page_number(text)


def starts_like_landmark(text: str) -> bool:
    return len(text) <= LONGEST_TITLE and bool(
        ITEM.match(text)
        or NOTE.match(text)
        or PART.fullmatch(text)
        or is_notes_title(text)
        or is_discussions_title(text)
        or statement_titled(text)
    )
