"""Commands that correct, trace and forget memories."""

from collections.abc import Callable
from typing import Any

import click

from ...schema.trust import Forgotten
from . import support, views
from .output import echo, print_json, print_table
from .support import connect, given, json_option

required_reason = click.option("--reason", required=True, help="Why. Kept in the history.")
optional_reason = click.option("--reason", help="Why. Kept in the history.")
cascade_option = click.option("--cascade", is_flag=True, help="Also dispute the memories derived from it.")
seen_option = click.option(
    "--seen-seq",
    type=click.IntRange(0),
    metavar="SEQ",
    help="Refuse if it has changed since the read with this `basis.as_of_seq`.",
)
forget_options = support.options(
    click.option("--reason", help="Kept for ever, so do not quote the content."),
    click.option("--cascade", is_flag=True, help="Also erase the memories derived from them."),
    click.option("--dry-run", is_flag=True, help="Only list what would be erased."),
    click.option("--preview-id", metavar="ID", help="Erase nothing but what that --dry-run listed."),
    click.option("-y", "--yes", is_flag=True, help="Do not ask first."),
)


@click.command()
@click.argument("memory_id")
@click.argument("text", required=False)
@required_reason
@cascade_option
@support.content_options
@support.period_options
@support.known_at_option
@json_option
def correct(memory_id: str, text: str | None, as_json: bool, **changes: Any) -> None:
    """Replace a wrong memory, and print the new id.

    Every copy is corrected too, and the wrong text cannot be stored again. Leave TEXT out to correct other
    fields.
    """
    views.print_stored(connect().correct(memory_id, text, **given(changes)), as_json=as_json)


@click.command()
@click.argument("memory_id")
@required_reason
@cascade_option
@support.known_at_option
@json_option
def retract(memory_id: str, as_json: bool, **change: Any) -> None:
    """Withdraw a wrong memory and its copies."""
    views.print_changed(connect().retract(memory_id, **change), as_json=as_json)


@click.command()
@click.argument("memory_id")
@required_reason
@support.known_at_option
@json_option
def dispute(memory_id: str, as_json: bool, **change: Any) -> None:
    """Flag a memory as doubtful, for review."""
    views.print_changed(connect().dispute(memory_id, **change), as_json=as_json)


@click.command()
@click.argument("memory_id")
@click.option("--visibility", type=click.Choice(["pool", "tenant"]), help="Default: one step wider.")
@optional_reason
@support.period_options
@support.known_at_option
@json_option
def share(memory_id: str, as_json: bool, **change: Any) -> None:
    """Copy a memory into a wider space."""
    views.print_stored(connect().share(memory_id, **change), as_json=as_json)


def _id_or_filters(memory_id: str | None, filters: dict[str, Any]) -> dict[str, Any]:
    filters = given(filters)
    if (memory_id is None) != bool(filters):
        raise click.UsageError("Give either a MEMORY_ID or at least one filter.")
    return filters


@click.command()
@click.argument("memory_id", required=False)
@optional_reason
@support.known_at_option
@support.filter_options
@json_option
def expire(
    memory_id: str | None, reason: str | None, known_at: str | None, as_json: bool, **filters: Any
) -> None:
    """Stop serving memories that no longer matter.

    This is the ordinary delete, by id or by filter. Reads of the past still show them.
    """
    filters = _id_or_filters(memory_id, filters)
    if memory_id is not None:
        views.print_changed(connect().expire(memory_id, reason=reason, known_at=known_at), as_json=as_json)
        return
    if known_at:
        raise click.UsageError("--known-at needs a MEMORY_ID.")
    counts = connect().expire_matching(reason=reason, **filters)
    held = f" Verified, and so disputed for review instead: {counts.held:,}." if counts.held else ""
    views.report(counts, f"Expired: {counts.expired:,}.{held}", as_json=as_json)


