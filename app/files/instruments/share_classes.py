"""Telling a rename from a second share class, where a file has one id for a whole company.

The master takes a new symbol under the same id for a rename. So each further class needs an id of its own,
such as `0001652044:GOOGL`. The first to be known keeps the company's, so no id tells of a later class.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from ....client.importing.values.dates import instant
from .reading import Version

_CLASS_IN_NAME = re.compile(r"\b(?i:class|series|cl|ser)\.? ([A-Z])\b|'([A-Z])'$")
_CLASS_IN_SYMBOL = re.compile(r"(\w+)[-./ ]([ABC])")  # Other letters name an exchange, as in KFT.N.
_UNDATED = datetime.max.replace(tzinfo=UTC)


@dataclass
class _Share:
    """One class, as the rows so far describe it."""

    instrument_id: str
    symbols: set[str]
    latest: Version


def separate_share_classes(versions: list[Version], held: Mapping[str, Iterable[str]]) -> list[Version]:
    """Sets the ids, and returns the versions in order. `held` has the symbols of the ids already stored."""
    stored: dict[tuple[str, str], str] = {}
    for instrument_id, symbols in held.items():
        company = instrument_id.rpartition(":")[0]
        for symbol in map(_plain, symbols):
            stored[instrument_id, symbol] = instrument_id
            stored.setdefault((company, symbol), instrument_id)
    companies: dict[str, list[Version]] = defaultdict(list)
    for version in versions:
        companies[version.fields["instrument_id"]].append(version)
    for company, rows in companies.items():
        # Among rows that start together, those already stored choose their ids first. The rest keep
        # the file's order, because the SEC lists a company's common stock before its notes and warrants.
        rows.sort(key=lambda row: (_start(row), (company, _symbol(row)) not in stored))
        shares: list[_Share] = []
        for row in rows:
            share = _share_of(row, shares, stored.get((company, _symbol(row))))
            share.symbols.add(_symbol(row))
            share.latest = row
            row.fields["instrument_id"] = share.instrument_id
        if len(shares) > 1 and not any(row.fields.keys() & {"cik", "company_id"} for row in rows):
            rows += _join(company, rows)
    ordered = [row for rows in companies.values() for row in rows]
    return sorted(ordered, key=lambda row: _time(row, "known_at"))


def _join(company: str, rows: list[Version]) -> list[Version]:
    """Give the classes a `company_id`, but only from when a second is known: any sooner would tell of it.

    Returns the further version that the first class needs for that, if any.
    """
    by_time = sorted(rows, key=lambda row: _time(row, "known_at"))
    first_id = by_time[0].fields["instrument_id"]
    second = next(row for row in by_time if row.fields["instrument_id"] != first_id)
    joined_at = _time(second, "known_at")
    for row in rows:
        if _time(row, "known_at") >= joined_at:
            row.fields["company_id"] = company
    last = [
        row
        for row in by_time
        if row.fields["instrument_id"] == first_id and _time(row, "known_at") <= joined_at
    ][-1]
    if "company_id" in last.fields:
        return []
    return [Version(last.place, last.fields | {"known_at": second.fields["known_at"], "company_id": company})]


def _share_of(row: Version, shares: list[_Share], stored_id: str | None) -> _Share:
    """The class that the row continues, or else a new one, which is added to `shares`."""
    company, symbol = row.fields["instrument_id"], _symbol(row)
    if same := [share for share in shares if symbol in share.symbols or share.instrument_id == stored_id]:
        return same[0]
    if not stored_id and (renamed := [share for share in shares if not _coexist(share.latest, row)]):
        return max(renamed, key=lambda share: _first_word(share.latest) == _first_word(row))
    is_taken = any(share.instrument_id == company for share in shares)
    shares.append(
        _Share(stored_id or (f"{company}:{row.fields['symbol']}" if is_taken else company), set(), row)
    )
    return shares[-1]


def _coexist(earlier: Version, later: Version) -> bool:
    if _start(earlier) == _start(later):
        return True
    if "valid_to" in earlier.fields and _time(earlier, "valid_to").date() > _start(later).date():
        return True
    first, second = _class(earlier), _class(later)
    if first and second:
        return first != second
    # The first class often goes by the bare name, and the second adds its letter to that.
    return bool(second) and _name(later).startswith(_name(earlier))


def _class(row: Version) -> str | None:
    if found := _CLASS_IN_NAME.search(" ".join(row.fields["names"][:1])):
        return found[1] or found[2]
    found = _CLASS_IN_SYMBOL.fullmatch(row.fields["symbol"])
    return found[2] if found else None


def _name(row: Version) -> str:
    return " ".join(re.findall(r"\w+", " ".join(row.fields["names"][:1]).casefold()))


def _first_word(row: Version) -> str:
    return _name(row).partition(" ")[0]


def _symbol(row: Version) -> str:
    return _plain(row.fields["symbol"])


def _plain(symbol: str) -> str:
    """Vendors write BRK.B, BRK-B and BRK/B."""
    return re.sub(r"[-./ ]", ".", symbol.upper())


def _start(row: Version) -> datetime:
    return _time(row, "valid_from" if "valid_from" in row.fields else "known_at")


def _time(row: Version, name: str) -> datetime:
    return instant(row.fields[name], bare_is_end=False) if name in row.fields else _UNDATED
