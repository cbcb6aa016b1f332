"""The command that opens the console, signed in.

The link holds no key, only a single-use ticket. The page sends the ticket to a loopback server that this
command runs, and gets a key in return.
"""

import hmac
import secrets
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

import click
import msgspec

from ...schema.access import Me
from ...schema.errors import Unauthenticated
from .output import echo, one_line
from .support import connect, credentials, variable

if TYPE_CHECKING:
    from ...client import MemoryClient

KEY_LIFETIME = timedelta(hours=12)
SAMPLE_KEYS = ("demo.key", "backtest.key")


class _Holder(NamedTuple):
    client: "MemoryClient"
    me: Me
    secret: str


@click.command()
@click.option("--no-browser", is_flag=True, help="Print the link, and open nothing.")
@click.option(
    "--wait",
    type=click.IntRange(1, 3600),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long the link works.",
)
def console(no_browser: bool, wait: int) -> None:
    """Open the web console, signed in.

    An admin's browser gets a new key that lasts 12 hours. For other roles it gets the current key.
    On the local server it can also switch to the samples' tenants, and opens on the one last written to.
    """
    client = connect()
    own = _Holder(client, client.me(), credentials()[1])
    holders = [own] if variable("MEMORY_API_KEY") else [own, *_sample_admins(own)]
    if len(holders) > 1:
        holders.sort(key=_last_written, reverse=True)
    me = holders[0].me
    page = f"{client.url.rstrip('/')}/console"
    with _Handoff(page, lambda: _credentials(holders)) as handoff:
        echo(f"This link works once, in a browser on this machine:\n  {handoff.link}")
        if not no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(handoff.link,), daemon=True).start()
        if not handoff.wait(wait):
            raise click.ClickException(
                f"No browser used the link in {wait} s. From another machine, open {page} and paste a key."
            )
    echo(one_line(f"Signed in at {page} as {me.pool_id}/{me.agent_id}, {me.role} in {me.tenant_id}."))


def _sample_admins(own: _Holder) -> Iterator[_Holder]:
    """The admins of the tenants that hold sample data, from the keys that were left in the data folder."""
    from ..datadir import read_secret
    from ..settings import Settings

    folder = Settings.from_environment().data_dir
    for secret in filter(None, (read_secret(folder / name) for name in SAMPLE_KEYS)):
        client = own.client.with_key(secret)
        with suppress(Unauthenticated):  # It was revoked, or made on another server.
            me = client.me()
            if me.role == "admin" and me.tenant_id != own.me.tenant_id:
                yield _Holder(client, me, secret)


def _last_written(holder: _Holder) -> float:
    page = holder.client.list_events(type=["memory.stored", "run.created"], order="newest", limit=1)
    return page.events[0].recorded_at.timestamp() if page.events else 0


def _credentials(holders: list[_Holder]) -> dict[str, object]:
    first, *others = map(_credential, holders)
    return {**first, "others": others} if others else first


def _credential(holder: _Holder) -> dict[str, object]:
    client, me, secret = holder
    if me.role != "admin":
        return {"secret": secret, "temporary": False}
    expires_at = datetime.now(UTC) + KEY_LIFETIME
    key = client.create_key(me.pool_id, me.agent_id, role="admin", expires_at=expires_at)
    return {"secret": key.secret, "temporary": True, "key_id": key.key_id, "tenant_id": me.tenant_id}


class _Handoff(HTTPServer):
    """Issues one credential, when the console's own page presents the ticket."""

    def __init__(self, page: str, issue: Callable[[], object]) -> None:
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.origin, self.issue = _origin(page), issue
        self.ticket = secrets.token_urlsafe(24)
        self.link = f"{page}/handoff#port={self.server_port}&ticket={self.ticket}"
        self.redeemed = False
        self.failure: Exception | None = None

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.redeemed and (left := deadline - time.monotonic()) > 0:
            self.timeout = left
            self.handle_request()
        if self.failure:
            raise self.failure
        return self.redeemed

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print no traceback when a client disconnects."""


class _Exchange(BaseHTTPRequestHandler):
    server: _Handoff  # pyright: ignore[reportIncompatibleVariableOverride]
    timeout = 2  # A browser may open a connection and send nothing.

    def do_POST(self) -> None:
        handoff, ticket = self.server, self.server.ticket.encode()
        shown = self.rfile.read(len(ticket)) if self.headers["Content-Length"] == str(len(ticket)) else b""
        if self.headers["Origin"] != handoff.origin or not hmac.compare_digest(shown, ticket):
            return self._reply(HTTPStatus.FORBIDDEN)
        handoff.redeemed = True
        try:
            credential = handoff.issue()
        except Exception as error:
            handoff.failure = error
            return self._reply(HTTPStatus.BAD_GATEWAY)
        return self._reply(HTTPStatus.OK, msgspec.json.encode(credential))

    def _reply(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Access-Control-Allow-Origin", self.server.origin)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Log no requests: the command prints the outcome."""


def _origin(url: str) -> str:
    """The URL's origin as a browser sends it: in lower case, and without a default port."""
    parts = urlsplit(url.lower())
    host = parts.netloc.rpartition("@")[2].removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}"
