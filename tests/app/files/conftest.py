import asyncio
import json
import os
import subprocess
import sys

import pytest


class Shell:
    """Runs the command as one of a desk's actors, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    async def run(self, actor, *arguments):
        return await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "finagent_memory.app", *arguments],
            env=os.environ | {"MEMORY_URL": actor.server.url, "MEMORY_API_KEY": actor.secret},
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
        )

    async def imports(self, actor, lines, *options):
        """The counts that are not zero, after importing these lines."""
        (self.folder / "rows.csv").write_text("\n".join(lines), encoding="utf-8")
        return await self.imports_file(actor, "rows.csv", *options)

    async def imports_file(self, actor, name, *options):
        result = await self.run(actor, "import", name, "--json", *options)
        assert result.returncode == 0, result.stderr + result.stdout
        summary = json.loads(result.stdout)
        counts = ("stored", "pending", "already_stored", "repeated", "bad")
        return {count: summary[count] for count in counts if summary[count]}


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)
