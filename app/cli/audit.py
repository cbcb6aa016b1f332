"""Commands that read the ledger and the receipts."""

import os
import re
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, get_args

import click

from ...schema import limits
from ...schema.fields import Status, Validity
from ...schema.receipts import Receipt
from .output import cell, echo, json_text, one_line, print_json, print_table
from .support import LIMIT, ListingGroup, connect, cursor_option, given, json_option, options, output_option
from .views import EXCERPT_CHARS, note_more, report_table, status_text, who

if TYPE_CHECKING:
    from ...client import MemoryClient

_IDS_PER_URL = 100


@click.command()
@click.option("--agent", "agent_id", metavar="NAME", help="What was this agent shown?")
@click.option("--pool", "pool_id", metavar="NAME")
@click.option("--memory", "memory_id", metavar="ID", help="Who was shown this memory, or a copy of it?")
@click.option("--on", metavar="DATE", help="On this date, such as 2024-03-03.")
@click.option("--shown-after", metavar="TIME")
@click.option("--shown-before", metavar="TIME")
@click.option("--run", "run_id", metavar="ID", help="In this run, by its clock.")
@click.option("-n", "--limit", type=LIMIT, default=100, show_default=True)
@cursor_option
@json_option
def receipts(as_json: bool, **query: Any) -> None:
    """Show what agents were shown, and when.

    \b
    finagent-memory receipts --agent momentum --on 2024-03-03
    finagent-memory receipts --memory ID
    """
    client = connect()
    page = client.list_receipts(**query)
    if as_json:
        print_json(page)
        return
    if query["memory_id"] or not page.receipts:
        rows = ((shown.shown_at, who(shown), shown.operation, _query_text(shown)) for shown in page.receipts)
        print_table(("shown at", "to", "operation", "query"), rows, empty="No receipts match.")
    else:
        for receipt in page.receipts:
            _print_shown(client, receipt)
    note_more(page.next_cursor)


def _query_text(receipt: Receipt) -> str:
    if receipt.request is None:
        return "(erased with a forgotten memory)"
    return one_line(str(receipt.request.get("query", "")), EXCERPT_CHARS)


def _print_shown(client: "MemoryClient", receipt: Receipt) -> None:
    """Print a receipt's memories in the order shown, each with the status that it had then."""
    echo(f"{cell(receipt.shown_at)}  {who(receipt)}  {receipt.operation}: {_query_text(receipt)}")
    found = {
        memory.memory_id: memory
        for start in range(0, len(receipt.memory_ids), _IDS_PER_URL)
        for memory in client.iter_memories(
            memory_id=receipt.memory_ids[start : start + _IDS_PER_URL],
            status=get_args(Status),
            validity=get_args(Validity),
            basis=receipt.basis,
        )
    }
    for memory_id in receipt.memory_ids:
        memory = found.get(memory_id)
        text = f"{status_text(memory)}  {one_line(memory.text, EXCERPT_CHARS)}" if memory else "(forgotten)"
        echo(f"  {memory_id}  {text}")
    echo("" if receipt.memory_ids else "  (nothing)\n")


@click.group(cls=ListingGroup)
def audit() -> None:
    """List, export and verify the ledger."""


event_options = options(
    click.option("--type", multiple=True, help="Only events of this type."),
    click.option("--subject", metavar="ID", help="Only events about this memory, key, grant or run."),
    click.option("--after-seq", type=int, metavar="SEQ"),
    click.option("--ledger", type=click.Choice(["memories", "entries"]), help="Default: memories."),
    click.option("--run", "run_id", metavar="ID", help="This run's ledger."),
)


@audit.command("list")
@event_options
@click.option("--order", type=click.Choice(["newest", "oldest"]), default="newest", show_default=True)
@click.option("-n", "--limit", type=LIMIT, default=50, show_default=True)
@cursor_option
@json_option
def list_events(as_json: bool, **query: Any) -> None:
    """List changes to memories, keys, grants, policies and runs."""
    page = connect().list_events(**given(query))
    rows = (
        (event.seq, event.recorded_at, event.type, who(event.actor), event.role, event.subject)
        for event in page.events
    )
    headers = ("seq", "recorded at", "event", "by", "role", "subject")
    report_table(page, headers, rows, "No events match.", as_json=as_json)


@audit.command()
@event_options
@output_option
def export(output: Path | None, **query: Any) -> None:
    """Write events as JSON Lines, oldest first, with what is needed to check their hashes."""
    events = connect().iter_events(limit=limits.PAGE_SIZE, **given(query))
    count = 0
    with _atomic_output(output) as file:
        for event in events:
            file.write(json_text(event).encode() + b"\n")
            count += 1
    echo(f"Exported {count:,} events.", err=True)


@contextmanager
def _atomic_output(path: Path | None) -> Generator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
        return
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with temporary.open("wb") as file:
            yield file
        temporary.replace(path)
    except OSError as error:
        raise click.FileError(str(path), error.strerror) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _head(text: str) -> tuple[int, str]:
    if not (found := re.fullmatch(r"([0-9]{1,15}):(\S+)", text.strip())):
        raise ValueError("must be SEQ:HASH, as an earlier `audit verify` printed it.")
    return int(found[1]), found[2]


@audit.command()
@click.option("--head", type=_head, metavar="SEQ:HASH", help="A head that you kept elsewhere.")
@json_option
def verify(head: tuple[int, str] | None, as_json: bool) -> None:
    """Check the hash chain and the memories' content. Exits with 1 if either was altered.

    Save the printed head somewhere other than the database. Only a later check with --head can detect that
    the whole chain was rewritten, or that its end was cut off.
    """
    seq, digest = head or (None, None)
    result = connect(timeout=None).verify_ledger(seq=seq, hash=digest)
    if as_json:
        print_json(result)
    elif bad := result.first_bad:
        echo(f"ALTERED at event {bad.seq} of the ledger {bad.ledger}: {one_line(bad.problem)}")
    else:
        echo(f"Intact: {result.events_checked:,} events checked.\nHead: {result.seq}:{result.hash}")
    if not result.ok:
        raise click.exceptions.Exit(1)
