"""`import`: memories from a file."""

import sys
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...client.importing.conversion import Conversion, Options
from ...client.importing.mapping import FIELDS, option
from ...client.importing.rows import FileError
from ...client.importing.spool import Spool
from ...client.importing.values.dates import ORDERS
from ...client.importing.values.numbers import DECIMAL_MARKS
from ...schema.errors import ServiceError
from ..datadir import NotRunningError
from ..files.readers.formats import FORMATS, conversion_of
from ..files.rejects import write_rejects
from .output import echo, json_text, one_line, print_json
from .support import connect, json_option, list_option, options, time_zone

if TYPE_CHECKING:
    from ...client import MemoryClient
    from ...client.importing.importer import Importer

SHOWN_ROWS = 5
SHOWN_PROBLEMS = 10

_FIELD_HELP = {
    "text": "What to remember.",
    "kind": "Or one of observation, conclusion, decision, lesson, note.",
    "visibility": "Or one of private, pool, tenant.",
    "payload": "JSON. The columns that fill no field are added to it.",
    "known_at": "When a row became knowable. A bare date is that day's end. Default: now.",
    "valid_from": "When it begins to hold. A dated fact needs it.",
    "fact_key": "Such as '{Ticker}/price_target'.",
    "agent_id": "Whom to store it for. For coordinators and admins.",
}


def _delimiter(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or text in '"\r\n ':
        raise ValueError("must be one character, such as ';', or the word tab.")
    return text


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options(*(click.option(option(name), metavar="COLUMN", help=_FIELD_HELP.get(name)) for name in FIELDS))
@list_option("--ignore", help="Columns to leave out.")
@click.option(
    "--timezone", type=time_zone, metavar="ZONE", help="For times with no zone. Default: the server's."
)
@click.option("--date-order", type=click.Choice(ORDERS), help="How to read 01/02/2024.")
@click.option("--decimal", type=click.Choice(DECIMAL_MARKS), help="How to read 12.000: its decimal mark.")
@click.option("--format", type=click.Choice(FORMATS), help="Default: from the file's name and content.")
@click.option("--encoding", metavar="NAME", help="If it is not UTF-8, UTF-16 or Windows-1252.")
@click.option("--delimiter", type=_delimiter, metavar="CHAR", help="If it is not a comma, ;, | or tab.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--header-line", type=click.IntRange(1), metavar="N", help="The line that names the columns.")
@click.option("--rows", metavar="PATH", help="Where the rows are in a JSON object, such as filings.recent.")
@click.option("--series", metavar="ID", help="The series of FRED's vintages. Default: the file's name.")
@click.option("--dry-run", is_flag=True, help="Check every row and show the first ones. Store nothing.")
@click.option("--skip-bad", is_flag=True, help="Store the good rows, and write the bad ones to a file.")
@click.option(
    "--rejects",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where --skip-bad writes. Default: NAME.rejects.csv or .jsonl in this folder.",
)
@json_option
def import_file(
    file: Path, dry_run: bool, skip_bad: bool, rejects: Path | None, as_json: bool, **given: Any
) -> None:
    """Store the rows of a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file.

    Obvious columns are found by name, and the rest go to the payload. If any row is bad, nothing is
    stored. Running it again adds no duplicates. The SEC's companyfacts and FRED's vintages become facts,
    each version known from the day on which it came out.

    \b
    Wherever an option takes a COLUMN, it takes any of:
      Headline                      that column, in any letter case
      content.title                 a path through objects and lists
      value:AAPL                    the same value for every row
      '{Ticker} closed at {Close}'  a text made from columns
    """
    fields = {name: value for name in FIELDS if (value := given.pop(name)) is not None}
    if rejects and not skip_bad:
        raise click.UsageError("--rejects needs --skip-bad.")
    if rejects and rejects.exists() and rejects.samefile(file):
        raise click.UsageError("--rejects would overwrite the file that is being imported.")
    client = _connect(optional=dry_run)
    try:
        with closing(Spool()) as spool:
            conversion, importer = _check(file, Options(fields, **given), spool, client)
            refused = spool.count("bad") > 0 and not skip_bad
            written = None
            if spool.count("bad") and skip_bad and not dry_run:
                written = _write_rejects(rejects, file, conversion, spool)
            if not (dry_run or refused):
                _store(importer, spool)
            summary = _summary(conversion, importer, spool, written, dry_run)
    except FileError as error:
        raise click.ClickException(f"{one_line(file.name)}: {one_line(str(error), 2_000)}") from None
    except OSError as error:
        raise click.ClickException(f"{error.filename or file}: {error.strerror}.") from None
    if as_json:
        print_json(summary)
    else:
        _print(summary, conversion.layout.position, dry_run)
    if refused:
        raise click.ClickException("Nothing was stored. Fix the bad rows, or give --skip-bad.")


def _connect(*, optional: bool) -> "MemoryClient | None":
    try:
        return connect(retries=5)
    except NotRunningError:
        if optional:
            return None
        raise


def _check(
    file: Path, choices: Options, spool: Spool, client: "MemoryClient | None"
) -> tuple[Conversion, "Importer"]:
    from ...client.importing.importer import Importer

    with _progress("Scanning", None) as advance:
        conversion = conversion_of(file, choices, lambda: advance(1))
    importer = Importer(conversion, spool, client)
    with _progress("Reading", conversion.row_count) as advance:
        importer.read(advance)
    if client is None:
        importer.notes.append("No server is running, so it has not checked the rows.")
    else:
        with _progress("Checking", spool.count("new")) as advance:
            importer.check(advance)
    return conversion, importer


def _write_rejects(chosen: Path | None, source: Path, conversion: Conversion, spool: Spool) -> Path:
    path = chosen or Path(f"{source.stem}.rejects.{'csv' if conversion.layout.tabular else 'jsonl'}")
    try:
        write_rejects(path, conversion, spool)
    except OSError as error:
        raise click.ClickException(
            f"Cannot write {path} ({error.strerror}), so nothing was stored. Name another with --rejects."
        ) from None
    return path


def _store(importer: "Importer", spool: Spool) -> None:
    try:
        with _progress("Storing", spool.count("new")) as advance:
            importer.store(advance)
    except (ServiceError, FileError, KeyboardInterrupt):
        stored = spool.count("stored")
        echo(f"Stopped after storing at least {stored:,}. Run the same command to continue.", err=True)
        raise


@contextmanager
def _progress(label: str, total: int | None) -> Generator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total)
        yield lambda rows: bar.advance(task, rows)


