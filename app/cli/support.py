"""What commands share: the connection, and the options that pick a time and filter memories."""

import os
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args
from zoneinfo import ZoneInfo

import click
import msgspec

from ...schema import limits
from ...schema.errors import StartupError
from ...schema.fields import Kind, Status, Validity, Visibility

if TYPE_CHECKING:
    from ...client import MemoryClient
    from ..settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])


def variable(name: str) -> str:
    """An environment variable, or "" if it is unset."""
    return os.environ.get(name, "").strip()


def credentials() -> tuple[str, str]:
    """The URL and key to call. The local admin key goes to the local server and nowhere else."""
    url, key = variable("MEMORY_URL"), variable("MEMORY_API_KEY")
    if url and key:
        return url, key

    from ..datadir import DataDir, local_server
    from ..settings import Settings

    settings = Settings.from_environment()
    server = DataDir(settings.data_dir).server()
    if url and (server is None or url.rstrip("/") != server.url):
        raise StartupError("MEMORY_URL is set, so MEMORY_API_KEY must be set too.")
    if key and server and server.ready:
        return server.url, key
    return local_server(settings)


def connect(*, retries: int = 2, timeout: float | None = 600.0) -> "MemoryClient":
    """A client that is closed when the command ends."""
    from ...client import MemoryClient

    client = MemoryClient(*credentials(), retries=retries, timeout=timeout)
    if context := click.get_current_context(silent=True):
        context.call_on_close(client.close)
    return client


def run_task(settings: "Settings", task: Coroutine[Any, Any, None], if_interrupted: str) -> None:
    """Run server code in this process, with logging, until it ends or a signal stops it."""
    from ..logs import configure_logging
    from ..service.signals import run

    configure_logging(settings)
    if not run(task):
        raise click.ClickException(f"Interrupted. {if_interrupted}")


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, as the client's keyword arguments."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise ValueError("""must be JSON, such as '{"pe": 20}'.""") from None


def time_zone(text: str) -> ZoneInfo:
    from ...store.environment import parse_zone

    try:
        return parse_zone(text)
    except ValueError as wanted:
        raise ValueError(f"must be {wanted}.") from None


def list_option(flag: str, help: str | None = None) -> Callable[[Command], Command]:
    """An option that may be repeated, and whose values may be separated by commas."""

    def split(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
        # An empty value is kept, so that the server refuses it. Dropping it would widen the filter.
        return tuple(item.strip() for value in values for item in value.split(","))

    return click.option(flag, multiple=True, callback=split, metavar="A,B", help=help)


KINDS = click.Choice(get_args(Kind))
VISIBILITIES = click.Choice(get_args(Visibility))
LIMIT = click.IntRange(1, limits.PAGE_SIZE)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
cursor_option = click.option("--cursor", help="Continue from an earlier page's `next_cursor`.")
output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output."
)

basis_options = options(
    click.option("--as-of", metavar="TIME", help="Only what was known by then. A bare date is its start."),
    click.option("--valid-at", metavar="TIME", help="What was true then. Default: --as-of."),
    click.option("--as-of-seq", type=int, metavar="SEQ", help="Ignore events recorded after this one."),
    click.option("--recorded-as-of", metavar="TIME", help="Ignore events recorded after this time."),
    click.option("--run", "run_id", metavar="ID", help="Read inside this run."),
)

filter_options = options(
    click.option("--agent", "agent_id", multiple=True, metavar="NAME", help="By this agent."),
    click.option("--pool", "pool_id", multiple=True, metavar="NAME", help="From this pool."),
    click.option("--visibility", multiple=True, type=VISIBILITIES),
    click.option("--kind", multiple=True, type=KINDS),
    list_option("--symbols", help="About any of these."),
    list_option("--exclude-symbols"),
    click.option("--about", multiple=True, metavar="COMPANY", help="By id, symbol or name, through renames."),
    click.option("--document-id", multiple=True, metavar="ID", help="Passages of this document."),
    list_option("--keywords"),
    click.option("--fact-key", multiple=True, metavar="KEY"),
    click.option("--fact-key-prefix", metavar="PREFIX"),
    click.option("--source", multiple=True),
    click.option("--derived-from", multiple=True, metavar="ID"),
    click.option("--event-type", multiple=True, metavar="LABEL"),
    click.option("--log-level", multiple=True, metavar="LABEL"),
    click.option("--session-id", multiple=True, metavar="LABEL"),
    click.option("--correlation-id", multiple=True, metavar="LABEL"),
    click.option("--status", multiple=True, type=click.Choice(get_args(Status))),
    click.option("--validity", multiple=True, type=click.Choice(get_args(Validity))),
    click.option("--known-after", metavar="TIME", help="Known at or after this time."),
    click.option("--known-before", metavar="TIME", help="Known before this time."),
    click.option("--valid-from-after", metavar="TIME"),
    click.option("--valid-from-before", metavar="TIME"),
    click.option("--min-confidence", type=click.FloatRange(0, 1)),
    click.option("--settled/--unsettled", default=None, help="Decisions with or without an outcome."),
    click.option("--payload", type=_json, metavar="JSON", help="""Such as '{"pe": {"$lt": 20}}'."""),
)

content_options = options(
    click.option("--summary"),
    click.option("--kind", type=KINDS),
    list_option("--symbols", help="The tickers it is about."),
    list_option("--keywords"),
    click.option("--source", help="Where it came from."),
    click.option("--derived-from", multiple=True, metavar="ID", help="A memory that it is based on."),
    click.option("--confidence", type=click.FloatRange(0, 1)),
    click.option("--payload", type=_json, metavar="JSON"),
)

period_options = options(
    click.option("--fact-key", metavar="KEY", help="Names a fact with versions, such as AAPL/price_target."),
    click.option("--valid-from", metavar="TIME", help="When it begins to hold."),
    click.option("--valid-to", metavar="TIME", help="When it stops holding."),
    click.option("--review", is_flag=True, help="Hold it until a person has verified it."),
)

known_at_option = click.option(
    "--known-at", metavar="TIME", help="When this became knowable. Default: now. A bare date is its end."
)


class ListingGroup(click.Group):
    """A group that runs its `list` command when none is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)
