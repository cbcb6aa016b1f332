"""Commands for migrating from the FinAgent memory service."""

import os
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click
import msgspec

from ...protocols.legacy import keyless
from ...schema.errors import StartupError, Unavailable
from ...schema.fields import Name
from ..settings import Settings
from .output import echo, one_line, print_fields, print_json, print_table
from .support import VISIBILITIES, credentials, json_option, run_task, time_zone, variable

if TYPE_CHECKING:
    from ...store.legacy.adoption import Report

PASSWORD_VARIABLE = "ADOPT_FROM_PASSWORD"


def _name(text: str) -> str:
    try:
        return msgspec.convert(text, Name)
    except msgspec.ValidationError:
        raise ValueError("a name has 1 to 128 characters, and no space at either end.") from None


def _assignment(text: str) -> tuple[str, str]:
    agent_id, _, pool_id = text.rpartition("=")
    if not (agent_id and pool_id):
        raise ValueError("write it as AGENT=POOL.")
    return _name(agent_id), _name(pool_id)


@click.command()
@click.option("--from", "uri", metavar="URI", help="Copy from this Neo4j. Default: in place, at NEO4J_URI.")
@click.option("--from-user", default="neo4j", metavar="NAME", help="Its user (neo4j).")
@click.option("--from-database", default="neo4j", metavar="NAME", help="Its database (neo4j).")
@click.option("--dry-run", is_flag=True, help="Change nothing, and report what would be done.")
@click.option(
    "--tenant",
    "tenant_id",
    default=keyless.TENANT,
    metavar="ID",
    help="The tenant to put the memories in (legacy).",
)
@click.option(
    "--pool", "pools", multiple=True, type=_assignment, metavar="AGENT=POOL", help="An agent's pool."
)
@click.option(
    "--default-pool",
    default=keyless.POOL,
    type=_name,
    metavar="POOL",
    help="The pool of all other agents (legacy).",
)
@click.option("--visibility", default="tenant", type=VISIBILITIES, help="Who may read the memories (tenant).")
@click.option(
    "--timezone", type=time_zone, metavar="ZONE", help="For times with no zone. Default: MEMORY_TIMEZONE."
)
@json_option
def adopt(
    uri: str | None, from_user: str, from_database: str, dry_run: bool, as_json: bool, **placing: Any
) -> None:
    """Take over the graph of a FinAgent memory service.

    Ids, times and edges are kept, and no data is deleted. Run it again to resume. The password for --from
    is read from ADOPT_FROM_PASSWORD, or asked for. Exits with 1 if a node could not be read.
    """
    from ...store.graph.connection import Connection
    from ...store.legacy.old_nodes import Placement
    from ..progress import progress_bar
    from ..service.adoption import adopt_graph

    settings = Settings.from_environment()
    origin = None
    if uri:
        password = os.environ.get(PASSWORD_VARIABLE) or click.prompt(
            "The old Neo4j's password", hide_input=True, err=True
        )
        origin = Connection(uri, from_user, password, from_database)
    placing.update(pools=dict(placing["pools"]), timezone=placing["timezone"] or settings.timezone)
    placement = Placement(**placing)
    reports: list[Report] = []

    async def work() -> None:
        try:
            with progress_bar("Reading" if dry_run else "Adopting") as show:
                reports.append(await adopt_graph(settings, origin, placement, show, dry_run=dry_run))
        except Unavailable as error:
            raise StartupError(f"{error.detail} `adopt` resumes where it stopped.") from None

    run_task(settings, work(), "Run the same command again to resume.")
    (report,) = reports
    if as_json:
        print_json(report)
    else:
        _print_report(report, placement.timezone)
    raise SystemExit(int(bool(report.unread)))


def _print_report(report: "Report", zone: ZoneInfo) -> None:
    if report.dry_run:
        echo("A dry run: nothing was changed.\n")
    naive = report.times_without_zone
    print_fields(
        {
            "Tenant": report.tenant_id,
            "Adopted": report.adopted,
            "Already adopted": report.already_adopted,
            "By pool": [f"{pool_id} {count}" for pool_id, count in sorted(report.pools.items())],
            "Times without a zone": f"{naive}, read as {zone}" if naive else None,
            "Edges linked": report.linked,
            "Other nodes copied": report.other_nodes_copied or None,
            "Dropped": report.dropped,
            "Not read": len(report.unread),
        }
    )
    if report.unread:
        echo("\nThese nodes were not read, and stay as they are:")
        print_table(("element id", "memory id", "reason"), map(msgspec.structs.astuple, report.unread))
    if report.unlinked:
        echo("\nThese edges stay in the graph, but are not served:")
        print_table(("source", "target", "type"), map(msgspec.structs.astuple, report.unlinked))


@click.command()
@click.option("--keyless", "is_keyless", is_flag=True, help="Call without a key, on MEMORY_LEGACY's ports.")
def check(is_keyless: bool) -> None:
    """Try a running server on REST, MCP and A2A.

    Stores a memory on each protocol, searches for them on each, and expires them. Exits with 1 if a call
    fails, or a memory is not found.
    """
    import httpx

    from ..service.check import try_protocols

    if is_keyless:
        settings = Settings.from_environment()
        url = (variable("MEMORY_URL") or credentials()[0]).rstrip("/")
        try:
            mcp, a2a = (
                httpx.URL(url).copy_with(port=port)
                for port in (settings.mcp_server_port, settings.a2a_server_port)
            )
        except httpx.InvalidURL:
            raise StartupError("MEMORY_URL must be a URL, such as http://127.0.0.1:8000.") from None
        trials = try_protocols(None, url, f"{mcp}/mcp/", f"{a2a}/")
    else:
        url, key = credentials()
        url = url.rstrip("/")
        trials = try_protocols(key, url, f"{url}/mcp", f"{url}/a2a")

    failed = False
    for name, error in trials:
        echo(f"ok    {name}" if error is None else f"fail  {name}: {one_line(error)}")
        failed |= error is not None
    raise SystemExit(int(failed))
