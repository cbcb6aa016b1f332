"""What an option or a manifest's cell says of a document."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ....client.importing.mapping import OWNER
from ....client.importing.options import Options
from ....client.importing.rows import BadRow, FileError
from ....client.importing.values.cells import as_list, is_missing
from ....client.importing.values.dates import DateColumn
from ....schema.documents import StoreDocument
from ..records import NO_SYMBOL, cell_text

FIELDS = (
    "title",
    "known_at",
    "symbols",
    "keywords",
    "kind",
    "visibility",
    "source",
    "amends",
    "review",
    *OWNER,
)

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class DocumentFile:
    path: Path
    fields: dict[str, Any] = field(default_factory=dict[str, Any])  # The client's keyword arguments.
    original: Path | None = None  # The file of the same import that it amends.
    is_dated_by_manifest: bool = False
    notes: list[str] = field(default_factory=list[str])


def field_value(name: str, cell: Any) -> Any:
    """None if it is empty. Raises `BadRow`."""
    if name in ("symbols", "keywords"):
        cell = str(cell).upper() if isinstance(cell, bool) else cell  # A spreadsheet's reading of TRUE.
        value = None if str(cell).strip() in NO_SYMBOL else as_list(cell) or None
    elif (value := cell_text(cell)) is None or is_missing(value):
        return None
    elif name == "review":
        value = _BOOLEANS.get(value.lower(), value)
    elif name in ("kind", "visibility"):
        value = value.lower()
    try:
        msgspec.convert({name: value}, StoreDocument)
    except msgspec.ValidationError as error:
        cause = str(error).partition(" - at ")[0].replace("Invalid enum value", f"There is no {name}")
        raise BadRow(f"{cause.replace('`', '')}.") from None
    return value


def typed_date(text: str, options: Options, *, bare_is_end: bool = True) -> str:
    """A date as a person types it, in ISO 8601. Raises `BadRow` or `FileError`."""
    column = DateColumn("the date", options.date_order, options.timezone, bare_is_end=bare_is_end)
    column.observe(text, "as given")
    column.observe("2000-01-01 12:00", "")  # A midnight that someone types is meant, unlike a program's.
    column.choose_order()
    return column.iso_text(text)


def stated_value(name: str, text: str, flag: str, options: Options) -> Any:
    """Raises `FileError`."""
    try:
        return typed_date(text, options) if name == "known_at" and text else field_value(name, text)
    except (BadRow, FileError) as error:
        raise FileError(f"{flag}: {error}") from None
