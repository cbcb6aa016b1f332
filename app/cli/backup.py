"""Commands that copy the whole store to a file and back. They talk to Neo4j, not to the server."""

from pathlib import Path

import click

from ..settings import Settings
from .support import run_task


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Write every tenant's data to one file, while the server runs or not.

    It reads the database that `serve` would use: that of NEO4J_URI, or the one in MEMORY_DATA_DIR.
    The file holds every memory unencrypted, so only its owner may read it.
    """
    from ..service.backup import write_backup

    if file.exists() and not (force and file.is_file()):
        raise click.ClickException(f"{file} exists. Choose another name, or replace a file with --force.")
    settings = Settings.from_environment()
    run_task(settings, write_backup(settings, file, click.echo), "No backup was written.")


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--check", is_flag=True, help="Only check that SOURCE is intact. Needs no database.")
def restore(source: Path, check: bool) -> None:
    """Fill an empty store from a backup or a mirror's folder.

    Stop the server first, and every replica. Nothing is written unless all of SOURCE passes its checks.
    """
    from ..service.backup import restore_from

    settings = Settings.from_environment()
    task = restore_from(settings, source, click.echo, check_only=check)
    run_task(settings, task, "Run it again before the next start.")
