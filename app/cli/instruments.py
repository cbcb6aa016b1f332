"""`instruments`: the security master, a company's dossier, and mending a link."""

from collections.abc import Sequence
from typing import Any

import click

from ...schema.instruments import Dossier, Instrument
from ...schema.memories import Memory
from . import support, views
from .instrument_import import import_instruments
from .output import echo, print_fields, print_json, print_table
from .support import connect, given, json_option, options
from .trust import required_reason

_MEMORY_SECTIONS = ("facts", "observations", "conclusions", "decisions", "lessons")

instrument_argument = click.argument("instrument")
mending_options = options(
    click.argument("memory_id"),
    instrument_argument,
    required_reason,
    click.option("--known-at", "--as-of", metavar="TIME", help="From when it counts. Default: now."),
    json_option,
)


@click.group(cls=support.ListingGroup, commands=[import_instruments])
def instruments() -> None:
    """Load and look up companies, and their dossiers.

    An INSTRUMENT is an id, a symbol, an identifier or a name.
    """


@instruments.command("list")
@click.argument("query", required=False)
@click.option("-n", "--limit", type=support.LIMIT, default=100, show_default=True)
@support.cursor_option
@support.basis_options
@json_option
def list_instruments(query: str | None, as_json: bool, **choices: Any) -> None:
    """List instruments; with QUERY, by part of a name, symbol or identifier."""
    page = connect().list_instruments(query, **given(choices))
    rows = (
        (one.instrument_id, one.symbol, one.status, one.known_at, one.former_symbols, one.names[:1])
        for one in page.instruments
    )
    headers = ("id", "symbol", "status", "known at", "formerly", "name")
    views.report_table(page, headers, rows, "No instruments match.", as_json=as_json)


@instruments.command()
@instrument_argument
@support.basis_options
@json_option
def show(instrument: str, as_json: bool, **basis: Any) -> None:
    """Show one instrument, and its versions."""
    found = connect().get_instrument(instrument, **given(basis))
    if as_json:
        print_json(found)
        return
    _print_instrument(found)
    echo()
    rows = (
        (one.known_at, one.symbol, one.valid_from, one.valid_to, one.corrected, "; ".join(one.names))
        for one in found.versions
    )
    print_table(("known at", "symbol", "valid from", "valid to", "corrected", "names"), rows)


@instruments.command()
@instrument_argument
@click.option("-n", "--limit", type=click.IntRange(1, 100), help="How many in each section, at most.")
@click.option("--max-tokens", type=int, help="Print it as text for a prompt, within this budget.")
@support.basis_options
@json_option
def dossier(instrument: str, max_tokens: int | None, as_json: bool, **choices: Any) -> None:
    """Show a company's facts, news, documents, decisions and lessons."""
    if max_tokens is None:
        (print_json if as_json else _print_dossier)(connect().dossier(instrument, **given(choices)))
        return
    built = connect().dossier_context(instrument, max_tokens=max_tokens, **given(choices))
    views.report(built, built.text, as_json=as_json)


@instruments.command()
@mending_options
def link(memory_id: str, instrument: str, as_json: bool, **change: Any) -> None:
    """Say that a memory is about an instrument."""
    _print_links(connect().mend_link(memory_id, "add", instrument, **given(change)), as_json=as_json)


@instruments.command()
@mending_options
def unlink(memory_id: str, instrument: str, as_json: bool, **change: Any) -> None:
    """Say that a memory is not about an instrument."""
    _print_links(connect().mend_link(memory_id, "remove", instrument, **given(change)), as_json=as_json)


def _print_links(memory: Memory, *, as_json: bool) -> None:
    symbols = ", ".join(linked.symbol for linked in memory.instruments) or "no instrument"
    views.report(memory, f"{memory.memory_id} is now about {symbols}.", as_json=as_json)


def _print_instrument(instrument: Instrument) -> None:
    fields = {name: getattr(instrument, name) for name in ("instrument_id", *Instrument.__struct_fields__)}
    print_fields(fields | {name: "; ".join(fields[name]) for name in ("names", "former_names")})


def _print_dossier(found: Dossier) -> None:
    def section(name: str, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        if rows:
            total = found.totals.get(name, len(rows))
            part = f" ({len(rows):,} of {total:,})" if total > len(rows) else ""
            echo(f"\n{name.replace('_', ' ').capitalize()}{part}")
            print_table(headers, rows)

    _print_instrument(found.instrument)
    for name in _MEMORY_SECTIONS:
        memories: list[Memory] = getattr(found, name)
        if name == "decisions":
            rows = [
                ([one.value for one in memory.outcomes], *views.memory_row(memory)) for memory in memories
            ]
            section(name, ("outcomes", *views.MEMORY_HEADERS), rows)
        else:
            section(name, views.MEMORY_HEADERS, list(map(views.memory_row, memories)))
    section("documents", views.DOCUMENT_HEADERS, list(map(views.document_row, found.documents)))
    partners = [(one.symbol, one.memories, one.name) for one in found.named_with]
    section("named_with", ("symbol", "memories", "name"), partners)
