"""`mcp`: the memory in an editor or a desktop assistant."""

import json
import shlex
import sys
from collections.abc import Callable
from functools import partial
from hashlib import sha256

import click

from ...schema.errors import StartupError
from ..datadir import DataDir, kept_secret, local_server, read_secret
from ..settings import VARIABLES, Settings
from .output import echo
from .support import credentials, variable

NAME = "finagent-memory"
EDITORS = {
    "claude-desktop": "Claude Desktop: claude_desktop_config.json (Settings > Developer > Edit Config)",
    "claude-code": "Claude Code: run this",
    "cursor": "Cursor: ~/.cursor/mcp.json",
    "vscode": "VS Code: .vscode/mcp.json",
}
_SECRET_ENDINGS = ("_KEY", "_PASSWORD")


@click.command("mcp")
@click.option("--compact", is_flag=True, help="Serve the seven tools that cost a model the fewest tokens.")
@click.option("--agent", metavar="NAME", help="Act as this agent, with a key made once and kept.")
@click.option("--pool", metavar="NAME", help="That agent's pool. Default: default.")
@click.option(
    "--print-config",
    "editor",
    type=click.Choice(["all", *EDITORS]),
    is_flag=False,
    flag_value="all",
    help="Print what an editor needs in order to run this command, with --compact.",
)
def mcp(compact: bool, agent: str | None, pool: str | None, editor: str | None) -> None:
    """Serve MCP over stdio, for editors and desktop assistants.

    It uses the local server, starting it if need be, or the one at MEMORY_URL with MEMORY_API_KEY.
    """
    if pool and not agent:
        raise click.UsageError("--pool needs --agent.")
    if agent and variable("MEMORY_API_KEY"):
        raise click.UsageError("MEMORY_API_KEY already names an agent. Unset it, or leave out --agent.")
    settings = Settings.from_environment()
    if editor:
        flags = ["--compact", *(["--agent", agent] if agent else []), *(["--pool", pool] if pool else [])]
        _print_config(editor, flags, settings)
        return
    if sys.stdin.isatty():
        echo("Waiting for an MCP client on standard input. To set one up, add --print-config.", err=True)

    import asyncio

    from ..service.stdio import Bridge, Upstream

    attach = partial(_url_and_key, settings, pool or "default", agent)
    upstream = Upstream(attach, partial(echo, err=True), is_compact=compact)
    asyncio.run(Bridge(upstream, settings).serve())


def _url_and_key(
    settings: Settings, pool: str, agent: str | None, on_progress: Callable[[str], None]
) -> tuple[str, str]:
    """A URL and a key. The admin key is used only to create an agent's key, and is never given to an LLM."""
    from ..service.daemon import ensure_running

    if variable("MEMORY_URL"):
        if not variable("MEMORY_API_KEY"):  # `credentials` could return the admin key.
            raise StartupError("MEMORY_URL is set, so MEMORY_API_KEY must be set too.")
        return credentials()
    url = ensure_running(settings, on_progress)
    first_key = None if agent else read_secret(DataDir(settings.data_dir).agent_key)
    return url, variable("MEMORY_API_KEY") or first_key or _agent_key(settings, pool, agent or "editor")


def _agent_key(settings: Settings, pool: str, agent: str) -> str:
    from filelock import FileLock

    from ...client import MemoryClient

    def make() -> str:
        with MemoryClient(*local_server(settings)) as admin:
            return admin.create_key(pool, agent).secret

    folder = settings.data_dir / "keys"
    folder.mkdir(mode=0o700, exist_ok=True)
    name = sha256(json.dumps([pool, agent]).encode()).hexdigest()[:16]
    with FileLock(folder / "keys.lock"):
        return kept_secret(folder / f"{name}.key", make)


def _print_config(editor: str, flags: list[str], settings: Settings) -> None:
    # Editors start without the shell's PATH, folder and variables, so all three are spelt out.
    command = [sys.executable, "-P", "-m", "finagent_memory.app", "mcp", *flags]
    environment = _environment(settings)
    entry = {"command": command[0], "args": command[1:], **({"env": environment} if environment else {})}
    variables = [word for name, value in environment.items() for word in ("--env", f"{name}={value}")]
    add = ["claude", "mcp", "add", NAME, "--scope", "user", *variables, "--", *command]
    texts = {
        "claude-desktop": json.dumps({"mcpServers": {NAME: entry}}, indent=2),
        "claude-code": shlex.join(add),
        "cursor": json.dumps({"mcpServers": {NAME: entry}}, indent=2),
        "vscode": json.dumps({"servers": {NAME: {"type": "stdio", **entry}}}, indent=2),
    }
    sections = (f"# {title}\n{texts[name]}" for name, title in EDITORS.items())
    echo("\n\n".join(sections) if editor == "all" else texts[editor])
    if secrets := [name for name in environment if name.endswith(_SECRET_ENDINGS)]:
        echo(f"Secrets are not printed. Fill in {', '.join(secrets)}.", err=True)


def _environment(settings: Settings) -> dict[str, str]:
    names = ["MEMORY_URL", "MEMORY_API_KEY", *(() if variable("MEMORY_URL") else VARIABLES)]
    values = {name: variable(name) for name in names if variable(name)}
    for name, default, folder in (
        ("MEMORY_DATA_DIR", "XDG_DATA_HOME", settings.data_dir),
        ("MEMORY_CACHE_DIR", "XDG_CACHE_HOME", settings.cache_dir),
    ):
        if name in names and (name in values or variable(default)):
            values[name] = str(folder.absolute())
    return {name: f"<{name}>" if name.endswith(_SECRET_ENDINGS) else value for name, value in values.items()}
