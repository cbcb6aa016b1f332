"""Backing up and restoring the store that the settings name."""

from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from ...schema.errors import StartupError, Unavailable
from ...store import times
from ...store.archive.backup import back_up
from ...store.archive.layout import ArchiveError, Manifest
from ...store.archive.reader import open_archive
from ...store.archive.restore import restore
from ...store.graph.connection import Database
from ..database.process import ManagedNeo4j, running_connection
from ..datadir import DataDir
from ..progress import progress_bar
from ..settings import Settings
from .backends import connected, external_connection


async def write_backup(settings: Settings, file: Path, say: Callable[[str], None]) -> None:
    if settings.neo4j_uri is None and not DataDir(settings.data_dir).neo4j.exists():
        raise StartupError(f"There is no store in {settings.data_dir}. Set MEMORY_DATA_DIR or NEO4J_URI.")
    try:
        async with _database(settings, restoring=False) as database:
            with progress_bar("Backing up") as show:
                manifest = await back_up(database, file, show)
    except (ArchiveError, Unavailable) as error:
        raise StartupError(f"No backup was written. {error}") from None
    except OSError as error:
        raise StartupError(f"Cannot write {file} ({error.strerror}).") from None
    say(f"Wrote {file}: {_summary(manifest)}.")


async def restore_from(
    settings: Settings, source: Path, say: Callable[[str], None], *, check_only: bool
) -> None:
    try:
        with open_archive(source) as archive:
            manifest = archive.manifest
            if check_only:
                say(f"{source} is whole: {_summary(manifest)}.")
                return
            async with _database(settings, restoring=True) as database:
                with progress_bar("Restoring") as show:
                    await restore(database, archive, show)
    except (ArchiveError, Unavailable) as error:
        raise StartupError(f"Cannot restore from {source}. {error}") from None
    except OSError as error:
        raise StartupError(f"Cannot read {source} ({error.strerror}).") from None
    say(f"Restored {_summary(manifest)}. Its vectors come from {manifest.model}.")


def _summary(manifest: Manifest) -> str:
    tenants = len(manifest.tenants)
    return (
        f"{manifest.events:,} events of {tenants:,} tenant{'' if tenants == 1 else 's'},"
        f" as of {times.show(manifest.written_at)}"
    )


@asynccontextmanager
async def _database(settings: Settings, *, restoring: bool) -> AsyncGenerator[Database]:
    async with AsyncExitStack() as stack:
        folder = DataDir(settings.data_dir)
        connection = external_connection(settings)
        if connection is None and not restoring:
            connection = running_connection(folder)
        if connection is None:
            stack.enter_context(folder.claim())
            connection = (await stack.enter_async_context(ManagedNeo4j(settings))).connection
        yield await stack.enter_async_context(connected(connection, restoring=restoring))
