"""The state of the server on a data folder."""

from dataclasses import dataclass
from typing import Literal

import httpx

from ..datadir import DataDir

State = Literal["running", "unhealthy", "unresponsive", "starting", "stopped"]


@dataclass(frozen=True)
class Status:
    state: State
    url: str | None = None
    pid: int | None = None


def local_status(folder: DataDir) -> Status:
    server = folder.server()
    if server is None:
        return Status("stopped")
    if not server.ready:
        return Status("starting", server.url, server.pid)
    try:
        healthy = httpx.get(f"{server.url}/health", timeout=5, trust_env=False).is_success
    except httpx.HTTPError:
        return Status("unresponsive", server.url, server.pid)
    return Status("running" if healthy else "unhealthy", server.url, server.pid)
