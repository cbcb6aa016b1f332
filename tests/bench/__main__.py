"""Measure the service, and print each figure beside its goal. docs/benchmarks.md has the method."""

import importlib
import logging
import signal
import sys
import time
import traceback
from contextlib import closing
from pathlib import Path

import click
import structlog

from tests.bench.harness import Bench
from tests.bench.texts import FILES

# Each is a module here, with `run(bench)` and, if it has slow loads to keep, `prepare(bench)`.
PARTS = (
    "speed",
    "start",
    "peers",
    "accuracy",
    "filings",
    "instruments",
    "restatements",
    "mcp_size",
    "sessions",
    "legacy",
    "runs",
    "scale",
    "receipts",
    "importer",
    "soak",
    "limits",
    "console",
)

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
# Not resolved: the Python of a virtual environment is a link to another.
_PYTHON = click.Path(exists=True, dir_okay=False, executable=True, path_type=Path)


@click.command(help=__doc__, epilog=f"Parts: {', '.join(PARTS)}. Default: all.")
@click.argument("parts", nargs=-1, type=click.Choice(PARTS), metavar="[PART]...")
@click.option("--data", required=True, type=_FOLDER, help="The folder of data sets.")
@click.option("--quick", is_flag=True, help="Small sizes: shows that a part works, and little more.")
@click.option(
    "--json", "results", type=click.Path(dir_okay=False, path_type=Path), help="Write figures here."
)
@click.option("--keep", type=_FOLDER, help="Keep slow loads here, and use those that are already here.")
@click.option("--prepare", is_flag=True, help="Only do the slow loads, into --keep.")
@click.option("--largest", type=click.IntRange(100_000), default=1_000_000, help="The top size of `scale`.")
@click.option("--case", "cases", multiple=True, help="Only the cases of `limits` with this in their name.")
@click.option(
    "--scale",
    type=click.FloatRange(0, 1, min_open=True),
    help="The share of each largest input that `limits` sends. Default: 1, or 0.02 with --quick.",
)
@click.option("--mem0", type=_PYTHON, help="The Python of an environment with Mem0 and PostgreSQL.")
@click.option("--graphiti", type=_PYTHON, help="The Python of an environment with Graphiti.")
@click.option("--release", type=_FOLDER, help="A folder with release 6cb8b18, from `pip install --target`.")
def main(parts, data, quick, results, keep, prepare, largest, cases, scale, mem0, graphiti, release):
    if missing := [name for name in FILES if not (data / name).is_file()]:
        raise click.UsageError(f"{data} lacks {missing[0]}. docs/benchmarks.md lists the files.")
    if release and not (release / "finagent_memory" / "app").is_dir():
        raise click.UsageError(f"--release: the service is not installed in {release}.")
    if prepare and not keep:
        raise click.UsageError("--prepare needs --keep.")
    if results and not results.parent.is_dir():
        raise click.UsageError(f"--json: the folder {results.parent} does not exist.")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that every server is stopped

    peers = {"Mem0": mem0, "Graphiti": graphiti}
    failed = []
    scale = scale or (0.02 if quick else 1)
    bench = Bench(
        data, quick=quick, keep=keep, peers=peers, largest=largest, cases=cases, scale=scale, release=release
    )
    with closing(bench):
        print(bench.report.machine + (". Quick sizes: the goals are not meant for these." if quick else ""))
        for name in dict.fromkeys(parts or PARTS):
            try:
                _run(bench, name, "prepare" if prepare else "run")
            except Exception:  # the other parts' figures are still worth having
                traceback.print_exc()
                failed.append(name)
            if results:
                bench.report.write(results)
    if not prepare:
        print(f"\n{bench.report.summary}")
    if failed:
        sys.exit(f"Could not finish: {', '.join(failed)}.")


def _run(bench, name, step):
    part = importlib.import_module(f"tests.bench.{name}")
    if hasattr(part, step):
        print(f"\n{name}: {part.__doc__.splitlines()[0]}", flush=True)
        bench.part, began = name, time.monotonic()
        getattr(part, step)(bench)
        bench.say(f"took {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main(prog_name="python -m tests.bench")
