"""Running a user's program against the tests' server."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


async def execute(actor, *command):
    env = {
        **os.environ,
        "MEMORY_URL": actor.server.url,
        "MEMORY_API_KEY": actor.secret,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    return await asyncio.to_thread(
        subprocess.run, command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL
    )