def _summary(
    conversion: Conversion, importer: "Importer", spool: Spool, rejects: Path | None, dry_run: bool
) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "rows": conversion.row_count + conversion.layout.repeats,
        "stored": spool.count("stored"),
        "pending": importer.pending,
        "already_stored": spool.count("existing"),
        "repeated": spool.count("repeat") + conversion.layout.repeats,
        "bad": spool.count("bad"),
        "fields": {name: str(source) for name, source in conversion.map.sources.items()},
        "payload_columns": conversion.map.payload_columns,
        "problems": [
            {"line": line, "problem": problem}
            for _, line, problem in islice(spool.problems(), SHOWN_PROBLEMS)
        ],
        "rejects": str(rejects) if rejects else None,
        "notes": importer.notes,
    }
    if dry_run:
        summary["first_rows"] = [row.memory for row in islice(spool.new_rows(), SHOWN_ROWS)]
    return summary


def _print(summary: dict[str, Any], position: str, dry_run: bool) -> None:
    sources = [f"{name} from {source}" for name, source in summary["fields"].items()]
    if summary["payload_columns"]:
        sources.append(f"payload from {', '.join(summary['payload_columns'])}")
    echo(one_line(f"Taking {'; '.join(sources)}.", 600))
    for note in summary["notes"]:
        echo(one_line(note, 600))
    for memory in summary.get("first_rows", ()):
        echo(json_text(memory))
    for found in summary["problems"]:
        echo(one_line(f"{position.capitalize()} {found['line']}: {found['problem']}"), err=True)
    if summary["bad"] > SHOWN_PROBLEMS:
        echo(f"... and {summary['bad'] - SHOWN_PROBLEMS:,} more.", err=True)
    labels = {
        "pending": "of them waiting for review",
        "already_stored": "already stored",
        "repeated": "repeated in the file",
        "bad": "bad" + (f" (written to {summary['rejects']})" if summary["rejects"] else ""),
    }
    counts = ["none stored (dry run)" if dry_run else f"{summary['stored']:,} stored"]
    counts += [f"{summary[name]:,} {label}" for name, label in labels.items() if summary[name]]
    echo(f"{summary['rows']:,} {'row' if summary['rows'] == 1 else 'rows'}: {', '.join(counts)}.")
