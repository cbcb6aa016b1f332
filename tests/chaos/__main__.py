"""`python -m tests.chaos`: kill replicas and Neo4j under load, and cut commits short.

It starts all that it breaks.
"""

import asyncio
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import click

from tests.chaos.trial import FAULTS, trial
from tests.neo4j_server import ShortLivedNeo4j


@click.command()
@click.option("--faults", type=click.IntRange(0), default=35, show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
def main(faults, seed):
    with tempfile.TemporaryDirectory(prefix="finagent-memory-chaos-") as folder:
        wrong = asyncio.run(_run(Path(folder), faults, seed))
    for finding in wrong[:50]:
        click.echo(finding)
    if wrong:
        raise click.ClickException(f"{len(wrong)} things went wrong.")
    click.echo("Every acknowledged write is there once. The chain, replicas, stream and mirror agree.")


async def _run(folder, count, seed):
    async with ShortLivedNeo4j(folder / "neo4j") as neo4j, trial(neo4j, folder, seed) as running:
        faults = list(islice(cycle(FAULTS), count))
        running.random.shuffle(faults)
        for number, fault in enumerate(faults, start=1):
            await running.inflict(fault)
            click.echo(f"{number:3}  {fault:<10} {len(running.account.acknowledged)} memories acknowledged")
        wrong = await running.audit()
        account = running.account
        totals = {"memories": len(account.acknowledged), "writes in doubt": len(account.in_doubt)}
        for counts in (Counter(faults), totals | account.counts):
            click.echo(", ".join(f"{name}: {count}" for name, count in counts.items()))
        return wrong


main()
