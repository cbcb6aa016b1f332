"""What the memory budget frees, and what it must not load twice."""

import gc
import weakref

import pytest

from finagent_memory.store.blinding import masks
from finagent_memory.store.format.names import INSTRUMENT_SHELF, SPACE_SHELF
from tests.store.blinding.agents import blind_agent

SHELF = SPACE_SHELF + "tenant"


@pytest.fixture(scope="module")
async def small(other_server):
    """The instrument graph is not kept up: a pass would load and evict shelves at any moment."""
    async with other_server() as server, server.store.instrument_graph._passing:
        server.store.resources.budget.limit = 1
        yield server


@pytest.fixture(autouse=True)
def without_garbage_collection():
    """Eviction must free a shelf at once: a full collection may be long in coming."""
    gc.disable()
    yield
    gc.enable()


def lexicons_of(ledger):
    """Weak references to those that are still in memory."""
    held = masks._lexicons[ledger.loaded(INSTRUMENT_SHELF)].by_edition.values()
    return [weakref.ref(shared.lexicon) for shared in held]


async def crowd_out(server):
    """Another tenant's search evicts all else."""
    other = await server.desk()
    await other.alpha.store("Something else")
    await other.alpha.search("something")
    await server.store.receipts.flush()


async def test_an_evicted_space_that_a_request_still_holds_is_kept_in_step_and_used_again(small):
    desk = await small.desk()
    await desk.alpha.store("First", visibility="tenant")
    await desk.alpha.search("first")
    main = small.store.tenants.cached(desk.tenant_id).main
    held = main.loaded(SHELF)

    await crowd_out(small)
    await desk.alpha.store("Second", visibility="tenant")

    assert main.loaded(SHELF) is held and held.event_count == 2
    del held
    await crowd_out(small)
    assert main.loaded(SHELF) is None
    assert await desk.alpha.texts() == ["Second", "First"]


async def test_a_master_gives_way_to_other_tenants_but_not_to_its_own_spaces(small):
    desk = await small.desk()
    await desk.admin.call("create_instrument", instrument_id="z", symbol="ZTX", names=["Zentrix Inc"])
    await desk.alpha.store("Zentrix rose", visibility="tenant")
    main = small.store.tenants.cached(desk.tenant_id).main

    assert await desk.alpha.texts() == ["Zentrix rose"]
    assert main.loaded(INSTRUMENT_SHELF)

    await crowd_out(small)
    assert main.loaded(INSTRUMENT_SHELF) is None
    assert await desk.alpha.texts(about=["ZTX"]) == ["Zentrix rose"]


async def test_loading_a_master_alone_makes_room_for_it(small):
    first, second = await small.desk(), await small.desk()
    await first.admin.call("create_instrument", instrument_id="z", symbol="ZTX", names=["Zentrix Inc"])
    main = small.store.tenants.cached(first.tenant_id).main

    await first.alpha.call("list_instruments")
    assert main.loaded(INSTRUMENT_SHELF)
    await second.alpha.call("list_instruments")
    assert main.loaded(INSTRUMENT_SHELF) is None


async def test_the_lexicon_of_a_blind_run_is_freed_with_its_master(small):
    desk = await small.desk()
    await desk.admin.call("create_instrument", instrument_id="z", symbol="ZTX", names=["Zentrix Inc"])
    await desk.admin.store("Zentrix rose", visibility="tenant", known_at="2001-01-02")
    (text,) = await (await blind_agent(desk)).texts()
    main = small.store.tenants.cached(desk.tenant_id).main
    (lexicon,) = lexicons_of(main)
    assert "Zentrix" not in text and lexicon()

    await crowd_out(small)
    assert main.loaded(INSTRUMENT_SHELF) is None and lexicon() is None


@pytest.mark.parametrize(("budget", "kept"), [(1, 2), (10**9, 4)])
async def test_blind_runs_at_many_editions_of_a_master_keep_to_the_budget(small, monkeypatch, budget, kept):
    monkeypatch.setattr(small.store.resources.budget, "limit", budget)
    desk, agents = await small.desk(), []
    await desk.admin.store("Zentrix rose", visibility="tenant", known_at="2001-01-02")
    for symbol, name in {"ZTX": "Zentrix", "QXY": "Quixley", "VBT": "Vorbant", "PLK": "Plinko"}.items():
        await desk.admin.call("create_instrument", instrument_id=symbol, symbol=symbol, names=[f"{name} Inc"])
        agents.append(await blind_agent(desk))

    first = [await agent.texts() for agent in agents]
    again = [await agent.texts() for agent in agents]

    assert first == again and all(text.startswith("CO_") for (text,) in first)
    assert len(lexicons_of(small.store.tenants.cached(desk.tenant_id).main)) == kept


async def test_the_lexicon_that_was_used_last_is_spared_though_it_was_built_first(small):
    desk = await small.desk()
    await desk.admin.store("Zentrix rose", visibility="tenant", known_at="2001-01-02")
    await desk.admin.call("create_instrument", instrument_id="ZTX", symbol="ZTX", names=["Zentrix Inc"])
    busy = await blind_agent(desk)
    await busy.texts()
    main = small.store.tenants.cached(desk.tenant_id).main
    (first,) = lexicons_of(main)

    for symbol in ("QXY", "VBT", "PLK"):
        await desk.admin.call("create_instrument", instrument_id=symbol, symbol=symbol)
        await (await blind_agent(desk)).texts()
        await busy.texts()

    assert first() and len(lexicons_of(main)) == 2
