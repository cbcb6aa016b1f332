"""The commands that report on backtests. They belong to the group `runs`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ...schema.experiments import Comparison, Difference, Figures, Summary
from .output import cell, echo, json_text, one_line, print_json, print_table
from .support import connect, json_option

if TYPE_CHECKING:
    from ...client import MemoryClient

_FIGURES = ("outcomes", "hit rate", "mean", "volatility", "sharpe", "max drawdown")
_SETTING_CHARS = 60

_horizon_option = click.option("--horizon", help="Use outcomes of this horizon. Default: the commonest.")
_experiment_option = click.option("--experiment", metavar="NAME", help="Look only in this experiment.")


@click.command()
@click.argument("run")
@_horizon_option
@_experiment_option
@json_option
def summary(run: str, horizon: str | None, experiment: str | None, as_json: bool) -> None:
    """Sum up the decisions of a run, given by name or id."""
    client = connect()
    (run_id,) = _run_ids(client, [run], experiment)
    reply = client.get_run_summary(run_id, horizon=horizon, points=None if as_json else 0)
    (print_json if as_json else print_summary)(reply)


@click.command()
@click.argument("names", nargs=-1, metavar="[BASELINE RUN...]")
@_horizon_option
@_experiment_option
@json_option
def compare(names: tuple[str, ...], horizon: str | None, experiment: str | None, as_json: bool) -> None:
    """Compare runs, given by name or id, with the first.

    With --experiment alone, compare all its finished runs with the oldest.
    """
    client = connect()
    if experiment and not names:
        run_ids = [run.run_id for run in reversed(client.list_runs(experiment=experiment, finished=True))]
    else:
        run_ids = _run_ids(client, names, experiment)
    if len(run_ids) < 2:
        raise click.UsageError("Name two or more runs, or an --experiment with two or more finished runs.")
    (print_json if as_json else print_comparison)(client.compare(run_ids, horizon=horizon))


def print_summary(reply: Summary) -> None:
    run = reply.run
    state = "finished" if run.finished_at else "not finished"
    echo(f"{one_line(run.name)}: {cell(run.started_at)} to {cell(run.clock)}, {state}.")
    echo(f"{reply.decisions:,} decisions, {reply.settled:,} settled.\n")
    shown = reply.horizon
    rows = [("all", "", group.horizon, *_figures(group)) for group in reply.by_horizon]
    rows += [
        ("agent", f"{group.pool_id}/{group.agent_id}", shown, *_figures(group))
        for group in reply.by_agent
        if group.outcomes
    ]
    rows += [
        ("instrument", group.symbol or "(none)", shown, *_figures(group))
        for group in reply.by_instrument
        if group.outcomes
    ]
    print_table(("by", "name", "horizon", *_FIGURES), rows, empty="No outcome is known at its clock.")


def print_comparison(reply: Comparison) -> None:
    baseline = one_line(reply.runs[0].run.name)
    print_table(("run", *_FIGURES), ((each.run.name, *_figures(each)) for each in reply.runs))
    horizon = f" at the horizon {one_line(reply.horizon)}" if reply.horizon else ""
    echo(f"\nEach run minus {baseline}{horizon}, with {reply.confidence:.0%} intervals:\n")
    print_table(
        ("run", "mean", "low", "high", "pairs", "unpaired", "first shown otherwise", "differs in"),
        map(_difference, reply.differences),
    )
    for each in reply.differences:
        if each.reason:
            echo(one_line(f"{each.name}: {each.reason}"))
    if len(reply.horizons) > 1:
        echo("There are outcomes of other horizons too. Choose one with --horizon.", err=True)


def _figures(figures: Figures) -> Sequence[object]:
    hit_rate = None if figures.hit_rate is None else f"{figures.hit_rate:.1%}"
    return figures.outcomes, hit_rate, figures.mean, figures.volatility, figures.sharpe, figures.max_drawdown


def _difference(each: Difference) -> Sequence[object]:
    settings = [f"{one.name}={one_line(json_text(one.value), _SETTING_CHARS)}" for one in each.settings]
    unpaired = each.unpaired + each.baseline_unpaired
    diverged_at = each.first_divergence and each.first_divergence.at
    return each.name, each.mean, each.low, each.high, each.pairs, unpaired, diverged_at, settings


def _run_ids(client: "MemoryClient", names: Sequence[str], experiment: str | None) -> list[str]:
    runs = client.list_runs(experiment=experiment)
    ids: list[str] = []
    for name in names:
        found = [run.run_id for run in runs if run.run_id == name]
        found = found or [run.run_id for run in runs if run.name == name]
        if not found:
            raise click.ClickException(f"No run has the name or id {name!r}. `runs list` shows them.")
        if len(found) > 1:
            raise click.ClickException(
                f"{len(found):,} runs are named {name!r}. Add --experiment, or give an id: the newest is"
                f" {found[0]}."
            )
        ids += found
    return ids
