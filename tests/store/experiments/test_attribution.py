import pytest

from tests.store.experiments.trading import day, decide
from tests.store.runs.backtest import Backtest


async def note(actor, text, **fields):
    return (await actor.store(text, **fields))["memory_id"]


def counts(rankings):
    return {each["excerpt"]: (each["decisions"], each["mean"]) for each in rankings["memories"]}


async def test_memories_and_sources_are_ranked_against_the_other_decisions(desk):
    real = {"visibility": "tenant", "known_at": "2019-01-01"}
    good, bad = [await note(desk.admin, text, source=text.lower(), **real) for text in ("Good", "Bad")]
    lucky = await note(desk.admin, "Lucky", **real)
    run = await Backtest.start(desk)
    for number in range(8):
        await run.advance(day(number))
        await decide(run.alpha, 1 + number / 100, derived_from=[good])
        await decide(run.alpha, -1, derived_from=[bad])
    await decide(run.alpha, 1.5, derived_from=[lucky])

    reply = await run.call("get_attribution")

    best, once, worst = reply["cited"]["memories"]
    assert [each["memory_id"] for each in (best, once, worst)] == [good, lucky, bad]
    assert (best["decisions"], best["other_decisions"]) == (8, 9)
    assert (best["mean"], best["other_mean"]) == pytest.approx((1.035, -6.5 / 9))
    assert 0 < best["low"] < best["difference"] < best["high"]
    assert once["low"] is None and once["reason"].startswith("Too few")
    assert [(each["source"], each["low"]) for each in reply["cited"]["sources"]] == [
        ("good", best["low"]),
        ("bad", worst["low"]),
    ]
    assert "correlation" in reply["note"] and "`hide`" in reply["note"]
    chosen = (await run.call("get_attribution", order="worst", limit=1, min_decisions=2))["cited"]
    assert (chosen["memories"], chosen["memories_ranked"]) == ([worst], 2)


async def test_a_decision_was_shown_only_what_its_author_had_just_found(desk):
    run = await Backtest.start(desk)
    peer = await run.key("alpha", "peer")
    ids = {text: await note(run.alpha, text, visibility="pool") for text in ("One", "Two", "Late", "Other")}

    async def show(text, actor=run.alpha, **basis):
        return await actor.call("search_memories", query=text, memory_id=[ids[text]], **basis)

    early = (await show("One"))["basis"]
    await show("Other", peer)
    await decide(run.alpha, 1)
    await decide(run.alpha, 3)
    await show("Two")
    await decide(run.alpha, 7)
    await run.advance(day(1))
    await decide(run.alpha, 100)
    await show("Late", basis=early)
    fork = await Backtest.start(desk, day(0), fork_from=run.run_id)

    for each in (run, fork):
        assert counts((await each.call("get_attribution"))["shown"]) == {"One": (2, 2), "Two": (1, 7)}


async def test_on_the_live_desk_it_covers_only_what_the_caller_may_see(desk):
    secret = await note(desk.alpha, "Secret", source="tip")
    public = await note(desk.alpha, "Public")
    copy = (await desk.alpha.call("share_memory", memory_id=public))["memory_id"]
    await desk.alpha.search("Public", memory_id=[copy])
    await decide(desk.alpha, 1, derived_from=[secret, public, copy], visibility="pool")
    then = (await desk.alpha.call("get_attribution"))["basis"]
    await decide(desk.alpha, 3, derived_from=[copy])

    own, peer, reviewer, outsider = [
        await actor.call("get_attribution")
        for actor in (desk.alpha, desk.alpha_peer, desk.reviewer, desk.risk)
    ]

    for reply in (own, reviewer):
        assert counts(reply["cited"]) == {"Secret": (1, 1), "Public": (2, 2)}
        assert counts(reply["shown"]) == {"Public": (1, 1)}
        assert [each["source"] for each in reply["cited"]["sources"]] == ["tip"]
    assert (counts(peer["cited"]), peer["cited"]["sources"]) == ({"Public": (1, 1)}, [])
    assert (peer["shown"]["decisions"], peer["shown"]["memories"], outsider["cited"]["decisions"]) == (
        0,
        [],
        0,
    )
    assert (await desk.alpha.call("get_attribution", basis=then))["cited"]["decisions"] == 1
    await desk.admin.call("forget_memory", memory_id=secret, reason="Asked")
    assert "Secret" not in str(await desk.alpha.call("get_attribution"))
