"""Print events as they happen."""

from contextlib import suppress
from typing import Any, get_args

import click

from ...schema.feed import EventType, FeedEvent
from .output import cell, echo, json_text, one_line
from .support import KINDS, connect, given, list_option
from .views import who

_RETRIES = 40  # About four minutes, which outlasts a restart.
_TEXT_CHARS = 120


@click.command()
@click.option("--after", metavar="ID", help="Resume after the event with this id.")
@click.option(
    "--after-seq", type=click.IntRange(0), metavar="SEQ", help="Start after this seq. 0 replays all."
)
@click.option("--run", "run_id", metavar="ID", help="Watch this run.")
@click.option("--type", multiple=True, type=click.Choice(get_args(EventType)), metavar="TYPE")
@click.option("--kind", multiple=True, type=KINDS)
@list_option("--symbols", help="About any of these.")
@click.option("--fact-key", multiple=True, metavar="KEY")
@click.option("--agent", "agent_id", multiple=True, metavar="NAME", help="About memories by this agent.")
@click.option("--pool", "pool_id", multiple=True, metavar="NAME", help="About memories from this pool.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Stop after this many events.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per line.")
def watch(limit: int | None, as_json: bool, **query: Any) -> None:
    """Print events as they happen, until Ctrl-C.

    It shows what the key may read, and reconnects by itself without missing any.
    """
    client = connect()
    with client.watch(**given(query)) as events, suppress(KeyboardInterrupt):
        client.retries = _RETRIES
        try:
            for count, event in enumerate(events, start=1):
                if as_json:
                    click.echo(json_text(event).encode())
                else:
                    echo(_line(event))
                if count == limit:
                    break
        finally:
            echo(f"To go on from here: --after {events.last_id}", err=True)


def _line(event: FeedEvent) -> str:
    detail = event.reason or (event.memory and event.memory.text) or (event.status and f"({event.status})")
    return (
        f"{cell(event.known_at)}  {event.type:<17}  {event.memory_id or event.subject}  "
        f"{who(event.actor)}  {one_line(detail or cell(event.facts), _TEXT_CHARS)}"
    ).rstrip()
