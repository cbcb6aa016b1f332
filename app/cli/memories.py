"""Commands that store and read memories."""

import sys
from typing import Any, get_args

import click

from ...schema.memories import OnDuplicate, Order
from ..files.readers.encodings import UNICODE, detect
from . import support, views
from .output import echo, print_json
from .support import connect, given, json_option, options
from .views import MEMORY_HEADERS, memory_row

ranking_options = options(
    click.option("-n", "--limit", type=support.LIMIT, help="How many memories, at most."),
    click.option("--half-life-days", type=float, help="Halve a score for every this many days of age."),
    click.option("--outcome-weight", type=click.FloatRange(0, 1), help="How much track records count."),
    click.option(
        "--similarity-threshold", type=click.FloatRange(-1, 1), help="The lowest cosine similarity."
    ),
    click.option("--expand", is_flag=True, help="Add the hits' neighbours."),
    click.option("--rerank", is_flag=True, help="Reorder with the cross-encoder."),
    click.option(
        "--relevant-only", is_flag=True, default=None, help="Leave out hits that are merely nearest."
    ),
    support.basis_options,
    support.filter_options,
    json_option,
)


@click.command()
@click.argument("text")
@click.option("--visibility", type=support.VISIBILITIES, help="Who reads it. Default: its author alone.")
@support.content_options
@support.period_options
@support.known_at_option
@click.option("--event-type", metavar="LABEL")
@click.option("--log-level", metavar="LABEL")
@click.option("--session-id", metavar="LABEL")
@click.option("--correlation-id", metavar="LABEL")
@click.option("--agent", "agent_id", metavar="NAME", help="Act for this agent, as a coordinator or admin.")
@click.option("--pool", "pool_id", metavar="NAME", help="That agent's pool.")
@click.option("--on-duplicate", type=click.Choice(get_args(OnDuplicate)), help="Default: merge.")
@json_option
def store(text: str, as_json: bool, **fields: Any) -> None:
    """Store a memory, and print its id.

    With - as TEXT, read it from standard input.
    """
    text = _piped_text() if text == "-" else text
    views.print_stored(connect().store(text, **given(fields)), as_json=as_json)


def _piped_text() -> str:
    data = sys.stdin.buffer.read()
    try:
        return data.decode(detect(data, UNICODE)).rstrip("\r\n")
    except UnicodeDecodeError:
        raise click.ClickException("Standard input is not UTF-8 text. Convert it first.") from None


@click.command()
@click.argument("query")
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
@ranking_options
def search(query: str, explain: bool, as_json: bool, **choices: Any) -> None:
    """Find memories by keyword and meaning."""
    found = connect().search(query, explain=explain, **given(choices))
    parts = list(dict.fromkeys(part for hit in found.results for part in hit.explain or ()))
    rows = (
        (
            f"{hit.score:.3f}",
            *((hit.explain or {}).get(part) for part in parts),
            *memory_row(hit.memory, query),
        )
        for hit in found.results
    )
    views.report_table(found, ("score", *parts, *MEMORY_HEADERS), rows, "No memories match.", as_json=as_json)


@click.command()
@click.argument("query")
@click.option("--max-tokens", type=int, help="The budget. Default: 2000.")
@ranking_options
def context(query: str, as_json: bool, **choices: Any) -> None:
    """Print the best memories as text for a prompt."""
    built = connect().context(query, **given(choices))
    views.report(built, built.text, as_json=as_json)


@click.command()
@click.argument("memory_id")
@support.basis_options
@json_option
def get(memory_id: str, as_json: bool, **basis: Any) -> None:
    """Show one memory in full, whatever its status."""
    (print_json if as_json else views.print_memory)(connect().get(memory_id, **given(basis)))


@click.command("list")
@click.option("-n", "--limit", type=support.LIMIT, default=20, show_default=True)
@click.option("--order", type=click.Choice(get_args(Order)), help="Default: newest.")
@support.cursor_option
@support.basis_options
@support.filter_options
@json_option
def list_memories(as_json: bool, **query: Any) -> None:
    """List memories by filter, newest first."""
    page = connect().list_memories(**given(query))
    views.report_memories(page, page.memories, as_json=as_json)
    if page.next_cursor and not as_json:
        echo(f"{len(page.memories)} of {page.total:,}. Raise --limit, or `export` them all.", err=True)


@click.command()
@click.argument("fact_key")
@click.option("--series", is_flag=True, help="Show each period's latest vintage.")
@support.basis_options
@json_option
def facts(fact_key: str, series: bool, as_json: bool, **basis: Any) -> None:
    """Show the version of a fact that holds."""
    found = connect().facts(fact_key, series=series, **given(basis))
    rows = ((memory.valid_from, *memory_row(memory)) for memory in found.memories)
    headers = ("valid from", *MEMORY_HEADERS)
    views.report_table(found, headers, rows, "No version of that fact holds.", as_json=as_json)
