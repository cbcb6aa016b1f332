"""Commands for backtests."""

from typing import Any

import click
import msgspec

from ...schema.runs import Run
from .experiments import compare, summary
from .output import cell, one_line
from .support import KINDS, VISIBILITIES, ListingGroup, connect, given, json_option, options
from .views import report, report_memories, report_table, who


@click.group(cls=ListingGroup)
def runs() -> None:
    """Create, advance, fork, compare and delete backtests.

    `keys create --run ID` makes a key on a run's clock, and `search --run ID` reads inside it.
    """


runs.add_command(summary)
runs.add_command(compare)


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise ValueError("""must be JSON, such as '{"kind": "lesson"}'.""") from None


_setting_options = options(
    click.option("--experiment", metavar="NAME", help="The experiment that it belongs to."),
    click.option("--params", type=_json, metavar="JSON", help="Whatever describes it."),
    click.option("--hide", type=_json, multiple=True, metavar="JSON", help="Filters for memories to hide."),
    click.option("--no-lessons", is_flag=True, help="Hide every lesson."),
    click.option("--no-memory", is_flag=True, help="Hide every memory."),
    click.option("--blind", is_flag=True, help="Show its keys aliases for companies, and no dates."),
    click.option("--blind-seed", metavar="TEXT", help="Runs with one seed have the same aliases."),
)


def _report_runs(reply: object, found: list[Run], *, as_json: bool) -> None:
    rows = (
        (run.run_id, run.started_at, run.clock, run.as_of_seq, who(run.owner), run.fork_from, run.name)
        for run in found
    )
    headers = ("id", "from", "clock", "pinned at", "owner", "fork of", "name")
    report_table(reply, headers, rows, "No runs.", as_json=as_json)


@runs.command("list")
@click.option("--experiment", metavar="NAME")
@click.option("--params", type=_json, metavar="JSON", help="""Such as '{"k": {"$gte": 5}}'.""")
@click.option("--finished/--unfinished", default=None)
@json_option
def list_runs(as_json: bool, **filters: Any) -> None:
    """List runs, newest first."""
    found = connect().list_runs(**filters)
    _report_runs({"runs": found}, found, as_json=as_json)


@runs.command()
@click.argument("run_id")
@json_option
def get(run_id: str, as_json: bool) -> None:
    """Show one run."""
    run = connect().get_run(run_id)
    _report_runs(run, [run], as_json=as_json)


@runs.command()
@click.argument("name")
@click.option("--clock", required=True, metavar="TIME", help="Where it starts. A bare date is its start.")
@click.option("--as-of-seq", type=int, metavar="SEQ", help="Pin the real data at this event. Default: now.")
@_setting_options
@json_option
def create(name: str, clock: str, as_of_seq: int | None, as_json: bool, **settings: Any) -> None:
    """Start a run, and print its id."""
    run = connect().create_run(name, clock=clock, as_of_seq=as_of_seq, **given(settings))
    report(run, run.run_id, as_json=as_json)


@runs.command()
@click.argument("run_id")
@click.argument("name")
@click.option("--clock", metavar="TIME", help="Inherit what it wrote up to this time. Default: its clock.")
@_setting_options
@json_option
def fork(run_id: str, name: str, clock: str | None, as_json: bool, **settings: Any) -> None:
    """Branch a run, and print the new id."""
    run = connect().create_run(name, clock=clock, fork_from=run_id, **given(settings))
    report(run, run.run_id, as_json=as_json)


@runs.command()
@click.argument("run_id")
@click.argument("to")
@json_option
def advance(run_id: str, to: str, as_json: bool) -> None:
    """Move a run's clock forward to the time TO."""
    run = connect().move_clock(run_id, to)
    report(run, f"The clock of {run.name} is at {cell(run.clock)}.", as_json=as_json)


@runs.command()
@click.argument("run_id")
@json_option
def finish(run_id: str, as_json: bool) -> None:
    """Move a run's clock past its outcomes, and end its keys' writing."""
    run = connect().finish_run(run_id)
    report(run, f"Finished {run.name} at {cell(run.clock)}.", as_json=as_json)


@runs.command()
@click.argument("run_id")
@click.option("--memory", "memory_ids", multiple=True, metavar="ID", help="Default: all of its own.")
@click.option("--kind", multiple=True, type=KINDS)
@click.option("--visibility", type=VISIBILITIES, help="Default: each memory's own.")
@json_option
def promote(run_id: str, as_json: bool, **choice: Any) -> None:
    """Copy a run's memories into the real data, known from now."""
    promoted = connect().promote_run(run_id, **given(choice))
    report_memories({"memories": promoted}, promoted, as_json=as_json)


@runs.command()
@click.argument("run_id")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@json_option
def delete(run_id: str, yes: bool, as_json: bool) -> None:
    """Discard a run with all that it wrote."""
    client = connect()
    if not yes:
        name = one_line(client.get_run(run_id).name)
        click.confirm(f"Delete {name} and all that it wrote? (--yes skips this)", abort=True, err=True)
    run = client.delete_run(run_id)
    report(run, f"Deleted {run.name}.", as_json=as_json)
