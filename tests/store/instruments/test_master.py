"""Keeping and reading the security master."""

import asyncio

import pytest

from finagent_memory.client import AsyncMemoryClient
from tests.desk import Refused
from tests.store.instruments.master import MASTER, links, load, version


async def get(actor, wanted, **basis):
    return await actor.call("get_instrument", instrument_id=wanted, **basis)


async def test_an_instrument_is_shown_as_it_was_known(any_desk):
    await load(any_desk)

    today = await get(any_desk.alpha, "facebook")
    assert (today["symbol"], today["former_symbols"], today["sector"]) == ("META", ["FB"], "media")
    assert (today["former_names"], len(today["versions"])) == (["Facebook, Inc."], 2)
    announced = await get(any_desk.alpha, "META", as_of="2022-06-05")
    assert (announced["instrument_id"], announced["symbol"]) == ("meta", "FB")
    assert (await get(any_desk.alpha, "sprint"))["status"] == "delisted"
    listed = await get(any_desk.alpha, "S", as_of="2015-01-01")
    assert (listed["status"], listed["valid_to"], len(listed["versions"])) == ("listed", None, 1)
    assert (await get(any_desk.alpha, "alphabet/a"))["share_classes"] == ["alphabet/c"]


async def test_only_ingesters_and_admins_keep_the_master(desk):
    run = await desk.admin.call("create_run", name="replay", clock="2020-01-01")
    in_run = await desk.key("alpha", "replayer", run_id=run["run_id"])

    for actor in (desk.alpha, desk.coordinator, desk.reviewer, in_run):
        with pytest.raises(Refused, match="403"):
            await actor.call("create_instrument", **MASTER[0])
    assert not (await desk.admin.call("create_instrument", **MASTER[0]))["duplicate"]


async def test_posting_a_history_again_in_any_order_adds_nothing(desk):
    classes = [version("one", "BRK.A", "Berkshire"), version("one", "BRK.B", "Berkshire")]
    assert await load(desk, MASTER + classes) == {"added": len(MASTER) + 2, "unchanged": 0}

    assert (await load(desk, (MASTER + classes)[::-1]))["added"] == 0
    assert (await desk.ingester.call("create_instrument", **MASTER[0]))["duplicate"]
    assert (await desk.ingester.call("create_instrument", **MASTER[-1] | {"known_at": None}))["duplicate"]
    assert (await desk.admin.call("verify_ledger"))["ok"]


async def test_the_same_version_posted_at_once_is_stored_once(desk):
    posts = (desk.ingester.call("create_instrument", **version("a", "A", "Agilent")) for _ in range(5))

    assert sorted(reply["duplicate"] for reply in await asyncio.gather(*posts)) == [False] + 4 * [True]


async def test_a_company_may_take_back_an_old_symbol(desk):
    for symbol in ("AA", "BB", "AA"):
        reply = await desk.ingester.call("create_instrument", **version("a", symbol, "Acme"))
        assert (reply["symbol"], reply["duplicate"]) == (symbol, False)


async def test_a_dated_rename_follows_a_version_without_dates(desk):
    await load(desk, [version("meta", "FB", "Facebook")])
    await load(desk, [version("meta", "META", "Meta Platforms", valid_from="2022-06-09")])

    assert (await get(desk.alpha, "FB"))["symbol"] == "META"


