"""A title such as "Acme Corp 2023 Q2 10-Q", from what a filing states about itself."""

import re
from collections.abc import Mapping

DEI_FIELDS = (
    "dei:EntityRegistrantName",
    "dei:DocumentFiscalYearFocus",
    "dei:DocumentFiscalPeriodFocus",
    "dei:DocumentType",
    "dei:DocumentPeriodEndDate",
)
_STATE = re.compile(r" ?[/\\][A-Z]{2,3}[/\\]?$")  # EDGAR tells namesakes apart with a suffix such as "/DE/".


def title_from_tags(fields: Mapping[str, str]) -> str | None:
    company, year, period, form, date = (fields.get(name, "") for name in DEI_FIELDS)
    when = f"{year} {period if period.startswith('Q') else ''}" if year else date
    return " ".join(f"{company} {when} {form}".split()) if company and form else None


def title_from_header(header: str) -> str | None:
    company, form, period = (
        found[1].strip() if (found := re.search(rf"(?:{labels})[ \t]*(.{{1,200}})", header)) else ""
        for labels in (
            "COMPANY CONFORMED NAME:|<CONFORMED-NAME>",
            "CONFORMED SUBMISSION TYPE:|<TYPE>",
            "CONFORMED PERIOD OF REPORT:|<PERIOD>",
        )
    )
    if not company or not form:
        return None
    # The header names no fiscal year, so only an annual report gets a bare year.
    when = f"{period[:4]}-{period[4:6]}-{period[6:8]}" if len(period) == 8 else ""
    if when and form.startswith(("10-K", "20-F", "40-F")):
        when = (
            str(int(period[:4]) - (period[4:] <= "0107")) if period.isdigit() else ""
        )  # A 53rd week spills over.
    company = _STATE.sub("", company)
    return " ".join(f"{company.title() if company.isupper() else company} {when} {form}".split())
