"""`python -m tests.chaos`: kill replicas and Neo4j under load, cut commits short, and fill the disk.

It starts all that it breaks, and the only disk that it fills is a small one of its own.
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import click

from tests.chaos.trial import FAULTS, trial
from tests.neo4j_server import ShortLivedNeo4j
from tests.small_disk import on_small_disk

DISK_SIZE = "1g"


@click.command()
@click.option("--faults", type=click.IntRange(0), default=5 * len(FAULTS), show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--kind", "kinds", type=click.Choice(FAULTS), multiple=True, help="Only faults of this kind.")
@click.option("--disk", type=click.Path(path_type=Path), hidden=True, help="A small disk, already mounted.")
def main(faults, seed, kinds, disk):
    with tempfile.TemporaryDirectory(prefix="finagent-memory-chaos-") as folder:
        if disk is None:
            again = [sys.executable, "-m", "tests.chaos", *sys.argv[1:], "--disk", folder]
            if command := on_small_disk(folder, DISK_SIZE, again):
                sys.exit(subprocess.call(command))
            click.echo("This user cannot mount a small disk, so a file-size limit stands in for a full one.")
        wrong = asyncio.run(_run(Path(folder), disk, list(islice(cycle(kinds or FAULTS), faults)), seed))
    for finding in wrong[:50]:
        click.echo(finding)
    if wrong:
        raise click.ClickException(f"{len(wrong)} things went wrong.")
    click.echo("Every acknowledged write is there once. The chain, replicas, stream and mirror agree.")


async def _run(folder, disk, faults, seed):
    async with (
        ShortLivedNeo4j((disk or folder) / "neo4j") as neo4j,
        trial(neo4j, folder, disk, seed) as running,
    ):
        running.random.shuffle(faults)
        for number, fault in enumerate(faults, start=1):
            began = time.monotonic()
            await running.inflict(fault)
            seconds, stored = time.monotonic() - began, len(running.account.acknowledged)
            click.echo(f"{number:3}  {fault:<11} {seconds:3.0f} s  {stored} memories acknowledged")
        wrong = await running.audit()
        account = running.account
        totals = {"memories": len(account.acknowledged), "writes in doubt": len(account.in_doubt)}
        for counts in (Counter(faults), totals | account.counts):
            click.echo(", ".join(f"{name}: {count}" for name, count in counts.items()))
        return wrong


main()