@click.command()
@click.argument("memory_id", required=False)
@forget_options
@click.option("--earlier-versions", is_flag=True, help="Also erase the versions that they corrected.")
@support.filter_options
@json_option
def forget(
    memory_id: str | None, dry_run: bool, preview_id: str | None, yes: bool, as_json: bool, **filters: Any
) -> None:
    """Erase memories, at all times and for good."""
    choices = {name: filters.pop(name) for name in ("reason", "cascade", "earlier_versions")}
    filters = _id_or_filters(memory_id, filters)
    client = connect()

    def erase(**step: Any) -> Forgotten:
        if memory_id is None:
            return client.forget_matching(**step, **choices, **filters)
        return client.forget(memory_id, **step, **choices)

    confirm_and_forget(erase, dry_run=dry_run, preview_id=preview_id, yes=yes, as_json=as_json)


def confirm_and_forget(
    erase: Callable[..., Forgotten], *, dry_run: bool, preview_id: str | None, yes: bool, as_json: bool
) -> None:
    """Ask about a preview, and erase no more than it counted."""
    result = erase(dry_run=dry_run or not yes, preview_id=preview_id)
    if result.dry_run and not dry_run and result.forgotten:
        if result.earlier_versions:
            left = len(result.earlier_versions)
            echo(f"Earlier versions that stay without --earlier-versions: {left:,}.", err=True)
        click.confirm(f"Erase {len(result.forgotten):,} for good? (--yes skips this)", abort=True, err=True)
        result = erase(preview_id=result.preview_id)
    if as_json:
        print_json(result)
        return
    rows = [(erased, "would be erased" if dry_run else "erased") for erased in result.forgotten]
    rows += [(kept, "derived, and left in place without --cascade") for kept in result.descendants]
    rows += [
        (kept, "an earlier version, left in place without --earlier-versions")
        for kept in result.earlier_versions
    ]
    print_table(("id", "fate"), rows, empty="No memories match.")
    if dry_run and result.forgotten:
        echo(f"To erase only these, replace --dry-run with --preview-id {result.preview_id}", err=True)


@click.command()
@click.argument("memory_id")
@support.basis_options
@json_option
def history(memory_id: str, as_json: bool, **basis: Any) -> None:
    """Show who did what to a memory, and why."""
    found = connect().history(memory_id, **basis)
    if as_json:
        print_json(found)
    else:
        views.print_history(found.events)


@click.command()
@click.argument("memory_id")
@support.basis_options
@json_option
def derived(memory_id: str, as_json: bool, **basis: Any) -> None:
    """List all that descends from a memory."""
    found = connect().derived(memory_id, **basis)
    views.report_memories(found, found.memories, "Nothing is derived from it.", as_json=as_json)


@click.group(cls=support.ListingGroup)
def tombstones() -> None:
    """List and lift the bans on withdrawn texts."""


@tombstones.command("list")
@click.option("--memory", "memory_id", metavar="ID", help="Only those that this memory left.")
@click.option("--include-lifted", is_flag=True)
@click.option("-n", "--limit", type=support.LIMIT, default=100, show_default=True)
@support.cursor_option
@support.basis_options
@json_option
def list_tombstones(as_json: bool, **query: Any) -> None:
    """List tombstones, newest first."""
    page = connect().list_tombstones(**query)
    rows = (
        (
            tombstone.tombstone_id,
            tombstone.memory_id,
            views.space_name(tombstone),
            tombstone.cause,
            views.who(tombstone.left_by),
            tombstone.known_at,
            tombstone.lifted_at,
        )
        for tombstone in page.tombstones
    )
    headers = ("id", "memory", "space", "cause", "left by", "known at", "lifted")
    views.report_table(page, headers, rows, "No tombstones.", as_json=as_json)


@tombstones.command()
@click.argument("tombstone_id")
@optional_reason
@json_option
def lift(tombstone_id: str, reason: str | None, as_json: bool) -> None:
    """Allow a withdrawn text to be stored again."""
    lifted = connect().lift_tombstone(tombstone_id, reason=reason)
    views.report(lifted, f"Lifted {lifted.tombstone_id}.", as_json=as_json)
