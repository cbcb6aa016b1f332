"""The rows of a security master."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, cast

import msgspec

from ....client.importing.mapping import CONSTANT, Source, option
from ....client.importing.names import holds_symbols
from ....client.importing.options import Options
from ....client.importing.paths import last_step
from ....client.importing.rows import BadRow, FileError, FileRow
from ....client.importing.values.cells import is_missing
from ....client.importing.values.dates import instant
from ....schema.instruments import NewInstrument
from ..records import NO_SYMBOL, Records, cell_text, hints_for

# Each field's usual column names, best first. `date_added`, `start_date` and their like are left out on
# purpose: they tell of membership of an index, and were filled in later.
COLUMNS = {
    "id": "instrument_id security_id permno id",
    "symbol": "symbol ticker ticker_symbol trading_symbol stock_symbol tic",
    "name": "name names company_name security_name issuer_name company security issuer title comnam conm",
    "known_at": "",
    "valid_from": "valid_from effective_from effective_date namedt",
    "valid_to": "valid_to valid_until effective_to delisted delisted_at delisting_date nameendt",
    "cik": "cik cik_str cik_number cik_code sec_cik central_index_key",
    "isin": "isin isin_code",
    "figi": "figi composite_figi",
    "cusip": "cusip",
    "company_id": "company_id issuer_id permco",
    "sector": "sector gics_sector",
    "exchange": "exchange primary_exchange listing_exchange",
}
_TIMES = ("known_at", "valid_from", "valid_to")
_SEC_COLUMNS = ({"cik_str", "ticker", "title"}, {"cik", "name", "ticker", "exchange"})
_KEPT_AS_TEXT = re.compile(r"'(.+)|=\"(.*)\"")  # Two ways to stop a spreadsheet from dropping zeros.
_CIK = re.compile(r"(?:CIK[ :]?)?(\d{1,10}|\d{1,3}(?:[,. ]\d{3})+)(?:[.,]00?)?", re.IGNORECASE | re.ASCII)
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?E\+\d\d?", re.IGNORECASE)
_NO_END = re.compile(r"9999|2999")
_FOOTER = re.compile(r"\w+ [\w ]+: ")  # Nasdaq's lists end with "File Creation Time: ...".


@dataclass
class Version:
    place: str  # Such as "line 3".
    fields: dict[str, Any]


class MasterFile:
    def __init__(self, path: Path, options: Options) -> None:
        """Chooses the columns. Raises `FileError`."""
        keys = [options.fields["symbol"]] if "symbol" in options.fields else COLUMNS["symbol"].split()
        records = Records(path, hints_for(keys, " ".join(COLUMNS.values()).split(), options), options)
        self._records = records
        self._is_sec = set(records.columns.names) in _SEC_COLUMNS
        self.notes = records.notes
        self.sources = self._choose(options)
        self._id_is_cik = self.sources["id"] == self.sources.get("cik")
        self._dates = {
            name: records.dates(source, bare_is_end=name == "known_at")
            for name, source in self.sources.items()
            if name in _TIMES
        }

    def versions(self) -> list[Version]:
        """Raises `BadRows`."""
        rows = self._records.convert(self._version)
        versions = [version for version in rows if version]
        if unlisted := len(rows) - len(versions):
            self.notes.append(f"Left out, as the SEC gives them no ticker: {unlisted:,}.")
        if versions and not versions[-1].fields["names"] and _FOOTER.match(versions[-1].fields["symbol"]):
            self.notes.append(f"Left out, as a footer: {versions.pop().place}.")
        self._warn(versions)
        return versions

    def _choose(self, options: Options) -> dict[str, Source]:
        records = self._records
        unset = {name for name, text in options.fields.items() if text == CONSTANT}
        sources = {
            name: records.source(text, option(name))
            for name, text in options.fields.items()
            if name not in unset
        }
        for name, usual in COLUMNS.items():
            if name not in options.fields and (column := records.named(usual.split())):
                sources[name] = Source.of(column)
        taken = {source.column for source in sources.values()}
        free = [path for path in records.paths if path not in taken]
        if "symbol" not in sources:
            found = [path for path in free if holds_symbols(path, records.columns.examples[path])]
            if not found:
                raise FileError(f"Name the column of tickers with --symbol. {records.columns.listed()}")
            sources["symbol"] = Source.of(found[0])
        if "known_at" not in options.fields and (source := records.known_at(free)):
            sources["known_at"] = source
        if "id" not in sources:
            lasting = (
                sources[name] for name in ("cik", "figi", "isin", "cusip") if self._is_full(sources, name)
            )
            sources["id"] = next(lasting, sources["symbol"])
        elif "cik" not in sources.keys() | unset and "cik" in last_step(sources["id"].column or ""):
            sources["cik"] = sources["id"]
        return {name: sources[name] for name in COLUMNS if name in sources}

    def _is_full(self, sources: dict[str, Source], name: str) -> bool:
        column = sources[name].column if name in sources else None
        rows = (row for row in self._records.rows if not row.problem)
        return bool(column) and not any(is_missing(sources[name].value(row.cells)) for row in rows)

    def _version(self, row: FileRow) -> Version | None:
        fields = {name: value for name in self.sources if (value := self._value(name, row))}
        if self._is_sec and "symbol" not in fields:
            return None
        for name in ("id", "symbol", "known_at"):
            if name in self.sources and name not in fields:
                raise BadRow(f"{self.sources[name]}: It is empty.")
        fields["instrument_id"], fields["names"] = fields.pop("id"), fields.pop("name", [])
        try:
            msgspec.convert(fields, NewInstrument)
        except msgspec.ValidationError as error:
            cause, _, name = str(error).replace("`", "").partition(" - at $.")
            raise BadRow(f"{name}: {cause}.") from None
        return Version(self._records.place(row), fields)

    def _value(self, name: str, row: FileRow) -> str | list[str] | None:
        source = self.sources[name]
        if name in self._dates:
            written = str(source.value(row.cells))
            is_open = name == "valid_to" and _NO_END.search(written[:10]) and not _is_timestamp(written)
            return None if is_open else self._dates[name](row)
        try:
            cell = source.value(row.cells)
            if name == "name":
                cells = cast("list[Any]", cell) if isinstance(cell, list) else [cell]
                return [text for one in cells if not is_missing(one) and (text := cell_text(one))]
            if source == self.sources["symbol"]:
                return _symbol(cell)
            if is_missing(cell) or not (text := _code(cell)):
                return None
            if name == "cik" or (name == "id" and self._id_is_cik):
                return _cik(text)
            if _SCIENTIFIC.fullmatch(text):
                raise BadRow(f"A spreadsheet has made {text} of it. Save the column as text.")
            return text.zfill(9) if source == self.sources.get("cusip") and _lost_zeros(text) else text
        except BadRow as error:
            raise BadRow(f"{source}: {error}") from None

    def _warn(self, versions: list[Version]) -> None:
        sources, notes, records = self.sources, self.notes, self._records
        if self._is_sec:
            notes.append("This is the SEC's list of tickers. Each company's id is its CIK.")
        if "known_at" not in sources:
            notes.append(
                "Warning: the file has no dates of when its rows became known, so they are known from now. "
                "Its names are hindsight: a backtest will not see them, and backdating them with "
                "--known-at value:DATE would show it later names."
            )
        elif not sources["known_at"].columns:
            notes.append(
                "Warning: all rows have one date. A name that came after it is hindsight to a backtest."
            )
        used = {column for source in sources.values() for column in source.columns}
        if unused := records.dated(path for path in records.paths if path not in used):
            notes.append(f"The dates in {', '.join(unused[:5])} are not used.")
        if early := sum(_ends_after_known(version.fields) for version in versions):
            notes.append(
                f"Warning: in {early:,} of the rows, {sources['valid_to']} is later than the row is known, "
                "so a backtest can read that end early. Give the end a row of its own, dated when announced."
            )
        if sources["id"] == sources["symbol"]:
            notes.append(
                "The symbols serve as ids, so a rename is not followed. Name a lasting one with --id."
            )
            if reused := _with_several_names(versions):
                notes.append(
                    f"Warning: rows with different names share {len(reused):,} of the symbols, such as "
                    f"{', '.join(reused[:5])}. Each counts as one company, even if it was reused."
                )
        if "name" not in sources:
            notes.append("With no names, only tickers are linked. Name their column with --name.")
        examples = records.columns.examples[sources["symbol"].column or ""]
        if any(type(cell) in (int, float) for cell in examples):
            notes.append("Some symbols are saved as numbers, so one such as 0700 may have lost its zeros.")


def _is_timestamp(written: str) -> bool:
    """A count of seconds may hold 9999 by chance. Eight digits are a date, as in 99991231."""
    return written.isdecimal() and len(written) > 8


def _code(cell: Any) -> str | None:
    text = cell_text(cell)
    kept = _KEPT_AS_TEXT.fullmatch(text or "")
    return kept[1] or kept[2] if kept else text


def _symbol(cell: Any) -> str | None:
    if isinstance(cell, date):
        raise BadRow(f"A spreadsheet has made the date {cell} of it. Save the column as text.")
    text = str(cell).upper() if isinstance(cell, bool) else _code(cell)
    return None if text in NO_SYMBOL else text


def _cik(text: str) -> str:
    if _SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number.as_tuple().exponent != 0:
            raise BadRow(f"{text} may have lost digits, as when a spreadsheet saves a long number.")
        text = str(int(number))
    if not (found := _CIK.fullmatch(text)):
        raise BadRow(f"{text[:40]!r} is not a CIK, which has up to ten digits.")
    return re.sub(r"\D", "", found[1]).zfill(10)


def _lost_zeros(cusip: str) -> bool:
    """Eight digits may be a CUSIP without its check digit, so add zeros only if the check then holds."""
    if not (cusip.isascii() and cusip.isdecimal()):
        return False
    *digits, check = map(int, cusip.zfill(9))
    return (sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(digits)) + check) % 10 == 0


def _with_several_names(versions: list[Version]) -> list[str]:
    """The symbols whose rows differ in name."""
    names: dict[str, set[str]] = {}
    for version in versions:
        names.setdefault(version.fields["symbol"], set()).update(version.fields["names"][:1])
    return [symbol for symbol, found in names.items() if len(found) > 1]


def _ends_after_known(fields: dict[str, Any]) -> bool:
    if not fields.keys() >= {"known_at", "valid_to"}:
        return False
    return instant(fields["known_at"]) < instant(fields["valid_to"], bare_is_end=False) < datetime.now(UTC)
