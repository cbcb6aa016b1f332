"""`export`: any listing as JSON Lines or CSV."""

import io
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast, get_args, get_origin

import click
import msgspec

from ...schema import limits
from ...schema.ledger import LedgerEvent, ListEvents
from ...schema.memories import GetFacts, ListMemories, Memory, Order
from ...schema.receipts import ListReceipts, Receipt
from ...schema.trust import ListTombstones, Tombstone
from ..files.export import replacing, write_csv, write_json_lines
from .output import echo
from .support import basis_options, connect, filter_options, given, output_option

if TYPE_CHECKING:
    from ...client import MemoryClient


@dataclass(frozen=True)
class Listing:
    items: str
    request: type[msgspec.Struct]
    record: type[msgspec.Struct]
    defaults: dict[str, Any] = field(default_factory=dict[str, Any])


# Each is served at /v1/NAME. Oldest first, so that on import a memory comes after those that it cites.
LISTINGS = {
    "memories": Listing("memories", ListMemories, Memory, {"order": "oldest"}),
    "facts": Listing("memories", GetFacts, Memory, {"series": True}),
    "ledger": Listing("events", ListEvents, LedgerEvent),
    "receipts": Listing("receipts", ListReceipts, Receipt),
    "tombstones": Listing("tombstones", ListTombstones, Tombstone),
}


@click.command("export")
@click.argument("name", metavar="[LISTING]", type=click.Choice(list(LISTINGS)), default="memories")
@output_option
@click.option(
    "--format", "file_format", type=click.Choice(["jsonl", "csv"]), help="Default: from the file's name."
)
@click.option("--order", type=click.Choice(get_args(Order)), help="Default: oldest.")
@basis_options
@filter_options
@click.option("--memory-id", multiple=True, metavar="ID", help="This memory, or its receipts or tombstones.")
@click.option("--type", multiple=True, metavar="TYPE", help="Ledger: events of this type.")
@click.option("--subject", metavar="ID", help="Ledger: events about this memory, key, grant or run.")
@click.option("--after-seq", type=int, metavar="SEQ", help="Ledger: events after this one.")
@click.option("--ledger", type=click.Choice(["memories", "entries"]), help="Ledger: which of the two.")
@click.option("--on", metavar="DATE", help="Receipts: shown on this day.")
@click.option("--shown-after", metavar="TIME", help="Receipts: shown at or after this time.")
@click.option("--shown-before", metavar="TIME", help="Receipts: shown before this time.")
@click.option("--include-lifted", is_flag=True, default=None, help="Tombstones: lifted ones too.")
def export(name: str, output: Path | None, file_format: str | None, **filters: Any) -> None:
    """Write memories, or another listing, as JSON Lines or CSV.

    LISTING is memories (the default), facts (the series of one --fact-key), ledger, receipts or tombstones.
    An export of memories can be imported again.
    """
    listing = LISTINGS[name]
    query = _query(name, given(filters))
    file_format = file_format or _format_of(output)
    records = _records(connect(), name, query)
    try:
        with _opened(output, file_format) as file:
            if file_format == "csv":
                count = write_csv(file, listing.record.__struct_fields__, records)
            else:
                count = write_json_lines(file, records)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(f"Cannot write {output or 'the output'}: {error.strerror}.") from None
    if output:
        echo(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {output}.", err=True)


def _format_of(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".json", ".tsv", ".xls", ".xlsx", ".parquet"):
        raise click.UsageError(
            f"Exports are JSON Lines or CSV. End the name in .jsonl or .csv, not {suffix}."
        )
    return "csv" if suffix == ".csv" else "jsonl"


def _query(name: str, filters: dict[str, Any]) -> dict[str, Any]:
    """A filter that the listing does not have is refused: ignoring it would export too much."""
    listing = LISTINGS[name]
    accepted = {field.name: field for field in msgspec.structs.fields(listing.request)}
    flags = {parameter.name: parameter.opts[-1] for parameter in export.params}
    for stated in filters.keys() - accepted.keys():
        advice = " Use --shown-before." if (name, stated) == ("receipts", "as_of") else ""
        raise click.UsageError(f"{flags[stated]} does not apply to {name}.{advice}")
    for needed in accepted.values():
        if needed.required and needed.name not in filters:
            raise click.UsageError(f"Exporting {name} needs {flags[needed.name]}.")
    for stated, values in filters.items():
        if isinstance(values, tuple) and not _takes_many(accepted[stated].type):
            filters[stated], *others = cast("tuple[str, ...]", values)
            if others:
                raise click.UsageError(f"Exporting {name} takes one {flags[stated]}.")
    return listing.defaults | filters | ({"limit": limits.PAGE_SIZE} if "limit" in accepted else {})


def _takes_many(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_takes_many, get_args(annotation)))


def _records(client: "MemoryClient", name: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
    cursor = None
    while True:
        page = client.request("GET", f"/v1/{name}", query | {"cursor": cursor})
        yield from page[LISTINGS[name].items]
        if not (cursor := page.get("next_cursor")):
            return


@contextmanager
def _opened(output: Path | None, file_format: str) -> Generator[TextIO]:
    if output:
        # Without a byte order mark, Excel reads UTF-8 as Windows-1252.
        with replacing(output, "utf-8-sig" if file_format == "csv" else "utf-8") as file:
            yield file
        return
    stream = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="")
    try:
        yield stream
    finally:
        stream.detach()
