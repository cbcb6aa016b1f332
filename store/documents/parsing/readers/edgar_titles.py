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
# EDGAR tells namesakes apart with a suffix such as "/DE/".
_STATE = re.compile(r" ?[/\\](?: ?[A-Z]{2,3} ?[/\\]?)?$")


def title_from_tags(fields: Mapping[str, str]) -> str | None:
    company, year, period, form, date = (fields.get(name, "") for name in DEI_FIELDS)
    when = f"{year} {period if period.startswith('Q') else ''}" if year else date
    return " ".join(f"{_STATE.sub('', company)} {when} {form}".split()) if company and form else None


def title_from_header(header: str) -> str | None:
    # An insider's form names the insider first, and is about the issuer.
    issuer = re.search("^(?:ISSUER:|<ISSUER>)", header, re.M)
    company = _field(header[issuer.end() if issuer else 0 :], "COMPANY CONFORMED NAME:|<CONFORMED-NAME>")
    form = _field(header, "CONFORMED SUBMISSION TYPE:|<TYPE>")
    period = _field(header, "CONFORMED PERIOD OF REPORT:|<PERIOD>")
    if not company or not form:
        return None
    company = _STATE.sub("", company)
    return " ".join(
        f"{company.title() if company.isupper() else company} {_when(period, form)} {form}".split()
    )


def _field(header: str, labels: str) -> str:
    found = re.search(rf"(?:{labels})[ \t]*(.{{1,200}})", header)
    return found[1].strip() if found else ""


def _when(period: str, form: str) -> str:
    """The header names no fiscal year, so only an annual report gets a bare year."""
    if not re.fullmatch("[0-9]{8}", period):
        return ""
    if form.startswith(("10-K", "20-F", "40-F")):
        return str(int(period[:4]) - (period[4:] <= "0107"))  # A 53rd week spills into January.
    return f"{period[:4]}-{period[4:6]}-{period[6:]}"
