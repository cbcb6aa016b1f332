"""What is cached about links must never change an answer, whatever was asked before."""

import random
from types import SimpleNamespace

from finagent_memory.schema.fields import Agent
from finagent_memory.store.format import events
from finagent_memory.store.projection.links import linked_ids, positions_about
from finagent_memory.store.projection.master import Master
from finagent_memory.store.projection.projection import Projection
from finagent_memory.store.projection.rows import MemoryRow, ProjectionSlice
from finagent_memory.store.projection.view import View

NAMES = ["Zorbex", "Zorbex Mining", "Quillon", "Quillon Energy", "Vantrix", "Vantrix Zorbex"]
SYMBOLS = ["ZRB", "QLN", "VTX"]
AUTHOR = Agent("alpha", "alpha")


def random_event(chance, seq):
    if chance.random() < 0.4:
        listing = events.Listing(
            chance.choice(SYMBOLS),
            (chance.choice(NAMES),),
            valid_from=chance.choice([None, chance.randrange(20)]),
            valid_to=chance.choice([None, None, chance.randrange(20, 30)]),
            cik=chance.choice([None, None, "0000000001", "0000000002"]),
            correction=chance.random() < 0.2,
        )
        subject, data, content = f"id{chance.randrange(6)}", events.InstrumentRecorded(), listing
    else:
        text = chance.choice([f"{chance.choice(NAMES)} shares rose", f"Sold ${chance.choice(SYMBOLS)}"])
        subject, data, content = (
            str(seq),
            events.MemoryStored(author=AUTHOR, kind="note"),
            events.Content(text),
        )
    actor = events.Actor("alpha", "alpha", "admin")
    header = events.Header("t", seq, seq, chance.randrange(30), "", subject, actor, data)
    return events.Event(header, events.encode(content))


async def loaded(history):
    store = SimpleNamespace(master=Master(), projection=Projection("t", "tenant", None))
    await extend(store, history)
    return store


async def extend(store, history):
    for event in history:
        is_memory = isinstance(event.header.data, events.MemoryStored)
        await (store.projection if is_memory else store.master).extend([event])


async def links_both_ways(store, cut, as_of):
    """As (memory, company): from each memory, and from each company."""
    known, part = store.master.at(cut, as_of), ProjectionSlice(store.projection, cut, 0)
    view = View({"tenant": [part]}, as_of, as_of)
    rows = [row for number in range(part.count) if view.holds(row := MemoryRow(part, number))]
    forward = {
        (row.memory_id, known[each].company) for row in rows for each in await linked_ids(view, known, row)
    }
    backward = {
        (row.memory_id, company)
        for company in {known[each].company for each in known.ids()}
        for row in view.scan.rows(await positions_about(view, known, [company]))
        if view.holds(row)
    }
    return forward, backward


async def test_used_caches_agree_with_a_fresh_store_that_holds_only_the_basis():
    links = 0
    for seed in range(4):
        chance, history, used = random.Random(seed), [], await loaded([])
        for seq in range(1, 41):
            history.append(random_event(chance, seq))
            await extend(used, history[-1:])
            for cut in (seq, seq, chance.randint(1, seq)):
                as_of = chance.randrange(32)
                twin = await loaded([event for event in history[:cut] if event.header.known_at <= as_of])
                expected, _ = await links_both_ways(twin, cut, as_of)
                assert await links_both_ways(used, cut, as_of) == (expected, expected), (seed, seq)
                links += len(expected)
    assert links > 300
