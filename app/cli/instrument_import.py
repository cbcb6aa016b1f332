"""`instruments import`: the security master from a table."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...client.importing.mapping import option
from ...client.importing.options import Options
from ...schema.errors import ServiceError
from ...schema.instruments import INSTRUMENTS_PER_BATCH
from ..files.instruments.reading import COLUMNS, MasterFile, Version
from ..files.instruments.share_classes import separate_share_classes
from ..files.readers.formats import FORMATS
from ..files.records import BadRows
from .output import echo, json_text, one_line, print_json
from .progress import counting
from .support import connect, json_option, options
from .tables import explained, table_options
from .views import counted

if TYPE_CHECKING:
    from ...client import MemoryClient

_SHOWN = 5
_IN_BATCH = re.compile(r"instruments\[(\d+)\][.:]? ?")
_HELP = {
    "id": "An id that outlasts a rename, such as the CIK.",
    "known_at": "When a row became knowable. A bare date is that day's end. Default: now.",
    "valid_from": "When its symbol and name begin to hold.",
    "valid_to": "When it is delisted.",
    "company_id": "Joins share classes that have no CIK.",
}


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options(*(click.option(option(name), metavar="COLUMN", help=_HELP.get(name)) for name in COLUMNS))
@table_options
@click.option("--format", type=click.Choice(FORMATS), help="Default: from the file's name and content.")
@click.option("--dry-run", is_flag=True, help="Check every row and show the first ones. Store nothing.")
@json_option
def import_instruments(file: Path, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Load instruments from a table, or from the SEC's company_tickers.json.

    Obvious columns are found by name. A later row with the same id is a rename, unless it is plainly another
    share class. If any row is bad, nothing is stored. Running it again adds nothing.
    """
    fields = {name: value for name in COLUMNS if (value := given.pop(name)) is not None}
    client = connect(retries=5)
    with explained(f"{file.name}: "):
        master = MasterFile(file, Options(fields, **given))
        versions = master.versions()
        row_count, ids = len(versions), {version.fields["instrument_id"] for version in versions}
        held = {
            one.instrument_id: [one.symbol, *one.former_symbols]
            for one in client.iter_instruments(limit=1_000)
        }
        versions = separate_share_classes(versions, held)
        added = _store(client, versions, dry_run=dry_run)
    separated = {version.fields["instrument_id"] for version in versions}
    if classes := sorted(separated - ids):
        named = ", ".join(classes[:_SHOWN]) + (
            f" and {len(classes) - _SHOWN:,} more" if classes[_SHOWN:] else ""
        )
        master.notes.append(f"Taken for further share classes, with ids of their own: {named}.")
    summary: dict[str, Any] = {
        "rows": row_count,
        "instruments": len(separated),
        "stored": 0 if dry_run else added,
        "unchanged": len(versions) - added,
        "fields": {name: str(source) for name, source in master.sources.items()},
        "notes": master.notes,
    }
    if dry_run:
        summary["first_rows"] = [version.fields for version in versions[:_SHOWN]]
    (print_json if as_json else _print)(summary)


def _store(client: "MemoryClient", versions: list[Version], *, dry_run: bool) -> int:
    """How many are new. One batch is stored whole or not at all; several are all checked first."""
    size = INSTRUMENTS_PER_BATCH
    batches = [versions[start : start + size] for start in range(0, len(versions), size)]
    added = 0
    for is_check in [True] * (dry_run or len(batches) > 1) + [False] * (not dry_run):
        added = 0
        with counting("Checking" if is_check else "Storing", len(versions)) as advance:
            for batch in batches:
                added += _send(client, batch, dry_run=is_check)
                advance(len(batch))
    return added


def _send(client: "MemoryClient", batch: list[Version], *, dry_run: bool) -> int:
    instruments: list[Any] = [version.fields for version in batch]
    try:
        return client.store_instruments(instruments, dry_run=dry_run).added
    except ServiceError as error:
        if not (found := _IN_BATCH.match(error.field or "")):
            raise
        raise BadRows(
            [f"{batch[int(found[1])].place.capitalize()}: {_IN_BATCH.sub('', str(error))}"]
        ) from None


def _print(summary: dict[str, Any]) -> None:
    taken = "; ".join(f"{name} from {source}" for name, source in summary["fields"].items())
    for line in (f"Taking {taken}.", *summary["notes"]):
        echo(one_line(line, 600))
    for row in summary.get("first_rows", ()):
        echo(json_text(row))
    counts = ["none stored (dry run)" if "first_rows" in summary else f"{summary['stored']:,} stored"]
    counts += [f"{summary['unchanged']:,} unchanged"] * bool(summary["unchanged"])
    whole = f"{counted(summary['rows'], 'row')} of {counted(summary['instruments'], 'instrument')}"
    echo(f"{whole}: {', '.join(counts)}.")
