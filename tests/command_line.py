"""The command line, run in this process against the tests' server."""

import asyncio
import json
import shlex

from click.testing import CliRunner
from structlog.testing import capture_logs

from finagent_memory.app.cli import main


async def invoke(line, *, env, input=None):
    # The runner takes over standard output, where the server in this process would log.
    with capture_logs():
        return await asyncio.to_thread(
            CliRunner().invoke, main, shlex.split(line), input=input, env=env, catch_exceptions=False
        )


async def run(actor, line, *, input=None, exit_code=0):
    result = await invoke(
        line, env={"MEMORY_URL": actor.server.url, "MEMORY_API_KEY": actor.secret}, input=input
    )
    assert result.exit_code == exit_code, result.output
    return result


async def output(actor, line, **options):
    return (await run(actor, line, **options)).stdout.strip()


async def reply(actor, line, **options):
    return json.loads(await output(actor, f"{line} --json", **options))
