"""The SEC's XBRL `companyfacts` and `companyconcept` replies: every figure that a company has filed."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import msgspec

from ..paths import members
from ..rows import FileError, FileRow, Layout
from ..values.cells import whole_if_possible
from .vintages import changes, figure_text

# By length in days. The ranges allow for years of 52 or 53 weeks, and quarters of 12 to 17.
_SPANS = {
    "quarter": range(80, 121),
    "six months": range(160, 201),
    "nine months": range(245, 286),
    "year": range(355, 376),
}
_DEPRECATED = re.compile(r"\s*\(Deprecated [^()]*\)")  # Added to a label years after the filing.
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


class _Figure(msgspec.Struct):
    """`frame` is left out: the SEC moves it to a period's latest filing, so it tells of the future."""

    end: date
    val: int | float
    filed: date
    start: date | None = None
    accn: str | None = None
    form: str | None = None


def is_company_facts(document: Mapping[str, Any]) -> bool:
    return "cik" in document and (
        isinstance(document.get("facts"), dict) or document.keys() >= {"taxonomy", "tag", "units"}
    )


class CompanyFacts:
    """`document` need not hold its lists of figures, which are given to `rows` one at a time."""

    def __init__(self, document: Mapping[str, Any], layout: Layout) -> None:
        digits = re.fullmatch(r"(?:CIK)?(\d{1,10})(?:\.0)?", str(document["cik"]).strip())
        if not digits:
            raise FileError(f"Its cik, {str(document['cik'])[:40]!r}, is not a number of up to ten digits.")
        self._document = document
        self._layout = layout
        self._cik = f"CIK{int(digits[1]):010}"
        self._company = str(document.get("entityName") or self._cik).strip()
        layout.vintages = True

    def rows(self, path: Sequence[str], figures: Iterable[tuple[int, Any]]) -> Iterator[FileRow]:
        """The versions in the list at this path. Each figure comes with its line."""
        match path:
            case ["facts", taxonomy, concept, "units", unit]:
                label = members(self._document["facts"][taxonomy][concept]).get("label")
            case ["units", unit]:
                taxonomy, concept, label = map(self._document.get, ("taxonomy", "tag", "label"))
            case _:
                return
        label = _DEPRECATED.sub("", str(label or "")).strip() or _WORD_START.sub(" ", str(concept))
        about = {"taxonomy": taxonomy, "concept": concept, "unit": unit}
        periods: dict[tuple[date, date | None], list[tuple[_Figure, int]]] = defaultdict(list)
        for line, item in figures:
            try:
                figure = msgspec.convert(item, _Figure, strict=False)
                if isinstance(figure.val, float) and not math.isfinite(figure.val):
                    raise msgspec.ValidationError("`val` is not a number")
            except msgspec.ValidationError as error:
                problem = f"A figure of {concept} cannot be read: {str(error).replace('`', '')}."
                yield FileRow(line, about | {"unreadable": item}, problem)
            else:
                periods[figure.end, figure.start].append((figure, line))
        for filings in periods.values():
            filings.sort(key=lambda filing: _filing_order(filing[0]))
            vintages = (FileRow(line, self._cells(figure, label, about)) for figure, line in filings)
            yield from changes(vintages, self._layout)

    def _cells(self, figure: _Figure, label: str, about: dict[str, Any]) -> dict[str, Any]:
        value = whole_if_possible(figure.val) if isinstance(figure.val, float) else figure.val
        words, period = _period(figure.start, figure.end)
        unit = "" if about["unit"] == "pure" else f" {about['unit']}"
        return {
            "text": f"{self._company} {label} {words}: {figure_text(value)}{unit}",
            "kind": "observation",
            "symbols": [self._cik],
            # With the period in the key, a later year does not supersede this one, and search still finds it.
            "fact_key": "/".join(map(str, (self._cik, *about.values(), period))),
            "known_at": figure.filed,
            "valid_from": figure.end,
            "source": f"SEC EDGAR {figure.accn or ''}",
            "value": value,
            **about,
            "start": figure.start,
            "end": figure.end,
            "filed": figure.filed,
            "form": figure.form,
            "accn": figure.accn,
        }


def _filing_order(figure: _Figure) -> tuple[date, bool, str, float]:
    """Within a day, an amendment follows what it amends. The rest only keeps the file's order out of it."""
    return figure.filed, (figure.form or "").endswith("/A"), figure.accn or "", figure.val


def _period(start: date | None, end: date) -> tuple[str, str]:
    """In words, and as the end of a key."""
    if start is None:
        return f"as of {end}", f"instant/{end}"
    for span, days in _SPANS.items():
        if (end - start).days + 1 in days:
            return f"for the {span} ended {end}", f"{span.replace(' ', '-')}/{start}..{end}"
    return f"for the period from {start} to {end}", f"other/{start}..{end}"
