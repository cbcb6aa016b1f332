"""Two-way sync between local folders and agents' workspaces.

A folder records each file's hash at the last sync. If one side has changed since, the change is copied to
the other. If both have changed, that is a conflict, and neither is touched.
"""

import hashlib
import mimetypes
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import msgspec

from ..schema.errors import Conflict, InvalidInput, NotFound, TooLarge
from ..schema.workspace import FILE_BYTES, File, FileVersions, checked_path
from .calls import Script, reply_to
from .operations.access import AccessOperations
from .operations.workspace import WorkspaceOperations as Files

RECORD = ".finagent-sync"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(?<!\.)")


@dataclass
class SyncReport:
    """What `sync` did. All paths are local."""

    uploaded: list[Path] = field(default_factory=list[Path])
    downloaded: list[Path] = field(default_factory=list[Path])
    deleted: list[Path] = field(default_factory=list[Path])  # Locally or on the server.
    conflicts: list[Path] = field(default_factory=list[Path])
    skipped: dict[Path, str] = field(default_factory=dict[Path, str])  # With the reason.


class _Record(msgspec.Struct):
    owner: list[str | None]  # The tenant, pool, agent and run.
    agreed: dict[str, str] = {}


class AgentDirectories:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().absolute()
        self._opened: dict[str, Path] = {}

    def open(self, agent_id: str, *, ensure_exists: bool) -> Path:
        folder = self._opened[agent_id] = self.root / _folder_name(agent_id)
        if ensure_exists:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def sync(self, keep_local: Collection[Path], keep_remote: Collection[Path]) -> Script[SyncReport]:
        if not self._opened:
            raise InvalidInput("There is no folder to sync. Call get_agent_data_directory first.")
        local, remote = ({Path(path).absolute() for path in paths} for paths in (keep_local, keep_remote))
        if local & remote:
            raise InvalidInput("A file is in both keep_local and keep_remote. Choose one.")
        report = SyncReport()
        me = yield from reply_to(AccessOperations.me.describe(self))
        for agent_id, folder in list(self._opened.items()):
            owner = [me.tenant_id, me.pool_id, agent_id, me.run_id]
            yield from _Pass(folder, agent_id, _record_in(folder, owner), report).run(local, remote)
        return report


