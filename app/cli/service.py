"""Commands that run and manage the server on this machine."""

import json
import shlex
from dataclasses import asdict

import click

from ..datadir import DataDir
from ..service.logfile import tail
from ..settings import Settings
from .support import json_option, run_task


def _welcome(settings: Settings, url: str) -> None:
    folder = DataDir(settings.data_dir)
    if settings.admin_key is None:
        keys = f"  Admin key  {folder.admin_key}\n  Agent key  {folder.agent_key}"
        key = f"$(cat {shlex.quote(str(folder.agent_key))})"
    else:
        keys, key = "  Admin key  the value of MEMORY_ADMIN_KEY", "$MEMORY_ADMIN_KEY"
    click.echo(f"""
finagent-memory is running at {url}

  API docs   {url}/docs
  MCP        {url}/mcp, or {url}/mcp/compact for small models
  A2A        {url}/a2a
{keys}

Store a first memory:

  curl {url}/v1/memories -H "Authorization: Bearer {key}" \
-H "Content-Type: application/json" -d '{{"text": "Trim NVDA before earnings"}}'
""")


@click.command()
@click.option("--download-only", is_flag=True, help="Fetch Neo4j and the models into the cache, then exit.")
@click.option("--detached", is_flag=True, hidden=True)
def serve(download_only: bool, detached: bool) -> None:
    """Run the server until Ctrl-C.

    It is set up through environment variables, such as MEMORY_SERVER_PORT, MEMORY_DATA_DIR and NEO4J_URI.
    """
    from ..logs import configure_logging, log_uncaught_exceptions
    from ..service.signals import run

    settings = Settings.from_environment()
    if download_only:
        from ..service.backends import download_all

        configure_logging(settings)
        if not run(download_all(settings)):
            raise click.Abort
        click.echo(f"Everything that a start needs is in {settings.cache_dir}.")
        return

    from ..service.serve import serve_until_stopped

    def on_ready(url: str) -> None:
        if not detached:
            _welcome(settings, url)

    folder = DataDir(settings.data_dir)
    folder.create()
    configure_logging(settings, file=folder.log, stderr=not detached)
    log_uncaught_exceptions()
    run(serve_until_stopped(settings, on_ready))


@click.command()
def start() -> None:
    """Start the server in the background, and wait until it is ready."""
    from ..service.daemon import ensure_running

    settings = Settings.from_environment()
    if DataDir(settings.data_dir).server() is None:
        click.echo("Starting the server in the background.", err=True)
    url = ensure_running(settings, lambda line: click.echo(line, err=True))
    if settings.legacy:
        click.echo("Warning: MEMORY_LEGACY is on, so callers without a key are served.", err=True)
    _welcome(settings, url)


@click.command()
def stop() -> None:
    """Stop the server, once the requests in flight have finished."""
    from ..logs import configure_logging
    from ..service.daemon import stop_running

    settings = Settings.from_environment()
    configure_logging(settings)
    click.echo("Stopped." if stop_running(settings) else f"No server is running on {settings.data_dir}.")


@click.command()
@click.pass_context
def restart(context: click.Context) -> None:
    """Stop the server, and start it with the settings of this shell."""
    context.invoke(stop)
    context.invoke(start)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the server is running.

    Exits with 0 if it is healthy, 3 if it is stopped, and 1 otherwise.
    """
    from ..service.status import local_status

    settings = Settings.from_environment()
    found = local_status(DataDir(settings.data_dir))
    if as_json:
        click.echo(json.dumps({**asdict(found), "data_dir": str(settings.data_dir)}))
    elif found.state == "stopped":
        click.echo(f"No server is running on {settings.data_dir}.")
    else:
        click.echo(f"{found.state.capitalize()} at {found.url} (pid {found.pid}), on {settings.data_dir}.")
    raise SystemExit({"running": 0, "stopped": 3}.get(found.state, 1))


@click.command()
@click.option("-n", "--lines", type=click.IntRange(0, 10**9), default=50, metavar="N", help="How many (50).")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines until Ctrl-C.")
def logs(lines: int, follow: bool) -> None:
    """Print the end of the server's log."""
    path = DataDir(Settings.from_environment().data_dir).log
    if not path.exists():
        click.echo(f"Nothing has been logged to {path} yet.", err=True)
        return
    for text in tail(path, lines, follow=follow):
        click.echo(text, nl=False)


@click.command()
def reembed() -> None:
    """Embed every memory again, after a change of model.

    Stop the server first, and every replica. Run it with the new MEMORY_EMBEDDING_MODEL.
    """
    from ...store.archive.reembed import reembed as embed_again
    from ..progress import progress_bar
    from ..service.backends import open_backends

    async def work(settings: Settings) -> None:
        with DataDir(settings.data_dir).claim():
            async with open_backends(settings) as backends:
                with progress_bar("Embedding") as show:
                    await embed_again(backends.connection, backends.embedder, show)

    settings = Settings.from_environment()
    run_task(settings, work(settings), "Run `finagent-memory reembed` again before the next start.")
    click.echo(f"The store now uses {settings.embedding_model}.")


@click.command()
def doctor() -> None:
    """Check the set-up, and say how to fix what is broken.

    Downloads the model if it is missing, and changes no data. Exits with 1 if a check fails.
    """
    try:
        from ..service.doctor import examine
    except ImportError as error:
        raise click.ClickException(f"The installation is broken ({error}). Install it again.") from None

    colours = {"ok": "green", "note": "yellow", "fail": "red"}
    failed = False
    for subject, verdict, detail in examine():
        label = click.style(f"{verdict:<4}", fg=colours[verdict])
        click.echo(f"{label}  {subject:<11}  {detail}")
        failed |= verdict == "fail"
    raise SystemExit(int(failed))
