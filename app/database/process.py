"""Start and stop Neo4j as a child process."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil
import structlog

from ...schema.errors import StartupError
from ...store.graph.connection import Connection
from ...store.graph.disk import has_room
from ..datadir import DataDir, kept_secret, read_secret, write_private
from ..settings import Settings
from . import config
from .jars import fetch_jars, jar_folder, pinned_jars

START_SECONDS = 600  # recovering a large store after a crash takes minutes
STOP_SECONDS = 60
POLL_SECONDS = 0.1

log = structlog.get_logger()


class ManagedNeo4j:
    """One Neo4j on a data folder, which the caller must have locked. It keeps its port across restarts."""

    user = "neo4j"
    database = "neo4j"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.home = DataDir(settings.data_dir.resolve()).neo4j
        self._jars = jar_folder(settings.cache_dir.resolve())
        self._conf = self.home / "conf" / "neo4j.conf"
        self._output = self.home / "logs" / "console.log"
        self._process: subprocess.Popen[bytes] | None = None
        self.port = free_port()
        self.uri = f"bolt://127.0.0.1:{self.port}"
        self.password = self._load_password()

    async def __aenter__(self) -> Self:
        await self.download()
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and self._process.poll() is None else None

    @property
    def exit_status(self) -> int | None:
        return self._process.returncode if self._process else None

    @property
    def connection(self) -> Connection:
        return Connection(self.uri, self.user, self.password, self.database, self.home)

    def has_room_to_start(self) -> bool:
        return has_room(self.home, urgent=True)

    async def download(self) -> None:
        await fetch_jars(pinned_jars(), self._jars, self._settings.maven_url)

    async def start(self) -> None:
        """Return once Neo4j answers. If that fails or is cancelled, no process is left."""
        await asyncio.to_thread(stop_orphans, self.home)
        self._require_room()
        try:
            self._conf.write_text(self._configuration())
            with _first_start_guard(self.home / "data"):
                self._set_first_password()
                await self._boot()
        except OSError as error:
            await self.kill()
            raise StartupError(
                f"Neo4j could not be launched: {error}. Try `finagent-memory doctor`."
            ) from None
        except BaseException:
            await self.kill()
            raise

    async def stop(self) -> None:
        if self._process is None:
            return
        self._process.terminate()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._exit(), STOP_SECONDS)
        finally:
            await self.kill()

    async def kill(self) -> None:
        """End Neo4j at once. Its transaction log holds all that it has acknowledged."""
        if self._process is not None:
            self._process.kill()
            await self._exit()

    def _require_room(self) -> None:
        if not self.has_room_to_start():
            raise StartupError(f"The disk of {self.home} is full. Make room on it.")

    def _configuration(self) -> str:
        return config.neo4j_conf(self.port, self._settings.neo4j_heap)

    def _load_password(self) -> str:
        path = self.home / "password"
        if not path.exists() and (self.home / "data" / "databases").exists():
            raise StartupError(f"{path} is missing, and the database beside it needs it. Put it back.")
        for folder in (self.home, self.home / "conf", self.home / "logs"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return kept_secret(path, lambda: secrets.token_hex(24))

    def _set_first_password(self) -> None:
        path = self.home / "data" / "dbms" / "auth.ini"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_private(path, config.initial_user(self.user, self.password))

    async def _boot(self) -> None:
        self._launch(config.server_command(self._jars, self.home, self._settings.neo4j_heap))
        deadline = time.monotonic() + START_SECONDS
        while b" Started." not in self._output.read_bytes():
            self._require_room()  # On a full disk, Neo4j could not write the line that this loop waits for.
            if self.pid is None:
                raise StartupError(f"Neo4j stopped while starting. See {self._output}.")
            if time.monotonic() > deadline:
                raise StartupError(f"Neo4j did not start in {START_SECONDS} seconds. See {self._output}.")
            await asyncio.sleep(POLL_SECONDS)

    def _launch(self, command: list[str]) -> None:
        # Variables meant for another Neo4j or another Java program must not affect this one.
        foreign = ("NEO4J_", "JAVA_", "_JAVA_", "JDK_JAVA_", "MEMORY_")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        with self._output.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                cwd=self.home,
                env=environment | {"NEO4J_HOME": str(self.home)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # so that Ctrl-C does not stop Neo4j before the last writes
            )

    async def _exit(self) -> int:
        assert self._process is not None
        while (status := self._process.poll()) is None:  # noqa: ASYNC110 (Popen has no event to await)
            await asyncio.sleep(POLL_SECONDS / 2)
        return status


@contextmanager
def _first_start_guard(data: Path) -> Generator[None]:
    """Move aside the data of an interrupted first start: Neo4j may not recover it, and it has no memories."""
    marker = data / "unfinished"
    if marker.exists():
        data.rename(data.with_name(f"data-unfinished-{time.time_ns()}"))
    if data.exists():
        yield
        return
    data.mkdir()
    marker.touch()
    yield
    marker.unlink()
    if sys.platform != "win32":  # Sync the folder, or a power cut could bring the marker file back.
        descriptor = os.open(data, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def running_connection(folder: DataDir) -> Connection | None:
    """The connection to the managed Neo4j of the server on this data folder, or None if no server runs."""
    if (server := folder.server()) is None:
        return None
    password, conf = read_secret(folder.neo4j / "password"), folder.neo4j / "conf" / "neo4j.conf"
    if not (server.ready and password and conf.exists()):
        raise StartupError("The server is starting or stopping, or has a NEO4J_URI that this shell lacks.")
    uri = config.uri_in(conf.read_text())
    return Connection(uri, ManagedNeo4j.user, password, ManagedNeo4j.database, folder.neo4j)


def find_servers(home: Path) -> list[psutil.Process]:
    """The Neo4j processes that were launched on exactly this folder."""
    arguments = {config.SERVER_CLASS, config.home_argument(home.resolve())}
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if arguments <= set(process.info["cmdline"] or ())]


def stop_orphans(home: Path) -> None:
    """Stop a Neo4j that a killed server left behind. The caller must have locked the data folder."""
    for orphan in find_servers(home):
        log.warning("Stopping the Neo4j that an earlier server left running", pid=orphan.pid)
        with suppress(psutil.NoSuchProcess):
            orphan.terminate()
            if not wait_for_exit(orphan, STOP_SECONDS):
                orphan.kill()
                wait_for_exit(orphan, STOP_SECONDS)


def wait_for_exit(process: psutil.Process, seconds: float) -> bool:
    """Whether the process ended in time. A zombie counts, because a container may never reap it."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            # A process shows as a zombie once its first thread ends; the others still hold its files.
            if not process.is_running() or (
                process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
            ):
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def free_port() -> int:
    # Below the range given to outgoing connections, which could take the port while Neo4j is down.
    for _ in range(100):
        port = 20000 + secrets.randbelow(12000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise StartupError("Neo4j needs a port on 127.0.0.1 between 20000 and 32000, and none could be bound.")