@pytest.mark.parametrize("starts", [{}, {"valid_from": "2012-05-18"}])
@pytest.mark.parametrize("renamed", [{}, {"valid_from": "2022-06-09"}])
async def test_giving_the_end_of_a_former_symbol_does_not_undo_the_rename(desk, starts, renamed):
    end = {"instrument_id": "1", "symbol": "FB", "known_at": "2022-06-10", "valid_to": "2022-06-09", **starts}
    old = version("1", "FB", "Facebook", "2012-05-18", **starts)
    new = version("1", "META", "Meta Platforms", "2022-06-08", **renamed)
    await load(desk, [old, new, end])
    today = await get(desk.alpha, "Facebook")
    assert (today["symbol"], today["status"], today["former_names"]) == ("META", "listed", ["Facebook"])

    await load(desk, [{"instrument_id": "1", "symbol": "META", "sector": "media"}])
    assert (await get(desk.alpha, "FB"))["names"] == ["Meta Platforms"]
    for unknown in ("META", "Meta Platforms", "meta"):
        with pytest.raises(Refused, match="404"):
            await get(desk.alpha, unknown, as_of="2015-01-01")


@pytest.mark.parametrize(
    "right", [{"symbol": "NVDA", "correction": True}, {"symbol": "NVDA", "valid_from": "1999-01-22"}]
)
async def test_a_correction_stops_a_wrong_name_from_linking_but_not_in_the_past(desk, right):
    await load(desk, [version("n", "NVDA", "Novartis", "2010-01-01", valid_from="1999-01-22")])
    await desk.ingester.store("Novartis wins approval", visibility="tenant", known_at="2011-01-01")
    await load(desk, [{"instrument_id": "n", "names": ["Nvidia"], "known_at": "2020-01-01", **right}])

    assert await desk.alpha.texts(about="NVDA") == []
    assert await desk.alpha.texts(about="NVDA", as_of="2019-01-01") == ["Novartis wins approval"]
    assert [each["corrected"] for each in (await get(desk.alpha, "Nvidia"))["versions"]] == [True, False]


async def test_a_corrected_ticker_stops_linking(desk):
    await load(desk, [version("n", "NVDIA", "Nvidia")])
    assert links(await desk.alpha.store("$NVDIA rose")) == {"n": "NVDIA"}

    await load(desk, [version("n", "NVDA", "Nvidia", correction=True)])
    assert links(await desk.alpha.store("$NVDIA fell")) == {}


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"cik": "Apple"}, "cik"),
        ({"known_at": "yesterday"}, "known_at"),
        ({"valid_from": "2020-01-01", "valid_to": "2019-01-01"}, "valid_to"),
    ],
)
async def test_one_bad_version_stores_none_of_its_batch(desk, bad, field):
    with pytest.raises(Refused) as refused:
        await load(desk, [MASTER[0], MASTER[2] | bad])

    assert refused.value.field == f"instruments[1].{field}"
    assert (await desk.alpha.call("list_instruments"))["total"] == 0


async def test_a_query_finds_by_any_part_with_the_best_first(desk):
    await load(desk)

    async def found(query):
        return [
            each["symbol"] for each in (await desk.alpha.call("list_instruments", query=query))["instruments"]
        ]

    assert await found("faceb") == await found("1326801") == ["META"]
    assert await found("US67066") == ["NVDA"]
    assert await found("american e") == ["AXP"]
    assert (await found("s"))[:2] == ["S", "S"]


async def test_the_client_keeps_and_reads_the_master(desk):
    async with AsyncMemoryClient(desk.server.url, desk.admin.secret) as client:
        assert (await client.store_instruments(MASTER, dry_run=True)).added == len(MASTER)
        assert (await client.list_instruments()).total == 0
        await client.store_instruments(MASTER)
        await client.store_instrument("US/100% é?", "ODD", "Oddity Tech, Ltd.", cik=1907085)
        memory = await client.store("Facebook hires")

        ids = [each.instrument_id async for each in client.iter_instruments(limit=3)]
        assert ids == sorted({"US/100% é?", *(each["instrument_id"] for each in MASTER)})
        assert (await client.get_instrument("US/100% é?")).cik == "0001907085"
        assert (await client.dossier("META")).observations[0].instruments[0].matched == ["Facebook"]
        assert "Facebook hires" in (await client.dossier_context("FB", max_tokens=200)).text
        assert (await client.mend_link(memory.memory_id, "remove", "META", reason="A test")).instruments == []
