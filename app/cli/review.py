"""The review queue: pending and disputed memories, beside what they conflict with."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from ...schema.errors import Conflict, Forbidden, InvalidInput, NotFound
from ...schema.fields import Status
from ...schema.memories import Memory, MemoryAtBasis
from .output import cell, echo, one_line, print_fields
from .support import KINDS, connect, given, json_option, options
from .trust import cascade_option, optional_reason, required_reason, seen_option
from .views import print_changed, report_memories, status_text, who

if TYPE_CHECKING:
    from ...client import MemoryClient

WAITING: tuple[Status, ...] = ("pending", "disputed")

queue_options = options(
    click.option("--status", multiple=True, type=click.Choice(WAITING)),
    click.option("--pool", "pool_id", multiple=True, metavar="NAME"),
    click.option("--agent", "agent_id", multiple=True, metavar="NAME"),
    click.option("--kind", multiple=True, type=KINDS),
    click.option("--expired", is_flag=True, default=None, help="Only the expired ones."),
)


def _queue(client: "MemoryClient", filters: dict[str, Any]) -> list[Memory]:
    # A superseded version is still served for its own period, so it needs its verdict too.
    query: dict[str, Any] = {"status": WAITING, **given(filters)}
    query["validity"] = ("expired",) if query.pop("expired", False) else ("current", "upcoming", "superseded")
    return list(client.iter_memories(order="oldest", **query))


@click.group(invoke_without_command=True)
@queue_options
@click.pass_context
def review(context: click.Context, **filters: Any) -> None:
    """Judge pending and disputed memories.

    Without a command, work through the queue, oldest first. Nobody judges a memory of their own.
    """
    if context.invoked_subcommand:
        if given(filters):
            raise click.UsageError("Put the options after the command.")
        return
    client = connect()
    queue = _queue(client, filters)
    for position, queued in enumerate(queue, 1):
        if (memory := _if_waiting(client, queued.memory_id)) is None:
            continue
        echo(f"\n--- {position} of {len(queue)} ---")
        _show(client, memory)
        if not _judge(client, memory):
            break
    echo(f"Left to review: {len(_queue(client, filters))}." if queue else "Nothing is waiting for review.")


def _if_waiting(client: "MemoryClient", memory_id: str) -> MemoryAtBasis | None:
    """None if it has been judged or forgotten meanwhile, perhaps by a verdict just given."""
    try:
        memory = client.get(memory_id)
    except NotFound:
        return None
    return memory if memory.status in WAITING else None


def _show(client: "MemoryClient", memory: Memory) -> None:
    reasons = [
        f"{who(event.actor)}: {event.reason}"
        for event in client.history(memory.memory_id).events
        if event.reason and event.status in WAITING
    ]
    print_fields(
        {
            "id": memory.memory_id,
            "status": status_text(memory),
            "what": f"{memory.kind} by {who(memory)}, {memory.visibility}, known at {cell(memory.known_at)}",
            "text": memory.text,
            "summary": memory.summary,
            "payload": memory.payload,
            "symbols": memory.symbols,
            "fact": memory.fact_key and f"{memory.fact_key} from {cell(memory.valid_from)}",
            "source": memory.source,
            "because": "\n".join(map(one_line, reasons)),
        }
    )
    for relation, other in _competing_memories(client, memory):
        echo(f"\n  {relation} {other.memory_id} ({status_text(other)}, by {who(other)}):")
        echo(f"    {one_line(other.text)}")


def _competing_memories(client: "MemoryClient", memory: Memory) -> list[tuple[str, Memory]]:
    linked = client.related(memory.memory_id, relationship_type="CONTRADICTS").related
    found: list[tuple[str, Memory]] = []
    if memory.corrects:
        with suppress(NotFound):
            found.append(("Corrects", client.get(memory.corrects)))
    found += [("Conflicts with", edge.memory) for edge in linked]
    if memory.fact_key:
        versions = client.facts(memory.fact_key, valid_at=memory.valid_from).memories
        found += [("The same fact in", version) for version in versions]
    first: dict[str, tuple[str, Memory]] = {}
    for relation, other in found:
        if other.memory_id != memory.memory_id:
            first.setdefault(other.memory_id, (relation, other))
    return list(first.values())


def _judge(client: "MemoryClient", memory: MemoryAtBasis) -> bool:
    """Ask until a verdict is accepted or the memory is skipped. False means quit."""
    while True:
        choice = click.prompt(
            "\n[v]erify, [r]eject, [c]orrect, [s]kip or [q]uit",
            type=click.Choice(["v", "r", "c", "s", "q"], case_sensitive=False),
            default="s",
            show_choices=False,
        )
        seen_seq = memory.basis.as_of_seq
        try:
            match choice:
                case "v":
                    judged = client.verify(memory.memory_id, seen_seq=seen_seq)
                case "r":
                    judged = client.reject(memory.memory_id, reason=click.prompt("Reason"), seen_seq=seen_seq)
                case "c":
                    text = click.prompt("What is right")
                    judged = client.correct(memory.memory_id, text, reason=click.prompt("Reason"))
                case _:
                    return choice == "s"
        except (Conflict, Forbidden, InvalidInput, NotFound) as refusal:
            echo(f"Refused: {one_line(refusal.detail)}", err=True)
            if isinstance(refusal, Conflict):
                if (now := _if_waiting(client, memory.memory_id)) is None:
                    return True
                echo("\n--- as it stands now ---")
                _show(client, memory := now)
        else:
            print_changed(judged, as_json=False)
            return True


@review.command("list")
@queue_options
@json_option
def list_queue(as_json: bool, **filters: Any) -> None:
    """List what is waiting, oldest first."""
    queue = _queue(connect(), filters)
    report_memories({"memories": queue}, queue, "Nothing is waiting for review.", as_json=as_json)


@review.command()
@click.argument("memory_id")
@optional_reason
@seen_option
@json_option
def verify(memory_id: str, reason: str | None, seen_seq: int | None, as_json: bool) -> None:
    """Confirm a memory. A pending one is served from now on."""
    print_changed(connect().verify(memory_id, reason=reason, seen_seq=seen_seq), as_json=as_json)


@review.command()
@click.argument("memory_id")
@required_reason
@cascade_option
@seen_option
@json_option
def reject(memory_id: str, as_json: bool, **verdict: Any) -> None:
    """Reject a memory and its copies. Its text cannot be stored again."""
    print_changed(connect().reject(memory_id, **verdict), as_json=as_json)
