import asyncio
import json
import shlex
from contextlib import chdir

import pytest

from finagent_memory.app.cli import importing
from finagent_memory.app.files.readers.formats import conversion_of
from finagent_memory.client.importing.conversion import Options
from finagent_memory.client.importing.rows import BadRow
from tests.command_line import invoke


class Shell:
    """Runs the command as one of a desk's actors, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    async def run(self, actor, *arguments):
        env = {"MEMORY_URL": actor.server.url, "MEMORY_API_KEY": actor.secret}
        with chdir(self.folder):
            return await invoke(shlex.join(arguments), env=env)

    async def imports(self, actor, lines, *options):
        """The counts that are not zero, after importing these lines."""
        (self.folder / "rows.csv").write_text("\n".join(lines), encoding="utf-8")
        return await self.imports_file(actor, "rows.csv", *options)

    async def imports_file(self, actor, name, *options):
        """The counts that are not zero, after importing this file."""
        summary = {}
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.setenv("MEMORY_URL", actor.server.url)
            patch.setenv("MEMORY_API_KEY", actor.secret)
            patch.setattr(importing, "print_json", summary.update)
            await asyncio.to_thread(
                importing.import_file.main, [name, "--json", *options], standalone_mode=False
            )
        self.notes = " ".join(summary["notes"])
        counts = ("stored", "pending", "already_stored", "repeated", "bad")
        return {count: summary[count] for count in counts if summary[count]}


@pytest.fixture
def read(tmp_path):
    """The memories of a file, with `(line, problem)` in the place of a bad row. See `read.notes` too."""

    def read(content, name="rows.csv", fields=None, **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        conversion = conversion_of(path, Options(fields or {}, **options))
        read.notes = " ".join(conversion.layout.notes)
        results = []
        for row in conversion.table.rows():
            try:
                results.append(conversion.memory(row))
            except BadRow as error:
                results.append((row.line, str(error)))
        return results

    return read


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)
