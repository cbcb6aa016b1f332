"""Start and stop a server that outlives the command that started it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from filelock import FileLock

from ...schema.errors import StartupError
from ..database.process import find_servers, stop_orphans, wait_for_exit
from ..datadir import DataDir
from ..settings import Settings

POLL_SECONDS = 0.1
STOP_SECONDS = 120


def ensure_running(settings: Settings, on_progress: Callable[[str], None] = lambda _: None) -> str:
    """The URL of the server on this data folder, started first if there is none.

    Blocks until it is ready, which includes the downloads of a first start. Any number of processes may
    call this at once. Raises `StartupError` with the server's own reason if it cannot start.
    """
    folder = DataDir(settings.data_dir)
    folder.create()
    with FileLock(folder.start_lock):
        return _running_url(folder) or _start(settings, folder, on_progress)


def _running_url(folder: DataDir) -> str | None:
    """The URL of the server on this folder, if any. Waits while one is starting or stopping."""
    while (server := folder.server()) and not server.ready:
        time.sleep(POLL_SECONDS)
    return server.url if server else None


def _start(settings: Settings, folder: DataDir, on_progress: Callable[[str], None]) -> str:
    with folder.console_log.open("wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "finagent_memory.app", "serve", "--detached"],
            env=os.environ | settings.to_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    ended = threading.Thread(target=child.wait, daemon=True)
    ended.start()
    failure = f"The server stopped while starting. See {folder.log}."
    with folder.console_log.open(encoding="utf-8", errors="replace") as output:
        while True:
            alive = ended.is_alive()
            for line in output.read().splitlines():
                if line.startswith("Error: "):
                    failure = line.removeprefix("Error: ")
                elif line.strip():
                    on_progress(line)
            if (server := folder.server()) and server.ready:
                return server.url
            if not alive:
                break
            ended.join(POLL_SECONDS)
    if url := _running_url(folder):  # a server in a terminal took the folder first
        return url
    raise StartupError(failure)


def stop_running(settings: Settings) -> bool:
    """Stop the server on this data folder, and any Neo4j left there. Returns whether either was running."""
    folder = DataDir(settings.data_dir)
    server = folder.server()
    if server is not None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(server.pid)
            process.terminate()
            if not wait_for_exit(process, STOP_SECONDS):
                raise StartupError(
                    f"The server has not stopped after {STOP_SECONDS} seconds. "
                    f"`kill -9 {server.pid}` loses nothing that it has acknowledged."
                )
    if not find_servers(folder.neo4j):
        return server is not None
    with folder.claim():
        stop_orphans(folder.neo4j)
    return True