@dataclass
class _Pass:
    folder: Path
    agent_id: str
    record: _Record
    report: SyncReport

    def run(self, keep_local: set[Path], keep_remote: set[Path]) -> Script[None]:
        remote = yield from self._listing()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = {*self._local_names(), *remote, *self.record.agreed}
        try:
            # Deletions go first, so that a file can replace a folder of the same name, or the reverse.
            for name in sorted(names, key=lambda name: (name in remote, name)):
                path = self.folder / name
                try:
                    yield from self._settle(name, remote.get(name), path in keep_local, path in keep_remote)
                except (Conflict, NotFound):
                    self.report.conflicts.append(path)
                except (InvalidInput, TooLarge) as error:
                    self.report.skipped[path] = error.detail
                except OSError as error:
                    self.report.skipped[path] = f"{error.strerror}."
        finally:
            self._replace(self.folder / RECORD, msgspec.json.encode(self.record))

    def _settle(self, name: str, file: File | None, keep_local: bool, keep_remote: bool) -> Script[None]:
        body = self._read(name)
        ours, theirs, agreed = _sha256(body), file and file.sha256, self.record.agreed.get(name)
        if ours == theirs:
            self._agree(name, ours)
        elif keep_local or (theirs == agreed and not keep_remote):
            yield from self._push(name, body, file)
            self._agree(name, ours)
        elif keep_remote or ours == agreed:
            # If the server lost this version, as after a restore, the local file is its last copy.
            if ours and not keep_remote and not (yield from self._is_on_server(name, ours)):
                raise Conflict("The server no longer has this version.")
            yield from self._pull(name, ours, file)
            self._agree(name, theirs)
        else:
            raise Conflict("The file changed both locally and on the server.")

    def _is_on_server(self, name: str, sha256: str) -> Script[bool]:
        call = Files.list_file_versions.describe(self, name, agent_id=self.agent_id)
        while True:
            page: FileVersions = yield call
            if any(version.sha256 == sha256 for version in page.versions):
                return True
            if page.next_cursor is None:
                return False
            call = replace(call, fields={**call.fields, "cursor": page.next_cursor})

    def _push(self, name: str, body: bytes | None, file: File | None) -> Script[None]:
        version, agent_id = file.version if file else 0, self.agent_id
        if body is None:
            call = Files.delete_file.describe(self, name, if_version=version, agent_id=agent_id)
        else:
            kind, packing = mimetypes.guess_type(name)
            content_type = None if packing else kind
            call = Files.put_file.describe(
                self, name, body, content_type=content_type, if_version=version, agent_id=agent_id
            )
        # Never queue this in an outbox: the folder keeps the change until the next sync.
        yield replace(call, can_wait=False)
        (self.report.deleted if body is None else self.report.uploaded).append(self.folder / name)

    def _pull(self, name: str, ours: str | None, file: File | None) -> Script[None]:
        path, body = self.folder / name, None
        if file:
            call = Files.get_file.describe(self, name, version=file.version, agent_id=self.agent_id)
            body = yield from reply_to(call)
        if _sha256(self._read(name)) != ours:
            raise Conflict("The local file changed during the sync.")
        if body is None:
            path.unlink()
            self.report.deleted.append(path)
            return
        if path.is_dir():
            path.rmdir()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._replace(path, body)
        self.report.downloaded.append(path)

    def _listing(self) -> Script[dict[str, File]]:
        files: dict[str, File] = {}
        cursor = None
        while True:
            page = yield from reply_to(Files.list_files.describe(self, agent_id=self.agent_id, cursor=cursor))
            files |= {file.path: file for file in page.files}
            if (cursor := page.next_cursor) is None:
                return files

    def _local_names(self) -> Iterator[str]:
        def note(error: OSError) -> None:
            self.report.skipped[Path(error.filename)] = f"{error.strerror}."

        for parent, folders, files in os.walk(self.folder, onerror=note):
            links = (name for name in folders if Path(parent, name).is_symlink())
            names = (Path(parent, name).relative_to(self.folder).as_posix() for name in (*files, *links))
            yield from (name for name in names if not name.startswith(RECORD))

    def _read(self, name: str) -> bytes | None:
        """A file's bytes, or None if it is missing. Refuses a name that would lead out of the folder."""
        path = self.folder / checked_path(name)
        if name.lower().startswith(RECORD):
            raise InvalidInput(f"Names that begin with {RECORD} are reserved.")
        if any(part.is_symlink() for part in (path, *path.parents)[: name.count("/") + 1]):
            raise InvalidInput("Symbolic links are not followed.")
        try:
            status = path.stat()  # `exists` could report an inaccessible file as deleted.
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISDIR(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInput("The path is not a regular file.")
        if status.st_size > FILE_BYTES:
            raise TooLarge(f"A file holds at most {FILE_BYTES:,} bytes.")
        return path.read_bytes()

    def _replace(self, path: Path, body: bytes) -> None:
        draft = self.folder / f"{RECORD}.{uuid4().hex}"
        try:
            with draft.open("xb") as file:
                file.write(body)
                file.flush()
                os.fsync(file.fileno())
            if path.is_file():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _agree(self, name: str, sha256: str | None) -> None:
        if sha256 is None:
            self.record.agreed.pop(name, None)
        else:
            self.record.agreed[name] = sha256


def _folder_name(agent_id: str) -> str:
    """The id itself if it is a safe folder name; otherwise a safe name unique to that id."""
    if _PLAIN_NAME.fullmatch(agent_id):
        return agent_id
    if not agent_id.strip():
        raise InvalidInput("agent_id must not be blank.", field="agent_id")
    digest = hashlib.sha256(agent_id.encode(errors="surrogatepass")).hexdigest()
    return re.sub(r"[^\w-]", "_", agent_id)[:40] + f"+{digest[:16]}"


def _record_in(folder: Path, owner: list[str | None]) -> _Record:
    path = folder / RECORD
    try:
        record = msgspec.json.decode(path.read_bytes(), type=_Record)
    except FileNotFoundError:
        return _Record(owner)
    except ValueError:
        raise InvalidInput(
            f"{path} is damaged. Delete it: files that differ then show as conflicts."
        ) from None
    if record.owner != owner:
        raise Conflict(f"{folder} belongs to another tenant, pool, agent or run. Use another workspace_dir.")
    return record


def _sha256(body: bytes | None) -> str | None:
    return None if body is None else hashlib.sha256(body).hexdigest()
