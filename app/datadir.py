"""The data folder: its layout, the first keys, and the record of the one server that may use it."""

import errno
import json
import os
import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from ..schema.errors import StartupError
from .settings import Settings

RECORD_FORMAT = 1


class NotRunningError(StartupError):
    """No server is ready on this data folder."""


@dataclass(frozen=True)
class ServerRecord:
    pid: int
    url: str
    ready: bool


class DataDir:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.admin_key = root / "admin.key"
        self.agent_key = root / "agent.key"
        self.neo4j = root / "neo4j"
        self.projections = root / "projections"
        self.log = root / "logs" / "server.log"
        self.console_log = root / "logs" / "console.log"
        self.start_lock = root / "start.lock"
        self._lock = root / "server.lock"
        self._record = root / "server.json"

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.log.parent.mkdir(mode=0o700, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
        except OSError as error:
            raise StartupError(
                f"Cannot write to {self.root} ({error.strerror}). Set another MEMORY_DATA_DIR."
            ) from None

    @contextmanager
    def claim(self) -> Generator[None]:
        """Lock the folder for one server. The system frees the lock however the process ends."""
        from filelock import FileLock, Timeout  # filelock imports asyncio, which most commands never need

        self.create()
        lock = FileLock(self._lock, blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            other = self.server()
            where = f" (pid {other.pid}, {other.url})" if other else ""
            raise StartupError(
                f"Another server{where} is using {self.root}. "
                "Run `finagent-memory stop`, or set another MEMORY_DATA_DIR."
            ) from None
        try:
            self._record.unlink(missing_ok=True)
            yield
        finally:
            self._record.unlink(missing_ok=True)
            lock.release()

    def announce(self, url: str, *, ready: bool) -> None:
        """Record this process as the folder's server, for other commands to find."""
        record = ServerRecord(os.getpid(), url, ready)
        try:
            write_private(self._record, json.dumps({"format": RECORD_FORMAT, **asdict(record)}))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            if ready or not self._record.exists():  # A full disk must not interrupt a shutdown.
                raise StartupError(f"The disk of {self.root} is full. Make room on it.") from None

    def server(self) -> ServerRecord | None:
        """The server that is starting or running here, if there is one."""
        try:
            fields = json.loads(self._record.read_text())
            record = ServerRecord(fields["pid"], fields["url"], fields["ready"])
            # After a crash another process may have the pid. Only the real server has the lock open.
            held = {file.path for file in psutil.Process(record.pid).open_files()}
        except (OSError, ValueError, KeyError, TypeError, psutil.Error):
            return None
        return record if str(self._lock.resolve()) in held else None


def write_private(path: Path, text: str) -> None:
    """Replace a file atomically. Only its owner may read it."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def read_secret(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8").strip() or None
    except FileNotFoundError:
        return None


def kept_secret(path: Path, make: Callable[[], str]) -> str:
    """The secret in a file, made and saved first if there is none."""
    if (secret := read_secret(path)) is None:
        secret = make()
        write_private(path, secret)
    return secret


def local_server(settings: Settings) -> tuple[str, str]:
    """The URL and admin key of the server on this data folder. Raises `StartupError`."""
    folder = DataDir(settings.data_dir)
    server = folder.server()
    if server is None:
        raise NotRunningError(
            f"No server is running on {folder.root}. "
            "Run `finagent-memory start`, or set MEMORY_URL and MEMORY_API_KEY."
        )
    if not server.ready:
        raise NotRunningError(
            "The server is still starting. `finagent-memory start` waits until it is ready."
        )
    key = settings.admin_key or read_secret(folder.admin_key)
    if key is None:
        raise StartupError(f"{folder.admin_key} does not exist. Set MEMORY_API_KEY or MEMORY_ADMIN_KEY.")
    return server.url, key
