"""`import`: documents, or memories from a table."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ...client.importing.conversion import Conversion, Options
from ...client.importing.mapping import FIELDS, option
from ...client.importing.rows import FileError
from ...client.importing.spool import Spool
from ...client.importing.values.numbers import DECIMAL_MARKS
from ...schema.documents import Format
from ...schema.errors import ServiceError
from ..datadir import NotRunningError
from ..files.documents.fields import FIELDS as DOCUMENT_FIELDS
from ..files.documents.kinds import TEXT_SUFFIXES, has_known_suffix, is_plain_text
from ..files.documents.selection import is_table, select
from ..files.readers.formats import FORMATS, conversion_of
from ..files.rejects import write_rejects
from .document_import import DocumentImport, skipped_lines
from .output import echo, json_text, one_line, print_json
from .progress import counting
from .support import connect, json_option, options
from .tables import SHOWN_PROBLEMS, explained, table_options

if TYPE_CHECKING:
    from ...client import MemoryClient
    from ...client.importing.importer import Importer

SHOWN_ROWS = 5
DOCUMENT_FORMATS = get_args(Format)

_EVERY_ONE = "value:true"
_FIELD_HELP = {
    "text": "What to remember.",
    "kind": "Or one of observation, conclusion, decision, lesson, note.",
    "visibility": "Or one of private, pool, tenant.",
    "payload": "JSON. The columns that fill no field are added to it.",
    "known_at": "When it became knowable. A bare date is that day's end. Default: now.",
    "valid_from": "When it begins to hold. A dated fact needs it.",
    "fact_key": "Such as '{Ticker}/price_target'.",
    "agent_id": "Whom to store it for. For coordinators and admins.",
}


def _field_option(name: str) -> Callable[[Any], Any]:
    if name == "review":
        bare: dict[str, Any] = {"is_flag": False, "flag_value": _EVERY_ONE}
        return click.option("--review", metavar="[COLUMN]", help="Hold them for a person to verify.", **bare)
    metavar = "COLUMN|VALUE" if name in DOCUMENT_FIELDS else "COLUMN"
    return click.option(option(name), metavar=metavar, help=_FIELD_HELP.get(name))


@click.command("import")
@click.argument("file", nargs=-1, metavar="FILE...", type=click.Path(exists=True, path_type=Path))
@click.option("--title", metavar="TEXT", help="A document's. Name the company, period and form.")
@click.option("--amends", metavar="ID", help="The document that this one replaces.")
@click.option("--allow-scanned", is_flag=True, help="Keep the text of a PDF that has many scanned pages.")
@click.option(
    "--manifest",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of documents: each one's file, title, date and symbols.",
)
@click.option("--file-column", metavar="COLUMN", help="The manifest's column of files.")
@options(*map(_field_option, FIELDS))
@table_options
@click.option("--decimal", type=click.Choice(DECIMAL_MARKS), help="How to read 12.000: its decimal mark.")
@click.option(
    "--format",
    type=click.Choice([*FORMATS, *DOCUMENT_FORMATS]),
    help="Default: from the file's name and content.",
)
@click.option("--series", metavar="ID", help="The series of FRED's vintages. Default: the file's name.")
@click.option(
    "--dry-run", is_flag=True, help="Check everything and show what would be stored. Store nothing."
)
@click.option("--skip-bad", is_flag=True, help="Store the good rows, and write the bad ones to a file.")
@click.option(
    "--rejects",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where --skip-bad writes. Default: NAME.rejects.csv or .jsonl in this folder.",
)
@json_option
def import_file(
    file: tuple[Path, ...],
    manifest: Path | None,
    allow_scanned: bool,
    dry_run: bool,
    skip_bad: bool,
    rejects: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Store documents, or the rows of a table.

    Documents are PDF, HTML, docx, Markdown or text files, or folders of them. For those, options such as
    --known-at and --symbols take values, and a --manifest can give each file its own.

    A table is a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file. Obvious columns are found by name, and the
    rest go to the payload. If any row is bad, nothing is stored. The SEC's companyfacts and FRED's vintages
    become facts, each version known from the day on which it came out.

    Running an import again adds no duplicates.

    \b
    For a table, an option that takes a COLUMN takes any of:
      Headline                      that column, in any letter case
      content.title                 a path through objects and lists
      value:AAPL                    the same value for every row
      '{Ticker} closed at {Close}'  a text made from columns
    """
    if _is_a_file_after_review(given["review"], is_needed=not (file or manifest)):
        file, given["review"] = (Path(given["review"]), *file), _EVERY_ONE
    if not (file or manifest):
        raise click.UsageError("Give a FILE, a folder or a --manifest.")
    given["file"] = given.pop("file_column")
    names = (*FIELDS, "title", "amends", "file")
    fields = {name: value for name in names if (value := given.pop(name)) is not None}
    document_format = given.pop("format") if given["format"] in DOCUMENT_FORMATS else None
    choices = Options(fields, **given)
    with explained():
        may_be_table = len(file) == 1 and not (manifest or document_format)
        if may_be_table and is_table(file[0], choices, skip_bad=skip_bad):
            _refuse(
                fields.keys() - FIELDS | ({"allow_scanned"} if allow_scanned else set()), file[0], "a table"
            )
            could_be_document = is_plain_text(file[0]) or file[0].suffix.lower() in TEXT_SUFFIXES
            if could_be_document and not (choices.format or "text" in fields):
                echo(f"Taking {file[0]} for a table. If it is a document, give --format text.", err=True)
            _import_table(file[0], choices, dry_run, skip_bad, rejects, as_json)
            return
        selection = select(file, manifest, choices, has_format=bool(document_format))
    if not selection.documents:
        raise click.ClickException(one_line(" ".join(["There are no documents.", *skipped_lines(selection)])))
    for_tables = {"rejects": rejects, "series": choices.series, "decimal": choices.decimal}
    stray = fields.keys() - {*DOCUMENT_FIELDS, "file"} | {name for name in for_tables if for_tables[name]}
    if choices.format and not selection.has_manifest:
        raise click.UsageError(f"--format {choices.format} is for a table, which needs a command of its own.")
    _refuse(stray, selection.documents[0].path, "a document")
    encoding = None if selection.has_manifest else choices.encoding
    each = {"format": document_format, "allow_scanned": allow_scanned, "dry_run": dry_run}
    DocumentImport(connect(retries=5), selection, encoding, **each).run(as_json=as_json)


