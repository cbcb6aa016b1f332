"""The `finagent-memory` command. A command's module is imported only when it is needed."""

from importlib import import_module
from typing import Any

import click

from ...schema.errors import ServiceError, StartupError
from .output import one_line

# For each section of --help: its modules, and the commands that each defines.
SECTIONS = {
    "Start here": {"demo": "demo"},
    "Server": {
        "service": "serve start stop restart status logs doctor reembed",
        "stdio": "mcp",
        "console": "console",
    },
    "Memories": {
        "memories": "store search context get list facts",
        "importing": "import",
        "exporting": "export",
        "documents": "documents",
        "instruments": "instruments",
        "watch": "watch",
        "traces": "traces",
        "runs": "runs",
    },
    "Trust": {
        "trust": "correct retract expire dispute share history derived tombstones forget",
        "review": "review",
        "audit": "receipts audit",
    },
    "Administration": {
        "access": "keys grants tenants policies",
        "backup": "backup restore",
        "legacy": "adopt check",
    },
}
MODULES = {
    name: f"{__name__}.{module}"
    for modules in SECTIONS.values()
    for module, names in modules.items()
    for name in names.split()
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        members = vars(import_module(MODULES[cmd_name])).values()
        defined = [member for member in members if isinstance(member, click.Command)]
        # A subcommand, such as `audit export`, may share its name with a top-level command.
        groups = [group for group in defined if isinstance(group, click.Group)]
        nested = [inner for group in groups for inner in group.commands.values()]
        return next((found for found in defined if found.name == cmd_name and found not in nested), None)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, MODULES))
        for title, modules in SECTIONS.items():
            rows = [
                (name.ljust(width), command.get_short_help_str(formatter.width - width - 6))
                for name in " ".join(modules.values()).split()
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ServiceError, StartupError) as error:
            raise click.ClickException(one_line(str(error))) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="finagent-memory", message="%(package)s %(version)s")
def main() -> None:
    """Scoped, point-in-time memory for a desk of trading agents.

    Commands call the server at MEMORY_URL with MEMORY_API_KEY; without them, the local one as its admin.
    """
