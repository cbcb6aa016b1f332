"""Decisions with outcomes, in a run or on the live desk."""

from datetime import date, timedelta


def day(number):
    return str(date(2020, 1, 1) + timedelta(days=number))


async def decide(actor, value=None, *, horizon=None, settled=None, text="Buy", **fields):
    """The id of a new decision. It is settled if it has a value."""
    memory_id = (await actor.store(text, kind="decision", **fields))["memory_id"]
    if value is not None:
        known_at = settled and f"{settled}T00:00:00Z"
        await actor.call(
            "record_outcome", memory_id=memory_id, value=value, horizon=horizon, known_at=known_at
        )
    return memory_id


async def trade(run, values, *, span=1, **fields):
    """One decision a day, each settled `span` days later."""
    ids = []
    for number, value in enumerate(values):
        await run.advance(day(number))
        ids.append(await decide(run.alpha, value, settled=day(number + span), **fields))
    await run.call("finish_run")
    return ids
