"""`demo`: a tour of the product that needs no set-up."""

import secrets
import shlex
from functools import partial

import click

from .output import echo
from .support import connect, variable


@click.command()
def demo() -> None:
    """See it work, on a small invented sample.

    It starts the local server if need be, and works in a new tenant of its own.
    """
    from ..datadir import DataDir, write_private
    from ..demo.stage import Stage
    from ..demo.tour import DATES, QUESTION, play
    from ..service.daemon import ensure_running
    from ..settings import Settings

    settings = Settings.from_environment()
    folder = DataDir(settings.data_dir)
    folder.create()
    starting = False
    if not variable("MEMORY_URL"):
        if starting := folder.server() is None:
            echo("Starting the server. The first start downloads Neo4j and a model.", err=True)
        ensure_running(settings, partial(echo, err=True))

    client = connect()
    tenant = client.create_tenant(f"demo-{secrets.token_hex(4)}")
    key_file = folder.root / "demo.key"
    write_private(key_file, tenant.secret)
    play(Stage(client.with_key(tenant.secret), _heading, echo))

    _heading("Your turn")
    echo(f"All of this is in the tenant {tenant.tenant_id}, apart from your own data.")
    key = f"MEMORY_API_KEY=$(cat {shlex.quote(str(key_file))})"
    echo(f'  {key} finagent-memory search "{QUESTION}" --as-of {DATES[1]}')
    # Only on the local server does `console` find the demo's key by itself.
    echo(f"  {key} finagent-memory console" if variable("MEMORY_API_KEY") else "  finagent-memory console")
    echo("In the console, open Documents for the filing, Instruments for the rename,")
    echo("Review for the restatement, and Runs to compare the two backtests.")
    if starting:
        echo(f"The server is still running at {client.url}. `finagent-memory stop` ends it.")


def _heading(title: str) -> None:
    click.secho(f"\n{title}", bold=True)
