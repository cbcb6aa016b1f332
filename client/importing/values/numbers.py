"""Numbers written as text. A column has one decimal mark, or it stays text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from ..paths import members
from .cells import whole_if_possible

DECIMAL_MARKS = ("point", "comma")

_EXPONENT = r"(?:[eE][+-]\d{1,2})?"  # Needs its sign: 38259E108 is a CUSIP, not a number.
_WHOLE = (
    r"[+-]?(?:0|[1-9]\d{0,17}|[1-9]\d{0,2}(?:[%s '\u2019]\d{3}){1,5})"  # No leading zeros: 007 is a code.
)
_STYLES = {
    "point": re.compile(_WHOLE % "," + r"(?:\.\d+(?:[eE]\d\d?$)?)?" + _EXPONENT, re.ASCII),
    "comma": re.compile(_WHOLE % "." + r"(?:,\d+)?" + _EXPONENT, re.ASCII),
}


class NumberColumn:
    """Observes every cell of a column, to learn whether it writes 1,234.5 or 1.234,5."""

    def __init__(self, mark: str | None = None) -> None:
        self.stated = mark
        self.assumed: str | None = None  # The mark to go by if the column shows none.
        self.shown: dict[str, str] = {}  # For each mark, a cell that can be read only with it.
        self.doubtful: str | None = None  # A cell such as 12.000, which is a number with either mark.
        self.doubtful_comma: str | None = None  # One such as 12,000.
        self.looks_grouped = False  # As in 3.400 or 560 beside 1.234, which decimals seldom look like.

    def observe(self, text: str) -> None:
        text = _plain_digits(text)
        marks = [mark for mark, style in _STYLES.items() if style.fullmatch(text)]
        if len(marks) == 1:
            self.shown.setdefault(marks[0], text)
        elif marks:
            self.doubtful = self.doubtful or (text if "." in text else None)
            self.doubtful_comma = self.doubtful_comma or (text if "," in text else None)
            self.looks_grouped |= "." not in text or text.endswith("00")

    def value(self, text: str) -> int | float | str:
        """A number if the column's style is settled and the text is in it. Otherwise the text, unchanged."""
        digits = _plain_digits(text)
        mark = self.stated or next(iter(self.shown), self.assumed)
        if not self.stated and (len(self.shown) > 1 or (mark is None and self.doubtful)):
            return text
        if not _STYLES[mark or "point"].fullmatch(digits) or (mark is None and "," in digits):
            return text
        kept = re.sub(rf"[^\deE+\-{',' if mark == 'comma' else '.'}]", "", digits).replace(",", ".")
        return int(kept) if kept.lstrip("+-").isdigit() else whole_if_possible(float(kept))


class OpenMarks:
    """The columns that an earlier import may have read otherwise, since more rows can settle their mark."""

    def __init__(self, columns: Mapping[str, NumberColumn]) -> None:
        self._columns = {
            name: NumberColumn(next(iter(column.shown), column.assumed or "point"))
            for name, column in columns.items()
            if not column.stated and (column.doubtful or column.doubtful_comma or len(column.shown) > 1)
        }

    def __bool__(self) -> bool:
        return bool(self._columns)

    def comparable(self, payload: object) -> object:
        """The payload with these columns' texts as numbers, so that "4.125" equals 4.125."""
        cells = members(payload)
        texts = (name for name in self._columns if isinstance(cells.get(name), str))
        numbers = {name: self._columns[name].value(cells[name]) for name in texts}
        return {**cells, **numbers} if numbers else payload


def settle_marks(columns: Mapping[str, NumberColumn], *, comma_separated: bool) -> Iterator[str]:
    """Settle each column that shows no mark by the rest of its table. Yields a note on each doubt."""
    in_table = {mark for column in columns.values() for mark in column.shown}
    advice = "Give --decimal point or --decimal comma"
    for name, column in columns.items():
        if column.stated:
            continue
        if len(column.shown) > 1:
            cells = " and ".join(column.shown.values())
            yield f"The column {name} stays text: it has both {cells}. {advice}."
        elif (cell := column.doubtful or column.doubtful_comma) and not column.shown:
            if column.doubtful and len(in_table) == 1:
                (column.assumed,) = in_table
            elif comma_separated and not (in_table or column.looks_grouped):
                column.assumed = "point"  # Where decimals take a comma, spreadsheets separate by semicolons.
            if column.assumed:
                number = column.value(cell)
                yield f"In {name}, {cell} is read as {number}. If that is wrong, give --decimal."
            else:
                yield f"The column {name} stays text: {cell} can be read in two ways. {advice}."


def _plain_digits(text: str) -> str:
    text = text.strip()
    if text.isascii() or any(unicodedata.category(character) == "No" for character in text):
        return text  # a superscript is a power or a footnote, not one more digit
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")