def _is_a_file_after_review(word: str | None, *, is_needed: bool) -> bool:
    """`--review` takes a column or nothing, so click gives it a FILE that comes next."""
    return word is not None and (is_needed or has_known_suffix(Path(word))) and Path(word).exists()


def _refuse(stray: set[str], file: Path, kind: str) -> None:
    if stray:
        flag = option("file_column" if min(stray) == "file" else min(stray))
        raise click.UsageError(one_line(f"{flag} does not apply to {kind}, and {file} is one. See --format."))


def _import_table(
    file: Path, choices: Options, dry_run: bool, skip_bad: bool, rejects: Path | None, as_json: bool
) -> None:
    if rejects and not skip_bad:
        raise click.UsageError("--rejects needs --skip-bad.")
    if rejects and rejects.exists() and rejects.samefile(file):
        raise click.UsageError("--rejects would overwrite the file that is being imported.")
    client = _connect(optional=dry_run)
    try:
        with closing(Spool()) as spool:
            conversion, importer = _check(file, choices, spool, client)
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

    with counting("Scanning", None) as advance:
        conversion = conversion_of(file, choices, lambda: advance(1))
    importer = Importer(conversion, spool, client)
    with counting("Reading", conversion.row_count) as advance:
        importer.read(advance)
    if client is None:
        importer.notes.append("No server is running, so it has not checked the rows.")
    else:
        with counting("Checking", spool.count("new")) as advance:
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
        with counting("Storing", spool.count("new")) as advance:
            importer.store(advance)
    except (ServiceError, FileError, KeyboardInterrupt):
        stored = spool.count("stored")
        echo(f"Stopped after storing at least {stored:,}. Run the same command to continue.", err=True)
        raise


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
