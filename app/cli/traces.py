"""`traces`: what agents logged as they worked."""

from pathlib import Path
from typing import Any, get_args

import click

from ...schema import limits
from ...schema.traces import Layout, json_line
from ..files.export import replacing
from .output import echo, json_text, one_line
from .support import LIMIT, ListingGroup, connect, cursor_option, given, json_option, options, output_option
from .views import EXCERPT_CHARS, report_table, who

_filters = options(
    click.option("--agent", "agent_id", multiple=True, metavar="NAME", help="By this agent."),
    click.option("--pool", "pool_id", multiple=True, metavar="NAME", help="From this pool."),
    click.option("--process", "process_name", multiple=True, metavar="NAME", help="Of this process."),
    click.option(
        "--run", "run_id", metavar="ID", help="Inside this run, or with this run_id in its metadata."
    ),
    click.option("--known-after", metavar="TIME", help="Logged at or after this time."),
    click.option("--known-before", metavar="TIME", help="Logged before this time."),
    click.option("--as-of", metavar="TIME", help="Only what was logged by then. A bare date is its start."),
)


@click.group(cls=ListingGroup)
def traces() -> None:
    """List or export process traces."""


@traces.command("list")
@_filters
@click.option("-n", "--limit", type=LIMIT, default=50, show_default=True)
@cursor_option
@json_option
def list_traces(as_json: bool, **query: Any) -> None:
    """List traces, newest first."""
    page = connect().list_traces(**given(query))
    rows = (
        (trace.known_at, who(trace), trace.process_name, one_line(json_text(trace.data), EXCERPT_CHARS))
        for trace in page.traces
    )
    report_table(page, ("logged at", "by", "process", "data"), rows, "No traces match.", as_json=as_json)


@traces.command("export")
@_filters
@output_option
@click.option(
    "--layout",
    type=click.Choice(get_args(Layout)),
    default="traces",
    help="mindx has the keys of process_trace.jsonl.",
)
def export_traces(output: Path | None, layout: Layout, **query: Any) -> None:
    """Write traces as JSON Lines, oldest first."""
    found = connect().iter_traces(order="oldest", limit=limits.PAGE_SIZE, **given(query))
    lines = (json_line(trace, layout) for trace in found)
    if output is None:
        for line in lines:
            click.echo(line, nl=False)
        return
    try:
        with replacing(output, "utf-8") as file:
            count = sum(bool(file.write(line.decode())) for line in lines)
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
    echo(f"Wrote {count:,} {'trace' if count == 1 else 'traces'} to {output}.", err=True)
